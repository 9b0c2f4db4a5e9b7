/* Windows speaks UTF-16, and the rest of the program UTF-8. */
#include "os/windows/port.h"

#include <stdlib.h>
#include <string.h>

void erg__windows_put_wide(erg_buffer *buffer, const wchar_t *text, size_t length)
{
    enum { UNITS = 256 };
    char bytes[3 * UNITS];
    while (length > 0) {
        size_t units =
            length <= UNITS ? length : (size_t)(UNITS - IS_HIGH_SURROGATE(text[UNITS - 1]));
        int count =
            WideCharToMultiByte(CP_UTF8, 0, text, (int)units, bytes, sizeof bytes, NULL, NULL);
        erg__put_bytes(buffer, bytes, (size_t)count);
        text += units;
        length -= units;
    }
}

void erg__windows_copy_wide(char *into, size_t size, const wchar_t *text, size_t length)
{
    size_t used = 0;
    for (size_t at = 0, units; at < length; at += units) {
        char bytes[4];
        units = at + 1 < length && IS_SURROGATE_PAIR(text[at], text[at + 1]) ? 2 : 1;
        size_t count = (size_t)WideCharToMultiByte(CP_UTF8, 0, text + at, (int)units, bytes,
                                                   sizeof bytes, NULL, NULL);
        if (used + count >= size)
            break;
        memcpy(into + used, bytes, count);
        used += count;
    }
    into[used] = '\0';
}

wchar_t *erg__windows_widen(const char *text)
{
    int units = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = units > 0 ? malloc((size_t)units * sizeof *wide) : NULL;
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, units);
    return wide;
}

/* Values that were handed out. Callers may keep them, so none is ever freed. */
typedef struct known_value {
    struct known_value *next;
    char text[];
} known_value;

static char *remember(const char *text)
{
    static SRWLOCK lock = SRWLOCK_INIT;
    static known_value *first;
    AcquireSRWLockExclusive(&lock);
    known_value *found = first;
    while (found && strcmp(found->text, text) != 0)
        found = found->next;
    size_t size = strlen(text) + 1;
    if (!found && (found = malloc(sizeof *found + size))) {
        memcpy(found->text, text, size);
        found->next = first;
        first = found;
    }
    ReleaseSRWLockExclusive(&lock);
    return found ? found->text : NULL;
}

/* The linker sends our calls of getenv here. The C library's own answers in the ANSI code page,
 * and from a copy that misses what the program hosting the DLL has set since it started. */
char *__wrap_getenv(const char *name);

char *__wrap_getenv(const char *name)
{
    wchar_t *wide_name = erg__windows_widen(name);
    DWORD size = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
    wchar_t *wide = size > 0 ? malloc(size * sizeof *wide) : NULL;
    DWORD length = wide ? GetEnvironmentVariableW(wide_name, wide, size) : 0;
    char *value = NULL;
    if (length < size && wide) {
        erg_buffer text = {0};
        erg__windows_put_wide(&text, wide, length);
        value = text.failed ? NULL : remember(erg__buffer_text(&text));
        erg__buffer_free(&text);
    }
    free(wide);
    free(wide_name);
    return value;
}
