/* Completion scripts, written from the commands' flag tables. */
#ifndef ERG_CLI_COMPLETIONS_H
#define ERG_CLI_COMPLETIONS_H

#include "cli/command.h"

typedef enum {
    ERG_OFFER_NOTHING,
    ERG_OFFER_WORDS,
    ERG_OFFER_FILES,
    ERG_OFFER_FOLDERS,
    ERG_OFFER_USERS,
    ERG_OFFER_PIDS,
    ERG_OFFER_KIND_COUNT,
} erg_offer_kind;

/* What a shell offers in place of a value. */
typedef struct {
    erg_offer_kind kind;
    char words[256]; /* between spaces; none needs quoting */
} erg_offer;

/* For a flag's value name or a command's operands. NULL gives nothing. */
erg_offer erg__offer_for(const char *name);

/* Whether "--" is followed by a command to run. */
bool erg__runs_command(const erg_command *command);

/* Appends help as one line, with a backslash before each of `escaped`, and `quote` for a '. */
void erg__put_help_line(erg_buffer *out, const char *help, const char *escaped, const char *quote);

/* A script is its opening, a part for each command, and its closing. */
typedef struct {
    const char *name, *opening, *closing;
    erg_describer *put_command;
} erg_shell;

extern const erg_shell erg__bash, erg__zsh, erg__fish;

#endif
