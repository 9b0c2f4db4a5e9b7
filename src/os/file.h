/* Files that last: making them, who may read them, and being their one writer. Where a call fails,
 * it appends the system's words to `why`. */
#ifndef ERG_OS_FILE_H
#define ERG_OS_FILE_H

#include "core/buffer.h"
#include "os/os.h"

/* Only the owner ever writes. The first means the owner alone for a new file. */
typedef enum {
    ERG_READERS_AS_THEY_ARE,
    ERG_READERS_OWNER,
    ERG_READERS_GROUP,
    ERG_READERS_ALL
} erg_readers;

/* Never waits, and refuses folders, pipes and devices. ERG_GONE: there is no such file. */
erg_status erg__os_file_open_plain(erg_file *file, const char *path, bool to_write,
                                   erg_buffer *why);

/* Of a file opened to write, by whatever path, until it is closed. It keeps nobody from reading or
 * writing, and has no bearing on SQLite's locks. ERG_DENIED: another has claimed it. */
erg_status erg__os_file_claim(const erg_file *file, erg_buffer *why);

/* An empty file, where there is none. */
bool erg__os_file_create(const char *path, erg_readers readers, erg_buffer *why);

/* Gives a draft its name, unless another file has come to have it, which is no failure. The draft's
 * own name may remain. */
bool erg__os_file_publish(const char *draft, const char *path, erg_buffer *why);
void erg__os_file_remove(const char *path);

/* Neither opens the files. If `to` does not exist, nothing is done. */
bool erg__os_file_set_readers(const char *path, erg_readers readers, erg_buffer *why);
bool erg__os_file_copy_readers(const char *from, const char *to, erg_buffer *why);

/* Appends the words for a native error: errno, or Windows's last error. */
void erg__os_put_error(erg_buffer *out, int error);

#endif
