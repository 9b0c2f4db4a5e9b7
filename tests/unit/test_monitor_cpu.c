/* The thread behind CPU energy. */
#include "os/energy.h"
#include "sources/cpu.h"
#include "testing.h"

#include <stdio.h>

#define PATIENCE_NS (30 * ERG_NS_PER_S)

static const char *const folders[] = {"class", "class/powercap", "class/powercap/intel-rapl:0"};
static const char *const files[] = {"name", "max_energy_range_uj", "energy_uj"};

static void path_of(char path[1200], const char *root, const char *folder, const char *file)
{
    snprintf(path, 1200, "%s/%s%s%s", root, folder, *file ? "/" : "", file);
}

static void put(const char *root, const char *file, const char *text)
{
    char draft[1200], path[1200];
    path_of(draft, root, folders[2], "draft");
    path_of(path, root, folders[2], file);
    FILE *stream = fopen(draft, "w");
    assert_non_null(stream);
    assert_true(fputs(text, stream) >= 0 && fclose(stream) == 0 && rename(draft, path) == 0);
}

static void make_tree(char root[1024])
{
    char path[1200];
    uv_fs_t request;
    assert_int_equal(uv_fs_mkdtemp(NULL, &request, "sysfs-XXXXXX", NULL), 0);
    snprintf(root, 1024, "%s", request.path);
    uv_fs_req_cleanup(&request);
    for (size_t i = 0; i < ERG_LENGTH(folders); i++) {
        path_of(path, root, folders[i], "");
        assert_int_equal(uv_fs_mkdir(NULL, &request, path, 0700, NULL), 0);
    }
    put(root, "name", "package-0\n");
    put(root, "max_energy_range_uj", "1000\n");
    put(root, "energy_uj", "0\n");
}

static void remove_tree(const char *root)
{
    char path[1200];
    for (size_t i = 0; i < ERG_LENGTH(files) + ERG_LENGTH(folders); i++) {
        path_of(path, root, folders[i < 3 ? 2 : 5 - i], i < 3 ? files[i] : "");
        assert_int_equal(remove(path), 0);
    }
    assert_int_equal(remove(root), 0);
}

TEST(the_caller_and_the_thread_share_one_count)
{
    if (erg__os_platform() == ERG_WINDOWS)
        skip(); /* its file names cannot hold a colon */
    char root[1024], text[32];
    make_tree(root);
    erg_cpu_energy *energy = erg__cpu_energy_open(&(erg_system){ERG_LINUX, .sysfs = root});
    erg_cpu_sample sample;
    erg__cpu_energy_read(energy, &sample);
    assert_false(erg__cpu_energy_is_settling(energy));
    for (unsigned uj = 700; uj <= 7000; uj += 700) {
        snprintf(text, sizeof text, "%u\n", uj % 1000);
        put(root, "energy_uj", text);
        uv_sleep(uj % 3 * 20); /* so that sometimes the thread reads first */
        erg__cpu_energy_read(energy, &sample);
        assert_int_equal(sample.packages[0].energy_uj.status, ERG_OK);
        assert_int_equal(sample.packages[0].energy_uj.count, uj);
    }
    erg__cpu_energy_close(energy);
    remove_tree(root);
}

TEST(a_slow_sensor_can_be_closed_at_any_moment)
{
    for (int reads = 0; reads < 20; reads++) {
        erg_cpu_energy *energy = erg__cpu_energy_open(&(erg_system){.platform = ERG_WINDOWS});
        erg_cpu_sample sample;
        for (int i = 0; i < reads; i++)
            erg__cpu_energy_read(energy, &sample);
        if (reads % 2) {
            assert_true(erg__cpu_energy_wait(energy, PATIENCE_NS));
            assert_false(erg__cpu_energy_is_settling(energy));
            erg__cpu_energy_read(energy, &sample);
            assert_int_not_equal(sample.notice.status, ERG_TOO_SOON);
        }
        erg__cpu_energy_close(energy);
    }
    erg__cpu_energy_close(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_caller_and_the_thread_share_one_count),
        cmocka_unit_test(a_slow_sensor_can_be_closed_at_any_moment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
