/* CPU energy from a pcm-sensor-server. It prints six digits, so within hours its totals move in
 * steps of 10 J, and later of 1000 J. We integrate its figures for the last second instead. */
#include "sources/cpu/pcm.h"

#include "core/parse.h"
#include "os/http.h"
#include "os/os.h"

#include <stdlib.h>
#include <string.h>

#define LAG_NS ERG_NS_PER_S /* from the middle of the server's last second, on average */
#define LONGEST_GAP_NS (3 * ERG_NS_PER_S)
#define PERIOD_NS (200 * ERG_NS_PER_MS)
#define RETRY_NS ERG_NS_PER_S
#define MOST_WATTS 10000

enum { DEFAULT_PORT = 9738, TIMEOUT_MS = 3000, MOST_ANSWER_BYTES = 1 << 25 };

static bool skip(const char **text, const char *start)
{
    bool there = strncmp(*text, start, strlen(start)) == 0;
    *text += there ? strlen(start) : 0;
    return there;
}

bool erg__pcm_address(const char *text, erg_address *address)
{
    if (!erg__parse_address(text, DEFAULT_PORT, address))
        return false;
    address->port = address->has_port ? address->port : DEFAULT_PORT;
    return !address->secure && !*address->path && !*address->credentials;
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return *text ? text + 1 : text;
}

static double interval_s(const char *text)
{
    double us;
    for (; *text; text = next_line(text))
        if (skip(&text, "Measurement_Interval_in_us ") && erg__scan_decimal(&text, &us))
            return us / 1e6;
    return 0;
}

/* The sum over all sockets has no such label, and is left out. */
static bool scan_joules(const char *line, erg_cpu_part *part, uint64_t *socket, double *joules)
{
    *part = skip(&line, "DRAM") ? ERG_PART_DRAM : ERG_PART_PACKAGE;
    return (*part == ERG_PART_DRAM || skip(&line, "Package")) &&
           skip(&line, "_Joules_Consumed{socket=\"") && erg__scan_unsigned(&line, socket) &&
           *socket <= ERG_LARGEST_PACKAGE && skip(&line, "\",source=\"uncore\"}") &&
           erg__scan_decimal(&line, joules);
}

/* After a gap the count starts again, which tells the tally that something is missing. */
static erg_counter advanced(erg_counter before, double watts, int64_t at_ns)
{
    if (watts <= 0 || watts > MOST_WATTS)
        return (erg_counter){watts > 0 ? ERG_FAILED : ERG_UNSUPPORTED, before.count, before.at_ns};
    int64_t gap_ns = at_ns - before.at_ns;
    if (!before.at_ns || gap_ns > LONGEST_GAP_NS)
        return (erg_counter){ERG_OK, 0, at_ns};
    return (erg_counter){ERG_OK, before.count + (uint64_t)(watts * (double)gap_ns / 1e3), at_ns};
}

bool erg__pcm_take(const char *text, int64_t now_ns, erg_cpu_channels *channels)
{
    double seconds = interval_s(text);
    bool any = false;
    erg__cpu_channels_release(channels);
    for (; seconds > 0 && *text; text = next_line(text)) {
        erg_cpu_part part;
        uint64_t socket;
        double joules;
        if (!scan_joules(text, &part, &socket, &joules))
            continue;
        char name[32];
        snprintf(name, sizeof name, "socket %d %s", (int)socket,
                 part == ERG_PART_DRAM ? "DRAM" : "package");
        erg_cpu_channel *channel = erg__cpu_channel_named(channels, name);
        if (!channel)
            channel = erg__cpu_channel_add(channels, name, part, (int)socket);
        if (channel && channel->uj.status == ERG_UNREAD)
            channel->uj = advanced(channel->uj, joules / seconds, now_ns - LAG_NS);
        any = any || (channel && part == ERG_PART_PACKAGE && channel->uj.status == ERG_OK);
    }
    erg__cpu_channels_settle(channels);
    return any;
}

typedef struct {
    erg_address address;
    erg_http *http;
    erg_buffer answer, why;
    int64_t due_ns;
} pcm;

static erg_status ask(pcm *self)
{
    const erg_http_request request = {.address = &self->address,
                                      .route = "/persecond",
                                      .accept = "text/plain; version=0.0.4",
                                      .silence_ms = TIMEOUT_MS,
                                      .limit_ms = TIMEOUT_MS};
    int code;
    erg__buffer_clear(&self->why);
    erg_status status = erg__os_http_fetch(&self->http, &request, MOST_ANSWER_BYTES, &code,
                                           &self->answer, &self->why);
    if (status != ERG_OK || code == 200)
        return status;
    erg__put_format(&self->why, "it answers with HTTP status %d", code);
    return ERG_FAILED;
}

static void read_server(void *state, erg_cpu_channels *channels, const atomic_bool *cancelled)
{
    (void)cancelled;
    pcm *self = state;
    if (erg__os_monotonic_ns() < self->due_ns)
        return;
    erg_status status = ask(self);
    int64_t now_ns = erg__os_monotonic_ns();
    if (status == ERG_OK && !erg__pcm_take(erg__buffer_text(&self->answer), now_ns, channels)) {
        erg__put(&self->why, "its answer has no package's energy");
        status = ERG_FAILED;
    }
    self->due_ns = now_ns + (status == ERG_OK ? PERIOD_NS : RETRY_NS);
    channels->notice.status = ERG_UNREAD;
    if (status == ERG_OK)
        return;
    erg__cpu_channels_fail(channels, status);
    erg__notice_set(&channels->notice, status,
                    "There is no CPU energy from the address given for PCM: %s. Is "
                    "pcm-sensor-server running there, as an administrator?",
                    erg__buffer_text(&self->why));
}

static void *open_server(const erg_system *system, erg_cpu_channels *channels)
{
    channels->source = "pcm";
    channels->step_ns = LONGEST_GAP_NS;
    pcm *self = calloc(1, sizeof *self);
    if (!self || !erg__pcm_address(system->pcm, &self->address)) {
        free(self);
        return NULL;
    }
    erg__notice_set(&channels->notice, ERG_TOO_SOON,
                    "There is no CPU energy yet: pcm-sensor-server has not answered.");
    return self;
}

static void close_server(void *state)
{
    pcm *self = state;
    erg__os_http_close(self->http);
    erg__buffer_free(&self->answer);
    erg__buffer_free(&self->why);
    free(self);
}

const erg_cpu_sensor erg__pcm_sensor = {PERIOD_NS, open_server, read_server, close_server};
