/* Named in LD_AUDIT, this makes the loader miss every libnvidia-ml that the machine has. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#pragma GCC visibility push(default)
#include <link.h>
#pragma GCC visibility pop
#include <limits.h>
#include <stdio.h>
#include <string.h>

unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    (void)cookie;
    (void)flag;
    if (!strstr(name, "/libnvidia-ml.so"))
        return (char *)name;
    /* The loader's message repeats this path, and clients look for their own in it. */
    static char nowhere[PATH_MAX];
    snprintf(nowhere, sizeof nowhere, "/nonexistent/%s", name);
    return nowhere;
}
