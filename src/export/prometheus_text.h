/* Prometheus's text format, version 0.0.4: the one writer that every set of metrics goes through.
 */
#ifndef ERG_EXPORT_PROMETHEUS_TEXT_H
#define ERG_EXPORT_PROMETHEUS_TEXT_H

#include "core/slice.h"
#include "core/text.h"

/* Zero it and set `out`. Keep it from one page to the next, and it allocates nothing more. */
typedef struct {
    erg_buffer *out;
    erg_buffer name;  /* of the family under way */
    erg_buffer extra; /* labels for the next series alone */

    /* The rest is prometheus_text.c's. */
    const char *type, *help, *more_help;
    erg_buffer labels;
    size_t *ends, rows, capacity;
} erg_exposition;

void erg__exposition_free(erg_exposition *self);

/* Begins a family, named by joining the parts, which end in NULL. It is written with its first
 * series, so an empty one leaves no trace. `more_help` may be NULL. */
void erg__family(erg_exposition *self, const char *type, const char *help, const char *more_help,
                 const char *const *parts);

#define ERG_PARTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each adds to the next series. An empty value is no label, and a long one is cut. */
void erg__label(erg_exposition *self, const char *name, const char *value);
void erg__label_integer(erg_exposition *self, const char *name, int64_t value);

/* The first of those in two steps: a value as it stands between the quotes, and its label. */
void erg__put_label_value(erg_buffer *out, const char *value);
void erg__label_escaped(erg_exposition *self, const char *name, const char *escaped);

/* A row's labels come in many families, so they are escaped once. `keep` takes those that were
 * just added as the next row's, counting from 0. */
void erg__forget_rows(erg_exposition *self);
void erg__keep_row(erg_exposition *self);
erg_slice erg__row_labels(const erg_exposition *self, size_t row);

#define ERG_NO_ROW SIZE_MAX

/* A series with that row's labels and those just added. Zeros after the point are left off. */
void erg__series(erg_exposition *self, size_t row, double value, int decimals);

#endif
