/* Money and CO2e as people read them. */
#ifndef ERG_EXPORT_COST_H
#define ERG_EXPORT_COST_H

#include "export/format.h"

/* The frame's "cost 0.42 EUR" or "CO2e 18.2g", by the metric's id; for what is missing, the word
 * for why. */
void erg__put_cost(erg_buffer *out, const erg_value *frame_row, int id, const erg_look *look);

/* "0.42 EUR". The currency may be empty. */
void erg__put_money(erg_buffer *out, double amount, const char *currency, const erg_look *look);
void erg__put_currency(erg_buffer *out, const char *currency, const erg_look *look);

/* "8 GPUs + 2 CPUs + DRAM", or "GPU 3", from a list such as "gpu0;cpu0;dram0". */
void erg__put_devices(erg_buffer *out, const char *includes);

#endif
