#include "core/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool erg__reserve(void *array, size_t *capacity, size_t count, size_t item_size)
{
    if (count <= *capacity)
        return true;
    size_t grown = *capacity + *capacity / 2;
    if (grown < count)
        grown = count;
    if (grown > SIZE_MAX / item_size)
        return false;

    void *items;
    memcpy(&items, array, sizeof items);
    items = realloc(items, grown * item_size);
    if (!items)
        return false;
    memcpy(array, &items, sizeof items);
    *capacity = grown;
    return true;
}

void erg__buffer_clear(erg_buffer *buffer)
{
    buffer->length = 0;
    buffer->failed = false;
    if (buffer->data)
        buffer->data[0] = '\0';
}

void erg__buffer_free(erg_buffer *buffer)
{
    free(buffer->data);
    *buffer = (erg_buffer){0};
}

const char *erg__buffer_text(const erg_buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

/* Lengthens the text, and returns the place for the new bytes. */
static char *extend(erg_buffer *buffer, size_t length)
{
    size_t needed = buffer->length + length + 1;
    if (buffer->failed || !ERG_RESERVE(buffer->data, buffer->capacity, needed < 64 ? 64 : needed)) {
        buffer->failed = true;
        return NULL;
    }
    char *place = buffer->data + buffer->length;
    buffer->length += length;
    place[length] = '\0';
    return place;
}

void erg__put_bytes(erg_buffer *buffer, const char *bytes, size_t length)
{
    char *place = extend(buffer, length);
    if (place && length > 0)
        memcpy(place, bytes, length);
}

void erg__put(erg_buffer *buffer, const char *text)
{
    erg__put_bytes(buffer, text, strlen(text));
}

void erg__put_char(erg_buffer *buffer, char c)
{
    erg__put_bytes(buffer, &c, 1);
}

void erg__put_repeat(erg_buffer *buffer, char c, size_t count)
{
    char *place = extend(buffer, count);
    if (place)
        memset(place, c, count);
}

static void put_digits(erg_buffer *buffer, uint64_t number, int at_least)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (--at_least > 0 || number > 0);
    erg__put_bytes(buffer, digits + first, sizeof digits - first);
}

void erg__put_integer(erg_buffer *buffer, int64_t integer)
{
    if (integer < 0)
        erg__put_char(buffer, '-');
    put_digits(buffer, integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer, 1);
}

void erg__put_decimal(erg_buffer *buffer, double real, int decimals)
{
    double size = real < 0 ? -real : real;
    if (!(size < 1e18)) {
        erg__put_format(buffer, "%.0f", real); /* no point, so no locale */
        return;
    }
    uint64_t scale = 1;
    for (int i = 0; i < decimals; i++)
        scale *= 10;
    uint64_t whole = (uint64_t)size;
    double scaled = (size - (double)whole) * (double)scale;
    uint64_t fraction = (uint64_t)scaled;
    if (scaled - (double)fraction >= 0.5 && ++fraction == scale) {
        fraction = 0;
        whole++;
    }
    if (real < 0 && (whole > 0 || fraction > 0))
        erg__put_char(buffer, '-');
    put_digits(buffer, whole, 1);
    if (decimals > 0) {
        erg__put_char(buffer, '.');
        put_digits(buffer, fraction, decimals);
    }
}

void erg__put_format(erg_buffer *buffer, const char *format, ...)
{
    char small[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (length < 0) {
        buffer->failed = true;
    } else if ((size_t)length < sizeof small) {
        erg__put_bytes(buffer, small, (size_t)length);
    } else {
        char *place = extend(buffer, (size_t)length);
        if (!place)
            return;
        va_start(arguments, format);
        vsnprintf(place, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
}
