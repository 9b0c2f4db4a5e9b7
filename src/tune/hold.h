/* The sole right to set some GPUs' power limits. ergtop.h describes these functions; here each
 * appends to `why` only when it fails. */
#ifndef ERG_TUNE_HOLD_H
#define ERG_TUNE_HOLD_H

#include "energy/options.h"

erg_status erg__hold_open(const erg_meter_options *options, erg_hold **hold, erg_buffer *why);

/* Never through a server: for the server itself. */
erg_status erg__hold_open_directly(const erg_meter_options *options, erg_hold **hold,
                                   erg_buffer *why);

erg_status erg__hold_set(erg_hold *hold, double limit_w, erg_buffer *why);
erg_status erg__hold_keep(erg_hold *hold, erg_buffer *why);
erg_status erg__hold_close(erg_hold *hold, erg_buffer *why);

/* Of a row that exists, and a key that does. */
double erg__hold_figure(const erg_hold *hold, size_t row, const char *key);

#endif
