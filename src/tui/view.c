#include "tui/view.h"

#include "tui/panels.h"
#include "tui/playback.h"

/* The monitor may hold a frame back this long, waiting for a driver that does not answer. */
static const int64_t allowance_ns = 2500 * ERG_NS_PER_MS;

enum { BOXED_COLUMNS = 40, BOXED_ROWS = 16, HINTED_ROWS = 8, FAR = 1 << 24 };

void erg__view_init(erg_view *view, erg_feed *feed, const erg_tui_options *options, int colors,
                    int64_t now_ns)
{
    *view = (erg_view){
        .look = options->look,
        .theme = erg__theme(&options->look, colors),
        .layout = options->layout,
        .readonly = options->readonly || options->player,
        .filtered = options->filtered,
        .feed = feed,
        .player = options->player,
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
    erg__list_free(&view->tree_list);
    erg__grouping_free(&view->grouping);
    erg__tree_free(&view->tree);
    erg__events_free(&view->events);
    erg__signalling_free(&view->signalling);
    erg__indices_free(&view->environment.starts);
    erg__buffer_free(&view->environment.title);
    erg__buffer_free(&view->environment.remark);
    erg__buffer_free(&view->environment.variables);
    erg__buffer_free(&view->subject.command);
    erg__buffer_free(&view->message);
    erg__grid_free(&view->grid);
    erg__buffer_free(&view->line.text);
    erg__buffer_free(&view->text);
    erg__buffer_free(&view->raw);
}

void erg__view_relist(erg_view *view)
{
    if (!erg__grouping_apply(&view->grouping, view->frame, &view->processes))
        view->failed = true;
    view->most_processes = erg__max(view->most_processes, view->grouping.unfolded_lines);
}

bool erg__view_accept(erg_view *view, const erg_frame *frame)
{
    /* One that comes again to say that the feed has broken off is no new point in the graphs. */
    bool is_repeat = view->frame && frame->at_ns == view->frame->at_ns && frame->interval_ns == 0;
    bool room = erg__events_find(&view->events, view->frame, frame, &view->look);
    erg_frame_release(view->frame);
    view->frame = frame;
    erg__view_relist(view);
    if (erg__view_has_open(view, &erg__tree_screen))
        room = erg__tree_apply(&view->tree, frame, &view->tree_list) && room;
    if (!is_repeat)
        room = room && erg__history_add(&view->history, frame) && erg__record_subject(view);
    erg__signalling_accept(view);
    return room && !view->failed;
}

static int64_t stale_at_ns(const erg_frame *frame)
{
    return frame->at_ns + frame->interval_ns + allowance_ns;
}

bool erg__view_is_stale(const erg_view *view)
{
    return view->frame && !view->player && view->now_ns >= stale_at_ns(view->frame);
}

int erg__view_lasts_ms(const erg_view *view)
{
    if (view->player)
        return view->player->wait_ms(view->player);
    int64_t left_ns = view->frame ? stale_at_ns(view->frame) - view->now_ns : 0;
    if (left_ns <= 0)
        left_ns = ERG_NS_PER_S; /* seconds are being counted */
    int64_t due_ns = erg__signalling_due_ns(&view->signalling);
    if (due_ns < view->now_ns + left_ns)
        left_ns = due_ns > view->now_ns ? due_ns - view->now_ns : 0;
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

static void draw_hints(erg_view *view, erg_area row)
{
    if (view->signalling.stage != ERG_DIALOG_CLOSED)
        erg__add_dialog_hints(view);
    else if (view->message.length > 0)
        erg__put_format(erg__span(&view->line, view->theme.tones[ERG_TONE_WARNING], 0), " %s",
                        erg__buffer_text(&view->message));
    else if (!view->player || !erg__add_playback_hints(view))
        view->screen->add_hints(view);
    erg__line_draw(&view->line, row, ERG_LEFT);
}

bool erg__view_draw(erg_view *view, int columns, int rows, int64_t now_ns)
{
    if (columns != view->grid.columns || rows != view->grid.rows)
        view->most_processes = view->grouping.unfolded_lines;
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
    if (view->player)
        erg__draw_playback(view, erg__cut_bottom(&body, rows >= HINTED_ROWS));
    if (view->frame || !view->screen->needs_frame)
        view->screen->draw(view, body);
    else
        draw_waiting(view, body);
    if (stale && view->screen->needs_frame)
        erg__restyle(body, ERG_REVERSE, view->theme.faint);
    if (view->signalling.stage != ERG_DIALOG_CLOSED)
        erg__draw_dialog(view, body);
    draw_hints(view, hints);
    return !view->failed;
}

/* The tree takes a look at every process. It is asked for as soon as the cursor is on a job, so
 * that the dialog before a signal seldom has to wait for it. */
static bool wants_tree(const erg_view *view)
{
    bool on_job =
        erg__heads_group(erg__selected(&view->processes)) && view->grouping.by == ERG_BY_JOB;
    return on_job || view->signalling.stage == ERG_DIALOG_GATHERING ||
           erg__view_has_open(view, &erg__tree_screen);
}

void erg__view_fields(const erg_view *view, erg_fields *fields)
{
    /* The main screen's are always read, so that its graphs have no gaps on return. */
    erg__tui_fields(fields);
    if (view->screen->add_fields)
        view->screen->add_fields(fields);
    for (int id = 0; id < ERG_TREE_WIDTH && wants_tree(view); id++)
        erg__fields_add(fields, ERG_TREE, id);
}
