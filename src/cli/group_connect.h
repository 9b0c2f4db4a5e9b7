/* --connect and its token. */
#ifndef ERG_CLI_GROUP_CONNECT_H
#define ERG_CLI_GROUP_CONNECT_H

#include "cli/groups.h"
#include "net/remote.h"

/* Zeroed is "none given". Free the token. */
typedef struct {
    erg_group_flags flags;
    bool asked;
    erg_buffer token;
    erg_remote_options options; /* the caller sets its fields, interval and outage */
} erg_connection;

erg_flag_group erg__connect_group(erg_connection *connection);

/* Refuses those flags of the command's `groups` that cannot apply to another machine. */
bool erg__connect_read(erg_connection *connection, const erg_flag_group *groups, size_t count,
                       erg_buffer *why);

erg_feed *erg__connect_open(erg_connection *connection, erg_buffer *why);

#endif
