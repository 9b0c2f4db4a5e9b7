#include "os/linux/descriptors.h"

#include "core/parse.h"
#include "os/os.h"

static void note_highest(const char *name, void *context)
{
    int *highest = context;
    uint64_t number;
    if (erg__parse_unsigned(name, &number) && (int)number > *highest)
        *highest = (int)number;
}

int erg__linux_highest_descriptor(int least)
{
    erg__os_list("/proc/self/fd", note_highest, &least);
    return least;
}
