#include "restless_machine.h"

#include "testing.h"

#include <stdio.h>

static bool one_in(restless_machine *self, uint32_t odds)
{
    return !self->is_steady && self->model.started && random_below(&self->seed, odds) == 0;
}

static void describe(restless_machine *self, erg_description *description, int id, uint32_t kinds)
{
    char text[32];
    uint32_t which = random_below(&self->seed, kinds + 1);
    snprintf(text, sizeof text, "name%u", (unsigned)which);
    if (which > 0)
        erg__describe(description, id, text);
}

/* PIDs rise with the slots, as a sample's must. */
static void start_process(restless_machine *self, uint32_t slot)
{
    erg_description *description = &self->descriptions[slot];
    uint32_t pid = slot * 1000000 + ++self->born;
    self->processes[slot] = (erg_process_sample){{.pid = pid}, ERG_OK, .pid = pid};
    self->processes[slot].description = description;
    self->processes[slot].counters.cpu_ns.status = ERG_OK;
    erg__description_clear(description, slot == 0 ? ERG_HIDDEN : ERG_NONE);
    describe(self, description, ERG_PROCESS_USER, 3);
    describe(self, description, ERG_PROCESS_JOB, 4);
    describe(self, description, ERG_PROCESS_CONTAINER, 2);
    describe(self, description, ERG_PROCESS_COMMAND, 9);
    for (size_t gpu = 0; gpu < RESTLESS_GPUS; gpu++)
        self->use[gpu][slot] = (slot + gpu) % 3 == 0 ? 15 : 0;
}

static void count(restless_machine *self, erg_counter *counter, int64_t watts, int64_t after_ms)
{
    bool was_silent = counter->status != ERG_OK;
    counter->status = (was_silent ? one_in(self, 2) : one_in(self, 25)) ? ERG_FAILED : ERG_OK;
    counter->count += (uint64_t)(watts * 1000 * after_ms);
    counter->at_ns = self->sample.at.monotonic_ns;
    self->counted_j += self->model.started ? (double)(watts * after_ms) / 1000 : 0;
}

static void run_gpu(restless_machine *self, size_t index, int64_t after_ms)
{
    erg_gpu_sample *gpu = &self->gpus[index];
    bool lost = gpu->state == ERG_LOST ? one_in(self, 2) : one_in(self, 40);
    bool withholds_use = one_in(self, 8);
    int64_t util = 0;
    *gpu = (erg_gpu_sample){"test", lost ? ERG_LOST : ERG_OK, .energy_uj = gpu->energy_uj,
                            .clients = self->clients[index]};
    gpu->clients_status = gpu->state;
    for (size_t slot = 0; slot < RESTLESS_SLOTS; slot++) {
        int *use = &self->use[index][slot];
        if (one_in(self, 6))
            *use = one_in(self, 2) ? 0 : one_in(self, 2) ? 1 : (int)random_below(&self->seed, 17);
        if (*use == 0 || lost)
            continue;
        util += *use - 1;
        erg_client *client = &gpu->clients[gpu->client_count++];
        *client = (erg_client){self->processes[slot].claim, ERG_KIND_COMPUTE, -1,
                               .memory_bytes = erg__integer((int64_t)(slot + 1) * ERG_GIB)};
        client->use_percent[ERG_USE_SM] =
            withholds_use ? erg__missing(ERG_UNSUPPORTED) : erg__integer(*use - 1);
    }
    count(self, &gpu->energy_uj, 60 + 6 * util, after_ms);
    gpu->energy_uj.status = lost ? ERG_LOST : gpu->energy_uj.status;
    for (int id = 0; lost && id < ERG_GPUS_WIDTH; id++)
        gpu->values[id] = erg__missing(ERG_LOST);
    if (lost)
        return;
    gpu->values[ERG_GPU_UTIL] = erg__integer(util);
    gpu->values[ERG_GPU_MEMORY_USED] = erg__integer(0);
    gpu->values[ERG_GPU_POWER_LIMIT] = erg__real(700);
    gpu->values[ERG_GPU_POWER] = erg__real(60 + 6 * (double)util);
}

static void run_cpus(restless_machine *self, int64_t after_ms)
{
    int64_t now_ns = self->sample.at.monotonic_ns, busy_percent = 50;
    for (uint32_t slot = 0; slot < RESTLESS_SLOTS; slot++) {
        if (!self->model.started || one_in(self, 30))
            start_process(self, slot);
        erg_counter *cpu_ns = &self->processes[slot].counters.cpu_ns;
        *cpu_ns = (erg_counter){ERG_OK, cpu_ns->count + after_ms * slot * 100000, now_ns};
        busy_percent += (int64_t)slot * 10;
    }
    erg_host_sample *host = &self->host;
    host->values[ERG_HOST_CPU_COUNT] = erg__integer(8);
    host->cpu_busy = (erg_counter){ERG_OK, host->cpu_busy.count + busy_percent * after_ms, now_ns};
    host->cpu_idle =
        (erg_counter){ERG_OK, host->cpu_idle.count + (800 - busy_percent) * after_ms, now_ns};
    self->cpu.source = "test";
    self->cpu.count = 2;
    for (int i = 0; i < 2; i++) {
        self->cpu.packages[i].package = i;
        count(self, &self->cpu.packages[i].energy_uj, 90 + 40 * i, after_ms);
        count(self, &self->cpu.packages[i].dram_uj, 7, after_ms);
    }
}

const erg_frame *restless_step(restless_machine *self, int64_t after_ms)
{
    const erg_gpu_sample *gpus[RESTLESS_GPUS];
    erg_sample *sample = &self->sample;
    sample->at.boot_ns = sample->at.monotonic_ns += after_ms * ERG_NS_PER_MS;
    sample->at.wall_ns = self->wall_ns += after_ms * ERG_NS_PER_MS;
    if (!self->model.started)
        self->counted_j = 0;
    run_cpus(self, after_ms);
    for (size_t i = 0; i < RESTLESS_GPUS; i++) {
        run_gpu(self, i, after_ms);
        gpus[i] = &self->gpus[i];
    }
    sample->host = &self->host;
    sample->cpu = &self->cpu;
    sample->gpus = gpus;
    sample->gpu_count = RESTLESS_GPUS;
    sample->processes = self->processes;
    sample->process_count = RESTLESS_SLOTS;
    erg_frame_release(self->frame);
    self->frame = erg__frame_take(&self->pool);
    self->frame->interval_ns = self->interval_ns;
    assert_true(erg__model_step(&self->model, sample, self->frame));
    sample->gpus = NULL;
    return self->frame;
}

void restless_stop(restless_machine *self)
{
    for (size_t slot = 0; slot < RESTLESS_SLOTS; slot++)
        erg__buffer_free(&self->descriptions[slot].texts);
    erg_frame_release(self->frame);
    self->frame = NULL;
    erg__frame_pool_free(&self->pool);
    erg__model_free(&self->model);
}
