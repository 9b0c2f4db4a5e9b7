#include "core/text.h"
#include "os/nt.h"
#include "os/windows/port.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t erg__os_monotonic_ns(void)
{
    LARGE_INTEGER ticks, hz;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&hz);
    return ticks.QuadPart / hz.QuadPart * ERG_NS_PER_S +
           ticks.QuadPart % hz.QuadPart * ERG_NS_PER_S / hz.QuadPart;
}

int64_t erg__os_wall_ns(void)
{
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return erg__nt_wall_ns((int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime);
}

int64_t erg__os_sample_gap_ns(void)
{
    return 250 * ERG_NS_PER_MS;
}

bool erg__os_thread_start(uv_thread_t *thread, void (*run)(void *), void *argument)
{
    /* The thread may get stuck in a driver, so from now on our code is never unloaded. */
    static const wchar_t in_this_module;
    HMODULE module;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       &in_this_module, &module);
    return uv_thread_create(thread, run, argument) == 0;
}

void erg__os_thread_detach(uv_thread_t *thread)
{
    CloseHandle(*thread);
}

erg_status erg__windows_status(DWORD error)
{
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_DIRECTORY:
    case ERROR_NOT_SUPPORTED:
        return ERG_UNSUPPORTED;
    case ERROR_ACCESS_DENIED:
    case ERROR_PRIVILEGE_NOT_HELD:
        return ERG_DENIED;
    default:
        return ERG_FAILED;
    }
}

/* ---- Libraries ---- */

enum { PATH_BYTES = 3 * MAX_PATH + 64 };

static bool is_absolute(const char *path)
{
    return path[0] && (strncmp(path + 1, ":\\", 2) == 0 || strncmp(path, "\\\\", 2) == 0);
}

static void in_system_folder(char *path, const char *name)
{
    wchar_t wide[MAX_PATH];
    UINT length = GetSystemDirectoryW(wide, MAX_PATH);
    char folder[3 * MAX_PATH];
    erg__windows_copy_wide(folder, sizeof folder, wide, length < MAX_PATH ? length : 0);
    snprintf(path, PATH_BYTES, "%s\\%.60s", folder, name);
}

static const char *nvml_paths[3];

static void find_nvml_paths(void)
{
    static char system[PATH_BYTES], nvsmi[PATH_BYTES];
    in_system_folder(system, "nvml.dll");
    nvml_paths[0] = system;
    const char *programs = getenv("ProgramW6432");
    if (programs && is_absolute(programs) &&
        snprintf(nvsmi, sizeof nvsmi, "%s\\NVIDIA Corporation\\NVSMI\\nvml.dll", programs) <
            PATH_BYTES)
        nvml_paths[1] = nvsmi;
}

const char *const *erg__os_nvml_paths(void)
{
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, find_nvml_paths);
    return nvml_paths;
}

static void explain(const char *path, DWORD error, char *why, size_t why_size)
{
    wchar_t wide[200];
    char words[3 * ERG_LENGTH(wide)];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                  error, 0, wide, ERG_LENGTH(wide), NULL);
    while (length > 0 && wcschr(L". \r\n", wide[length - 1]))
        length--;
    erg__windows_copy_wide(words, sizeof words, wide, length);
    snprintf(why, why_size, "%s: error %lu: %s", path, error, words);
}

/* Neither it nor what it needs is ever looked for in the current folder, in ours or on the PATH. */
erg_status erg__os_library_open(const char *path, uv_lib_t *library, char *why, size_t why_size)
{
    char full[PATH_BYTES];
    if (!is_absolute(path)) {
        in_system_folder(full, path);
        path = full;
    }
    *library = (uv_lib_t){0};
    wchar_t *wide = erg__windows_widen(path);
    DWORD mode, error = ERROR_OUTOFMEMORY;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode); /* or a damaged file opens a dialog */
    if (wide) {
        if (GetFileAttributesW(wide) != INVALID_FILE_ATTRIBUTES)
            library->handle = LoadLibraryExW(
                wide, NULL, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32);
        error = GetLastError();
    }
    SetThreadErrorMode(mode, NULL);
    free(wide);
    if (library->handle)
        return ERG_OK;
    explain(path, error, why, why_size);
    return erg__windows_status(error) == ERG_UNSUPPORTED ? ERG_UNSUPPORTED : ERG_FAILED;
}

/* ---- Files ---- */

erg_status erg__os_file_open(erg_file *file, const char *path)
{
    *file = (erg_file){0};
    wchar_t *wide = erg__windows_widen(path);
    if (!wide)
        return ERG_FAILED;
    HANDLE handle =
        CreateFileW(wide, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                    NULL, OPEN_EXISTING, 0, NULL);
    DWORD error = GetLastError();
    free(wide);
    *file = (erg_file){.handle = (intptr_t)handle, .open = handle != INVALID_HANDLE_VALUE};
    return file->open ? ERG_OK : erg__windows_status(error);
}

void erg__os_file_close(erg_file *file)
{
    if (file->open)
        CloseHandle((HANDLE)file->handle);
    file->open = false;
}

erg_status erg__os_file_read(const erg_file *file, char *text, size_t size, size_t *length)
{
    DWORD got = 0;
    OVERLAPPED from_start = {0};
    bool fine = ReadFile((HANDLE)file->handle, text, (DWORD)(size - 1), &got, &from_start) ||
                GetLastError() == ERROR_HANDLE_EOF;
    text[got] = '\0';
    if (length)
        *length = got;
    return fine ? ERG_OK : erg__windows_status(GetLastError());
}

static HANDLE find_first(const char *path, WIN32_FIND_DATAW *entry, DWORD *error)
{
    erg_buffer pattern = {0};
    erg__put_format(&pattern, "%s\\*", path);
    wchar_t *wide = pattern.failed ? NULL : erg__windows_widen(pattern.data);
    HANDLE search = wide ? FindFirstFileW(wide, entry) : INVALID_HANDLE_VALUE;
    *error = wide ? GetLastError() : ERROR_OUTOFMEMORY;
    free(wide);
    erg__buffer_free(&pattern);
    return search;
}

erg_status erg__os_list(const char *path, void (*visit)(const char *name, void *context),
                        void *context)
{
    WIN32_FIND_DATAW entry;
    DWORD error = ERROR_PATH_NOT_FOUND;
    HANDLE search = *path ? find_first(path, &entry, &error) : INVALID_HANDLE_VALUE;
    if (search == INVALID_HANDLE_VALUE)
        return erg__windows_status(error);
    do {
        char name[3 * MAX_PATH];
        erg__windows_copy_wide(name, sizeof name, entry.cFileName, wcslen(entry.cFileName));
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            visit(name, context);
    } while (FindNextFileW(search, &entry));
    FindClose(search);
    return ERG_OK;
}
