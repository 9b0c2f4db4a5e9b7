/* Reading and setting the power limits of some GPUs, each on a worker of its own and under a
 * deadline. Nothing here puts a limit back: that is hold.h's. */
#ifndef ERG_TUNE_DIALS_H
#define ERG_TUNE_DIALS_H

#include "energy/options.h"

enum { ERG_KEY_BYTES = 64 };

typedef struct {
    int index;               /* the frame's */
    char key[ERG_KEY_BYTES]; /* its name in every container, fit for a file's; or empty */
} erg_dial;

typedef struct {
    int64_t set_mw, min_mw, max_mw;
} erg_limits;

typedef struct erg_dials erg_dials;

/* Unless it returns ERG_OK, *dials is NULL and `why` has the cause. */
erg_status erg__dials_open(const erg_meter_options *options, erg_dials **dials, erg_buffer *why);

/* There is one for each card, however many of its MIG devices were chosen. */
size_t erg__dials_count(const erg_dials *dials);
const erg_dial *erg__dial(const erg_dials *dials, size_t row);

/* After ERG_STALLED the call may yet take effect. The next on that GPU first waits for it. */
erg_status erg__dial_read(erg_dials *dials, size_t row, erg_limits *limits);
erg_status erg__dial_set(erg_dials *dials, size_t row, int64_t limit_mw);

/* Accepts NULL. If a thread is stuck in a driver, nothing is freed. */
void erg__dials_close(erg_dials *dials);

/* From a GPU's address, or else its UUID. */
void erg__spell_key(char key[ERG_KEY_BYTES], const char *name);

#endif
