/* Event sets, which deliver the scenario's xid lines. */
#include <limits.h>
#include <stdlib.h>

#include "call.h"

enum { POLL_US = 5000 };

struct nvmlEventSet_st {
    struct {
        uint64_t registered_at_us; /* 0: not registered */
        size_t next_line;
    } gpus[MAX_GPUS];
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set)
{
    call c = call_begin(__func__);
    if (!set) {
        call_fail(&c, NVML_ERROR_INVALID_ARGUMENT);
    } else if (c.status == NVML_SUCCESS) {
        *set = calloc(1, sizeof(struct nvmlEventSet_st));
        if (!*set)
            call_fail(&c, NVML_ERROR_MEMORY);
    }
    return call_end(&c);
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set)
{
    call c = call_begin(__func__);
    /* Also when a fault fails the call: the client could do nothing about that leak. */
    free(set);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetSupportedEventTypes(nvmlDevice_t device, unsigned long long *eventTypes)
{
    call c = call_begin_on(__func__, device);
    put_u64(&c, eventTypes, nvmlEventTypeXidCriticalError);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long eventTypes,
                                      nvmlEventSet_t set)
{
    call c = call_begin_on(__func__, device);
    if (!set)
        call_fail(&c, NVML_ERROR_INVALID_ARGUMENT);
    else if (eventTypes != nvmlEventTypeXidCriticalError)
        call_fail(&c, NVML_ERROR_NOT_SUPPORTED);
    else if (c.status == NVML_SUCCESS && !set->gpus[c.gpu].registered_at_us)
        set->gpus[c.gpu].registered_at_us = c.now_us;
    return call_end(&c);
}

static bool take_event(call *c, nvmlEventSet_t set, nvmlEventData_t *out)
{
    for (size_t line = 0; line < c->scenario->counts[KIND_XID]; line++) {
        const setting *xid = scenario_record(c->scenario, KIND_XID, line);
        uint64_t gpu = xid[XID_GPU].number;
        if (gpu >= MAX_GPUS || !set->gpus[gpu].registered_at_us ||
            line < set->gpus[gpu].next_line ||
            number_or(xid[XID_AT_US], UINT64_MAX) < set->gpus[gpu].registered_at_us)
            continue;
        set->gpus[gpu].next_line = line + 1;
        nvmlEventData_t event = {handle_of((int)gpu, WHOLE_GPU), nvmlEventTypeXidCriticalError,
                                 call_figure(c, xid[XID_CODE].number), UINT_MAX, UINT_MAX};
        put_bytes(c, out, &event, sizeof event);
        return true;
    }
    return false;
}

static nvmlReturn_t wait_for_event(const char *function, nvmlEventSet_t set, nvmlEventData_t *out,
                                   unsigned timeout_ms)
{
    call c = call_begin(function);
    uint64_t deadline_us = c.now_us + (uint64_t)timeout_ms * 1000;
    if (!set)
        call_fail(&c, NVML_ERROR_INVALID_ARGUMENT);
    while (set && c.status == NVML_SUCCESS && !take_event(&c, set, out)) {
        /* With nothing to watch we do not poll: the benchmark would charge it to the client. */
        if (c.now_us < deadline_us)
            call_pause(&c, call_is_watched(&c) ? POLL_US : deadline_us - c.now_us);
        else
            call_fail(&c, NVML_ERROR_TIMEOUT);
    }
    return call_end(&c);
}

nvmlReturn_t nvmlEventSetWait(nvmlEventSet_t set, nvmlEventData_t *data, unsigned timeoutms)
{
    return wait_for_event(__func__, set, data, timeoutms);
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *data, unsigned timeoutms)
{
    return wait_for_event(__func__, set, data, timeoutms);
}
