#include "monitor/inspection.h"

#include "core/identity.h"
#include "os/os.h"

#include <stdatomic.h>
#include <stdlib.h>

/* An environment lies in the process's own memory, so reading it can block for good. The reading
 * belongs to its thread and to the caller, and the last to let go frees it. */
typedef struct {
    erg_status (*read)(uint32_t pid, int64_t birth, erg_buffer *into);
    erg_identity identity;
    uv_mutex_t lock;
    uv_cond_t done;
    int owners;
    erg_status status;
    erg_buffer variables;
} reading;

/* So that a key held down on a stuck process cannot use up the threads. */
enum { MAX_READINGS = 8 };
static atomic_int readings;

static erg_status refuse(erg_status status, erg_buffer *why)
{
    static const char *const phrases[] = {
        [ERG_UNSUPPORTED] = "this system has no way to do that",
        [ERG_DENIED] = "permission denied; it is another user's",
        [ERG_HIDDEN] = "it is not verified as a process here, and its PID may mean another",
        [ERG_GONE] = "it has ended",
        [ERG_STALLED] = "it does not let its memory be read just now",
        [ERG_LOST] = "it has ended, and its PID is another process's now",
        [ERG_INVALID] = "it is ergtop itself",
    };
    bool has_phrase = (size_t)status < ERG_LENGTH(phrases) && phrases[status];
    if (status != ERG_OK)
        erg__put(why, has_phrase ? phrases[status] : "the system reported an error");
    return status == ERG_LOST ? ERG_GONE : status;
}

static bool is_local(const char *id, uint64_t boot_id, erg_identity *identity)
{
    return erg__parse_id(id, boot_id, identity) && identity->local && identity->pid > 0;
}

erg_status erg__signal_process(const erg_machine *machine, uint64_t boot_id, const char *id,
                               erg_signal signal, erg_buffer *why)
{
    erg_identity identity;
    if (!machine->signal) {
        erg__put(why, "it is simulated, and its PID may mean a real process");
        return ERG_UNSUPPORTED;
    }
    if (!is_local(id, boot_id, &identity))
        return refuse(ERG_HIDDEN, why);
    if (identity.pid == (uint32_t)uv_os_getpid())
        return refuse(ERG_INVALID, why);
    return refuse(machine->signal(identity.pid, identity.birth, signal), why);
}

/* With the lock held. */
static void let_go(reading *self)
{
    bool last = --self->owners == 0;
    uv_mutex_unlock(&self->lock);
    if (!last)
        return;
    uv_cond_destroy(&self->done);
    uv_mutex_destroy(&self->lock);
    erg__buffer_free(&self->variables);
    free(self);
    readings--;
}

static void run(void *argument)
{
    reading *self = argument;
    erg_status status = self->read(self->identity.pid, self->identity.birth, &self->variables);
    uv_mutex_lock(&self->lock);
    self->status = self->variables.failed ? ERG_FAILED : status;
    uv_cond_signal(&self->done);
    let_go(self);
}

static reading *create(const erg_machine *machine, erg_identity identity)
{
    reading *self = calloc(1, sizeof *self);
    if (self && uv_mutex_init(&self->lock) == 0) {
        if (uv_cond_init(&self->done) == 0) {
            self->read = machine->environment;
            self->identity = identity;
            self->status = ERG_STALLED;
            self->owners = 1;
            readings++;
            return self;
        }
        uv_mutex_destroy(&self->lock);
    }
    free(self);
    return NULL;
}

erg_status erg__read_environment(const erg_machine *machine, uint64_t boot_id, const char *id,
                                 int timeout_ms, erg_buffer *variables, erg_buffer *why)
{
    erg_identity identity;
    if (!is_local(id, boot_id, &identity))
        return refuse(ERG_HIDDEN, why);
    if (readings >= MAX_READINGS)
        return refuse(ERG_STALLED, why);
    reading *self = create(machine, identity);
    if (!self)
        return refuse(ERG_FAILED, why);

    int64_t until_ns = erg__os_monotonic_ns() + timeout_ms * ERG_NS_PER_MS, left_ns;
    uv_thread_t thread;
    uv_mutex_lock(&self->lock);
    if (erg__os_thread_start(&thread, run, self)) {
        self->owners++;
        erg__os_thread_detach(&thread);
    } else {
        self->status = ERG_FAILED;
    }
    while (self->owners > 1 && (left_ns = until_ns - erg__os_monotonic_ns()) > 0)
        uv_cond_timedwait(&self->done, &self->lock, (uint64_t)left_ns);
    erg_status status = self->status;
    if (status == ERG_OK)
        erg__put_bytes(variables, erg__buffer_text(&self->variables), self->variables.length);
    let_go(self);
    return refuse(variables->failed ? ERG_FAILED : status, why);
}
