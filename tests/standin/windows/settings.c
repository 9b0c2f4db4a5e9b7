#include "settings.h"

#include "../os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_beside(const char *suffix, const char *mode)
{
    const char *base = getenv("WINDOWS_STANDIN");
    char path[1024];
    snprintf(path, sizeof path, "%s%s", base ? base : "", suffix);
    FILE *file = base ? fopen(path, mode) : NULL;
    if (!file) {
        fprintf(stderr, "stand-in: cannot open '%s', from WINDOWS_STANDIN\n", path);
        _Exit(99);
    }
    return file;
}

size_t settings_of(const char *kind, setting *into, size_t most)
{
    FILE *file = open_beside("", "rb");
    size_t count = 0, length = strlen(kind);
    char line[320];
    while (count < most && fgets(line, sizeof line, file)) {
        if (strncmp(line, kind, length) != 0 || line[length] != ' ')
            continue;
        char *at = line + length;
        for (size_t i = 0; i < 4; i++)
            into[count].numbers[i] = strtoll(at, &at, 10);
        snprintf(into[count++].text, sizeof into->text, "%.*s", (int)strcspn(at + 1, "\n"), at + 1);
    }
    fclose(file);
    return count;
}

bool setting_for(const char *kind, int64_t key, setting *into)
{
    setting all[32];
    for (size_t count = settings_of(kind, all, 32), i = 0; i < count; i++) {
        *into = all[i];
        if (into->numbers[0] == key)
            return true;
    }
    return false;
}

int64_t number_of(const char *kind)
{
    setting first;
    return settings_of(kind, &first, 1) ? first.numbers[0] : 0;
}

void append_to(const char *suffix, const void *bytes, size_t length)
{
    os_lock();
    FILE *file = open_beside(suffix, "ab");
    fwrite(bytes, 1, length, file);
    fclose(file);
    os_unlock();
}

void count_call(const char *name)
{
    char suffix[64];
    snprintf(suffix, sizeof suffix, ".%s", name);
    append_to(suffix, "+", 1);
}

int64_t running_at(int64_t per_mille)
{
    return (int64_t)os_monotonic_us() * per_mille / 100;
}
