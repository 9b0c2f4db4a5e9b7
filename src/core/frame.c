#include "core/frame.h"

#include "core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Texts live in blocks that never move, so rows can point into them while the frame grows. */
struct erg_text_block {
    struct erg_text_block *next;
    size_t used, size;
    char bytes[];
};

enum { BLOCK_BYTES = 16000 };

const erg_frame *erg__frame_retain(const erg_frame *frame)
{
    atomic_fetch_add(&((erg_frame *)frame)->references, 1);
    return frame;
}

void erg_frame_release(const erg_frame *frame)
{
    erg_frame *owned = (erg_frame *)frame;
    if (!owned || atomic_fetch_sub(&owned->references, 1) > 1)
        return;
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        free(owned->tables[table].values);
    while (owned->blocks) {
        struct erg_text_block *next = owned->blocks->next;
        free(owned->blocks);
        owned->blocks = next;
    }
    erg__buffer_free(&owned->scratch);
    free(owned);
}

static void empty(erg_frame *frame)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        frame->tables[table].rows = 0;
    for (struct erg_text_block *block = frame->blocks; block; block = block->next)
        block->used = 0;
    frame->block = frame->blocks;
    frame->failed = frame->driver_broken = false;
}

erg_frame *erg__frame_take(erg_frame_pool *pool)
{
    erg_frame **vacancy = NULL;
    for (size_t i = 0; i < ERG_LENGTH(pool->frames); i++) {
        erg_frame *frame = pool->frames[i];
        if (!frame) {
            vacancy = &pool->frames[i];
        } else if (atomic_load(&frame->references) == 1) {
            empty(frame);
            erg__frame_retain(frame);
            return frame;
        }
    }
    erg_frame *frame = calloc(1, sizeof *frame);
    if (!frame)
        return NULL;
    atomic_init(&frame->references, vacancy ? 2 : 1);
    if (vacancy)
        *vacancy = frame;
    return frame;
}

void erg__frame_pool_free(erg_frame_pool *pool)
{
    for (size_t i = 0; i < ERG_LENGTH(pool->frames); i++)
        erg_frame_release(pool->frames[i]);
    *pool = (erg_frame_pool){0};
}

void erg__frame_expect_rows(erg_frame *frame, erg_table_id table, size_t rows)
{
    if (!erg__reserve(&frame->tables[table].values, &frame->tables[table].capacity, rows,
                      erg__tables[table].width * sizeof(erg_value)))
        frame->failed = true;
}

erg_value *erg__frame_add_row(erg_frame *frame, erg_table_id table)
{
    size_t width = erg__tables[table].width;
    erg__frame_expect_rows(frame, table, frame->tables[table].rows + 1);
    erg_value *row = frame->spare_row;
    if (!frame->failed)
        row = frame->tables[table].values + frame->tables[table].rows++ * width;
    memset(row, 0, width * sizeof *row);
    return row;
}

erg_value *erg__frame_copy_row(erg_frame *frame, erg_table_id table, const erg_value *values)
{
    erg_value *row = erg__frame_add_row(frame, table);
    for (int id = 0; id < (int)erg__tables[table].width; id++) {
        bool has_text = erg__known(values[id]) && erg__holds_text(erg__metric(table, id));
        row[id] = has_text ? erg__frame_text(frame, values[id].text) : values[id];
    }
    return row;
}

static char *allocate_text(erg_frame *frame, size_t size)
{
    struct erg_text_block **link = frame->block ? &frame->block : &frame->blocks;
    while (*link && (*link)->size - (*link)->used < size)
        link = &(*link)->next;
    if (!*link) {
        size_t room = size > BLOCK_BYTES ? size * 2 : BLOCK_BYTES;
        *link = malloc(sizeof **link + room);
        if (!*link)
            return NULL;
        **link = (struct erg_text_block){.size = room};
    }
    frame->block = *link;
    frame->block->used += size;
    return frame->block->bytes + frame->block->used - size;
}

erg_value erg__frame_text(erg_frame *frame, const char *text)
{
    if (!erg__is_valid(text)) {
        erg__buffer_clear(&frame->scratch);
        erg__put_valid(&frame->scratch, text);
        frame->failed = frame->failed || frame->scratch.failed;
        text = erg__buffer_text(&frame->scratch);
    }
    size_t size = strlen(text) + 1;
    char *copy = allocate_text(frame, size);
    if (!copy) {
        frame->failed = true;
        return erg__missing(ERG_FAILED);
    }
    return erg__text(memcpy(copy, text, size));
}

void erg__frame_add_notice(erg_frame *frame, const char *source, erg_status status, int gpu,
                           const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    const erg_value notice[ERG_NOTICES_WIDTH] = {
        [ERG_NOTICE_SOURCE] = erg__text(source),
        [ERG_NOTICE_STATUS] = erg__text(erg_status_name(status)),
        [ERG_NOTICE_GPU] = gpu < 0 ? erg__missing(ERG_NONE) : erg__integer(gpu),
        [ERG_NOTICE_MESSAGE] = erg__text(message),
    };
    erg__frame_copy_row(frame, ERG_NOTICES, notice);
}
