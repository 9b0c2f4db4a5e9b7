/* For each GPU, a lock that keeps tuners apart, and a file that says which limit to put back. Both
 * lie in the folder of locks. Only the lock's holder writes or removes the file. */
#ifndef ERG_TUNE_JOURNAL_H
#define ERG_TUNE_JOURNAL_H

#include "os/lock.h"
#include "tune/dials.h"

/* It is written before a change, so the GPU has either of the last two. */
typedef struct {
    int64_t found_mw, before_mw, after_mw;
} erg_entry;

/* ERG_TOO_SOON: another has had it throughout that time. Any other failure explains in `why`. */
erg_status erg__journal_lock(erg_lock *lock, const char *key, int patience_ms, erg_buffer *why);
void erg__journal_unlock(erg_lock lock);

/* False unless there is one that we or root wrote, for this GPU, since the machine started. */
bool erg__journal_read(const char *key, erg_entry *entry);
bool erg__journal_write(const char *key, erg_entry entry, erg_buffer *why);
void erg__journal_remove(const char *key);

/* Visits those that can be read and whose lock nobody holds. Returns how many there were. */
typedef void erg_entry_visitor(const char *key, erg_entry entry, void *context);
size_t erg__journal_abandoned(erg_entry_visitor *visit, void *context);

/* Some drivers keep only whole watts. */
static inline bool erg__same_limit(int64_t a_mw, int64_t b_mw)
{
    return a_mw - b_mw < 1000 && b_mw - a_mw < 1000;
}

#endif
