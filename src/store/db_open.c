/* Identifying, making, migrating and closing a file. */
#include "store/db.h"

#include <stdlib.h>
#include <string.h>

enum { HEADER_BYTES = 100, VERSION_AT = 60, APPLICATION_AT = 68, WAL_MARK_AT = 18 };
enum { PATIENCE_MS = 5000 };

static const char *const side_files[] = {"-wal", "-shm"};

static int32_t number_at(const char *header, int at)
{
    uint32_t number = 0;
    for (int i = 0; i < 4; i++)
        number = number << 8 | (uint8_t)header[at + i];
    return (int32_t)number;
}

static bool is_known_version(const erg_db *db, erg_buffer *why)
{
    const erg_db_format *format = db->format;
    if (db->version > format->version)
        erg__put_format(why,
                        "%s is a %s from a newer ergtop: it has format version %d, and this ergtop "
                        "knows up to %d",
                        db->path.data, format->noun, db->version, format->version);
    else if (db->version < 1)
        erg__put_format(why, "%s is damaged or was edited: it has no format version",
                        db->path.data);
    return db->version >= 1 && db->version <= format->version;
}

/* By its first bytes, since SQLite may make side files or roll a journal back even to read. */
static bool identify(erg_db *db, bool *is_logged, erg_buffer *why)
{
    char header[HEADER_BYTES + 1] = "";
    size_t length = 0;
    const char *mistake = NULL;
    if (erg__os_file_read(&db->file, header, sizeof header, &length) != ERG_OK)
        mistake = "it cannot be read";
    else if (length == 0)
        mistake = "it is empty";
    else if (length < HEADER_BYTES || strcmp(header, "SQLite format 3") != 0)
        mistake = "it is no SQLite database";
    else if (number_at(header, APPLICATION_AT) != db->format->application_id)
        mistake = "it is an SQLite database of another kind";
    if (mistake) {
        erg__put_format(why, "%s is not an ergtop %s: %s", db->path.data, db->format->noun,
                        mistake);
        return false;
    }
    *is_logged = header[WAL_MARK_AT] == 2;
    db->version = number_at(header, VERSION_AT);
    return is_known_version(db, why);
}

/* Always as a URI, so that no name has a meaning of its own, as ":memory:" does. */
static void attach(erg_db *db, const char *path, const char *parameters)
{
    erg_buffer uri = {0};
    erg__put(&uri, *path == '/' ? "file://" : *path == ':' ? "file:./" : "file:");
    for (const char *at = path; *at; at++)
        erg__put_format(&uri, strchr("%?#", *at) ? "%%%02x" : "%c", *at);
    erg__put(&uri, parameters);
    int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX |
                (db->writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
    if (uri.failed)
        erg__db_out_of_memory(db);
    else if (erg__db_check(db, db->api->open_v2(uri.data, &db->handle, flags, NULL)))
        db->api->busy_timeout(db->handle, PATIENCE_MS);
    erg__db_script(db, "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON");
    erg__buffer_free(&uri);
}

static void detach(erg_db *db)
{
    for (size_t i = 0; i < db->count; i++) {
        db->api->finalize(db->statements[i].prepared);
        free(db->statements[i].sql);
    }
    db->count = 0;
    db->api->close(db->handle);
    db->handle = NULL;
}

/* The header may be older than the log. */
static void read_version(erg_db *db)
{
    db->version = (int)erg__db_integer(db, erg__db_query(db, "PRAGMA user_version", ""), 0);
}

static void migrate(erg_db *db)
{
    erg__db_script(db, "BEGIN IMMEDIATE");
    read_version(db);
    for (; !db->failure && db->version >= 0 && db->version < db->format->version; db->version++)
        db->format->steps[db->version](db);
    erg_buffer sql = {0};
    erg__put_format(&sql, "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                    (int)db->format->application_id, db->version);
    if (sql.failed)
        erg__db_out_of_memory(db);
    erg__db_script(db, erg__buffer_text(&sql));
    erg__buffer_free(&sql);
}

static bool exists(const char *path)
{
    erg_buffer ignored = {0};
    erg_file file = {0};
    erg_status status = erg__os_file_open_plain(&file, path, false, &ignored);
    erg__os_file_close(&file);
    erg__buffer_free(&ignored);
    return status != ERG_GONE;
}

/* SQLite would take the log of a deleted file for that of the new one. */
static void remove_orphans(const char *path)
{
    erg_buffer side = {0};
    for (size_t i = 0; i < ERG_LENGTH(side_files) && !exists(path); i++) {
        erg__buffer_clear(&side);
        erg__put_format(&side, "%s%s", path, side_files[i]);
        erg__os_file_remove(erg__buffer_text(&side));
    }
    erg__buffer_free(&side);
}

/* Under another name, so that a program killed meanwhile leaves no empty file to be refused. */
static bool create(erg_db *db, erg_readers readers, erg_buffer *why)
{
    erg_buffer draft = {0}, cause = {0};
    erg__put_format(&draft, "%s-new%llx", db->path.data, (long long)erg__os_wall_ns());
    bool made = !draft.failed && erg__os_file_create(draft.data, readers, &cause);
    if (made) {
        attach(db, draft.data, "");
        erg__db_script(db, "PRAGMA journal_mode = MEMORY; PRAGMA auto_vacuum = INCREMENTAL");
        migrate(db);
        detach(db);
        remove_orphans(db->path.data);
        made = !db->failure && erg__os_file_publish(draft.data, db->path.data, &cause);
        erg__os_file_remove(draft.data);
    }
    if (!made)
        erg__put_format(why, "cannot make %s: %s", db->path.data,
                        erg__buffer_text(db->failure ? &db->cause : &cause));
    erg__buffer_free(&draft);
    erg__buffer_free(&cause);
    return made;
}

static bool open_file(erg_db *db, erg_readers readers, erg_buffer *why)
{
    erg_buffer cause = {0};
    erg_status status = erg__os_file_open_plain(&db->file, db->path.data, db->writes, &cause);
    bool may_go_on = true;
    if (status == ERG_GONE && db->writes && (may_go_on = create(db, readers, why))) {
        erg__buffer_clear(&cause);
        status = erg__os_file_open_plain(&db->file, db->path.data, true, &cause);
    }
    if (status != ERG_OK && may_go_on)
        erg__put_format(why, "cannot open %s: %s", db->path.data, erg__buffer_text(&cause));
    erg__buffer_free(&cause);
    return status == ERG_OK;
}

static erg_db *begin(const erg_db_format *format, const char *path, erg_buffer *why)
{
    const erg_sqlite *api = erg__sqlite(why);
    erg_db *db = api ? calloc(1, sizeof *db) : NULL;
    if (db) {
        db->api = api;
        db->format = format;
        erg__put(&db->path, path);
    }
    if (db && db->path.data && *path)
        return db;
    if (api)
        erg__put(why, *path ? "out of memory" : "the file's name is empty");
    erg__db_close(db);
    return NULL;
}

static void name_side_file(erg_db *db, size_t which, erg_buffer *path)
{
    erg__buffer_clear(path);
    erg__put_format(path, "%s%s", db->api->db_filename(db->handle, "main"), side_files[which]);
}

static bool has_log(erg_db *db)
{
    erg_buffer path = {0};
    name_side_file(db, 0, &path);
    bool has = exists(erg__buffer_text(&path));
    erg__buffer_free(&path);
    return has;
}

/* A copy, or a file that another program closed last, can be marked as having a log and have none.
 * Where SQLite cannot make one, it reads the file only as one that nobody is writing. */
static void attach_to_read(erg_db *db, bool is_logged)
{
    attach(db, db->path.data, "");
    read_version(db);
    bool cannot_make = db->failure == SQLITE_READONLY || db->failure == SQLITE_CANTOPEN;
    if (!is_logged || !cannot_make || has_log(db))
        return;
    erg__db_recover(db);
    detach(db);
    attach(db, db->path.data, "?immutable=1");
    read_version(db);
}

erg_db *erg__db_read(const erg_db_format *format, const char *path, erg_buffer *why)
{
    erg_db *db = begin(format, path, why);
    bool is_logged;
    if (db && open_file(db, ERG_READERS_AS_THEY_ARE, why) && identify(db, &is_logged, why)) {
        attach_to_read(db, is_logged);
        if (erg__db_fine(db, why) && is_known_version(db, why))
            return db;
    }
    erg__db_close(db);
    return NULL;
}

static bool claim(erg_db *db, erg_buffer *why)
{
    erg_buffer cause = {0};
    erg_status status = db->format->writer ? erg__os_file_claim(&db->file, &cause) : ERG_OK;
    if (status == ERG_DENIED)
        erg__put_format(why, "another %s is writing to %s", db->format->writer, db->path.data);
    else if (status != ERG_OK)
        erg__put_format(why, "cannot lock %s: %s", db->path.data, erg__buffer_text(&cause));
    erg__buffer_free(&cause);
    return status == ERG_OK;
}

/* Before anything is written to the side files, which may be older than the file's rights. */
static bool admit(erg_db *db, erg_readers readers, erg_buffer *why)
{
    erg_buffer path = {0}, cause = {0};
    bool fine = readers == ERG_READERS_AS_THEY_ARE ||
                erg__os_file_set_readers(db->path.data, readers, &cause);
    for (size_t i = 0; fine && i < ERG_LENGTH(side_files); i++) {
        name_side_file(db, i, &path);
        fine = erg__os_file_copy_readers(db->path.data, erg__buffer_text(&path), &cause);
    }
    if (!fine)
        erg__put_format(why, "cannot set who may read %s: %s", db->path.data,
                        erg__buffer_text(&cause));
    erg__buffer_free(&path);
    erg__buffer_free(&cause);
    return fine;
}

static bool attach_to_write(erg_db *db, bool is_logged, erg_readers readers, erg_buffer *why)
{
    attach(db, db->path.data, "");
    read_version(db);
    if (!erg__db_fine(db, why) || !is_known_version(db, why))
        return false;
    if (db->version < db->format->version)
        migrate(db);
    /* Starting or ending the log changes only the header. A journal for that, left by a kill, would
     * bar all readers until a writer had rolled it back. */
    if (!is_logged)
        erg__db_script(db, "PRAGMA journal_mode = MEMORY");
    erg__db_script(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                       "PRAGMA wal_autocheckpoint = 250; PRAGMA journal_size_limit = 2000000");
    read_version(db); /* which makes the side files */
    db->has_log = !db->failure;
    return erg__db_fine(db, why) && admit(db, readers, why);
}

erg_db *erg__db_write(const erg_db_format *format, const char *path, erg_readers readers,
                      erg_buffer *why)
{
    erg_db *db = begin(format, path, why);
    bool is_logged;
    if (db)
        db->writes = true;
    if (db && open_file(db, readers, why) && identify(db, &is_logged, why) && claim(db, why) &&
        attach_to_write(db, is_logged, readers, why))
        return db;
    erg__db_close(db);
    return NULL;
}

void erg__db_close(erg_db *db)
{
    if (!db)
        return;
    /* At rest it is one file, which anyone who may read it can open without making others. While
     * somebody else has it open this fails, and the side files stay. */
    if (db->has_log) {
        erg__db_recover(db);
        db->api->busy_timeout(db->handle, 0);
        erg__db_script(db, "PRAGMA wal_checkpoint(TRUNCATE); PRAGMA journal_mode = MEMORY");
    }
    detach(db);
    /* Last: closing any descriptor of a file ends all of SQLite's locks on it. */
    erg__os_file_close(&db->file);
    free(db->statements);
    erg__buffer_free(&db->path);
    erg__buffer_free(&db->cause);
    free(db);
}
