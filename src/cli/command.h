/* What every command is made of. To add one, write its file and list it in command_list.c. */
#ifndef ERG_CLI_COMMAND_H
#define ERG_CLI_COMMAND_H

#include "cli/flags.h"
#include "core/feed.h"

enum { ERG_EXIT_OK = 0, ERG_EXIT_FAILURE = 1, ERG_EXIT_USAGE = 2 };

typedef struct {
    const char *word; /* NULL for the one that needs none */

    /* Its line in `ergtop --help`, which the manual page and the completions use too. The operands
     * are what it takes beside flags: "FILE", "-- COMMAND", words such as "on|off", or NULL. */
    const char *operands, *summary;

    /* The lines of --help before the flags: "Usage: ", an empty line, and paragraphs. An indented
     * line is an example. */
    const char *usage;

    /* `arguments` follow the word, and end in NULL. Returns the exit status. */
    int (*run)(char **arguments);

    bool is_internal; /* another ergtop starts it, so no list of commands has it */
    bool ignores_config;
} erg_command;

/* Ends in NULL. The first runs when no command word is given. */
extern const erg_command *const erg__commands[];

extern const erg_command erg__watch_command;
extern const erg_command erg__run_command;
extern const erg_command erg__select_command;
extern const erg_command erg__record_command;
extern const erg_command erg__replay_command;
extern const erg_command erg__serve_command;
extern const erg_command erg__report_command;
extern const erg_command erg__cluster_command;
extern const erg_command erg__doctor_command;
extern const erg_command erg__completions_command;
extern const erg_command erg__manual_command;
extern const erg_command erg__tune_command;
extern const erg_command erg__guard_command;
extern const erg_command erg__wsl_bridge_command;

typedef void erg_describer(erg_buffer *out, const erg_command *command,
                           const erg_flag_group *groups, size_t count);

/* Hands the command's flags to `describe`, by running it with --help. So every command must take
 * that to erg__command_parse before it does anything else. */
void erg__command_describe(const erg_command *command, erg_describer *describe, erg_buffer *out);

/* Parses the groups and the general flags, and fills in from the config file. False means that the
 * command is over, with *status. `rest` receives what follows "--"; if it is NULL, nothing may.
 * After a mistake it points at the stray word, or is NULL. */
bool erg__command_parse(const erg_command *command, const erg_flag_group *groups, size_t count,
                        char **arguments, char ***rest, int *status);

/* The same for a command that takes one word among its flags. *path is NULL if there is none. */
bool erg__command_parse_file(const erg_command *command, const erg_flag_group *groups, size_t count,
                             char **arguments, const char **path, int *status);

/* One line on standard error, after the program's name. Other people's text in it is made safe. */
void erg__say(const char *format, ...) ERG_PRINTF(1, 2);

/* Says `why` and where help is, and returns ERG_EXIT_USAGE. */
int erg__wrong_usage(const erg_command *command, const erg_buffer *why);

/* Writes to standard output at once. ERG_GONE: the reader has left. ERG_FAILED: it has said why. */
erg_status erg__write_output(const erg_buffer *text);

/* The same for a command's whole output, which it frees. Returns the exit status. */
int erg__print_and_free(erg_buffer *text);

/* Waits for the first frame, saying so if it takes much longer than `sample_ns`. If there is none,
 * it has said why. */
const erg_frame *erg__first_frame(erg_feed *feed, int64_t sample_ns);

/* For a command with no view, which has only its log in which to say why it shows no GPU. */
void erg__say_notices(const erg_frame *frame);

/* Closes the feed. If a thread is stuck in a driver, the program ends here with `status`. */
void erg__close_feed(erg_feed *feed, int status);

#endif
