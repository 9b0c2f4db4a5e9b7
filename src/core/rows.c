#include "core/rows.h"

static size_t count_before(const erg_frame *frame, erg_table_id table, int gpu_id, int64_t gpu)
{
    size_t low = 0, high = erg__rows(frame, table);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (erg__row(frame, table, middle)[gpu_id].integer < gpu)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static erg_rows rows_on(const erg_frame *frame, erg_table_id table, int gpu_id, int64_t gpu)
{
    erg_rows rows = {.first = count_before(frame, table, gpu_id, gpu)};
    rows.end = rows.first;
    /* Each is looked at, so that a file with another order cannot lend the GPU another's rows. */
    while (rows.end < erg__rows(frame, table) &&
           erg__row(frame, table, rows.end)[gpu_id].integer == gpu)
        rows.end++;
    return rows;
}

erg_rows erg__processes_on(const erg_frame *frame, int64_t gpu)
{
    return rows_on(frame, ERG_PROCESSES, ERG_PROCESS_GPU, gpu);
}

erg_rows erg__instances_on(const erg_frame *frame, int64_t gpu)
{
    return rows_on(frame, ERG_INSTANCES, ERG_INSTANCE_GPU, gpu);
}

const erg_value *erg__gpu_row(const erg_frame *frame, int64_t gpu)
{
    erg_rows rows = rows_on(frame, ERG_GPUS, ERG_GPU_INDEX, gpu);
    return rows.first < rows.end ? erg__row(frame, ERG_GPUS, rows.first) : NULL;
}
