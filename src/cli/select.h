/* What the flags of `ergtop select` ask for. */
#ifndef ERG_CLI_SELECT_H
#define ERG_CLI_SELECT_H

#include "cli/groups.h"
#include "select/choice.h"

typedef struct {
    erg_criteria criteria;
    erg_monitor_options monitor;
    char **command; /* or NULL */

    bool waits;
    int64_t patience_ns; /* INT64_MAX for no limit */
    int64_t reserve_ns;  /* 0 for none */

    bool as_uuids;
    const char *separator; /* NULL for a zero after each */

    erg_buffer own_name; /* `criteria` may point at these two */
    char *own_names[1];
} erg_selection;

/* False means that the command is over, with *status. Free the selection in either case. */
bool erg__selection_read(erg_selection *selection, char **arguments, int *status);
void erg__selection_free(erg_selection *selection);

#endif
