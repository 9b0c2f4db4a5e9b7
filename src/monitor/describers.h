/* Reading command lines and user names, which can block for good, away from the sampler. One
 * process that blocks costs one thread and its own description. The crew's lock guards it all. */
#ifndef ERG_MONITOR_DESCRIBERS_H
#define ERG_MONITOR_DESCRIBERS_H

#include "os/machine.h"
#include "os/worker.h"

/* A standing order for one process's description. */
typedef struct erg_order {
    erg_process process;         /* the tracker reads through it too; a describer takes a copy */
    erg_description description; /* "stalled", but for the name, until the first answer */
    bool answered;

    int64_t placed_ns, pause_ns; /* until it is due again: longer while nothing changes */
    int64_t first_pause_ns;      /* longer for a process that was old already */
    bool pending, cancelled;
    struct erg_order *next;
} erg_order;

typedef struct erg_describers erg_describers;

typedef struct {
    erg_describers *team;
    erg_worker own, *worker; /* the one that it last ran on */
    bool busy;
    int64_t since_ns; /* when it took up its present order */
    erg_description scratch;
} erg_describer;

/* Set `crew` and `machine`, and zero the rest. */
struct erg_describers {
    erg_crew *crew;
    erg_machine *machine;
    erg_worker *lent; /* used before any of our own, or NULL; join it before closing */
    erg_describer members[4];
    erg_order *first, *last;
};

/* NULL if memory has run out. */
erg_order *erg__order_new(const erg_process *process, int64_t age_ns);

/* Frees it, at once or when its describer returns. Accepts NULL. */
void erg__order_cancel(erg_order *order);

/* Queues it, unless it is pending already. */
void erg__order_place(erg_describers *team, erg_order *order, int64_t now_ns);

/* Works off the queue, and waits for that unless it blocks. */
void erg__describers_run(erg_describers *team);

/* After cancelling every order: drops the queue, and lets our own threads end. */
void erg__describers_stop(erg_describers *team);

/* After stopping, and without the lock. Waits for each thread, however long. */
void erg__describers_close(erg_describers *team);

#endif
