/* Jobs on the screen. */
#include "core/job.h"
#include "tui_scene.h"

#include <string.h>

static void add_process(scene *s, int pid, const erg_job *job)
{
    static erg_description description;
    erg_value *row = scene_process(s, 0, pid, "alice", "python train.py");
    erg__description_clear(&description, ERG_NONE);
    erg__describe_job(&description, job);
    for (int id = ERG_PROCESS_JOB; id <= ERG_PROCESS_SLURM_SLUID; id++) {
        erg_value value = erg__described(&description, id);
        row[id] = erg__known(value) ? erg__frame_text(s->frame, value.text) : value;
    }
}

static void show(scene *s, const erg_job *first)
{
    scene_begin(s);
    scene_gpu(s);
    add_process(s, 100, first);
    add_process(s, 101, &(erg_job){.veiled = true});
    scene_show(s);
}

TEST(the_column_and_the_details_come_only_with_a_job)
{
    scene s;
    scene_open(&s, scene_options());
    show(&s, &(erg_job){.veiled = false});
    scene_key(&s, ERG_KEY_DOWN);
    assert_null(strstr(scene_draw(&s, 160, 40), "JOB"));

    show(&s, &(erg_job){.slurm = {.number = "4812", .step = "batch"},
                        .container = {ERG_PODMAN, "0123456789abcdef", .name = "lab"}});
    assert_has(scene_draw(&s, 160, 40),
               "Slurm job 4812  step batch  container lab  runtime podman  id 0123456789abcdef");
    assert_has(scene_draw(&s, 80, 24), "JOB");
    assert_has(scene_row(&s, " 100 "), "slurm:4812");
    assert_has(scene_row(&s, " 101 "), "hidden");
    scene_close(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_column_and_the_details_come_only_with_a_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
