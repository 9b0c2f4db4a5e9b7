/* The order of a frame's processes, and the cursor among them. */
#ifndef ERG_TUI_PROCESS_LIST_H
#define ERG_TUI_PROCESS_LIST_H

#include "core/frame.h"

typedef struct {
    char key; /* after 'o' */
    int metric;
    bool falling; /* the greatest first, until inverted */
    const char *name;
} erg_order;

enum { ERG_ORDER_COUNT = 11 };
extern const erg_order erg__orders[ERG_ORDER_COUNT];

/* Zeroed is empty, in the frame's own order, with no cursor. */
typedef struct {
    const erg_frame *frame; /* borrowed */
    int *rows;              /* the frame's row for each position; then as many spare */
    size_t capacity;
    int count;
    int order;
    bool inverted;

    bool selected;
    int cursor; /* a position; without a selection, where the cursor would come back */
    char id[64];
    int64_t pid, gpu, instance;

    int top, page; /* the first position on show, and how many are */
    int shift;     /* cells of the commands scrolled off to the left */
} erg_process_list;

/* The cursor stays with its process, or goes if that has: it never slides onto another. False if
 * memory has run out. */
bool erg__list_update(erg_process_list *list, const erg_frame *frame);
void erg__list_sort(erg_process_list *list, int order, bool inverted);
void erg__list_move(erg_process_list *list, int by);

/* Scrolls as little as shows the cursor on a page of this many rows. */
void erg__list_fit(erg_process_list *list, int page);
void erg__list_free(erg_process_list *list);

static inline const erg_value *erg__list_row(const erg_process_list *list, int position)
{
    return erg__row(list->frame, ERG_PROCESSES, (size_t)list->rows[position]);
}

static inline bool erg__list_falls(const erg_process_list *list)
{
    return erg__orders[list->order].falling != list->inverted;
}

#endif
