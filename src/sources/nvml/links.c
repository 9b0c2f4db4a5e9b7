/* NVLink: how many links there are, and what each has carried. */
#include "sources/nvml/device.h"

erg_status erg__nvml_read_link_count(nv_device *device, erg_value *count)
{
    nv_field field = {.id = NV_FIELD_LINK_COUNT};
    erg_status status = erg__nvml_ask(device, &(nv_call){NV_CALL_FIELDS, .u = 1, .p = &field});
    *count = status == ERG_OK ? erg__nvml_field_value(&field, ERG_MAX_LINKS) : erg__missing(status);
    return count->status;
}

erg_status erg__nvml_read_links(nv_device *device, erg_gpu_sample *into)
{
    erg_value *links = &into->values[ERG_GPU_NVLINK_COUNT];
    if (!erg__known(*links) && erg__nvml_read_link_count(device, links) != ERG_OK)
        return links->status;
    unsigned count = (unsigned)links->integer;
    if (count == 0)
        return ERG_UNSUPPORTED;

    nv_field fields[2 * ERG_MAX_LINKS];
    for (unsigned i = 0; i < 2 * count; i++)
        fields[i] = (nv_field){.id = i % 2 == ERG_TX ? NV_FIELD_LINK_TX_KIB : NV_FIELD_LINK_RX_KIB,
                               .scope = i / 2};
    erg_status status =
        erg__nvml_ask(device, &(nv_call){NV_CALL_FIELDS, .u = 2 * count, .p = fields});
    if (status != ERG_OK)
        return status;

    into->links.at_ns = erg__os_monotonic_ns();
    into->links.count = count;
    for (unsigned i = 0; i < 2 * count; i++) {
        erg_value kib = erg__nvml_field_value(&fields[i], INT64_MAX / 1024);
        into->links.counters[i % 2][i / 2] =
            (erg_link_counter){kib.status, erg__known(kib) ? (uint64_t)kib.integer * 1024 : 0};
    }
    return ERG_OK;
}
