#include "tune/hold.h"

#include "core/arithmetic.h"
#include "os/fork.h"
#include "os/guard.h"
#include "os/os.h"
#include "tune/proxy.h"
#include "tune/restore.h"

#include <stdlib.h>
#include <string.h>

/* A guard or a doctor has a lock for a moment only. */
enum { LOCK_PATIENCE_MS = 2000, RETRY_GAP_MS = 200 };

typedef struct {
    bool is_held, is_changed;
    erg_lock lock;
    int server_id;
    erg_limits limits; /* as last set */
    erg_entry entry;
} held_gpu;

struct erg_hold {
    uint64_t generation;
    erg_dials *dials;
    erg_buffer server; /* its socket, or empty */
    bool is_guarded;
    intptr_t line; /* to the guard */
    held_gpu rows[ERG_MAX_GPUS];
    size_t count;
};

static int index_of(const erg_hold *self, size_t row)
{
    return erg__dial(self->dials, row)->index;
}

static erg_status checked(const erg_hold *self, size_t row, erg_status status, erg_buffer *why)
{
    if (status != ERG_OK) {
        erg__put_format(why, "cannot set the power limit of GPU %d: ", index_of(self, row));
        erg__put_limit_cause(why, status);
    }
    return status;
}

static erg_status restore_quietly(erg_hold *self, size_t row, erg_entry entry, erg_buffer *why)
{
    erg_buffer said = {0};
    erg_status status = erg__restore(self->dials, row, entry, &said);
    if (status != ERG_OK)
        erg__put_format(why, "%s%s", why->length > 0 ? "; " : "", erg__buffer_text(&said));
    erg__buffer_free(&said);
    return status;
}

/* ---- Taking hold ---- */

static erg_status note_limits(erg_hold *self, size_t row, erg_buffer *why)
{
    held_gpu *gpu = &self->rows[row];
    erg_status status = erg__dial_read(self->dials, row, &gpu->limits);
    gpu->entry.found_mw = gpu->limits.set_mw;
    /* To amdgpu, 0 means its default. */
    gpu->limits.min_mw = gpu->limits.min_mw > 0 ? gpu->limits.min_mw : 1000;
    return checked(self, row, status, why);
}

static erg_status take_directly(erg_hold *self, size_t row, erg_buffer *why)
{
    held_gpu *gpu = &self->rows[row];
    const char *key = erg__dial(self->dials, row)->key;
    erg_status status = erg__journal_lock(&gpu->lock, key, LOCK_PATIENCE_MS, why);
    if (status == ERG_TOO_SOON)
        erg__put_format(why, "GPU %d is being tuned by another; try again when that has ended",
                        index_of(self, row));
    gpu->is_held = status == ERG_OK;
    erg_entry left;
    if (status == ERG_OK && erg__journal_read(key, &left))
        status = restore_quietly(self, row, left, why);
    if (status == ERG_OK)
        status = note_limits(self, row, why);
    /* Only trying tells whether we may, and the limit that it has changes nothing. */
    if (status == ERG_OK)
        status = checked(self, row, erg__dial_set(self->dials, row, gpu->limits.set_mw), why);
    return status;
}

static erg_status take_through_server(erg_hold *self, size_t row, erg_buffer *why)
{
    held_gpu *gpu = &self->rows[row];
    const char *path = self->server.data;
    erg_status status = erg__proxy_find(path, erg__dial(self->dials, row), &gpu->server_id, why);
    if (status == ERG_OK)
        status = erg__proxy_ask(path, "hold", gpu->server_id, 0, why);
    gpu->is_held = status == ERG_OK;
    return status == ERG_OK ? note_limits(self, row, why) : status;
}

static erg_status take(erg_hold *self, size_t row, erg_buffer *why)
{
    if (*erg__dial(self->dials, row)->key)
        return (self->server.length > 0 ? take_through_server : take_directly)(self, row, why);
    erg_status status = note_limits(self, row, why); /* for the reason that it has no name */
    return status == ERG_OK ? checked(self, row, ERG_UNSUPPORTED, why) : status;
}

static erg_status post_guard(erg_hold *self, const char *sysfs, erg_buffer *why)
{
    const char *arguments[ERG_MAX_GPUS + 5] = {ERG_GUARD_COMMAND, "--", sysfs};
    for (size_t row = 0; row < self->count; row++)
        arguments[3 + row] = erg__dial(self->dials, row)->key;
    erg_buffer cause = {0};
    self->is_guarded = erg__os_guard_start(arguments, &self->line, &cause);
    if (!self->is_guarded)
        erg__put_format(why,
                        "cannot start the guard that puts limits back after a crash (%s). Put the "
                        "ergtop program on the PATH, or name it in ERGTOP_PROGRAM",
                        erg__buffer_text(&cause));
    erg__buffer_free(&cause);
    return self->is_guarded ? ERG_OK : ERG_FAILED;
}

static erg_status refuse(erg_status status, const char *cause, erg_buffer *why)
{
    erg__put(why, cause);
    return status;
}

static erg_status open_through(const char *server, const erg_meter_options *options,
                               erg_hold **hold, erg_buffer *why)
{
    *hold = NULL;
    if (options->demo)
        return refuse(ERG_UNSUPPORTED, "the demo's GPUs only read: they have no limit to set", why);
    if (erg__os_guard_obstacle())
        return refuse(ERG_UNSUPPORTED, erg__os_guard_obstacle(), why);
    erg_hold *self = calloc(1, sizeof *self);
    if (!self)
        return refuse(ERG_FAILED, "out of memory", why);
    self->generation = erg__os_generation();
    erg__put(&self->server, server ? server : "");
    erg_status status = erg__dials_open(options, &self->dials, why);
    if (status == ERG_OK && (self->count = erg__dials_count(self->dials)) == 0)
        status = refuse(ERG_UNSUPPORTED, "there is no GPU to tune; `ergtop doctor` says why", why);
    for (size_t row = 0; status == ERG_OK && row < self->count; row++)
        status = take(self, row, why);
    if (status == ERG_OK && self->server.length == 0)
        status = post_guard(self, options->sysfs, why);
    if (status == ERG_OK)
        *hold = self;
    else
        erg__hold_close(self, why);
    return status;
}

erg_status erg__hold_open(const erg_meter_options *options, erg_hold **hold, erg_buffer *why)
{
    return open_through(erg__proxy_path(), options, hold, why);
}

erg_status erg__hold_open_directly(const erg_meter_options *options, erg_hold **hold,
                                   erg_buffer *why)
{
    return open_through(NULL, options, hold, why);
}

/* ---- Holding ---- */

size_t erg_hold_rows(const erg_hold *hold)
{
    return hold ? hold->count : 0;
}

erg_status erg_hold_number(const erg_hold *hold, size_t row, const char *key, double *value)
{
    if (row >= erg_hold_rows(hold) || !key || !value)
        return ERG_INVALID;
    const held_gpu *gpu = &hold->rows[row];
    const struct {
        const char *key;
        int64_t thousandths;
    } figures[] = {{"index", INT64_C(1000) * index_of(hold, row)},
                   {"found_w", gpu->entry.found_mw},
                   {"limit_w", gpu->limits.set_mw},
                   {"min_w", gpu->limits.min_mw},
                   {"max_w", gpu->limits.max_mw}};
    for (size_t i = 0; i < ERG_LENGTH(figures); i++) {
        if (strcmp(key, figures[i].key) == 0) {
            *value = (double)figures[i].thousandths / 1000;
            return ERG_OK;
        }
    }
    return ERG_INVALID;
}

double erg__hold_figure(const erg_hold *hold, size_t row, const char *key)
{
    double value = 0;
    erg_hold_number(hold, row, key, &value);
    return value;
}

static erg_status check_usable(const erg_hold *hold, erg_buffer *why)
{
    if (!hold)
        return refuse(ERG_INVALID, "there is no hold", why);
    if (erg__os_generation() != hold->generation)
        return refuse(ERG_FAILED, "a forked child cannot use its parent's hold", why);
    return ERG_OK;
}

static erg_status check_range(const erg_hold *self, size_t row, double limit_w, erg_buffer *why)
{
    const erg_limits *limits = &self->rows[row].limits;
    if (limit_w * 1000 > (double)limits->min_mw - 0.5 &&
        limit_w * 1000 < (double)limits->max_mw + 0.5)
        return ERG_OK;
    erg__put_format(why, "GPU %d takes power limits from ", index_of(self, row));
    erg__put_limit(why, limits->min_mw);
    erg__put(why, " to ");
    erg__put_limit(why, limits->max_mw);
    return ERG_INVALID;
}

static void settle(erg_hold *self, size_t row, int64_t limit_mw)
{
    held_gpu *gpu = &self->rows[row];
    gpu->entry.found_mw = gpu->limits.set_mw = limit_mw;
    gpu->is_changed = false;
    erg__journal_remove(erg__dial(self->dials, row)->key);
}

/* What was measured since is of an unknown limit, so the caller has to hear of it. */
static erg_status check_untouched(erg_hold *self, size_t row, erg_buffer *why)
{
    held_gpu *gpu = &self->rows[row];
    erg_limits now;
    erg_status status = erg__dial_read(self->dials, row, &now);
    if (status != ERG_OK)
        return status == ERG_ASLEEP ? ERG_OK : checked(self, row, status, why);
    /* A call that stalled may have gone through since. */
    if (gpu->is_changed && erg__same_limit(now.set_mw, gpu->entry.after_mw))
        gpu->limits.set_mw = gpu->entry.after_mw;
    if (erg__same_limit(now.set_mw, gpu->limits.set_mw))
        return ERG_OK;
    settle(self, row, now.set_mw);
    erg__put_format(why, "somebody else has set the power limit of GPU %d to ",
                    index_of(self, row));
    erg__put_limit(why, now.set_mw);
    return ERG_FAILED;
}

static erg_status set_directly(erg_hold *self, size_t row, int64_t limit_mw, erg_buffer *why)
{
    held_gpu *gpu = &self->rows[row];
    erg_status status = check_untouched(self, row, why);
    if (status != ERG_OK || limit_mw == gpu->limits.set_mw)
        return status;
    erg_entry entry = {gpu->entry.found_mw, gpu->limits.set_mw, limit_mw};
    if (!erg__journal_write(erg__dial(self->dials, row)->key, entry, why))
        return ERG_FAILED;
    gpu->entry = entry;
    gpu->is_changed = true;
    status = checked(self, row, erg__dial_set(self->dials, row, limit_mw), why);
    if (status != ERG_OK)
        return status;
    /* So that an administrator who now chooses the limit before is not taken for us. */
    gpu->entry.before_mw = gpu->limits.set_mw = limit_mw;
    return erg__journal_write(erg__dial(self->dials, row)->key, gpu->entry, why) ? ERG_OK
                                                                                 : ERG_FAILED;
}

/* A server that has been restarted meanwhile does not know that our limit was put back. */
static erg_status set_through_server(erg_hold *self, size_t row, int64_t limit_mw, erg_buffer *why)
{
    held_gpu *gpu = &self->rows[row];
    erg_limits now;
    bool has_moved = erg__dial_read(self->dials, row, &now) == ERG_OK &&
                     !erg__same_limit(now.set_mw, gpu->limits.set_mw);
    if (has_moved)
        gpu->entry.found_mw = gpu->limits.set_mw = now.set_mw;
    erg_status status = erg__proxy_ask(self->server.data, "set", gpu->server_id, limit_mw, why);
    if (status != ERG_OK)
        return status;
    gpu->limits.set_mw = limit_mw;
    if (!has_moved)
        return ERG_OK;
    erg__put_format(why, "the power limit of GPU %d did not stay as it was set, but became ",
                    index_of(self, row));
    erg__put_limit(why, now.set_mw);
    return ERG_FAILED;
}

erg_status erg__hold_set(erg_hold *hold, double limit_w, erg_buffer *why)
{
    erg_status status = check_usable(hold, why);
    for (size_t row = 0; status == ERG_OK && row < hold->count; row++)
        status = check_range(hold, row, limit_w, why);
    for (size_t row = 0; status == ERG_OK && row < hold->count; row++)
        status = (hold->server.length > 0 ? set_through_server : set_directly)(
            hold, row, erg__rounded(limit_w * 1000), why);
    return status;
}

erg_status erg__hold_keep(erg_hold *hold, erg_buffer *why)
{
    erg_status status = check_usable(hold, why);
    if (status == ERG_OK && hold->server.length > 0)
        return refuse(ERG_DENIED, "a limit that is set through a server cannot stay", why);
    for (size_t row = 0; status == ERG_OK && row < hold->count; row++)
        settle(hold, row, hold->rows[row].limits.set_mw);
    return status;
}

/* ---- Letting go ---- */

static erg_status let_go(erg_hold *self, size_t row, erg_buffer *why)
{
    held_gpu *gpu = &self->rows[row];
    if (!gpu->is_held)
        return ERG_OK;
    if (self->server.length > 0)
        return erg__proxy_ask(self->server.data, "release", gpu->server_id, 0, why);
    erg_status status = gpu->is_changed ? restore_quietly(self, row, gpu->entry, why) : ERG_OK;
    /* A call that is stuck may yet set a limit, so we keep this GPU until it has returned. */
    gpu->is_held = status == ERG_STALLED;
    if (!gpu->is_held)
        erg__journal_unlock(gpu->lock);
    return status;
}

/* The hold is gone, unless this returns ERG_STALLED. */
static erg_status let_all_go(erg_hold *self, erg_buffer *why)
{
    erg_status worst = ERG_OK;
    for (size_t row = 0; row < self->count; row++) {
        erg_status status = let_go(self, row, why);
        worst = status == ERG_OK || worst == ERG_STALLED ? worst : status;
    }
    if (worst == ERG_STALLED)
        return worst;
    if (self->is_guarded)
        erg__os_guard_release(self->line);
    erg__dials_close(self->dials);
    erg__buffer_free(&self->server);
    free(self);
    return worst;
}

/* The guard waits for the end of this process, which for a server may never come. */
static void outwait_the_driver(void *hold)
{
    for (erg_status status = ERG_STALLED; status == ERG_STALLED;) {
        erg_buffer unheard = {0};
        uv_sleep(RETRY_GAP_MS);
        status = let_all_go(hold, &unheard);
        erg__buffer_free(&unheard);
    }
}

erg_status erg__hold_close(erg_hold *hold, erg_buffer *why)
{
    if (!hold || erg__os_generation() != hold->generation)
        return ERG_OK;
    uv_thread_t waiter;
    erg_status status = let_all_go(hold, why);
    if (status == ERG_STALLED && erg__os_thread_start(&waiter, outwait_the_driver, hold))
        erg__os_thread_detach(&waiter);
    return status;
}
