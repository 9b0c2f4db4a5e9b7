#include "cli/config.h"
#include "testing.h"

#include <stdlib.h>
#include <string.h>

TEST(values_keep_what_a_path_may_hold)
{
    char file[] = "a = C:\\new\\#1;x  # c\n\nb=it's\nc = ' d '\ne # f\ng:=h";
    static const struct {
        size_t number;
        const char *key, *value;
    } expected[] = {{1, "a", "C:\\new\\#1;x"},
                    {3, "b", "it's"},
                    {4, "c", " d "},
                    {5, "e", NULL},
                    {6, "g", "=h"}};
    char *text = file;
    erg_config_line line = {0};
    for (size_t i = 0; i < ERG_LENGTH(expected); i++) {
        assert_true(erg__config_next(&text, &line));
        assert_null(line.mistake);
        assert_int_equal(line.number, expected[i].number);
        assert_string_equal(line.key, expected[i].key);
        assert_string_equal(line.value ? line.value : "(none)",
                            expected[i].value ? expected[i].value : "(none)");
    }
    assert_false(erg__config_next(&text, &line));
}

/* The text has a block of its own, so that the sanitizer sees a step beyond it. */
TEST(any_text_gives_keys_or_mistakes_on_lines_that_exist)
{
    static const char alphabet[] = "aZ_-=:#;\"'[] \t\n\n\xC2\xA0\xE2\x80\x9C";
    uint64_t seed = 5;
    for (int round = 0; round < 20000; round++) {
        size_t length = random_below(&seed, 24), lines = 1;
        char *file = calloc(length + 1, 1), *text = file;
        assert_non_null(file);
        for (size_t i = 0; file && i < length; i++)
            lines += (file[i] = alphabet[random_below(&seed, sizeof alphabet - 1)]) == '\n';
        for (erg_config_line line = {0}; erg__config_next(&text, &line);) {
            assert_in_range(line.number, 1, lines);
            assert_true(line.mistake || (*line.key && !strpbrk(line.key, "Z_=: \t\n")));
        }
        free(file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_keep_what_a_path_may_hold),
        cmocka_unit_test(any_text_gives_keys_or_mistakes_on_lines_that_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
