#include "os/worker.h"

bool erg__crew_init(erg_crew *crew)
{
    *crew = (erg_crew){0};
    if (uv_mutex_init(&crew->lock) != 0)
        return false;
    if (uv_cond_init(&crew->changed) == 0)
        return true;
    uv_mutex_destroy(&crew->lock);
    return false;
}

void erg__crew_destroy(erg_crew *crew)
{
    uv_cond_destroy(&crew->changed);
    uv_mutex_destroy(&crew->lock);
}

static bool wait_for_change(erg_crew *crew, int64_t until_ns)
{
    int64_t left_ns = until_ns - erg__os_monotonic_ns();
    if (crew->closing || left_ns <= 0)
        return false;
    uv_cond_timedwait(&crew->changed, &crew->lock, (uint64_t)left_ns);
    return true;
}

bool erg__crew_wait(erg_crew *crew, int64_t until_ns)
{
    while (crew->awaited > 0 && wait_for_change(crew, until_ns))
        continue;
    return crew->awaited == 0;
}

bool erg__crew_sleep(erg_crew *crew, int64_t until_ns)
{
    while (wait_for_change(crew, until_ns))
        continue;
    return !crew->closing;
}

static void work(void *argument)
{
    erg_worker *worker = argument;
    erg_crew *crew = worker->crew;
    uv_mutex_lock(&crew->lock);
    for (;;) {
        while (!worker->job && !worker->leaving)
            uv_cond_wait(&worker->wake, &crew->lock);
        if (!worker->job)
            break;
        uv_mutex_unlock(&crew->lock);
        worker->job(worker->argument);

        uv_mutex_lock(&crew->lock);
        worker->job = NULL;
        crew->overdue -= worker->overdue;
        /* Only the last to finish wakes the sampler. */
        if (worker->awaited && --crew->awaited == 0)
            uv_cond_signal(&crew->changed);
        worker->awaited = worker->overdue = false;
    }
    uv_mutex_unlock(&crew->lock);
}

bool erg__worker_give(erg_worker *worker, erg_crew *crew, void (*job)(void *), void *argument)
{
    if (!worker->has_thread) {
        worker->crew = crew;
        if (uv_cond_init(&worker->wake) != 0)
            return false;
        worker->has_thread = erg__os_thread_start(&worker->thread, work, worker);
        if (!worker->has_thread) {
            uv_cond_destroy(&worker->wake);
            return false;
        }
    }
    worker->job = job;
    worker->argument = argument;
    worker->awaited = true;
    crew->awaited++;
    uv_cond_signal(&worker->wake);
    return true;
}

void erg__worker_give_up(erg_worker *worker)
{
    if (!worker->awaited)
        return;
    worker->awaited = false;
    worker->overdue = true;
    worker->crew->awaited--;
    worker->crew->overdue++;
}

void erg__worker_dismiss(erg_worker *worker)
{
    worker->leaving = true;
    if (worker->has_thread)
        uv_cond_signal(&worker->wake);
}

void erg__worker_join(erg_worker *worker)
{
    if (!worker->has_thread)
        return;
    uv_thread_join(&worker->thread);
    uv_cond_destroy(&worker->wake);
    worker->has_thread = false;
}

bool erg__crew_disband(erg_crew *crew, erg_worker *worker)
{
    uv_cond_broadcast(&crew->changed);
    bool done = erg__crew_wait(crew, erg__os_monotonic_ns() + 150 * ERG_NS_PER_MS);
    erg__worker_dismiss(worker);
    uv_mutex_unlock(&crew->lock);
    if (done) {
        erg__worker_join(worker);
        erg__crew_destroy(crew);
    }
    return done;
}
