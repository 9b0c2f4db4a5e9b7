/* Reading a process that has been identified, from a procfs and its CPU clock. */
#include "os/linux/linux.h"
#include "os/linux/wsl.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The slots of erg_process.native. */
enum { CPU_CLOCK, STATM, PINNED_AT_NS, READS };
enum { NO_CLOCK = 0, NO_STATM = -1 };

/* For a PID to come round again, the system must start every other one first. */
#define STAYS_VERIFIED_NS (100 * ERG_NS_PER_MS)

static const char *root_of(const erg_linux_machine *self, erg_place place)
{
    return place == ERG_ON_HOST ? self->host_proc : ERG_OWN_PROC;
}

static bool was_just_pinned(const erg_process *process)
{
    return erg__os_monotonic_ns() - process->native[PINNED_AT_NS] <= STAYS_VERIFIED_NS;
}

static erg_status verify(const erg_linux_machine *self, const erg_process *process,
                         erg_proc_stat *found)
{
    erg_status status =
        erg__proc_read_stat(root_of(self, process->place), process->pid, self->tick_ns, found);
    return status == ERG_OK && found->start_boot_ns != process->start_boot_ns ? ERG_GONE : status;
}

erg_status erg__linux_pin_process(const erg_linux_machine *self, erg_place place, uint32_t pid,
                                  erg_process *into)
{
    erg_proc_stat found;
    erg_status status = erg__proc_read_stat(root_of(self, place), pid, self->tick_ns, &found);
    if (status != ERG_OK)
        return status;
    *into = (erg_process){place, pid, found.ppid, found.start_boot_ns,
                          .native = {NO_CLOCK, NO_STATM, erg__os_monotonic_ns(), 0}};
    memcpy(into->name, found.name, sizeof into->name);

    /* Nanoseconds, where /proc counts hundredths of a second, and ten times cheaper to read. */
    clockid_t clock;
    if (place == ERG_HERE && clock_getcpuclockid((pid_t)pid, &clock) == 0)
        into->native[CPU_CLOCK] = clock;
    return ERG_OK;
}

void erg__linux_close_process(erg_machine *machine, erg_process *process)
{
    if (process->place == ERG_IN_WSL_SYSTEM || process->native[STATM] == NO_STATM)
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

    const char *root = root_of(self, process->place);
    erg_status status = erg__os_file_open(&file, erg__proc_path(root, process->pid, "statm").text);
    if (status != ERG_OK)
        return erg__proc_explain(status, root, process->pid);
    status = erg__os_file_read(&file, text, size, NULL);
    erg_proc_stat found;
    if (status == ERG_OK && !was_just_pinned(process))
        status = verify(self, process, &found);

    /* Not at first: a one-shot would only wait for the descriptor table to grow. */
    if (status == ERG_OK && process->native[READS]++ > 0 && !was_just_pinned(process) &&
        self->spare_handles > 0) {
        process->native[STATM] = file.handle;
        self->spare_handles--;
    } else {
        erg__os_file_close(&file);
    }
    return status;
}

static void read_cpu(const erg_linux_machine *self, const erg_process *process,
                     erg_process_counters *into)
{
    if (process->native[CPU_CLOCK] == NO_CLOCK) {
        erg_proc_stat found = {.cpu_ns = 0};
        erg_status status = verify(self, process, &found);
        into->cpu_ns = (erg_counter){status, found.cpu_ns, erg__os_monotonic_ns()};
        into->cpu_window_ns = ERG_TICKS_WINDOW_NS;
        return;
    }
    int64_t used_ns = erg__linux_clock_ns((clockid_t)process->native[CPU_CLOCK]);
    into->cpu_ns =
        (erg_counter){used_ns < 0 ? ERG_GONE : ERG_OK, (uint64_t)used_ns, erg__os_monotonic_ns()};
}

void erg__linux_read_process(erg_machine *machine, erg_process *process, bool clocks_only,
                             erg_process_counters *into)
{
    erg_linux_machine *self = (erg_linux_machine *)machine;
    if (process->place == ERG_IN_WSL_SYSTEM) {
        erg__wsl_system_read(self->wsl_system, process, into);
        return;
    }
    /* The clock goes by number, so it comes first and what follows vouches for it. */
    read_cpu(self, process, into);
    if (clocks_only)
        return;

    char text[160];
    erg_status status = read_statm(self, process, text, sizeof text);
    into->rss_bytes =
        status == ERG_OK ? erg__proc_parse_rss(text, self->page_bytes) : erg__missing(status);
    /* When the first thread ends, so does the kernel's report on memory, though others run on. */
    erg_proc_stat found;
    if (status == ERG_OK && into->rss_bytes.status == ERG_GONE)
        status = verify(self, process, &found);
    if (status != ERG_OK)
        into->cpu_ns.status = status;
}

static void describe_command(const char *root, uint32_t pid, erg_description *into)
{
    char arguments[ERG_COMMAND_BYTES_TO_READ + 1];
    size_t length = 0;
    erg_status status = erg__proc_read(root, pid, "cmdline", arguments, sizeof arguments, &length);
    if (status == ERG_OK)
        erg__describe_command(into, arguments, length);
    else
        erg__describe_missing(into, ERG_PROCESS_COMMAND, status);
}

/* A container's list of users would give the host's numbers the wrong names. */
static bool knows_user(const erg_linux_machine *self, const erg_process *process, uid_t uid)
{
    if (process->place != ERG_HERE || !self->has_image_users)
        return process->place == ERG_HERE;
    struct stat ours, theirs;
    return uid == 0 ||
           (stat("/proc/self/ns/mnt", &ours) == 0 &&
            stat(erg__proc_path(ERG_OWN_PROC, process->pid, "ns/mnt").text, &theirs) == 0 &&
            ours.st_ino == theirs.st_ino);
}

static void describe_user(erg_linux_machine *self, const erg_process *process,
                          erg_description *into)
{
    /* The folder has the effective user even where the files in it are given to root. */
    const char *root = root_of(self, process->place);
    struct stat folder;
    if (stat(erg__proc_path(root, process->pid, "").text, &folder) != 0) {
        erg__describe_missing(into, ERG_PROCESS_USER,
                              erg__proc_explain(erg__linux_status(errno), root, process->pid));
        return;
    }
    char name[ERG_USER_BYTES];
    snprintf(name, sizeof name, "%lu", (unsigned long)folder.st_uid);
    if (knows_user(self, process, folder.st_uid) &&
        !erg__linux_user_name(&self->users, folder.st_uid, name, sizeof name))
        erg__describe_missing(into, ERG_PROCESS_USER, ERG_STALLED);
    else
        erg__describe(into, ERG_PROCESS_USER, name);
}

erg_status erg__linux_describe(erg_machine *machine, const erg_process *process,
                               erg_description *into)
{
    erg_linux_machine *self = (erg_linux_machine *)machine;
    if (process->place == ERG_IN_WSL_SYSTEM)
        return erg__wsl_system_describe(self->wsl_system, process, into);
    describe_command(root_of(self, process->place), process->pid, into);
    describe_user(self, process, into);
    erg_job_owner owner = {root_of(self, process->place), self->host_proc, process->pid};
    erg__linux_describe_job(&self->jobs, owner, into);

    erg_proc_stat found = {.ppid = process->ppid};
    memcpy(found.name, process->name, sizeof found.name);
    erg_status status = was_just_pinned(process) ? ERG_OK : verify(self, process, &found);
    into->ppid = found.ppid;
    erg__describe(into, ERG_PROCESS_NAME, found.name);
    return status;
}
