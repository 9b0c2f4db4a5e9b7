#include "os/console.h"

#include "os/nt.h"
#include "os/windows/port.h"

#include <errno.h>
#include <string.h>

static HANDLE handle_of(erg_stream stream)
{
    static const DWORD numbers[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    return GetStdHandle(numbers[stream]);
}

void erg__os_console_prepare(void)
{
    /* For the libraries that a driver loads by name: not from the folder that we were run in. */
    SetDllDirectoryW(L"");
}

bool erg__os_is_terminal(erg_stream stream)
{
    DWORD mode;
    return GetConsoleMode(handle_of(stream), &mode);
}

bool erg__os_terminal_size(int *columns, int *rows)
{
    CONSOLE_SCREEN_BUFFER_INFO info;
    if (!GetConsoleScreenBufferInfo(handle_of(ERG_STDOUT), &info))
        return false;
    *columns = info.srWindow.Right - info.srWindow.Left + 1;
    *rows = info.srWindow.Bottom - info.srWindow.Top + 1;
    return true;
}

bool erg__os_console_is_utf8(void)
{
    /* Whatever reads our pipe decodes it by the console's code page, if there is a console. */
    UINT page = GetConsoleOutputCP();
    return erg__os_is_terminal(ERG_STDOUT) || page == CP_UTF8 || page == 0;
}

/* Some consoles accept the mode and then print the sequences, so one is tried out of sight. */
bool erg__windows_console_has_vt(void)
{
    HANDLE trial = CreateConsoleScreenBuffer(GENERIC_READ | GENERIC_WRITE, 0, NULL,
                                             CONSOLE_TEXTMODE_BUFFER, NULL);
    if (trial == INVALID_HANDLE_VALUE)
        return false;
    DWORD written;
    CONSOLE_SCREEN_BUFFER_INFO after;
    bool works =
        SetConsoleMode(trial, ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING) &&
        SetConsoleCursorPosition(trial, (COORD){0, 0}) &&
        WriteConsoleW(trial, L"\x1b[m", 3, &written, NULL) &&
        GetConsoleScreenBufferInfo(trial, &after) && after.dwCursorPosition.X == 0 &&
        after.dwCursorPosition.Y == 0;
    CloseHandle(trial);
    return works;
}

bool erg__windows_console_write(HANDLE console, const char *bytes, size_t length)
{
    wchar_t wide[4096];
    while (length > 0) {
        size_t part = length < ERG_LENGTH(wide) ? length : ERG_LENGTH(wide);
        for (int back = 0; back < 3 && part < length && (bytes[part] & 0xc0) == 0x80; back++)
            part--;
        int units = MultiByteToWideChar(CP_UTF8, 0, bytes, (int)part, wide, ERG_LENGTH(wide));
        for (DWORD done = 0, written; done < (DWORD)units; done += written)
            if (!WriteConsoleW(console, wide + done, (DWORD)units - done, &written, NULL))
                return false;
        bytes += part;
        length -= part;
    }
    return true;
}

/* The only sequences in printed output are colours, and they end in 'm'. */
static bool write_without_colors(HANDLE console, const char *bytes, size_t length)
{
    for (const char *end = bytes + length; bytes < end;) {
        const char *escape = memchr(bytes, '\x1b', (size_t)(end - bytes));
        if (!erg__windows_console_write(console, bytes, (size_t)((escape ? escape : end) - bytes)))
            return false;
        const char *last = escape ? memchr(escape, 'm', (size_t)(end - escape)) : NULL;
        bytes = last ? last + 1 : end;
    }
    return true;
}

static bool write_console(HANDLE console, DWORD mode, const char *bytes, size_t length)
{
    if (!memchr(bytes, '\x1b', length) || !erg__windows_console_has_vt())
        return write_without_colors(console, bytes, length);
    SetConsoleMode(console, mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    bool fine = erg__windows_console_write(console, bytes, length);
    DWORD error = GetLastError();
    SetConsoleMode(console, mode);
    SetLastError(error);
    return fine;
}

static bool write_file(HANDLE file, const char *bytes, size_t length)
{
    for (DWORD written; length > 0; bytes += written, length -= written) {
        if (!WriteFile(file, bytes, length < MAXLONG ? (DWORD)length : MAXLONG, &written, NULL))
            return false;
        if (written == 0) /* a full pipe that was set not to wait */
            Sleep(10);
    }
    return true;
}

static SRWLOCK writing = SRWLOCK_INIT;

/* Runs on a thread of its own. The lock is kept, so that no further write begins. */
static BOOL WINAPI on_ending(DWORD kind)
{
    (void)kind;
    for (int waited_ms = 0; waited_ms < 1000 && !TryAcquireSRWLockExclusive(&writing);
         waited_ms += 20)
        Sleep(20);
    return FALSE;
}

void erg__os_finish_writes(void)
{
    SetConsoleCtrlHandler(on_ending, TRUE);
}

static erg_status status_of_write(DWORD error)
{
    if (error == ERROR_BROKEN_PIPE || error == ERROR_NO_DATA || error == ERROR_PIPE_NOT_CONNECTED)
        return ERG_GONE;
    if (error == ERROR_DISK_FULL || error == ERROR_HANDLE_DISK_FULL)
        errno = ENOSPC;
    else
        errno = error == ERROR_INVALID_HANDLE || error == ERROR_ACCESS_DENIED ? EBADF : EIO;
    return ERG_FAILED;
}

erg_status erg__os_write(erg_stream stream, const char *bytes, size_t length)
{
    if (length == 0)
        return ERG_OK;
    HANDLE handle = handle_of(stream);
    DWORD mode;
    AcquireSRWLockShared(&writing);
    bool fine = GetConsoleMode(handle, &mode) ? write_console(handle, mode, bytes, length)
                                              : write_file(handle, bytes, length);
    DWORD error = GetLastError();
    ReleaseSRWLockShared(&writing);
    return fine ? ERG_OK : status_of_write(error);
}

/* Not from the variables, which need not spell it as the rows of our processes do. */
void erg__os_put_user(erg_buffer *name)
{
    char own[ERG_WINDOWS_USER_BYTES];
    if (erg__windows_user_of(GetCurrentProcess(), own, sizeof own) == ERG_OK)
        erg__put(name, own);
}

int erg__os_utc_offset_s(int64_t wall_ns)
{
    int64_t utc = erg__nt_time(wall_ns) / ERG_NT_UNITS_PER_S * ERG_NT_UNITS_PER_S;
    FILETIME time = {(DWORD)utc, (DWORD)(utc >> 32)};
    SYSTEMTIME universal, local;
    if (!FileTimeToSystemTime(&time, &universal) ||
        !SystemTimeToTzSpecificLocalTime(NULL, &universal, &local) ||
        !SystemTimeToFileTime(&local, &time))
        return 0;
    int64_t ahead = ((int64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) - utc;
    return (int)(ahead / ERG_NT_UNITS_PER_S);
}
