#include "tui/cluster_view.h"
#include "tui/help.h"

static const erg_help_entry entries[] = {
    {"Keys", NULL},
    {"1 2 3 4 5 Left Right", "nodes, free GPUs, held GPUs, users, all GPUs"},
    {"Up Down PgUp PgDn Home End", "move the cursor"},
    {"Enter", "the GPUs of that node or user"},
    {"f F4 \\", "find rows that have all these words, such as: h100 free"},
    {", . /", "sort by the previous or the next column; invert"},
    {"Click", "choose a list or a row, or sort by a heading"},
    {"Esc", "clear what was to be found; else back"},
    {"r", "ask Prometheus now"},
    {"q", "back, or quit"},
    {"State of a node", NULL},
    {"DOWN", "Prometheus cannot scrape it; its GPUs are in no total"},
    {"STALE", "its readings have stopped; likewise"},
    {"NO DRIVER", "its GPU driver will not start"},
    {"FAULTY", "so many of its GPUs are lost or stalled"},
    {"(sim)", "the figures come from --demo"},
    {"State of a GPU", NULL},
    {"free", "nobody computes on it, though a scheduler may have promised it"},
    {"held (H)", "a process holds memory but does no work"},
    {"slow (S)", "heat or the hardware holds its clock down"},
    {"faulty (X)", "it is lost, or its driver does not answer"},
    {"unknown (?)", "it is asleep or denied, or who is on it cannot be told"},
    {"~", "an estimate; a sum that lacks a part is marked as at least that"},
};

static int draw_text(erg_view *view, erg_area area, int top)
{
    int y = -top;
    for (size_t i = 0; i < ERG_LENGTH(entries); i++)
        y = erg__draw_help_entry(view, area, y, i == 0, entries[i]);
    return y + top;
}

void erg__draw_cluster_help(erg_view *view, erg_area area)
{
    erg_box box = erg__draw_box(view, area);
    erg__span_text(&view->line, view->theme.title, 0, "Help");
    erg__draw_label(view, &box.top, ERG_LEFT);
    erg__draw_page(view, &box, draw_text);
}
