/* The bearer token that a server asks for and its clients present. It is never a flag's value,
 * which every user of the machine could see. */
#ifndef ERG_CLI_TOKEN_H
#define ERG_CLI_TOKEN_H

#include "cli/flags.h"

#define ERG_TOKEN_FLAG \
    { \
        {"--token-file"}, ERG_TAKES_ONE, "FILE", \
            .help = "the bearer token is in FILE (default: $ERGTOP_TOKEN)" \
    }

/* From the file if the flag was given, and else from the variable. With neither, `token` stays
 * empty. On a mistake it returns false and explains in `why`, without the token. */
bool erg__read_token(const erg_given *flag, erg_buffer *token, erg_buffer *why);

#endif
