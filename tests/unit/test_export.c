/* JSON and CSV, byte for byte. */
#include "export/csv.h"
#include "export/json.h"
#include "spelled_frame.h"
#include "testing.h"

#include <string.h>

#define START "{\"schema\":1,\"time\":\"2026-03-01T14:02:11.250Z\",\"simulated\":false,"
#define TIME "2026-03-01T14:02:11.250Z,"

static void expect(erg_buffer *out, const char *expected)
{
    assert_false(out->failed);
    assert_string_equal(erg__buffer_text(out), expected);
    assert_int_equal(out->length, strlen(expected));
    erg__buffer_free(out);
}

static void expect_json(erg_frame *frame, const char *list, const char *expected)
{
    erg_buffer out = {0};
    erg_fields fields = spell_fields(list);
    erg__json_fields(&fields);
    erg__put_json(&out, frame, &fields);
    erg_frame_release(frame);
    expect(&out, expected);
}

static void expect_csv(erg_frame *frame, erg_table_id table, const char *list, const char *expected)
{
    erg_buffer out = {0};
    erg_fields fields = spell_fields(list);
    erg__put_csv_header(&out, frame, table, &fields);
    erg__put_csv_rows(&out, frame, table, &fields);
    erg_frame_release(frame);
    expect(&out, expected);
}

TEST(json_gives_each_type_in_the_order_asked_for)
{
    expect_json(SPELL_FRAME("gpus|index=0|power_w=640|energy_j=0.1256|mig_mode=0|name=H100|"
                            "memory_used_bytes=9007199254740993"),
                "gpus.power_w,gpus.name,gpus.energy_j,gpus.memory_used_bytes,mig_mode",
                START "\"gpus\":[{\"power_w\":640.0,\"name\":\"H100\",\"energy_j\":0.126,"
                      "\"memory_used_bytes\":9007199254740993,\"mig_mode\":false,\"missing\":{}}],"
                      "\"notices\":[]}\n");
}

TEST(json_tells_none_from_unknown_and_from_unread)
{
    expect_json(SPELL_FRAME("processes|pid=7|user=!hidden|rss_bytes=!unread"),
                "instance,user,rss_bytes",
                START "\"processes\":[{\"instance\":null,\"user\":null,\"rss_bytes\":null,"
                      "\"missing\":{\"user\":\"hidden\",\"rss_bytes\":\"unread\"}}],"
                      "\"notices\":[]}\n");
}

TEST(json_lists_keep_their_gaps)
{
    expect_json(SPELL_FRAME("gpus|index=0|throttle_reasons=|nvlink_links_tx_bytes_per_s=;5;;",
                            "gpus|index=1|throttle_reasons=power_cap;other|"
                            "nvlink_links_tx_bytes_per_s="),
                "throttle_reasons,nvlink_links_tx_bytes_per_s",
                START "\"gpus\":[{\"throttle_reasons\":[],\"nvlink_links_tx_bytes_per_s\":"
                      "[null,5,null,null],\"missing\":{}},{\"throttle_reasons\":[\"power_cap\","
                      "\"other\"],\"nvlink_links_tx_bytes_per_s\":[],\"missing\":{}}],"
                      "\"notices\":[]}\n");
}

TEST(json_nests_rows_in_the_gpu_with_their_index)
{
    expect_json(SPELL_FRAME("gpus|index=2", "gpus|index=5", "instances|gpu=5|sm_count=16",
                            "instances|gpu=5|sm_count=32", "xids|gpu=2|code=79",
                            "notices|source=nvml|status=lost|message=gone"),
                "sm_count,code",
                START "\"gpus\":[{\"index\":2,\"instances\":[],\"xids\":[{\"code\":79,"
                      "\"missing\":{}}],\"missing\":{}},{\"index\":5,\"instances\":[{\"sm_count\":"
                      "16,\"missing\":{}},{\"sm_count\":32,\"missing\":{}}],\"xids\":[],"
                      "\"missing\":{}}],\"notices\":[{\"source\":\"nvml\",\"status\":\"lost\","
                      "\"gpu\":null,\"message\":\"gone\"}]}\n");
}

TEST(json_text_is_safe_on_a_terminal)
{
    static const char *const cases[][2] = {
        {"", "\"\""},
        {"a\"b\\c/", "\"a\\\"b\\\\c/\""},
        {"\n\r\t\x1b[2J\x7f", "\"\\n\\r\\t\\u001b[2J\\u007f\""},
        {"\xc2\x9b日本", "\"\\u009b日本\""},
        {"\xe2\x80\xa8", "\"\\u2028\""},
        {"\xf3\xa0\x80\x81", "\"\\udb40\\udc01\""},
        {"\xff\xc3", "\"\\\\xff\\\\xc3\""},
    };
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg_buffer out = {0};
        erg__put_json_text(&out, cases[i][0]);
        expect(&out, cases[i][1]);
    }
}

TEST(csv_leaves_the_unknown_empty_and_says_why)
{
    expect_csv(SPELL_FRAME("gpus|index=0|power_w=70.25|throttle_reasons=power_cap;other|"
                           "fan_percent=0",
                           "gpus|index=1|power_w=!lost|throttle_reasons=!none"),
               ERG_GPUS, "index,power_w,throttle_reasons,fan_percent",
               "time,index,power_w,throttle_reasons,fan_percent,missing\r\n" //
               TIME "0,70.25,\"power_cap;other\",0,\r\n"                     //
               TIME "1,,,,\"power_w=lost;fan_percent=unsupported\"\r\n");
}

TEST(csv_marks_the_demo_in_its_last_column)
{
    expect_csv(SPELL_FRAME("frame|time=1772373731250000000|simulated=1|elapsed_s=2"), ERG_FRAME,
               "frame.elapsed_s", "time,elapsed_s,missing,simulated\r\n" TIME "2.0,,true\r\n");
}

TEST(csv_text_starts_no_formula_and_no_new_row)
{
    static const char *const cases[][2] = {
        {"python a.py", "python a.py"},
        {"=1+1", "'=1+1"},
        {"  @SUM(A1)", "'  @SUM(A1)"},
        {"-bash", "'-bash"},
        {"＝1", "'＝1"},
        {"+a,\"b\"\"", "\"'+a,\"\"b\"\"\"\"\""},
        {"\t=1\r\n\x1b", "\\t=1\\r\\n\\x1b"},
    };
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg_buffer out = {0};
        erg__put_csv_text(&out, cases[i][0]);
        expect(&out, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_gives_each_type_in_the_order_asked_for),
        cmocka_unit_test(json_tells_none_from_unknown_and_from_unread),
        cmocka_unit_test(json_lists_keep_their_gaps),
        cmocka_unit_test(json_nests_rows_in_the_gpu_with_their_index),
        cmocka_unit_test(json_text_is_safe_on_a_terminal),
        cmocka_unit_test(csv_leaves_the_unknown_empty_and_says_why),
        cmocka_unit_test(csv_marks_the_demo_in_its_last_column),
        cmocka_unit_test(csv_text_starts_no_formula_and_no_new_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
