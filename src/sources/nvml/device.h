/* One NVIDIA GPU, as the files of this source share it. Only its own worker thread touches it. */
#ifndef ERG_SOURCES_NVML_DEVICE_H
#define ERG_SOURCES_NVML_DEVICE_H

#include "sources/nvml/library.h"
#include "sources/source.h"

/* Set when the driver starts, and never again. */
typedef struct {
    nv_library library;
    erg_value version, cuda_version;
    char version_text[96], cuda_version_text[96];
    bool owes_version; /* it did not tell at its start, and whose PIDs it gives depends on that */
    erg_machine *machine;
} nv_driver;

/* What follows from the driver's version. */
typedef struct {
    unsigned major; /* 0 if that is not known */
    erg_pid_space pid_space;
    bool foreign_samples; /* use is reported under the host's PIDs, and the lists have ours */
    bool mixed_samples;   /* use is reported under ours, and for outsiders under the host's */
} nv_habits;

/* How something went when it was last tried. What failed is left alone for longer each time. */
typedef struct {
    erg_status status;
    nv_function function;
    int code;
    int64_t pause_ns, due_ns;
} nv_attempt;

enum { NV_LIST_COMPUTE, NV_LIST_GRAPHICS, NV_LIST_MPS, NV_LIST_COUNT };
enum {
    NV_TEXT_UUID,
    NV_TEXT_NAME,
    NV_TEXT_SERIAL,
    NV_TEXT_BUS_ID,
    NV_TEXT_CAPABILITY,
    NV_TEXT_DRIVER,
    NV_TEXT_CUDA,
    NV_TEXTS
};
enum { NV_TEXT_BYTES = 96, NV_MAX_READERS = 48, NV_MAX_MILLIWATTS = 20000000 };

/* A device's attempts: one for each list, two more, then one for each reader of figures. */
enum { NV_TRY_USE = NV_LIST_COUNT, NV_TRY_EVENTS, NV_TRY_FIGURES };
enum { NV_ATTEMPTS = NV_TRY_FIGURES + NV_MAX_READERS };

typedef struct {
    const nv_driver *driver;
    nv_habits habits; /* its own, as it may learn the version late while other threads read */
    void *handle;
    char texts[NV_TEXTS][NV_TEXT_BYTES]; /* each is written once, as samples point to them */
    bool mig_on, has_own_memory;
    int64_t instant_power_due_ns;

    int64_t now_ns; /* when this reading began */
    bool lost;      /* a call of this reading said so */
    nv_function last_function;
    int last_code;

    nv_attempt reaching, attempts[NV_ATTEMPTS];

    void *scratch; /* for the driver's lists */
    size_t scratch_records;
    int64_t use_read_ns;
    void *events;
    bool events_registered;
} nv_device;

/* device.c. Calls on the device, unless `h` names another handle. */
erg_status erg__nvml_ask(nv_device *device, nv_call *call);

/* Copies nothing unless the whole text is sound. `handle` is NULL for the device's own. */
erg_status erg__nvml_ask_text(nv_device *device, nv_function function, void *handle, char *into);

/* The driver's or CUDA's version, as a text that is kept in `into`. */
erg_value erg__nvml_ask_version(nv_device *device, nv_function function, char *into);

/* A 32-bit figure of at most `limit`. */
erg_value erg__nvml_ask_number(nv_device *device, nv_call call, uint64_t limit);

/* All ones is the driver's way to say "not available". */
erg_value erg__nvml_checked(erg_status status, uint64_t figure, uint64_t all_ones, uint64_t limit);

erg_value erg__nvml_field_value(const nv_field *field, uint64_t limit);

/* Whether the last call's status is a reason to try an older call. WSL refuses with "unknown". */
static inline bool erg__nvml_was_refused(const nv_device *device, erg_status status)
{
    return status == ERG_UNSUPPORTED || (status == ERG_FAILED && device->last_code == NV_UNKNOWN);
}

bool erg__nvml_due(const nv_device *device, const nv_attempt *attempt);
void erg__nvml_record(const nv_device *device, nv_attempt *attempt, erg_status status);

/* memory.c. `handle` is NULL for the device's own. */
typedef struct {
    erg_value used, reserved, free, total;
    bool includes_reserved, unified;
} nv_sizes;

nv_sizes erg__nvml_read_memory(nv_device *device, void *handle);
nv_sizes erg__nvml_read_bar1(nv_device *device, void *handle);

/* figures.c */
void erg__nvml_read_figures(nv_device *device, const erg_request *request, erg_gpu_sample *into);

/* sensors.c */
void erg__nvml_sense(nv_device *device, unsigned wanted, erg_sensors *into);

/* links.c */
erg_status erg__nvml_read_link_count(nv_device *device, erg_value *count);
erg_status erg__nvml_read_links(nv_device *device, erg_gpu_sample *into);

/* clients.c. The first adds to the clients what the GPU or one MIG device lists, and says whether
 * that is all; the second then makes one client of each process. */
erg_status erg__nvml_list_clients(nv_device *device, void *handle, int instance,
                                  erg_gpu_sample *into);
void erg__nvml_merge_clients(erg_gpu_sample *sample);

/* Asks until the list fits into `scratch`. The call's `p` and `q` are the count and the records,
 * or the reverse for the samples of use. */
erg_status erg__nvml_ask_list(nv_device *device, nv_call *call, unsigned *count);

/* use.c */
void erg__nvml_read_use(nv_device *device, erg_gpu_sample *into);

/* mig.c. Reads the MIG devices and their clients, and says whether those are all. */
erg_status erg__nvml_read_instances(nv_device *device, const erg_request *request,
                                    erg_gpu_sample *into);

/* For a GPU that will not tell its MIG mode. The device's last error stays as it is. */
erg_value erg__nvml_has_instances(const nv_device *device);

/* xid.c */
void erg__nvml_read_xids(nv_device *device, erg_gpu_sample *into);

#endif
