#include "os/linux/wsl.h"

#include "os/linux/linux.h"
#include "os/linux/wsl_talk.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WATCHED = 64 };

#define PERIOD_NS ERG_NS_PER_S
#define REDETAIL_NS (30 * ERG_NS_PER_S)
#define STALE_NS (3 * PERIOD_NS)
#define SETTLING_NS (850 * ERG_NS_PER_MS)
#define ANSWER_PATIENCE_NS (60 * ERG_NS_PER_S)
#define FIRST_RESTART_NS (2 * ERG_NS_PER_S)
#define LONGEST_RESTART_NS (300 * ERG_NS_PER_S)

static const char missing[] =
    "Processes outside this distro are shown by name only, as `wsl.exe` was not found. With "
    "Windows interop on (/etc/wsl.conf), it tells about those of the system distro.";
static const char silent[] =
    "Processes outside this distro are shown by name only, as `wsl.exe --system` has not answered. "
    "It needs Windows interop (/etc/wsl.conf) and `guiApplications` (.wslconfig).";
static const char too_many[] = "Some processes outside this distro are shown by name only, as the "
                               "system distro is asked about at most 64.";

typedef struct {
    erg_wsl_process process;
    bool asked;
} watched;

struct erg_wsl_system {
    int64_t tick_ns, page_bytes, opened_ns;
    uv_thread_t thread;
    erg_child shell; /* the thread's own */
    atomic_bool closing;

    uv_mutex_t lock; /* for what follows */
    uv_cond_t changed;
    watched watched[MAX_WATCHED];
    size_t count;
    erg_status status; /* of the last exchange; unread before the first has ended */
    int64_t due_ns;
};

static bool lacks_rate(const erg_wsl_process *process)
{
    return process->status == ERG_UNREAD ||
           (process->status == ERG_OK && process->counters.cpu_from_ns.status != ERG_OK);
}

static bool any_lacks_rate(const erg_wsl_system *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (lacks_rate(&self->watched[i].process))
            return true;
    return false;
}

static void write_request(const erg_wsl_system *self, erg_buffer *request)
{
    int64_t now_ns = erg__os_monotonic_ns();
    erg__buffer_clear(request);
    for (size_t i = 0; i < self->count; i++) {
        const erg_wsl_process *process = &self->watched[i].process;
        bool due = process->detailed_ns == 0 || now_ns - process->detailed_ns >= REDETAIL_NS;
        erg__wsl_put_request(request, process->pid, due && process->status != ERG_GONE);
    }
    erg__wsl_put_end(request);
}

/* Without the lock. */
static erg_status exchange(erg_wsl_system *self, const erg_buffer *request)
{
    erg_status status = self->shell.pid ? ERG_OK : erg__wsl_start_shell(&self->shell);
    if (status == ERG_OK && !erg__child_write(&self->shell, erg__buffer_text(request)))
        status = ERG_GONE;
    int64_t until_ns = erg__os_monotonic_ns() + ANSWER_PATIENCE_NS;
    while (status == ERG_OK) {
        char *line;
        status = erg__child_read_line(&self->shell, until_ns, &self->closing, &line);
        if (status != ERG_OK || strcmp(line, ERG_WSL_END) == 0)
            break;
        uv_mutex_lock(&self->lock);
        for (size_t i = 0; i < self->count; i++)
            erg__wsl_hear(&self->watched[i].process, line, erg__os_monotonic_ns(), self->tick_ns,
                          self->page_bytes);
        uv_mutex_unlock(&self->lock);
    }
    if (status != ERG_OK)
        erg__child_stop(&self->shell);
    return status;
}

static bool wait_until_due(erg_wsl_system *self)
{
    while (!self->closing) {
        int64_t left_ns = self->due_ns - erg__os_monotonic_ns();
        if (self->count == 0)
            uv_cond_wait(&self->changed, &self->lock);
        else if (left_ns > 0)
            uv_cond_timedwait(&self->changed, &self->lock, (uint64_t)left_ns);
        else
            return true;
    }
    return false;
}

static void run(void *argument)
{
    erg_wsl_system *self = argument;
    erg_buffer request = {0};
    int64_t restart_ns = FIRST_RESTART_NS;
    uv_mutex_lock(&self->lock);
    while (wait_until_due(self)) {
        write_request(self, &request);
        uv_mutex_unlock(&self->lock);
        erg_status status = exchange(self, &request);
        uv_mutex_lock(&self->lock);

        int64_t pause_ns = any_lacks_rate(self) ? ERG_TICKS_WINDOW_NS : PERIOD_NS;
        self->status = status;
        self->due_ns = erg__os_monotonic_ns() + (status == ERG_OK ? pause_ns : restart_ns);
        if (status != ERG_OK && restart_ns < LONGEST_RESTART_NS)
            restart_ns *= 2;
    }
    uv_mutex_unlock(&self->lock);
    erg__child_stop(&self->shell);
    erg__buffer_free(&request);
}

erg_wsl_system *erg__wsl_system_open(int64_t tick_ns, int64_t page_bytes)
{
    erg_wsl_system *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->tick_ns = tick_ns;
    self->page_bytes = page_bytes;
    self->opened_ns = erg__os_monotonic_ns();
    self->due_ns = INT64_MAX / 2;
    if (uv_mutex_init(&self->lock) == 0) {
        if (uv_cond_init(&self->changed) == 0) {
            if (erg__os_thread_start(&self->thread, run, self))
                return self;
            uv_cond_destroy(&self->changed);
        }
        uv_mutex_destroy(&self->lock);
    }
    free(self);
    return NULL;
}

void erg__wsl_system_close(erg_wsl_system *self)
{
    if (!self)
        return;
    uv_mutex_lock(&self->lock);
    self->closing = true;
    uv_cond_signal(&self->changed);
    uv_mutex_unlock(&self->lock);
    uv_thread_join(&self->thread);
    for (size_t i = 0; i < self->count; i++)
        erg__buffer_free(&self->watched[i].process.arguments);
    uv_cond_destroy(&self->changed);
    uv_mutex_destroy(&self->lock);
    free(self);
}

static watched *look_up(erg_wsl_system *self, uint32_t pid)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->watched[i].process.pid == pid)
            return &self->watched[i];
    return NULL;
}

static bool is_current(const erg_wsl_process *process)
{
    return erg__os_monotonic_ns() - process->counters.cpu_ns.at_ns < STALE_NS;
}

erg_status erg__wsl_system_find(erg_wsl_system *self, const erg_claim *claim, erg_process *into,
                                const char **why)
{
    uv_mutex_lock(&self->lock);
    watched *entry = look_up(self, claim->pid);
    if (!entry && self->count < MAX_WATCHED) {
        entry = &self->watched[self->count++];
        *entry = (watched){.process.pid = claim->pid};
    }
    const erg_wsl_process *there = entry ? &entry->process : NULL;
    bool found =
        there && there->status == ERG_OK && there->detailed_ns && !there->nested &&
        is_current(there) &&
        erg__proc_is_named(claim->name, sizeof claim->name, there->executable, there->stat.name);
    if (entry)
        entry->asked = true;
    if (found) {
        *into = (erg_process){ERG_IN_WSL_SYSTEM, claim->pid, there->stat.ppid,
                              .start_boot_ns = there->stat.start_boot_ns};
        memcpy(into->name, there->stat.name, sizeof into->name);
    } else if (self->status == ERG_UNSUPPORTED) {
        *why = missing;
    } else if (self->status != ERG_OK &&
               (self->status != ERG_UNREAD ||
                erg__os_monotonic_ns() - self->opened_ns >= SETTLING_NS)) {
        *why = silent;
    } else if (!entry) {
        *why = too_many;
    }
    uv_mutex_unlock(&self->lock);
    return found ? ERG_OK : ERG_HIDDEN;
}

static const erg_wsl_process *still_there(erg_wsl_system *self, const erg_process *process)
{
    watched *entry = look_up(self, process->pid);
    bool same = entry && entry->process.status == ERG_OK &&
                entry->process.stat.start_boot_ns == process->start_boot_ns;
    return same ? &entry->process : NULL;
}

void erg__wsl_system_read(erg_wsl_system *self, const erg_process *process,
                          erg_process_counters *into)
{
    uv_mutex_lock(&self->lock);
    const erg_wsl_process *there = still_there(self, process);
    if (there)
        look_up(self, process->pid)->asked = true;
    if (there && is_current(there))
        *into = there->counters;
    else
        into->cpu_ns.status = into->rss_bytes.status = there ? ERG_STALLED : ERG_GONE;
    uv_mutex_unlock(&self->lock);
}

erg_status erg__wsl_system_describe(erg_wsl_system *self, const erg_process *process,
                                    erg_description *into)
{
    uv_mutex_lock(&self->lock);
    const erg_wsl_process *there = still_there(self, process);
    if (there) {
        into->ppid = there->stat.ppid;
        erg__describe(into, ERG_PROCESS_NAME, there->stat.name);
        erg__describe_command(into, erg__buffer_text(&there->arguments), there->arguments.length);
        erg__describe(into, ERG_PROCESS_USER, there->user);
        if (!there->user[0])
            erg__describe_missing(into, ERG_PROCESS_USER, ERG_FAILED);
    }
    uv_mutex_unlock(&self->lock);
    return there ? ERG_OK : ERG_GONE;
}

bool erg__wsl_system_is_settling(erg_wsl_system *self)
{
    uv_mutex_lock(&self->lock);
    bool settling = erg__os_monotonic_ns() - self->opened_ns < SETTLING_NS &&
                    (self->status == ERG_UNREAD || self->status == ERG_OK) && any_lacks_rate(self);
    uv_mutex_unlock(&self->lock);
    return settling;
}

void erg__wsl_system_end_sample(erg_wsl_system *self)
{
    uv_mutex_lock(&self->lock);
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (!self->watched[i].asked) {
            erg__buffer_free(&self->watched[i].process.arguments);
            continue;
        }
        self->watched[i].asked = false;
        self->watched[kept++] = self->watched[i];
    }
    self->count = kept;

    /* Not before now, so that the first request has all the PIDs of the first sample. */
    if (self->status == ERG_UNREAD)
        self->due_ns = 0;
    uv_cond_signal(&self->changed);
    uv_mutex_unlock(&self->lock);
}
