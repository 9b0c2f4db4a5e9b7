#include "tui/process_list.h"

#include "core/text.h"

#include <stdlib.h>
#include <string.h>

bool erg__list_reset(erg_process_list *list, size_t most)
{
    list->count = 0;
    return ERG_RESERVE(list->lines, list->capacity, most);
}

void erg__list_free(erg_process_list *list)
{
    free(list->lines);
    erg__ids_free(&list->tags);
    erg__ids_free(&list->kept_tags);
    *list = (erg_process_list){0};
}

static int64_t number_of(erg_value value)
{
    return erg__known(value) ? value.integer : -1;
}

void erg__list_select(erg_process_list *list, int position)
{
    const erg_value *row = erg__list_row(list, position);
    list->selected = true;
    list->cursor = position;
    erg__copy_text(list->id, sizeof list->id, erg__id_of(row));
    list->pid = number_of(row[ERG_PROCESS_PID]);
    list->gpu = number_of(row[ERG_PROCESS_GPU]);
    list->instance = number_of(row[ERG_PROCESS_INSTANCE]);
}

/* A process may have a row on several GPUs: the same one is best, and any other will do. */
void erg__list_follow(erg_process_list *list)
{
    int found = -1;
    for (int position = 0; list->selected && position < list->count; position++) {
        const erg_value *row = erg__list_row(list, position);
        if (strncmp(erg__id_of(row), list->id, sizeof list->id - 1) != 0 ||
            (!list->id[0] && number_of(row[ERG_PROCESS_PID]) != list->pid))
            continue;
        if (found < 0 || (number_of(row[ERG_PROCESS_GPU]) == list->gpu &&
                          number_of(row[ERG_PROCESS_INSTANCE]) == list->instance))
            found = position;
    }
    list->selected = found >= 0;
    if (list->selected)
        erg__list_select(list, found);
}

void erg__list_move(erg_process_list *list, int by)
{
    if (list->count == 0)
        return;
    /* The first step only brings the cursor out, on the page that is showing. */
    if (!list->selected) {
        list->cursor = erg__clamp(list->cursor, list->top, list->top + list->page - 1);
        by = abs(by) == 1 ? 0 : by;
    }
    erg__list_select(list, erg__clamp(list->cursor + by, 0, list->count - 1));
}

/* A tag for which there is no memory is lost, which harms no process. */
void erg__list_keep_tag(erg_process_list *list, const char *id)
{
    if (erg__ids_have(&list->tags, id))
        erg__ids_set(&list->kept_tags, id, true);
}

void erg__list_drop_other_tags(erg_process_list *list)
{
    erg_ids earlier = list->tags;
    list->tags = list->kept_tags;
    list->kept_tags = earlier;
    list->kept_tags.count = 0;
}

void erg__list_fit(erg_process_list *list, int page)
{
    list->page = erg__max(page, 1);
    if (list->selected)
        list->top = erg__clamp(list->top, list->cursor - list->page + 1, list->cursor);
    list->top = erg__clamp(list->top, 0, list->count - list->page);
}

bool erg__list_has_jobs(const erg_process_list *list)
{
    for (int position = 0; position < list->count; position++)
        if (erg__known(erg__list_row(list, position)[ERG_PROCESS_JOB]))
            return true;
    return false;
}
