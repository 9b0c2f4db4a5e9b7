/* The CPU packages' rows. Their energy above idle is split by each process's share of the host's
 * busy time; what programs without a GPU use stays unattributed. */
#include "model/energy/attribution.h"
#include "model/parts.h"

enum { CPU_ACCOUNT = -1, RESTING_PERCENT = 2 };

/* The counters move about once a millisecond. */
#define POWER_WINDOW_NS (40 * ERG_NS_PER_MS)

_Static_assert(ERG_CPU_UNATTRIBUTED_ENERGY == ERG_CPU_ENERGY + 3, "as erg__ledger_put has them");

static void follow_power(erg_package_memory *memory, const erg_package_sample *package)
{
    const erg_counter counters[] = {package->energy_uj, package->dram_uj};
    for (size_t i = 0; i < ERG_LENGTH(counters); i++) {
        erg_counter from = memory->rate_from_uj[i];
        if (erg__too_close(from, counters[i], POWER_WINDOW_NS))
            continue;
        erg_value used_uj = erg__growth(from, counters[i]);
        if (erg__known(used_uj) && used_uj.integer == 0)
            used_uj = erg__missing(ERG_TOO_SOON);
        memory->power_w[i] = erg__known(used_uj)
                                 ? erg__real((double)used_uj.integer * 1e3 /
                                             (double)(counters[i].at_ns - from.at_ns))
                                 : used_uj;
        /* A counter that has not moved yet gets a longer window. */
        if (erg__known(used_uj) || from.status != ERG_OK || counters[i].count != from.count)
            memory->rate_from_uj[i] = counters[i];
    }
}

/* Why the packages' energy cannot be split now, or ok. */
static erg_status can_split(const erg_cpu_sample *cpu, const erg_value *host)
{
    if (cpu->count == 0)
        return cpu->notice.status == ERG_UNREAD ? ERG_UNSUPPORTED : cpu->notice.status;
    if (cpu->whole_host)
        return ERG_UNSUPPORTED;
    for (size_t i = 0; i < cpu->count; i++)
        if (cpu->packages[i].energy_uj.status != ERG_OK)
            return cpu->packages[i].energy_uj.status;
    return erg__known(host[ERG_HOST_CPU]) ? host[ERG_HOST_CPU_COUNT].status
                                          : host[ERG_HOST_CPU].status;
}

static erg_work work_of(const erg_cpu_sample *cpu, const erg_value *host)
{
    if (cpu->whole_host || !erg__known(host[ERG_HOST_CPU]))
        return ERG_UNKNOWN_WORK;
    return host[ERG_HOST_CPU].real < RESTING_PERCENT ? ERG_PAUSED : ERG_WORKING;
}

/* In percent of one CPU. The host's figure is coarser than the processes', and may be less. */
static double find_busy_percent(erg_attribution *self, const erg_frame *frame, erg_status status)
{
    double listed = 0;
    for (size_t i = 0; i < erg__rows(frame, ERG_PROCESSES); i++) {
        const erg_value *process = erg__row(frame, ERG_PROCESSES, i);
        erg__account(self, process, CPU_ACCOUNT, frame->at_ns, &self->bookings[i].is_first);
        if (self->bookings[i].is_first && erg__known(process[ERG_PROCESS_CPU]))
            listed += process[ERG_PROCESS_CPU].real;
    }
    const erg_value *host = erg__row(frame, ERG_HOST, 0);
    double all =
        status == ERG_OK ? host[ERG_HOST_CPU].real * (double)host[ERG_HOST_CPU_COUNT].integer : 0;
    return all > listed ? all : listed;
}

static uint64_t take_share(erg_attribution *self, size_t count, const uint64_t *active_uj,
                           uint64_t *left_uj, double share)
{
    uint64_t sum_uj = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t uj = (uint64_t)((double)active_uj[i] * share);
        uj = uj < left_uj[i] ? uj : left_uj[i];
        left_uj[i] -= uj;
        self->packages[i].ledger.process_uj += uj;
        sum_uj += uj;
    }
    return sum_uj;
}

static void give_shares(erg_attribution *self, const erg_cpu_sample *cpu, const uint64_t *active_uj,
                        erg_frame *frame)
{
    erg_status status = can_split(cpu, erg__row(frame, ERG_HOST, 0));
    double busy_percent = find_busy_percent(self, frame, status);
    uint64_t left_uj[ERG_MAX_PACKAGES];
    for (size_t i = 0; i < cpu->count; i++)
        left_uj[i] = active_uj[i];

    for (size_t i = 0; i < erg__rows(frame, ERG_PROCESSES); i++) {
        erg_value *process = erg__edit_row(frame, ERG_PROCESSES, i);
        erg_account *account = erg__account(self, process, CPU_ACCOUNT, frame->at_ns, NULL);
        struct erg_booking *booking = &self->bookings[i];
        erg_status own = status == ERG_OK ? process[ERG_PROCESS_CPU].status : status;
        if (own == ERG_OK && booking->is_first && busy_percent > 0)
            booking->cpu_uj = take_share(self, cpu->count, active_uj, left_uj,
                                         process[ERG_PROCESS_CPU].real / busy_percent);
        account->uj += booking->cpu_uj;
        account->has_share = account->has_share || own == ERG_OK;
        booking->cpu_status = own == ERG_OK ? self->packages[0].ledger.status : own;
        process[ERG_PROCESS_CPU_ENERGY] =
            account->has_share ? erg__ledger_j(&self->packages[0].ledger, account->uj)
                               : erg__missing(own);
    }
}

static void add_row(const erg_package_memory *memory, const erg_cpu_sample *cpu, size_t index,
                    erg_frame *frame)
{
    erg_value *row = erg__frame_add_row(frame, ERG_CPUS);
    row[ERG_CPU_PACKAGE] = erg__integer(cpu->packages[index].package);
    row[ERG_CPU_SOURCE] = erg__text(cpu->source);
    row[ERG_CPU_WHOLE_HOST] = erg__integer(cpu->whole_host);
    row[ERG_CPU_POWER] = memory->power_w[0];
    row[ERG_CPU_DRAM_POWER] = memory->power_w[1];
    row[ERG_CPU_DRAM_ENERGY] = erg__ledger_j(&memory->dram, memory->dram.total_uj);
    erg__ledger_put(&memory->ledger, &row[ERG_CPU_ENERGY]);
    if (memory->ledger.lacks_a_stretch)
        erg__frame_add_notice(frame, cpu->source, ERG_LOST, -1,
                              "CPU package %d: Its energy may lack a stretch of time, in which its "
                              "counter stood still or was reset.",
                              cpu->packages[index].package);
    erg_status unknown = cpu->whole_host ? ERG_UNSUPPORTED : ERG_TOO_SOON;
    row[ERG_CPU_IDLE_POWER] =
        erg__known(memory->ledger.idle_w)
            ? memory->ledger.idle_w
            : erg__missing(erg__known(memory->power_w[0]) ? unknown : memory->power_w[0].status);
}

/* What an APU's processes were given as GPU energy is the packages' too, and is not given again. */
static void withhold(uint64_t uj, uint64_t *active_uj, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t taken_uj = uj < active_uj[i] ? uj : active_uj[i];
        active_uj[i] -= taken_uj;
        uj -= taken_uj;
    }
}

void erg__attribute_cpus(erg_attribution *self, const erg_sample *sample, erg_frame *frame)
{
    static const erg_cpu_sample none;
    const erg_cpu_sample *cpu = sample->cpu ? sample->cpu : &none;
    uint64_t active_uj[ERG_MAX_PACKAGES];
    for (size_t i = 0; i < cpu->count; i++) {
        erg_package_memory *memory = &self->packages[i];
        follow_power(memory, &cpu->packages[i]);
        if (!frame)
            continue;
        /* The power is made from the counter, so it is nothing to fall back on. */
        const erg_value no_power = erg__missing(ERG_UNSUPPORTED);
        erg__ledger_watch_idle(&memory->ledger, work_of(cpu, erg__row(frame, ERG_HOST, 0)),
                               memory->power_w[0], no_power, frame->at_ns);
        active_uj[i] =
            erg__ledger_step(&memory->ledger, cpu->packages[i].energy_uj, no_power, frame->at_ns);
        erg_status reading = cpu->packages[i].energy_uj.status;
        memory->ledger.lacks_a_stretch |= reading == ERG_LOST || reading == ERG_STALLED;
        erg__ledger_step(&memory->dram, cpu->packages[i].dram_uj, no_power, frame->at_ns);
    }
    if (!frame)
        return;
    withhold(self->given_with_gpus_uj, active_uj, cpu->count);
    give_shares(self, cpu, active_uj, frame);
    for (size_t i = 0; i < cpu->count; i++)
        add_row(&self->packages[i], cpu, i, frame);
    if (cpu->is_wanted && cpu->notice.status != ERG_UNREAD)
        erg__frame_add_notice(frame, cpu->source, cpu->notice.status, -1, "%s",
                              cpu->notice.message);
}
