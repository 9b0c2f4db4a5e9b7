#include "os/listener.h"

#include <errno.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

void erg__os_sockets_start(void)
{
}

intptr_t erg__os_socket_open(int family)
{
    const int on = 1;
    int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* So that a restart need not wait for the old connections to fade. */
    if (fd >= 0)
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    return fd;
}

int erg__os_socket_error(void)
{
    return -errno;
}

void erg__os_socket_close(intptr_t socket)
{
    close((int)socket);
}

void erg__os_socket_hang_up(intptr_t socket)
{
    shutdown((int)socket, SHUT_RDWR);
}

unsigned erg__os_most_sockets(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur / 2 > UINT_MAX)
        return UINT_MAX;
    return (unsigned)(limit.rlim_cur / 2);
}
