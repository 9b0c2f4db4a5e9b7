#include "tui/tree.h"

#include <stdlib.h>
#include <string.h>

enum { NOBODY = -1, RAIL_BITS = 32 };

typedef struct erg_node {
    erg_summary summary;
    const char *parent_id;
    int parent, first_child, next_sibling;
} node;

/* An item is a row of the process table, or the complement of a row of the tree table. */
static const erg_value *row_of(const erg_frame *frame, int item)
{
    int row = item < 0 ? ~item : item;
    return erg__row(frame, item < 0 ? ERG_TREE : ERG_PROCESSES, (size_t)row);
}

static const char *id_of(const erg_frame *frame, int item)
{
    return erg__text_or_empty(row_of(frame, item)[item < 0 ? ERG_NODE_ID : ERG_PROCESS_ID]);
}

static bool id_precedes(const void *frame, int a, int b)
{
    return strcmp(id_of(frame, a), id_of(frame, b)) < 0;
}

static void take_relative(node *into, const erg_value *relative)
{
    static const int same[][2] = {
        {ERG_PROCESS_ID, ERG_NODE_ID},           {ERG_PROCESS_PID, ERG_NODE_PID},
        {ERG_PROCESS_PPID, ERG_NODE_PPID},       {ERG_PROCESS_NAME, ERG_NODE_NAME},
        {ERG_PROCESS_COMMAND, ERG_NODE_COMMAND}, {ERG_PROCESS_USER, ERG_NODE_USER},
        {ERG_PROCESS_ELAPSED, ERG_NODE_ELAPSED}, {ERG_PROCESS_CPU, ERG_NODE_CPU},
        {ERG_PROCESS_RSS, ERG_NODE_RSS},
    };
    into->parent_id = erg__text_or_empty(relative[ERG_NODE_PARENT_ID]);
    if (into->summary.processes > 0)
        return;
    erg_value *values = into->summary.values;
    for (int id = 0; id < ERG_PROCESSES_WIDTH; id++)
        values[id] = erg__missing(ERG_NONE);
    for (size_t i = 0; i < ERG_LENGTH(same); i++)
        values[same[i][0]] = relative[same[i][1]];
    values[ERG_PROCESS_LOCAL] = erg__integer(1);
}

static bool find_nodes(erg_tree *tree)
{
    const erg_frame *frame = tree->frame;
    size_t processes = erg__rows(frame, ERG_PROCESSES),
           most = processes + erg__rows(frame, ERG_TREE);
    erg_indices *items = &tree->order;
    if (!erg__indices_reset(items, most))
        return false;
    /* In this order, which sorting keeps: a process's rows on the GPUs come first. */
    for (size_t i = 0; i < most; i++)
        items->at[items->count++] = i < processes ? (int)i : ~(int)(i - processes);
    erg__indices_sort(items, 0, items->count, id_precedes, frame);

    for (int i = 0; i < items->count; i++) {
        int item = items->at[i];
        bool again = i > 0 && !id_precedes(frame, items->at[i - 1], item);
        if (!again && !ERG_RESERVE(tree->nodes, tree->capacity, (size_t)tree->count + 1))
            return false;
        if (!again)
            tree->nodes[tree->count++] = (node){.parent_id = "", .first_child = NOBODY};
        node *last = &tree->nodes[tree->count - 1];
        if (item >= 0)
            erg__summary_add(&last->summary, row_of(frame, item), again);
        else
            take_relative(last, row_of(frame, item));
    }
    return true;
}

static int compare_id(const void *id, const void *candidate)
{
    return strcmp(id, erg__id_of(((const node *)candidate)->summary.values));
}

static bool pid_precedes(const void *context, int a, int b)
{
    const node *nodes = context;
    return nodes[a].summary.values[ERG_PROCESS_PID].integer <
           nodes[b].summary.values[ERG_PROCESS_PID].integer;
}

/* Siblings come in the order of their PIDs. Returns the first at the top. */
static int link_nodes(erg_tree *tree)
{
    node *nodes = tree->nodes;
    for (tree->order.count = 0; tree->order.count < tree->count; tree->order.count++)
        tree->order.at[tree->order.count] = tree->order.count;
    erg__indices_sort(&tree->order, 0, tree->count, pid_precedes, nodes);

    int top = NOBODY;
    for (int i = tree->count; i-- > 0;) {
        node *child = &nodes[tree->order.at[i]];
        node *parent = *child->parent_id ? bsearch(child->parent_id, nodes, (size_t)tree->count,
                                                   sizeof *nodes, compare_id)
                                         : NULL;
        int *first = parent ? &parent->first_child : &top;
        child->parent = parent ? (int)(parent - nodes) : NOBODY;
        child->next_sibling = *first;
        *first = tree->order.at[i];
    }
    return top;
}

static void add_lines(erg_tree *tree, int at, erg_process_list *list)
{
    uint32_t rails = 0;
    for (int depth = 0; at != NOBODY;) {
        node *here = &tree->nodes[at];
        if (depth > 0 && depth <= RAIL_BITS) {
            uint32_t bit = UINT32_C(1) << (depth - 1);
            rails = here->next_sibling != NOBODY ? rails | bit : rails & ~bit;
        }
        erg__summary_end(&here->summary);
        erg__list_keep_tag(list, erg__id_of(here->summary.values));
        list->lines[list->count++] = (erg_list_line){.values = here->summary.values,
                                                     .summary = &here->summary,
                                                     .depth = depth,
                                                     .rails = rails};

        if (here->first_child != NOBODY) {
            at = here->first_child;
            depth++;
            continue;
        }
        for (; here->next_sibling == NOBODY && here->parent != NOBODY; depth--)
            here = &tree->nodes[here->parent];
        at = here->next_sibling;
    }
}

bool erg__tree_apply(erg_tree *tree, const erg_frame *frame, erg_process_list *list)
{
    tree->frame = frame;
    tree->count = list->count = 0;
    bool room = !frame || (find_nodes(tree) && erg__list_reset(list, (size_t)tree->count));
    if (room)
        add_lines(tree, link_nodes(tree), list);
    erg__list_drop_other_tags(list);
    erg__list_follow(list);
    return room;
}

void erg__tree_free(erg_tree *tree)
{
    free(tree->nodes);
    erg__indices_free(&tree->order);
    *tree = (erg_tree){0};
}
