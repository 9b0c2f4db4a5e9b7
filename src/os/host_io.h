#ifndef ERG_OS_HOST_IO_H
#define ERG_OS_HOST_IO_H

#include "core/host_io.h"

/* Replaces the items. Only local disks are asked, as a network's may never answer. */
void erg__os_read_host_io(erg_host_io *io);

#endif
