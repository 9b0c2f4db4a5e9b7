/* A process with no job costs one read of its cgroup file. What more a job takes is kept. */
#include "os/linux/jobs.h"

#include "core/text.h"
#include "os/linux/procfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* PROC_CGROUP_INIT_INO in the kernel. */
#define INITIAL_CGROUP_NAMESPACE_INODE 0xEFFFFFFBU

/* Not for good: a container can be renamed, and its old name given to another. */
#define KEEP_NS (60 * ERG_NS_PER_S)

enum { KNOWN_JOBS = 256, KEY_BYTES = 128, CGROUP_BYTES = 16384 };

typedef struct erg_known_job {
    char key[KEY_BYTES];
    int64_t expires_ns;
    erg_job job;
} known_job;

bool erg__linux_jobs_open(erg_linux_jobs *jobs)
{
    struct stat own;
    *jobs = (erg_linux_jobs){.in_cgroup_namespace = stat("/proc/self/ns/cgroup", &own) == 0 &&
                                                    own.st_ino != INITIAL_CGROUP_NAMESPACE_INODE};
    return uv_mutex_init(&jobs->lock) == 0;
}

void erg__linux_jobs_close(erg_linux_jobs *jobs)
{
    uv_mutex_destroy(&jobs->lock);
    free(jobs->known);
}

/* The key's place, or the one to give up for it. Places fill from the front. */
static known_job *find_place(erg_linux_jobs *jobs, const char *key)
{
    if (!jobs->known)
        jobs->known = calloc(KNOWN_JOBS, sizeof *jobs->known);
    known_job *oldest = jobs->known;
    for (size_t i = 0; oldest && i < KNOWN_JOBS; i++) {
        known_job *place = &jobs->known[i];
        if (!place->key[0] || strcmp(place->key, key) == 0)
            return place;
        if (place->expires_ns < oldest->expires_ns)
            oldest = place;
    }
    return oldest;
}

/* What `look_up` makes of the job, now or lately. One runs at a time, so that a file system that
 * does not answer holds only one thread; meanwhile the others make do with ids. */
static erg_job recall(erg_linux_jobs *jobs, const char *key,
                      void (*look_up)(erg_job_owner, erg_job *), erg_job_owner owner, erg_job job)
{
    int64_t now_ns = erg__os_monotonic_ns();
    uv_mutex_lock(&jobs->lock);
    known_job *place = find_place(jobs, key);
    bool known = place && strcmp(place->key, key) == 0;
    if (known && (jobs->looking_up || now_ns < place->expires_ns)) {
        job = place->job;
    } else if (place && !jobs->looking_up) {
        jobs->looking_up = true;
        uv_mutex_unlock(&jobs->lock);
        look_up(owner, &job);
        uv_mutex_lock(&jobs->lock);
        jobs->looking_up = false;
        erg__copy_text(place->key, sizeof place->key, key);
        place->job = job;
        /* Another process of the same Slurm job may yet tell its number. */
        bool unnumbered = look_up == erg__linux_number_slurm_job && !job.slurm.number[0];
        place->expires_ns = unnumbered ? now_ns : now_ns + KEEP_NS;
    }
    uv_mutex_unlock(&jobs->lock);
    return job;
}

static void complete(erg_linux_jobs *jobs, erg_job_owner owner, erg_job *job)
{
    erg_container *container = &job->container;
    if (container->id[0] || container->pod_uid[0]) {
        /* All that steers the search, or a cgroup made to look like a container's could name it. */
        char key[KEY_BYTES];
        snprintf(key, sizeof key, "%s %s %d %u", container->id, container->pod_uid,
                 (int)container->runtime, job->session_uid);
        *container = recall(jobs, key, erg__linux_name_container, owner, *job).container;
    } else if (jobs->in_cgroup_namespace && !job->outside) {
        /* It is wherever we are. */
        *container = recall(jobs, "ours", erg__linux_find_own_container, owner, *job).container;
        job->veiled = !container->id[0];
    }
    if (job->slurm.sluid[0]) {
        erg_job found = recall(jobs, job->slurm.sluid, erg__linux_number_slurm_job, owner, *job);
        memcpy(job->slurm.number, found.slurm.number, sizeof job->slurm.number);
    }
}

void erg__linux_describe_job(erg_linux_jobs *jobs, erg_job_owner owner, erg_description *into)
{
    char text[CGROUP_BYTES + 1];
    size_t length = 0;
    erg_status status = erg__proc_read(owner.root, owner.pid, "cgroup", text, sizeof text, &length);
    if (status == ERG_OK && length == CGROUP_BYTES)
        status = ERG_FAILED;
    if (status == ERG_HIDDEN && access("/proc/self/cgroup", F_OK) != 0)
        status = ERG_UNSUPPORTED;
    if (status != ERG_OK) {
        erg__describe_job_missing(into, status);
        return;
    }
    erg_job job;
    erg__job_from_cgroup(text, &job);
    complete(jobs, owner, &job);
    erg__describe_job(into, &job);
}
