/* The file that `ergtop record` writes. docs/record.md describes its tables. */
#ifndef ERG_STORE_RECORDING_H
#define ERG_STORE_RECORDING_H

#include "store/db.h"

#define ERG_MOST_FRAMES (INT64_C(1) << 40)

extern const erg_db_format erg__recording_format;

/* To read, also while it is written. NULL with the cause in `why`; close it with erg__db_close. */
erg_db *erg__recording_open(const char *path, erg_buffer *why);

/* Times are kept as JSON has them, which sorts as text: 2026-03-01T14:02:11.250Z. */
typedef struct {
    char text[sizeof "2026-03-01T14:02:11.250Z"];
} erg_time_text;

erg_time_text erg__time_text(int64_t wall_ns);
bool erg__time_of_text(const char *text, int64_t *wall_ns);

#endif
