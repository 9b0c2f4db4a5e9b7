/* Why memory has no owner in the list, or a row no name: so that neither looks like our mistake. */
#include "model/parts.h"

enum { MAX_CAUSES = 8, MAX_NAMED_GPUS = 8 };

/* Compute instances of one GPU instance share its memory, so it counts once, less all their users.
 */
static int64_t unlisted_in_instance(const erg_gpu_sample *gpu, size_t place)
{
    erg_value used = gpu->instances[place].values[ERG_INSTANCE_MEMORY_USED];
    erg_value id = gpu->instances[place].values[ERG_INSTANCE_GI];
    if (!erg__known(used) || !erg__known(id))
        return 0;
    for (size_t other = 0; other < gpu->instance_count; other++) {
        const erg_value *values = gpu->instances[other].values;
        if (!erg__known(values[ERG_INSTANCE_GI]) || values[ERG_INSTANCE_GI].integer != id.integer)
            continue;
        if (other < place)
            return 0;
        for (const erg_client *client = gpu->clients; client < gpu->clients + gpu->client_count;
             client++)
            if (client->instance == values[ERG_INSTANCE_INDEX].integer)
                used.integer -=
                    erg__known(client->memory_bytes) ? client->memory_bytes.integer : used.integer;
    }
    return used.integer > 0 ? used.integer : 0;
}

static int64_t unlisted_bytes(const erg_gpu_sample *gpu, const erg_value *row)
{
    if (erg__known(row[ERG_GPU_MEMORY_UNLISTED]))
        return row[ERG_GPU_MEMORY_UNLISTED].integer;
    int64_t bytes = 0;
    for (size_t i = 0; gpu->clients_status == ERG_OK && i < gpu->instance_count; i++)
        bytes += unlisted_in_instance(gpu, i);
    return bytes;
}

/* Under WSL no process has a figure, so all that is in use is unexplained. Outside a container
 * the driver lists everybody, and only memory with nobody at all beside it needs a word. */
static int64_t unexplained_bytes(const erg_sample *sample, size_t index, const erg_value *row)
{
    const erg_gpu_sample *gpu = sample->gpus[index];
    erg_value used = gpu->values[ERG_GPU_MEMORY_USED];
    int64_t bytes = unlisted_bytes(gpu, row);
    if (sample->platform == ERG_WSL && !erg__known(row[ERG_GPU_MEMORY_UNLISTED]))
        bytes = erg__known(used) ? used.integer : 0;
    else if (sample->platform != ERG_WSL && !sample->in_pid_namespace && gpu->client_count > 0)
        bytes = 0;
    return erg__is_more_than_overhead(sample, gpu, bytes) ? bytes : 0;
}

static const char *whose(const erg_sample *sample)
{
    if (sample->platform == ERG_WSL)
        return "has no known owner: under WSL the driver gives no memory per process, and does not "
               "list Windows's programs. ergtop.exe on Windows shows those.";
    if (sample->in_pid_namespace)
        return "is held by processes outside this container. To see them, run it with `--pid=host` "
               "(in Kubernetes, `hostPID: true`).";
    if (sample->platform == ERG_WINDOWS)
        return "is held by no process that the driver lists.";
    return "is held by no process that the driver lists. One may be ending, or have left children "
           "behind: `sudo fuser -v /dev/nvidia* /dev/dri/*` shows them.";
}

static bool may_hide_unified_users(const erg_sample *sample)
{
    for (size_t i = 0; sample->in_pid_namespace && i < sample->gpu_count; i++) {
        erg_value unified = sample->gpus[i]->values[ERG_GPU_MEMORY_UNIFIED];
        if (erg__known(unified) && unified.integer)
            return true;
    }
    return false;
}

/* One notice for all GPUs, as a screen has few rows to spare. */
void erg__explain_unlisted(erg_model *model, const erg_sample *sample, erg_frame *frame)
{
    erg_buffer *places = &model->scratch;
    erg__buffer_clear(places);
    size_t count = 0, last = 0;
    for (size_t i = 0; i < erg__rows(frame, ERG_GPUS); i++) {
        int64_t bytes = unexplained_bytes(sample, i, erg__row(frame, ERG_GPUS, i));
        if (bytes == 0 || ++count > MAX_NAMED_GPUS)
            continue;
        last = i;
        erg__put(places, count > 1 ? ", " : "");
        erg__put_decimal(places, (double)bytes / (double)ERG_GIB, 1);
        erg__put_format(places, " GiB on GPU %d", (int)i);
    }
    if (count == 0 && may_hide_unified_users(sample))
        erg__frame_add_notice(
            frame, "processes", ERG_HIDDEN, -1,
            "This GPU shares the host's memory, so nothing shows whether processes "
            "outside this container hold it. To see them, run with `--pid=host`.");
    if (count > 0)
        erg__frame_add_notice(frame, "processes", ERG_HIDDEN, count == 1 ? (int)last : -1,
                              "Memory (%s%s) %s", erg__buffer_text(places),
                              count > MAX_NAMED_GPUS ? " and more" : "", whose(sample));
}

void erg__explain_hidden(const erg_sample *sample, erg_frame *frame)
{
    const char *said[MAX_CAUSES];
    size_t count = 0;
    for (size_t i = 0; i < sample->process_count && count < MAX_CAUSES; i++) {
        const erg_process_sample *process = &sample->processes[i];
        bool is_new = process->status != ERG_OK && process->why;
        for (size_t j = 0; is_new && j < count; j++)
            is_new = said[j] != process->why;
        if (!is_new)
            continue;
        said[count++] = process->why;
        erg__frame_add_notice(frame, "processes", process->status, -1, "%s", process->why);
    }
}
