#include "store/sqlite.h"

#include "core/value.h"

const erg_sqlite *erg__sqlite(erg_buffer *why)
{
#ifdef ERG_LINKS_SQLITE
#define ADDRESS(name) sqlite3_##name,
    static const erg_sqlite linked = {ERG_SQLITE_FUNCTIONS(ADDRESS)};
    (void)why;
    return &linked;
#else
#define NAME(name) "sqlite3_" #name,
    static const char *const files[] = {"libsqlite3.so.0", NULL};
    static const char *const names[] = {ERG_SQLITE_FUNCTIONS(NAME)};
    static erg_library library = {.title = "SQLite",
                                  .cure = "install libsqlite3-0 or sqlite-libs",
                                  .files = files,
                                  .names = names,
                                  .count = ERG_LENGTH(names)};
    return erg__library_functions(&library, why);
#endif
}
