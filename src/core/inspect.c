#include "core/inspect.h"

erg_status erg__feed_signal(erg_feed *feed, const char *id, erg_signal signal, erg_buffer *why)
{
    if (feed->signal)
        return feed->signal(feed, id, signal, why);
    erg__put(why, "it is not a live process of this machine");
    return ERG_UNSUPPORTED;
}

erg_status erg__feed_environment(erg_feed *feed, const char *id, int timeout_ms,
                                 erg_buffer *variables, erg_buffer *why)
{
    erg__buffer_clear(variables);
    if (feed->environment)
        return feed->environment(feed, id, timeout_ms, variables, why);
    erg__put(why, "it is not a live process of this machine");
    return ERG_UNSUPPORTED;
}
