#include "core/fields.h"

#include "core/parse.h"
#include "core/text.h"

#include <string.h>

void erg__fields_add(erg_fields *fields, erg_table_id table, int id)
{
    if (fields->has[table][id])
        return;
    fields->has[table][id] = true;
    fields->order[table][fields->count[table]++] = (uint8_t)id;
}

void erg__fields_join(erg_fields *fields, const erg_fields *more)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        for (size_t i = 0; i < more->count[table]; i++)
            erg__fields_add(fields, table, more->order[table][i]);
}

bool erg__fields_cover(const erg_fields *fields, const erg_fields *some)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        for (size_t i = 0; i < some->count[table]; i++)
            if (!fields->has[table][some->order[table][i]])
                return false;
    return true;
}

static void add_table(erg_fields *fields, erg_table_id table, bool slow_too)
{
    for (int id = 0; id < (int)erg__tables[table].width; id++)
        if (slow_too || erg__metric(table, id)->cadence != ERG_READ_NAMED)
            erg__fields_add(fields, table, id);
}

/* Asked for by name, a table that has only slow keys means those. */
static void add_named_table(erg_fields *fields, erg_table_id table, bool slow_too)
{
    add_table(fields, table, slow_too || erg__metric(table, 0)->cadence == ERG_READ_NAMED);
}

static void add_tables(erg_fields *fields, bool slow_too)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        add_table(fields, table, slow_too);
}

void erg__fields_add_defaults(erg_fields *fields)
{
    add_tables(fields, false);
}

static bool add_key(erg_fields *fields, erg_table_id table, const char *key)
{
    int id = erg__metric_named(table, key);
    if (id >= 0)
        erg__fields_add(fields, table, id);
    return id >= 0;
}

static bool add_bare_key(erg_fields *fields, const char *key)
{
    bool found = add_key(fields, ERG_HOST, key);
    found = add_key(fields, ERG_GPUS, key) || found;
    found = add_key(fields, ERG_PROCESSES, key) || found;
    for (int table = 0; table < ERG_TABLE_COUNT && !found; table++)
        found = add_key(fields, table, key);
    return found;
}

static void explain_key(const char *key, int scope, erg_buffer *why)
{
    erg_nearest nearest = {.word = key};
    int elsewhere = -1;
    for (int table = ERG_TABLE_COUNT - 1; table >= 0; table--) {
        if (erg__metric_named(table, key) >= 0)
            elsewhere = table;
        for (size_t id = 0; (scope < 0 || scope == table) && id < erg__tables[table].width; id++)
            erg__nearest_offer(&nearest, erg__tables[table].metrics[id].key);
    }
    erg__put(why, "there is no field '");
    erg__put_visible(why, key, false);
    erg__put_char(why, '\'');
    if (scope >= 0)
        erg__put_format(why, " in the table %s", erg__tables[scope].name);
    if (elsewhere >= 0)
        erg__put_format(why, "; the table %s has it", erg__tables[elsewhere].name);
    else if (nearest.close)
        erg__put_format(why, "; did you mean '%s'?", nearest.best);
}

static void explain_table(const char *name, erg_buffer *why)
{
    erg__put(why, "there is no table '");
    erg__put_visible(why, name, false);
    erg__put(why, "'; the tables are");
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        erg__put_format(why, "%s %s", table > 0 ? "," : "", erg__tables[table].name);
}

static bool add_item(erg_fields *fields, char *item, int scope, erg_buffer *why)
{
    char *dot = strchr(item, '.');
    if (dot) {
        *dot = '\0';
        scope = erg__table_named(item);
        if (scope < 0) {
            explain_table(item, why);
            return false;
        }
        item = dot + 1;
    }
    bool all = strcmp(item, "all") == 0;
    if (all || strcmp(item, "default") == 0) {
        if (dot)
            add_named_table(fields, scope, all);
        else
            add_tables(fields, all);
        return true;
    }
    if (scope >= 0 ? add_key(fields, scope, item) : add_bare_key(fields, item))
        return true;
    int table = erg__table_named(item);
    if (table >= 0) {
        add_named_table(fields, table, false);
        return true;
    }
    explain_key(item, scope, why);
    return false;
}

bool erg__fields_parse(erg_fields *fields, const char *list, int scope, erg_buffer *why)
{
    static const char separators[] = ", \t\r\n";
    bool any = *list == '+';
    if (any) {
        erg__fields_add_defaults(fields);
        list++;
    }
    for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
        char item[80];
        size_t length = strcspn(list, separators);
        erg__copy_text(item, length < sizeof item ? length + 1 : sizeof item, list);
        if (!add_item(fields, item, scope, why))
            return false;
        any = true;
        list += length;
    }
    if (!any)
        erg__put(why, "the list of fields is empty");
    return any;
}
