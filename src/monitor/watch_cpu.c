/* A watch's CPU rate. Every reader adds to one trail of readings and looks back along it, so that
 * none is left with the moment since another asked. */
#include "monitor/watch.h"
#include "os/fork.h"
#include "os/os.h"

/* Another process's clock may be a scheduler tick behind, which is then a few percent. */
#define LEAST_WINDOW_NS (100 * ERG_NS_PER_MS)

enum { BUSY, IDLE, MAX_TRIES = 5 };

/* The lock holds its holder's generation. A forked child thus knows one that was taken by a
 * thread of its parent, takes it over, and drops what that thread may have half written. */
static void lock(erg_watch *watch)
{
    const uint64_t ours = erg__os_generation() + 1;
    for (;; uv_sleep(1)) {
        uint64_t holder = atomic_load(&watch->holder);
        if (holder == ours || !atomic_compare_exchange_strong(&watch->holder, &holder, ours))
            continue;
        if (holder != 0)
            watch->trails[BUSY].count = watch->trails[IDLE].count = 0;
        return;
    }
}

typedef struct {
    erg_status status;
    erg_counter from[2], to[2]; /* a process has only the first of each */
    int count;
} stretch;

/* The counters are read under the lock, so that they reach the trail in order. */
static stretch follow(erg_watch *watch)
{
    stretch found = {.count = watch->of_host ? 2 : 1};
    erg_vitals vitals = {.cpu_step_ns = 0};
    erg_host_sample host;
    lock(watch);
    if (watch->of_host) {
        found.status = erg__watch_read_host(true, &host);
        found.to[BUSY] = host.cpu_busy;
        found.to[IDLE] = host.cpu_idle;
    } else {
        found.status = erg__watch_vitals(watch, ERG_VITAL_CPU_TIME, &vitals);
        found.to[BUSY] = (erg_counter){vitals.figure.status, (uint64_t)vitals.figure.integer,
                                       erg__os_monotonic_ns()};
    }
    found.status = found.status == ERG_OK ? found.to[BUSY].status : found.status;
    for (int i = 0; found.status == ERG_OK && i < found.count; i++)
        found.from[i] =
            erg__trail_follow(&watch->trails[i], found.to[i], (uint64_t)vitals.cpu_step_ns);
    atomic_store(&watch->holder, 0);
    return found;
}

void erg__watch_mark_cpu(erg_watch *watch)
{
    follow(watch);
}

static int64_t lacking_ns(const stretch *found)
{
    int64_t gap_ns = erg__os_sample_gap_ns(), lacking = 0;
    int64_t window_ns = gap_ns > LEAST_WINDOW_NS ? gap_ns : LEAST_WINDOW_NS;
    for (int i = 0; i < found->count; i++) {
        bool begun = found->from[i].status == ERG_OK;
        int64_t rest_ns = window_ns - (begun ? found->to[i].at_ns - found->from[i].at_ns : 0);
        lacking = rest_ns > lacking ? rest_ns : lacking;
    }
    return lacking;
}

static double rate(const stretch *found, int which)
{
    erg_counter from = found->from[which], to = found->to[which];
    return (double)(to.count - from.count) / (double)(to.at_ns - from.at_ns);
}

erg_value erg__watch_cpu_percent(erg_watch *watch)
{
    for (int try = 0; try < MAX_TRIES; try++) {
        stretch found = follow(watch);
        if (found.status != ERG_OK)
            return erg__missing(found.status);
        int64_t wait_ns = lacking_ns(&found);
        if (wait_ns > 0) {
            uv_sleep((unsigned)(wait_ns / ERG_NS_PER_MS) + 1);
            continue;
        }
        double busy = rate(&found, BUSY), whole = watch->of_host ? busy + rate(&found, IDLE) : 1;
        return whole > 0 ? erg__real(100 * busy / whole) : erg__missing(ERG_TOO_SOON);
    }
    return erg__missing(ERG_TOO_SOON);
}
