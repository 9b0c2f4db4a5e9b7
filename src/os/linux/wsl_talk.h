/* What is said to the shell in WSL's system distro, and what its answers mean. */
#ifndef ERG_OS_LINUX_WSL_TALK_H
#define ERG_OS_LINUX_WSL_TALK_H

#include "core/sample.h"
#include "os/linux/child.h"
#include "os/linux/procfs.h"

/* What is known of one PID there. Zeroed, but for `pid`, is nothing. */
typedef struct {
    uint32_t pid;
    erg_status status; /* unread before the first answer; gone where there is no such process */
    erg_proc_stat stat;
    erg_process_counters counters;

    int64_t detailed_ns; /* when the rest arrived; 0 if it has not, for this process */
    bool details_arriving;
    bool nested; /* it lives in a namespace further in, and has another number there */
    char executable[256], user[64];
    erg_buffer arguments;
} erg_wsl_process;

/* Starts the shell, and teaches it the requests. */
erg_status erg__wsl_start_shell(erg_child *shell);

/* Requests are for each PID, then the end, to which the answer is the line ERG_WSL_END. */
#define ERG_WSL_END "end"
void erg__wsl_put_request(erg_buffer *request, uint32_t pid, bool with_details);
void erg__wsl_put_end(erg_buffer *request);

/* Takes in a line if it is about this process. Lines that mean nothing change nothing. */
void erg__wsl_hear(erg_wsl_process *process, const char *line, int64_t now_ns, int64_t tick_ns,
                   int64_t page_bytes);

#endif
