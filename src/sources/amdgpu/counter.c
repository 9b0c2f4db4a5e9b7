#include "sources/amdgpu/counter.h"

#include "core/arithmetic.h"

#define UNITS_PER_J 65536.0
#define NARROW_RANGE (UINT64_C(1) << 32)
#define MOST_WATTS 1000.0 /* of the cards whose counter is narrow */

/* The verdict is in before the monitor, after a second, settles on a method. */
#define SHORTEST_TRIAL_NS (80 * ERG_NS_PER_MS)
#define LONGEST_TRIAL_NS (700 * ERG_NS_PER_MS)
#define STILL_NS (3 * ERG_NS_PER_S)

/* Power is sampled, and lags. A wrong unit is off by 15 times or more. */
#define TOLERANCE 1.5

static erg_counter in_microjoules(uint64_t count, int64_t now_ns)
{
    /* 10^6 / 2^16 is 15625 / 1024. */
    return (erg_counter){ERG_OK, (count >> 10) * 15625 + (count & 1023) * 15625 / 1024, now_ns};
}

/* A fall that is no wrap is a reset, and is passed on as one. */
static uint64_t unfold(erg_amd_counter *self, uint64_t count, int64_t now_ns)
{
    if (count < self->last) {
        double gained_j = (double)(count + NARROW_RANGE - self->last) / UNITS_PER_J;
        bool has_wrapped = self->last < NARROW_RANGE &&
                           gained_j <= MOST_WATTS * (erg__seconds(now_ns - self->moved_ns) + 0.1);
        self->wrapped = has_wrapped ? self->wrapped + NARROW_RANGE : 0;
    }
    self->moved_ns = count != self->last ? now_ns : self->moved_ns;
    self->last = count;
    return self->wrapped + count;
}

static void judge(erg_amd_counter *self, uint64_t count, double watts, int64_t now_ns)
{
    int64_t passed_ns = now_ns - self->began_ns;
    self->least_w = erg__smaller(self->least_w, watts);
    self->most_w = erg__larger(self->most_w, watts);
    if (passed_ns < SHORTEST_TRIAL_NS)
        return;
    double mean_w = (double)(count - self->first) / UNITS_PER_J / erg__seconds(passed_ns);
    if (count > self->first && mean_w >= self->least_w / TOLERANCE &&
        mean_w <= self->most_w * TOLERANCE)
        self->verdict = ERG_BELIEVED;
    else if (passed_ns >= LONGEST_TRIAL_NS)
        self->verdict = ERG_DISBELIEVED;
}

erg_counter erg__amd_counter_take(erg_amd_counter *counter, erg_value reading, erg_value power_w,
                                  int64_t now_ns)
{
    bool is_believed = counter->verdict == ERG_BELIEVED;
    if (!erg__known(reading))
        return (erg_counter){.status = reading.status};
    if (counter->verdict == ERG_DISBELIEVED || (!is_believed && reading.integer == 0))
        return (erg_counter){.status = ERG_UNSUPPORTED};
    if (!is_believed && !erg__known(power_w))
        return (erg_counter){.status = power_w.status};

    uint64_t count = unfold(counter, (uint64_t)reading.integer, now_ns);
    if (counter->verdict == ERG_UNTRIED)
        *counter = (erg_amd_counter){
            ERG_ON_TRIAL,       .last = count,           .first = count,        .began_ns = now_ns,
            .moved_ns = now_ns, .least_w = power_w.real, .most_w = power_w.real};
    else if (!is_believed)
        judge(counter, count, power_w.real, now_ns);

    if (counter->verdict == ERG_DISBELIEVED)
        return (erg_counter){.status = ERG_UNSUPPORTED};
    if (counter->verdict == ERG_ON_TRIAL)
        return in_microjoules(counter->first, now_ns);
    return now_ns - counter->moved_ns > STILL_NS ? (erg_counter){.status = ERG_FAILED}
                                                 : in_microjoules(count, now_ns);
}
