/* flock, since it needs no right to write and belongs to the open file, not to one process. */
#include "os/lock.h"

#include "os/linux/descriptors.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { OPEN_FLAGS = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC };
enum { READABLE_BY_ALL = 0444 };

void erg__os_put_lock_folder(erg_buffer *path)
{
    erg__put(path, "/run/lock");
}

static erg_lock_result refuse(erg_lock_result result, const char *cause, erg_buffer *why)
{
    erg__put(why, cause);
    return result;
}

/* Under fs.protected_regular, O_CREAT is refused on another user's file in a sticky folder. So it
 * is used only where there is none. */
static erg_lock_result open_file(const char *path, bool create, int *descriptor, erg_buffer *why)
{
    *descriptor = open(path, OPEN_FLAGS);
    if (*descriptor < 0 && errno == ENOENT && create) {
        *descriptor = open(path, OPEN_FLAGS | O_CREAT | O_EXCL, READABLE_BY_ALL);
        if (*descriptor >= 0)
            fchmod(*descriptor, READABLE_BY_ALL); /* whatever the umask */
        else if (errno == EEXIST)
            *descriptor = open(path, OPEN_FLAGS);
        else
            return refuse(ERG_LOCK_BAD_FOLDER, strerror(errno), why);
    }
    if (*descriptor >= 0)
        return ERG_LOCK_TAKEN;

    int error = errno;
    struct stat about;
    if (error != ENOENT && lstat(path, &about) == 0)
        return refuse(ERG_LOCK_BAD_FILE, S_ISLNK(about.st_mode) ? "it is a link" : strerror(error),
                      why);
    return create ? refuse(ERG_LOCK_BAD_FOLDER, strerror(error), why) : ERG_LOCK_ABSENT;
}

static erg_lock_result take(erg_lock *lock, int descriptor, int operation, erg_buffer *why)
{
    lock->handle = descriptor;
    if (flock(descriptor, operation | LOCK_NB) == 0)
        return ERG_LOCK_TAKEN;
    int error = errno;
    close(descriptor);
    if (error == EWOULDBLOCK)
        return ERG_LOCK_BUSY;
    if (why)
        erg__put_format(why, "its file system refuses the lock: %s", strerror(error));
    return ERG_LOCK_BAD_FOLDER;
}

erg_lock_result erg__os_lock(erg_lock *lock, const char *folder, const char *name, int flags,
                             erg_buffer *why)
{
    char path[4096];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return refuse(ERG_LOCK_BAD_FOLDER, strerror(ENAMETOOLONG), why);
    int descriptor;
    erg_lock_result result = open_file(path, flags & ERG_LOCK_CREATE, &descriptor, why);
    if (result != ERG_LOCK_TAKEN)
        return result;
    struct stat about;
    if (fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode)) {
        close(descriptor);
        return refuse(ERG_LOCK_BAD_FILE, "it is not a plain file", why);
    }
    return take(lock, descriptor, flags & ERG_LOCK_SHARED ? LOCK_SH : LOCK_EX, why);
}

erg_lock_result erg__os_lock_folder(erg_lock *lock, const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return descriptor < 0 ? ERG_LOCK_BAD_FOLDER : take(lock, descriptor, LOCK_EX, NULL);
}

void erg__os_unlock(erg_lock lock)
{
    flock((int)lock.handle, LOCK_UN);
    close((int)lock.handle);
}

/* ---- The keeper ---- */

static bool is_among(const erg_lock *locks, size_t count, int descriptor)
{
    for (size_t i = 0; i < count; i++)
        if (locks[i].handle == descriptor)
            return true;
    return false;
}

/* A pipe left open would keep a shell's $(...) waiting. After a fork, threads that are now gone may
 * hold the C library's locks, so only system calls are made. */
static _Noreturn void keep(const erg_lock *locks, size_t count, int highest, struct timespec left)
{
    setsid();
    int moved = chdir("/");
    for (int descriptor = 0; descriptor <= highest; descriptor++)
        if (!is_among(locks, count, descriptor))
            close(descriptor);
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
    for (size_t i = 0; i < count; i++)
        erg__os_unlock(locks[i]);
    _exit(moved != 0);
}

bool erg__os_locks_keep(const erg_lock *locks, size_t count, int64_t duration_ns)
{
    int highest = erg__linux_highest_descriptor(1023); /* a guess, for want of /proc */
    pid_t keeper = fork();
    if (keeper == 0)
        keep(locks, count, highest,
             (struct timespec){duration_ns / ERG_NS_PER_S, duration_ns % ERG_NS_PER_S});
    for (size_t i = 0; keeper > 0 && i < count; i++)
        close((int)locks[i].handle);
    return keeper > 0;
}
