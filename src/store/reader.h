/* Makes frames of a recording's views. */
#ifndef ERG_STORE_READER_H
#define ERG_STORE_READER_H

#include "core/frame.h"
#include "store/timeline.h"

/* Zeroed is ready. */
typedef struct {
    erg_frame_pool pool;
    sqlite3_stmt *queries[ERG_TABLE_COUNT];
    bool has[ERG_TABLE_COUNT][ERG_MAX_WIDTH]; /* what the file lacks is "not read" */
} erg_reader;

/* A frame that is not yet shared, without `sequence` and `at_ns`. NULL after a failure, which is
 * the file's, or if the recorder has just dropped it. */
erg_frame *erg__read_frame(erg_reader *self, erg_db *db, const erg_entry *entry);
void erg__reader_free(erg_reader *self);

#endif
