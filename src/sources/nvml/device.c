/* Asking the driver about one device, without trusting its answers. */
#include "sources/nvml/device.h"

#include <stdio.h>
#include <string.h>

#define FIRST_PAUSE_NS (250 * ERG_NS_PER_MS)
#define LONGEST_PAUSE_NS (8 * ERG_NS_PER_S)
#define LONGEST_UNSUPPORTED_PAUSE_NS (60 * ERG_NS_PER_S)

erg_status erg__nvml_ask(nv_device *device, nv_call *call)
{
    if (device->lost)
        return ERG_LOST;
    if (!call->h)
        call->h = device->handle;
    device->last_code = erg__nvml_call(&device->driver->library, call);
    device->last_function = call->function;
    device->lost = device->last_code == NV_GPU_IS_LOST;
    return erg__nvml_status(device->last_code);
}

erg_status erg__nvml_ask_text(nv_device *device, nv_function function, void *handle, char *into)
{
    char text[NV_TEXT_BYTES] = "";
    erg_status status =
        erg__nvml_ask(device, &(nv_call){function, .h = handle, .p = text, .u = sizeof text});
    if (status != ERG_OK)
        return status;
    if (!memchr(text, '\0', sizeof text))
        return ERG_FAILED;
    if (!text[0])
        return ERG_UNSUPPORTED;
    memcpy(into, text, sizeof text);
    return ERG_OK;
}

erg_value erg__nvml_checked(erg_status status, uint64_t figure, uint64_t all_ones, uint64_t limit)
{
    if (status != ERG_OK)
        return erg__missing(status);
    if (figure == all_ones)
        return erg__missing(ERG_UNSUPPORTED);
    return figure <= limit ? erg__integer((int64_t)figure) : erg__missing(ERG_FAILED);
}

erg_value erg__nvml_ask_number(nv_device *device, nv_call call, uint64_t limit)
{
    /* So a call that succeeds and writes nothing gives no figure. */
    uint32_t figure = UINT32_MAX, second;
    call.p = &figure;
    call.q = &second;
    erg_status status = erg__nvml_ask(device, &call);
    return erg__nvml_checked(status, figure, UINT32_MAX, limit);
}

erg_value erg__nvml_ask_version(nv_device *device, nv_function function, char *into)
{
    /* Whatever the error, it is not this GPU that is lost. */
    nv_device system = {.driver = device->driver};
    erg_status status;
    if (function == NV_CALL_DRIVER_VERSION) {
        status = erg__nvml_ask_text(&system, function, NULL, into);
    } else {
        erg_value cuda = erg__nvml_ask_number(&system, (nv_call){.function = function}, 999999);
        status = cuda.status;
        if (status == ERG_OK)
            snprintf(into, NV_TEXT_BYTES, "%d.%d", (int)(cuda.integer / 1000),
                     (int)(cuda.integer % 1000 / 10));
    }
    device->last_function = system.last_function;
    device->last_code = system.last_code;
    return status == ERG_OK ? erg__text(into) : erg__missing(status);
}

erg_value erg__nvml_field_value(const nv_field *field, uint64_t limit)
{
    erg_status status = erg__nvml_status((int)field->result);
    switch (field->type) {
    case NV_TYPE_UINT:
        return erg__nvml_checked(status, field->as_uint, UINT32_MAX, limit);
    case NV_TYPE_ULONG:
        return erg__nvml_checked(status, field->as_ulong, (unsigned long)-1, limit);
    case NV_TYPE_ULONG_LONG:
        return erg__nvml_checked(status, field->as_ulong_long, UINT64_MAX, limit);
    default:
        return erg__missing(status == ERG_OK ? ERG_FAILED : status);
    }
}

bool erg__nvml_due(const nv_device *device, const nv_attempt *attempt)
{
    return device->now_ns >= attempt->due_ns;
}

void erg__nvml_record(const nv_device *device, nv_attempt *attempt, erg_status status)
{
    if (status == ERG_OK) {
        *attempt = (nv_attempt){.status = ERG_OK};
        return;
    }
    int64_t longest_ns =
        status == ERG_UNSUPPORTED ? LONGEST_UNSUPPORTED_PAUSE_NS : LONGEST_PAUSE_NS;
    int64_t pause_ns = attempt->pause_ns ? attempt->pause_ns * 4 : FIRST_PAUSE_NS;
    if (pause_ns > longest_ns)
        pause_ns = longest_ns;
    *attempt = (nv_attempt){status, device->last_function, device->last_code, pause_ns,
                            device->now_ns + pause_ns};
}
