/* The processes of WSL's system distro, where Xwayland runs. Its PID namespace is the parent of
 * ours, so only a shell started there by `wsl.exe --system` can see them. A thread talks to that
 * shell; these calls take its latest answers and never wait. They are safe on any thread. */
#ifndef ERG_OS_LINUX_WSL_H
#define ERG_OS_LINUX_WSL_H

#include "os/machine.h"

typedef struct erg_wsl_system erg_wsl_system;

/* NULL if there is no memory or thread for it. Closing accepts NULL. */
erg_wsl_system *erg__wsl_system_open(int64_t tick_ns, int64_t page_bytes);
void erg__wsl_system_close(erg_wsl_system *self);

/* These are erg_machine's operations. A claim is hidden until the shell has vouched for it. */
erg_status erg__wsl_system_find(erg_wsl_system *self, const erg_claim *claim, erg_process *into,
                                const char **why);
void erg__wsl_system_read(erg_wsl_system *self, const erg_process *process,
                          erg_process_counters *into);
erg_status erg__wsl_system_describe(erg_wsl_system *self, const erg_process *process,
                                    erg_description *into);
bool erg__wsl_system_is_settling(erg_wsl_system *self);

/* A PID that this sample did not ask about is watched no longer. */
void erg__wsl_system_end_sample(erg_wsl_system *self);

#endif
