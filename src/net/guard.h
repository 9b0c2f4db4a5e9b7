/* Who may ask. */
#ifndef ERG_NET_GUARD_H
#define ERG_NET_GUARD_H

#include "net/server.h"

/* Whether a Host header, which may be NULL, names this machine's loopback interface or a host
 * that was allowed. Any site can point its own name at 127.0.0.1, and so read us through a
 * visitor's browser; but the browser then sends that name. */
bool erg__host_is_ours(const erg_server_options *options, const char *header);

/* Whether an Authorization header, which may be NULL, has the token. The time that it takes does
 * not depend on how much of it is right. */
bool erg__bears_token(const char *token, const char *header);

#endif
