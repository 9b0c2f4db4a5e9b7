/* A lock is a file opened without sharing: unlike LockFileEx, that can pass to another process. */
#include "os/lock.h"

#include "os/windows/port.h"

#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#define KEEPER L"ergtop-reservation"

/* Every user may make files below it, and read those of the others. */
void erg__os_put_lock_folder(erg_buffer *path)
{
    const char *shared = getenv("ProgramData");
    erg__put_format(path, "%s\\ergtop", shared && *shared ? shared : "C:\\ProgramData");
}

static HANDLE open_file(const char *folder, const char *name, int flags, DWORD *error)
{
    erg_buffer path = {0};
    erg__put_format(&path, "%s\\%s", folder, name);
    wchar_t *wide = path.failed ? NULL : erg__windows_widen(path.data);
    DWORD sharing = flags & ERG_LOCK_SHARED ? FILE_SHARE_READ : 0;
    HANDLE handle = wide ? CreateFileW(wide, GENERIC_READ, sharing, NULL,
                                       flags & ERG_LOCK_CREATE ? CREATE_NEW : OPEN_EXISTING,
                                       FILE_FLAG_OPEN_REPARSE_POINT, NULL)
                         : INVALID_HANDLE_VALUE;
    *error = handle != INVALID_HANDLE_VALUE ? 0 : wide ? GetLastError() : ERROR_OUTOFMEMORY;
    free(wide);
    erg__buffer_free(&path);
    return handle;
}

/* Only our own folder is made: one that the user names may be misspelt. */
static void make_usual_folder(const char *folder)
{
    erg_buffer usual = {0};
    erg__os_put_lock_folder(&usual);
    wchar_t *wide =
        strcmp(erg__buffer_text(&usual), folder) == 0 ? erg__windows_widen(folder) : NULL;
    if (wide)
        CreateDirectoryW(wide, NULL);
    free(wide);
    erg__buffer_free(&usual);
}

static erg_lock_result refuse(erg_lock_result result, DWORD error, erg_buffer *why)
{
    erg_status status = erg__windows_status(error);
    erg__put_format(why, "%s (error %lu)",
                    status == ERG_UNSUPPORTED     ? "there is no such folder"
                    : status != ERG_DENIED        ? "Windows refuses it"
                    : result == ERG_LOCK_BAD_FILE ? "it is not a plain file, or access is denied"
                                                  : "access is denied",
                    error);
    return result;
}

erg_lock_result erg__os_lock(erg_lock *lock, const char *folder, const char *name, int flags,
                             erg_buffer *why)
{
    DWORD error;
    HANDLE handle = open_file(folder, name, flags & ~ERG_LOCK_CREATE, &error);
    if (error && erg__windows_status(error) == ERG_UNSUPPORTED) {
        if (!(flags & ERG_LOCK_CREATE))
            return ERG_LOCK_ABSENT;
        make_usual_folder(folder);
        handle = open_file(folder, name, flags, &error);
        if (error == ERROR_FILE_EXISTS)
            handle = open_file(folder, name, flags & ~ERG_LOCK_CREATE, &error);
        else if (error && error != ERROR_SHARING_VIOLATION)
            return refuse(ERG_LOCK_BAD_FOLDER, error, why);
    }
    if (error)
        return error == ERROR_SHARING_VIOLATION ? ERG_LOCK_BUSY
                                                : refuse(ERG_LOCK_BAD_FILE, error, why);
    BY_HANDLE_FILE_INFORMATION about;
    if (GetFileType(handle) != FILE_TYPE_DISK || !GetFileInformationByHandle(handle, &about) ||
        about.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) {
        CloseHandle(handle);
        erg__put(why, "it is not a plain file");
        return ERG_LOCK_BAD_FILE;
    }
    lock->handle = (intptr_t)handle;
    return ERG_LOCK_TAKEN;
}

erg_lock_result erg__os_lock_folder(erg_lock *lock, const char *folder)
{
    erg_buffer ignored = {0};
    erg_lock_result result = erg__os_lock(lock, folder, "ergtop.turn", ERG_LOCK_CREATE, &ignored);
    erg__buffer_free(&ignored);
    return result;
}

void erg__os_unlock(erg_lock lock)
{
    CloseHandle((HANDLE)lock.handle);
}

/* ---- The keeper: this program again, under another name ---- */

static bool start_keeper(DWORD duration_ms, PROCESS_INFORMATION *keeper)
{
    static wchar_t program[32768];
    wchar_t line[64], system[MAX_PATH];
    STARTUPINFOW startup = {.cb = sizeof startup};
    swprintf(line, ERG_LENGTH(line), KEEPER L" %lu", duration_ms);
    return GetModuleFileNameW(NULL, program, ERG_LENGTH(program)) > 0 &&
           GetSystemDirectoryW(system, MAX_PATH) > 0 &&
           CreateProcessW(program, line, NULL, NULL, FALSE,
                          DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP | CREATE_SUSPENDED, NULL,
                          system, &startup, keeper);
}

bool erg__os_locks_keep(const erg_lock *locks, size_t count, int64_t duration_ns)
{
    PROCESS_INFORMATION keeper;
    if (!start_keeper((DWORD)(duration_ns / ERG_NS_PER_MS), &keeper))
        return false;
    bool handed = true;
    for (size_t i = 0; handed && i < count; i++) {
        HANDLE theirs;
        handed = DuplicateHandle(GetCurrentProcess(), (HANDLE)locks[i].handle, keeper.hProcess,
                                 &theirs, 0, FALSE, DUPLICATE_SAME_ACCESS);
    }
    handed = handed && ResumeThread(keeper.hThread) != (DWORD)-1;
    if (!handed)
        TerminateProcess(keeper.hProcess, 1);
    for (size_t i = 0; handed && i < count; i++)
        erg__os_unlock(locks[i]);
    CloseHandle(keeper.hThread);
    CloseHandle(keeper.hProcess);
    return handed;
}

bool erg__windows_act_as_keeper(int count, wchar_t **arguments)
{
    if (count != 2 || wcscmp(arguments[0], KEEPER) != 0)
        return false;
    Sleep(wcstoul(arguments[1], NULL, 10));
    return true;
}
