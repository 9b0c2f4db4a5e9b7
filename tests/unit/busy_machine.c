#include "busy_machine.h"

#include "testing.h"

#include "model/model.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_GPUS = 8, MOST_PROCESSES = 64, JOB_SIZE = 4, PAGE_BYTES = 4096, CPUS = 128 };

struct busy_machine {
    busy_options options;
    uint64_t seed;
    uint32_t last_pid, last_job;
    erg_instant now;
    erg_model model;
    erg_frame_pool pool;
    erg_host_sample host;
    erg_cpu_sample cpu;
    erg_gpu_sample gpus[MOST_GPUS];
    erg_client clients[MOST_GPUS][MOST_PROCESSES];
    char uuids[MOST_GPUS][64];
    struct slot {
        erg_process_sample sample;
        erg_description description;
    } slots[MOST_PROCESSES];
};

static int64_t between(busy_machine *self, int64_t least, int64_t most)
{
    return least + random_below(&self->seed, (uint32_t)(most - least + 1));
}

static void start_job(busy_machine *self, int first)
{
    static const char *const users[] = {"alice", "bob",   "carol", "dave",
                                        "erin",  "frank", "grace", "heidi"};
    const char *user = users[between(self, 0, ERG_LENGTH(users) - 1)];
    char job[16], name[32], command[512];
    snprintf(job, sizeof job, "%u", ++self->last_job);
    snprintf(name, sizeof name, "slurm:%s", job);
    for (int i = first; i < first + JOB_SIZE && i < self->options.processes; i++) {
        struct slot *slot = &self->slots[i];
        snprintf(command, sizeof command,
                 "/home/%s/envs/train/bin/python -u train.py --config configs/large.yaml --data "
                 "/data/corpus/shards --output /scratch/%s/run-%s --batch-size 32 --local-rank %d",
                 user, user, job, i - first);
        erg__description_clear(&slot->description, ERG_NONE);
        erg__describe(&slot->description, ERG_PROCESS_NAME, "python");
        erg__describe(&slot->description, ERG_PROCESS_COMMAND, command);
        erg__describe(&slot->description, ERG_PROCESS_USER, user);
        erg__describe(&slot->description, ERG_PROCESS_JOB, name);
        erg__describe(&slot->description, ERG_PROCESS_SLURM_JOB, job);
        erg__describe(&slot->description, ERG_PROCESS_SLURM_STEP, "0");
        uint32_t pid = ++self->last_pid;
        slot->sample = (erg_process_sample){{.pid = pid},
                                            ERG_OK,
                                            .pid = pid,
                                            .start_boot_ns = self->now.boot_ns - ERG_NS_PER_S,
                                            .description = &slot->description,
                                            .counters.cpu_ns.status = ERG_OK};
    }
}

static void set_up_gpu(busy_machine *self, int index)
{
    erg_gpu_sample *gpu = &self->gpus[index];
    *gpu = (erg_gpu_sample){"test", ERG_OK, .clients_status = ERG_OK};
    gpu->clients = self->clients[index];
    gpu->energy_uj = (erg_counter){.status = ERG_OK, .count = UINT64_C(4000000000000000)};
    for (int id = 0; id < ERG_GPUS_WIDTH; id++)
        if (erg__metric(ERG_GPUS, id)->cadence != ERG_READ_NAMED)
            gpu->values[id] = erg__missing(ERG_UNSUPPORTED);
    snprintf(self->uuids[index], sizeof *self->uuids, "GPU-5e1f0a77-3c52-4b1d-9e08-00000000000%d",
             index);
    gpu->values[ERG_GPU_UUID] = erg__text(self->uuids[index]);
    gpu->values[ERG_GPU_NAME] = erg__text("NVIDIA H100 80GB HBM3");
    gpu->values[ERG_GPU_VENDOR] = erg__text("nvidia");
    gpu->values[ERG_GPU_PSTATE] = erg__text("P0");
    gpu->values[ERG_GPU_MEMORY_TOTAL] = erg__integer(81559 * ERG_MIB);
    gpu->values[ERG_GPU_MEMORY_RESERVED] = erg__integer(480 * ERG_MIB);
    gpu->values[ERG_GPU_POWER_LIMIT] = erg__real(700);
    gpu->values[ERG_GPU_ENCODER] = gpu->values[ERG_GPU_DECODER] = erg__integer(0);
    gpu->values[ERG_GPU_MEMORY_CLOCK] = erg__integer(2619);
}

busy_machine *busy_open(busy_options options)
{
    busy_machine *self = calloc(1, sizeof *self);
    if (!self)
        abort();
    self->options = options;
    self->seed = (uint64_t)options.start_s;
    self->last_pid = 40000;
    self->last_job = 4800;
    self->now =
        (erg_instant){9000 * ERG_NS_PER_S, 9000 * ERG_NS_PER_S,
                      (options.start_s - options.interval_s) * ERG_NS_PER_S + ERG_NS_PER_S / 4};
    self->model.attribution.given_idle_w = erg__real(70);
    self->host = (erg_host_sample){.cpu_busy.status = ERG_OK, .cpu_idle.status = ERG_OK};
    self->host.values[ERG_HOST_NAME] = erg__text("node7");
    self->host.values[ERG_HOST_PLATFORM] = erg__text("linux");
    self->host.values[ERG_HOST_CPU_COUNT] = erg__integer(CPUS);
    self->host.values[ERG_HOST_MEMORY_TOTAL] = erg__integer(1007 * ERG_GIB);
    self->host.values[ERG_HOST_SWAP_USED] = self->host.values[ERG_HOST_SWAP_TOTAL] =
        erg__integer(0);
    self->cpu = (erg_cpu_sample){.source = "rapl", .count = 2};
    for (int package = 0; package < 2; package++)
        self->cpu.packages[package] =
            (erg_package_sample){package, {.status = ERG_OK}, {.status = ERG_OK}};
    for (int gpu = 0; gpu < options.gpus; gpu++)
        set_up_gpu(self, gpu);
    for (int first = 0; first < options.processes; first += JOB_SIZE)
        start_job(self, first);
    return self;
}

void busy_close(busy_machine *self)
{
    for (int i = 0; i < MOST_PROCESSES; i++)
        erg__buffer_free(&self->slots[i].description.texts);
    erg__model_free(&self->model);
    erg__frame_pool_free(&self->pool);
    free(self);
}

void busy_step_wall_clock(busy_machine *self, int64_t by_s)
{
    self->now.wall_ns += by_s * ERG_NS_PER_S;
}

static void draw_energy(busy_machine *self, erg_counter *uj, int64_t mw)
{
    uj->count += (uint64_t)((mw * self->options.interval_s + between(self, 0, 999)) * 1000);
    uj->at_ns = self->now.monotonic_ns;
}

static void run_process(busy_machine *self, int position)
{
    erg_process_counters *counters = &self->slots[position].sample.counters;
    int64_t ticks = between(self, 60 * self->options.interval_s, 140 * self->options.interval_s);
    counters->cpu_ns.count += (uint64_t)ticks * 10 * ERG_NS_PER_MS;
    counters->cpu_ns.at_ns = self->now.monotonic_ns;
    counters->rss_bytes = erg__integer(6 * ERG_GIB + between(self, 0, 25000) * PAGE_BYTES);
    self->host.cpu_busy.count += (uint64_t)ticks;
    self->host.cpu_idle.count -= (uint64_t)ticks;

    erg_gpu_sample *gpu = &self->gpus[position % self->options.gpus];
    erg_client *client = &gpu->clients[gpu->client_count++];
    *client = (erg_client){self->slots[position].sample.claim, ERG_KIND_COMPUTE, -1,
                           .memory_bytes = erg__integer(between(self, 3800, 4300) * 2 * ERG_MIB)};
    client->use_percent[ERG_USE_SM] = erg__integer(between(self, 4, 12));
    client->use_percent[ERG_USE_MEMORY] = erg__integer(between(self, 2, 9));
    client->use_percent[ERG_USE_ENCODER] = client->use_percent[ERG_USE_DECODER] = erg__integer(0);
}

static void run_gpu(busy_machine *self, erg_gpu_sample *gpu)
{
    erg_value *values = gpu->values;
    int64_t used = 4 * ERG_MIB, mw = between(self, 480000, 699000);
    for (size_t i = 0; i < gpu->client_count; i++)
        used += gpu->clients[i].memory_bytes.integer;
    values[ERG_GPU_MEMORY_USED] = erg__integer(used);
    values[ERG_GPU_MEMORY_FREE] = erg__integer((81559 - 480) * ERG_MIB - used);
    values[ERG_GPU_UTIL] = erg__integer(between(self, 60, 100));
    values[ERG_GPU_MEMORY_UTIL] = erg__integer(between(self, 20, 70));
    values[ERG_GPU_TEMPERATURE] = erg__integer(between(self, 62, 78));
    values[ERG_GPU_SM_CLOCK] = erg__integer(between(self, 110, 132) * 15);
    values[ERG_GPU_GRAPHICS_CLOCK] = values[ERG_GPU_SM_CLOCK];
    values[ERG_GPU_VIDEO_CLOCK] = erg__integer(between(self, 100, 117) * 15);
    values[ERG_GPU_POWER] = erg__real((double)mw / 1000);
    gpu->throttle_bits = erg__integer(mw > 670000 ? ERG_THROTTLE_POWER_CAP : 0);
    draw_energy(self, &gpu->energy_uj, mw);
}

static void run_host(busy_machine *self)
{
    erg_value *values = self->host.values;
    self->host.cpu_idle.count += (uint64_t)self->options.interval_s * CPUS * 100;
    self->host.cpu_busy.at_ns = self->now.monotonic_ns;
    values[ERG_HOST_MEMORY_AVAILABLE] =
        erg__integer(590 * ERG_GIB + between(self, 0, 500000) * PAGE_BYTES);
    for (int id = ERG_HOST_LOAD_1; id <= ERG_HOST_LOAD_15; id++)
        values[id] = erg__real((double)between(self, 6000, 7000) / 100);
    for (size_t i = 0; i < self->cpu.count; i++) {
        draw_energy(self, &self->cpu.packages[i].energy_uj, between(self, 220000, 300000));
        draw_energy(self, &self->cpu.packages[i].dram_uj, between(self, 20000, 35000));
    }
}

/* A sample lists processes by PID. */
static void run_processes(busy_machine *self, erg_process_sample *listed)
{
    const busy_options *options = &self->options;
    for (int first = 0; first < options->processes; first += JOB_SIZE)
        if (between(self, 1, options->mean_job_s) <= options->interval_s)
            start_job(self, first);
    for (int gpu = 0; gpu < options->gpus; gpu++)
        self->gpus[gpu].client_count = 0;
    for (int count = 0; count < options->processes; count++) {
        int next = -1;
        for (int i = 0; i < options->processes; i++) {
            uint32_t pid = self->slots[i].sample.pid;
            if ((count == 0 || pid > listed[count - 1].pid) &&
                (next < 0 || pid < self->slots[next].sample.pid))
                next = i;
        }
        run_process(self, next);
        listed[count] = self->slots[next].sample;
    }
}

erg_frame *busy_frame(busy_machine *self)
{
    int64_t passed_ns = self->options.interval_s * ERG_NS_PER_S + between(self, -200000, 200000);
    self->now = (erg_instant){self->now.monotonic_ns + passed_ns, self->now.boot_ns + passed_ns,
                              self->now.wall_ns + passed_ns};
    erg_process_sample processes[MOST_PROCESSES];
    const erg_gpu_sample *gpus[MOST_GPUS];
    run_host(self);
    run_processes(self, processes);
    for (int gpu = 0; gpu < self->options.gpus; gpu++) {
        run_gpu(self, &self->gpus[gpu]);
        gpus[gpu] = &self->gpus[gpu];
    }
    const erg_sample sample = {.at = self->now,
                               .simulated = true,
                               .host = &self->host,
                               .cpu = &self->cpu,
                               .gpus = gpus,
                               .gpu_count = (size_t)self->options.gpus,
                               .processes = processes,
                               .process_count = (size_t)self->options.processes};
    erg_frame *frame = erg__frame_take(&self->pool);
    if (!frame || !erg__model_step(&self->model, &sample, frame))
        abort();
    frame->interval_ns = self->options.interval_s * ERG_NS_PER_S;
    return frame;
}
