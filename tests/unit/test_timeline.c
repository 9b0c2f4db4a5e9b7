/* The meter's arithmetic, on a simulated clock. */
#include "simulated_gpu.h"
#include "testing.h"

#include <math.h>

#define SECOND ERG_NS_PER_S

static simulated_gpu gpu;

static void start(simulated_gpu settings, int64_t warm_up_ns)
{
    gpu = settings;
    run_for(&gpu, warm_up_ns);
}

static void start_steady(void)
{
    start((simulated_gpu){300, 100 * MS, .phase_ns = 37 * MS, .lateness_ns = MS / 5}, 2 * SECOND);
}

static void assert_below(double figure, double limit, const char *what)
{
    if (!(figure <= limit))
        fail_msg("%s: %g is over %g (period %d ms, seed %llu)", what, figure, limit,
                 (int)(gpu.period_ns / MS), (unsigned long long)gpu.seed);
}

static void assert_figure(size_t window, erg_method method, double most_error)
{
    assert_below(error_of(&gpu, window), most_error, "error");
    assert_int_equal(result_of(&gpu, window).method, method);
}

typedef struct {
    double mean_error, covered, calls_per_s;
} survey;

/* Of windows at random moments in the next 20 s. */
static survey take_survey(int64_t length_ns)
{
    for (int i = 0; i < 200; i++)
        add_window(&gpu, (int64_t)random_below(&gpu.seed, 19000000) * 1000, length_ns);
    size_t calls = gpu.calls;
    run_for(&gpu, 22 * SECOND);
    survey found = {.calls_per_s = (double)(gpu.calls - calls) / 22};
    for (size_t i = 0; i < gpu.window_count; i++) {
        erg_tally tally = result_of(&gpu, i);
        double off_j = fabs(tally.joules - true_joules(&gpu, gpu.windows[i]));
        found.mean_error += error_of(&gpu, i) / 200;
        found.covered += (off_j <= tally.doubt_j) / 200.0;
    }
    return found;
}

TEST(short_windows_are_right_on_every_kind_of_counter_and_timer)
{
    static const struct {
        int64_t period_us, jitter_us, call_us, lateness_us, tick_us;
        double most_error;
    } cases[] = {
        {100000, 0, 0, 100, 0, 0.001},    {101000, 0, 500, 1000, 0, 0.003},
        {100000, 0, 5000, 100, 0, 0.005}, {100000, 0, 0, 20000, 0, 0.02},
        {100000, 0, 0, 0, 15625, 0.02},   {100000, 2000, 0, 100, 0, 0.015},
        {100000, 10000, 0, 100, 0, 0.05}, {500000, 0, 0, 100, 0, 0.001},
        {1000000, 0, 0, 100, 0, 0.002},   {60000, 0, 0, 100, 0, 0.002},
        {31000, 0, 0, 100, 0, 0.003},     {20000, 0, 0, 100, 0, 0.005},
        {10000, 0, 0, 100, 0, 0.01},      {1000, 0, 0, 100, 0, 0.01},
    };
    for (size_t i = 0; i < ERG_LENGTH(cases) * 5; i++) {
        size_t at = i / 5;
        start((simulated_gpu){300, cases[at].period_us * 1000, .phase_ns = (int64_t)i * 7300000,
                              .jitter_ns = cases[at].jitter_us * 1000,
                              .call_ns = cases[at].call_us * 1000,
                              .lateness_ns = cases[at].lateness_us * 1000,
                              .tick_ns = cases[at].tick_us * 1000, .seed = i},
              5 * SECOND);
        survey found = take_survey(50 * MS);
        assert_below(found.mean_error, cases[at].most_error, "mean error");
        assert_below(0.95, found.covered, "share covered");
        assert_below(found.calls_per_s, 40, "calls a second");
    }
}

TEST(the_uncertainty_covers_changes_of_load)
{
    for (int64_t length_ms = 10; length_ms < 1000; length_ms *= 3) {
        start((simulated_gpu){70, 100 * MS, 400, 1370 * MS, .lateness_ns = MS / 5}, 2 * SECOND);
        assert_below(0.95, take_survey(length_ms * MS).covered, "share covered");
    }
}

/* People put their windows around the work, not at random moments. */
TEST(the_uncertainty_covers_a_window_around_a_lone_burst)
{
    enum { BURSTS = 100 };
    for (int64_t burst_ms = 10; burst_ms < 200; burst_ms *= 2) {
        start((simulated_gpu){70, 100 * MS, 400, 537 * MS, burst_ms * MS, .lateness_ns = MS / 5},
              2 * SECOND);
        int64_t first_ns = gpu.cycle_ns - gpu.now_ns % gpu.cycle_ns;
        for (int i = 0; i < BURSTS; i++)
            add_window(&gpu, first_ns + i * gpu.cycle_ns, gpu.burst_ns);
        run_for(&gpu, (BURSTS + 2) * gpu.cycle_ns);
        double covered = 0;
        for (size_t i = 0; i < BURSTS; i++) {
            erg_tally tally = result_of(&gpu, i);
            covered += fabs(tally.joules - true_joules(&gpu, gpu.windows[i])) <= tally.doubt_j;
        }
        assert_below(0.9, covered / BURSTS, "share covered");
    }
}

TEST(the_period_is_found)
{
    start((simulated_gpu){300, 101 * MS, .lateness_ns = MS / 5}, 3 * SECOND);
    assert_in_range(erg__rhythm_period_ns(&gpu.timeline.rhythm), 100950000, 101050000);
}

TEST(a_window_begun_at_the_first_reading_is_right)
{
    for (int64_t phase_ms = 0; phase_ms < 100; phase_ms += 3) {
        start((simulated_gpu){300, 100 * MS, .phase_ns = phase_ms * MS, .lateness_ns = MS / 5}, 0);
        size_t instant = add_window(&gpu, 0, 5000), step = add_window(&gpu, 0, 50 * MS);
        assert_figure(step, ERG_EXTRAPOLATED, 1e-6);
        run_for(&gpu, 210 * MS);
        assert_figure(instant, ERG_COUNTER, 0.015);
        assert_figure(step, ERG_COUNTER, 0.015);
    }
}

/* Where the meter opens just after a step, a period measured too short once halved the power. */
TEST(the_first_step_is_never_taken_for_two)
{
    for (int64_t phase_us = 0; phase_us < 100000; phase_us += 100) {
        start((simulated_gpu){300, 100 * MS, .phase_ns = phase_us * 1000, .lateness_ns = 3 * MS,
                              .seed = (uint64_t)phase_us + 1},
              0);
        size_t window = add_window(&gpu, 0, 30 * MS);
        run_for(&gpu, 220 * MS);
        assert_figure(window, ERG_COUNTER, 0.05);
    }
}

TEST(an_estimate_follows_the_load_while_the_first_step_is_held_back)
{
    start(
        (simulated_gpu){100, 100 * MS, .burst_w = 400, .cycle_ns = 2 * SECOND, .phase_ns = 90 * MS},
        0);
    size_t window = add_window(&gpu, 0, 150 * MS);
    run_for(&gpu, 150 * MS);
    assert_figure(window, ERG_EXTRAPOLATED, 0.1);
}

TEST(an_edge_is_known_within_one_step)
{
    start_steady();
    for (int i = 0; i < 500; i++) {
        run_for(&gpu, 0);
        assert_below((double)(gpu.timeline.due_ns - gpu.timeline.covered_ns), 102e6, "wait");
    }
}

TEST(the_rhythm_is_found_again_when_it_changes)
{
    static const simulated_gpu changes[] = {
        {.period_ns = 100 * MS, .phase_ns = 80 * MS},
        {.period_ns = 100 * MS, .phase_ns = 41 * MS},
        {.period_ns = 250 * MS},
        {.period_ns = 50 * MS},
        {.period_ns = 20 * MS},
    };
    for (size_t i = 0; i < ERG_LENGTH(changes); i++) {
        start_steady();
        size_t across = add_window(&gpu, 0, 6 * SECOND);
        run_for(&gpu, 990 * MS);
        gpu.period_ns = changes[i].period_ns;
        gpu.phase_ns = changes[i].phase_ns;
        run_for(&gpu, 10 * SECOND);
        assert_below(error_of(&gpu, across), 0.005, "error");
        gpu.window_count = 0;
        gpu.tallies[0] = (erg_tally){0};
        survey found = take_survey(50 * MS);
        assert_below(found.mean_error, 0.005, "mean error");
        assert_below(found.calls_per_s, 40, "calls a second");
    }
}

TEST(a_driver_that_turns_slow_still_gives_figures)
{
    start_steady();
    gpu.call_ns = 130 * MS;
    size_t window = add_window(&gpu, SECOND, 5 * SECOND);
    run_for(&gpu, 7 * SECOND);
    assert_figure(window, ERG_COUNTER, 0.05);
    assert_below(error_of(&gpu, window) * 1500, result_of(&gpu, window).doubt_j, "error");
}

static void misbehave(void)
{
    static const erg_status faults[] = {ERG_FAILED, ERG_LOST, ERG_UNSUPPORTED, ERG_ASLEEP};
    uint32_t choice = random_below(&gpu.seed, 16);
    gpu.counter_fault = choice < 4 ? faults[choice] : ERG_UNREAD;
    gpu.power_fault = random_below(&gpu.seed, 2) ? ERG_LOST : ERG_UNREAD;
    gpu.stands_still = choice == 5;
    gpu.offset_uj -= choice == 6 ? gpu.count_uj : 0;
    gpu.call_ns = choice == 7 ? 300 * MS : 0;
}

TEST(windows_add_up_and_a_nested_one_never_exceeds_its_outer)
{
    int whole = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        uint64_t chance = seed;
        start((simulated_gpu){50 + random_below(&chance, 300),
                              (1 + random_below(&chance, 200)) * MS, random_below(&chance, 400),
                              (1 + random_below(&chance, 900)) * MS,
                              .lateness_ns = random_below(&chance, 30) * MS, .seed = seed},
              random_below(&chance, 2) * SECOND);
        int64_t at_ns = 0;
        for (int i = 0; i < 20; i++) {
            int64_t length_ns = INT64_C(1000) << random_below(&chance, 21);
            add_window(&gpu, at_ns, length_ns);
            at_ns += length_ns;
        }
        size_t outer = add_window(&gpu, 0, at_ns);
        for (int i = 0; i < 12; i++) {
            if (seed % 2)
                misbehave();
            run_for(&gpu, random_below(&chance, 2000) * MS);
        }
        erg_tally all = result_of(&gpu, outer);
        double sum_j = 0;
        bool any_gap = false;
        for (size_t i = 0; i < outer; i++) {
            erg_tally part = result_of(&gpu, i);
            any_gap = any_gap || part.gap != ERG_UNREAD;
            assert_true(part.gap != ERG_UNREAD || (part.joules > 0 && part.doubt_j >= 0));
            assert_true(all.gap != ERG_UNREAD || part.joules <= all.joules);
            sum_j += part.joules;
        }
        assert_int_equal(any_gap, all.gap != ERG_UNREAD);
        if (!any_gap)
            assert_below(fabs(sum_j / all.joules - 1), 1e-9, "difference");
        whole += !any_gap;
    }
    assert_in_range(whole, 200, 290);
}

TEST(a_long_window_loses_nothing)
{
    start((simulated_gpu){70, 100 * MS, 400, 1370 * MS, .offset_uj = UINT64_C(1) << 62}, SECOND);
    size_t window = add_window(&gpu, 0, 600 * SECOND);
    run_for(&gpu, 601 * SECOND);
    assert_figure(window, ERG_COUNTER, 2e-4);
    assert_float_equal(result_of(&gpu, window).peak_w, 470, 3);

    int64_t month_ns = SECOND * 86400 * 30;
    erg_tally tally = {0};
    for (int64_t at_ns = 0; at_ns < month_ns; at_ns += 10 * SECOND)
        erg__tally_add(&tally, (erg_bracket){0, month_ns},
                       &(erg_span){at_ns, at_ns + 10 * SECOND, ERG_OK, .joules = 3000.1});
    assert_below(fabs(tally.joules / (3000.1 * 259200) - 1), 1e-9, "error");
}

TEST(wraps_are_unfolded)
{
    start((simulated_gpu){300, 100 * MS, .wrap_uj = 700000001}, SECOND);
    size_t window = add_window(&gpu, 0, 10 * SECOND);
    run_for(&gpu, 11 * SECOND);
    assert_figure(window, ERG_COUNTER, 1e-4);
}

TEST(a_reset_or_a_leap_is_bridged_with_power_or_else_is_a_gap)
{
    for (int kind = 0; kind < 4; kind++) {
        start_steady();
        gpu.power_fault = kind & 1 ? ERG_UNSUPPORTED : ERG_UNREAD;
        size_t across = add_window(&gpu, 0, 2 * SECOND), after = add_window(&gpu, 2 * SECOND, MS);
        run_for(&gpu, SECOND);
        gpu.offset_uj = kind & 2 ? UINT64_C(1) << 50 : -gpu.count_uj;
        run_for(&gpu, 2 * SECOND);
        if (kind & 1)
            assert_int_equal(result_of(&gpu, across).gap, ERG_FAILED);
        else
            assert_figure(across, ERG_INTEGRATED, 0.002);
        assert_figure(after, ERG_COUNTER, 0.005);
    }
}

TEST(flat_power_integrates_to_its_energy)
{
    start((simulated_gpu){300, 100 * MS, .counter_fault = ERG_UNSUPPORTED}, 0);
    size_t first = add_window(&gpu, 0, 10 * MS), longer = add_window(&gpu, 0, SECOND);
    run_for(&gpu, 1200 * MS);
    assert_figure(first, ERG_INTEGRATED, 1e-9);
    assert_figure(longer, ERG_INTEGRATED, 1e-9);
}

/* Held forward, a sample would put the load a whole period late: 40 J of these 94. */
TEST(a_power_sample_is_credited_to_the_time_before_it)
{
    start((simulated_gpu){70, 100 * MS, 400, 4 * SECOND, .counter_fault = ERG_UNSUPPORTED}, 0);
    size_t window = add_window(&gpu, 4 * SECOND, 200 * MS);
    run_for(&gpu, 5 * SECOND);
    assert_figure(window, ERG_INTEGRATED, 0.2);

    start((simulated_gpu){70, 100 * MS, 400, 1370 * MS, .counter_fault = ERG_UNSUPPORTED}, SECOND);
    survey found = take_survey(SECOND);
    assert_below(found.mean_error, 0.04, "mean error");
    assert_below(0.9, found.covered, "share covered");
    assert_below(found.calls_per_s, 40, "calls a second");
}

TEST(a_counter_that_stands_still_gives_way_to_power_and_is_not_counted_twice)
{
    start((simulated_gpu){70, 100 * MS, 400, 900 * MS, .stands_still = true}, 0);
    size_t still = add_window(&gpu, 0, 2700 * MS), across = add_window(&gpu, 0, 9 * SECOND);
    size_t after = add_window(&gpu, 8 * SECOND, SECOND);
    run_for(&gpu, 2 * SECOND);
    size_t calls = gpu.calls;
    run_for(&gpu, 4 * SECOND);
    assert_below((double)(gpu.calls - calls) / 4, 40, "calls a second");
    gpu.stands_still = false;
    run_for(&gpu, 4 * SECOND);
    assert_figure(still, ERG_INTEGRATED, 0.05);
    assert_figure(across, ERG_INTEGRATED, 0.02);
    assert_figure(after, ERG_COUNTER, 0.05);
}

TEST(without_power_a_still_counter_extends_a_second_and_no_more)
{
    start_steady();
    gpu.stands_still = true;
    gpu.power_fault = ERG_UNSUPPORTED;
    size_t edge = add_window(&gpu, 0, 300 * MS), beyond = add_window(&gpu, 0, 1500 * MS);
    run_for(&gpu, 2 * SECOND);
    assert_figure(edge, ERG_EXTRAPOLATED, 0.005);
    assert_below(40, result_of(&gpu, edge).doubt_j, "uncertainty");
    assert_int_equal(result_of(&gpu, beyond).gap, ERG_FAILED);
}

TEST(an_outage_is_missing_until_the_counter_tells_what_it_held)
{
    static const erg_status reasons[] = {ERG_LOST, ERG_ASLEEP, ERG_DENIED, ERG_FAILED};
    for (size_t i = 0; i < ERG_LENGTH(reasons) * 2; i++) {
        start_steady();
        size_t before = add_window(&gpu, 0, 100 * MS), across = add_window(&gpu, 0, 5 * SECOND);
        size_t inside = add_window(&gpu, SECOND, SECOND);
        run_for(&gpu, 500 * MS);
        gpu.counter_fault = gpu.power_fault = reasons[i / 2];
        run_for(&gpu, 3 * SECOND);
        assert_figure(before, ERG_COUNTER, 0.005);
        assert_int_equal(result_of(&gpu, inside).gap, reasons[i / 2]);

        bool was_reset = i % 2;
        gpu.counter_fault = gpu.power_fault = ERG_UNREAD;
        gpu.offset_uj = was_reset ? -gpu.count_uj : 0;
        run_for(&gpu, 3 * SECOND);
        if (was_reset) {
            assert_int_equal(result_of(&gpu, across).gap, reasons[i / 2]);
        } else {
            assert_figure(across, ERG_COUNTER, 0.001);
            assert_figure(inside, ERG_EXTRAPOLATED, 0.05);
        }
    }
}

TEST(a_gpu_that_wakes_in_a_window_is_measured_from_then_on)
{
    start((simulated_gpu){300, 100 * MS, .counter_fault = ERG_ASLEEP, .power_fault = ERG_ASLEEP},
          SECOND);
    size_t before = add_window(&gpu, 0, SECOND), across = add_window(&gpu, 0, 12 * SECOND);
    run_for(&gpu, 2 * SECOND);
    gpu.counter_fault = gpu.power_fault = ERG_UNREAD;
    run_for(&gpu, 11 * SECOND);
    assert_int_equal(result_of(&gpu, before).gap, ERG_ASLEEP);
    erg_tally tally = result_of(&gpu, across);
    assert_int_equal(tally.gap, ERG_UNREAD);
    assert_int_equal(tally.method, ERG_EXTRAPOLATED);
    assert_below(fabs(tally.joules - 3000), tally.doubt_j, "error");
    assert_below(tally.doubt_j, 150, "uncertainty");
}

TEST(a_passing_error_costs_nothing_and_a_hung_call_is_trouble)
{
    start_steady();
    size_t window = add_window(&gpu, 0, SECOND);
    gpu.counter_fault = gpu.power_fault = ERG_FAILED;
    run_for(&gpu, 300 * MS);
    assert_int_equal(erg__timeline_trouble(&gpu.timeline, gpu.now_ns), ERG_OK);
    gpu.counter_fault = gpu.power_fault = ERG_UNREAD;
    run_for(&gpu, SECOND);
    assert_figure(window, ERG_COUNTER, 0.002);

    gpu.timeline.asking_ns = gpu.now_ns;
    assert_int_equal(erg__timeline_trouble(&gpu.timeline, gpu.now_ns + SECOND / 2), ERG_OK);
    assert_int_equal(erg__timeline_trouble(&gpu.timeline, gpu.now_ns + 2 * SECOND), ERG_STALLED);
}

TEST(sensors_that_read_zero_give_no_figure)
{
    start((simulated_gpu){0, 100 * MS, .seed = 1}, 0);
    size_t window = add_window(&gpu, 0, SECOND);
    run_for(&gpu, 3 * SECOND);
    assert_int_equal(result_of(&gpu, window).gap, ERG_FAILED);
}

static erg_tally dated(erg_bracket window, const erg_counter *readings, size_t count)
{
    erg_timeline timeline = {0};
    erg_tally tally = {0};
    int64_t now_ns = 0;
    for (size_t i = 0; i < count; i++) {
        now_ns = (int64_t)(i + 1) * 50 * MS;
        erg_spans spans = erg__timeline_take_dated(&timeline, now_ns, readings[i]);
        for (size_t span = 0; span < spans.count; span++)
            erg__tally_add(&tally, window, &spans.spans[span]);
    }
    erg__tally_finish(&tally, window, &timeline, erg__timeline_trouble(&timeline, now_ns));
    return tally;
}

TEST(a_dated_counter_is_taken_at_its_own_times)
{
    erg_counter readings[] = {{ERG_OK, 0, 10 * MS},
                              {ERG_OK, 0, 10 * MS},
                              {ERG_OK, 9000000, 100 * MS},
                              {.status = ERG_FAILED},
                              {ERG_OK, 29000000, 200 * MS}};
    erg_bracket window = {50 * MS, 150 * MS};
    erg_tally tally = dated(window, readings, ERG_LENGTH(readings));
    assert_int_equal(tally.gap, ERG_UNREAD);
    assert_float_equal(tally.joules, 15, 1e-5);
    assert_float_equal(tally.peak_w, 200, 1e-4);

    readings[3].status = ERG_LOST;
    assert_int_equal(dated(window, readings, ERG_LENGTH(readings)).gap, ERG_LOST);
}

TEST(a_dated_counter_that_stands_still_is_not_counted_as_no_power)
{
    enum { COUNT = 100, STOPS = 10, RESUMES = 80 };
    erg_counter readings[COUNT];
    for (int64_t i = 0, steps = 0; i < COUNT; i++) {
        steps += i < STOPS || i >= RESUMES;
        readings[i] = (erg_counter){ERG_OK, (uint64_t)steps * 5000000, (i + 1) * 50 * MS};
    }
    erg_bracket across = {100 * MS, 2 * SECOND}, after = {4500 * MS, 4600 * MS};
    assert_int_equal(dated(across, readings, RESUMES).gap, ERG_STALLED);
    assert_int_equal(dated(across, readings, COUNT).gap, ERG_STALLED);
    assert_float_equal(dated(after, readings, COUNT).joules, 10, 1e-5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_windows_are_right_on_every_kind_of_counter_and_timer),
        cmocka_unit_test(the_uncertainty_covers_changes_of_load),
        cmocka_unit_test(the_uncertainty_covers_a_window_around_a_lone_burst),
        cmocka_unit_test(the_period_is_found),
        cmocka_unit_test(a_window_begun_at_the_first_reading_is_right),
        cmocka_unit_test(the_first_step_is_never_taken_for_two),
        cmocka_unit_test(an_estimate_follows_the_load_while_the_first_step_is_held_back),
        cmocka_unit_test(an_edge_is_known_within_one_step),
        cmocka_unit_test(the_rhythm_is_found_again_when_it_changes),
        cmocka_unit_test(a_driver_that_turns_slow_still_gives_figures),
        cmocka_unit_test(windows_add_up_and_a_nested_one_never_exceeds_its_outer),
        cmocka_unit_test(a_long_window_loses_nothing),
        cmocka_unit_test(wraps_are_unfolded),
        cmocka_unit_test(a_reset_or_a_leap_is_bridged_with_power_or_else_is_a_gap),
        cmocka_unit_test(flat_power_integrates_to_its_energy),
        cmocka_unit_test(a_power_sample_is_credited_to_the_time_before_it),
        cmocka_unit_test(a_counter_that_stands_still_gives_way_to_power_and_is_not_counted_twice),
        cmocka_unit_test(without_power_a_still_counter_extends_a_second_and_no_more),
        cmocka_unit_test(an_outage_is_missing_until_the_counter_tells_what_it_held),
        cmocka_unit_test(a_gpu_that_wakes_in_a_window_is_measured_from_then_on),
        cmocka_unit_test(a_passing_error_costs_nothing_and_a_hung_call_is_trouble),
        cmocka_unit_test(sensors_that_read_zero_give_no_figure),
        cmocka_unit_test(a_dated_counter_is_taken_at_its_own_times),
        cmocka_unit_test(a_dated_counter_that_stands_still_is_not_counted_as_no_power),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
