/* WSL has no RAPL, so one long-lived ergtop.exe reads it on the Windows side. */
#include "core/text.h"
#include "os/energy.h"
#include "sources/cpu/bridge.h"

#include <stdlib.h>
#include <string.h>

#define START_PATIENCE_NS (30 * ERG_NS_PER_S) /* a virus scanner may look at it first */
#define ANSWER_PATIENCE_NS (15 * ERG_NS_PER_S)
#define FIRST_RESTART_NS (250 * ERG_NS_PER_MS)
#define LONGEST_RESTART_NS (64 * ERG_NS_PER_S)
#define HEALTHY_NS (60 * ERG_NS_PER_S)
#define SAME_RELEASE "Use the one from the same release as this program, " ERG_VERSION "."

enum { MOST_LINES = 4 * ERG_MAX_CHANNELS };

typedef struct {
    erg_status status;
    const char *text;
} trouble;

static const trouble missing = {ERG_UNSUPPORTED,
                                "was not found. Put it beside this program or on PATH."},
                     forbidden = {ERG_DENIED, "may not be run. Use `chmod +x` on it."},
                     no_interop = {ERG_FAILED, "does not start. Is Windows interop on, in "
                                               "/etc/wsl.conf?"},
                     mute = {ERG_FAILED, "ended without a word. It needs Windows interop "
                                         "(/etc/wsl.conf). " SAME_RELEASE},
                     ended = {ERG_FAILED, "has ended. It is started again."},
                     silent = {ERG_STALLED, "does not answer. It is started again; a virus scanner "
                                            "may be holding it up."},
                     other_version = {ERG_FAILED, "is of another version. " SAME_RELEASE},
                     babbling = {ERG_FAILED, "makes no sense. " SAME_RELEASE};

typedef struct {
    char pcm[300];
    erg_windows_child *child;
    int64_t started_ns, restart_ns, pause_ns;
    erg_bridge_clock clock;
    erg_bridge_answer answer;
} bridge;

static const trouble *greet(bridge *self, const atomic_bool *cancelled)
{
    int64_t until_ns = erg__os_monotonic_ns() + START_PATIENCE_NS;
    for (int lines = 0; lines < MOST_LINES; lines++) {
        char *line;
        erg_status status = erg__os_windows_child_read(self->child, until_ns, cancelled, &line);
        if (status == ERG_STALLED)
            return &silent;
        if (status != ERG_OK)
            return status == ERG_GONE && lines == 0 ? &mute : &babbling;
        if (strncmp(line, ERG_BRIDGE_GREETING, strlen(ERG_BRIDGE_GREETING)) != 0)
            continue;
        line += strlen(ERG_BRIDGE_GREETING);
        line[strcspn(line, " ")] = '\0';
        return strcmp(line, ERG_BRIDGE_VERSION) == 0 ? NULL : &other_version;
    }
    return &babbling;
}

static const trouble *start(bridge *self, const atomic_bool *cancelled)
{
    const char *arguments[] = {"ergtop.exe", ERG_BRIDGE_COMMAND, *self->pcm ? "--pcm" : NULL,
                               self->pcm, NULL};
    self->started_ns = erg__os_monotonic_ns();
    erg_status status = erg__os_windows_child_start(arguments, &self->child);
    if (status == ERG_OK)
        return greet(self, cancelled);
    if (status == ERG_UNSUPPORTED)
        return &missing;
    return status == ERG_DENIED ? &forbidden : &no_interop;
}

static const trouble *exchange(bridge *self, erg_cpu_channels *channels,
                               const atomic_bool *cancelled)
{
    int64_t asked_ns = erg__os_monotonic_ns();
    if (!erg__os_windows_child_write(self->child, ERG_BRIDGE_REQUEST "\n"))
        return &ended;
    self->answer.begun = false;
    erg_status status = ERG_TOO_SOON;
    for (int lines = 0; status == ERG_TOO_SOON && lines < MOST_LINES; lines++) {
        char *line;
        status = erg__os_windows_child_read(self->child, asked_ns + ANSWER_PATIENCE_NS, cancelled,
                                            &line);
        if (status == ERG_OK)
            status = erg__bridge_hear(&self->answer, line);
    }
    if (status == ERG_GONE || status == ERG_STALLED)
        return status == ERG_GONE ? &ended : &silent;
    if (status != ERG_OK)
        return &babbling;
    erg__bridge_take(&self->clock, &self->answer, asked_ns, erg__os_monotonic_ns(), channels);
    return NULL;
}

static void read_bridge(void *state, erg_cpu_channels *channels, const atomic_bool *cancelled)
{
    bridge *self = state;
    if (!self->child && erg__os_monotonic_ns() < self->restart_ns)
        return;
    const trouble *found = self->child ? NULL : start(self, cancelled);
    if (!found && !(found = exchange(self, channels, cancelled)))
        return;
    int64_t now_ns = erg__os_monotonic_ns();
    if (self->clock.at_ns - self->started_ns > HEALTHY_NS || !self->pause_ns)
        self->pause_ns = FIRST_RESTART_NS;
    else if (self->pause_ns < LONGEST_RESTART_NS)
        self->pause_ns *= 4;
    self->restart_ns = now_ns + self->pause_ns;
    erg__os_windows_child_stop(self->child);
    self->child = NULL;
    erg__cpu_channels_fail(channels, found->status);
    erg__notice_set(&channels->notice, found->status,
                    "Under WSL, CPU energy comes from Windows through ergtop.exe, which %s",
                    found->text);
}

static void *open_bridge(const erg_system *system, erg_cpu_channels *channels)
{
    bridge *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    erg__copy_text(self->pcm, sizeof self->pcm, system->pcm ? system->pcm : "");
    channels->source = "windows";
    channels->whole_host = true;
    erg__notice_set(&channels->notice, ERG_TOO_SOON,
                    "Under WSL, CPU energy comes from Windows through ergtop.exe, which has not "
                    "answered yet. It needs Windows interop (/etc/wsl.conf), and a virus scanner "
                    "can slow its start.");
    return self;
}

static void close_bridge(void *state)
{
    erg__os_windows_child_stop(((bridge *)state)->child);
    free(state);
}

const erg_cpu_sensor erg__wsl_sensor = {25 * ERG_NS_PER_MS, open_bridge, read_bridge, close_bridge};
