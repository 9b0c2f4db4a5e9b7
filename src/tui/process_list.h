/* Lines of processes, with a cursor and tags: the main screen's list, and the tree. */
#ifndef ERG_TUI_PROCESS_LIST_H
#define ERG_TUI_PROCESS_LIST_H

#include "tui/grid.h"
#include "tui/sets.h"
#include "tui/summary.h"

typedef struct erg_group erg_group;

/* All that it points to lasts as long as the frame is the newest. */
typedef struct {
    const erg_value *values;    /* as in the process table */
    const erg_summary *summary; /* that they belong to, unless they are a row of the frame */
    const erg_group *group;     /* that it heads, at depth 0, or is in; or NULL */
    int depth;
    uint32_t rails; /* bit N: the line or its ancestor at depth N + 1 has a later sibling */
} erg_list_line;

/* Zeroed is empty, with no cursor. */
typedef struct {
    erg_list_line *lines;
    size_t capacity;
    int count;

    bool selected;
    int cursor; /* a position; without a selection, where the cursor would come back */
    char id[ERG_ID_SIZE];
    int64_t pid, gpu, instance;
    erg_ids tags, kept_tags;

    int top, page; /* the first position on show, and how many are */
    int shift;     /* cells of the commands scrolled off to the left */
    erg_area area; /* where the page was last drawn */
} erg_process_list;

/* Empties it, with room for `most` lines. False if memory has run out. */
bool erg__list_reset(erg_process_list *list, size_t most);
void erg__list_free(erg_process_list *list);

/* Call it once the lines are in. The cursor stays with its process, or goes if that has: it never
 * slides onto another. */
void erg__list_follow(erg_process_list *list);
void erg__list_select(erg_process_list *list, int position);
void erg__list_move(erg_process_list *list, int by);

/* Name all that still exists, and then drop the other tags. */
void erg__list_keep_tag(erg_process_list *list, const char *id);
void erg__list_drop_other_tags(erg_process_list *list);

/* Scrolls as little as shows the cursor on a page of this many rows. */
void erg__list_fit(erg_process_list *list, int page);

/* In the whole list, so that scrolling does not make their column come and go. */
bool erg__list_has_jobs(const erg_process_list *list);

static inline const erg_value *erg__list_row(const erg_process_list *list, int position)
{
    return list->lines[position].values;
}

static inline const erg_list_line *erg__selected(const erg_process_list *list)
{
    return list->selected ? &list->lines[list->cursor] : NULL;
}

static inline bool erg__heads_group(const erg_list_line *line)
{
    return line && line->group && line->depth == 0;
}

static inline bool erg__is_partial(const erg_list_line *line, int id)
{
    erg_value mark = line->values[ERG_PROCESS_ENERGY_PARTIAL];
    return line->summary ? line->summary->partial[id]
                         : id == ERG_PROCESS_ENERGY && erg__known(mark) && mark.integer;
}

#endif
