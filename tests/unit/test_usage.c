/* From frames to what each account used. */
#include "report/usage.h"
#include "restless_machine.h"
#include "spelled_frame.h"
#include "testing.h"

#include <math.h>
#include <string.h>

static erg_usage usage;
static erg_frame *frame;

static int tear_down(void **unused __attribute__((unused)))
{
    erg__usage_free(&usage);
    erg_frame_release(frame);
    frame = NULL;
    return 0;
}

#define STEP(elapsed_s, ...) \
    do { \
        erg_frame_release(frame); \
        frame = SPELL_FRAME("frame|elapsed_s=" #elapsed_s, __VA_ARGS__); \
        frame->interval_ns = 10 * ERG_NS_PER_S; \
        assert_true(erg__usage_step(&usage, frame)); \
    } while (0)

#define GPU "gpus|index=0|state=ok|idle_power_w=5|attribution=use|process_count=1|"
#define SUMS(all, idle, given) "energy_j=" #all "|idle_energy_j=" #idle "|process_energy_j=" #given
#define NOT_YET GPU "energy_j=!too_soon"
#define PROCESS "processes|gpu=0|type=C|id="

static erg_value of_part(erg_part part, erg_amount amount)
{
    erg_value sum = {0};
    for (size_t i = 0; i < usage.count; i++)
        if (usage.uses[i].part == part)
            erg__add_amount(&sum, usage.uses[i].amounts[amount], 1);
    return sum;
}

#define OF_ROW(row, amount) (usage.uses[row].amounts[amount])
#define assert_unknown(value) assert_false(erg__known(value))
#define assert_near(value, expected) \
    do { \
        assert_int_equal((value).status, ERG_OK); \
        if (fabs((value).real - (expected)) > 1e-3) \
            fail_msg("%f is not %f", (value).real, (double)(expected)); \
    } while (0)

TEST(a_process_gets_its_growth_and_what_no_row_shows_is_unattributed)
{
    STEP(0, NOT_YET, PROCESS "a|energy_j=!too_soon");
    assert_int_equal(usage.count, 0);
    STEP(10, GPU SUMS(1000, 50, 900), PROCESS "a|energy_j=700");
    assert_near(OF_ROW(0, ERG_GPU_J), 700);
    assert_near(of_part(ERG_PART_IDLE, ERG_GPU_J), 50);
    assert_near(of_part(ERG_PART_UNATTRIBUTED, ERG_GPU_J), 250);

    STEP(20, GPU SUMS(1100, 100, 900));
    STEP(30, GPU SUMS(3100, 150, 2800), PROCESS "a|energy_j=800", PROCESS "b|energy_j=1800");
    assert_near(OF_ROW(0, ERG_GPU_J), 100);
    assert_near(OF_ROW(1, ERG_GPU_J), 1800);
}

TEST(what_was_used_before_the_first_frame_is_not_counted)
{
    STEP(500, GPU "energy_j=!stalled", PROCESS "a|energy_j=!stalled");
    STEP(510, GPU SUMS(9000, 0, 9000), PROCESS "a|energy_j=9000");
    assert_unknown(of_part(ERG_PART_UNATTRIBUTED, ERG_GPU_J));
    STEP(520, GPU SUMS(9100, 0, 9100), PROCESS "a|energy_j=9100");
    assert_near(OF_ROW(0, ERG_GPU_J), 100);

    STEP(0.1, NOT_YET); /* of a new monitor, whose very first was missed */
    assert_int_equal(usage.length_ns, 0);
    STEP(10, GPU SUMS(70, 0, 0));
    assert_near(of_part(ERG_PART_UNATTRIBUTED, ERG_GPU_J), 70);
}

TEST(a_lost_gpu_is_unknown_and_not_zero)
{
    STEP(0, NOT_YET);
    STEP(10, "gpus|index=0|state=lost|activity=!lost|energy_j=!lost");
    assert_unknown(of_part(ERG_PART_UNATTRIBUTED, ERG_GPU_J));
    assert_near(of_part(ERG_PART_UNATTRIBUTED, ERG_UNREAD_S), 10);
    assert_near(of_part(ERG_PART_UNSEEN, ERG_GPU_S), 10);
}

TEST(a_shared_gpus_time_goes_by_memory_and_a_desktop_pays_none)
{
    STEP(0, NOT_YET);
    STEP(10, GPU "activity=held", PROCESS "a|gpu_memory_bytes=300",
         PROCESS "b|gpu_memory_bytes=100", PROCESS "x|type=G|gpu_memory_bytes=100");
    assert_near(OF_ROW(0, ERG_GPU_S), 7.5);
    assert_near(OF_ROW(1, ERG_HELD_S), 2.5);
    assert_near(OF_ROW(2, ERG_GPU_S), 0);

    STEP(20, GPU "activity=busy", PROCESS "a|gpu_memory_bytes=300", PROCESS "b");
    assert_near(OF_ROW(0, ERG_GPU_S), 5);
    assert_near(OF_ROW(0, ERG_HELD_S), 0);

    STEP(30, GPU "activity=free", PROCESS "x|type=G");
    assert_near(of_part(ERG_PART_IDLE, ERG_GPU_S), 10);
    STEP(40, GPU "activity=busy", PROCESS "game|type=G");
    assert_near(OF_ROW(0, ERG_GPU_S), 10);
    STEP(50, GPU "activity=held");
    assert_near(of_part(ERG_PART_UNATTRIBUTED, ERG_HELD_S), 10);
}

TEST(a_mig_device_counts_as_its_share_of_the_memory)
{
#define MIG GPU "mig_mode=1|attribution=none|" SUMS(100, 0, 0)
#define SLICES \
    "instances|gpu=0|index=0|gpu_instance_id=1|memory_total_bytes=40", \
        "instances|gpu=0|index=1|gpu_instance_id=1|memory_total_bytes=40", \
        "instances|gpu=0|index=2|gpu_instance_id=5|memory_total_bytes=10", \
        "instances|gpu=0|index=3|gpu_instance_id=6|memory_total_bytes=10", PROCESS "a|instance=0", \
        PROCESS "b|instance=1", PROCESS "c|instance=2"
    STEP(0, NOT_YET);
    STEP(8, MIG "|memory_total_bytes=80", SLICES);
    assert_near(OF_ROW(0, ERG_GPU_S), 2);
    assert_near(OF_ROW(1, ERG_GPU_S), 2);
    assert_near(OF_ROW(2, ERG_GPU_S), 1);
    assert_near(of_part(ERG_PART_IDLE, ERG_GPU_S), 3);
    assert_unknown(OF_ROW(0, ERG_HELD_S));
    assert_unknown(OF_ROW(0, ERG_GPU_J));
    assert_near(OF_ROW(0, ERG_UNREAD_S), 8);

    STEP(16, MIG "|memory_total_bytes=!denied", SLICES);
    assert_unknown(OF_ROW(0, ERG_GPU_S));
    assert_near(of_part(ERG_PART_UNSEEN, ERG_GPU_S), 8);
}

TEST(cpu_energy_counts_once_for_a_process_on_two_gpus)
{
    STEP(0, NOT_YET);
    STEP(10, NOT_YET, "gpus|index=1|state=ok", "cpus|package=0|dram_energy_j=9|" SUMS(100, 10, 60),
         PROCESS "a|cpu_energy_j=60", PROCESS "a|gpu=1|cpu_energy_j=60");
    assert_near(OF_ROW(1, ERG_CPU_J), 30);
    assert_near(of_part(ERG_PART_UNATTRIBUTED, ERG_CPU_J), 30);
    assert_near(of_part(ERG_PART_UNATTRIBUTED, ERG_DRAM_J), 9);
}

TEST(an_apus_energy_counts_once)
{
    STEP(0, NOT_YET);
    STEP(10, GPU "power_includes=cpu|" SUMS(100, 10, 80), "cpus|package=0|" SUMS(101, 20, 6),
         PROCESS "a|energy_j=80|cpu_energy_j=6");
    assert_near(OF_ROW(0, ERG_GPU_J), 80);
    assert_near(OF_ROW(0, ERG_CPU_J), 6);
    assert_near(of_part(ERG_PART_IDLE, ERG_CPU_J), 15);
    assert_near(of_part(ERG_PART_UNATTRIBUTED, ERG_CPU_J), 0);
    assert_unknown(of_part(ERG_PART_IDLE, ERG_GPU_J));
    assert_unknown(of_part(ERG_PART_UNATTRIBUTED, ERG_GPU_J));
}

TEST(hours_are_not_made_up_for_time_without_frames)
{
    STEP(0, NOT_YET);
    STEP(3600, GPU "activity=busy|" SUMS(500, 0, 500), PROCESS "a|energy_j=500");
    assert_near(OF_ROW(0, ERG_GPU_J), 500);
    assert_unknown(OF_ROW(0, ERG_GPU_S));
    assert_near(of_part(ERG_PART_UNSEEN, ERG_GPU_S), 3600);
    assert_near(OF_ROW(0, ERG_UNREAD_S), 3600);
    assert_unknown(of_part(ERG_PART_UNATTRIBUTED, ERG_UNREAD_S));

    STEP(7200, GPU "energy_method=integrated|" SUMS(500, 0, 500));
    assert_near(of_part(ERG_PART_UNATTRIBUTED, ERG_UNREAD_S), 3600);
}

TEST(keys_tell_none_from_hidden)
{
    erg_buffer scratch = {0};
    STEP(0, NOT_YET);
    STEP(1, NOT_YET, PROCESS "a|user=!denied|job=!none|container=!hidden|name=Xwayland",
         PROCESS "b|container=main|pod=train|pod_namespace=lab");
    assert_int_equal(erg__use_key(usage.uses, ERG_BY_USER, &scratch).status, ERG_HIDDEN);
    assert_int_equal(erg__use_key(usage.uses, ERG_BY_JOB, &scratch).status, ERG_NONE);
    assert_int_equal(erg__use_key(usage.uses, ERG_BY_CONTAINER, &scratch).status, ERG_HIDDEN);
    assert_string_equal(erg__use_key(usage.uses, ERG_BY_COMMAND, &scratch).text, "Xwayland");
    assert_string_equal(erg__use_key(usage.uses + 1, ERG_BY_CONTAINER, &scratch).text,
                        "lab/train/main");
    erg__buffer_free(&scratch);
}

static double frames_process_j(const erg_frame *last)
{
    double sum_j = 0;
    for (size_t i = 0; i < erg__rows(last, ERG_TOTALS); i++) {
        const erg_value *row = erg__row(last, ERG_TOTALS, i);
        if (strcmp(row[ERG_TOTAL_BY].text, "user") == 0)
            sum_j += row[ERG_TOTAL_GPU_ENERGY].real;
    }
    return sum_j;
}

/* With every frame the processes get what the model gave them; with some skipped, no more. */
TEST(whatever_happens_the_parts_add_up_to_the_counters)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        restless_machine machine = {.seed = seed};
        erg_value all_j = {0}, given_j = {0}, gpu_s = {0};
        const erg_frame *last = NULL;
        for (int i = 0; i <= 200; i++) {
            machine.is_steady = i < 2 || i == 200;
            last = restless_step(&machine, 1000 + random_below(&machine.seed, 900));
            if (seed % 2 == 0 && i % 4 != 0)
                continue;
            assert_true(erg__usage_step(&usage, last));
            for (const erg_use *use = usage.uses; use < usage.uses + usage.count; use++)
                for (erg_amount amount = 0; amount < ERG_USE_AMOUNTS; amount++)
                    assert_true(!erg__known(use->amounts[amount]) ||
                                use->amounts[amount].real >= 0);
            for (erg_part part = 0; part < ERG_PART_COUNT; part++) {
                for (erg_amount amount = ERG_GPU_J; amount <= ERG_DRAM_J; amount++)
                    erg__add_amount(&all_j, of_part(part, amount), 1);
                erg__add_amount(&gpu_s, of_part(part, ERG_GPU_S), 1);
            }
            erg__add_amount(&given_j, of_part(ERG_PART_PROCESS, ERG_GPU_J), 1);
        }
        assert_near(all_j, machine.counted_j);
        assert_near(gpu_s, RESTLESS_GPUS * erg__row(last, ERG_FRAME, 0)[ERG_FRAME_ELAPSED].real);
        if (seed % 2 == 1)
            assert_near(given_j, frames_process_j(last));
        assert_true(given_j.real > 0 && given_j.real < frames_process_j(last) + 1e-3);
        restless_stop(&machine);
    }
}

int main(void)
{
#define CASE(name) cmocka_unit_test_teardown(name, tear_down)
    const struct CMUnitTest tests[] = {
        CASE(a_process_gets_its_growth_and_what_no_row_shows_is_unattributed),
        CASE(what_was_used_before_the_first_frame_is_not_counted),
        CASE(a_lost_gpu_is_unknown_and_not_zero),
        CASE(a_shared_gpus_time_goes_by_memory_and_a_desktop_pays_none),
        CASE(a_mig_device_counts_as_its_share_of_the_memory),
        CASE(cpu_energy_counts_once_for_a_process_on_two_gpus),
        CASE(an_apus_energy_counts_once),
        CASE(hours_are_not_made_up_for_time_without_frames),
        CASE(keys_tell_none_from_hidden),
        CASE(whatever_happens_the_parts_add_up_to_the_counters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
