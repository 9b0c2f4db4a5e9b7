/* How the main screen shares its rows among the GPUs, the host, notices, processes and events. */
#include "tui/panels.h"

enum {
    USUAL_CARD_COLUMNS = 90,
    ROOMY_CARD_COLUMNS = 72, /* there is still room for bars */
    TALLEST_CARD = 16,
    FEW_PROCESSES = 3,
    HOST_ROW_FROM = 10, /* rows of the body */
};

typedef struct {
    int least, wanted, ample; /* rows for the processes */
    int notices;
} needs;

/* The details of a process have a further row for its job. */
static int rows_for_all(const erg_view *view)
{
    int count = view->most_processes;
    int details = ERG_DETAIL_ROWS + erg__list_has_jobs(&view->processes);
    return erg__border_rows(view) + 1 + (count > 0 ? erg__max(count, FEW_PROCESSES) + details : 0);
}

static needs needs_of(erg_view *view, erg_area body)
{
    int borders = erg__border_rows(view), count = view->most_processes;
    int least = borders + 1 + erg__min(count, erg__max(FEW_PROCESSES, body.height / 5));
    least = erg__min(least, body.height / 2);
    int all = rows_for_all(view);
    int wanted = erg__clamp(all, least, body.height * 2 / 5);

    int spare = body.height - erg__gpu_table_height(view, body.width, body.height) - 1 - wanted;
    int notices = erg__min(erg__notice_rows(view, body.width),
                           erg__clamp(spare - borders, body.height / 8, body.height / 4));
    return (needs){least, wanted, erg__clamp(all, least, body.height / 2),
                   notices > 0 ? notices + borders : 0};
}

static void draw_host_row(erg_view *view, erg_area row)
{
    int margin = erg__border_rows(view);
    erg__draw_host_row(view, erg__part(row, margin, 0, row.width - 2 * margin, row.height));
}

/* ---- The full layout: a deck of cards, the GPUs' and then the host's ---- */

/* The most MIG devices on any card of this row of the deck. */
static int extra_rows(const erg_view *view, int across, int row)
{
    int most = 0, first, end = erg__min((row + 1) * across, erg__count(view, ERG_GPUS));
    for (int card = row * across; card < end; card++)
        most = erg__max(most, erg__instances_of(view, erg__at(view, ERG_GPUS, card), &first));
    return most;
}

static int deck_rows(const erg_view *view, int across)
{
    return erg__divide_up(erg__count(view, ERG_GPUS) + 1, across);
}

static int card_height(const erg_view *view, int across, int room)
{
    int rows = deck_rows(view, across);
    for (int row = 0; row < rows; row++)
        room -= extra_rows(view, across, row);
    return erg__min(room / rows, TALLEST_CARD);
}

/* As few side by side as leave the cards a fair height, but none narrower than `narrowest`. */
static int cards_across(const erg_view *view, int width, int room, int narrowest)
{
    int count = erg__count(view, ERG_GPUS);
    int across = erg__clamp(width / USUAL_CARD_COLUMNS, 1, count);
    while (width / (across + 1) >= narrowest && card_height(view, across, room) <= ERG_CARD_ROWS)
        across++;
    return across;
}

static void draw_deck_row(erg_view *view, erg_area area, int across, int row)
{
    int count = erg__count(view, ERG_GPUS), card = row * across, left = across;
    for (; left > 0 && card < count; card++, left--)
        erg__draw_gpu_card(view, erg__cut_left(&area, area.width / left),
                           erg__at(view, ERG_GPUS, card));
    if (left > 1 && count > 1)
        erg__draw_total_card(view, erg__cut_left(&area, area.width / 2));
    if (left > 0)
        erg__draw_host_card(view, area);
}

static void draw_deck(erg_view *view, erg_area *body, int across, int height)
{
    erg__scroll_fit(&view->gpu_scroll, 0, 0);
    for (int row = 0; row < deck_rows(view, across); row++)
        draw_deck_row(view, erg__cut_top(body, height + extra_rows(view, across, row)), across,
                      row);
}

/* For a user who asked for cards that do not all fit. False if not even one row does. */
static bool draw_scrolled_deck(erg_view *view, erg_area *body, int across, int room)
{
    int rows = deck_rows(view, across), height = ERG_CARD_ROWS;
    for (int row = 0; row < rows; row++)
        height = erg__max(height, ERG_CARD_ROWS + extra_rows(view, across, row));
    int page = (room - 1) / height;
    if (page < 1)
        return false;
    int top = erg__scroll_fit(&view->gpu_scroll, rows, page);
    for (int row = top; row < erg__min(top + page, rows); row++)
        draw_deck_row(view, erg__cut_top(body, height), across, row);

    erg_area below = erg__part(erg__cut_top(body, 1), 2, 0, body->width - 4, 1);
    erg__add_position(view, top, page, rows, "[ ]");
    erg__cut_right(&below, erg__line_draw(&view->line, below, ERG_RIGHT) + 2);
    erg__add_gpu_summary(view);
    erg__line_draw(&view->line, below, ERG_LEFT);
    return true;
}

static bool draw_full(erg_view *view, erg_area *body, const needs *need)
{
    if (view->layout == ERG_LAYOUT_COMPACT || !view->boxed || body->width < ERG_CARD_COLUMNS)
        return false;
    bool asked = view->layout == ERG_LAYOUT_FULL;
    int room = body->height - need->notices - need->wanted;
    int across =
        cards_across(view, body->width, room, asked ? ERG_CARD_COLUMNS : ROOMY_CARD_COLUMNS);
    int height = card_height(view, across, room);
    /* With graphs one row high, the table says as much in less room. */
    if (height <= ERG_CARD_ROWS && !asked)
        return false;
    if (height < ERG_CARD_ROWS) {
        room = body->height - need->notices - need->least;
        if (card_height(view, across, room) < ERG_CARD_ROWS)
            return draw_scrolled_deck(view, body, across, room);
    }
    draw_deck(view, body, across, erg__max(height, ERG_CARD_ROWS));
    return true;
}

/* ---- The compact layout: a table, and cards for the totals if rows are left over ---- */

static void draw_summary(erg_view *view, erg_area area)
{
    if (area.width >= 2 * ERG_CARD_COLUMNS && erg__count(view, ERG_GPUS) > 1) {
        erg__draw_total_card(view, erg__cut_left(&area, area.width / 2));
        erg__draw_host_card(view, area);
        return;
    }
    if (area.height / 2 > ERG_CARD_ROWS)
        erg__draw_host_card(view, erg__cut_bottom(&area, area.height / 2));
    else
        draw_host_row(view, erg__cut_bottom(&area, 1));
    erg__draw_total_card(view, area);
}

static void draw_compact(erg_view *view, erg_area *body, const needs *need)
{
    int host_rows = body->height >= HOST_ROW_FROM;
    int most = body->height - need->notices - need->least - host_rows;
    erg__draw_gpu_table(view, erg__cut_top(body, erg__gpu_table_height(view, body->width, most)));

    int spare = body->height - need->notices - need->ample;
    if (view->layout == ERG_LAYOUT_COMPACT || !view->boxed || body->width < ERG_CARD_COLUMNS ||
        spare <= ERG_CARD_ROWS) {
        draw_host_row(view, erg__cut_top(body, host_rows));
        return;
    }
    draw_summary(view, erg__cut_top(body, erg__min(spare, TALLEST_CARD)));
}

/* The notices say why, so they come first. */
static void draw_without_gpus(erg_view *view, erg_area body)
{
    int rows = erg__max(erg__notice_rows(view, body.width), 1) + erg__border_rows(view);
    erg__draw_notices(view, erg__cut_top(&body, erg__clamp(rows, 1, body.height - 1)));
    if (view->boxed && body.height >= ERG_CARD_ROWS)
        erg__draw_host_card(view, body);
    else
        draw_host_row(view, erg__row_of(body, 0));
}

/* Events are the first to go: they get only rows that the GPUs' table and every process leave. */
static int event_rows(erg_view *view, erg_area body)
{
    enum { ROWS_PER_EVENT = 12, BORDERS = 2 };
    int processes = rows_for_all(view);
    int spare = body.height - erg__gpu_table_height(view, body.width, body.height) - 1 -
                needs_of(view, body).notices - processes - BORDERS;
    int rows = erg__min(erg__event_count(&view->events), body.height / ROWS_PER_EVENT);
    rows = erg__min(rows, spare);
    return view->boxed && rows > 0 ? rows + BORDERS : 0;
}

void erg__draw_main(erg_view *view, erg_area body)
{
    if (erg__count(view, ERG_GPUS) == 0) {
        draw_without_gpus(view, body);
        return;
    }
    int events = event_rows(view, body);
    if (events > 0)
        erg__draw_events(view, erg__cut_bottom(&body, events));
    needs need = needs_of(view, body);
    if (!draw_full(view, &body, &need))
        draw_compact(view, &body, &need);
    if (need.notices > 0)
        erg__draw_notices(view, erg__cut_top(&body, need.notices));
    erg__draw_processes(view, body);
}
