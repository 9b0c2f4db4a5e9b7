/* From raw counters to each package's count. */
#include "sources/cpu/tally.h"
#include "testing.h"

#include <string.h>

#define RANGE_UJ UINT64_C(262143328850)
#define MS ERG_NS_PER_MS

static erg_cpu_channels channels;
static erg_cpu_tally tally;
static erg_cpu_sample sample;
static int64_t now_ns;

static erg_cpu_channel *add(erg_cpu_part part, int package, uint64_t range_uj, uint64_t uj)
{
    erg_cpu_channel *channel = erg__cpu_channel_add(&channels, "", part, package);
    channel->range_uj = range_uj;
    channel->uj = (erg_counter){ERG_OK, uj, 0};
    return channel;
}

static erg_counter report(void)
{
    erg__cpu_tally_report(&tally, now_ns, &sample);
    return sample.packages[0].energy_uj;
}

static void read_unreported(int64_t after_ns, bool slept)
{
    now_ns += after_ns;
    for (size_t i = 0; i < channels.count; i++)
        channels.list[i].uj.at_ns = now_ns;
    erg__cpu_tally_add(&tally, &channels, slept);
}

static erg_counter after(int64_t ns)
{
    read_unreported(ns, false);
    return report();
}

static void assert_count(erg_counter counter, uint64_t uj)
{
    assert_int_equal(counter.status, ERG_OK);
    assert_int_equal(counter.count, uj);
}

/* One package, which has been seen to move by 100 uJ. */
static erg_cpu_channel *start(uint64_t range_uj, uint64_t uj)
{
    channels = (erg_cpu_channels){.step_ns = ERG_RAPL_STEP_NS};
    memset(&tally, 0, sizeof tally);
    erg_cpu_channel *package = add(ERG_PART_PACKAGE, 0, range_uj, uj - 100);
    assert_count(after(MS), 0);
    package->uj.count = uj;
    assert_count(after(MS), 100);
    return package;
}

TEST(a_reading_just_after_a_wrap_is_a_small_step_up)
{
    erg_cpu_channel *package = start(RANGE_UJ, RANGE_UJ - 400000);
    package->uj.count = 600000;
    assert_count(after(MS), 100 + 1000000);
}

TEST(dies_that_wrap_many_times_add_up_to_the_truth)
{
    for (uint64_t round = 1; round <= 50; round++) {
        uint64_t seed = round, truth_uj = 0;
        channels = (erg_cpu_channels){.step_ns = ERG_RAPL_STEP_NS};
        memset(&tally, 0, sizeof tally);
        for (uint32_t dies = 1 + random_below(&seed, 4); dies > 0; dies--)
            add(ERG_PART_PACKAGE, 3, 1000 + random_below(&seed, 1000), random_below(&seed, 1000));
        add(ERG_PART_APART, 3, 1000, 0);
        after(MS);
        for (int step = 0; step < 200; step++) {
            for (erg_cpu_channel *it = channels.list; it < channels.list + channels.count; it++) {
                uint32_t uj = 1 + random_below(&seed, 999);
                it->uj.count = (it->uj.count + uj) % it->range_uj;
                truth_uj += it->part == ERG_PART_PACKAGE ? uj : 0;
            }
            read_unreported(10 * MS, false);
            if (random_below(&seed, 10) == 0)
                assert_count(report(), truth_uj);
        }
        assert_count(report(), truth_uj);
    }
}

TEST(a_counter_that_never_moves_is_no_reading_until_it_does)
{
    start(RANGE_UJ, 5000);
    memset(&tally, 0, sizeof tally);
    int64_t first_ns = after(MS).at_ns;
    assert_int_equal(after(5 * MS).at_ns, first_ns);
    assert_int_equal(after(50 * MS).status, ERG_UNSUPPORTED);
    assert_non_null(strstr(sample.notice.message, "does not move"));
    channels.list[0].uj.count += 7;
    assert_count(after(MS), 7);
    assert_int_equal(sample.notice.status, ERG_UNREAD);
}

TEST(between_two_steps_there_is_no_news_and_a_long_halt_is_a_stall)
{
    start(RANGE_UJ, 5000);
    int64_t moved_ns = now_ns;
    assert_int_equal(after(MS).at_ns, moved_ns);
    assert_int_equal(after(6000 * MS).status, ERG_STALLED);
    assert_int_equal(sample.notice.status, ERG_STALLED);
}

static void assert_gap_is_told_once(erg_cpu_channel *package)
{
    package->uj.count += 5;
    read_unreported(MS, false);
    assert_int_equal(report().status, ERG_LOST);
    assert_non_null(strstr(sample.notice.message, "uncounted"));
    package->uj.count += 6;
    assert_count(after(MS), 100 + 5 + 6);
}

TEST(a_restart_after_sleep_is_not_taken_for_a_wrap)
{
    erg_cpu_channel *package = start(RANGE_UJ, 900000000);
    package->uj.count = 3;
    read_unreported(MS, true);
    assert_gap_is_told_once(package);
}

TEST(a_fall_of_a_counter_that_cannot_wrap_adds_nothing)
{
    erg_cpu_channel *package = start(0, 900000000);
    package->uj.count = 3;
    read_unreported(MS, false);
    assert_gap_is_told_once(package);
}

TEST(a_fall_or_a_leap_that_no_cpu_could_have_drawn_adds_nothing)
{
    static const uint64_t counts_uj[] = {3, RANGE_UJ / 2};
    for (size_t i = 0; i < ERG_LENGTH(counts_uj); i++) {
        erg_cpu_channel *package = start(RANGE_UJ, 900000000);
        package->uj.count = counts_uj[i];
        read_unreported(50 * MS, false);
        assert_gap_is_told_once(package);
    }
}

TEST(an_hour_without_a_reading_may_hide_a_wrap)
{
    erg_cpu_channel *package = start(RANGE_UJ, 1000);
    package->uj.count = 2000;
    read_unreported(3600000 * MS, false);
    assert_gap_is_told_once(package);
}

TEST(one_die_without_a_reading_spoils_the_package_but_loses_nothing)
{
    erg_cpu_channel *first = start(RANGE_UJ, 1000), *second = add(ERG_PART_PACKAGE, 0, RANGE_UJ, 0);
    memset(&tally, 0, sizeof tally);
    after(MS);
    first->uj.count += 10;
    second->uj = (erg_counter){ERG_FAILED, 0, 0};
    assert_count(after(MS), 0);
    first->uj.count += 10;
    assert_int_equal(after(1000 * MS).status, ERG_FAILED);
    first->uj.count += 10;
    second->uj = (erg_counter){ERG_OK, 500, 0};
    assert_count(after(MS), 530);
}

TEST(a_count_that_has_not_been_renewed_is_not_current)
{
    start(0, 1000);
    now_ns += 5000 * MS;
    assert_int_equal(report().status, ERG_STALLED);
}

TEST(packages_are_in_order_and_too_many_are_said)
{
    start(0, 1000);
    for (int package = 40; package > 40 - ERG_MAX_PACKAGES; package--)
        add(ERG_PART_PACKAGE, package, 0, 0);
    after(MS);
    assert_int_equal(sample.count, ERG_MAX_PACKAGES);
    for (size_t i = 1; i < sample.count; i++)
        assert_true(sample.packages[i - 1].package < sample.packages[i].package);
    assert_count(sample.packages[0].energy_uj, 100);
    assert_non_null(strstr(sample.notice.message, "incomplete"));
}

TEST(only_a_working_counter_that_wraps_is_watched)
{
    erg_cpu_channel *package = start(0, 1000);
    assert_int_equal(erg__cpu_wrap_period_ns(&channels), 0);
    package->range_uj = RANGE_UJ;
    assert_int_equal(erg__cpu_wrap_period_ns(&channels), 1000 * MS);
    package->range_uj = 400000000;
    assert_int_equal(erg__cpu_wrap_period_ns(&channels), 100 * MS);
    package->uj.status = ERG_DENIED;
    assert_int_equal(erg__cpu_wrap_period_ns(&channels), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reading_just_after_a_wrap_is_a_small_step_up),
        cmocka_unit_test(dies_that_wrap_many_times_add_up_to_the_truth),
        cmocka_unit_test(a_counter_that_never_moves_is_no_reading_until_it_does),
        cmocka_unit_test(between_two_steps_there_is_no_news_and_a_long_halt_is_a_stall),
        cmocka_unit_test(a_restart_after_sleep_is_not_taken_for_a_wrap),
        cmocka_unit_test(a_fall_of_a_counter_that_cannot_wrap_adds_nothing),
        cmocka_unit_test(a_fall_or_a_leap_that_no_cpu_could_have_drawn_adds_nothing),
        cmocka_unit_test(an_hour_without_a_reading_may_hide_a_wrap),
        cmocka_unit_test(one_die_without_a_reading_spoils_the_package_but_loses_nothing),
        cmocka_unit_test(a_count_that_has_not_been_renewed_is_not_current),
        cmocka_unit_test(packages_are_in_order_and_too_many_are_said),
        cmocka_unit_test(only_a_working_counter_that_wraps_is_watched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
