/* What the main screen's list and the tree both do. */
#include "tui/panels.h"

bool erg__is_tagged(const erg_process_list *list, const erg_list_line *line)
{
    return erg__ids_have(&list->tags, erg__id_of(line->values)) ||
           (line->group && erg__ids_have(&list->tags, line->group->id));
}

static bool set_members(erg_view *view, erg_ids *tags, const erg_group *group, bool tagged)
{
    bool room = true;
    for (int i = 0; room && i < group->count; i++)
        room = erg__ids_set(tags, erg__id_of(erg__member(&view->grouping, group, i)), tagged);
    return room;
}

/* A group's tag covers its members. To untag one of them leaves the others tagged one by one. */
static void tag(erg_view *view, erg_process_list *list)
{
    if (!list->selected)
        erg__list_move(list, 0);
    const erg_list_line *line = erg__selected(list);
    if (!line)
        return;
    bool tagged = erg__is_tagged(list, line), heads = erg__heads_group(line), room = true;
    if (heads || (line->group && erg__ids_have(&list->tags, line->group->id)))
        room = set_members(view, &list->tags, line->group, !heads) &&
               erg__ids_set(&list->tags, line->group->id, false);
    if (!room || !erg__ids_set(&list->tags, list->id, !tagged))
        view->failed = true;
    erg__list_move(list, 1 + (heads && !line->group->folded ? line->group->count : 0));
}

static void click(const erg_view *view, erg_process_list *list)
{
    int position = list->top + view->pointer_y - list->area.y;
    if (erg__holds(list->area, view->pointer_x, view->pointer_y) && position < list->count)
        erg__list_select(list, position);
    else
        list->selected = false;
}

bool erg__list_act(erg_view *view, erg_process_list *list, erg_action action)
{
    int step = erg__action_step(action, list->page);
    list->shift = erg__action_shift(action, list->shift);
    if (step != 0) {
        erg__list_move(list, step);
    } else if (action == ERG_DO_TAG) {
        tag(view, list);
    } else if (action == ERG_DO_CLICK) {
        click(view, list);
    } else if (action == ERG_DO_CLEAR && (list->selected || list->tags.count > 0)) {
        list->selected = false;
        list->tags.count = 0;
    } else {
        return false;
    }
    return true;
}

void erg__add_tag_count(erg_view *view, const erg_process_list *list)
{
    if (list->tags.count > 0)
        erg__put_format(erg__span(&view->line, view->theme.tagged, 0), "  %d tagged",
                        (int)list->tags.count);
}
