#include "os/local_socket.h"

static bool refuse(erg_buffer *why)
{
    erg__put(why, "Windows has no sockets that belong to a group");
    return false;
}

bool erg__os_listen_locally(erg_listener *listener, const char *path, const char *group,
                            erg_buffer *why)
{
    (void)listener, (void)path, (void)group;
    return refuse(why);
}

uint32_t erg__os_socket_peer(intptr_t socket)
{
    (void)socket;
    return 0;
}

bool erg__os_ask_locally(const char *path, const char *request, int patience_s, erg_buffer *reply,
                         erg_buffer *why)
{
    (void)path, (void)request, (void)patience_s, (void)reply;
    return refuse(why);
}
