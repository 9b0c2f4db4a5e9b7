/* A choice of metrics, in order: what a view shows, and so what the monitor has to read. */
#ifndef ERG_CORE_FIELDS_H
#define ERG_CORE_FIELDS_H

#include "core/buffer.h"
#include "core/metrics.h"

/* Zeroed is empty. */
typedef struct {
    uint8_t count[ERG_TABLE_COUNT];
    uint8_t order[ERG_TABLE_COUNT][ERG_MAX_WIDTH];
    bool has[ERG_TABLE_COUNT][ERG_MAX_WIDTH];
} erg_fields;

void erg__fields_add(erg_fields *fields, erg_table_id table, int id);

/* Adds all of `more`, and tells whether `fields` has all of `some`. */
void erg__fields_join(erg_fields *fields, const erg_fields *more);
bool erg__fields_cover(const erg_fields *fields, const erg_fields *some);

/* Adds every metric that is not slow to read. */
void erg__fields_add_defaults(erg_fields *fields);

/* Adds a comma-separated list. An item is `key`, `table.key`, a table's name (for its default
 * keys), `default` or `all`; a leading '+' stands for "default,". A bare key is looked up in
 * `scope`, or if that is -1, in each of host, gpus and processes that has it, and failing those in
 * the other tables. On a mistake it returns false and explains in `why`. */
bool erg__fields_parse(erg_fields *fields, const char *list, int scope, erg_buffer *why);

#endif
