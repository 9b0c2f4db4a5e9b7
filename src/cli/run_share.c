#include "cli/run_share.h"

#include "core/arithmetic.h"
#include "core/rows.h"
#include "core/text.h"
#include "os/os.h"

#include <stdlib.h>
#include <string.h>

/* One hiccup of the driver does not spoil a long run's estimate. */
#define MOST_UNKNOWN 0.05

enum { LAST, NOW };

/* ---- Whose process is it? ---- */

static uint64_t id_of(const erg_value *process)
{
    const char *id = erg__known(process[ERG_PROCESS_ID]) ? process[ERG_PROCESS_ID].text : "";
    return erg__hash(0, id, strlen(id));
}

static void remember(erg_share *self, const erg_value *process, bool ours)
{
    erg__index_put(&self->verdicts[NOW], id_of(process), ours);
}

static void turn_page(erg_share *self)
{
    erg_index spare = self->verdicts[LAST];
    self->verdicts[LAST] = self->verdicts[NOW];
    self->verdicts[NOW] = spare;
    erg__index_clear(&self->verdicts[NOW]);
}

/* 1, 0 or a reason. A newcomer whose PID cannot be matched here may well be the command's. */
static erg_value judge(const erg_share *self, const erg_value *process)
{
    size_t earlier = erg__index_find(&self->verdicts[LAST], id_of(process));
    if (earlier != ERG_NO_PLACE)
        return erg__integer((int64_t)earlier);
    if (self->rig->options->demo)
        return erg__missing(ERG_UNSUPPORTED);
    erg_value local = process[ERG_PROCESS_LOCAL];
    if (erg__known(local) && local.integer)
        return erg__os_runner_owns(self->runner, (uint32_t)process[ERG_PROCESS_PID].integer);
    if (erg__known(process[ERG_PROCESS_START_TIME])) /* it was found, and elsewhere */
        return erg__integer(false);
    return erg__missing(process[ERG_PROCESS_START_TIME].status == ERG_GONE ? ERG_GONE : ERG_HIDDEN);
}

bool erg__share_begin(erg_share *share, erg_rig *rig, erg_runner *runner)
{
    *share = (erg_share){.rig = rig, .runner = runner};
    share->parts = calloc(rig->part_count + 1, sizeof *share->parts);
    erg__rig_advance(rig);
    for (size_t i = 0; i < erg__rows(rig->frame, ERG_PROCESSES); i++)
        remember(share, erg__row(rig->frame, ERG_PROCESSES, i), false);
    turn_page(share);
    share->from_ns = erg__os_monotonic_ns();
    return share->parts != NULL;
}

void erg__share_free(erg_share *share)
{
    free(share->parts);
    erg__index_free(&share->verdicts[LAST]);
    erg__index_free(&share->verdicts[NOW]);
}

/* ---- Frame by frame ---- */

/* What is just starting or has just ended has no figure, and hides none. */
static bool hides(erg_status status)
{
    return status != ERG_OK && status != ERG_TOO_SOON && status != ERG_GONE;
}

static double above_idle_w(const erg_part_watch *watch, erg_value idle_w)
{
    return erg__larger(watch->last_w - (erg__known(idle_w) ? idle_w.real : 0), 0);
}

static bool see(erg_sight *sight, erg_status status, double seconds)
{
    if (status == ERG_OK) {
        sight->known_s += seconds;
        sight->frames++;
    } else if (hides(status)) {
        sight->unknown_s += seconds;
        sight->reason = status;
    }
    return status == ERG_OK;
}

static void add(erg_value *sum, erg_status status, double number)
{
    if (status != ERG_OK && (erg__known(*sum) || sum->status == ERG_GONE))
        *sum = erg__missing(status);
    else if (erg__known(*sum))
        sum->real += number;
}

typedef struct {
    erg_value power_w, memory_bytes;
    bool present;
} gpu_use;

static gpu_use use_of(erg_share *self, const erg_frame *frame, size_t gpu)
{
    gpu_use use = {erg__real(0), erg__real(0), false};
    erg_rows rows = erg__processes_on(frame, (int64_t)gpu);
    for (size_t i = rows.first; i < rows.end; i++) {
        const erg_value *process = erg__row(frame, ERG_PROCESSES, i);
        erg_value ours = judge(self, process);
        if (erg__known(ours))
            remember(self, process, ours.integer);
        if (erg__known(ours) && !ours.integer)
            continue;
        erg_value power_w = erg__known(ours) ? process[ERG_PROCESS_POWER] : ours;
        erg_value bytes = erg__known(ours) ? process[ERG_PROCESS_GPU_MEMORY] : ours;
        add(&use.power_w, power_w.status, power_w.real);
        add(&use.memory_bytes, bytes.status, (double)bytes.integer);
        use.present = use.present || erg__known(ours);
    }
    erg_status listed = erg__row(frame, ERG_GPUS, gpu)[ERG_GPU_PROCESS_COUNT].status;
    /* What the search for DRM clients may not inspect is other users', and so not the command. */
    if (listed == ERG_DENIED && erg__vendor_of(erg__row(frame, ERG_GPUS, gpu)) != ERG_NVIDIA)
        listed = ERG_OK;
    if (listed != ERG_OK && listed != ERG_ASLEEP)
        use.power_w = use.memory_bytes = erg__missing(listed);
    return use;
}

static erg_part *find_part(const erg_rig *rig, erg_part_kind kind, int64_t number)
{
    for (size_t i = 0; i < rig->part_count; i++)
        if (rig->parts[i].kind == kind && rig->parts[i].number == number)
            return &rig->parts[i];
    return NULL;
}

/* Returns the command's memory there. */
static double follow_gpu(erg_share *self, const erg_frame *frame, size_t gpu, double seconds)
{
    const erg_value *row = erg__row(frame, ERG_GPUS, gpu);
    erg_part *part = find_part(self->rig, ERG_PART_GPU, (int64_t)gpu);
    gpu_use use = use_of(self, frame, gpu);
    if (!part && use.present)
        erg__rig_note(
            self->rig, ERG_HIDDEN,
            "The command also used GPU %zu, which is not measured. --only chooses the GPUs.", gpu);
    if (!part)
        return 0;
    erg_part_watch *watch = &self->parts[part - self->rig->parts];
    watch->was_used = watch->was_used || use.present;
    watch->last_w = erg__known(row[ERG_GPU_POWER]) ? row[ERG_GPU_POWER].real : watch->last_w;
    part->idle_unknown =
        part->idle_unknown || (use.present && !erg__known(row[ERG_GPU_IDLE_POWER]));
    if (see(&watch->power_sight, use.power_w.status, seconds)) {
        watch->device_j += watch->last_w * seconds;
        watch->command_j += use.power_w.real * seconds;
        self->command_j += use.power_w.real * seconds;
    } else if (hides(use.power_w.status)) {
        /* An old reading does not show that it is still idle. */
        erg_value idle_w = erg__known(row[ERG_GPU_POWER]) ? row[ERG_GPU_IDLE_POWER] : erg__real(0);
        watch->unseen_j += above_idle_w(watch, idle_w) * seconds;
    }
    if (!see(&watch->memory_sight, use.memory_bytes.status, seconds))
        return 0;
    watch->peak_bytes = erg__larger(watch->peak_bytes, use.memory_bytes.real);
    return use.memory_bytes.real;
}

/* Here `command_j` gathers all that is above idle. The command's part of that is known at the end.
 */
static void follow_package(erg_share *self, const erg_value *row, double seconds)
{
    erg_part *part = find_part(self->rig, ERG_PART_CPU, row[ERG_CPU_PACKAGE].integer);
    if (!part)
        return;
    erg_part_watch *watch = &self->parts[part - self->rig->parts];
    erg_value idle_w = row[ERG_CPU_IDLE_POWER];
    if (erg__known(row[ERG_CPU_DRAM_POWER]))
        watch[1].last_w = row[ERG_CPU_DRAM_POWER].real;
    if (!see(&watch->power_sight, row[ERG_CPU_POWER].status, seconds))
        return;
    watch->last_w = row[ERG_CPU_POWER].real;
    watch->device_j += watch->last_w * seconds;
    watch->command_j += above_idle_w(watch, idle_w) * seconds;
    part->idle_unknown = part->idle_unknown || !erg__known(idle_w);
}

static erg_value mean_rate(erg_share *self, erg_rate_kind kind, int64_t length_ns)
{
    const erg_rates *rates = self->rig->options->rates[kind];
    int64_t lacking_ns;
    if (!rates || self->lacks_rate[kind])
        return erg__missing(rates ? ERG_UNSUPPORTED : ERG_NONE);
    erg_value rate = erg__rates_mean(rates, self->wall_ns - length_ns, self->wall_ns, &lacking_ns);
    if (erg__known(rate))
        return rate;
    self->lacks_rate[kind] = true;
    erg_buffer why = {0};
    erg__put_lacking_rate(&why, rates, lacking_ns);
    erg__rig_note(self->rig, ERG_UNSUPPORTED, "There is no %s, because %s.",
                  kind == ERG_PRICE ? "cost" : "CO2e", erg__buffer_text(&why));
    erg__buffer_free(&why);
    return rate;
}

/* Each stretch's rate weighs as much as the device drew then; with no reading, as its length. */
static void follow_rates(erg_share *self, int64_t to_ns)
{
    int64_t length_ns = to_ns > self->from_ns ? to_ns - self->from_ns : 0;
    self->wall_ns = erg__os_wall_ns() - (erg__os_monotonic_ns() - to_ns);
    self->from_ns += length_ns;
    const erg_value rates[] = {mean_rate(self, ERG_PRICE, length_ns),
                               mean_rate(self, ERG_CARBON, length_ns)};
    for (size_t i = 0; i < self->rig->part_count; i++) {
        erg_part_watch *watch = &self->parts[i];
        double weight = erg__larger(watch->last_w, 1e-3) * (double)(length_ns + 1);
        watch->weight += weight;
        for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
            watch->weighted_rates[kind] += erg__known(rates[kind]) ? weight * rates[kind].real : 0;
    }
}

void erg__share_follow(erg_share *share)
{
    const erg_frame *frame = share->rig->frame;
    const erg_value *host = erg__row(frame, ERG_HOST, 0);
    double seconds = erg__seconds(frame->at_ns - share->from_ns), bytes = 0;
    if (seconds <= 0)
        return;
    for (size_t gpu = 0; gpu < erg__rows(frame, ERG_GPUS); gpu++)
        bytes += follow_gpu(share, frame, gpu, seconds);
    share->peak_bytes = erg__larger(share->peak_bytes, bytes);
    turn_page(share);
    for (size_t i = 0; i < erg__rows(frame, ERG_CPUS); i++)
        follow_package(share, erg__row(frame, ERG_CPUS, i), seconds);
    erg_status busy = erg__known(host[ERG_HOST_CPU]) ? host[ERG_HOST_CPU_COUNT].status
                                                     : host[ERG_HOST_CPU].status;
    if (see(&share->host_sight, busy, seconds))
        share->host_cpu_s +=
            host[ERG_HOST_CPU].real / 100 * (double)host[ERG_HOST_CPU_COUNT].integer * seconds;
    follow_rates(share, frame->at_ns);
}

/* ---- The end ---- */

/* To say that the command was not there takes more frames than to have seen it. */
static erg_value if_seen(const erg_sight *sight, bool was_there, double number)
{
    if (sight->unknown_s > MOST_UNKNOWN * (sight->known_s + sight->unknown_s))
        return erg__missing(sight->reason);
    return sight->frames >= (was_there ? 1 : 2) ? erg__real(number) : erg__missing(ERG_TOO_SOON);
}

/* A stretch that is short beside the run may still hold most of the command's work on a GPU. */
static bool may_have_missed_much(const erg_share *self, const erg_part_watch *watch)
{
    double seen_j = watch->was_used ? watch->command_j : self->command_j;
    return watch->unseen_j > MOST_UNKNOWN * (seen_j + watch->unseen_j);
}

static erg_value peak_of(const erg_share *self, const erg_part_watch *watch)
{
    const erg_sight *sight = &watch->memory_sight;
    if (self->rig->options->demo)
        return erg__missing(ERG_UNSUPPORTED);
    if (sight->unknown_s > 0 && (self->peak_bytes == 0 || may_have_missed_much(self, watch)))
        return erg__missing(sight->reason);
    return if_seen(sight, watch->was_used, watch->peak_bytes);
}

static erg_value share_of(const erg_share *self, size_t i, const erg_run *run)
{
    const erg_part *part = &self->rig->parts[i];
    const erg_part_watch *watch = &self->parts[i];
    erg_value energy_j = run->parts[i].of[ERG_FIGURE_ENERGY];
    if (part->kind == ERG_PART_DRAM)
        return erg__missing(ERG_NONE);
    if (!erg__known(energy_j))
        return energy_j;
    if (self->rig->options->demo || (part->kind == ERG_PART_CPU && part->shared))
        return erg__missing(ERG_UNSUPPORTED);
    double joules = watch->device_j > 0 ? energy_j.real * watch->command_j / watch->device_j : 0;
    if (part->kind == ERG_PART_GPU)
        return may_have_missed_much(self, watch)
                   ? erg__missing(watch->power_sight.reason)
                   : if_seen(&watch->power_sight, watch->was_used, joules);

    erg_value own_s = run->ending.cpu_time_s,
              host_s = if_seen(&self->host_sight, false, self->host_cpu_s);
    if (!erg__known(own_s) || !erg__known(host_s))
        return erg__known(own_s) ? host_s : own_s;
    double busy_s =
        erg__larger(host_s.real * run->elapsed_s / self->host_sight.known_s, own_s.real);
    return if_seen(&watch->power_sight, false, busy_s > 0 ? joules * own_s.real / busy_s : 0);
}

static erg_value amount_of(const erg_share *self, size_t i, erg_rate_kind kind, erg_value energy_j)
{
    if (!self->rig->options->rates[kind] || self->lacks_rate[kind])
        return erg__missing(self->lacks_rate[kind] ? ERG_UNSUPPORTED : ERG_NONE);
    const erg_part_watch *watch = &self->parts[i];
    return erg__known(energy_j) ? erg__real(energy_j.real / ERG_J_PER_KWH *
                                            watch->weighted_rates[kind] / watch->weight)
                                : energy_j;
}

void erg__share_finish(erg_share *share, int64_t end_ns, erg_run *run)
{
    follow_rates(share, end_ns);
    erg_value *peak = &run->total.of[ERG_FIGURE_PEAK_MEMORY];
    *peak = erg__missing(share->rig->gpu_trouble ? share->rig->gpu_trouble : ERG_NONE);
    for (size_t i = 0; i < share->rig->part_count; i++) {
        const erg_part_watch *watch = &share->parts[i];
        erg_value *of = run->parts[i].of;
        of[ERG_FIGURE_SHARE] = share_of(share, i, run);
        of[ERG_FIGURE_COST] = amount_of(share, i, ERG_PRICE, of[ERG_FIGURE_ENERGY]);
        of[ERG_FIGURE_CO2E] = amount_of(share, i, ERG_CARBON, of[ERG_FIGURE_ENERGY]);
        erg_value *bytes = &of[ERG_FIGURE_PEAK_MEMORY];
        *bytes = erg__missing(ERG_NONE);
        if (share->rig->parts[i].kind != ERG_PART_GPU)
            continue;
        *bytes = peak_of(share, watch);
        if (!erg__is_reason(peak->status))
            *peak = erg__known(*bytes) ? erg__real(share->peak_bytes) : *bytes;
    }
}
