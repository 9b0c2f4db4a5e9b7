#include "tui_scene.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

static const int64_t first_wall_ns = INT64_C(1772373731) * ERG_NS_PER_S; /* 14:02:11 UTC */

erg_tui_options scene_options(void)
{
    return (erg_tui_options){
        .look = {.color = true, .util_thresholds = {10, 75}, .memory_thresholds = {10, 80}}};
}

static erg_status send(erg_feed *feed, const char *id, erg_signal signal, erg_buffer *why)
{
    scene *s = (scene *)feed;
    if (strstr(s->refused, id)) {
        erg__put(why, "it has ended");
        return ERG_GONE;
    }
    if (signal != ERG_SIGNAL_NOTHING)
        erg__put_format(&s->sent, "%c:%s ", "-ITK"[signal], id);
    return ERG_OK;
}

static erg_status read_environment(erg_feed *feed, const char *id, int timeout_ms,
                                   erg_buffer *variables, erg_buffer *why)
{
    static const char text[] = "TERM=\033[2J\xff日本\0HF_TOKEN=hf_abc\0\0no sign\0=\0A=1";
    (void)timeout_ms;
    erg__put_bytes(variables, text, sizeof text);
    return send(feed, id, ERG_SIGNAL_NOTHING, why);
}

void scene_open(scene *s, erg_tui_options options)
{
    *s = (scene){.feed = {.signal = send, .environment = read_environment}, .refused = ""};
    erg__view_init(&s->view, &s->feed, &options, 256, 0);
}

void scene_close(scene *s)
{
    erg__view_free(&s->view);
    erg__frame_pool_free(&s->pool);
    erg__buffer_free(&s->text);
    erg__buffer_free(&s->sent);
}

void scene_begin(scene *s)
{
    s->frame = erg__frame_take(&s->pool);
    assert_non_null(s->frame);
    const erg_value about[ERG_FRAME_WIDTH] = {
        [ERG_FRAME_TIME] = erg__integer(first_wall_ns + s->now_ns),
        [ERG_FRAME_SIMULATED] = erg__integer(0),
        [ERG_FRAME_ELAPSED] = erg__real((double)s->now_ns / 1e9),
    };
    const erg_value host[ERG_HOST_WIDTH] = {
        [ERG_HOST_NAME] = erg__text("node7"),
        [ERG_HOST_CPU_COUNT] = erg__integer(64),
        [ERG_HOST_CPU] = erg__real(31),
        [ERG_HOST_MEMORY_USED] = erg__integer(212 * ERG_GIB),
        [ERG_HOST_MEMORY_TOTAL] = erg__integer(1024 * ERG_GIB),
        [ERG_HOST_SWAP_USED] = erg__integer(ERG_GIB),
        [ERG_HOST_SWAP_TOTAL] = erg__integer(8 * ERG_GIB),
        [ERG_HOST_LOAD_1] = erg__real(1.25),
        [ERG_HOST_LOAD_5] = erg__real(2.5),
        [ERG_HOST_LOAD_15] = erg__real(3.75),
        [ERG_HOST_UPTIME] = erg__real(3 * 86400 + 4 * 3600),
    };
    erg__frame_copy_row(s->frame, ERG_FRAME, about);
    erg__frame_copy_row(s->frame, ERG_HOST, host);
    s->frame->at_ns = s->now_ns += ERG_NS_PER_S;
    s->frame->interval_ns = ERG_NS_PER_S;
    s->frame->sequence = (uint64_t)(s->now_ns / ERG_NS_PER_S);
}

erg_value *scene_gpu(scene *s)
{
    const erg_value gpu[ERG_GPUS_WIDTH] = {
        [ERG_GPU_INDEX] = erg__integer((int64_t)erg__rows(s->frame, ERG_GPUS)),
        [ERG_GPU_NAME] = erg__text("NVIDIA H100 80GB HBM3"),
        [ERG_GPU_DRIVER_VERSION] = erg__text("580.65"),
        [ERG_GPU_CUDA_VERSION] = erg__text("13.0"),
        [ERG_GPU_STATE] = erg__text("ok"),
        [ERG_GPU_ACTIVITY] = erg__text("busy"),
        [ERG_GPU_UTIL] = erg__integer(96),
        [ERG_GPU_MEMORY_USED] = erg__integer(60 * ERG_GIB),
        [ERG_GPU_MEMORY_TOTAL] = erg__integer(80 * ERG_GIB),
        [ERG_GPU_TEMPERATURE] = erg__integer(75),
        [ERG_GPU_FAN] = erg__missing(ERG_UNSUPPORTED),
        [ERG_GPU_SM_CLOCK] = erg__integer(1755),
        [ERG_GPU_MAX_SM_CLOCK] = erg__integer(1980),
        [ERG_GPU_POWER] = erg__real(640),
        [ERG_GPU_POWER_LIMIT] = erg__real(700),
        [ERG_GPU_ENERGY] = erg__real(360000),
        [ERG_GPU_IDLE_POWER] = erg__real(70),
        [ERG_GPU_PROCESS_COUNT] = erg__integer(0),
    };
    return erg__frame_copy_row(s->frame, ERG_GPUS, gpu);
}

void scene_expire(erg_value *gpu, erg_status reason)
{
    for (int id = 0; id < ERG_GPUS_WIDTH; id++)
        if (erg__metric(ERG_GPUS, id)->cadence != ERG_READ_ONCE)
            gpu[id] = erg__missing(reason);
    gpu[ERG_GPU_STATE] = erg__text(erg_status_name(reason));
}

erg_value *scene_process(scene *s, int gpu, int pid, const char *user, const char *command)
{
    char id[32];
    snprintf(id, sizeof id, "%d-a", pid);
    const erg_value process[ERG_PROCESSES_WIDTH] = {
        [ERG_PROCESS_ID] = erg__text(id),
        [ERG_PROCESS_GPU] = erg__integer(gpu),
        [ERG_PROCESS_INSTANCE] = erg__missing(ERG_NONE),
        [ERG_PROCESS_PID] = erg__integer(pid),
        [ERG_PROCESS_PPID] = erg__integer(77),
        [ERG_PROCESS_START_TIME] = erg__integer(first_wall_ns - 3720 * ERG_NS_PER_S),
        [ERG_PROCESS_ELAPSED] = erg__real(3720),
        [ERG_PROCESS_LOCAL] = erg__integer(1),
        [ERG_PROCESS_TYPE] = erg__text("C"),
        [ERG_PROCESS_NAME] = erg__text("python"),
        [ERG_PROCESS_COMMAND] = erg__text(command),
        [ERG_PROCESS_USER] = erg__text(user),
        [ERG_PROCESS_GPU_MEMORY] = erg__integer(20 * ERG_GIB),
        [ERG_PROCESS_GPU_MEMORY_PERCENT] = erg__real(25),
        [ERG_PROCESS_SM] = erg__integer(48),
        [ERG_PROCESS_MEMORY_UTIL] = erg__integer(12),
        [ERG_PROCESS_ENCODER] = erg__integer(3),
        [ERG_PROCESS_DECODER] = erg__integer(4),
        [ERG_PROCESS_CPU] = erg__real(101),
        [ERG_PROCESS_POWER] = erg__real(285),
        [ERG_PROCESS_ENERGY] = erg__real(72000),
        [ERG_PROCESS_CPU_TIME] = erg__real(1800),
        [ERG_PROCESS_RSS] = erg__integer(6 * ERG_GIB),
    };
    return erg__frame_copy_row(s->frame, ERG_PROCESSES, process);
}

void scene_instance(scene *s, int gpu, int index)
{
    const erg_value instance[ERG_INSTANCES_WIDTH] = {
        [ERG_INSTANCE_GPU] = erg__integer(gpu),
        [ERG_INSTANCE_INDEX] = erg__integer(index),
        [ERG_INSTANCE_NAME] = erg__text("NVIDIA H100 80GB HBM3 MIG 3g.40gb"),
        [ERG_INSTANCE_MEMORY_USED] = erg__integer((11 + index) * ERG_GIB),
        [ERG_INSTANCE_MEMORY_TOTAL] = erg__integer(40 * ERG_GIB),
    };
    erg__frame_copy_row(s->frame, ERG_INSTANCES, instance);
}

void scene_xid(scene *s, int gpu, int code, int count)
{
    const erg_value xid[ERG_XIDS_WIDTH] = {
        [ERG_XID_GPU] = erg__integer(gpu),
        [ERG_XID_CODE] = erg__integer(code),
        [ERG_XID_COUNT] = erg__integer(count),
        [ERG_XID_LAST_TIME] = erg__integer(first_wall_ns),
        [ERG_XID_MEANING] = erg__text("a page fault"),
    };
    erg__frame_copy_row(s->frame, ERG_XIDS, xid);
}

void scene_show(scene *s)
{
    assert_true(erg__frame_whole(s->frame));
    assert_true(erg__view_accept(&s->view, s->frame));
}

void scene_show_machine(scene *s, int gpus, int processes)
{
    scene_begin(s);
    for (int i = 0; i < gpus; i++)
        scene_gpu(s);
    for (int i = 0; i < processes; i++)
        scene_process(s, i * gpus / processes, 1000 + i, "alice", "python train.py");
    scene_show(s);
}

static erg_value id_of(scene *s, int pid)
{
    char id[32];
    snprintf(id, sizeof id, "%d-a", pid);
    return pid ? erg__frame_text(s->frame, id) : erg__missing(ERG_NONE);
}

erg_value *scene_relative(scene *s, int pid, int ppid, const char *command)
{
    const erg_value node[ERG_TREE_WIDTH] = {
        [ERG_NODE_ID] = id_of(s, pid),        [ERG_NODE_PARENT_ID] = id_of(s, ppid),
        [ERG_NODE_PID] = erg__integer(pid),   [ERG_NODE_COMMAND] = erg__text(command),
        [ERG_NODE_USER] = erg__text("alice"),
    };
    return erg__frame_copy_row(s->frame, ERG_TREE, node);
}

void scene_launch(scene *s, erg_value *process, int launcher_pid)
{
    process[ERG_PROCESS_LAUNCHER_ID] = id_of(s, launcher_pid);
    process[ERG_PROCESS_LAUNCHER_PID] = erg__integer(launcher_pid);
    process[ERG_PROCESS_LAUNCHER_COMMAND] = erg__text("torchrun train.py");
}

void scene_key(scene *s, erg_key key)
{
    erg__view_key(&s->view, key, s->now_ns);
}

void scene_wait(scene *s, int ms)
{
    s->now_ns += ms * ERG_NS_PER_MS;
    erg__view_quiet(&s->view, s->now_ns);
}

void scene_press(scene *s, const char *keys)
{
    for (; *keys; keys++)
        scene_key(s, *keys);
}

static void put_code(erg_buffer *text, int32_t code)
{
    utf8proc_uint8_t bytes[4];
    if (code)
        erg__put_bytes(text, (const char *)bytes, (size_t)utf8proc_encode_char(code, bytes));
}

const char *grid_text(const erg_grid *grid, erg_buffer *text)
{
    erg__buffer_clear(text);
    for (int y = 0; y < grid->rows; y++) {
        const erg_cell *cell = grid->cells + (ptrdiff_t)y * grid->columns;
        const erg_cell *end = cell + grid->columns;
        while (end > cell && end[-1].code == ' ')
            end--;
        for (; cell < end; cell++) {
            put_code(text, cell->code);
            put_code(text, cell->marks[0]);
            put_code(text, cell->marks[1]);
        }
        erg__put_char(text, '\n');
    }
    return erg__buffer_text(text);
}

const char *scene_draw(scene *s, int columns, int rows)
{
    assert_true(erg__view_draw(&s->view, columns, rows, s->now_ns));
    return grid_text(&s->view.grid, &s->text);
}

const char *scene_row(const scene *s, const char *words)
{
    static char row[4096];
    const char *text = erg__buffer_text(&s->text), *start = strstr(text, words);
    if (!start)
        return "";
    while (start > text && start[-1] != '\n')
        start--;
    snprintf(row, sizeof row, "%.*s", (int)strcspn(start, "\n"), start);
    return row;
}

void check_words(const char *text, const char *words, bool wanted, const char *file, int line)
{
    if ((strstr(text, words) != NULL) == wanted)
        return;
    fprintf(stderr, "'%s' is %s:\n%s\n", words, wanted ? "not in" : "in", text);
    _fail(file, line);
}
