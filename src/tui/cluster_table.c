/* One of a cluster's lists, in a box. */
#include "core/text.h"
#include "tui/cluster_view.h"
#include "tui/columns.h"

enum { GAP = 2, BAR_CELLS = 6, WIDEST_BAR = 14, WIDEST_TEXT = 48, WIDEST_MAP = 16 };

/* Each of a list's columns has one more after it, for a bar. */
typedef struct {
    const erg_list_column *forms;
    erg_column columns[2 * ERG_LIST_COLUMNS];
} table_layout;

static erg_style ink_style(const erg_view *view, erg_ink ink)
{
    const erg_theme *theme = &view->theme;
    return ink == ERG_INK_FAINT     ? theme->faint
           : ink == ERG_INK_GOOD    ? theme->tones[ERG_TONE_GOOD]
           : ink == ERG_INK_WARNING ? theme->tones[ERG_TONE_WARNING]
           : ink == ERG_INK_BAD     ? theme->tones[ERG_TONE_BAD] | ERG_BOLD
                                    : 0;
}

erg_style erg__standing_style(const erg_view *view, erg_standing standing)
{
    return standing == ERG_STANDING_BUSY ? view->theme.shades[ERG_HUE_HOST][1]
                                         : ink_style(view, erg__standing_ink(standing));
}

static int widest_cell(erg_view *view, const erg_tally *const *rows, size_t count, erg_shown shown)
{
    size_t widest = 0;
    for (size_t i = 0; i < count; i++) {
        erg__buffer_clear(&view->text);
        erg__put_shown(&view->text, rows[i], shown, &view->look);
        size_t width = erg__text_width(erg__buffer_text(&view->text));
        widest = width > widest ? width : widest;
    }
    return erg__min((int)widest, shown == ERG_SHOW_MAP ? WIDEST_MAP : WIDEST_TEXT);
}

static void lay_out(erg_view *view, table_layout *table, const erg_tallies *rows, int width,
                    bool is_main)
{
    for (size_t i = 0; table->forms[i].heading; i++) {
        const erg_list_column *form = &table->forms[i];
        int heading = (int)strlen(form->heading) + is_main; /* with the mark of the order */
        int whole = erg__max(widest_cell(view, rows->rows, rows->count, form->shown), heading);
        int least = form->shortest > 0 ? erg__min(whole, form->shortest) : whole;
        if (form->shown == ERG_SHOW_NAME)
            least = erg__clamp(width / 3, least, whole);
        table->columns[2 * i] = (erg_column){least, form->rank, .growth = whole - least};
        if (is_main && (form->shown == ERG_SHOW_UTIL || form->shown == ERG_SHOW_MEMORY))
            table->columns[2 * i + 1] =
                (erg_column){BAR_CELLS, form->rank + 4, WIDEST_BAR - BAR_CELLS, .tight = true};
    }
    erg__fit_columns(table->columns, ERG_LENGTH(table->columns), width, GAP);
}

static erg_align align_of(erg_shown shown)
{
    return erg__shown_is_text(shown) ? ERG_LEFT : ERG_RIGHT;
}

static void draw_headings(erg_cluster_view *self, const table_layout *table, erg_area row,
                          bool is_main)
{
    erg_view *view = &self->view;
    const erg_glyphs *glyphs = &view->theme.glyphs;
    for (size_t i = 0; table->forms[i].heading; i++) {
        erg_shown shown = table->forms[i].shown;
        erg_area cell = erg__column_of(row, &table->columns[2 * i]);
        bool orders = is_main && shown == self->place.order, is_left = erg__shown_is_text(shown);
        erg_style style = view->theme.heading | (orders ? ERG_BOLD : 0);
        erg__span_text(&view->line, style, 0, table->forms[i].heading);
        int width = erg__line_draw(&view->line, cell, align_of(shown));
        bool rises = (shown == ERG_SHOW_NAME || shown >= ERG_SHOW_MODEL) != self->place.inverted;
        if (orders)
            erg__draw_char(cell, is_left ? width : cell.width - width - 1, 0, style,
                           rises ? glyphs->rising : glyphs->falling);
        if (is_main)
            self->headings[i] = cell;
    }
}

static void draw_bar(erg_view *view, erg_area area, const erg_tally *row, erg_shown shown)
{
    bool is_memory = shown == ERG_SHOW_MEMORY;
    const erg_gauge gauge = {
        .unit = is_memory ? ERG_UNIT_BYTES : ERG_UNIT_PERCENT,
        .now = erg__shown_figure(row, shown),
        .whole = is_memory ? row->figures[ERG_TALLY_TOTAL_BYTES] : erg__real(100),
    };
    erg__draw_bar(view, area, &gauge);
}

static void draw_row(erg_view *view, const table_layout *table, erg_area area, const erg_tally *row)
{
    for (size_t i = 0; table->forms[i].heading; i++) {
        erg_shown shown = table->forms[i].shown;
        if (shown == ERG_SHOW_MAP && row->first_gpu) {
            for (const erg_tally *gpu = row->first_gpu; gpu; gpu = gpu->next_gpu)
                erg__span_text(&view->line, erg__standing_style(view, gpu->standing), 0,
                               erg__standing_mark(gpu->standing, &view->look));
        } else {
            erg_ink ink = erg__put_shown(erg__span(&view->line, 0, 0), row, shown, &view->look);
            erg__span_style(&view->line, ink_style(view, ink));
        }
        erg__line_draw(&view->line, erg__column_of(area, &table->columns[2 * i]), align_of(shown));
        if (table->columns[2 * i + 1].width > 0)
            draw_bar(view, erg__column_of(area, &table->columns[2 * i + 1]), row, shown);
    }
}

static void draw_tabs(erg_cluster_view *self, erg_area *border)
{
    static const char *const names[ERG_CLUSTER_TABS] = {"Nodes", "Free", "Held", "Users", "GPUs"};
    erg_view *view = &self->view;
    bool counts_all = border->width >= 76, names_all = border->width >= 58;
    for (int tab = 0; tab < ERG_CLUSTER_TABS; tab++) {
        bool is_open = tab == (int)self->place.id;
        int x = border->x;
        if (!is_open && !names_all)
            continue;
        erg__put_format(erg__span(&view->line, view->theme.key, 0), "%d ", tab + 1);
        erg__span_text(&view->line, is_open ? view->theme.title | ERG_UNDERLINE : view->theme.faint,
                       0, names[tab]);
        if (is_open || counts_all)
            erg__put_format(erg__span(&view->line, view->theme.faint, 1), " %zu",
                            self->cluster->lists[tab].count);
        erg__draw_label(view, border, ERG_LEFT);
        self->tabs[tab] =
            erg__part(erg__grid_area(&view->grid), x, border->y, border->x - x, border->height);
    }
}

static void draw_labels(erg_cluster_view *self, erg_box *box, int page)
{
    erg_view *view = &self->view;
    const erg_cluster_place *place = &self->place;
    if (self->is_scoped) {
        erg__span_text(&view->line, view->theme.title, 0, "GPUs of ");
        erg__put_visible(&view->line.text,
                         *self->before.cursor_name ? self->before.cursor_name : ERG_HIDDEN_NAME,
                         view->look.ascii);
        erg__draw_label(view, &box->top, ERG_LEFT);
    } else {
        draw_tabs(self, &box->top);
    }
    erg__add_position(view, place->scroll.top, page, (int)self->rows.count, NULL);
    erg__draw_label(view, &box->bottom, ERG_RIGHT);
    if (*place->filter) {
        erg__span_text(&view->line, view->theme.tones[ERG_TONE_WARNING], 0, "find: ");
        erg__put_visible(&view->line.text, place->filter, view->look.ascii);
        erg__put_format(erg__span(&view->line, view->theme.faint, 1), "  %zu found",
                        self->rows.count);
        erg__draw_label(view, &box->bottom, ERG_LEFT);
    }
}

/* Returns the first row on show. */
static int follow_cursor(erg_cluster_view *self, int page)
{
    erg_cluster_place *place = &self->place;
    if (place->cursor >= 0)
        place->scroll.top = erg__clamp(place->scroll.top, place->cursor - page + 1, place->cursor);
    return erg__scroll_fit(&place->scroll, (int)self->rows.count, page);
}

void erg__draw_cluster_list(erg_cluster_view *self, erg_area area, erg_list_id id, bool is_main)
{
    erg_view *view = &self->view;
    erg_box box = erg__draw_box(view, area);
    erg_area headings = erg__cut_top(&box.inside, 1);
    erg_tallies rows = is_main ? self->rows : self->cluster->lists[id];
    int page = box.inside.height, top = is_main ? follow_cursor(self, page) : 0;
    int count = erg__min((int)rows.count - top, page);
    if (is_main) {
        draw_labels(self, &box, page);
        self->row_area = erg__part(box.inside, 0, 0, box.inside.width, count);
    } else {
        erg__span_text(&view->line, view->theme.title, 0, erg__lists[id].title);
        erg__draw_label(view, &box.top, ERG_LEFT);
        if (count < (int)rows.count)
            erg__put_format(erg__span(&view->line, view->theme.faint, 0), "%d more",
                            (int)rows.count - count);
        erg__draw_label(view, &box.bottom, ERG_RIGHT);
        rows.count = (size_t)count;
    }
    if (rows.count == 0) {
        bool narrowed = is_main && (*self->place.filter || self->is_scoped);
        erg__span_text(&view->line, view->theme.faint, 0,
                       narrowed ? "None is found" : erg__lists[id].when_empty);
        erg__line_draw(&view->line, headings, ERG_LEFT);
        return;
    }

    /* The widths are those of all rows, so that columns stand still while scrolling. */
    table_layout table = {.forms = erg__lists[id].columns};
    lay_out(view, &table, &rows, box.inside.width, is_main);
    draw_headings(self, &table, headings, is_main);
    for (int y = 0; y < count; y++) {
        erg_area row = erg__row_of(box.inside, y);
        draw_row(view, &table, row, rows.rows[top + y]);
        if (is_main && top + y == self->place.cursor)
            erg__restyle(row, 0, view->theme.cursor);
    }
}
