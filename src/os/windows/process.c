/* One snapshot a sample has every process's counters, and takes no permission. Only the command
 * line and the user need a handle, which protected processes and other users' refuse. */
#include "core/trail.h"
#include "os/windows/host.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SNAPSHOT_BYTES = 1 << 19, MAX_TRIES = 6 };
enum { COMMAND_LINE_INFORMATION = 60, TELEMETRY_INFORMATION = 64 };

#define LENGTH_MISMATCH ((NTSTATUS)0xC0000004)
#define BUFFER_OVERFLOW ((NTSTATUS)0x80000005)

#define SAME_PLACE(ours, theirs) \
    (offsetof(erg_nt_process, ours) == offsetof(SYSTEM_PROCESS_INFORMATION, theirs))
_Static_assert(SAME_PLACE(created, CreateTime) && SAME_PLACE(user_time, UserTime) &&
                   SAME_PLACE(kernel_time, KernelTime) &&
                   SAME_PLACE(name_bytes, ImageName.Length) && SAME_PLACE(name, ImageName.Buffer) &&
                   SAME_PLACE(pid, UniqueProcessId) &&
                   SAME_PLACE(parent_pid, InheritedFromUniqueProcessId) &&
                   SAME_PLACE(working_set_bytes, VirtualMemoryCounters.WorkingSetSize),
               "our record is the system's");

erg_status erg__windows_take_snapshot(erg_windows_machine *self)
{
    size_t needed = FIRST_SNAPSHOT_BYTES;
    for (int try = 0; try < MAX_TRIES; try++) {
        if (!ERG_RESERVE(self->snapshot, self->snapshot_capacity, needed))
            break;
        ULONG length = 0;
        NTSTATUS code = NtQuerySystemInformation(SystemProcessInformation, self->snapshot,
                                                 (ULONG)self->snapshot_capacity, &length);
        self->snapshot_at = self->machine.now(&self->machine);
        self->snapshot_length = length;
        if (code != LENGTH_MISMATCH)
            return NT_SUCCESS(code) && length <= self->snapshot_capacity ? ERG_OK : ERG_FAILED;
        /* With room to spare, as processes may start before the next call. */
        needed = 3 * max(length, self->snapshot_capacity) / 2;
    }
    return ERG_FAILED;
}

static erg_status index_snapshot(erg_windows_machine *self)
{
    erg_nt_process found;
    erg__index_clear(&self->snapshot_offsets);
    for (size_t at = 0, next = 0;
         erg__nt_next_process(self->snapshot, self->snapshot_length, &next, &found); at = next)
        if (!erg__index_put(&self->snapshot_offsets, found.pid, at))
            return ERG_FAILED;
    return ERG_OK;
}

static bool has_snapshot(erg_windows_machine *self)
{
    if (self->snapshot_status == ERG_UNREAD) {
        erg_status status = erg__windows_take_snapshot(self);
        self->snapshot_status = status == ERG_OK ? index_snapshot(self) : status;
    }
    return self->snapshot_status == ERG_OK;
}

static erg_status find(erg_windows_machine *self, uint32_t pid, erg_nt_process *found)
{
    if (!has_snapshot(self))
        return self->snapshot_status;
    size_t at = erg__index_find(&self->snapshot_offsets, pid);
    bool is_there = at != ERG_NO_PLACE &&
                    erg__nt_next_process(self->snapshot, self->snapshot_length, &at, found);
    return is_there ? ERG_OK : ERG_GONE;
}

void erg__windows_list_processes(erg_machine *machine, erg_process_visitor *visit, void *context)
{
    erg_windows_machine *self = (erg_windows_machine *)machine;
    erg_nt_process found;
    for (size_t at = 0; has_snapshot(self) &&
                        erg__nt_next_process(self->snapshot, self->snapshot_length, &at, &found);)
        if (found.pid != 0)
            visit(context, (uint32_t)found.pid, (uint32_t)found.parent_pid, found.created);
}

/* The header is filled in even though the texts after it do not fit. */
static erg_nt_birth read_birth(uint32_t pid)
{
    union {
        erg_nt_birth birth;
        char header[128];
    } answer = {0};
    HANDLE handle = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid);
    if (!handle)
        return answer.birth;
    NTSTATUS code = NtQueryInformationProcess(handle, (PROCESSINFOCLASS)TELEMETRY_INFORMATION,
                                              &answer, sizeof answer, NULL);
    CloseHandle(handle);
    return NT_SUCCESS(code) || code == BUFFER_OVERFLOW ? answer.birth : (erg_nt_birth){0};
}

static erg_trail *trail_of(const erg_process *process)
{
    erg_trail *trail;
    memcpy(&trail, process->native, sizeof(void *));
    return trail;
}

erg_status erg__windows_open_process(erg_machine *machine, const erg_claim *claim,
                                     erg_process *into, const char **why)
{
    (void)why;
    erg_windows_machine *self = (erg_windows_machine *)machine;
    erg_nt_process found;
    /* The snapshot books idle time to a process 0, but a driver means "I will not say". */
    erg_status status = claim->pid == 0 ? ERG_HIDDEN : find(self, claim->pid, &found);
    erg_trail *trail = status == ERG_OK ? calloc(1, sizeof *trail) : NULL;
    if (!trail)
        return status == ERG_OK ? ERG_FAILED : status;
    erg_nt_birth birth = read_birth(claim->pid);
    *into =
        (erg_process){.place = ERG_HERE,
                      .pid = claim->pid,
                      .ppid = (uint32_t)found.parent_pid,
                      .birth = found.created,
                      .start_boot_ns = erg__nt_start_boot_ns(&found, &birth, self->snapshot_at)};
    memcpy(into->native, &trail, sizeof(void *));
    erg__windows_copy_wide(into->name, sizeof into->name, found.name,
                           found.name ? found.name_bytes / sizeof *found.name : 0);
    return ERG_OK;
}

void erg__windows_read_process(erg_machine *machine, erg_process *process, bool clocks_only,
                               erg_process_counters *into)
{
    (void)clocks_only;
    erg_windows_machine *self = (erg_windows_machine *)machine;
    erg_nt_process found;
    erg_status status = find(self, process->pid, &found);
    if (status == ERG_OK && found.created != process->birth)
        status = ERG_GONE;
    into->cpu_ns.status = into->rss_bytes.status = status;
    if (status != ERG_OK)
        return;
    into->cpu_ns.count = (uint64_t)(found.user_time + found.kernel_time) * ERG_NT_UNIT_NS;
    into->cpu_ns.at_ns = self->snapshot_at.monotonic_ns;
    into->cpu_from_ns = erg__trail_follow(trail_of(process), into->cpu_ns, ERG_CPU_TICK_NS);
    into->cpu_window_ns = ERG_CPU_WINDOW_NS;
    into->rss_bytes = erg__integer((int64_t)found.working_set_bytes);
}

void erg__windows_close_process(erg_machine *machine, erg_process *process)
{
    (void)machine;
    free(trail_of(process));
}

/* ---- Descriptions ---- */

typedef struct {
    UNICODE_STRING line;
    wchar_t room[32768];
} command_line;

bool erg__windows_read_parameter(HANDLE process, size_t offset, void *into, size_t size)
{
    PROCESS_BASIC_INFORMATION basic;
    PEB block;
    return NT_SUCCESS(NtQueryInformationProcess(process, ProcessBasicInformation, &basic,
                                                sizeof basic, NULL)) &&
           ReadProcessMemory(process, basic.PebBaseAddress, &block, sizeof block, NULL) &&
           ReadProcessMemory(process, (char *)block.ProcessParameters + offset, into, size, NULL);
}

/* Where the system will not hand it over, as under Wine. */
static erg_status read_command_from_memory(uint32_t pid, command_line *into)
{
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_VM_READ, FALSE, pid);
    if (!process)
        return erg__windows_status(GetLastError());
    UNICODE_STRING place;
    size_t offset = offsetof(RTL_USER_PROCESS_PARAMETERS, CommandLine);
    bool fine = erg__windows_read_parameter(process, offset, &place, sizeof place) &&
                ReadProcessMemory(process, place.Buffer, into->room, place.Length, NULL);
    CloseHandle(process);
    into->line = (UNICODE_STRING){fine ? place.Length : 0, .Buffer = into->room};
    return fine ? ERG_OK : ERG_FAILED;
}

static erg_status read_command(HANDLE process, uint32_t pid, command_line *into)
{
    NTSTATUS code = NtQueryInformationProcess(process, (PROCESSINFOCLASS)COMMAND_LINE_INFORMATION,
                                              into, sizeof *into, NULL);
    return NT_SUCCESS(code) ? ERG_OK : read_command_from_memory(pid, into);
}

erg_status erg__windows_put_command(HANDLE process, uint32_t pid, erg_buffer *into)
{
    command_line answer;
    erg_status status = read_command(process, pid, &answer);
    if (status == ERG_OK)
        erg__windows_put_wide(into, answer.line.Buffer,
                              answer.line.Length / sizeof *answer.line.Buffer);
    return status;
}

/* Windows keeps the line as it was typed, and each program splits it in its own way. */
static void describe_command(HANDLE process, uint32_t pid, erg_description *into)
{
    erg_buffer text = {0};
    erg_status status = erg__windows_put_command(process, pid, &text);
    if (status == ERG_OK && !text.failed)
        erg__describe_command(into, erg__buffer_text(&text), text.length);
    else
        erg__describe_missing(into, ERG_PROCESS_COMMAND, text.failed ? ERG_FAILED : status);
    erg__buffer_free(&text);
}

static void describe_user(HANDLE process, erg_description *into)
{
    char name[ERG_WINDOWS_USER_BYTES];
    erg_status status = erg__windows_user_of(process, name, sizeof name);
    if (status == ERG_OK)
        erg__describe(into, ERG_PROCESS_USER, name);
    else
        erg__describe_missing(into, ERG_PROCESS_USER, status);
}

bool erg__windows_was_born_at(HANDLE handle, int64_t birth)
{
    FILETIME created, unused;
    return GetProcessTimes(handle, &created, &unused, &unused, &unused) &&
           ((int64_t)created.dwHighDateTime << 32 | created.dwLowDateTime) == birth;
}

erg_status erg__windows_describe(erg_machine *machine, const erg_process *process,
                                 erg_description *into)
{
    (void)machine;
    into->ppid = process->ppid;
    erg__describe(into, ERG_PROCESS_NAME, process->name);

    /* While we hold this handle, the PID cannot pass to another process. */
    HANDLE handle = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, process->pid);
    if (!handle) {
        DWORD error = GetLastError();
        erg__describe_missing(into, ERG_PROCESS_COMMAND, erg__windows_status(error));
        erg__describe_missing(into, ERG_PROCESS_USER, erg__windows_status(error));
        return error == ERROR_INVALID_PARAMETER ? ERG_GONE : ERG_OK;
    }
    bool alive = erg__windows_was_born_at(handle, process->birth);
    if (alive) {
        DWORD exit_code;
        describe_command(handle, process->pid, into);
        describe_user(handle, into);
        alive = GetExitCodeProcess(handle, &exit_code) && exit_code == STILL_ACTIVE;
    }
    CloseHandle(handle);
    return alive ? ERG_OK : ERG_GONE;
}
