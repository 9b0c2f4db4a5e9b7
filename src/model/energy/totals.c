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

static int compare_totals(const erg_total *a, const erg_total *b)
{
    return compare(a, b->by, (erg_value){b->key_status, .text = b->key});
}

/* Among the first `count`, which are in order; or NULL. */
static erg_total *find(const erg_attribution *self, size_t count, int by, erg_value key)
{
    size_t low = 0, high = count;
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
    return NULL;
}

/* Unread where the process is in no total of that kind. */
static erg_value key_of(const erg_value *process, int by)
{
    erg_value name = process[kinds[by].shown], id = process[kinds[by].id];
    if (!erg__known(name) && !kinds[by].counts_unknown)
        return erg__missing(ERG_UNREAD);
    return erg__known(id) ? id : erg__known(name) ? name : erg__missing(ERG_HIDDEN);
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

static int by_key_oldest_first(const void *left, const void *right)
{
    const erg_total *a = left, *b = right;
    int order = compare_totals(a, b);
    return order ? order : (a->seen_ns > b->seen_ns) - (a->seen_ns < b->seen_ns);
}

/* Puts them in order, and makes one of those that have the same key. */
static void merge(erg_attribution *self)
{
    size_t kept = 0;
    qsort(self->totals, self->total_count, sizeof *self->totals, by_key_oldest_first);
    for (size_t i = 0; i < self->total_count; i++) {
        const erg_total *part = &self->totals[i];
        if (kept == 0 || compare_totals(&self->totals[kept - 1], part) != 0) {
            self->totals[kept++] = *part;
            continue;
        }
        erg_total *sum = &self->totals[kept - 1];
        sum->gpu_uj += part->gpu_uj;
        sum->cpu_uj += part->cpu_uj;
        sum->gpu_status = settle(sum->gpu_status, part->gpu_status);
        sum->cpu_status = settle(sum->cpu_status, part->cpu_status);
        sum->is_partial = sum->is_partial || part->is_partial;
        free(part->key);
    }
    self->total_count = kept;
}

static bool append(erg_attribution *self, int by, erg_value key)
{
    const char *text = erg__known(key) ? key.text : "";
    char *copy = malloc(strlen(text) + 1);
    if (!copy || !ERG_RESERVE(self->totals, self->total_capacity, self->total_count + 1)) {
        free(copy);
        return false;
    }
    self->totals[self->total_count++] =
        (erg_total){by, memcpy(copy, text, strlen(text) + 1), .key_status = key.status,
                    .power_w = erg__real(0)};
    return true;
}

/* Opens all of that kind that the frame lacks at once: to put each in its place would take the
 * square of their number. */
static void open_totals(erg_attribution *self, const erg_frame *frame, int by)
{
    size_t earlier = self->total_count;
    for (size_t i = 0; i < erg__rows(frame, ERG_PROCESSES) && !self->failed; i++) {
        erg_value key = key_of(erg__row(frame, ERG_PROCESSES, i), by);
        bool repeats = self->total_count > earlier &&
                       compare(&self->totals[self->total_count - 1], by, key) == 0;
        if (key.status != ERG_UNREAD && !repeats && !find(self, earlier, by, key))
            self->failed = !append(self, by, key);
    }
    if (self->total_count > earlier)
        merge(self);
}

static bool has_ended(const erg_total *total, int64_t now_ns)
{
    return total->seen_ns != now_ns && total->key_status == ERG_OK;
}

static int by_oldest_first(const void *left, const void *right)
{
    const erg_total *a = left, *b = right;
    return a->seen_ns != b->seen_ns ? (a->seen_ns < b->seen_ns ? -1 : 1) : compare_totals(a, b);
}

static void fold_the_long_gone(erg_attribution *self, int64_t now_ns)
{
    size_t ended = 0;
    for (size_t i = 0; i < self->total_count; i++)
        ended += has_ended(&self->totals[i], now_ns);
    if (ended <= MAX_ENDED)
        return;
    qsort(self->totals, self->total_count, sizeof *self->totals, by_oldest_first);
    for (erg_total *total = self->totals; ended > MAX_ENDED; total++) {
        if (has_ended(total, now_ns)) {
            total->key_status = ERG_GONE;
            ended--;
        }
    }
    merge(self);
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
            erg_value name = process[kinds[by].shown], key = key_of(process, by);
            if (key.status == ERG_UNREAD)
                continue;
            erg_total *total = find(self, self->total_count, by, key);
            if (!total) {
                open_totals(self, frame, by);
                total = find(self, self->total_count, by, key);
            }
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
