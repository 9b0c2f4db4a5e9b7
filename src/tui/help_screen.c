/* The keys and the marks. */
#include "tui/panels.h"

/* A row with no meaning is a heading. */
typedef struct {
    const char *term, *meaning;
} entry;

static const entry keys[] = {
    {"Processes", NULL},
    {"Up Down Tab", "move the cursor; Esc hides it"},
    {"PgUp PgDn", "by a page; Home and End to the first and last"},
    {"Left Right", "scroll long commands; ^ and $ to either end"},
    {"o, a letter", "sort by n GPU, p PID, u user, g GPU memory, s SM, b memory bandwidth, c CPU, "
                    "m RSS, t time, w watts or e energy; a capital inverts"},
    {", . /", "sort by the previous or next column; invert"},
    {"Screens", NULL},
    {"a f c", "automatic, full or compact layout"},
    {"[ ]", "scroll the GPUs, when they do not all fit"},
    {"d", "GPU details: every figure, and what it means"},
    {"w", "energy by device, user and job"},
    {"n", "notices and Xid errors"},
    {"r", "draw everything again"},
    {"q", "back, or quit; Ctrl-C always quits, Ctrl-Z suspends"},
};

static const entry marks[] = {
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

enum { TERM_CELLS = 16, SECTION_CELLS = 70, GAP = 4 };

/* Returns the row after them. */
static int draw_entries(erg_view *view, erg_area area, int y, const entry *entries, size_t count)
{
    erg_area meanings = erg__part(area, TERM_CELLS, 0, area.width, area.height);
    for (size_t i = 0; i < count; i++) {
        if (!entries[i].meaning) {
            y += i > 0;
            erg__draw_text(erg__row_of(area, y++), 0, view->theme.title, entries[i].term);
            continue;
        }
        erg__draw_text(erg__row_of(area, y), 1, view->theme.key, entries[i].term);
        y += erg__draw_wrapped(view, meanings, y, 0, entries[i].meaning);
    }
    return y;
}

/* Returns the rows that it takes. */
static int draw_text(erg_view *view, erg_area area, int top)
{
    bool beside = area.width >= 2 * SECTION_CELLS + GAP;
    erg_area left = beside ? erg__cut_left(&area, SECTION_CELLS) : area;
    erg__cut_left(&area, beside ? GAP : 0);
    int keys_end = draw_entries(view, left, -top, keys, ERG_LENGTH(keys));
    int marks_end =
        draw_entries(view, area, beside ? -top : keys_end + 1, marks, ERG_LENGTH(marks));
    return erg__max(keys_end, marks_end) + top;
}

static void draw(erg_view *view, erg_area body)
{
    erg_box box = erg__draw_box(view, body);
    erg__span_text(&view->line, view->theme.title, 0, "Help");
    erg__draw_label(view, &box.top, ERG_LEFT);
    erg__span_text(&view->line, view->theme.faint, 1, "ergtop " ERG_VERSION);
    erg__draw_label(view, &box.top, ERG_RIGHT);

    int rows = draw_text(view, erg__row_of(box.inside, -1), 0);
    int top = erg__scroll_fit(&view->scroll, rows, box.inside.height);
    draw_text(view, box.inside, top);
    erg__add_position(view, top, box.inside.height, rows, view->theme.glyphs.up_down);
    erg__draw_label(view, &box.bottom, ERG_RIGHT);
}

static void add_hints(erg_view *view)
{
    if (view->scroll.last > 0)
        erg__add_hint(view, 1, view->theme.glyphs.up_down, "scroll");
    erg__add_hint(view, 0, view->scroll.last > 0 ? "other keys" : "any key", "back");
}

static bool on_key(erg_view *view, erg_key key)
{
    int step = view->scroll.last > 0 ? erg__key_step(key, view->scroll.page) : 0;
    if (step != 0)
        erg__scroll_by(&view->scroll, step);
    else
        erg__view_open(view, view->before_help);
    return key != ERG_KEY_CTRL('C');
}

const erg_screen erg__help_screen = {.draw = draw, .add_hints = add_hints, .key = on_key};
