#include "core/slice.h"

erg_slice erg__slice_next(erg_slice *rest, char separator)
{
    const char *end = memchr(rest->text, separator, rest->length);
    erg_slice part = {rest->text, end ? (size_t)(end - rest->text) : rest->length};
    size_t taken = part.length + (end != NULL);
    *rest = (erg_slice){rest->text + taken, rest->length - taken};
    return part;
}

erg_slice erg__slice_last(erg_slice *rest, char separator)
{
    size_t start = rest->length;
    while (start > 0 && rest->text[start - 1] != separator)
        start--;
    erg_slice part = {rest->text + start, rest->length - start};
    rest->length = start > 0 ? start - 1 : 0;
    return part;
}

bool erg__slice_skip(erg_slice *slice, const char *prefix)
{
    size_t length = strlen(prefix);
    if (length > slice->length || memcmp(slice->text, prefix, length) != 0)
        return false;
    *slice = (erg_slice){slice->text + length, slice->length - length};
    return true;
}

bool erg__slice_trim(erg_slice *slice, const char *suffix)
{
    size_t length = strlen(suffix);
    if (length > slice->length || memcmp(slice->text + slice->length - length, suffix, length) != 0)
        return false;
    slice->length -= length;
    return true;
}

bool erg__slice_is(erg_slice slice, const char *text)
{
    return erg__slice_skip(&slice, text) && slice.length == 0;
}

bool erg__slice_is_of(erg_slice slice, const char *characters)
{
    for (size_t i = 0; i < slice.length; i++)
        if (!slice.text[i] || !strchr(characters, slice.text[i]))
            return false;
    return slice.length > 0;
}

bool erg__slice_copy(erg_slice slice, const char *characters, char *into, size_t size)
{
    if (slice.length >= size || !erg__slice_is_of(slice, characters))
        return false;
    memcpy(into, slice.text, slice.length);
    into[slice.length] = '\0';
    return true;
}
