/* How long a recording keeps what, and dropping the rest. */
#ifndef ERG_STORE_RETENTION_H
#define ERG_STORE_RETENTION_H

#include "store/db.h"

typedef enum {
    ERG_KEEP_S,
    ERG_KEEP_TOTALS_S,
    ERG_MAX_BYTES,
    ERG_RETENTION_COUNT
} erg_retention_limit;

#define ERG_NO_LIMIT INT64_MAX

/* Each is above 0, or is 0 for what the file was last given. So a restart without flags does not
 * cut a recording short. */
typedef struct {
    int64_t of[ERG_RETENTION_COUNT];
} erg_retention;

/* Notes the limits in the file, and fills in the rest from it. */
void erg__retention_settle(erg_retention *limits, erg_db *db);

/* In a transaction, drops some of what is beyond the limits, but never the frame `newest`. False if
 * the file is still too large without any other frame. */
bool erg__retention_apply(const erg_retention *limits, erg_db *db, int64_t now_ns, int64_t newest);

#endif
