/* A recording's totals by minute, quarter, hour and day, which outlive its frames. docs/report.md
 * describes the tables. Failures stick to the file, as in db.h. */
#ifndef ERG_STORE_TOTALS_H
#define ERG_STORE_TOTALS_H

#include "report/report.h"
#include "store/db.h"

/* Zeroed has seen nothing. One is for one monitor. */
typedef struct {
    erg_usage usage;
    erg_keys accounts, cells; /* a cell is one account's minute */
    struct erg_kept_stretch *stretches;
    size_t stretch_count, stretch_capacity;
    erg_buffer key, scratch;
    int64_t wall_ns; /* of the last frame, and the rates in force then */
    erg_value rates[ERG_RATE_KINDS];
    bool failed;
} erg_minutes;

/* The steps to format versions 1 and 2. */
void erg__minutes_create(erg_db *db);
void erg__minutes_add_quarters(erg_db *db);

/* Takes each frame, unfiltered, and touches only memory. False if that has run out. */
bool erg__minutes_observe(erg_minutes *minutes, const erg_frame *frame);

/* Call the first inside a transaction, and the second once that is committed. After a rollback the
 * next write has all that was lost. */
void erg__minutes_write(erg_minutes *minutes, erg_db *db);
void erg__minutes_committed(erg_minutes *minutes);

void erg__minutes_free(erg_minutes *minutes);

/* Deletes the whole days, in UTC, that end by that Unix time. Cheap when there are none. */
void erg__minutes_trim(erg_db *db, int64_t before_s);

/* Makes the report, whose query is set, from one view of a recording that may be growing. */
bool erg__minutes_report(erg_db *db, erg_report *report, erg_buffer *why);

#endif
