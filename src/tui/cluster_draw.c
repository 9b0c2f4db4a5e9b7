/* The cluster's screen: a header, the totals, a glance at three lists, and one list in full. */
#include "core/arithmetic.h"
#include "core/text.h"
#include "tui/cluster_view.h"

/* After the interval, an answer may take this long before the last is called stale. */
#define PATIENCE_NS (10 * ERG_NS_PER_S)

enum { BOXED_COLUMNS = 40, BOXED_ROWS = 16, HINTED_ROWS = 8 };
enum { GLANCE_COLUMNS = 38, GLANCE_ROWS = 6, LEAST_LIST_ROWS = 11, MOST_NOTE_ROWS = 2 };

/* In the order in which they are kept as the window narrows. */
enum { ALWAYS, STATUS, POWER, COUNTS, CLOCK, PROGRAM, ADDRESS };

static bool is_stale(const erg_cluster_view *self)
{
    return self->trouble.length > 0 ||
           self->view.now_ns - self->came_ns > self->feed->interval_ns + PATIENCE_NS;
}

static void add_status(erg_cluster_view *self)
{
    erg_view *view = &self->view;
    erg_line *line = &view->line;
    const erg_cluster *cluster = self->cluster;
    const erg_style *tones = view->theme.tones;
    bool stale = is_stale(self);
    if (erg__known(cluster->total.figures[ERG_TALLY_POWER_W])) {
        erg_style style = view->theme.shades[ERG_HUE_POWER][ERG_SHADES - 2] | ERG_BOLD;
        erg__span_text(line, stale ? view->theme.faint : style, POWER, "  ");
        erg__put_shown(&line->text, &cluster->total, ERG_SHOW_POWER, &view->look);
    }
    if (cluster->simulated_nodes > 0) {
        erg__span_text(line, 0, STATUS, "  ");
        erg__span_text(line, tones[ERG_TONE_WARNING] | ERG_REVERSE, ALWAYS, " SIMULATED ");
    }
    erg__span_text(line, 0, STATUS, "  ");
    if (stale) {
        erg__span_text(line, tones[ERG_TONE_BAD] | ERG_REVERSE | ERG_BOLD, ALWAYS, " STALE ");
        erg__put_duration(&line->text, erg__seconds(view->now_ns - self->came_ns));
        erg__put_char(&line->text, ' ');
    } else {
        erg__span_text(line, tones[ERG_TONE_GOOD] | ERG_BOLD, STATUS, "LIVE");
    }
    erg__span_text(line, stale ? view->theme.faint : 0, CLOCK, " ");
    erg__put_clock(&line->text, cluster->wall_ns, &view->look);
}

static void draw_header(erg_cluster_view *self, erg_area row)
{
    erg_view *view = &self->view;
    erg_line *line = &view->line;
    erg__span_text(line, view->theme.accent, PROGRAM, " ergtop cluster ");
    if (self->cluster) {
        size_t nodes = self->cluster->lists[ERG_LIST_NODES].count;
        int gpus = self->cluster->total.parts;
        erg__put_format(erg__span(line, view->theme.title, COUNTS), " %zu node%s  %d GPU%s", nodes,
                        nodes == 1 ? "" : "s", gpus, gpus == 1 ? "" : "s");
    }
    erg__put_format(erg__span(line, view->theme.faint, ADDRESS), "  %s", self->feed->name);
    size_t split = line->count;
    if (self->cluster)
        add_status(self);
    erg__span_text(line, 0, COUNTS, " ");
    erg__line_draw_apart(line, row, split);
}

/* Whatever there is any of has at least a cell, and the commonest gives way for that. */
static void draw_shares(erg_view *view, erg_area row, const erg_tally *total)
{
    int cells[ERG_STANDINGS], spare = row.width, x = 0;
    erg_standing commonest = 0;
    for (erg_standing each = 0; each < ERG_STANDINGS; each++) {
        double count = total->standings[each];
        cells[each] = erg__max((int)erg__rounded(row.width * count / total->gpus), count > 0);
        spare -= cells[each];
        commonest = count > total->standings[commonest] ? each : commonest;
    }
    cells[commonest] += spare;
    for (erg_standing each = 0; each < ERG_STANDINGS; each++)
        for (int i = 0; i < cells[each]; i++)
            x = erg__draw_text(row, x, erg__standing_style(view, each),
                               erg__standing_mark(each, &view->look));
}

static void draw_counts(erg_view *view, erg_area row, const erg_tally *total)
{
    static const int ranks[ERG_STANDINGS] = {0, 3, 1, 4, 2, 5};
    erg_line *line = &view->line;
    for (erg_standing each = 0; each < ERG_STANDINGS; each++) {
        if (total->standings[each] == 0 && each > ERG_STANDING_HELD)
            continue;
        erg__put_format(erg__span(line, erg__standing_style(view, each), ranks[each]), "%s%s ",
                        each > 0 ? "  " : "", erg__standing_mark(each, &view->look));
        erg__put_integer(erg__span(line, ERG_BOLD, ranks[each]), (int64_t)total->standings[each]);
        erg__put_format(erg__span(line, 0, ranks[each]), " %s", erg__standing_names[each]);
    }
    size_t split = line->count;
    erg__span_text(line, view->theme.faint, 6, "  UTIL ");
    erg__put_shown(erg__span(line, 0, 6), total, ERG_SHOW_UTIL, &view->look);
    erg__span_text(line, view->theme.faint, 7, "  MEM ");
    erg__put_shown(erg__span(line, 0, 7), total, ERG_SHOW_MEMORY, &view->look);
    erg__line_draw_apart(line, row, split);
}

/* Wraps view->raw into rows that it cuts off the top. With `draws` unset it only counts them. */
static int draw_note(erg_view *view, erg_area *area, erg_style style, bool draws)
{
    const char *text = erg__buffer_text(&view->raw);
    int rows = erg__draw_wrapped(view, erg__row_of(*area, -1), 0, style, text);
    rows = erg__min(rows, view->boxed ? MOST_NOTE_ROWS : 1);
    if (draws)
        erg__draw_wrapped(view, erg__cut_top(area, rows), 0, style, text);
    return rows;
}

static void draw_totals(erg_cluster_view *self, erg_area *body)
{
    erg_view *view = &self->view;
    const erg_cluster *cluster = self->cluster;
    erg_style warning = view->theme.tones[ERG_TONE_WARNING];
    erg__buffer_clear(&view->raw);
    erg__put_left_out(&view->raw, cluster, &view->look);
    erg_area probe = erg__part(*body, 0, 0, erg__inside_width(view, body->width), 1);
    int figures = cluster->total.parts == 0 ? 0 : view->boxed ? 2 : 1;
    int rows = figures + draw_note(view, &probe, warning, false);
    if (rows == 0)
        return;

    erg_box box = erg__draw_box(view, erg__cut_top(body, rows + erg__border_rows(view)));
    erg__span_text(&view->line, view->theme.title, 0, "GPUs");
    erg__draw_label(view, &box.top, ERG_LEFT);
    if (figures > 0) {
        erg__span_text(&view->line, view->theme.faint, 1, "scraped within ");
        erg__put_duration(&view->line.text,
                          cluster->age_s + erg__seconds(view->now_ns - self->came_ns) + 1);
        erg__draw_label(view, &box.top, ERG_RIGHT);
        draw_counts(view, erg__cut_top(&box.inside, 1), &cluster->total);
        draw_shares(view, erg__cut_top(&box.inside, figures - 1), &cluster->total);
    }
    draw_note(view, &box.inside, warning, true);
}

static void draw_glances(erg_cluster_view *self, erg_area *body)
{
    static const erg_list_id ids[] = {ERG_LIST_MODELS, ERG_LIST_USERS, ERG_LIST_HELD};
    int count = erg__min(body->width / GLANCE_COLUMNS, ERG_LENGTH(ids)), rows = 1;
    for (int i = 0; i < count; i++)
        rows = erg__max(rows, (int)self->cluster->lists[ids[i]].count);
    int room = erg__min(body->height - LEAST_LIST_ROWS - 3, GLANCE_ROWS);
    if (!self->view.boxed || room < erg__min(rows, 2) || self->cluster->total.parts == 0)
        return;
    erg_area strip = erg__cut_top(body, erg__min(rows, room) + 3);
    for (int i = 0; i < count; i++)
        erg__draw_cluster_list(self, erg__cut_left(&strip, strip.width / (count - i)), ids[i],
                               false);
}

static void draw_body(erg_cluster_view *self, erg_area body)
{
    erg_view *view = &self->view;
    if (is_stale(self)) {
        erg__buffer_clear(&view->raw);
        erg__put(&view->raw, "These figures are old: ");
        erg__put_visible(&view->raw,
                         self->trouble.length > 0 ? self->trouble.data
                                                  : "Prometheus has not answered yet",
                         view->look.ascii);
        erg__put(&view->raw, self->trouble.length > 0 ? ". Trying again." : ".");
        erg_area inset = erg__part(body, 1, 0, body.width - 2, body.height);
        erg__cut_top(&body, draw_note(view, &inset, view->theme.tones[ERG_TONE_BAD], true));
    }
    erg_area rest = body;
    draw_totals(self, &rest);
    draw_glances(self, &rest);
    erg__draw_cluster_list(self, rest, self->place.id, true);
    if (is_stale(self))
        erg__restyle(body, ERG_REVERSE, view->theme.faint);
}

static void add_hints(erg_cluster_view *self)
{
    erg_view *view = &self->view;
    if (self->shows_help) {
        erg__add_hint(view, 0, "q", "back");
    } else if (self->is_typing) {
        erg__span_text(&view->line, view->theme.key, 0, " Find: ");
        erg__put_visible(erg__span(&view->line, 0, 0), self->place.filter, view->look.ascii);
        erg__span_text(&view->line, ERG_REVERSE, 0, " ");
        erg__add_hint(view, 1, "Enter", "keep");
        erg__add_hint(view, 2, "Esc", "clear");
    } else {
        erg__add_hint(view, 2, "1-5", "lists");
        erg__add_hint(view, 6, view->theme.glyphs.up_down, "move");
        if (!self->is_scoped)
            erg__add_hint(view, 5, "Enter", "its GPUs");
        erg__add_hint(view, 3, "f", "find");
        erg__add_hint(view, 4, ", .", "sort");
        erg__add_hint(view, 7, "/", "invert");
        erg__add_hint(view, 1, "h", "help");
        erg__add_hint(view, 0, "q", self->is_scoped ? "back" : "quit");
    }
}

bool erg__cluster_draw(erg_cluster_view *self, int columns, int rows, int64_t now_ns)
{
    erg_view *view = &self->view;
    if (!erg__grid_reset(&view->grid, columns, rows))
        return false;
    view->now_ns = now_ns;
    view->boxed = columns >= BOXED_COLUMNS && rows >= BOXED_ROWS;
    memset(self->tabs, 0, sizeof self->tabs);
    memset(self->headings, 0, sizeof self->headings);

    erg_area body = erg__grid_area(&view->grid);
    draw_header(self, erg__cut_top(&body, 1));
    erg_area hints = erg__cut_bottom(&body, rows >= HINTED_ROWS || self->is_typing);
    if (self->shows_help) {
        erg__draw_cluster_help(view, body);
    } else if (self->cluster) {
        draw_body(self, body);
    } else {
        erg__span_text(&view->line, view->theme.title, 0, "Asking Prometheus");
        erg__line_draw(&view->line, erg__row_of(body, (body.height - 1) / 2), ERG_CENTER);
    }
    add_hints(self);
    erg__line_draw(&view->line, hints, ERG_LEFT);
    return !view->failed;
}
