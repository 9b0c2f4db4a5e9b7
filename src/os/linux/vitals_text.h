/* Where in /proc each vital stands, and how it is written there. Nothing here reads a file. */
#ifndef ERG_OS_LINUX_VITALS_TEXT_H
#define ERG_OS_LINUX_VITALS_TEXT_H

#include "os/vitals.h"

/* A name in the process's folder, or the host's whole path. NULL where `stat` has it, or no file.
 */
const char *erg__vital_file(erg_vital wanted);

/* From the text of that file. */
erg_value erg__vital_in(const char *text, erg_vital wanted);

/* Sets all but the wall time, and leaves a figure that has been read. `boot_ns` is the present. */
erg_status erg__vitals_in_stat(const char *text, erg_vital wanted, int64_t boot_ns,
                               erg_vitals *into);

#endif
