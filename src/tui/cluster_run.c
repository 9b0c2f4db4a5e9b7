#include "os/console.h"
#include "os/os.h"
#include "tui/cluster.h"
#include "tui/cluster_view.h"

#include <stdlib.h>

enum { KEYS_PER_DRAWING = 256, TICK_MS = 1000 };

static void wake(void *terminal)
{
    erg__terminal_wake(terminal);
}

static void take_news(erg_cluster_view *self)
{
    erg_cluster *cluster = self->feed->take(self->feed, &self->trouble);
    if (!cluster)
        return;
    erg__cluster_free(self->cluster);
    self->cluster = cluster;
    self->came_ns = erg__os_monotonic_ns();
    self->view.look.utc_offset_s = erg__os_utc_offset_s(cluster->wall_ns);
    erg__cluster_relist(self);
}

static bool show(erg_cluster_view *self, erg_terminal *terminal)
{
    erg_view *view = &self->view;
    erg_terminal_traits traits = {.columns = view->grid.columns, .rows = view->grid.rows};
    if (view->repaint) {
        traits = erg__terminal_traits(terminal);
        erg__terminal_forget(terminal);
        view->repaint = false;
    }
    return erg__cluster_draw(self, traits.columns, traits.rows, erg__os_monotonic_ns()) &&
           erg__terminal_show(terminal, view->grid.cells, view->grid.columns, view->grid.rows);
}

/* Returns the exit status, which counts if the view has quit. */
static int await_change(erg_cluster_view *self, erg_terminal *terminal)
{
    erg_view *view = &self->view;
    erg_event event = erg__terminal_wait(terminal, TICK_MS);
    for (int keys = 1; event.kind == ERG_EVENT_KEY; keys++) {
        view->pointer_x = event.x;
        view->pointer_y = event.y;
        erg__cluster_key(self, event.key);
        if (view->quit || keys == KEYS_PER_DRAWING)
            return 0;
        event = erg__terminal_wait(terminal, 0);
    }
    view->repaint |= event.kind == ERG_EVENT_RESIZED || event.kind == ERG_EVENT_RESUMED;
    view->quit = event.kind == ERG_EVENT_ENDED;
    return event.exit_status;
}

int erg__cluster_screen_run(erg_cluster_feed *feed, const erg_look *look, erg_buffer *why)
{
    erg_terminal *terminal = erg__terminal_open(why);
    if (!terminal)
        return 1;
    erg_terminal_traits traits = erg__terminal_traits(terminal);
    erg_tui_options options = {.look = *look};
    options.look.ascii = look->ascii || traits.small_font;
    erg_cluster_view self = {.feed = feed};
    erg__view_init(&self.view, NULL, &options, traits.colors, erg__os_monotonic_ns());
    self.view.repaint = true;
    erg__cluster_open(&self, ERG_LIST_NODES);

    int status = 0;
    feed->notify(feed, wake, terminal);
    while (!self.view.quit) {
        take_news(&self);
        if ((!self.cluster && self.trouble.length > 0) || !show(&self, terminal))
            break;
        status = await_change(&self, terminal);
    }
    feed->notify(feed, NULL, NULL);
    erg__terminal_close(terminal);
    if (!self.view.quit) {
        erg__put(why, self.trouble.length > 0 ? self.trouble.data : "out of memory");
        status = 1;
    }
    erg__cluster_free(self.cluster);
    free((void *)self.rows.rows);
    erg__buffer_free(&self.trouble);
    erg__view_free(&self.view);
    return status;
}
