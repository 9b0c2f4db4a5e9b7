#include "os/local_socket.h"

#include "core/parse.h"
#include "os/file.h"

#include <errno.h>
#include <grp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { LONGEST_REPLY_BYTES = 1 << 16 };

static int open_for(const char *path, struct sockaddr_un *address, int flags)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    errno = *path ? ENAMETOOLONG : ENOENT;
    if (!*path || strlen(path) >= sizeof address->sun_path)
        return -1;
    memcpy(address->sun_path, path, strlen(path));
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
}

static bool give_up(int descriptor, erg_buffer *why)
{
    erg__os_put_error(why, errno);
    if (descriptor >= 0)
        close(descriptor);
    return false;
}

static void remove_if_abandoned(const char *path)
{
    struct stat about;
    struct sockaddr_un address;
    if (lstat(path, &about) != 0 || !S_ISSOCK(about.st_mode))
        return;
    int probe = open_for(path, &address, SOCK_NONBLOCK);
    if (probe < 0)
        return;
    if (connect(probe, (struct sockaddr *)&address, sizeof address) != 0 && errno == ECONNREFUSED)
        unlink(path);
    close(probe);
}

bool erg__os_listen_locally(erg_listener *listener, const char *path, const char *group,
                            erg_buffer *why)
{
    const struct group *named = getgrnam(group);
    uint64_t id = named ? named->gr_gid : 0;
    if (!named && (!erg__parse_unsigned(group, &id) || id >= (gid_t)-1)) {
        erg__put_format(why, "there is no group '%s'", group);
        return false;
    }
    remove_if_abandoned(path);
    struct sockaddr_un address;
    int descriptor = open_for(path, &address, SOCK_NONBLOCK);
    if (descriptor < 0)
        return give_up(descriptor, why);
    /* chmod would follow a link. Nobody can connect until it listens, and by then it has its group.
     */
    mode_t before = umask(0117);
    int bound = bind(descriptor, (struct sockaddr *)&address, sizeof address);
    umask(before);
    if (bound != 0)
        return give_up(descriptor, why);
    if (lchown(path, (uid_t)-1, (gid_t)id) != 0 || listen(descriptor, SOMAXCONN) != 0) {
        give_up(descriptor, why);
        unlink(path);
        return false;
    }
    *listener = (erg_listener){.socket = descriptor};
    return true;
}

uint32_t erg__os_socket_peer(intptr_t socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool known = getsockopt((int)socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    return known && peer.pid > 0 ? (uint32_t)peer.pid : 0;
}

bool erg__os_ask_locally(const char *path, const char *request, int patience_s, erg_buffer *reply,
                         erg_buffer *why)
{
    struct sockaddr_un address;
    const struct timeval patience = {patience_s, 0};
    int descriptor = open_for(path, &address, 0);
    if (descriptor < 0 ||
        setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        connect(descriptor, (struct sockaddr *)&address, sizeof address) != 0 ||
        send(descriptor, request, strlen(request), MSG_NOSIGNAL) < 0)
        return give_up(descriptor, why);
    char bytes[1024];
    for (ssize_t got; reply->length < LONGEST_REPLY_BYTES && !reply->failed &&
                      (got = read(descriptor, bytes, sizeof bytes)) != 0;) {
        if (got < 0 && errno != EINTR) {
            errno = errno == EAGAIN ? ETIMEDOUT : errno;
            return give_up(descriptor, why);
        }
        erg__put_bytes(reply, bytes, got > 0 ? (size_t)got : 0);
    }
    close(descriptor);
    return true;
}
