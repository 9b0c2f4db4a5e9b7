/* The keys and the marks. */
#include "tui/help.h"
#include "tui/panels.h"
#include "tui/playback.h"

static const erg_help_entry marks[] = {
    {"State of a GPU", NULL},
    {"FREE busy", "nobody computes on it; it is working"},
    {"HELD", "a process holds memory but does no work"},
    {"SLOW", "heat or the hardware holds its clock down"},
    {"LOST", "it has fallen off the bus"},
    {"STALLED", "its driver does not answer"},
    {"Marks", NULL},
    {"STALE", "readings have stopped: all figures are old"},
    {"SIMULATED", "the figures come from --demo"},
    {"1234*", "the driver's PID names no process of ours"},
    {"~", "an estimate; a sum that lacks a part is marked as at least that"},
    {"n/a", "the hardware or driver does not offer it"},
    {"...", "not known yet"},
    {"hidden denied", "out of sight from here; needs a permission"},
    {"gone failed", "the process ended; the reading went wrong"},
    {"a gap", "in a graph: no reading, whereas zero is a low line"},
};

enum { TERM_CELLS = 29, SECTION_CELLS = 76, GAP = 3 };

int erg__draw_help_entry(erg_view *view, erg_area area, int y, bool first, erg_help_entry item)
{
    if (!item.meaning) {
        y += !first;
        erg__draw_text(erg__row_of(area, y), 0, view->theme.title, item.term);
        return y + 1;
    }
    erg_area terms = erg__cut_left(&area, erg__min(TERM_CELLS + 1, area.width * 2 / 5));
    terms = erg__part(terms, 1, 0, terms.width - 1, terms.height);
    erg__cut_left(&area, 1);
    int rows = erg__draw_wrapped(view, terms, y, view->theme.key, item.term);
    return y + erg__max(rows, erg__draw_wrapped(view, area, y, 0, item.meaning));
}

static size_t playback_count(const erg_view *view)
{
    return view->player ? erg__playback_binding_count : 0;
}

static erg_help_entry entry_at(const erg_view *view, size_t i)
{
    size_t first = playback_count(view);
    if (i >= first + erg__binding_count)
        return marks[i - first - erg__binding_count];
    const erg_binding *binding = i < first ? &erg__playback_bindings[i] : &erg__bindings[i - first];
    return binding->keys ? (erg_help_entry){binding->keys, binding->meaning}
                         : (erg_help_entry){binding->meaning, NULL};
}

/* In two columns if they fit, divided at the first heading past the middle. Returns the rows. */
static int draw_text(erg_view *view, erg_area area, int top)
{
    size_t count = playback_count(view) + erg__binding_count + ERG_LENGTH(marks), first = 0;
    bool beside = area.width >= 2 * SECTION_CELLS + GAP;
    erg_area column = beside ? erg__cut_left(&area, SECTION_CELLS) : area;
    int y = -top, end = y;
    for (size_t i = 0; i < count; i++) {
        if (beside && first == 0 && i > count / 2 && !entry_at(view, i).meaning) {
            column = erg__part(area, GAP, 0, area.width, area.height);
            y = -top;
            first = i;
        }
        y = erg__draw_help_entry(view, column, y, i == first, entry_at(view, i));
        end = erg__max(end, y);
    }
    return end + top;
}

static void draw(erg_view *view, erg_area body)
{
    erg_box box = erg__draw_box(view, body);
    erg__span_text(&view->line, view->theme.title, 0, "Help");
    erg__draw_label(view, &box.top, ERG_LEFT);
    erg__span_text(&view->line, view->theme.faint, 1, "ergtop " ERG_VERSION);
    erg__draw_label(view, &box.top, ERG_RIGHT);
    erg__draw_page(view, &box, draw_text);
}

static void add_hints(erg_view *view)
{
    if (view->scroll.last > 0)
        erg__add_hint(view, 1, view->theme.glyphs.up_down, "scroll");
    erg__add_hint(view, 0, view->scroll.last > 0 ? "other keys" : "any key", "back");
}

static bool take_key(erg_view *view, erg_key key)
{
    bool scrolls = view->scroll.last > 0 && erg__action_step(erg__action_of(key, ERG_ON_PAGE), 1);
    if (!scrolls)
        erg__view_back(view);
    return !scrolls;
}

const erg_screen erg__help_screen = {
    .place = ERG_ON_PAGE, .draw = draw, .add_hints = add_hints, .take_key = take_key};
