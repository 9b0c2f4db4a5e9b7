/* Jobs, signals and events, on hand-built frames and a clock that the tests move. */
#include "tui_scene.h"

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

static const char *draw(void)
{
    return scene_draw(&s, 140, 40);
}

static const char *sent(void)
{
    return erg__buffer_text(&s.sent);
}

/* Launcher 20 has ranks 21 (on both GPUs) and 22; 30 stands alone. */
static void begin_job(bool with_tree)
{
    scene_begin(&s);
    scene_gpu(&s);
    scene_gpu(&s);
    scene_launch(&s, scene_process(&s, 0, 21, "alice", "rank0"), 20);
    scene_launch(&s, scene_process(&s, 1, 21, "alice", "rank0"), 20);
    scene_launch(&s, scene_process(&s, 1, 22, "alice", "rank1"), 20);
    scene_process(&s, 1, 30, "bob", "Eval.py");
    static const struct {
        int pid, ppid;
        const char *command;
    } tree[] = {{10, 0, "bash"},   {20, 10, "torchrun train.py"}, {21, 20, "rank0"},
                {22, 20, "rank1"}, {30, 10, "Eval.py"},           {40, 21, "loader"}};
    for (size_t i = 0; with_tree && i < ERG_LENGTH(tree); i++)
        scene_relative(&s, tree[i].pid, tree[i].ppid, tree[i].command);
}

static void show_job(bool with_tree)
{
    begin_job(with_tree);
    scene_show(&s);
    draw();
}

static void confirm(const char *key)
{
    draw();
    scene_wait(&s, 500);
    scene_press(&s, key);
    scene_wait(&s, 500);
}

TEST(a_job_sums_its_rows_but_counts_each_process_once)
{
    show_job(false);
    assert_has(scene_row(&s, "torchrun"), "0,1     20  alice  C     60.0GiB   72%");
    assert_has(scene_row(&s, "torchrun"), "855W   60.0Wh   202%  12.0GiB");
    assert_has(scene_row(&s, "torchrun"), "▾ 2× torchrun train.py");
    assert_has(scene_row(&s, " 22 "), "└ rank1");

    begin_job(false);
    erg__edit_row(s.frame, ERG_PROCESSES, 0)[ERG_PROCESS_GPU_MEMORY] = erg__missing(ERG_HIDDEN);
    erg__edit_row(s.frame, ERG_PROCESSES, 2)[ERG_PROCESS_ENERGY_PARTIAL] = erg__integer(1);
    scene_show(&s);
    draw();
    assert_has(scene_row(&s, "torchrun"), "≥40.0GiB");
    assert_has(scene_row(&s, "torchrun"), " 855W  ≥60.0Wh");
}

TEST(shares_of_different_mig_devices_are_not_added)
{
    for (int second = 0; second < 2; second++) {
        erg_summary summary = {0};
        erg_value row[ERG_PROCESSES_WIDTH] = {0};
        row[ERG_PROCESS_GPU] = row[ERG_PROCESS_INSTANCE] = erg__integer(0);
        row[ERG_PROCESS_GPU_MEMORY_PERCENT] = erg__real(40);
        erg__summary_add(&summary, row, false);
        row[ERG_PROCESS_INSTANCE] = erg__integer(second);
        erg__summary_add(&summary, row, false);
        erg__summary_end(&summary);
        assert_int_equal(erg__known(summary.values[ERG_PROCESS_GPU_MEMORY_PERCENT]), !second);
    }
}

TEST(jobs_fold_when_rows_are_short_but_never_over_the_cursor)
{
    show_job(false);
    assert_has(scene_draw(&s, 100, 10), "► 2× torchrun");
    assert_lacks(scene_draw(&s, 100, 10), "rank1");
    draw();
    scene_press(&s, "\t\t");
    assert_has(scene_draw(&s, 100, 10), "rank0");
    assert_has(scene_row(&s, "▸"), "rank0");
}

TEST(a_launcher_on_a_gpu_is_in_its_job_and_slurm_joins_launchers)
{
    scene_begin(&s);
    scene_gpu(&s);
    scene_process(&s, 0, 20, "alice", "spawn.py");
    scene_launch(&s, scene_process(&s, 0, 21, "alice", "child"), 20);
    for (int pid = 51; pid <= 52; pid++) {
        erg_value *task = scene_process(&s, 0, pid, "bob", "task");
        scene_launch(&s, task, pid + 10);
        task[ERG_PROCESS_JOB] = erg__text("slurm:7");
        task[ERG_PROCESS_SLURM_JOB] = erg__text("7");
    }
    scene_show(&s);
    assert_has(draw(), "├ spawn.py");
    assert_has(scene_row(&s, "2× task"), " -  bob");
}

TEST(a_job_is_signalled_whole_and_exactly_as_it_was_listed)
{
    show_job(false);
    scene_press(&s, "\tK");
    confirm("y");
    assert_has(draw(), "Listing the job's processes");
    show_job(true);
    assert_has(draw(), "Kill 4 processes? Frees 60.0GiB of GPU memory.");
    assert_has(draw(), "loader");

    begin_job(true);
    scene_relative(&s, 41, 20, "newcomer");
    scene_show(&s);
    confirm("y");
    assert_string_equal(sent(), "K:20-a K:21-a K:40-a K:22-a ");
    assert_has(draw(), "Kill was sent to 4 processes.");
}

TEST(without_a_tree_the_dialog_says_what_it_lacks)
{
    show_job(false);
    scene_press(&s, "\tT");
    for (int i = 0; i < 3; i++)
        show_job(false);
    assert_has(draw(), "launcher and other processes could not be listed");
    confirm("\r");
    assert_string_equal(sent(), "T:21-a T:22-a ");
}

TEST(tags_win_over_the_cursor_and_each_refusal_is_shown)
{
    show_job(true);
    s.refused = "22-a";
    scene_press(&s, "\t\t\t\t  ");
    scene_key(&s, ERG_KEY_HOME);
    scene_press(&s, "\t \tI");
    assert_has(draw(), "Interrupt 2 processes? Frees 60.0GiB of GPU memory. 1 refused.");
    s.refused = "21-a";
    confirm("y");
    assert_string_equal(sent(), "I:30-a ");
    assert_has(draw(), "Interrupt was sent to 1 process. 2 refused.");
    assert_has(draw(), "refused: it has ended");
}

TEST(a_tag_does_not_pass_to_a_process_with_the_same_pid)
{
    show_job(false);
    scene_key(&s, ERG_KEY_END);
    scene_press(&s, " ");
    assert_has(draw(), "1 tagged");
    begin_job(false);
    erg__edit_row(s.frame, ERG_PROCESSES, 3)[ERG_PROCESS_ID] = erg__text("30-b");
    scene_show(&s);
    scene_press(&s, "K");
    assert_has(draw(), "Select or tag a process first");
}

TEST(no_pasted_held_or_blind_key_confirms)
{
    show_job(false);
    scene_key(&s, ERG_KEY_END);
    scene_press(&s, "Ky\r"); /* pasted with the opener */
    scene_wait(&s, 500);
    scene_press(&s, "y"); /* before it was drawn */
    scene_wait(&s, 500);
    confirm("yes");
    confirm("xy");
    confirm("K"); /* the opener's first repeat */
    for (int repeat = 0; repeat < 20; repeat++) {
        scene_press(&s, "\r");
        scene_wait(&s, 100);
    }
    assert_has(draw(), "Too quick");
    scene_draw(&s, 20, 3);
    scene_wait(&s, 500);
    scene_press(&s, "y");
    scene_wait(&s, 500);
    assert_string_equal(sent(), "");
    confirm("y");
    assert_string_equal(sent(), "K:30-a ");
}

TEST(read_only_refuses_whatever_the_feed_would_do)
{
    s.view.readonly = true;
    show_job(true);
    scene_press(&s, "\tK");
    assert_has(draw(), "refused: ergtop is in read-only mode");
    confirm("t");
    confirm("y");
    assert_string_equal(sent(), "");
}

TEST(the_tree_has_each_process_once_under_its_parent)
{
    show_job(true);
    scene_key(&s, ERG_KEY_END);
    scene_press(&s, "t");
    draw();
    assert_has(scene_row(&s, "loader"), "│ │ └ loader");
    assert_has(scene_row(&s, "rank0"), "0,1     21  alice  40.0GiB");
    assert_has(scene_row(&s, "▸"), "└ Eval.py");
    assert_int_equal(s.view.tree_list.count, 6);
}

TEST(the_selected_lines_gpus_stand_out)
{
    show_job(false);
    for (int job = 0; job < 2; job++) {
        scene_press(&s, "c");
        scene_key(&s, job ? ERG_KEY_HOME : ERG_KEY_END);
        draw();
        const erg_cell *gpu_0 = &s.view.grid.cells[3 * 140 + 4], *gpu_1 = gpu_0 + 140;
        assert_int_equal(gpu_0->code, '0');
        assert_int_equal(gpu_0->style == s.view.theme.cursor, job);
        assert_int_equal(gpu_1->style, s.view.theme.cursor);
    }
}

TEST(the_filter_ignores_case_and_takes_any_character)
{
    show_job(false);
    scene_press(&s, "\\eVAL");
    scene_key(&s, 0x65e5);
    assert_has(draw(), "filter: eVAL日 (0 of 4)");
    scene_press(&s, "\177\r");
    assert_has(draw(), "Eval.py");
    assert_lacks(draw(), "rank");
}

static void show_visitor(int pid, int gib, erg_status list)
{
    scene_begin(&s);
    scene_gpu(&s)[ERG_GPU_PROCESS_COUNT].status = list;
    if (pid)
        scene_process(&s, 0, pid, "bob", "sweep.py")[ERG_PROCESS_GPU_MEMORY] =
            erg__integer(gib * ERG_GIB);
    scene_show(&s);
}

TEST(a_process_leaves_with_its_peak_unless_the_list_is_unknown)
{
    show_visitor(7, 1, ERG_OK);
    show_visitor(8, 2, ERG_OK);
    show_visitor(8, 9, ERG_OK);
    show_visitor(8, 3, ERG_OK);
    show_visitor(9, 3, ERG_OK);
    show_visitor(0, 0, ERG_FAILED);
    assert_has(draw(), "7 bob left GPU 0, aged 1h02m, peak ≥1.0GiB, ≥~20.0Wh: sweep.py");
    assert_has(draw(), "8 bob left GPU 0, aged 1h02m, peak 9.0GiB, ~20.0Wh: sweep.py");
    assert_int_equal(s.view.events.total, 2);

    for (int pid = 100; pid <= 700; pid++)
        show_visitor(pid, 1, ERG_OK);
    scene_press(&s, "E");
    assert_has(draw(), "the latest 500 of 602");
    scene_key(&s, ERG_KEY_END);
    assert_has(draw(), " 200 bob");
}

TEST(a_gpus_troubles_are_events_once_each)
{
    for (int step = 0; step < 10; step++) {
        scene_begin(&s);
        erg_value *gpu = scene_gpu(&s);
        if (step / 2 == 1) {
            gpu[ERG_GPU_ACTIVITY] = erg__text("slow");
            gpu[ERG_GPU_THROTTLE] = erg__text("hw_thermal");
        }
        if (step / 2 == 3)
            scene_expire(gpu, ERG_LOST);
        scene_xid(&s, 0, 31, 1 + step / 5);
        scene_show(&s);
    }
    scene_press(&s, "E");
    assert_has(draw(), "14:02:13  GPU 0 became SLOW: too hot, 1755/1980 MHz");
    assert_has(draw(), "14:02:15  GPU 0 is no longer slowed");
    assert_has(draw(), "14:02:16  GPU 0 reported Xid 31: a page fault");
    assert_has(draw(), "14:02:17  GPU 0 is lost");
    assert_has(draw(), "14:02:19  GPU 0 answers again");
    assert_int_equal(s.view.events.total, 6);
}

TEST(graphs_and_secrets_do_not_outlast_their_process)
{
    show_visitor(8, 9, ERG_OK);
    scene_press(&s, "\r");
    show_visitor(8, 3, ERG_OK);
    assert_has(draw(), "peak 9.0GiB");
    scene_press(&s, "ev");
    assert_has(draw(), "HF_TOKEN=hf_abc");
    scene_press(&s, "ee");
    assert_has(draw(), "HF_TOKEN=********");
    scene_press(&s, "e");
    show_visitor(9, 1, ERG_OK);
    assert_has(draw(), "no longer listed");
    scene_press(&s, "K");
    assert_int_equal(s.view.signalling.stage, ERG_DIALOG_CLOSED);
    scene_press(&s, "q\r");
    assert_has(draw(), "peak 1.0GiB");
}

#define SCENE_TEST(name) cmocka_unit_test_setup_teardown(name, open_scene, close_scene)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_job_sums_its_rows_but_counts_each_process_once),
        cmocka_unit_test(shares_of_different_mig_devices_are_not_added),
        SCENE_TEST(jobs_fold_when_rows_are_short_but_never_over_the_cursor),
        SCENE_TEST(a_launcher_on_a_gpu_is_in_its_job_and_slurm_joins_launchers),
        SCENE_TEST(a_job_is_signalled_whole_and_exactly_as_it_was_listed),
        SCENE_TEST(without_a_tree_the_dialog_says_what_it_lacks),
        SCENE_TEST(tags_win_over_the_cursor_and_each_refusal_is_shown),
        SCENE_TEST(a_tag_does_not_pass_to_a_process_with_the_same_pid),
        SCENE_TEST(no_pasted_held_or_blind_key_confirms),
        SCENE_TEST(read_only_refuses_whatever_the_feed_would_do),
        SCENE_TEST(the_tree_has_each_process_once_under_its_parent),
        SCENE_TEST(the_selected_lines_gpus_stand_out),
        SCENE_TEST(the_filter_ignores_case_and_takes_any_character),
        SCENE_TEST(a_process_leaves_with_its_peak_unless_the_list_is_unknown),
        SCENE_TEST(a_gpus_troubles_are_events_once_each),
        SCENE_TEST(graphs_and_secrets_do_not_outlast_their_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
