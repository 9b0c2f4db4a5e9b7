#include "sources/drm/sysfile.h"

#include "core/parse.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define ABSENT_NS (10 * ERG_NS_PER_S)

enum { PATH_BYTES = 4096 };

void erg__sysfile_name(erg_sysfile *self, const char *format, ...)
{
    char path[PATH_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    erg__sysfiles_free(self, 1);
    erg__put(&self->path, path);
}

void erg__sysfiles_free(erg_sysfile *files, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        erg__os_file_close(&files[i].file);
        erg__buffer_free(&files[i].path);
        files[i] = (erg_sysfile){0};
    }
}

erg_status erg__sysfile_read(erg_sysfile *self, char *text, size_t size, size_t *length)
{
    text[0] = '\0';
    *length = 0;
    if (self->path.failed)
        return ERG_FAILED;
    if (self->path.length == 0 ||
        (self->absent_until_ns && erg__os_monotonic_ns() < self->absent_until_ns))
        return ERG_UNSUPPORTED;
    erg_status status = self->file.open ? ERG_OK : erg__os_file_open(&self->file, self->path.data);
    if (status == ERG_OK)
        status = erg__os_file_read(&self->file, text, size, length);
    if (status == ERG_OK && *length == 0)
        status = ERG_FAILED;
    /* After a driver was bound anew, only a new descriptor works. */
    if (status != ERG_OK)
        erg__os_file_close(&self->file);
    self->absent_until_ns = status == ERG_UNSUPPORTED ? erg__os_monotonic_ns() + ABSENT_NS : 0;
    return status;
}

erg_value erg__sysfile_number(erg_sysfile *self, int64_t least, int64_t most)
{
    char text[32];
    size_t length;
    erg_status status = erg__sysfile_read(self, text, sizeof text, &length);
    if (status != ERG_OK)
        return erg__missing(status);
    const char *at = text + (text[0] == '-');
    uint64_t size;
    if (!erg__scan_unsigned(&at, &size) || size > INT64_MAX || at + (*at == '\n') != text + length)
        return erg__missing(ERG_FAILED);
    int64_t number = text[0] == '-' ? -(int64_t)size : (int64_t)size;
    return number >= least && number <= most ? erg__integer(number) : erg__missing(ERG_FAILED);
}

erg_value erg__divided(erg_value value, int64_t divisor)
{
    int64_t half = value.integer < 0 ? -divisor / 2 : divisor / 2;
    return erg__known(value) ? erg__integer((value.integer + half) / divisor) : value;
}

erg_value erg__sysfile_celsius(erg_sysfile *self)
{
    return erg__divided(erg__sysfile_number(self, -100000, 200000), 1000);
}

erg_value erg__sysfile_watts(erg_sysfile *self)
{
    erg_value microwatts = erg__sysfile_number(self, 0, INT64_C(4000000000));
    return erg__known(microwatts) ? erg__real((double)microwatts.integer / 1e6) : microwatts;
}

erg_value erg__sysfile_mhz(erg_sysfile *self)
{
    return erg__divided(erg__sysfile_number(self, 0, INT64_C(50000000000)), 1000000);
}

erg_value erg__either(erg_value first, erg_value second)
{
    return !erg__known(first) && (erg__known(second) || first.status == ERG_UNSUPPORTED) ? second
                                                                                         : first;
}

typedef struct {
    char folder[PATH_BYTES];
    const char *prefix;
    erg_sysfs_visitor *visit;
    void *context;
} walk;

static void visit_one(const char *name, void *context)
{
    const walk *self = context;
    char path[PATH_BYTES];
    if (strncmp(name, self->prefix, strlen(self->prefix)) == 0 &&
        snprintf(path, sizeof path, "%s/%s", self->folder, name) < (int)sizeof path)
        self->visit(path, name, self->context);
}

erg_status erg__sysfs_each(const char *folder, const char *subfolder, const char *prefix,
                           erg_sysfs_visitor *visit, void *context)
{
    walk self;
    self.prefix = prefix;
    self.visit = visit;
    self.context = context;
    if (snprintf(self.folder, sizeof self.folder, "%s/%s", folder, subfolder) >= PATH_BYTES)
        return ERG_FAILED;
    return erg__os_list(self.folder, visit_one, &self);
}
