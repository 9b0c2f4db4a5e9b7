#include "core/identity.h"

#include "core/parse.h"
#include "core/text.h"

#include <string.h>

enum { DIGITS = 16 };

static const char digits[] = "0123456789abcdef";

static uint64_t mask(uint32_t pid, uint64_t boot_id)
{
    return erg__hash(boot_id, &pid, sizeof pid);
}

void erg__put_id(erg_buffer *out, erg_identity identity, uint64_t boot_id)
{
    uint64_t number = (uint64_t)identity.birth ^ mask(identity.pid, boot_id);
    char text[DIGITS];
    for (size_t i = 0; i < DIGITS; i++, number <<= 4)
        text[i] = digits[number >> 60];
    erg__put_integer(out, identity.pid);
    erg__put(out, identity.local ? "-" : "-x");
    erg__put_bytes(out, text, sizeof text);
}

bool erg__parse_id(const char *id, uint64_t boot_id, erg_identity *identity)
{
    uint64_t pid, number = 0;
    if (!erg__scan_unsigned(&id, &pid) || pid > INT32_MAX || *id++ != '-')
        return false;
    bool local = *id != 'x';
    id += !local;
    if (strspn(id, digits) != DIGITS || id[DIGITS])
        return false;
    for (; *id; id++)
        number = number << 4 | (uint64_t)(strchr(digits, *id) - digits);
    *identity =
        (erg_identity){(uint32_t)pid, local, (int64_t)(number ^ mask((uint32_t)pid, boot_id))};
    return true;
}
