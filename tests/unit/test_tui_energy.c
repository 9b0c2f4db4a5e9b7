/* Energy on the screens. */
#include "tui_scene.h"

static scene s;

static void add_cpu(double power_w, bool whole_host)
{
    const erg_value cpu[ERG_CPUS_WIDTH] = {
        [ERG_CPU_PACKAGE] = erg__integer((int64_t)erg__rows(s.frame, ERG_CPUS)),
        [ERG_CPU_WHOLE_HOST] = erg__integer(whole_host),
        [ERG_CPU_POWER] = power_w > 0 ? erg__real(power_w) : erg__missing(ERG_DENIED),
    };
    erg__frame_copy_row(s.frame, ERG_CPUS, cpu);
}

static void show_shares(void)
{
    scene_begin(&s);
    for (int index = 0; index < 4; index++) {
        erg_value *gpu = scene_gpu(&s);
        gpu[ERG_GPU_IDLE_ENERGY] = erg__real(36000);
        gpu[ERG_GPU_PROCESS_ENERGY] = erg__real(252000);
        gpu[ERG_GPU_UNATTRIBUTED_ENERGY] = erg__real(72000);
        if (index == 3)
            gpu[ERG_GPU_ENERGY_METHOD] = erg__text("integrated");
        else
            gpu[ERG_GPU_IDLE_POWER] = erg__missing(ERG_TOO_SOON);
        erg_value *process = scene_process(&s, index, 500 + index, "alice", "python");
        process[ERG_PROCESS_POWER] = erg__real(100 + index);
        process[ERG_PROCESS_ENERGY_PARTIAL] = erg__integer(index == 1);
    }
    const erg_value total[ERG_TOTALS_WIDTH] = {
        [ERG_TOTAL_BY] = erg__text("job"),
        [ERG_TOTAL_KEY] = erg__text("4812"),
        [ERG_TOTAL_GPU_ENERGY] = erg__real(288000),
        [ERG_TOTAL_PARTIAL] = erg__integer(1),
    };
    erg__frame_copy_row(s.frame, ERG_TOTALS, total);
    scene_show(&s);
}

TEST(estimates_say_what_they_lack_and_include)
{
    scene_open(&s, scene_options());
    show_shares();
    scene_press(&s, "cow");
    const char *text = scene_draw(&s, 120, 30);
    assert_has(text, "~W▼");
    assert_has(text, "~ includes idle draw on GPU 0-2 ");
    assert_has(text, "~100Wh");
    assert_has(text, "~ energy integrated from power");
    assert_has(scene_row(&s, " 501 "), "≥20.0Wh");
    assert_lacks(scene_row(&s, " 502 "), "≥");
    assert_int_equal(erg__list_row(&s.view.processes, 0)[ERG_PROCESS_PID].integer, 503);
    scene_close(&s);
}

TEST(the_energy_screen_adds_up_and_alone_asks_for_the_cpus)
{
    scene_open(&s, scene_options());
    show_shares();
    erg_fields fields = {0};
    erg__view_fields(&s.view, &fields);
    assert_int_equal(fields.count[ERG_CPUS], 0);
    scene_press(&s, "w");
    erg__view_fields(&s.view, &fields);
    assert_int_equal(fields.count[ERG_CPUS], ERG_CPUS_WIDTH);

    assert_has(scene_draw(&s, 120, 30), "include idle draw on GPU 0-2,");
    assert_has(scene_row(&s, "All GPUs"), "...     400Wh   40.0Wh     280Wh    80.0Wh");
    assert_has(scene_row(&s, "GPU 3"), "integrated");
    assert_has(scene_row(&s, "4812"), "≥80.0Wh");
    scene_close(&s);
}

static const char *draw_cpus(double second_w, bool whole_host)
{
    scene_begin(&s);
    scene_gpu(&s);
    add_cpu(120, whole_host);
    add_cpu(second_w, whole_host);
    scene_show(&s);
    return scene_draw(&s, 120, 30);
}

TEST(cpu_power_is_of_every_package_or_absent)
{
    scene_open(&s, scene_options());
    for (int full = 0; full < 2; full++) {
        scene_press(&s, full ? "f" : "c");
        assert_has(draw_cpus(31, false), "151W");
        assert_has(draw_cpus(31, true), "151W (all of Windows)");
        assert_lacks(draw_cpus(0, false), "120W");
    }
    scene_close(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(estimates_say_what_they_lack_and_include),
        cmocka_unit_test(the_energy_screen_adds_up_and_alone_asks_for_the_cpus),
        cmocka_unit_test(cpu_power_is_of_every_package_or_absent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
