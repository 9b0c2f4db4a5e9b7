#include "monitor/kin.h"

#include "core/family.h"
#include "core/text.h"

#include <stdlib.h>

typedef struct erg_relative {
    uint32_t pid, ppid;
    int64_t birth;
    enum { UNDECIDED, ON_THE_WAY, STRANGER, ANCESTOR, USER_OR_DESCENDANT } role;
} relative;

static void collect(void *context, uint32_t pid, uint32_t ppid, int64_t birth)
{
    erg_kin *kin = context;
    if (ERG_RESERVE(kin->all, kin->all_capacity, kin->all_count + 1))
        kin->all[kin->all_count++] = (relative){pid, ppid, birth, UNDECIDED};
    else
        kin->failed = true;
}

static void claim(erg_kin *kin, uint32_t pid)
{
    if (ERG_RESERVE(kin->claims, kin->capacity, kin->count + 1))
        kin->claims[kin->count++] = (erg_claim){.pid = pid, .space = ERG_PIDS_FOUND};
    else
        kin->failed = true;
}

static int by_pid(const void *left, const void *right)
{
    const relative *a = left, *b = right;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

static void sort(erg_kin *kin)
{
    if (kin->all_count > 1)
        qsort(kin->all, kin->all_count, sizeof *kin->all, by_pid);
}

static relative *find(const erg_kin *kin, uint32_t pid)
{
    return kin->all_count == 0 ? NULL
                               : bsearch(&(relative){.pid = pid}, kin->all, kin->all_count,
                                         sizeof *kin->all, by_pid);
}

/* On Windows an orphan keeps its parent's number, which a younger process may have by now. */
static relative *parent_of(const erg_kin *kin, const relative *child)
{
    relative *parent = child->ppid != child->pid ? find(kin, child->ppid) : NULL;
    return parent && parent->birth <= child->birth ? parent : NULL;
}

static void find_shared_parents(erg_kin *kin, const erg_process_sample *processes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t ppid = erg__is_on_a_gpu_here(&processes[i]) ? processes[i].description->ppid : 0;
        /* Siblings mostly stand together, and two of them are enough. */
        bool has_two = kin->all_count >= 2 && kin->all[kin->all_count - 1].pid == ppid &&
                       kin->all[kin->all_count - 2].pid == ppid;
        if (ppid > 1 && !has_two)
            collect(kin, ppid, 0, 0);
    }
    sort(kin);
    for (size_t i = 1; i < kin->all_count; i++)
        if (kin->all[i].pid == kin->all[i - 1].pid &&
            (i < 2 || kin->all[i].pid != kin->all[i - 2].pid))
            claim(kin, kin->all[i].pid);
}

/* A line of parents is decided as a whole. It may be a circle that reused PIDs have made. */
static void mark_descendants(erg_kin *kin)
{
    for (size_t i = 0; kin->all && i < kin->all_count; i++) {
        relative *above = &kin->all[i];
        for (; above && above->role == UNDECIDED; above = parent_of(kin, above))
            above->role = ON_THE_WAY;
        bool descends = above && above->role == USER_OR_DESCENDANT;
        for (above = &kin->all[i]; above && above->role == ON_THE_WAY;
             above = parent_of(kin, above))
            above->role = descends ? USER_OR_DESCENDANT : STRANGER;
    }
}

static void mark_ancestors(const erg_kin *kin, const relative *of)
{
    for (relative *above; (above = parent_of(kin, of)) && above->role == STRANGER; of = above)
        above->role = ANCESTOR;
}

static void find_tree(erg_kin *kin, erg_machine *machine, const erg_process_sample *processes,
                      size_t count)
{
    machine->list_processes(machine, collect, kin);
    sort(kin);
    for (size_t i = 0; i < count; i++) {
        /* A launcher's other children are part of its job. */
        const erg_process_sample *root =
            processes[i].launcher ? processes[i].launcher : &processes[i];
        relative *user = erg__is_on_a_gpu_here(&processes[i]) ? find(kin, root->pid) : NULL;
        if (user && user->birth == erg__birth(root))
            user->role = USER_OR_DESCENDANT;
    }
    mark_descendants(kin);
    for (size_t i = 0; i < kin->all_count; i++)
        if (kin->all[i].role == USER_OR_DESCENDANT)
            mark_ancestors(kin, &kin->all[i]);
    for (size_t i = 0; i < kin->all_count; i++)
        if (kin->all[i].role != STRANGER)
            claim(kin, kin->all[i].pid);
}

bool erg__kin_find(erg_kin *kin, erg_machine *machine, const erg_process_sample *processes,
                   size_t count, bool whole_tree)
{
    kin->count = kin->all_count = 0;
    kin->failed = false;
    if (whole_tree && count > 0)
        find_tree(kin, machine, processes, count);
    else
        find_shared_parents(kin, processes, count);
    uint64_t earlier = kin->hash;
    kin->hash = 0;
    for (size_t i = 0; i < kin->count; i++)
        kin->hash = erg__hash(kin->hash, &kin->claims[i].pid, sizeof kin->claims[i].pid);
    kin->changed = kin->hash != earlier;
    return !kin->failed;
}

void erg__kin_free(erg_kin *kin)
{
    free(kin->claims);
    free(kin->all);
    *kin = (erg_kin){0};
}
