/* The public functions on watches. */
#include "monitor/watch.h"

#include <stdlib.h>
#include <string.h>

erg_status erg_watch_open(const char *subject, erg_watch **watch)
{
    if (watch)
        *watch = NULL;
    return subject && watch ? erg__watch_open(subject, watch) : ERG_INVALID;
}

void erg_watch_close(erg_watch *watch)
{
    free(watch);
}

erg_status erg_watch_number(erg_watch *watch, const char *key, double *value)
{
    if (!watch || !key || !value)
        return ERG_INVALID;
    erg_value found = erg__watch_number(watch, key);
    if (erg__known(found))
        *value = found.real;
    return found.status;
}

erg_status erg_watch_text(erg_watch *watch, const char *key, char *text, size_t size,
                          size_t *length)
{
    if (!watch || !key || (!text && size > 0))
        return ERG_INVALID;
    erg_buffer found = {0};
    erg_status status = erg__watch_text(watch, key, &found);
    if (status == ERG_OK && found.failed)
        status = ERG_FAILED;
    if (status == ERG_OK && size > 0) {
        size_t fitting = found.length < size ? found.length : size - 1;
        memcpy(text, erg__buffer_text(&found), fitting);
        text[fitting] = '\0';
    }
    if (status == ERG_OK && length)
        *length = found.length;
    erg__buffer_free(&found);
    return status;
}

erg_status erg_watch_signal(erg_watch *watch, const char *signal)
{
    return watch && signal ? erg__watch_signal(watch, signal) : ERG_INVALID;
}
