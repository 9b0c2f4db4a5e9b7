/* The page for people. */
#include "core/text.h"
#include "export/table.h"
#include "spelled_frame.h"
#include "testing.h"

#include <string.h>

#define H100 \
    "|name=NVIDIA H100|state=ok|memory_total_bytes=85899345920|power_limit_w=700|" \
    "driver_version=580.65|cuda_version=13.0|persistence_mode=1|temperature_c=60"
#define BUSY \
    H100 "|activity=busy|util_percent=50|memory_used_bytes=21474836480|memory_percent=25|" \
         "power_w=640"
#define TRAINER \
    "|type=C|gpu_memory_bytes=21474836480|sm_percent=50|memory_util_percent=9|cpu_percent=101.2|" \
    "rss_bytes=1073741824|elapsed_s=3700"

static const erg_page usual = {
    .usual = {[ERG_HOST] = true, [ERG_GPUS] = true, [ERG_PROCESSES] = true}};
static const erg_look plain = {.util_thresholds = {10, 75}, .memory_thresholds = {10, 80}};
static erg_buffer printed;

static const char *print(const erg_frame *frame, const erg_page *page, size_t width, erg_look look)
{
    erg_sheet sheet = {.out = &printed, .look = &look, .width = width};
    erg__buffer_clear(&printed);
    erg__put_page(&sheet, frame, page);
    erg__sheet_free(&sheet);
    assert_false(printed.failed);
    return erg__buffer_text(&printed);
}

static void expect_part(const char *part)
{
    if (!strstr(erg__buffer_text(&printed), part))
        fail_msg("no '%s' in:\n%s", part, erg__buffer_text(&printed));
}

static void print_usual(erg_frame *frame)
{
    print(frame, &usual, SIZE_MAX, plain);
    erg_frame_release(frame);
}

static erg_frame *crowded_frame(void)
{
    return SPELL_FRAME(
        "host|name=node7|cpu_percent=31|cpu_count=64|memory_used_bytes=1073741824|"
        "memory_total_bytes=8589934592|swap_percent=!none|load_1m=1.5|load_5m=1|load_15m=0.5|"
        "uptime_s=90000",
        "gpus|index=0|process_count=2|mig_mode=0|pci_bus_id=00000000:17:00.0" BUSY,
        "gpus|index=1|process_count=0|mig_mode=1|pci_bus_id=00000000:18:00.0|activity=free|"
        "memory_used_bytes=0|memory_percent=0|power_w=70" H100,
        "instances|gpu=1|index=0|name=NVIDIA H100 MIG 3g.40gb|gpu_instance_id=2|"
        "compute_instance_id=0|memory_used_bytes=0|memory_total_bytes=42949672960|memory_percent=0",
        "xids|gpu=0|code=31|count=2|meaning=memory page fault",
        "processes|gpu=0|pid=41207|user=alice|command=/opt/conda/envs/llama/bin/python train.py "
        "--config llama-7b.yaml" TRAINER,
        "processes|gpu=0|pid=52|user=日本語のとても長い名前|command=a\n\x1b["
        "2J日本語日本語日本語日本語"
        "日本語日本語" TRAINER,
        "notices|source=nvml|status=denied|message=a notice that is long enough to need wrapping "
        "on a narrow terminal, with averyveryverylongwordinit");
}

TEST(a_page_at_80_columns)
{
    erg_frame *frame = crowded_frame();
    static const char expected[] =
        "ergtop  node7  2026-03-01 14:02:11  up 1d01h\n"
        "CPU 31% of 64  RAM 1.0GiB/8.0GiB  load 1.50 1.00 0.50\n"
        "2 x NVIDIA H100  710W  driver 580.65  CUDA 13.0\n"
        "\n"
        "GPU  UTIL              MEMORY           POWER  TEMP   BUS-ID  STATE\n"
        "  0   50% ██▌··  20.0/80.0GiB █▎···  640/700W   60C  17:00.0  busy\n"
        "  1   n/a         0.0/80.0GiB ·····   70/700W   60C  18:00.0  FREE\n"
        "1:0               0.0/40.0GiB ·····                           3g.40gb GI 2 CI 0\n"
        "persistence on   MIG off (0), on (1)\n"
        "GPU 0 reported Xid 31 (2 times): memory page fault\n"
        "\n"
        "GPU    PID  USER           TYPE  GPU-MEM   SM   CPU   TIME  COMMAND\n"
        "  0  41207  alice          C     20.0GiB  50%  101%  1h01m  …/python train.py -…\n"
        "  0     52  日本語のとて…  C     20.0GiB  50%  101%  1h01m  a\\n\\x1b[2J日本語日…\n"
        "\n"
        "! a notice that is long enough to need wrapping on a narrow terminal, with\n"
        "  averyveryverylongwordinit\n";
    assert_string_equal(print(frame, &usual, 80, plain), expected);
    erg_frame_release(frame);
}

static size_t widest_line(const char *text)
{
    size_t widest = 0;
    for (size_t length; *text; text += length + 1) {
        char line[1024];
        length = strcspn(text, "\n");
        erg__copy_text(line, length + 1, text);
        assert_true(length == 0 || line[length - 1] != ' ');
        widest = erg__text_width(line) > widest ? erg__text_width(line) : widest;
    }
    return widest;
}

TEST(every_width_is_kept_to)
{
    erg_frame *frame = crowded_frame();
    for (size_t width = 1; width <= 200; width++) {
        for (int ascii = 0; ascii <= 1; ascii++) {
            erg_look look = plain;
            look.ascii = ascii;
            assert_in_range(widest_line(print(frame, &usual, width, look)), 1, width);
            if (width >= 12)
                expect_part("41207");
        }
    }
    erg_frame_release(frame);
}

TEST(a_pipe_gets_whole_lines)
{
    print_usual(crowded_frame());
    expect_part("/opt/conda/envs/llama/bin/python train.py --config llama-7b.yaml\n");
    expect_part("日本語のとても長い名前");
    assert_null(strchr(printed.data, '\x1b'));
}

TEST(colour_changes_nothing_else)
{
    erg_frame *frame = crowded_frame();
    erg_buffer stripped = {0};
    erg_look look = plain;
    look.color = look.colorful = true;
    for (const char *at = print(frame, &usual, 100, look); *at; at++) {
        if (*at == '\x1b')
            at += strcspn(at, "m");
        else
            erg__put_char(&stripped, *at);
    }
    expect_part("\x1b[33m50%");
    expect_part("\x1b[38;5;");
    assert_string_equal(erg__buffer_text(&stripped), print(frame, &usual, 100, plain));
    erg__buffer_free(&stripped);
    erg_frame_release(frame);
}

TEST(only_a_known_empty_list_means_no_processes)
{
    print_usual(SPELL_FRAME("gpus|index=0|process_count=0" BUSY));
    expect_part("No processes");

    print_usual(SPELL_FRAME("gpus|index=0|process_count=0" BUSY, "gpus|index=1|process_count=!lost",
                            "gpus|index=2|process_count=!denied"));
    expect_part("unknown or incomplete on GPU 1 (lost), GPU 2 (denied).");
    assert_null(strstr(printed.data, "No processes"));

    print_usual(SPELL_FRAME("gpus|index=0|process_count=3" BUSY));
    expect_part("3 processes are left out by the filter.");
    assert_null(strstr(printed.data, "No processes"));
}

TEST(a_total_says_what_it_includes)
{
    print_usual(SPELL_FRAME("gpus|index=0" BUSY, "gpus|index=1" BUSY, "gpus|index=2|state=lost"));
    expect_part("1.28kW for 2 of them");
    expect_part("persistence on (0,1)");
}

TEST(settings_are_grouped_by_value)
{
    print_usual(SPELL_FRAME("gpus|index=0|persistence_mode=1", "gpus|index=1|persistence_mode=1",
                            "gpus|index=2|persistence_mode=1", "gpus|index=3|persistence_mode=0",
                            "gpus|index=6|persistence_mode=1",
                            "gpus|index=8|persistence_mode=1|memory_unified=1"));
    expect_part("persistence on (0-2,6,8), off (3)");
    expect_part("GPU 8 has unified memory");
}

TEST(a_hidden_process_keeps_the_name_that_the_driver_knows)
{
    print_usual(SPELL_FRAME("gpus|index=0|process_count=1",
                            "processes|gpu=0|instance=1|pid=9|name=Xwayland|command=!hidden"));
    expect_part("0:1    9");
    expect_part("Xwayland (hidden)\n");
}

TEST(chosen_columns_that_do_not_fit_go_into_a_further_block)
{
    erg_frame *frame = SPELL_FRAME("frame|time=0|simulated=1", "gpus|index=0" BUSY);
    erg_page page = {.fields =
                         spell_fields("index,gpus.name,gpus.power_w,temperature_c,fan_percent")};
    assert_string_equal(print(frame, &page, 24, plain), "ergtop  SIMULATED  node7\n"
                                                        "1970-01-01 00:00:00\n"
                                                        "\n"
                                                        "GPU  NAME         POWER\n"
                                                        "  0  NVIDIA H100   640W\n"
                                                        "\n"
                                                        "GPU  TEMP  FAN\n"
                                                        "  0   60C  n/a\n");
    erg_frame_release(frame);
}

TEST(added_fields_are_shown_at_any_width)
{
    erg_frame *frame = SPELL_FRAME("gpus|index=0|uuid=GPU-0123456789-0123456789-0123456789" BUSY);
    erg_page page = usual;
    page.fields = spell_fields("gpus.uuid");
    for (size_t width = 20; width <= 120; width++) {
        print(frame, &page, width, plain);
        expect_part("GPU-0123456789-0123456789-0123456789");
        expect_part("busy");
    }
    erg_frame_release(frame);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_page_at_80_columns),
        cmocka_unit_test(every_width_is_kept_to),
        cmocka_unit_test(a_pipe_gets_whole_lines),
        cmocka_unit_test(colour_changes_nothing_else),
        cmocka_unit_test(only_a_known_empty_list_means_no_processes),
        cmocka_unit_test(a_total_says_what_it_includes),
        cmocka_unit_test(settings_are_grouped_by_value),
        cmocka_unit_test(a_hidden_process_keeps_the_name_that_the_driver_knows),
        cmocka_unit_test(chosen_columns_that_do_not_fit_go_into_a_further_block),
        cmocka_unit_test(added_fields_are_shown_at_any_width),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    erg__buffer_free(&printed);
    return failures;
}
