#include "core/description.h"

#include "core/text.h"

#include <string.h>

void erg__description_clear(erg_description *description, erg_status status)
{
    erg__buffer_clear(&description->texts);
    for (int i = 0; i < ERG_DESCRIBED_COUNT; i++)
        description->entries[i].status = status;
}

void erg__description_copy(erg_description *into, const erg_description *from)
{
    into->ppid = from->ppid;
    memcpy(into->entries, from->entries, sizeof into->entries);
    erg__buffer_clear(&into->texts);
    erg__put_bytes(&into->texts, erg__buffer_text(&from->texts), from->texts.length);
    into->texts.failed = into->texts.failed || from->texts.failed;
}

bool erg__description_equals(const erg_description *a, const erg_description *b)
{
    for (int id = ERG_DESCRIBED_FIRST; id < ERG_DESCRIBED_FIRST + ERG_DESCRIBED_COUNT; id++) {
        erg_value one = erg__described(a, id), other = erg__described(b, id);
        if (one.status != other.status || (erg__known(one) && strcmp(one.text, other.text) != 0))
            return false;
    }
    return a->ppid == b->ppid;
}

void erg__describe_missing(erg_description *description, int id, erg_status reason)
{
    description->entries[id - ERG_DESCRIBED_FIRST].status = reason;
}

static void finish(erg_description *description, int id, size_t offset)
{
    description->entries[id - ERG_DESCRIBED_FIRST].offset = (uint32_t)offset;
    erg__describe_missing(description, id, description->texts.length > offset ? ERG_OK : ERG_NONE);
    erg__put_char(&description->texts, '\0');
}

void erg__describe(erg_description *description, int id, const char *text)
{
    size_t offset = description->texts.length;
    erg__put(&description->texts, text);
    finish(description, id, offset);
}

void erg__describe_command(erg_description *description, const char *arguments, size_t length)
{
    size_t offset = description->texts.length;
    while (length > 0 && arguments[length - 1] == '\0')
        length--;
    size_t kept = length < ERG_LONGEST_COMMAND ? length : ERG_LONGEST_COMMAND;
    for (int i = 0; i < 3 && kept < length && (arguments[kept] & 0xc0) == 0x80; i++)
        kept--; /* to the start of a character */
    erg__put_command(&description->texts, arguments, kept);
    erg__put(&description->texts, kept < length ? "..." : "");
    finish(description, ERG_PROCESS_COMMAND, offset);
}

erg_value erg__described(const erg_description *description, int id)
{
    erg_status status = description->entries[id - ERG_DESCRIBED_FIRST].status;
    if (description->texts.failed)
        return erg__missing(ERG_FAILED);
    if (status != ERG_OK)
        return erg__missing(status);
    return erg__text(description->texts.data +
                     description->entries[id - ERG_DESCRIBED_FIRST].offset);
}
