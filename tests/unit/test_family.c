#include "core/family.h"
#include "monitor/kin.h"
#include "testing.h"

#include <stdlib.h>

/* Whether a parent counts as the launcher of three children, the second of which came late. */
static bool launches(int64_t late_s, bool parent_computes)
{
    enum { COUNT = 4 };
    erg_description *descriptions = calloc(COUNT, sizeof *descriptions);
    erg_process_sample family[COUNT];
    assert_non_null(descriptions);
    for (uint32_t i = 0; i < COUNT; i++) {
        erg__description_clear(&descriptions[i], ERG_NONE);
        erg__describe(&descriptions[i], ERG_PROCESS_NAME, "python");
        erg__describe(&descriptions[i], ERG_PROCESS_USER, "vision");
        erg__describe_command(&descriptions[i], "python", sizeof "python");
        descriptions[i].ppid = i > 0 ? 100 : 1;
        family[i] = (erg_process_sample){
            .claim = {.pid = 100 + i},
            .status = ERG_OK,
            .place = ERG_HERE,
            .pid = 100 + i,
            .start_boot_ns = (i == 0   ? 1
                              : i == 2 ? 500 + late_s
                                       : 500) *
                             ERG_NS_PER_S,
            .description = &descriptions[i],
            .computes = i > 0 || parent_computes,
        };
    }
    if (!parent_computes)
        family[0].claim.space = ERG_PIDS_FOUND;
    erg__find_launchers(family, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        erg__buffer_free(&descriptions[i].texts);
    free(descriptions);
    assert_ptr_equal(family[1].launcher, family[2].launcher);
    assert_ptr_equal(family[1].launcher, family[3].launcher);
    return family[1].launcher == &family[0];
}

TEST(children_that_start_far_apart_are_separate_jobs)
{
    assert_true(launches(0, false));
    assert_true(launches(60, false));
    assert_false(launches(61, false));
    assert_false(launches(-61, false));
}

TEST(a_parent_that_computes_may_start_workers_at_any_time)
{
    assert_true(launches(3600, true));
}

enum { FIRST_PID = 100, TOP_PID = 5000 };

/* Each is the child of the next, as after PIDs have wrapped. The three before them are a circle. */
static void list_a_line(erg_machine *machine, erg_process_visitor *visit, void *context)
{
    (void)machine;
    for (uint32_t pid = FIRST_PID; pid <= TOP_PID; pid++)
        visit(context, pid, pid + 1, 0);
    for (uint32_t i = 0; i < 3; i++)
        visit(context, 10 + i, 10 + (i + 1) % 3, 0);
}

TEST(a_tree_of_any_depth_is_found_whole_and_a_circle_ends)
{
    const uint32_t on_the_gpu[] = {TOP_PID, TOP_PID / 2, FIRST_PID};
    erg_machine machine = {.list_processes = list_a_line};
    erg_kin kin = {0};
    for (size_t i = 0; i < ERG_LENGTH(on_the_gpu); i++) {
        erg_process_sample user = {.status = ERG_OK, .place = ERG_HERE, .pid = on_the_gpu[i]};
        assert_true(erg__kin_find(&kin, &machine, &user, 1, true));
        assert_int_equal(kin.count, TOP_PID - FIRST_PID + 1);
        assert_int_equal(kin.claims[0].pid, FIRST_PID);
    }
    erg__kin_free(&kin);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(children_that_start_far_apart_are_separate_jobs),
        cmocka_unit_test(a_parent_that_computes_may_start_workers_at_any_time),
        cmocka_unit_test(a_tree_of_any_depth_is_found_whole_and_a_circle_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
