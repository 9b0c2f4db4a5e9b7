#include "core/option.h"

#include "core/text.h"

#include <string.h>

erg_option erg__option_split(const char *text)
{
    size_t length = strcspn(text, "=");
    erg_option option = {.value = text[length] ? text + length + 1 : NULL};
    erg__copy_text(option.name, length < sizeof option.name ? length + 1 : sizeof option.name,
                   text);
    return option;
}

void erg__option_blame(const char *name, erg_buffer *why)
{
    erg__buffer_clear(why);
    erg__put_char(why, '\'');
    erg__put_visible(why, name, false);
    erg__put(why, "' ");
}

bool erg__option_refuse(const char *wanted, const char *value, erg_buffer *why)
{
    erg__put_format(why, "takes %s, not '", wanted);
    erg__put_visible(why, value ? value : "", false);
    erg__put_char(why, '\'');
    return false;
}

bool erg__option_unknown(const erg_nearest *nearest, erg_buffer *why)
{
    erg__put_format(why, "is not an option; the nearest is '%s'", nearest->best);
    return false;
}

void erg__hand_over(erg_buffer *message, char *why, size_t why_size)
{
    if (why)
        erg__copy_text(why, why_size,
                       message->failed ? "out of memory" : erg__buffer_text(message));
    erg__buffer_free(message);
}
