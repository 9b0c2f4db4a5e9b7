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

static int64_t window_ns(void)
{
    int64_t gap_ns = erg__os_sample_gap_ns();
    return gap_ns > LEAST_WINDOW_NS ? gap_ns : LEAST_WINDOW_NS;
}

/* A reading that we were held up in has no exact time, so it is taken again. */
static erg_counter read_cpu_time(const erg_watch *watch, int64_t *step_ns)
{
    erg_counter best = {.status = ERG_UNREAD};
    int64_t best_ns = INT64_MAX;
    for (int try = 0; try < MAX_TRIES && best_ns > window_ns() / 20; try++) {
        erg_vitals vitals;
        int64_t began_ns = erg__os_monotonic_ns();
        erg_status status = erg__watch_vitals(watch, ERG_VITAL_CPU_TIME, &vitals);
        int64_t took_ns = erg__os_monotonic_ns() - began_ns;
        if (status != ERG_OK || !erg__known(vitals.figure))
            return (erg_counter){.status = status == ERG_OK ? vitals.figure.status : status};
        *step_ns = vitals.cpu_step_ns;
        if (took_ns < best_ns) {
            best = (erg_counter){ERG_OK, (uint64_t)vitals.figure.integer, began_ns + took_ns / 2};
            best_ns = took_ns;
        }
    }
    return best;
}

/* The counters are read under the lock, so that they reach the trail in order. */
static stretch follow(erg_watch *watch)
{
    stretch found = {.count = watch->of_host ? 2 : 1};
    int64_t step_ns = 0;
    erg_host_sample host;
    lock(watch);
    if (!watch->of_host) {
        found.to[BUSY] = read_cpu_time(watch, &step_ns);
    } else if (erg__watch_read_host(true, &host) == ERG_OK) {
        found.to[BUSY] = host.cpu_busy;
        found.to[IDLE] = host.cpu_idle;
    } else {
        found.to[BUSY].status = ERG_FAILED;
    }
    found.status = found.to[BUSY].status;
    for (int i = 0; found.status == ERG_OK && i < found.count; i++)
        found.from[i] = erg__trail_follow(&watch->trails[i], found.to[i], (uint64_t)step_ns);
    atomic_store(&watch->holder, 0);
    return found;
}

void erg__watch_mark_cpu(erg_watch *watch)
{
    follow(watch);
}

static int64_t lacking_ns(const stretch *found)
{
    int64_t lacking = 0;
    for (int i = 0; i < found->count; i++) {
        bool begun = found->from[i].status == ERG_OK;
        int64_t rest_ns = window_ns() - (begun ? found->to[i].at_ns - found->from[i].at_ns : 0);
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
