/* The choice of batch sizes, through the public functions and with no file. */
#include "testing.h"

#include "core/buffer.h"

#include <math.h>
#include <string.h>

static char why[512];

static erg_batch *open_job(const char *one, const char *other)
{
    const char *options[] = {"sizes=64,8,16,32,128,256",
                             "default-size=32",
                             "target=0.9",
                             "full-power=1",
                             "max-epochs=20",
                             "seed=1",
                             one,
                             other,
                             NULL};
    erg_batch *batch = erg_batch_open(options, why, sizeof why);
    assert_non_null(batch);
    return batch;
}

/* For the sizes 8 to 256: the epochs to the target, each of which costs 1. */
enum { NEVER = 1000, CRASH = -1 };
typedef struct {
    int of[6];
} lengths;

/* Appends the size, with "!" and the epoch if it was stopped, or "?" if it crashed. */
static int64_t run(erg_batch *batch, lengths epochs, uint64_t *noise, erg_buffer *story)
{
    int64_t size;
    assert_int_equal(erg_batch_begin(batch, &size, NULL, why, sizeof why), ERG_OK);
    int needs = epochs.of[__builtin_ctzll((uint64_t)size) - 3], epoch = 0;
    double cost = noise ? 0.9 + random_below(noise, 200) / 1000.0 : 1;
    erg_status status = ERG_TOO_SOON;
    while (needs != CRASH && status == ERG_TOO_SOON && ++epoch)
        status = erg_batch_report(batch, epoch * cost, epoch * cost, epoch == needs, NULL, 0);
    erg__put_format(story,
                    status == ERG_NONE ? "%d!%d "
                    : needs == CRASH   ? "%d? "
                                       : "%d ",
                    (int)size, epoch);
    return size;
}

static void assert_story(const char *option, lengths epochs, const char *expected)
{
    erg_batch *batch = open_job(option, NULL);
    erg_buffer story = {0};
    while (story.length < strlen(expected))
        run(batch, epochs, NULL, &story);
    assert_string_equal(story.data, expected);
    erg__buffer_free(&story);
    erg_batch_close(batch);
}

TEST(pruning_walks_down_then_up_and_stops_dear_runs)
{
    assert_story(NULL, (lengths){{4, 15, 6, 4, 5, NEVER}},
                 "32 16!13 64 128 256!9 64 32 128 64 64 ");
    assert_story("stop-ratio=0", (lengths){{4, 15, 6, 4, 5, NEVER}}, "32 16 64 128 256!20 64 32 ");
}

TEST(a_run_that_fails_cheaply_sets_no_bound)
{
    erg_batch *batch = open_job("max-epochs=1", NULL);
    assert_int_equal(erg_batch_begin(batch, NULL, NULL, NULL, 0), ERG_OK);
    assert_int_equal(erg_batch_report(batch, 1, 1, 0, why, sizeof why), ERG_NONE);
    assert_int_equal(erg_batch_begin(batch, NULL, NULL, NULL, 0), ERG_OK);
    assert_int_equal(erg_batch_report(batch, 9, 9, 0, why, sizeof why), ERG_NONE);
    assert_string_equal(why, "batch size 16 has not reached the target in 1 epoch");
    erg_batch_close(batch);
}

TEST(a_size_that_keeps_crashing_is_given_up)
{
    assert_story(NULL, (lengths){{9, 5, CRASH, CRASH, CRASH, CRASH}},
                 "32? 32? 32? 16 8 64? 64? 64? 16 16 ");
}

TEST(when_nothing_works_it_says_so)
{
    const char *rounds[] = {"pruning-rounds=2", "pruning-rounds=0"};
    for (int i = 0; i < 2; i++) {
        erg_batch *batch = open_job(rounds[i], NULL);
        for (int trial = 0; trial < 6 * 3; trial++)
            assert_int_equal(erg_batch_begin(batch, NULL, NULL, NULL, 0), ERG_OK);
        assert_int_equal(erg_batch_begin(batch, NULL, NULL, why, sizeof why), ERG_NONE);
        assert_non_null(strstr(why, "no batch size has reached the target"));
        erg_batch_close(batch);
    }
}

static int times_chosen(erg_batch *batch, lengths epochs, int64_t size, int runs)
{
    erg_buffer story = {0};
    uint64_t noise = 5;
    int times = 0;
    while (runs-- > 0)
        times += run(batch, epochs, &noise, &story) == size;
    erg__buffer_free(&story);
    return times;
}

TEST(sampling_settles_on_the_cheapest_and_a_window_follows_a_change)
{
    const lengths before = {{14, 12, 11, 10, 12, 13}}, after = {{14, 12, 11, 15, 12, 13}};
    const char *rounds[] = {"pruning-rounds=2", "pruning-rounds=0"};
    for (int i = 0; i < 2; i++) {
        erg_batch *batch = open_job("window=8", rounds[i]);
        times_chosen(batch, before, 64, 40);
        assert_in_range(times_chosen(batch, before, 64, 40), 36, 40);
        times_chosen(batch, after, 32, 20);
        assert_in_range(times_chosen(batch, after, 32, 40), 30, 40);
        erg_batch_close(batch);
    }
}

TEST(a_run_with_unknown_energy_ends_by_its_metric_and_teaches_nothing)
{
    erg_batch *batch = open_job("lower-is-better", NULL);
    int64_t size, trial;
    assert_int_equal(erg_batch_report(batch, 1, 1, 0, NULL, 0), ERG_INVALID);
    assert_int_equal(erg_batch_begin(batch, NULL, NULL, NULL, 0), ERG_OK);
    assert_int_equal(erg_batch_report(batch, NAN, 1, NAN, NULL, 0), ERG_TOO_SOON);
    assert_int_equal(erg_batch_report(batch, NAN, 2, 1, NULL, 0), ERG_TOO_SOON);
    assert_int_equal(erg_batch_report(batch, NAN, 3, 0.9, why, sizeof why), ERG_OK);
    assert_non_null(strstr(why, "counts as lost"));
    assert_int_equal(erg_batch_begin(batch, &size, &trial, NULL, 0), ERG_OK);
    assert_true(size == 32 && trial == 2);
    erg_batch_close(batch);
}

TEST(a_wrong_option_is_named)
{
    const char *cases[][2] = {
        {"sizes=8,,16", "'sizes' takes up to 256"},   {"sizes=0,8", "'sizes' takes"},
        {"default-size=9", "takes one of the sizes"}, {"eta=1.5", "'eta' takes a number from 0 to"},
        {"max-epochs=2.5", "a whole number"},         {"target=nan", "'target' takes a number"},
        {"window", "'window' needs a whole"},         {"lower-is-better=1", "takes no value"},
        {"state=x.db", "'job' needs a name"},         {"sede=1", "the nearest is 'seed'"},
    };
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        const char *options[] = {"sizes=8,16",   "default-size=8", "target=-1",
                                 "full-power=1", cases[i][0],      NULL};
        assert_null(erg_batch_open(options, why, sizeof why));
        if (!strstr(why, cases[i][1]))
            fail_msg("%s", why);
    }
    assert_null(erg_batch_open(NULL, NULL, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pruning_walks_down_then_up_and_stops_dear_runs),
        cmocka_unit_test(a_run_that_fails_cheaply_sets_no_bound),
        cmocka_unit_test(a_size_that_keeps_crashing_is_given_up),
        cmocka_unit_test(when_nothing_works_it_says_so),
        cmocka_unit_test(sampling_settles_on_the_cheapest_and_a_window_follows_a_change),
        cmocka_unit_test(a_run_with_unknown_energy_ends_by_its_metric_and_teaches_nothing),
        cmocka_unit_test(a_wrong_option_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
