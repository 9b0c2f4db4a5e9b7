/* Names come only from text that is whole and speaks of the very container. */
#include "core/job.h"
#include "testing.h"

#include <stdlib.h>
#include <string.h>

#define A "aaaaaaaaaaaa0123456789abcdef0123456789abcdef0123456789abcdef0123"
#define B "bbbbbbbbbbbb0123456789abcdef0123456789abcdef0123456789abcdef0123"
#define UID "5d0c7a42-91be-4f63-a8d5-2e7b30c9f416"
#define MOUNT(source, target) "601 500 8:1 " source " " target " rw - ext4 /dev/sda1 rw\n"

typedef void (*parser)(const char *, erg_container *);

static const char docker[] = "{\"State\":{\"Running\":true,\"Pid\":-1.5e3},\"ID\":\"" A
                             "\",\"Args\":[\"\\\"Name\\\":}]\\\\\"],"
                             "\"MountPoints\":{\"/v\":{\"Name\":\"volume\",\"ID\":null}}, \"Name\" "
                             ": \"/lab_1\",\"OS\":\"\"}";
static const char podman[] =
    "[{\"id\":\"" B "\",\"names\":[\"other\"],\"metadata\":\"{\\\"id\\\":\\\"" A "\\\"}\"},\n"
    " {\"names\":[\"mine\",\"alias\"],\"id\":\"" A "\",\"flags\":{}}]";

static erg_container parsed;

static const char *name_from(parser parse, const char *text)
{
    parsed = (erg_container){.id = A, .pod_uid = UID};
    parse(text, &parsed);
    return parsed.name;
}

TEST(stores_give_this_containers_name)
{
    assert_string_equal(name_from(erg__container_from_docker, docker), "lab_1");
    assert_int_equal(parsed.runtime, ERG_DOCKER);
    assert_string_equal(name_from(erg__container_from_podman, podman), "mine");

    static const char *const refused[] = {
        "{\"ID\":\"" B "\",\"Name\":\"/other\"}",
        "{\"Name\":\"/nobodys\"}",
        "{\"ID\":\"" A "\",\"Config\":{\"Name\":\"/inner\"}}",
        "{\"ID\":\"" A "\",\"Name\":\"/a\\u001b[2J\"}",
        "{\"ID\":\"" A "\",\"Name\":\"/two words\"}",
        "{\"ID\":\"" A "\",\"Name\":7}",
        "{\"ID\":\"" A "\",\"Name\":\"/lab\"]",
        "{\"ID\":\"" A "\",\"Name\":\"/lab\"}{",
        "{\"ID\":\"" A "\",\"Name\":\"/" A A A A "\"}",
        "[{\"id\":\"" A "\",\"names\":[]},{\"id\":\"" B "\",\"names\":[\"next\"]}]",
        "[{\"id\":\"" A "\"},{\"names\":[\"next\"]}]",
    };
    for (size_t i = 0; i < ERG_LENGTH(refused); i++) {
        assert_string_equal(name_from(erg__container_from_docker, refused[i]), "");
        assert_string_equal(name_from(erg__container_from_podman, refused[i]), "");
    }
}

static void damage(parser parse, const char *whole, const char *stranger)
{
    uint64_t seed = 5;
    for (size_t length = 0; length < strlen(whole); length++) {
        char *text = calloc(length + 1, 1);
        assert_non_null(text);
        assert_string_equal(name_from(parse, memcpy(text, whole, length)), "");
        free(text);
    }
    for (int round = 0; round < 5000; round++) {
        char text[512];
        memcpy(text, whole, strlen(whole) + 1);
        text[random_below(&seed, (uint32_t)strlen(whole))] =
            "{}[]\",:\\ x"[random_below(&seed, 10)];
        assert_string_not_equal(name_from(parse, text), stranger);
    }
}

TEST(a_cut_file_gives_no_name_and_a_damaged_one_no_strangers)
{
    damage(erg__container_from_docker, docker, "volume");
    damage(erg__container_from_podman, podman, "other");

    static char deep[100000];
    memset(deep, '[', sizeof deep - 1);
    assert_string_equal(name_from(erg__container_from_podman, deep), "");
}

TEST(the_kubelets_logs_name_pods)
{
    assert_string_equal(name_from(erg__container_from_log, "chat-0_prod_web-ui-" A ".log"),
                        "web-ui");
    assert_string_equal(parsed.pod, "chat-0");
    assert_string_equal(parsed.pod_namespace, "prod");
    assert_string_equal(name_from(erg__container_from_log, "chat-0_prod_web-" B ".log"), "");
    name_from(erg__container_from_log, "chat-0_web-" A ".log");
    assert_string_equal(parsed.pod, "");

    name_from(erg__container_from_pod_log, "prod_chat-0_" UID);
    assert_string_equal(parsed.pod, "chat-0");
    assert_string_equal(parsed.pod_namespace, "prod");
    name_from(erg__container_from_pod_log, "prod_chat-0_1" UID);
    assert_string_equal(parsed.pod, "");
}

TEST(mounts_name_a_container_but_not_a_volume_or_a_sandbox)
{
    name_from(erg__container_from_mounts,
              MOUNT("/docker/containers/" B "/hostname", "/etc/hostname")
                  MOUNT("/docker/containers/" A "/hostname", "/peek"));
    assert_string_equal(parsed.id, B);
    assert_int_equal(parsed.runtime, ERG_DOCKER);

    name_from(erg__container_from_mounts,
              MOUNT("/overlay-containers/" A "/userdata/hostname", "/etc/hostname")
                  MOUNT("/overlay-containers/" B "/userdata/.containerenv", "/run/.containerenv"));
    assert_string_equal(parsed.id, B);
    assert_int_equal(parsed.runtime, ERG_PODMAN);

    name_from(erg__container_from_mounts,
              MOUNT("/kubelet/pods/" UID "/containers/server/0f3c1a2b", "/dev/termination-log")
                  MOUNT("/docker/containers/" B "/hostname", "/etc/hostname"));
    assert_string_equal(parsed.id, "");
    assert_string_equal(parsed.pod_uid, UID);
    assert_string_equal(parsed.name, "server");
}

#define NUMBER_FROM(variables) number_from(variables, sizeof(variables) - 1)

static const char *number_from(const char *variables, size_t length)
{
    static erg_slurm_job job;
    job = (erg_slurm_job){.sluid = "sEKNKTV3WPV500"};
    erg__slurm_from_environment(variables, length, &job);
    return job.number;
}

TEST(a_slurm_jobs_number_is_whole_and_its_own)
{
    assert_string_equal(NUMBER_FROM("A=1\0SLURM_JOB_ID=42\0"), "42");
    assert_string_equal(NUMBER_FROM("SLURM_JOB_ID=42\0SLURM_JOB_SLUID=sEKNKTV3WPV500\0"), "42");
    assert_string_equal(NUMBER_FROM("SLURM_JOB_ID=42\0SLURM_JOB_SLUID=sEKNKTV3WPV600\0"), "");
    assert_string_equal(NUMBER_FROM("A=1\0SLURM_JOB_ID=4"), "");
    assert_string_equal(NUMBER_FROM("MY_SLURM_JOB_ID=42\0A=SLURM_JOB_ID=42\0"), "");
    assert_string_equal(NUMBER_FROM("SLURM_JOB_ID=42;x\0"), "");
    assert_string_equal(NUMBER_FROM(""), "");

    erg_slurm_job job = {.number = ""};
    erg__slurm_from_title("slurmstepd: [48", &job);
    erg__slurm_from_title("slurmstepd: [sEKNKTV3WPV500.0]", &job);
    assert_string_equal(job.number, "");
    erg__slurm_from_title("slurmstepd: [4812.batch]", &job);
    assert_string_equal(job.number, "4812");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stores_give_this_containers_name),
        cmocka_unit_test(a_cut_file_gives_no_name_and_a_damaged_one_no_strangers),
        cmocka_unit_test(the_kubelets_logs_name_pods),
        cmocka_unit_test(mounts_name_a_container_but_not_a_volume_or_a_sandbox),
        cmocka_unit_test(a_slurm_jobs_number_is_whole_and_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
