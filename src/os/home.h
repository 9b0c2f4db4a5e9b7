/* The user's own files. */
#ifndef ERG_OS_HOME_H
#define ERG_OS_HOME_H

#include "core/buffer.h"

/* Appends the usual path of the config file. False if the user has no such place. */
bool erg__os_put_config_path(erg_buffer *path);

/* The same as the docs spell it, which names nobody. */
const char *erg__os_config_place(void);

/* Appends what `path` means when it stands in `file`: "~" is the user's home, and a relative one
 * starts from that file's folder. */
void erg__os_put_path_from(erg_buffer *out, const char *file, const char *path);

bool erg__os_exists(const char *path);

#endif
