#include "core/visible.h"
#include "spelled_frame.h"
#include "testing.h"

#define WHOLE "|vendor=nvidia|name=H100|mig_mode=0|process_count=0"
#define DIVIDED "|vendor=nvidia|name=H100|mig_mode=1|process_count=0"

/* The devices as "2 0 1:0", then any remarks. */
static void expect(const erg_frame *frame, const char *list, const char *expected)
{
    erg_visible visible;
    erg_buffer text = {0};
    erg__visible(frame, list, NULL, &visible);
    for (size_t i = 0; i < visible.count; i++) {
        erg__put_format(&text, " %d", visible.devices[i].gpu);
        if (visible.devices[i].instance >= 0)
            erg__put_format(&text, ":%d", visible.devices[i].instance);
    }
    if (visible.end != ERG_LIST_WHOLE)
        erg__put_format(&text, " %s(%.*s)", visible.end == ERG_LIST_INVALID ? "invalid" : "twice",
                        (int)visible.entry_length, visible.entry);
    for (int gpu = 0; gpu < ERG_MAX_GPUS && visible.incomplete; gpu++)
        if (visible.unidentified[gpu])
            erg__put_format(&text, " maybe(%d)", gpu);
    erg__put(&text, visible.order_guessed ? " guessed" : "");
    assert_string_equal(erg__buffer_text(&text) + (text.length > 0), expected);
    erg__buffer_free(&text);
}

TEST(lists_are_read_as_cuda_reads_them)
{
    static const char *const cases[][2] = {
        {NULL, "0 1 2"},
        {"", ""},
        {"2,0", "2 0"},
        {"2,0,", "2 0"},
        {" 1 , +2gpu", "1 2"},
        {"0,2,-1,1", "0 2 invalid(-1)"},
        {"0,3,1", "0 invalid(3)"},
        {"0,,1", "0 invalid()"},
        {"99999999999999999999", "invalid(99999999999999999999)"},
        {"NoDevFiles", "invalid(NoDevFiles)"},
        {"0,1,00", "twice(00)"},
        {"GPU-bb,GPU-aa11-x", "2 0"},
        {"GPU-bb,GPU-aa", "2 invalid(GPU-aa)"},
        {"GPU-aa11-xy", "invalid(GPU-aa11-xy)"},
        {"GPU-aa2,GPU-aa22", "twice(GPU-aa22)"},
        {"1,GPU-bb", "1 invalid(GPU-bb)"},
        {"GPU-bb,1", "2 invalid(1)"},
        {"MIG-GPU-bb", "invalid(MIG-GPU-bb)"},
    };
    erg_frame *frame =
        SPELL_FRAME("gpus|index=0|uuid=GPU-aa11-x" WHOLE, "gpus|index=1|uuid=GPU-aa22-x" WHOLE,
                    "gpus|index=2|uuid=GPU-bb33-x" WHOLE);
    for (size_t i = 0; i < ERG_LENGTH(cases); i++)
        expect(frame, cases[i][0], cases[i][1]);
    erg_frame_release(frame);
}

static erg_frame *mig_frame(const char *divided_gpu)
{
    return SPELL_FRAME(
        "gpus|index=0|uuid=GPU-aa" WHOLE, divided_gpu, "gpus|index=2|uuid=GPU-cc" DIVIDED,
        "instances|gpu=1|index=0|uuid=MIG-10|gpu_instance_id=2|compute_instance_id=0",
        "instances|gpu=1|index=1|uuid=MIG-11|gpu_instance_id=2|compute_instance_id=1",
        "instances|gpu=1|index=2|uuid=MIG-22|gpu_instance_id=9|compute_instance_id=0");
}

TEST(before_570_one_mig_device_hides_the_rest)
{
    erg_frame *frame = mig_frame("gpus|index=1|uuid=GPU-bb|driver_version=565.57" DIVIDED);
    expect(frame, NULL, "1:0");
    expect(frame, "0,2", "0");
    expect(frame, "GPU-aa,MIG-22,MIG-10", "1:2");
    erg_frame_release(frame);
}

TEST(from_570_each_gpu_instance_gives_one_device)
{
    erg_frame *frame = mig_frame("gpus|index=1|uuid=GPU-bb|driver_version=570.86" DIVIDED);
    expect(frame, NULL, "0 1:0 1:2");
    expect(frame, "MIG-22,MIG-11,MIG-10,GPU-aa", "1:2 1:1 0");
    expect(frame, "MIG-GPU-bb/2/1,MIG-GPU-bb/9/1", "1:1 invalid(MIG-GPU-bb/9/1)");
    expect(frame, "MIG-1", "invalid(MIG-1)");
    erg_frame_release(frame);
}

TEST(a_name_without_a_match_may_be_a_stalled_gpu)
{
    erg_frame *frame = SPELL_FRAME("gpus|index=0|uuid=GPU-aa" WHOLE,
                                   "gpus|index=1|uuid=!stalled|mig_mode=!stalled");
    expect(frame, "GPU-bb,GPU-aa", "0 maybe(1)");
    expect(frame, "MIG-bb", "maybe(1)");
    expect(frame, "GPU-aa", "0");
    expect(frame, "1", "1");
    erg_frame_release(frame);
}

TEST(cuda_counts_only_nvidia_gpus_and_may_reorder_mixed_ones)
{
    erg_frame *frame = SPELL_FRAME("gpus|index=0|vendor=amd|name=MI300", "gpus|index=1" WHOLE,
                                   "gpus|index=2|uuid=GPU-cc|vendor=nvidia|name=T4");
    expect(frame, "0", "1 guessed");
    expect(frame, "GPU-cc", "2");
    erg_visible visible;
    erg__visible(frame, "0", "PCI_BUS_ID", &visible);
    assert_false(visible.order_guessed);
    erg_frame_release(frame);
}

TEST(any_list_gives_distinct_devices_that_exist)
{
    static const char *const pieces[] = {"0",  "1",  "2",  ",",    ",",    " ",  "-", "+",
                                         "aa", "bb", "22", "GPU-", "MIG-", "/2", "/", "\xff"};
    erg_frame *frame = mig_frame("gpus|index=1|uuid=GPU-bb" DIVIDED);
    uint64_t seed = 7;
    size_t found = 0;
    for (int round = 0; round < 20000; round++) {
        erg_buffer list = {0};
        erg_visible visible;
        for (uint32_t left = random_below(&seed, 8); left > 0; left--)
            erg__put(&list, pieces[random_below(&seed, ERG_LENGTH(pieces))]);
        erg__visible(frame, erg__buffer_text(&list), NULL, &visible);
        for (size_t i = 0; i < visible.count; i++, found++) {
            erg_cuda_device device = visible.devices[i];
            assert_true(device.gpu == 0 ? device.instance < 0
                                        : device.gpu == 1 && device.instance >= 0);
            for (size_t j = 0; j < i; j++)
                assert_memory_not_equal(&device, &visible.devices[j], sizeof device);
        }
        erg__buffer_free(&list);
    }
    assert_true(found > 1000);
    erg_frame_release(frame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_are_read_as_cuda_reads_them),
        cmocka_unit_test(before_570_one_mig_device_hides_the_rest),
        cmocka_unit_test(from_570_each_gpu_instance_gives_one_device),
        cmocka_unit_test(a_name_without_a_match_may_be_a_stalled_gpu),
        cmocka_unit_test(cuda_counts_only_nvidia_gpus_and_may_reorder_mixed_ones),
        cmocka_unit_test(any_list_gives_distinct_devices_that_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
