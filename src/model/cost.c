#include "model/cost.h"

#include "core/overlap.h"

#include <stdlib.h>

static const struct {
    const char *word;
    erg_table_id table;
    int number, energy;
} parts[] = {
    {"gpu", ERG_GPUS, ERG_GPU_INDEX, ERG_GPU_ENERGY},
    {"cpu", ERG_CPUS, ERG_CPU_PACKAGE, ERG_CPU_ENERGY},
    {"dram", ERG_CPUS, ERG_CPU_PACKAGE, ERG_CPU_DRAM_ENERGY},
};

static const struct {
    int rate, amount;
    const char *source, *lost;
} kinds[ERG_RATE_KINDS] = {
    [ERG_PRICE] = {ERG_FRAME_PRICE, ERG_FRAME_COST, "price", "cost"},
    [ERG_CARBON] = {ERG_FRAME_CARBON, ERG_FRAME_CO2E, "carbon", "CO2e"},
};

/* Over the last `length_ns`. Reckoning back from now keeps a step of the wall clock out of it. */
static erg_value mean_rate(erg_cost *self, erg_rate_kind kind, int64_t wall_ns, int64_t length_ns)
{
    int64_t lacking_ns;
    erg_value rate = erg__rates_mean(self->rates[kind], wall_ns - length_ns, wall_ns, &lacking_ns);
    if (!erg__known(rate) && !self->lacks[kind]) {
        self->lacks[kind] = true;
        self->lacking_ns[kind] = lacking_ns;
    }
    return rate;
}

static void charge(erg_cost *self, erg_device_cost *device, double energy_j, const erg_frame *frame)
{
    int64_t wall_ns = erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_TIME].integer;
    int64_t length_ns = frame->at_ns - (device->at_ns ? device->at_ns : self->started_ns);
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++) {
        if (!self->rates[kind] || self->lacks[kind])
            continue;
        erg_value rate = mean_rate(self, kind, wall_ns, length_ns);
        if (erg__known(rate))
            device->amounts[kind] += (energy_j - device->energy_j) / ERG_J_PER_KWH * rate.real;
    }
    device->energy_j = energy_j;
    device->at_ns = frame->at_ns;
}

/* Adds each device whose energy is known to the sums and to the list in `text`. Returns why there
 * is none, or ok. */
static erg_status add_devices(erg_cost *self, const erg_frame *frame, double *sums)
{
    erg_status status = ERG_UNSUPPORTED;
    for (size_t part = 0; part < ERG_LENGTH(parts); part++) {
        for (size_t i = 0; i < erg__rows(frame, parts[part].table); i++) {
            const erg_value *row = erg__row(frame, parts[part].table, i);
            erg_value energy_j = row[parts[part].energy];
            if (energy_j.status == ERG_TOO_SOON ||
                (status == ERG_UNSUPPORTED && erg__is_reason(energy_j.status)))
                status = energy_j.status;
            if (!erg__known(energy_j))
                continue;
            charge(self, &self->devices[part][i], energy_j.real, frame);
            if (parts[part].table == ERG_GPUS && erg__is_in_packages(frame, row))
                continue;
            for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
                sums[kind] += self->devices[part][i].amounts[kind];
            erg__put_format(&self->text, "%s%s%d", self->text.length > 0 ? ";" : "",
                            parts[part].word, (int)row[parts[part].number].integer);
        }
    }
    return self->text.length > 0 ? ERG_OK : status;
}

static bool make_room(erg_cost *self, const erg_frame *frame)
{
    for (size_t part = 0; part < ERG_LENGTH(parts); part++) {
        size_t rows = erg__rows(frame, parts[part].table);
        if (!ERG_RESERVE(self->devices[part], self->capacities[part], rows))
            return false;
        while (self->counts[part] < rows)
            self->devices[part][self->counts[part]++] = (erg_device_cost){0};
    }
    return true;
}

static void put_kind(erg_cost *self, erg_rate_kind kind, erg_value amount, erg_frame *frame)
{
    erg_value *row = erg__edit_row(frame, ERG_FRAME, 0);
    row[kinds[kind].rate] = mean_rate(self, kind, row[ERG_FRAME_TIME].integer, 0);
    row[kinds[kind].amount] = self->lacks[kind] ? erg__missing(ERG_UNSUPPORTED) : amount;
    if (!self->lacks[kind])
        return;
    erg__buffer_clear(&self->text);
    erg__put_lacking_rate(&self->text, self->rates[kind], self->lacking_ns[kind]);
    erg__frame_add_notice(frame, kinds[kind].source, ERG_UNSUPPORTED, -1,
                          "There is no %s, because %s.", kinds[kind].lost,
                          erg__buffer_text(&self->text));
}

bool erg__cost_step(erg_cost *cost, erg_frame *frame)
{
    erg_value *row = erg__edit_row(frame, ERG_FRAME, 0);
    for (int id = ERG_FRAME_PRICE; id <= ERG_FRAME_COST_INCLUDES; id++)
        row[id] = erg__missing(ERG_NONE);
    const erg_rates *price = cost->rates[ERG_PRICE];
    if (!price && !cost->rates[ERG_CARBON])
        return true;
    if (!make_room(cost, frame))
        return false;
    if (!cost->started)
        cost->started_ns = frame->at_ns;
    cost->started = true;

    double sums[ERG_RATE_KINDS] = {0};
    erg__buffer_clear(&cost->text);
    erg_status status = add_devices(cost, frame, sums);
    bool whole = !cost->text.failed;
    row[ERG_FRAME_COST_INCLUDES] = erg__frame_text(frame, erg__buffer_text(&cost->text));
    if (price && price->currency[0])
        row[ERG_FRAME_CURRENCY] = erg__frame_text(frame, price->currency);
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
        if (cost->rates[kind])
            put_kind(cost, kind, status == ERG_OK ? erg__real(sums[kind]) : erg__missing(status),
                     frame);
    return whole;
}

void erg__cost_free(erg_cost *cost)
{
    for (size_t part = 0; part < ERG_LENGTH(parts); part++)
        free(cost->devices[part]);
    erg__buffer_free(&cost->text);
    *cost = (erg_cost){0};
}
