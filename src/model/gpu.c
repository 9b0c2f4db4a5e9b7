/* A GPU's row, with its MIG devices, Xid errors and notices. */
#include "model/parts.h"

#include <string.h>

static erg_value scratch_text(erg_model *model, erg_frame *frame)
{
    return model->scratch.failed ? erg__missing(ERG_FAILED)
                                 : erg__frame_text(frame, erg__buffer_text(&model->scratch));
}

static erg_value throttle_words(erg_model *model, erg_value bits, erg_frame *frame)
{
    /* In the order of the bits. */
    static const char *const words[] = {"hw_thermal",     "hw_power_brake", "sw_thermal",
                                        "hw_slowdown",    "power_cap",      "application_clocks",
                                        "display_clocks", "sync_boost",     "board_limit",
                                        "reliability",    "other"};
    if (!erg__known(bits))
        return bits;
    erg__buffer_clear(&model->scratch);
    for (size_t i = 0; i < ERG_LENGTH(words); i++) {
        if (bits.integer >> i & 1) {
            erg__put(&model->scratch, model->scratch.length > 0 ? ";" : "");
            erg__put(&model->scratch, words[i]);
        }
    }
    return scratch_text(model, frame);
}

static erg_value link_rate(const erg_link_counters *before, const erg_link_counters *after,
                           int direction, size_t link)
{
    erg_link_counter old = before->counters[direction][link],
                     new = after->counters[direction][link];
    if (new.status != ERG_OK)
        return erg__missing(new.status);
    if (before->status != ERG_OK || link >= before->count || old.status != ERG_OK ||
        new.bytes < old.bytes || after->at_ns <= before->at_ns)
        return erg__missing(ERG_TOO_SOON);
    double rate = (double)(new.bytes - old.bytes) / erg__seconds(after->at_ns - before->at_ns);
    return rate < 1e15 ? erg__integer((int64_t)(rate + 0.5)) : erg__missing(ERG_FAILED);
}

/* A link that is down reads as unsupported and carries nothing. Any other gap spoils the sum. */
static void add_link_rates(erg_model *model, const erg_link_counters *before,
                           const erg_link_counters *after, int direction, erg_value *row,
                           erg_frame *frame)
{
    erg_value sum = erg__missing(after->status == ERG_OK ? ERG_UNSUPPORTED : after->status);
    erg_status gap = ERG_OK;
    erg__buffer_clear(&model->scratch);
    for (size_t link = 0; after->status == ERG_OK && link < after->count; link++) {
        erg_value rate = link_rate(before, after, direction, link);
        erg__put(&model->scratch, link > 0 ? ";" : "");
        if (erg__known(rate)) {
            erg__put_integer(&model->scratch, rate.integer);
            sum = erg__integer((erg__known(sum) ? sum.integer : 0) + rate.integer);
        } else if (rate.status != ERG_UNSUPPORTED) {
            gap = rate.status;
        }
    }
    sum = gap == ERG_OK ? sum : erg__missing(gap);
    row[ERG_GPU_NVLINK_TX + direction] = sum;
    row[ERG_GPU_NVLINK_LINKS_TX + direction] = erg__known(sum) ? scratch_text(model, frame) : sum;
}

static erg_value unlisted_bytes(const erg_gpu_sample *gpu, erg_value used)
{
    if (!erg__known(used))
        return used;
    if (gpu->clients_status != ERG_OK)
        return erg__missing(gpu->clients_status);
    for (size_t i = 0; i < gpu->client_count; i++) {
        erg_value memory = gpu->clients[i].memory_bytes;
        if (!erg__known(memory))
            return memory;
        /* Shared memory counts for each that shares it, and the two were not read together. */
        used.integer = used.integer > memory.integer ? used.integer - memory.integer : 0;
    }
    return used;
}

static void add_memory(const erg_gpu_sample *gpu, const erg_value *host, erg_value *row)
{
    row[ERG_GPU_MEMORY_UNLISTED] = unlisted_bytes(gpu, row[ERG_GPU_MEMORY_USED]);
    if (erg__known(row[ERG_GPU_MEMORY_UNIFIED]) && row[ERG_GPU_MEMORY_UNIFIED].integer) {
        row[ERG_GPU_MEMORY_USED] = host[ERG_HOST_MEMORY_USED];
        row[ERG_GPU_MEMORY_FREE] = host[ERG_HOST_MEMORY_AVAILABLE];
        row[ERG_GPU_MEMORY_TOTAL] = host[ERG_HOST_MEMORY_TOTAL];
    }
    row[ERG_GPU_MEMORY_PERCENT] = erg__percent(row[ERG_GPU_MEMORY_USED], row[ERG_GPU_MEMORY_TOTAL]);
    row[ERG_GPU_BAR1_PERCENT] = erg__percent(row[ERG_GPU_BAR1_USED], row[ERG_GPU_BAR1_TOTAL]);
}

static void add_instances(const erg_gpu_sample *gpu, size_t index, erg_frame *frame)
{
    for (size_t i = 0; i < gpu->instance_count; i++) {
        const erg_instance_sample *instance = &gpu->instances[i];
        erg_value row[ERG_INSTANCES_WIDTH];
        memcpy(row, instance->values, sizeof row);
        row[ERG_INSTANCE_GPU] = erg__integer((int64_t)index);
        row[ERG_INSTANCE_UUID].text = instance->uuid;
        row[ERG_INSTANCE_NAME].text = instance->name;
        row[ERG_INSTANCE_MEMORY_PERCENT] =
            erg__percent(row[ERG_INSTANCE_MEMORY_USED], row[ERG_INSTANCE_MEMORY_TOTAL]);
        erg__frame_copy_row(frame, ERG_INSTANCES, row);
    }
}

static void add_xids(const erg_gpu_sample *gpu, size_t index, erg_frame *frame)
{
    for (const erg_xid *xid = gpu->xids; xid < gpu->xids + gpu->xid_count; xid++) {
        const erg_value row[ERG_XIDS_WIDTH] = {
            [ERG_XID_GPU] = erg__integer((int64_t)index),
            [ERG_XID_CODE] = erg__integer(xid->code),
            [ERG_XID_COUNT] = erg__integer(xid->count),
            [ERG_XID_LAST_TIME] = erg__integer(xid->last_wall_ns),
            [ERG_XID_MEANING] = xid->meaning ? erg__text(xid->meaning) : erg__missing(ERG_NONE),
        };
        erg__frame_copy_row(frame, ERG_XIDS, row);
    }
}

static void add_rails(const erg_gpu_sample *gpu, size_t index, erg_frame *frame)
{
    for (const erg_rail *rail = gpu->rails; rail < gpu->rails + gpu->rail_count; rail++) {
        const erg_value row[ERG_RAILS_WIDTH] = {
            [ERG_RAIL_GPU] = erg__integer((int64_t)index),
            [ERG_RAIL_NAME] = erg__text(rail->name),
            [ERG_RAIL_POWER] = rail->power_w,
            [ERG_RAIL_FEEDS] = erg__integer(rail->feeds_gpu),
            [ERG_RAIL_SHARED] = erg__integer(rail->shared),
        };
        erg__frame_copy_row(frame, ERG_RAILS, row);
    }
}

static const char *explain_state(erg_status state)
{
    switch (state) {
    case ERG_LOST:
        return "It has fallen off the bus. Look for Xid errors in the system log; it needs a "
               "reset or a reboot.";
    case ERG_STALLED:
        return "A call into its driver has not returned. Its figures come back when the call does.";
    case ERG_ASLEEP:
        return "It is suspended to save power, and is not asked, as that would wake it.";
    case ERG_DENIED:
        return "We have no permission to read it.";
    default:
        return NULL;
    }
}

static const char *explain_list(erg_status status)
{
    switch (status) {
    case ERG_UNSUPPORTED:
        return "the driver does not offer a list";
    case ERG_DENIED:
        return "the driver's list needs a permission that we lack";
    default:
        return "reading the driver's list failed";
    }
}

/* It holds for all of a source's GPUs alike, and a screen has few rows to spare. */
static void add_limit(const erg_gpu_sample *gpu, erg_frame *frame)
{
    for (size_t i = 0; i < erg__rows(frame, ERG_NOTICES); i++) {
        erg_value said = erg__row(frame, ERG_NOTICES, i)[ERG_NOTICE_MESSAGE];
        if (erg__known(said) && strcmp(said.text, gpu->list_limit) == 0)
            return;
    }
    erg__frame_add_notice(frame, "processes", gpu->clients_status, -1, "%s", gpu->list_limit);
}

static void add_notices(const erg_gpu_sample *gpu, int index, erg_frame *frame)
{
    if (gpu->notice.status != ERG_UNREAD)
        erg__frame_add_notice(frame, gpu->source, gpu->notice.status, index, "GPU %d: %s", index,
                              gpu->notice.message);
    else if (explain_state(gpu->state))
        erg__frame_add_notice(frame, gpu->source, gpu->state, index, "GPU %d: %s%s", index,
                              explain_state(gpu->state),
                              gpu->values[ERG_GPU_BUS_ID].status == ERG_STALLED
                                  ? " If it is only slow to start, `nvidia-smi -pm 1` cures that."
                                  : "");
    if (gpu->state == ERG_OK && gpu->clients_status != ERG_OK && gpu->list_limit)
        add_limit(gpu, frame);
    else if (gpu->state == ERG_OK && gpu->clients_status != ERG_OK)
        erg__frame_add_notice(frame, gpu->source, gpu->clients_status, index,
                              "GPU %d: It may have processes that are not shown: %s.", index,
                              explain_list(gpu->clients_status));
}

void erg__model_gpu(erg_model *model, const erg_sample *sample, size_t index, const erg_value *host,
                    erg_frame *frame)
{
    const erg_gpu_sample *gpu = sample->gpus[index];
    struct erg_gpu_memory *memory = &model->gpus[index];
    erg_value *row = erg__frame_copy_row(frame, ERG_GPUS, gpu->values);
    row[ERG_GPU_INDEX] = erg__integer((int64_t)index);
    if (gpu->state == ERG_UNREAD)
        return;

    row[ERG_GPU_STATE] = erg__text(erg_status_name(gpu->state));
    row[ERG_GPU_THROTTLE] = throttle_words(model, gpu->throttle_bits, frame);
    row[ERG_GPU_PROCESS_COUNT] = gpu->clients_status == ERG_OK
                                     ? erg__integer((int64_t)gpu->client_count)
                                     : erg__missing(gpu->clients_status);
    add_memory(gpu, host, row);
    add_link_rates(model, &memory->links, &gpu->links, ERG_TX, row, frame);
    add_link_rates(model, &memory->links, &gpu->links, ERG_RX, row, frame);
    memory->links = gpu->links;
    erg__judge_activity(&memory->activity, sample, gpu, row);

    add_instances(gpu, index, frame);
    add_xids(gpu, index, frame);
    add_rails(gpu, index, frame);
    add_notices(gpu, (int)index, frame);
}
