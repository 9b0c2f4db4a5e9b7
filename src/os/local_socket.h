/* Unix sockets, whose file says who may connect. Where a call fails, `why` gets the cause. */
#ifndef ERG_OS_LOCAL_SOCKET_H
#define ERG_OS_LOCAL_SOCKET_H

#include "os/listener.h"

/* For us and that group, given by name or number. It replaces a socket that nobody listens on. */
bool erg__os_listen_locally(erg_listener *listener, const char *path, const char *group,
                            erg_buffer *why);

/* The process that connected, or 0 if it is outside our PID namespace. */
uint32_t erg__os_socket_peer(intptr_t socket);

/* Sends the request, and appends what comes until the other side closes. */
bool erg__os_ask_locally(const char *path, const char *request, int patience_s, erg_buffer *reply,
                         erg_buffer *why);

#endif
