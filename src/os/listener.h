/* A socket that accepts TCP connections. Both systems spell nearly all of this alike. */
#ifndef ERG_OS_LISTENER_H
#define ERG_OS_LISTENER_H

#include "core/buffer.h"

typedef struct {
    intptr_t socket;
    char address[80]; /* as in a URL: 127.0.0.1:5050 or [::1]:5050 */
    bool is_loopback;
} erg_listener;

/* `host` is a name or an address, and "::" takes IPv4 too. Port 0 is any free one. On failure
 * `why` has the cause. */
bool erg__os_listen(erg_listener *listener, const char *host, uint16_t port, erg_buffer *why);

void erg__os_socket_close(intptr_t socket);

/* Ends a connection for the other side, but leaves the socket open. Any thread may call it. */
void erg__os_socket_hang_up(intptr_t socket);

/* How many sockets may be open, and still leave a monitor the descriptors that it needs. */
unsigned erg__os_most_sockets(void);

/* Whether the text is an IPv4 or IPv6 address of this machine's loopback interface. */
bool erg__os_is_loopback(const char *address);

/* What listener.c needs of each port. The socket is -1 on failure, and the error is libuv's code.
 */
void erg__os_sockets_start(void);
intptr_t erg__os_socket_open(int family);
int erg__os_socket_error(void);

#endif
