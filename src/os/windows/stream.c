#include "os/stream.h"

#include "os/windows/port.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <string.h>

/* The C runtime appends by seeking and then writing, and another process can write in between.
 * Through a handle that may only append, the kernel does both at once. */
static FILE *only_appending(FILE *file, const char *mode)
{
    HANDLE wide = (HANDLE)_get_osfhandle(_fileno(file)), narrow, self = GetCurrentProcess();
    DWORD rights = FILE_GENERIC_WRITE & ~(DWORD)FILE_WRITE_DATA;
    if (GetFileType(wide) != FILE_TYPE_DISK ||
        !DuplicateHandle(self, wide, self, &narrow, rights, FALSE, 0))
        return file;
    int descriptor = _open_osfhandle((intptr_t)narrow, _O_APPEND);
    FILE *appending = descriptor < 0 ? NULL : _fdopen(descriptor, mode);
    if (appending)
        fclose(file);
    else if (descriptor < 0)
        CloseHandle(narrow);
    else
        _close(descriptor);
    return appending ? appending : file;
}

FILE *erg__os_fopen(const char *path, const char *mode)
{
    wchar_t *wide_path = erg__windows_widen(path), *wide_mode = erg__windows_widen(mode);
    FILE *file = wide_path && wide_mode ? _wfopen(wide_path, wide_mode) : NULL;
    int error = errno;
    if (file && strcmp(mode, "ab") == 0)
        file = only_appending(file, mode);
    if (file)
        SetHandleInformation((HANDLE)_get_osfhandle(_fileno(file)), HANDLE_FLAG_INHERIT, 0);
    free(wide_path);
    free(wide_mode);
    errno = error;
    return file;
}

/* Here a pipe without a server does not exist, and a folder is said to be denied. */
FILE *erg__os_fopen_input(const char *path)
{
    FILE *file = erg__os_fopen(path, "rb");
    if (file || errno != EACCES)
        return file;
    wchar_t *wide = erg__windows_widen(path);
    DWORD kind = wide ? GetFileAttributesW(wide) : INVALID_FILE_ATTRIBUTES;
    free(wide);
    errno = kind != INVALID_FILE_ATTRIBUTES && (kind & FILE_ATTRIBUTE_DIRECTORY) ? EISDIR : EACCES;
    return NULL;
}
