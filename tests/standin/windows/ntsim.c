/* The parts of Windows that Wine lacks. A copy of the program imports this in place of ntdll.dll,
 * and on loading it takes over a few of that copy's other imports too. */
#include "settings.h"

#include <windows.h>

#include <psapi.h>
#include <string.h>
#include <winioctl.h>
#include <winternl.h>

enum { TICK = 156250, MAX_GROUPS = 8, COMMAND_LINE = 60, TELEMETRY = 64 };

#define INVALID ((NTSTATUS)0xC000000D)
#define OVERFLOW ((NTSTATUS)0x80000005)

typedef void (*any_function)(void);

static any_function from_wine(const char *name)
{
    return (any_function)GetProcAddress(GetModuleHandleA("ntdll.dll"), name);
}

static int64_t in_ticks(int64_t time)
{
    return time - time % TICK;
}

static int64_t whole(FILETIME time)
{
    return (int64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
}

/* Whatever else the program imports from ntdll.dll has to be passed on like this. */
NTSTATUS NTAPI RtlGetVersion(OSVERSIONINFOW *version);

NTSTATUS NTAPI RtlGetVersion(OSVERSIONINFOW *version)
{
    return ((__typeof__(RtlGetVersion) *)from_wine(__func__))(version);
}

/* ---- Processor groups ---- */

static WORD WINAPI group_count(void)
{
    setting groups[MAX_GROUPS];
    size_t count = settings_of("group", groups, MAX_GROUPS);
    return count > 0 ? (WORD)count : GetActiveProcessorGroupCount();
}

static DWORD WINAPI cpu_count(WORD group)
{
    setting groups[MAX_GROUPS];
    size_t count = settings_of("group", groups, MAX_GROUPS);
    DWORD cpus = 0;
    for (size_t i = 0; i < count; i++)
        cpus += group == i || group == ALL_PROCESSOR_GROUPS ? (DWORD)groups[i].numbers[0] : 0;
    return count > 0 ? cpus : GetActiveProcessorCount(group);
}

NTSTATUS NTAPI NtQuerySystemInformationEx(SYSTEM_INFORMATION_CLASS kind, const USHORT *group,
                                          ULONG group_bytes, void *answer, ULONG size,
                                          ULONG *length);

NTSTATUS NTAPI NtQuerySystemInformationEx(SYSTEM_INFORMATION_CLASS kind, const USHORT *group,
                                          ULONG group_bytes, void *answer, ULONG size,
                                          ULONG *length)
{
    setting groups[MAX_GROUPS];
    if (kind != SystemProcessorPerformanceInformation || group_bytes != sizeof *group ||
        *group >= settings_of("group", groups, MAX_GROUPS))
        return INVALID;
    SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION *cpus = answer;
    int64_t all = in_ticks(running_at(1000)),
            busy = in_ticks(running_at(groups[*group].numbers[1]));
    size_t count = min((size_t)groups[*group].numbers[0], size / sizeof *cpus);
    for (size_t i = 0; i < count; i++)
        cpus[i] = (SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION){.IdleTime.QuadPart = all - busy,
                                                             .KernelTime.QuadPart = all - busy / 4,
                                                             .UserTime.QuadPart = busy / 4};
    *length = (ULONG)(count * sizeof *cpus);
    return 0;
}

static BOOL WINAPI packages(LOGICAL_PROCESSOR_RELATIONSHIP kind,
                            SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX *records, DWORD *size)
{
    setting lines[MAX_GROUPS];
    size_t count = settings_of("package", lines, MAX_GROUPS);
    if (count == 0 || kind != RelationProcessorPackage)
        return GetLogicalProcessorInformationEx(kind, records, size);
    DWORD each = offsetof(__typeof__(*records), Processor.GroupMask) + 2 * sizeof(GROUP_AFFINITY);
    bool fits = *size >= count * each;
    *size = (DWORD)count * each;
    for (size_t i = 0; fits && i < count; i++) {
        const int64_t *numbers = lines[i].numbers;
        SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX head = {kind, each, .Processor.GroupCount = 2};
        GROUP_AFFINITY groups[] = {{(KAFFINITY)numbers[1], .Group = (WORD)numbers[0]},
                                   {(KAFFINITY)numbers[3], .Group = (WORD)numbers[2]}};
        memcpy((char *)records + i * each, &head, each - sizeof groups);
        memcpy((char *)records + (i + 1) * each - sizeof groups, groups, sizeof groups);
    }
    SetLastError(fits ? 0 : ERROR_INSUFFICIENT_BUFFER);
    return fits;
}

static void WINAPI current_cpu(PROCESSOR_NUMBER *number)
{
    setting line;
    GetCurrentProcessorNumberEx(number);
    if (settings_of("runs_on", &line, 1))
        *number = (PROCESSOR_NUMBER){(WORD)line.numbers[0], .Number = (BYTE)line.numbers[1]};
}

/* ---- Energy meters: each is a file that holds this ---- */

typedef struct {
    uint32_t version, metadata_bytes, channels, step_ms;
    int64_t milliwatts[16];
    char metadata[1024];
} meter;

static BOOL answer_with(const void *bytes, size_t length, void *answer, DWORD size, DWORD *given)
{
    SetLastError(length > size ? ERROR_INSUFFICIENT_BUFFER : 0);
    *given = length > size ? 0 : (DWORD)length;
    memcpy(answer, bytes, *given);
    return length <= size;
}

static BOOL WINAPI control(HANDLE device, DWORD code, void *input, DWORD input_size, void *answer,
                           DWORD size, DWORD *given, OVERLAPPED *overlapped)
{
    meter it = {0};
    DWORD function = code >> 2 & 0xfff, length;
    if (code != CTL_CODE(FILE_DEVICE_UNKNOWN, function, METHOD_BUFFERED, FILE_READ_ACCESS) ||
        function > 3 || !ReadFile(device, &it, sizeof it, &length, &(OVERLAPPED){0}))
        return DeviceIoControl(device, code, input, input_size, answer, size, given, overlapped);
    DWORD error = (DWORD)number_of("meters_refuse");
    SetLastError(error);
    if (error)
        return FALSE;
    int64_t time = running_at(1000), taken[ARRAYSIZE(it.milliwatts)][2];
    time -= it.step_ms ? time % (it.step_ms * INT64_C(10000)) : 0;
    for (size_t i = 0; i < it.channels; i++) {
        taken[i][0] = drawn_pwh(it.milliwatts[i], time);
        taken[i][1] = time + 987654321; /* its clock is not ours */
    }
    const void *answers[] = {&it.version, &it.metadata_bytes, it.metadata, taken};
    size_t lengths[] = {sizeof(USHORT), sizeof(ULONG), it.metadata_bytes,
                        it.channels * sizeof *taken};
    return answer_with(answers[function], lengths[function], answer, size, given);
}

/* ---- Processes ---- */

static void adjust(SYSTEM_PROCESS_INFORMATION *process)
{
    setting line;
    int64_t pid = (intptr_t)process->UniqueProcessId;
    if (setting_for("load", pid, &line)) {
        int64_t time = in_ticks(running_at(line.numbers[1]));
        process->KernelTime.QuadPart = in_ticks(time / 3);
        process->UserTime.QuadPart = time - process->KernelTime.QuadPart;
    }
    if (setting_for("takes_over", pid, &line))
        process->UniqueProcessId = ULongToHandle((ULONG)line.numbers[1]);
}

NTSTATUS NTAPI NtQuerySystemInformation(SYSTEM_INFORMATION_CLASS SystemInformationClass,
                                        PVOID SystemInformation, ULONG SystemInformationLength,
                                        PULONG ReturnLength)
{
    NTSTATUS code = INVALID;
    if (SystemInformationClass == SystemProcessorPerformanceInformation)
        code = NtQuerySystemInformationEx(SystemInformationClass, &(USHORT){0}, sizeof(USHORT),
                                          SystemInformation, SystemInformationLength, ReturnLength);
    if (code != 0)
        code = ((__typeof__(NtQuerySystemInformation) *)from_wine(__func__))(
            SystemInformationClass, SystemInformation, SystemInformationLength, ReturnLength);
    if (SystemInformationClass != SystemProcessInformation || code != 0)
        return code;
    count_call("snapshot");
    if (number_of("crash"))
        RaiseException(EXCEPTION_ACCESS_VIOLATION, EXCEPTION_NONCONTINUABLE, 0, NULL);
    for (char *at = SystemInformation;;) {
        SYSTEM_PROCESS_INFORMATION process;
        memcpy(&process, at, sizeof process);
        adjust(&process);
        memcpy(at, &process, sizeof process);
        if (process.NextEntryOffset == 0)
            return code;
        at += process.NextEntryOffset;
    }
}

static NTSTATUS give_command(const char *text, UNICODE_STRING *answer, ULONG size)
{
    answer->Buffer = (wchar_t *)(answer + 1);
    int units = MultiByteToWideChar(CP_UTF8, 0, text, -1, answer->Buffer,
                                    (int)((size - sizeof *answer) / sizeof(wchar_t)));
    answer->Length = answer->MaximumLength = (USHORT)((units - 1) * sizeof(wchar_t));
    return 0;
}

static NTSTATUS give_telemetry(HANDLE process, int64_t *answer)
{
    FILETIME created, unused, now;
    GetProcessTimes(process, &created, &unused, &unused, &unused);
    GetSystemTimePreciseAsFileTime(&now);
    answer[0] = (int64_t)GetProcessId(process) << 32 | 96;
    answer[2] = whole(created);
    answer[3] = (int64_t)GetTickCount64() * 10000 - (whole(now) - whole(created));
    return OVERFLOW;
}

NTSTATUS NTAPI NtQueryInformationProcess(HANDLE ProcessHandle,
                                         PROCESSINFOCLASS ProcessInformationClass,
                                         PVOID ProcessInformation, ULONG ProcessInformationLength,
                                         PULONG ReturnLength)
{
    setting line;
    int kind = (int)ProcessInformationClass;
    if (kind == COMMAND_LINE && setting_for("command", GetProcessId(ProcessHandle), &line))
        return give_command(line.text, ProcessInformation, ProcessInformationLength);
    if (kind == TELEMETRY && ProcessInformationLength >= 96)
        return give_telemetry(ProcessHandle, ProcessInformation);
    return ((__typeof__(NtQueryInformationProcess) *)from_wine(__func__))(
        ProcessHandle, ProcessInformationClass, ProcessInformation, ProcessInformationLength,
        ReturnLength);
}

/* ---- The clock, the page files and System32 ---- */

static void WINAPI stepped_time(FILETIME *time)
{
    int64_t step = number_of("clock_step_s") * 10000000;
    GetSystemTimePreciseAsFileTime(time);
    int64_t stepped = whole(*time) + step;
    *time = (FILETIME){(DWORD)stepped, (DWORD)(stepped >> 32)};
}

static BOOL WINAPI visit_page_files(PENUM_PAGE_FILE_CALLBACKW visit, void *context)
{
    setting files[4];
    for (size_t count = settings_of("page_file", files, ARRAYSIZE(files)), i = 0; i < count; i++) {
        ENUM_PAGE_FILE_INFORMATION file = {sizeof file, .TotalSize = (SIZE_T)files[i].numbers[0],
                                           .TotalInUse = (SIZE_T)files[i].numbers[1]};
        visit(context, &file, L"C:\\pagefile.sys");
    }
    return TRUE;
}

static UINT WINAPI system_folder(wchar_t *path, UINT size)
{
    setting line;
    if (!settings_of("system_folder", &line, 1))
        return 0;
    return (UINT)MultiByteToWideChar(CP_UTF8, 0, line.text, -1, path, (int)size) - 1;
}

/* ---- The console ---- */

/* One that acts on escape sequences does not print them. The test reads them from a file. */
static BOOL WINAPI write_console(HANDLE console, const void *text, DWORD units, DWORD *written,
                                 void *reserved)
{
    if (!number_of("console_vt"))
        return WriteConsoleW(console, text, units, written, reserved);
    append_to(".vt", text, units * sizeof(wchar_t));
    *written = units;
    return TRUE;
}

static BOOL WINAPI console_info(HANDLE console, CONSOLE_SCREEN_BUFFER_INFO *info)
{
    setting size;
    BOOL fine = GetConsoleScreenBufferInfo(console, info);
    if (settings_of("console_size", &size, 1))
        info->srWindow =
            (SMALL_RECT){0, 0, (SHORT)(size.numbers[0] - 1), (SHORT)(size.numbers[1] - 1)};
    return fine;
}

static DWORD WINAPI close_when_told(void *handler)
{
    while (!number_of("console_closes"))
        Sleep(10);
    (*(PHANDLER_ROUTINE *)handler)(CTRL_CLOSE_EVENT);
    Sleep(1000); /* Windows would not wait, but then the exit status would be a race */
    ExitProcess(STATUS_CONTROL_C_EXIT);
}

static BOOL WINAPI set_handler(PHANDLER_ROUTINE handler, BOOL add)
{
    static PHANDLER_ROUTINE newest;
    if (add && !newest)
        CreateThread(NULL, 0, close_when_told, &newest, 0, NULL);
    newest = add ? handler : newest;
    return SetConsoleCtrlHandler(handler, add);
}

/* ---- Taking over the program's imports ---- */

static const struct {
    const char *name;
    any_function function;
} replacements[] = {
    {"GetActiveProcessorGroupCount", (any_function)group_count},
    {"GetActiveProcessorCount", (any_function)cpu_count},
    {"GetLogicalProcessorInformationEx", (any_function)packages},
    {"GetCurrentProcessorNumberEx", (any_function)current_cpu},
    {"DeviceIoControl", (any_function)control},
    {"GetSystemTimePreciseAsFileTime", (any_function)stepped_time},
    {"K32EnumPageFilesW", (any_function)visit_page_files},
    {"SetConsoleCtrlHandler", (any_function)set_handler},
    {"WriteConsoleW", (any_function)write_console},
    {"GetConsoleScreenBufferInfo", (any_function)console_info},
    {"GetSystemDirectoryW", (any_function)system_folder},
};

static void replace(const char *name, any_function *slot)
{
    DWORD protection;
    for (size_t i = 0; i < ARRAYSIZE(replacements); i++)
        if (strcmp(name, replacements[i].name) == 0 &&
            VirtualProtect(slot, sizeof *slot, PAGE_READWRITE, &protection))
            *slot = replacements[i].function;
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved);

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved)
{
    (void)module, (void)reserved;
    if (reason != DLL_PROCESS_ATTACH)
        return TRUE;
    /* In Python, the library is what sees the simulation. */
    HMODULE library = GetModuleHandleA("simulated.dll");
    char *image = (char *)(library ? library : GetModuleHandleA(NULL));
    const IMAGE_NT_HEADERS *headers = (void *)(image + ((IMAGE_DOS_HEADER *)image)->e_lfanew);
    DWORD table =
        headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    for (const IMAGE_IMPORT_DESCRIPTOR *from = (void *)(image + table); from->Name; from++) {
        const IMAGE_THUNK_DATA *names = (void *)(image + from->OriginalFirstThunk);
        any_function *slots = (void *)(image + from->FirstThunk);
        for (size_t i = 0; names[i].u1.AddressOfData; i++)
            if (!IMAGE_SNAP_BY_ORDINAL(names[i].u1.Ordinal))
                replace(image + names[i].u1.AddressOfData + sizeof(WORD), &slots[i]);
    }
    return TRUE;
}
