/* How much of the GPU each listed process uses, from the driver's recent samples. */
#include "sources/nvml/device.h"

#include <stdlib.h>

/* The driver samples as seldom as once a second, and leaves idle processes out. */
#define SHORTEST_WINDOW_NS ERG_NS_PER_S

typedef struct {
    const nv_process_use *samples; /* by PID */
    size_t count;
    uint64_t from_us, until_us;
    bool has_strays;  /* some sample may be that of a listed process, under another PID */
    bool may_collide; /* one PID may stand for a process of ours and for an outsider */
} window;

static int by_pid(const void *left, const void *right)
{
    const nv_process_use *a = left, *b = right;
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    return (a->at_us > b->at_us) - (a->at_us < b->at_us);
}

static bool is_current(const window *recent, const nv_process_use *sample)
{
    return sample->at_us >= recent->from_us && sample->at_us <= recent->until_us;
}

/* An outsider gets a number that no listed process can have. */
static void translate(erg_machine *machine, nv_process_use *sample, window *recent)
{
    erg_value pid = machine->own_pid(machine, sample->pid);
    sample->pid = erg__known(pid) ? (uint32_t)pid.integer : sample->pid | UINT32_C(1) << 31;
    recent->has_strays = recent->has_strays || erg__is_reason(pid.status);
}

static erg_status ask_window(nv_device *device, window *recent)
{
    int64_t length_ns = device->use_read_ns ? device->now_ns - device->use_read_ns : 0;
    if (length_ns < SHORTEST_WINDOW_NS)
        length_ns = SHORTEST_WINDOW_NS;
    recent->from_us = (uint64_t)(erg__os_wall_ns() - length_ns) / 1000;

    unsigned count;
    nv_call call = {NV_CALL_PROCESS_USE, .w = recent->from_us};
    erg_status status = erg__nvml_ask_list(device, &call, &count);
    recent->until_us = (uint64_t)(erg__os_wall_ns() + SHORTEST_WINDOW_NS) / 1000;
    if (status == ERG_FAILED && device->last_code == NV_NOT_FOUND)
        return ERG_OK;
    if (status == ERG_OK) {
        erg_machine *machine = device->driver->machine;
        nv_process_use *samples = device->scratch;
        for (size_t i = 0; device->habits.foreign_samples && i < count; i++)
            translate(machine, &samples[i], recent);
        recent->may_collide = device->habits.mixed_samples;
        qsort(device->scratch, count, sizeof *recent->samples, by_pid);
        recent->samples = device->scratch;
        recent->count = count;
    }
    return status;
}

/* What it means for a process to have no sample. That is "idle", unless there is none for anybody
 * although the GPU is at work: then the driver is not telling. */
static erg_value meaning_of_silence(const window *recent, const erg_gpu_sample *gpu)
{
    if (recent->has_strays)
        return erg__missing(ERG_HIDDEN);
    for (size_t i = 0; i < recent->count; i++)
        if (is_current(recent, &recent->samples[i]))
            return erg__integer(0);
    if (!erg__known(gpu->values[ERG_GPU_UTIL]))
        return gpu->values[ERG_GPU_UTIL];
    const int engines[] = {ERG_GPU_UTIL, ERG_GPU_ENCODER, ERG_GPU_DECODER};
    for (size_t i = 0; i < ERG_LENGTH(engines); i++)
        if (erg__known(gpu->values[engines[i]]) &&
            gpu->values[engines[i]].integer >= ERG_WORKING_PERCENT)
            return erg__missing(ERG_UNSUPPORTED);
    return erg__integer(0);
}

static erg_value mean_use(const window *recent, size_t first, uint32_t pid, int use,
                          erg_value silence)
{
    int64_t sum = 0, count = 0;
    erg_value without = silence;
    for (size_t i = first; i < recent->count && recent->samples[i].pid == pid; i++) {
        if (!is_current(recent, &recent->samples[i]))
            continue;
        if (recent->may_collide && i > first &&
            recent->samples[i - 1].at_us == recent->samples[i].at_us)
            return erg__missing(ERG_HIDDEN);
        erg_value percent =
            erg__nvml_checked(ERG_OK, recent->samples[i].percent[use], UINT32_MAX, 100);
        if (erg__known(percent)) {
            sum += percent.integer;
            count++;
        } else {
            without = percent;
        }
    }
    return count > 0 ? erg__integer((sum + count / 2) / count) : without;
}

static void share_out(const window *recent, erg_gpu_sample *gpu)
{
    erg_value silence = meaning_of_silence(recent, gpu);
    size_t first = 0;
    for (size_t i = 0; i < gpu->client_count; i++) {
        erg_client *client = &gpu->clients[i];
        uint32_t pid = client->claim.pid;
        while (first < recent->count && recent->samples[first].pid < pid)
            first++;
        bool ambiguous = pid == 0 || (i > 0 && client[-1].claim.pid == pid) ||
                         (i + 1 < gpu->client_count && client[1].claim.pid == pid);
        /* The work of an MPS client is booked to the MPS server. */
        erg_value own_silence =
            client->kinds & ERG_KIND_MPS ? erg__missing(ERG_UNSUPPORTED) : silence;
        for (int use = 0; use < ERG_USE_COUNT; use++)
            client->use_percent[use] = ambiguous ? erg__missing(ERG_HIDDEN)
                                                 : mean_use(recent, first, pid, use, own_silence);
    }
}

static int64_t unlisted_use(const window *recent, const erg_gpu_sample *gpu)
{
    int64_t sum = 0;
    for (size_t i = 0, client = 0; i < recent->count; i++) {
        uint32_t pid = recent->samples[i].pid;
        while (client < gpu->client_count && gpu->clients[client].claim.pid < pid)
            client++;
        if ((i > 0 && recent->samples[i - 1].pid == pid) ||
            (client < gpu->client_count && gpu->clients[client].claim.pid == pid))
            continue;
        int64_t largest = 0;
        for (int use = 0; use < ERG_USE_COUNT; use++) {
            erg_value percent = mean_use(recent, i, pid, use, erg__integer(0));
            if (use != ERG_USE_MEMORY && erg__known(percent) && percent.integer > largest)
                largest = percent.integer;
        }
        sum += largest;
    }
    return sum;
}

static erg_status read_window(nv_device *device, window *recent)
{
    nv_attempt *attempt = &device->attempts[NV_TRY_USE];
    if (device->mig_on)
        return ERG_UNSUPPORTED;
    if (device->habits.foreign_samples && !device->driver->machine->own_pid)
        return ERG_HIDDEN;
    if (erg__nvml_due(device, attempt))
        erg__nvml_record(device, attempt, ask_window(device, recent));
    return attempt->status;
}

void erg__nvml_read_use(nv_device *device, erg_gpu_sample *into)
{
    window recent = {0};
    erg_status status = into->client_count > 0 ? read_window(device, &recent) : ERG_OK;
    device->use_read_ns = device->now_ns;
    into->unlisted_use_percent = unlisted_use(&recent, into);
    /* Whose PIDs the samples have under WSL is not documented. */
    if (device->habits.pid_space == ERG_PIDS_MIXED && into->unlisted_use_percent > 0)
        recent.has_strays = true;
    if (status == ERG_OK) {
        share_out(&recent, into);
        return;
    }
    for (size_t i = 0; i < into->client_count; i++)
        for (int use = 0; use < ERG_USE_COUNT; use++)
            into->clients[i].use_percent[use] = erg__missing(status);
}
