#include "sources/cpu/sysfs.h"

#include "core/parse.h"
#include "os/os.h"
#include "sources/cpu/sensor.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

erg_status erg__sysfs_line(char *line, size_t size, const char *format, ...)
{
    char path[4096];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    line[0] = '\0';
    if (length < 0 || (size_t)length >= sizeof path)
        return ERG_FAILED;
    erg_status status = erg__os_read_path(path, line, size, NULL);
    line[strcspn(line, "\n")] = '\0';
    return status;
}

erg_value erg__sysfs_package_of(const char *sysfs, unsigned cpu)
{
    char line[32];
    uint64_t package;
    erg_status status = erg__sysfs_line(
        line, sizeof line, "%s/devices/system/cpu/cpu%u/topology/physical_package_id", sysfs, cpu);
    if (status != ERG_OK)
        return erg__missing(status);
    /* Firmware that does not say gives -1. */
    return erg__parse_unsigned(line, &package) && package <= ERG_LARGEST_PACKAGE
               ? erg__integer((int64_t)package)
               : erg__missing(ERG_UNSUPPORTED);
}

erg_value erg__sysfs_dies_are_metered(const char *sysfs)
{
    char line[32];
    erg__sysfs_line(line, sizeof line, "%s/devices/system/cpu/modalias", sysfs);
    if (strstr(line, "x86,ven0000"))
        return erg__integer(1);
    if (strstr(line, "x86,ven0002") || strstr(line, "x86,ven0009"))
        return erg__integer(0);
    return erg__missing(ERG_UNSUPPORTED);
}
