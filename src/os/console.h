/* The standard streams, for the program. The library never touches them. */
#ifndef ERG_OS_CONSOLE_H
#define ERG_OS_CONSOLE_H

#include "core/buffer.h"

typedef enum { ERG_STDIN, ERG_STDOUT, ERG_STDERR } erg_stream;

/* Call first. After it, a closed pipe is an error from erg__os_write and not a signal. */
void erg__os_console_prepare(void);

bool erg__os_is_terminal(erg_stream stream);

/* False, with both left alone, if standard output is no terminal or does not know its size. */
bool erg__os_terminal_size(int *columns, int *rows);

/* Whether the user's settings say that more than ASCII can be shown. */
bool erg__os_console_is_utf8(void);

/* Writes it all, unbuffered. ERG_GONE: the reader has left. ERG_FAILED: errno has the cause. */
erg_status erg__os_write(erg_stream stream, const char *bytes, size_t length);

/* From now on, a request to end the program (Ctrl-C, SIGTERM) lets a write that is under way
 * finish first, for up to a second, so that the reader gets no half of a frame. */
void erg__os_finish_writes(void);

/* Appends the name of the user who runs us. */
void erg__os_put_user(erg_buffer *name);

/* Seconds that the user's time zone is ahead of UTC at that moment. */
int erg__os_utc_offset_s(int64_t wall_ns);

#endif
