/* Joins a feed, a view and the terminal. It sleeps until a frame, a key or a signal comes. */
#include "os/console.h"
#include "os/os.h"
#include "tui/playback.h"

#include <string.h>

typedef struct {
    erg_feed *feed;
    erg_terminal *terminal;
    erg_terminal_traits traits;
    erg_view view;
    erg_fields asked;
    int64_t zone_minute;
    int exit_status;
} session;

/* Keys that came together are drawn once, but a flood of them cannot hold the screen still. */
enum { KEYS_PER_DRAWING = 256 };

static void wake(void *terminal)
{
    erg__terminal_wake(terminal);
}

/* Summer time may begin while we run. */
static void follow_time_zone(session *run, const erg_frame *frame)
{
    erg_value time = erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_TIME];
    if (!erg__known(time) || time.integer / (60 * ERG_NS_PER_S) == run->zone_minute)
        return;
    run->zone_minute = time.integer / (60 * ERG_NS_PER_S);
    run->view.look.utc_offset_s = erg__os_utc_offset_s(time.integer);
}

static erg_status next_frame(session *run, const erg_frame **frame)
{
    uint64_t after = run->view.frame ? run->view.frame->sequence : 0;
    erg_status status = run->feed->next(run->feed, after, 0, frame);
    if (status == ERG_OK)
        follow_time_zone(run, *frame);
    return status;
}

/* A player may have many for one drawing. */
static bool take_past_frames(session *run)
{
    int64_t until_ns = erg__os_monotonic_ns() + ERG_NS_PER_S / 20;
    const erg_frame *frame;
    erg_status status;
    do {
        status = next_frame(run, &frame);
        if (status == ERG_OK && !erg__playback_accept(&run->view, frame))
            return false;
    } while (status == ERG_OK &&
             (run->view.player->catching_up || erg__os_monotonic_ns() < until_ns));
    if (status == ERG_FAILED) {
        run->view.quit = true;
        run->exit_status = 1;
    }
    return status != ERG_FAILED;
}

static bool take_frame(session *run)
{
    const erg_frame *frame;
    if (run->view.player)
        return take_past_frames(run);
    return next_frame(run, &frame) != ERG_OK || erg__view_accept(&run->view, frame);
}

static void ask_for_fields(session *run)
{
    erg_fields fields = {0};
    erg__view_fields(&run->view, &fields);
    if (memcmp(&fields, &run->asked, sizeof fields) == 0)
        return;
    run->asked = fields;
    run->feed->want(run->feed, &fields);
}

static bool show(session *run)
{
    erg_view *view = &run->view;
    if (view->repaint) {
        run->traits = erg__terminal_traits(run->terminal);
        erg__terminal_forget(run->terminal);
        view->repaint = false;
    }
    if (!erg__view_draw(view, run->traits.columns, run->traits.rows, erg__os_monotonic_ns()))
        return false;
    /* First, as the user may answer a selection before all of it has been written. */
    erg__terminal_pass_ctrl_c(run->terminal, erg__view_takes_ctrl_c(view));
    return erg__terminal_show(run->terminal, view->grid.cells, view->grid.columns, view->grid.rows);
}

static void await_change(session *run)
{
    erg_event event = erg__terminal_wait(run->terminal, erg__view_lasts_ms(&run->view));
    for (int keys = 1; event.kind == ERG_EVENT_KEY; keys++) {
        run->view.pointer_x = event.x;
        run->view.pointer_y = event.y;
        erg__view_key(&run->view, event.key, erg__os_monotonic_ns());
        if (run->view.quit || keys == KEYS_PER_DRAWING)
            return;
        event = erg__terminal_wait(run->terminal, 0);
    }
    if (event.kind == ERG_EVENT_TIMEOUT)
        erg__view_quiet(&run->view, erg__os_monotonic_ns());
    if (event.kind == ERG_EVENT_RESUMED)
        run->view.signalling.confirming = false;
    if (event.kind == ERG_EVENT_RESIZED || event.kind == ERG_EVENT_RESUMED)
        run->view.repaint = true;
    if (event.kind == ERG_EVENT_ENDED) {
        run->view.quit = true;
        run->exit_status = event.exit_status;
    }
}

int erg__tui_run(erg_feed *feed, const erg_tui_options *options, erg_buffer *why)
{
    session run = {.feed = feed, .terminal = erg__terminal_open(why)};
    if (!run.terminal)
        return 1;
    run.traits = erg__terminal_traits(run.terminal);
    erg_tui_options chosen = *options;
    chosen.look.ascii = chosen.look.ascii || run.traits.small_font;
    erg__tui_fields(&run.asked);
    erg__view_init(&run.view, feed, &chosen, run.traits.colors, erg__os_monotonic_ns());

    feed->notify(feed, wake, run.terminal);
    while (!run.view.quit && take_frame(&run) && show(&run)) {
        await_change(&run);
        ask_for_fields(&run);
    }
    feed->notify(feed, NULL, NULL);

    erg__terminal_close(run.terminal);
    if (!run.view.quit) {
        erg__put(why, "out of memory");
        run.exit_status = 1;
    }
    erg__view_free(&run.view);
    return run.exit_status;
}
