/* A long-lived helper program that we talk to in lines. It needs no signal handler, has no
 * terminal, and sees the end of its input when we die. Use it on a thread of ours, which cannot
 * get SIGPIPE. */
#ifndef ERG_OS_LINUX_CHILD_H
#define ERG_OS_LINUX_CHILD_H

#include "core/buffer.h"

#include <stdatomic.h>
#include <sys/types.h>

/* Zeroed is not running. */
typedef struct {
    pid_t pid;
    int input, output;
    erg_buffer received;
    size_t taken;
} erg_child;

/* `arguments[0]` is looked for on PATH unless it has a slash. `variables` replace ours of the same
 * names. Both end in NULL. Unsupported means that there is no such program. */
erg_status erg__child_start(erg_child *child, const char *const *arguments,
                            const char *const *variables);
void erg__child_stop(erg_child *child);

/* For short requests: one that does not fit into the pipe fails. */
bool erg__child_write(erg_child *child, const char *text);

/* The next line, without its end, until the next call. Gone: the child has closed its output.
 * Stalled: the time has come, or *cancelled is set. Failed: the line is too long. */
erg_status erg__child_read_line(erg_child *child, int64_t until_ns, const atomic_bool *cancelled,
                                char **line);

#endif
