/* Statements, and failures in words. */
#include "store/db.h"

#include "core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* After a failed commit, only the log or the file itself knows it. 0 if nothing does. */
static int native_error(erg_db *db)
{
    int error = db->api->system_errno(db->handle);
    sqlite3_file *log = NULL;
    if (error != 0 || db->api->file_control(db->handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log))
        return error;
    if (log && log->pMethods)
        log->pMethods->xFileControl(log, SQLITE_FCNTL_LAST_ERRNO, &error);
    if (error == 0)
        db->api->file_control(db->handle, "main", SQLITE_FCNTL_LAST_ERRNO, &error);
    return error;
}

static void put_cause(erg_db *db, int code)
{
    const char *words = db->api->errmsg(db->handle);
    erg_buffer *cause = &db->cause;
    if (code == SQLITE_FULL) {
        erg__put(cause, "the disk is full");
    } else if (code == SQLITE_BUSY || code == SQLITE_LOCKED) {
        erg__put(cause, "another program has it locked");
    } else if (code == SQLITE_INTERRUPT) {
        erg__put(cause, "it is damaged or was edited (a query does not end)");
    } else if (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) {
        int error = code == SQLITE_IOERR ? native_error(db) : db->api->system_errno(db->handle);
        if (error != 0)
            erg__os_put_error(cause, error);
        else
            erg__put(cause, words);
    } else if (db->api->extended_errcode(db->handle) == SQLITE_READONLY_DIRECTORY) {
        erg__put(cause, "SQLite needs two more files beside it, and the folder is not writable");
    } else if (code == SQLITE_NOMEM || code == SQLITE_READONLY || code == SQLITE_PERM) {
        erg__put(cause, words);
    } else {
        erg__put_format(cause, "it is damaged or was edited (%s)", words);
    }
}

bool erg__db_check(erg_db *db, int result)
{
    int code = result & 0xff;
    if (!db->failure && code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE) {
        db->failure = code;
        put_cause(db, code);
    }
    return !db->failure;
}

void erg__db_damaged(erg_db *db, const char *format, ...)
{
    if (db->failure)
        return;
    char detail[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    db->failure = SQLITE_CORRUPT;
    erg__put_format(&db->cause, "it is damaged or was edited (%s)", detail);
}

void erg__db_out_of_memory(erg_db *db)
{
    if (db->failure)
        return;
    db->failure = SQLITE_NOMEM;
    erg__put(&db->cause, "out of memory");
}

bool erg__db_fine(const erg_db *db, erg_buffer *why)
{
    if (db->failure)
        erg__put_format(why, "cannot %s %s: %s", db->writes ? "write to" : "read",
                        erg__buffer_text(&db->path), erg__buffer_text(&db->cause));
    return !db->failure;
}

void erg__db_recover(erg_db *db)
{
    for (size_t i = 0; i < db->count; i++)
        db->api->reset(db->statements[i].prepared);
    if (!db->api->get_autocommit(db->handle))
        db->api->exec(db->handle, "ROLLBACK", NULL, NULL, NULL);
    db->failure = 0;
    erg__buffer_clear(&db->cause);
}

enum { STEPS_PER_CHECK = 10000 };

static int is_spent(void *context)
{
    erg_db *db = context;
    db->steps_left -= STEPS_PER_CHECK;
    return db->steps_left < 0;
}

void erg__db_limit(erg_db *db, int64_t steps)
{
    db->steps_left = db->step_limit = steps;
    db->api->progress_handler(db->handle, STEPS_PER_CHECK, is_spent, db);
}

void erg__db_script(erg_db *db, const char *sql)
{
    db->steps_left = db->step_limit;
    if (!db->failure)
        erg__db_check(db, db->api->exec(db->handle, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepared(erg_db *db, const char *sql)
{
    size_t size = strlen(sql) + 1;
    uint64_t hash = erg__hash(0, sql, size);
    for (size_t i = 0; i < db->count; i++)
        if (db->statements[i].hash == hash && strcmp(db->statements[i].sql, sql) == 0)
            return db->statements[i].prepared;

    sqlite3_stmt *statement = NULL;
    char *copy = malloc(size);
    if (!copy || !ERG_RESERVE(db->statements, db->capacity, db->count + 1))
        erg__db_out_of_memory(db);
    else if (erg__db_check(db, db->api->prepare_v2(db->handle, sql, -1, &statement, NULL))) {
        db->statements[db->count++] =
            (struct erg_db_statement){hash, memcpy(copy, sql, size), statement};
        return statement;
    }
    free(copy);
    return NULL;
}

sqlite3_stmt *erg__db_again(erg_db *db, sqlite3_stmt *statement)
{
    db->steps_left = db->step_limit;
    db->api->reset(statement);
    return db->failure ? NULL : statement;
}

sqlite3_stmt *erg__db_query(erg_db *db, const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = erg__db_again(db, db->failure ? NULL : prepared(db, sql));
    if (!statement)
        return NULL;
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; types[i]; i++) {
        if (types[i] == 'i')
            db->api->bind_int64(statement, i + 1, va_arg(arguments, int64_t));
        else if (types[i] == 'd')
            db->api->bind_double(statement, i + 1, va_arg(arguments, double));
        else
            db->api->bind_text(statement, i + 1, va_arg(arguments, const char *), -1, NULL);
    }
    va_end(arguments);
    return statement;
}

bool erg__db_next(erg_db *db, sqlite3_stmt *statement)
{
    if (!statement)
        return false;
    int result = db->failure ? SQLITE_DONE : db->api->step(statement);
    if (result == SQLITE_ROW)
        return true;
    erg__db_check(db, result);
    db->api->reset(statement);
    return false;
}

void erg__db_run(erg_db *db, sqlite3_stmt *statement)
{
    while (erg__db_next(db, statement))
        continue;
}

int64_t erg__db_integer(erg_db *db, sqlite3_stmt *statement, int64_t otherwise)
{
    if (!erg__db_next(db, statement))
        return otherwise;
    if (db->api->column_type(statement, 0) != SQLITE_NULL)
        otherwise = db->api->column_int64(statement, 0);
    erg__db_run(db, statement);
    return otherwise;
}

const char *erg__db_text(erg_db *db, sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)db->api->column_text(statement, column);
    return text ? text : "";
}
