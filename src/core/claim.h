/* What a driver says about a process's identity. It is a claim until the machine has verified it.
 */
#ifndef ERG_CORE_CLAIM_H
#define ERG_CORE_CLAIM_H

#include "core/value.h"

#include <string.h>

/* Whose numbering a driver's PID follows. */
typedef enum {
    ERG_PIDS_OURS,  /* our own PID namespace's */
    ERG_PIDS_HOST,  /* the host's, and we are in a container */
    ERG_PIDS_MIXED, /* the process's own namespace's, whichever that is, as under WSL */
    ERG_PIDS_FOUND, /* no driver's: we found the process ourselves, as kin of one on a GPU */
} erg_pid_space;

enum { ERG_BY_NVML, ERG_BY_KERNEL };

typedef struct {
    uint32_t pid;
    erg_pid_space space;
    uint16_t twin;   /* counts the processes that a GPU lists with the same number and name */
    uint8_t witness; /* it decides how the claim is verified, but not which process is meant */
    char name[52];   /* of the executable; empty where the driver's answer cannot be trusted */
} erg_claim;

/* Where a claimed process was found to live. */
typedef enum {
    ERG_HERE,
    ERG_ON_HOST,
    ERG_IN_WSL_SYSTEM,
    ERG_ELSEWHERE,
    ERG_UNKNOWN_PLACE
} erg_place;

/* By PID first, as strcmp does. Equal claims mean one process. */
static inline int erg__claim_order(const erg_claim *a, const erg_claim *b)
{
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    if (a->space != b->space)
        return a->space < b->space ? -1 : 1;
    int by_name = a->name[0] || b->name[0] ? strcmp(a->name, b->name) : 0;
    return by_name ? by_name : (a->twin > b->twin) - (a->twin < b->twin);
}

#endif
