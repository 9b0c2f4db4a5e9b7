/* Whose job a process is: its container, pod and Slurm job. docs/jobs.md has the rules.
 * Everything here is a pure function of text that somebody else wrote. */
#ifndef ERG_CORE_JOB_H
#define ERG_CORE_JOB_H

#include "core/description.h"

enum { ERG_CONTAINER_ID_LENGTH = 64, ERG_JOB_NAME_BYTES = 256 };

typedef enum { ERG_SOME_RUNTIME, ERG_DOCKER, ERG_CONTAINERD, ERG_CRIO, ERG_PODMAN } erg_runtime;

/* Zeroed is no job, and an empty text is not known. */
typedef struct {
    erg_runtime runtime;
    char id[ERG_CONTAINER_ID_LENGTH + 1], name[ERG_JOB_NAME_BYTES];
    char pod_uid[37], pod[ERG_JOB_NAME_BYTES], pod_namespace[64];
    bool denied; /* a place that might have had a name could not be read */
} erg_container;

typedef struct {
    char number[11], sluid[15], step[24];
} erg_slurm_job;

typedef struct {
    erg_container container;
    erg_slurm_job slurm;
    uint32_t session_uid; /* whose systemd session it is in, as a rootless container is; or 0 */
    bool outside;         /* its cgroup is not under the root of the reader's cgroup namespace */
    bool veiled;          /* a job may lie above that root, where we cannot look */
} erg_job;

/* From the text of /proc/PID/cgroup, in either version. */
void erg__job_from_cgroup(const char *text, erg_job *job);

/* From the text of /proc/PID/mountinfo: a pod's UID and its container's name, or else the id of a
 * Docker or Podman container. */
void erg__container_from_mounts(const char *text, erg_container *container);

/* Each adds names, if what it is given is whole and speaks of this very container or pod: Docker's
 * config.v2.json, Podman's containers.json, an entry of /var/log/containers or /var/log/pods. */
void erg__container_from_docker(const char *json, erg_container *container);
void erg__container_from_podman(const char *json, erg_container *container);
void erg__container_from_log(const char *file_name, erg_container *container);
void erg__container_from_pod_log(const char *folder_name, erg_container *container);

/* Each sets the job's number if it finds one: in slurmstepd's title, or in `length` bytes of
 * variables, each ended by a zero. */
void erg__slurm_from_title(const char *title, erg_slurm_job *job);
void erg__slurm_from_environment(const char *variables, size_t length, erg_slurm_job *job);

/* Both set every metric from `job` to `slurm_sluid`. */
void erg__describe_job(erg_description *description, const erg_job *job);
void erg__describe_job_missing(erg_description *description, erg_status reason);

#endif
