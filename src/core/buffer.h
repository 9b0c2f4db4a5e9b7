/* Growable memory. Emptying keeps the capacity, so steady use allocates nothing. */
#ifndef ERG_CORE_BUFFER_H
#define ERG_CORE_BUFFER_H

#include "core/value.h"

#if defined(__MINGW32__) && !defined(__clang__)
#define ERG_PRINTF(format_at, first) __attribute__((format(gnu_printf, format_at, first)))
#elif defined(__GNUC__)
#define ERG_PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))
#else
#define ERG_PRINTF(format_at, first)
#endif

/* Makes room for `count` items in *array (pass the pointer's address); new room is not zeroed.
 * When memory runs out it returns false and leaves the array as it was. */
bool erg__reserve(void *array, size_t *capacity, size_t count, size_t item_size);

#define ERG_RESERVE(array, capacity, count) \
    erg__reserve(&(array), &(capacity), (count), sizeof *(array))

/* Text under construction; zeroed is empty. Once memory has run out, `failed` stays set until the
 * buffer is cleared, so a writer checks once, at the end. */
typedef struct {
    char *data;
    size_t length, capacity;
    bool failed;
} erg_buffer;

void erg__buffer_clear(erg_buffer *buffer);
void erg__buffer_free(erg_buffer *buffer);

/* Terminated, and never NULL. */
const char *erg__buffer_text(const erg_buffer *buffer);

void erg__put_bytes(erg_buffer *buffer, const char *bytes, size_t length);
void erg__put(erg_buffer *buffer, const char *text);
void erg__put_char(erg_buffer *buffer, char c);
void erg__put_repeat(erg_buffer *buffer, char c, size_t count);
void erg__put_integer(erg_buffer *buffer, int64_t integer);

/* With exactly `decimals` (0 to 9) digits after a point, whatever the locale. */
void erg__put_decimal(erg_buffer *buffer, double real, int decimals);

/* Not for %f, which follows the locale of the program that hosts the library. */
void erg__put_format(erg_buffer *buffer, const char *format, ...) ERG_PRINTF(2, 3);

#endif
