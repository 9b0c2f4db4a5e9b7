/* Monitors on demand, frames in bulk and selections, through the public header, on the demo. */
#include "os/os.h"
#include "testing.h"

#include <ergtop.h>
#include <string.h>

enum { PATIENCE_MS = 30000, THREADS = 4, ROUNDS = 50 };

static const char *const on_demand[] = {"demo", "on-demand", "fields=time", NULL};

typedef struct {
    erg_monitor *monitor;
    const char *key;
    int good_frames;
} asker;

static void ask(void *argument)
{
    asker *self = argument;
    uint64_t seen = 0;
    for (int i = 0; i < ROUNDS; i++) {
        const erg_frame *frame;
        double number;
        erg_monitor_sample(self->monitor, 0, self->key, PATIENCE_MS, &frame, NULL, 0);
        self->good_frames += erg_frame_sequence(frame) > seen &&
                             erg_frame_number(frame, "gpus", 0, self->key, &number) == ERG_OK;
        seen = erg_frame_sequence(frame);
        erg_frame_release(frame);
    }
}

TEST(each_of_several_threads_gets_new_frames_with_its_own_fields)
{
    static const char *const keys[] = {"temperature_c", "sm_clock_mhz", "pcie_width", "power_w"};
    erg_monitor *monitor = erg_monitor_open(on_demand, NULL, 0);
    uv_thread_t threads[THREADS];
    asker askers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        askers[i] = (asker){monitor, keys[i], 0};
        assert_true(erg__os_thread_start(&threads[i], ask, &askers[i]));
    }
    for (int i = 0; i < THREADS; i++)
        uv_thread_join(&threads[i]);
    erg_monitor_close(monitor);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(askers[i].good_frames, ROUNDS);
}

TEST(a_frame_comes_only_when_asked_for_and_then_as_json_or_in_cudas_order)
{
    erg_monitor *monitor = erg_monitor_open(on_demand, NULL, 0);
    const erg_frame *frame;
    char why[200];
    assert_int_equal(erg_monitor_next(monitor, 0, 100, &frame), ERG_TOO_SOON);
    assert_int_equal(erg_monitor_sample(monitor, 0, "nam", -1, &frame, why, sizeof why),
                     ERG_INVALID);
    assert_non_null(strstr(why, "'name'"));
    assert_int_equal(erg_monitor_sample(monitor, 0, "gpus,instances", -1, &frame, NULL, 0), ERG_OK);
    erg_monitor_close(monitor);

    const char *text;
    assert_int_equal(erg_frame_json(frame, "nam", &text), ERG_INVALID);
    assert_null(text);
    assert_int_equal(erg_frame_json(frame, "gpus.index", &text), ERG_OK);
    assert_non_null(strstr(text, "\"gpus\":[{\"index\":0,\"missing\":{}},"));
    erg_text_release(text);

    int gpu, instance;
    size_t count;
    assert_int_equal(erg_frame_cuda_devices(frame, "2,0,99", "PCI_BUS_ID", &gpu, &instance, 1,
                                            &count, why, sizeof why),
                     ERG_OK);
    assert_true(count == 2 && gpu == 2 && instance == -1);
    assert_non_null(strstr(why, "99"));
    erg_frame_release(frame);
}

TEST(a_selection_names_its_devices_or_its_mistake)
{
    char why[2000];
    assert_null(erg_select_open((const char *[]){"cout=1", NULL}, why, sizeof why));
    assert_string_equal(why, "'cout' is not an option; the nearest is 'count'");
    assert_null(erg_select_open((const char *[]){"among=1:", NULL}, NULL, 0));

    const char *options[] = {"demo", "among=7", "count=2", "ignore-reservations", NULL}, *uuid;
    erg_select *select = erg_select_open(options, NULL, 0);
    int gpu, instance;
    assert_int_equal(erg_select_wait(select, -1, why, sizeof why), ERG_NONE);
    assert_non_null(strstr(why, "GPU 7 qualifies"));
    assert_int_equal(erg_select_device(select, 0, &gpu, &instance, &uuid), ERG_OK);
    assert_true(gpu == 7 && instance == -1 && strncmp(uuid, "GPU-", 4) == 0);
    assert_int_equal(erg_select_device(select, 1, &gpu, &instance, &uuid), ERG_NONE);
    erg_select_close(select);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_of_several_threads_gets_new_frames_with_its_own_fields),
        cmocka_unit_test(a_frame_comes_only_when_asked_for_and_then_as_json_or_in_cudas_order),
        cmocka_unit_test(a_selection_names_its_devices_or_its_mistake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
