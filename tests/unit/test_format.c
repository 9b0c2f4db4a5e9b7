#include "export/format.h"
#include "spelled_frame.h"
#include "testing.h"

#include <stdio.h>
#include <time.h>

static erg_buffer out;
static const erg_look look = {0};

static void expect(const char *expected)
{
    assert_string_equal(erg__buffer_text(&out), expected);
    erg__buffer_clear(&out);
}

TEST(units_step_up_where_rounding_would_overflow_them)
{
    static const struct {
        void (*put)(erg_buffer *, double);
        double number;
        const char *text;
    } cases[] = {
        {erg__put_size, 0, "0B"},
        {erg__put_size, 1023.6, "1KiB"},
        {erg__put_size, 1073741823, "1.0GiB"},
        {erg__put_size, 63994724352, "59.6GiB"},
        {erg__put_size, 107374182399, "100GiB"},
        {erg__put_power, 9.94, "9.9W"},
        {erg__put_power, 999.4, "999W"},
        {erg__put_power, 999.6, "1.00kW"},
        {erg__put_energy, 900, "0.25Wh"},
        {erg__put_energy, 3599000, "1.00kWh"},
        {erg__put_duration, -1, "0s"},
        {erg__put_duration, 59.9, "59s"},
        {erg__put_duration, 845, "14m05s"},
        {erg__put_duration, 183600, "2d03h"},
    };
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        cases[i].put(&out, cases[i].number);
        expect(cases[i].text);
    }
}

TEST(times_agree_with_the_c_library)
{
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        time_t seconds = ((time_t)random_below(&seed, 2000000000) - 500000000) * 4 + i % 4;
        unsigned ms = random_below(&seed, 1000);
        const struct tm *parts = gmtime(&seconds);
        if (!parts && seconds < 0) /* Windows's knows nothing before 1970 */
            continue;
        char expected[64];
        size_t length = strftime(expected, sizeof expected, "%Y-%m-%dT%H:%M:%S", parts);
        snprintf(expected + length, sizeof expected - length, ".%03uZ", ms);
        erg__put_utc(&out, seconds * ERG_NS_PER_S + ms * ERG_NS_PER_MS + 999999);
        expect(expected);
    }
}

TEST(local_time_crosses_midnight)
{
    erg__put_human(&out, erg__metric(ERG_FRAME, ERG_FRAME_TIME), erg__integer(0),
                   &(erg_look){.utc_offset_s = -1800});
    expect("1969-12-31 23:30:00");
}

TEST(exact_reals_keep_one_decimal_and_at_most_three)
{
    static const struct {
        double real;
        const char *text;
    } cases[] = {
        {0, "0.0"},       {100, "100.0"},   {0.5, "0.5"},     {-2.25, "-2.25"},
        {9.9996, "10.0"}, {-0.0001, "0.0"}, {1.001, "1.001"}, {1e19, "10000000000000000000"}};
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg__put_exact(&out, erg__metric(ERG_GPUS, ERG_GPU_POWER), erg__real(cases[i].real));
        expect(cases[i].text);
    }
}

TEST(verdicts_work_without_colour)
{
    static const char *const cases[][2] = {
        {"gpus|state=lost|activity=free", "LOST"},
        {"gpus|state=ok|activity=free", "FREE"},
        {"gpus|activity=held|activity_s=70", "HELD: idle 1m10s"},
        {"gpus|activity=held|activity_s=100", "HELD: idle ≥ 1m40s"},
        {"gpus|activity=slow|throttle_reasons=sw_thermal|sm_clock_mhz=690|max_sm_clock_mhz=1980",
         "SLOW: too hot, 690/1980 MHz"},
        {"gpus|state=ok|process_count=1", "in use"},
        {"gpus|state=ok", "unknown"},
    };
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg_frame *frame = SPELL_FRAME("frame|elapsed_s=100", cases[i][0]);
        erg__put_verdict(&out, frame, erg__row(frame, ERG_GPUS, 0), &look);
        erg_frame_release(frame);
        expect(cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_step_up_where_rounding_would_overflow_them),
        cmocka_unit_test(times_agree_with_the_c_library),
        cmocka_unit_test(local_time_crosses_midnight),
        cmocka_unit_test(exact_reals_keep_one_decimal_and_at_most_three),
        cmocka_unit_test(verdicts_work_without_colour),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    erg__buffer_free(&out);
    return failures;
}
