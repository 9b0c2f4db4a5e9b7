/* The growth of a frame's running sums. The devices' counters rule: the processes never get more
 * than a device says they had, and what no row shows any longer is unattributed. */
#include "core/arithmetic.h"
#include "core/lateness.h"
#include "core/overlap.h"
#include "core/predicates.h"
#include "core/rows.h"
#include "report/usage_parts.h"

#include <stdlib.h>

const char *const erg__by_names[] = {"user", "job", "container", "command", "gpu"};
const char *const erg__part_names[] = {"process", "idle", "unattributed", "unseen"};
const char *const erg__device_names[] = {"gpu", "cpu", "dram"};

/* A process that is missing from some lists keeps its sums, so we must keep where they stood. */
enum { MAX_ABSENT = 4096 };

/* Sums that are each exact to a microjoule may differ by this from their total. */
#define SLACK_J 1e-3

enum { TOTAL, IDLE, PROCESSES, SUMS };

static const struct {
    erg_table_id table;
    int number, energy, sums, idle_power;
} kinds[ERG_DEVICE_KINDS] = {
    {ERG_GPUS, ERG_GPU_INDEX, ERG_GPU_ENERGY, SUMS, ERG_GPU_IDLE_POWER},
    {ERG_CPUS, ERG_CPU_PACKAGE, ERG_CPU_ENERGY, SUMS, ERG_CPU_IDLE_POWER},
    {ERG_CPUS, ERG_CPU_PACKAGE, ERG_CPU_DRAM_ENERGY, 1, -1},
};

typedef struct {
    double sums_j[SUMS], gains_j[SUMS], counter_j;
    bool lacks_a_start;  /* we came in while it could not be read */
    bool is_in_packages; /* it stays so: a package that is unread for a while makes that up */
} device_memory;

typedef struct {
    uint64_t step; /* the last that had it */
    double sum_j;
    erg_value gain_j;
    size_t rows;
    bool was_partial;
} process_memory;

static void *recall(erg_usage *self, erg_keys *keys, size_t size)
{
    void *item = self->key.failed ? NULL : erg__keyed(keys, self->key.data, self->key.length, size);
    self->failed = self->failed || !item;
    erg__buffer_clear(&self->key);
    return item;
}

static device_memory *recall_device(erg_usage *self, erg_device_kind kind, const erg_value *row)
{
    erg__put(&self->key, erg__device_names[kind]);
    erg__put_integer(&self->key, row[kinds[kind].number].integer);
    return recall(self, &self->devices, sizeof(device_memory));
}

static process_memory *recall_process(erg_usage *self, const erg_value *row, bool on_its_gpu)
{
    erg__put(&self->key, erg__known(row[ERG_PROCESS_ID]) ? row[ERG_PROCESS_ID].text : "?");
    for (int id = ERG_PROCESS_GPU; on_its_gpu && id <= ERG_PROCESS_INSTANCE; id++) {
        erg__put_char(&self->key, ' ');
        erg__put_integer(&self->key, erg__known(row[id]) ? row[id].integer : -1);
    }
    return recall(self, &self->processes, sizeof(process_memory));
}

/* What is too soon comes with a later frame, and what sleeps draws next to nothing. */
static bool is_unread(erg_value energy_j)
{
    return !erg__known(energy_j) && energy_j.status != ERG_TOO_SOON &&
           energy_j.status != ERG_ASLEEP;
}

static void follow_device(const erg_usage *self, device_memory *memory, const erg_value *sums_j,
                          int count)
{
    bool known = erg__known(sums_j[TOTAL]);
    for (int i = 0; i < count; i++) {
        double sum_j = known && erg__known(sums_j[i]) ? sums_j[i].real : memory->sums_j[i];
        memory->gains_j[i] = memory->lacks_a_start ? 0 : erg__larger(sum_j - memory->sums_j[i], 0);
        memory->sums_j[i] = sum_j;
    }
    double *gains_j = memory->gains_j;
    gains_j[IDLE] = erg__smaller(gains_j[IDLE], gains_j[TOTAL]);
    gains_j[PROCESSES] = erg__smaller(gains_j[PROCESSES], gains_j[TOTAL] - gains_j[IDLE]);
    bool came_in_late = self->steps == 1 && self->elapsed_s > 0;
    bool has_just_begun = sums_j[TOTAL].status == ERG_TOO_SOON;
    memory->lacks_a_start = !known && !has_just_begun && (memory->lacks_a_start || came_in_late);
}

/* Returns its idle use, which the unattributed one follows. */
static erg_use *add_device(erg_usage *self, erg_device_kind kind, const erg_value *row,
                           device_memory *memory)
{
    const erg_value *sums_j = &row[kinds[kind].energy];
    bool counts = erg__known(sums_j[TOTAL]) && !memory->lacks_a_start;
    bool unread = is_unread(sums_j[TOTAL]) || memory->lacks_a_start;
    if (kind == ERG_DEVICE_DRAM && sums_j[TOTAL].status == ERG_UNSUPPORTED)
        unread = false; /* most packages have no such sensor */
    if (kind == ERG_DEVICE_GPU && erg__is_word(row[ERG_GPU_ENERGY_METHOD], "integrated"))
        unread = unread || self->is_late; /* only a counter keeps what nobody saw */
    follow_device(self, memory, sums_j, kinds[kind].sums);
    if (kind == ERG_DEVICE_GPU && erg__known(row[ERG_GPU_ENERGY_COUNTER])) {
        unread = unread || row[ERG_GPU_ENERGY_COUNTER].real < memory->counter_j;
        memory->counter_j = row[ERG_GPU_ENERGY_COUNTER].real;
    }

    erg_use *idle = &self->uses[self->count], *rest = idle + 1;
    erg_part last = kind == ERG_DEVICE_GPU ? ERG_PART_UNSEEN : ERG_PART_UNATTRIBUTED;
    for (erg_part part = ERG_PART_IDLE; part <= last; part++)
        self->uses[self->count++] =
            (erg_use){part, kind, (int)row[kinds[kind].number].integer, .device_row = row};
    erg_value length_s = erg__real(erg__seconds(self->length_ns));
    if (unread)
        rest->amounts[ERG_UNREAD_S] = length_s;
    if (counts)
        rest->amounts[kind] = erg__real(memory->gains_j[TOTAL] - memory->gains_j[IDLE]);
    if (counts && kinds[kind].idle_power >= 0) {
        idle->amounts[kind] = erg__real(memory->gains_j[IDLE]);
        if (!erg__known(row[kinds[kind].idle_power]))
            idle->amounts[ERG_UNREAD_S] = length_s;
    }
    return idle;
}

/* A gain beyond what all processes had is an old sum that we had not seen, not new energy. */
static void follow_process(erg_usage *self, process_memory *memory, erg_value sum_j, double most_j)
{
    memory->step = self->steps;
    memory->gain_j = sum_j;
    if (!erg__known(sum_j))
        return;
    double gain_j = sum_j.real - memory->sum_j;
    memory->gain_j.real = gain_j > 0 && gain_j <= most_j + SLACK_J ? gain_j : 0;
    memory->sum_j = sum_j.real;
}

/* Returns what they have together, which is at most `most_j`. */
static double limit(erg_use *uses, size_t count, erg_amount amount, double most_j)
{
    erg_value sum_j = erg__real(0);
    for (size_t i = 0; i < count; i++)
        erg__add_amount(&sum_j, uses[i].amounts[amount], 1);
    for (size_t i = 0; sum_j.real > most_j && i < count; i++)
        if (erg__known(uses[i].amounts[amount]))
            uses[i].amounts[amount].real *= most_j / sum_j.real;
    return erg__smaller(sum_j.real, most_j);
}

static void take_from(erg_value *rest_j, double given_j)
{
    if (erg__known(*rest_j))
        rest_j->real = erg__larger(rest_j->real - given_j, 0);
}

static void give_gpu_energy(erg_usage *self, erg_use *use, double most_j)
{
    const erg_value *row = use->process_row;
    process_memory *memory = recall_process(self, row, true);
    if (!memory)
        return;
    follow_process(self, memory, row[ERG_PROCESS_ENERGY], most_j);
    bool unshared = erg__is_word(use->device_row[ERG_GPU_ATTRIBUTION], "none");
    bool partial = erg__is_true(row[ERG_PROCESS_ENERGY_PARTIAL]);
    if (!unshared || (erg__known(memory->gain_j) && memory->gain_j.real > 0))
        use->amounts[ERG_GPU_J] = memory->gain_j;
    if (unshared || self->is_late || is_unread(row[ERG_PROCESS_ENERGY]) ||
        (partial && !memory->was_partial))
        use->amounts[ERG_UNREAD_S] = erg__real(erg__seconds(self->length_ns));
    memory->was_partial = memory->was_partial || partial;
}

static void add_gpu(erg_usage *self, const erg_frame *frame, const erg_value *row)
{
    device_memory *memory = recall_device(self, ERG_DEVICE_GPU, row);
    if (!memory)
        return;
    erg_use *idle = add_device(self, ERG_DEVICE_GPU, row, memory);
    erg_rows own = erg__processes_on(frame, idle->device);
    erg_gpu_uses uses = {self->uses + own.first, own.end - own.first, idle, idle + 1, idle + 2};
    for (erg_use *use = self->uses + own.first; use < self->uses + own.end; use++) {
        use->device_row = row;
        give_gpu_energy(self, use, memory->gains_j[PROCESSES]);
    }
    take_from(&uses.unattributed->amounts[ERG_GPU_J],
              limit(uses.processes, uses.process_count, ERG_GPU_J, memory->gains_j[PROCESSES]));
    memory->is_in_packages = memory->is_in_packages || erg__is_in_packages(frame, row);
    if (memory->is_in_packages)
        erg__leave_to_packages(&uses);
    if (self->is_late)
        uses.unseen->amounts[ERG_GPU_S] = erg__real(erg__seconds(self->length_ns));
    else
        erg__share_gpu_time(&uses, frame, erg__seconds(self->length_ns));
}

static double give_cpu_energy(erg_usage *self, size_t count, double most_j)
{
    for (size_t i = 0; i < count; i++) {
        const erg_value *row = self->uses[i].process_row;
        process_memory *memory = recall_process(self, row, false);
        if (memory && memory->step != self->steps) {
            follow_process(self, memory, row[ERG_PROCESS_CPU_ENERGY], most_j);
            memory->rows = 0;
        }
        if (memory)
            memory->rows++;
    }
    for (size_t i = 0; i < count; i++) {
        const process_memory *memory = recall_process(self, self->uses[i].process_row, false);
        if (memory && memory->rows > 0)
            erg__add_amount(&self->uses[i].amounts[ERG_CPU_J], memory->gain_j,
                            1 / (double)memory->rows);
    }
    return limit(self->uses, count, ERG_CPU_J, most_j);
}

/* A process's CPU energy is one sum for all packages, so each gives up its part of that. */
static void add_cpus(erg_usage *self, const erg_frame *frame)
{
    size_t first = self->count, packages = erg__rows(frame, ERG_CPUS);
    double most_j = 0;
    for (erg_device_kind kind = ERG_DEVICE_CPU; kind <= ERG_DEVICE_DRAM; kind++) {
        for (size_t i = 0; i < packages; i++) {
            device_memory *memory = recall_device(self, kind, erg__row(frame, ERG_CPUS, i));
            if (!memory)
                return;
            add_device(self, kind, erg__row(frame, ERG_CPUS, i), memory);
            most_j += memory->gains_j[PROCESSES];
        }
    }
    double given_j = packages ? give_cpu_energy(self, erg__rows(frame, ERG_PROCESSES), most_j) : 0;
    for (size_t i = 0; given_j > 0 && i < packages; i++) {
        erg_use *rest = &self->uses[first + 2 * i + 1];
        const device_memory *memory = recall_device(self, ERG_DEVICE_CPU, rest->device_row);
        if (memory)
            take_from(&rest->amounts[ERG_CPU_J], given_j * memory->gains_j[PROCESSES] / most_j);
    }
}

static bool is_present(const void *memory, const void *self)
{
    return ((const process_memory *)memory)->step == ((const erg_usage *)self)->steps;
}

static void begin_step(erg_usage *self, const erg_frame *frame)
{
    double elapsed_s = erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_ELAPSED].real;
    if (elapsed_s < self->elapsed_s) {
        erg__keys_free(&self->devices);
        erg__keys_free(&self->processes);
        self->steps = 0;
    }
    self->length_ns = self->steps++ > 0 ? erg__rounded((elapsed_s - self->elapsed_s) * 1e9) : 0;
    self->elapsed_s = elapsed_s;
    self->is_late = erg__is_late(frame, self->length_ns);
    self->count = 0;
    self->failed = false;
}

bool erg__usage_step(erg_usage *usage, const erg_frame *frame)
{
    size_t processes = erg__rows(frame, ERG_PROCESSES), gpus = erg__rows(frame, ERG_GPUS);
    if (!ERG_RESERVE(usage->uses, usage->capacity,
                     1 + processes + 3 * gpus + 4 * erg__rows(frame, ERG_CPUS)))
        return false;
    begin_step(usage, frame);
    for (size_t i = 0; i < processes; i++) {
        const erg_value *row = erg__row(frame, ERG_PROCESSES, i);
        usage->uses[usage->count++] =
            (erg_use){ERG_PART_PROCESS, ERG_DEVICE_GPU, (int)row[ERG_PROCESS_GPU].integer,
                      .process_row = row};
    }
    for (size_t i = 0; i < gpus; i++)
        add_gpu(usage, frame, erg__row(frame, ERG_GPUS, i));
    add_cpus(usage, frame);
    erg__take_from_packages(usage);
    if (usage->processes.count > 2 * processes + MAX_ABSENT)
        erg__keys_sift(&usage->processes, is_present, usage);
    if (usage->steps == 1 || usage->failed)
        usage->count = 0;
    return !usage->failed;
}

void erg__usage_free(erg_usage *usage)
{
    free(usage->uses);
    erg__keys_free(&usage->devices);
    erg__keys_free(&usage->processes);
    erg__buffer_free(&usage->key);
    *usage = (erg_usage){0};
}
