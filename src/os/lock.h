/* Advisory locks on files that different users share. The system ends a lock with its last holder.
 * No call here waits for another process. */
#ifndef ERG_OS_LOCK_H
#define ERG_OS_LOCK_H

#include "core/buffer.h"

typedef struct {
    intptr_t handle;
} erg_lock;

typedef enum {
    ERG_LOCK_TAKEN,
    ERG_LOCK_BUSY,
    ERG_LOCK_ABSENT,     /* there is no such file, and none was to be made */
    ERG_LOCK_BAD_FILE,   /* these two explain in `why` */
    ERG_LOCK_BAD_FOLDER, /* the file cannot be made */
} erg_lock_result;

enum { ERG_LOCK_SHARED = 1, ERG_LOCK_CREATE = 2 };

/* Appends this system's folder for them. */
void erg__os_put_lock_folder(erg_buffer *path);

/* The file is opened for reading, never through a link, and never deleted. */
erg_lock_result erg__os_lock(erg_lock *lock, const char *folder, const char *name, int flags,
                             erg_buffer *why);

/* One exclusive lock for the whole folder, which has no bearing on those of its files. */
erg_lock_result erg__os_lock_folder(erg_lock *lock, const char *folder);

/* Ends it, also for the processes that have inherited it. */
void erg__os_unlock(erg_lock lock);

/* Hands the locks to a new process, which has no terminal and none of our streams, and ends them
 * after that time. If it fails, they are still ours. Only for the program, not the library. */
bool erg__os_locks_keep(const erg_lock *locks, size_t count, int64_t duration_ns);

#endif
