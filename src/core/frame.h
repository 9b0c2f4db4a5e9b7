/* A frame: one table of values for each table of metrics. It is built by one thread, and from the
 * moment it is shared it never changes. */
#ifndef ERG_CORE_FRAME_H
#define ERG_CORE_FRAME_H

#include "core/buffer.h"
#include "core/metrics.h"

#include <stdatomic.h>

struct erg_frame {
    uint64_t sequence;
    int64_t at_ns;       /* when it was sampled, on this machine's monotonic clock */
    int64_t interval_ns; /* how long after that the next one is due */
    bool driver_broken;  /* a driver is installed but will not start; a notice says why */

    /* The rest is frame.c's. */
    atomic_uint references;
    struct {
        erg_value *values;
        size_t rows, capacity;
    } tables[ERG_TABLE_COUNT];
    struct erg_text_block *blocks, *block;
    erg_buffer scratch;
    bool failed;
    erg_value spare_row[ERG_MAX_WIDTH];
};

/* The frame and host tables of a shared frame have exactly one row. */
static inline size_t erg__rows(const erg_frame *frame, erg_table_id table)
{
    return frame->tables[table].rows;
}

static inline const erg_value *erg__row(const erg_frame *frame, erg_table_id table, size_t row)
{
    return frame->tables[table].values + row * erg__tables[table].width;
}

/* Takes another reference, which erg_frame_release gives back. */
const erg_frame *erg__frame_retain(const erg_frame *frame);

/* Recycles the memory of frames that nobody reads any more. Zeroed is empty; one thread uses it. */
typedef struct {
    erg_frame *frames[4];
} erg_frame_pool;

/* An empty frame with one reference for the caller, or NULL if memory has run out. */
erg_frame *erg__frame_take(erg_frame_pool *pool);
void erg__frame_pool_free(erg_frame_pool *pool);

/* Building cannot fail step by step: ask erg__frame_whole at the end. A new row is all "not read",
 * and stays where it is until the next row is added to its table. */
erg_value *erg__frame_add_row(erg_frame *frame, erg_table_id table);
void erg__frame_expect_rows(erg_frame *frame, erg_table_id table, size_t rows);

static inline erg_value *erg__edit_row(erg_frame *frame, erg_table_id table, size_t row)
{
    return frame->tables[table].values + row * erg__tables[table].width;
}

/* Adds a copy of `values`, with its own copy of their texts. */
erg_value *erg__frame_copy_row(erg_frame *frame, erg_table_id table, const erg_value *values);

/* A copy that lives as long as the frame, made valid UTF-8. */
erg_value erg__frame_text(erg_frame *frame, const char *text);

/* `gpu` is an index, or -1. */
void erg__frame_add_notice(erg_frame *frame, const char *source, erg_status status, int gpu,
                           const char *format, ...) ERG_PRINTF(5, 6);

static inline bool erg__frame_whole(const erg_frame *frame)
{
    return !frame->failed;
}

#endif
