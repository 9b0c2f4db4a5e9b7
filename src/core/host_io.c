#include "core/host_io.h"

#include <stdlib.h>
#include <string.h>

void erg__host_io_add(erg_host_io *io, erg_io_kind kind, const char *name,
                      const uint64_t figures[4])
{
    for (size_t i = 0; i < io->count; i++)
        if (io->items[i].kind == kind && strcmp(io->names.data + io->items[i].name_at, name) == 0)
            return;
    erg_io_item item = {.kind = kind, .name_at = io->names.length};
    memcpy(item.figures, figures, sizeof item.figures);
    erg__put_bytes(&io->names, name, strlen(name) + 1);
    if (!io->names.failed && ERG_RESERVE(io->items, io->capacity, io->count + 1))
        io->items[io->count++] = item;
}

void erg__host_io_clear(erg_host_io *io)
{
    io->count = 0;
    erg__buffer_clear(&io->names);
}

void erg__host_io_free(erg_host_io *io)
{
    free(io->items);
    erg__buffer_free(&io->names);
    *io = (erg_host_io){0};
}
