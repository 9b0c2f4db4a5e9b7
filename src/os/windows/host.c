/* The host's clocks, CPU and memory. */
#include "os/windows/host.h"

#include "core/text.h"

#include <psapi.h>
#include <stdlib.h>
#include <string.h>

/* After its first second, the host's figure stands until this much lies behind the next. */
#define STEADY_WINDOW_NS (700 * ERG_NS_PER_MS)

NTSTATUS NTAPI NtQuerySystemInformationEx(SYSTEM_INFORMATION_CLASS kind, void *question,
                                          ULONG question_bytes, void *answer, ULONG size,
                                          ULONG *length);

static erg_instant now(erg_machine *machine)
{
    (void)machine;
    return (erg_instant){.monotonic_ns = erg__os_monotonic_ns(),
                         .boot_ns = (int64_t)GetTickCount64() * ERG_NS_PER_MS,
                         .wall_ns = erg__os_wall_ns()};
}

/* The plain call, like GetSystemTimes, knows only the caller's group. */
static size_t read_group(uint16_t group, erg_nt_cpu cpus[ERG_NT_GROUP_CPUS])
{
    _Static_assert(sizeof *cpus == sizeof(SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION), "as declared");
    const SYSTEM_INFORMATION_CLASS kind = SystemProcessorPerformanceInformation;
    ULONG size = ERG_NT_GROUP_CPUS * sizeof *cpus, length = 0;
    NTSTATUS code =
        GetActiveProcessorGroupCount() == 1
            ? NtQuerySystemInformation(kind, cpus, size, &length)
            : NtQuerySystemInformationEx(kind, &group, sizeof group, cpus, size, &length);
    return NT_SUCCESS(code) ? length / sizeof *cpus : 0;
}

static void read_cpu(erg_windows_machine *self, erg_host_sample *into)
{
    uint64_t busy = 0, idle = 0;
    bool whole = erg__nt_sum_cpus(read_group, GetActiveProcessorGroupCount(), &busy, &idle);
    /* It is a difference of counters that move while they are read, so it can slip back. */
    self->cpu_busy = busy > self->cpu_busy ? busy : self->cpu_busy;
    int64_t at_ns = erg__os_monotonic_ns();
    into->cpu_busy = (erg_counter){whole ? ERG_OK : ERG_FAILED, self->cpu_busy, at_ns};
    into->cpu_idle = (erg_counter){whole ? ERG_OK : ERG_FAILED, idle, at_ns};
    self->first_sample_ns = self->first_sample_ns ? self->first_sample_ns : at_ns;
    into->cpu_window_ns =
        at_ns - self->first_sample_ns < ERG_NS_PER_S ? ERG_CPU_WINDOW_NS : STEADY_WINDOW_NS;
}

static BOOL CALLBACK add_page_file(void *context, ENUM_PAGE_FILE_INFORMATION *file, LPCWSTR name)
{
    (void)name;
    enum { PAGE_BYTES = 4096 };
    erg_value *values = context;
    values[ERG_HOST_SWAP_TOTAL].integer += (int64_t)file->TotalSize * PAGE_BYTES;
    values[ERG_HOST_SWAP_USED].integer += (int64_t)file->TotalInUse * PAGE_BYTES;
    return TRUE;
}

static void read_memory(erg_value *values)
{
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    erg_status status = GlobalMemoryStatusEx(&memory) ? ERG_OK : ERG_FAILED;
    values[ERG_HOST_MEMORY_TOTAL] = (erg_value){status, .integer = (int64_t)memory.ullTotalPhys};
    values[ERG_HOST_MEMORY_AVAILABLE] =
        (erg_value){status, .integer = (int64_t)memory.ullAvailPhys};

    /* What that call has under the name of page file is the commit charge. */
    values[ERG_HOST_SWAP_TOTAL] = values[ERG_HOST_SWAP_USED] = erg__integer(0);
    if (!EnumPageFilesW(add_page_file, values))
        values[ERG_HOST_SWAP_TOTAL] = values[ERG_HOST_SWAP_USED] = erg__missing(ERG_UNSUPPORTED);
}

static void read_host(erg_machine *machine, bool clocks_only, erg_host_sample *into)
{
    erg_windows_machine *self = (erg_windows_machine *)machine;
    self->snapshot_status = ERG_UNREAD;
    into->boot_id = self->boot_id;
    read_cpu(self, into);
    if (clocks_only)
        return;

    erg_value *values = into->values;
    DWORD cpus = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    values[ERG_HOST_NAME] = erg__text(self->host_name);
    values[ERG_HOST_PLATFORM] = erg__text("windows");
    values[ERG_HOST_CPU_COUNT] = cpus > 0 ? erg__integer(cpus) : erg__missing(ERG_FAILED);
    read_memory(values);
    for (int id = ERG_HOST_LOAD_1; id <= ERG_HOST_LOAD_15; id++)
        values[id] = erg__missing(ERG_UNSUPPORTED);
}

static void find_host_name(char *name, size_t size)
{
    wchar_t wide[256];
    DWORD length = ERG_LENGTH(wide);
    bool known = GetComputerNameExW(ComputerNameDnsHostname, wide, &length);
    erg__windows_copy_wide(name, size, wide, known ? length : 0);
}

/* When the clock steps, the kernel moves the time of boot along, and keeps the sum of the steps. */
static uint64_t find_boot_id(const char *host_name)
{
    struct {
        int64_t booted, now, zone_bias;
        uint32_t zone, unused;
        int64_t steps, slept;
    } times = {0};
    NtQuerySystemInformation(SystemTimeOfDayInformation, &times, sizeof times, NULL);
    int64_t booted = times.booted - times.steps;
    return erg__hash(erg__hash(0, host_name, strlen(host_name)), &booted, sizeof booted);
}

static void close_machine(erg_machine *machine)
{
    erg_windows_machine *self = (erg_windows_machine *)machine;
    erg__index_free(&self->snapshot_offsets);
    free(self->snapshot);
    free(machine);
}

erg_machine *erg__os_machine_open(const char *host_proc)
{
    (void)host_proc;
    erg_windows_machine *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->machine = (erg_machine){
        .platform = ERG_WINDOWS,
        .now = now,
        .read_host = read_host,
        .open_process = erg__windows_open_process,
        .read_process = erg__windows_read_process,
        .close_process = erg__windows_close_process,
        .describe = erg__windows_describe,
        .list_processes = erg__windows_list_processes,
        .signal = erg__windows_signal,
        .environment = erg__windows_environment,
        .close = close_machine,
    };
    find_host_name(self->host_name, sizeof self->host_name);
    self->boot_id = find_boot_id(self->host_name);
    return &self->machine;
}
