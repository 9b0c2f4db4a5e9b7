#include "os/library.h"

#include "os/os.h"

#include <stdatomic.h>
#include <stdlib.h>

static bool open_best(const erg_library *library, uv_lib_t *handle, erg_buffer *why)
{
    char words[512], failure[sizeof words];
    bool damaged = false;
    for (const char *const *file = library->files; *file; file++) {
        erg_status status =
            erg__os_library_open(*file, handle, damaged ? words : failure, sizeof words);
        if (status == ERG_OK)
            return true;
        damaged |= status != ERG_UNSUPPORTED;
    }
    if (damaged)
        erg__put_format(why, "%s does not load: %s", library->title, failure);
    else
        erg__put_format(why, "%s is not installed (no %s); %s", library->title, library->files[0],
                        library->cure);
    return false;
}

static void **resolve(const erg_library *library, uv_lib_t *handle, erg_buffer *why)
{
    void **table = calloc(library->count, sizeof *table);
    if (!table)
        erg__put(why, "out of memory");
    for (size_t i = 0; table && i < library->count; i++) {
        if (uv_dlsym(handle, library->names[i], &table[i]) == 0)
            continue;
        erg__put_format(why, "the installed %s is too old: it lacks %s", library->title,
                        library->names[i]);
        free(table);
        return NULL;
    }
    return table;
}

/* Takes no lock, which a forked child could inherit. Of two threads that race, one's work is lost.
 */
const void *erg__library_functions(erg_library *library, erg_buffer *why)
{
    void *known = atomic_load(&library->table);
    uv_lib_t handle;
    if (known || !open_best(library, &handle, why))
        return known;
    void **table = resolve(library, &handle, why);
    if (table && atomic_compare_exchange_strong(&library->table, &known, (void *)table))
        return table;
    free(table);
    uv_dlclose(&handle);
    return known;
}
