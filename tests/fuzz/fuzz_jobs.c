/* What says whose job a process is. Any user can write most of it, so only names of the right
 * shape may come out. */
#include "core/job_parts.h"
#include "fuzz.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "11111111-2222-3333-4444-555555555555"

#define IS_OF(array, characters) (IS_TERMINATED(array) && !(array)[strspn(array, characters)])

static void check_job(const erg_job *job)
{
    const erg_container *container = &job->container;
    CHECK(IS_OF(container->id, ERG_HEX_DIGITS) && strlen(container->id) % strlen(ID) == 0);
    CHECK(IS_OF(container->pod_uid, ERG_HEX_DIGITS "-"));
    CHECK(IS_OF(container->name, ERG_NAME_CHARACTERS));
    CHECK(IS_OF(container->pod, ERG_NAME_CHARACTERS));
    CHECK(IS_OF(container->pod_namespace, ERG_NAME_CHARACTERS));
    CHECK(IS_OF(job->slurm.number, ERG_DIGITS));
    CHECK(IS_OF(job->slurm.sluid, ERG_NAME_CHARACTERS));
    CHECK(IS_OF(job->slurm.step, ERG_NAME_CHARACTERS "+"));

    erg_description description = {0};
    erg__describe_job(&description, job);
    for (int id = ERG_PROCESS_JOB; id <= ERG_PROCESS_SLURM_SLUID; id++) {
        erg_value value = erg__described(&description, id);
        CHECK(value.status != ERG_UNREAD && (!erg__known(value) || is_printable(value.text)));
    }
    erg__buffer_free(&description.texts);
}

static bool run_cgroup(char *text, size_t length)
{
    (void)length;
    erg_job job;
    erg__job_from_cgroup(text, &job);
    check_job(&job);
    CHECK(strstr(text, job.container.id) && strstr(text, job.slurm.number));
    return *job.container.id || *job.container.pod_uid || *job.slurm.number || *job.slurm.sluid;
}

static bool run_mounts(char *text, size_t length)
{
    (void)length;
    erg_job job = {0};
    erg__container_from_mounts(text, &job.container);
    check_job(&job);
    return *job.container.id || *job.container.pod_uid;
}

static bool run_job_names(char *text, size_t length)
{
    erg_job job = {.container = {.id = ID, .pod_uid = UID}};
    erg__container_from_docker(text, &job.container);
    erg__container_from_podman(text, &job.container);
    erg__container_from_log(text, &job.container);
    erg__container_from_pod_log(text, &job.container);
    erg__slurm_from_title(text, &job.slurm);
    erg__slurm_from_environment(text, length, &job.slurm);
    check_job(&job);
    /* Nothing that speaks of another container names ours. */
    CHECK(!*job.container.name || strstr(text, ID));
    CHECK(!*job.container.pod || strstr(text, ID) || strstr(text, UID));
    return *job.container.name || *job.container.pod || *job.slurm.number;
}

const fuzz_target job_targets[] = {
    {"cgroup", run_cgroup,
     SEEDS(SEED("0::/system.slice/docker-" ID ".scope\n"),
           SEED("12:cpu,cpuacct:/kubepods/burstable/pod" UID "/" ID "\n1:name=systemd:/\n"),
           SEED("0::/kubepods.slice/kubepods-pod11111111_2222_3333_4444_555555555555.slice"
                ":cri-containerd:" ID "\n"),
           SEED("0::/user.slice/user-1000.slice/libpod-" ID ".scope/container\n"),
           SEED("4:memory:/slurm/uid_1000/job_4812/step_batch/task_0\n"),
           SEED("0::/../slurmstepd.scope/s5K1KKYAYG5D00/step_0/user\n")),
     .brief_runs = 4000},
    {"mountinfo", run_mounts,
     SEEDS(SEED("1 2 8:1 /var/lib/docker/containers/" ID "/hostname /etc/hostname rw - ext4 x\n"),
           SEED("1 2 0:5 /overlay-containers/" ID "/userdata/.containerenv /run/.containerenv r\n"),
           SEED("1 2 8:1 /pods/" UID "/etc-hosts /etc/hosts rw\n"
                "3 2 8:1 /pods/" UID "/containers/train/0a1b /dev/termination-log rw\n")),
     .brief_runs = 4000},
    {"job_names", run_job_names,
     SEEDS(SEED("{\"State\":{\"Pid\":7},\"ID\":\"" ID "\",\"Name\":\"/web_1\"}"),
           SEED("[{\"id\":\"b\"},{\"id\":\"" ID "\",\"names\":[\"train\"]}]"),
           SEED("pod-0_team_train-" ID ".log"), SEED("team_pod-0_" UID),
           SEED("slurmstepd: [4812.batch]"), SEED("A=1\0SLURM_JOB_ID=4812\0B=2\0")),
     .brief_runs = 4000},
    {0},
};
