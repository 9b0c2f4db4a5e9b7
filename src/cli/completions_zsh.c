/* Each command is a function that calls _arguments. */
#include "cli/completions.h"

static const char opening[] = "#compdef ergtop\n"
                              "# Written by `ergtop completions zsh`.\n"
                              "\n"
                              "_ergtop_command() {\n"
                              "    local dashes=${words[(ie)--]}\n"
                              "    ((dashes < CURRENT)) || return 1\n"
                              "    shift $dashes words\n"
                              "    ((CURRENT -= dashes))\n"
                              "    _normal\n"
                              "    return 0\n"
                              "}\n";

/* From a folder of $fpath the file is the body of _ergtop; evaluated, it registers itself. */
static const char closing[] =
    "\n"
    "_ergtop() {\n"
    "    local command\n"
    "    if ((CURRENT > 2)) && (($+functions[_ergtop_in_${(q)words[2]}])); then\n"
    "        command=$words[2]\n"
    "        shift words\n"
    "        ((CURRENT--))\n"
    "    fi\n"
    "    _ergtop_in_$command\n"
    "}\n"
    "\n"
    "if [[ $funcstack[1] == _ergtop ]]; then\n"
    "    _ergtop \"$@\"\n"
    "else\n"
    "    compdef _ergtop ergtop\n"
    "fi\n";

#define QUOTE "'\\''"

/* _arguments has no list that a flag ends, so a list is one value and some optional ones. */
enum { LONGEST_LIST = 4 };

static void put_value(erg_buffer *out, const char *name)
{
    static const char *const actions[ERG_OFFER_KIND_COUNT] = {[ERG_OFFER_NOTHING] = " ",
                                                              [ERG_OFFER_FILES] = "_files",
                                                              [ERG_OFFER_FOLDERS] = "_files -/",
                                                              [ERG_OFFER_USERS] = "_users",
                                                              [ERG_OFFER_PIDS] = "_pids"};
    erg_offer offer = erg__offer_for(name);
    erg__put_char(out, ':');
    erg__put_help_line(out, name, ":\\", QUOTE);
    if (offer.kind == ERG_OFFER_WORDS) {
        erg__put(out, ":(");
        erg__put_help_line(out, offer.words, ":", QUOTE);
        erg__put_char(out, ')');
    } else {
        erg__put_format(out, ":%s", actions[offer.kind]);
    }
}

static void put_spelling(erg_buffer *out, const erg_flag *flag, const char *name)
{
    erg_flag_limits limits = erg__flag_limits(flag);
    erg__put(out, " \\\n        '(");
    for (size_t i = 0; i < ERG_LENGTH(flag->names) && flag->names[i]; i++)
        erg__put_format(out, "%s%s", i > 0 ? " " : "", flag->names[i]);
    erg__put_format(out, ")%s%s[", name, flag->takes == ERG_TAKES_ONE && name[1] == '-' ? "=" : "");
    erg__put_help_line(out, flag->help, "[]:\\", QUOTE);
    erg__put_char(out, ']');
    for (size_t i = 0; i < limits.most && i < LONGEST_LIST; i++) {
        erg__put(out, i < limits.least ? "" : ":");
        put_value(out, flag->value_name);
    }
    erg__put_char(out, '\'');
}

static void put_words(erg_buffer *out)
{
    erg__put(out, "    local -a described=(\n");
    for (const erg_command *const *each = erg__commands + 1; *each; each++) {
        if (!(*each)->is_internal) {
            erg__put_format(out, "        '%s:", (*each)->word);
            erg__put_help_line(out, (*each)->summary, "", QUOTE);
            erg__put(out, "'\n");
        }
    }
    erg__put(out, "    )\n"
                  "    ((CURRENT == 2)) && [[ $PREFIX != -* ]] &&\n"
                  "        _describe command described && return\n");
}

static void put_command(erg_buffer *out, const erg_command *command, const erg_flag_group *groups,
                        size_t count)
{
    erg__put_format(out, "\n_ergtop_in_%s() {\n", command->word ? command->word : "");
    if (!command->word)
        put_words(out);
    erg__put(out, erg__runs_command(command) ? "    _ergtop_command && return\n" : "");
    erg__put(out, "    _arguments -S");
    for (const erg_flag_group *group = groups; group < groups + count; group++)
        for (const erg_flag *flag = group->flags; flag < group->flags + group->count; flag++)
            for (size_t i = 0; i < ERG_LENGTH(flag->names) && flag->names[i]; i++)
                put_spelling(out, flag, flag->names[i]);
    if (erg__offer_for(command->operands).kind != ERG_OFFER_NOTHING) {
        erg__put(out, " \\\n        '*");
        put_value(out, command->operands);
        erg__put_char(out, '\'');
    }
    erg__put(out, "\n}\n");
}

const erg_shell erg__zsh = {"zsh", opening, closing, put_command};
