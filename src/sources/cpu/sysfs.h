/* What Linux's sensors read of the CPUs in sysfs. */
#ifndef ERG_SOURCES_CPU_SYSFS_H
#define ERG_SOURCES_CPU_SYSFS_H

#include "core/buffer.h"

/* The first line of the file whose path the format gives. */
erg_status erg__sysfs_line(char *line, size_t size, const char *format, ...) ERG_PRINTF(3, 4);

/* The number of the package that holds this CPU. */
erg_value erg__sysfs_package_of(const char *sysfs, unsigned cpu);

/* 1 where each die has its own counter (Intel), 0 where all show the package's (AMD, Hygon). */
erg_value erg__sysfs_dies_are_metered(const char *sysfs);

#endif
