/* The rows that belong to one GPU. A frame has them together, in the order of the GPUs. */
#ifndef ERG_CORE_ROWS_H
#define ERG_CORE_ROWS_H

#include "core/frame.h"

typedef struct {
    size_t first, end;
} erg_rows;

/* `gpu` is an index. */
erg_rows erg__processes_on(const erg_frame *frame, int64_t gpu);
erg_rows erg__instances_on(const erg_frame *frame, int64_t gpu);

/* Its own, or NULL if a filter has left it out. */
const erg_value *erg__gpu_row(const erg_frame *frame, int64_t gpu);

#endif
