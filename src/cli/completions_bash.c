/* Each command is a function that fills in the variables of _ergtop. */
#include "cli/completions.h"

static const char opening[] = "# Written by `ergtop completions bash`.\n";

/* It uses the bash-completion package where that is loaded, and does not need it. */
static const char closing[] =
    "\n"
    "_ergtop_command() {\n"
    "    if declare -F _command_offset >/dev/null; then\n"
    "        _command_offset \"$1\"\n"
    "    elif ((COMP_CWORD == $1)) && [[ $word != */* ]]; then\n"
    "        mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
    "    else\n"
    "        compopt -o default\n"
    "    fi\n"
    "}\n"
    "\n"
    "_ergtop() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} command='' flag='' given=0 first=1 i\n"
    "    local flags runs='' most=0 offer=() operand=()\n"
    "    if ((COMP_CWORD > 1)) && declare -F \"_ergtop_in_${COMP_WORDS[1]}\" >/dev/null; then\n"
    "        command=${COMP_WORDS[1]} first=2\n"
    "    fi\n"
    "    for ((i = first; i < COMP_CWORD; i++)); do\n"
    "        case ${COMP_WORDS[i]} in\n"
    "        --) break ;;\n"
    "        =) ;;\n"
    "        -*) flag=${COMP_WORDS[i]} given=0 ;;\n"
    "        *) given=$((given + 1)) ;;\n"
    "        esac\n"
    "    done\n"
    "    \"_ergtop_in_$command\"\n"
    "    COMPREPLY=()\n"
    "    if ((i < COMP_CWORD)); then\n"
    "        [[ -z $runs ]] || _ergtop_command $((i + 1))\n"
    "        return\n"
    "    fi\n"
    "    word=${2-$word}\n"
    "    if [[ $word == -* ]]; then\n"
    "        offer=(-W \"$flags${runs:+ --}\")\n"
    "    elif ((given < most)); then\n"
    "        ((${#offer[@]} > 0)) || return 0\n"
    "    elif ((${#operand[@]} > 0)) && [[ -n $command || $COMP_CWORD == 1 ]]; then\n"
    "        offer=(\"${operand[@]}\")\n"
    "    else\n"
    "        offer=(-W \"$flags${runs:+ --}\")\n"
    "    fi\n"
    "    case ${offer[0]} in\n"
    "    -f) compopt -o default ;;\n"
    "    -d) compopt -o dirnames ;;\n"
    "    *) mapfile -t COMPREPLY < <(compgen \"${offer[@]}\" -- \"$word\") ;;\n"
    "    esac\n"
    "}\n"
    "\n"
    "complete -F _ergtop ergtop\n";

/* As arguments of compgen. */
static void put_offer(erg_buffer *out, const char *name)
{
    static const char *const arguments[ERG_OFFER_KIND_COUNT] = {
        [ERG_OFFER_NOTHING] = "",
        [ERG_OFFER_FILES] = "-f",
        [ERG_OFFER_FOLDERS] = "-d",
        [ERG_OFFER_USERS] = "-u",
        [ERG_OFFER_PIDS] = "-W \"$(cd /proc 2>/dev/null && echo [0-9]*)\""};
    erg_offer offer = erg__offer_for(name);
    if (offer.kind == ERG_OFFER_WORDS)
        erg__put_format(out, "(-W '%s')", offer.words);
    else
        erg__put_format(out, "(%s)", arguments[offer.kind]);
}

static void put_names(erg_buffer *out, const erg_flag *flag, const char *between)
{
    for (size_t i = 0; i < ERG_LENGTH(flag->names) && flag->names[i]; i++)
        erg__put_format(out, "%s%s", i > 0 ? between : "", flag->names[i]);
}

static void put_case(erg_buffer *out, const erg_flag *flag)
{
    size_t most = erg__flag_limits(flag).most;
    if (most == 0)
        return;
    erg__put(out, "    ");
    put_names(out, flag, " | ");
    erg__put_format(out, ") most=%s offer=", most == 1 ? "1" : most == 2 ? "2" : "$COMP_CWORD");
    put_offer(out, flag->value_name);
    erg__put(out, " ;;\n");
}

static void put_operand(erg_buffer *out, const erg_command *command)
{
    erg__put(out, "    operand=");
    if (command->word) {
        put_offer(out, command->operands);
        return;
    }
    erg__put(out, "(-W '");
    for (const erg_command *const *each = erg__commands + 1; *each; each++)
        if (!(*each)->is_internal)
            erg__put_format(out, " %s", (*each)->word);
    erg__put(out, "')");
}

static void put_command(erg_buffer *out, const erg_command *command, const erg_flag_group *groups,
                        size_t count)
{
    erg__put_format(out, "\n_ergtop_in_%s() {\n", command->word ? command->word : "");
    put_operand(out, command);
    erg__put(out, erg__runs_command(command) ? "\n    runs=yes\n    flags='" : "\n    flags='");
    for (const erg_flag_group *group = groups; group < groups + count; group++) {
        for (size_t i = 0; i < group->count; i++) {
            erg__put_char(out, ' ');
            put_names(out, &group->flags[i], " ");
        }
    }
    erg__put(out, "'\n    case $flag in\n");
    for (const erg_flag_group *group = groups; group < groups + count; group++)
        for (size_t i = 0; i < group->count; i++)
            put_case(out, &group->flags[i]);
    erg__put(out, "    esac\n}\n");
}

const erg_shell erg__bash = {"bash", opening, closing, put_command};
