/* The memory and the BAR1 window of a GPU or MIG device. */
#include "sources/nvml/device.h"

#define LARGEST_BYTES (UINT64_C(1) << 50)

static nv_sizes check(erg_status status, nv_memory_v2 memory)
{
    erg_value total = erg__nvml_checked(status, memory.total, UINT64_MAX, LARGEST_BYTES);
    if (erg__known(total) && total.integer == 0)
        total = erg__missing(ERG_UNSUPPORTED);
    return (nv_sizes){
        .total = total,
        .used = erg__nvml_checked(total.status, memory.used, UINT64_MAX, memory.total),
        .reserved = erg__nvml_checked(total.status, memory.reserved, UINT64_MAX, memory.total),
        .free = erg__nvml_checked(total.status, memory.free, UINT64_MAX, memory.total),
    };
}

static erg_status ask_plain(nv_device *device, nv_function function, void *handle,
                            nv_memory_v2 *into)
{
    nv_memory plain = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    erg_status status = erg__nvml_ask(device, &(nv_call){function, .h = handle, .p = &plain});
    *into = (nv_memory_v2){0, plain.total, UINT64_MAX, plain.free, plain.used};
    return status;
}

nv_sizes erg__nvml_read_memory(nv_device *device, void *handle)
{
    nv_memory_v2 memory = {NV_VERSION(nv_memory_v2, 2), UINT64_MAX, UINT64_MAX, UINT64_MAX,
                           UINT64_MAX};
    erg_status status =
        erg__nvml_ask(device, &(nv_call){NV_CALL_MEMORY_V2, .h = handle, .p = &memory});
    bool old = erg__nvml_was_refused(device, status);
    if (old)
        status = ask_plain(device, NV_CALL_MEMORY_V1, handle, &memory);

    nv_sizes sizes = check(status, memory);
    sizes.includes_reserved = old && status == ERG_OK;
    /* A GPU without memory of its own, such as GB10, gives one of these two answers. */
    sizes.unified = status == ERG_OK ? memory.total == 0 : device->last_code == NV_NOT_SUPPORTED;
    return sizes;
}

nv_sizes erg__nvml_read_bar1(nv_device *device, void *handle)
{
    nv_memory_v2 window;
    erg_status status = ask_plain(device, NV_CALL_BAR1, handle, &window);
    return check(status, window);
}
