#include "select/choice.h"

#include "core/overlap.h"
#include "core/predicates.h"
#include "core/rows.h"

#include <stdlib.h>
#include <string.h>

void erg__choice_fields(const erg_criteria *criteria, erg_fields *fields)
{
    static const int of_gpus[] = {ERG_GPU_STATE,       ERG_GPU_UTIL,        ERG_GPU_MEMORY_UTIL,
                                  ERG_GPU_MEMORY_USED, ERG_GPU_MEMORY_FREE, ERG_GPU_MEMORY_TOTAL,
                                  ERG_GPU_COMPUTE_MODE};
    static const int of_instances[] = {ERG_INSTANCE_MEMORY_USED, ERG_INSTANCE_MEMORY_FREE,
                                       ERG_INSTANCE_MEMORY_TOTAL};
    static const int of_processes[] = {ERG_PROCESS_GPU, ERG_PROCESS_INSTANCE, ERG_PROCESS_TYPE,
                                       ERG_PROCESS_NAME, ERG_PROCESS_GPU_MEMORY};
    erg__runtime_fields(fields);
    erg__fields_add(fields, ERG_GPUS, ERG_GPU_BUS_ID);
    for (size_t i = 0; i < ERG_LENGTH(of_gpus); i++)
        erg__fields_add(fields, ERG_GPUS, of_gpus[i]);
    for (size_t i = 0; i < ERG_LENGTH(of_instances); i++)
        erg__fields_add(fields, ERG_INSTANCES, of_instances[i]);
    for (size_t i = 0; i < ERG_LENGTH(of_processes); i++)
        erg__fields_add(fields, ERG_PROCESSES, of_processes[i]);
    if (criteria->free_user_count > 0)
        erg__fields_add(fields, ERG_PROCESSES, ERG_PROCESS_USER);
}

static bool begins(erg_value value, const char *text)
{
    return erg__known(value) && strncmp(value.text, text, strlen(text)) == 0;
}

static int64_t gpu_index(const erg_candidate *candidate)
{
    return candidate->gpu[ERG_GPU_INDEX].integer;
}

static int64_t instance_index(const erg_candidate *candidate)
{
    return candidate->instance ? candidate->instance[ERG_INSTANCE_INDEX].integer : -1;
}

/* ---- Listing ---- */

/* Radeons, Arcs and Jetsons fall asleep whenever they have no work, and a job wakes them. */
static bool is_resting(const erg_value *gpu)
{
    return erg__is_word(gpu[ERG_GPU_STATE], "asleep") && erg__known(gpu[ERG_GPU_RUNTIME_INDICES]);
}

/* A card's memory is emptied as it falls asleep. */
static void count_as_unused(erg_candidate *candidate)
{
    erg_value *figures = candidate->figures;
    figures[ERG_UTILIZATION] = figures[ERG_MEMORY_UTILIZATION] = erg__integer(0);
    if (!erg__known(figures[ERG_FREE_MEMORY]))
        figures[ERG_FREE_MEMORY] = figures[ERG_TOTAL_MEMORY];
}

static bool add_candidate(erg_choice *choice, const erg_value *gpu, const erg_value *instance)
{
    if (!ERG_RESERVE(choice->candidates, choice->capacity, choice->count + 1))
        return false;
    erg_candidate *added = &choice->candidates[choice->count];
    *added = (erg_candidate){.gpu = gpu, .instance = instance};
    added->listed = added->position = choice->count++;
    added->uuid = instance ? instance[ERG_INSTANCE_UUID] : gpu[ERG_GPU_UUID];
    added->used_bytes = instance ? instance[ERG_INSTANCE_MEMORY_USED] : gpu[ERG_GPU_MEMORY_USED];

    erg_value *figures = added->figures, unsupported = erg__missing(ERG_UNSUPPORTED);
    figures[ERG_FREE_MEMORY] =
        instance ? instance[ERG_INSTANCE_MEMORY_FREE] : gpu[ERG_GPU_MEMORY_FREE];
    figures[ERG_TOTAL_MEMORY] =
        instance ? instance[ERG_INSTANCE_MEMORY_TOTAL] : gpu[ERG_GPU_MEMORY_TOTAL];
    figures[ERG_UTILIZATION] = instance ? unsupported : gpu[ERG_GPU_UTIL];
    figures[ERG_MEMORY_UTILIZATION] = instance ? unsupported : gpu[ERG_GPU_MEMORY_UTIL];
    if (is_resting(gpu))
        count_as_unused(added);
    return true;
}

/* A divided GPU stands for its MIG devices. */
static bool add_gpu(const erg_frame *frame, const erg_value *gpu, erg_choice *choice)
{
    erg_rows rows = erg__instances_on(frame, gpu[ERG_GPU_INDEX].integer);
    for (size_t i = rows.first; i < rows.end; i++)
        if (!add_candidate(choice, gpu, erg__row(frame, ERG_INSTANCES, i)))
            return false;
    return rows.end > rows.first || add_candidate(choice, gpu, NULL);
}

static void inherit(const erg_visible *visible, erg_candidate *candidate)
{
    for (size_t i = 0; i < visible->count; i++) {
        erg_cuda_device device = visible->devices[i];
        if (device.gpu == gpu_index(candidate) &&
            (device.instance < 0 || device.instance == instance_index(candidate))) {
            candidate->position = i;
            return;
        }
    }
    candidate->position += visible->count;
    /* If the list could mean it, what hides its name is the better reason. */
    bool could_be = visible->unidentified[gpu_index(candidate) % ERG_MAX_GPUS];
    candidate->obstacle = !could_be                                            ? ERG_NOT_INHERITED
                          : !erg__is_word(candidate->gpu[ERG_GPU_STATE], "ok") ? ERG_OUT_OF_ORDER
                          : !erg__known(candidate->uuid)                       ? ERG_NO_UUID
                                                                               : ERG_NOT_INHERITED;
}

/* ---- Judging ---- */

/* Of a process on its GPU. */
static bool runs_on(const erg_value *process, const erg_candidate *candidate)
{
    erg_value instance = process[ERG_PROCESS_INSTANCE];
    return (erg__known(instance) ? instance.integer : -1) == instance_index(candidate);
}

static bool is_discounted(const erg_criteria *criteria, const erg_value *process)
{
    for (size_t i = 0; i < criteria->free_user_count; i++)
        if (erg__is_word(process[ERG_PROCESS_USER], criteria->free_users[i]))
            return true;
    return false;
}

static void count_as_free(const erg_frame *frame, const erg_criteria *criteria,
                          erg_candidate *candidate)
{
    erg_value *used = &candidate->used_bytes, *unused = &candidate->figures[ERG_FREE_MEMORY];
    if (!erg__known(*used) || !erg__known(*unused))
        return;
    erg_rows rows = erg__processes_on(frame, gpu_index(candidate));
    for (size_t i = rows.first; i < rows.end; i++) {
        const erg_value *process = erg__row(frame, ERG_PROCESSES, i);
        erg_value memory = process[ERG_PROCESS_GPU_MEMORY];
        if (!runs_on(process, candidate) || !is_discounted(criteria, process) ||
            !erg__known(memory))
            continue;
        /* Shared memory is listed for each that shares it, but can be freed only once. */
        int64_t bytes = memory.integer < used->integer ? memory.integer : used->integer;
        used->integer -= bytes;
        unused->integer += bytes;
    }
}

/* In exclusive mode CUDA admits one process. If that is MPS's server, it admits others. */
static bool is_exclusively_used(const erg_frame *frame, const erg_criteria *criteria,
                                const erg_candidate *candidate)
{
    bool used = false;
    if (!begins(candidate->gpu[ERG_GPU_COMPUTE_MODE], "exclusive"))
        return false;
    erg_rows rows = erg__processes_on(frame, gpu_index(candidate));
    for (size_t i = rows.first; i < rows.end; i++) {
        const erg_value *process = erg__row(frame, ERG_PROCESSES, i);
        if (!runs_on(process, candidate))
            continue;
        if (begins(process[ERG_PROCESS_TYPE], "M") ||
            begins(process[ERG_PROCESS_NAME], "nvidia-cuda-mps"))
            return false;
        used |= begins(process[ERG_PROCESS_TYPE], "C") && !is_discounted(criteria, process);
    }
    return used;
}

/* A divided GPU has no utilization, so one that has is whole. */
static bool may_be_divided(const erg_value *gpu)
{
    erg_value mode = gpu[ERG_GPU_MIG_MODE];
    if (erg__known(mode))
        return mode.integer;
    return mode.status != ERG_UNSUPPORTED && !erg__known(gpu[ERG_GPU_UTIL]);
}

static bool meets(erg_limit which, erg_value figure, int64_t limit, int64_t tolerance_percent)
{
    if (!erg__known(figure))
        return false;
    if (which == ERG_UTILIZATION || which == ERG_MEMORY_UTILIZATION)
        return figure.integer - tolerance_percent <= limit;
    return (double)figure.integer * 100 >= (double)limit * (double)(100 - tolerance_percent);
}

static bool is_within_limits(const erg_criteria *criteria, erg_candidate *candidate)
{
    /* The one that waiting cannot cure comes first. */
    static const erg_limit order[] = {ERG_TOTAL_MEMORY, ERG_FREE_MEMORY, ERG_UTILIZATION,
                                      ERG_MEMORY_UTILIZATION};
    for (size_t i = 0; i < ERG_LENGTH(order); i++) {
        erg_limit which = candidate->limit = order[i];
        erg_value limit = criteria->limits[which], figure = candidate->figures[which];
        if (!erg__known(limit))
            continue;
        if (!meets(which, figure, limit.integer, criteria->tolerance_percent))
            return false;
        candidate->tolerated += !meets(which, figure, limit.integer, 0);
    }
    return true;
}

static erg_obstacle judge(const erg_frame *frame, const erg_criteria *criteria,
                          erg_candidate *candidate)
{
    const erg_value *gpu = candidate->gpu;
    if (erg__is_word(gpu[ERG_GPU_RUNTIME_INDICES], ""))
        return ERG_NOT_FOR_RUNTIME;
    if (!erg__is_word(gpu[ERG_GPU_STATE], "ok") && !is_resting(gpu))
        return ERG_OUT_OF_ORDER;
    if (!candidate->instance && !is_resting(gpu) && may_be_divided(gpu))
        return ERG_NO_INSTANCES;
    bool has_fixed_index = erg__known(gpu[ERG_GPU_RUNTIME_INDICES]);
    if (((criteria->needs_uuid && !has_fixed_index) || candidate->instance) &&
        !erg__known(candidate->uuid))
        return ERG_NO_UUID;
    if (erg__is_word(gpu[ERG_GPU_COMPUTE_MODE], "prohibited"))
        return ERG_PROHIBITED;
    count_as_free(frame, criteria, candidate);
    if (!is_within_limits(criteria, candidate))
        return ERG_BEYOND_LIMIT;
    return is_exclusively_used(frame, criteria, candidate) ? ERG_EXCLUSIVELY_USED : ERG_QUALIFIES;
}

/* ---- Ordering ---- */

enum { LEAST_FIRST = 1, MOST_FIRST = -1 };

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* What is not known comes last. */
static int compare_figures(erg_value a, erg_value b, int direction)
{
    if (!erg__known(a) || !erg__known(b))
        return erg__known(b) - erg__known(a);
    return direction * compare_numbers(a.integer, b.integer);
}

static int by_position(const void *left, const void *right)
{
    const erg_candidate *a = left, *b = right;
    return compare_numbers((int64_t)a->position, (int64_t)b->position);
}

/* Graphics in the CPU come last, however much of the host's memory is free. Of equals the highest
 * index comes first, as programs that were told nothing take GPU 0. */
static int by_merit(const void *left, const void *right)
{
    const erg_candidate *a = left, *b = right;
    const erg_value *ours = a->figures, *theirs = b->figures;
    const int orders[] = {
        compare_numbers(a->tolerated, b->tolerated),
        compare_numbers(erg__includes_cpu(a->gpu), erg__includes_cpu(b->gpu)),
        compare_figures(ours[ERG_FREE_MEMORY], theirs[ERG_FREE_MEMORY], MOST_FIRST),
        compare_figures(a->used_bytes, b->used_bytes, MOST_FIRST),
        compare_figures(ours[ERG_UTILIZATION], theirs[ERG_UTILIZATION], LEAST_FIRST),
        compare_figures(ours[ERG_MEMORY_UTILIZATION], theirs[ERG_MEMORY_UTILIZATION], LEAST_FIRST),
        compare_numbers(gpu_index(b), gpu_index(a)),
    };
    for (size_t i = 0; i < ERG_LENGTH(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return by_position(a, b);
}

/* A MIG device goes alone: before driver 570, it hides every other device from CUDA. */
void erg__choose_again(const erg_criteria *criteria, erg_choice *choice)
{
    const erg_candidate *best = NULL;
    size_t whole = 0;
    for (size_t i = 0; i < choice->count; i++) {
        const erg_candidate *candidate = &choice->candidates[i];
        if (candidate->obstacle == ERG_QUALIFIES) {
            best = best ? best : candidate;
            whole += !candidate->instance;
        }
    }
    bool of_mig =
        best && best->instance && !(criteria->min_count > 0 && whole >= criteria->min_count);
    choice->chosen_count = 0;
    for (size_t i = 0; i < choice->count; i++) {
        erg_candidate *candidate = &choice->candidates[i];
        candidate->chosen = candidate->obstacle == ERG_QUALIFIES &&
                            choice->chosen_count < criteria->max_count &&
                            (of_mig ? candidate == best : !candidate->instance);
        choice->chosen_count += candidate->chosen;
    }
}

bool erg__choose(const erg_frame *frame, const erg_criteria *criteria, erg_choice *choice)
{
    choice->count = choice->chosen_count = 0;
    for (size_t i = 0; i < erg__rows(frame, ERG_GPUS); i++)
        if (!add_gpu(frame, erg__row(frame, ERG_GPUS, i), choice))
            return false;

    erg_visible visible;
    choice->vendor = erg__main_vendor(frame, &criteria->lists);
    erg__runtime_visible(frame, criteria->cuda_devices, criteria->cuda_order, &criteria->lists,
                         &visible);
    for (size_t i = 0; i < choice->count; i++) {
        erg_candidate *candidate = &choice->candidates[i];
        if (criteria->inherit)
            inherit(&visible, candidate);
        if (erg__vendor_of(candidate->gpu) != choice->vendor)
            candidate->obstacle = ERG_OTHER_VENDOR;
        if (candidate->obstacle == ERG_QUALIFIES)
            candidate->obstacle = judge(frame, criteria, candidate);
    }
    if (choice->count > 0)
        qsort(choice->candidates, choice->count, sizeof *choice->candidates,
              criteria->unsorted ? by_position : by_merit);
    erg__choose_again(criteria, choice);
    return true;
}

static bool is_for_good(const erg_candidate *candidate)
{
    if (candidate->obstacle == ERG_BEYOND_LIMIT) {
        erg_value figure = candidate->figures[candidate->limit];
        return figure.status == ERG_UNSUPPORTED ||
               (candidate->limit == ERG_TOTAL_MEMORY && erg__known(figure));
    }
    return candidate->obstacle == ERG_OTHER_VENDOR || candidate->obstacle == ERG_NOT_FOR_RUNTIME ||
           candidate->obstacle == ERG_NOT_INHERITED;
}

static bool is_still_starting(const erg_frame *frame)
{
    for (size_t i = 0; i < erg__rows(frame, ERG_NOTICES); i++) {
        const erg_value *notice = erg__row(frame, ERG_NOTICES, i);
        if (!erg__known(notice[ERG_NOTICE_GPU]) &&
            erg__is_word(notice[ERG_NOTICE_STATUS], "stalled"))
            return true;
    }
    return false;
}

bool erg__choice_is_hopeless(const erg_frame *frame, const erg_criteria *criteria,
                             const erg_choice *choice)
{
    erg_value wanted = criteria->limits[ERG_FREE_MEMORY];
    size_t whole = 0, any = 0;
    for (size_t i = 0; i < choice->count; i++) {
        const erg_candidate *candidate = &choice->candidates[i];
        erg_value total = candidate->figures[ERG_TOTAL_MEMORY];
        bool too_small =
            erg__known(wanted) && erg__known(total) &&
            !meets(ERG_FREE_MEMORY, total, wanted.integer, criteria->tolerance_percent);
        bool possible = !too_small && !is_for_good(candidate);
        any += possible;
        whole += possible && !candidate->instance;
    }
    return criteria->min_count > (whole > 0 ? whole : any > 0) && !is_still_starting(frame);
}

void erg__choice_free(erg_choice *choice)
{
    free(choice->candidates);
    *choice = (erg_choice){0};
}
