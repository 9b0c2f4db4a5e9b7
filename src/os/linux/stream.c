#include "os/stream.h"

FILE *erg__os_fopen(const char *path, const char *mode)
{
    char closed_on_exec[8];
    snprintf(closed_on_exec, sizeof closed_on_exec, "%se", mode);
    return fopen(path, closed_on_exec);
}
