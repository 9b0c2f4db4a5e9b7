#include "energy/meter.h"

#include "energy/meter_parts.h"
#include "os/fork.h"

#include <stdlib.h>

#define CPU_GAP_NS (50 * ERG_NS_PER_MS)

/* Under WSL, the first reading waits for a Windows program to start. */
#define CPU_PATIENCE_NS (5 * ERG_NS_PER_S)

/* For windows to become final, and again for the driver to stop. */
#define CLOSE_PATIENCE_NS (300 * ERG_NS_PER_MS)

/* ---- Reading ---- */

static void sense(const erg_follower *self, unsigned wanted)
{
    erg_meter *meter = self->meter;
    size_t index = (size_t)meter->roster->sensors[self->sensor].number;
    erg_sensors sensors = {0};
    erg_bracket read = {.after_ns = erg__os_monotonic_ns()};
    erg__gpus_sense(&meter->gpus, index, wanted, &sensors);
    read.by_ns = erg__os_monotonic_ns();
    erg_posted posted = erg__ledger_post(meter->ledger, self->sensor, read, &sensors);
    erg__past_add_posted(meter->past, self->sensor, &posted);
}

static void follow(void *argument)
{
    erg_follower *self = argument;
    int64_t gauges_due_ns = 0;
    for (unsigned wanted;
         erg__ledger_await_turn(self->meter->ledger, self->sensor, gauges_due_ns, &wanted);) {
        if (wanted)
            sense(self, wanted);
        else
            gauges_due_ns = erg__meter_read_gauges(self);
    }
}

/* A GPU that hung while it was asked its name is followed once it has answered. Returns how many
 * still wait for that. */
static size_t start_followers(erg_meter *self, size_t *started)
{
    size_t waiting = 0;
    for (size_t i = 0; i < self->roster->sensor_count; i++) {
        const erg_sensor *sensor = &self->roster->sensors[i];
        if (sensor->kind != ERG_SENSOR_GPU || self->followers[i].started)
            continue;
        erg_follower *one = &self->followers[i];
        one->meter = self;
        one->sensor = i;
        one->started = erg__gpus_employ(&self->gpus, (size_t)sensor->number, follow, one);
        ++*(one->started ? started : &waiting);
    }
    return waiting;
}

static void destroy(erg_meter *self)
{
    self->system.machine->close(self->system.machine);
    erg__ledger_release(self->ledger);
    erg_past_release(self->past);
    erg__roster_release(self->roster);
    free(self->followers);
    uv_mutex_destroy(&self->cpu_lock);
    erg__crew_destroy(&self->crew);
    uv_sem_destroy(&self->ready);
    erg__buffer_free(&self->sysfs);
    erg__buffer_free(&self->pcm);
    free(self);
}

static void read_cpus(erg_meter *self)
{
    if (!self->cpu_energy)
        return;
    uv_mutex_unlock(&self->crew.lock);
    erg__meter_read_cpus(self);
    uv_mutex_lock(&self->crew.lock);
}

/* Whichever of the keeper and the closer is the last to need the meter frees it. */
static void keep(void *argument)
{
    erg_meter *self = argument;
    uv_sem_wait(&self->ready);
    uv_mutex_lock(&self->crew.lock);
    for (size_t started = 0; !self->crew.closing;) {
        bool busy = start_followers(self, &started) > 0 || (self->cpu_energy && self->polls);
        if (erg__crew_sleep(&self->crew,
                            erg__os_monotonic_ns() + (busy ? CPU_GAP_NS : 3600 * ERG_NS_PER_S)))
            read_cpus(self);
    }
    uv_mutex_unlock(&self->crew.lock);
    erg__cpu_energy_close(self->cpu_energy);
    erg__gpus_close(&self->gpus);

    uv_mutex_lock(&self->crew.lock);
    bool abandoned = self->abandoned;
    self->finished = true;
    uv_cond_broadcast(&self->crew.changed);
    uv_mutex_unlock(&self->crew.lock);
    if (abandoned)
        destroy(self);
}

bool erg__meter_close(erg_meter *meter)
{
    if (!meter || erg__os_generation() != meter->generation)
        return true;
    if (meter->ledger)
        erg__ledger_close(meter->ledger, erg__os_monotonic_ns() + CLOSE_PATIENCE_NS);
    erg__past_close(meter->past);

    uv_thread_t keeper = meter->keeper;
    int64_t until_ns = erg__os_monotonic_ns() + CLOSE_PATIENCE_NS, left_ns;
    uv_mutex_lock(&meter->crew.lock);
    meter->crew.closing = true;
    uv_cond_broadcast(&meter->crew.changed);
    while (!meter->finished && (left_ns = until_ns - erg__os_monotonic_ns()) > 0)
        uv_cond_timedwait(&meter->crew.changed, &meter->crew.lock, (uint64_t)left_ns);
    bool finished = meter->finished;
    meter->abandoned = !finished;
    uv_mutex_unlock(&meter->crew.lock);

    if (!finished) {
        erg__os_thread_detach(&keeper);
        return false;
    }
    uv_thread_join(&keeper);
    destroy(meter);
    return true;
}

erg_status erg_window_begin(erg_meter *meter, erg_window **window)
{
    if (window)
        *window = NULL;
    return meter && window ? erg__ledger_begin(meter->ledger, window) : ERG_INVALID;
}

/* ---- Opening ---- */

static bool find_gpus(erg_meter *self, const erg_source *const *sources,
                      const erg_meter_options *options, erg_buffer *why)
{
    erg_gpus *gpus = &self->gpus;
    erg__gpus_start(gpus, sources, &self->system);
    for (size_t i = 0; i < gpus->source_count; i++) {
        const erg_source_sample *source = &gpus->source_samples[i];
        if (source->broken) {
            erg__put(why, source->notice->message);
            return false;
        }
        if (gpus->count == 0)
            erg__roster_note(self->roster, source->notice);
    }
    erg_fields nothing = {0};
    erg__gpus_read(gpus, &nothing, true, erg__os_monotonic_ns() + erg__gpus_patience_ns(gpus));
    return erg__roster_add_gpus(self->roster, options, gpus->samples, gpus->count, why);
}

static bool find_cpus(erg_meter *self, const erg_choice *choice, erg_buffer *why)
{
    erg__cpu_energy_wait(self->cpu_energy, CPU_PATIENCE_NS);
    read_cpus(self);
    return erg__roster_add_cpus(self->roster, choice, &self->cpus, why);
}

static bool make_books(erg_meter *self)
{
    self->followers = calloc(self->roster->sensor_count + 1, sizeof *self->followers);
    self->ledger = erg__ledger_new(self->roster, self->polls);
    if (self->recording.gauges)
        self->past = erg__past_new(self->roster, &self->recording);
    return self->followers && self->ledger && (self->past || !self->recording.gauges);
}

/* Returns with a first reading of every sensor that answers, so that any window has a start. */
static bool start(erg_meter *self, const erg_source *const *sources,
                  const erg_meter_options *options, erg_buffer *why)
{
    bool wants_cpus = !erg__choice_is_empty(&options->cpus);
    self->cpu_energy = wants_cpus ? erg__cpu_energy_open(&self->system) : NULL;
    self->roster = erg__roster_new();
    if (!self->roster || self->sysfs.failed || (wants_cpus && !self->cpu_energy))
        return false;
    self->roster->simulated = self->system.machine->simulated;
    if (!erg__choice_is_empty(&options->gpus) && !find_gpus(self, sources, options, why))
        return false;
    if (wants_cpus && !find_cpus(self, &options->cpus, why))
        return false;
    if (self->roster->tables[ERG_SENSOR_CPU].count == 0) {
        erg__cpu_energy_close(self->cpu_energy);
        self->cpu_energy = NULL;
    }
    if (!make_books(self))
        return false;
    size_t started = 0;
    start_followers(self, &started);
    int64_t until_ns = erg__os_monotonic_ns() + erg__gpus_patience_ns(&self->gpus);
    uv_mutex_unlock(&self->crew.lock);
    erg__ledger_await_first(self->ledger, self->polls ? started : 0, until_ns);
    uv_mutex_lock(&self->crew.lock);
    read_cpus(self);
    return true;
}

static bool init_locks(erg_meter *self)
{
    if (uv_sem_init(&self->ready, 0) != 0)
        return false;
    if (uv_mutex_init(&self->cpu_lock) == 0) {
        if (erg__crew_init(&self->crew))
            return true;
        uv_mutex_destroy(&self->cpu_lock);
    }
    uv_sem_destroy(&self->ready);
    return false;
}

static erg_meter *create(erg_machine *machine, const erg_meter_options *options)
{
    erg_meter *self = machine ? calloc(1, sizeof *self) : NULL;
    if (!self || !init_locks(self)) {
        free(self);
        if (machine)
            machine->close(machine);
        return NULL;
    }
    self->generation = erg__os_generation();
    self->polls = !options->rests;
    self->recording = options->recording;
    erg__put(&self->sysfs, options->sysfs);
    erg__put(&self->pcm, options->pcm ? options->pcm : "");
    self->system = (erg_system){.platform = machine->platform,
                                .in_pid_namespace = machine->in_pid_namespace,
                                .sysfs = erg__buffer_text(&self->sysfs),
                                .machine = machine,
                                .pcm = options->pcm ? erg__buffer_text(&self->pcm) : NULL};
    self->gpus.crew = &self->crew;
    self->gpus.machine = machine;
    /* CUDA's numbering depends on all of them, so even those not chosen are asked who they are. */
    static const bool none[ERG_MAX_GPUS];
    self->gpus.skip = none;
    return self;
}

erg_meter *erg__meter_open_on(erg_machine *machine, const erg_source *const *sources,
                              const erg_meter_options *options, erg_buffer *why)
{
    erg_meter *self = create(machine, options);
    if (self && !erg__os_thread_start(&self->keeper, keep, self)) {
        destroy(self);
        self = NULL;
    }
    if (self) {
        uv_mutex_lock(&self->crew.lock);
        bool started = start(self, sources, options, why);
        self->crew.closing = !started;
        uv_mutex_unlock(&self->crew.lock);
        uv_sem_post(&self->ready);
        if (started)
            return self;
        erg__meter_close(self);
    }
    if (why->length == 0)
        erg__put(why, "out of memory, or at the limit on threads");
    return NULL;
}

erg_meter *erg__meter_open(const erg_meter_options *options, erg_buffer *why)
{
    erg_machine *machine = options->demo ? erg__demo_machine_open() : erg__os_machine_open(NULL);
    return erg__meter_open_on(machine, erg__sources(options->demo), options, why);
}
