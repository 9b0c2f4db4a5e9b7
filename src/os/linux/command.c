/* Not libuv's processes, nor posix_spawn: each changes what a command inherits of signals. */
#include "core/parse.h"
#include "os/linux/command_parts.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_DESCRIPTORS "/proc/self/fd"

struct erg_runner {
    erg_relay relay;
    erg_tree tree;
    int *inherited; /* descriptors */
    size_t inherited_count, inherited_capacity;
    bool knows_inherited;

    pid_t pid;
    bool ended;
    erg_ending ending;
};

/* The descriptor of that name, if a command would get it; otherwise -1. */
static int inheritable(const char *name)
{
    uint64_t number;
    return erg__parse_unsigned(name, &number) && fcntl((int)number, F_GETFD) == 0 ? (int)number
                                                                                  : -1;
}

static void note_descriptor(const char *name, void *context)
{
    erg_runner *self = context;
    int descriptor = inheritable(name);
    if (!ERG_RESERVE(self->inherited, self->inherited_capacity, self->inherited_count + 1))
        self->knows_inherited = false;
    else if (descriptor >= 0)
        self->inherited[self->inherited_count++] = descriptor;
}

/* A driver may open its devices carelessly. */
static void keep_descriptor_to_ourselves(const char *name, void *context)
{
    const erg_runner *self = context;
    int descriptor = inheritable(name);
    for (size_t i = 0; i < self->inherited_count; i++)
        if (self->inherited[i] == descriptor)
            return;
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

erg_runner *erg__os_runner_open(void)
{
    erg_runner *self = calloc(1, sizeof *self);
    if (self) {
        self->knows_inherited = true;
        if (erg__os_list(OWN_DESCRIPTORS, note_descriptor, self) != ERG_OK)
            self->knows_inherited = false;
    }
    return self;
}

void erg__os_runner_bequeath(erg_runner *runner, erg_lock lock)
{
    if (ERG_RESERVE(runner->inherited, runner->inherited_capacity, runner->inherited_count + 1)) {
        runner->inherited[runner->inherited_count++] = (int)lock.handle;
        fcntl((int)lock.handle, F_SETFD, 0);
    }
}

void erg__os_runner_close(erg_runner *runner)
{
    if (!runner)
        return;
    erg__relay_end(&runner->relay);
    free(runner->tree.strangers);
    free(runner->inherited);
    free(runner);
}

_Noreturn static void become(const erg_runner *self, char *const *arguments, int complaints)
{
    erg__linux_console_restore();
    erg__relay_restore(&self->relay);
    execvp(arguments[0], arguments);
    int error = errno;
    _exit(write(complaints, &error, sizeof error) > 0 ? ERG_EXIT_NOT_FOUND : ERG_EXIT_OWN_FAILURE);
}

static int explain(const char *program, int error, erg_buffer *why)
{
    if (error != ENOENT)
        erg__put(why, strerror(error));
    else if (!strchr(program, '/'))
        erg__put(why, "it is not on the PATH");
    else
        erg__put(why, access(program, F_OK) == 0 ? "its interpreter is missing"
                                                 : "there is no such file");
    return error == ENOENT ? ERG_EXIT_NOT_FOUND : ERG_EXIT_CANNOT_RUN;
}

int erg__os_runner_start(erg_runner *runner, char *const *arguments, erg_buffer *why)
{
    erg__relay_begin(&runner->relay);
    erg__tree_begin(&runner->tree);
    if (runner->knows_inherited)
        erg__os_list(OWN_DESCRIPTORS, keep_descriptor_to_ourselves, runner);
    runner->ended = false;
    runner->ending = (erg_ending){.cpu_time_s = erg__real(0)};

    int ends[2], error = 0;
    if (pipe2(ends, O_CLOEXEC) != 0) {
        erg__put(why, strerror(errno));
        return ERG_EXIT_OWN_FAILURE;
    }
    runner->pid = fork();
    if (runner->pid == 0)
        become(runner, arguments, ends[1]);
    if (runner->pid < 0)
        erg__put(why, strerror(errno));
    close(ends[1]);
    while (read(ends[0], &error, sizeof error) < 0 && errno == EINTR)
        continue;
    close(ends[0]);
    if (runner->pid < 0)
        return ERG_EXIT_OWN_FAILURE;
    if (error != 0) {
        waitpid(runner->pid, NULL, 0);
        return explain(arguments[0], error, why);
    }
    /* After the command, or it could see a signal that the command was too late for. */
    erg__relay_add_witness(&runner->relay);
    return 0;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void reap(erg_runner *self)
{
    int status;
    struct rusage used;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG | WUNTRACED | __WNOTHREAD, &used)) > 0;) {
        if (WIFSTOPPED(status)) {
            if (pid == self->pid)
                erg__relay_follow_stop(&self->relay, WSTOPSIG(status));
            continue;
        }
        if (pid == self->relay.witness)
            erg__relay_remove_witness(&self->relay);
        else if (erg__tree_reaped(&self->tree, pid))
            self->ending.cpu_time_s.real += seconds_of(used.ru_utime) + seconds_of(used.ru_stime);
        if (pid == self->pid) {
            self->ended = true;
            self->ending.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            self->ending.status =
                WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        }
    }
}

bool erg__os_runner_wait(erg_runner *runner, int timeout_ms)
{
    reap(runner);
    if (!runner->ended && erg__relay_pass(&runner->relay, runner->pid, timeout_ms))
        reap(runner);
    return runner->ended;
}

erg_ending erg__os_runner_finish(erg_runner *runner)
{
    erg__relay_remove_witness(&runner->relay);
    runner->relay.witnessed = 0;
    erg__tree_dismiss(&runner->tree, &runner->ending);
    reap(runner); /* those that ended meanwhile */
    runner->ending.was_suspended = runner->relay.was_suspended;
    return runner->ending;
}

erg_value erg__os_runner_owns(erg_runner *runner, uint32_t pid)
{
    return (pid_t)pid == runner->pid ? erg__integer(true)
                                     : erg__tree_has(&runner->tree, (pid_t)pid);
}

int erg__os_runner_interruption(erg_runner *runner)
{
    while (runner->relay.active && erg__relay_pass(&runner->relay, 0, 0))
        continue;
    return runner->relay.interruption ? 128 + runner->relay.interruption : 0;
}
