#include "tui/view.h"

#include "tui/panels.h"

/* The monitor may hold a frame back this long, waiting for a driver that does not answer. */
static const int64_t allowance_ns = 2500 * ERG_NS_PER_MS;

enum { BOXED_COLUMNS = 40, BOXED_ROWS = 16, HINTED_ROWS = 8, FAR = 1 << 24 };

void erg__view_init(erg_view *view, const erg_tui_options *options, int colors, int64_t now_ns)
{
    *view = (erg_view){
        .look = options->look,
        .theme = erg__theme(&options->look, colors),
        .layout = options->layout,
        .screen = &erg__main_screen,
        .started_ns = now_ns,
        .now_ns = now_ns,
    };
    view->line.cut = view->theme.glyphs.cut;
}

void erg__view_free(erg_view *view)
{
    erg_frame_release(view->frame);
    erg__history_free(&view->history);
    erg__list_free(&view->processes);
    erg__grid_free(&view->grid);
    erg__buffer_free(&view->line.text);
    erg__buffer_free(&view->text);
    erg__buffer_free(&view->raw);
}

bool erg__view_accept(erg_view *view, const erg_frame *frame)
{
    erg_frame_release(view->frame);
    view->frame = frame;
    bool listed = erg__list_update(&view->processes, frame);
    view->most_processes = erg__max(view->most_processes, view->processes.count);
    return erg__history_add(&view->history, frame) && listed;
}

static int64_t stale_at_ns(const erg_frame *frame)
{
    return frame->at_ns + frame->interval_ns + allowance_ns;
}

bool erg__view_is_stale(const erg_view *view)
{
    return view->frame && view->now_ns >= stale_at_ns(view->frame);
}

int erg__view_lasts_ms(const erg_view *view)
{
    int64_t left_ns = view->frame ? stale_at_ns(view->frame) - view->now_ns : 0;
    if (left_ns <= 0)
        return 1000; /* seconds are being counted */
    return left_ns / ERG_NS_PER_MS < FAR ? (int)(left_ns / ERG_NS_PER_MS) + 1 : FAR;
}

static void draw_waiting(erg_view *view, erg_area body)
{
    erg_line *line = &view->line;
    int64_t waited_s = (view->now_ns - view->started_ns) / ERG_NS_PER_S;
    erg__span_text(line, view->theme.title, 0, "The GPU driver is starting");
    if (waited_s > 0) {
        erg__span_text(line, view->theme.faint, 1, "  ");
        erg__put_duration(&line->text, (double)waited_s);
    }
    int middle = (body.height - 1) / 2;
    erg__line_draw(line, erg__row_of(body, middle), ERG_CENTER);
    if (waited_s < 2)
        return;
    erg__span_text(line, view->theme.faint, 1,
                   "Without persistence mode, this takes a few seconds for each GPU.");
    erg__line_draw(line, erg__row_of(body, middle + 1), ERG_CENTER);
}

bool erg__view_draw(erg_view *view, int columns, int rows, int64_t now_ns)
{
    if (columns != view->grid.columns || rows != view->grid.rows)
        view->most_processes = view->processes.count;
    if (!erg__grid_reset(&view->grid, columns, rows))
        return false;
    view->now_ns = now_ns;
    view->boxed = columns >= BOXED_COLUMNS && rows >= BOXED_ROWS;
    bool stale = erg__view_is_stale(view);
    if (stale)
        erg__history_skip(&view->history, now_ns);

    erg_area body = erg__grid_area(&view->grid);
    erg__draw_header(view, erg__cut_top(&body, 1));
    erg_area hints = erg__cut_bottom(&body, rows >= HINTED_ROWS);
    if (view->frame || !view->screen->needs_frame)
        view->screen->draw(view, body);
    else
        draw_waiting(view, body);
    if (stale && view->screen->needs_frame)
        erg__restyle(body, ERG_REVERSE, view->theme.faint);
    view->screen->add_hints(view);
    erg__line_draw(&view->line, hints, ERG_LEFT);
    return true;
}

void erg__view_open(erg_view *view, const erg_screen *screen)
{
    view->screen = screen;
    view->scroll.top = 0;
}

void erg__view_key(erg_view *view, erg_key key)
{
    if (view->screen->key(view, key))
        return;
    switch (key) {
    case 'q':
    case 'Q':
        view->quit = view->screen == &erg__main_screen;
        erg__view_open(view, &erg__main_screen);
        break;
    case ERG_KEY_ESCAPE:
        erg__view_open(view, &erg__main_screen);
        break;
    case ERG_KEY_CTRL('C'):
        view->quit = true;
        break;
    case 'h':
    case '?':
    case ERG_KEY_F(1):
        view->before_help = view->screen;
        erg__view_open(view, &erg__help_screen);
        break;
    case 'r':
    case 'R':
    case ERG_KEY_CTRL('R'):
    case ERG_KEY_CTRL('L'):
    case ERG_KEY_F(5):
        view->repaint = true;
        view->most_processes = view->processes.count;
        break;
    default:
        break;
    }
}

void erg__view_fields(const erg_view *view, erg_fields *fields)
{
    /* The main screen's are always read, so that its graphs have no gaps on return. */
    erg__tui_fields(fields);
    if (view->screen->add_fields)
        view->screen->add_fields(fields);
}

int erg__key_step(erg_key key, int page)
{
    switch (key) {
    case ERG_KEY_UP:
    case ERG_KEY_BACK_TAB:
    case ERG_KEY_ALT | 'k':
        return -1;
    case ERG_KEY_DOWN:
    case '\t':
    case ERG_KEY_ALT | 'j':
        return 1;
    case ERG_KEY_PAGE_UP:
        return -erg__max(page, 1);
    case ERG_KEY_PAGE_DOWN:
        return erg__max(page, 1);
    case ERG_KEY_HOME:
        return -FAR;
    case ERG_KEY_END:
        return FAR;
    default:
        return 0;
    }
}

int erg__scroll_fit(erg_scroll *scroll, int count, int page)
{
    scroll->page = erg__max(page, 1);
    scroll->last = erg__max(count - scroll->page, 0);
    erg__scroll_by(scroll, 0);
    return scroll->top;
}

void erg__scroll_by(erg_scroll *scroll, int rows)
{
    scroll->top = erg__clamp(scroll->top + rows, 0, scroll->last);
}
