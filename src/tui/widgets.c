#include "tui/widgets.h"

#include "core/text.h"

erg_style erg__reason_style(const erg_view *view, erg_status status)
{
    bool wrong = status == ERG_LOST || status == ERG_STALLED || status == ERG_FAILED;
    return wrong ? view->theme.tones[ERG_TONE_BAD] : view->theme.faint;
}

erg_style erg__load_style(const erg_view *view, double percent, const int thresholds[2])
{
    static const erg_tone tones[] = {[ERG_LOAD_LIGHT] = ERG_TONE_GOOD,
                                     [ERG_LOAD_MODERATE] = ERG_TONE_WARNING,
                                     [ERG_LOAD_HEAVY] = ERG_TONE_BAD};
    return view->theme.tones[tones[erg__load(percent, thresholds)]];
}

void erg__add_value(erg_view *view, erg_style style, int rank, erg_table_id table,
                    const erg_value *row, int id)
{
    if (!erg__known(row[id]))
        style = erg__reason_style(view, row[id].status);
    erg__put_human(erg__span(&view->line, style, rank), erg__metric(table, id), row[id],
                   &view->look);
}

void erg__add_sum(erg_view *view, erg_style style, erg_table_id table, const erg_value *row, int id,
                  bool partial)
{
    if (partial && erg__known(row[id]))
        erg__span_text(&view->line, view->theme.tones[ERG_TONE_WARNING], 0,
                       view->theme.glyphs.at_least);
    erg__add_value(view, style, 0, table, row, id);
}

void erg__add_fact(erg_view *view, int rank, const char *label, erg_table_id table,
                   const erg_value *row, int id)
{
    if (row[id].status == ERG_UNSUPPORTED || row[id].status == ERG_NONE)
        return;
    erg_buffer *text = erg__span(&view->line, view->theme.faint, rank);
    erg__put(text, view->line.count > 1 ? "  " : "");
    erg__put(text, label);
    erg__put_char(text, ' ');
    erg__add_value(view, 0, rank, table, row, id);
}

void erg__add_hint(erg_view *view, int rank, const char *key, const char *action)
{
    erg_buffer *text = erg__span(&view->line, view->theme.key, rank);
    erg__put(text, view->line.count > 1 ? "  " : " ");
    erg__put(text, key);
    erg__span_text(&view->line, view->theme.faint, rank, " ");
    erg__put(text, action);
}

void erg__add_position(erg_view *view, int top, int page, int count, const char *keys)
{
    if (count <= page)
        return;
    erg__put_format(erg__span(&view->line, 0, 0), "%d-%d of %d", top + 1,
                    erg__min(top + page, count), count);
    if (keys)
        erg__add_hint(view, 1, keys, "scroll");
}

/* The bytes of the text's first row: at least one character, so that wrapping ends. */
static size_t row_length(const char *text, int width)
{
    size_t length = erg__text_fit(text, (size_t)erg__max(width, 2));
    if (!text[length])
        return length;
    for (size_t end = length; end > length / 2; end--)
        if (text[end] == ' ')
            return end;
    return length;
}

int erg__draw_wrapped(erg_view *view, erg_area area, int y, erg_style style, const char *visible)
{
    int rows = 0;
    for (; *visible; rows++) {
        size_t length = row_length(visible, area.width);
        if (y + rows >= 0 && y + rows < area.height) {
            erg__put_bytes(erg__span(&view->line, style, 0), visible, length);
            erg__line_draw(&view->line, erg__row_of(area, y + rows), ERG_LEFT);
        }
        visible += length + (visible[length] == ' ');
    }
    return rows;
}

void erg__draw_shifted(erg_view *view, erg_area row, int shift, erg_style style,
                       const char *visible)
{
    int32_t cut = view->theme.glyphs.cut;
    int end = erg__draw_text(row, -shift, style, visible);
    if (end >= row.width - 1 && visible[erg__text_fit(visible, (size_t)shift + (size_t)row.width)])
        erg__draw_char(row, row.width - 1, 0, view->theme.faint, cut);
    if (shift > 0)
        erg__draw_char(row, 0, 0, view->theme.faint, view->look.ascii ? '<' : cut);
}

/* Returns the part that labels may take. */
static erg_area draw_rule(erg_view *view, erg_area row, const int32_t ends[2])
{
    erg__fill(row, view->theme.border, view->theme.glyphs.across);
    erg__draw_char(row, 0, 0, view->theme.border, ends[0]);
    erg__draw_char(row, row.width - 1, 0, view->theme.border, ends[1]);
    return erg__part(row, 2, 0, row.width - 4, 1);
}

erg_box erg__draw_box(erg_view *view, erg_area area)
{
    erg_box box = {.top = erg__part(area, 0, 0, 0, 0), .inside = area};
    box.bottom = box.top;
    if (!view->boxed || area.height < 3)
        return box;
    const erg_glyphs *glyphs = &view->theme.glyphs;
    box.top = draw_rule(view, erg__cut_top(&area, 1), glyphs->corners);
    box.bottom = draw_rule(view, erg__cut_bottom(&area, 1), glyphs->corners + 2);
    erg__fill(erg__cut_left(&area, 1), view->theme.border, glyphs->down);
    erg__fill(erg__cut_right(&area, 1), view->theme.border, glyphs->down);
    box.inside = erg__part(area, 1, 0, area.width - 2, area.height);
    return box;
}

erg_box erg__split_box(erg_view *view, erg_box *box, int rows)
{
    erg_box lower = {.inside = erg__cut_bottom(&box->inside, rows), .bottom = box->bottom};
    erg_area rule = erg__cut_bottom(&box->inside, 1);
    int margin = box->top.height > 0 ? 2 : 0;
    rule = erg__part(erg__grid_area(rule.grid), rule.x - margin, rule.y, rule.width + 2 * margin,
                     rule.height);
    lower.top = draw_rule(view, rule, view->theme.glyphs.tees);
    return lower;
}

void erg__draw_label(erg_view *view, erg_area *border, erg_align align)
{
    int width = erg__line_fit(&view->line, border->width - 2);
    if (width == 0 || border->width < 6) {
        erg__line_clear(&view->line);
        return;
    }
    erg_area (*cut)(erg_area *, int) = align == ERG_LEFT ? erg__cut_left : erg__cut_right;
    erg_area label = cut(border, width + 2);
    cut(border, 1);
    erg__fill(label, 0, ' ');
    erg__line_draw(&view->line, erg__part(label, 1, 0, label.width - 2, 1), ERG_LEFT);
}

int erg__draw_page(erg_view *view, erg_box *box, int (*draw)(erg_view *, erg_area, int top))
{
    int rows = draw(view, erg__row_of(box->inside, -1), 0);
    int top = erg__scroll_fit(&view->scroll, rows, box->inside.height);
    draw(view, box->inside, top);
    erg__add_position(view, top, box->inside.height, rows, view->theme.glyphs.up_down);
    erg__draw_label(view, &box->bottom, ERG_RIGHT);
    return rows;
}

void erg__add_page_hints(erg_view *view)
{
    erg__add_hint(view, 1, "h", "help");
    erg__add_hint(view, 0, "q", "back");
}
