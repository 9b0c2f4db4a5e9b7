/* What the help screens share. */
#ifndef ERG_TUI_HELP_H
#define ERG_TUI_HELP_H

#include "tui/view.h"

/* A row with no meaning is a heading. */
typedef struct {
    const char *term, *meaning;
} erg_help_entry;

/* Returns the row after it. */
int erg__draw_help_entry(erg_view *view, erg_area area, int y, bool first, erg_help_entry item);

#endif
