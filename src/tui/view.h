/* All that is on show, apart from the terminal: frames and keys go in, and a grid comes out. */
#ifndef ERG_TUI_VIEW_H
#define ERG_TUI_VIEW_H

#include "tui/events.h"
#include "tui/grouping.h"
#include "tui/history.h"
#include "tui/line.h"
#include "tui/signalling.h"
#include "tui/tree.h"
#include "tui/tui.h"

/* One for each file named *_screen.c. The header is drawn for it. */
typedef struct {
    unsigned place; /* in the table of keys */
    void (*draw)(erg_view *view, erg_area body);
    void (*add_hints)(erg_view *view); /* to view->line, for the bottom row */
    bool needs_frame;

    /* Any of these may be NULL. */
    void (*opened)(erg_view *view);
    void (*add_fields)(erg_fields *fields);         /* beyond the main screen's */
    bool (*take_key)(erg_view *view, erg_key key);  /* false leaves it to the table */
    bool (*act)(erg_view *view, erg_action action); /* false leaves it to all screens' actions */
} erg_screen;

extern const erg_screen erg__main_screen, erg__tree_screen, erg__graphs_screen,
    erg__environment_screen, erg__details_screen, erg__energy_screen, erg__events_screen,
    erg__notices_screen, erg__help_screen;

/* Whose graphs are being kept. */
typedef struct {
    char id[ERG_ID_SIZE];
    int64_t gpu;
    erg_buffer command;
} erg_subject;

typedef struct {
    char id[ERG_ID_SIZE];
    erg_buffer title, remark, variables;
    erg_indices starts; /* of each variable, in the order of their names */
    int secrets, shift;
    bool revealed;
} erg_environment;

typedef struct {
    bool is_catching_up, had_cursor, had_tree_cursor;
    bool is_typing;
    char typed[64];
    erg_area bar;
} erg_playback;

_Static_assert((int)ERG_TUI_PAST_FRAMES == (int)ERG_HISTORY_SLOTS, "a replay fills the graphs");

typedef enum { ERG_TYPING_NOTHING, ERG_TYPING_ORDER, ERG_TYPING_FILTER } erg_typing;

struct erg_view {
    erg_look look;
    erg_theme theme;
    erg_layout layout;
    bool readonly, filtered;
    erg_feed *feed;     /* for signals and environments only */
    erg_player *player; /* NULL for a live feed */
    erg_playback playback;

    const erg_screen *screen;
    erg_scroll scroll; /* of any screen but the main one */
    struct {
        const erg_screen *screen;
        erg_scroll scroll;
    } behind[3]; /* at most the main screen, the tree and an environment, behind the help */
    size_t depth;

    const erg_frame *frame; /* NULL before the first */
    int64_t started_ns, now_ns;
    erg_history history;
    erg_events events;

    erg_grouping grouping;
    erg_process_list processes;
    int most_processes; /* room is kept for this many, so that the layout does not jump about */
    erg_area order_headings[ERG_ORDER_COUNT];
    erg_typing typing;
    erg_scroll gpu_scroll;

    erg_tree tree;
    erg_process_list tree_list; /* right only while its screen is open */
    erg_subject subject;
    erg_environment environment;
    erg_signalling signalling;
    int details_gpu, details_metric;
    erg_buffer message;       /* stands in place of the hints until the next key */
    int pointer_x, pointer_y; /* set before ERG_KEY_CLICK */

    /* Asked of whoever runs the view. */
    bool quit, repaint;
    bool failed; /* memory has run out */

    erg_grid grid;
    bool boxed; /* there is room for borders */
    erg_line line;
    erg_buffer text, raw;
};

void erg__view_init(erg_view *view, erg_feed *feed, const erg_tui_options *options, int colors,
                    int64_t now_ns);
void erg__view_free(erg_view *view);

/* Takes over the caller's reference. This and `draw` return false if memory has run out. */
bool erg__view_accept(erg_view *view, const erg_frame *frame);
bool erg__view_draw(erg_view *view, int columns, int rows, int64_t now_ns);
void erg__view_fields(const erg_view *view, erg_fields *fields);

/* Applies view->grouping again. */
void erg__view_relist(erg_view *view);

/* view_keys.c. `quiet` says that no key is waiting, which lets a confirmed signal go. */
void erg__view_key(erg_view *view, erg_key key, int64_t now_ns);
void erg__view_quiet(erg_view *view, int64_t now_ns);
void erg__view_back(erg_view *view);
bool erg__view_has_open(const erg_view *view, const erg_screen *screen);

/* The list that the cursor is in: the tree's while that is open. */
erg_process_list *erg__view_list(erg_view *view);

/* Whether Ctrl-C would ask to interrupt a process, rather than quit. */
bool erg__view_takes_ctrl_c(erg_view *view);

/* Whether the frame is too old to pass for the present. */
bool erg__view_is_stale(const erg_view *view);

/* How long the last drawing stays right if nothing happens. */
int erg__view_lasts_ms(const erg_view *view);

#endif
