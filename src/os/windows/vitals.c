/* One process's figures and texts. The system's snapshot has the figures of all, takes no
 * permission, and under Wine is the only true source of another's CPU time. */
#include "os/vitals.h"

#include "os/windows/host.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PATH_UNITS = 32768 };

/* Where the headers have only reserved space, in a 64-bit process's parameters. */
enum { DIRECTORY_OFFSET = 0x38 };

typedef SYSTEM_PROCESS_INFORMATION whole_record;

/* A process within a snapshot. Its threads' records follow its own. */
typedef struct {
    erg_windows_machine *machine;
    whole_record record;
    const char *threads;
} listed;

static erg_status find(uint32_t pid, listed *into)
{
    erg_windows_machine *self = into->machine = (erg_windows_machine *)erg__os_machine_open(NULL);
    erg_status status = self ? erg__windows_take_snapshot(self) : ERG_FAILED;
    erg_nt_process found;
    for (size_t at = 0, next = 0;
         status == ERG_OK &&
         erg__nt_next_process(self->snapshot, self->snapshot_length, &next, &found);
         at = next) {
        /* One without threads has ended, and is listed only while somebody holds its handle. */
        if (found.pid != pid || found.threads == 0)
            continue;
        if (at + sizeof into->record + found.threads * sizeof(SYSTEM_THREADS) >
            self->snapshot_length)
            return ERG_FAILED;
        memcpy(&into->record, self->snapshot + at, sizeof into->record);
        into->threads = self->snapshot + at + sizeof into->record;
        return ERG_OK;
    }
    return status == ERG_OK ? ERG_GONE : status;
}

static void release(const listed *process)
{
    if (process->machine)
        process->machine->machine.close(&process->machine->machine);
}

static SYSTEM_THREADS thread_of(const listed *process, size_t position)
{
    SYSTEM_THREADS thread;
    memcpy(&thread, process->threads + position * sizeof thread, sizeof thread);
    return thread;
}

static bool is_suspended(const listed *process)
{
    enum { WAITING = 5, SUSPENDED = 5 };
    for (size_t i = 0; i < process->record.NumberOfThreads; i++) {
        SYSTEM_THREADS thread = thread_of(process, i);
        if ((int)thread.State != WAITING || (int)thread.WaitReason != SUSPENDED)
            return false;
    }
    return true;
}

static erg_value figure_of(const whole_record *record, erg_vital wanted, int64_t age_ns)
{
    const VM_COUNTERS *memory = &record->VirtualMemoryCounters;
    int64_t user_ns = record->UserTime.QuadPart * ERG_NT_UNIT_NS;
    int64_t system_ns = record->KernelTime.QuadPart * ERG_NT_UNIT_NS;
    const erg_value figures[ERG_VITAL_COUNT] = {
        [ERG_VITAL_PPID] = erg__integer((intptr_t)record->InheritedFromUniqueProcessId),
        [ERG_VITAL_ELAPSED] = erg__integer(age_ns > 0 ? age_ns : 0),
        [ERG_VITAL_THREADS] = erg__integer(record->NumberOfThreads),
        [ERG_VITAL_CPU_TIME] = erg__integer(user_ns + system_ns),
        [ERG_VITAL_USER_TIME] = erg__integer(user_ns),
        [ERG_VITAL_SYSTEM_TIME] = erg__integer(system_ns),
        [ERG_VITAL_RSS] = erg__integer((int64_t)memory->WorkingSetSize),
        [ERG_VITAL_VIRTUAL] = erg__integer((int64_t)memory->PagefileUsage),
        [ERG_VITAL_READ_CALLS] = erg__integer((int64_t)record->IoCounters.ReadOperationCount),
        [ERG_VITAL_WRITE_CALLS] = erg__integer((int64_t)record->IoCounters.WriteOperationCount),
        [ERG_VITAL_READ] = erg__integer((int64_t)record->IoCounters.ReadTransferCount),
        [ERG_VITAL_WRITTEN] = erg__integer((int64_t)record->IoCounters.WriteTransferCount),
        [ERG_VITAL_HANDLES] = erg__integer(record->HandleCount),
    };
    return erg__known(figures[wanted]) ? figures[wanted] : erg__missing(ERG_UNSUPPORTED);
}

erg_status erg__os_vitals(uint32_t pid, erg_vital wanted, erg_vitals *into)
{
    listed process;
    erg_status status = find(pid, &process);
    if (status == ERG_OK) {
        const whole_record *record = &process.record;
        *into = (erg_vitals){.birth = record->CreateTime.QuadPart,
                             .start_wall_ns = erg__nt_wall_ns(record->CreateTime.QuadPart),
                             .state = is_suspended(&process) ? "stopped" : "running",
                             .cpu_step_ns = ERG_CPU_TICK_NS};
        into->figure =
            figure_of(record, wanted, process.machine->snapshot_at.wall_ns - into->start_wall_ns);
        const UNICODE_STRING *name = &record->ImageName;
        erg__windows_copy_wide(into->name, sizeof into->name, name->Buffer,
                               name->Buffer ? name->Length / sizeof *name->Buffer : 0);
    }
    release(&process);
    return status;
}

static erg_status put_threads(uint32_t pid, erg_buffer *into)
{
    listed process;
    erg_status status = find(pid, &process);
    for (size_t i = 0; status == ERG_OK && i < process.record.NumberOfThreads; i++) {
        SYSTEM_THREADS thread = thread_of(&process, i);
        erg__put_thread(into, (intptr_t)thread.ClientId.UniqueThread,
                        thread.UserTime.QuadPart * ERG_NT_UNIT_NS,
                        thread.KernelTime.QuadPart * ERG_NT_UNIT_NS);
    }
    release(&process);
    return status;
}

erg_value erg__os_host_vital(erg_vital wanted)
{
    (void)wanted;
    return erg__missing(ERG_UNSUPPORTED);
}

static erg_status put_arguments(HANDLE process, uint32_t pid, erg_buffer *into)
{
    erg_buffer line = {0};
    erg_status status = erg__windows_put_command(process, pid, &line);
    erg__nt_put_arguments(into, erg__buffer_text(&line));
    into->failed |= line.failed;
    erg__buffer_free(&line);
    return status == ERG_OK && into->length == 0 ? ERG_NONE : status;
}

static erg_status put_executable(HANDLE process, wchar_t *path, erg_buffer *into)
{
    DWORD length = MAX_PATH_UNITS;
    if (!QueryFullProcessImageNameW(process, 0, path, &length))
        return erg__windows_status(GetLastError());
    erg__windows_put_wide(into, path, length);
    return ERG_OK;
}

static erg_status put_directory(HANDLE process, wchar_t *path, erg_buffer *into)
{
    UNICODE_STRING place;
    if (!erg__windows_read_parameter(process, DIRECTORY_OFFSET, &place, sizeof place) ||
        !ReadProcessMemory(process, place.Buffer, path, place.Length, NULL))
        return ERG_FAILED;
    /* It is kept with a final backslash, which only a drive's root needs. */
    size_t length = place.Length / sizeof *path;
    erg__windows_put_wide(into, path, length - (length > 3 && path[length - 1] == '\\'));
    return ERG_OK;
}

erg_status erg__os_process_text(uint32_t pid, erg_process_text wanted, erg_buffer *into)
{
    if (wanted == ERG_THREADS)
        return put_threads(pid, into);
    DWORD rights = wanted == ERG_DIRECTORY ? PROCESS_VM_READ : 0;
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | rights, FALSE, pid);
    if (!process)
        return erg__windows_status(GetLastError());
    wchar_t *path = malloc(MAX_PATH_UNITS * sizeof *path);
    erg_status status = !path                      ? ERG_FAILED
                        : wanted == ERG_ARGUMENTS  ? put_arguments(process, pid, into)
                        : wanted == ERG_EXECUTABLE ? put_executable(process, path, into)
                                                   : put_directory(process, path, into);
    free(path);
    CloseHandle(process);
    return status;
}
