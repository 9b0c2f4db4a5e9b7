/* Processes, from /proc and their CPU clocks. */
#include "core/parse.h"
#include "core/text.h"
#include "os/linux/linux.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The slots of erg_process.native. */
enum { CPU_CLOCK, STATM, VERIFIED_AT_NS, READS };
enum { NO_CLOCK = 0, NO_STATM = -1, COMMAND_BYTES = 16384 };

/* For a PID to come round again, the system must start every other one first. */
#define STAYS_VERIFIED_NS (100 * ERG_NS_PER_MS)

typedef struct {
    char text[48];
} path;

static path path_of(uint32_t pid, const char *file)
{
    path result;
    snprintf(result.text, sizeof result.text, "/proc/%u/%s", pid, file);
    return result;
}

/* Under hidepid the folder of a living process is absent too. */
static erg_status explain(erg_status status, uint32_t pid)
{
    if (status != ERG_UNSUPPORTED)
        return status;
    return getpgid((pid_t)pid) < 0 && errno == ESRCH ? ERG_GONE : ERG_HIDDEN;
}

static const char *skip_fields(const char *at, int count)
{
    for (; at && count > 0; count--)
        at = strchr(at + 1, ' ');
    return at ? at : "";
}

/* Fills in the parent, the start and the name. A zombie is gone, unless threads of it live on. */
static erg_status read_stat(const erg_linux_machine *self, uint32_t pid, erg_process *into)
{
    char text[1024];
    erg_status status = erg__os_read_path(path_of(pid, "stat").text, text, sizeof text, NULL);
    if (status != ERG_OK)
        return explain(status, pid);

    /* The name may hold anything, brackets and spaces too. Field 3 follows it. */
    char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || name_end < name || strlen(name_end) < 3)
        return ERG_FAILED;
    const char *parent_at = skip_fields(name_end + 1, 4 - 3);
    const char *threads_at = skip_fields(name_end + 1, 20 - 3);
    const char *start_at = skip_fields(name_end + 1, 22 - 3);
    uint64_t ppid, threads, start_ticks;
    if (!erg__scan_unsigned(&parent_at, &ppid) || !erg__scan_unsigned(&threads_at, &threads) ||
        !erg__scan_unsigned(&start_at, &start_ticks) ||
        start_ticks > (uint64_t)(INT64_MAX / self->tick_ns))
        return ERG_FAILED;
    if (strchr("ZX", name_end[2]) && threads <= 1)
        return ERG_GONE;

    *name_end = '\0';
    erg__copy_text(into->name, sizeof into->name, name + 1);
    into->pid = pid;
    into->ppid = (uint32_t)ppid;
    into->start_boot_ns = (int64_t)start_ticks * self->tick_ns;
    return ERG_OK;
}

static erg_status verify(const erg_linux_machine *self, uint32_t pid, int64_t start_boot_ns,
                         erg_process *found)
{
    erg_status status = read_stat(self, pid, found);
    return status == ERG_OK && found->start_boot_ns != start_boot_ns ? ERG_GONE : status;
}

erg_status erg__linux_open_process(erg_machine *machine, uint32_t pid, erg_process *into)
{
    const erg_linux_machine *self = (erg_linux_machine *)machine;
    if (self->foreign_proc || pid == 0 || pid > INT32_MAX)
        return ERG_HIDDEN;
    erg_status status = read_stat(self, pid, into);
    if (status != ERG_OK)
        return status;

    /* Nanoseconds, where /proc counts hundredths of a second, and ten times cheaper to read. */
    clockid_t clock;
    into->native[CPU_CLOCK] = clock_getcpuclockid((pid_t)pid, &clock) == 0 ? clock : NO_CLOCK;
    into->native[STATM] = NO_STATM;
    into->native[VERIFIED_AT_NS] = erg__os_monotonic_ns();
    into->native[READS] = 0;
    return ERG_OK;
}

void erg__linux_close_process(erg_machine *machine, erg_process *process)
{
    if (process->native[STATM] == NO_STATM)
        return;
    close((int)process->native[STATM]);
    process->native[STATM] = NO_STATM;
    ((erg_linux_machine *)machine)->spare_handles++;
}

/* A kept descriptor stays with its process; one opened by number has to be checked afterwards. */
static erg_status read_statm(erg_linux_machine *self, erg_process *process, char *text, size_t size)
{
    erg_file file = {.handle = (intptr_t)process->native[STATM], .open = true};
    if (process->native[STATM] != NO_STATM)
        return erg__os_file_read(&file, text, size, NULL);

    erg_status status = erg__os_file_open(&file, path_of(process->pid, "statm").text);
    if (status != ERG_OK)
        return explain(status, process->pid);
    status = erg__os_file_read(&file, text, size, NULL);
    erg_process found;
    if (status == ERG_OK &&
        erg__os_monotonic_ns() - process->native[VERIFIED_AT_NS] > STAYS_VERIFIED_NS)
        status = verify(self, process->pid, process->start_boot_ns, &found);

    /* Not at the first reading: a one-shot would only wait for the descriptor table to grow. */
    if (status == ERG_OK && process->native[READS]++ > 0 && self->spare_handles > 0) {
        process->native[STATM] = file.handle;
        self->spare_handles--;
    } else {
        erg__os_file_close(&file);
    }
    return status;
}

static erg_counter read_cpu(const erg_process *process)
{
    if (process->native[CPU_CLOCK] == NO_CLOCK)
        return (erg_counter){.status = ERG_UNSUPPORTED};
    int64_t used_ns = erg__linux_clock_ns((clockid_t)process->native[CPU_CLOCK]);
    if (used_ns < 0)
        return (erg_counter){.status = ERG_GONE};
    return (erg_counter){ERG_OK, (uint64_t)used_ns, erg__os_monotonic_ns()};
}

void erg__linux_read_process(erg_machine *machine, erg_process *process, bool clocks_only,
                             erg_counter *cpu_ns, erg_value *rss_bytes)
{
    erg_linux_machine *self = (erg_linux_machine *)machine;
    /* The clock goes by number, so it comes first and what follows vouches for it. */
    *cpu_ns = read_cpu(process);
    if (clocks_only)
        return;

    char text[160];
    const char *at = text;
    uint64_t mapped_pages = 0, resident_pages = 0;
    erg_status status = read_statm(self, process, text, sizeof text);
    if (status == ERG_OK &&
        (!erg__scan_unsigned(&at, &mapped_pages) || !erg__scan_unsigned(&at, &resident_pages) ||
         resident_pages > (uint64_t)(INT64_MAX / self->page_bytes)))
        status = ERG_FAILED;
    erg_process found;
    if (status == ERG_OK && mapped_pages == 0)
        status = verify(self, process->pid, process->start_boot_ns, &found);

    if (status != ERG_OK) {
        cpu_ns->status = status;
        *rss_bytes = erg__missing(status);
    } else if (mapped_pages == 0) {
        /* Its first thread has ended, and with it the kernel's report on the memory. */
        *rss_bytes = erg__missing(ERG_GONE);
    } else {
        *rss_bytes = erg__integer((int64_t)resident_pages * self->page_bytes);
    }
}

static erg_status read_command(uint32_t pid, erg_buffer *command)
{
    char arguments[COMMAND_BYTES + 1];
    size_t length = 0;
    erg_status status =
        erg__os_read_path(path_of(pid, "cmdline").text, arguments, sizeof arguments, &length);
    erg__buffer_clear(command);
    erg__put_command(command, arguments, length);
    if (status != ERG_OK)
        return explain(status, pid);
    if (command->failed)
        return ERG_FAILED;
    return command->length > 0 ? ERG_OK : ERG_NONE;
}

erg_status erg__linux_describe(erg_machine *machine, uint32_t pid, int64_t start_boot_ns,
                               erg_description *into)
{
    erg_linux_machine *self = (erg_linux_machine *)machine;
    into->command_status = read_command(pid, &into->command);

    /* The folder has the effective user even where the files in it are given to root. */
    struct stat folder;
    bool has_owner = stat(path_of(pid, "").text, &folder) == 0;
    into->user_status = has_owner ? ERG_OK : explain(erg__linux_status(errno), pid);

    erg_process found;
    erg_status status = verify(self, pid, start_boot_ns, &found);
    if (status != ERG_OK)
        return status;
    into->ppid = found.ppid;
    memcpy(into->name, found.name, sizeof into->name);
    if (has_owner)
        erg__linux_user_name(&self->users, folder.st_uid, into->user, sizeof into->user);
    return ERG_OK;
}
