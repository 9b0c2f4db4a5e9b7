/* What some feeds can do with a process, given its `id` from the processes or the tree table.
 * Each checks that the id still means the same process. A refusal's cause goes into `why`, as a
 * phrase such as "it has ended". */
#ifndef ERG_CORE_INSPECT_H
#define ERG_CORE_INSPECT_H

#include "core/feed.h"

/* Returns at once. Only the live local feed signals, and only a process verified as local.
 * ERG_SIGNAL_NOTHING finds out whether a signal would be refused. */
erg_status erg__feed_signal(erg_feed *feed, const char *id, erg_signal signal, erg_buffer *why);

/* The variables that it started with, each "NAME=value" and a zero. They are other people's text,
 * and need not be UTF-8. Stalled means that they could not be read within `timeout_ms`. */
erg_status erg__feed_environment(erg_feed *feed, const char *id, int timeout_ms,
                                 erg_buffer *variables, erg_buffer *why);

/* Whether "NAME=value" should stay masked until it is asked for, by its name or by its value. */
bool erg__looks_secret(const char *variable);

#endif
