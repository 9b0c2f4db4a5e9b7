/* Whose process is it? A driver's PID is matched by the rules in docs/platforms.md. */
#include "core/text.h"
#include "os/linux/drm.h"
#include "os/linux/linux.h"
#include "os/linux/wsl.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#define NVIDIA_DEVICE "/dev/nvidia"
#define WSL_DEVICE "/dev/dxg"

static const char under_hidepid[] =
    "/proc is mounted with `hidepid`, so other users' processes are shown by number only. Run "
    "ergtop as root, or join the group in that mount's `gid=` option.";
static const char foreign_proc[] =
    "/proc is not that of our PID namespace, so processes are shown by number only. Mount a new "
    "one, as `unshare --mount-proc` does.";
static const char stranger[] = "The driver lists a PID whose process here has no GPU device open, "
                               "so it means another, outside "
                               "this container. Run the container with `--pid=host` to see it.";
static const char host_pids[] =
    "This driver is older than 535.113.01, or does not tell its version. Old ones give the host's "
    "PIDs, which mean other processes in this container. Run it with `--pid=host`, or mount the "
    "host's /proc and name it with `--host-proc`.";
static const char kernels_pids[] =
    "The kernel lists some of the GPUs' processes under the host's PIDs, which mean other "
    "processes "
    "in this container; one of ours may then have a second row. Run it with `--pid=host`, or mount "
    "the host's /proc and name it with `--host-proc`.";
static const char wrong_host_proc[] =
    "The folder named by `--host-proc` is not the host's /proc, so the driver's PIDs cannot be "
    "matched. Mount it, as with `-v /proc:/host/proc:ro`.";

static const char unverified[] =
    "A PID that the driver lists may be that of a process here, but the driver gives no name for "
    "it, "
    "or its executable is another user's and cannot be read. For those, run ergtop as root.";

/* Where our own devices have other paths, as under a sandbox, its lacking one proves nothing. */
static bool lacks_our_device(erg_linux_machine *self, const char *root, const erg_claim *claim)
{
    uint32_t pid = claim->pid;
    /* The kernel's claims in our own numbering come from the process's descriptors already. */
    if (claim->witness == ERG_BY_KERNEL) {
        erg_value holds = claim->space == ERG_PIDS_HOST && access(ERG_KFD_DEVICE, F_OK) == 0
                              ? erg__proc_holds(root, pid, ERG_KFD_DEVICE)
                              : erg__missing(ERG_NONE);
        return erg__known(holds) && !holds.integer;
    }
    if (!erg__known(self->holds_gpu_device))
        self->holds_gpu_device = erg__proc_holds(ERG_OWN_PROC, (uint32_t)getpid(), NVIDIA_DEVICE);
    if (!erg__known(self->holds_gpu_device) || !self->holds_gpu_device.integer)
        return false;
    erg_value holds = erg__proc_holds(root, pid, NVIDIA_DEVICE);
    return erg__known(holds) && !holds.integer;
}

static erg_status open_ours(erg_linux_machine *self, const erg_claim *claim, erg_process *into,
                            const char **why)
{
    if (self->foreign_proc) {
        *why = foreign_proc;
        return ERG_HIDDEN;
    }
    erg_status status = erg__linux_pin_process(self, ERG_HERE, claim->pid, into);
    if (status == ERG_HIDDEN || status == ERG_DENIED)
        *why = under_hidepid;
    if (status != ERG_OK || !self->machine.in_pid_namespace ||
        !lacks_our_device(self, ERG_OWN_PROC, claim))
        return status;
    into->place = ERG_ELSEWHERE;
    *why = stranger;
    return ERG_HIDDEN;
}

static bool have_same_file(const erg_linux_machine *self, uint32_t host_pid, uint32_t pid,
                           const char *file)
{
    char theirs[4096], ours[sizeof theirs];
    return erg__proc_read(self->host_proc, host_pid, file, theirs, sizeof theirs, NULL) == ERG_OK &&
           erg__proc_read(ERG_OWN_PROC, pid, file, ours, sizeof ours, NULL) == ERG_OK &&
           strcmp(theirs, ours) == 0;
}

/* A process in the container next door can have the same number there as one of ours has here. */
static bool is_same_process(const erg_linux_machine *self, uint32_t host_pid, uint32_t pid)
{
    erg_proc_stat theirs, ours;
    if (erg__proc_read_stat(self->host_proc, host_pid, self->tick_ns, &theirs) != ERG_OK ||
        erg__proc_read_stat(ERG_OWN_PROC, pid, self->tick_ns, &ours) != ERG_OK ||
        theirs.start_boot_ns != ours.start_boot_ns)
        return false;
    char their_namespace[64] = "", our_namespace[sizeof their_namespace] = "";
    bool theirs_read = readlink(erg__proc_path(self->host_proc, host_pid, "ns/pid").text,
                                their_namespace, sizeof their_namespace - 1) > 0;
    bool ours_read = readlink(erg__proc_path(ERG_OWN_PROC, pid, "ns/pid").text, our_namespace,
                              sizeof our_namespace - 1) > 0;
    if (theirs_read || ours_read)
        return strcmp(their_namespace, our_namespace) == 0;
    return strcmp(theirs.name, ours.name) == 0 && have_same_file(self, host_pid, pid, "cgroup");
}

erg_value erg__linux_own_pid(erg_machine *machine, uint32_t host_pid)
{
    const erg_linux_machine *self = (erg_linux_machine *)machine;
    uint32_t pids[ERG_MAX_PID_LEVELS];
    size_t levels =
        erg__proc_read_pids(erg__proc_path(self->host_proc, host_pid, "status").text, pids);
    if (levels == 0 || self->foreign_proc)
        return erg__missing(ERG_HIDDEN);
    if (levels < self->levels_below_host)
        return erg__missing(ERG_NONE);
    uint32_t pid = pids[self->levels_below_host - 1];
    return is_same_process(self, host_pid, pid) ? erg__integer(pid) : erg__missing(ERG_NONE);
}

static erg_status open_hosts(erg_linux_machine *self, const erg_claim *claim, erg_process *into,
                             const char **why)
{
    uint32_t host_pid = claim->pid;
    into->place = ERG_ON_HOST;
    if (!self->machine.own_pid) {
        *why = self->host_proc[0]                ? wrong_host_proc
               : claim->witness == ERG_BY_KERNEL ? kernels_pids
                                                 : host_pids;
        return ERG_HIDDEN;
    }
    erg_process there = {0};
    erg_status status = erg__linux_pin_process(self, ERG_ON_HOST, host_pid, &there);
    if (status != ERG_OK) {
        /* From here, one that hidepid conceals looks the same as one that has ended. */
        return status == ERG_GONE ? ERG_HIDDEN : status;
    }
    /* This catches the procfs of a container around ours, passed off as the host's. */
    if (lacks_our_device(self, self->host_proc, claim)) {
        *why = wrong_host_proc;
        return ERG_HIDDEN;
    }
    erg_value pid = erg__linux_own_pid(&self->machine, host_pid);
    if (erg__known(pid) &&
        erg__linux_pin_process(self, ERG_HERE, (uint32_t)pid.integer, into) == ERG_OK &&
        into->start_boot_ns == there.start_boot_ns)
        return ERG_OK;
    *into = there;
    self->settled_ns = erg__os_monotonic_ns() + ERG_TICKS_WINDOW_NS + ERG_NS_PER_MS;
    return ERG_OK;
}

/* Unknown where our process of that number may be the one meant, but cannot be shown to be. */
static erg_value is_in_this_distro(erg_linux_machine *self, const erg_claim *claim,
                                   erg_process *into)
{
    if (self->foreign_proc)
        return erg__missing(ERG_HIDDEN);
    if (erg__linux_pin_process(self, ERG_HERE, claim->pid, into) != ERG_OK)
        return erg__integer(false);
    char executable[PATH_MAX] = "";
    if (readlink(erg__proc_path(ERG_OWN_PROC, claim->pid, "exe").text, executable,
                 sizeof executable - 1) < 0)
        executable[0] = '\0';
    bool named = erg__proc_is_named(claim->name, sizeof claim->name, executable, into->name);
    /* As with another user's `python`, a link to the `python3.11` that the driver names. */
    bool akin = !executable[0] && strncmp(claim->name, into->name, strlen(into->name)) == 0;
    if (!named && !akin && claim->name[0])
        return erg__integer(false);

    /* A process in a container of ours is listed under its number there, not under this one. */
    uint32_t pids[ERG_MAX_PID_LEVELS];
    erg_value holds = erg__proc_holds(ERG_OWN_PROC, claim->pid, WSL_DEVICE);
    if (!(erg__known(holds) ? holds.integer : holds.status == ERG_DENIED) ||
        erg__proc_read_pids(erg__proc_path(ERG_OWN_PROC, claim->pid, "status").text, pids) > 1)
        return erg__integer(false);
    return named ? erg__integer(true) : erg__missing(ERG_HIDDEN);
}

/* Of the processes with one number and name, this distro and its system distro have at most one
 * each. The driver gives nothing to tell their rows apart, so they take them in that order. */
static erg_status open_under_wsl(erg_linux_machine *self, const erg_claim *claim, erg_process *into,
                                 const char **why)
{
    erg_value verdict = is_in_this_distro(self, claim, into);
    if (!erg__known(verdict)) {
        *into = (erg_process){.place = ERG_UNKNOWN_PLACE};
        *why = unverified;
        return ERG_HIDDEN;
    }
    bool here = verdict.integer;
    if (here && claim->twin == 0)
        return ERG_OK;
    *into = (erg_process){.place = ERG_ELSEWHERE};
    if (claim->twin != (here ? 1 : 0) || !claim->name[0])
        return ERG_HIDDEN;
    if (!self->wsl_system)
        self->wsl_system = erg__wsl_system_open(self->tick_ns, self->page_bytes);
    return self->wsl_system ? erg__wsl_system_find(self->wsl_system, claim, into, why) : ERG_HIDDEN;
}

erg_status erg__linux_open_process(erg_machine *machine, const erg_claim *claim, erg_process *into,
                                   const char **why)
{
    erg_linux_machine *self = (erg_linux_machine *)machine;
    if (claim->pid == 0 || claim->pid > INT32_MAX) {
        into->place = ERG_ELSEWHERE;
        return ERG_HIDDEN;
    }
    if (claim->space == ERG_PIDS_FOUND)
        return erg__linux_pin_process(self, ERG_HERE, claim->pid, into);
    if (claim->space == ERG_PIDS_MIXED)
        return open_under_wsl(self, claim, into, why);
    if (claim->space == ERG_PIDS_HOST)
        return open_hosts(self, claim, into, why);
    return open_ours(self, claim, into, why);
}
