#include "os/stream.h"

#include <errno.h>
#include <string.h>

/* Returns 0, or the cause as errno has it. */
static int read_up_to(FILE *file, size_t most_bytes, erg_buffer *into)
{
    char block[4096];
    errno = 0;
    for (size_t got, total = 0; (got = fread(block, 1, sizeof block, file)) > 0;) {
        if ((total += got) > most_bytes)
            return EFBIG;
        erg__put_bytes(into, block, got);
        if (into->failed)
            return ENOMEM;
    }
    return !ferror(file) ? 0 : errno ? errno : EIO;
}

erg_status erg__os_read_input(const char *path, size_t most_bytes, erg_buffer *into,
                              erg_buffer *why)
{
    FILE *file = erg__os_fopen_input(path);
    int error = file ? read_up_to(file, most_bytes, into) : errno;
    if (file)
        fclose(file);
    if (error == EFBIG && most_bytes >= ERG_MIB)
        erg__put_format(why, "it is larger than %zu MiB", most_bytes >> 20);
    else if (error == EFBIG)
        erg__put_format(why, "it is larger than %zu KiB", most_bytes >> 10);
    else if (error != 0)
        erg__put(why, error == EISDIR  ? "it is a folder"
                      : error == EPIPE ? "it is a pipe that nothing writes to"
                                       : strerror(error));
    return error == 0 ? ERG_OK : error == ENOENT ? ERG_GONE : ERG_FAILED;
}
