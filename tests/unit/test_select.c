#include "select/choice.h"
#include "spelled_frame.h"
#include "testing.h"

#define FINE "|vendor=nvidia|state=ok|uuid=GPU-x|mig_mode=0"
#define DIVIDED "|vendor=nvidia|state=ok|uuid=GPU-y|mig_mode=1|process_count=0"
#define ANY .max_count = SIZE_MAX

/* The chosen, and after a '/' the reason for each that does not qualify. */
static void expect(const erg_frame *frame, erg_criteria criteria, const char *expected)
{
    erg_choice choice = {0};
    erg_buffer text = {0};
    assert_true(erg__choose(frame, &criteria, &choice));
    for (size_t i = 0; i < 2 * choice.count; i++) {
        bool listing = i < choice.count;
        const erg_candidate *candidate = &choice.candidates[listing ? i : i - choice.count];
        if (listing ? !candidate->chosen : candidate->obstacle == ERG_QUALIFIES)
            continue;
        erg__put(&text, text.length == 0 ? "" : listing ? ", " : " / ");
        erg__put_candidate(&text, candidate);
        if (!listing) {
            erg__put_char(&text, ' ');
            erg__put_obstacle(&text, &criteria, candidate);
        }
    }
    assert_string_equal(erg__buffer_text(&text), expected);
    erg__buffer_free(&text);
    erg__choice_free(&choice);
}

TEST(an_unknown_figure_meets_no_limit_and_sorts_last)
{
    erg_frame *frame = SPELL_FRAME("gpus|index=0" FINE "|memory_free_bytes=5",
                                   "gpus|index=1" FINE "|memory_free_bytes=!failed");
    expect(frame, (erg_criteria){ANY}, "GPU 0, GPU 1");
    expect(
        frame,
        (erg_criteria){ANY, .limits[ERG_FREE_MEMORY] = erg__integer(0), .tolerance_percent = 100},
        "GPU 0 / GPU 1 does not tell its free memory (failed)");
    erg_frame_release(frame);
}

TEST(a_gpu_must_be_usable_and_have_a_name)
{
    erg_frame *frame =
        SPELL_FRAME("gpus|index=0|vendor=amd|state=ok", "gpus|index=1|state=denied",
                    "gpus|index=2|state=ok|mig_mode=!failed",
                    "gpus|index=3|state=ok|mig_mode=!failed|util_percent=0|uuid=!denied");
    expect(frame, (erg_criteria){ANY, .unsorted = true},
           "GPU 3 / GPU 0 is another vendor's (see --vendor) / GPU 1 may not be read by this user "
           "(denied) / GPU 2 does not tell its MIG mode (failed)");
    expect(frame,
           (erg_criteria){ANY, .unsorted = true, .needs_uuid = true, .inherit = true,
                          .cuda_devices = "2"},
           "GPU 3 does not tell its UUID (denied) / GPU 0 is another vendor's (see --vendor) / "
           "GPU 1 is not among the inherited devices / GPU 2 is not among the inherited devices");
    erg_frame_release(frame);
}

TEST(an_exclusive_gpu_in_use_qualifies_only_under_mps)
{
#define EXCLUSIVE FINE "|compute_mode=exclusive_process"
    erg_frame *frame =
        SPELL_FRAME("gpus|index=0" EXCLUSIVE, "gpus|index=1" EXCLUSIVE, "gpus|index=2" EXCLUSIVE,
                    "processes|gpu=0|type=G", "processes|gpu=1|type=C|user=ann",
                    "processes|gpu=2|type=C|name=nvidia-cuda-mps-server");
    expect(frame, (erg_criteria){ANY},
           "GPU 2, GPU 0 / GPU 1 is in use, and its compute mode admits only one process");
    expect(frame, (erg_criteria){ANY, .free_users = (char *[]){"ann"}, .free_user_count = 1},
           "GPU 2, GPU 1, GPU 0");
    erg_frame_release(frame);
}

TEST(only_known_memory_counts_as_free_and_only_once)
{
    erg_frame *frame = SPELL_FRAME("gpus|index=0" FINE "|memory_free_bytes=0|memory_used_bytes=10",
                                   "gpus|index=1" FINE "|memory_free_bytes=11|memory_used_bytes=9",
                                   "gpus|index=2" FINE "|memory_free_bytes=1|memory_used_bytes=99",
                                   "processes|gpu=0|user=ann|gpu_memory_bytes=8",
                                   "processes|gpu=0|user=ann|gpu_memory_bytes=8",
                                   "processes|gpu=2|user=ann|gpu_memory_bytes=!denied",
                                   "processes|gpu=2|user=!hidden|gpu_memory_bytes=50");
    expect(frame, (erg_criteria){ANY, .free_users = (char *[]){"ann"}, .free_user_count = 1},
           "GPU 1, GPU 0, GPU 2");
    erg_frame_release(frame);
}

TEST(a_mig_device_goes_alone_and_whole_gpus_are_preferred_for_a_count)
{
    erg_frame *frame =
        SPELL_FRAME("gpus|index=0" FINE "|memory_free_bytes=1", "gpus|index=1" DIVIDED,
                    "instances|gpu=1|index=0|uuid=MIG-a|memory_free_bytes=5",
                    "instances|gpu=1|index=1|uuid=MIG-b|memory_free_bytes=9");
    expect(frame, (erg_criteria){ANY}, "MIG device 1:1");
    expect(frame, (erg_criteria){ANY, .min_count = 1}, "GPU 0");

    erg_choice choice = {0};
    erg_criteria two = {ANY, .min_count = 2};
    assert_true(erg__choose(frame, &two, &choice));
    assert_true(erg__choice_is_hopeless(frame, &two, &choice));
    erg__choice_free(&choice);
    erg_frame_release(frame);
}

TEST(there_is_hope_for_a_lost_gpu_and_a_slow_driver)
{
    erg_frame *frames[] = {SPELL_FRAME("gpus|index=0|state=lost|memory_total_bytes=!lost"),
                           SPELL_FRAME("notices|source=nvml|status=stalled|message=slow")};
    erg_criteria one = {ANY, .min_count = 1, .limits[ERG_TOTAL_MEMORY] = erg__integer(9)};
    for (size_t i = 0; i < ERG_LENGTH(frames); i++) {
        erg_choice choice = {0};
        assert_true(erg__choose(frames[i], &one, &choice));
        assert_false(erg__choice_is_hopeless(frames[i], &one, &choice));
        erg__choice_free(&choice);
        erg_frame_release(frames[i]);
    }
}

TEST(sizes)
{
    static const struct {
        const char *text;
        int64_t bytes;
    } cases[] = {{"200", 200},
                 {"500B", 500},
                 {"10k", 10000},
                 {"10kI", 10240},
                 {"1MB", 1000000},
                 {" +1.5 GiB ", 3 * ERG_GIB / 2},
                 {"2p", 2000000000000000},
                 {"", -1},
                 {"GiB", -1},
                 {"-1", -1},
                 {"1iB", -1},
                 {"1,5G", -1},
                 {"1GG", -1},
                 {"99999PiB", -1}};
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        int64_t bytes = -1;
        assert_int_equal(erg__parse_size(cases[i].text, &bytes), cases[i].bytes >= 0);
        assert_int_equal(bytes, cases[i].bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unknown_figure_meets_no_limit_and_sorts_last),
        cmocka_unit_test(a_gpu_must_be_usable_and_have_a_name),
        cmocka_unit_test(an_exclusive_gpu_in_use_qualifies_only_under_mps),
        cmocka_unit_test(only_known_memory_counts_as_free_and_only_once),
        cmocka_unit_test(a_mig_device_goes_alone_and_whole_gpus_are_preferred_for_a_count),
        cmocka_unit_test(there_is_hope_for_a_lost_gpu_and_a_slow_driver),
        cmocka_unit_test(sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
