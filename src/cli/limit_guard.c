/* The process that puts power limits back when their holder has ended without doing so. */
#include "cli/command.h"
#include "os/guard.h"
#include "os/os.h"
#include "tune/restore.h"

#include <stdlib.h>

/* A dying holder's lock may outlast its line by as long as its GPU memory takes to free. */
#define PATIENCE_NS (120 * ERG_NS_PER_S)
enum { FIRST_PAUSE_MS = 20, LONGEST_PAUSE_MS = 2000 };

static bool any_entry(char *const *keys)
{
    while (*keys && !erg__journal_read(*keys, &(erg_entry){0}))
        keys++;
    return *keys != NULL;
}

static int restore(const char *sysfs, char *const *keys)
{
    int64_t until_ns = erg__os_monotonic_ns() + PATIENCE_NS;
    for (unsigned pause_ms = FIRST_PAUSE_MS; any_entry(keys);) {
        if (erg__os_monotonic_ns() > until_ns)
            _Exit(ERG_EXIT_FAILURE); /* a driver's exit handlers may hang too */
        erg_buffer said = {0};
        /* Starting a driver is dear, and of no use while they have holders. */
        if (erg__journal_abandoned(NULL, NULL) > 0)
            erg__restore_abandoned(sysfs, keys, &said);
        erg__buffer_free(&said);
        uv_sleep(pause_ms);
        pause_ms = pause_ms < LONGEST_PAUSE_MS / 2 ? 2 * pause_ms : LONGEST_PAUSE_MS;
    }
    return ERG_EXIT_OK;
}

static int run(char **arguments)
{
    char **rest;
    int status;
    if (!erg__command_parse(&erg__guard_command, NULL, 0, arguments, &rest, &status))
        return status;
    if (*rest && erg__os_guard_wait())
        return restore(rest[0], rest + 1);
    erg__say("a tuner starts this by itself; to put limits back, use `ergtop tune --restore`");
    return ERG_EXIT_USAGE;
}

const erg_command erg__guard_command = {
    .word = ERG_GUARD_COMMAND,
    .usage = "Usage: ergtop " ERG_GUARD_COMMAND " -- SYSFS GPU...\n\n"
             "Puts power limits back once their tuner has ended. That starts it by itself.\n",
    .run = run,
    .is_internal = true,
    .ignores_config = true,
};
