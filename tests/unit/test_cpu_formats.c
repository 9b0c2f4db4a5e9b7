/* What Windows, PCM and the other end of the WSL bridge say. */
#include "sources/cpu/bridge.h"
#include "sources/cpu/meters.h"
#include "sources/cpu/pcm.h"
#include "testing.h"

#include <stdlib.h>
#include <string.h>

#define MS ERG_NS_PER_MS

static erg_cpu_channels channels;
static char names[ERG_EMI_MAX_CHANNELS][ERG_EMI_NAME_BYTES];

static void put_number(erg_buffer *out, uint64_t number, size_t bytes)
{
    for (; bytes > 0; bytes--, number >>= 8)
        erg__put_char(out, (char)(number & 0xff));
}

static void put_name(erg_buffer *out, const char *name)
{
    put_number(out, 2 * (strlen(name) + 1), 2);
    for (size_t i = 0; i <= strlen(name); i++)
        put_number(out, (unsigned char)name[i], 2);
}

/* A copy with no room to spare, so that the sanitizer sees any overrun. */
static void *cut(const erg_buffer *whole, size_t size)
{
    return memcpy(malloc(size + !size), whole->data, size);
}

static void assert_every_part_is_refused(unsigned version, erg_buffer *metadata)
{
    for (size_t size = 0; size < metadata->length; size++) {
        void *part = cut(metadata, size);
        assert_int_equal(erg__emi_names(version, part, size, names), 0);
        free(part);
    }
    erg__buffer_free(metadata);
}

TEST(metadata_of_version_1)
{
    erg_buffer metadata = {0};
    put_number(&metadata, 0, 4);
    erg__put_repeat(&metadata, 'x', 66);
    put_name(&metadata, "RAPL_Package0_PKG");
    assert_int_equal(erg__emi_names(1, metadata.data, metadata.length, names), 1);
    assert_string_equal(names[0], "RAPL_Package0_PKG");
    assert_every_part_is_refused(1, &metadata);
}

TEST(metadata_of_version_2)
{
    static const char *const given[] = {"odd", "other unit", "b\xe4r\n",
                                        "a name that is far too long for the room that we give it"};
    erg_buffer metadata = {0};
    erg__put_repeat(&metadata, 'x', 66);
    put_number(&metadata, ERG_LENGTH(given), 2);
    for (size_t i = 0; i < ERG_LENGTH(given); i++) {
        put_number(&metadata, i == 1, 4);
        put_name(&metadata, given[i]);
    }
    assert_int_equal(erg__emi_names(3, metadata.data, metadata.length, names), 0);
    assert_int_equal(erg__emi_names(2, metadata.data, metadata.length, names), 4);
    assert_string_equal(names[0], "odd");
    assert_string_equal(names[1], "");
    assert_string_equal(names[2], "b?r?");
    assert_int_equal(strlen(names[3]), ERG_EMI_NAME_BYTES - 1);
    assert_every_part_is_refused(2, &metadata);
}

TEST(picowatt_hours)
{
    assert_int_equal(erg__meter_counter(1000000000000, 1).count, 3600000000);
    assert_int_equal(erg__meter_counter(UINT64_MAX, 1).count, 66408278665354385);
    assert_int_equal(erg__meter_counter(0, 1).status, ERG_UNSUPPORTED);
}

static erg_cpu_part claim(const char *name, uint64_t joules)
{
    return erg__meter_claim(&channels, name, (erg_counter){ERG_OK, joules * 1000000, 1})->part;
}

TEST(meters_that_overlap_are_kept_apart)
{
    channels.count = 0;
    for (int core = 0; core < 2 * ERG_MAX_CHANNELS; core++)
        erg__meter_claim(&channels, "RAPL_Package0_Core7_CORE", erg__meter_counter(5, 1));
    for (int round = 0; round < 2; round++) {
        erg__cpu_channels_release(&channels);
        assert_int_equal(claim(round ? "rapl_package0_pkg" : "RAPL_Package0_PKG", 900),
                         ERG_PART_PACKAGE);
        assert_int_equal(claim("RAPL_Package0_PKG", 700), ERG_PART_APART);
        assert_int_equal(claim("RAPL_Package1_PKG", 900), ERG_PART_APART);
        assert_int_equal(claim("RAPL_Package2_PKG", 800), ERG_PART_PACKAGE);
        assert_int_equal(claim("RAPL_Package2_DRAM", 800), ERG_PART_DRAM);
        assert_int_equal(claim("RAPL_Package0_Core7_CORE", 50), ERG_PART_APART);
        assert_null(erg__meter_claim(&channels, "_Total", erg__meter_counter(5, 1)));
    }
    erg__cpu_channels_release(&channels);
    erg__cpu_channels_settle(&channels);
    assert_int_equal(erg__cpu_channel_named(&channels, "rapl_package2_pkg")->uj.status, ERG_LOST);
}

TEST(a_meter_that_moves_once_a_second_is_timed_by_its_own_clock)
{
    erg_emi_clock clock = {0};
    for (int64_t now_ns = 5500 * MS; now_ns < 60000 * MS; now_ns += 130 * MS) {
        int64_t taken_ns = now_ns - now_ns % (1000 * MS);
        int64_t at_ns = erg__emi_time_ns(&clock, 777777777777 + taken_ns / 100, now_ns);
        if (now_ns > 20000 * MS)
            assert_in_range(at_ns, taken_ns, taken_ns + 35 * MS);
    }
}

TEST(packages_beyond_64_cpus)
{
    /* Two of 96 CPUs each, which share group 1. */
    static const uint64_t groups[][2] = {
        {UINT64_MAX, 0}, {UINT32_MAX, 1}, {~(uint64_t)UINT32_MAX, 1}, {UINT64_MAX, 2}};
    erg_buffer records = {0};
    for (size_t i = 0; i < ERG_LENGTH(groups); i++) {
        if (i % 2 == 0) {
            put_number(&records, 3 | UINT64_C(72) << 32, 30);
            put_number(&records, 2, 2);
        }
        put_number(&records, groups[i][0], 8);
        put_number(&records, groups[i][1], i % 2 ? 16 : 8);
    }
    for (unsigned cpu = 0; cpu <= 192; cpu++) {
        erg_value package = erg__windows_package_of(records.data, records.length, cpu);
        assert_int_equal(erg__known(package) ? package.integer : 2, cpu / 96);
    }
    for (size_t size = 0; size < records.length; size++) {
        void *part = cut(&records, size);
        assert_false(erg__known(erg__windows_package_of(part, size, 191)));
        free(part);
    }
    erg__buffer_free(&records);
}

TEST(addresses_of_pcm)
{
    erg_address address;
    assert_true(erg__pcm_address("localhost", &address) && address.port == 9738);
    assert_true(erg__pcm_address("http://[::1]:65535/", &address) && address.port == 65535);
    assert_string_equal(address.host, "::1");
    static const char *const wrong[] = {"",     ":80",       "a:",    "a:0",  "a:65536",
                                        "a: 1", "a b",       "a/all", "-a",   "::1",
                                        "[::1", "https://a", "u@a",   "a:1x", "a\""};
    for (size_t i = 0; i < ERG_LENGTH(wrong); i++)
        assert_false(erg__pcm_address(wrong[i], &address));
}

TEST(the_last_second_of_pcm_is_integrated)
{
    static const char page[] =
        "Measurement_Interval_in_us 1250000\n"
        "Package_Joules_Consumed{socket=\"1\",source=\"uncore\"} 1.25e+02\r\n"
        "Package_Joules_Consumed{socket=\"1\",source=\"uncore\"} 125\n"
        "PP0_Joules_Consumed{socket=\"1\",source=\"uncore\"} 70\n"
        "DRAM_Joules_Consumed{socket=\"1\",source=\"uncore\"} 0\n"
        "Package_Joules_Consumed{aggregate=\"system\",source=\"uncore\"} 125";
    channels.count = 0;
    assert_true(erg__pcm_take(page, 9000 * MS, &channels));
    assert_true(erg__pcm_take(page, 9500 * MS, &channels));
    assert_int_equal(channels.count, 2);
    assert_int_equal(channels.list[0].package, 1);
    assert_int_equal(channels.list[0].uj.count, 50000000);
    assert_int_equal(channels.list[1].uj.status, ERG_UNSUPPORTED);

    assert_false(erg__pcm_take(strchr(page, '\n'), 9600 * MS, &channels));
    assert_false(erg__pcm_take("<html>", 9700 * MS, &channels));
    assert_true(erg__pcm_take(page, 60000 * MS, &channels));
    assert_int_equal(channels.list[0].uj.count, 0);
}

static erg_bridge_answer answer;

static erg_status hear(const char *text)
{
    erg_status status = ERG_TOO_SOON;
    answer.begun = false;
    for (; *text && status == ERG_TOO_SOON; text = strchr(text, '\n') + 1) {
        char line[600] = "";
        memcpy(line, text, strcspn(text, "\n"));
        status = erg__bridge_hear(&answer, line);
    }
    return status;
}

TEST(the_bridge_says_what_version_1_promised)
{
    static const char text[] = "begin 10\nsource emi 1500 1\n"
                               "channel dram 2 denied 77 99 11 its name\n"
                               "notice denied two\\nlines\nend 12\n";
    channels = (erg_cpu_channels){"emi", .interrupted = true, .step_ns = 1500};
    erg__cpu_channel_add(&channels, "told before", ERG_PART_APART, -1);
    erg_cpu_channel *channel = erg__cpu_channel_add(&channels, "its name", ERG_PART_DRAM, 2);
    channel->range_uj = 99;
    channel->uj = (erg_counter){ERG_DENIED, 77, 11};
    erg__notice_set(&channels.notice, ERG_DENIED, "two\nlines");
    erg_buffer out = {0};
    erg__bridge_put_answer(&out, &channels, 1, 10, 12);
    assert_string_equal(erg__buffer_text(&out), text);

    assert_int_equal(hear(text), ERG_OK);
    erg__buffer_clear(&out);
    erg__bridge_put_answer(&out, &answer.channels, 0, answer.begin_ns, answer.end_ns);
    assert_string_equal(erg__buffer_text(&out), text);
    erg__buffer_free(&out);
}

TEST(what_a_later_version_adds_is_passed_over_and_nonsense_is_not)
{
    assert_int_equal(hear("hello\nbegin 1 more\nsource new 5 0 more\nfan 3\n"
                          "channel npu 0 ok 1 0 1 a\nchannel package 0 melted 1 0 1 b\nend 2\n"),
                     ERG_OK);
    assert_int_equal(answer.channels.list[0].part, ERG_PART_APART);
    assert_int_equal(answer.channels.list[1].uj.status, ERG_FAILED);
    static const char *const wrong[] = {
        "begin\n",
        "begin 1\nbegin 2\n",
        "begin 1\nend 2\n",
        "begin 5\nsource emi 1 0\nend 4\n",
        "begin 1\nchannel package 0 ok -1 0 1 a\n",
        "begin 1\nchannel package 0 ok 1.5 0 1 a\n",
        "begin 1\nchannel package 99999 ok 1 0 1 a\n",
        "begin 1\nchannel package 0 ok 1 0 9223372036854775807 a\n",
    };
    for (size_t i = 0; i < ERG_LENGTH(wrong); i++)
        assert_int_equal(hear(wrong[i]), ERG_FAILED);
}

/* Returns how far off the reading's time is. */
static int64_t exchange(erg_bridge_clock *clock, int64_t read_ns, int64_t their_ns,
                        int64_t there_ns, int64_t back_ns)
{
    assert_int_equal(hear("begin 0\nsource emi 1 0\nchannel package 0 ok 1 0 0 a\nend 0\n"),
                     ERG_OK);
    answer.begin_ns = answer.end_ns = answer.channels.list[0].uj.at_ns = their_ns;
    erg__bridge_take(clock, &answer, read_ns - there_ns, read_ns + back_ns, &channels);
    return llabs(channels.list[0].uj.at_ns - read_ns);
}

TEST(late_answers_and_drift_do_not_shift_readings_but_a_jump_is_told)
{
    static erg_bridge_clock clock;
    channels = (erg_cpu_channels){.source = "emi"};
    uint64_t seed = 1;
    int64_t now_ns = 1000 * MS, their_ns = 777777777 * MS;
    for (int i = 0; i < 2000; i++) {
        now_ns += 100 * MS;
        their_ns += 100 * MS + 30000;
        int64_t late_ns = i % 7 == 6 ? 80 * MS : 0;
        int64_t error_ns = exchange(&clock, now_ns, their_ns, random_below(&seed, 500000),
                                    random_below(&seed, 500000) + late_ns);
        assert_true(error_ns < MS);
        assert_false(channels.interrupted);
    }
    int64_t before_ns = channels.list[0].uj.at_ns;
    exchange(&clock, now_ns + 5 * MS, their_ns, 1000, 1000);
    assert_int_equal(channels.list[0].uj.at_ns, before_ns);

    assert_true(exchange(&clock, now_ns + 100 * MS, their_ns + 60000 * MS, 1000, 1000) < MS);
    assert_true(channels.interrupted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metadata_of_version_1),
        cmocka_unit_test(metadata_of_version_2),
        cmocka_unit_test(picowatt_hours),
        cmocka_unit_test(meters_that_overlap_are_kept_apart),
        cmocka_unit_test(a_meter_that_moves_once_a_second_is_timed_by_its_own_clock),
        cmocka_unit_test(packages_beyond_64_cpus),
        cmocka_unit_test(addresses_of_pcm),
        cmocka_unit_test(the_last_second_of_pcm_is_integrated),
        cmocka_unit_test(the_bridge_says_what_version_1_promised),
        cmocka_unit_test(what_a_later_version_adds_is_passed_over_and_nonsense_is_not),
        cmocka_unit_test(late_answers_and_drift_do_not_shift_readings_but_a_jump_is_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
