/* Each flag is a call of `complete`, on the condition that its command was typed. */
#include "cli/completions.h"

#include <string.h>

static const char opening[] =
    "# Written by `ergtop completions fish`.\n"
    "\n"
    "# Among the flags of this command, or with no argument the monitor's.\n"
    "function __ergtop_in\n"
    "    set -l words (commandline -opc)\n"
    "    set -l command (string match -r -- '^[a-z].*' $words[2])\n"
    "    test \"$command\" = \"$argv\"; and not contains -- -- $words\n"
    "end\n"
    "\n"
    "# Fewer than MOST values have followed the last flag, which is one of NAMES.\n"
    "function __ergtop_after --argument-names most\n"
    "    set -l backwards (commandline -opc)[-1..1]\n"
    "    for word in $backwards[1..$most]\n"
    "        if string match -q -- '-*' $word\n"
    "            contains -- $word $argv[2..-1]\n"
    "            return\n"
    "        end\n"
    "    end\n"
    "    return 1\n"
    "end\n"
    "\n"
    "function __ergtop_command --argument-names command\n"
    "    set -l words (commandline -opc)\n"
    "    test \"$words[2]\" = $command; and set -l dashes (contains -i -- -- $words); or return\n"
    "    set -e words[1..$dashes]\n"
    "    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct))\n"
    "end\n"
    "\n"
    "complete -c ergtop -f\n";

static void put_start(erg_buffer *out, const erg_command *command)
{
    erg__put_format(out, "complete -c ergtop -n '__ergtop_in%s%s", command->word ? " " : "",
                    command->word ? command->word : "");
}

static void put_description(erg_buffer *out, const char *help)
{
    erg__put(out, " -d '");
    erg__put_help_line(out, help, "\\", "\\'");
    erg__put(out, "'\n");
}

static void put_offer(erg_buffer *out, const erg_offer *offer)
{
    static const char *const options[ERG_OFFER_KIND_COUNT] = {
        [ERG_OFFER_NOTHING] = " -f",
        [ERG_OFFER_FILES] = " -F",
        [ERG_OFFER_FOLDERS] = " -f -a '(__fish_complete_directories)'",
        [ERG_OFFER_USERS] = " -f -a '(__fish_complete_users)'",
        [ERG_OFFER_PIDS] = " -f -a '(__fish_complete_pids)'"};
    if (offer->kind == ERG_OFFER_WORDS)
        erg__put_format(out, " -f -a '%s'", offer->words);
    else
        erg__put(out, options[offer->kind]);
}

/* fish knows of one required value; any other is offered on a condition. */
static void put_further_values(erg_buffer *out, const erg_command *command, const erg_flag *flag,
                               const erg_offer *offer)
{
    size_t most = erg__flag_limits(flag).most;
    put_start(out, command);
    erg__put_format(out, "; and __ergtop_after %d", most == SIZE_MAX ? -1 : (int)most);
    for (size_t i = 0; i < ERG_LENGTH(flag->names) && flag->names[i]; i++)
        erg__put_format(out, " %s", flag->names[i]);
    erg__put_char(out, '\'');
    put_offer(out, offer);
    erg__put_char(out, '\n');
}

static void put_flag(erg_buffer *out, const erg_command *command, const erg_flag *flag)
{
    erg_offer offer = erg__offer_for(flag->value_name);
    put_start(out, command);
    erg__put_char(out, '\'');
    for (size_t i = 0; i < ERG_LENGTH(flag->names) && flag->names[i]; i++) {
        const char *name = flag->names[i];
        /* Letters as old-style flags too, or fish would offer every run of them. */
        erg__put_format(out, " -%c %s", name[1] == '-' ? 'l' : 'o', name + strspn(name, "-"));
    }
    if (erg__flag_limits(flag).least > 0) {
        erg__put(out, " -r");
        put_offer(out, &offer);
    }
    put_description(out, flag->help);
    if (flag->takes != ERG_TAKES_ONE && offer.kind != ERG_OFFER_NOTHING)
        put_further_values(out, command, flag, &offer);
}

static void put_command(erg_buffer *out, const erg_command *command, const erg_flag_group *groups,
                        size_t count)
{
    erg__put_char(out, '\n');
    if (command->word) {
        erg__put_format(out, "complete -c ergtop -n '__fish_is_first_arg' -a %s", command->word);
        put_description(out, command->summary);
    }
    erg_offer operand = erg__offer_for(command->operands);
    if (operand.kind != ERG_OFFER_NOTHING) {
        put_start(out, command);
        erg__put_char(out, '\'');
        put_offer(out, &operand);
        erg__put_char(out, '\n');
    }
    if (erg__runs_command(command))
        erg__put_format(out, "complete -c ergtop -a '(__ergtop_command %s)'\n", command->word);
    for (const erg_flag_group *group = groups; group < groups + count; group++)
        for (size_t i = 0; i < group->count; i++)
            put_flag(out, command, &group->flags[i]);
}

const erg_shell erg__fish = {"fish", opening, "", put_command};
