/* A meter's readings and its past, on the demo. Also under ThreadSanitizer. */
#include "os/os.h"
#include "testing.h"

#include <math.h>

static erg_meter *open_demo(const char *first, const char *second)
{
    const char *options[] = {"demo", "gpus=0,1", "interval=0.002", first, second, NULL};
    erg_meter *meter = erg_meter_open(options, NULL, 0);
    assert_non_null(meter);
    return meter;
}

typedef struct {
    erg_meter *meter;
    erg_past *past;
    uv_thread_t thread;
    int wrong;
} asker;

static void ask_often(void *argument)
{
    asker *self = argument;
    for (size_t i = 0; i < 50; i++) {
        double value = 0;
        erg_status status = erg_meter_read(self->meter, "gpus", i % 2, "temperature_c", &value);
        self->wrong += status == ERG_OK ? value < 20 || value > 100 : status != ERG_STALLED;
        erg_past_value(self->past, i % 2, "temperature_c", INFINITY, &value);
        erg_past_energy(self->past, i % 2, -INFINITY, INFINITY, &value, NULL);
        erg_meter_read(self->meter, "cpus", 0, "energy_counter_j", &value);
    }
}

TEST(threads_share_a_meter_and_its_past_outlives_it)
{
    erg_meter *meter = open_demo("record=temperature_c,instant_power_w", "history=4");
    erg_past *past;
    assert_int_equal(erg_meter_past(meter, &past), ERG_OK);
    asker askers[3];
    for (size_t i = 0; i < ERG_LENGTH(askers); i++) {
        askers[i] = (asker){.meter = meter, .past = past};
        assert_int_equal(uv_thread_create(&askers[i].thread, ask_often, &askers[i]), 0);
    }
    for (size_t i = 0; i < ERG_LENGTH(askers); i++) {
        uv_thread_join(&askers[i].thread);
        assert_int_equal(askers[i].wrong, 0);
    }
    erg_meter_close(meter);

    double pair[2], value, joules, estimated_j;
    size_t count;
    assert_int_equal(erg_past_samples(past, 1, "temperature_c", 0, INFINITY, pair, 1, &count),
                     ERG_OK);
    assert_in_range(count, 1, 4);
    assert_int_equal(erg_past_value(past, 1, "temperature_c", pair[0], &value), ERG_OK);
    assert_true(value == pair[1]);
    assert_int_equal(erg_past_energy(past, 0, 0, INFINITY, &joules, &estimated_j), ERG_OK);
    assert_true(joules > 0 && estimated_j <= joules);
    assert_int_equal(erg_past_energy(past, 0, 0, 1, &joules, NULL), ERG_NONE);

    assert_int_equal(erg_past_value(past, 2, "temperature_c", 0, &value), ERG_INVALID);
    assert_int_equal(erg_past_value(past, 0, "memory_power_w", 0, &value), ERG_INVALID);
    assert_int_equal(erg_past_value(past, 0, "temperature_c", NAN, &value), ERG_INVALID);
    assert_int_equal(erg_past_samples(past, 0, NULL, 0, 1, NULL, 0, &count), ERG_INVALID);
    erg_past_release(past);
}

TEST(a_meter_that_does_not_poll_has_readings_but_no_energy)
{
    erg_meter *meter = open_demo("polling=off", NULL);
    erg_window *window;
    const erg_result *result;
    erg_past *past;
    double value;
    assert_int_equal(erg_window_begin(meter, &window), ERG_OK);
    assert_int_equal(erg_meter_read(meter, "gpus", 0, "average_power_w", &value), ERG_OK);
    assert_int_equal(erg_meter_read(meter, "gpus", 0, "memory_power_w", &value), ERG_UNSUPPORTED);
    assert_int_equal(erg_meter_read(meter, "gpus", 0, "name", &value), ERG_INVALID);
    assert_int_equal(erg_meter_read(meter, "gpus", 2, "temperature_c", &value), ERG_INVALID);
    assert_int_equal(erg_meter_read(meter, "total", 0, "energy_counter_j", &value), ERG_INVALID);
    assert_int_equal(erg_meter_past(meter, &past), ERG_INVALID);
    erg_window_end(window);
    assert_int_equal(erg_window_result(window, -1, &result), ERG_OK);
    assert_int_equal(erg_result_number(result, "total", 0, "energy_j", &value), ERG_UNSUPPORTED);
    erg_result_release(result);
    erg_window_release(window);
    erg_meter_close(meter);

    assert_null(erg_meter_open((const char *[]){"demo", "record=temperature_c,", NULL}, NULL, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_a_meter_and_its_past_outlives_it),
        cmocka_unit_test(a_meter_that_does_not_poll_has_readings_but_no_energy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
