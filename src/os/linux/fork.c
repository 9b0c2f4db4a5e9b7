#include "os/fork.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

/* It changes only in a new child, which has a single thread. */
static uint64_t forks;
static bool counting;

static void count_fork(void)
{
    forks++;
}

static void start_counting(void)
{
    counting = pthread_atfork(NULL, NULL, count_fork) == 0;
}

uint64_t erg__os_generation(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_counting);
    return counting ? forks : (uint64_t)getpid();
}

/* ---- Keeping forks and driver calls apart ---- */

enum { FORK_PATIENCE_MS = 2000 };

static atomic_int calls, forkers;
static atomic_bool is_hung;          /* a fork has waited in vain, and the driver was busy since */
static _Thread_local bool is_inside; /* a driver may fork a helper of its own */

static void pause_a_millisecond(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

void erg__os_driver_enter(void)
{
    for (calls++; forkers > 0; calls++) {
        calls--;
        pause_a_millisecond();
    }
    is_inside = true;
}

void erg__os_driver_leave(void)
{
    is_inside = false;
    if (--calls == 0 && is_hung)
        is_hung = false;
}

static void before_fork(void)
{
    forkers++;
    for (int waited_ms = 0; calls > 0 && !is_inside && !is_hung; waited_ms++) {
        pause_a_millisecond();
        if (waited_ms == FORK_PATIENCE_MS)
            is_hung = true;
    }
}

static void in_parent(void)
{
    forkers--;
}

static void in_child(void)
{
    calls = is_inside;
    forkers = 0;
    is_hung = false;
}

void erg__os_guard_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}
