#include "model/energy/ledger.h"

/* A counter moves about every 100 ms, so over much less than a second the error passes a tenth.
 * A little under, or the second frame of a one-second monitor would miss it half the time. */
#define SHORTEST_NS (950 * ERG_NS_PER_MS)

/* A power reading can be a one-second mean, and so still show work that has ended. */
#define AT_REST_NS (2 * ERG_NS_PER_S)

/* A card at rest draws a tenth to a third of its limit, and most cards at work over half. */
#define LOW_SHARE_OF_LIMIT 0.45

/* How far a stepping counter can lag behind the clock. */
#define LAG_S 0.25

void erg__ledger_watch_idle(erg_ledger *ledger, erg_work work, erg_value power_w, erg_value limit_w,
                            int64_t now_ns)
{
    bool resting = work == ERG_PAUSED || work == ERG_VACANT;
    if (resting && !ledger->resting)
        ledger->resting_since_ns = now_ns;
    ledger->resting = resting;
    if (!erg__known(power_w))
        return;
    if (erg__known(ledger->idle_w)) {
        ledger->idle_w = power_w.real < ledger->idle_w.real ? power_w : ledger->idle_w;
        return;
    }
    /* Readings far apart can all fall into pauses, and then only the draw gives the work away. */
    bool is_low = erg__known(limit_w) && power_w.real <= LOW_SHARE_OF_LIMIT * limit_w.real;
    bool has_lasted = resting && now_ns - ledger->resting_since_ns >= AT_REST_NS;
    if (work == ERG_VACANT ? is_low || has_lasted : has_lasted && (is_low || !erg__known(limit_w)))
        ledger->idle_w = power_w;
}

static uint64_t count(erg_ledger *ledger, erg_counter counter_uj)
{
    if (counter_uj.status != ERG_OK)
        return 0;
    erg_counter last = ledger->last_uj;
    ledger->last_uj = counter_uj;
    if (last.status != ERG_OK)
        return 0;
    /* A count that falls was started again. Nobody knows from where, so that step adds nothing. */
    if (counter_uj.count < last.count)
        ledger->lacks_a_stretch = ledger->withheld = true;
    return counter_uj.count < last.count ? 0 : counter_uj.count - last.count;
}

/* A reading is a mean over the time before it, so it stands for the interval that it ends. */
static double integrate(const erg_ledger *ledger, erg_value power_w, double passed_s)
{
    return erg__known(power_w) && ledger->was_read ? power_w.real * passed_s * 1e6 : 0;
}

/* Until the counter has moved, both ways are kept open: some cards have one that never does. */
static uint64_t decide(erg_ledger *ledger, erg_counter counter_uj, double integrated_uj,
                       int64_t now_ns)
{
    ledger->undecided_uj += integrated_uj;
    if (ledger->last_uj.status != ERG_OK)
        ledger->before_counter_uj = ledger->undecided_uj;
    uint64_t counted_uj = count(ledger, counter_uj);
    if (counted_uj > 0) {
        ledger->method = ERG_COUNTED;
        return counted_uj + (uint64_t)ledger->before_counter_uj;
    }
    if (now_ns - ledger->started_ns < SHORTEST_NS || ledger->undecided_uj == 0)
        return 0;
    ledger->method = ERG_INTEGRATED;
    return (uint64_t)ledger->undecided_uj;
}

static erg_status status_of(const erg_ledger *ledger, erg_status counter, erg_status power,
                            int64_t now_ns)
{
    erg_status reading = ledger->method == ERG_INTEGRATED ? power : counter;
    if (ledger->method == ERG_UNDECIDED && power == ERG_OK)
        reading = ERG_OK;
    if (reading != ERG_OK)
        return reading;
    if (now_ns - ledger->started_ns < SHORTEST_NS)
        return ERG_TOO_SOON;
    return ledger->method == ERG_UNDECIDED ? ERG_FAILED : ERG_OK;
}

/* What a lagging counter has not shown yet is owed to idle, or its next step would seem work. */
static uint64_t book_idle(erg_ledger *ledger, uint64_t gained_uj, double passed_s)
{
    if (!erg__known(ledger->idle_w))
        return 0;
    ledger->idle_owed_uj += ledger->idle_w.real * passed_s * 1e6;
    if (ledger->method == ERG_UNDECIDED || (gained_uj == 0 && !ledger->was_read))
        return 0;
    uint64_t idle_uj =
        ledger->idle_owed_uj < (double)gained_uj ? (uint64_t)ledger->idle_owed_uj : gained_uj;
    double most_uj = ledger->idle_w.real * LAG_S * 1e6;
    ledger->idle_owed_uj -= (double)idle_uj;
    ledger->idle_owed_uj = ledger->idle_owed_uj < most_uj ? ledger->idle_owed_uj : most_uj;
    ledger->idle_uj += idle_uj;
    return idle_uj;
}

uint64_t erg__ledger_step(erg_ledger *ledger, erg_counter counter_uj, erg_value power_w,
                          int64_t now_ns)
{
    if (!ledger->started) {
        ledger->started = counter_uj.status == ERG_OK || erg__known(power_w);
        ledger->started_ns = ledger->last_ns = now_ns;
    }
    ledger->withheld = false;
    double passed_s = erg__seconds(now_ns - ledger->last_ns);
    double integrated_uj = integrate(ledger, power_w, passed_s);
    uint64_t gained_uj = (uint64_t)integrated_uj;
    if (ledger->method == ERG_UNDECIDED)
        gained_uj = decide(ledger, counter_uj, integrated_uj, now_ns);
    else if (ledger->method == ERG_COUNTED)
        gained_uj = count(ledger, counter_uj);
    else if (!erg__known(power_w) && power_w.status != ERG_ASLEEP)
        ledger->lacks_a_stretch = true;

    /* Only a counter keeps what was used in a pause. */
    ledger->lacks_a_stretch |= ledger->was_paused && ledger->method == ERG_INTEGRATED;

    bool follows_a_gap = !ledger->was_read;
    ledger->was_read = ledger->method == ERG_COUNTED ? counter_uj.status == ERG_OK
                       : ledger->method == ERG_INTEGRATED
                           ? erg__known(power_w)
                           : counter_uj.status == ERG_OK || erg__known(power_w);
    ledger->last_ns = now_ns;
    ledger->status = status_of(ledger, counter_uj.status, power_w.status, now_ns);
    ledger->total_uj += gained_uj;
    uint64_t active_uj = gained_uj - book_idle(ledger, gained_uj, passed_s);

    ledger->withheld = ledger->withheld || (ledger->method != ERG_UNDECIDED && follows_a_gap);

    /* Who worked while the device could not be read is not known. */
    return follows_a_gap ? 0 : active_uj;
}

void erg__ledger_pause(erg_ledger *ledger)
{
    ledger->was_read = ledger->resting = false;
    ledger->was_paused = ledger->started;
}

erg_value erg__ledger_j(const erg_ledger *ledger, uint64_t uj)
{
    return ledger->status == ERG_OK ? erg__real((double)uj / 1e6) : erg__missing(ledger->status);
}

void erg__ledger_put(const erg_ledger *ledger, erg_value *values)
{
    const uint64_t parts_uj[] = {ledger->total_uj, ledger->idle_uj, ledger->process_uj,
                                 ledger->total_uj - ledger->idle_uj - ledger->process_uj};
    for (size_t i = 0; i < ERG_LENGTH(parts_uj); i++)
        values[i] = erg__ledger_j(ledger, parts_uj[i]);
}
