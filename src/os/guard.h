/* What it takes to change a setting of the machine and be sure of changing it back. Where a call
 * fails, it appends the cause to `why`. */
#ifndef ERG_OS_GUARD_H
#define ERG_OS_GUARD_H

#include "core/buffer.h"

/* NULL, or a sentence on why this system has none of what follows. */
const char *erg__os_guard_obstacle(void);

/* Replaces the text of a file that is there, such as one in /sys. */
erg_status erg__os_write_setting(const char *path, const char *text);

/* Appends a word that changes when the machine restarts. */
void erg__os_put_boot_id(erg_buffer *out);

/* A note is a small file that all may read, in a folder that all may write to. It is whole and on
 * the disk when this returns. */
bool erg__os_note_write(const char *folder, const char *name, const char *text, erg_buffer *why);

/* ERG_GONE: there is none. ERG_DENIED: somebody other than we and root could have written it. */
erg_status erg__os_note_read(const char *path, char *text, size_t size);

/* A forked child does not get this handle, so it ends with this process. Call the second before
 * closing it. */
void erg__os_withhold(intptr_t handle);
void erg__os_unwithhold(intptr_t handle);

/* Starts `ergtop` with these arguments, which end in NULL, and returns once that has called
 * erg__os_guard_wait. *line is withheld. */
bool erg__os_guard_start(const char *const *arguments, intptr_t *line, erg_buffer *why);
void erg__os_guard_release(intptr_t line);

/* In the guard: leaves the session, and returns when the line is released or its owner has ended.
 * Signals that ask it to stop are ignored. False if it was started in some other way. */
bool erg__os_guard_wait(void);

#endif
