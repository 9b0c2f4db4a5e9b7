#include "cli/groups.h"

#include "core/parse.h"
#include "export/json.h"

#include <string.h>

enum { ONCE, JSON, CSV, FRAMES, FOLLOW, FIELDS, TABLE, COUNT };
_Static_assert((int)COUNT <= (int)ERG_GROUP_SIZE, "raise ERG_GROUP_SIZE");

static const erg_flag flag_table[COUNT] = {
    [ONCE] = {{"--once", "-1"}, .help = "print one table and exit", .by_prefix = true},
    [JSON] = {{"--json"}, .help = "print a frame as one line of JSON"},
    [CSV] = {{"--csv"}, .help = "print one table of a frame as CSV (default: gpus)"},
    [FRAMES] = {{"--count"}, ERG_TAKES_ONE, "N", .help = "print N frames"},
    [FOLLOW] = {{"--follow"}, .help = "print frames until stopped"},
    [FIELDS] = {{"--fields"},
                ERG_TAKES_ONE,
                "KEY,...",
                .help = "these fields, in this order: key or table.key;\n"
                        "+KEY adds to the usual ones; 'all' gives every one"},
    [TABLE] = {{"--table"},
               ERG_TAKES_ONE,
               "TABLE",
               .help = "this table alone, such as gpus, processes or host"},
};

erg_flag_group erg__output_group(erg_group_flags *flags)
{
    return (erg_flag_group){"Printing", flag_table, COUNT, flags->given};
}

static bool read_count(const erg_given *given, uint64_t *count, erg_buffer *why)
{
    *count = given[FOLLOW].name ? UINT64_MAX : 1;
    if (given[FRAMES].name && (!erg__parse_unsigned(given[FRAMES].values[0], count) || *count == 0))
        return erg__flag_refuse(&given[FRAMES], "a whole number from 1 up", given[FRAMES].values[0],
                                why);
    return true;
}

/* Leaves -1 if the flag was not given. */
static bool read_table(const erg_given *flag, int *table, erg_buffer *why)
{
    *table = flag->name ? erg__table_named(flag->values[0]) : -1;
    if (!flag->name || *table >= 0)
        return true;
    erg__put_format(why, "%s takes", flag->name);
    for (int each = 0; each < ERG_TABLE_COUNT; each++)
        erg__put_format(why, "%s %s",
                        each + 1 == ERG_TABLE_COUNT ? " or"
                        : each > 0                  ? ","
                                                    : "",
                        erg__tables[each].name);
    erg__put(why, ", not ");
    erg__put_quoted(why, flag->values[0]);
    return false;
}

static bool parse_fields(const char *list, int scope, erg_fields *fields, erg_buffer *why)
{
    *fields = (erg_fields){0};
    erg__buffer_clear(why);
    erg__put(why, "--fields: ");
    if (!erg__fields_parse(fields, list, scope, why))
        return false;
    erg__buffer_clear(why);
    return true;
}

/* "all", "default" and "+" fill every table but those that must be named, and are welcome. A key of
 * another table would be lost without a word. */
static bool keep_to_table(erg_fields *fields, erg_table_id table, erg_buffer *why)
{
    int filled = 0, stray = -1;
    for (int other = 0; other < ERG_TABLE_COUNT; other++) {
        filled += fields->count[other] > 0 || erg__metric(other, 0)->cadence == ERG_READ_NAMED;
        stray = other != (int)table && fields->count[other] > 0 ? other : stray;
    }
    if (stray >= 0 && filled < ERG_TABLE_COUNT) {
        erg__put_format(why, "--fields names the table %s, but %s is printed; see --table",
                        erg__tables[stray].name, erg__tables[table].name);
        return false;
    }
    erg_fields kept = {0};
    /* The tree is no part of the default, and has only slow keys. */
    for (size_t id = 0; fields->count[table] == 0 && id < erg__tables[table].width; id++)
        erg__fields_add(&kept, table, (int)id);
    for (size_t i = 0; i < fields->count[table]; i++)
        erg__fields_add(&kept, table, fields->order[table][i]);
    *fields = kept;
    return true;
}

static bool read_fields(const char *list, int table, erg_fields *fields, erg_buffer *why)
{
    return parse_fields(list ? list : "default", table, fields, why) &&
           (table < 0 || keep_to_table(fields, table, why));
}

static bool has_layout(int table)
{
    return table == ERG_HOST || table == ERG_GPUS || table == ERG_PROCESSES;
}

static bool read_page(const char *list, int table, erg_page *page, erg_buffer *why)
{
    if (table >= 0 && !has_layout(table))
        return read_fields(list, table, &page->fields, why);
    bool usual = !list || *list == '+';
    for (int each = 0; each < ERG_TABLE_COUNT; each++)
        page->usual[each] = usual && has_layout(each) && (table < 0 || table == each);
    if (!list)
        return true;
    /* Someone who asks for "index,name" does not mean the name of the host as well. */
    list += usual;
    return (table < 0 && (parse_fields(list, ERG_GPUS, &page->fields, why) ||
                          parse_fields(list, ERG_PROCESSES, &page->fields, why))) ||
           read_fields(list, table, &page->fields, why);
}

bool erg__output_read(const erg_group_flags *flags, erg_output *output, erg_buffer *why)
{
    static const int clashes[][2] = {{JSON, CSV}, {ONCE, FRAMES}, {ONCE, FOLLOW}, {FRAMES, FOLLOW}};
    const erg_given *given = flags->given;
    for (size_t i = 0; i < ERG_LENGTH(clashes); i++)
        if (given[clashes[i][0]].name && given[clashes[i][1]].name)
            return erg__flags_conflict(&given[clashes[i][0]], &given[clashes[i][1]], why);

    *output = (erg_output){.format = given[JSON].name  ? ERG_FORMAT_JSON
                                     : given[CSV].name ? ERG_FORMAT_CSV
                                                       : ERG_FORMAT_PAGE};
    for (int flag = 0; flag < COUNT && !output->asked; flag++)
        output->asked = given[flag].name ? &given[flag] : NULL;
    output->is_counted = given[ONCE].name || given[FRAMES].name || given[FOLLOW].name;
    int table;
    if (!read_count(given, &output->count, why) || !read_table(&given[TABLE], &table, why))
        return false;

    const char *list = given[FIELDS].name ? given[FIELDS].values[0] : NULL;
    if (output->format == ERG_FORMAT_PAGE)
        return read_page(list, table, &output->page, why);
    if (output->format == ERG_FORMAT_CSV)
        output->table = table = table < 0 ? ERG_GPUS : table;
    /* The time comes first in any case, and people rightly expect to be able to name it. */
    if (list && strncmp(list, "time,", strlen("time,")) == 0)
        list += strlen("time,");
    if (!read_fields(list, table, &output->page.fields, why))
        return false;
    if (output->format == ERG_FORMAT_JSON)
        erg__json_fields(&output->page.fields);
    return true;
}

void erg__output_fields(const erg_output *output, erg_fields *fields)
{
    erg__page_fields(&output->page, fields);
}
