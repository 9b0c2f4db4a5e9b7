/* An SQLite file of ours: opened by its format, and brought up to date. One thread uses it.
 *
 * A failure sticks: later calls do nothing, so a caller checks once, with erg__db_fine. */
#ifndef ERG_STORE_DB_H
#define ERG_STORE_DB_H

#include "os/file.h"
#include "store/sqlite.h"

typedef struct erg_db erg_db;

typedef struct {
    const char *noun;   /* "recording" */
    const char *writer; /* "recorder", if only one may write at a time; else NULL */
    int32_t application_id;

    /* steps[n] turns version n into n + 1, in a transaction; a new file has version 0. Steps are
     * only ever added. A reader changes nothing, so it meets every version: see `version` below. */
    void (*const *steps)(erg_db *db);
    int version;
} erg_db_format;

struct erg_db {
    const erg_sqlite *api;
    sqlite3 *handle;
    int version;
    int failure; /* SQLite's primary result code, or 0 */

    /* The rest is db.c's and db_open.c's. */
    const erg_db_format *format;
    erg_buffer path, cause;
    erg_file file;
    bool writes, has_log;
    int64_t steps_left, step_limit;
    struct erg_db_statement {
        uint64_t hash;
        char *sql;
        sqlite3_stmt *prepared;
    } * statements;
    size_t count, capacity;
};

/* Both return NULL with a sentence in `why` that names the file. One that is not of this format, or
 * is of a newer version, is left untouched. */
erg_db *erg__db_read(const erg_db_format *format, const char *path, erg_buffer *why);

/* Makes the file if there is none, whole or not at all. Others can read while it is written. */
erg_db *erg__db_write(const erg_db_format *format, const char *path, erg_readers readers,
                      erg_buffer *why);

void erg__db_close(erg_db *db);

/* Several statements, which are not kept. */
void erg__db_script(erg_db *db, const char *sql);

/* One statement, prepared once for each text and owned by the file. `types` has a letter for each
 * argument to bind: i (int64_t), d (double), s (borrowed text, or NULL). NULL after a failure. */
sqlite3_stmt *erg__db_query(erg_db *db, const char *sql, const char *types, ...);

/* The same for a statement that it has given before, or for NULL. */
sqlite3_stmt *erg__db_again(erg_db *db, sqlite3_stmt *statement);

/* Whether there is another row. Read to the end, or call api->reset: until then the statement
 * holds a view of the file, and the writer's log cannot be emptied. */
bool erg__db_next(erg_db *db, sqlite3_stmt *statement);

/* These run a statement to its end. The second gives its first value, unless that is NULL. */
void erg__db_run(erg_db *db, sqlite3_stmt *statement);
int64_t erg__db_integer(erg_db *db, sqlite3_stmt *statement, int64_t otherwise);

/* A column of the present row; "" for NULL. It lasts until the next row. */
const char *erg__db_text(erg_db *db, sqlite3_stmt *statement, int column);

/* Fails any statement that takes more of SQLite's steps, as an edited view may never end. */
void erg__db_limit(erg_db *db, int64_t steps);

/* Says that what was read makes no sense. */
void erg__db_damaged(erg_db *db, const char *format, ...) ERG_PRINTF(2, 3);
void erg__db_out_of_memory(erg_db *db);

/* If something has failed, appends a sentence that names the file and the cause. */
bool erg__db_fine(const erg_db *db, erg_buffer *why);

/* Rolls back what is under way, and forgets the failure. */
void erg__db_recover(erg_db *db);

/* Notes a result code of `api` that is a failure, and returns whether all is still well. */
bool erg__db_check(erg_db *db, int result);

#endif
