/* Faults that the targets have found, each with the right value. */
#include "core/rates.h"
#include "core/text.h"
#include "export/prometheus_text.h"
#include "fuzz.h"
#include "net/cluster_read.h"
#include "net/guard.h"
#include "os/linux/host_text.h"
#include "os/linux/procfs.h"
#include "os/linux/vitals_text.h"
#include "testing.h"
#include "tune/proxy.h"

/* A backslash before anything but a backslash, a quote or an n spoils the whole page. */
TEST(a_combining_mark_stays_itself_in_a_label)
{
    erg_buffer label = {0};
    erg__put_label_value(&label, "Jose\u0301 \u0939\u093f\u0902 \xe2\x80\x8d");
    assert_string_equal(label.data, "Jose\u0301 \u0939\u093f\u0902 \\\\u200d");
    erg__buffer_free(&label);
}

TEST(a_host_name_with_a_hidden_character_is_another)
{
    const erg_server_options options = {.host = "node-7"};
    assert_true(erg__host_is_ours(&options, "Node-7:5050"));
    assert_false(erg__host_is_ours(&options, "node\u20137:5050"));
    assert_false(erg__host_is_ours(&options, "local\xe2\x80\x8bhost"));
}

/* -1 if it finds none. */
static int id_among(const char *members)
{
    erg_dial dial = {0};
    erg_buffer reply = {0}, why = {0};
    int id;
    erg__spell_key(dial.key, "0000:17:00.0");
    erg__put_format(&reply, "HTTP/1.0 200 OK\r\n\r\n{\"gpus\":[{%s\"pci_address\":\"%s\"}]}",
                    members, "0000:17:00.0");
    answer_locally_with(erg__slice(reply.data));
    bool found = check_outcome(erg__proxy_find("socket", &dial, &id, &why) == ERG_OK, &why);
    erg__buffer_free(&reply);
    return found ? id : -1;
}

TEST(a_gpu_without_a_sound_number_is_not_taken_for_the_first)
{
    assert_int_equal(id_among("\"id\":3,"), 3);
    assert_int_equal(id_among(""), -1);
    assert_int_equal(id_among("\"id\":\"3\","), -1);
    assert_int_equal(id_among("\"id\":4294967296,"), -1);
}

TEST(only_a_niceness_can_be_negative)
{
    const char stat[] = "7 (a) S 1 7 7 0 -1 0 0 0 0 0 -700 45 0 0 15 -5 1 0 98765 0 0\n";
    assert_int_equal(erg__vital_in(stat, ERG_VITAL_NICE).integer, -5);
    assert_int_equal(erg__vital_in(stat, ERG_VITAL_CPU_TIME).status, ERG_FAILED);
    assert_int_equal(erg__vital_in("Pss: -4 kB\n", ERG_VITAL_PSS).status, ERG_FAILED);
}

TEST(a_parent_beyond_all_pids_is_not_init)
{
    const char stat[] = "7 (a) S 4294967297 7 7 0 -1 0 0 0 0 0 700 45 0 0 15 -5 1 0 98765 0 0\n";
    assert_int_equal(erg__proc_parse_stat(stat, 1, &(erg_proc_stat){0}), ERG_FAILED);
}

TEST(impossible_figures_of_the_host_have_failed)
{
    erg_value host[ERG_HOST_WIDTH];
    erg__proc_parse_meminfo(ERG_OK, "MemTotal: 64 kB\nMemAvailable: 65 kB\n", host);
    assert_int_equal(host[ERG_HOST_MEMORY_TOTAL].integer, 65536);
    assert_int_equal(host[ERG_HOST_MEMORY_AVAILABLE].status, ERG_FAILED);
    erg__proc_parse_meminfo(ERG_OK, "MemTotal: 9007199254740988 kB\n", host);
    assert_int_equal(host[ERG_HOST_MEMORY_TOTAL].status, ERG_FAILED);
    erg__proc_parse_loadavg(ERG_OK, "4294967295.00 1.00 1.00", host);
    assert_int_equal(host[ERG_HOST_LOAD_1].status, ERG_FAILED);
    assert_int_equal(
        erg__proc_parse_cpu("cpu 18446744073709551615 2 3 4", &(uint64_t){0}, &(uint64_t){0}),
        ERG_FAILED);

    erg_host_io io = {0};
    erg__proc_take_memory(&io, (char[]){"MemFree: 18014398509481985 kB"});
    erg__proc_take_disk(&io, (char[]){"8 0 sda 1 1 36028797018963969 1 1 1 1"});
    assert_int_equal(io.count, 0);
}

/* There is room for three numbers. */
TEST(a_packed_date_takes_no_named_month)
{
    erg_stamp stamp;
    assert_true(erg__parse_stamp("Sun 20260301 5", &stamp));
    assert_int_equal(erg__stamp_civil_s(&stamp), 1772341200);
    assert_false(erg__parse_stamp("March 20260301 5", &stamp));
    assert_false(erg__parse_stamp("20260301 March 5", &stamp));
}

TEST(text_is_cut_between_characters)
{
    static const char *const kept[] = {"",        "a",       "a",       "a\u00e9",
                                       "a\u00e9", "a\u00e9", "a\u00e9", "a\u00e9\U0001f600"};
    char cut[ERG_LENGTH(kept)];
    for (size_t i = 0; i < ERG_LENGTH(kept); i++) {
        erg__copy_text(cut, i + 1, "a\u00e9\U0001f600b");
        assert_string_equal(cut, kept[i]);
    }
    erg__copy_text(cut, 3, "\xc3\xc3\xc3");
    assert_string_equal(cut, "\xc3\xc3");
}

TEST(a_refusal_of_a_rate_file_is_safe_to_show)
{
    const char text[] =
        "time,price\n07:00,1\n08:00,\x1b\u20ac\u20ac\u20ac\u20ac\u20ac\u20ac\u20ac,5\n";
    erg_buffer why = {0};
    assert_null(erg__rates_of_file(ERG_PRICE, text, strlen(text), NULL, &why));
    assert_non_null(
        strstr(why.data, "if '\\x1b\u20ac\u20ac\u20ac\u20ac\u20ac\u20ac,5' is one number"));
    erg__buffer_free(&why);
}

static int queries;

static erg_slice answer_from_1970(const char *route, const char *form, int *code)
{
    (void)form;
    queries++;
    *code = 200;
    return erg__slice(strstr(route, "_range")
                          ? "{\"status\":\"success\",\"data\":{\"result\":[{\"metric\":{},"
                            "\"values\":[[256,\"1\"],[1772373420,\"1\"]]}]}}"
                          : "{\"status\":\"success\",\"data\":{\"result\":[]}}");
}

TEST(a_point_outside_the_period_starts_no_walk_through_the_years)
{
    erg_prom prom = {0};
    erg_buffer why = {0};
    erg_report report = {.query = {.has_since = true,
                                   .since_s = 1772373000,
                                   .now_ms = INT64_C(1772373731000),
                                   .zone.kind = ERG_ZONE_FIXED}};
    answer_http_with(answer_from_1970);
    assert_true(erg__cluster_report(&prom, &report, &why));
    assert_int_equal(queries, 3);
    erg__report_free(&report);
    erg__prom_free(&prom);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_combining_mark_stays_itself_in_a_label),
        cmocka_unit_test(a_host_name_with_a_hidden_character_is_another),
        cmocka_unit_test(a_gpu_without_a_sound_number_is_not_taken_for_the_first),
        cmocka_unit_test(only_a_niceness_can_be_negative),
        cmocka_unit_test(a_parent_beyond_all_pids_is_not_init),
        cmocka_unit_test(impossible_figures_of_the_host_have_failed),
        cmocka_unit_test(a_packed_date_takes_no_named_month),
        cmocka_unit_test(text_is_cut_between_characters),
        cmocka_unit_test(a_refusal_of_a_rate_file_is_safe_to_show),
        cmocka_unit_test(a_point_outside_the_period_starts_no_walk_through_the_years),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
