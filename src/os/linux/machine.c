/* Finding out where we run. */
#include "core/parse.h"
#include "core/text.h"
#include "os/energy.h"
#include "os/linux/linux.h"
#include "os/linux/wsl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* PROC_PID_INIT_INO in the kernel. */
#define INITIAL_PID_NAMESPACE_INODE 0xEFFFFFFCU

static erg_instant now(erg_machine *machine)
{
    (void)machine;
    return (erg_instant){.monotonic_ns = erg__os_monotonic_ns(),
                         .boot_ns = erg__linux_clock_ns(CLOCK_BOOTTIME),
                         .wall_ns = erg__os_wall_ns()};
}

erg_platform erg__os_platform(void)
{
    char release[128];
    erg__os_read_path("/proc/sys/kernel/osrelease", release, sizeof release, NULL);
    return strcasestr(release, "microsoft") || access("/dev/dxg", F_OK) == 0 ? ERG_WSL : ERG_LINUX;
}

static bool is_in_pid_namespace(void)
{
    struct stat own;
    return stat("/proc/self/ns/pid", &own) == 0 && own.st_ino != INITIAL_PID_NAMESPACE_INODE;
}

static bool is_in_an_image(void)
{
    return access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
           getenv("KUBERNETES_SERVICE_HOST");
}

bool erg__linux_proc_is_foreign(void)
{
    char self[32] = "";
    uint64_t pid;
    return readlink("/proc/self", self, sizeof self - 1) < 0 || !erg__parse_unsigned(self, &pid) ||
           pid != (uint64_t)getpid();
}

static uint64_t find_boot_id(const char *host_name)
{
    char id[64];
    erg__os_read_path("/proc/sys/kernel/random/boot_id", id, sizeof id, NULL);
    const char *text = id[0] ? id : host_name;
    return erg__hash(0, text, strlen(text));
}

/* Most of the limit is left to the program that hosts us. */
static size_t count_spare_handles(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return 0;
    return limit.rlim_cur / 4 < 16384 ? limit.rlim_cur / 4 : 16384;
}

_Static_assert((int)ERG_LONGEST_HOST_PROC < (int)ERG_PROC_ROOT_BYTES, "or it would be cut");

/* We have one number more in the host's procfs than in our own, or it is not the host's. */
static void use_host_proc(erg_linux_machine *self, const char *folder)
{
    erg__copy_text(self->host_proc, sizeof self->host_proc, folder);
    erg_proc_path path;
    uint32_t pids[ERG_MAX_PID_LEVELS];
    snprintf(path.text, sizeof path.text, "%s/self/status", self->host_proc);
    self->levels_below_host = erg__proc_read_pids(path.text, pids);
    if (self->levels_below_host > 1)
        self->machine.own_pid = erg__linux_own_pid;
}

static void read_host(erg_machine *machine, bool clocks_only, erg_host_sample *into)
{
    erg_linux_machine *self = (erg_linux_machine *)machine;
    if (self->wsl_system)
        erg__wsl_system_end_sample(self->wsl_system);
    erg__linux_read_host(machine, clocks_only, into);
}

static bool is_settling(erg_machine *machine)
{
    erg_linux_machine *self = (erg_linux_machine *)machine;
    return erg__os_monotonic_ns() < self->settled_ns ||
           (self->wsl_system && erg__wsl_system_is_settling(self->wsl_system));
}

static void close_machine(erg_machine *machine)
{
    erg_linux_machine *self = (erg_linux_machine *)machine;
    erg__wsl_system_close(self->wsl_system);
    erg__os_file_close(&self->stat);
    erg__os_file_close(&self->meminfo);
    erg__os_file_close(&self->loadavg);
    erg__linux_jobs_close(&self->jobs);
    uv_mutex_destroy(&self->users.lock);
    free(self);
}

erg_machine *erg__os_machine_open(const char *host_proc)
{
    erg_linux_machine *self = calloc(1, sizeof *self);
    if (!self || uv_mutex_init(&self->users.lock) != 0) {
        free(self);
        return NULL;
    }
    if (!erg__linux_jobs_open(&self->jobs)) {
        uv_mutex_destroy(&self->users.lock);
        free(self);
        return NULL;
    }
    self->machine = (erg_machine){
        .platform = erg__os_platform(),
        .in_pid_namespace = is_in_pid_namespace(),
        .now = now,
        .read_host = read_host,
        .open_process = erg__linux_open_process,
        .read_process = erg__linux_read_process,
        .close_process = erg__linux_close_process,
        .describe = erg__linux_describe,
        .list_processes = erg__linux_list_processes,
        .signal = erg__linux_signal,
        .environment = erg__linux_environment,
        .is_settling = is_settling,
        .close = close_machine,
    };
    gethostname(self->host_name, sizeof self->host_name - 1);
    self->boot_id = find_boot_id(self->host_name);
    self->tick_ns = ERG_NS_PER_S / sysconf(_SC_CLK_TCK);
    self->page_bytes = sysconf(_SC_PAGESIZE);
    self->has_image_users = is_in_an_image();
    self->foreign_proc = erg__linux_proc_is_foreign();
    self->spare_handles = count_spare_handles();
    if (host_proc)
        use_host_proc(self, host_proc);
    return &self->machine;
}
