/* From the text of a cgroup file to the metrics of a job. */
#include "core/job.h"
#include "testing.h"

#include <stdio.h>
#include <string.h>

#define A "aaaaaaaaaaaa0123456789abcdef0123456789abcdef0123456789abcdef0123"
#define B "bbbbbbbbbbbb0123456789abcdef0123456789abcdef0123456789abcdef0123"
#define UID "5d0c7a42-91be-4f63-a8d5-2e7b30c9f416"
#define UID_ "5d0c7a42_91be_4f63_a8d5_2e7b30c9f416"
#define HASH "0123456789abcdef0123456789abcdef"
#define SLUID "sEKNKTV3WPV500"
#define SESSION "0::/user.slice/user-1000.slice/user@1000.service"
#define STEPD "0::/system.slice/slurmstepd.scope"

/* Each expects "runtime id pod-uid job step sluid", with ids cut to a letter and '-' for none. */
static const struct {
    const char *text, *expected;
} cases[] = {
    {"", "- - - - - -"},
    {"0::/\n", "- - - - - -"},
    {"0::/system.slice/docker.service\n", "- - - - - -"},
    {"0::/system.slice/docker-" A ".scope\n", "docker a - - - -"},
    {"0::/docker/" A, "docker a - - - -"},
    {"0::/system.slice/docker-" A ".scope/init.scope\n", "docker a - - - -"},
    {"4:cpu,cpuacct:/docker/" A "\n1:name=systemd:/docker/" A "\n0::/\n", "docker a - - - -"},
    {"5:rdma:/\n4:pids:/docker/" A "\n0::/system.slice/containerd.service\n", "docker a - - - -"},
    {"4:pids:/system.slice/containerd.service/system.slice:docker:" A, "docker a - - - -"},
    {SESSION "/user.slice/docker-" A ".scope\n", "docker a - - - -"},
    {"0::/docker/" A "/docker/" B "\n", "docker b - - - -"},
    {"1:name=systemd:/docker/" A "\n4:pids:/docker/" A "/docker/" B, "docker b - - - -"},
    {"0::/system.slice/nerdctl-" A ".scope\n", "containerd a - - - -"},
    {"0::/my-parent/" A "\n", "? a - - - -"},
    {"0::/docker/" A "0\n", "- - - - - -"},
    {"0::/docker/aaaaaaaaaaaa\n", "- - - - - -"},
    {"0::/system.slice/backup-" A ".service\n", "- - - - - -"},
    {"0::/system.slice/run-" A ".scope\n", "- - - - - -"},

    {"0::/machine.slice/libpod-" A ".scope/container\n", "podman a - - - -"},
    {SESSION "/user.slice/libpod-" A ".scope\n", "podman a - - - -"},
    {"0::/system.slice/web.service/libpod-payload-" A "\n", "podman a - - - -"},
    {"0::/machine.slice/machine-libpod_pod_" B ".slice/libpod-" A ".scope", "podman a - - - -"},
    {"3:pids:/libpod_parent/" B "/libpod-" A "\n", "podman a - - - -"},
    {"3:pids:/libpod_parent/" B "/conmon\n", "- - - - - -"},
    {"0::/machine.slice/libpod-conmon-" A ".scope\n", "- - - - - -"},

    {"3:pids:/kubepods/burstable/pod" UID "/" A "\n", "? a " UID " - - -"},
    {"0::/kubepods.slice/kubepods-pod" UID ".slice/docker-" A ".scope", "docker a " UID " - - -"},
    {"0::/kubepods/pod" HASH "/crio-" A "\n", "cri-o a " HASH " - - -"},
    {"0::/kubepods.slice/kubepods-pod" UID_ ".slice/cri-containerd-" A ".scope\n",
     "containerd a " UID " - - -"},
    {"3:pids:/system.slice/containerd.service/kubepods-burstable-pod" UID_
     ".slice:cri-containerd:" A,
     "containerd a " UID " - - -"},
    {"0::/kubepods.slice/kubepods-pod" UID_ ".slice/crio-conmon-" A ".scope", "- - " UID " - - -"},
    {"0::/docker/" B "/kubelet/kubepods/pod" UID "/" A, "? a " UID " - - -"},
    {"0::/docker/" B "/kubelet/kubepods/pod" UID, "- - " UID " - - -"},
    {"0::/kubepods/pod" UID "/" A "/docker/" B, "docker b " UID " - - -"},
    {"0::/kubepods/pod5d0c7a42-91be-4f63-a8d52-e7b30c9f416", "- - - - - -"},

    {"0::/../docker-" A ".scope\n", "docker a - - - -"},
    {"0::/../" A "\n", "? a - - - -"},
    {"0::/../../pod" UID "/" A "\n", "? a " UID " - - -"},
    {"0::/../../user.slice/user-1000.slice/session-2.scope\n", "- - - - - -"},

    {"6:freezer:/slurm/uid_1000/job_42/step_batch\n2:cpu:/slurm/uid_1000/job_42\n",
     "- - - 42 batch -"},
    {"6:memory:/slurm_n01/uid_1000/job_42/step_0+1/task_3\n", "- - - 42 0+1 -"},
    {STEPD "/job_4294967295/step_extern/user/task_special\n", "- - - 4294967295 extern -"},
    {"0::/system.slice/n01_slurmstepd.scope/job_42/step_0/user/task_0\n", "- - - 42 0 -"},
    {STEPD "/" SLUID "/step_0/user/task_0\n", "- - - " SLUID " 0 " SLUID},
    {STEPD "/job_42/step_0/user/task_0/libpod-" A, "podman a - 42 0 -"},
    {"0::/../../../../job_43/step_1/user/task_0\n", "- - - 43 1 -"},
    {STEPD "/system\n", "- - - - - -"},
    {STEPD "/job_42x/step_0\n", "- - - - - -"},
    {STEPD "/job_123456789012/step_0\n", "- - - - - -"},
    {"0::/ci/job_42/step_0\n", "- - - - - -"},
};

static erg_description description;

static const char *word(int id)
{
    erg_value value = erg__described(&description, id);
    return erg__known(value) ? value.text : value.status == ERG_NONE ? "-" : "?";
}

static void describe(const erg_job *job)
{
    erg__description_clear(&description, ERG_UNREAD);
    erg__describe_job(&description, job);
}

static const char *summary(const char *text)
{
    static char line[256];
    erg_job job;
    erg__job_from_cgroup(text, &job);
    describe(&job);
    snprintf(line, sizeof line, "%s %.1s %s %s %s %s", word(ERG_PROCESS_CONTAINER_RUNTIME),
             word(ERG_PROCESS_CONTAINER_ID), word(ERG_PROCESS_POD_UID), word(ERG_PROCESS_SLURM_JOB),
             word(ERG_PROCESS_SLURM_STEP), word(ERG_PROCESS_SLURM_SLUID));
    return line;
}

TEST(each_layout_gives_its_job)
{
    for (size_t i = 0; i < ERG_LENGTH(cases); i++)
        if (strcmp(summary(cases[i].text), cases[i].expected) != 0)
            fail_msg("%s gave '%s', not '%s'", cases[i].text, summary(cases[i].text),
                     cases[i].expected);
}

TEST(a_rootless_container_has_its_sessions_user)
{
    erg_job job;
    erg__job_from_cgroup(SESSION "/user.slice/libpod-" A ".scope\n", &job);
    assert_int_equal(job.session_uid, 1000);
}

TEST(the_label_is_the_outermost_owner)
{
    erg_job job = {.container = {.id = A}};
    describe(&job);
    assert_string_equal(word(ERG_PROCESS_JOB), "container:aaaaaaaaaaaa");
    job.container = (erg_container){ERG_CRIO, A, "server", UID, .denied = true};
    describe(&job);
    assert_string_equal(word(ERG_PROCESS_JOB), "pod:" UID);
    assert_string_equal(word(ERG_PROCESS_POD), UID);
    assert_int_equal(erg__described(&description, ERG_PROCESS_POD_NAMESPACE).status, ERG_DENIED);
    job.slurm = (erg_slurm_job){.number = "42", .sluid = SLUID};
    describe(&job);
    assert_string_equal(word(ERG_PROCESS_JOB), "slurm:42");
    assert_string_equal(word(ERG_PROCESS_CONTAINER), "server");
}

TEST(what_a_namespace_cuts_off_is_hidden_and_not_none)
{
    describe(&(erg_job){.veiled = true});
    for (int id = ERG_PROCESS_JOB; id <= ERG_PROCESS_SLURM_SLUID; id++)
        assert_int_equal(erg__described(&description, id).status, ERG_HIDDEN);
    assert_string_equal(summary("0::/../crio-" A ".scope\n"), "cri-o a ? - - -");
}

static void expect_from(const char *text, const char *found, size_t length)
{
    if (found[0] && (!strstr(text, found) || (length && strlen(found) != length)))
        fail_msg("'%s' is not in %s", found, text);
}

/* Cases are cut, spliced and damaged. The text lies at the end of its memory, for the sanitizer. */
TEST(whatever_is_found_is_whole_and_in_the_text)
{
    uint64_t seed = 3;
    int found = 0;
    for (int round = 0; round < 20000; round++) {
        char memory[1024], spliced[sizeof memory];
        const char *first = cases[random_below(&seed, ERG_LENGTH(cases))].text;
        const char *second = cases[random_below(&seed, ERG_LENGTH(cases))].text;
        int length = snprintf(spliced, sizeof spliced, "%.*s%s", (int)random_below(&seed, 200),
                              first, second + random_below(&seed, (uint32_t)strlen(second) + 1));
        if (length > 0 && random_below(&seed, 2))
            spliced[random_below(&seed, (uint32_t)length)] = (char)(1 + random_below(&seed, 255));
        const char *text = memcpy(memory + sizeof memory - length - 1, spliced, (size_t)length + 1);

        erg_job job;
        erg__job_from_cgroup(text, &job);
        expect_from(text, job.container.id, 64);
        expect_from(text, job.slurm.number, 0);
        expect_from(text, job.slurm.sluid, 14);
        expect_from(text, job.slurm.step, 0);
        describe(&job);
        bool any = job.container.id[0] || job.container.pod_uid[0] || job.slurm.number[0] ||
                   job.slurm.sluid[0];
        assert_int_equal(erg__described(&description, ERG_PROCESS_JOB).status,
                         any ? ERG_OK : ERG_NONE);
        found += any;
    }
    assert_in_range(found, 5000, 19000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_layout_gives_its_job),
        cmocka_unit_test(a_rootless_container_has_its_sessions_user),
        cmocka_unit_test(the_label_is_the_outermost_owner),
        cmocka_unit_test(what_a_namespace_cuts_off_is_hidden_and_not_none),
        cmocka_unit_test(whatever_is_found_is_whole_and_in_the_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
