/* Preloaded, this makes each lookup of a user as slow as a directory server that has been idle. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#pragma GCC visibility push(default)
#include <pwd.h>
#pragma GCC visibility pop
#include <stdio.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int getpwuid_r(uid_t uid, struct passwd *entry, char *scratch, size_t size, struct passwd **found)
{
    usleep(250000);
    snprintf(scratch, size, "remote%u", uid);
    *entry = (struct passwd){.pw_name = scratch, .pw_uid = uid};
    *found = entry;
    return 0;
}
