/* A sensor's file in sysfs: opened when it is first read, and then kept open. */
#ifndef ERG_SOURCES_DRM_SYSFILE_H
#define ERG_SOURCES_DRM_SYSFILE_H

#include "core/buffer.h"
#include "os/os.h"

/* Zeroed has no name, and is unsupported. */
typedef struct {
    erg_buffer path;
    erg_file file;
    int64_t absent_until_ns;
} erg_sysfile;

void erg__sysfile_name(erg_sysfile *self, const char *format, ...) ERG_PRINTF(2, 3);
void erg__sysfiles_free(erg_sysfile *files, size_t count);

/* An empty file has failed. */
erg_status erg__sysfile_read(erg_sysfile *self, char *text, size_t size, size_t *length);

/* The file's one integer. Outside these bounds it is an impossible reading. */
erg_value erg__sysfile_number(erg_sysfile *self, int64_t least, int64_t most);

/* Figures in the units of hwmon, converted to ours. */
erg_value erg__sysfile_celsius(erg_sysfile *self);
erg_value erg__sysfile_watts(erg_sysfile *self);
erg_value erg__sysfile_mhz(erg_sysfile *self);

/* An integer over a divisor, to the nearest. */
erg_value erg__divided(erg_value value, int64_t divisor);

/* The first that is known; else the weightier reason. */
erg_value erg__either(erg_value first, erg_value second);

/* Visits each name in the folder that begins so, with its whole path. */
typedef void erg_sysfs_visitor(const char *path, const char *name, void *context);
erg_status erg__sysfs_each(const char *folder, const char *subfolder, const char *prefix,
                           erg_sysfs_visitor *visit, void *context);

#endif
