/* What panels are made of. Text is gathered in view->line and then drawn. */
#ifndef ERG_TUI_WIDGETS_H
#define ERG_TUI_WIDGETS_H

#include "core/predicates.h"
#include "tui/view.h"

#include <string.h>

static inline bool erg__same_number(erg_value a, erg_value b)
{
    return erg__known(a) && erg__known(b) && a.integer == b.integer;
}

/* Whether a GPU's energy is made from its power readings, for want of a counter. */
static inline bool erg__is_integrated(const erg_value *gpu)
{
    return erg__is_word(gpu[ERG_GPU_ENERGY_METHOD], "integrated");
}

static inline int erg__count(const erg_view *view, erg_table_id table)
{
    return (int)erg__rows(view->frame, table);
}

static inline const erg_value *erg__at(const erg_view *view, erg_table_id table, int row)
{
    return erg__row(view->frame, table, (size_t)row);
}

/* ---- Text ---- */

/* For a value that is missing: faint if that is ordinary, and louder if something is wrong. */
erg_style erg__reason_style(const erg_view *view, erg_status status);
erg_style erg__load_style(const erg_view *view, double percent, const int thresholds[2]);

/* The value with its unit, in `style`, or the reason why there is none. */
void erg__add_value(erg_view *view, erg_style style, int rank, erg_table_id table,
                    const erg_value *row, int id);

/* Likewise, but marked as a lower bound if it lacks a part. */
void erg__add_sum(erg_view *view, erg_style style, erg_table_id table, const erg_value *row, int id,
                  bool partial);

/* A faint label and then the value. A fact that the hardware does not have is left out. */
void erg__add_fact(erg_view *view, int rank, const char *label, erg_table_id table,
                   const erg_value *row, int id);
void erg__add_hint(erg_view *view, int rank, const char *key, const char *action);

/* "3-12 of 64", and the keys that scroll if any are named; nothing if all are on show. */
void erg__add_position(erg_view *view, int top, int page, int count, const char *keys);

/* Wraps text from erg__put_visible at spaces, from row `y` on, which may be outside the area.
 * Returns the rows that it takes, so an area with no height measures it. */
int erg__draw_wrapped(erg_view *view, erg_area area, int y, erg_style style, const char *visible);

/* One row of such text, less its first `shift` cells, with a mark at each end that is cut. */
void erg__draw_shifted(erg_view *view, erg_area row, int shift, erg_style style,
                       const char *visible);

/* ---- Boxes ---- */

/* A small window has no borders, and then no room for labels on them. */
typedef struct {
    erg_area top, inside, bottom;
} erg_box;

static inline int erg__border_rows(const erg_view *view)
{
    return view->boxed ? 2 : 0;
}

static inline int erg__inside_width(const erg_view *view, int width)
{
    return view->boxed ? width - 4 : width;
}

erg_box erg__draw_box(erg_view *view, erg_area area);

/* Cuts `rows` and a rule above them off the bottom of the inside, as a box of their own. */
erg_box erg__split_box(erg_view *view, erg_box *box, int rows);

/* Draws the line on a border, and takes its room out of that. */
void erg__draw_label(erg_view *view, erg_area *border, erg_align align);

/* Fills the box with rows that view->scroll scrolls, and returns how many there are. So must
 * `draw`, which is first given an area with no height. */
int erg__draw_page(erg_view *view, erg_box *box, int (*draw)(erg_view *, erg_area, int top));
void erg__add_page_hints(erg_view *view);

/* ---- Gauges: graphs.c ---- */

erg_style erg__gauge_style(const erg_view *view, const erg_gauge *gauge);
void erg__add_gauge(erg_view *view, const erg_gauge *gauge, bool unit);
void erg__draw_bar(erg_view *view, erg_area row, const erg_gauge *gauge);

/* The newest is at the right edge. Gaps are blank, and zero is the lowest mark. */
void erg__draw_graph(erg_view *view, erg_area area, const erg_gauge *gauge);

/* Adds the time that a graph of this size spans, such as "40s" or "5m". */
void erg__put_graph_span(erg_buffer *out, const erg_view *view, int width, int height);

#endif
