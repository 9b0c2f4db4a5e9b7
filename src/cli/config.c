#include "cli/config.h"

#include "cli/groups.h"
#include "core/cells.h"
#include "core/parse.h"
#include "core/rates.h"
#include "core/words.h"
#include "os/home.h"
#include "os/stream.h"

#include <stdlib.h>
#include <string.h>

enum { LARGEST_FILE_BYTES = 1 << 20, MAX_SETTINGS = 64, MAX_VALUES = 16 };

/* ---- Which flags are settings ---- */

/* Every flag of the first groups is one. What the others and the exceptions do would change what a
 * script gets. */
enum { SETTING_GROUPS = 3, ALL_GROUPS = 5 };
static const char exceptions[] = "--demo --force-color";

/* The variables that beat the file; for those with `words`, if they hold one. */
static const struct {
    const char *flag, *variable, *words[3];
} rivals[] = {
    {"--sysfs", .variable = "ERGTOP_SYSFS"},
    {"--host-proc", .variable = "ERGTOP_HOST_PROC"},
    {"--pcm", .variable = "ERGTOP_PCM"},
    {"--gpu-util-thresh", .variable = "NVITOP_GPU_UTILIZATION_THRESHOLDS"},
    {"--mem-util-thresh", .variable = "NVITOP_MEMORY_UTILIZATION_THRESHOLDS"},
    {"--monitor", .words = {"auto", "full", "compact"}},
    {"--colorful", .words = {"colorful", "plain"}},
    {"--light", .words = {"light", "dark"}},
};

/* One long name of one flag. Zero it, then step through all with next_key. */
typedef struct {
    size_t group, position;
    const erg_flag *flag;
    const char *text; /* without its dashes */
    bool is_setting;
} erg_key;

static bool next_key(erg_key *key)
{
    static erg_group_flags unused;
    const erg_flag_group groups[ALL_GROUPS] = {
        erg__screen_group(unused.given), erg__sampling_group(&unused), erg__look_group(&unused),
        erg__output_group(&unused), erg__filter_group(&unused)};
    const size_t names = ERG_LENGTH(key->flag->names);
    for (; key->group < ALL_GROUPS; key->group++, key->position = 0) {
        while (key->position < groups[key->group].count * names) {
            key->flag = &groups[key->group].flags[key->position / names];
            const char *name = key->flag->names[key->position++ % names], *main = *key->flag->names;
            if (!name || !main || name[1] != '-')
                continue;
            key->text = name + 2;
            key->is_setting =
                key->group < SETTING_GROUPS && !erg__word_is(main, strlen(main), exceptions);
            return true;
        }
    }
    return false;
}

static bool find_key(const char *text, erg_key *key)
{
    for (*key = (erg_key){0}; next_key(key);)
        if (strcmp(key->text, text) == 0)
            return true;
    return false;
}

bool erg__is_setting(const char *name)
{
    erg_key key;
    return find_key(name + 2, &key) && key.is_setting;
}

static bool is_overruled(const char *flag)
{
    for (size_t i = 0; i < ERG_LENGTH(rivals); i++) {
        if (strcmp(rivals[i].flag, flag) != 0)
            continue;
        for (size_t j = 0; j < ERG_LENGTH(rivals[i].words) && rivals[i].words[j]; j++)
            if (erg__mode_has(rivals[i].words[j]))
                return true;
        const char *value = rivals[i].variable ? getenv(rivals[i].variable) : NULL;
        return value && *value;
    }
    return false;
}

/* ---- Lines into settings ---- */

typedef struct {
    const erg_flag *flag;
    bool is_on;
    erg_buffer place, path; /* "FILE:LINE: key"; the value, where it had to be completed */
    char *values[MAX_VALUES];
    size_t count;
} erg_setting;

static struct {
    enum { DECLINED, ABSENT, USUAL, NAMED } source;
    erg_buffer path, text;
    erg_setting settings[MAX_SETTINGS];
    size_t count;
} config;

static bool refuse_key(const char *text, erg_buffer *why)
{
    erg_key key;
    if (find_key(text, &key)) {
        erg__put_format(why,
                        "%s cannot be set here, as it would change what scripts get; give "
                        "--%s on the command line",
                        text, text);
        return false;
    }
    erg_nearest nearest = {.word = text};
    for (key = (erg_key){0}; next_key(&key);)
        if (key.is_setting)
            erg__nearest_offer(&nearest, key.text);
    erg__put(why, "there is no setting ");
    erg__put_quoted(why, text);
    if (strncmp(text, "no-", 3) == 0 && find_key(text + 3, &key) && key.is_setting)
        erg__put_format(why, "; leave out '%s', or for a switch write '%s = no'", key.text,
                        key.text);
    else
        erg__put_format(why, nearest.close ? "; did you mean '%s'?" : "; the nearest is '%s'",
                        nearest.best);
    return false;
}

static bool read_switch(const erg_config_line *line, erg_setting *setting, erg_buffer *why)
{
    char word[8];
    bool fits = erg__fold(word, sizeof word, line->value ? line->value : "yes");
    setting->is_on = fits && erg__word_is(word, strlen(word), "yes true on 1");
    if (setting->is_on || (fits && erg__word_is(word, strlen(word), "no false off 0")))
        return true;
    return erg__flag_refuse(&(erg_given){.name = line->key}, "yes or no", line->value, why);
}

/* The file is read from every working folder, and no shell has expanded "~". */
static void complete_path(erg_setting *setting)
{
    const char *value = setting->values[0], *kind = setting->flag->value_name;
    if (strcmp(kind, "RATE") == 0 ? erg__is_one_rate(value)
                                  : !erg__word_is(kind, strlen(kind), "DIR FILE"))
        return;
    erg__os_put_path_from(&setting->path, config.path.data, value);
    if (!setting->path.failed)
        setting->values[0] = setting->path.data;
}

static bool read_values(const erg_config_line *line, erg_setting *setting, erg_buffer *why)
{
    static const char between[] = " \t,[]";
    const erg_flag *flag = setting->flag;
    bool single = flag->takes == ERG_TAKES_ONE || flag->takes == ERG_TAKES_AT_MOST_ONE;
    static char nothing[1];
    char *at = line->value ? line->value : nothing;
    if (single && *at) {
        setting->values[setting->count++] = at;
        if (strcmp(flag->value_name, "LAYOUT") == 0)
            erg__config_fold(at);
        complete_path(setting);
    }
    while (!single && *(at += strspn(at, between)) && setting->count < MAX_VALUES) {
        setting->values[setting->count++] = at;
        at += strcspn(at, between);
        if (*at)
            *at++ = '\0';
    }
    bool pair = flag->takes == ERG_TAKES_TWO;
    setting->is_on = pair ? setting->count == 2 : setting->count > 0 && (single || !*at);
    if (!setting->is_on)
        erg__put_format(why, "%s %s: %s = %s", line->key,
                        pair                 ? "needs two values"
                        : setting->count > 0 ? "has too many values"
                                             : "needs a value",
                        line->key, flag->value_name);
    return setting->is_on;
}

/* Of a repeated key, the last counts. */
static erg_setting *setting_for(const erg_flag *flag)
{
    size_t i = 0;
    while (i < config.count && config.settings[i].flag != flag)
        i++;
    if (i == MAX_SETTINGS)
        return NULL;
    config.count += i == config.count;
    erg__buffer_free(&config.settings[i].place);
    erg__buffer_free(&config.settings[i].path);
    config.settings[i] = (erg_setting){.flag = flag};
    return &config.settings[i];
}

static bool read_line(const erg_config_line *line, erg_buffer *why)
{
    erg_key key;
    erg__buffer_clear(why);
    erg__put_format(why, "%s:%zu: ", config.path.data, line->number);
    if (line->mistake) {
        erg__put(why, line->mistake);
        return false;
    }
    if (!find_key(line->key, &key) || !key.is_setting)
        return refuse_key(line->key, why);
    erg_setting *setting = setting_for(key.flag);
    if (!setting) {
        erg__put(why, "there are too many settings");
        return false;
    }
    erg__put_format(&setting->place, "%s%s", erg__buffer_text(why), line->key);
    return key.flag->takes == ERG_TAKES_NOTHING ? read_switch(line, setting, why)
                                                : read_values(line, setting, why);
}

/* ---- The file ---- */

static erg_status read_text(erg_buffer *cause)
{
    erg_buffer bytes = {0};
    erg_status status =
        erg__os_read_input(erg__buffer_text(&config.path), LARGEST_FILE_BYTES, &bytes, cause);
    if (status == ERG_OK &&
        (!erg__put_decoded(&config.text, erg__buffer_text(&bytes), bytes.length) ||
         config.text.failed)) {
        erg__put(cause, config.text.failed ? "out of memory" : "it is not text");
        status = ERG_FAILED;
    }
    erg__buffer_free(&bytes);
    return status;
}

static void forget(void)
{
    for (; config.count > 0; config.count--) {
        erg__buffer_free(&config.settings[config.count - 1].place);
        erg__buffer_free(&config.settings[config.count - 1].path);
    }
    erg__buffer_free(&config.path);
    erg__buffer_free(&config.text);
}

static bool load(const char *named, erg_buffer *why)
{
    forget();
    if (named)
        erg__put(&config.path, named);
    config.source = named ? NAMED : USUAL;
    if (!named && !erg__os_put_config_path(&config.path)) {
        config.source = ABSENT;
        return true;
    }
    erg__put_format(why, "cannot read the config file '%s': ", erg__buffer_text(&config.path));
    erg_status status = read_text(why);
    /* After `su`, HOME may be a folder that we cannot even look into. */
    if (!named && status != ERG_OK &&
        (status == ERG_GONE || !erg__os_exists(erg__buffer_text(&config.path))))
        config.source = ABSENT;
    else if (status != ERG_OK)
        return false;
    erg_config_line line = {0};
    for (char *text = config.text.data; text && erg__config_next(&text, &line);)
        if (!read_line(&line, why))
            return false;
    erg__buffer_clear(why);
    return true;
}

/* Where a flag's value is optional, the file gives only that: "monitor = compact" is the layout
 * for when there is a screen, and does not ask for one. */
static void fill(const erg_flag *flag, erg_given *given)
{
    bool value_only = flag->takes == ERG_TAKES_AT_MOST_ONE;
    if (given->is_off || (value_only ? given->count > 0 : given->name != NULL))
        return;
    for (const erg_setting *each = config.settings; each < config.settings + config.count; each++) {
        if (!each->is_on || each->flag->takes != flag->takes ||
            strcmp(*each->flag->names, *flag->names) != 0 || is_overruled(*flag->names))
            continue;
        /* A command's own flag of this name has another meaning, and another default. */
        if (each->flag != flag && strcmp(*flag->names, "--interval") == 0)
            continue;
        const char *place = erg__buffer_text(&each->place);
        *given = (erg_given){.name = value_only ? given->name : place,
                             .values = each->values,
                             .count = each->count,
                             .place = place};
    }
}

bool erg__config_apply(const char *named, const erg_flag_group *groups, size_t count,
                       erg_buffer *why)
{
    const char *variable = getenv("ERGTOP_CONFIG");
    if (!named && variable && *variable)
        named = variable;
    if (named && strcmp(named, "none") == 0)
        return true;
    if (!load(named, why))
        return false;
    for (const erg_flag_group *group = groups; group < groups + count; group++)
        for (size_t i = 0; i < group->count; i++)
            fill(&group->flags[i], &group->given[i]);
    return true;
}

void erg__config_check(erg_findings *findings)
{
    if (config.source == DECLINED || config.source == ABSENT) {
        erg__find(findings, "config", ERG_LEVEL_OK, "%s%s",
                  config.source == ABSENT ? "No file at " : "No file was read, as asked",
                  config.source == ABSENT ? erg__os_config_place() : "");
        return;
    }
    erg_buffer *text =
        erg__find(findings, "config", ERG_LEVEL_OK, "Read %s, which sets%s",
                  config.source == USUAL ? erg__os_config_place() : "the file that was named",
                  config.count > 0 ? "" : " nothing");
    for (size_t i = 0; i < config.count; i++)
        erg__put_format(text, "%s %s", i > 0 ? "," : "", *config.settings[i].flag->names + 2);
}
