/* `ergtop completions`, and what the three shells' scripts have in common. */
#include "cli/completions.h"

#include "core/metrics.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    erg_offer_kind kind;
    const char *words;
} known_values[] = {
    {"FILE", ERG_OFFER_FILES, ""},
    {"RATE", ERG_OFFER_FILES, ""},
    {"DIR", ERG_OFFER_FOLDERS, ""},
    {"USER", ERG_OFFER_USERS, ""},
    {"PID", ERG_OFFER_PIDS, ""},
    {"LAYOUT", ERG_OFFER_WORDS, "auto full compact"},
    {"FORM", ERG_OFFER_WORDS, "index uuid"},
};

static void add_word(erg_offer *offer, const char *word, size_t length)
{
    size_t used = strlen(offer->words);
    offer->kind = ERG_OFFER_WORDS;
    snprintf(offer->words + used, sizeof offer->words - used, "%s%.*s", used ? " " : "",
             (int)length, word);
}

erg_offer erg__offer_for(const char *name)
{
    erg_offer offer = {0};
    if (!name)
        return offer;
    name += *name == '[';
    size_t length = strcspn(name, "|]. ");
    for (size_t i = 0; i < ERG_LENGTH(known_values); i++) {
        if (strlen(known_values[i].name) == length && !memcmp(known_values[i].name, name, length)) {
            add_word(&offer, known_values[i].words, strlen(known_values[i].words));
            offer.kind = known_values[i].kind;
        }
    }
    for (size_t i = 0; i < ERG_TABLE_COUNT && strcmp(name, "TABLE") == 0; i++)
        add_word(&offer, erg__tables[i].name, strlen(erg__tables[i].name));
    /* Choices spelled out. Of "cost:ETA", the part to fill in is left to the user. */
    for (const char *at = name; *at >= 'a' && *at <= 'z'; at++) {
        add_word(&offer, at, strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_-:"));
        if (!(at = strchr(at, '|')))
            break;
    }
    return offer;
}

bool erg__runs_command(const erg_command *command)
{
    return command->operands && strstr(command->operands, "-- ");
}

void erg__put_help_line(erg_buffer *out, const char *help, const char *escaped, const char *quote)
{
    for (const char *at = help; *at; at++) {
        erg__put(out, strchr(escaped, *at) ? "\\" : "");
        if (*at == '\'' || *at == '\n')
            erg__put(out, *at == '\n' ? " " : quote);
        else
            erg__put_char(out, *at);
    }
}

static int print_script(const erg_shell *shell)
{
    erg_buffer script = {0};
    erg__put(&script, shell->opening);
    for (const erg_command *const *each = erg__commands; *each; each++)
        if (!(*each)->is_internal)
            erg__command_describe(*each, shell->put_command, &script);
    erg__put(&script, shell->closing);
    return erg__print_and_free(&script);
}

static int run(char **arguments)
{
    static const erg_shell *const shells[] = {&erg__bash, &erg__zsh, &erg__fish};
    const char *name = *arguments && **arguments != '-' ? *arguments++ : NULL;
    int status;
    if (!erg__command_parse(&erg__completions_command, NULL, 0, arguments, NULL, &status))
        return status;
    for (size_t i = 0; name && i < ERG_LENGTH(shells); i++)
        if (strcmp(name, shells[i]->name) == 0)
            return print_script(shells[i]);

    erg_buffer why = {0};
    if (name)
        erg__flag_refuse(&(erg_given){.name = "completions"}, "bash, zsh or fish", name, &why);
    else
        erg__put(&why, "completions needs a shell: bash, zsh or fish");
    status = erg__wrong_usage(&erg__completions_command, &why);
    erg__buffer_free(&why);
    return status;
}

const erg_command erg__completions_command = {
    .word = "completions",
    .operands = "bash|zsh|fish",
    .summary = "print a shell's script for the Tab key",
    .usage = "Usage: ergtop completions bash|zsh|fish\n"
             "\n"
             "Prints a script that completes commands, flags and values. Where it is not\n"
             "installed, put the line for your shell in its start-up file:\n"
             "\n"
             "  eval \"$(ergtop completions bash)\"\n"
             "  eval \"$(ergtop completions zsh)\"    # after compinit\n"
             "  ergtop completions fish | source\n",
    .run = run,
    .ignores_config = true,
};
