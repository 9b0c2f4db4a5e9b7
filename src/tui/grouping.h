/* How a frame's processes become the main screen's lines: filtered, grouped, sorted and folded. */
#ifndef ERG_TUI_GROUPING_H
#define ERG_TUI_GROUPING_H

#include "tui/process_list.h"

typedef struct {
    char key; /* after 'o' */
    int metric;
    bool falling; /* the greatest first, until inverted */
    const char *name;
} erg_order;

enum { ERG_ORDER_COUNT = 11 };
extern const erg_order erg__orders[ERG_ORDER_COUNT];

typedef enum { ERG_BY_JOB, ERG_BY_USER, ERG_BY_NOTHING, ERG_BY_COUNT } erg_group_by;
typedef enum { ERG_FOLD_IF_CRAMPED, ERG_FOLD_ALL, ERG_FOLD_NONE } erg_folding;

struct erg_group {
    erg_summary summary; /* with the group's id, and its launcher's PID and command */
    char id[24];
    int first, count; /* among the grouping's `members` */
    int least_row;
    bool folded;
};

/* Zeroed is by job, in the frame's own order, and unfiltered. */
typedef struct {
    int order;
    bool inverted;
    erg_group_by by;
    erg_folding folding;
    bool cramped;           /* not all lines would fit */
    erg_ids opened, closed; /* groups that were, whatever `folding` says */
    char filter[64];

    const erg_frame *frame;
    erg_indices members; /* rows of the frame that pass the filter, group after group */
    erg_indices tops;    /* a row that is in no group, or the complement of a group's number */
    erg_ids launchers;
    const char **keys; /* by row: what it is grouped by */
    size_t key_capacity;
    erg_group *groups;
    size_t group_capacity;
    int group_count, unfolded_lines;
} erg_grouping;

/* Fills the list anew, for a new frame or a new setting. False if memory has run out. */
bool erg__grouping_apply(erg_grouping *self, const erg_frame *frame, erg_process_list *list);
void erg__grouping_free(erg_grouping *self);

static inline const erg_value *erg__member(const erg_grouping *grouping, const erg_group *group,
                                           int i)
{
    return erg__row(grouping->frame, ERG_PROCESSES, (size_t)grouping->members.at[group->first + i]);
}

static inline bool erg__order_falls(const erg_grouping *grouping)
{
    return erg__orders[grouping->order].falling != grouping->inverted;
}

#endif
