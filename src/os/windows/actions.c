/* Ending or suspending a process, and reading its environment. A handle keeps its PID from passing
 * on. */
#include "os/vitals.h"
#include "os/windows/host.h"

#include <signal.h>
#include <stdlib.h>

NTSTATUS NTAPI NtSuspendProcess(HANDLE process);
NTSTATUS NTAPI NtResumeProcess(HANDLE process);

enum { MAX_ENVIRONMENT_BYTES = 4 << 20, PAGE_BYTES = 4096 };

/* Where the headers have only reserved space, in a 64-bit process. One of 32 bits has such a block
 * too, with the environment that it started with. */
enum { ENVIRONMENT_OFFSET = 0x80 };

static erg_status open_same(uint32_t pid, int64_t birth, DWORD rights, HANDLE *handle)
{
    *handle = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | rights, FALSE, pid);
    if (!*handle) {
        DWORD error = GetLastError();
        return error == ERROR_INVALID_PARAMETER ? ERG_GONE : erg__windows_status(error);
    }
    DWORD exit_code;
    erg_status status = erg__windows_was_born_at(*handle, birth) ? ERG_OK : ERG_LOST;
    if (status == ERG_OK && GetExitCodeProcess(*handle, &exit_code) && exit_code != STILL_ACTIVE)
        status = ERG_GONE;
    if (status != ERG_OK)
        CloseHandle(*handle);
    return status;
}

erg_status erg__windows_signal(uint32_t pid, int64_t birth, erg_signal signal)
{
    /* Ctrl-C can be sent only to all the processes of a console. */
    if (signal == ERG_SIGNAL_INTERRUPT)
        return ERG_UNSUPPORTED;
    HANDLE process;
    erg_status status = open_same(pid, birth, PROCESS_TERMINATE, &process);
    if (status != ERG_OK)
        return status;
    if (signal != ERG_SIGNAL_NOTHING && !TerminateProcess(process, 1))
        status = erg__windows_status(GetLastError());
    CloseHandle(process);
    return status;
}

erg_status erg__os_suspend(uint32_t pid, int64_t birth, bool suspended)
{
    HANDLE process;
    erg_status status = open_same(pid, birth, PROCESS_SUSPEND_RESUME, &process);
    if (status != ERG_OK)
        return status;
    NTSTATUS code = suspended ? NtSuspendProcess(process) : NtResumeProcess(process);
    CloseHandle(process);
    return NT_SUCCESS(code) ? ERG_OK : ERG_FAILED;
}

erg_status erg__os_signal_number(uint32_t pid, int64_t birth, int number)
{
    if (number != 0 && number != SIGTERM)
        return ERG_UNSUPPORTED;
    return erg__windows_signal(pid, birth, number ? ERG_SIGNAL_TERMINATE : ERG_SIGNAL_NOTHING);
}

/* A page at a time, as the one after its end may not be there. It ends with an empty variable. */
static erg_status read_variables(HANDLE process, const char *address, wchar_t *text,
                                 erg_buffer *into)
{
    size_t bytes = 0, start = 0;
    for (size_t at = 0; bytes < MAX_ENVIRONMENT_BYTES;) {
        size_t piece = PAGE_BYTES - (uintptr_t)(address + bytes) % PAGE_BYTES;
        piece = piece < MAX_ENVIRONMENT_BYTES - bytes ? piece : MAX_ENVIRONMENT_BYTES - bytes;
        if (!ReadProcessMemory(process, address + bytes, (char *)text + bytes, piece, NULL))
            break;
        for (bytes += piece; at < bytes / sizeof *text; at++) {
            if (text[at])
                continue;
            if (at == start)
                return ERG_OK;
            erg__windows_put_wide(into, text + start, at - start);
            erg__put_char(into, '\0');
            start = at + 1;
        }
    }
    return ERG_FAILED;
}

erg_status erg__windows_environment(uint32_t pid, int64_t birth, erg_buffer *into)
{
    HANDLE process;
    erg_status status = open_same(pid, birth, PROCESS_VM_READ, &process);
    if (status != ERG_OK)
        return status;
    const char *address = NULL;
    bool found = erg__windows_read_parameter(process, ENVIRONMENT_OFFSET, &address, sizeof address);
    wchar_t *text = malloc(MAX_ENVIRONMENT_BYTES);
    status = found && address && text ? read_variables(process, address, text, into) : ERG_FAILED;
    free(text);
    CloseHandle(process);
    return status;
}
