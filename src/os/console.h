/* The standard streams, for the program. The library never touches them. */
#ifndef ERG_OS_CONSOLE_H
#define ERG_OS_CONSOLE_H

#include "core/value.h"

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

/* Seconds that the user's time zone is ahead of UTC at that moment. */
int erg__os_utc_offset_s(int64_t wall_ns);

#endif
