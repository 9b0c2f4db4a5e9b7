/* The GPUs' processes among their ancestors and descendants. */
#include "core/text.h"
#include "tui/panels.h"

static void opened(erg_view *view)
{
    erg_process_list *tree = &view->tree_list;
    const erg_list_line *line = erg__selected(&view->processes);
    tree->tags.count = 0;
    tree->shift = 0;
    tree->selected = line != NULL;
    if (line)
        memcpy(tree->id, view->processes.id, sizeof tree->id);
    /* A group has no line here, so its first process stands for it. */
    if (erg__heads_group(line))
        erg__copy_text(tree->id, sizeof tree->id,
                       erg__id_of(erg__member(&view->grouping, line->group, 0)));
    view->failed = !erg__tree_apply(&view->tree, view->frame, tree) || view->failed;
}

static void draw(erg_view *view, erg_area body)
{
    erg_process_list *tree = &view->tree_list;
    erg_box box = erg__draw_box(view, body);
    erg__span_text(&view->line, view->theme.title, 0, "Process tree");
    erg__add_tag_count(view, tree);
    erg__draw_label(view, &box.top, ERG_LEFT);
    if (tree->count == 0) {
        erg__draw_no_processes(view, box.inside);
        return;
    }
    if (erg__count(view, ERG_TREE) == 0)
        erg__span_text(&view->line, view->theme.faint, 1,
                       view->player ? "no relatives were recorded" : "no relatives known yet");
    erg__draw_label(view, &box.top, ERG_RIGHT);
    erg__draw_process_table(view, tree, body, &box);
}

static void add_hints(erg_view *view)
{
    erg__add_hint(view, 1, "h", "help");
    erg__add_hint(view, 4, view->theme.glyphs.up_down, "select");
    erg__add_hint(view, 3, "e", "env");
    if (!view->player) {
        erg__add_hint(view, 2, "Space", "tag");
        erg__add_hint(view, 2, "T/K/I", "signal");
    }
    erg__add_hint(view, 0, "q", "back");
}

static bool act(erg_view *view, erg_action action)
{
    return erg__list_act(view, &view->tree_list, action);
}

const erg_screen erg__tree_screen = {.place = ERG_ON_TREE,
                                     .opened = opened,
                                     .draw = draw,
                                     .add_hints = add_hints,
                                     .act = act,
                                     .needs_frame = true};
