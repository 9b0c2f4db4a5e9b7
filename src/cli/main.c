#include "cli/command.h"
#include "core/parse.h"
#include "os/console.h"

#include <string.h>

/* The first runs when no command word is given. */
static const erg_command *const commands[] = {&erg__watch_command,      &erg__doctor_command,
                                              &erg__run_command,        &erg__select_command,
                                              &erg__wsl_bridge_command, NULL};

int main(int argc, char **argv)
{
    erg__os_console_prepare();
    char **arguments = argv + (argc > 0);
    erg_nearest nearest = {.word = *arguments};
    for (size_t i = 1; nearest.word && *nearest.word != '-' && commands[i]; i++) {
        if (strcmp(commands[i]->word, nearest.word) == 0)
            return commands[i]->run(arguments + 1);
        erg__nearest_offer(&nearest, commands[i]->word);
    }
    if (nearest.close) {
        erg__say("there is no command '%s'; did you mean '%s'?", nearest.word, nearest.best);
        return ERG_EXIT_USAGE;
    }
    return commands[0]->run(arguments);
}
