/* What only the system can tell `ergtop doctor`: the causes behind what a frame shows. Each call
 * adds findings, or none where it does not apply. None enters a driver. */
#ifndef ERG_OS_CHECKUP_H
#define ERG_OS_CHECKUP_H

#include "core/findings.h"
#include "os/machine.h"

typedef struct {
    const erg_machine *machine; /* from erg__os_machine_open */
    const char *sysfs;
    erg_findings *findings;
} erg_checkup;

/* The system and its kernel, the container around us, and our privileges. */
void erg__os_check_system(const erg_checkup *checkup);

/* The cards, the kernel's module and devices, and the library if this process has loaded it. */
void erg__os_check_nvidia(const erg_checkup *checkup);

/* What keeps processes from view. */
void erg__os_check_processes(const erg_checkup *checkup);

/* Whether jobs and their names can be read. */
void erg__os_check_jobs(const erg_checkup *checkup);

#endif
