/* Not libuv's processes: they install a handler for SIGCHLD in the program that hosts us. */
#include "os/linux/child.h"

#include "os/linux/linux.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_LINE_BYTES = 1 << 16, CANCEL_CHECK_MS = 50 };

/* The first of two with one name is the one that counts. */
static const char **joined_environment(const char *const *variables)
{
    size_t added = 0, inherited = 0;
    while (variables[added])
        added++;
    while (environ && environ[inherited])
        inherited++;
    const char **joined = calloc(added + inherited + 1, sizeof *joined);
    size_t count = 0;
    for (size_t i = 0; joined && i < added + inherited; i++) {
        const char *variable = i < added ? variables[i] : environ[i - added];
        size_t name_length = strcspn(variable, "=") + 1;
        bool replaced = false;
        for (size_t j = 0; i >= added && j < added; j++)
            replaced = replaced || strncmp(variable, variables[j], name_length) == 0;
        if (!replaced)
            joined[count++] = variable;
    }
    return joined;
}

static int spawn(pid_t *pid, const char *const *arguments, const char **environment, int input,
                 int output)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    int error = posix_spawnp(pid, arguments[0], &files, &attributes, (char *const *)arguments,
                             (char *const *)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static void close_if_open(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

erg_status erg__child_start(erg_child *child, const char *const *arguments,
                            const char *const *variables)
{
    int to_child[2] = {-1, -1}, from_child[2] = {-1, -1}, error = ENOMEM;
    const char **environment = joined_environment(variables);
    pid_t pid = 0;
    if (environment && pipe2(to_child, O_CLOEXEC) == 0 && pipe2(from_child, O_CLOEXEC) == 0)
        error = spawn(&pid, arguments, environment, to_child[0], from_child[1]);
    free(environment);
    close_if_open(to_child[0]);
    close_if_open(from_child[1]);
    if (error) {
        close_if_open(to_child[1]);
        close_if_open(from_child[0]);
        return erg__linux_status(error);
    }
    fcntl(to_child[1], F_SETFL, O_NONBLOCK);
    *child = (erg_child){.pid = pid, .input = to_child[1], .output = from_child[0]};
    return ERG_OK;
}

void erg__child_stop(erg_child *child)
{
    if (!child->pid)
        return;
    close(child->input);
    close(child->output);
    /* If the program that hosts us has reaped it, its number may be somebody else's by now. */
    if (waitpid(child->pid, NULL, WNOHANG) == 0) {
        kill(-child->pid, SIGKILL);
        waitpid(child->pid, NULL, 0);
    }
    erg__buffer_free(&child->received);
    *child = (erg_child){0};
}

bool erg__child_write(erg_child *child, const char *text)
{
    return write(child->input, text, strlen(text)) == (ssize_t)strlen(text);
}

static erg_status receive(erg_child *child, int64_t until_ns, const atomic_bool *cancelled)
{
    erg_buffer *received = &child->received;
    if (child->taken > 0) {
        received->length -= child->taken;
        memmove(received->data, received->data + child->taken, received->length + 1);
        child->taken = 0;
    }
    while (poll(&(struct pollfd){.fd = child->output, .events = POLLIN}, 1, CANCEL_CHECK_MS) <= 0)
        if (*cancelled || erg__os_monotonic_ns() >= until_ns)
            return ERG_STALLED;
    char bytes[4096];
    ssize_t got = read(child->output, bytes, sizeof bytes);
    if (got <= 0)
        return ERG_GONE;
    erg__put_bytes(received, bytes, (size_t)got);
    return received->failed ? ERG_FAILED : ERG_OK;
}

erg_status erg__child_read_line(erg_child *child, int64_t until_ns, const atomic_bool *cancelled,
                                char **line)
{
    erg_buffer *received = &child->received;
    for (erg_status status = ERG_OK;; status = receive(child, until_ns, cancelled)) {
        if (status == ERG_OK && (*cancelled || erg__os_monotonic_ns() >= until_ns))
            status = ERG_STALLED;
        if (status != ERG_OK)
            return status;
        size_t left = received->length - child->taken;
        char *end = left ? memchr(received->data + child->taken, '\n', left) : NULL;
        if ((end ? (size_t)(end - received->data) - child->taken : left) > LONGEST_LINE_BYTES)
            return ERG_FAILED;
        if (!end)
            continue;
        *line = received->data + child->taken;
        child->taken = (size_t)(end + 1 - received->data);
        end[end > *line && end[-1] == '\r' ? -1 : 0] = '\0';
        return ERG_OK;
    }
}
