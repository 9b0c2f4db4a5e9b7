#include "os/listener.h"

#include "os/os.h"

#include <stdio.h>
#include <string.h>

bool erg__os_is_loopback(const char *address)
{
    static const unsigned char one[16] = {[15] = 1}, mapped[13] = {[10] = 0xff, 0xff, 127};
    unsigned char bytes[16];
    if (uv_inet_pton(AF_INET, address, bytes) == 0)
        return bytes[0] == 127;
    return uv_inet_pton(AF_INET6, address, bytes) == 0 &&
           (memcmp(bytes, one, sizeof one) == 0 || memcmp(bytes, mapped, sizeof mapped) == 0);
}

static bool describe(erg_listener *listener, uv_os_sock_t handle)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof bound;
    char host[64], port[8];
    if (getsockname(handle, (struct sockaddr *)&bound, &size) != 0 ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    listener->socket = (intptr_t)handle;
    listener->is_loopback = erg__os_is_loopback(host);
    snprintf(listener->address, sizeof listener->address, strchr(host, ':') ? "[%s]:%s" : "%s:%s",
             host, port);
    return true;
}

/* Returns 0, or libuv's code for the cause. */
static int listen_at(erg_listener *listener, const struct addrinfo *place)
{
    const int off = 0;
    uv_os_sock_t handle = (uv_os_sock_t)erg__os_socket_open(place->ai_family);
    if (handle == (uv_os_sock_t)-1)
        return erg__os_socket_error();
    if (place->ai_family == AF_INET6)
        setsockopt(handle, IPPROTO_IPV6, IPV6_V6ONLY, (const char *)&off, sizeof off);
    if (bind(handle, place->ai_addr, (socklen_t)place->ai_addrlen) == 0 &&
        listen(handle, SOMAXCONN) == 0 && describe(listener, handle))
        return 0;
    int error = erg__os_socket_error();
    erg__os_socket_close((intptr_t)handle);
    return error < 0 ? error : UV_UNKNOWN;
}

static const char *explain(int error)
{
    switch (error) {
    case UV_EADDRINUSE:
        return "another program has that port; choose another, or 0 for any free one";
    case UV_EADDRNOTAVAIL:
        return "this machine has no such address";
    case UV_EACCES:
        return "permission denied; ports below 1024 need a privilege";
    case UV_EAFNOSUPPORT:
        return "this machine has no IPv6";
    default:
        return uv_strerror(error);
    }
}

bool erg__os_listen(erg_listener *listener, const char *host, uint16_t port, erg_buffer *why)
{
    erg__os_sockets_start();
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo *places;
    if (getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places) != 0) {
        erg__put(why, "there is no such host");
        return false;
    }
    /* Of a name's addresses, every client can reach the IPv4 one. */
    const struct addrinfo *best = places;
    for (const struct addrinfo *place = places; place; place = place->ai_next)
        if (place->ai_family == AF_INET && best->ai_family != AF_INET)
            best = place;
    int error = best ? listen_at(listener, best) : UV_EADDRNOTAVAIL;
    freeaddrinfo(places);
    if (error != 0)
        erg__put(why, explain(error));
    return error == 0;
}
