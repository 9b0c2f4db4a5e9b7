/* Goals, the search and profiles. */
#include "testing.h"

#include "core/arithmetic.h"
#include "tune/profile.h"

#include <string.h>

static erg_goal goal_of(const char *text)
{
    erg_goal goal;
    assert_true(erg__goal_parse(&goal, text, NULL));
    return goal;
}

TEST(goals_are_written_as_they_are_read)
{
    const char *good[] = {"energy", "time", "cost:0", "cost:0.25", "cost:1", "slowdown:1.1"};
    const char *bad[] = {
        "",         "Energy",   "energy:1", "cost:",        "cost:1.01",    "cost:-1",
        "cost:0,5", "cost:nan", "slowdown", "slowdown:0.9", "slowdown:10%", "slowdown:1e99"};
    erg_buffer text = {0};
    for (size_t i = 0; i < ERG_LENGTH(good); i++) {
        erg__buffer_clear(&text);
        erg__put_goal(&text, goal_of(good[i]));
        assert_string_equal(text.data, good[i]);
    }
    for (size_t i = 0; i < ERG_LENGTH(bad); i++) {
        erg__buffer_clear(&text);
        assert_false(erg__goal_parse(&(erg_goal){0}, bad[i], &text));
        assert_non_null(strstr(text.data, "takes "));
    }
    assert_true(goal_of("cost").number == 0.5);
    erg__buffer_free(&text);
}

TEST(each_goal_has_its_choice_and_a_tie_goes_to_the_first)
{
    const erg_measurement measured[] = {
        {300, 3000, 10}, {250, 2500, 10}, {200, 2150, 11}, {150, 2000, 14}, {100, 2000, 20}};
    assert_int_equal(erg__goal_choose(goal_of("time"), measured, 5, 1), 0);
    assert_int_equal(erg__goal_choose(goal_of("energy"), measured, 5, 1), 3);
    assert_int_equal(erg__goal_choose(goal_of("cost:0.5"), measured, 5, 1), 2);
    assert_int_equal(erg__goal_choose(goal_of("cost:0.5"), measured, 5, 2), 1);
    assert_int_equal(erg__goal_choose(goal_of("slowdown:1"), measured, 5, 1), 1);
    assert_int_equal(erg__goal_choose(goal_of("slowdown:2"), measured, 5, 1), 4);
}

static double between(uint64_t *seed, double low, double high)
{
    return low + (high - low) * random_below(seed, 10001) / 10000;
}

/* Speed falls ever faster once the limit is below what the work would draw. */
static erg_measurement on_curve(double limit_w, double draw_w, double floor_w, double bound)
{
    double power_w = erg__smaller(limit_w, draw_w);
    double share = (power_w - floor_w) / (draw_w - floor_w);
    double seconds = 1 - bound + bound / (share * (2 - share));
    return (erg_measurement){limit_w, power_w * seconds, seconds};
}

typedef struct {
    double regret, tried;
} outcome;

/* Means over random curves: the true score of the choice as a multiple of the true best. */
static outcome search_curves(const char *goal, bool exhaustive, double highest_w, double noise)
{
    enum { CURVES = 200 };
    static erg_search search, truth;
    outcome sum = {0};
    for (uint64_t curve = 1; curve <= CURVES; curve++) {
        uint64_t seed = curve * 7919;
        double draw_w = between(&seed, 0.5, 1.1) * highest_w, floor_w = between(&seed, 30, 80);
        double bound = between(&seed, 0.2, 1), limit_w;
        search = (erg_search){.goal = goal_of(goal), .gpus = 1, .exhaustive = exhaustive};
        assert_true(erg__search_span(&search, 100, highest_w, 25));
        truth = search;
        for (size_t i = 0; i < truth.limit_count; i++)
            erg__search_add(&truth, on_curve(truth.limits_w[i], draw_w, floor_w, bound));
        for (size_t tried = 1; erg__search_next(&search, &limit_w); tried++) {
            erg_measurement seen = on_curve(limit_w, draw_w, floor_w, bound);
            double slower = 1 + between(&seed, -noise, noise);
            seen.elapsed_s *= slower;
            seen.energy_j *= slower + between(&seed, -noise, noise);
            erg__search_add(&search, seen);
            assert_int_equal(search.count, tried);
        }
        double chosen_w = search.measured[erg__search_best(&search)].limit_w;
        erg_measurement best = truth.measured[erg__search_best(&truth)];
        if (noise == 0 && search.goal.kind == ERG_GOAL_SLOWDOWN)
            assert_true(chosen_w == best.limit_w);
        sum.regret +=
            erg__goal_score(search.goal, on_curve(chosen_w, draw_w, floor_w, bound), highest_w) /
            erg__goal_score(search.goal, best, highest_w);
        sum.tried += (double)search.count / (double)search.limit_count;
    }
    return (outcome){sum.regret / CURVES, sum.tried / CURVES};
}

TEST(the_quick_search_does_as_well_with_fewer_limits_even_in_noise)
{
    const char *goals[] = {"energy", "time", "cost:0.5", "cost:0.9", "slowdown:1.1"};
    for (size_t i = 0; i < ERG_LENGTH(goals); i++) {
        for (int highest_w = 250; highest_w <= 700; highest_w += 450) {
            for (int percent = 0; percent <= 4; percent += 2) {
                outcome all = search_curves(goals[i], true, highest_w, percent / 100.0);
                outcome quick = search_curves(goals[i], false, highest_w, percent / 100.0);
                assert_true(all.tried == 1 && quick.tried < 0.99);
                assert_true(quick.regret < all.regret + (percent ? 0.01 : 1e-9));
            }
        }
    }
}

TEST(limits_run_downward_once_each_and_are_bounded)
{
    static erg_search search;
    assert_true(erg__search_span(&search, 110, 200, 45) && erg__search_offer(&search, 155) &&
                erg__search_offer(&search, 180));
    assert_memory_equal(search.limits_w, ((double[]){200, 180, 155, 110}), 4 * sizeof(double));
    assert_int_equal(search.limit_count, 4);
    assert_false(erg__search_span(&search, 100, 700, 0.1));
    assert_false(erg__search_span(&search, 100, 700, 0));
}

static erg_profile profile;

TEST(profiles_are_read_as_people_save_them)
{
    const char zeus[] = "\xef\xbb\xbf{\"measurements\": [\r\n{\"power_limit\": 250, \"energy\": "
                        "4.5e3, \"time\": \"10.5\"}]}\r\n";
    const char ours[] = "{\"gpus\": [0, 1, 2], \"measurements\": [{\"power_limit_w\": 250.0, "
                        "\"energy_j\": 4500, \"elapsed_s\": 10.5}]}";
    char wide[2 * sizeof ours + 2] = "\xff\xfe";
    for (size_t i = 0; i < sizeof ours; i++)
        wide[2 + 2 * i] = ours[i];
    const erg_measurement expected = {250, 4500, 10.5};

    assert_true(erg__profile_parse(&profile, zeus, strlen(zeus), NULL));
    assert_true(profile.count == 1 && profile.gpus == 0 && erg__profile_least_gpus(&profile) == 2);
    assert_memory_equal(profile.measured, &expected, sizeof expected);
    assert_true(erg__profile_parse(&profile, wide, 2 * sizeof ours, NULL));
    assert_true(profile.count == 1 && profile.gpus == 3);
    assert_memory_equal(profile.measured, &expected, sizeof expected);

    const char typed[] = "\n\n{\"GPU_Count\": \"4\", \"Complete\": false,\r\r\"MEASUREMENTS\": "
                         "[{\"Power_Limit\": 250, \"Energy_J\": 4500, \"Time\": 10.5}]}";
    assert_true(erg__profile_parse(&profile, typed, strlen(typed), NULL));
    assert_true(profile.count == 1 && profile.gpus == 4 && profile.is_partial);
    assert_memory_equal(profile.measured, &expected, sizeof expected);
}

#define FINE "{\"power_limit\": 250, \"energy\": 1, \"time\": 1}"

TEST(a_malformed_profile_is_refused_with_the_place)
{
    const char *cases[][2] = {
        {" \r\n", "it is empty"},
        {"{\r\n\"measurements\": [\r\n" FINE ",\r\n]}", "line 4, column 1"},
        {"[{\"time\": NaN}]", "line 1, column 13"},
        {"[{\"time\": 1, \"time\": 2}]", "duplicate"},
        {"[{\"time\": 1, \"Time\": 2}]", "the key \"time\" twice"},
        {"{\"complete\": \"false\", \"measurements\": [" FINE "]}", "true or false, not \"false\""},
        {"{}", "no \"measurements\""},
        {"{\"measurements\": []}", "a list of 1 to 1024 objects, not []"},
        {"[" FINE ", 7]", "measurements[1] has to be an object, not 7"},
        {"[" FINE ", {\"power_limit\": 1, \"energy\": 1}]", "measurements[1] has neither \"time\""},
        {"[{\"power_limit\": 1, \"energy\": 0}]", "measurements[0].energy has to be a number of j"},
        {"[{\"power_limit\": 1, \"energy_j\": null}]", "[0].energy_j has to be"},
        {"[{\"power_limit\": \"1,5\"}]", "not \"1,5\""},
        {"[{\"power_limit\": 250000}]", "watts above 0 and up to 20000, not 250000"},
        {"[" FINE "," FINE "]", "measurements[1] has the same limit as measurements[0]"},
        {"{\"gpu_count\": 1.5, \"measurements\": [" FINE "]}", "gpu_count has to be"},
    };
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg_buffer why = {0};
        assert_false(erg__profile_parse(&profile, cases[i][0], strlen(cases[i][0]), &why));
        if (!strstr(why.data, cases[i][1]))
            fail_msg("%s", why.data);
        erg__buffer_free(&why);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(goals_are_written_as_they_are_read),
        cmocka_unit_test(each_goal_has_its_choice_and_a_tie_goes_to_the_first),
        cmocka_unit_test(the_quick_search_does_as_well_with_fewer_limits_even_in_noise),
        cmocka_unit_test(limits_run_downward_once_each_and_are_bounded),
        cmocka_unit_test(profiles_are_read_as_people_save_them),
        cmocka_unit_test(a_malformed_profile_is_refused_with_the_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
