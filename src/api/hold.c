/* The public functions on holds that only translate. */
#include "tune/hold.h"

#include "core/option.h"

static erg_status explained(erg_status status, erg_buffer *message, char *why, size_t why_size)
{
    erg__hand_over(message, why, why_size);
    return status;
}

erg_status erg_hold_open(const char *const *options, erg_hold **hold, char *why, size_t why_size)
{
    erg_meter_options chosen;
    erg_buffer message = {0};
    if (hold)
        *hold = NULL;
    bool sound = hold && erg__meter_options(&chosen, options, &message);
    return explained(sound ? erg__hold_open(&chosen, hold, &message) : ERG_INVALID, &message, why,
                     why_size);
}

erg_status erg_hold_set(erg_hold *hold, double limit_w, char *why, size_t why_size)
{
    erg_buffer message = {0};
    return explained(erg__hold_set(hold, limit_w, &message), &message, why, why_size);
}

erg_status erg_hold_keep(erg_hold *hold, char *why, size_t why_size)
{
    erg_buffer message = {0};
    return explained(erg__hold_keep(hold, &message), &message, why, why_size);
}

erg_status erg_hold_close(erg_hold *hold, char *why, size_t why_size)
{
    erg_buffer message = {0};
    return explained(erg__hold_close(hold, &message), &message, why, why_size);
}
