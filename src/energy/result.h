/* What was known of a window at one moment, as tables of values. */
#ifndef ERG_ENERGY_RESULT_H
#define ERG_ENERGY_RESULT_H

#include "energy/roster.h"
#include "energy/tally.h"

struct erg_result {
    erg_roster *roster;
    int64_t elapsed_ns, start_wall_ns;
    bool final;
    erg_tally total;
    erg_buffer includes, excludes;
    erg_tally tallies[]; /* by sensor */
};

/* NULL if memory has run out. The caller sets the times, the finished tallies and the total's peak,
 * and then has them added up, which fails only for want of memory. */
erg_result *erg__result_new(erg_roster *roster);
bool erg__result_add_up(erg_result *result);

/* Invalid where there is no such cell. A number is real. */
erg_value erg__result_cell(const erg_result *result, const char *table, size_t row, const char *key,
                           bool text);

#endif
