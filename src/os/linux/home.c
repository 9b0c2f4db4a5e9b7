#include "os/home.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* XDG's rule: a relative path counts as unset. */
static const char *folder_in(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value == '/' ? value : NULL;
}

bool erg__os_put_config_path(erg_buffer *path)
{
    const char *named = folder_in("XDG_CONFIG_HOME"), *home = folder_in("HOME");
    if (named || home)
        erg__put_format(path, "%s%s/ergtop/config.ini", named ? named : home,
                        named ? "" : "/.config");
    return named || home;
}

const char *erg__os_config_place(void)
{
    return folder_in("XDG_CONFIG_HOME") ? "$XDG_CONFIG_HOME/ergtop/config.ini"
                                        : "~/.config/ergtop/config.ini";
}

void erg__os_put_path_from(erg_buffer *out, const char *file, const char *path)
{
    const char *home = folder_in("HOME"), *slash = strrchr(file, '/');
    bool at_home = home && strncmp(path, "~/", 2) == 0;
    if (at_home)
        erg__put(out, home);
    else if (*path != '/' && slash)
        erg__put_bytes(out, file, (size_t)(slash + 1 - file));
    erg__put(out, path + at_home);
}

bool erg__os_exists(const char *path)
{
    return access(path, F_OK) == 0;
}
