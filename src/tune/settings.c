#include "tune/settings.h"

#include "core/parse.h"
#include "core/text.h"

#include <string.h>

bool erg__setting_refuse(const erg_setting_rule *rule, const char *text, erg_buffer *why)
{
    erg__put_format(why, "'%s' %s %s", rule->name, text ? "takes" : "needs",
                    rule->takes == ERG_TAKES_NOTHING ? "no value" : rule->described);
    if (text) {
        erg__put(why, ", not '");
        erg__put_visible(why, text, false);
        erg__put_char(why, '\'');
    }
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

static bool read_one(const erg_setting_rule *rules, size_t count, const char *option,
                     erg_setting *settings, erg_buffer *why)
{
    char name[64];
    size_t length = strcspn(option, "=");
    const char *value = option[length] ? option + length + 1 : NULL;
    erg__copy_text(name, length < sizeof name ? length + 1 : sizeof name, option);
    erg_nearest nearest = {.word = name};
    for (size_t i = 0; i < count; i++) {
        if (strcmp(name, rules[i].name) == 0) {
            settings[i].text = value ? value : "";
            return fits(&rules[i], value, &settings[i].number) ||
                   erg__setting_refuse(&rules[i], value, why);
        }
        erg__nearest_offer(&nearest, rules[i].name);
    }
    erg__put_char(why, '\'');
    erg__put_visible(why, name, false);
    erg__put_format(why, "' is not an option; the nearest is '%s'", nearest.best);
    return false;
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

void erg__hand_over(erg_buffer *message, char *why, size_t why_size)
{
    if (why)
        erg__copy_text(why, why_size,
                       message->failed ? "out of memory" : erg__buffer_text(message));
    erg__buffer_free(message);
}
