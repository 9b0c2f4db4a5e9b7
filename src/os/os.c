/* What os.h promises and both ports would do alike. */
#include "os/os.h"

erg_status erg__os_read_path(const char *path, char *text, size_t size, size_t *length)
{
    erg_file file;
    text[0] = '\0';
    erg_status status = erg__os_file_open(&file, path);
    if (status == ERG_OK)
        status = erg__os_file_read(&file, text, size, length);
    erg__os_file_close(&file);
    return status;
}
