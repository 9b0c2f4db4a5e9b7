/* How each table of a frame is kept. Whole rows would take four times the room, so there are
 *
 *   NAME_bases    a whole row, written again only when a text, a count or a reason changes;
 *   NAME_changes  for each row of each frame, its base and how far each figure has moved from it;
 *                 it stands for `more` rows too, which have the next bases and have not moved;
 *   NAME          a view that adds the two up.
 *
 * Readers use only the view. Columns are added as they are first needed, so a new metric needs no
 * code here. Changing how a column that exists is kept needs a new format version. */
#ifndef ERG_STORE_LAYOUT_H
#define ERG_STORE_LAYOUT_H

#include "core/metrics.h"
#include "store/db.h"

enum {
    ERG_PLACES_PER_FRAME = 65536, /* a change's key is its frame times this, plus its position */
    ERG_BASE_FRAMES = 1024,       /* no frame uses a base that is this many frames older */
    ERG_FIRST_PARAMETER = 4,      /* of an insertion: that of the metric whose id is 0 */
};

typedef enum {
    ERG_KEPT_ELSEWHERE, /* the frame's time, which is in the timeline */
    ERG_KEPT_IN_BASE,
    ERG_KEPT_AS_CHANGE,  /* in units, or for a real number in the last decimal that JSON prints */
    ERG_KEPT_AS_KIB,     /* likewise, in KiB */
    ERG_KEPT_LESS_CLOCK, /* likewise, less the time that has passed since the base */
    ERG_KEPT_AS_SHARE,   /* not at all: it moves in proportion to another figure */
} erg_keeping;

/* The metric that a share follows, or -1. */
int erg__share_leader(erg_table_id table, int id);

const char *erg__view_name(erg_table_id table);

/* Zeroed is not loaded. */
typedef struct {
    bool has_change[ERG_MAX_WIDTH], has_more;
    erg_keeping keeping[ERG_MAX_WIDTH];
    double steps_per_unit[ERG_MAX_WIDTH]; /* 1, or for a real number a power of ten */
    erg_buffer unknown; /* the file's keys that we lack, as members of `missing` */

    /* They take (frame, clock_ms, missing) and (place, base, more), and then the columns by id. */
    sqlite3_stmt *add_base, *add_change;
} erg_table_layout;

/* The columns that a change needs. */
typedef struct {
    bool changes[ERG_MAX_WIDTH], more;
} erg_layout_needs;

/* Makes what the file lacks, in a transaction. After a rollback it must be loaded again. */
void erg__layout_load(erg_table_layout *layout, erg_db *db, erg_table_id table,
                      const erg_layout_needs *needs);

/* Marks the metrics that the view has, or the table of its name and that ending. Returns whether
 * there are any. */
bool erg__layout_finds(erg_db *db, erg_table_id table, const char *ending, bool *found);

#endif
