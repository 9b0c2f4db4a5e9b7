#include "cli/flags.h"

#include "cli/config.h"
#include "core/parse.h"
#include "core/text.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const erg_flag_group *groups;
    size_t group_count;
    char **at; /* the argument being read */
    erg_buffer *why;
} erg_parser;

/* One spelling of one flag. Zero it, then step through all with next_spelling. */
typedef struct {
    size_t group, position;
    const char *name;
    const erg_flag *flag;
    erg_given *given;
} erg_spelling;

static bool next_spelling(const erg_parser *parser, erg_spelling *at)
{
    const size_t names = ERG_LENGTH(at->flag->names);
    for (; at->group < parser->group_count; at->group++, at->position = 0) {
        const erg_flag_group *group = &parser->groups[at->group];
        while (at->position < group->count * names) {
            at->flag = &group->flags[at->position / names];
            at->given = &group->given[at->position / names];
            at->name = at->flag->names[at->position++ % names];
            if (at->name)
                return true;
        }
    }
    return false;
}

static bool find_exact(const erg_parser *parser, const char *word, size_t length,
                       erg_spelling *found)
{
    for (*found = (erg_spelling){0}; next_spelling(parser, found);)
        if (strncmp(found->name, word, length) == 0 && found->name[length] == '\0')
            return true;
    return false;
}

/* Returns how many flags the prefix could stand for, and one of them. */
static size_t find_by_prefix(const erg_parser *parser, const char *word, size_t length,
                             erg_spelling *found)
{
    size_t count = 0;
    for (erg_spelling each = {0}; length > 2 && next_spelling(parser, &each);) {
        if (each.flag->by_prefix && strncmp(each.name, word, length) == 0) {
            count += count == 0 || found->flag != each.flag;
            *found = each;
        }
    }
    return count;
}

void erg__put_quoted(erg_buffer *out, const char *word)
{
    erg__put_char(out, '\'');
    const char *scheme = strstr(word, "://"), *host = strrchr(word, '@');
    bool has_password = scheme && host && host > scheme;
    erg__put(out, has_password ? "..." : "");
    erg__put_visible(out, has_password ? host : word, false);
    erg__put_char(out, '\'');
}

/* ---- Mistakes ---- */

static const char *past_dashes(const char *word)
{
    return word + strspn(word, "-");
}

/* Dashes are left out of the comparison, so that "-json" and "json" both find "--json". A lone
 * letter is as near to one letter as to any other, and is taken for an initial instead. */
static void suggest(const erg_parser *parser, const char *word, bool always)
{
    char bare[64];
    size_t length = strcspn(past_dashes(word), "=");
    erg__copy_text(bare, length < sizeof bare ? length + 1 : sizeof bare, past_dashes(word));
    erg_nearest nearest = {.word = bare};
    const char *best = NULL, *initial = NULL;
    for (erg_spelling each = {0}; next_spelling(parser, &each);) {
        const char *name = past_dashes(each.name);
        if (each.name[1] == '-' || length <= 2)
            erg__nearest_offer(&nearest, name);
        best = nearest.best == name ? each.name : best;
        initial = !initial && length == 1 && name[0] == bare[0] ? each.name : initial;
    }
    if (initial && always)
        erg__put_format(parser->why, "; did you mean '%s'?", initial);
    else if (nearest.close && length > (always ? 1U : 2U))
        erg__put_format(parser->why, "; did you mean '%s'?", best);
    else if (best && always)
        erg__put_format(parser->why, "; the nearest is '%s'", best);
}

static bool refuse_flag(const erg_parser *parser, const char *word)
{
    size_t length = strcspn(word, "="), count = 0;
    erg_spelling each = {0};
    if (find_by_prefix(parser, word, length, &each) < 2) {
        erg__put(parser->why, "there is no flag ");
        erg__put_quoted(parser->why, word);
        suggest(parser, word, true);
        return false;
    }
    erg__put_quoted(parser->why, word);
    for (each = (erg_spelling){0}; next_spelling(parser, &each);)
        if (strncmp(each.name, word, length) == 0)
            erg__put_format(parser->why, "%s%s", count++ > 0 ? " or " : " could be ", each.name);
    return false;
}

static bool refuse_word(const erg_parser *parser, const char *word, bool first)
{
    erg__put(parser->why, first ? "there is no command " : "no flag takes the argument ");
    erg__put_quoted(parser->why, word);
    suggest(parser, word, false);
    return false;
}

bool erg__flag_refuse(const erg_given *flag, const char *wanted, const char *value, erg_buffer *why)
{
    erg__put_format(why, "%s takes %s, not ", flag->place ? flag->place : flag->name, wanted);
    erg__put_quoted(why, value);
    return false;
}

bool erg__flags_conflict(const erg_given *a, const erg_given *b, erg_buffer *why)
{
    erg__put_format(why, "%s cannot be used with %s", a->name, b->name);
    return false;
}

void erg__flag_put_values(erg_buffer *out, const erg_flag *flag)
{
    static const char *const around[][2] = {
        [ERG_TAKES_ONE] = {" ", ""},           [ERG_TAKES_TWO] = {" ", ""},
        [ERG_TAKES_AT_MOST_ONE] = {" [", "]"}, [ERG_TAKES_ONE_OR_MORE] = {" ", "..."},
        [ERG_TAKES_ANY] = {" [", "...]"},
    };
    if (flag->takes != ERG_TAKES_NOTHING)
        erg__put_format(out, "%s%s%s", around[flag->takes][0], flag->value_name,
                        around[flag->takes][1]);
}

/* ---- Parsing ---- */

erg_flag_limits erg__flag_limits(const erg_flag *flag)
{
    static const erg_flag_limits limits[] = {
        [ERG_TAKES_NOTHING] = {0, 0},
        [ERG_TAKES_ONE] = {1, 1},
        [ERG_TAKES_TWO] = {2, 2},
        [ERG_TAKES_AT_MOST_ONE] = {0, 1},
        [ERG_TAKES_ONE_OR_MORE] = {1, SIZE_MAX},
        [ERG_TAKES_ANY] = {0, SIZE_MAX},
    };
    return limits[flag->takes];
}

/* A negative number is a value, if a wrong one, unless it is a flag as well. */
static bool is_value(const erg_parser *parser, const char *word)
{
    double ignored;
    erg_spelling found;
    return word[0] != '-' || word[1] == '\0' ||
           (erg__parse_decimal(word + 1, &ignored) &&
            !find_exact(parser, word, strlen(word), &found));
}

/* Records the flag and moves past it. `attached` is a value within the same argument, or NULL. */
static bool take_values(erg_parser *parser, const erg_spelling *found, char *attached)
{
    erg_flag_limits limits = erg__flag_limits(found->flag);
    size_t least = limits.least, most = limits.most;
    if (attached)
        *parser->at = attached;
    erg_given given = {found->name, parser->at + !attached, .count = attached != NULL};
    for (parser->at++; given.count < most && *parser->at && is_value(parser, *parser->at);
         parser->at++)
        given.count++;
    *found->given = given;
    if (given.count > most)
        return erg__flag_refuse(&given, "no value", attached, parser->why);
    if (given.count >= least)
        return true;
    erg__put_format(parser->why, "%s needs %s: %s", given.name,
                    least > 1 ? "two values" : "a value", given.name);
    erg__flag_put_values(parser->why, found->flag);
    return false;
}

/* Letters run together, as in -1cU; the last may carry its value, as in -1o0. */
static bool read_letters(erg_parser *parser)
{
    char *word = *parser->at;
    for (char *at = word + 1;; at++) {
        char rest[8] = "-";
        erg_spelling found;
        erg__copy_text(rest + 1, sizeof rest - 1, at);
        if (find_exact(parser, rest, strlen(rest), &found))
            return take_values(parser, &found, NULL);
        if (!find_exact(parser, rest, 2, &found))
            return refuse_flag(parser, word);
        if (found.flag->takes != ERG_TAKES_NOTHING || at[1] == '=')
            return take_values(parser, &found, at + 1 + (at[1] == '='));
        *found.given = (erg_given){.name = found.name};
    }
}

/* "-user" has lost a dash; it does not ask for the user "ser". */
static bool lacks_dash(const erg_parser *parser, const char *word)
{
    for (erg_spelling each = {0}; next_spelling(parser, &each);)
        if (each.flag->by_prefix && strcmp(each.name + 1, word) == 0)
            return true;
    return false;
}

/* "--no-light" takes back what the config file, a variable or an earlier flag said. */
static bool read_negation(erg_parser *parser)
{
    char name[64];
    erg_spelling found;
    if (strncmp(*parser->at, "--no-", strlen("--no-")) != 0)
        return false;
    snprintf(name, sizeof name, "--%s", *parser->at + strlen("--no-"));
    if (!find_exact(parser, name, strlen(name), &found) || !erg__is_setting(*found.flag->names))
        return false;
    *found.given = (erg_given){.is_off = true};
    parser->at++;
    return true;
}

static bool read_flag(erg_parser *parser)
{
    char *word = *parser->at;
    size_t length = strcspn(word, "=");
    erg_spelling found;
    if (find_exact(parser, word, length, &found) ||
        (word[1] == '-' && find_by_prefix(parser, word, length, &found) == 1))
        return take_values(parser, &found, word[length] ? word + length + 1 : NULL);
    if (read_negation(parser))
        return true;
    if (word[1] == '-' || lacks_dash(parser, word))
        return refuse_flag(parser, word);
    return read_letters(parser);
}

bool erg__flags_parse(const erg_flag_group *groups, size_t group_count, char **arguments,
                      const char **operand, char ***rest, erg_buffer *why)
{
    erg_parser parser = {groups, group_count, arguments, why};
    while (*parser.at && strcmp(*parser.at, "--") != 0) {
        const char *word = *parser.at;
        if (word[0] == '-' && word[1] != '\0') {
            if (!read_flag(&parser))
                return false;
        } else if (operand && !*operand) {
            *operand = *parser.at++;
        } else {
            *rest = parser.at;
            return refuse_word(&parser, word, parser.at == arguments);
        }
    }
    *rest = parser.at + (*parser.at != NULL);
    if (operand && !*operand && **rest)
        *operand = *(*rest)++;
    return true;
}

/* ---- Help ---- */

enum { HELP_COLUMN = 28 };

static void put_flag_help(erg_buffer *out, const erg_flag *flag)
{
    size_t start = out->length;
    for (size_t i = 0; i < ERG_LENGTH(flag->names) && flag->names[i]; i++)
        erg__put_format(out, "%s%s", i > 0 ? ", " : "  ", flag->names[i]);
    erg__flag_put_values(out, flag);
    size_t used = out->length - start;
    for (const char *line = flag->help; *line; used = SIZE_MAX) {
        size_t length = strcspn(line, "\n");
        erg__put_repeat(out, '\n', used > HELP_COLUMN - 2);
        erg__put_repeat(out, ' ', used > HELP_COLUMN - 2 ? HELP_COLUMN : HELP_COLUMN - used);
        erg__put_bytes(out, line, length);
        line += length + (line[length] == '\n');
    }
    erg__put_char(out, '\n');
}

void erg__flags_help(erg_buffer *out, const erg_flag_group *groups, size_t group_count)
{
    for (size_t group = 0; group < group_count; group++) {
        erg__put_format(out, "\n%s:\n", groups[group].title);
        for (size_t i = 0; i < groups[group].count; i++)
            put_flag_help(out, &groups[group].flags[i]);
    }
}
