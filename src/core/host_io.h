/* The host's network interfaces and disks. No frame has them: they say nothing of GPUs, and are
 * read only because dashboards made for nvitop-exporter show them. */
#ifndef ERG_CORE_HOST_IO_H
#define ERG_CORE_HOST_IO_H

#include "core/buffer.h"

typedef enum { ERG_IO_MEMORY, ERG_IO_INTERFACE, ERG_IO_DISK, ERG_IO_MOUNT } erg_io_kind;

/* An item's figures, by its kind. All are bytes but the packets. */
enum { ERG_IO_UNUSED };
enum { ERG_IO_SENT, ERG_IO_RECEIVED, ERG_IO_PACKETS_SENT, ERG_IO_PACKETS_RECEIVED };
enum { ERG_IO_READ, ERG_IO_WRITTEN };
enum { ERG_IO_SIZE, ERG_IO_USED, ERG_IO_AVAILABLE };

typedef struct {
    erg_io_kind kind;
    size_t name_at; /* in `names` */
    uint64_t figures[4];
} erg_io_item;

/* Zeroed is empty. What cannot be read has no item. */
typedef struct {
    erg_io_item *items;
    size_t count, capacity;
    erg_buffer names;
} erg_host_io;

/* A second item of one kind and name is dropped. */
void erg__host_io_add(erg_host_io *io, erg_io_kind kind, const char *name,
                      const uint64_t figures[4]);
void erg__host_io_clear(erg_host_io *io);
void erg__host_io_free(erg_host_io *io);

#endif
