/* Events, the newest first: a panel of the main screen, and a screen for them all. */
#include "tui/panels.h"

static erg_style style_of(const erg_view *view, const erg_happening *event)
{
    return view->theme.tones[event->tone];
}

static void add_time(erg_view *view, const erg_happening *event, bool dated)
{
    erg_buffer *text = erg__span(&view->line, view->theme.faint, 0);
    if (!erg__known(event->time))
        return;
    if (dated) {
        erg__put_date(text, event->time.integer, &view->look);
        erg__put_char(text, ' ');
    }
    erg__put_clock(text, event->time.integer, &view->look);
    erg__put(text, "  ");
}

static erg_box draw_titled_box(erg_view *view, erg_area area)
{
    erg_box box = erg__draw_box(view, area);
    erg__span_text(&view->line, view->theme.title, 0, "Events");
    erg__draw_label(view, &box.top, ERG_LEFT);
    return box;
}

void erg__draw_events(erg_view *view, erg_area area)
{
    erg_box box = draw_titled_box(view, area);
    int count = erg__event_count(&view->events);
    for (int y = 0; y < erg__min(count, box.inside.height); y++) {
        const erg_happening *event = erg__event_at(&view->events, y);
        add_time(view, event, false);
        erg__span_text(&view->line, style_of(view, event), 0, event->text);
        erg__line_draw(&view->line, erg__row_of(box.inside, y), ERG_LEFT);
    }
    if (count <= box.inside.height)
        return;
    erg__span_text(&view->line, view->theme.key, 0, "E");
    erg__put_format(erg__span(&view->line, view->theme.faint, 0), " shows all %d", count);
    erg__draw_label(view, &box.bottom, ERG_RIGHT);
}

/* Returns the rows that they all take. */
static int draw_all(erg_view *view, erg_area area, int top)
{
    enum { DATED_COLUMNS = 90 };
    bool dated = area.width >= DATED_COLUMNS;
    int y = -top, indent = (int)strlen(dated ? "2026-03-01 14:02:11  " : "14:02:11  ");
    erg_area words = erg__part(area, indent, 0, area.width, area.height);
    for (int back = 0; back < erg__event_count(&view->events); back++) {
        const erg_happening *event = erg__event_at(&view->events, back);
        add_time(view, event, dated);
        erg__line_draw(&view->line, erg__row_of(area, y), ERG_LEFT);
        y += erg__draw_wrapped(view, words, y, style_of(view, event), event->text);
    }
    return y + top;
}

static void draw(erg_view *view, erg_area body)
{
    erg_box box = draw_titled_box(view, body);
    if (view->events.total > ERG_MOST_EVENTS)
        erg__put_format(erg__span(&view->line, view->theme.faint, 0), "the latest %d of %lld",
                        ERG_MOST_EVENTS, (long long)view->events.total);
    erg__draw_label(view, &box.top, ERG_RIGHT);
    if (erg__draw_page(view, &box, draw_all) == 0)
        erg__draw_wrapped(view, box.inside, 0, view->theme.faint,
                          "Nothing yet. Slowdowns, Xid errors, lost GPUs and processes that leave "
                          "will be listed here.");
}

const erg_screen erg__events_screen = {
    .place = ERG_ON_PAGE, .draw = draw, .add_hints = erg__add_page_hints, .needs_frame = true};
