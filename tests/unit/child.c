#include "child.h"

#ifdef _WIN32
#include "os/nt.h"

#include <windows.h>

#include <winternl.h>

/* There is no fork, so a child is this program again, and never gets as far as main. */
__attribute__((constructor)) static void be_child(void)
{
    while (wcscmp(GetCommandLineW(), L"spinner") == 0)
        continue;
    if (wcscmp(GetCommandLineW(), L"sleeper") == 0)
        Sleep(INFINITE);
}

uint32_t child_start(bool spins)
{
    HANDLE job = CreateJobObjectW(NULL, NULL);
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
    wchar_t program[1024], spinner[] = L"spinner", sleeper[] = L"sleeper";
    PROCESS_INFORMATION child;
    if (!SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits) ||
        !GetModuleFileNameW(NULL, program, ARRAYSIZE(program)) ||
        !CreateProcessW(program, spins ? spinner : sleeper, NULL, NULL, FALSE, DETACHED_PROCESS,
                        NULL, NULL, &(STARTUPINFOW){.cb = sizeof(STARTUPINFOW)}, &child))
        return 0;
    AssignProcessToJobObject(job, child.hProcess);
    return child.dwProcessId;
}

void child_end(uint32_t pid)
{
    HANDLE child = OpenProcess(PROCESS_TERMINATE | SYNCHRONIZE, FALSE, pid);
    TerminateProcess(child, 0);
    WaitForSingleObject(child, INFINITE);
    CloseHandle(child);
}

/* Wine's GetProcessTimes gives the caller's times for any process. */
double child_cpu_time_s(uint32_t pid)
{
    static uint64_t snapshot[1 << 19];
    ULONG length = 0;
    if (NtQuerySystemInformation(SystemProcessInformation, snapshot, sizeof snapshot, &length) != 0)
        return -1;
    erg_nt_process child;
    for (size_t at = 0; erg__nt_next_process(snapshot, length, &at, &child);)
        if (child.pid == pid)
            return (double)(child.user_time + child.kernel_time) / 1e7;
    return -1;
}

#else
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

uint32_t child_start(bool spins)
{
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (volatile unsigned turns = 0;; turns++)
            if (!spins)
                pause();
    }
    return pid > 0 ? (uint32_t)pid : 0;
}

void child_end(uint32_t pid)
{
    if (pid > 0 && kill((pid_t)pid, SIGKILL) == 0)
        waitpid((pid_t)pid, NULL, 0);
}

double child_cpu_time_s(uint32_t pid)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid((pid_t)pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return -1;
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}
#endif
