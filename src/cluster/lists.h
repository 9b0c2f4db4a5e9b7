/* A cluster as people read it: the columns of its lists, their cells and their order. The screen
 * and the printed table both take them from here. */
#ifndef ERG_CLUSTER_LISTS_H
#define ERG_CLUSTER_LISTS_H

#include "cluster/cluster.h"
#include "export/sheet.h"

#define ERG_HIDDEN_NAME "(hidden)"

typedef enum {
    ERG_SHOW_NAME,
    ERG_SHOW_INDEX,
    ERG_SHOW_STATE,
    ERG_SHOW_MAP, /* a mark for each GPU */
    ERG_SHOW_GPUS,
    ERG_SHOW_FREE,
    ERG_SHOW_HELD,
    ERG_SHOW_MOST_FREE,
    ERG_SHOW_NODE_FREE, /* of a GPU's node */
    ERG_SHOW_NODES,
    ERG_SHOW_UTIL,
    ERG_SHOW_MEMORY, /* used of total */
    ERG_SHOW_USED,
    ERG_SHOW_UNUSED,
    ERG_SHOW_POWER,
    ERG_SHOW_HELD_FOR,
    ERG_SHOW_MODEL,
    ERG_SHOW_USER,
} erg_shown;

typedef struct {
    const char *heading;
    erg_shown shown;
    int rank;     /* 0 always stays; the higher, the sooner it gives way */
    int shortest; /* a text may be cut to this width; 0 for a figure */
} erg_list_column;

enum { ERG_LIST_COLUMNS = 12 };

typedef struct {
    const char *title, *when_empty;
    erg_shown order;
    erg_list_column columns[ERG_LIST_COLUMNS]; /* up to the first without a heading */
} erg_list_form;

extern const erg_list_form erg__lists[ERG_LISTS];

static inline bool erg__shown_is_text(erg_shown shown)
{
    return shown == ERG_SHOW_NAME || shown == ERG_SHOW_STATE || shown == ERG_SHOW_MAP ||
           shown >= ERG_SHOW_MODEL;
}

/* Both return false if memory has run out. Names rise, with the numbers in them by value; figures
 * fall; trouble comes first; what is not known is always last. */
bool erg__tallies_add(erg_tallies *list, const erg_tally *row);
bool erg__tallies_sort(erg_tallies *list, erg_shown by, bool inverted);

/* The number behind a cell that is no name. */
erg_value erg__shown_figure(const erg_tally *row, erg_shown shown);

/* ---- cells.c. All text is made safe to show. ---- */

erg_ink erg__put_shown(erg_buffer *out, const erg_tally *row, erg_shown shown,
                       const erg_look *look);

/* One cell wide, and told apart without colour. */
const char *erg__standing_mark(erg_standing standing, const erg_look *look);
erg_ink erg__standing_ink(erg_standing standing);

/* "Totals leave out 2 nodes down." and the like; nothing if the totals are whole. */
void erg__put_left_out(erg_buffer *out, const erg_cluster *cluster, const erg_look *look);

/* ---- Writers ---- */

void erg__put_cluster_table(erg_sheet *sheet, const erg_cluster *cluster);
void erg__put_cluster_json(erg_buffer *out, const erg_cluster *cluster);

#endif
