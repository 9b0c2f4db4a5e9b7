#include "tune/dials.h"

#include "core/arithmetic.h"
#include "core/slice.h"
#include "core/text.h"
#include "core/visible.h"
#include "energy/roster.h"
#include "sources/gpus.h"

#include <stdlib.h>

/* Waking a GPU can take seconds. */
#define PATIENCE_NS (10 * ERG_NS_PER_S)
#define CLOSE_PATIENCE_NS (2 * ERG_NS_PER_S)

typedef struct {
    erg_dial dial;
    erg_gpus *gpus;
    bool is_stuck; /* in its first reading, on a worker that is not ours */
    erg_worker worker;
    erg_limits limits; /* these two are the worker's while it is busy */
    erg_status status;
} dial_state;

struct erg_dials {
    erg_crew crew;
    erg_buffer sysfs;
    erg_system system;
    erg_gpus gpus;
    erg_worker closer;
    dial_state rows[ERG_MAX_GPUS];
    size_t count;
};

void erg__spell_key(char key[ERG_KEY_BYTES], const char *name)
{
    erg__copy_text(key, ERG_KEY_BYTES, name);
    for (char *at = key; *(at += strspn(at, ERG_DIGITS "abcdefABCDEFGPU-._"));)
        *at = '_';
}

static void add_row(erg_dials *self, int index)
{
    const erg_gpu_sample *sample = self->gpus.samples[index];
    erg_value address = sample->values[ERG_GPU_BUS_ID], uuid = sample->values[ERG_GPU_UUID];
    dial_state *row = &self->rows[self->count++];
    row->dial.index = index;
    row->gpus = &self->gpus;
    row->is_stuck = sample->state == ERG_STALLED;
    erg__spell_key(row->dial.key, erg__known(address) ? address.text
                                  : erg__known(uuid)  ? uuid.text
                                                      : "");
}

/* A meter only warns of this, but a limit on the wrong GPU would slow somebody else's work. */
static bool is_certain(const erg_roster *roster, const erg_meter_options *options, erg_buffer *why)
{
    if (!roster->order_guessed || options->by_frame ||
        (options->gpus.all && !options->cuda_devices))
        return true;
    erg__put_format(why, "it is not certain which GPU is meant. %s", erg__visible_order_warning);
    return false;
}

static erg_status find_rows(erg_dials *self, const erg_meter_options *options, erg_buffer *why)
{
    erg_gpus *gpus = &self->gpus;
    erg__gpus_start(gpus, erg__sources(false), &self->system);
    for (size_t i = 0; i < gpus->source_count; i++) {
        if (gpus->source_samples[i].broken) {
            erg__put(why, gpus->source_samples[i].notice->message);
            return ERG_FAILED;
        }
    }
    erg__gpus_read(gpus, &(erg_fields){0}, true, erg__os_monotonic_ns() + PATIENCE_NS);
    erg_roster *roster = erg__roster_new();
    bool chosen = roster &&
                  erg__roster_add_gpus(roster, options, gpus->samples, gpus->count, why) &&
                  is_certain(roster, options, why);
    for (size_t i = 0; chosen && i < roster->sensor_count; i++)
        add_row(self, roster->sensors[i].number);
    erg__put(why, roster ? "" : "out of memory");
    erg__roster_release(roster);
    return chosen ? ERG_OK : roster ? ERG_INVALID : ERG_FAILED;
}

erg_status erg__dials_open(const erg_meter_options *options, erg_dials **dials, erg_buffer *why)
{
    static const bool none[ERG_MAX_GPUS];
    erg_machine *machine = erg__os_machine_open(NULL);
    erg_dials *self = machine ? calloc(1, sizeof *self) : NULL;
    *dials = NULL;
    if (!self || !erg__crew_init(&self->crew)) {
        erg__put(why, "out of memory");
        free(self);
        if (machine)
            machine->close(machine);
        return ERG_FAILED;
    }
    erg__put(&self->sysfs, options->sysfs);
    self->system = (erg_system){machine->platform, machine->in_pid_namespace,
                                erg__buffer_text(&self->sysfs), machine, NULL};
    self->gpus.crew = &self->crew;
    self->gpus.machine = machine;
    self->gpus.skip = none;
    uv_mutex_lock(&self->crew.lock);
    erg_status status = find_rows(self, options, why);
    uv_mutex_unlock(&self->crew.lock);
    if (status == ERG_OK)
        *dials = self;
    else
        erg__dials_close(self);
    return status;
}

size_t erg__dials_count(const erg_dials *dials)
{
    return dials->count;
}

const erg_dial *erg__dial(const erg_dials *dials, size_t row)
{
    return &dials->rows[row].dial;
}

/* With the lock. Gives an idle worker a job, and waits for it. */
static erg_status have_done(erg_crew *crew, erg_worker *worker, void (*job)(void *), void *argument,
                            int64_t patience_ns)
{
    if (!erg__worker_give(worker, crew, job, argument))
        return ERG_FAILED;
    bool done = erg__crew_wait(crew, erg__os_monotonic_ns() + patience_ns);
    erg__worker_give_up(worker);
    return done ? ERG_OK : ERG_STALLED;
}

static erg_status ask(erg_dials *self, dial_state *row, void (*job)(void *), erg_limits *limits)
{
    erg_status status = ERG_STALLED;
    int64_t until_ns = erg__os_monotonic_ns() + PATIENCE_NS;
    uv_mutex_lock(&self->crew.lock);
    while (erg__worker_busy(&row->worker) && erg__os_monotonic_ns() < until_ns)
        erg__crew_sleep(&self->crew, erg__os_monotonic_ns() + 10 * ERG_NS_PER_MS);
    if (!row->is_stuck && !erg__worker_busy(&row->worker)) {
        row->limits = *limits;
        status = have_done(&self->crew, &row->worker, job, row, PATIENCE_NS);
    }
    if (status == ERG_OK) {
        status = row->status;
        *limits = row->limits;
    }
    uv_mutex_unlock(&self->crew.lock);
    return status;
}

static void read_job(void *argument)
{
    dial_state *row = argument;
    const struct {
        int id;
        int64_t *mw;
    } parts[] = {{ERG_GPU_POWER_LIMIT_SET, &row->limits.set_mw},
                 {ERG_GPU_POWER_LIMIT_MIN, &row->limits.min_mw},
                 {ERG_GPU_POWER_LIMIT_MAX, &row->limits.max_mw}};
    row->status = ERG_OK;
    for (size_t i = 0; i < ERG_LENGTH(parts) && row->status == ERG_OK; i++) {
        erg_value watts = erg__gpus_read_one(row->gpus, (size_t)row->dial.index, parts[i].id);
        if (erg__known(watts))
            *parts[i].mw = erg__rounded(watts.real * 1000);
        else
            row->status = erg__is_reason(watts.status) ? watts.status : ERG_UNSUPPORTED;
    }
}

static void set_job(void *argument)
{
    dial_state *row = argument;
    row->status = erg__gpus_set_limit(row->gpus, (size_t)row->dial.index, row->limits.set_mw);
}

erg_status erg__dial_read(erg_dials *dials, size_t row, erg_limits *limits)
{
    *limits = (erg_limits){0};
    return ask(dials, &dials->rows[row], read_job, limits);
}

erg_status erg__dial_set(erg_dials *dials, size_t row, int64_t limit_mw)
{
    return ask(dials, &dials->rows[row], set_job, &(erg_limits){.set_mw = limit_mw});
}

static void close_job(void *gpus)
{
    erg__gpus_close(gpus);
}

void erg__dials_close(erg_dials *dials)
{
    if (!dials)
        return;
    uv_mutex_lock(&dials->crew.lock);
    bool closed = dials->crew.overdue == 0 && have_done(&dials->crew, &dials->closer, close_job,
                                                        &dials->gpus, CLOSE_PATIENCE_NS) == ERG_OK;
    erg__worker_dismiss(&dials->closer);
    for (size_t i = 0; i < dials->count; i++)
        erg__worker_dismiss(&dials->rows[i].worker);
    uv_mutex_unlock(&dials->crew.lock);
    if (!closed)
        return;
    erg__worker_join(&dials->closer);
    for (size_t i = 0; i < dials->count; i++)
        erg__worker_join(&dials->rows[i].worker);
    dials->system.machine->close(dials->system.machine);
    erg__crew_destroy(&dials->crew);
    erg__buffer_free(&dials->sysfs);
    free(dials);
}
