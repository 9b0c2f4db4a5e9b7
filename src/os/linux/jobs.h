/* Finding a process's job, and the names that go with it. No daemon is asked. */
#ifndef ERG_OS_LINUX_JOBS_H
#define ERG_OS_LINUX_JOBS_H

#include "core/job.h"
#include "os/os.h"

#define ERG_DOCKER_STORE "/var/lib/docker"
#define ERG_PODMAN_STORE "/var/lib/containers/storage"
#define ERG_POD_LOGS "/var/log/pods"

typedef struct {
    uv_mutex_t lock;
    bool in_cgroup_namespace;
    bool looking_up;
    struct erg_known_job *known; /* allocated for the first job */
} erg_linux_jobs;

bool erg__linux_jobs_open(erg_linux_jobs *jobs);
void erg__linux_jobs_close(erg_linux_jobs *jobs);

/* A process in one procfs. `host_proc` is the host's, or empty. */
typedef struct {
    const char *root, *host_proc;
    uint32_t pid;
} erg_job_owner;

/* May block; safe on any thread. */
void erg__linux_describe_job(erg_linux_jobs *jobs, erg_job_owner owner, erg_description *into);

/* job_names.c: each adds to the job what it can find. They may block. */
void erg__linux_find_own_container(erg_job_owner owner, erg_job *job);
void erg__linux_name_container(erg_job_owner owner, erg_job *job);
void erg__linux_number_slurm_job(erg_job_owner owner, erg_job *job);

/* Visits "", and then the host's root folder if we are in a container that can reach it. */
void erg__linux_each_root(const char *host_proc, void (*visit)(const char *root, void *context),
                          void *context);

/* Docker's folder under that root, which its configuration may have moved. */
void erg__linux_docker_store(const char *root, char *path, size_t size);

#endif
