#include "tune/settings.h"

#include <string.h>

bool erg__setting_refuse(const erg_setting_rule *rule, const char *text, erg_buffer *why)
{
    const char *wanted = rule->takes == ERG_TAKES_NOTHING ? "no value" : rule->described;
    erg__option_blame(rule->name, why);
    if (text)
        return erg__option_refuse(wanted, text, why);
    erg__put_format(why, "needs %s", wanted);
    return false;
}

static bool fits(const erg_setting_rule *rule, const char *value, double *number)
{
    *number = 1;
    if (rule->takes == ERG_TAKES_NOTHING || !value)
        return rule->takes == ERG_TAKES_NOTHING && !value;
    if (rule->takes == ERG_TAKES_TEXT)
        return *value != '\0';
    if (!erg__parse_decimal(value + (*value == '-'), number))
        return false;
    if (*value == '-')
        *number = -*number;
    return *number >= rule->least && *number <= rule->most &&
           (rule->takes == ERG_TAKES_REAL || *number == (double)(int64_t)*number);
}

static bool read_one(const erg_setting_rule *rules, size_t count, const char *text,
                     erg_setting *settings, erg_buffer *why)
{
    erg_option option = erg__option_split(text);
    erg_nearest nearest = {.word = option.name};
    for (size_t i = 0; i < count; i++) {
        if (strcmp(option.name, rules[i].name) == 0) {
            settings[i].text = option.value ? option.value : "";
            return fits(&rules[i], option.value, &settings[i].number) ||
                   erg__setting_refuse(&rules[i], option.value, why);
        }
        erg__nearest_offer(&nearest, rules[i].name);
    }
    erg__option_blame(option.name, why);
    return erg__option_unknown(&nearest, why);
}

bool erg__settings_read(const erg_setting_rule *rules, size_t count, const char *const *given,
                        erg_setting *settings, erg_buffer *why)
{
    for (size_t i = 0; i < count; i++)
        settings[i] = (erg_setting){NULL, rules[i].otherwise};
    for (; given && *given; given++)
        if (!read_one(rules, count, *given, settings, why))
            return false;
    return true;
}
