/* The meter's threads: one for each GPU, and a keeper that reads the CPUs and cleans up. */
#ifndef ERG_ENERGY_METER_H
#define ERG_ENERGY_METER_H

#include "energy/options.h"
#include "sources/source.h"

/* Waits for a first reading of each sensor. NULL with the cause in `why`. */
erg_meter *erg__meter_open(const erg_meter_options *options, erg_buffer *why);

/* The same on a given machine, which the meter then owns, and given sources, ending in NULL. */
erg_meter *erg__meter_open_on(erg_machine *machine, const erg_source *const *sources,
                              const erg_meter_options *options, erg_buffer *why);

/* As erg_meter_close. False if a thread was left in a driver, whose exit handlers may hang too. */
bool erg__meter_close(erg_meter *meter);

#endif
