/* All that the cluster's screen shows. It has no frames, so of its `view` only the grid, the theme,
 * the line and the scroll of a page are used, by the widgets. */
#ifndef ERG_TUI_CLUSTER_VIEW_H
#define ERG_TUI_CLUSTER_VIEW_H

#include "cluster/lists.h"
#include "tui/widgets.h"

/* The lists that the keys 1, 2... choose. */
enum { ERG_CLUSTER_TABS = ERG_LIST_GPUS + 1 };

typedef struct {
    erg_list_id id;
    erg_shown order;
    bool inverted;
    char filter[64];
    erg_scroll scroll;
    int cursor; /* -1 for none */

    /* The cursor stays on its row when rows move. */
    char cursor_name[256];
    int cursor_index;
} erg_cluster_place;

typedef struct {
    erg_view view;
    erg_cluster_feed *feed;
    erg_cluster *cluster; /* NULL before the first */
    int64_t came_ns;
    erg_buffer trouble; /* why the last attempt failed */

    erg_cluster_place place;
    erg_tallies rows; /* of its list, filtered and sorted */
    bool is_typing, shows_help;

    /* While the GPUs of one node or user are open: whose, and where that was chosen. */
    bool is_scoped;
    erg_cluster_place before;

    erg_area tabs[ERG_CLUSTER_TABS], headings[ERG_LIST_COLUMNS], row_area;
} erg_cluster_view;

/* cluster_keys.c */
void erg__cluster_open(erg_cluster_view *self, erg_list_id id);
void erg__cluster_relist(erg_cluster_view *self);
void erg__cluster_key(erg_cluster_view *self, erg_key key);

/* cluster_draw.c. False if memory has run out. */
bool erg__cluster_draw(erg_cluster_view *self, int columns, int rows, int64_t now_ns);

/* cluster_table.c. With `is_main` it is the list of self->place, and else a glance at one. */
void erg__draw_cluster_list(erg_cluster_view *self, erg_area area, erg_list_id id, bool is_main);
erg_style erg__standing_style(const erg_view *view, erg_standing standing);

/* cluster_help.c */
void erg__draw_cluster_help(erg_view *view, erg_area area);

#endif
