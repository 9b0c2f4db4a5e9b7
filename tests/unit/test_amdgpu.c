#include "sources/amdgpu/counter.h"
#include "sources/amdgpu/metrics.h"
#include "sources/drm/fdinfo.h"
#include "testing.h"

#include <stdlib.h>
#include <string.h>

#define JOULE INT64_C(65536)

/* A card that draws 200 W. */
static erg_counter take(erg_amd_counter *counter, int64_t count, int64_t at_ms)
{
    return erg__amd_counter_take(counter, erg__integer(count), erg__real(200),
                                 at_ms * ERG_NS_PER_MS);
}

TEST(a_counter_that_agrees_with_power_is_believed)
{
    erg_amd_counter counter = {0};
    assert_int_equal(take(&counter, 1000 * JOULE, 0).count, 1000000000);
    assert_int_equal(take(&counter, 1004 * JOULE, 20).count, 1000000000);
    assert_int_equal(take(&counter, 1021 * JOULE, 100).count, 1021000000);
    assert_int_equal(take(&counter, 1022 * JOULE, 1100).count, 1022000000);
    assert_int_equal(take(&counter, 1022 * JOULE, 5000).status, ERG_FAILED);
}

TEST(one_in_another_unit_or_at_rest_never_moves_and_is_given_up)
{
    static const int64_t gains[] = {0, 20 * JOULE / 15, 20 * JOULE * 15, -JOULE};
    for (size_t i = 0; i < ERG_LENGTH(gains); i++) {
        erg_amd_counter counter = {0};
        for (int64_t step = 0; step < 7; step++)
            assert_int_equal(take(&counter, 100 * JOULE + step * gains[i], step * 100).count,
                             100000000);
        assert_int_equal(take(&counter, 100 * JOULE + 7 * gains[i], 700).status, ERG_UNSUPPORTED);
        assert_int_equal(take(&counter, 260 * JOULE, 800).status, ERG_UNSUPPORTED);
    }
}

TEST(a_narrow_counter_is_unfolded_and_a_reset_is_passed_on)
{
    erg_amd_counter counter = {0};
    take(&counter, 65236 * JOULE, 0);
    take(&counter, 65436 * JOULE, 1000);
    assert_int_equal(take(&counter, 100 * JOULE, 2000).count, INT64_C(65636000000));
    assert_int_equal(take(&counter, 300 * JOULE, 3000).count, INT64_C(65836000000));
    assert_int_equal(take(&counter, 5 * JOULE, 4000).count, 5000000);
}

TEST(a_reset_in_a_long_sleep_does_not_pass_for_a_wrap)
{
    erg_amd_counter counter = {0};
    take(&counter, 1000 * JOULE, 0);
    take(&counter, 1200 * JOULE, 1000);
    erg__amd_counter_interrupt(&counter);
    assert_int_equal(take(&counter, 5 * JOULE, 600000).count, 5000000);
}

TEST(metrics_of_any_revision_and_length_are_read_within_their_bounds)
{
    for (unsigned version = 0; version < 64; version++) {
        for (size_t length = 4; length <= 264; length++) {
            unsigned char *bytes = malloc(length);
            assert_non_null(bytes);
            memset(bytes, 0, length);
            memcpy(bytes,
                   (unsigned char[]){0xff, 0xf, (unsigned char)(version / 16),
                                     (unsigned char)(version % 16)},
                   4);
            erg_amd_metrics metrics;
            erg__amd_metrics_parse(ERG_OK, bytes, length, &metrics);
            if (version == 0x13)
                assert_int_equal(metrics.of[ERG_AMD_ENERGY].status,
                                 length >= 32 ? ERG_OK : ERG_FAILED);
            free(bytes);
        }
    }
}

TEST(tagged_metrics_cut_anywhere_give_the_whole_figure_or_fail)
{
    /* Three 8-bit values of no interest, and then 300 W. */
    static const unsigned char whole[] = {29, 0, 1, 9, 2, 0,    0,    0, 3, 0xfc, 0, 0, 0,    0, 0,
                                          0,  7, 7, 7, 1, 0x0c, 0x20, 3, 0, 0,    0, 0, 0x2c, 1};
    for (size_t length = 1; length <= sizeof whole; length++) {
        unsigned char *bytes = malloc(length);
        assert_non_null(bytes);
        memcpy(bytes, whole, length);
        erg_amd_metrics metrics;
        erg__amd_metrics_parse(ERG_OK, bytes, length, &metrics);
        erg_value power_w = metrics.of[ERG_AMD_POWER_W];
        assert_int_equal(power_w.status, length == sizeof whole ? ERG_OK : ERG_FAILED);
        assert_true(!erg__known(power_w) || power_w.integer == 300);
        free(bytes);
    }
}

TEST(fdinfo_cut_anywhere_gives_the_whole_figure_or_none)
{
    static const char whole[] = "drm-client-id:\t12\ndrm-resident-stolen-local0:\t7 MiB\n"
                                "drm-resident-local0:\t19848 KiB\ndrm-engine-video-enhance:\t9 ns\n"
                                "drm-engine-video:\t345 ns\n";
    erg_fdinfo info;
    for (size_t length = 0; length < sizeof whole; length++) {
        char text[sizeof whole] = "";
        memcpy(text, whole, length);
        erg__fdinfo_parse(text, &info);
        const erg_engine_time *video = &info.engines[ERG_ENGINE_DECODER];
        assert_true(!info.has_id || info.id == 12);
        assert_true(!erg__known(info.device_bytes) || info.device_bytes.integer == 19848 * 1024L);
        assert_true(!video->is_listed || video->busy == 345);
    }
    assert_true(info.has_id && erg__known(info.device_bytes));
    assert_true(info.engines[ERG_ENGINE_DECODER].is_listed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_counter_that_agrees_with_power_is_believed),
        cmocka_unit_test(one_in_another_unit_or_at_rest_never_moves_and_is_given_up),
        cmocka_unit_test(a_narrow_counter_is_unfolded_and_a_reset_is_passed_on),
        cmocka_unit_test(a_reset_in_a_long_sleep_does_not_pass_for_a_wrap),
        cmocka_unit_test(metrics_of_any_revision_and_length_are_read_within_their_bounds),
        cmocka_unit_test(tagged_metrics_cut_anywhere_give_the_whole_figure_or_fail),
        cmocka_unit_test(fdinfo_cut_anywhere_gives_the_whole_figure_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
