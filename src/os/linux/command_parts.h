/* What the files that run a command share. */
#ifndef ERG_OS_LINUX_COMMAND_PARTS_H
#define ERG_OS_LINUX_COMMAND_PARTS_H

#include "os/command.h"

#include <signal.h>
#include <sys/types.h>

/* console.c: undoes erg__os_console_prepare, between fork and exec. */
void erg__linux_console_restore(void);

/* ---- command_relay.c: passing signals on, each exactly once ---- */

typedef struct {
    bool active;
    sigset_t taken, inherited_mask;
    struct sigaction inherited_child_action;
    pid_t witness;
    int witness_input;
    uint64_t witnessed; /* as /proc has it: bit N - 1 for signal N */
    int interruption;
    bool asked_to_suspend, was_suspended;
} erg_relay;

void erg__relay_begin(erg_relay *relay);
void erg__relay_end(erg_relay *relay);

/* Between fork and exec. */
void erg__relay_restore(const erg_relay *relay);

void erg__relay_add_witness(erg_relay *relay);
void erg__relay_remove_witness(erg_relay *relay);

/* Waits for one signal, and says whether it came. `command` is 0 while there is none. */
bool erg__relay_pass(erg_relay *relay, pid_t command, int timeout_ms);

/* The command has been stopped by that signal. */
void erg__relay_follow_stop(erg_relay *relay, int number);

/* ---- command_tree.c: which processes descend from the command ---- */

typedef struct {
    int64_t tick_ns, started_boot_ns;
    pid_t *strangers; /* below us already before the command began */
    size_t stranger_count, stranger_capacity;
} erg_tree;

void erg__tree_begin(erg_tree *tree);
erg_value erg__tree_has(const erg_tree *tree, pid_t pid);

/* Of a child that was just reaped: whether it was the command's. */
bool erg__tree_reaped(erg_tree *tree, pid_t pid);

/* Adds those that still run to `ending`. From then on they are strangers. */
void erg__tree_dismiss(erg_tree *tree, erg_ending *ending);

#endif
