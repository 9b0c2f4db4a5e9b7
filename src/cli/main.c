#include "cli/command.h"
#include "core/parse.h"
#include "os/console.h"

#include <string.h>

int main(int argc, char **argv)
{
    erg__os_console_prepare();
    char **arguments = argv + (argc > 0);
    erg_nearest nearest = {.word = *arguments};
    for (size_t i = 1; nearest.word && *nearest.word != '-' && erg__commands[i]; i++) {
        if (strcmp(erg__commands[i]->word, nearest.word) == 0)
            return erg__commands[i]->run(arguments + 1);
        erg__nearest_offer(&nearest, erg__commands[i]->word);
    }
    if (nearest.close) {
        erg__say("there is no command '%s'; did you mean '%s'?", nearest.word, nearest.best);
        return ERG_EXIT_USAGE;
    }
    return erg__commands[0]->run(arguments);
}
