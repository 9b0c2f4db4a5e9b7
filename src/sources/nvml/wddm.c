/* The counters have a thread of their own: they can take seconds to open, and that must cost a GPU
 * only the figures that come from them. */
#include "sources/nvml/wddm.h"

#include "os/os.h"
#include "sources/nvml/wddm_query.h"

#include <stdlib.h>
#include <string.h>

/* Twice this and the gap between them fit into the time that a first frame gives a GPU. */
#define PATIENCE_NS (700 * ERG_NS_PER_MS)

/* The workers of one sample begin within this of each other. */
#define SAME_SAMPLE_NS (40 * ERG_NS_PER_MS)

struct wddm_counters {
    wddm_query *query; /* these two are the thread's */
    wddm_answer draft;

    uv_mutex_t lock; /* for all that follows */
    uv_cond_t changed;
    uv_thread_t thread;
    bool has_thread, closing, abandoned;
    uint64_t asked, answered;
    int64_t asked_ns, answered_ns;
    wddm_answer answer;
};

wddm_counters *erg__wddm_open(void)
{
    wddm_counters *self = calloc(1, sizeof *self);
    if (self && (self->query = erg__wddm_query_new()) && uv_mutex_init(&self->lock) == 0) {
        if (uv_cond_init(&self->changed) == 0)
            return self;
        uv_mutex_destroy(&self->lock);
    }
    erg__wddm_query_free(self ? self->query : NULL);
    free(self);
    return NULL;
}

static void destroy(wddm_counters *self)
{
    erg__wddm_query_free(self->query);
    free(self->draft.usages.items);
    free(self->answer.usages.items);
    uv_cond_destroy(&self->changed);
    uv_mutex_destroy(&self->lock);
    free(self);
}

static void serve(void *argument)
{
    wddm_counters *self = argument;
    uv_mutex_lock(&self->lock);
    while (!self->closing) {
        if (self->answered == self->asked) {
            uv_cond_wait(&self->changed, &self->lock);
            continue;
        }
        uv_mutex_unlock(&self->lock);
        erg__wddm_query_run(self->query, &self->draft);
        uv_mutex_lock(&self->lock);
        wddm_usages spare = self->answer.usages;
        self->answer = self->draft;
        self->draft.usages = spare;
        self->answered = self->asked;
        self->answered_ns = erg__os_monotonic_ns();
        uv_cond_broadcast(&self->changed);
    }
    bool abandoned = self->abandoned;
    uv_mutex_unlock(&self->lock);
    if (abandoned)
        destroy(self);
}

void erg__wddm_close(wddm_counters *self)
{
    if (!self)
        return;
    uv_mutex_lock(&self->lock);
    uv_thread_t thread = self->thread;
    bool busy = self->abandoned = self->answered != self->asked;
    self->closing = true;
    uv_cond_broadcast(&self->changed);
    uv_mutex_unlock(&self->lock);
    if (busy) {
        erg__os_thread_detach(&thread);
        return;
    }
    if (self->has_thread)
        uv_thread_join(&thread);
    destroy(self);
}

/* Called with the lock. Leaves an answer from this sample, or says why there is none. */
static erg_status await_answer(wddm_counters *self, int64_t began_ns, uint64_t *last_query)
{
    if (!self->has_thread && !(self->has_thread = erg__os_thread_start(&self->thread, serve, self)))
        return ERG_FAILED;
    bool shared = self->asked != *last_query && self->answered_ns >= began_ns - SAME_SAMPLE_NS;
    if (!shared && self->answered == self->asked) {
        self->asked++;
        self->asked_ns = erg__os_monotonic_ns();
        uv_cond_broadcast(&self->changed);
    }
    uint64_t wanted = *last_query = self->asked;
    while (self->answered < wanted) {
        int64_t left_ns = self->asked_ns + PATIENCE_NS - erg__os_monotonic_ns();
        if (left_ns <= 0)
            return ERG_STALLED;
        uv_cond_timedwait(&self->changed, &self->lock, (uint64_t)left_ns);
    }
    return self->answer.status;
}

static void explain(erg_status status, const wddm_answer *answer, erg_notice *notice)
{
    static const char lead[] =
        "Its processes' memory is missing, as Windows's GPU performance counters";
    if (status == ERG_STALLED)
        erg__notice_set(notice, status,
                        "%s have not answered yet. If this lasts, run `lodctr /R` "
                        "as an administrator.",
                        lead);
    else if (status == ERG_DENIED)
        erg__notice_set(notice, status,
                        "%s are closed to this account. Add it to the group "
                        "Performance Monitor Users, and sign in again.",
                        lead);
    else if (!answer->call)
        erg__notice_set(notice, status, "%s need a thread, and there is none left.", lead);
    else
        erg__notice_set(notice, status,
                        "%s are switched off or damaged (%s: 0x%08X). Run "
                        "`lodctr /R` as an administrator, and see that no registry value "
                        "`Disable Performance Counters` is set.",
                        lead, answer->call, (unsigned)answer->code);
}

static void complete_clients(erg_status status, const wddm_answer *answer, erg_gpu_sample *gpu)
{
    erg_value bus_id = gpu->values[ERG_GPU_BUS_ID];
    uint64_t adapter;
    if (status != ERG_OK) {
        explain(status, answer, &gpu->notice);
        for (size_t i = 0; i < gpu->client_count; i++)
            if (!erg__known(gpu->clients[i].memory_bytes))
                gpu->clients[i].memory_bytes = erg__missing(status);
    } else if (erg__known(bus_id) && erg__wddm_find_adapter(answer, bus_id.text, &adapter)) {
        erg__wddm_share_out(&answer->usages, adapter, gpu);
    } else {
        erg__notice_set(&gpu->notice, ERG_UNSUPPORTED,
                        "Its processes' memory is missing, as Windows's GPU performance counters "
                        "have no adapter, or several, at its PCI address.");
    }
}

void erg__wddm_read(wddm_counters *self, int64_t began_ns, uint64_t *last_query,
                    erg_gpu_sample *gpu)
{
    erg_value model = gpu->values[ERG_GPU_DRIVER_MODEL];
    if (gpu->client_count == 0 || !erg__known(model) || strcmp(model.text, "wddm") != 0)
        return;
    uv_mutex_lock(&self->lock);
    complete_clients(await_answer(self, began_ns, last_query), &self->answer, gpu);
    uv_mutex_unlock(&self->lock);
    erg__wddm_mark_desktop(gpu);
}
