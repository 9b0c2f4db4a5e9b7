/* Figures that grow with time: energy, and the field values that include NVLink's traffic. */
#include <limits.h>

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

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
    call c = call_begin_on(__func__, device);
    uint64_t mj = call_number(&c, DEVICE_ENERGY_MJ);
    uint64_t step_us = number_or(c.device[DEVICE_ENERGY_STEP_US], DEFAULT_ENERGY_STEP_US);
    uint64_t stepped_at_us = step_us ? c.now_us - c.now_us % step_us : c.now_us;
    if (stepped_at_us < origin_us(&c))
        mj = number_or(c.device[DEVICE_ENERGY_BEFORE_MJ], mj);
    put_u64(&c, energy, mj + gained(&c, DEVICE_POWER_MW, stepped_at_us));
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
        bool differs =
            c.device[DEVICE_INSTANT_POWER_MW].given || c.device[DEVICE_INSTANT_POWER_MW].error;
        value = call_number(&c, differs ? DEVICE_INSTANT_POWER_MW : DEVICE_POWER_MW);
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
