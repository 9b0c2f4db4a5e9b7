#include "tune/profile.h"

#include "core/arithmetic.h"
#include "core/cells.h"
#include "core/parse.h"
#include "core/text.h"
#include "core/words.h"
#include "os/file.h"
#include "os/stream.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 4 << 20, MOST_GPUS = 1 << 24 };

typedef struct {
    const char *ours, *zeus, *unit;
    double most;
} profile_key;

/* No GPU takes 20 kW, so a limit above that is in milliwatts. */
static const profile_key limit_key = {"power_limit_w", "power_limit", "watts", 2e4},
                         energy_key = {"energy_j", "energy", "joules", 1e18},
                         time_key = {"elapsed_s", "time", "seconds", 1e18};

static bool refuse_value(const json_t *value, erg_buffer *why)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(12)), shown[48];
    erg__copy_text(shown, sizeof shown, text ? text : "that");
    erg__put(why, ", not ");
    erg__put_visible(why, shown, false);
    erg__put(why, text && strlen(text) >= sizeof shown ? "..." : "");
    free(text);
    return false;
}

/* Gives an object's keys in lower case. Two that would then be one are refused. */
static bool fold_keys(json_t *object, erg_buffer *why)
{
    json_t *folded = json_object(), *value;
    const char *key;
    bool fine = true, twice = false;
    json_object_foreach(object, key, value)
    {
        char plain[64];
        const char *name = erg__fold(plain, sizeof plain, key) ? plain : key;
        twice = json_object_get(folded, name) != NULL;
        if (twice) {
            erg__put(why, "it has the key \"");
            erg__put_visible(why, name, false);
            erg__put(why, "\" twice, in two spellings");
        }
        if (!(fine = !twice && json_object_set(folded, name, value) == 0))
            break;
    }
    if (fine && json_is_object(object))
        fine = json_object_clear(object) == 0 && json_object_update(object, folded) == 0;
    if (!fine && !twice)
        erg__put(why, "out of memory");
    json_decref(folded);
    return fine;
}

/* Or 0. Zeus takes a number in quotes too. */
static double number_in(const json_t *value)
{
    double number = json_number_value(value);
    return json_is_string(value) && !erg__parse_decimal(json_string_value(value), &number) ? 0
                                                                                           : number;
}

static bool read_figure(const json_t *entry, size_t at, const profile_key *key, double *figure,
                        erg_buffer *why)
{
    const char *name = json_object_get(entry, key->ours) ? key->ours : key->zeus;
    const json_t *value = json_object_get(entry, name);
    if (!value) {
        erg__put_format(why, "measurements[%zu] has neither \"%s\" nor \"%s\"", at, key->zeus,
                        key->ours);
        return false;
    }
    *figure = number_in(value);
    if (*figure >= 1e-9 && *figure <= key->most)
        return true;
    erg__put_format(why, "measurements[%zu].%s has to be a number of %s above 0", at, name,
                    key->unit);
    if (*figure > key->most)
        erg__put_format(why, " and up to %lld", (long long)key->most);
    return refuse_value(value, why);
}

static bool read_entry(erg_profile *profile, json_t *entry, erg_buffer *why)
{
    size_t at = profile->count;
    erg_measurement *into = &profile->measured[at];
    if (!json_is_object(entry)) {
        erg__put_format(why, "measurements[%zu] has to be an object", at);
        return refuse_value(entry, why);
    }
    if (!fold_keys(entry, why) || !read_figure(entry, at, &limit_key, &into->limit_w, why) ||
        !read_figure(entry, at, &energy_key, &into->energy_j, why) ||
        !read_figure(entry, at, &time_key, &into->elapsed_s, why))
        return false;
    for (size_t i = 0; i < at; i++) {
        if (profile->measured[i].limit_w == into->limit_w) {
            erg__put_format(why, "measurements[%zu] has the same limit as measurements[%zu]", at,
                            i);
            return false;
        }
    }
    profile->count++;
    return true;
}

static bool read_gpus(erg_profile *profile, const json_t *root, erg_buffer *why)
{
    const json_t *given = json_object_get(root, "gpu_count");
    double count = number_in(given);
    profile->gpus = json_array_size(json_object_get(root, "gpus"));
    if (!given || json_is_null(given))
        return true;
    if (count < 1 || count > MOST_GPUS || count != (double)(size_t)count) {
        erg__put(why, "gpu_count has to be a whole number from 1 up");
        return refuse_value(given, why);
    }
    profile->gpus = (size_t)count;
    return true;
}

static bool read_root(erg_profile *profile, const json_t *root, erg_buffer *why)
{
    const json_t *list = json_is_array(root) ? root : json_object_get(root, "measurements");
    size_t count = json_array_size(list);
    if (!list) {
        erg__put(why, "it has no \"measurements\" at its top level");
        return false;
    }
    if (count == 0 || count > ERG_MOST_LIMITS) {
        erg__put_format(why, "measurements has to be a list of 1 to %d objects", ERG_MOST_LIMITS);
        return refuse_value(list, why);
    }
    for (profile->count = 0; profile->count < count;)
        if (!read_entry(profile, json_array_get(list, profile->count), why))
            return false;
    const char *goal = json_string_value(json_object_get(root, "goal"));
    erg__copy_text(profile->goal, sizeof profile->goal, goal ? goal : "");
    const json_t *complete = json_object_get(root, "complete");
    if (complete && !json_is_boolean(complete) && !json_is_null(complete)) {
        erg__put(why, "complete has to be true or false");
        return refuse_value(complete, why);
    }
    profile->is_partial = json_is_false(complete);
    profile->has_notices = json_array_size(json_object_get(root, "notices")) > 0;
    return read_gpus(profile, root, why);
}

static json_t *load(const char *text, erg_buffer *why)
{
    json_error_t error;
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
    if (!root && text[strspn(text, " \t\n")] == '\0') {
        erg__put(why, "it is empty");
    } else if (!root && !*error.text) {
        erg__put(why, "out of memory");
    } else if (!root) {
        erg__put_format(why, "line %d, column %d: ", error.line, error.column);
        erg__put_visible(why, error.text, false);
    }
    return root;
}

bool erg__profile_parse(erg_profile *profile, const char *bytes, size_t length, erg_buffer *why)
{
    erg_buffer text = {0};
    json_t *root = NULL;
    if (!erg__put_decoded(&text, bytes, length) || text.failed)
        erg__put(why, text.failed ? "out of memory" : "it is not text");
    else
        root = load(erg__buffer_text(&text), why);
    bool fine = root && fold_keys(root, why) && read_root(profile, root, why);
    json_decref(root);
    erg__buffer_free(&text);
    return fine;
}

static void put_failure(erg_buffer *why, const char *verb, const char *path, const char *cause)
{
    erg__put_format(why, "cannot %s the profile ", verb);
    erg__put_visible(why, path, false);
    erg__put_format(why, ": %s", cause);
}

erg_status erg__profile_read(erg_profile *profile, const char *path, erg_buffer *why)
{
    erg_buffer bytes = {0}, cause = {0};
    erg_status status = erg__os_read_input(path, MOST_BYTES, &bytes, &cause);
    if (status == ERG_OK &&
        !erg__profile_parse(profile, erg__buffer_text(&bytes), bytes.length, &cause))
        status = ERG_INVALID;
    if (status != ERG_OK)
        put_failure(why, status == ERG_INVALID ? "use" : "read", path, erg__buffer_text(&cause));
    erg__buffer_free(&bytes);
    erg__buffer_free(&cause);
    return status;
}

static void put_profile(erg_buffer *out, const erg_profile *profile)
{
    erg__put_format(out, "{\n  \"gpu_count\": %zu,\n  \"measurements\": [", profile->gpus);
    for (size_t i = 0; i < profile->count; i++) {
        const erg_measurement *one = &profile->measured[i];
        erg__put(out, i ? ",\n    {\"power_limit\": " : "\n    {\"power_limit\": ");
        erg__put_decimal(out, one->limit_w, erg__rounded(one->limit_w * 1e3) % 1000 ? 3 : 0);
        erg__put(out, ", \"energy\": ");
        erg__put_decimal(out, one->energy_j, 6);
        erg__put(out, ", \"time\": ");
        erg__put_decimal(out, one->elapsed_s, 9);
        erg__put_char(out, '}');
    }
    erg__put(out, "\n  ]\n}\n");
}

static bool write_whole(const char *path, const erg_buffer *text, erg_buffer *cause)
{
    FILE *file = erg__os_fopen(path, "wb");
    bool fine = file && fwrite(text->data, 1, text->length, file) == text->length;
    if (file && fclose(file) != 0)
        fine = false;
    if (!fine)
        erg__put(cause, strerror(errno));
    return fine;
}

bool erg__profile_write(const erg_profile *profile, const char *path, erg_buffer *why)
{
    erg_buffer text = {0}, draft = {0}, cause = {0};
    put_profile(&text, profile);
    erg__put_format(&draft, "%s-new%llx-%d", path, (long long)erg__os_wall_ns(),
                    (int)uv_os_getpid());
    bool fine = !text.failed && !draft.failed && write_whole(draft.data, &text, &cause) &&
                erg__os_file_publish(draft.data, path, &cause);
    if (!draft.failed)
        erg__os_file_remove(draft.data);
    if (!fine)
        put_failure(why, "write", path, cause.length ? cause.data : "out of memory");
    erg__buffer_free(&text);
    erg__buffer_free(&draft);
    erg__buffer_free(&cause);
    return fine;
}

size_t erg__profile_least_gpus(const erg_profile *profile)
{
    /* A GPU can stay somewhat above a low limit, but hardly above its highest. */
    erg_measurement top = profile->measured[erg__baseline(profile->measured, profile->count)];
    double full_gpus = top.energy_j / top.elapsed_s / (1.1 * top.limit_w);
    return (size_t)erg__rounded_up(erg__smaller(erg__larger(full_gpus, 1), MOST_GPUS));
}
