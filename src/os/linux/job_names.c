/* Where the names of jobs are kept. Whatever is wrong with such a file costs only the name. */
#include "core/json_scan.h"
#include "os/linux/jobs.h"
#include "os/linux/linux.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_FILE_BYTES = 8 << 20, FOLDER_BYTES = 1024, MOST_ANCESTORS = 32 };

/* Empty on failure. A rootless store is its user's to fill with links, pipes or devices. */
static erg_status read_whole(const char *path, erg_buffer *text)
{
    erg__buffer_clear(text);
    struct stat about;
    if (lstat(path, &about) != 0)
        return erg__linux_status(errno);
    if (!S_ISREG(about.st_mode) || (uint64_t)about.st_size > LARGEST_FILE_BYTES)
        return ERG_FAILED;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
    if (file < 0)
        return erg__linux_status(errno);
    char block[16384];
    ssize_t got = 1;
    while (text->length <= LARGEST_FILE_BYTES && !text->failed &&
           (got = read(file, block, sizeof block)) > 0)
        erg__put_bytes(text, block, (size_t)got);
    close(file);
    if (got != 0)
        erg__buffer_clear(text);
    return got == 0 ? ERG_OK : ERG_FAILED;
}

static void read_into(const char *path, void (*parse)(const char *, erg_container *),
                      erg_container *container)
{
    erg_buffer text = {0};
    erg_status status = read_whole(path, &text);
    if (status == ERG_OK)
        parse(erg__buffer_text(&text), container);
    container->denied = container->denied || status == ERG_DENIED;
    erg__buffer_free(&text);
}

void erg__linux_each_root(const char *host_proc, void (*visit)(const char *root, void *context),
                          void *context)
{
    visit("", context);
    const char *proc = host_proc[0] ? host_proc : ERG_OWN_PROC;
    struct stat ours, theirs;
    if (stat(ERG_OWN_PROC "/self/ns/mnt", &ours) == 0 &&
        stat(erg__proc_path(proc, 1, "ns/mnt").text, &theirs) == 0 && ours.st_ino != theirs.st_ino)
        visit(erg__proc_path(proc, 1, "root").text, context);
}

void erg__linux_docker_store(const char *root, char *path, size_t size)
{
    erg_buffer text = {0};
    snprintf(path, size, "%s/etc/docker/daemon.json", root);
    read_whole(path, &text);
    erg_slice moved =
        erg__json_plain(erg__json_member(erg__json_whole(erg__buffer_text(&text)), "data-root"));
    erg_slice store = moved.length > 0 ? moved : erg__slice(ERG_DOCKER_STORE);
    snprintf(path, size, "%s%.*s", root, (int)store.length, store.text);
    erg__buffer_free(&text);
}

/* ---- Containers and pods ---- */

static void search_docker(const char *folder, const char *store, erg_container *container)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s/containers/%s/config.v2.json", folder, store, container->id);
    if (!container->name[0])
        read_into(path, erg__container_from_docker, container);
}

static void search_podman(const char *folder, const char *store, erg_container *container)
{
    /* The second lists those run with --rm. */
    static const char *const lists[] = {"containers.json", "volatile-containers.json"};
    for (size_t i = 0; i < ERG_LENGTH(lists) && !container->name[0]; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s/overlay-containers/%s", folder, store, lists[i]);
        read_into(path, erg__container_from_podman, container);
    }
}

static void search_home(const char *root, erg_job *job)
{
    char scratch[16384], home[FOLDER_BYTES];
    struct passwd entry, *found = NULL;
    if (getpwuid_r(job->session_uid, &entry, scratch, sizeof scratch, &found) != 0 || !found)
        return;
    snprintf(home, sizeof home, "%s%s", root, found->pw_dir);
    if (job->container.runtime == ERG_PODMAN)
        search_podman(home, "/.local/share/containers/storage", &job->container);
    else
        search_docker(home, "/.local/share/docker", &job->container);
}

static void search_stores(const char *root, void *context)
{
    erg_job *job = context;
    erg_container *container = &job->container;
    char store[FOLDER_BYTES];
    if (container->runtime == ERG_PODMAN) {
        search_podman(root, ERG_PODMAN_STORE, container);
    } else {
        erg__linux_docker_store(root, store, sizeof store);
        search_docker(store, "", container);
    }
    if (!container->name[0] && job->session_uid != 0)
        search_home(root, job);
}

static void visit_container_log(const char *name, void *container)
{
    erg__container_from_log(name, container);
}

static void visit_pod_log(const char *name, void *container)
{
    erg__container_from_pod_log(name, container);
}

static void search_logs(const char *root, void *context)
{
    erg_container *container = context;
    char path[FOLDER_BYTES];
    snprintf(path, sizeof path, "%s/var/log/containers", root);
    if (!container->pod[0] && container->id[0])
        erg__os_list(path, visit_container_log, container);
    snprintf(path, sizeof path, "%s" ERG_POD_LOGS, root);
    if (!container->pod[0] && erg__os_list(path, visit_pod_log, container) == ERG_DENIED)
        container->denied = true;
}

/* Anybody may read a process's mounts. They count only where the cgroup names no other pod. */
static void search_mounts(erg_job_owner owner, erg_container *container)
{
    erg_container mounted = {.denied = false};
    read_into(erg__proc_path(owner.root, owner.pid, "mountinfo").text, erg__container_from_mounts,
              &mounted);
    if (container->pod_uid[0] && strcmp(container->pod_uid, mounted.pod_uid) != 0)
        return;
    memcpy(container->pod_uid, mounted.pod_uid, sizeof mounted.pod_uid);
    memcpy(container->name, mounted.name, sizeof mounted.name);
}

void erg__linux_name_container(erg_job_owner owner, erg_job *job)
{
    erg_container *container = &job->container;
    bool by_kubelet = container->runtime == ERG_CONTAINERD || container->runtime == ERG_CRIO;
    if (container->id[0] && (container->pod_uid[0] || job->outside))
        search_mounts(owner, container);
    if (container->pod_uid[0] || by_kubelet)
        erg__linux_each_root(owner.host_proc, search_logs, container);
    if (container->id[0] && !container->name[0] && !by_kubelet)
        erg__linux_each_root(owner.host_proc, search_stores, job);
}

void erg__linux_find_own_container(erg_job_owner owner, erg_job *job)
{
    erg_container *container = &job->container;
    read_into(ERG_OWN_PROC "/self/mountinfo", erg__container_from_mounts, container);
    /* Docker's id may be that of a container whose network ours joined, so it is given no name. */
    if (container->pod_uid[0])
        erg__linux_each_root(owner.host_proc, search_logs, container);
    else if (container->runtime == ERG_PODMAN)
        erg__linux_each_root(owner.host_proc, search_stores, job);
}

/* ---- Slurm ---- */

static bool is_roots_in_job(const char *root, uint32_t pid, const erg_slurm_job *slurm)
{
    char text[4096];
    struct stat folder;
    erg_job job;
    erg__proc_read(root, pid, "cgroup", text, sizeof text, NULL);
    erg__job_from_cgroup(text, &job);
    return strcmp(job.slurm.sluid, slurm->sluid) == 0 &&
           stat(erg__proc_path(root, pid, "").text, &folder) == 0 && folder.st_uid == 0;
}

/* The title of the step's daemon comes first: anybody may read it, and no user can set it. */
void erg__linux_number_slurm_job(erg_job_owner owner, erg_job *job)
{
    uint32_t pid = owner.pid;
    for (int i = 0; i < MOST_ANCESTORS && pid > 0 && !job->slurm.number[0]; i++) {
        erg_proc_stat found = {.ppid = 0};
        char title[64];
        if (erg__proc_read_stat(owner.root, pid, 1, &found) == ERG_OK &&
            strcmp(found.name, "slurmstepd") == 0 &&
            is_roots_in_job(owner.root, pid, &job->slurm) &&
            erg__proc_read(owner.root, pid, "cmdline", title, sizeof title, NULL) == ERG_OK)
            erg__slurm_from_title(title, &job->slurm);
        pid = found.ppid;
    }
    if (job->slurm.number[0])
        return;
    erg_buffer variables = {0};
    read_whole(erg__proc_path(owner.root, owner.pid, "environ").text, &variables);
    erg__slurm_from_environment(erg__buffer_text(&variables), variables.length, &job->slurm);
    erg__buffer_free(&variables);
}
