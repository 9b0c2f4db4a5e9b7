#include "still_clock.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S INT64_C(1000000000)
#define EXPORTED __attribute__((visibility("default")))

static int64_t stopped_s[CLOCK_BOOTTIME + 1];
static _Atomic int64_t passed_ns;

void still_clock_stop(void)
{
    for (clockid_t clock = 0; clock <= CLOCK_BOOTTIME; clock++) {
        struct timespec now = {0};
        syscall(SYS_clock_gettime, clock, &now);
        stopped_s[clock] = now.tv_sec + 1;
    }
}

void still_clock_set(int64_t ns)
{
    passed_ns = ns;
}

int64_t still_clock_now_ns(void)
{
    return passed_ns;
}

void still_clock_step(int64_t seconds)
{
    stopped_s[CLOCK_REALTIME] += seconds;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
EXPORTED int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (clock < 0 || clock > CLOCK_BOOTTIME)
        return (int)syscall(SYS_clock_gettime, clock, now);
    int64_t ns = passed_ns;
    *now = (struct timespec){stopped_s[clock] + ns / NS_PER_S, ns % NS_PER_S};
    return 0;
}

EXPORTED int nanosleep(const struct timespec *length, struct timespec *left)
{
    (void)length;
    (void)left;
    return 0;
}

EXPORTED int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *lock,
                                    const struct timespec *until)
{
    int64_t until_ns = (until->tv_sec - stopped_s[CLOCK_MONOTONIC]) * NS_PER_S + until->tv_nsec;
    if (until_ns - passed_ns != STILL_CLOCK_PAUSE_NS)
        return pthread_cond_wait(condition, lock);
    passed_ns = until_ns;
    return ETIMEDOUT;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
