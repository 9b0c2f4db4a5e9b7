#include "monitor/tracker.h"

#include "core/family.h"

#include <stdlib.h>

/* Reading its memory is half of what a process costs. This many are read in every sample. */
enum { PROCESSES_PER_TURN = 128 };

/* What one pass over the processes reads. */
typedef struct {
    int64_t boot_ns;
    bool clocks_only;
    bool newcomers_only; /* the others were read a moment ago */
    uint64_t turn, turns;
} pass;

typedef struct erg_listing {
    const erg_claim *claim;
    uint32_t pid; /* the claim's, at hand for sorting */
    bool current; /* not merely what a GPU said before it fell silent */
    bool computes;
} listing;

typedef struct erg_tracked {
    erg_claim claim;
    erg_status status; /* ok: `order` is there, and its process open */
    erg_place place;
    const char *why;
    erg_order *order;
    erg_process_counters counters;
    int64_t memory_boot_ns; /* when that was last read */
} tracked;

static bool has_ended(const tracked *entry)
{
    return entry->counters.cpu_ns.status == ERG_GONE;
}

static int by_claim_current_first(const void *left, const void *right)
{
    const listing *a = left, *b = right;
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    int order = erg__claim_order(a->claim, b->claim);
    order = order ? order : b->current - a->current;
    /* NVML's word needs the stricter check, so that is the one that is kept. */
    return order ? order : a->claim->witness - b->claim->witness;
}

static size_t gather(erg_tracker *tracker, const erg_gpu_sample *const *gpus, size_t gpu_count)
{
    size_t count = 0, unique = 0;
    for (size_t i = 0; i < gpu_count; i++) {
        const erg_gpu_sample *gpu = gpus[i];
        if (!ERG_RESERVE(tracker->listings, tracker->listing_capacity, count + gpu->client_count))
            return SIZE_MAX;
        for (size_t j = 0; j < gpu->client_count; j++)
            tracker->listings[count++] =
                (listing){&gpu->clients[j].claim, gpu->clients[j].claim.pid, gpu->state == ERG_OK,
                          erg__computes(&gpu->clients[j])};
    }
    if (!ERG_RESERVE(tracker->listings, tracker->listing_capacity, count + tracker->kin.count))
        return SIZE_MAX;
    listing *listings = tracker->listings;
    for (size_t i = 0; i < tracker->kin.count; i++)
        listings[count++] =
            (listing){&tracker->kin.claims[i], tracker->kin.claims[i].pid, true, false};
    if (count > 1)
        qsort(listings, count, sizeof *listings, by_claim_current_first);
    for (size_t i = 0; i < count; i++) {
        if (unique == 0 || erg__claim_order(listings[unique - 1].claim, listings[i].claim) != 0)
            listings[unique++] = listings[i];
        listings[unique - 1].computes |= listings[i].computes;
    }
    return unique;
}

static void release(erg_machine *machine, tracked *entry)
{
    if (entry->status == ERG_OK)
        machine->close_process(machine, &entry->order->process);
    erg__order_cancel(entry->order);
    entry->order = NULL;
    entry->status = ERG_GONE;
}

static tracked *create(const erg_claim *claim)
{
    tracked *entry = malloc(sizeof *entry);
    if (entry)
        *entry = (tracked){.claim = *claim, .status = ERG_GONE};
    return entry;
}

static void discard(erg_machine *machine, tracked *entry)
{
    release(machine, entry);
    free(entry);
}

/* Opens whatever the claim means now, and keeps the ended process if that is nothing. */
static void open_claim(erg_machine *machine, tracked *entry, int64_t boot_ns)
{
    tracked found = {.claim = entry->claim};
    erg_process process = {0};
    found.status = machine->open_process(machine, &found.claim, &process, &found.why);
    found.place = process.place;
    if (found.status == ERG_OK &&
        !(found.order = erg__order_new(&process, boot_ns - process.start_boot_ns))) {
        machine->close_process(machine, &process);
        found.status = ERG_FAILED;
    }
    if (found.status == ERG_GONE && entry->status == ERG_OK)
        return;
    release(machine, entry);
    *entry = found;
}

/* Out of its turn a process keeps its figure of memory, unless its clock is not the one we knew,
 * or we have been held up. */
static void read_counters(erg_machine *machine, tracked *entry, const pass *now)
{
    if (entry->status != ERG_OK || has_ended(entry))
        return;
    erg_process_counters before = entry->counters, *after = &entry->counters;
    bool skips = !now->clocks_only && erg__known(before.rss_bytes) &&
                 now->boot_ns - entry->memory_boot_ns < ERG_LONGEST_ROUND_OF_TURNS_NS &&
                 (entry->claim.pid + now->turn) % now->turns != 0;
    *after = (erg_process_counters){0};
    machine->read_process(machine, &entry->order->process, now->clocks_only || skips, after);
    if (skips && after->rss_bytes.status == ERG_UNREAD) {
        if (after->cpu_ns.status == ERG_OK && after->cpu_ns.count >= before.cpu_ns.count) {
            after->rss_bytes = before.rss_bytes;
            return;
        }
        machine->read_process(machine, &entry->order->process, false, after);
    }
    entry->memory_boot_ns = now->boot_ns;
}

static void follow(erg_machine *machine, bool current, tracked *entry, const pass *now)
{
    if (has_ended(entry))
        entry->counters =
            (erg_process_counters){.cpu_ns.status = ERG_GONE, .rss_bytes.status = ERG_GONE};
    read_counters(machine, entry, now);
    if (current && (entry->status != ERG_OK || has_ended(entry))) {
        open_claim(machine, entry, now->boot_ns);
        read_counters(machine, entry, now);
    }
}

static erg_process_sample sample_of(const tracked *entry, bool computes)
{
    erg_process_sample sample = {entry->claim, entry->status,    entry->why,
                                 entry->place, entry->claim.pid, .computes = computes};
    if (entry->status == ERG_OK) {
        const erg_process *process = &entry->order->process;
        sample.pid = process->pid;
        sample.start_boot_ns = process->start_boot_ns;
        sample.birth = process->birth;
        sample.counters = entry->counters;
    }
    return sample;
}

static bool read_all(erg_tracker *tracker, const erg_gpu_sample *const *gpus, size_t gpu_count,
                     const pass *reading)
{
    size_t count = gather(tracker, gpus, gpu_count);
    if (count == SIZE_MAX ||
        !erg__reserve(&tracker->spare, &tracker->spare_capacity, count, sizeof(void *)) ||
        !ERG_RESERVE(tracker->samples, tracker->sample_capacity, count))
        return false;

    erg_machine *machine = tracker->describers.machine;
    tracked **earlier = tracker->tracked, **now = tracker->spare;
    size_t old = 0, kept = 0;
    for (const listing *listed = tracker->listings; listed < tracker->listings + count; listed++) {
        while (old < tracker->count && erg__claim_order(&earlier[old]->claim, listed->claim) < 0)
            discard(machine, earlier[old++]);
        bool found =
            old < tracker->count && erg__claim_order(&earlier[old]->claim, listed->claim) == 0;
        now[kept] = found ? earlier[old++] : create(listed->claim);
        if (!now[kept])
            continue;
        if (!found || !reading->newcomers_only)
            follow(machine, listed->current, now[kept], reading);
        tracker->samples[kept] = sample_of(now[kept], listed->computes);
        kept++;
    }
    while (old < tracker->count)
        discard(machine, earlier[old++]);

    size_t capacity = tracker->spare_capacity;
    tracker->spare = earlier;
    tracker->spare_capacity = tracker->tracked_capacity;
    tracker->tracked = now;
    tracker->tracked_capacity = capacity;
    tracker->count = kept;
    return kept == count;
}

static void describe_all(erg_tracker *tracker)
{
    int64_t now_ns = erg__os_monotonic_ns();
    for (size_t i = 0; i < tracker->count; i++) {
        erg_order *order = tracker->tracked[i]->order;
        if (!order)
            continue;
        tracker->samples[i].description = &order->description;
        if (erg__described(&order->description, ERG_PROCESS_USER).status == ERG_STALLED ||
            (!has_ended(tracker->tracked[i]) && now_ns - order->placed_ns >= order->pause_ns))
            erg__order_place(&tracker->describers, order, now_ns);
    }
    erg__describers_run(&tracker->describers);
    erg__find_launchers(tracker->samples, tracker->count);
}

int64_t erg__tracker_read(erg_tracker *tracker, const erg_gpu_sample *const *gpus, size_t gpu_count,
                          bool clocks_only, bool whole_tree)
{
    erg_machine *machine = tracker->describers.machine;
    uint64_t turns = (tracker->count + PROCESSES_PER_TURN - 1) / PROCESSES_PER_TURN;
    turns = turns < tracker->most_turns ? turns : tracker->most_turns;
    pass reading = {machine->now(machine).boot_ns, clocks_only, false, tracker->samples_taken++,
                    turns > 0 ? turns : 1};

    /* Who the kin are shows only once the others have been read, and at the start a launcher's
     * children only once it has. Mostly they are as before. */
    for (int searches = tracker->kin.count == 0 && whole_tree ? 2 : 1;; searches--) {
        if (!read_all(tracker, gpus, gpu_count, &reading))
            return 0;
        reading.newcomers_only = true;
        int64_t read_ns = erg__os_monotonic_ns();
        describe_all(tracker);
        if (searches > 0 &&
            !erg__kin_find(&tracker->kin, machine, tracker->samples, tracker->count, whole_tree))
            return 0;
        if (searches == 0 || !tracker->kin.changed)
            return read_ns;
    }
}

void erg__tracker_stop(erg_tracker *tracker)
{
    for (size_t i = 0; i < tracker->count; i++)
        discard(tracker->describers.machine, tracker->tracked[i]);
    erg__describers_stop(&tracker->describers);
    erg__kin_free(&tracker->kin);
    free(tracker->samples);
    free(tracker->tracked);
    free(tracker->spare);
    free(tracker->listings);
}
