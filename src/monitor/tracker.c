#include "monitor/tracker.h"

#include "core/family.h"

#include <stdlib.h>

typedef struct erg_listing {
    const erg_claim *claim;
    bool current; /* not merely what a GPU said before it fell silent */
    bool computes;
} listing;

typedef struct erg_tracked {
    erg_claim claim;
    erg_status status; /* ok: `process` is open, and `order` is there */
    const char *why;
    erg_process process;
    erg_order *order;
    bool ended;
} tracked;

static int by_claim_current_first(const void *left, const void *right)
{
    const listing *a = left, *b = right;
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
            tracker->listings[count++] = (listing){&gpu->clients[j].claim, gpu->state == ERG_OK,
                                                   erg__computes(&gpu->clients[j])};
    }
    if (!ERG_RESERVE(tracker->listings, tracker->listing_capacity, count + tracker->kin.count))
        return SIZE_MAX;
    listing *listings = tracker->listings;
    for (size_t i = 0; i < tracker->kin.count; i++)
        listings[count++] = (listing){&tracker->kin.claims[i], true, false};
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
        machine->close_process(machine, &entry->process);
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
static void open_claim(erg_machine *machine, tracked *entry)
{
    tracked found = {.claim = entry->claim};
    found.status = machine->open_process(machine, &found.claim, &found.process, &found.why);
    if (found.status == ERG_OK && !(found.order = erg__order_new(&found.process))) {
        release(machine, &found);
        found.status = ERG_FAILED;
    }
    if (found.status == ERG_GONE && entry->status == ERG_OK)
        return;
    release(machine, entry);
    *entry = found;
}

static void read_counters(erg_machine *machine, tracked *entry, bool clocks_only,
                          erg_process_sample *into)
{
    *into = (erg_process_sample){entry->claim, entry->status, entry->why, entry->process.place,
                                 .pid = entry->claim.pid};
    if (entry->status != ERG_OK)
        return;
    into->pid = entry->process.pid;
    into->start_boot_ns = entry->process.start_boot_ns;
    into->birth = entry->process.birth;
    if (entry->ended)
        into->counters.cpu_ns.status = into->counters.rss_bytes.status = ERG_GONE;
    else
        machine->read_process(machine, &entry->process, clocks_only, &into->counters);
    entry->ended = into->counters.cpu_ns.status == ERG_GONE;
}

static void follow(erg_machine *machine, bool current, tracked *entry, bool clocks_only,
                   erg_process_sample *into)
{
    read_counters(machine, entry, clocks_only, into);
    if (current && (entry->status != ERG_OK || entry->ended)) {
        open_claim(machine, entry);
        read_counters(machine, entry, clocks_only, into);
    }
}

static bool read_all(erg_tracker *tracker, const erg_gpu_sample *const *gpus, size_t gpu_count,
                     bool clocks_only)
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
        follow(machine, listed->current, now[kept], clocks_only, &tracker->samples[kept]);
        tracker->samples[kept++].computes = listed->computes;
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
            (!tracker->tracked[i]->ended && now_ns - order->placed_ns >= order->pause_ns))
            erg__order_place(&tracker->describers, order, now_ns);
    }
    erg__describers_run(&tracker->describers);
    erg__find_launchers(tracker->samples, tracker->count);
}

int64_t erg__tracker_read(erg_tracker *tracker, const erg_gpu_sample *const *gpus, size_t gpu_count,
                          bool clocks_only, bool whole_tree)
{
    /* Who the kin are shows only once the others have been read, and at the start a launcher's
     * children only once it has. Mostly they are as before. */
    for (int searches = tracker->kin.count == 0 && whole_tree ? 2 : 1;; searches--) {
        if (!read_all(tracker, gpus, gpu_count, clocks_only))
            return 0;
        int64_t read_ns = erg__os_monotonic_ns();
        describe_all(tracker);
        if (searches > 0 && !erg__kin_find(&tracker->kin, tracker->describers.machine,
                                           tracker->samples, tracker->count, whole_tree))
            return 0;
        if (searches == 0 || !tracker->kin.changed)
            return read_ns;
    }
}

void erg__tracker_close(erg_tracker *tracker)
{
    uv_mutex_lock(&tracker->describers.crew->lock);
    for (size_t i = 0; i < tracker->count; i++)
        discard(tracker->describers.machine, tracker->tracked[i]);
    uv_mutex_unlock(&tracker->describers.crew->lock);
    erg__describers_close(&tracker->describers);
    erg__kin_free(&tracker->kin);
    free(tracker->samples);
    free(tracker->tracked);
    free(tracker->spare);
    free(tracker->listings);
}
