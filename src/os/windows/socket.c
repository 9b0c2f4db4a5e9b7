#include "os/listener.h"
#include "os/windows/port.h"

#include <limits.h>

void erg__os_sockets_start(void)
{
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
}

intptr_t erg__os_socket_open(int family)
{
    const int on = 1;
    SOCKET handle = socket(family, SOCK_STREAM, 0);
    /* Otherwise another program could take the port from under us. */
    if (handle != INVALID_SOCKET)
        setsockopt(handle, SOL_SOCKET, SO_EXCLUSIVEADDRUSE, (const char *)&on, sizeof on);
    return (intptr_t)handle;
}

int erg__os_socket_error(void)
{
    return uv_translate_sys_error(WSAGetLastError());
}

void erg__os_socket_close(intptr_t socket)
{
    closesocket((SOCKET)socket);
}

void erg__os_socket_hang_up(intptr_t socket)
{
    shutdown((SOCKET)socket, SD_BOTH);
}

unsigned erg__os_most_sockets(void)
{
    return UINT_MAX;
}
