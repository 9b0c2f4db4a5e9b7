#include "os/guard.h"

#include "os/file.h"
#include "os/linux/descriptors.h"
#include "os/linux/linux.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { START_PATIENCE_S = 30, MOST_ARGUMENTS = 300 };

const char *erg__os_guard_obstacle(void)
{
    return NULL;
}

static bool write_all(int descriptor, const char *text)
{
    errno = ENOSPC; /* for a write that is cut short */
    return write(descriptor, text, strlen(text)) == (ssize_t)strlen(text);
}

erg_status erg__os_write_setting(const char *path, const char *text)
{
    int descriptor = open(path, O_WRONLY | O_TRUNC | O_NONBLOCK | O_CLOEXEC);
    int error = descriptor >= 0 && write_all(descriptor, text) ? 0 : errno;
    if (descriptor >= 0)
        close(descriptor);
    return error == 0 ? ERG_OK : error == EROFS ? ERG_DENIED : erg__linux_status(error);
}

void erg__os_put_boot_id(erg_buffer *out)
{
    char id[64] = "";
    erg__os_read_path("/proc/sys/kernel/random/boot_id", id, sizeof id, NULL);
    id[strcspn(id, " \n")] = '\0';
    erg__put(out, *id ? id : "unknown");
}

/* ---- Notes ---- */

static void sync_folder(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    fsync(descriptor);
    close(descriptor);
}

bool erg__os_note_write(const char *folder, const char *name, const char *text, erg_buffer *why)
{
    char path[PATH_MAX], draft[PATH_MAX + 8];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    bool written = descriptor >= 0 && write_all(descriptor, text) &&
                   fchmod(descriptor, 0644) == 0 && fsync(descriptor) == 0 &&
                   rename(draft, path) == 0;
    if (written)
        sync_folder(folder);
    else
        erg__os_put_error(why, errno);
    if (descriptor >= 0 && !written)
        unlink(draft);
    if (descriptor >= 0)
        close(descriptor);
    return written;
}

erg_status erg__os_note_read(const char *path, char *text, size_t size)
{
    int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ENOENT ? ERG_GONE : ERG_DENIED;
    struct stat about;
    /* A second name could be somebody's way of bringing an old note back. */
    bool trusted = fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode) &&
                   (about.st_uid == 0 || about.st_uid == geteuid()) && about.st_nlink <= 1 &&
                   !(about.st_mode & (S_IWGRP | S_IWOTH));
    ssize_t length = trusted ? read(descriptor, text, size - 1) : -1;
    close(descriptor);
    text[length > 0 ? length : 0] = '\0';
    return length >= 0 ? ERG_OK : ERG_DENIED;
}

/* ---- Handles that forked children do not get ---- */

/* Each is a descriptor plus one, or 0. */
static atomic_int withheld[1024];

static void close_withheld(void)
{
    for (size_t i = 0; i < ERG_LENGTH(withheld); i++) {
        int entry = atomic_exchange(&withheld[i], 0);
        if (entry)
            close(entry - 1);
    }
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, close_withheld);
}

static void replace_withheld(int old, int new)
{
    for (size_t i = 0; i < ERG_LENGTH(withheld); i++)
        if (atomic_compare_exchange_strong(&withheld[i], &(int){old}, new))
            return;
}

void erg__os_withhold(intptr_t handle)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    replace_withheld(0, (int)handle + 1);
}

void erg__os_unwithhold(intptr_t handle)
{
    replace_withheld((int)handle + 1, 0);
}

/* ---- The guard ---- */

/* Ourselves; or from the library, where a build, an installation or a wheel has the program. */
static const char *find_program(char *path, size_t size)
{
    static const char *const places[] = {"", "../bin/", "../../bin/", "../../../../bin/"};
    const char *named = getenv("ERGTOP_PROGRAM");
    Dl_info ours, host;
    if (named && *named)
        return named;
    if (!dladdr(places, &ours))
        return "ergtop";
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number */
    if (dladdr((void *)getauxval(AT_PHDR), &host) && host.dli_fbase == ours.dli_fbase)
        return "/proc/self/exe";
    const char *slash = strrchr(ours.dli_fname, '/');
    struct stat library, about;
    if (!slash || stat(ours.dli_fname, &library) != 0)
        return "ergtop";
    for (size_t i = 0; i < ERG_LENGTH(places); i++) {
        snprintf(path, size, "%.*s/%sergtop", (int)(slash - ours.dli_fname), ours.dli_fname,
                 places[i]);
        /* Going up may reach a folder that anybody can write to. */
        if (lstat(path, &about) == 0 && !S_ISDIR(about.st_mode) && about.st_uid == library.st_uid)
            return path;
    }
    return "ergtop";
}

/* A program of its own, as a mere fork would keep its parent's memory and GPU contexts alive. */
static int spawn(const char *program, const char *const *arguments, int line, pid_t *pid)
{
    const char *words[MOST_ARGUMENTS + 2] = {"ergtop"};
    for (size_t i = 0; arguments[i] && i < MOST_ARGUMENTS; i++)
        words[i + 1] = arguments[i];
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, line, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    int error = posix_spawnp(pid, program, &files, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static bool hears_from_guard(int line, pid_t starter)
{
    char word;
    ssize_t got;
    setsockopt(line, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){START_PATIENCE_S, 0},
               sizeof(struct timeval));
    while ((got = read(line, &word, 1)) < 0 && errno == EINTR)
        continue;
    while (waitpid(starter, NULL, got < 0 ? WNOHANG : 0) < 0 && errno == EINTR)
        continue;
    return got == 1;
}

bool erg__os_guard_start(const char *const *arguments, intptr_t *line, erg_buffer *why)
{
    char path[PATH_MAX];
    const char *program = find_program(path, sizeof path);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        erg__os_put_error(why, errno);
        return false;
    }
    *line = ends[0];
    erg__os_withhold(*line);
    pid_t starter = 0;
    int error = spawn(program, arguments, ends[1], &starter);
    close(ends[1]);
    if (error == 0 && hears_from_guard(ends[0], starter))
        return true;
    erg__put_format(why, "'%s': %s", program, error ? strerror(error) : "it did not answer");
    erg__os_guard_release(*line);
    return false;
}

void erg__os_guard_release(intptr_t line)
{
    erg__os_unwithhold(line);
    close((int)line);
}

bool erg__os_guard_wait(void)
{
    static const int ignored[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGUSR1, SIGUSR2};
    struct stat about;
    if (fstat(STDIN_FILENO, &about) != 0 || !S_ISSOCK(about.st_mode))
        return false;
    for (size_t i = 0; i < ERG_LENGTH(ignored); i++)
        signal(ignored[i], SIG_IGN);
    /* An inherited pipe would keep its reader waiting for us. */
    for (int highest = erg__linux_highest_descriptor(STDERR_FILENO); highest > STDERR_FILENO;
         highest--)
        close(highest);
    /* So that whoever kills the holder's group, or its children, spares us. */
    setsid();
    pid_t child = fork();
    if (child != 0)
        _exit(child < 0);
    if (!write_all(STDIN_FILENO, "\n"))
        return true;
    for (char word; read(STDIN_FILENO, &word, 1) < 0 && errno == EINTR;)
        continue;
    return true;
}
