#include "os/fork.h"

#include <pthread.h>
#include <stdbool.h>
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
