/* What Wine cannot show: the kernel's records on a large machine, the tick, a console's cells. */
#include "testing.h"

#include "core/trail.h"
#include "os/nt.h"
#include "os/nt_console.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TICK_NS (ERG_NS_PER_S / 64)
#define HOUR_NS (3600 * ERG_NS_PER_S)

TEST(dates_count_from_1601)
{
    assert_int_equal(erg__nt_wall_ns(INT64_C(116444736000000001)), 100);
    assert_int_equal(erg__nt_time(ERG_NS_PER_S), INT64_C(116444736010000000));
    assert_int_equal(erg__nt_wall_ns(0), 0);
    assert_true(erg__nt_wall_ns(INT64_MAX) > 0);
}

static bool find_process(const void *snapshot, size_t length, uint32_t pid, erg_nt_process *into)
{
    for (size_t offset = 0; erg__nt_next_process(snapshot, length, &offset, into);)
        if (into->pid == pid)
            return true;
    return false;
}

TEST(a_snapshot_is_walked_by_its_offsets_and_never_beyond)
{
    enum { SECOND = 250, THIRD = 700, LENGTH = THIRD + sizeof(erg_nt_process) };
    char *snapshot = calloc(1, LENGTH);
    erg_nt_process found, records[] = {{SECOND, .pid = 4},
                                       {THIRD - SECOND, .pid = 8},
                                       {4096, .pid = 12, .created = 77}};
    memcpy(snapshot, &records[0], sizeof found);
    memcpy(snapshot + SECOND, &records[1], sizeof found);
    memcpy(snapshot + THIRD, &records[2], sizeof found);
    assert_true(find_process(snapshot, LENGTH, 12, &found));
    assert_int_equal(found.created, 77);
    assert_false(find_process(snapshot, LENGTH, 16, &found));
    assert_false(find_process(snapshot, LENGTH - 1, 12, &found));
    free(snapshot);
}

TEST(a_start_is_taken_from_the_boot_clock_where_windows_gives_it)
{
    const int64_t created_ns = 500000 * HOUR_NS;
    erg_nt_process process = {.pid = 8, .created = erg__nt_time(created_ns)};
    erg_nt_birth birth = {96, 8, 0, process.created, 3 * HOUR_NS / 100}, none = {0};
    erg_instant now = {.boot_ns = 5 * HOUR_NS, .wall_ns = created_ns + 2 * HOUR_NS};
    assert_int_equal(erg__nt_start_boot_ns(&process, &none, now), 3 * HOUR_NS);
    for (int64_t step = -100; step <= 100; step += 200) {
        now.wall_ns = created_ns + step * HOUR_NS;
        assert_int_equal(erg__nt_start_boot_ns(&process, &birth, now), 3 * HOUR_NS);
        assert_int_equal(erg__nt_start_boot_ns(&process, &none, now), step < 0 ? now.boot_ns : 0);
    }
    birth.created++; /* another process has the number by now */
    assert_int_equal(erg__nt_start_boot_ns(&process, &birth, now), 0);
}

/* 64 CPUs that are a quarter busy, 32 that are wholly so, and a group that does not answer. */
static size_t read_group(uint16_t group, erg_nt_cpu cpus[ERG_NT_GROUP_CPUS])
{
    const size_t counts[] = {64, 32, 0};
    for (size_t i = 0; i < counts[group]; i++)
        cpus[i] = group == 0 ? (erg_nt_cpu){75, 85, 15, {0}} : (erg_nt_cpu){0, 40, 60, {0}};
    return counts[group];
}

TEST(all_processor_groups_count_or_none)
{
    uint64_t busy, idle;
    assert_true(erg__nt_sum_cpus(read_group, 2, &busy, &idle));
    assert_int_equal(busy, 64 * 25 + 32 * 100);
    assert_int_equal(idle, 64 * 75);
    assert_false(erg__nt_sum_cpus(read_group, 3, &busy, &idle));
    assert_false(erg__nt_sum_cpus(read_group, 0, &busy, &idle));
}

static double percent_at(erg_trail *trail, int64_t at_ns, int64_t used_ns)
{
    erg_counter now = {ERG_OK, (uint64_t)(used_ns - used_ns % TICK_NS), at_ns};
    erg_counter from = erg__trail_follow(trail, now, TICK_NS);
    if (from.status != ERG_OK)
        return -1;
    return 100.0 * (double)(now.count - from.count) / (double)(now.at_ns - from.at_ns);
}

TEST(a_steady_load_reads_steady_at_any_interval)
{
    uint64_t seed = 5;
    for (int round = 0; round < 300; round++) {
        int64_t interval_ms = 100 + random_below(&seed, round % 2 ? 50 : 2000);
        int64_t per_mille = 5 + random_below(&seed, round % 3 ? 60 : 4000);
        erg_trail trail = {0};
        for (int64_t at_ms = 0; at_ms < 20000; at_ms += interval_ms + random_below(&seed, 16)) {
            double percent = percent_at(&trail, at_ms * ERG_NS_PER_MS, at_ms * per_mille * 1000);
            double error = fabs(percent - (double)per_mille / 10);
            if (at_ms > 5000 && (percent <= 0 || error > (per_mille <= 20 ? 0.6 : 1.8)))
                fail_msg("%f%% for %d per mille every %d ms", percent, (int)per_mille,
                         (int)interval_ms);
        }
    }
}

TEST(a_process_that_stops_reads_zero_a_second_later)
{
    erg_trail trail = {0};
    assert_true(percent_at(&trail, 0, 0) < 0);
    for (int64_t second = 1; second <= 6; second++) {
        double percent =
            percent_at(&trail, second * ERG_NS_PER_S, (second < 3 ? second : 3) * ERG_NS_PER_S);
        assert_true(percent == (second <= 3 ? 100 : 0));
    }
    assert_true(percent_at(&trail, 7 * ERG_NS_PER_S, 0) < 0);
}

TEST(cells_become_the_consoles)
{
    const erg_cell cells[] = {
        {'a', {0}, 0},
        {'b', {0}, ERG_FG(1) | ERG_BOLD},
        {'c', {0}, ERG_FG(0) | ERG_BG(6)},
        {'d', {0}, ERG_REVERSE | ERG_UNDERLINE},
        {'e', {0}, ERG_DIM},
        {0x7a0b, {0}, 0},
        {ERG_CELL_TAIL, {0}, 0},
        {0x1f680, {0}, 0},
        {ERG_CELL_TAIL, {0}, 0},
    };
    const erg_nt_cell expected[] = {{'a', 0x17},     {'b', 0x1c}, {'c', 0x30},
                                    {'d', 0x8071},   {'e', 0x18}, {0x7a0b, 0x117},
                                    {0x7a0b, 0x217}, {'?', 0x17}, {' ', 0x17}};
    erg_nt_cell row[ERG_LENGTH(cells)];
    erg__nt_cells(cells, ERG_LENGTH(cells), 0x17, row);
    assert_memory_equal(row, expected, sizeof expected);
}

TEST(records_become_keys)
{
    enum { RIGHT_ALT = 1, LEFT_ALT = 2, LEFT_CONTROL = 8, SHIFT = 16 };
    static const struct {
        erg_nt_key record;
        erg_key key;
    } cases[] = {
        {{true, 'Q', 'q', 0}, 'q'},
        {{false, 'Q', 'q', 0}, 0},
        {{true, 'Q', 'q', LEFT_ALT}, ERG_KEY_ALT | 'q'},
        {{true, '8', '[', RIGHT_ALT | LEFT_CONTROL}, '['},
        {{true, 'L', 12, LEFT_CONTROL}, ERG_KEY_CTRL('L')},
        {{true, 0x10, 0, SHIFT}, 0},
        {{true, 0x09, '\t', SHIFT}, ERG_KEY_BACK_TAB},
        {{true, 0x08, '\b', 0}, ERG_KEY_BACKSPACE},
        {{true, 0x1b, 0, 0}, ERG_KEY_ESCAPE},
        {{true, 0x21, 0, 0}, ERG_KEY_PAGE_UP},
        {{true, 0x24, 0, 0}, ERG_KEY_HOME},
        {{true, 0x28, 0, 0}, ERG_KEY_DOWN},
        {{true, 0x2e, 0, 0}, ERG_KEY_DELETE},
        {{true, 0x74, 0, 0}, ERG_KEY_F(5)},
        {{false, 0x12, 0xe9, 0}, 0xe9},
        {{true, 0, 0xd83d, 0}, 0},
        {{false, 0, 0xd83d, 0}, 0},
        {{true, 0, 0xde80, 0}, 0x1f680},
        {{true, 0, 0xde80, 0}, 0},
    };
    uint16_t half = 0;
    for (size_t i = 0; i < ERG_LENGTH(cases); i++)
        assert_int_equal(erg__nt_key(cases[i].record, &half), cases[i].key);
}

TEST(mouse_records_become_clicks_and_turns)
{
    static const struct {
        erg_nt_mouse record;
        erg_key key;
    } cases[] = {
        {{1, 0, 0}, ERG_KEY_CLICK},
        {{1, 0, 1}, 0}, /* dragged */
        {{3, 0, 0}, ERG_KEY_CLICK},
        {{1, 0, 0}, 0}, /* one of two buttons let go */
        {{0, 0, 0}, 0},
        {{0x00780000, 0, 4}, ERG_KEY_WHEEL_UP},
        {{0xff880000, 0, 4}, ERG_KEY_WHEEL_DOWN},
        {{0xff880000, 0x10, 4}, ERG_KEY_WHEEL_RIGHT},
        {{0x00780000, 0x8, 4}, ERG_KEY_WHEEL_FAST_UP},
        {{0x00780000, 0, 8}, ERG_KEY_WHEEL_RIGHT},
    };
    uint32_t held = 0;
    for (size_t i = 0; i < ERG_LENGTH(cases); i++)
        assert_int_equal(erg__nt_mouse_key(cases[i].record, &held), cases[i].key);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dates_count_from_1601),
        cmocka_unit_test(a_snapshot_is_walked_by_its_offsets_and_never_beyond),
        cmocka_unit_test(a_start_is_taken_from_the_boot_clock_where_windows_gives_it),
        cmocka_unit_test(all_processor_groups_count_or_none),
        cmocka_unit_test(a_steady_load_reads_steady_at_any_interval),
        cmocka_unit_test(a_process_that_stops_reads_zero_a_second_later),
        cmocka_unit_test(cells_become_the_consoles),
        cmocka_unit_test(records_become_keys),
        cmocka_unit_test(mouse_records_become_clicks_and_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
