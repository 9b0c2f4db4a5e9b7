/* The ids and descriptions that metric_table.h expands to. */
#ifndef ERG_CORE_METRICS_H
#define ERG_CORE_METRICS_H

#include "core/metric_table.h"
#include "core/value.h"

typedef enum {
    ERG_TYPE_INTEGER, /* .integer */
    ERG_TYPE_REAL,    /* .real, always finite */
    ERG_TYPE_BOOL,    /* .integer, 0 or 1 */
    ERG_TYPE_TIME,    /* .integer, nanoseconds since 1970 */
    ERG_TYPE_TEXT,    /* .text */
    ERG_TYPE_WORDS,   /* .text, words joined with ';'; "" is the empty list */
    ERG_TYPE_NUMBERS, /* .text, integers joined with ';'; an empty item is unknown */
} erg_type;

typedef enum {
    ERG_UNIT_PLAIN,
    ERG_UNIT_PERCENT,
    ERG_UNIT_BYTES,
    ERG_UNIT_BYTES_PER_S,
    ERG_UNIT_CELSIUS,
    ERG_UNIT_MHZ,
    ERG_UNIT_WATTS,
    ERG_UNIT_JOULES,
    ERG_UNIT_SECONDS,
    ERG_UNIT_MONEY,
    ERG_UNIT_GRAMS,
    ERG_UNIT_GRAMS_PER_KWH,
} erg_unit;

typedef enum {
    ERG_READ_ALWAYS, /* for every frame: the model needs it, or it costs nothing more */
    ERG_READ_ONCE,   /* a constant, read when a view first wants it */
    ERG_READ_WANTED, /* for every frame, while a view wants it */
    ERG_READ_NAMED,  /* likewise, but slow, so no default includes it */
} erg_cadence;

typedef struct {
    const char *key, *heading, *help;
    erg_type type;
    erg_unit unit;
    erg_cadence cadence;
} erg_metric;

typedef enum { ERG_SHAPE_TOP, ERG_SHAPE_OBJECT, ERG_SHAPE_LIST, ERG_SHAPE_NESTED } erg_shape;

typedef struct {
    const char *name, *help;
    erg_shape shape;
    const erg_metric *metrics;
    size_t width;
} erg_table;

/* A metric's id is its position in a row: row[ERG_GPU_POWER]. A row has ERG_GPUS_WIDTH values. */
#define ERG_AS_METRIC_ID(id, ...) ERG_##id,
#define ERG_AS_METRIC_IDS(id, name, rows, ...) enum { rows(ERG_AS_METRIC_ID) ERG_##id##_WIDTH };
ERG_TABLES(ERG_AS_METRIC_IDS)

#define ERG_AS_TABLE_ID(id, ...) ERG_##id,
typedef enum { ERG_TABLES(ERG_AS_TABLE_ID) ERG_TABLE_COUNT } erg_table_id;

enum { ERG_MAX_WIDTH = ERG_GPUS_WIDTH };

extern const erg_table erg__tables[ERG_TABLE_COUNT];

/* Both give -1 for a name that is not there. */
int erg__table_named(const char *name);
int erg__metric_named(erg_table_id table, const char *key);

static inline const erg_metric *erg__metric(erg_table_id table, int id)
{
    return &erg__tables[table].metrics[id];
}

static inline bool erg__holds_text(const erg_metric *metric)
{
    return metric->type >= ERG_TYPE_TEXT;
}

/* A known value of a metric that does not hold text. */
static inline double erg__as_real(const erg_metric *metric, erg_value value)
{
    return metric->type == ERG_TYPE_REAL ? value.real : (double)value.integer;
}

/* Orders two known values of one metric, as strcmp does. */
int erg__compare(const erg_metric *metric, erg_value a, erg_value b);

#endif
