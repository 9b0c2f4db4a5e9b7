#include "monitor/tracker.h"

#include <stdlib.h>

#define REDESCRIBE_NS (5 * ERG_NS_PER_S)

typedef struct erg_claim {
    uint32_t pid;
    bool ours;    /* the number is one of our own namespace */
    bool current; /* not merely what a GPU said before it fell silent */
} claim;

typedef struct erg_tracked {
    uint32_t pid;
    erg_status status; /* ok: `process` is open, and `order` is there */
    erg_process process;
    erg_order *order;
    bool ended;
} tracked;

static int by_pid_best_first(const void *left, const void *right)
{
    const claim *a = left, *b = right;
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    /* One GPU that means another process by the number makes it doubtful for all. */
    return a->ours != b->ours ? a->ours - b->ours : b->current - a->current;
}

static size_t gather_claims(erg_tracker *tracker, const erg_gpu_sample *const *gpus,
                            size_t gpu_count)
{
    size_t count = 0, unique = 0;
    for (size_t i = 0; i < gpu_count; i++) {
        const erg_gpu_sample *gpu = gpus[i];
        if (!ERG_RESERVE(tracker->claims, tracker->claim_capacity, count + gpu->client_count))
            return SIZE_MAX;
        for (size_t j = 0; j < gpu->client_count; j++)
            tracker->claims[count++] =
                (claim){gpu->clients[j].pid, gpu->pid_space == ERG_PIDS_OURS, gpu->state == ERG_OK};
    }
    if (count > 1)
        qsort(tracker->claims, count, sizeof *tracker->claims, by_pid_best_first);
    for (size_t i = 0; i < count; i++)
        if (unique == 0 || tracker->claims[unique - 1].pid != tracker->claims[i].pid)
            tracker->claims[unique++] = tracker->claims[i];
    return unique;
}

static void release(erg_machine *machine, tracked *entry)
{
    if (entry->status == ERG_OK)
        machine->close_process(machine, &entry->process);
    erg__order_cancel(entry->order);
    *entry = (tracked){.pid = entry->pid, .status = ERG_GONE};
}

/* Opens whatever has the number now, and keeps the ended process if nothing does. */
static void open_claim(erg_machine *machine, tracked *entry)
{
    tracked found = {.pid = entry->pid};
    found.status = machine->open_process(machine, found.pid, &found.process);
    if (found.status == ERG_OK && !(found.order = erg__order_new(&found.process))) {
        release(machine, &found);
        found.status = ERG_FAILED;
    }
    if (found.status != ERG_OK && entry->status == ERG_OK)
        return;
    release(machine, entry);
    *entry = found;
}

static void read_counters(erg_machine *machine, tracked *entry, bool clocks_only,
                          erg_process_sample *into)
{
    *into = (erg_process_sample){.pid = entry->pid, .status = entry->status};
    if (entry->status != ERG_OK)
        return;
    into->start_boot_ns = entry->process.start_boot_ns;
    into->cpu_ns.status = into->rss_bytes.status = ERG_GONE;
    if (!entry->ended)
        machine->read_process(machine, &entry->process, clocks_only, &into->cpu_ns,
                              &into->rss_bytes);
    entry->ended = into->cpu_ns.status == ERG_GONE;
}

static void follow(erg_machine *machine, claim claimed, tracked *entry, bool clocks_only,
                   erg_process_sample *into)
{
    if (!claimed.ours) {
        release(machine, entry);
        entry->status = ERG_HIDDEN;
    }
    read_counters(machine, entry, clocks_only, into);
    bool vacant = entry->status != ERG_OK || entry->ended;
    if (vacant && claimed.ours && claimed.current) {
        open_claim(machine, entry);
        read_counters(machine, entry, clocks_only, into);
    }
}

bool erg__tracker_read(erg_tracker *tracker, const erg_gpu_sample *const *gpus, size_t gpu_count,
                       bool clocks_only)
{
    size_t count = gather_claims(tracker, gpus, gpu_count);
    if (count == SIZE_MAX || !ERG_RESERVE(tracker->spare, tracker->spare_capacity, count) ||
        !ERG_RESERVE(tracker->samples, tracker->sample_capacity, count))
        return false;

    erg_machine *machine = tracker->describers.machine;
    tracked *earlier = tracker->tracked, *now = tracker->spare;
    size_t old = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t pid = tracker->claims[i].pid;
        while (old < tracker->count && earlier[old].pid < pid)
            release(machine, &earlier[old++]);
        bool found = old < tracker->count && earlier[old].pid == pid;
        now[i] = found ? earlier[old++] : (tracked){.pid = pid, .status = ERG_GONE};
        follow(machine, tracker->claims[i], &now[i], clocks_only, &tracker->samples[i]);
    }
    while (old < tracker->count)
        release(machine, &earlier[old++]);

    size_t capacity = tracker->spare_capacity;
    tracker->spare = earlier;
    tracker->spare_capacity = tracker->tracked_capacity;
    tracker->tracked = now;
    tracker->tracked_capacity = capacity;
    tracker->count = count;
    return true;
}

static void put_description(const tracked *entry, erg_process_sample *into)
{
    const erg_description *known = &entry->order->description;
    if (entry->order->status != ERG_OK) {
        erg_status reason = entry->order->status;
        into->ppid = erg__integer(entry->process.ppid);
        into->name = erg__text(entry->process.name);
        into->command = into->user = erg__missing(reason == ERG_UNREAD ? ERG_STALLED : reason);
        return;
    }
    into->ppid = erg__integer(known->ppid);
    into->name = erg__text(known->name);
    into->command = (erg_value){known->command_status, .text = erg__buffer_text(&known->command)};
    into->user = (erg_value){known->user_status, .text = known->user};
}

void erg__tracker_describe(erg_tracker *tracker)
{
    int64_t now_ns = erg__os_monotonic_ns();
    for (size_t i = 0; i < tracker->count; i++) {
        erg_order *order = tracker->tracked[i].order;
        if (order && (order->status == ERG_UNREAD ||
                      (!tracker->tracked[i].ended && now_ns - order->placed_ns >= REDESCRIBE_NS)))
            erg__order_place(&tracker->describers, order, now_ns);
    }
    erg__describers_run(&tracker->describers);
    for (size_t i = 0; i < tracker->count; i++)
        if (tracker->tracked[i].order)
            put_description(&tracker->tracked[i], &tracker->samples[i]);
}

void erg__tracker_close(erg_tracker *tracker)
{
    uv_mutex_lock(&tracker->describers.crew->lock);
    for (size_t i = 0; i < tracker->count; i++)
        release(tracker->describers.machine, &tracker->tracked[i]);
    uv_mutex_unlock(&tracker->describers.crew->lock);
    erg__describers_close(&tracker->describers);
    free(tracker->samples);
    free(tracker->tracked);
    free(tracker->spare);
    free(tracker->claims);
}
