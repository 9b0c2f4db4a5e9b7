/* Finding a job in the paths of a process's cgroups. */
#include "core/job_parts.h"
#include "core/parse.h"

/* A runtime puts its word before the id, as in docker-ID.scope, or above it, as in /docker/ID. The
 * monitors in crio-conmon-ID and libpod-conmon-ID match none: they are not in the container. */
static const struct {
    const char *word;
    erg_runtime runtime;
} runtimes[] = {
    {"docker", ERG_DOCKER},      {"cri-containerd", ERG_CONTAINERD},
    {"nerdctl", ERG_CONTAINERD}, {"crio", ERG_CRIO},
    {"libpod", ERG_PODMAN},      {"libpod-payload", ERG_PODMAN},
};

bool erg__container_set_id(erg_container *container, erg_slice id, erg_runtime runtime)
{
    if (id.length != ERG_CONTAINER_ID_LENGTH ||
        !erg__slice_copy(id, ERG_HEX_DIGITS, container->id, sizeof container->id))
        return false;
    container->runtime = runtime;
    return true;
}

/* A static pod has a hash of 32 digits in place of a UUID, and systemd spells '-' as '_'. */
bool erg__container_set_pod_uid(erg_container *container, erg_slice uid)
{
    char text[sizeof container->pod_uid] = "";
    if ((uid.length != 32 && uid.length != 36) ||
        !erg__slice_copy(uid, ERG_HEX_DIGITS "-_", text, sizeof text))
        return false;
    for (size_t i = 0; i < uid.length; i++) {
        bool dash = uid.length == 36 && (i == 8 || i == 13 || i == 18 || i == 23);
        if (dash != (text[i] == '-' || text[i] == '_'))
            return false;
        if (dash)
            text[i] = '-';
    }
    memcpy(container->pod_uid, text, sizeof text);
    return true;
}

static bool find_container(erg_slice above, erg_slice part, erg_container *container)
{
    erg__slice_trim(&part, ".scope");
    if (part.length < ERG_CONTAINER_ID_LENGTH)
        return false;
    erg_slice id = erg__slice_last(&part, '-');
    for (size_t i = 0; i < ERG_LENGTH(runtimes); i++)
        if (erg__slice_is(part.length > 0 ? part : above, runtimes[i].word))
            return erg__container_set_id(container, id, runtimes[i].runtime);
    /* What lies directly under Podman's parent is one of its pods. */
    return part.length == 0 && !erg__slice_is(above, "libpod_parent") &&
           erg__container_set_id(container, id, ERG_SOME_RUNTIME);
}

static bool find_pod(erg_slice part, erg_container *container)
{
    bool is_slice = erg__slice_trim(&part, ".slice");
    do {
        erg_slice uid = part;
        if (erg__slice_skip(&uid, "pod") && erg__container_set_pod_uid(container, uid))
            return true;
        erg__slice_next(&part, '-');
    } while (is_slice && part.length > 0);
    return false;
}

/* `below` is the rest of the path. Where a namespace has cut off Slurm's own cgroup, it takes a
 * step to show that the job is Slurm's. */
static void find_slurm(erg_slice above, erg_slice part, erg_slice below, erg_slurm_job *into)
{
    erg_slice step = erg__slice_next(&below, '/'), uid = above;
    bool has_step = erg__slice_skip(&step, "step_");
    if (!erg__slice_trim(&above, "slurmstepd.scope") &&
        !(erg__slice_skip(&uid, "uid_") && erg__slice_is_of(uid, ERG_DIGITS)) &&
        !(has_step && erg__slice_is(above, "..")))
        return;

    erg_slurm_job job = {.number = ""};
    if (erg__slice_skip(&part, "job_"))
        erg__slice_copy(part, ERG_DIGITS, job.number, sizeof job.number);
    else if (part.length == sizeof job.sluid - 1 && part.text[0] == 's')
        erg__slice_copy(part, "s" ERG_DIGITS "ABCDEFGHJKMNPQRSTVWXYZ", job.sluid, sizeof job.sluid);
    if (has_step)
        erg__slice_copy(step, ERG_NAME_CHARACTERS "+", job.step, sizeof job.step);
    /* In version 1, some controllers stop at the job. */
    if ((job.number[0] || job.sluid[0]) && (job.step[0] || !into->step[0]))
        *into = job;
}

static void find_session(erg_slice part, uint32_t *session_uid)
{
    char digits[11];
    uint64_t uid;
    if (erg__slice_skip(&part, "user-") && erg__slice_trim(&part, ".slice") &&
        erg__slice_copy(part, ERG_DIGITS, digits, sizeof digits) &&
        erg__parse_unsigned(digits, &uid) && uid <= UINT32_MAX)
        *session_uid = (uint32_t)uid;
}

/* Later parts are further in, and replace earlier ones. Returns how many pods and containers it
 * passed. Without systemd's help, containerd joins the last parts with colons. */
static int follow_path(erg_slice path, erg_container *container, erg_job *job)
{
    int depth = 0;
    for (erg_slice above = erg__slice(""); path.length > 0;) {
        erg_slice folder = erg__slice_next(&path, '/');
        find_slurm(above, folder, path, &job->slurm);
        find_session(folder, &job->session_uid);
        job->outside = job->outside || erg__slice_is(folder, "..");
        while (folder.length > 0) {
            erg_slice part = erg__slice_next(&folder, ':');
            if (find_pod(part, container)) {
                container->id[0] = '\0'; /* that was the node, itself a container */
                container->runtime = ERG_SOME_RUNTIME;
                depth++;
            }
            depth += find_container(above, part, container);
            above = part;
        }
    }
    return depth;
}

void erg__job_from_cgroup(const char *text, erg_job *job)
{
    *job = (erg_job){.outside = false};
    int deepest = 0;
    for (erg_slice rest = erg__slice(text); rest.length > 0;) {
        erg_slice line = erg__slice_next(&rest, '\n');
        erg__slice_next(&line, ':');
        erg__slice_next(&line, ':');
        if (line.length <= 1)
            continue;
        erg_container container = {.denied = false};
        int depth = follow_path(line, &container, job);
        if (depth > deepest) {
            deepest = depth;
            job->container = container;
        }
    }
}
