/* Energy by user, job and container. A process that ends leaves what it used here. */
#include "core/text.h"
#include "model/energy/attribution.h"

#include <stdlib.h>
#include <string.h>

/* Beyond this many, those that have been gone longest are summed in one row of their kind. */
enum { MAX_ENDED = 256 };

/* Names repeat, as a pod's does in another namespace, so rows go by the ids where there are any. */
static const struct {
    const char *name;
    int shown, id;
    bool counts_unknown; /* everybody has a user, so these rows add up to all processes */
} kinds[] = {
    {"user", ERG_PROCESS_USER, ERG_PROCESS_USER, true},
    {"job", ERG_PROCESS_SLURM_JOB, ERG_PROCESS_SLURM_SLUID, false},
    {"container", ERG_PROCESS_CONTAINER, ERG_PROCESS_CONTAINER_ID, false},
    {"pod", ERG_PROCESS_POD, ERG_PROCESS_POD_UID, false},
};

static int compare(const erg_total *total, int by, erg_value key)
{
    if (total->by != by)
        return total->by - by;
    if (total->key_status != key.status)
        return (int)total->key_status - (int)key.status;
    return erg__known(key) ? strcmp(total->key, key.text) : 0;
}

/* NULL if memory has run out. It lasts until the next is asked for. */
static erg_total *find(erg_attribution *self, int by, erg_value key)
{
    size_t low = 0, high = self->total_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = compare(&self->totals[middle], by, key);
        if (order == 0)
            return &self->totals[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const char *text = erg__known(key) ? key.text : "";
    char *copy = malloc(strlen(text) + 1);
    if (!copy || !ERG_RESERVE(self->totals, self->total_capacity, self->total_count + 1)) {
        free(copy);
        self->failed = true;
        return NULL;
    }
    erg_total *total = &self->totals[low];
    memmove(total + 1, total, (self->total_count++ - low) * sizeof *total);
    *total = (erg_total){by, memcpy(copy, text, strlen(text) + 1), .key_status = key.status,
                         .power_w = erg__real(0)};
    return total;
}

/* A sum that has been known stays so, and is marked where it lacks something. */
static erg_status settle(erg_status so_far, erg_status now)
{
    return so_far == ERG_OK ? ERG_OK : now;
}

static void book(erg_total *total, const erg_value *process, const struct erg_booking *booking,
                 int64_t now_ns)
{
    total->seen_ns = now_ns;
    total->processes += booking->is_first;
    total->gpu_uj += booking->gpu_uj;
    total->cpu_uj += booking->cpu_uj;
    total->gpu_status = settle(total->gpu_status, booking->gpu_status);
    total->cpu_status = settle(total->cpu_status, booking->cpu_status);
    total->is_partial = total->is_partial || booking->lacks;
    erg_value power_w = process[ERG_PROCESS_POWER];
    if (erg__known(total->power_w))
        total->power_w =
            erg__known(power_w) ? erg__real(total->power_w.real + power_w.real) : power_w;
}

static erg_total *longest_gone(erg_attribution *self, int64_t now_ns)
{
    erg_total *oldest = NULL;
    size_t ended = 0;
    for (erg_total *total = self->totals; total < self->totals + self->total_count; total++) {
        if (total->seen_ns == now_ns || total->key_status != ERG_OK)
            continue;
        ended++;
        oldest = !oldest || total->seen_ns < oldest->seen_ns ? total : oldest;
    }
    return ended > MAX_ENDED ? oldest : NULL;
}

static void fold_the_long_gone(erg_attribution *self, int64_t now_ns)
{
    for (erg_total *oldest;
         self->total_count > MAX_ENDED && (oldest = longest_gone(self, now_ns));) {
        erg_total folded = *oldest;
        free(oldest->key);
        memmove(oldest, oldest + 1,
                (size_t)(self->totals + --self->total_count - oldest) * sizeof *oldest);
        erg_total *rest = find(self, folded.by, erg__missing(ERG_GONE));
        if (!rest)
            return;
        rest->gpu_uj += folded.gpu_uj;
        rest->cpu_uj += folded.cpu_uj;
        rest->gpu_status = settle(rest->gpu_status, folded.gpu_status);
        rest->cpu_status = settle(rest->cpu_status, folded.cpu_status);
        rest->is_partial = rest->is_partial || folded.is_partial;
    }
}

/* What was booked in the monitor's first second counts once that second is over. */
static erg_value in_joules(uint64_t uj, erg_status status, bool settled)
{
    return status == ERG_OK || (status == ERG_TOO_SOON && settled) ? erg__real((double)uj / 1e6)
                                                                   : erg__missing(status);
}

static void add_row(const erg_total *total, erg_frame *frame)
{
    bool settled = erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_ELAPSED].real >= 1 && !total->processes;
    erg_value gpu_j = in_joules(total->gpu_uj, total->gpu_status, settled);
    const erg_value row[ERG_TOTALS_WIDTH] = {
        [ERG_TOTAL_BY] = erg__text(kinds[total->by].name),
        [ERG_TOTAL_KEY] = {total->key_status, .text = total->name},
        [ERG_TOTAL_ID] = {total->key_status, .text = total->key},
        [ERG_TOTAL_PROCESSES] = erg__integer(total->processes),
        [ERG_TOTAL_GPU_POWER] = total->power_w,
        [ERG_TOTAL_GPU_ENERGY] = gpu_j,
        [ERG_TOTAL_PARTIAL] = erg__known(gpu_j) ? erg__integer(total->is_partial) : gpu_j,
        [ERG_TOTAL_CPU_ENERGY] = in_joules(total->cpu_uj, total->cpu_status, settled),
    };
    erg__frame_copy_row(frame, ERG_TOTALS, row);
}

void erg__add_totals(erg_attribution *self, erg_frame *frame)
{
    for (size_t i = 0; i < self->total_count; i++) {
        self->totals[i].processes = 0;
        self->totals[i].power_w = erg__real(0);
    }
    for (size_t i = 0; i < erg__rows(frame, ERG_PROCESSES); i++) {
        const erg_value *process = erg__row(frame, ERG_PROCESSES, i);
        for (int by = 0; by < (int)ERG_LENGTH(kinds); by++) {
            erg_value name = process[kinds[by].shown], id = process[kinds[by].id];
            if (!erg__known(name) && !kinds[by].counts_unknown)
                continue;
            id = erg__known(id) ? id : name;
            erg_total *total = find(self, by, erg__known(id) ? id : erg__missing(ERG_HIDDEN));
            if (!total)
                continue;
            erg__copy_text(total->name, sizeof total->name, erg__known(name) ? name.text : "");
            book(total, process, &self->bookings[i], frame->at_ns);
        }
    }
    fold_the_long_gone(self, frame->at_ns);
    for (size_t i = 0; i < self->total_count; i++)
        add_row(&self->totals[i], frame);
}

void erg__totals_free(erg_attribution *self)
{
    for (size_t i = 0; i < self->total_count; i++)
        free(self->totals[i].key);
    free(self->totals);
}
