#include "net/frame_json.h"

#include "core/soundness.h"
#include "core/times.h"
#include "net/json_load.h"

#include <string.h>

#define LONGEST_S 1e6
enum { MOST_ROWS = 100000, LATEST_YEAR = 2200 };

typedef struct {
    erg_frame *frame;
    const erg_fields *expected;
    erg_buffer *why;
    erg_buffer list;
} reader;

/* The text is there for a view that does not expect this value ever to be missing. */
static erg_value missing(const erg_metric *metric, erg_status reason)
{
    return erg__holds_text(metric) ? (erg_value){.status = reason, .text = ""}
                                   : erg__missing(reason);
}

static erg_status reason_named(const json_t *word)
{
    if (!word)
        return ERG_NONE;
    for (erg_status status = ERG_UNSUPPORTED; status < ERG_INVALID; status++)
        if (json_is_string(word) && strcmp(json_string_value(word), erg_status_name(status)) == 0)
            return status;
    return ERG_FAILED;
}

static bool read_time(const char *text, erg_value *value)
{
    erg_stamp stamp;
    if (!text || !erg__parse_stamp(text, &stamp) || stamp.date != ERG_WHOLE_DATE ||
        !stamp.has_zone || stamp.year < 1970 || stamp.year > LATEST_YEAR)
        return false;
    int64_t ns = (erg__stamp_civil_s(&stamp) - stamp.offset_s) * ERG_NS_PER_S;
    const char *digit = strchr(text, '.');
    for (int64_t worth = ERG_NS_PER_S / 10; digit && *++digit >= '0' && *digit <= '9'; worth /= 10)
        ns += (*digit - '0') * worth;
    *value = erg__integer(ns);
    return true;
}

static bool read_list(reader *self, erg_type type, const json_t *items, erg_value *value)
{
    erg__buffer_clear(&self->list);
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        erg__put_repeat(&self->list, ';', i > 0);
        if (type == ERG_TYPE_NUMBERS && json_is_integer(item))
            erg__put_integer(&self->list, json_integer_value(item));
        else if (type == ERG_TYPE_WORDS && json_string_length(item) > 0)
            erg__put(&self->list, json_string_value(item));
        else if (type == ERG_TYPE_WORDS || !json_is_null(item))
            return false;
    }
    *value = erg__frame_text(self->frame, erg__buffer_text(&self->list));
    return json_is_array(items) && !self->list.failed;
}

static bool read_value(reader *self, erg_type type, const json_t *item, erg_value *value)
{
    switch (type) {
    case ERG_TYPE_INTEGER:
        *value = erg__integer(json_integer_value(item));
        return json_is_integer(item);
    case ERG_TYPE_REAL:
        *value = erg__real(json_number_value(item));
        return json_is_number(item);
    case ERG_TYPE_BOOL:
        *value = erg__integer(json_is_true(item));
        return json_is_boolean(item);
    case ERG_TYPE_TIME:
        return read_time(json_string_value(item), value);
    case ERG_TYPE_TEXT:
        *value = erg__frame_text(self->frame, json_is_string(item) ? json_string_value(item) : "");
        return json_is_string(item);
    default:
        return read_list(self, type, item, value);
    }
}

/* One odd value costs that value. */
static void read_row(reader *self, erg_table_id table, const json_t *object)
{
    erg_value *row = erg__frame_add_row(self->frame, table);
    const json_t *reasons = json_object_get(object, "missing");
    for (int id = 0; id < (int)erg__tables[table].width; id++) {
        const erg_metric *metric = erg__metric(table, id);
        const json_t *item = json_object_get(object, metric->key);
        if (!item)
            row[id] =
                missing(metric, self->expected->has[table][id] ? ERG_UNSUPPORTED : ERG_UNREAD);
        else if (json_is_null(item))
            row[id] = missing(metric, reason_named(json_object_get(reasons, metric->key)));
        else if (!read_value(self, metric->type, item, &row[id]) ||
                 !erg__is_possible(table, id, row[id]))
            row[id] = missing(metric, ERG_FAILED);
    }
}

static bool refuse(reader *self, erg_table_id table, const char *fault)
{
    erg__put_format(self->why, "its frame's '%s' %s", erg__tables[table].name, fault);
    return false;
}

static bool read_rows(reader *self, erg_table_id table, const json_t *rows)
{
    if (rows && !json_is_array(rows))
        return refuse(self, table, "is not a list");
    if (erg__rows(self->frame, table) + json_array_size(rows) > MOST_ROWS)
        return refuse(self, table, "has over 100,000 rows");
    for (size_t i = 0; i < json_array_size(rows); i++)
        read_row(self, table, json_array_get(rows, i));
    return true;
}

static bool read_table(reader *self, erg_table_id table, const json_t *root)
{
    const json_t *member = json_object_get(root, erg__tables[table].name);
    const json_t *gpus = json_object_get(root, erg__tables[ERG_GPUS].name);
    switch (erg__tables[table].shape) {
    case ERG_SHAPE_TOP:
        read_row(self, table, root);
        return true;
    case ERG_SHAPE_OBJECT:
        read_row(self, table, member);
        return true;
    case ERG_SHAPE_LIST:
        /* Without these a machine would look empty. */
        if (!member && (table == ERG_GPUS || table == ERG_PROCESSES))
            return refuse(self, table, "is not there");
        return read_rows(self, table, member);
    default:
        for (size_t i = 0; i < json_array_size(gpus); i++)
            if (!read_rows(self, table,
                           json_object_get(json_array_get(gpus, i), erg__tables[table].name)))
                return false;
        return true;
    }
}

static int64_t member_ns(const json_t *object, const char *key, int64_t otherwise_ns)
{
    double seconds = json_number_value(json_object_get(object, key));
    return seconds > 0 ? (int64_t)((seconds < LONGEST_S ? seconds : LONGEST_S) * 1e9)
                       : otherwise_ns;
}

/* Its age comes as a duration, so the two machines' clocks need not agree. */
static void read_timing(erg_frame *frame, const json_t *server, int64_t now_ns)
{
    frame->at_ns = now_ns - member_ns(server, "age_s", 0);
    frame->interval_ns = member_ns(server, "interval_s", ERG_NS_PER_S);
    frame->driver_broken = json_is_true(json_object_get(server, "driver_broken"));
}

static bool is_usable(const erg_frame *frame, erg_buffer *why)
{
    erg_buffer flaw = {0};
    bool fine = erg__frame_whole(frame) && erg__frame_is_sound(frame, &flaw);
    if (!erg__frame_whole(frame))
        erg__put(why, "out of memory");
    else if (!fine)
        erg__put_format(why, "its frame has %s", erg__buffer_text(&flaw));
    erg__buffer_free(&flaw);
    return fine;
}

bool erg__frame_from_json(erg_frame *frame, const char *text, size_t length, int64_t now_ns,
                          const erg_fields *expected, erg_buffer *why)
{
    json_error_t error;
    json_t *root = erg__json_load(text, length, 0, &error);
    const json_t *schema = json_object_get(root, "schema");
    bool fine = json_integer_value(schema) == 1;
    if (!root)
        erg__put_format(why, "its frame is not JSON: %s, at byte %d", error.text, error.position);
    else if (!json_is_integer(schema))
        erg__put(why, "what it sends is not an ergtop frame");
    else if (!fine)
        erg__put_format(why, "its frames have schema %lld, which needs a newer ergtop",
                        (long long)json_integer_value(schema));

    read_timing(frame, json_object_get(root, "server"), now_ns);
    reader self = {.frame = frame, .expected = expected, .why = why};
    for (int table = 0; fine && table < ERG_TABLE_COUNT; table++)
        fine = read_table(&self, table, root);
    fine = fine && is_usable(frame, why);
    erg__buffer_free(&self.list);
    json_decref(root);
    return fine;
}

void erg__put_refusal(erg_buffer *why, const erg_buffer *body)
{
    json_t *root = erg__json_load(erg__buffer_text(body), body->length, 0, NULL);
    const char *sentence = json_string_value(json_object_get(root, "error"));
    if (sentence)
        erg__put_format(why, ": %s", sentence);
    json_decref(root);
}
