#include "cli/progress.h"

#include "export/format.h"
#include "os/console.h"
#include "os/os.h"

enum { BAR_CELLS = 20 };
#define SHORTEST_GAP_NS ERG_NS_PER_S

erg_progress erg__progress_begin(size_t total)
{
    return (erg_progress){.total = total, .started_ns = erg__os_monotonic_ns()};
}

static void put_bar(erg_buffer *line, size_t done, size_t total)
{
    bool plain = !erg__os_console_is_utf8();
    erg__put_char(line, '[');
    for (size_t cell = 0; cell < BAR_CELLS; cell++) {
        bool full = cell < done * BAR_CELLS / total;
        erg__put(line, plain ? (full ? "#" : ".") : (full ? "█" : "·"));
    }
    erg__put_format(line, "] %zu/%zu", done, total);
}

/* A row's worth of blanks wraps only if the step has left its last line open. */
static void put_fresh_line(erg_buffer *line)
{
    int columns, rows;
    if (erg__os_terminal_size(&columns, &rows)) {
        erg__put_repeat(line, ' ', (size_t)columns);
        erg__put_char(line, '\r');
    }
}

void erg__progress_step(erg_progress *progress, size_t done, const char *detail)
{
    int64_t now_ns = erg__os_monotonic_ns();
    bool due =
        done == 1 || done == progress->total || now_ns - progress->shown_ns >= SHORTEST_GAP_NS;
    if (!due || progress->total < 2 || !erg__os_is_terminal(ERG_STDERR))
        return;
    progress->shown_ns = now_ns;
    erg_buffer line = {0};
    put_fresh_line(&line);
    erg__put(&line, "ergtop: ");
    put_bar(&line, done, progress->total);
    erg__put_format(&line, "%s%s", *detail ? "  " : "", detail);
    if (done < progress->total) {
        double each_s = erg__seconds(now_ns - progress->started_ns) / (double)done;
        erg__put(&line, "  ");
        erg__put_duration(&line, each_s * (double)(progress->total - done) + 0.99);
        erg__put(&line, " left");
    }
    erg__put_char(&line, '\n');
    if (!line.failed)
        erg__os_write(ERG_STDERR, line.data, line.length);
    erg__buffer_free(&line);
}
