/* Puts a frame's rows into the tables of layout.h. */
#ifndef ERG_STORE_WRITER_H
#define ERG_STORE_WRITER_H

#include "core/frame.h"
#include "report/keys.h"
#include "store/layout.h"

/* Zeroed is ready. */
typedef struct {
    struct erg_table_writer {
        erg_table_layout layout;
        erg_keys bases; /* by what must not change */
        int64_t since;  /* the frame at which they were last forgotten */
    } tables[ERG_TABLE_COUNT];
    erg_buffer text;
} erg_writer;

/* In a transaction. `number` and `clock_ms` are the frame's in the timeline. */
void erg__writer_add(erg_writer *writer, erg_db *db, const erg_frame *frame, int64_t number,
                     int64_t clock_ms);

/* Leaves it ready, which it must be made after a rollback. */
void erg__writer_free(erg_writer *writer);

#endif
