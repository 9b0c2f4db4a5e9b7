#include "spelled_frame.h"

#include "testing.h"

#include <stdlib.h>
#include <string.h>

/* As strsep, which Windows lacks. */
static char *cut(char **rest, char separator)
{
    char *first = *rest, *end = first ? strchr(first, separator) : NULL;
    if (end)
        *end++ = '\0';
    *rest = end;
    return first;
}

static erg_value read_value(erg_frame *frame, const erg_metric *metric, const char *text)
{
    for (erg_status status = ERG_UNREAD; *text == '!' && status < ERG_INVALID; status++)
        if (strcmp(text + 1, erg_status_name(status)) == 0)
            return erg__missing(status);
    if (erg__holds_text(metric))
        return erg__frame_text(frame, text);
    if (metric->type == ERG_TYPE_REAL)
        return erg__real(strtod(text, NULL));
    return erg__integer(strtoll(text, NULL, 10));
}

static void add_row(erg_frame *frame, const char *spelled)
{
    char *copy = strdup(spelled), *rest = copy;
    int table = erg__table_named(cut(&rest, '|'));
    assert_true(table >= 0);
    erg_value *row = erg__frame_add_row(frame, table);
    for (int id = 0; id < (int)erg__tables[table].width; id++) {
        bool none = (table == ERG_PROCESSES && id == ERG_PROCESS_INSTANCE) ||
                    (table == ERG_NOTICES && id == ERG_NOTICE_GPU);
        row[id] = erg__missing(none ? ERG_NONE : ERG_UNSUPPORTED);
    }
    for (char *item; (item = cut(&rest, '|'));) {
        int id = erg__metric_named(table, cut(&item, '='));
        assert_true(id >= 0 && item);
        row[id] = read_value(frame, erg__metric(table, id), item ? item : "");
    }
    free(copy);
}

erg_frame *spell_frame(const char *const *rows)
{
    erg_frame_pool pool = {0};
    erg_frame *frame = erg__frame_take(&pool);
    erg__frame_pool_free(&pool);
    for (; *rows; rows++)
        add_row(frame, *rows);
    if (erg__rows(frame, ERG_FRAME) == 0)
        add_row(frame, "frame|time=1772373731250000000|simulated=0|elapsed_s=0");
    if (erg__rows(frame, ERG_HOST) == 0)
        add_row(frame, "host|name=node7");
    assert_true(erg__frame_whole(frame));
    return frame;
}

erg_fields spell_fields(const char *list)
{
    erg_fields fields = {0};
    erg_buffer why = {0};
    if (!erg__fields_parse(&fields, list, -1, &why))
        fail_msg("%s", erg__buffer_text(&why));
    erg__buffer_free(&why);
    return fields;
}
