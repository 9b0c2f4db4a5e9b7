/* The file that WINDOWS_STANDIN names, which is read afresh at every call. README.md has its lines.
 */
#ifndef STANDIN_WINDOWS_SETTINGS_H
#define STANDIN_WINDOWS_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t numbers[4];
    char text[200];
} setting;

/* The lines "KIND N N N N TEXT" of one kind, as many as fit. */
size_t settings_of(const char *kind, setting *into, size_t most);

/* The first of those whose first number is `key`. */
bool setting_for(const char *kind, int64_t key, setting *into);

/* The first number of the first of those, or 0. */
int64_t number_of(const char *kind);

/* Both add to a file named as the settings are, with a suffix: the second, a byte to ".NAME". */
void append_to(const char *suffix, const void *bytes, size_t length);
void count_call(const char *name);

/* A counter in units of 100 ns that has always grown at this share of the time. */
int64_t running_at(int64_t per_mille);

/* What that power comes to in that time. */
static inline int64_t drawn_pwh(int64_t milliwatts, int64_t time_100ns)
{
    return (int64_t)((double)milliwatts * (double)time_100ns / 36);
}

#endif
