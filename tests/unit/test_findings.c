/* No folder that a user chose reaches the doctor's report. */
#include "core/findings.h"
#include "testing.h"

TEST(private_folders_go_and_the_rest_stays)
{
    static const char *const cases[][2] = {
        {"load (/home/a b/x.so: too short). Cure.", "load (.../x.so: too short). Cure."},
        {"load (/home/a (b)/x.so: too short).", "load (.../x.so: too short)."},
        {"load (my libs/x.so: too short).", "load (.../x.so: too short)."},
        {"load (/library/me/x.so: too short).", "load (.../x.so: too short)."},
        {"load (C:\\Users\\A B\\nvml.dll: error).", "load (.../nvml.dll: error)."},
        {"load (/usr/lib/wsl/lib/x.so: too short).", NULL},
        {"(nvmlInit: driver/library version mismatch). See: this", NULL},
        {"as with `-v /proc:/host/proc:ro`, or /proc. `fuser /dev/nvidia*`", NULL},
    };
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg_buffer text = {0};
        erg__put_public_text(&text, cases[i][0]);
        assert_string_equal(erg__buffer_text(&text), cases[i][cases[i][1] != NULL]);
        erg__buffer_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(private_folders_go_and_the_rest_stays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
