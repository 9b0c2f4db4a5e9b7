/* Figures that grow with time: energy, and the field values that include NVLink's traffic. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "call.h"
#include "os.h"

enum { DEFAULT_ENERGY_STEP_US = 100000 };

/* When the counters had the values that the scenario gives. */
static uint64_t origin_us(const call *c)
{
    return number_or(c->device[DEVICE_COUNTERS_AT_US], c->scenario->loaded_at_us);
}

static uint64_t gained(const call *c, int rate_key, uint64_t until_us)
{
    uint64_t per_second = c->device[rate_key].number;
    uint64_t us = until_us > origin_us(c) ? until_us - origin_us(c) : 0;
    return per_second * (us / 1000000) + per_second * (us % 1000000) / 1000000;
}

/* A trace file holds its length in ms, then the microjoules used until each ms from 0 to that. */
static const uint64_t *trace_of(const call *c)
{
    static struct {
        char path[1024];
        const uint64_t *numbers;
    } mapped[MAX_GPUS];
    const char *path = c->device[DEVICE_POWER_TRACE].text;
    if (c->status != NVML_SUCCESS || !c->device[DEVICE_POWER_TRACE].given)
        return NULL;
    if (strcmp(path, mapped[c->gpu].path) != 0) {
        const uint64_t *length = os_map(path, sizeof *length);
        mapped[c->gpu].numbers = length ? os_map(path, (*length + 2) * sizeof *length) : NULL;
        if (!mapped[c->gpu].numbers)
            scenario_reject("cannot map the power trace", path);
        snprintf(mapped[c->gpu].path, sizeof mapped[c->gpu].path, "%s", path);
    }
    return mapped[c->gpu].numbers;
}

/* The trace has been repeating since the clock began. */
static uint64_t traced_uj(const uint64_t *trace, uint64_t until_us)
{
    uint64_t length = trace[0], ms = until_us / 1000;
    const uint64_t *sums = trace + 1, *at = sums + ms % length;
    return ms / length * sums[length] + at[0] + (at[1] - at[0]) * (until_us % 1000) / 1000;
}

static uint64_t step_us(const call *c)
{
    return number_or(c->device[DEVICE_ENERGY_STEP_US], DEFAULT_ENERGY_STEP_US);
}

static uint64_t last_step_us(const call *c)
{
    return step_us(c) ? c->now_us - c->now_us % step_us(c) : c->now_us;
}

/* Under a trace, the mean over the last whole step. */
static uint64_t instant_power_mw(call *c)
{
    const uint64_t *trace = trace_of(c);
    uint64_t until_us = last_step_us(c), over_us = step_us(c) ? step_us(c) : 1000;
    if (trace && until_us >= over_us)
        return (traced_uj(trace, until_us) - traced_uj(trace, until_us - over_us)) * 1000 / over_us;
    setting own = c->device[DEVICE_INSTANT_POWER_MW];
    return call_number(c, own.given || own.error ? DEVICE_INSTANT_POWER_MW : DEVICE_POWER_MW);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
    call c = call_begin_on(__func__, device);
    uint64_t mj = call_number(&c, DEVICE_ENERGY_MJ);
    uint64_t stepped_at_us = last_step_us(&c);
    const uint64_t *trace = trace_of(&c);
    if (stepped_at_us < origin_us(&c))
        mj = number_or(c.device[DEVICE_ENERGY_BEFORE_MJ], mj);
    mj = trace ? traced_uj(trace, stepped_at_us) / 1000
               : mj + gained(&c, DEVICE_POWER_MW, stepped_at_us) - spared_mj(&c, stepped_at_us);
    put_u64(&c, energy, mj);
    return call_end(&c);
}

/* The scenario gives the sum over the links. They share it evenly; the first takes what is left. */
static uint64_t read_traffic(call *c, unsigned link, int start_key, int rate_key)
{
    uint64_t links = call_number(c, DEVICE_NVLINK_COUNT);
    call_number(c, rate_key);
    uint64_t kib = c->device[start_key].number + gained(c, rate_key, c->now_us);
    if (links == 0 || (link != UINT_MAX && link >= links)) {
        call_fail(c, NVML_ERROR_NOT_SUPPORTED);
        return 0;
    }
    return link == UINT_MAX ? kib : kib / links + (link == 0 ? kib % links : 0);
}

/* Takes a copy of the call, because each field has a status of its own. */
static void read_field(call c, nvmlFieldValue_t *field)
{
    uint64_t value = 0;
    field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
    if (field->fieldId == NVML_FI_DEV_NVLINK_LINK_COUNT) {
        value = call_number(&c, DEVICE_NVLINK_COUNT);
    } else if (field->fieldId == NVML_FI_DEV_POWER_INSTANT) {
        value = limited_mw(&c, instant_power_mw(&c));
    } else if (field->fieldId == NVML_FI_DEV_POWER_AVERAGE) {
        bool of_memory = field->scopeId == NVML_POWER_SCOPE_MEMORY;
        value =
            limited_mw(&c, call_number(&c, of_memory ? DEVICE_MEMORY_POWER_MW : DEVICE_POWER_MW));
    } else if (field->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX) {
        field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
        value = read_traffic(&c, field->scopeId, DEVICE_NVLINK_TX_KIB, DEVICE_NVLINK_TX_KIB_S);
    } else if (field->fieldId == NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX) {
        field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
        value = read_traffic(&c, field->scopeId, DEVICE_NVLINK_RX_KIB, DEVICE_NVLINK_RX_KIB_S);
    } else {
        call_fail(&c, NVML_ERROR_NOT_SUPPORTED);
    }
    /* What the type leaves of the union is junk, to catch a client that ignores the type. */
    field->value.ullVal = 0x5a5a5a5a5a5a5a5a;
    (field->valueType == NVML_VALUE_TYPE_UNSIGNED_INT ? put_u32 : put_u64)(&c, &field->value,
                                                                           value);
    field->nvmlReturn = c.status;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int valuesCount,
                                      nvmlFieldValue_t *values)
{
    call c = call_begin_on(__func__, device);
    long long unix_us = (long long)(os_unix_us() - (os_monotonic_us() - c.now_us));
    if (!values || valuesCount <= 0)
        call_fail(&c, NVML_ERROR_INVALID_ARGUMENT);
    for (int i = 0; values && i < valuesCount && c.status == NVML_SUCCESS; i++) {
        nvmlFieldValue_t field = {
            .fieldId = values[i].fieldId, .scopeId = values[i].scopeId, .timestamp = unix_us};
        read_field(c, &field);
        put_bytes(&c, &values[i], &field, sizeof field);
    }
    return call_end(&c);
}
