/* One device's energy, in whole microjoules so that its parts add up exactly:
 *
 *     total = idle + processes + unattributed */
#ifndef ERG_MODEL_ENERGY_LEDGER_H
#define ERG_MODEL_ENERGY_LEDGER_H

#include "core/sample.h"

/* Zeroed has seen nothing. */
typedef struct {
    uint64_t total_uj, idle_uj, process_uj;
    enum { ERG_UNDECIDED, ERG_COUNTED, ERG_INTEGRATED } method;
    bool lacks_a_stretch; /* a counter was reset, or there was no power to integrate */
    erg_status status;    /* of the total, after the last step */
    erg_value idle_w;

    bool withheld; /* the last step had energy that no process could be given, or lost some */

    bool began_late;     /* it could not be read when the monitor started */
    bool had_short_list; /* at the last step, some of its processes may not have been listed */

    bool started, was_read, resting, was_paused, slept;
    int64_t started_ns, last_ns, resting_since_ns;
    erg_counter last_uj;
    double undecided_uj, before_counter_uj, idle_owed_uj;
} erg_ledger;

typedef enum {
    ERG_WORKING,
    ERG_PAUSED, /* no work, but somebody is there who may have worked a moment ago */
    ERG_VACANT,
    ERG_UNKNOWN_WORK,
} erg_work;

/* Learns the idle power: the lowest draw since the device was first seen at rest. */
void erg__ledger_watch_idle(erg_ledger *ledger, erg_work work, erg_value power_w, erg_value limit_w,
                            int64_t now_ns);

/* Takes in a reading and books its idle part. Returns what the caller may give to the processes
 * that are there now, by adding to `process_uj`. Without a counter that moves, the power is
 * integrated. */
uint64_t erg__ledger_step(erg_ledger *ledger, erg_counter counter_uj, erg_value power_w,
                          int64_t now_ns);

/* The device was not watched since the last step. */
void erg__ledger_pause(erg_ledger *ledger);

/* One of its sums, or why that is not known. */
erg_value erg__ledger_j(const erg_ledger *ledger, uint64_t uj);

/* Fills in four metrics that stand together: total, idle, processes and unattributed. */
void erg__ledger_put(const erg_ledger *ledger, erg_value *values);

#endif
