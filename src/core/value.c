#include "core/value.h"

const char *erg_status_name(erg_status status)
{
    static const char *const names[] = {
        [ERG_UNREAD] = "unread",   [ERG_OK] = "ok",
        [ERG_NONE] = "none",       [ERG_UNSUPPORTED] = "unsupported",
        [ERG_DENIED] = "denied",   [ERG_HIDDEN] = "hidden",
        [ERG_GONE] = "gone",       [ERG_TOO_SOON] = "too_soon",
        [ERG_STALLED] = "stalled", [ERG_LOST] = "lost",
        [ERG_ASLEEP] = "asleep",   [ERG_FAILED] = "failed",
        [ERG_INVALID] = "invalid",
    };
    return (size_t)status < ERG_LENGTH(names) ? names[status] : names[ERG_INVALID];
}

erg_value erg__percent(erg_value part, erg_value whole)
{
    if (!erg__known(part))
        return erg__missing(part.status);
    if (!erg__known(whole))
        return erg__missing(whole.status);
    if (whole.integer <= 0)
        return erg__missing(ERG_NONE);
    return erg__real(100.0 * (double)part.integer / (double)whole.integer);
}

erg_value erg__less(erg_value whole, erg_value part)
{
    if (!erg__known(whole))
        return erg__missing(whole.status);
    if (!erg__known(part))
        return erg__missing(part.status);
    if (part.integer > whole.integer)
        return erg__missing(ERG_FAILED);
    return erg__integer(whole.integer - part.integer);
}
