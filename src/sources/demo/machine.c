/* The demo's host, and the processes of its jobs. */
#include "core/text.h"
#include "os/os.h"
#include "sources/demo/jobs.h"
#include "sources/source.h"

#include <stdlib.h>

enum { CPUS = 128, OTHER_CPUS_BUSY = 22, MEMORY_GIB = 1008, SWAP_GIB = 8 };

#define UPTIME_NS (INT64_C(23) * 86400 * ERG_NS_PER_S + INT64_C(15000) * ERG_NS_PER_S)

typedef struct {
    erg_machine machine;
    int64_t opened_ns;
} demo_machine;

static int64_t since_boot_ns(const erg_machine *machine, int64_t monotonic_ns)
{
    return monotonic_ns - ((const demo_machine *)machine)->opened_ns + UPTIME_NS;
}

static erg_instant now(erg_machine *machine)
{
    int64_t now_ns = erg__os_monotonic_ns();
    return (erg_instant){now_ns, since_boot_ns(machine, now_ns), erg__os_wall_ns()};
}

/* CPU time that grows at about `cpus`, and never falls: the wander's slope stays under 0.3. */
static uint64_t cpu_time_ns(double cpus, int64_t age_ns, int64_t now_ns, uint64_t salt)
{
    double lead_ns = 3e8 * (1 + erg__demo_wander(now_ns, 3, salt));
    return (uint64_t)(cpus * ((double)age_ns + lead_ns));
}

static void read_host(erg_machine *machine, bool clocks_only, erg_host_sample *into)
{
    (void)clocks_only;
    erg_instant at = now(machine);
    uint64_t busy_us = cpu_time_ns(OTHER_CPUS_BUSY + 8, at.boot_ns, at.monotonic_ns, 0) / 1000;
    into->cpu_busy = (erg_counter){ERG_OK, busy_us, at.monotonic_ns};
    into->cpu_idle = (erg_counter){ERG_OK, CPUS * at.boot_ns / 1000 - busy_us, at.monotonic_ns};
    into->cpu_window_ns = ERG_NS_PER_MS;
    into->boot_id = (uint64_t)((demo_machine *)machine)->opened_ns;

    erg_value *values = into->values;
    double used_mib = 1024 * (212 + 5 * erg__demo_wander(at.monotonic_ns, 20, 1));
    values[ERG_HOST_NAME] = erg__text("demo");
    values[ERG_HOST_PLATFORM] = erg__text("linux");
    values[ERG_HOST_CPU_COUNT] = erg__integer(CPUS);
    values[ERG_HOST_MEMORY_TOTAL] = erg__integer(MEMORY_GIB * ERG_GIB);
    values[ERG_HOST_MEMORY_AVAILABLE] =
        erg__integer(MEMORY_GIB * ERG_GIB - (int64_t)used_mib * ERG_MIB);
    values[ERG_HOST_SWAP_TOTAL] = erg__integer(SWAP_GIB * ERG_GIB);
    values[ERG_HOST_SWAP_USED] = erg__integer(312 * ERG_MIB);
    for (int i = 0; i < 3; i++) {
        double load = 31 + 3.0 / (1 + i) * erg__demo_wander(at.monotonic_ns, 30 << 2 * i, 2);
        values[ERG_HOST_LOAD_1 + i] = erg__real((double)(int)(load * 100) / 100);
    }
}

static const demo_job *find_job(const erg_machine *machine, uint32_t pid, int64_t *start_boot_ns)
{
    int64_t now_ns = erg__os_monotonic_ns();
    for (const demo_job *job = erg__demo_jobs; job < erg__demo_jobs + erg__demo_job_count; job++) {
        demo_state state = erg__demo_state(job, now_ns);
        if (!state.running || state.pid != pid)
            continue;
        *start_boot_ns = state.trial_start_ns ? since_boot_ns(machine, state.trial_start_ns)
                                              : UPTIME_NS - 60 * ERG_NS_PER_S * job->age_minutes;
        return job;
    }
    return NULL;
}

static erg_status open_process(erg_machine *machine, const erg_claim *claim, erg_process *into,
                               const char **why)
{
    (void)why;
    const demo_job *job = find_job(machine, claim->pid, &into->start_boot_ns);
    if (!job)
        return ERG_GONE;
    into->pid = claim->pid;
    into->ppid = job->ppid;
    erg__copy_text(into->name, sizeof into->name, job->name);
    return ERG_OK;
}

static void read_process(erg_machine *machine, erg_process *process, bool clocks_only,
                         erg_process_counters *into)
{
    (void)clocks_only;
    int64_t start_boot_ns;
    const demo_job *job = find_job(machine, process->pid, &start_boot_ns);
    if (!job) {
        into->cpu_ns.status = into->rss_bytes.status = ERG_GONE;
        return;
    }
    erg_instant at = now(machine);
    double cpus = (job->cpu_percent + 0.1) / 100;
    into->cpu_ns = (erg_counter){
        ERG_OK, cpu_time_ns(cpus, at.boot_ns - start_boot_ns, at.monotonic_ns, job->pid),
        at.monotonic_ns};
    into->rss_bytes = erg__integer(job->rss_mib * ERG_MIB);
}

static void close_process(erg_machine *machine, erg_process *process)
{
    (void)machine;
    (void)process;
}

static erg_status describe(erg_machine *machine, const erg_process *process, erg_description *into)
{
    int64_t start_boot_ns;
    const demo_job *job = find_job(machine, process->pid, &start_boot_ns);
    if (!job)
        return ERG_GONE;
    into->ppid = job->ppid;
    erg__describe(into, ERG_PROCESS_NAME, job->name);
    erg__describe(into, ERG_PROCESS_USER, job->user);
    erg__describe(into, ERG_PROCESS_COMMAND, job->command);
    if (job->owner)
        erg__describe_job(into, job->owner);
    return ERG_OK;
}

static void list_processes(erg_machine *machine, erg_process_visitor *visit, void *context)
{
    for (const demo_job *job = erg__demo_jobs; job < erg__demo_jobs + erg__demo_job_count; job++) {
        int64_t start_boot_ns;
        uint32_t pid = erg__demo_state(job, erg__os_monotonic_ns()).pid;
        if (find_job(machine, pid, &start_boot_ns))
            visit(context, pid, job->ppid, start_boot_ns);
    }
}

static erg_status environment(uint32_t pid, int64_t birth, erg_buffer *into)
{
    (void)birth;
    static const char variables[] = "PATH=/opt/conda/bin:/usr/local/cuda/bin:/usr/bin:/bin\0"
                                    "LANG=C.UTF-8\0"
                                    "OMP_NUM_THREADS=8\0"
                                    "NCCL_DEBUG=WARN\0"
                                    "TOKENIZERS_PARALLELISM=false\0"
                                    "TRACKER_API_KEY=only-a-demo\0"
                                    "HUB_TOKEN=also-only-a-demo";
    erg__put_bytes(into, variables, sizeof variables);
    for (const demo_job *job = erg__demo_jobs; job < erg__demo_jobs + erg__demo_job_count; job++) {
        if (job->gpu >= 0 && erg__demo_state(job, erg__os_monotonic_ns()).pid == pid) {
            erg__put_format(into, "CUDA_VISIBLE_DEVICES=%d", job->gpu);
            erg__put_char(into, '\0');
        }
    }
    return ERG_OK;
}

static void close_machine(erg_machine *machine)
{
    free(machine);
}

erg_machine *erg__demo_machine_open(void)
{
    demo_machine *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    self->machine = (erg_machine){.platform = ERG_LINUX,
                                  .simulated = true,
                                  .now = now,
                                  .read_host = read_host,
                                  .read_process = read_process,
                                  .open_process = open_process,
                                  .close_process = close_process,
                                  .describe = describe,
                                  .list_processes = list_processes,
                                  .environment = environment,
                                  .close = close_machine};
    self->opened_ns = erg__os_monotonic_ns();
    return &self->machine;
}
