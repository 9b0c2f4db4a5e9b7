/* Properties of every screen, on random machines with hostile text, at any size. */
#include "core/text.h"
#include "tui_scene.h"

#include <string.h>

static uint64_t seed = 3;

static int below(int limit)
{
    return (int)random_below(&seed, (uint32_t)limit);
}

static const char *hostile_text(void)
{
    static const char *const pieces[] = {"train.py",     " ",        "\033[2J", "\n",
                                         "\r",           "\t",       "日本語",  "\u0301",
                                         "\u202e\u202c", "\xff\xc3", "😀",       "\xc2\x9b"};
    static char text[4096];
    size_t length = 0;
    text[0] = '\0';
    for (int left = below(below(20) ? 8 : 300); left > 0; left--) {
        erg__copy_text(text + length, sizeof text - length, pieces[below(ERG_LENGTH(pieces))]);
        length += strlen(text + length);
    }
    return text;
}

/* Replaces some of a row's values by reasons, hostile text and absurd numbers. */
static void spoil(scene *s, erg_table_id table, erg_value *row, int from)
{
    for (int left = below(6); left > 0; left--) {
        int id = from + below((int)erg__tables[table].width - from);
        const erg_metric *metric = erg__metric(table, id);
        int64_t number = below(3) ? below(200) : (INT64_C(1) << below(62));
        if (below(2))
            row[id] = erg__missing(ERG_NONE + below(ERG_FAILED - ERG_OK));
        else if (erg__holds_text(metric))
            row[id] = erg__frame_text(s->frame, hostile_text());
        else
            row[id] =
                metric->type == ERG_TYPE_REAL ? erg__real((double)number) : erg__integer(number);
    }
}

static void add_random_gpu(scene *s, int index, int most_processes)
{
    erg_value *gpu = scene_gpu(s);
    spoil(s, ERG_GPUS, gpu, ERG_GPU_UUID);
    if (below(8) == 0)
        scene_expire(gpu, ERG_STALLED + below(3));
    for (int i = 0, count = below(10) ? 0 : below(8); i < count; i++)
        scene_instance(s, index, i);
    if (below(10) == 0)
        scene_xid(s, index, below(150), 1 + below(3));
    if (below(10) == 0)
        erg__frame_add_notice(s->frame, "nvml", ERG_FAILED, index, "%s", hostile_text());
    for (int i = 0, count = below(most_processes + 1); i < count; i++) {
        erg_value *process = scene_process(s, index, 1000 + i, "alice", hostile_text());
        if (below(2))
            scene_launch(s, process, 998 + below(4));
        spoil(s, ERG_PROCESSES, process, ERG_PROCESS_PPID);
    }
}

static void show_random_machine(scene *s, int gpus)
{
    scene_begin(s);
    spoil(s, ERG_HOST, s->frame->tables[ERG_HOST].values, 0);
    for (int index = 0, most_processes = below(12); index < gpus; index++)
        add_random_gpu(s, index, most_processes);
    /* Any parents, even in a circle. */
    for (int i = 0, count = below(2) * below(50); i < count; i++)
        spoil(s, ERG_TREE,
              scene_relative(s, 990 + i, 989 + (below(4) ? i : below(50)), hostile_text()),
              ERG_NODE_PPID);
    scene_show(s);
}

static void press_random_key(scene *s)
{
    static const char characters[] = "afcdhnwEo,./[]^$gPu\033\t\trttee\r\rv  TKIyz-+\\\177";
    s->view.pointer_x = below(100);
    s->view.pointer_y = below(40);
    scene_wait(s, below(400));
    scene_key(s, below(2) ? characters[below(sizeof characters - 1)]
                          : ERG_KEY_UP + below(ERG_KEY_F1 - ERG_KEY_UP));
}

/* Each cell is harmless, and each row is exactly as wide as the window. */
static void draw_and_check(scene *s, int columns, int rows)
{
    assert_true(erg__view_draw(&s->view, columns, rows, s->now_ns));
    assert_int_equal(s->view.line.count, 0);
    const erg_cell *cell = s->view.grid.cells;
    for (int i = 0; i < columns * rows; i++) {
        int32_t code = cell[i].code;
        if (code >= ' ' && code <= '~' && !cell[i].marks[0])
            continue;
        assert_false(s->view.look.ascii || erg__is_invisible(code));
        if (erg__codepoint_width(code) == 2)
            assert_true(++i % columns != 0 && cell[i].code == ERG_CELL_TAIL);
    }
}

static const erg_screen *const screens[] = {
    &erg__main_screen,        &erg__tree_screen,    &erg__graphs_screen,
    &erg__environment_screen, &erg__details_screen, &erg__energy_screen,
    &erg__events_screen,      &erg__notices_screen, &erg__help_screen,
};

/* The dialog comes after the screens. */
static unsigned screen_bit(const erg_view *view)
{
    size_t i = 0;
    while (i < ERG_LENGTH(screens) &&
           (screens[i] != view->screen || view->signalling.stage == ERG_DIALOG_ASKING))
        i++;
    return 1U << i;
}

TEST(any_screen_draws_at_any_size_and_quits)
{
    unsigned opened = 0;
    for (int round = 0; round < 150; round++) {
        scene s;
        erg_tui_options options = scene_options();
        options.look.ascii = below(4) == 0;
        options.look.colorful = below(2);
        scene_open(&s, options);
        int gpus = below(3) ? below(9) : below(65);
        for (int step = 0; step < 20; step++) {
            if (below(4) == 0)
                show_random_machine(&s, below(8) ? gpus : below(4));
            s.now_ns += below(20) ? 0 : below(1000) * ERG_NS_PER_S;
            for (int keys = 1 + below(2); keys > 0; keys--)
                press_random_key(&s);
            opened |= screen_bit(&s.view);
            draw_and_check(&s, 1 + below(below(3) ? 130 : 300), 1 + below(below(3) ? 40 : 100));
        }
        scene_press(&s, "\033qqqqq");
        assert_true(s.view.quit);
        scene_close(&s);
    }
    assert_int_equal(opened, (2U << ERG_LENGTH(screens)) - 1);
}

TEST(every_small_size_draws)
{
    static const char *const openers[] = {"\t", "d", "h",  "n", "w",
                                          "t",  "e", "\r", "E", "\033g\tK"};
    for (size_t i = 0; i < ERG_LENGTH(openers); i++) {
        scene s;
        scene_open(&s, scene_options());
        show_random_machine(&s, 9);
        scene_press(&s, openers[i]);
        for (int rows = 1; rows <= 17; rows++)
            for (int columns = 1; columns <= 42; columns += 1 + columns / 12)
                draw_and_check(&s, columns, rows);
        scene_close(&s);
    }
}

TEST(a_gpu_and_a_process_are_always_in_sight)
{
    for (int round = 0; round < 500; round++) {
        scene s;
        erg_tui_options options = scene_options();
        options.layout = below(3);
        scene_open(&s, options);
        scene_show_machine(&s, 1 + below(below(2) ? 8 : 64), 1 + below(40));
        const char *text = scene_draw(&s, 30 + below(200), 5 + below(below(2) ? 20 : 60));
        assert_has(text, "96%");
        assert_has(text, " 1000 ");
        scene_close(&s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_screen_draws_at_any_size_and_quits),
        cmocka_unit_test(every_small_size_draws),
        cmocka_unit_test(a_gpu_and_a_process_are_always_in_sight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
