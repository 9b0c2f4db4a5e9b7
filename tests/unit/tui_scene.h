/* Hand-built frames on a view, and the grid as text. */
#ifndef TESTS_TUI_SCENE_H
#define TESTS_TUI_SCENE_H

#include "testing.h"
#include "tui/view.h"

/* Its feed writes each signal into `sent`, as "K:1000-a ", and refuses ids that are in `refused`.
 */
typedef struct {
    erg_feed feed;
    erg_buffer sent;
    const char *refused;
    erg_view view;
    erg_frame_pool pool;
    erg_frame *frame; /* under construction */
    int64_t now_ns;
    erg_buffer text;
} scene;

erg_tui_options scene_options(void);
void scene_open(scene *s, erg_tui_options options);
void scene_close(scene *s);

/* Begins the next frame, a second after the last, with its frame and host rows. */
void scene_begin(scene *s);

/* A busy H100, and a local process; their rows may be changed until the next is added. */
erg_value *scene_gpu(scene *s);
erg_value *scene_process(scene *s, int gpu, int pid, const char *user, const char *command);
void scene_instance(scene *s, int gpu, int index);
void scene_xid(scene *s, int gpu, int code, int count);

/* Takes away every figure of a GPU that is not a constant. */
void scene_expire(erg_value *gpu, erg_status reason);

/* Hands the frame to the view. */
void scene_show(scene *s);

/* A whole frame: process i is PID 1000 + i, and they are spread over the GPUs in order. */
void scene_show_machine(scene *s, int gpus, int processes);

/* A row of the tree table. Ids follow from PIDs, as for scene_process; `ppid` may be 0. */
erg_value *scene_relative(scene *s, int pid, int ppid, const char *command);
void scene_launch(scene *s, erg_value *process, int launcher_pid);

/* Keys take no time; `wait` lets some pass with none. */
void scene_key(scene *s, erg_key key);
void scene_press(scene *s, const char *keys);
void scene_wait(scene *s, int ms);

/* Draws, and returns the rows without their trailing blanks. It lasts until the next drawing. */
const char *scene_draw(scene *s, int columns, int rows);

/* The first row of the last drawing with these words, or "". It lasts until the next call. */
const char *scene_row(const scene *s, const char *words);

const char *grid_text(const erg_grid *grid, erg_buffer *text);

#define assert_has(text, words) check_words(text, words, true, __FILE__, __LINE__)
#define assert_lacks(text, words) check_words(text, words, false, __FILE__, __LINE__)
void check_words(const char *text, const char *words, bool wanted, const char *file, int line);

#endif
