/* How long a recording keeps what, and dropping the rest. */
#ifndef ERG_STORE_RETENTION_H
#define ERG_STORE_RETENTION_H

#include "store/db.h"

typedef enum { ERG_KEEP_S, ERG_KEEP_TOTALS_S, ERG_MAX_BYTES, ERG_LIMIT_COUNT } erg_limit;

#define ERG_NO_LIMIT INT64_MAX

/* Each is above 0, or is 0 for what the file was last given. So a restart without flags does not
 * cut a recording short. */
typedef struct {
    int64_t of[ERG_LIMIT_COUNT];
} erg_limits;

/* Notes the limits in the file, and fills in the rest from it. */
void erg__limits_settle(erg_limits *limits, erg_db *db);

/* In a transaction, drops some of what is beyond the limits, but never the frame `newest`. False if
 * the file is still too large without any other frame. */
bool erg__limits_apply(const erg_limits *limits, erg_db *db, int64_t now_ns, int64_t newest);

#endif
