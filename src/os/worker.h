/* Threads for calls that may never return. Whoever gives one a job can stop waiting for it.
 *
 * The workers of a monitor form a crew, with one lock. Unless noted, the caller holds it. */
#ifndef ERG_OS_WORKER_H
#define ERG_OS_WORKER_H

#include "os/os.h"

typedef struct {
    uv_mutex_t lock;
    uv_cond_t changed;
    size_t awaited; /* workers whose job somebody is waiting for */
    size_t overdue; /* workers whose job was given up on, and still runs */
    bool closing;
} erg_crew;

/* Zeroed has no thread yet. */
typedef struct {
    erg_crew *crew;
    uv_thread_t thread;
    uv_cond_t wake;
    void (*job)(void *argument); /* runs without the lock; NULL once it has returned */
    void *argument;
    bool has_thread, awaited, overdue, leaving;
} erg_worker;

/* Neither needs the lock. */
bool erg__crew_init(erg_crew *crew);
void erg__crew_destroy(erg_crew *crew);

/* Waits until no awaited job runs, the time has come or the monitor closes. True for the first. */
bool erg__crew_wait(erg_crew *crew, int64_t until_ns);

/* Waits until the time has come, or returns false because the monitor closes. */
bool erg__crew_sleep(erg_crew *crew, int64_t until_ns);

static inline bool erg__worker_busy(const erg_worker *worker)
{
    return worker->job != NULL;
}

/* Starts an awaited job on a worker that is not busy. False if no thread could be had. */
bool erg__worker_give(erg_worker *worker, erg_crew *crew, void (*job)(void *), void *argument);

/* Stops waiting for its job, if that still runs. */
void erg__worker_give_up(erg_worker *worker);

/* Asks the thread to end when its job has. Joining, without the lock, then waits for that. */
void erg__worker_dismiss(erg_worker *worker);
void erg__worker_join(erg_worker *worker);

/* Ends a crew of one whose job has been told to end. It is called with the lock, and gives that up.
 * False if the job still waits for the network: then both are left behind, and must not be freed.
 */
bool erg__crew_disband(erg_crew *crew, erg_worker *worker);

#endif
