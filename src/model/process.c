/* Process rows: what the driver claims, joined to what the system knows. */
#include "core/identity.h"
#include "core/text.h"
#include "model/parts.h"

#include <stdlib.h>
#include <string.h>

typedef struct erg_process_memory process_memory;

static void follow_cpu(process_memory *memory, const erg_process_counters *counters,
                       int64_t host_window_ns)
{
    erg_counter after = counters->cpu_ns;
    erg_counter before =
        counters->cpu_from_ns.status == ERG_OK ? counters->cpu_from_ns : memory->cpu_ns;
    if (erg__too_close(before, after,
                       counters->cpu_window_ns ? counters->cpu_window_ns : host_window_ns))
        return;
    memory->cpu_percent =
        erg__percent(erg__growth(before, after), erg__integer(after.at_ns - before.at_ns));
    memory->cpu_ns = after;
}

static uint64_t hash_of(const erg_claim *claim)
{
    uint64_t numbers = (uint64_t)claim->space << 16 | claim->twin;
    return claim->name[0] ? erg__hash(numbers << 32, claim->name, strlen(claim->name)) : numbers;
}

static process_memory follow(const process_memory *earlier, const erg_process_sample *process,
                             const erg_sample *sample)
{
    bool found = process->status == ERG_OK, local = found && process->place == ERG_HERE;
    process_memory memory = {hash_of(&process->claim),
                             process->claim.pid,
                             found,
                             process->start_boot_ns,
                             local ? erg__birth(process) : sample->at.boot_ns,
                             .cpu_percent = erg__missing(ERG_TOO_SOON)};
    if (earlier && earlier->found == found && earlier->start_boot_ns == process->start_boot_ns)
        memory = *earlier;
    else if (earlier && !earlier->found && !local)
        memory.born_ns = earlier->born_ns; /* we have only learnt more about it */
    follow_cpu(&memory, &process->counters, sample->host->cpu_window_ns);
    return memory;
}

bool erg__model_follow_processes(erg_model *model, const erg_sample *sample)
{
    if (!ERG_RESERVE(model->spare_processes, model->spare_capacity, sample->process_count))
        return false;
    process_memory *earlier = model->processes, *now = model->spare_processes;
    for (size_t i = 0, old = 0; i < sample->process_count; i++) {
        const erg_process_sample *process = &sample->processes[i];
        uint32_t pid = process->claim.pid;
        while (old < model->process_count && earlier[old].claim_pid < pid)
            old++;
        const process_memory *same = NULL;
        for (size_t at = old; !same && at < model->process_count && earlier[at].claim_pid == pid;
             at++)
            same = earlier[at].claim_hash == hash_of(&process->claim) ? &earlier[at] : NULL;
        now[i] = follow(same, process, sample);
    }
    size_t capacity = model->spare_capacity;
    model->spare_processes = earlier;
    model->spare_capacity = model->process_capacity;
    model->processes = now;
    model->process_capacity = capacity;
    model->process_count = sample->process_count;
    return true;
}

erg_value erg__process_id(erg_model *model, const erg_sample *sample,
                          const erg_process_sample *process, erg_frame *frame)
{
    erg_identity identity = {process->pid, process->status == ERG_OK && process->place == ERG_HERE,
                             model->processes[process - sample->processes].born_ns};
    if (!identity.local) {
        const int64_t parts[] = {identity.birth, process->claim.space, process->claim.twin};
        uint64_t hash = erg__hash(0, process->claim.name, strlen(process->claim.name));
        identity.birth = (int64_t)erg__hash(hash, parts, sizeof parts);
    }
    erg__buffer_clear(&model->scratch);
    erg__put_id(&model->scratch, identity, sample->host->boot_id);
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

/* The ranks of a job repeat most of their texts, so a row shares those of the one above it. */
static erg_value keep_text(erg_frame *frame, int id, erg_value text)
{
    if (!erg__known(text))
        return text;
    size_t rows = erg__rows(frame, ERG_PROCESSES);
    erg_value above = rows > 1 ? erg__row(frame, ERG_PROCESSES, rows - 2)[id] : (erg_value){0};
    bool same = erg__known(above) && strcmp(above.text, text.text) == 0;
    return same ? above : erg__frame_text(frame, text.text);
}

static void put_found(const erg_model *model, const erg_sample *sample, size_t place,
                      erg_value *row, erg_frame *frame)
{
    const erg_process_sample *process = &sample->processes[place];
    const erg_process_counters *counters = &process->counters;
    for (int id = ERG_DESCRIBED_FIRST; id < ERG_DESCRIBED_FIRST + ERG_DESCRIBED_COUNT; id++)
        row[id] = keep_text(frame, id, erg__described(process->description, id));
    int64_t age_ns = sample->at.boot_ns - process->start_boot_ns;
    row[ERG_PROCESS_PPID] = erg__integer(process->description->ppid);
    row[ERG_PROCESS_START_TIME] = erg__integer(model->boot_wall_ns + process->start_boot_ns);
    row[ERG_PROCESS_ELAPSED] = counters->cpu_ns.status == ERG_GONE
                                   ? erg__missing(ERG_GONE)
                                   : erg__real(erg__seconds(age_ns > 0 ? age_ns : 0));
    row[ERG_PROCESS_CPU] = model->processes[place].cpu_percent;
    row[ERG_PROCESS_CPU_TIME] = counters->cpu_ns.status == ERG_OK
                                    ? erg__real((double)counters->cpu_ns.count / 1e9)
                                    : erg__missing(counters->cpu_ns.status);
    row[ERG_PROCESS_RSS] = counters->rss_bytes;
    row[ERG_PROCESS_RSS_PERCENT] =
        erg__percent(counters->rss_bytes, sample->host->values[ERG_HOST_MEMORY_TOTAL]);
}

static void put_launcher(erg_model *model, const erg_sample *sample,
                         const erg_process_sample *launcher, erg_value *row, erg_frame *frame)
{
    if (!launcher) {
        row[ERG_PROCESS_LAUNCHER_ID] = row[ERG_PROCESS_LAUNCHER_PID] =
            row[ERG_PROCESS_LAUNCHER_COMMAND] = erg__missing(ERG_NONE);
        return;
    }
    /* The row above is mostly a sibling's. One PID here names one process. */
    size_t rows = erg__rows(frame, ERG_PROCESSES);
    const erg_value *above = rows > 1 ? erg__row(frame, ERG_PROCESSES, rows - 2) : NULL;
    if (above && erg__known(above[ERG_PROCESS_LAUNCHER_PID]) &&
        above[ERG_PROCESS_LAUNCHER_PID].integer == launcher->pid) {
        for (int id = ERG_PROCESS_LAUNCHER_ID; id <= ERG_PROCESS_LAUNCHER_COMMAND; id++)
            row[id] = above[id];
        return;
    }
    erg_value command = erg__described(launcher->description, ERG_PROCESS_COMMAND);
    row[ERG_PROCESS_LAUNCHER_ID] = erg__process_id(model, sample, launcher, frame);
    row[ERG_PROCESS_LAUNCHER_PID] = erg__integer(launcher->pid);
    row[ERG_PROCESS_LAUNCHER_COMMAND] =
        erg__known(command) ? erg__frame_text(frame, command.text) : command;
}

void erg__put_process_row(erg_model *model, const erg_sample *sample,
                          const erg_process_sample *process, erg_value *row, erg_frame *frame)
{
    static const char *const namespaces[] = {[ERG_HERE] = "ours",
                                             [ERG_ON_HOST] = "host",
                                             [ERG_IN_WSL_SYSTEM] = "wsl_system",
                                             [ERG_ELSEWHERE] = "other"};
    if (process->status == ERG_OK) {
        put_found(model, sample, (size_t)(process - sample->processes), row, frame);
        put_launcher(model, sample, process->launcher, row, frame);
    } else {
        for (int id = 0; id < ERG_PROCESSES_WIDTH; id++)
            row[id] = erg__missing(process->status);
    }
    if (process->claim.name[0] && (process->status != ERG_OK || process->place != ERG_HERE))
        row[ERG_PROCESS_NAME] = erg__frame_text(frame, process->claim.name);
    row[ERG_PROCESS_ID] = erg__process_id(model, sample, process, frame);
    row[ERG_PROCESS_PID] = erg__integer(process->pid);
    row[ERG_PROCESS_LOCAL] = erg__integer(process->status == ERG_OK && process->place == ERG_HERE);
    row[ERG_PROCESS_NAMESPACE] = process->place == ERG_UNKNOWN_PLACE
                                     ? erg__missing(ERG_HIDDEN)
                                     : erg__text(namespaces[process->place]);
}

static int by_claim(const void *claim, const void *process)
{
    return erg__claim_order(claim, &((const erg_process_sample *)process)->claim);
}

/* On a GPU that does not answer, those last seen there are shown while they live. */
static bool is_still_there(const erg_gpu_sample *gpu, const erg_process_sample *process)
{
    return gpu->state == ERG_OK ||
           (process->status == ERG_OK && process->counters.cpu_ns.status != ERG_GONE &&
            process->start_boot_ns <= gpu->listed_boot_ns);
}

void erg__model_processes(erg_model *model, const erg_sample *sample, size_t index,
                          erg_frame *frame)
{
    const erg_gpu_sample *gpu = sample->gpus[index];
    const erg_value *gpu_row = erg__row(frame, ERG_GPUS, index);
    for (size_t i = 0; i < gpu->client_count; i++) {
        const erg_client *client = &gpu->clients[i];
        const erg_process_sample *process = bsearch(
            &client->claim, sample->processes, sample->process_count, sizeof *process, by_claim);
        if (!process || !is_still_there(gpu, process))
            continue;
        erg_value *row = erg__frame_add_row(frame, ERG_PROCESSES);
        erg__put_process_row(model, sample, process, row, frame);
        row[ERG_PROCESS_GPU] = erg__integer((int64_t)index);
        put_claim(client, memory_around(gpu, gpu_row, client->instance), row);
    }
}
