/* What the screens say about hand-built frames. */
#include "tui_scene.h"

#include <string.h>

static scene s;

static int open_scene(void **unused)
{
    (void)unused;
    scene_open(&s, scene_options());
    return 0;
}

static int close_scene(void **unused)
{
    (void)unused;
    scene_close(&s);
    return 0;
}

static void show_busy_machine(void)
{
    scene_begin(&s);
    for (int index = 0; index < 8; index++) {
        erg_value *gpu = scene_gpu(&s);
        if (index == 2) {
            gpu[ERG_GPU_ACTIVITY] = erg__text("slow");
            gpu[ERG_GPU_THROTTLE] = erg__text("hw_thermal");
        } else if (index == 7) {
            gpu[ERG_GPU_ACTIVITY] = erg__text("free");
            gpu[ERG_GPU_UTIL] = gpu[ERG_GPU_MEMORY_USED] = erg__integer(0);
            gpu[ERG_GPU_POWER] = erg__real(70);
        }
    }
    for (int index = 0; index < 7; index++)
        scene_process(&s, index, 41200 + index, index == 1 ? "日本" : "alice", "python train.py");
    scene_show(&s);
}

TEST(eight_gpus_and_their_processes_fit_80x24)
{
    for (int i = 0; i < 3; i++)
        show_busy_machine();
    const char *expected =
        " ergtop  node7  8 × H100 80GB HBM3  driver 580.65  4.55kW  800Wh  LIVE 14:02:13\n"
        "╭─ GPUs ───────────────────────────────────────────────────── 1 slow  free: 7 ─╮\n"
        "│ GPU UTIL last 9s     MEM GiB        POWER W TEMP  ENERGY WHO   STATE         │\n"
        "│   0  96%       ▇▇▇ 60.0/80.0 ■■■■·· 640/700  75C   100Wh alice busy          │\n"
        "│   1  96%       ▇▇▇ 60.0/80.0 ■■■■·· 640/700  75C   100Wh 日本  busy          │\n"
        "│   2  96%       ▇▇▇ 60.0/80.0 ■■■■·· 640/700  75C   100Wh alice SLOW: too hot │\n"
        "│   3  96%       ▇▇▇ 60.0/80.0 ■■■■·· 640/700  75C   100Wh alice busy          │\n"
        "│   4  96%       ▇▇▇ 60.0/80.0 ■■■■·· 640/700  75C   100Wh alice busy          │\n"
        "│   5  96%       ▇▇▇ 60.0/80.0 ■■■■·· 640/700  75C   100Wh alice busy          │\n"
        "│   6  96%       ▇▇▇ 60.0/80.0 ■■■■·· 640/700  75C   100Wh alice busy          │\n"
        "│   7   0%       ▁▁▁  0.0/80.0 ······  70/700  75C   100Wh       FREE          │\n"
        "╰──────────────────────────────────────────────────────────────────────────────╯\n"
        "  CPU 31%         ▃▃▃  RAM 212/1024GiB  ■■······  SWAP 1.0/8.0GiB  load 1.25\n"
        "╭─ Processes ──────────────────────────────────────────────────────────────────╮\n"
        "│ GPU▲  PID USER  GPU-MEM   SM   ~W ~ENERGY   CPU   TIME COMMAND               │\n"
        "│   0 41200 alice 20.0GiB  48% 285W  20.0Wh  101%  1h02m python train.py       │\n"
        "│   1 41201 日本  20.0GiB  48% 285W  20.0Wh  101%  1h02m python train.py       │\n"
        "│   2 41202 alice 20.0GiB  48% 285W  20.0Wh  101%  1h02m python train.py       │\n"
        "│   3 41203 alice 20.0GiB  48% 285W  20.0Wh  101%  1h02m python train.py       │\n"
        "│   4 41204 alice 20.0GiB  48% 285W  20.0Wh  101%  1h02m python train.py       │\n"
        "│   5 41205 alice 20.0GiB  48% 285W  20.0Wh  101%  1h02m python train.py       │\n"
        "│   6 41206 alice 20.0GiB  48% 285W  20.0Wh  101%  1h02m python train.py       │\n"
        "╰──────────────────────────────────────────────────────────────────────────────╯\n";
    assert_has(scene_draw(&s, 80, 24), expected);
}

TEST(a_card_in_ascii)
{
    erg_tui_options options = scene_options();
    options.look.ascii = true;
    scene_close(&s);
    scene_open(&s, options);
    for (int util = 0; util <= 100; util += 20) {
        scene_begin(&s);
        scene_gpu(&s)[ERG_GPU_UTIL] = erg__integer(util);
        scene_process(&s, 0, 41200, "alice", "python é.py");
        scene_show(&s);
    }
    const char *expected =
        " ergtop  node7  H100 80GB HBM3  driver 580.65      640W  100Wh  LIVE 14:02:16\n"
        "+- GPU 0  H100 80GB HBM3 ------------------------------------- alice - busy -+\n"
        "| UTIL 100% #############  MEM 60.0/80.0GiB ####..  POWER 640/700W #######.  |\n"
        "|                      .|                   ______                   ::::::  |\n"
        "|                    _|||                   ||||||                   ||||||  |\n"
        "|                  _:||||                   ||||||                   ||||||  |\n"
        "+- temp 75C  clock 1755MHz  energy 100Wh ------------------------- last 23s -+\n"
        "+- Host  64 CPUs ------------------------------------------------------------+\n"
        "| CPU 31%  ####..........  RAM 212/1024GiB  #.....  SWAP 1.0/8.0GiB  #.....  |\n"
        "|                                                                            |\n"
        "|                                                                            |\n"
        "|                  ||||||                   ::::::                   ......  |\n"
        "+- load 1.25 2.50 3.75  up 3d04h --------------------------------- last 23s -+\n"
        "+- Processes ----------------------------------------------------------------+\n"
        "| GPU^  PID USER  GPU-MEM   SM   ~W ~ENERGY   CPU   TIME COMMAND             |\n"
        "|   0 41200 alice 20.0GiB  48% 285W  20.0Wh  101%  1h02m python \\u00e9.py    |\n"
        "|                                                                            |\n"
        "|                                                                            |\n"
        "|                                                                            |\n"
        "|                                                                            |\n"
        "+----------------------------------------------------------------------------+\n";
    assert_has(scene_draw(&s, 78, 22), expected);
}

TEST(columns_come_as_the_window_widens)
{
    show_busy_machine();
    scene_press(&s, "c");
    assert_lacks(scene_draw(&s, 50, 24), "ENERGY");
    assert_has(scene_row(&s, "SLOW"), "60.0/80.0");
    assert_lacks(scene_draw(&s, 80, 24), "MBW");
    assert_has(scene_draw(&s, 200, 60), "SLOW: too hot, 1755/1980 MHz");
    assert_has(scene_row(&s, "SLOW"), "alice");
    assert_has(scene_row(&s, "COMMAND"), "MBW   ENC   DEC");
}

TEST(a_total_says_when_it_lacks_a_gpu)
{
    scene_begin(&s);
    scene_gpu(&s);
    scene_expire(scene_gpu(&s), ERG_LOST);
    scene_gpu(&s);
    scene_show(&s);
    assert_has(scene_draw(&s, 200, 60), "1.28kW (2 of 3 GPUs)  200Wh (2 of 3 GPUs)");
    assert_has(scene_row(&s, "UTIL lost"), "POWER lost");
    assert_has(scene_draw(&s, 100, 22), "only 2 of 3 GPUs");
    assert_lacks(scene_row(&s, "LOST"), "%");

    scene_begin(&s);
    scene_expire(scene_gpu(&s), ERG_STALLED);
    scene_show(&s);
    assert_has(scene_draw(&s, 200, 60), "power stalled  energy stalled");
}

static void show_util(erg_value util)
{
    scene_begin(&s);
    scene_gpu(&s)[ERG_GPU_UTIL] = util;
    scene_show(&s);
}

TEST(a_graph_has_gaps_where_nothing_is_known)
{
    show_util(erg__integer(100));
    show_util(erg__missing(ERG_FAILED));
    show_util(erg__integer(0));
    s.now_ns += 2 * ERG_NS_PER_S;
    show_util(erg__integer(50));
    scene_press(&s, "c");
    assert_has(scene_draw(&s, 80, 24), " ▇ ▁  ▄ ");
    scene_press(&s, "f");
    assert_has(scene_draw(&s, 80, 24), " ⡇⡀⢸ ");
}

TEST(a_narrow_graph_takes_in_more_as_time_passes)
{
    scene_press(&s, "c");
    for (int i = 0; i < 1500; i++)
        show_util(erg__integer(i < 1380 ? 0 : 100));
    assert_has(scene_draw(&s, 64, 24), "last 3m ");
    assert_has(scene_row(&s, "busy"), "100% ▁▁▁▁▇▇▇▇▇▇▇▇ ");
}

TEST(old_figures_are_marked_and_lose_their_colours)
{
    show_busy_machine();
    assert_has(scene_draw(&s, 80, 24), "LIVE 14:02:11");
    s.now_ns += (erg__view_lasts_ms(&s.view) - 2) * ERG_NS_PER_MS;
    assert_has(scene_draw(&s, 80, 24), "LIVE 14:02:11");
    s.now_ns += 2 * ERG_NS_PER_MS;
    assert_has(scene_draw(&s, 80, 24), "STALE 3s  14:02:11");
    assert_string_equal(scene_row(&s, "LIVE"), "");
    for (int i = 80; i < 23 * 80; i++)
        assert_int_equal(s.view.grid.cells[i].style, s.view.theme.faint);
    assert_has(scene_draw(&s, 7, 3), "STALE");

    show_busy_machine();
    assert_has(scene_draw(&s, 80, 24), "LIVE");
}

TEST(the_demo_is_marked_in_any_window_that_holds_the_word)
{
    scene_begin(&s);
    s.frame->tables[ERG_FRAME].values[ERG_FRAME_SIMULATED] = erg__integer(1);
    scene_gpu(&s);
    scene_show(&s);
    for (int columns = 11; columns < 130; columns++)
        assert_has(scene_draw(&s, columns, 1 + columns % 30), "SIMULATED");
}

static const char *draw_with_count(erg_value count)
{
    scene_begin(&s);
    scene_gpu(&s);
    scene_gpu(&s)[ERG_GPU_PROCESS_COUNT] = count;
    scene_show(&s);
    return scene_draw(&s, 80, 24);
}

TEST(an_unknown_list_is_not_an_empty_one)
{
    assert_has(draw_with_count(erg__integer(0)), "No process is using a GPU");
    assert_has(draw_with_count(erg__integer(3)), "No process passes the filter");
    const char *text = draw_with_count(erg__missing(ERG_DENIED));
    assert_has(text, "Processes unknown on GPU 1 (denied)");
    assert_lacks(text, "No process");
}

TEST(a_process_that_is_not_local_is_marked)
{
    scene_begin(&s);
    scene_gpu(&s);
    scene_process(&s, 0, 20, "alice", "python train.py");
    erg_value *stranger = scene_process(&s, 0, 27, "", "");
    stranger[ERG_PROCESS_LOCAL] = erg__integer(0);
    stranger[ERG_PROCESS_NAME] = erg__text("Xwayland");
    stranger[ERG_PROCESS_USER] = stranger[ERG_PROCESS_COMMAND] = stranger[ERG_PROCESS_CPU] =
        erg__missing(ERG_HIDDEN);
    scene_show(&s);
    scene_key(&s, ERG_KEY_END);
    assert_has(scene_draw(&s, 100, 30), "names no process of ours");
    assert_has(scene_row(&s, "27*"), "27* hidden");
    assert_has(scene_row(&s, "27*"), "Xwayland (hidden)");
    assert_lacks(scene_row(&s, "train.py"), "*");
}

TEST(mig_devices_xids_and_unified_memory_show_in_both_layouts)
{
    scene_begin(&s);
    scene_gpu(&s)[ERG_GPU_MEMORY_UNIFIED] = erg__integer(1);
    scene_gpu(&s)[ERG_GPU_UTIL] = erg__missing(ERG_UNSUPPORTED);
    scene_instance(&s, 1, 0);
    scene_instance(&s, 1, 1);
    scene_xid(&s, 0, 31, 2);
    scene_process(&s, 1, 500, "erin", "python")[ERG_PROCESS_INSTANCE] = erg__integer(1);
    scene_show(&s);
    for (int full = 0; full < 2; full++) {
        scene_press(&s, full ? "f" : "c");
        const char *text = scene_draw(&s, 120, 40);
        assert_has(text, full ? "UNIFIED 60.0/80.0GiB" : "unified memory");
        assert_has(text, "busy Xid 31");
        assert_has(text, "GPU 0: Xid 31, 2 times, last at 2026-03-01 14:02:11: a page fault");
        assert_has(scene_row(&s, "12.0/40.0"), "MIG 3g.40gb");
        assert_has(scene_row(&s, "12.0/40.0"), "erin");
        assert_lacks(scene_row(&s, "11.0/40.0"), "erin");
        assert_has(scene_row(&s, " 500 "), "1:1");
    }
}

TEST(the_memory_of_all_gpus_has_the_hosts_once)
{
    scene_begin(&s);
    for (int gpu = 0; gpu < 4; gpu++)
        scene_gpu(&s)[ERG_GPU_MEMORY_UNIFIED] = erg__integer(gpu != 1);
    scene_show(&s);
    erg_gauge memory = erg__total_gauges(s.view.frame).of[ERG_GAUGE_MEMORY];
    assert_true(memory.now.real == 120.0 * ERG_GIB && memory.whole.real == 160.0 * ERG_GIB);
}

TEST(without_a_gpu_the_notices_come_first_and_whole)
{
    scene_begin(&s);
    erg__frame_add_notice(
        s.frame, "nvml", ERG_UNSUPPORTED, -1, "%s",
        "The library was not found, though we looked in both of the usual places.");
    scene_show(&s);
    const char *text = scene_draw(&s, 50, 16);
    assert_has(text, "│ ! The library was not found, though we looked  │\n"
                     "│   in both of the usual places.                 │\n");
    assert_has(text, "CPU 31%");
    assert_lacks(text, "Processes");
}

TEST(notices_that_do_not_fit_have_a_screen)
{
    scene_begin(&s);
    scene_gpu(&s);
    for (int i = 0; i < 40; i++)
        erg__frame_add_notice(s.frame, "nvml", ERG_FAILED, 0, "Trouble %d.", i);
    scene_show(&s);
    assert_has(scene_draw(&s, 80, 24), "n shows the rest");
    scene_press(&s, "n");
    assert_lacks(scene_draw(&s, 80, 24), "Trouble 39.");
    scene_key(&s, ERG_KEY_END);
    assert_has(scene_draw(&s, 80, 24), "GPU 0: Trouble 39.");
}

TEST(all_of_64_gpus_can_be_reached)
{
    scene_show_machine(&s, 64, 64);
    assert_has(scene_draw(&s, 200, 60), " 63  96%");
    for (int full = 0; full < 2; full++) {
        scene_press(&s, full ? "f" : "c");
        assert_has(scene_draw(&s, 80, 24), "[ ] scroll");
        for (int i = 0; i < 64; i++)
            scene_press(&s, "]");
        assert_has(scene_draw(&s, 80, 24), full ? "GPU 63 " : " 63  96%");
    }
}

TEST(details_show_every_metric_and_only_they_ask_for_slow_ones)
{
    scene_begin(&s);
    scene_gpu(&s);
    scene_gpu(&s)[ERG_GPU_NVLINK_LINKS_TX] = erg__text("2048;;3072");
    scene_show(&s);
    scene_press(&s, "d");
    scene_key(&s, ERG_KEY_RIGHT);
    assert_has(scene_draw(&s, 200, 60), "2KiB/s - 3KiB/s");
    for (int id = 0; id < ERG_GPUS_WIDTH; id++, scene_key(&s, ERG_KEY_DOWN)) {
        scene_draw(&s, 80, 24);
        assert_has(scene_row(&s, "├─"), erg__metric(ERG_GPUS, id)->key);
    }
    erg_fields open = {0}, closed = {0};
    erg__view_fields(&s.view, &open);
    scene_press(&s, "q");
    erg__view_fields(&s.view, &closed);
    assert_false(s.view.quit);
    assert_int_equal(open.count[ERG_GPUS], ERG_GPUS_WIDTH);
    for (int id = 0; id < ERG_GPUS_WIDTH; id++)
        assert_false(closed.has[ERG_GPUS][id] &&
                     erg__metric(ERG_GPUS, id)->cadence == ERG_READ_NAMED);
}

TEST(before_the_first_frame_help_and_quitting_work)
{
    assert_has(scene_draw(&s, 80, 24), "The GPU driver is starting");
    scene_press(&s, "\t/opd]\033h");
    assert_has(scene_draw(&s, 80, 24), "move the cursor");
    scene_press(&s, "q");
    assert_false(s.view.quit);
    scene_press(&s, "q");
    assert_true(s.view.quit);
}

/* ---- The process list ---- */

static void show_three(void)
{
    static const struct {
        const char *user;
        int gpu, pid, memory, sm, bandwidth, cpu, rss, age;
    } rows[] = {{"bob", 0, 30, 2, 1, 3, 1, 2, 3},
                {"cy", 0, 40, 3, 2, 1, 3, 1, 2},
                {"al", 1, 20, 1, 3, 2, 2, 3, 1}};
    scene_begin(&s);
    scene_gpu(&s);
    scene_gpu(&s);
    for (size_t i = 0; i < ERG_LENGTH(rows); i++) {
        erg_value *row = scene_process(&s, rows[i].gpu, rows[i].pid, rows[i].user, "python");
        row[ERG_PROCESS_GPU_MEMORY] = erg__integer(rows[i].memory);
        row[ERG_PROCESS_SM] = erg__integer(rows[i].sm);
        row[ERG_PROCESS_MEMORY_UTIL] = erg__integer(rows[i].bandwidth);
        row[ERG_PROCESS_CPU] = i == 0 ? erg__missing(ERG_DENIED) : erg__real(rows[i].cpu);
        row[ERG_PROCESS_RSS] = erg__integer(rows[i].rss);
        row[ERG_PROCESS_ELAPSED] = erg__real(rows[i].age);
    }
    scene_show(&s);
}

static int pid_at(int position)
{
    return (int)erg__list_row(&s.view.processes, position)[ERG_PROCESS_PID].integer;
}

TEST(each_key_sorts_and_the_unknown_comes_last)
{
    static const struct {
        const char *keys, *heading;
        int pids;
    } steps[] = {
        {"", "GPU▲", 304020},    {"/", "GPU▼", 203040},       {"op", "PID▲", 203040},
        {"oP", "PID▼", 403020},  {".", "USER▲", 203040},      {"og", "GPU-MEM▼", 403020},
        {"os", "SM▼", 204030},   {"ob", "MBW▼", 302040},      {"oc", "CPU▼", 402030},
        {"/", "CPU▲", 204030},   {"om", "RSS▼", 203040},      {"on,,,", "TIME▼", 304020},
        {"oT", "TIME▲", 204030}, {"o\033p", "TIME▲", 204030},
    };
    show_three();
    for (size_t i = 0; i < ERG_LENGTH(steps); i++) {
        scene_press(&s, steps[i].keys);
        assert_has(scene_draw(&s, 60, 24), steps[i].heading);
        assert_int_equal(pid_at(0) * 10000 + pid_at(1) * 100 + pid_at(2), steps[i].pids);
    }
}

TEST(sorting_keeps_every_row_and_the_order_of_equals)
{
    uint64_t seed = 4;
    scene_press(&s, "os");
    for (int count = 0; count < 150; count++) {
        scene_begin(&s);
        for (int pid = 0; pid < count; pid++)
            scene_process(&s, 0, pid, "al", "python")[ERG_PROCESS_SM] =
                erg__integer(random_below(&seed, 9));
        scene_show(&s);
        assert_int_equal(s.view.processes.count, count);
        for (int at = 1; at < count; at++) {
            int64_t above = erg__list_row(&s.view.processes, at - 1)[ERG_PROCESS_SM].integer;
            int64_t here = erg__list_row(&s.view.processes, at)[ERG_PROCESS_SM].integer;
            assert_true(above > here || (above == here && pid_at(at - 1) < pid_at(at)));
        }
    }
}

TEST(the_cursor_follows_its_process_and_never_slides_onto_another)
{
    show_three();
    scene_draw(&s, 100, 30);
    scene_press(&s, "\t\toP");
    assert_has(scene_draw(&s, 100, 30), "40  name python  user cy");
    assert_has(scene_row(&s, "▸"), " 40 ");

    scene_begin(&s);
    scene_gpu(&s);
    scene_process(&s, 0, 40, "cy", "python");
    scene_process(&s, 0, 50, "di", "python");
    scene_show(&s);
    scene_draw(&s, 100, 30);
    assert_has(scene_row(&s, "▸"), " 40 ");

    scene_begin(&s);
    scene_gpu(&s);
    scene_process(&s, 0, 40, "ed", "python")[ERG_PROCESS_ID] = erg__text("40-b");
    scene_process(&s, 0, 50, "di", "python");
    scene_show(&s);
    assert_lacks(scene_draw(&s, 100, 30), "▸");
}

TEST(the_list_scrolls_to_keep_the_cursor_in_sight)
{
    scene_show_machine(&s, 8, 640);
    assert_has(scene_draw(&s, 80, 24), "1-7 of 640");
    scene_key(&s, ERG_KEY_PAGE_DOWN);
    scene_draw(&s, 80, 24);
    assert_has(scene_row(&s, "▸"), " 1007 ");
    scene_key(&s, ERG_KEY_END);
    assert_has(scene_draw(&s, 80, 24), "637-640 of 640");
    assert_has(scene_row(&s, "▸"), " 1639 ");
    scene_key(&s, ERG_KEY_ESCAPE);
    assert_has(scene_draw(&s, 80, 24), "634-640 of 640");
}

TEST(a_long_command_scrolls_sideways_to_its_end)
{
    char command[16000];
    memset(command, 'x', sizeof command);
    command[0] = 'B';
    memcpy(command + sizeof command - sizeof "\nend", "\nend", sizeof "\nend");
    scene_begin(&s);
    scene_gpu(&s);
    scene_process(&s, 0, 20, "al", command);
    scene_show(&s);
    assert_has(scene_draw(&s, 80, 24), "x… │");
    scene_press(&s, "$");
    assert_has(scene_draw(&s, 80, 24), "x\\nend │");
    scene_key(&s, ERG_KEY_LEFT);
    assert_has(scene_draw(&s, 80, 24), "x… │");
    scene_press(&s, "^");
    assert_has(scene_draw(&s, 80, 24), " Bxx");
}

#define SCENE_TEST(name) cmocka_unit_test_setup_teardown(name, open_scene, close_scene)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(eight_gpus_and_their_processes_fit_80x24),
        SCENE_TEST(a_card_in_ascii),
        SCENE_TEST(columns_come_as_the_window_widens),
        SCENE_TEST(a_total_says_when_it_lacks_a_gpu),
        SCENE_TEST(a_graph_has_gaps_where_nothing_is_known),
        SCENE_TEST(a_narrow_graph_takes_in_more_as_time_passes),
        SCENE_TEST(old_figures_are_marked_and_lose_their_colours),
        SCENE_TEST(the_demo_is_marked_in_any_window_that_holds_the_word),
        SCENE_TEST(an_unknown_list_is_not_an_empty_one),
        SCENE_TEST(a_process_that_is_not_local_is_marked),
        SCENE_TEST(mig_devices_xids_and_unified_memory_show_in_both_layouts),
        SCENE_TEST(the_memory_of_all_gpus_has_the_hosts_once),
        SCENE_TEST(without_a_gpu_the_notices_come_first_and_whole),
        SCENE_TEST(notices_that_do_not_fit_have_a_screen),
        SCENE_TEST(all_of_64_gpus_can_be_reached),
        SCENE_TEST(details_show_every_metric_and_only_they_ask_for_slow_ones),
        SCENE_TEST(before_the_first_frame_help_and_quitting_work),
        SCENE_TEST(each_key_sorts_and_the_unknown_comes_last),
        SCENE_TEST(sorting_keeps_every_row_and_the_order_of_equals),
        SCENE_TEST(the_cursor_follows_its_process_and_never_slides_onto_another),
        SCENE_TEST(the_list_scrolls_to_keep_the_cursor_in_sight),
        SCENE_TEST(a_long_command_scrolls_sideways_to_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
