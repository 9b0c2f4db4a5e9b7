/* The options of the optimizers' public functions, "name" or "name=value", read by a table. */
#ifndef ERG_TUNE_SETTINGS_H
#define ERG_TUNE_SETTINGS_H

#include "core/option.h"

typedef enum {
    ERG_TAKES_NOTHING, /* 1 if it is given */
    ERG_TAKES_TEXT,
    ERG_TAKES_WHOLE,
    ERG_TAKES_REAL
} erg_takes;

typedef struct {
    const char *name;
    erg_takes takes;
    const char *described; /* "a whole number from 1 up" */
    double otherwise, least, most;
} erg_setting_rule;

/* All of a rule but its name. */
#define ERG_WHOLE_FROM(least, otherwise) \
    ERG_TAKES_WHOLE, "a whole number from " #least " up", otherwise, least, 1e15

typedef struct {
    const char *text; /* borrowed; NULL if it was not given */
    double number;
} erg_setting;

/* Fills a setting for each rule. A complaint begins with the option's name in quotes. */
bool erg__settings_read(const erg_setting_rule *rules, size_t count, const char *const *given,
                        erg_setting *settings, erg_buffer *why);

/* Says that the rule does not take this text, or is needed if that is NULL. Returns false. */
bool erg__setting_refuse(const erg_setting_rule *rule, const char *text, erg_buffer *why);

#endif
