#include "core/index.h"
#include "core/rows.h"
#include "testing.h"
#include "tui/sets.h"

#include <stdio.h>

enum { KEYS = 3000, ROUNDS = 4 * KEYS };

TEST(an_index_agrees_with_an_array_as_it_grows_and_is_emptied)
{
    static size_t places[KEYS];
    erg_index index = {0};
    uint64_t seed = 1;
    /* Keys that differ only in their low bits, and then only in their high ones. */
    for (int shift = 0; shift <= 52; shift += 26) {
        size_t count = 0;
        for (size_t key = 0; key < KEYS; key++)
            places[key] = ERG_NO_PLACE;
        for (size_t place = 0; place < ROUNDS; place++) {
            uint64_t key = random_below(&seed, KEYS);
            assert_int_equal(erg__index_find(&index, key << shift), places[key]);
            assert_true(erg__index_put(&index, key << shift, place));
            count += places[key] == ERG_NO_PLACE;
            places[key] = place;
        }
        assert_int_equal(index.count, count);
        erg__index_clear(&index);
    }
    erg__index_free(&index);
}

TEST(a_set_of_ids_agrees_with_an_array)
{
    enum { IDS = 200 };
    bool members[IDS] = {false};
    erg_ids ids = {0};
    uint64_t seed = 2;
    for (int round = 1; round < ROUNDS; round++) {
        char id[16];
        uint32_t number = random_below(&seed, IDS);
        snprintf(id, sizeof id, "id%u", number);
        assert_int_equal(erg__ids_have(&ids, id), members[number]);
        members[number] = random_below(&seed, 2);
        assert_true(erg__ids_set(&ids, id, members[number]));
        for (size_t i = 0; round % 1000 == 0 && i < IDS; i++)
            ids.count = members[i] = 0;
    }
    erg__ids_free(&ids);
}

TEST(the_rows_of_each_gpu_are_found)
{
    static const int gpus[] = {1, 1, 1, 2, 63, 63};
    static const size_t cases[][3] = {{0, 0, 0}, {1, 0, 3},  {2, 3, 4},
                                      {9, 4, 4}, {63, 4, 6}, {64, 6, 6}};
    erg_frame_pool pool = {0};
    erg_frame *frame = erg__frame_take(&pool);
    assert_null(erg__gpu_row(frame, 0));
    for (size_t i = 0; i < ERG_LENGTH(gpus); i++)
        erg__frame_add_row(frame, ERG_PROCESSES)[ERG_PROCESS_GPU] = erg__integer(gpus[i]);
    for (size_t i = 0; i < ERG_LENGTH(cases); i++) {
        erg_rows rows = erg__processes_on(frame, (int64_t)cases[i][0]);
        assert_int_equal(rows.first, cases[i][1]);
        assert_int_equal(rows.end, cases[i][2]);
    }
    erg_frame_release(frame);
    erg__frame_pool_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_index_agrees_with_an_array_as_it_grows_and_is_emptied),
        cmocka_unit_test(a_set_of_ids_agrees_with_an_array),
        cmocka_unit_test(the_rows_of_each_gpu_are_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
