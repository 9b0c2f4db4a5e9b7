/* Putting limits back from the journal, for a holder, its guard, or whoever comes next. */
#ifndef ERG_TUNE_RESTORE_H
#define ERG_TUNE_RESTORE_H

#include "tune/journal.h"

#define ERG_GUARD_COMMAND "limit-guard"

/* With the GPU's lock. A limit that is neither of the entry's is somebody else's, and stays. Unless
 * it fails, the entry is removed. `said` gets a sentence in any case. */
erg_status erg__restore(erg_dials *dials, size_t row, erg_entry entry, erg_buffer *said);

/* Does so for each GPU that has an entry and no holder, or for those among `keys`, which end in
 * NULL. `said` gets a line for each. */
erg_status erg__restore_abandoned(const char *sysfs, char *const *keys, erg_buffer *said);

/* Appends why the driver did not do it, with the cure. */
void erg__put_limit_cause(erg_buffer *why, erg_status status);

/* 250 W, 262.5 W */
void erg__put_limit(erg_buffer *out, int64_t limit_mw);

#endif
