/* What the power-limit optimizer acts through: its own meter and hold, or the caller's hook. */
#ifndef ERG_API_OPTIMIZER_RIG_H
#define ERG_API_OPTIMIZER_RIG_H

#include "tune/loop.h"

typedef struct {
    erg_optimizer_hook hook; /* may be NULL */
    void *context;

    erg_hold *hold;   /* NULL where the hook sets them */
    erg_meter *meter; /* NULL where the hook measures */
    size_t gpus;
    double lowest_w, highest_w, found_w; /* what holds for every GPU */

    erg_window *window;
    double ended[3]; /* the hook's figures */
} erg_gear;

/* `gpus` is as the option has it. */
erg_status erg__gear_hold(erg_gear *gear, const char *gpus, erg_buffer *why);
bool erg__gear_meter(erg_gear *gear, const char *gpus, erg_buffer *why);

erg_rig erg__gear_rig(erg_gear *gear);

/* The meter alone, or the hold too, which restores the limits. Either may be repeated. */
void erg__gear_rest(erg_gear *gear);
void erg__gear_close(erg_gear *gear, erg_buffer *why);

#endif
