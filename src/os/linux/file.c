#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef F_OFD_SETLK /* glibc names it from 2.20 on */
#define F_OFD_SETLK 37
#endif

/* Just past the bytes that SQLite locks. */
enum { CLAIMED_BYTE = 0x40000000 + 1024 };

void erg__os_put_error(erg_buffer *out, int error)
{
    erg__put(out, error == ENOSPC  ? "the disk is full"
                  : error == EFBIG ? "the file has reached the limit on file size (ulimit -f)"
                                   : strerror(error));
}

static bool succeeded(int result, erg_buffer *why)
{
    if (result < 0)
        erg__os_put_error(why, errno);
    return result >= 0;
}

erg_status erg__os_file_open_plain(erg_file *file, const char *path, bool to_write, erg_buffer *why)
{
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode)) {
        erg__put(why, S_ISDIR(about.st_mode) ? "it is a folder" : "it is not a plain file");
        return ERG_FAILED;
    }
    int descriptor = open(path, (to_write ? O_RDWR : O_RDONLY) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    erg_status status = descriptor >= 0 ? ERG_OK : errno == ENOENT ? ERG_GONE : ERG_FAILED;
    *file = (erg_file){descriptor, succeeded(descriptor, why)};
    return status;
}

/* NFS turns flock into a lock on all bytes, SQLite's too, so that is only for old kernels. */
erg_status erg__os_file_claim(const erg_file *file, erg_buffer *why)
{
    struct flock byte = {.l_type = F_WRLCK, .l_start = CLAIMED_BYTE, .l_len = 1};
    int result = fcntl((int)file->handle, F_OFD_SETLK, &byte);
    if (result != 0 && errno == EINVAL)
        result = flock((int)file->handle, LOCK_EX | LOCK_NB);
    if (result != 0 && (errno == EAGAIN || errno == EACCES))
        return ERG_DENIED;
    return succeeded(result, why) ? ERG_OK : ERG_FAILED;
}

static mode_t mode_for(erg_readers readers)
{
    return readers == ERG_READERS_ALL ? 0644 : readers == ERG_READERS_GROUP ? 0640 : 0600;
}

bool erg__os_file_create(const char *path, erg_readers readers, erg_buffer *why)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode_for(readers));
    if (!succeeded(descriptor, why))
        return false;
    fchmod(descriptor, mode_for(readers)); /* whatever the umask */
    close(descriptor);
    return true;
}

/* A link replaces nothing, but some file systems have none. */
bool erg__os_file_publish(const char *draft, const char *path, erg_buffer *why)
{
    int result = link(draft, path);
    if (result != 0 && errno != EEXIST)
        result = access(path, F_OK) == 0 ? 0 : rename(draft, path);
    return (result != 0 && errno == EEXIST) || succeeded(result, why);
}

void erg__os_file_remove(const char *path)
{
    unlink(path);
}

bool erg__os_file_set_readers(const char *path, erg_readers readers, erg_buffer *why)
{
    return succeeded(chmod(path, mode_for(readers)), why);
}

bool erg__os_file_copy_readers(const char *from, const char *to, erg_buffer *why)
{
    struct stat wanted, found;
    if (lstat(to, &found) != 0 || !S_ISREG(found.st_mode))
        return true;
    if (!succeeded(stat(from, &wanted), why))
        return false;
    /* Where the group cannot be the same, its rights would go to the wrong people. */
    if (found.st_gid != wanted.st_gid && lchown(to, (uid_t)-1, wanted.st_gid) != 0)
        wanted.st_mode &= ~(mode_t)S_IRWXG;
    return found.st_mode == wanted.st_mode || succeeded(chmod(to, wanted.st_mode & 0777), why);
}
