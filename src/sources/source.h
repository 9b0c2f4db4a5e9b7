/* A source reads GPUs through one driver interface. It fills in what it can and gives a status for
 * the rest. Whatever may enter the driver runs on a worker thread that nobody has to wait for. */
#ifndef ERG_SOURCES_SOURCE_H
#define ERG_SOURCES_SOURCE_H

#include "core/fields.h"
#include "core/sample.h"
#include "os/machine.h"

/* Where a source finds itself. It outlives the source. */
typedef struct {
    erg_platform platform;
    bool in_pid_namespace;
    const char *sysfs;
    erg_machine *machine; /* only for what it says is safe on any thread */
    const char *pcm;      /* the address of a pcm-sensor-server, or NULL */
} erg_system;

typedef struct {
    size_t gpu_count;
    bool broken; /* the driver is installed but will not start */
    erg_notice notice;
} erg_discovery;

typedef struct {
    const erg_fields *fields;
    /* The sample before the first frame: only who is there, and the counters behind rates. */
    bool priming;
    bool frugal; /* even what is always read may be left out where nothing depends on it */
    bool alone;  /* nothing but those fields will be looked at, so the rest may be left unread */
} erg_request;

/* A GPU's energy sensors at one moment. What was not asked for is unread. */
typedef struct {
    erg_status counter;
    uint64_t count_uj;
    uint64_t wrap_uj;              /* where the count may start again from 0, or 0 */
    erg_value power_w;             /* averaged over as short a time as the GPU offers */
    erg_value average_w, memory_w; /* over a second; a source may leave them unread */
} erg_sensors;

enum { ERG_SENSE_COUNTER = 1, ERG_SENSE_POWER = 2 };
enum { ERG_SENSE_AVERAGE_POWER = 4, ERG_SENSE_MEMORY_POWER = 8 };

enum { ERG_NOTHING_THERE = -1 };

typedef struct {
    const char *name;

    /* Enters no driver. Says how long `start` may take. NULL if memory has run out, or with
     * ERG_NOTHING_THERE if the machine has none of its GPUs: it then costs not even a thread. */
    void *(*open)(const erg_system *system, int64_t *patience_ns);

    /* Starts the driver and counts its GPUs. After a failure it may be called again. */
    erg_status (*start)(void *state, erg_discovery *found);

    /* Updates `into`, which is this GPU's from the call before, zeroed at first. Calls for
     * different GPUs run at the same time. If the state is not ok, only constants and Xids count.
     */
    void (*read)(void *state, size_t gpu, const erg_request *request, erg_gpu_sample *into);

    /* Called when no other call is under way. */
    void (*close)(void *state);

    /* For the meter, many times a second: one driver call for each ERG_SENSE bit in `wanted`. It
     * follows a `read`, under the same rules. `into` is zeroed. NULL where there are no sensors. */
    void (*sense)(void *state, size_t gpu, unsigned wanted, erg_sensors *into);

    /* Under the same rules, but it may wake the GPU. NULL where no limit can be set. */
    erg_status (*set_limit)(void *state, size_t gpu, int64_t limit_mw);
} erg_source;

extern const erg_source erg__nvml_source, erg__jetson_source, erg__drm_source, erg__demo_source;

/* This machine's sources or the demo's, in the order that numbers their GPUs, ending in NULL. */
const erg_source *const *erg__sources(bool demo);

/* The host and processes that go with the demo's GPUs. NULL if memory has run out. */
erg_machine *erg__demo_machine_open(void);

#endif
