#include "os/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITER_PATIENCE_MS = 5000 };

FILE *erg__os_fopen(const char *path, const char *mode)
{
    char closed_on_exec[8];
    snprintf(closed_on_exec, sizeof closed_on_exec, "%se", mode);
    return fopen(path, closed_on_exec);
}

/* One that is there but silent may be asking for a passphrase, and is waited for. Only reading
 * tells it from none. */
static bool awaits_writer(FILE *pipe)
{
    struct pollfd end = {.fd = fileno(pipe), .events = POLLIN};
    int ready;
    while ((ready = poll(&end, 1, WRITER_PATIENCE_MS)) < 0 && errno == EINTR)
        continue;
    unsigned char first;
    ssize_t got = ready > 0 ? -1 : read(end.fd, &first, 1);
    if (got > 0)
        ungetc(first, pipe);
    return got != 0;
}

FILE *erg__os_fopen_input(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    FILE *file = fdopen(descriptor, "rb");
    if (!file) {
        close(descriptor);
        errno = ENOMEM;
        return NULL;
    }
    struct stat about;
    if (fstat(descriptor, &about) == 0 && S_ISFIFO(about.st_mode) && !awaits_writer(file)) {
        fclose(file);
        errno = EPIPE;
        return NULL;
    }
    fcntl(descriptor, F_SETFL, 0);
    return file;
}
