/* Nothing here is reached, as callers heed the obstacle. */
#include "os/guard.h"

const char *erg__os_guard_obstacle(void)
{
    return "on Windows ergtop has no guard to put a power limit back after a crash, so it sets "
           "none. Set one with `nvidia-smi -pl` as administrator, measure with `ergtop run`, and "
           "choose with `ergtop tune --profile`";
}

erg_status erg__os_write_setting(const char *path, const char *text)
{
    (void)path, (void)text;
    return ERG_UNSUPPORTED;
}

void erg__os_put_boot_id(erg_buffer *out)
{
    erg__put(out, "unknown");
}

bool erg__os_note_write(const char *folder, const char *name, const char *text, erg_buffer *why)
{
    (void)folder, (void)name, (void)text;
    erg__put(why, erg__os_guard_obstacle());
    return false;
}

erg_status erg__os_note_read(const char *path, char *text, size_t size)
{
    (void)path, (void)size;
    *text = '\0';
    return ERG_GONE;
}

void erg__os_withhold(intptr_t handle)
{
    (void)handle;
}

void erg__os_unwithhold(intptr_t handle)
{
    (void)handle;
}

bool erg__os_guard_start(const char *const *arguments, intptr_t *line, erg_buffer *why)
{
    (void)arguments;
    *line = -1;
    erg__put(why, erg__os_guard_obstacle());
    return false;
}

void erg__os_guard_release(intptr_t line)
{
    (void)line;
}

bool erg__os_guard_wait(void)
{
    return false;
}
