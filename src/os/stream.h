/* Files that the user names, which may be pipes or devices too. */
#ifndef ERG_OS_STREAM_H
#define ERG_OS_STREAM_H

#include "core/buffer.h"

#include <stdio.h>

/* As fopen, but the path is UTF-8, no program that we start inherits the file, and what is
 * appended never lands on what another process appends. */
FILE *erg__os_fopen(const char *path, const char *mode);

/* The same, to read, but it gives up on a pipe that nothing comes to write to: errno is EPIPE. */
FILE *erg__os_fopen_input(const char *path);

/* Appends all of it, read once, or else the cause to `why`. `most_bytes` is whole KiB.
 * ERG_GONE: there is no such file. */
erg_status erg__os_read_input(const char *path, size_t most_bytes, erg_buffer *into,
                              erg_buffer *why);

#endif
