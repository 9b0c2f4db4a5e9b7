/* What the files of `ergtop select` share. */
#ifndef ERG_CLI_SELECT_H
#define ERG_CLI_SELECT_H

#include "cli/groups.h"
#include "os/command.h"
#include "select/choice.h"
#include "select/reservation.h"

/* What the flags ask for. */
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

typedef struct {
    erg_selection asked;
    erg_runner *runner;
    const erg_frame *frame;
    erg_choice choice;
    erg_reservation reservation;
    int64_t reserved_until_ns;
    bool ended_by_signal; /* the command */
    erg_buffer text;
} erg_selector;

/* Both return the exit status. `why` is NULL if it has been said. */
int erg__select_fail(const erg_selector *self, const char *why);
int erg__select_hand_over(erg_selector *self);

#endif
