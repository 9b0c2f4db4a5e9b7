#include "core/sample.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void erg__notice_set(erg_notice *notice, erg_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notice->message, sizeof notice->message, format, arguments);
    va_end(arguments);
    notice->status = status;
}

void erg__gpu_sample_clear(erg_gpu_sample *sample)
{
    for (int id = 0; id < ERG_GPUS_WIDTH; id++)
        sample->values[id] = erg__missing(ERG_UNSUPPORTED);
    sample->throttle_bits = erg__missing(ERG_UNSUPPORTED);
    sample->energy_uj.status = sample->links.status = sample->clients_status = ERG_UNSUPPORTED;
    sample->client_count = 0;
}

void erg__gpu_sample_as_nvidia(erg_gpu_sample *sample)
{
    static const int lacking[] = {ERG_GPU_RUNTIME_INDICES,    ERG_GPU_GTT_USED,
                                  ERG_GPU_GTT_TOTAL,          ERG_GPU_HOTSPOT_TEMPERATURE,
                                  ERG_GPU_MEMORY_TEMPERATURE, ERG_GPU_FAN_SPEED};
    for (size_t i = 0; i < ERG_LENGTH(lacking); i++)
        sample->values[lacking[i]] = erg__missing(ERG_UNSUPPORTED);
    sample->values[ERG_GPU_VENDOR] = erg__text("nvidia");
    sample->values[ERG_GPU_POWER_INCLUDES] = erg__text("");
}

static void update_lasting(erg_gpu_sample *into, const erg_gpu_sample *from)
{
    memcpy(into->values, from->values, sizeof into->values);
    memcpy(into->xids, from->xids, sizeof into->xids);
    into->xid_count = from->xid_count;
    erg__gpu_sample_expire(into, from->state);
    into->notice = from->notice;
    if (from->state == ERG_ASLEEP && erg__known(from->values[ERG_GPU_MEMORY_TOTAL]))
        into->values[ERG_GPU_MEMORY_TOTAL] = from->values[ERG_GPU_MEMORY_TOTAL];
    if (from->state == ERG_ASLEEP && from->powered_asleep) {
        into->values[ERG_GPU_POWER] = from->values[ERG_GPU_POWER];
        memcpy(into->rails, from->rails, sizeof into->rails);
        into->rail_count = from->rail_count;
    }
}

bool erg__gpu_sample_update(erg_gpu_sample *into, const erg_gpu_sample *from)
{
    if (from->state != ERG_OK) {
        update_lasting(into, from);
        return true;
    }
    if (!ERG_RESERVE(into->clients, into->client_capacity, from->client_count) ||
        !ERG_RESERVE(into->instances, into->instance_capacity, from->instance_count))
        return false;

    erg_client *clients = into->clients;
    erg_instance_sample *instances = into->instances;
    size_t client_capacity = into->client_capacity, instance_capacity = into->instance_capacity;
    *into = *from;
    into->clients = clients;
    into->client_capacity = client_capacity;
    into->instances = instances;
    into->instance_capacity = instance_capacity;
    for (size_t i = 0; i < from->client_count; i++)
        clients[i] = from->clients[i];
    for (size_t i = 0; i < from->instance_count; i++)
        instances[i] = from->instances[i];
    return true;
}

void erg__gpu_sample_free(erg_gpu_sample *sample)
{
    free(sample->clients);
    free(sample->instances);
    memset(sample, 0, sizeof *sample);
}

void erg__gpu_sample_expire(erg_gpu_sample *sample, erg_status reason)
{
    const erg_value expired = erg__missing(reason);
    sample->state = reason;
    for (int id = 0; id < ERG_GPUS_WIDTH; id++) {
        bool lasting =
            erg__metric(ERG_GPUS, id)->cadence == ERG_READ_ONCE || id == ERG_GPU_XID_COUNT;
        if (!lasting || sample->values[id].status == ERG_UNREAD)
            sample->values[id] = expired;
    }
    sample->throttle_bits = expired;
    sample->energy_uj.status = sample->links.status = sample->clients_status = reason;
    for (size_t i = 0; i < sample->client_count; i++) {
        sample->clients[i].memory_bytes = expired;
        for (int use = 0; use < ERG_USE_COUNT; use++)
            sample->clients[i].use_percent[use] = expired;
    }
    for (size_t i = 0; i < sample->instance_count; i++)
        for (int id = ERG_INSTANCE_MEMORY_USED; id <= ERG_INSTANCE_BAR1_TOTAL; id++)
            sample->instances[i].values[id] = expired;
    for (size_t i = 0; i < sample->rail_count; i++)
        sample->rails[i].power_w = expired;
    sample->notice.status = ERG_UNREAD;
}
