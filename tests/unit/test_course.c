/* What a meter remembers, in bounded memory. */
#include "energy/course.h"
#include "testing.h"

#include <math.h>

#define STEP (100 * ERG_NS_PER_MS)

enum { LIMIT = 16 };

static erg_course course;

static void add_step(int64_t number, erg_status status, double joules)
{
    erg_span span = {(number - 1) * STEP, number * STEP, status, .joules = joules};
    erg__course_add_span(&course, LIMIT, &span);
}

static erg_sum sum_of(int64_t from_ns, int64_t to_ns)
{
    return erg__course_sum(&course, (erg_bracket){from_ns, to_ns});
}

TEST(the_newest_samples_that_differ_are_kept_in_order)
{
    for (int64_t i = 0; i < 100; i++) {
        int64_t level = i / 2;
        erg__course_add_sample(&course, LIMIT, (erg_waypoint){i, erg__real((double)level)});
    }
    assert_int_equal(course.count, LIMIT);
    for (size_t i = 0; i < LIMIT; i++)
        assert_int_equal(erg__course_at(&course, i)->at_ns, 2 * (50 - LIMIT + i));
    assert_int_equal(erg__course_until(&course, 67), 0);
    assert_int_equal(erg__course_until(&course, 70), 2);
    erg__course_free(&course);
}

TEST(joining_old_spans_loses_no_energy_and_leaves_the_new_ones_exact)
{
    add_step(1, ERG_STALLED, 0);
    for (int64_t number = 2; number <= 5000; number++) {
        add_step(number, ERG_OK, (double)number);
        assert_true(course.count <= LIMIT);
    }
    erg_sum all = sum_of(0, INT64_MAX), recent = sum_of(4998 * STEP + STEP / 2, 5000 * STEP);
    assert_true(fabs(all.joules - (5000.0 * 5001 / 2 - 1)) < 1e-3);
    assert_true(fabs(recent.joules - (4999 / 2.0 + 5000)) < 1e-3);
    assert_true(all.estimated_j == 0 && recent.estimated_j == 0);
    erg_sum old = sum_of(10 * STEP, 11 * STEP);
    assert_true(old.joules > 0 && old.estimated_j == old.joules);
    erg__course_free(&course);
}

TEST(a_gap_stays_a_gap)
{
    for (int64_t number = 1; number <= 100; number++) {
        add_step(number, number == 5 ? ERG_LOST : ERG_OK, 7);
        if (number >= 5)
            assert_int_equal(sum_of(4 * STEP, 5 * STEP).status, ERG_LOST);
        if (number == 6)
            assert_true(fabs(sum_of(STEP, 4 * STEP).joules - 21) < 1e-6);
    }
    assert_true(fabs(sum_of(98 * STEP, 100 * STEP).joules - 14) < 1e-6);
    erg__course_free(&course);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_newest_samples_that_differ_are_kept_in_order),
        cmocka_unit_test(joining_old_spans_loses_no_energy_and_leaves_the_new_ones_exact),
        cmocka_unit_test(a_gap_stays_a_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
