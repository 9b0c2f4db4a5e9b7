/* SQLite's functions: from the system's library when first needed, or linked in by a pinned build.
 */
#ifndef ERG_STORE_SQLITE_H
#define ERG_STORE_SQLITE_H

#include "os/library.h"

#include <sqlite3.h>

/* clang-format off */
#define ERG_SQLITE_FUNCTIONS(F) \
    F(open_v2) F(close) F(exec) F(errmsg) F(extended_errcode) F(system_errno) F(busy_timeout) \
    F(prepare_v2) F(step) F(reset) F(finalize) F(last_insert_rowid) F(changes) \
    F(get_autocommit) F(progress_handler) F(db_filename) F(file_control) \
    F(bind_int64) F(bind_double) F(bind_text) F(bind_null) \
    F(column_count) F(column_name) F(column_type) F(column_int64) F(column_double) F(column_text)
/* clang-format on */

#define ERG_SQLITE_MEMBER(name) ERG_POINTER_TO(sqlite3_##name, name)
typedef struct {
    ERG_SQLITE_FUNCTIONS(ERG_SQLITE_MEMBER)
} erg_sqlite;

/* NULL, with the cause and cure in `why`, where the library cannot be had. */
const erg_sqlite *erg__sqlite(erg_buffer *why);

#endif
