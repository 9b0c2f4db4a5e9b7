/* The meter's threads and handles, on the demo and on a source that hangs when told to. */
#include "testing.h"

#include "energy/meter.h"
#include "os/os.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

enum { PATIENCE_MS = 30000, THREADS = 4 };

static const char *const demo[] = {"demo", "gpus=0,7", NULL};
static atomic_bool hangs;
static atomic_int closed_sources, callers_calls;
static _Thread_local bool is_caller;

static void *open_source(const erg_system *system, int64_t *patience_ns)
{
    (void)system;
    *patience_ns = PATIENCE_MS * ERG_NS_PER_MS;
    return &hangs;
}

static erg_status start_source(void *state, erg_discovery *found)
{
    (void)state;
    found->gpu_count = 2;
    return ERG_OK;
}

static void read_gpu(void *state, size_t gpu, const erg_request *request, erg_gpu_sample *into)
{
    (void)state, (void)gpu, (void)request;
    into->state = ERG_OK;
}

static void close_source(void *state)
{
    (void)state;
    closed_sources++;
}

/* 100 W, in steps of 20 ms. */
static void sense(void *state, size_t gpu, unsigned wanted, erg_sensors *into)
{
    (void)state, (void)wanted;
    callers_calls += is_caller;
    while (gpu == 1 && hangs)
        uv_sleep(2);
    uint64_t steps = (uint64_t)(erg__os_monotonic_ns() / (20 * ERG_NS_PER_MS));
    *into = (erg_sensors){ERG_OK, steps * 2000000, .power_w = erg__real(100)};
}

static erg_meter *open_on_source(void)
{
    static const erg_source source = {"test",   open_source,  start_source,
                                      read_gpu, close_source, .sense = sense};
    erg_meter_options options = {.gpus.all = true, .by_frame = true, .sysfs = ""};
    erg_buffer why = {0};
    closed_sources = 0;
    return erg__meter_open_on(erg__os_machine_open(NULL), (const erg_source *[]){&source, NULL},
                              &options, &why);
}

static double number(const erg_result *result, const char *table, size_t row, const char *key)
{
    double value = -1;
    assert_int_equal(erg_result_number(result, table, row, key, &value), ERG_OK);
    return value;
}

static bool is(const erg_result *result, const char *table, size_t row, const char *key)
{
    return number(result, table, row, key) == 1;
}

static const char *text(const erg_result *result, const char *key)
{
    const char *value = NULL;
    assert_int_equal(erg_result_text(result, "total", 0, key, &value), ERG_OK);
    return value;
}

static erg_window *begin(erg_meter *meter)
{
    erg_window *window;
    assert_int_equal(erg_window_begin(meter, &window), ERG_OK);
    uv_sleep(1);
    return window;
}

/* Ends and releases the window. */
static const erg_result *finish(erg_window *window)
{
    const erg_result *result;
    erg_window_end(window);
    assert_int_equal(erg_window_result(window, -1, &result), ERG_OK);
    erg_window_release(window);
    return result;
}

TEST(the_total_is_the_sum_of_what_it_includes_and_outlives_the_meter)
{
    erg_meter *meter = erg_meter_open(demo, NULL, 0);
    erg_window *left_open = begin(meter);
    erg_meter_close(meter);
    assert_int_equal(erg_window_end(left_open), ERG_INVALID);
    const erg_result *result = finish(left_open);

    assert_string_equal(text(result, "includes"), "gpu0;gpu6;cpu0;dram0;cpu1;dram1");
    double sum_j = 0, peaks_w = 0;
    for (const char *const *table = (const char *[]){"gpus", "cpus", "dram", NULL}; *table; table++)
        for (size_t row = 0; row < erg_result_rows(result, *table); row++) {
            sum_j += number(result, *table, row, "energy_j");
            peaks_w += number(result, *table, row, "peak_power_w");
        }
    double mean_w = number(result, "total", 0, "mean_power_w");
    assert_true(fabs(number(result, "total", 0, "energy_j") / sum_j - 1) < 1e-9);
    assert_true(fabs(mean_w * number(result, "total", 0, "elapsed_s") / sum_j - 1) < 1e-9);
    assert_true(mean_w <= number(result, "total", 0, "peak_power_w"));
    assert_true(number(result, "total", 0, "peak_power_w") <= peaks_w * (1 + 1e-9));
    assert_true(is(result, "total", 0, "final") && is(result, "total", 0, "simulated"));
    assert_true(is(result, "gpus", 1, "whole_card") && !is(result, "total", 0, "partial"));
    erg_result_release(result);
}

TEST(mistakes_are_refused)
{
    erg_meter *meter = erg_meter_open(demo, NULL, 0);
    erg_window *window = begin(meter), *none = window;
    const erg_result *result, *no_result;
    assert_int_equal(erg_window_result(window, -1, &result), ERG_OK);
    assert_false(is(result, "total", 0, "final"));
    assert_string_equal(text(result, "method"), "extrapolated");

    double value = 7;
    assert_int_equal(erg_result_number(result, "total", 0, "method", &value), ERG_INVALID);
    assert_int_equal(erg_result_number(result, "gpus", 2, "energy_j", &value), ERG_INVALID);
    assert_int_equal(erg_result_number(result, "cpus", 0, "index", &value), ERG_INVALID);
    assert_int_equal(erg_result_number(result, "fans", 0, "energy_j", &value), ERG_INVALID);
    assert_int_equal(erg_result_number(NULL, NULL, 0, NULL, &value), ERG_INVALID);
    assert_int_equal(erg_result_number(result, "total", 0, "energy_j", NULL), ERG_INVALID);
    assert_true(value == 7);
    assert_int_equal(erg_window_begin(NULL, &none), ERG_INVALID);
    assert_null(none);
    assert_int_equal(erg_window_end(NULL), ERG_INVALID);
    assert_int_equal(erg_window_result(NULL, 0, &no_result), ERG_INVALID);
    assert_int_equal(erg_window_end(window), ERG_OK);
    assert_int_equal(erg_window_end(window), ERG_INVALID);
    erg_result_release(result);
    erg_window_release(window);
    erg_meter_close(meter);
    erg_result_release(NULL);
    erg_window_release(NULL);
    erg_meter_close(NULL);
}

typedef struct {
    erg_meter *meter;
    erg_window *shared;
    double inner_j;
    int failures;
} job;

static void use_windows(void *argument)
{
    job *self = argument;
    is_caller = true;
    for (int i = 0; i < 300; i++) {
        erg_window *window;
        const erg_result *mine = NULL, *shared = NULL;
        double joules = 0;
        self->failures += erg_window_begin(self->meter, &window) != ERG_OK;
        self->failures += erg_window_result(self->shared, 0, &shared) != ERG_OK;
        self->failures += erg_window_end(window) != ERG_OK;
        if (i % 100 == 0) {
            erg_window_result(window, -1, &mine);
            self->failures += erg_result_number(mine, "total", 0, "energy_j", &joules) != ERG_OK;
        }
        self->inner_j += joules;
        erg_result_release(mine);
        erg_result_release(shared);
        erg_window_release(window);
    }
}

TEST(many_threads_use_windows_and_none_enters_the_driver)
{
    erg_meter *meter = open_on_source();
    erg_window *outer = begin(meter);
    uv_thread_t threads[THREADS];
    job jobs[THREADS];
    for (int i = 0; i < THREADS; i++) {
        jobs[i] = (job){meter, outer, 0, 0};
        assert_int_equal(uv_thread_create(&threads[i], use_windows, &jobs[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        uv_thread_join(&threads[i]);
    const erg_result *result = finish(outer);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(jobs[i].failures, 0);
        assert_true(jobs[i].inner_j < number(result, "total", 0, "energy_j"));
    }
    assert_int_equal(callers_calls, 0);
    erg_result_release(result);
    erg_meter_close(meter);
}

TEST(a_hung_gpu_holds_up_neither_results_nor_closing)
{
    erg_meter *meter = open_on_source();
    hangs = true;
    erg_window *window = begin(meter);
    const erg_result *result = NULL;
    double joules;
    for (erg_status status = ERG_OK; status != ERG_STALLED; uv_sleep(20)) {
        erg_result_release(result);
        assert_int_equal(erg_window_result(window, 0, &result), ERG_OK);
        assert_true(number(result, "total", 0, "elapsed_s") * 1000 < PATIENCE_MS);
        status = erg_result_number(result, "gpus", 1, "energy_j", &joules);
    }
    erg_result_release(result);
    result = finish(window);
    assert_string_equal(text(result, "includes"), "gpu0");
    assert_string_equal(text(result, "excludes"), "gpu1");
    assert_true(is(result, "total", 0, "partial") && is(result, "total", 0, "final"));
    erg_result_release(result);

    assert_false(erg__meter_close(meter));
    assert_int_equal(closed_sources, 0);
    hangs = false;
    for (int waited_ms = 0; !closed_sources && waited_ms < PATIENCE_MS; waited_ms++)
        uv_sleep(1);
    assert_int_equal(closed_sources, 1);
}

TEST(a_meter_can_be_closed_at_any_moment)
{
    uint64_t seed = 5;
    for (int round = 0; round < 20; round++) {
        erg_meter *meter = erg_meter_open(demo, NULL, 0);
        erg_window_release(begin(meter));
        uv_sleep(random_below(&seed, 3));
        erg_meter_close(meter);
    }
}

#ifndef _WIN32
TEST(a_forked_child_keeps_results_and_is_refused_the_rest)
{
    erg_meter *meter = erg_meter_open(demo, NULL, 0);
    erg_window *window = begin(meter), *other;
    const erg_result *result, *later;
    assert_int_equal(erg_window_result(window, 0, &result), ERG_OK);
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_MS / 1000);
        bool refused = erg_window_begin(meter, &other) == ERG_FAILED &&
                       erg_window_end(window) == ERG_FAILED &&
                       erg_window_result(window, -1, &later) == ERG_FAILED;
        erg_window_release(window);
        erg_meter_close(meter);
        _exit(refused && erg_result_rows(result, "gpus") == 2 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    later = finish(window);
    assert_true(number(later, "total", 0, "energy_j") > 0);
    erg_result_release(result);
    erg_result_release(later);
    erg_meter_close(meter);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_total_is_the_sum_of_what_it_includes_and_outlives_the_meter),
        cmocka_unit_test(mistakes_are_refused),
        cmocka_unit_test(many_threads_use_windows_and_none_enters_the_driver),
        cmocka_unit_test(a_hung_gpu_holds_up_neither_results_nor_closing),
        cmocka_unit_test(a_meter_can_be_closed_at_any_moment),
#ifndef _WIN32
        cmocka_unit_test(a_forked_child_keeps_results_and_is_refused_the_rest),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
