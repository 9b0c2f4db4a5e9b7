/* Power limits that clients set, and what they do to a GPU's draw. */
#include <stdlib.h>

#include "call.h"

static uint64_t limit_set_mw(const call *c, uint64_t otherwise)
{
    size_t count;
    const limit_change *changes = call_limit_changes(&count);
    while (count-- > 0)
        if (changes[count].at_us && changes[count].gpu == (uint32_t)c->gpu)
            return changes[count].limit_mw;
    return otherwise;
}

uint64_t limited_mw(const call *c, uint64_t demand_mw)
{
    uint64_t limit_mw = limit_set_mw(c, demand_mw);
    return limit_mw < demand_mw ? limit_mw : demand_mw;
}

uint64_t spared_mj(const call *c, uint64_t until_us)
{
    size_t count;
    const limit_change *changes = call_limit_changes(&count);
    uint64_t demand_mw = c->device[DEVICE_POWER_MW].number, spared_nj = 0;
    while (count-- > 0) {
        const limit_change *change = &changes[count];
        if (!change->at_us || change->gpu != (uint32_t)c->gpu || change->at_us >= until_us)
            continue;
        if (change->limit_mw < demand_mw)
            spared_nj += (demand_mw - change->limit_mw) * (until_us - change->at_us);
        until_us = change->at_us;
    }
    return spared_nj / 1000000;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *power)
{
    call c = call_begin_on(__func__, device);
    uint64_t demand_mw = call_drift(&c, call_number(&c, DEVICE_POWER_MW), (uint64_t)c.gpu);
    put_u32(&c, power, limited_mw(&c, demand_mw));
    return call_end(&c);
}

static nvmlReturn_t get_limit(const char *function, nvmlDevice_t device, int key, unsigned *limit)
{
    call c = call_begin_on(function, device);
    put_u32(&c, limit, limit_set_mw(&c, call_number(&c, key)));
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimit(nvmlDevice_t device, unsigned *limit)
{
    return get_limit(__func__, device, DEVICE_POWER_LIMIT_MW, limit);
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *limit)
{
    return get_limit(__func__, device, DEVICE_ENFORCED_LIMIT_MW, limit);
}

nvmlReturn_t nvmlDeviceSetPowerManagementLimit(nvmlDevice_t device, unsigned limit)
{
    call c = call_begin_on(__func__, device);
    if (getenv("NVML_STANDIN_UNPRIVILEGED"))
        call_fail(&c, NVML_ERROR_NO_PERMISSION);
    if (limit < call_number(&c, DEVICE_MIN_LIMIT_MW) ||
        limit > call_number(&c, DEVICE_MAX_LIMIT_MW))
        call_fail(&c, NVML_ERROR_INVALID_ARGUMENT);
    call_change_limit(&c, limit);
    return call_end(&c);
}
