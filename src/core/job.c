/* A job as the metrics of a process. */
#include "core/job.h"

#include "core/text.h"

#include <stdio.h>

enum { SHORT_ID_BYTES = 13 };

static const char *const runtime_names[] = {
    [ERG_SOME_RUNTIME] = "", [ERG_DOCKER] = "docker", [ERG_CONTAINERD] = "containerd",
    [ERG_CRIO] = "cri-o",    [ERG_PODMAN] = "podman",
};

void erg__describe_job_missing(erg_description *description, erg_status reason)
{
    for (int id = ERG_PROCESS_JOB; id <= ERG_PROCESS_SLURM_SLUID; id++)
        erg__describe_missing(description, id, reason);
}

static void describe_or(erg_description *description, int id, const char *text, erg_status reason)
{
    if (text[0])
        erg__describe(description, id, text);
    else
        erg__describe_missing(description, id, reason);
}

static void describe_pod(erg_description *description, const erg_job *job, erg_status unseen)
{
    const erg_container *container = &job->container;
    /* Seen from another container of the same pod, the pod is above the namespace's root. */
    if (job->outside && (container->runtime == ERG_CONTAINERD || container->runtime == ERG_CRIO))
        unseen = ERG_HIDDEN;
    erg_status unnamed = container->denied ? ERG_DENIED : ERG_HIDDEN;
    describe_or(description, ERG_PROCESS_POD,
                container->pod[0] ? container->pod : container->pod_uid, unseen);
    describe_or(description, ERG_PROCESS_POD_NAMESPACE, container->pod_namespace,
                container->pod_uid[0] ? unnamed : unseen);
    describe_or(description, ERG_PROCESS_POD_UID, container->pod_uid,
                container->pod[0] ? ERG_HIDDEN : unseen);
}

static void describe_label(erg_description *description, const erg_container *container,
                           const char *name, const char *slurm, erg_status unseen)
{
    char label[2 * ERG_JOB_NAME_BYTES] = "";
    if (slurm[0])
        snprintf(label, sizeof label, "slurm:%s", slurm);
    else if (container->pod[0])
        snprintf(label, sizeof label, "pod:%s.%s", container->pod, container->pod_namespace);
    else if (container->pod_uid[0])
        snprintf(label, sizeof label, "pod:%s", container->pod_uid);
    else if (name[0])
        snprintf(label, sizeof label, "%s:%s",
                 container->runtime ? runtime_names[container->runtime] : "container", name);
    describe_or(description, ERG_PROCESS_JOB, label, unseen);
}

void erg__describe_job(erg_description *description, const erg_job *job)
{
    const erg_container *container = &job->container;
    char short_id[SHORT_ID_BYTES];
    erg__copy_text(short_id, sizeof short_id, container->id);
    const char *name = container->name[0] ? container->name : short_id;
    const char *slurm = job->slurm.number[0] ? job->slurm.number : job->slurm.sluid;

    erg_status veil = job->veiled ? ERG_HIDDEN : ERG_NONE;
    erg_status unseen = name[0] || container->pod_uid[0] ? ERG_NONE : veil;
    describe_label(description, container, name, slurm, unseen);
    describe_or(description, ERG_PROCESS_CONTAINER, name, veil);
    describe_or(description, ERG_PROCESS_CONTAINER_ID, container->id, veil);
    describe_or(description, ERG_PROCESS_CONTAINER_RUNTIME, runtime_names[container->runtime],
                container->id[0] ? ERG_UNSUPPORTED : veil);
    describe_pod(description, job, unseen);

    unseen = slurm[0] ? ERG_NONE : unseen;
    describe_or(description, ERG_PROCESS_SLURM_JOB, slurm, unseen);
    describe_or(description, ERG_PROCESS_SLURM_STEP, job->slurm.step, unseen);
    describe_or(description, ERG_PROCESS_SLURM_SLUID, job->slurm.sluid, unseen);
}
