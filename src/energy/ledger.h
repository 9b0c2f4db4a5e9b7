/* Where a meter's sensors and its windows meet. Whoever reads a sensor posts the reading, and its
 * spans are credited to every window that is not yet final. Nothing slow happens under the lock. */
#ifndef ERG_ENERGY_LEDGER_H
#define ERG_ENERGY_LEDGER_H

#include "energy/result.h"

typedef struct erg_ledger erg_ledger;

/* With one reference; each window holds another. NULL if memory has run out. Unless it `polls`,
 * no reading is ever due, and its windows have no energy. */
erg_ledger *erg__ledger_new(erg_roster *roster, bool polls);
void erg__ledger_release(erg_ledger *ledger);

/* ---- For the threads that read sensors ---- */

/* Sleeps until the GPU's next reading is due, and gives the ERG_SENSE bits to read; or until that
 * time or a call, and gives 0. False once the ledger is closed. The thread is taken to be in the
 * driver until it posts or comes back. */
bool erg__ledger_await_turn(erg_ledger *ledger, size_t sensor, int64_t until_ns, unsigned *wanted);
void erg__ledger_call(erg_ledger *ledger, size_t sensor);

/* What one reading has brought. */
typedef struct {
    erg_spans spans;
    erg_value outlook_w; /* the power to assume after the last span, or why none may be */
} erg_posted;

erg_posted erg__ledger_post(erg_ledger *ledger, size_t sensor, erg_bracket read,
                            const erg_sensors *sensors);

void erg__ledger_post_cpus(erg_ledger *ledger, const erg_cpu_sample *cpus);

/* ---- For the meter's owner ---- */

/* Waits until that many sensors have been posted once, or the time has come. */
void erg__ledger_await_first(erg_ledger *ledger, size_t sensors, int64_t until_ns);

/* Ends the open windows, waits until all are final or the time has come, and makes them so. */
void erg__ledger_close(erg_ledger *ledger, int64_t until_ns);

erg_status erg__ledger_begin(erg_ledger *ledger, erg_window **window);

#endif
