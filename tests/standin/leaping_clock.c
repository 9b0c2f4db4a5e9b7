/* Preloaded, this gives a program a clock that stands still while any thread works, and leaps to
 * the next deadline once all of them wait. So a day passes as fast as its work can be done, and no
 * deadline is missed however slow the machine. tests/harness/leaping_clock.py holds the other end
 * of a socket, and says how far the clock may go.
 *
 * A thread that blocks in any other way than those below counts as working. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef _FORTIFY_SOURCE
#pragma GCC visibility push(default)
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>
#pragma GCC visibility pop
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#define NS_PER_S INT64_C(1000000000)
#define NEVER INT64_MAX

enum { MOST_WATCHED = 16 };

typedef struct waiter {
    struct waiter *next;
    int64_t until_ns;
    const pthread_cond_t *condition;
    struct pollfd watched[MOST_WATCHED];
    nfds_t watched_count;
    int bell;
    bool waits, has_timed_out, sleeps;
} waiter;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static waiter *waiters;
static int working = 1, harness = -1;
static int64_t limit_ns, wall_ahead_ns;
static bool owes_report;
static _Atomic int64_t now_ns;
static _Thread_local int own_bell = -1;

static int (*real_clock_gettime)(clockid_t, struct timespec *);
static int (*real_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

static void fail(const char *what)
{
    perror(what);
    _exit(99);
}

static int poll_now(struct pollfd *watched, nfds_t count)
{
    return count > 0 ? ppoll(watched, count, &(struct timespec){0}, NULL) : 0;
}

/* ---- Under the lock ---- */

static void rouse(waiter *sleeper)
{
    waiter **link = &waiters;
    while (*link != sleeper)
        link = &(*link)->next;
    *link = sleeper->next;
    sleeper->waits = false;
    working++;
    if (sleeper->sleeps)
        eventfd_write(sleeper->bell, 1);
}

static void report(void)
{
    struct mallinfo2 heap = mallinfo2();
    uint64_t used_bytes = heap.uordblks + heap.hblkhd;
    send(harness, &used_bytes, sizeof used_bytes, MSG_NOSIGNAL);
    owes_report = false;
}

static void leap_if_all_wait(void)
{
    if (working > 0)
        return;
    waiter *first = NULL;
    for (waiter *each = waiters; each; each = each->next) {
        /* The kernel may have woken it, and not yet have given it a core. */
        if (poll_now(each->watched, each->watched_count) != 0) {
            rouse(each);
            return;
        }
        first = !first || each->until_ns < first->until_ns ? each : first;
    }
    if (first && first->until_ns < limit_ns) {
        now_ns = first->until_ns > now_ns ? first->until_ns : now_ns;
        first->has_timed_out = true;
        rouse(first);
    } else if (owes_report) {
        report();
    }
}

/* ---- Waiting ---- */

/* Lets go of `held`, if any, once a signal can no longer be missed. False if interrupted. */
static bool await(waiter *self, pthread_mutex_t *held)
{
    if (own_bell < 0 && (own_bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        fail("eventfd");
    struct pollfd watched[MOST_WATCHED + 1] = {{.fd = own_bell, .events = POLLIN}};
    memcpy(watched + 1, self->watched, sizeof self->watched);

    pthread_mutex_lock(&lock);
    self->bell = own_bell;
    self->waits = true;
    self->next = waiters;
    waiters = self;
    if (held)
        pthread_mutex_unlock(held);
    working--;
    leap_if_all_wait();
    self->sleeps = self->waits;
    pthread_mutex_unlock(&lock);
    if (!self->sleeps)
        return true;

    bool is_interrupted = ppoll(watched, self->watched_count + 1, NULL, NULL) < 0;

    pthread_mutex_lock(&lock);
    self->sleeps = false;
    if (self->waits)
        rouse(self);
    else
        eventfd_read(own_bell, &(eventfd_t){0});
    pthread_mutex_unlock(&lock);
    return !is_interrupted;
}

static int64_t ns_of(const struct timespec *time)
{
    return time->tv_sec * NS_PER_S + time->tv_nsec;
}

static int wait_on(pthread_cond_t *condition, pthread_mutex_t *held, int64_t until_ns)
{
    waiter self = {.until_ns = until_ns, .condition = condition};
    await(&self, held);
    pthread_mutex_lock(held);
    return self.has_timed_out ? ETIMEDOUT : 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *held)
{
    return wait_on(condition, held, NEVER);
}

/* On the monotonic clock, as libuv has it. */
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *held,
                           const struct timespec *until)
{
    return wait_on(condition, held, ns_of(until));
}

int pthread_cond_broadcast(pthread_cond_t *condition)
{
    pthread_mutex_lock(&lock);
    for (waiter *each = waiters, *next; each; each = next) {
        next = each->next;
        if (each->condition == condition)
            rouse(each);
    }
    pthread_mutex_unlock(&lock);
    return 0;
}

int pthread_cond_signal(pthread_cond_t *condition)
{
    return pthread_cond_broadcast(condition);
}

int nanosleep(const struct timespec *length, struct timespec *left)
{
    (void)left;
    waiter self = {.until_ns = now_ns + ns_of(length)};
    while (!self.has_timed_out)
        await(&self, NULL);
    return 0;
}

int poll(struct pollfd *watched, nfds_t count, int timeout_ms)
{
    if (count > MOST_WATCHED)
        fail("too many descriptors to poll");
    waiter self = {.until_ns = timeout_ms < 0 ? NEVER : now_ns + timeout_ms * (NS_PER_S / 1000)};
    for (; self.watched_count < count; self.watched_count++)
        self.watched[self.watched_count] = watched[self.watched_count];
    for (;;) {
        if (timeout_ms != 0 && !await(&self, NULL)) {
            errno = EINTR;
            return -1;
        }
        int ready = poll_now(watched, count);
        if (ready != 0 || timeout_ms == 0 || self.has_timed_out)
            return ready;
    }
}

int epoll_wait(int set, struct epoll_event *events, int count, int timeout_ms)
{
    if (timeout_ms != 0 && poll(&(struct pollfd){.fd = set, .events = POLLIN}, 1, timeout_ms) < 0)
        return -1;
    return epoll_pwait(set, events, count, 0, NULL);
}

/* The disk's waits would be most of a recorder's time. */
int fdatasync(int file)
{
    (void)file;
    return 0;
}

int fsync(int file)
{
    return fdatasync(file);
}

/* ---- Threads and clocks ---- */

typedef struct {
    void *(*run)(void *);
    void *argument;
} job;

static void count_working(int change)
{
    pthread_mutex_lock(&lock);
    working += change;
    leap_if_all_wait();
    pthread_mutex_unlock(&lock);
}

static void *run_counted(void *argument)
{
    job given = *(job *)argument;
    free(argument);
    void *result = given.run(given.argument);
    if (own_bell >= 0)
        close(own_bell);
    count_working(-1);
    return result;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    job *given = malloc(sizeof *given);
    if (!given)
        fail("malloc");
    *given = (job){run, argument};
    count_working(1);
    errno = real_create(thread, attributes, run_counted, given);
    if (errno)
        fail("pthread_create");
    return 0;
}

/* Each reading takes a nanosecond, so that no two are the same. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID)
        return real_clock_gettime(clock, time);
    bool is_wall = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
    int64_t ns = ++now_ns + (is_wall ? wall_ahead_ns : 0);
    *time = (struct timespec){ns / NS_PER_S, ns % NS_PER_S};
    return 0;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* ---- The harness ---- */

static bool receive(int64_t *number)
{
    return recv(harness, number, sizeof *number, MSG_WAITALL) == sizeof *number;
}

/* Once the harness has hung up, there is no limit. */
static void *obey(void *unused)
{
    for (int64_t until_ns = 0; until_ns != NEVER;) {
        if (!receive(&until_ns))
            until_ns = NEVER;
        pthread_mutex_lock(&lock);
        limit_ns = until_ns;
        owes_report = true;
        leap_if_all_wait();
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

__attribute__((constructor)) static void start(void)
{
    *(void **)&real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    *(void **)&real_create = dlsym(RTLD_NEXT, "pthread_create");
    const char *path = getenv("LEAPING_CLOCK_SOCKET"), *begins = getenv("LEAPING_CLOCK_BEGINS");
    if (!path || !begins)
        fail("LEAPING_CLOCK_SOCKET or LEAPING_CLOCK_BEGINS is not set");
    char *wall;
    now_ns = strtoll(begins, &wall, 10);
    wall_ahead_ns = strtoll(wall, NULL, 10) - now_ns;

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    harness = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (harness < 0 || connect(harness, (struct sockaddr *)&address, sizeof address) != 0)
        fail(path);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = real_create(&(pthread_t){0}, NULL, obey, NULL);
    if (errno)
        fail("pthread_create");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
