#include "model/energy/attribution.h"

#include <stdlib.h>
#include <string.h>

static bool make_room(erg_attribution *self, const erg_frame *frame)
{
    size_t gpus = erg__rows(frame, ERG_GPUS), processes = erg__rows(frame, ERG_PROCESSES);
    /* A process has an account for each of its rows, and one for the CPUs. */
    size_t accounts = self->account_count + 2 * processes;
    if (!ERG_RESERVE(self->gpus, self->gpu_capacity, gpus) ||
        !ERG_RESERVE(self->bookings, self->booking_capacity, processes) ||
        !ERG_RESERVE(self->accounts, self->account_capacity, accounts) ||
        !erg__index_reserve(&self->account_places, accounts))
        return false;
    while (self->gpu_count < gpus)
        self->gpus[self->gpu_count++] = (erg_ledger){0};
    for (size_t i = 0; i < processes; i++)
        self->bookings[i] = (struct erg_booking){0};
    return true;
}

bool erg__attribute(erg_attribution *self, const erg_sample *sample, erg_frame *frame)
{
    if (!frame) {
        erg__attribute_cpus(self, sample, NULL);
        return true;
    }
    if (!make_room(self, frame))
        return false;
    self->failed = false;
    erg__attribute_gpus(self, sample, frame);
    erg__attribute_cpus(self, sample, frame);
    erg__accounts_tidy(self, erg__rows(frame, ERG_PROCESSES));
    erg__add_totals(self, frame);
    return !self->failed;
}

void erg__attribution_pause(erg_attribution *self)
{
    for (size_t i = 0; i < self->gpu_count; i++)
        erg__ledger_pause(&self->gpus[i]);
    for (size_t i = 0; i < ERG_MAX_PACKAGES; i++)
        erg__ledger_pause(&self->packages[i].ledger);
}

void erg__attribution_free(erg_attribution *self)
{
    erg__totals_free(self);
    free(self->gpus);
    free(self->accounts);
    erg__index_free(&self->account_places);
    free(self->bookings);
    memset(self, 0, sizeof *self);
}
