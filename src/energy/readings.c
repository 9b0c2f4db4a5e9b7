/* A meter's single readings. Those of a GPU are made by its thread, which the caller can give up
 * on; those of the CPUs never wait, and are made by the caller. */
#include "energy/meter_parts.h"
#include "os/fork.h"

#include <string.h>

#define PATIENCE_NS (2 * ERG_NS_PER_S)

/* RAPL steps every millisecond or so, and a much shorter span would have a wild power. */
#define FRESH_NS (2 * ERG_NS_PER_MS)

/* ---- GPUs ---- */

int64_t erg__meter_read_gauges(erg_follower *self)
{
    erg_meter *meter = self->meter;
    uv_mutex_lock(&meter->crew.lock);
    unsigned asked = self->asked, due = asked;
    self->asked = 0;
    uv_mutex_unlock(&meter->crew.lock);

    int64_t now_ns = erg__os_monotonic_ns(), interval_ns = meter->recording.interval_ns;
    if (meter->past && now_ns >= self->record_ns) {
        due |= meter->recording.gauges;
        bool on_time = now_ns - self->record_ns < interval_ns / 2;
        self->record_ns = (on_time ? self->record_ns : now_ns) + interval_ns;
    }
    size_t index = (size_t)meter->roster->sensors[self->sensor].number;
    for (int gauge = 0; gauge < ERG_GAUGE_COUNT; gauge++) {
        if (!(due >> gauge & 1))
            continue;
        int64_t began_ns = erg__os_monotonic_ns();
        erg_value value = erg__gauge_read(&meter->gpus, index, gauge);
        erg__past_add_sample(meter->past, self->sensor, gauge, value);
        if (!(asked >> gauge & 1))
            continue;
        uv_mutex_lock(&meter->crew.lock);
        self->answers[gauge].began_ns = began_ns;
        self->answers[gauge].value = value;
        uv_cond_broadcast(&meter->crew.changed);
        uv_mutex_unlock(&meter->crew.lock);
    }
    return meter->past ? self->record_ns : INT64_MAX;
}

static erg_value ask_gpu(erg_meter *self, size_t sensor, int gauge)
{
    if (gauge < 0)
        return erg__missing(ERG_INVALID);
    erg_follower *follower = &self->followers[sensor];
    uv_mutex_lock(&self->crew.lock);
    int64_t asked_ns = erg__os_monotonic_ns(), left_ns;
    follower->asked |= 1U << gauge;
    erg__ledger_call(self->ledger, sensor);
    while (follower->answers[gauge].began_ns < asked_ns &&
           (left_ns = asked_ns + PATIENCE_NS - erg__os_monotonic_ns()) > 0)
        uv_cond_timedwait(&self->crew.changed, &self->crew.lock, (uint64_t)left_ns);
    erg_value value = follower->answers[gauge].began_ns < asked_ns ? erg__missing(ERG_STALLED)
                                                                   : follower->answers[gauge].value;
    uv_mutex_unlock(&self->crew.lock);
    return value;
}

/* ---- CPUs ---- */

static void refresh_cpus(erg_meter *self)
{
    erg__cpu_energy_read(self->cpu_energy, &self->cpus);
    self->cpus_read_ns = erg__os_monotonic_ns();
    for (size_t i = 0; i < self->cpus.count; i++)
        self->cpus_uncounted |= self->cpus.packages[i].energy_uj.status == ERG_LOST ||
                                self->cpus.packages[i].dram_uj.status == ERG_LOST;
    if (self->ledger && self->polls)
        erg__ledger_post_cpus(self->ledger, &self->cpus);
}

void erg__meter_read_cpus(erg_meter *self)
{
    uv_mutex_lock(&self->cpu_lock);
    refresh_cpus(self);
    uv_mutex_unlock(&self->cpu_lock);
}

static erg_value ask_cpu(erg_meter *self, const erg_sensor *sensor, const char *key)
{
    if (strcmp(key, "energy_counter_j") != 0)
        return erg__missing(ERG_INVALID);
    uv_mutex_lock(&self->cpu_lock);
    if (erg__os_monotonic_ns() - self->cpus_read_ns >= FRESH_NS)
        refresh_cpus(self);
    erg_counter counter = erg__sensor_counter(sensor, &self->cpus);
    if (self->cpus_uncounted)
        counter.status = ERG_LOST;
    self->cpus_uncounted = false;
    uv_mutex_unlock(&self->cpu_lock);
    /* Until it has moved, nothing says that it ever will. */
    if (counter.status == ERG_OK && counter.count == 0)
        return erg__missing(ERG_TOO_SOON);
    return (erg_value){counter.status == ERG_UNREAD ? ERG_UNSUPPORTED : counter.status,
                       .real = (double)counter.count / 1e6};
}

/* ---- The public functions ---- */

erg_status erg_meter_read(erg_meter *meter, const char *table, size_t row, const char *key,
                          double *value)
{
    int kind = meter && table && key && value ? erg__sensor_kind_named(table) : -1;
    if (kind < 0 || row >= meter->roster->tables[kind].count)
        return ERG_INVALID;
    if (erg__os_generation() != meter->generation)
        return ERG_FAILED;
    size_t sensor = meter->roster->tables[kind].rows[row].sensor;
    erg_value found = kind == ERG_SENSOR_GPU ? ask_gpu(meter, sensor, erg__gauge_named(key))
                                             : ask_cpu(meter, &meter->roster->sensors[sensor], key);
    if (erg__known(found))
        *value = found.real;
    return found.status;
}

erg_status erg_meter_past(erg_meter *meter, erg_past **past)
{
    if (past)
        *past = NULL;
    if (!meter || !past || !meter->past)
        return ERG_INVALID;
    if (erg__os_generation() != meter->generation)
        return ERG_FAILED;
    *past = erg__past_retain(meter->past);
    return ERG_OK;
}
