/* The config file: settings named as their flags, which count where no flag or variable does. */
#ifndef ERG_CLI_CONFIG_H
#define ERG_CLI_CONFIG_H

#include "cli/flags.h"
#include "core/findings.h"

/* ---- The format ---- */

typedef struct {
    size_t number;     /* from 1 */
    char *key, *value; /* the key in lower case, with '-' for '_'; NULL where there is no value */
    const char *mistake;
} erg_config_line;

/* Cuts the next setting out of *text, which is decoded, and which it overwrites. Zero `line` before
 * the first. False at the end. */
bool erg__config_next(char **text, erg_config_line *line);

/* Into lower case, with '-' for '_'. */
void erg__config_fold(char *word);

/* ---- The settings ---- */

/* Whether the file can set the flag with this main name. Each that it can has a "--no-" form. */
bool erg__is_setting(const char *name);

/* Reads the file, which is `named` unless that is NULL, and fills in what the groups were not
 * given. That lasts as long as the program. On a mistake it returns false and explains in `why`. */
bool erg__config_apply(const char *named, const erg_flag_group *groups, size_t count,
                       erg_buffer *why);

/* Adds what became of the file, without its path. */
void erg__config_check(erg_findings *findings);

#endif
