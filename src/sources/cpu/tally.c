#include "sources/cpu/tally.h"

#include <string.h>

#define MOST_WATTS 1000 /* that a die draws */
#define SHORTEST_PERIOD_NS (20 * ERG_NS_PER_MS)
#define LONGEST_PERIOD_NS ERG_NS_PER_S
#define HARMLESS_GAP_NS (30 * ERG_NS_PER_S)
#define FROZEN_NS (5 * ERG_NS_PER_S)
#define STALE_NS (4 * ERG_NS_PER_S)
#define HICCUP_NS (250 * ERG_NS_PER_MS)

static double quickest_wrap_ns(const erg_cpu_channel *channel)
{
    return (double)channel->range_uj * 1e3 / MOST_WATTS;
}

int64_t erg__cpu_wrap_period_ns(const erg_cpu_channels *channels)
{
    int64_t period_ns = 0;
    for (size_t i = 0; i < channels->count; i++) {
        const erg_cpu_channel *channel = &channels->list[i];
        if (!channel->range_uj || channel->uj.status != ERG_OK)
            continue;
        double wanted_ns = quickest_wrap_ns(channel) / 4;
        if (!period_ns)
            period_ns = LONGEST_PERIOD_NS;
        if (wanted_ns < (double)period_ns)
            period_ns = wanted_ns > SHORTEST_PERIOD_NS ? (int64_t)wanted_ns : SHORTEST_PERIOD_NS;
    }
    return period_ns;
}

/* A restart that passed for a wrap would add up to a whole range. A rise gets more credit. */
static bool is_possible(uint64_t uj, int64_t since_ns, bool fell)
{
    double most_j = fell ? MOST_WATTS * erg__seconds(since_ns + HICCUP_NS)
                         : 10 * MOST_WATTS * erg__seconds(since_ns + STALE_NS);
    return (double)uj / 1e6 <= most_j;
}

/* False where we cannot know: the counter restarted or leapt, or had the time to wrap unseen. */
static bool growth(const erg_channel_memory *memory, const erg_cpu_channel *channel, uint64_t *uj)
{
    erg_counter before = memory->last, after = channel->uj;
    int64_t gap_ns = after.at_ns - before.at_ns;
    if (channel->range_uj && gap_ns > HARMLESS_GAP_NS && (double)gap_ns > quickest_wrap_ns(channel))
        return false;
    bool fell = after.count < before.count;
    uint64_t grown_uj = after.count - before.count + (fell ? channel->range_uj : 0);
    if ((fell && before.count > channel->range_uj) ||
        !is_possible(grown_uj, after.at_ns - memory->changed_ns, fell))
        return false;
    *uj = grown_uj;
    return true;
}

/* Adds a channel's news to its part, and returns the channel's status. */
static erg_status add_channel(erg_part_tally *part, erg_channel_memory *memory,
                              const erg_cpu_channel *channel, int64_t step_ns, bool slept)
{
    erg_counter now = channel->uj;
    if (now.status != ERG_OK)
        return now.status;
    uint64_t grown_uj = 0;
    bool first = memory->last.status != ERG_OK;
    if (first ? part->whole.status == ERG_OK : slept || !growth(memory, channel, &grown_uj))
        part->broken = true;
    part->uj += grown_uj;
    memory->moved = memory->moved || grown_uj > 0;
    if (first || now.count != memory->last.count)
        memory->changed_ns = now.at_ns;
    memory->last = now;

    int64_t still_ns = now.at_ns - memory->changed_ns;
    if (still_ns > (memory->moved ? FROZEN_NS : step_ns)) {
        part->frozen = true;
        return memory->moved ? ERG_STALLED : ERG_UNSUPPORTED;
    }
    return first || memory->moved ? ERG_OK : ERG_TOO_SOON;
}

static void add_part(erg_cpu_tally *tally, erg_part_tally *part, int package, erg_cpu_part kind,
                     const erg_cpu_channels *channels, bool slept)
{
    bool any = false;
    int64_t at_ns = 0;
    part->status = ERG_OK;
    part->frozen = false;
    for (size_t i = 0; i < channels->count; i++) {
        const erg_cpu_channel *channel = &channels->list[i];
        if (channel->part != kind || channel->package != package)
            continue;
        erg_status status =
            add_channel(part, &tally->channels[i], channel, channels->step_ns, slept);
        if (status != ERG_OK && (part->status == ERG_OK || part->status == ERG_TOO_SOON))
            part->status = status;
        at_ns = !any || channel->uj.at_ns > at_ns ? channel->uj.at_ns : at_ns;
        any = true;
    }
    if (!any)
        part->status = part->whole.status == ERG_OK ? ERG_LOST : ERG_UNSUPPORTED;
    /* Between two steps of the counter there is no news, which is not the same as no power. */
    int64_t least_ns = part->uj == part->whole.count ? channels->step_ns : 0;
    if (part->status == ERG_OK &&
        (part->whole.status != ERG_OK || at_ns - part->whole.at_ns > least_ns))
        part->whole = (erg_counter){ERG_OK, part->uj, at_ns};
}

static bool add_package(erg_cpu_tally *tally, int package)
{
    size_t at = 0;
    while (at < tally->count && tally->packages[at].package < package)
        at++;
    if (at < tally->count && tally->packages[at].package == package)
        return true;
    if (tally->count == ERG_MAX_PACKAGES)
        return false;
    memmove(&tally->packages[at + 1], &tally->packages[at],
            (tally->count++ - at) * sizeof *tally->packages);
    memset(&tally->packages[at], 0, sizeof *tally->packages);
    tally->packages[at].package = package;
    return true;
}

void erg__cpu_tally_add(erg_cpu_tally *tally, const erg_cpu_channels *channels, bool slept)
{
    tally->source = channels->source;
    tally->whole_host = channels->whole_host;
    tally->notice = channels->notice;
    for (size_t i = 0; i < channels->count; i++)
        if (channels->list[i].part != ERG_PART_APART &&
            !add_package(tally, channels->list[i].package))
            erg__notice_set(&tally->notice, ERG_UNSUPPORTED,
                            "CPU energy is incomplete: only %d packages are shown.",
                            ERG_MAX_PACKAGES);
    for (size_t i = 0; i < tally->count; i++) {
        int package = tally->packages[i].package;
        add_part(tally, &tally->packages[i].energy, package, ERG_PART_PACKAGE, channels, slept);
        add_part(tally, &tally->packages[i].dram, package, ERG_PART_DRAM, channels, slept);
    }
}

static erg_counter report_part(erg_part_tally *part, int64_t now_ns, erg_notice *notice)
{
    erg_counter counter = part->whole;
    int64_t age_ns = now_ns - counter.at_ns;
    /* The count before still held at its own time, so it bridges a slow start or one bad reading.
     */
    bool bridged = counter.status == ERG_OK && (part->status == ERG_TOO_SOON ||
                                                (part->status == ERG_FAILED && age_ns < HICCUP_NS));
    counter.status = bridged ? ERG_OK : part->status;
    if (counter.status == ERG_OK && part->broken) {
        part->broken = false;
        counter.status = ERG_LOST;
        erg__notice_set(notice, ERG_LOST,
                        "Some CPU energy went uncounted: the counter restarted, the machine slept, "
                        "or this program was stopped for long.");
    } else if (counter.status == ERG_OK && age_ns > STALE_NS) {
        counter.status = ERG_STALLED;
        erg__notice_set(notice, ERG_STALLED, "CPU energy is missing: its sensor does not answer.");
    }
    return counter;
}

void erg__cpu_tally_report(erg_cpu_tally *tally, int64_t now_ns, erg_cpu_sample *into)
{
    into->source = tally->source;
    into->whole_host = tally->whole_host;
    into->count = tally->count;
    into->notice = tally->notice;
    bool all_known = tally->count > 0;
    for (size_t i = 0; i < tally->count; i++) {
        erg_part_tally *energy = &tally->packages[i].energy, *dram = &tally->packages[i].dram;
        erg_package_sample *package = &into->packages[i];
        package->package = tally->packages[i].package;
        package->energy_uj = report_part(energy, now_ns, &into->notice);
        package->dram_uj = report_part(dram, now_ns, &into->notice);
        all_known = all_known && package->energy_uj.status == ERG_OK &&
                    (package->dram_uj.status == ERG_OK || dram->status == ERG_UNSUPPORTED);
        /* Many CPUs show a DRAM counter that they do not drive, which is not worth a notice. */
        if (energy->frozen && into->notice.status == ERG_UNREAD)
            erg__notice_set(&into->notice, energy->status,
                            "There is no CPU energy: the counter of package %d does not move, as "
                            "in many virtual machines.",
                            package->package);
    }
    if (all_known && into->notice.status == ERG_FAILED)
        into->notice.status = ERG_UNREAD;
}
