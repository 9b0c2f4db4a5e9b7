/* Cells, lines and columns, and the escape sequences that put cells on a terminal. */
#include "core/text.h"
#include "os/painter.h"
#include "tui/columns.h"
#include "tui_scene.h"

#include <stdlib.h>
#include <string.h>

static erg_grid grid;
static erg_buffer text;

static erg_area blank(int columns, int rows)
{
    assert_true(erg__grid_reset(&grid, columns, rows));
    return erg__grid_area(&grid);
}

#define assert_grid(expected) assert_string_equal(grid_text(&grid, &text), expected)

TEST(text_stays_inside_its_area)
{
    erg_area area = blank(8, 2);
    assert_int_equal(erg__draw_text(erg__part(area, 2, 0, 3, 1), -1, 0, "abcdefg"), 3);
    erg__draw_text(erg__part(area, 6, 1, 50, 50), 0, 0, "xyz");
    erg__draw_text(erg__row_of(area, 2), 0, 0, "below");
    erg__draw_text(erg__row_of(area, -1), 0, 0, "above");
    assert_grid("  bcd\n      xy\n");
}

TEST(half_a_wide_character_is_never_shown)
{
    erg_area area = blank(5, 3);
    erg__draw_text(erg__row_of(area, 0), 0, 0, "日本語");
    erg__draw_text(erg__row_of(area, 1), -1, 0, "日本語");
    erg__draw_text(erg__row_of(area, 2), 0, 0, "日本");
    erg__draw_text(erg__row_of(area, 2), 1, 0, "xy");
    assert_grid("日本\n 本語\n xy\n");
}

TEST(marks_take_no_cell_and_controls_never_reach_one)
{
    assert_int_equal(erg__draw_text(blank(6, 1), 0, 0, "e\u0301\033\n\xffz"), 5);
    assert_grid("e\u0301???z\n");
}

static void expect_line(int width, const char *expected)
{
    erg_line line = {.cut = '>'};
    erg__span_text(&line, 0, 2, "least ");
    erg__span_text(&line, 0, 0, "kept");
    erg__span_text(&line, 0, 1, " middle");
    erg__line_draw(&line, blank(width, 1), ERG_RIGHT);
    erg__buffer_free(&line.text);
    assert_grid(expected);
}

TEST(a_line_sheds_by_rank_and_marks_a_cut)
{
    expect_line(17, "least kept middle\n");
    expect_line(16, "     kept middle\n");
    expect_line(5, " kept\n");
    expect_line(3, "ke>\n");
}

TEST(columns_drop_by_rank_and_share_what_is_spare)
{
    erg_column columns[] = {{.width = 4, .growth = 1},
                            {.width = 9, .rank = 2},
                            {.width = 3, .rank = 1, .growth = 9, .tight = true}};
    erg__fit_columns(columns, 3, 14, 2);
    assert_int_equal(columns[0].width, 5);
    assert_int_equal(columns[1].width, 0);
    assert_int_equal(columns[2].x, 6);
    assert_int_equal(columns[2].width, 8);
}

/* ---- A terminal that knows just the sequences that we send, and fails on any other ---- */

enum { MOST_COLUMNS = 24, MOST_ROWS = 6 };

typedef struct {
    erg_cell cells[MOST_ROWS][MOST_COLUMNS + 1];
    erg_cell *last;
    int x, y;
    erg_style style;
} model;

static void apply_style(model *m, const int *numbers, int count)
{
    for (int i = 0; i < count; i++) {
        int n = numbers[i];
        if (n < 30) {
            static const erg_style bits[8] = {0, ERG_BOLD,      ERG_DIM,
                                              0, ERG_UNDERLINE, [7] = ERG_REVERSE};
            assert_true(n < 8);
            m->style = n == 0 ? 0 : m->style | bits[n % 8];
            continue;
        }
        int color = n % 10 == 8 ? numbers[i += 2] : n % 10 + (n >= 90 ? 8 : 0);
        if (n / 10 == 4 || n / 10 == 10)
            m->style = (m->style & ~ERG_BG_MASK) | ERG_BG(color);
        else
            m->style = (m->style & ~ERG_FG_MASK) | ERG_FG(color);
    }
}

static const char *apply_sequence(model *m, const char *at)
{
    int numbers[16] = {0}, count = 0;
    char *end;
    do {
        numbers[count++] = (int)strtol(at + 1, &end, 10);
        at = end;
    } while (*at == ';');

    if (*at == 'm') {
        apply_style(m, numbers, count);
    } else if (*at == 'H') {
        m->y = erg__max(numbers[0] - 1, 0);
        m->x = erg__max(numbers[1] - 1, 0);
    } else if (*at == 'C') {
        m->x += numbers[0];
    } else {
        assert_int_equal(*at, 'J');
        for (int y = 0; y < MOST_ROWS; y++)
            for (int x = 0; x <= MOST_COLUMNS; x++)
                m->cells[y][x] = (erg_cell){.code = ' '};
    }
    return at + 1;
}

static void apply_character(model *m, int32_t code)
{
    int width = erg__codepoint_width(code);
    if (width == 0) {
        assert_non_null(m->last);
        if (m->last)
            m->last->marks[m->last->marks[0] != 0] = code;
        return;
    }
    assert_true(m->x + width <= grid.columns && m->y < grid.rows);
    erg_cell *cell = m->last = &m->cells[m->y][m->x];
    /* Real terminals also erase a wide character of which half is overwritten. */
    if (cell->code == ERG_CELL_TAIL)
        cell[-1] = (erg_cell){.code = ' '};
    if (cell[width].code == ERG_CELL_TAIL)
        cell[width] = (erg_cell){.code = ' '};
    cell[width - 1] = (erg_cell){.code = ERG_CELL_TAIL, .style = m->style};
    *cell = (erg_cell){.code = code, .style = m->style};
    m->x += width;
}

static void replay(model *m, const char *at)
{
    while (*at) {
        int32_t code;
        at += erg__decode(at, &code);
        if (code == 0x1b)
            at = apply_sequence(m, at);
        else
            apply_character(m, code);
    }
}

static erg_cell as_seen(erg_cell cell)
{
    if (cell.code == ' ' && !cell.marks[0] && !(cell.style & ERG_SHOWS_ON_BLANK))
        cell.style = 0;
    return cell;
}

static void scribble(uint64_t *seed)
{
    static const char *const words[] = {"abc", "  ",   "日本", "e\u0301\u0302",
                                        "─■⣿", "x 語", "é",    " \u0301"};
    erg_style style = random_below(seed, 2) ? ERG_FG(random_below(seed, 32) * 7 % 256) : 0;
    style |= random_below(seed, 5) ? 0 : ERG_BG(random_below(seed, 20));
    style |= random_below(seed, 3) ? 0 : random_below(seed, 16) * ERG_BOLD;
    erg_area row = erg__row_of(erg__grid_area(&grid), (int)random_below(seed, grid.rows));
    erg__draw_text(row, (int)random_below(seed, grid.columns + 2) - 2, style,
                   words[random_below(seed, ERG_LENGTH(words))]);
}

TEST(the_changes_replayed_equal_the_grid)
{
    static model terminal;
    erg_painter painter = {0};
    uint64_t seed = 2;
    for (int round = 0; round < 10000; round++) {
        if (round % 100 == 0)
            blank(1 + (int)random_below(&seed, MOST_COLUMNS),
                  1 + (int)random_below(&seed, MOST_ROWS));
        for (uint32_t left = random_below(&seed, 6); left > 0; left--)
            scribble(&seed);
        assert_true(erg__paint(&painter, grid.cells, grid.columns, grid.rows));
        replay(&terminal, erg__buffer_text(&painter.out));

        assert_int_equal(terminal.style, 0);
        for (int i = 0; i < grid.columns * grid.rows; i++) {
            erg_cell got = as_seen(terminal.cells[i / grid.columns][i % grid.columns]);
            erg_cell wanted = as_seen(grid.cells[i]);
            assert_memory_equal(&got, &wanted, sizeof got);
        }
    }
    erg__painter_free(&painter);
}

TEST(only_what_changed_is_sent)
{
    erg_painter painter = {0};
    erg_area area = blank(200, 60);
    erg__fill(area, ERG_FG(2), 'x');
    assert_true(erg__paint(&painter, grid.cells, 200, 60));
    assert_true(erg__paint(&painter, grid.cells, 200, 60));
    assert_int_equal(painter.out.length, 0);

    erg__draw_text(erg__row_of(area, 9), 4, ERG_FG(2), "xyx");
    assert_true(erg__paint(&painter, grid.cells, 200, 60));
    assert_string_equal(erg__buffer_text(&painter.out), "\033[10;6H\033[32my\033[0m");
    erg__painter_free(&painter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_stays_inside_its_area),
        cmocka_unit_test(half_a_wide_character_is_never_shown),
        cmocka_unit_test(marks_take_no_cell_and_controls_never_reach_one),
        cmocka_unit_test(a_line_sheds_by_rank_and_marks_a_cut),
        cmocka_unit_test(columns_drop_by_rank_and_share_what_is_spare),
        cmocka_unit_test(the_changes_replayed_equal_the_grid),
        cmocka_unit_test(only_what_changed_is_sent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
