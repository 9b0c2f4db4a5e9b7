/* A GPU's own figures: a table of what to ask for each, and what a sound answer is. */
#include "sources/nvml/device.h"

#include <stdio.h>
#include <string.h>

typedef struct reader reader;

/* Fills the `span` metrics from `first` on. Unless it returns ok, they all get that reason. */
struct reader {
    int first, span;
    erg_status (*read)(nv_device *device, const reader *self, erg_gpu_sample *into);
    nv_function function;
    unsigned argument;
    uint64_t limit;
    const char *const *words;
};

#define MAX_MHZ 100000

static erg_status put(erg_gpu_sample *into, int id, erg_value value)
{
    into->values[id] = value;
    return value.status;
}

static erg_value ask(nv_device *device, const reader *self)
{
    return erg__nvml_ask_number(device, (nv_call){self->function, .u = self->argument},
                                self->limit);
}

static erg_status number(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    return put(into, self->first, ask(device, self));
}

static erg_status word(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    erg_value choice = ask(device, self);
    return erg__known(choice) ? put(into, self->first, erg__text(self->words[choice.integer]))
                              : choice.status;
}

static erg_status text(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    char *kept = device->texts[self->argument];
    erg_status status = kept[0] ? ERG_OK : erg__nvml_ask_text(device, self->function, NULL, kept);
    return status == ERG_OK ? put(into, self->first, erg__text(kept)) : status;
}

/* Comes into play only where the driver did not tell at its start. */
static erg_status version(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    return put(into, self->first,
               erg__nvml_ask_version(device, self->function, device->texts[self->argument]));
}

static erg_status bus_id(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    nv_pci pci = {.bus = UINT32_MAX};
    erg_status status = erg__nvml_ask(device, &(nv_call){self->function, .p = &pci});
    if (status != ERG_OK || pci.bus > 0xff || pci.device > 0x1f)
        return status == ERG_OK ? ERG_FAILED : status;
    /* From the numbers, which every version of the call has. The function is only in the text. */
    int function = pci.short_bus_id[10] == '.' ? pci.short_bus_id[11] : '0';
    snprintf(device->texts[NV_TEXT_BUS_ID], NV_TEXT_BYTES, "%08X:%02X:%02X.%c", pci.domain, pci.bus,
             pci.device, function >= '0' && function <= '7' ? function : '0');
    return put(into, self->first, erg__text(device->texts[NV_TEXT_BUS_ID]));
}

static erg_status capability(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    uint32_t major = UINT32_MAX, minor = UINT32_MAX;
    erg_status status = erg__nvml_ask(device, &(nv_call){self->function, .p = &major, .q = &minor});
    status = erg__nvml_checked(status, major > minor ? major : minor, UINT32_MAX, 99).status;
    if (status != ERG_OK)
        return status;
    snprintf(device->texts[NV_TEXT_CAPABILITY], NV_TEXT_BYTES, "%u.%u", major, minor);
    return put(into, self->first, erg__text(device->texts[NV_TEXT_CAPABILITY]));
}

static erg_status mig_mode(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    erg_value mode = ask(device, self);
    erg_value on = erg__known(mode) ? mode : erg__nvml_has_instances(device);
    if (erg__known(on) && device->mig_on != on.integer) {
        /* What the GPU refuses depends on the mode. */
        device->mig_on = on.integer;
        memset(device->attempts, 0, sizeof device->attempts);
    }
    return put(into, self->first, mode);
}

/* With MIG on, nothing measures these, and a driver that answers all the same says 0. */
static erg_status engine(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    return device->mig_on ? ERG_UNSUPPORTED : number(device, self, into);
}

static erg_status utilization(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    if (device->mig_on)
        return ERG_UNSUPPORTED;
    nv_utilization use = {UINT32_MAX, UINT32_MAX};
    erg_status status = erg__nvml_ask(device, &(nv_call){self->function, .p = &use});
    put(into, ERG_GPU_UTIL, erg__nvml_checked(status, use.gpu, UINT32_MAX, 100));
    put(into, ERG_GPU_MEMORY_UTIL, erg__nvml_checked(status, use.memory, UINT32_MAX, 100));
    return status;
}

static erg_status memory(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    (void)self;
    nv_sizes sizes = erg__nvml_read_memory(device, NULL);
    put(into, ERG_GPU_MEMORY_USED, sizes.used);
    put(into, ERG_GPU_MEMORY_RESERVED, sizes.reserved);
    put(into, ERG_GPU_MEMORY_FREE, sizes.free);
    put(into, ERG_GPU_MEMORY_TOTAL, sizes.total);
    into->used_includes_reserved = sizes.includes_reserved;
    /* A card that has shown memory of its own, or has MIG on, keeps it whatever it refuses now. */
    device->has_own_memory |= erg__known(sizes.total) || device->mig_on;
    bool unified = sizes.unified && !device->has_own_memory;
    put(into, ERG_GPU_MEMORY_UNIFIED, erg__integer(unified));
    return unified ? ERG_OK : sizes.total.status;
}

static erg_status bar1(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    (void)self;
    nv_sizes sizes = erg__nvml_read_bar1(device, NULL);
    put(into, ERG_GPU_BAR1_USED, sizes.used);
    put(into, ERG_GPU_BAR1_FREE, sizes.free);
    return put(into, ERG_GPU_BAR1_TOTAL, sizes.total);
}

static erg_status temperature(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    nv_temperature reading = {NV_VERSION(nv_temperature, 1), .celsius = -1};
    erg_status status = erg__nvml_ask(device, &(nv_call){NV_CALL_TEMPERATURE_V, .p = &reading});
    if (erg__nvml_was_refused(device, status))
        return number(device, self, into);
    if (status == ERG_OK && reading.celsius < -1 && reading.celsius > -200)
        return put(into, self->first, erg__integer(reading.celsius));
    return put(into, self->first,
               erg__nvml_checked(status, (uint32_t)reading.celsius, UINT32_MAX, self->limit));
}

static erg_status performance_state(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    static const char *const names[] = {"P0", "P1", "P2",  "P3",  "P4",  "P5",  "P6",  "P7",
                                        "P8", "P9", "P10", "P11", "P12", "P13", "P14", "P15"};
    erg_value state = ask(device, self);
    if (!erg__known(state))
        return state.status;
    if (state.integer >= (int64_t)ERG_LENGTH(names))
        return state.integer == NV_PSTATE_UNKNOWN ? ERG_UNSUPPORTED : ERG_FAILED;
    return put(into, self->first, erg__text(names[state.integer]));
}

static erg_value ask_wide(nv_device *device, const reader *self)
{
    uint64_t figure = UINT64_MAX;
    nv_call call = {self->function, .u = self->argument, .p = &figure};
    erg_status status = erg__nvml_ask(device, &call);
    return erg__nvml_checked(status, figure, UINT64_MAX, self->limit);
}

static erg_status wide_number(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    return put(into, self->first, ask_wide(device, self));
}

static erg_status throttle(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    static const struct {
        int64_t theirs, ours;
    } bits[] = {
        {NV_THROTTLE_IDLE, 0},
        {NV_THROTTLE_APPLICATION_CLOCKS, ERG_THROTTLE_APPLICATION_CLOCKS},
        {NV_THROTTLE_POWER_CAP, ERG_THROTTLE_POWER_CAP},
        {NV_THROTTLE_HW_SLOWDOWN, ERG_THROTTLE_HW_SLOWDOWN},
        {NV_THROTTLE_SYNC_BOOST, ERG_THROTTLE_SYNC_BOOST},
        {NV_THROTTLE_SW_THERMAL, ERG_THROTTLE_SW_THERMAL},
        {NV_THROTTLE_HW_THERMAL, ERG_THROTTLE_HW_THERMAL},
        {NV_THROTTLE_HW_POWER_BRAKE, ERG_THROTTLE_HW_POWER_BRAKE},
        {NV_THROTTLE_DISPLAY_CLOCKS, ERG_THROTTLE_DISPLAY_CLOCKS},
        {NV_THROTTLE_BOARD_LIMIT, ERG_THROTTLE_BOARD_LIMIT},
        {NV_THROTTLE_RELIABILITY, ERG_THROTTLE_RELIABILITY},
    };
    erg_value reasons = ask_wide(device, self);
    if (!erg__known(reasons))
        return reasons.status;
    int64_t ours = 0;
    for (size_t i = 0; i < ERG_LENGTH(bits); i++) {
        ours |= reasons.integer & bits[i].theirs ? bits[i].ours : 0;
        reasons.integer &= ~bits[i].theirs;
    }
    return put(into, self->first, erg__integer(ours | (reasons.integer ? ERG_THROTTLE_OTHER : 0)));
}

static erg_value in_watts(erg_value milliwatts)
{
    return erg__known(milliwatts) ? erg__real((double)milliwatts.integer / 1000) : milliwatts;
}

static erg_status power(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    return put(into, self->first, in_watts(ask(device, self)));
}

/* The enforced limit also counts those set from outside, as by the chassis. */
static erg_status power_limit(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    erg_value limit = ask(device, self);
    if (limit.status == ERG_UNSUPPORTED)
        limit =
            erg__nvml_ask_number(device, (nv_call){.function = NV_CALL_MANAGED_LIMIT}, self->limit);
    return put(into, self->first, in_watts(limit));
}

static erg_status limit_range(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    uint32_t least = UINT32_MAX, most = UINT32_MAX;
    erg_status status = erg__nvml_ask(device, &(nv_call){self->function, .p = &least, .q = &most});
    erg_value top = erg__nvml_checked(status, most, UINT32_MAX, self->limit);
    put(into, ERG_GPU_POWER_LIMIT_MAX, in_watts(top));
    return put(into, self->first, in_watts(erg__nvml_checked(top.status, least, UINT32_MAX, most)));
}

static erg_status energy(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    erg_value millijoules = ask_wide(device, self);
    if (!erg__known(millijoules))
        return millijoules.status;
    into->energy_uj =
        (erg_counter){ERG_OK, (uint64_t)millijoules.integer * 1000, erg__os_monotonic_ns()};
    return put(into, self->first, erg__real((double)millijoules.integer / 1000));
}

/* A GPU that shares the host's memory is not behind PCIe, and its figures for it are filler. */
static erg_status pcie(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    erg_value unified = into->values[ERG_GPU_MEMORY_UNIFIED];
    if (erg__known(unified) && unified.integer)
        return ERG_UNSUPPORTED;
    erg_value figure = ask(device, self);
    /* The header says KB/s, but cards count in steps of 50,000 B/s only if that means 1024. */
    if (erg__known(figure) && self->function == NV_CALL_PCIE_THROUGHPUT)
        figure.integer *= 1024;
    return put(into, self->first, figure);
}

static erg_status link_count(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    return erg__nvml_read_link_count(device, &into->values[self->first]);
}

/* The model makes rates of the counters; the metrics here only say whether they were read. */
static erg_status links(nv_device *device, const reader *self, erg_gpu_sample *into)
{
    for (int id = self->first; id < self->first + self->span; id++)
        put(into, id, erg__missing(ERG_OK));
    return erg__nvml_read_links(device, into);
}

static const char *const driver_models[] = {"wddm", "tcc", "mcdm"};
static const char *const compute_modes[] = {"default", "exclusive_thread", "prohibited",
                                            "exclusive_process"};

/* clang-format off */
/* The sample before the first frame reads the first five, and the links. Later rows depend on the
 * MIG mode and on the kind of memory. */
enum { IDENTITY_READERS = 5 };
static const reader readers[] = {
    {ERG_GPU_BUS_ID,             1, bus_id,            NV_CALL_PCI,             0, 0, NULL},
    {ERG_GPU_UUID,               1, text,              NV_CALL_UUID,            NV_TEXT_UUID, 0, NULL},
    {ERG_GPU_NAME,               1, text,              NV_CALL_NAME,            NV_TEXT_NAME, 0, NULL},
    {ERG_GPU_DRIVER_MODEL,       1, word,              NV_CALL_DRIVER_MODEL,    0, 2, driver_models},
    {ERG_GPU_MIG_MODE,           1, mig_mode,          NV_CALL_MIG_MODE,        0, 1, NULL},
    {ERG_GPU_MEMORY_USED,        7, memory,            NV_CALL_MEMORY_V2,       0, 0, NULL},
    {ERG_GPU_SERIAL,             1, text,              NV_CALL_SERIAL,          NV_TEXT_SERIAL, 0, NULL},
    {ERG_GPU_DRIVER_VERSION,     1, version,           NV_CALL_DRIVER_VERSION,  NV_TEXT_DRIVER, 0, NULL},
    {ERG_GPU_CUDA_VERSION,       1, version,           NV_CALL_CUDA_VERSION,    NV_TEXT_CUDA, 0, NULL},
    {ERG_GPU_COMPUTE_CAPABILITY, 1, capability,        NV_CALL_CAPABILITY,      0, 0, NULL},
    {ERG_GPU_UTIL,               2, utilization,       NV_CALL_UTILIZATION,     0, 0, NULL},
    {ERG_GPU_ENCODER,            1, engine,            NV_CALL_ENCODER,         0, 100, NULL},
    {ERG_GPU_DECODER,            1, engine,            NV_CALL_DECODER,         0, 100, NULL},
    {ERG_GPU_BAR1_USED,          4, bar1,              NV_CALL_BAR1,            0, 0, NULL},
    {ERG_GPU_TEMPERATURE,        1, temperature,       NV_CALL_TEMPERATURE,     0, 200, NULL},
    {ERG_GPU_FAN,                1, number,            NV_CALL_FAN,             0, 250, NULL},
    {ERG_GPU_PSTATE,             1, performance_state, NV_CALL_PSTATE,          0, NV_PSTATE_UNKNOWN, NULL},
    {ERG_GPU_SM_CLOCK,           1, number,            NV_CALL_CLOCK,           NV_CLOCK_SM, MAX_MHZ, NULL},
    {ERG_GPU_GRAPHICS_CLOCK,     1, number,            NV_CALL_CLOCK,           NV_CLOCK_GRAPHICS, MAX_MHZ, NULL},
    {ERG_GPU_MEMORY_CLOCK,       1, number,            NV_CALL_CLOCK,           NV_CLOCK_MEMORY, MAX_MHZ, NULL},
    {ERG_GPU_VIDEO_CLOCK,        1, number,            NV_CALL_CLOCK,           NV_CLOCK_VIDEO, MAX_MHZ, NULL},
    {ERG_GPU_MAX_SM_CLOCK,       1, number,            NV_CALL_MAX_CLOCK,       NV_CLOCK_SM, MAX_MHZ, NULL},
    {ERG_GPU_MAX_GRAPHICS_CLOCK, 1, number,            NV_CALL_MAX_CLOCK,       NV_CLOCK_GRAPHICS, MAX_MHZ, NULL},
    {ERG_GPU_MAX_MEMORY_CLOCK,   1, number,            NV_CALL_MAX_CLOCK,       NV_CLOCK_MEMORY, MAX_MHZ, NULL},
    {ERG_GPU_MAX_VIDEO_CLOCK,    1, number,            NV_CALL_MAX_CLOCK,       NV_CLOCK_VIDEO, MAX_MHZ, NULL},
    {ERG_GPU_THROTTLE,           1, throttle,          NV_CALL_THROTTLE,        0, INT64_MAX, NULL},
    {ERG_GPU_POWER,              1, power,             NV_CALL_POWER,           0, NV_MAX_MILLIWATTS, NULL},
    {ERG_GPU_POWER_LIMIT,        1, power_limit,       NV_CALL_ENFORCED_LIMIT,  0, NV_MAX_MILLIWATTS, NULL},
    {ERG_GPU_POWER_LIMIT_SET,    1, power,             NV_CALL_MANAGED_LIMIT,   0, NV_MAX_MILLIWATTS, NULL},
    {ERG_GPU_POWER_LIMIT_MIN,    2, limit_range,       NV_CALL_LIMIT_RANGE,     0, NV_MAX_MILLIWATTS, NULL},
    {ERG_GPU_ENERGY_COUNTER,     1, energy,            NV_CALL_ENERGY,          0, INT64_MAX / 1000, NULL},
    {ERG_GPU_PCIE_GENERATION,    1, pcie,              NV_CALL_PCIE_GENERATION, 0, 16, NULL},
    {ERG_GPU_PCIE_WIDTH,         1, pcie,              NV_CALL_PCIE_WIDTH,      0, 32, NULL},
    {ERG_GPU_PCIE_TX,            1, pcie,              NV_CALL_PCIE_THROUGHPUT, NV_PCIE_TX, 1 << 30, NULL},
    {ERG_GPU_PCIE_RX,            1, pcie,              NV_CALL_PCIE_THROUGHPUT, NV_PCIE_RX, 1 << 30, NULL},
    {ERG_GPU_NVLINK_COUNT,       1, link_count,        NV_CALL_FIELDS,          0, 0, NULL},
    {ERG_GPU_NVLINK_TX,          4, links,             NV_CALL_FIELDS,          0, 0, NULL},
    {ERG_GPU_ECC_CORRECTED,      1, wide_number,       NV_CALL_ECC_ERRORS,      NV_ECC_CORRECTED, INT64_MAX, NULL},
    {ERG_GPU_ECC_UNCORRECTED,    1, wide_number,       NV_CALL_ECC_ERRORS,      NV_ECC_UNCORRECTED, INT64_MAX, NULL},
    {ERG_GPU_COMPUTE_MODE,       1, word,              NV_CALL_COMPUTE_MODE,    0, 3, compute_modes},
    {ERG_GPU_PERSISTENCE,        1, number,            NV_CALL_PERSISTENCE,     0, 1, NULL},
    {ERG_GPU_DISPLAY_ACTIVE,     1, number,            NV_CALL_DISPLAY_ACTIVE,  0, 1, NULL},
    {ERG_GPU_DISPLAY_ATTACHED,   1, number,            NV_CALL_DISPLAY_MODE,    0, 1, NULL},
    {ERG_GPU_MIG_SLOTS,          1, number,            NV_CALL_MIG_SLOTS,       0, 64, NULL},
};
/* clang-format on */

_Static_assert(ERG_LENGTH(readers) <= NV_MAX_READERS, "each reader needs its attempt");
_Static_assert(ERG_GPU_MEMORY_UNIFIED == ERG_GPU_MEMORY_USED + 6 &&
                   ERG_GPU_BAR1_PERCENT == ERG_GPU_BAR1_USED + 3 &&
                   ERG_GPU_NVLINK_LINKS_RX == ERG_GPU_NVLINK_TX + 3 &&
                   ERG_GPU_POWER_LIMIT_MAX == ERG_GPU_POWER_LIMIT_MIN + 1 &&
                   ERG_GPU_MEMORY_UTIL == ERG_GPU_UTIL + 1,
               "the metrics of one reader stand together");

/* The verdict on a GPU that nobody computes on depends on these, whether or not they are shown. */
static bool decides_verdict(const reader *self, const erg_gpu_sample *last)
{
    for (size_t i = 0; i < last->client_count; i++)
        if (erg__computes(&last->clients[i]))
            return false;
    return self->first == ERG_GPU_COMPUTE_MODE || self->first == ERG_GPU_DISPLAY_ACTIVE;
}

/* Whether a driver's figure of use means anything depends on the MIG mode of the moment. */
static bool wants_use(const erg_fields *fields)
{
    for (int id = ERG_GPU_UTIL; id <= ERG_GPU_DECODER; id++)
        if (fields->has[ERG_GPUS][id])
            return true;
    return false;
}

/* The video engines' use tells whether a GPU works only where its own figure does not. */
static bool adds_nothing(const reader *self, const erg_request *request, const erg_gpu_sample *now)
{
    erg_value util = now->values[ERG_GPU_UTIL];
    return request->frugal && self->read == engine &&
           !request->fields->has[ERG_GPUS][self->first] && erg__known(util) &&
           util.integer >= ERG_WORKING_PERCENT;
}

static bool is_wanted(size_t position, const erg_request *request, const erg_gpu_sample *last)
{
    const reader *self = &readers[position];
    if (position < IDENTITY_READERS && !request->alone)
        return true;
    if (self->read == mig_mode && wants_use(request->fields))
        return true;
    if ((request->priming && self->read != links) || adds_nothing(self, request, last))
        return false;
    for (int id = self->first; id < self->first + self->span; id++)
        if (request->fields->has[ERG_GPUS][id] ||
            (erg__metric(ERG_GPUS, id)->cadence == ERG_READ_ALWAYS && !request->alone))
            return true;
    return !request->alone && decides_verdict(self, last);
}

void erg__nvml_read_figures(nv_device *device, const erg_request *request, erg_gpu_sample *into)
{
    erg_value *values = into->values;
    for (size_t i = 0; i < ERG_LENGTH(readers); i++) {
        const reader *self = &readers[i];
        nv_attempt *attempt = &device->attempts[NV_TRY_FIGURES + i];
        bool constant = erg__metric(ERG_GPUS, self->first)->cadence == ERG_READ_ONCE;
        if (constant && erg__known(values[self->first]))
            continue;
        bool is_owed = self->first == ERG_GPU_DRIVER_VERSION && device->driver->owes_version &&
                       !request->alone;
        if (!is_owed && !is_wanted(i, request, into))
            *attempt = (nv_attempt){0};
        else if (erg__nvml_due(device, attempt))
            erg__nvml_record(device, attempt, self->read(device, self, into));
        for (int id = self->first; attempt->status != ERG_OK && id < self->first + self->span; id++)
            values[id] = erg__missing(attempt->status);
    }
    into->throttle_bits = values[ERG_GPU_THROTTLE];
    into->energy_uj.status = values[ERG_GPU_ENERGY_COUNTER].status;
    into->links.status = values[ERG_GPU_NVLINK_TX].status;
    values[ERG_GPU_THROTTLE] = erg__missing(ERG_UNREAD);
    for (int id = ERG_GPU_NVLINK_TX; id <= ERG_GPU_NVLINK_LINKS_RX; id++)
        values[id] = erg__missing(ERG_UNREAD);
}
