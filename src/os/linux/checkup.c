/* For `ergtop doctor`: where we run, and what can be seen of processes and jobs from here. */
#include "os/checkup.h"

#include "core/slice.h"
#include "os/linux/linux.h"

#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

static const erg_linux_machine *machine_of(const erg_checkup *checkup)
{
    return (const erg_linux_machine *)checkup->machine;
}

/* The rest of the line that begins so. */
static erg_slice find_line(const char *text, const char *start)
{
    for (erg_slice rest = erg__slice(text); rest.length > 0;) {
        erg_slice line = erg__slice_next(&rest, '\n');
        if (erg__slice_skip(&line, start))
            return line;
    }
    return erg__slice("");
}

static void check_kernel(const erg_checkup *checkup)
{
    char text[4096], release[128];
    struct utsname kernel = {.machine = ""};
    uname(&kernel);
    erg__os_read_path("/proc/sys/kernel/osrelease", release, sizeof release, NULL);
    release[strcspn(release, "\n")] = '\0';
    erg__os_read_path("/etc/os-release", text, sizeof text, NULL);
    erg_slice name = find_line(text, "PRETTY_NAME=");
    erg__slice_skip(&name, "\"");
    erg__slice_trim(&name, "\"");
    if (name.length == 0)
        name = erg__slice("An unnamed distribution");
    erg__find(checkup->findings, "system", ERG_LEVEL_OK, "%.*s%s", (int)name.length, name.text,
              checkup->machine->platform == ERG_WSL ? ", under WSL" : "");
    erg__find(checkup->findings, "kernel", ERG_LEVEL_OK, "Linux %s on %s",
              release[0] ? release : kernel.release, kernel.machine);
}

static const char *container_around(const erg_checkup *checkup)
{
    char text[16384];
    erg_job job;
    erg__os_read_path("/proc/self/cgroup", text, sizeof text, NULL);
    erg__job_from_cgroup(text, &job);
    if (machine_of(checkup)->jobs.in_cgroup_namespace && !job.container.id[0])
        erg__linux_find_own_container((erg_job_owner){ERG_OWN_PROC, "", 0}, &job);
    if (job.container.pod_uid[0])
        return "In a Kubernetes pod";
    if (job.container.id[0])
        return job.container.runtime == ERG_PODMAN   ? "In a Podman container"
               : job.container.runtime == ERG_DOCKER ? "In a Docker container"
                                                     : "In a container";
    /* These stay behind in a machine that was made from a container's image. */
    if (access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
        access("/.singularity.d", F_OK) == 0)
        return "Perhaps in one";
    return job.slurm.number[0] || job.slurm.sluid[0] ? "In a Slurm job" : "None detected";
}

static void check_privileges(erg_findings *findings)
{
    char map[128], status[16384];
    erg__os_read_path("/proc/self/uid_map", map, sizeof map, NULL);
    erg__os_read_path("/proc/self/status", status, sizeof status, NULL);
    erg_buffer *text = erg__find(findings, "privileges", ERG_LEVEL_OK, "%s",
                                 geteuid() == 0 ? "Root" : "An ordinary user");
    if (map[0] && !strstr(map, " 4294967295"))
        erg__put(text, " of a user namespace");
    if (geteuid() == 0 && erg__slice_is_of(find_line(status, "CapEff:"), "\t0"))
        erg__put(text, ", without capabilities");
}

void erg__os_check_system(const erg_checkup *checkup)
{
    check_kernel(checkup);
    bool own = checkup->machine->in_pid_namespace;
    erg__find(checkup->findings, "container", ERG_LEVEL_OK, "%s; in %s PID namespace",
              container_around(checkup), own ? "an inner" : "the host's");
    check_privileges(checkup->findings);
}

/* ---- Processes ---- */

static bool has_hidepid(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char line[4096];
    bool hides = false;
    for (struct mntent mount; mounts && getmntent_r(mounts, &mount, line, sizeof line);)
        if (strcmp(mount.mnt_dir, ERG_OWN_PROC) == 0)
            hides = hasmntopt(&mount, "hidepid") != NULL;
    if (mounts)
        endmntent(mounts);
    return hides;
}

static void check_proc(const erg_checkup *checkup)
{
    char text[16];
    if (machine_of(checkup)->foreign_proc)
        erg__find(checkup->findings, "proc", ERG_LEVEL_WARNING,
                  "/proc is absent or another PID namespace's, so processes have only numbers. "
                  "Mount a new one: `mount -t proc proc /proc`.");
    else if (!has_hidepid())
        erg__find(checkup->findings, "proc", ERG_LEVEL_OK, "Mounted without `hidepid`");
    else if (erg__os_read_path("/proc/1/stat", text, sizeof text, NULL) == ERG_OK)
        erg__find(checkup->findings, "proc", ERG_LEVEL_NOTE,
                  "Mounted with `hidepid`, but PID 1 can be read, so we may be exempt.");
    else
        erg__find(checkup->findings, "proc", ERG_LEVEL_WARNING,
                  "Mounted with `hidepid`, so other users' processes have only numbers. Run "
                  "`sudo ergtop`, or join the group in that mount's `gid=` option.");
}

static void check_host_proc(const erg_checkup *checkup)
{
    if (!machine_of(checkup)->host_proc[0])
        return;
    if (checkup->machine->own_pid)
        erg__find(checkup->findings, "host-proc", ERG_LEVEL_OK,
                  "It is the /proc of a PID namespace around ours.");
    else if (!checkup->machine->in_pid_namespace)
        erg__find(checkup->findings, "host-proc", ERG_LEVEL_NOTE,
                  "Not needed: we are in the host's PID namespace.");
    else
        erg__find(checkup->findings, "host-proc", ERG_LEVEL_WARNING,
                  "The folder given is not the host's /proc. Mount that, as with "
                  "`-v /proc:/host/proc:ro`.");
}

void erg__os_check_processes(const erg_checkup *checkup)
{
    check_proc(checkup);
    check_host_proc(checkup);
}

/* ---- Jobs ---- */

static void check_cgroups(const erg_checkup *checkup)
{
    char text[16384];
    erg_status status = erg__os_read_path("/proc/self/cgroup", text, sizeof text, NULL);
    if (status != ERG_OK) {
        erg__find(checkup->findings, "cgroups", ERG_LEVEL_NOTE,
                  "They cannot be read (%s), so no process has a job.", erg_status_name(status));
        return;
    }
    bool second = find_line(text, "0::").length > 0, first = strncmp(text, "0::", 3) != 0;
    bool cut = machine_of(checkup)->jobs.in_cgroup_namespace;
    erg__find(checkup->findings, "cgroups", cut ? ERG_LEVEL_NOTE : ERG_LEVEL_OK, "%s%s",
              first && second ? "Versions 1 and 2"
              : second        ? "Version 2"
                              : "Version 1",
              cut ? ", in a cgroup namespace, which can hide the job around us. "
                    "`--cgroupns=host` shows it."
                  : "");
}

typedef struct {
    const char *check, *folder; /* Docker's folder is looked up */
    erg_status status;          /* the best under any root */
} store;

static void try_store(const char *root, void *context)
{
    store *tried = context;
    char path[1024];
    if (tried->folder)
        snprintf(path, sizeof path, "%s%s", root, tried->folder);
    else
        erg__linux_docker_store(root, path, sizeof path);
    erg_status status = access(path, R_OK | X_OK) == 0 ? ERG_OK : erg__linux_status(errno);
    if (status == ERG_OK || (status == ERG_DENIED && tried->status != ERG_OK))
        tried->status = status;
}

void erg__os_check_jobs(const erg_checkup *checkup)
{
    check_cgroups(checkup);
    store stores[] = {{"docker", NULL, ERG_UNREAD},
                      {"podman", ERG_PODMAN_STORE "/overlay-containers", ERG_UNREAD},
                      {"pods", ERG_POD_LOGS, ERG_UNREAD}};
    bool any = false;
    for (store *each = stores; each < stores + ERG_LENGTH(stores); each++) {
        erg__linux_each_root(machine_of(checkup)->host_proc, try_store, each);
        if (each->status == ERG_OK)
            erg__find(checkup->findings, each->check, ERG_LEVEL_OK, "Names can be read.");
        else if (each->status == ERG_DENIED)
            erg__find(checkup->findings, each->check, ERG_LEVEL_NOTE,
                      "Names may not be read, so ids stand for them. `sudo ergtop` has names.");
        any = any || each->status != ERG_UNREAD;
    }
    if (!any)
        erg__find(checkup->findings, "stores", ERG_LEVEL_NOTE,
                  "No system-wide folder of Docker, Podman or Kubernetes is visible, so ids may "
                  "stand for names.");
}
