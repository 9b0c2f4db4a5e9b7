#include "os/home.h"

#include "os/windows/port.h"

#include <stdlib.h>
#include <string.h>

static bool is_slash(char c)
{
    return c == '\\' || c == '/';
}

bool erg__os_put_config_path(erg_buffer *path)
{
    const char *folder = getenv("APPDATA");
    if (folder && *folder)
        erg__put_format(path, "%s\\ergtop\\config.ini", folder);
    return folder && *folder;
}

const char *erg__os_config_place(void)
{
    return "%APPDATA%\\ergtop\\config.ini";
}

void erg__os_put_path_from(erg_buffer *out, const char *file, const char *path)
{
    const char *home = getenv("USERPROFILE");
    bool at_home = home && path[0] == '~' && is_slash(path[1]);
    bool rooted = is_slash(path[0]) || (path[0] && path[1] == ':');
    size_t folder = strlen(file);
    while (folder > 0 && !is_slash(file[folder - 1]))
        folder--;
    if (at_home)
        erg__put(out, home);
    else if (!rooted)
        erg__put_bytes(out, file, folder);
    erg__put(out, path + at_home);
}

bool erg__os_exists(const char *path)
{
    wchar_t *wide = erg__windows_widen(path);
    bool exists = wide && GetFileAttributesW(wide) != INVALID_FILE_ATTRIBUTES;
    free(wide);
    return exists;
}
