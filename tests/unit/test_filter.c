#include "model/filter.h"
#include "spelled_frame.h"
#include "testing.h"

#include <string.h>

/* A feed with one frame, which notes what it is asked. */
typedef struct {
    erg_feed feed;
    erg_frame *frame;
    erg_fields wanted;
    void *wake_context;
} fixed_feed;

static erg_status next(erg_feed *feed, uint64_t after, int timeout_ms, const erg_frame **frame)
{
    const erg_frame *only = ((fixed_feed *)feed)->frame;
    *frame = after < only->sequence && timeout_ms == 5 ? erg__frame_retain(only) : NULL;
    return *frame ? ERG_OK : ERG_TOO_SOON;
}

static void want(erg_feed *feed, const erg_fields *fields)
{
    ((fixed_feed *)feed)->wanted = *fields;
}

static void notify(erg_feed *feed, void (*wake)(void *), void *context)
{
    assert_null(wake);
    ((fixed_feed *)feed)->wake_context = context;
}

static bool close_stuck(erg_feed *feed)
{
    erg_frame_release(((fixed_feed *)feed)->frame);
    return false;
}

static fixed_feed machine(void)
{
    erg_frame *frame = SPELL_FRAME(
        "gpus|index=0|uuid=GPU-aa", "gpus|index=1|uuid=GPU-bb", "gpus|index=2|uuid=!stalled",
        "instances|gpu=1|index=0", "xids|gpu=0|code=79", "processes|gpu=0|pid=1|type=C|user=al",
        "processes|gpu=0|pid=2|type=G|user=alice", "processes|gpu=1|pid=3|type=C+G|user=bob",
        "processes|gpu=1|pid=4|type=M+C|user=!hidden", "processes|gpu=1|pid=5|type=G|user=!gone",
        "notices|gpu=2|status=stalled|message=stuck", "notices|status=denied|message=general");
    frame->sequence = 3;
    frame->interval_ns = 7;
    return (fixed_feed){.feed = {next, want, notify, .close = close_stuck}, .frame = frame};
}

static void put_column(erg_buffer *text, const erg_frame *frame, erg_table_id table, int id)
{
    for (size_t i = 0; i < erg__rows(frame, table); i++)
        erg__put_integer(text, erg__row(frame, table, i)[id].integer);
    erg__put_char(text, '/');
}

/* "GPUs/instances' GPUs/Xids' GPUs/PIDs/", and each notice in brackets. Frees the filter. */
static void expect(erg_filter filter, const char *expected)
{
    fixed_feed inner = machine();
    erg_feed *feed = erg__filter_open(&inner.feed, &filter);
    const erg_frame *frame;
    assert_int_equal(feed->next(feed, 0, 5, &frame), ERG_OK);
    feed->close(feed);

    erg_buffer text = {0};
    put_column(&text, frame, ERG_GPUS, ERG_GPU_INDEX);
    put_column(&text, frame, ERG_INSTANCES, ERG_INSTANCE_GPU);
    put_column(&text, frame, ERG_XIDS, ERG_XID_GPU);
    put_column(&text, frame, ERG_PROCESSES, ERG_PROCESS_PID);
    for (size_t i = 0; i < erg__rows(frame, ERG_NOTICES); i++)
        erg__put_format(&text, "[%s]", erg__row(frame, ERG_NOTICES, i)[ERG_NOTICE_MESSAGE].text);
    assert_string_equal(erg__buffer_text(&text), expected);
    erg__buffer_free(&text);
    erg_frame_release(frame);
    erg__filter_free(&filter);
}

static erg_numbers numbers(const char *digits)
{
    erg_numbers list = {0};
    for (; *digits; digits++)
        assert_true(erg__numbers_add(&list, (uint64_t)(*digits - '0')));
    return list;
}

static erg_buffer user(const char *name)
{
    erg_buffer users = {0};
    erg__put_bytes(&users, name, strlen(name) + 1);
    return users;
}

TEST(a_gpu_takes_all_its_rows_with_it)
{
    expect((erg_filter){.gpus = numbers("1")}, "1/1//345/[general]");
    expect((erg_filter){.gpus = numbers("20")}, "02//0/12/[stuck][general]");
    expect((erg_filter){.gpus = numbers("0"), .only_visible = true, .cuda_devices = "1"},
           "0//0/12/[general]");
    expect((erg_filter){.gpus = numbers("073")},
           "0//0/12/[In the filter, there is no GPU 7 or 3; this machine has 0 to 2.][general]");
}

TEST(types_are_chosen_as_in_nvitop)
{
    expect((erg_filter){.compute = true}, "012/1/0/134/[stuck][general]");
    expect((erg_filter){.only_compute = true}, "012/1/0/14/[stuck][general]");
    expect((erg_filter){.graphics = true}, "012/1/0/235/[stuck][general]");
    expect((erg_filter){.only_graphics = true}, "012/1/0/25/[stuck][general]");
    expect((erg_filter){.compute = true, .graphics = true}, "012/1/0/3/[stuck][general]");
    expect((erg_filter){.compute = true, .pids = numbers("12")}, "012/1/0/1/[stuck][general]");
}

TEST(a_process_without_a_user_is_left_out_and_counted)
{
    expect((erg_filter){.users = user("alice")},
           "012/1/0/2/[The filter leaves out 1 process whose user is unknown.][stuck][general]");
    expect((erg_filter){.users = user("alice"), .graphics = true}, "012/1/0/2/[stuck][general]");
}

TEST(a_gpu_that_might_be_visible_stays_and_says_so)
{
    expect((erg_filter){.only_visible = true, .cuda_devices = "GPU-aa"}, "0//0/12/[general]");
    expect((erg_filter){.only_visible = true, .cuda_devices = "GPU-cc"},
           "2////[GPU 2 cannot be identified, and is shown because it may be one that "
           "CUDA_VISIBLE_DEVICES names.][stuck][general]");
    expect((erg_filter){.only_visible = true, .cuda_devices = ""},
           "////[CUDA_VISIBLE_DEVICES leaves no GPU visible.][general]");
}

TEST(no_index_is_wrong_until_the_driver_has_counted)
{
    erg_filter filter = {.gpus = numbers("0")};
    erg_buffer why = {0};
    erg_frame *starting = SPELL_FRAME("notices|status=stalled|message=starting");
    erg_frame *empty = SPELL_FRAME("notices|status=unsupported|message=no library");
    assert_true(erg__filter_check(&filter, starting, &why));
    assert_false(erg__filter_check(&filter, empty, &why));
    assert_string_equal(erg__buffer_text(&why), "there is no GPU 0; no GPU was found");
    empty->driver_broken = true;
    assert_true(erg__filter_check(&filter, empty, &why));
    erg_frame_release(starting);
    erg_frame_release(empty);
    erg__buffer_free(&why);
    erg__filter_free(&filter);
}

TEST(the_feed_passes_everything_else_through)
{
    fixed_feed inner = machine();
    inner.frame->driver_broken = true;
    assert_ptr_equal(erg__filter_open(&inner.feed, &(erg_filter){0}), &inner.feed);
    const erg_filter filter = {.only_visible = true};
    erg_feed *feed = erg__filter_open(&inner.feed, &filter);

    const erg_frame *frame, *again;
    assert_int_equal(feed->next(feed, 3, 5, &frame), ERG_TOO_SOON);
    assert_null(frame);
    assert_int_equal(feed->next(feed, 2, 5, &frame), ERG_OK);
    assert_true(frame->sequence == 3 && frame->interval_ns == 7 && frame->driver_broken);
    erg_frame_release(frame);
    assert_int_equal(feed->next(feed, 2, 5, &again), ERG_OK);
    assert_ptr_equal(again, frame); /* its memory is used again */
    erg_frame_release(again);

    erg_fields fields = spell_fields("fan_percent");
    feed->want(feed, &fields);
    assert_true(inner.wanted.has[ERG_GPUS][ERG_GPU_FAN] &&
                inner.wanted.has[ERG_GPUS][ERG_GPU_UUID]);
    feed->notify(feed, NULL, &fields);
    assert_ptr_equal(inner.wake_context, &fields);
    assert_false(feed->close(feed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_takes_all_its_rows_with_it),
        cmocka_unit_test(types_are_chosen_as_in_nvitop),
        cmocka_unit_test(a_process_without_a_user_is_left_out_and_counted),
        cmocka_unit_test(a_gpu_that_might_be_visible_stays_and_says_so),
        cmocka_unit_test(no_index_is_wrong_until_the_driver_has_counted),
        cmocka_unit_test(the_feed_passes_everything_else_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
