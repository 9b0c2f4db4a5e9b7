/* The names behind a job's ids, from what runtimes, the kubelet and Slurm leave lying about. */
#include "core/job_parts.h"
#include "core/json_scan.h"

#define COPY_NAME(slice, into) erg__slice_copy(slice, ERG_NAME_CHARACTERS, into, sizeof(into))

static bool has_id(const erg_container *container, erg_slice id)
{
    return id.length > 0 && erg__slice_is(id, container->id);
}

void erg__container_from_docker(const char *json, erg_container *container)
{
    const char *config = erg__json_whole(json);
    erg_slice name = erg__json_plain(erg__json_member(config, "Name"));
    erg__slice_skip(&name, "/");
    if (has_id(container, erg__json_plain(erg__json_member(config, "ID"))) &&
        COPY_NAME(name, container->name))
        container->runtime = ERG_DOCKER;
}

void erg__container_from_podman(const char *json, erg_container *container)
{
    for (const char *item = erg__json_first(erg__json_whole(json)); item;
         item = erg__json_next(item))
        if (has_id(container, erg__json_plain(erg__json_member(item, "id"))))
            COPY_NAME(erg__json_plain(erg__json_first(erg__json_member(item, "names"))),
                      container->name);
}

/* POD_NAMESPACE_CONTAINER-ID.log. None of the three may hold a '_'. */
void erg__container_from_log(const char *file_name, erg_container *container)
{
    erg_slice rest = erg__slice(file_name);
    if (!erg__slice_trim(&rest, ".log") || !has_id(container, erg__slice_last(&rest, '-')))
        return;
    erg_container named = *container;
    if (COPY_NAME(erg__slice_next(&rest, '_'), named.pod) &&
        COPY_NAME(erg__slice_next(&rest, '_'), named.pod_namespace) && COPY_NAME(rest, named.name))
        *container = named;
}

/* NAMESPACE_POD_UID */
void erg__container_from_pod_log(const char *folder_name, erg_container *container)
{
    erg_slice rest = erg__slice(folder_name);
    if (!container->pod_uid[0] || !erg__slice_is(erg__slice_last(&rest, '_'), container->pod_uid))
        return;
    erg_container named = *container;
    if (COPY_NAME(erg__slice_next(&rest, '_'), named.pod_namespace) && COPY_NAME(rest, named.pod))
        *container = named;
}

/* The kubelet mounts .../pods/UID/etc-hosts and .../pods/UID/containers/NAME/RANDOM. */
static void find_pod_mount(erg_slice source, erg_slice target, erg_container *container)
{
    erg_slice file = erg__slice_last(&source, '/');
    if (erg__slice_is(target, "/etc/hosts") && erg__slice_is(file, "etc-hosts"))
        erg__container_set_pod_uid(container, erg__slice_last(&source, '/'));
    if (!erg__slice_is(target, "/dev/termination-log"))
        return;
    erg_slice name = erg__slice_last(&source, '/');
    if (erg__slice_is(erg__slice_last(&source, '/'), "containers") &&
        erg__container_set_pod_uid(container, erg__slice_last(&source, '/')))
        COPY_NAME(name, container->name);
}

/* Only at these places: a container may have any other's folder as a volume. */
static void find_container_mount(erg_slice source, erg_slice target, erg_container *container)
{
    if (erg__slice_is(target, "/run/.containerenv") &&
        erg__slice_trim(&source, "/userdata/.containerenv")) {
        erg__container_set_id(container, erg__slice_last(&source, '/'), ERG_PODMAN);
    } else if (erg__slice_is(target, "/etc/hostname") && erg__slice_trim(&source, "/hostname")) {
        erg_slice id = erg__slice_last(&source, '/');
        if (erg__slice_is(erg__slice_last(&source, '/'), "containers"))
            erg__container_set_id(container, id, ERG_DOCKER);
    }
}

void erg__container_from_mounts(const char *text, erg_container *container)
{
    enum { FIELDS_BEFORE_SOURCE = 3 };
    *container = (erg_container){.denied = false};
    for (erg_slice rest = erg__slice(text); rest.length > 0;) {
        erg_slice line = erg__slice_next(&rest, '\n');
        for (int i = 0; i < FIELDS_BEFORE_SOURCE; i++)
            erg__slice_next(&line, ' ');
        erg_slice source = erg__slice_next(&line, ' '), target = erg__slice_next(&line, ' ');
        find_pod_mount(source, target, container);
        find_container_mount(source, target, container);
    }
    /* In a pod those files are the sandbox's, which is another container. */
    if (container->pod_uid[0]) {
        container->id[0] = '\0';
        container->runtime = ERG_SOME_RUNTIME;
    }
}

/* slurmstepd: [4812.batch] */
void erg__slurm_from_title(const char *title, erg_slurm_job *job)
{
    erg_slice rest = erg__slice(title);
    if (!erg__slice_skip(&rest, "slurmstepd: ["))
        return;
    erg_slice number = erg__slice_next(&rest, '.');
    if (rest.length > 0)
        erg__slice_copy(number, ERG_DIGITS, job->number, sizeof job->number);
}

void erg__slurm_from_environment(const char *variables, size_t length, erg_slurm_job *job)
{
    erg_slice rest = {variables, length}, number = erg__slice("");
    erg__slice_last(&rest, '\0'); /* nothing, or a variable that was cut short */
    while (rest.length > 0) {
        erg_slice variable = erg__slice_next(&rest, '\0');
        if (erg__slice_skip(&variable, "SLURM_JOB_ID="))
            number = variable;
        /* Then the variables were inherited from another job. */
        if (erg__slice_skip(&variable, "SLURM_JOB_SLUID=") && !erg__slice_is(variable, job->sluid))
            return;
    }
    erg__slice_copy(number, ERG_DIGITS, job->number, sizeof job->number);
}
