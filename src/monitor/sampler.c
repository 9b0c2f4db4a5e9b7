#include "monitor/sampler.h"

/* For the GPUs that still answer, after another has used up the deadline. */
#define SECOND_CHANCE_NS (400 * ERG_NS_PER_MS)
/* Once a monitor runs, nobody notices a frame that comes this much later. */
#define MOST_LEEWAY_NS (50 * ERG_NS_PER_MS)
#define SETTLING_CHECK_NS (10 * ERG_NS_PER_MS)

static bool wants(const erg_sampler *self, erg_table_id table)
{
    return self->fields.count[table] > 0;
}

/* Most users may not read it, and only those who ask for it are told so. */
static void read_cpu_energy(erg_sampler *self)
{
    if (self->cpu_energy)
        erg__cpu_energy_read(self->cpu_energy, &self->cpu);
    self->cpu.is_wanted = wants(self, ERG_CPUS);
}

static void read_gpus(erg_sampler *self, bool priming, int64_t until_ns)
{
    int64_t at_least_ns = erg__os_monotonic_ns() + SECOND_CHANCE_NS;
    if (erg__gpus_read(&self->gpus, &self->fields, priming,
                       until_ns > at_least_ns ? until_ns : at_least_ns))
        return;
    /* What the others said has aged while we waited. */
    if (!priming && !self->crew.closing)
        erg__gpus_read(&self->gpus, &self->fields, false,
                       erg__os_monotonic_ns() + SECOND_CHANCE_NS);
}

/* Without a frame this is the sample before the first, of the counters behind rates. Returns when
 * those were read, or 0 if memory has run out. */
static int64_t take_sample(erg_sampler *self, int64_t until_ns, erg_frame *frame)
{
    read_gpus(self, !frame, until_ns);
    /* Before the processes, whose descriptions may keep us waiting. */
    erg_instant at = self->machine->now(self->machine);
    bool has_tree = wants(self, ERG_TREE);
    self->tracker.describers.lent = erg__gpus_lend(&self->gpus);
    int64_t read_ns = self->crew.closing ? 0
                                         : erg__tracker_read(&self->tracker, self->gpus.samples,
                                                             self->gpus.count, !frame, has_tree);
    if (!read_ns)
        return 0;
    self->machine->read_host(self->machine, !frame, &self->host);
    read_cpu_energy(self);

    erg_sample sample = {
        .at = at,
        .simulated = self->machine->simulated,
        .platform = self->machine->platform,
        .in_pid_namespace = self->machine->in_pid_namespace,
        .host = &self->host,
        .cpu = &self->cpu,
        .sources = self->gpus.source_samples,
        .source_count = self->gpus.source_count,
        .gpus = self->gpus.samples,
        .gpu_count = self->gpus.count,
        .processes = self->tracker.samples,
        .process_count = self->tracker.count,
        .has_tree = has_tree,
    };
    return erg__model_step(&self->model, &sample, frame) ? read_ns : 0;
}

static void make_frame(erg_sampler *self, int64_t until_ns)
{
    erg_frame *frame = erg__frame_take(&self->pool);
    if (!frame)
        return;
    frame->interval_ns = self->options.interval_ns;
    if (take_sample(self, until_ns, frame))
        self->publish(self->context, frame);
    else
        erg_frame_release(frame);
}

static bool is_machine_settling(erg_sampler *self)
{
    return self->machine->is_settling && self->machine->is_settling(self->machine);
}

static bool is_cpu_settling(erg_sampler *self)
{
    return self->cpu_energy && wants(self, ERG_CPUS) &&
           erg__cpu_energy_is_settling(self->cpu_energy);
}

static void wait_while(erg_sampler *self, bool (*is_settling)(erg_sampler *))
{
    while (!self->options.in_a_hurry && is_settling(self) &&
           erg__crew_sleep(&self->crew, erg__os_monotonic_ns() + SETTLING_CHECK_NS))
        continue;
}

/* Takes the sample before the first frame, and returns when that frame is due. */
static int64_t prime(erg_sampler *self, int64_t until_ns)
{
    bool lacks_cpu_energy = !self->options.in_a_hurry && is_cpu_settling(self);
    int64_t read_ns = take_sample(self, until_ns, NULL);

    /* That sample has set the machine's slow helpers going, so these two waits overlap. */
    if (lacks_cpu_energy) {
        wait_while(self, is_cpu_settling);
        read_ns = take_sample(self, until_ns, NULL);
    }
    wait_while(self, is_machine_settling);
    return (read_ns ? read_ns : erg__os_monotonic_ns()) + self->options.sample_ns;
}

static void sample_on_schedule(erg_sampler *self)
{
    int64_t interval_ns = self->options.interval_ns, due_ns = erg__os_monotonic_ns();

    /* The two samples behind the first frame share one deadline. */
    int64_t until_ns = due_ns + erg__gpus_patience_ns(&self->gpus) + self->options.sample_ns;
    if (self->options.sample_ns > 0) {
        self->begin(self->context, &self->fields);
        due_ns = prime(self, until_ns - self->options.sample_ns);
    }
    for (bool first = true; erg__crew_sleep(&self->crew, due_ns); first = false) {
        if (!first) {
            self->gpus.leeway_ns =
                interval_ns / 20 < MOST_LEEWAY_NS ? interval_ns / 20 : MOST_LEEWAY_NS;
            erg__gpus_tend(&self->gpus);
            until_ns = erg__os_monotonic_ns() + erg__gpus_patience_ns(&self->gpus);
        }
        self->begin(self->context, &self->fields);
        make_frame(self, until_ns);

        /* After a delay we do not catch up: rates need a window, and the driver a rest. */
        int64_t soonest_ns = erg__os_monotonic_ns() + interval_ns / 2;
        due_ns = due_ns + interval_ns > soonest_ns ? due_ns + interval_ns : soonest_ns;
    }
}

static bool await_demand(erg_sampler *self)
{
    uv_mutex_unlock(&self->crew.lock);
    bool demanded = self->await_demand(self->context);
    uv_mutex_lock(&self->crew.lock);
    return demanded && !self->crew.closing;
}

/* A rate among the slow fields has no starting point unless the last sample read it too. */
static bool adds_slow_rates(const erg_fields *earlier, const erg_fields *now)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        for (int id = 0; id < (int)erg__tables[table].width; id++) {
            const erg_metric *metric = erg__metric(table, id);
            bool is_rate = metric->unit == ERG_UNIT_BYTES_PER_S || metric->unit == ERG_UNIT_PERCENT;
            if (is_rate && metric->cadence == ERG_READ_NAMED && now->has[table][id] &&
                !earlier->has[table][id])
                return true;
        }
    }
    return false;
}

/* A mean over a long pause says nothing of the present, so rates then start afresh. */
static void sample_on_demand(erg_sampler *self)
{
    for (int64_t last_ns = 0; await_demand(self); last_ns = erg__os_monotonic_ns()) {
        erg_fields earlier = self->fields;
        self->begin(self->context, &self->fields);
        erg__gpus_tend(&self->gpus);
        int64_t now_ns = erg__os_monotonic_ns();
        int64_t until_ns = now_ns + erg__gpus_patience_ns(&self->gpus);
        bool has_paused = last_ns == 0 || now_ns - last_ns > self->options.interval_ns;
        if (has_paused)
            erg__model_pause(&self->model);
        if (self->options.sample_ns > 0 &&
            (has_paused || adds_slow_rates(&earlier, &self->fields))) {
            erg__crew_sleep(&self->crew, prime(self, until_ns));
            until_ns += self->options.sample_ns;
        }
        make_frame(self, until_ns);
    }
}

void erg__sampler_run(erg_sampler *sampler)
{
    sampler->gpus.crew = sampler->tracker.describers.crew = &sampler->crew;
    sampler->gpus.machine = sampler->tracker.describers.machine = sampler->machine;
    sampler->model.attribution.given_idle_w = sampler->options.idle_power_w;
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
        sampler->model.cost.rates[kind] = sampler->options.rates[kind];
    sampler->gpus.skip = sampler->options.skip_gpu;
    sampler->gpus.frugal = sampler->options.frugal;
    if (sampler->options.frugal)
        sampler->tracker.most_turns = ERG_LONGEST_ROUND_OF_TURNS_NS / sampler->options.interval_ns;

    sampler->cpu_energy = erg__cpu_energy_open(&sampler->system);
    uv_mutex_lock(&sampler->crew.lock);
    erg__gpus_start(&sampler->gpus, sampler->sources, &sampler->system);
    if (!sampler->crew.closing)
        (sampler->options.on_demand ? sample_on_demand : sample_on_schedule)(sampler);
    erg__tracker_stop(&sampler->tracker); /* before any wait for a thread that may be stuck */
    uv_mutex_unlock(&sampler->crew.lock);

    erg__cpu_energy_close(sampler->cpu_energy);
    erg__model_free(&sampler->model);
    erg__frame_pool_free(&sampler->pool);
    erg__gpus_close(&sampler->gpus); /* first, as one of its threads may still describe */
    erg__describers_close(&sampler->tracker.describers);
}
