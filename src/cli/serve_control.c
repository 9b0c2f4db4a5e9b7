/* The control socket of `ergtop serve`: a second server, which holds a GPU's power limit for a
 * client until that lets go or ends. */
#include "cli/command.h"
#include "cli/serve.h"
#include "core/arithmetic.h"
#include "os/file.h"
#include "os/local_socket.h"
#include "os/worker.h"
#include "tune/hold.h"
#include "tune/restore.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEND_GAP_NS (200 * ERG_NS_PER_MS)

enum { SOCKET_PATH, GROUP_NAME, FLAG_COUNT };

/* clang-format off */
static const erg_flag flags[FLAG_COUNT] = {
    [SOCKET_PATH] = {{"--control-socket"}, ERG_TAKES_ONE, "PATH", .help = "set power limits for clients of this Unix socket"},
    [GROUP_NAME]  = {{"--control-group"}, ERG_TAKES_ONE, "GROUP", .help = "whose members may use it"},
};
/* clang-format on */

/* Zeroed is free. Zeus's client drops idle connections, so a lease goes by its process. */
typedef struct {
    uint32_t pid;
    erg_watch *watch;
    erg_hold *hold;
} lease;

struct erg_control {
    const erg_serve *serve;
    const char *path;
    erg_server *server;
    uv_thread_t tender;
    bool has_tender;
    erg_crew crew; /* its lock is for the leases, and is held while drivers are called */
    lease leases[ERG_MAX_GPUS];
};

erg_flag_group erg__control_group(erg_group_flags *given)
{
    return (erg_flag_group){"Control", flags, FLAG_COUNT, given->given};
}

bool erg__control_read(const erg_serve *serve, erg_buffer *why)
{
    const erg_given *given = serve->control_flags.given;
    if (!given[SOCKET_PATH].name != !given[GROUP_NAME].name)
        erg__put(why, "--control-socket PATH and --control-group GROUP need each other");
    else if (given[SOCKET_PATH].name && serve->monitor.demo)
        erg__put(why, "the demo's GPUs only read, so --demo has no --control-socket");
    else
        return true;
    return false;
}

/* ---- Leases ---- */

static erg_status end_lease(erg_control *self, int gpu, erg_buffer *why)
{
    lease *one = &self->leases[gpu];
    erg_status status = erg__hold_close(one->hold, why);
    if (status != ERG_OK)
        erg__say("%s", erg__buffer_text(why));
    else if (one->hold)
        erg__say("PID %u no longer holds the power limit of GPU %d", (unsigned)one->pid, gpu);
    erg_watch_close(one->watch);
    *one = (lease){0};
    return status;
}

static bool has_ended(erg_watch *watch)
{
    char state[16] = "";
    return erg_watch_text(watch, "state", state, sizeof state, NULL) == ERG_GONE ||
           strcmp(state, "zombie") == 0;
}

static void end_leases(erg_control *self, bool all)
{
    for (int gpu = 0; gpu < ERG_MAX_GPUS; gpu++) {
        erg_buffer why = {0};
        if (self->leases[gpu].hold && (all || has_ended(self->leases[gpu].watch)))
            end_lease(self, gpu, &why);
        erg__buffer_free(&why);
    }
}

static erg_status begin_lease(erg_control *self, const erg_control_request *request,
                              erg_buffer *why)
{
    lease *one = &self->leases[request->gpu];
    char pid[16];
    snprintf(pid, sizeof pid, "%u", (unsigned)request->pid);
    if (request->pid == 0 || erg_watch_open(pid, &one->watch) != ERG_OK) {
        erg__put(why, "it cannot see this process, and so could not tell when it ends; run the "
                      "server in the host's PID namespace");
        return ERG_DENIED;
    }
    erg_meter_options options = {.gpus = {.numbers = {request->gpu}, .count = 1},
                                 .by_frame = true,
                                 .sysfs = self->serve->monitor.sysfs};
    one->pid = request->pid;
    erg_status status = erg__hold_open_directly(&options, &one->hold, why);
    if (status == ERG_OK)
        erg__say("PID %s holds the power limit of GPU %d", pid, request->gpu);
    else
        end_lease(self, request->gpu, why);
    return status;
}

/* The administrator's limit may be all that the power supply bears. */
static erg_status set_limit(erg_hold *hold, const erg_control_request *request, erg_buffer *why)
{
    int64_t found_mw = erg__rounded(erg__hold_figure(hold, 0, "found_w") * 1000);
    if (request->limit_mw <= found_mw)
        return erg__hold_set(hold, (double)request->limit_mw / 1000, why);
    erg__put_format(why, "only an administrator may raise the power limit of GPU %d above ",
                    request->gpu);
    erg__put_limit(why, found_mw);
    return ERG_DENIED;
}

static erg_status obey(erg_control *self, const erg_control_request *request, erg_buffer *why)
{
    lease *one = &self->leases[request->gpu];
    if (one->hold && (one->pid != request->pid || request->verb == ERG_CONTROL_HOLD)) {
        erg__put_format(why, "GPU %d is being tuned by PID %u", request->gpu, (unsigned)one->pid);
        return ERG_TOO_SOON;
    }
    if (request->verb == ERG_CONTROL_RELEASE)
        return end_lease(self, request->gpu, why);
    erg_status status = one->hold ? ERG_OK : begin_lease(self, request, why);
    if (status != ERG_OK || request->verb == ERG_CONTROL_HOLD)
        return status;
    return set_limit(one->hold, request, why);
}

static erg_status on_request(void *controller, const erg_control_request *request, erg_buffer *why)
{
    erg_control *self = controller;
    uv_mutex_lock(&self->crew.lock);
    end_leases(self, false);
    erg_status status = obey(self, request, why);
    uv_mutex_unlock(&self->crew.lock);
    return status;
}

static void tend(void *argument)
{
    erg_control *self = argument;
    uv_mutex_lock(&self->crew.lock);
    while (erg__crew_sleep(&self->crew, erg__os_monotonic_ns() + TEND_GAP_NS))
        end_leases(self, false);
    end_leases(self, true);
    uv_mutex_unlock(&self->crew.lock);
}

/* ---- The server ---- */

static bool start(erg_control *self, erg_feed *feed, erg_buffer *why)
{
    const erg_given *given = self->serve->control_flags.given;
    erg_listener listener;
    if (!erg__os_listen_locally(&listener, given[SOCKET_PATH].values[0],
                                given[GROUP_NAME].values[0], why))
        return false;
    self->path = given[SOCKET_PATH].values[0];
    erg_server_options options = self->serve->server;
    options.token = NULL; /* the file's group is the key */
    options.ergtop_metrics = options.nvitop_metrics = false;
    options.control = on_request;
    options.controller = self;
    self->server = erg__server_open(&options, &listener, feed, why);
    self->has_tender = self->server && erg__os_thread_start(&self->tender, tend, self);
    erg__put(why, self->server && !self->has_tender ? "there is no thread left" : "");
    return self->has_tender;
}

bool erg__control_open(const erg_serve *serve, erg_feed *feed, erg_control **control,
                       erg_buffer *why)
{
    const erg_given *given = serve->control_flags.given;
    *control = NULL;
    if (!given[SOCKET_PATH].name)
        return true;
    erg_control *self = calloc(1, sizeof *self);
    if (!self || !erg__crew_init(&self->crew)) {
        erg__put(why, "out of memory");
        free(self);
        return false;
    }
    self->serve = serve;
    erg__put_format(why, "cannot listen on %s: ", given[SOCKET_PATH].values[0]);
    if (!start(self, feed, why)) {
        erg__control_close(self);
        return false;
    }
    erg__buffer_clear(why);
    *control = self;
    return true;
}

void erg__control_announce(const erg_control *control)
{
    if (control)
        erg__say("members of the group %s may set power limits through %s",
                 control->serve->control_flags.given[GROUP_NAME].values[0], control->path);
}

bool erg__control_step(erg_control *control, const erg_frame *frame)
{
    return !control || erg__server_step(control->server, frame);
}

void erg__control_close(erg_control *control)
{
    if (!control)
        return;
    if (control->path)
        erg__os_file_remove(control->path);
    if (control->server)
        erg__server_close(control->server);
    uv_mutex_lock(&control->crew.lock);
    control->crew.closing = true;
    uv_cond_broadcast(&control->crew.changed);
    uv_mutex_unlock(&control->crew.lock);
    if (control->has_tender)
        uv_thread_join(&control->tender);
    erg__crew_destroy(&control->crew);
    free(control);
}
