#include "cli/command.h"

/* In the order of --help and the manual page. */
/* clang-format off */
const erg_command *const erg__commands[] = {
    &erg__watch_command,
    &erg__run_command,
    &erg__tune_command,
    &erg__select_command,
    &erg__record_command,
    &erg__replay_command,
    &erg__report_command,
    &erg__serve_command,
    &erg__cluster_command,
    &erg__doctor_command,
    &erg__completions_command,
    &erg__manual_command,
    &erg__guard_command,
    &erg__wsl_bridge_command,
    NULL,
};
/* clang-format on */
