/* Running the user's command as if they had run it themselves: with their streams, terminal,
 * environment and signals. For the program's main thread only. */
#ifndef ERG_OS_COMMAND_H
#define ERG_OS_COMMAND_H

#include "core/buffer.h"
#include "os/lock.h"

enum { ERG_EXIT_OWN_FAILURE = 125, ERG_EXIT_CANNOT_RUN = 126, ERG_EXIT_NOT_FOUND = 127 };

typedef struct erg_runner erg_runner;

typedef struct {
    int status;           /* for us to exit with: the command's, or 128 and its signal */
    int signal;           /* that ended it, or 0 */
    erg_value cpu_time_s; /* of the command and its descendants */
    size_t left_running;  /* descendants that outlive it */
    bool was_suspended;
} erg_ending;

/* Notes what a command is to inherit, so it comes before any driver or file is opened. NULL if
 * memory has run out. */
erg_runner *erg__os_runner_open(void);

/* From the first start until this, signals sent to us go to the command. Accepts NULL. */
void erg__os_runner_close(erg_runner *runner);

/* The command is to hold this lock too, in case it outlives us. Not so on Windows, where it could
 * not be taken back. */
void erg__os_runner_bequeath(erg_runner *runner, erg_lock lock);

/* `arguments` end in NULL, and are the last of our own: Windows passes them on as they were typed.
 * Returns 0, or one of the statuses above with the cause in `why`. */
int erg__os_runner_start(erg_runner *runner, char *const *arguments, erg_buffer *why);

/* Whether the command has ended; it may return early. After that, call the second once. */
bool erg__os_runner_wait(erg_runner *runner, int timeout_ms);
erg_ending erg__os_runner_finish(erg_runner *runner);

/* Whether a process of ours descends from the command, even as an orphan: 1, 0 or a reason. */
erg_value erg__os_runner_owns(erg_runner *runner, uint32_t pid);

/* Between commands: the status to leave with if we have been asked to stop, and otherwise 0. */
int erg__os_runner_interruption(erg_runner *runner);

/* If that is the status of Ctrl-C, ends the program by its signal, where there are signals. A
 * shell gives the same status for both, but only this stops its loop or script. */
void erg__os_end_if_interrupted(int status);

#endif
