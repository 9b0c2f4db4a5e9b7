/* A choice in words, and sizes from them. */
#include "core/parse.h"
#include "core/slice.h"
#include "core/text.h"
#include "export/format.h"
#include "select/choice.h"

#include <string.h>

void erg__put_candidate(erg_buffer *out, const erg_candidate *candidate)
{
    erg__put(out, candidate->instance ? "MIG device " : "GPU ");
    erg__put_integer(out, candidate->gpu[ERG_GPU_INDEX].integer);
    if (candidate->instance) {
        erg__put_char(out, ':');
        erg__put_integer(out, candidate->instance[ERG_INSTANCE_INDEX].integer);
    }
}

static void put_separator(erg_buffer *out, size_t *count, const char *separator)
{
    if ((*count)++ > 0)
        erg__put_bytes(out, separator ? separator : "", separator ? strlen(separator) : 1);
}

/* A driver that started late has its GPUs after other vendors'. */
static int64_t place_among_its_kind(const erg_choice *choice, const erg_value *gpu)
{
    int64_t place = gpu[ERG_GPU_INDEX].integer;
    for (size_t i = 0; i < choice->count; i++)
        place -= choice->candidates[i].obstacle == ERG_OTHER_VENDOR &&
                 choice->candidates[i].gpu[ERG_GPU_INDEX].integer < gpu[ERG_GPU_INDEX].integer;
    return place;
}

/* CUDA has no index for a MIG device. */
void erg__put_chosen(erg_buffer *out, const erg_choice *choice, erg_spelling spelling,
                     const char *separator)
{
    for (size_t i = 0, count = 0; i < choice->count; i++) {
        const erg_candidate *candidate = &choice->candidates[i];
        erg_value indices = candidate->gpu[ERG_GPU_RUNTIME_INDICES];
        bool by_uuid = erg__known(indices) ? spelling == ERG_AS_UUIDS && !strchr(indices.text, ';')
                                           : spelling != ERG_AS_INDICES || candidate->instance;
        if (!candidate->chosen)
            continue;
        if (by_uuid && erg__known(candidate->uuid)) {
            put_separator(out, &count, separator);
            erg__put_visible(out, candidate->uuid.text, true);
        } else if (erg__known(indices)) {
            for (erg_slice rest = erg__slice(indices.text); rest.length > 0;) {
                erg_slice index = erg__slice_next(&rest, ';');
                put_separator(out, &count, separator);
                erg__put_bytes(out, index.text, index.length);
            }
        } else {
            put_separator(out, &count, separator);
            erg__put_integer(out, place_among_its_kind(choice, candidate->gpu));
        }
    }
}

static void put_unknown(erg_buffer *out, const char *what, erg_value value)
{
    erg__put_format(out, "does not tell its %s (%s)", what, erg_status_name(value.status));
}

static void put_limit(erg_buffer *out, erg_limit which, erg_value figure, int64_t limit)
{
    static const char *const names[ERG_LIMIT_COUNT] = {"free memory", "total memory", "utilization",
                                                       "memory utilization"};
    if (!erg__known(figure)) {
        put_unknown(out, names[which], figure);
    } else if (which == ERG_FREE_MEMORY || which == ERG_TOTAL_MEMORY) {
        /* Beside the limit itself, a rounded size could look like enough. */
        erg__put(out, "has ");
        erg__put_size(out, (double)figure.integer);
        erg__put_format(out, " of %s, which is ", names[which]);
        erg__put_size(out, (double)(limit - figure.integer));
        erg__put(out, " too little");
    } else {
        erg__put_format(out, "has a %s of %d%%, above %d%%", names[which], (int)figure.integer,
                        (int)limit);
    }
}

static void put_state(erg_buffer *out, erg_value state)
{
    if (!erg__known(state))
        put_unknown(out, "state", state);
    else if (strcmp(state.text, "denied") == 0)
        erg__put(out, "may not be read by this user (denied)");
    else
        erg__put_format(out, "is %s", state.text);
}

void erg__put_obstacle(erg_buffer *out, const erg_criteria *criteria,
                       const erg_candidate *candidate)
{
    static const char *const sentences[] = {
        [ERG_OTHER_VENDOR] = "is another vendor's (see --vendor)",
        [ERG_NOT_FOR_RUNTIME] = "is not among those that its runtime can use here",
        [ERG_NOT_INHERITED] = "is not among the inherited devices",
        [ERG_NO_INSTANCES] = "is in MIG mode, and shows no MIG device",
        [ERG_PROHIBITED] = "admits no process: its compute mode is prohibited",
        [ERG_EXCLUSIVELY_USED] = "is in use, and its compute mode admits only one process",
        [ERG_RESERVED] = "is reserved",
    };
    erg_obstacle obstacle = candidate->obstacle;
    erg_limit limit = candidate->limit;
    if (candidate->fault[0])
        erg__put_format(out, "%scannot be reserved: %s",
                        obstacle == ERG_QUALIFIES ? "qualifies, but " : "", candidate->fault);
    else if (obstacle == ERG_QUALIFIES)
        erg__put(out, candidate->instance && criteria->min_count > 1
                          ? "qualifies, but a MIG device is only ever chosen alone"
                          : "qualifies");
    else if (obstacle == ERG_OUT_OF_ORDER)
        put_state(out, candidate->gpu[ERG_GPU_STATE]);
    else if (obstacle == ERG_NO_UUID)
        put_unknown(out, "UUID", candidate->uuid);
    else if (obstacle == ERG_NO_INSTANCES && !erg__known(candidate->gpu[ERG_GPU_MIG_MODE]))
        put_unknown(out, "MIG mode", candidate->gpu[ERG_GPU_MIG_MODE]);
    else if (obstacle == ERG_BEYOND_LIMIT)
        put_limit(out, limit, candidate->figures[limit], criteria->limits[limit].integer);
    else
        erg__put(out, sentences[obstacle]);
}

/* Takes a lower-case letter off the front, in either case. */
static bool skip_letter(const char **text, char letter)
{
    bool found = (**text | 0x20) == letter;
    *text += found;
    return found;
}

bool erg__parse_size(const char *text, int64_t *bytes)
{
    static const char prefixes[] = "kmgtp";
    double size;
    text += strspn(text, " \t");
    text += *text == '+';
    if (!erg__scan_decimal(&text, &size))
        return false;
    text += strspn(text, " \t");
    size_t power = 0;
    for (size_t i = 0; power == 0 && prefixes[i]; i++)
        power = skip_letter(&text, prefixes[i]) ? i + 1 : 0;
    double base = power > 0 && skip_letter(&text, 'i') ? 1024 : 1000;
    skip_letter(&text, 'b');
    while (power-- > 0)
        size *= base;
    if (text[strspn(text, " \t")] != '\0' || size > 9e18)
        return false;
    *bytes = (int64_t)size;
    return true;
}
