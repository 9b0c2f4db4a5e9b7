#include "scenario.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os.h"

typedef struct {
    const char *name;
    bool is_text;
} key;

#define TEXT(name) {#name, true},
#define NUMBER(name) {#name, false},
#define FIGURE(name, ...) {#name, false},
static const key system_keys[] = {SYSTEM_KEYS(TEXT, NUMBER)};
static const key device_keys[] = {DEVICE_KEYS(TEXT, NUMBER) PLAIN_FIGURES(FIGURE)};
static const key process_keys[] = {PROCESS_KEYS(TEXT, NUMBER)};
static const key xid_keys[] = {XID_KEYS(TEXT, NUMBER)};
static const key fault_keys[] = {FAULT_KEYS(TEXT, NUMBER)};

static const struct {
    const char *name;
    const key *keys;
    size_t key_count;
} kinds[KINDS] = {
    [KIND_SYSTEM] = {"SYSTEM", system_keys, SYSTEM_KEY_COUNT},
    [KIND_GPU] = {"GPU", device_keys, DEVICE_KEY_COUNT},
    [KIND_MIG] = {"MIG", device_keys, DEVICE_KEY_COUNT},
    [KIND_PROCESS] = {"PROCESS", process_keys, PROCESS_KEY_COUNT},
    [KIND_XID] = {"XID", xid_keys, XID_KEY_COUNT},
    [KIND_FAULT] = {"FAULT", fault_keys, FAULT_KEY_COUNT},
};

void scenario_reject(const char *problem, const char *subject)
{
    fprintf(stderr, "NVML stand-in: %s: %s\n", problem, subject);
    _Exit(99);
}

/* Not strcasecmp, which follows the client's locale. */
static bool spells(const char *word, const char *capitals)
{
    for (; *capitals; word++, capitals++) {
        if (*word != (*capitals >= 'A' && *capitals <= 'Z' ? *capitals - 'A' + 'a' : *capitals))
            return false;
    }
    return !*word;
}

/* Ends the text at the first separator, and moves the cursor past it. */
static char *cut(char **cursor, char separator)
{
    char *piece = *cursor, *end = strchr(piece, separator);
    *cursor = end ? end + 1 : piece + strlen(piece);
    if (end)
        *end = '\0';
    return piece;
}

static uint64_t parse_number(const char *text, int base)
{
    char *end;
    uint64_t number = strtoull(text, &end, base);
    if (end == text || *end)
        scenario_reject("not a number", text);
    return number;
}

static const char *unescape(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (from[0] == '%' && from[1] && from[2]) {
            *to++ = (char)parse_number((char[]){from[1], from[2], '\0'}, 16);
            from += 2;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return text;
}

static void parse_setting(kind of, setting *record, char *pair)
{
    const char *name = cut(&pair, '=');
    size_t i = 0;
    while (!spells(name, kinds[of].keys[i].name)) {
        if (++i == kinds[of].key_count)
            scenario_reject("unknown key", name);
    }
    record[i] = (setting){.given = *pair != '!'};
    if (*pair == '!')
        record[i].error = (uint32_t)parse_number(pair + 1, 10);
    else if (kinds[of].keys[i].is_text)
        record[i].text = unescape(pair);
    else
        record[i].number = parse_number(pair, 0);
}

static setting *add_record(scenario *into, kind of)
{
    size_t index = into->counts[of]++, size = kinds[of].key_count * sizeof(setting);
    bool is_full = (index & (index - 1)) == 0;
    if (is_full) {
        setting *grown = realloc(into->records[of], (index * 2 + 1) * size);
        if (!grown)
            scenario_reject("out of memory", kinds[of].name);
        into->records[of] = grown;
    }
    return memset(into->records[of] + index * kinds[of].key_count, 0, size);
}

static void parse_line(scenario *into, char *line)
{
    line += strspn(line, " ");
    if (!*line || *line == '#')
        return;
    const char *name = cut(&line, ' ');
    kind of = KIND_SYSTEM;
    while (!spells(name, kinds[of].name)) {
        if (++of == KINDS)
            scenario_reject("unknown kind of line", name);
    }
    setting *record = add_record(into, of);
    while (*line) {
        char *pair = cut(&line, ' ');
        if (*pair)
            parse_setting(of, record, pair);
    }
}

static char *read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    char *text = size < 0 ? NULL : calloc((size_t)size + 1, 1);
    if (!text || fseek(file, 0, SEEK_SET) != 0 ||
        fread(text, 1, (size_t)size, file) != (size_t)size)
        scenario_reject("cannot read the scenario", path);
    fclose(file);
    return text;
}

static void locate_processes(scenario *into)
{
    for (size_t i = 0; i < into->counts[KIND_PROCESS]; i++) {
        uint64_t gpu = scenario_record(into, KIND_PROCESS, i)[PROCESS_GPU].number;
        if (gpu >= MAX_GPUS)
            continue;
        if (into->processes[gpu].end == 0)
            into->processes[gpu].first = i;
        into->processes[gpu].end = i + 1;
    }
}

void scenario_load(scenario *into, const char *path)
{
    free(into->text);
    for (int of = 0; of < KINDS; of++)
        free(into->records[of]);
    *into = (scenario){.text = read_file(path), .loaded_at_us = os_monotonic_us()};
    for (char *cursor = into->text; *cursor;)
        parse_line(into, cut(&cursor, '\n'));
    locate_processes(into);

    if (into->counts[KIND_GPU] > MAX_GPUS)
        scenario_reject("too many GPUs", path);
    for (size_t i = 0; i < into->counts[KIND_MIG]; i++) {
        const setting *mig = scenario_record(into, KIND_MIG, i);
        if (mig[DEVICE_GPU_INSTANCE].number >= MAX_GPU_INSTANCES ||
            mig[DEVICE_COMPUTE_INSTANCE].number >= MAX_COMPUTE_INSTANCES)
            scenario_reject("a MIG instance id is out of range", path);
    }
}

const setting *scenario_record(const scenario *from, kind of, size_t index)
{
    static const setting blank[DEVICE_KEY_COUNT];
    return index < from->counts[of] ? from->records[of] + index * kinds[of].key_count : blank;
}
