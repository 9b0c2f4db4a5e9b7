/* A frame's processes, each once, under their parents. Those that the frame's tree table lacks,
 * as it does until it has been asked for, stand at the top. */
#ifndef ERG_TUI_TREE_H
#define ERG_TUI_TREE_H

#include "tui/process_list.h"

/* Zeroed is empty. */
typedef struct {
    const erg_frame *frame;
    struct erg_node *nodes; /* in the order of their ids */
    size_t capacity;
    int count;
    erg_indices order;
} erg_tree;

/* Fills the list anew, each parent before its children. False if memory has run out. */
bool erg__tree_apply(erg_tree *tree, const erg_frame *frame, erg_process_list *list);
void erg__tree_free(erg_tree *tree);

#endif
