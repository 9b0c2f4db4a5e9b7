/* All that is on show, apart from the terminal: frames and keys go in, and a grid comes out. */
#ifndef ERG_TUI_VIEW_H
#define ERG_TUI_VIEW_H

#include "tui/history.h"
#include "tui/line.h"
#include "tui/process_list.h"
#include "tui/tui.h"

typedef struct erg_view erg_view;

/* One for each file named *_screen.c. The header is drawn for it. */
typedef struct {
    void (*add_fields)(erg_fields *fields); /* beyond the main screen's; may be NULL */
    void (*draw)(erg_view *view, erg_area body);
    void (*add_hints)(erg_view *view);        /* to view->line, for the bottom row */
    bool (*key)(erg_view *view, erg_key key); /* false leaves the key to the shared ones */
    bool needs_frame;
} erg_screen;

extern const erg_screen erg__main_screen, erg__details_screen, erg__notices_screen,
    erg__help_screen, erg__energy_screen;

/* A window onto more rows than fit. */
typedef struct {
    int top, page, last; /* `last` is the greatest top */
} erg_scroll;

struct erg_view {
    erg_look look;
    erg_theme theme;
    erg_layout layout;
    const erg_screen *screen, *before_help;

    const erg_frame *frame; /* NULL before the first */
    int64_t started_ns, now_ns;
    erg_history history;

    erg_process_list processes;
    int most_processes; /* room is kept for this many, so that the layout does not jump about */
    bool choosing_order;
    erg_scroll gpu_scroll;
    erg_scroll scroll; /* of any screen but the main one */
    int details_gpu, details_metric;

    /* Asked of whoever runs the view. */
    bool quit, repaint;

    erg_grid grid;
    bool boxed; /* there is room for borders */
    erg_line line;
    erg_buffer text, raw;
};

void erg__view_init(erg_view *view, const erg_tui_options *options, int colors, int64_t now_ns);
void erg__view_free(erg_view *view);

/* Takes over the caller's reference. This and `draw` return false if memory has run out. */
bool erg__view_accept(erg_view *view, const erg_frame *frame);
bool erg__view_draw(erg_view *view, int columns, int rows, int64_t now_ns);
void erg__view_key(erg_view *view, erg_key key);
void erg__view_open(erg_view *view, const erg_screen *screen);
void erg__view_fields(const erg_view *view, erg_fields *fields);

/* Whether the frame is too old to pass for the present. */
bool erg__view_is_stale(const erg_view *view);

/* How long the last drawing stays right if nothing happens. */
int erg__view_lasts_ms(const erg_view *view);

/* How far a key moves a cursor or a window whose page has this many rows; 0 for other keys. */
int erg__key_step(erg_key key, int page);

/* Keeps the window within `count` rows, and returns its first. */
int erg__scroll_fit(erg_scroll *scroll, int count, int page);
void erg__scroll_by(erg_scroll *scroll, int rows);

#endif
