/* Which processes to follow besides those on the GPUs: a parent that several of them share, and
 * while a view wants the tree, all their ancestors and descendants. */
#ifndef ERG_MONITOR_KIN_H
#define ERG_MONITOR_KIN_H

#include "os/machine.h"

/* Zeroed is empty. */
typedef struct {
    erg_claim *claims;
    size_t count, capacity;
    bool changed; /* by the last search */

    uint64_t hash;
    struct erg_relative *all;
    size_t all_count, all_capacity;
    bool failed;
} erg_kin;

/* Replaces the claims, going by these processes and their launchers. False if memory has run out.
 */
bool erg__kin_find(erg_kin *kin, erg_machine *machine, const erg_process_sample *processes,
                   size_t count, bool whole_tree);
void erg__kin_free(erg_kin *kin);

#endif
