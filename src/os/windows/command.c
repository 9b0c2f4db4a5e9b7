/* The command shares our console, so Ctrl-C reaches it by itself. A job holds its descendants. */
#include "os/command.h"

#include "os/windows/port.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <wchar.h>

struct erg_runner {
    HANDLE job, process;
};

static atomic_bool interrupted;

/* Unlike ignoring Ctrl-C, a handler is not inherited. */
static BOOL WINAPI on_key(DWORD kind)
{
    atomic_store(&interrupted, true);
    return kind == CTRL_C_EVENT || kind == CTRL_BREAK_EVENT;
}

erg_runner *erg__os_runner_open(void)
{
    return calloc(1, sizeof(erg_runner));
}

void erg__os_runner_bequeath(erg_runner *runner, erg_lock lock)
{
    (void)runner;
    (void)lock;
}

void erg__os_runner_close(erg_runner *runner)
{
    SetConsoleCtrlHandler(on_key, FALSE);
    free(runner);
}

/* Past one argument and the blanks after it. In a program's name, backslashes escape nothing. */
static const wchar_t *skip_argument(const wchar_t *at, bool program)
{
    for (bool quoted = false; *at && (quoted || (*at != L' ' && *at != L'\t')); at++) {
        if (!program && *at == L'\\' && (at[1] == L'\\' || at[1] == L'"'))
            at++;
        else if (*at == L'"')
            quoted = !quoted;
    }
    return at + wcsspn(at, L" \t");
}

/* Each program splits its command line in its own way, so only the text as typed is safe. */
static const wchar_t *typed_tail(char *const *arguments)
{
    const wchar_t *first = skip_argument(GetCommandLineW(), true), *tail = first;
    size_t wanted = 0, typed = 0;
    while (arguments[wanted])
        wanted++;
    for (const wchar_t *at = first; *at; at = skip_argument(at, false))
        if (++typed > wanted)
            tail = skip_argument(tail, false);
    return tail;
}

static DWORD create(const wchar_t *program, const wchar_t *line, PROCESS_INFORMATION *created)
{
    STARTUPINFOW startup = {.cb = sizeof startup,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                            .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                            .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    wchar_t *copy = _wcsdup(line);
    if (!copy)
        return ERROR_OUTOFMEMORY;
    /* Our own stricter search for libraries would be inherited. */
    SetDllDirectoryW(NULL);
    bool fine = CreateProcessW(program, copy, NULL, NULL, TRUE, CREATE_SUSPENDED, NULL, NULL,
                               &startup, created);
    DWORD error = GetLastError();
    SetDllDirectoryW(L"");
    free(copy);
    return fine ? ERROR_SUCCESS : error;
}

/* Windows adds only ".exe" to a name, but a shell finds scripts such as npm.cmd too. */
static DWORD create_script(const char *name, const wchar_t *line, PROCESS_INFORMATION *created)
{
    static const wchar_t *const endings[] = {L".com", L".bat", L".cmd"};
    wchar_t *wide = erg__windows_widen(name), path[MAX_PATH];
    DWORD error = ERROR_FILE_NOT_FOUND;
    for (size_t i = 0; wide && i < ERG_LENGTH(endings) && error == ERROR_FILE_NOT_FOUND; i++) {
        DWORD length = SearchPathW(NULL, wide, endings[i], MAX_PATH, path, NULL);
        if (length > 0 && length < MAX_PATH)
            error = create(path, line, created);
    }
    free(wide);
    return error;
}

static int explain(DWORD error, erg_buffer *why)
{
    if (error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND) {
        erg__put(why, "there is no such program; a command of the shell itself needs 'cmd /c'");
        return ERG_EXIT_NOT_FOUND;
    }
    wchar_t words[200];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL,
                                  error, 0, words, ERG_LENGTH(words), NULL);
    while (length > 0 && wcschr(L". \r\n", words[length - 1]))
        length--;
    erg__put_format(why, "error %lu: ", error);
    erg__windows_put_wide(why, words, length);
    return error == ERROR_OUTOFMEMORY ? ERG_EXIT_OWN_FAILURE : ERG_EXIT_CANNOT_RUN;
}

/* NULL where the job that we are in forbids another. */
static HANDLE enclose(HANDLE process)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_BREAKAWAY_OK};
    HANDLE job = CreateJobObjectW(NULL, NULL);
    if (job &&
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) &&
        AssignProcessToJobObject(job, process))
        return job;
    if (job)
        CloseHandle(job);
    return NULL;
}

int erg__os_runner_start(erg_runner *runner, char *const *arguments, erg_buffer *why)
{
    SetConsoleCtrlHandler(on_key, FALSE);
    SetConsoleCtrlHandler(on_key, TRUE);
    PROCESS_INFORMATION created = {0};
    const wchar_t *line = typed_tail(arguments);
    DWORD error = create(NULL, line, &created);
    if (error == ERROR_FILE_NOT_FOUND)
        error = create_script(arguments[0], line, &created);
    if (error != ERROR_SUCCESS)
        return explain(error, why);
    runner->process = created.hProcess;
    runner->job = enclose(created.hProcess);
    ResumeThread(created.hThread);
    CloseHandle(created.hThread);
    return 0;
}

bool erg__os_runner_wait(erg_runner *runner, int timeout_ms)
{
    return WaitForSingleObject(runner->process, (DWORD)timeout_ms) != WAIT_TIMEOUT;
}

erg_ending erg__os_runner_finish(erg_runner *runner)
{
    DWORD code = ERG_EXIT_OWN_FAILURE;
    GetExitCodeProcess(runner->process, &code);
    CloseHandle(runner->process);
    erg_ending ending = {.status = (int)code, .cpu_time_s = erg__missing(ERG_DENIED)};
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION used;
    if (runner->job && QueryInformationJobObject(runner->job, JobObjectBasicAccountingInformation,
                                                 &used, sizeof used, NULL)) {
        ending.cpu_time_s =
            erg__real((double)(used.TotalUserTime.QuadPart + used.TotalKernelTime.QuadPart) / 1e7);
        /* The command itself can be counted for a moment after its end. */
        ending.left_running = used.TotalProcesses > 1 ? used.ActiveProcesses : 0;
    }
    if (runner->job)
        CloseHandle(runner->job);
    *runner = (erg_runner){0};
    return ending;
}

erg_value erg__os_runner_owns(erg_runner *runner, uint32_t pid)
{
    if (pid == GetProcessId(runner->process))
        return erg__integer(true);
    if (!runner->job)
        return erg__missing(ERG_DENIED);
    HANDLE process = OpenProcess(PROCESS_QUERY_INFORMATION, FALSE, pid); /* Wine takes no less */
    if (!process)
        process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    if (!process) /* we may open all that we started */
        return GetLastError() == ERROR_ACCESS_DENIED ? erg__integer(false) : erg__missing(ERG_GONE);
    BOOL inside;
    bool known = IsProcessInJob(process, runner->job, &inside);
    CloseHandle(process);
    return known ? erg__integer(inside != 0) : erg__missing(ERG_FAILED);
}

int erg__os_runner_interruption(erg_runner *runner)
{
    (void)runner;
    /* Our handler gets a new thread, which may start later than the command ends. */
    if (!atomic_load(&interrupted))
        Sleep(50);
    return atomic_load(&interrupted) ? (int)STATUS_CONTROL_C_EXIT : 0;
}

void erg__os_end_if_interrupted(int status)
{
    (void)status;
}
