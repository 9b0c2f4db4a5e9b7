/* MIG devices. They are found afresh for each sample, as a GPU can be divided anew at any time,
 * and asked through their own handles, as the whole GPU answers only to an administrator. */
#include "sources/nvml/device.h"

#include <string.h>

enum { MAX_SLOTS = 64 };

_Static_assert(sizeof((erg_instance_sample *)0)->uuid == NV_TEXT_BYTES &&
                   sizeof((erg_instance_sample *)0)->name == NV_TEXT_BYTES,
               "erg__nvml_ask_text fills these");

static void read_constants(nv_device *device, void *handle, erg_instance_sample *instance)
{
    erg_value *values = instance->values;
    if (!erg__known(values[ERG_INSTANCE_NAME]))
        values[ERG_INSTANCE_NAME].status =
            erg__nvml_ask_text(device, NV_CALL_NAME, handle, instance->name);
    if (!erg__known(values[ERG_INSTANCE_SM_COUNT])) {
        nv_attributes attributes = {.multiprocessors = UINT32_MAX};
        nv_call call = {NV_CALL_ATTRIBUTES, .h = handle, .p = &attributes};
        erg_status status = erg__nvml_ask(device, &call);
        values[ERG_INSTANCE_SM_COUNT] =
            erg__nvml_checked(status, attributes.multiprocessors, UINT32_MAX, 1 << 16);
    }
    if (!erg__known(values[ERG_INSTANCE_GI]))
        values[ERG_INSTANCE_GI] =
            erg__nvml_ask_number(device, (nv_call){NV_CALL_GPU_INSTANCE, .h = handle}, 1 << 16);
    if (!erg__known(values[ERG_INSTANCE_CI]))
        values[ERG_INSTANCE_CI] =
            erg__nvml_ask_number(device, (nv_call){NV_CALL_COMPUTE_INSTANCE, .h = handle}, 1 << 16);
}

static void read_sizes(nv_device *device, void *handle, const erg_fields *fields, erg_value *values)
{
    nv_sizes memory = erg__nvml_read_memory(device, handle), window = {0};
    values[ERG_INSTANCE_MEMORY_USED] = memory.used;
    values[ERG_INSTANCE_MEMORY_RESERVED] = memory.reserved;
    values[ERG_INSTANCE_MEMORY_FREE] = memory.free;
    values[ERG_INSTANCE_MEMORY_TOTAL] = memory.total;
    if (fields->has[ERG_INSTANCES][ERG_INSTANCE_BAR1_USED] ||
        fields->has[ERG_INSTANCES][ERG_INSTANCE_BAR1_FREE] ||
        fields->has[ERG_INSTANCES][ERG_INSTANCE_BAR1_TOTAL])
        window = erg__nvml_read_bar1(device, handle);
    values[ERG_INSTANCE_BAR1_USED] = window.used;
    values[ERG_INSTANCE_BAR1_FREE] = window.free;
    values[ERG_INSTANCE_BAR1_TOTAL] = window.total;
}

/* `instance` holds what was at this place in the last sample, if `was_there`. */
static void read_instance(nv_device *device, void *handle, unsigned slot, bool was_there,
                          const erg_request *request, erg_instance_sample *instance)
{
    char uuid[NV_TEXT_BYTES] = "";
    erg_status status = erg__nvml_ask_text(device, NV_CALL_UUID, handle, uuid);
    if (!was_there || status != ERG_OK || strcmp(uuid, instance->uuid) != 0)
        *instance = (erg_instance_sample){0};
    memcpy(instance->uuid, uuid, sizeof uuid);
    instance->values[ERG_INSTANCE_UUID].status = status;
    instance->values[ERG_INSTANCE_INDEX] = erg__integer(slot);
    read_constants(device, handle, instance);
    if (!request->priming)
        read_sizes(device, handle, request->fields, instance->values);
}

erg_value erg__nvml_has_instances(const nv_device *device)
{
    nv_device probe = {.driver = device->driver, .handle = device->handle, .lost = device->lost};
    erg_value slots =
        erg__nvml_ask_number(&probe, (nv_call){.function = NV_CALL_MIG_SLOTS}, MAX_SLOTS);
    for (unsigned slot = 0; erg__known(slots) && slot < slots.integer; slot++) {
        void *handle = NULL;
        erg_status status =
            erg__nvml_ask(&probe, &(nv_call){NV_CALL_MIG_HANDLE, .u = slot, .p = &handle});
        if (probe.last_code != NV_NOT_FOUND)
            return status == ERG_OK ? erg__integer(handle != NULL) : erg__missing(status);
    }
    return erg__known(slots) ? erg__integer(false) : slots;
}

erg_status erg__nvml_read_instances(nv_device *device, const erg_request *request,
                                    erg_gpu_sample *into)
{
    size_t earlier_count = into->instance_count;
    into->instance_count = 0;
    erg_value slots =
        erg__nvml_ask_number(device, (nv_call){.function = NV_CALL_MIG_SLOTS}, MAX_SLOTS);
    erg_status whole = slots.status;

    for (unsigned slot = 0; erg__known(slots) && slot < slots.integer; slot++) {
        void *handle = NULL;
        erg_status status =
            erg__nvml_ask(device, &(nv_call){NV_CALL_MIG_HANDLE, .u = slot, .p = &handle});
        if (status == ERG_FAILED && device->last_code == NV_NOT_FOUND)
            continue;
        if (status == ERG_OK && (!handle || !ERG_RESERVE(into->instances, into->instance_capacity,
                                                         into->instance_count + 1)))
            status = ERG_FAILED;
        if (status == ERG_OK) {
            size_t place = into->instance_count++;
            read_instance(device, handle, slot, place < earlier_count, request,
                          &into->instances[place]);
            status = erg__nvml_list_clients(device, handle, (int)slot, into);
        }
        if (whole == ERG_OK)
            whole = status;
    }
    return whole;
}
