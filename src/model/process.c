/* Process rows: what the driver claims, joined to what the system knows. */
#include "core/text.h"
#include "model/parts.h"

typedef struct erg_process_memory process_memory;

static process_memory follow(const process_memory *earlier, const erg_process_sample *process,
                             const erg_sample *sample)
{
    bool local = process->status == ERG_OK;
    process_memory memory = {.pid = process->pid,
                             .local = local,
                             .start_boot_ns = local ? process->start_boot_ns : sample->at.boot_ns};
    if (earlier && earlier->local == local &&
        (!local || earlier->start_boot_ns == process->start_boot_ns))
        memory = *earlier;

    int64_t from_ns = memory.cpu_ns.at_ns;
    memory.cpu_percent = erg__growth(&memory.cpu_ns, process->cpu_ns, sample->host->cpu_window_ns);
    if (erg__known(memory.cpu_percent))
        memory.cpu_percent =
            erg__percent(memory.cpu_percent, erg__integer(process->cpu_ns.at_ns - from_ns));
    return memory;
}

bool erg__model_follow_processes(erg_model *model, const erg_sample *sample)
{
    if (!ERG_RESERVE(model->spare_processes, model->spare_capacity, sample->process_count))
        return false;
    process_memory *earlier = model->processes, *now = model->spare_processes;
    for (size_t i = 0, old = 0; i < sample->process_count; i++) {
        const erg_process_sample *process = &sample->processes[i];
        while (old < model->process_count && earlier[old].pid < process->pid)
            old++;
        bool found = old < model->process_count && earlier[old].pid == process->pid;
        now[i] = follow(found ? &earlier[old] : NULL, process, sample);
    }
    size_t capacity = model->spare_capacity;
    model->spare_processes = earlier;
    model->spare_capacity = model->process_capacity;
    model->processes = now;
    model->process_capacity = capacity;
    model->process_count = sample->process_count;
    return true;
}

/* `twin` tells apart the processes that a driver lists under one number. */
static erg_value make_id(erg_model *model, const process_memory *memory, uint64_t boot_id,
                         int64_t twin, erg_frame *frame)
{
    const int64_t identity[] = {memory->start_boot_ns, memory->local, twin};
    uint64_t hash = erg__hash(boot_id, identity, sizeof identity);
    erg__buffer_clear(&model->scratch);
    erg__put_integer(&model->scratch, memory->pid);
    char suffix[13] = "-";
    for (size_t i = 1; i < sizeof suffix; i++, hash >>= 4)
        suffix[i] = "0123456789abcdef"[hash & 15];
    erg__put_bytes(&model->scratch, suffix, sizeof suffix);
    return model->scratch.failed ? erg__missing(ERG_FAILED)
                                 : erg__frame_text(frame, erg__buffer_text(&model->scratch));
}

static erg_value type_of(unsigned kinds)
{
    bool graphics = kinds & ERG_KIND_GRAPHICS;
    if (kinds & ERG_KIND_MPS)
        return erg__text(graphics ? "M+C+G" : "M+C");
    if (kinds & ERG_KIND_COMPUTE)
        return erg__text(graphics ? "C+G" : "C");
    return erg__text("G");
}

static erg_value memory_around(const erg_gpu_sample *gpu, const erg_value *gpu_row, int instance)
{
    for (size_t i = 0; i < gpu->instance_count; i++)
        if (gpu->instances[i].values[ERG_INSTANCE_INDEX].integer == instance)
            return gpu->instances[i].values[ERG_INSTANCE_MEMORY_TOTAL];
    return gpu_row[ERG_GPU_MEMORY_TOTAL];
}

static void put_claim(const erg_client *client, erg_value total_bytes, erg_value *row)
{
    row[ERG_PROCESS_PID] = erg__integer(client->pid);
    row[ERG_PROCESS_INSTANCE] =
        client->instance < 0 ? erg__missing(ERG_NONE) : erg__integer(client->instance);
    row[ERG_PROCESS_TYPE] = type_of(client->kinds);
    row[ERG_PROCESS_GPU_MEMORY] = client->memory_bytes;
    row[ERG_PROCESS_GPU_MEMORY_PERCENT] = erg__percent(client->memory_bytes, total_bytes);
    row[ERG_PROCESS_SM] = client->use_percent[ERG_USE_SM];
    row[ERG_PROCESS_MEMORY_UTIL] = client->use_percent[ERG_USE_MEMORY];
    row[ERG_PROCESS_ENCODER] = client->use_percent[ERG_USE_ENCODER];
    row[ERG_PROCESS_DECODER] = client->use_percent[ERG_USE_DECODER];
}

static erg_value own_text(erg_frame *frame, erg_value text)
{
    return erg__known(text) ? erg__frame_text(frame, text.text) : text;
}

static void put_local(const erg_model *model, const erg_sample *sample, size_t place,
                      erg_value *row, erg_frame *frame)
{
    const erg_process_sample *process = &sample->processes[place];
    int64_t age_ns = sample->at.boot_ns - process->start_boot_ns;
    row[ERG_PROCESS_PPID] = process->ppid;
    row[ERG_PROCESS_START_TIME] = erg__integer(model->boot_wall_ns + process->start_boot_ns);
    row[ERG_PROCESS_ELAPSED] = erg__real(erg__seconds(age_ns > 0 ? age_ns : 0));
    row[ERG_PROCESS_NAME] = own_text(frame, process->name);
    row[ERG_PROCESS_COMMAND] = own_text(frame, process->command);
    row[ERG_PROCESS_USER] = own_text(frame, process->user);
    row[ERG_PROCESS_CPU] = model->processes[place].cpu_percent;
    row[ERG_PROCESS_CPU_TIME] = process->cpu_ns.status == ERG_OK
                                    ? erg__real((double)process->cpu_ns.count / 1e9)
                                    : erg__missing(process->cpu_ns.status);
    row[ERG_PROCESS_RSS] = process->rss_bytes;
    row[ERG_PROCESS_RSS_PERCENT] =
        erg__percent(process->rss_bytes, sample->host->values[ERG_HOST_MEMORY_TOTAL]);
    if (process->cpu_ns.status == ERG_GONE)
        row[ERG_PROCESS_ELAPSED] = erg__missing(ERG_GONE);
}

static size_t find_process(const erg_sample *sample, uint32_t pid)
{
    size_t low = 0, high = sample->process_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sample->processes[middle].pid < pid)
            low = middle + 1;
        else
            high = middle;
    }
    bool found = low < sample->process_count && sample->processes[low].pid == pid;
    return found ? low : SIZE_MAX;
}

void erg__model_processes(erg_model *model, const erg_sample *sample, size_t index,
                          erg_frame *frame)
{
    const erg_gpu_sample *gpu = sample->gpus[index];
    const erg_value *gpu_row = erg__row(frame, ERG_GPUS, index);
    int64_t twin = 0;
    for (size_t i = 0; i < gpu->client_count; i++) {
        const erg_client *client = &gpu->clients[i];
        bool repeats =
            i > 0 && client[-1].pid == client->pid && client[-1].instance == client->instance;
        twin = repeats ? twin + 1 : 0;
        size_t place = find_process(sample, client->pid);
        if (place == SIZE_MAX)
            continue;
        const erg_process_sample *process = &sample->processes[place];
        bool local = process->status == ERG_OK;

        /* On a GPU that does not answer, those last seen there are shown while they live. */
        if (gpu->state != ERG_OK && (!local || process->cpu_ns.status == ERG_GONE ||
                                     process->start_boot_ns > gpu->listed_boot_ns))
            continue;

        erg_value *row = erg__frame_add_row(frame, ERG_PROCESSES);
        for (int id = 0; !local && id < ERG_PROCESSES_WIDTH; id++)
            row[id] = erg__missing(process->status);
        row[ERG_PROCESS_ID] =
            make_id(model, &model->processes[place], sample->host->boot_id, twin, frame);
        row[ERG_PROCESS_GPU] = erg__integer((int64_t)index);
        row[ERG_PROCESS_LOCAL] = erg__integer(local);
        put_claim(client, memory_around(gpu, gpu_row, client->instance), row);
        if (local)
            put_local(model, sample, place, row, frame);
    }
}
