/* Flags from tables. Parsing only records what was given; each group's owner makes sense of it. */
#ifndef ERG_CLI_FLAGS_H
#define ERG_CLI_FLAGS_H

#include "core/buffer.h"

typedef enum {
    ERG_TAKES_NOTHING,
    ERG_TAKES_ONE,
    ERG_TAKES_TWO,
    ERG_TAKES_AT_MOST_ONE,
    ERG_TAKES_ONE_OR_MORE,
    ERG_TAKES_ANY,
} erg_takes;

typedef struct {
    const char *names[3]; /* the main one first */
    erg_takes takes;
    const char *value_name, *help;

    /* Whether a prefix may stand for it. Only nvitop's flags have this, and no other may get it:
     * a prefix that is unique today would stop working. */
    bool by_prefix;
} erg_flag;

/* Zeroed is "not given". Of a repeated flag, the last counts. */
typedef struct {
    const char *name; /* as it is spelled in the table */
    char *const *values;
    size_t count;

    bool is_off;       /* by its "--no-" form, so that no variable or file may set it */
    const char *place; /* of a value from the config file, for messages; `name` is then the same */
} erg_given;

typedef struct {
    const char *title;
    const erg_flag *flags;
    size_t count;
    erg_given *given; /* one for each flag */
} erg_flag_group;

/* Reads `arguments`, which end in NULL and which it may rearrange, up to their end or "--", and
 * points *rest at what follows. On a mistake it returns false and explains in `why`; if that
 * is a stray word, *rest points at it. If `operand` is not NULL, the first such word goes there. */
bool erg__flags_parse(const erg_flag_group *groups, size_t group_count, char **arguments,
                      const char **operand, char ***rest, erg_buffer *why);

void erg__flags_help(erg_buffer *out, const erg_flag_group *groups, size_t group_count);

/* Of the number of its values. SIZE_MAX is no limit. */
typedef struct {
    size_t least, most;
} erg_flag_limits;

erg_flag_limits erg__flag_limits(const erg_flag *flag);

/* Appends the values as help shows them after the name, such as " [USER...]". */
void erg__flag_put_values(erg_buffer *out, const erg_flag *flag);

/* These explain in `why` and return false, so that a check can end in them. */
bool erg__flag_refuse(const erg_given *flag, const char *wanted, const char *value,
                      erg_buffer *why);
bool erg__flags_conflict(const erg_given *a, const erg_given *b, erg_buffer *why);

/* Appends the user's word in quotes, safe to show. */
void erg__put_quoted(erg_buffer *out, const char *word);

#endif
