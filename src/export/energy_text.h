/* What the table and the screens both say about energy. */
#ifndef ERG_EXPORT_ENERGY_TEXT_H
#define ERG_EXPORT_ENERGY_TEXT_H

#include "export/format.h"

/* "284W" for all CPU packages, and under WSL "284W (all of Windows)". Puts nothing and returns
 * false unless every package has a figure. */
bool erg__put_cpu_power(erg_buffer *out, const erg_frame *frame);

/* "0-3,5": the GPUs whose processes' shares include idle draw, as their idle power is not known
 * yet. Returns how many there are. */
int erg__put_gpus_without_idle(erg_buffer *out, const erg_frame *frame);

/* Rising numbers as "0-3,5". Zeroed is empty; add them one by one, and then end it. */
typedef struct {
    int count;
    int64_t first, last;
} erg_runs;

void erg__runs_add(erg_runs *runs, erg_buffer *out, int64_t number);
void erg__runs_end(erg_runs *runs, erg_buffer *out);

#endif
