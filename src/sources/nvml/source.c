/* NVIDIA GPUs as a source: which there are, whether each may be asked, and in what order. */
#include "core/feed.h"
#include "sources/nvml/driver.h"
#include "sources/nvml/wddm.h"
#include "sources/pci.h"

#include <stdlib.h>
#include <string.h>

/* Without persistence mode, starting takes up to 3 s for each GPU. */
#define PATIENCE_NS (5 * ERG_NS_PER_S)
#define PATIENCE_PER_GPU_NS (3 * ERG_NS_PER_S)

typedef struct {
    nv_device device;
    erg_file sleep;
    bool watching_own_address; /* else `sleep` is a guess from the order of addresses */
    uint64_t last_wddm_query;
} gpu_state;

typedef struct {
    const erg_system *system;
    erg_pci_address *addresses; /* of the GPUs that the kernel module has */
    size_t address_count;

    uv_mutex_t starting; /* a start that was put off falls to whichever GPU wakes first */
    nv_driver driver;
    bool loaded, started;
    wddm_counters *wddm; /* only on Windows */

    gpu_state *gpus;
    size_t gpu_count;
} source_state;

static void *open_source(const erg_system *system, int64_t *patience_ns)
{
    source_state *self = calloc(1, sizeof *self);
    if (!self || uv_mutex_init(&self->starting) != 0) {
        free(self);
        return NULL;
    }
    self->system = system;
    self->wddm = system->platform == ERG_WINDOWS ? erg__wddm_open() : NULL;
    self->address_count = erg__pci_devices(system->sysfs, "nvidia", &self->addresses);
    size_t awaited = self->address_count < ERG_MAX_GPUS ? self->address_count : ERG_MAX_GPUS;
    *patience_ns = PATIENCE_NS + PATIENCE_PER_GPU_NS * (int64_t)awaited;
    return self;
}

static bool all_asleep(const source_state *self)
{
    bool asleep = self->address_count > 0;
    for (size_t i = 0; asleep && i < self->address_count; i++) {
        erg_file status = {0};
        erg__pci_watch_sleep(self->system->sysfs, &self->addresses[i], &status);
        asleep = erg__pci_is_asleep(&status);
        erg__os_file_close(&status);
    }
    return asleep;
}

static erg_status start_source(void *state, erg_discovery *found)
{
    source_state *self = state;
    erg_status status =
        self->loaded ? ERG_OK : erg__nvml_load(&self->driver.library, &found->notice);
    self->loaded = status == ERG_OK;

    /* Starting the driver would wake them. */
    size_t count = self->address_count;
    if (status == ERG_OK && !all_asleep(self)) {
        status = erg__nvml_start(&self->driver, self->system, &count, &found->notice);
        self->started = status == ERG_OK;
    }
    found->broken = status != ERG_OK && status != ERG_UNSUPPORTED;
    if (status != ERG_OK)
        return status;

    self->gpus = calloc(count + 1, sizeof *self->gpus);
    found->gpu_count = self->gpu_count = self->gpus ? count : 0;
    if (!self->gpus)
        erg__notice_set(&found->notice, ERG_FAILED, "Out of memory.");
    else if (count == 0)
        erg__notice_set(&found->notice, ERG_UNSUPPORTED,
                        "The NVIDIA driver is running, but has no GPU that we may use.");
    for (size_t i = 0; i < self->gpu_count; i++) {
        self->gpus[i].device.driver = &self->driver;
        if (count == self->address_count)
            erg__pci_watch_sleep(self->system->sysfs, &self->addresses[i], &self->gpus[i].sleep);
    }
    return ERG_OK;
}

static erg_status ensure_started(source_state *self, erg_notice *notice)
{
    size_t count;
    uv_mutex_lock(&self->starting);
    erg_status status =
        self->started ? ERG_OK : erg__nvml_start(&self->driver, self->system, &count, notice);
    self->started = status == ERG_OK;
    uv_mutex_unlock(&self->starting);
    return status;
}

static erg_status reach(source_state *self, size_t index, erg_gpu_sample *into)
{
    nv_device *device = &self->gpus[index].device;
    erg_status status = ensure_started(self, &into->notice);
    if (status == ERG_FAILED)
        return status;
    if (status == ERG_OK) {
        into->values[ERG_GPU_DRIVER_VERSION] = self->driver.version;
        into->values[ERG_GPU_CUDA_VERSION] = self->driver.cuda_version;
        void *handle = NULL;
        nv_call call = {NV_CALL_HANDLE, .u = (unsigned)index, .p = &handle};
        status = erg__nvml_ask(device, &call);
        device->handle = status == ERG_OK ? handle : NULL;
        if (!device->handle && status != ERG_LOST)
            erg__notice_set(&into->notice, status == ERG_DENIED ? ERG_DENIED : ERG_LOST,
                            "The driver counts it, but will not open it (%s). %s",
                            erg__nvml_error(device->last_code),
                            status == ERG_DENIED ? "It may be set aside for another job."
                                                 : "Look for Xid errors in the system log.");
    }
    if (device->handle)
        return ERG_OK;
    return status == ERG_DENIED ? ERG_DENIED : ERG_LOST;
}

static void watch_own_address(const source_state *self, gpu_state *gpu, erg_value bus_id)
{
    erg_pci_address address;
    if (gpu->watching_own_address || !erg__known(bus_id) || self->address_count == 0 ||
        !erg__pci_address(bus_id.text, &address))
        return;
    erg__pci_watch_sleep(self->system->sysfs, &address, &gpu->sleep);
    gpu->watching_own_address = true;
}

static void learn_habits(const source_state *self, nv_device *device)
{
    const char *version = erg__known(self->driver.version) ? self->driver.version.text
                                                           : device->texts[NV_TEXT_DRIVER];
    if (device->habits.major == 0)
        device->habits = erg__nvml_habits(version, self->system);
}

static void read_clients(nv_device *device, const erg_request *request, erg_gpu_sample *into)
{
    into->client_count = 0;
    if (device->mig_on) {
        into->clients_status = erg__nvml_read_instances(device, request, into);
    } else {
        into->instance_count = 0;
        into->clients_status = erg__nvml_list_clients(device, NULL, -1, into);
    }
    erg__nvml_merge_clients(into);
    if (request->priming)
        device->use_read_ns = 0;
    else
        erg__nvml_read_use(device, into);
}

/* Some drivers answer for a GPU that has fallen off the bus with "unknown error" throughout. */
static bool answers_nothing(const erg_gpu_sample *sample)
{
    return sample->clients_status == ERG_FAILED &&
           sample->values[ERG_GPU_MEMORY_TOTAL].status == ERG_FAILED &&
           sample->values[ERG_GPU_POWER].status == ERG_FAILED &&
           sample->values[ERG_GPU_MIG_MODE].status == ERG_FAILED;
}

static void explain_failures(const nv_device *device, erg_gpu_sample *into)
{
    const nv_attempt *first = NULL;
    size_t others = 0;
    for (size_t i = 0; i < NV_ATTEMPTS; i++) {
        const nv_attempt *attempt = &device->attempts[i];
        bool failed = attempt->status == ERG_FAILED || attempt->status == ERG_LOST;
        if (failed && first)
            others++;
        else if (failed)
            first = attempt;
    }
    if (first)
        erg__notice_set(&into->notice, ERG_FAILED, "Some figures are missing: %s failed (%s)%s.",
                        erg__nvml_symbol(first->function), erg__nvml_error(first->code),
                        others ? ", as did other calls" : "");
    else if (device->habits.foreign_samples && !device->driver->machine->own_pid &&
             into->client_count > 0 && !device->mig_on)
        erg__notice_set(&into->notice, ERG_HIDDEN,
                        "In a container, drivers before 570 report each process's use under the "
                        "host's PID. Run it with `--pid=host`, or mount the host's /proc and name "
                        "it with `--host-proc`.");
    else if (into->used_includes_reserved && device->habits.major >= 510)
        erg__notice_set(&into->notice, ERG_UNSUPPORTED,
                        "This driver does not tell its reserve apart, so used memory includes it "
                        "and is higher than in nvidia-smi.");
}

static erg_status read_awake(source_state *self, size_t index, const erg_request *request,
                             erg_gpu_sample *into)
{
    nv_device *device = &self->gpus[index].device;
    erg_status status = device->handle ? ERG_OK : reach(self, index, into);
    if (status != ERG_OK)
        return status;
    erg__nvml_read_figures(device, request, into);
    watch_own_address(self, &self->gpus[index], into->values[ERG_GPU_BUS_ID]);
    if (request->alone)
        return device->lost ? ERG_LOST : ERG_OK;
    learn_habits(self, device);
    read_clients(device, request, into);
    if (device->lost)
        return ERG_LOST;
    if (self->wddm)
        erg__wddm_read(self->wddm, device->now_ns, &self->gpus[index].last_wddm_query, into);
    if (answers_nothing(into)) {
        erg__notice_set(&into->notice, ERG_LOST,
                        "The driver answers every question about it with an error. It may have "
                        "fallen off the bus, or this container may have lost its access.");
        return ERG_LOST;
    }
    explain_failures(device, into);
    return ERG_OK;
}

static void read_gpu(void *state, size_t index, const erg_request *request, erg_gpu_sample *into)
{
    source_state *self = state;
    nv_device *device = &self->gpus[index].device;
    erg__gpu_sample_as_nvidia(into);
    device->now_ns = erg__os_monotonic_ns();

    if (erg__pci_is_asleep(&self->gpus[index].sleep)) {
        into->notice.status = ERG_UNREAD;
        into->state = ERG_ASLEEP;
        device->reaching = (nv_attempt){0};
        return;
    }
    if (erg__nvml_due(device, &device->reaching)) {
        /* What failed while it was away says nothing about it now. */
        if (into->state != ERG_OK)
            memset(device->attempts, 0, sizeof device->attempts);
        device->lost = false;
        into->notice.status = ERG_UNREAD;
        into->state = read_awake(self, index, request, into);
        erg__nvml_record(device, &device->reaching, into->state);
    }
    if (!request->alone && (into->state == ERG_OK || device->events_registered))
        erg__nvml_read_xids(device, into);
}

static erg_status reach_quietly(source_state *self, size_t index)
{
    nv_device *device = &self->gpus[index].device;
    if (erg__nvml_due(device, &device->reaching)) {
        erg_gpu_sample unused = {0};
        erg__nvml_record(device, &device->reaching, reach(self, index, &unused));
    }
    return device->reaching.status;
}

static void sense_gpu(void *state, size_t index, unsigned wanted, erg_sensors *into)
{
    source_state *self = state;
    nv_device *device = &self->gpus[index].device;
    device->now_ns = erg__os_monotonic_ns();
    device->lost = false;
    erg_status status = erg__pci_is_asleep(&self->gpus[index].sleep) ? ERG_ASLEEP : ERG_OK;
    if (status == ERG_OK && !device->handle)
        status = reach_quietly(self, index);
    if (status == ERG_OK)
        erg__nvml_sense(device, wanted, into);
    else
        into->counter = into->power_w.status = status;
}

static erg_status set_limit(void *state, size_t index, int64_t limit_mw)
{
    source_state *self = state;
    nv_device *device = &self->gpus[index].device;
    device->now_ns = erg__os_monotonic_ns();
    device->lost = false;
    erg_status status = device->handle ? ERG_OK : reach_quietly(self, index);
    if (status != ERG_OK)
        return status;
    return erg__nvml_ask(device, &(nv_call){NV_CALL_SET_LIMIT, .u = (unsigned)limit_mw});
}

static void close_source(void *state)
{
    source_state *self = state;
    for (size_t i = 0; i < self->gpu_count; i++) {
        nv_device *device = &self->gpus[i].device;
        if (device->events)
            erg__nvml_call(&self->driver.library,
                           &(nv_call){NV_CALL_EVENTS_FREE, .h = device->events});
        free(device->scratch);
        erg__os_file_close(&self->gpus[i].sleep);
    }
    if (self->started)
        erg__nvml_stop(&self->driver);
    erg__wddm_close(self->wddm);
    uv_mutex_destroy(&self->starting);
    free(self->gpus);
    free(self->addresses);
    free(self);
}

const erg_source erg__nvml_source = {"nvml",       open_source, start_source, read_gpu,
                                     close_source, sense_gpu,   set_limit};
