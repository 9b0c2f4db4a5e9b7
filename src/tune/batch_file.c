#include "tune/batch_file.h"

#include "core/text.h"
#include "store/db.h"

#include <string.h>

enum { PATIENCE_S = 120, MOST_STEPS = 100000000 };

static const char *const stages[] = {"pruning", "meanwhile", "sampling", NULL};
static const char *const outcomes[] = {"running", "reached", "stopped", "lost", NULL};

static void make_version_1(erg_db *db)
{
    erg__db_script(db, "CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT,"
                       "  name TEXT NOT NULL UNIQUE);"
                       "CREATE TABLE settings (job INTEGER NOT NULL, name TEXT NOT NULL, value,"
                       "  PRIMARY KEY (job, name)) WITHOUT ROWID;"
                       "CREATE TABLE trials (job INTEGER NOT NULL, number INTEGER NOT NULL,"
                       "  batch_size INTEGER NOT NULL, stage TEXT NOT NULL, outcome TEXT NOT NULL,"
                       "  start_time REAL NOT NULL, epochs INTEGER, energy_j REAL, elapsed_s REAL,"
                       "  PRIMARY KEY (job, number)) WITHOUT ROWID");
}

static void (*const steps[])(erg_db *) = {make_version_1};
static const erg_db_format format = {.noun = "batch-size history",
                                     .application_id = 0x45726742, /* "ErgB" */
                                     .steps = steps,
                                     .version = ERG_LENGTH(steps)};

/* ERG_DENIED: another has it. */
static erg_status claim(erg_file *lock, const char *path, erg_buffer *why)
{
    erg_buffer cause = {0};
    bool made = erg__os_file_create(path, ERG_READERS_OWNER, &cause);
    size_t said = cause.length;
    erg_status status = erg__os_file_open_plain(lock, path, true, &cause);
    bool making_failed = status == ERG_GONE && !made;
    if (status == ERG_OK)
        status = erg__os_file_claim(lock, &cause);
    if (status != ERG_OK)
        erg__os_file_close(lock);
    if (status != ERG_OK && status != ERG_DENIED)
        erg__put_format(why, "cannot use %s: %.*s", path,
                        (int)(making_failed ? said : cause.length - said),
                        erg__buffer_text(&cause) + (making_failed ? 0 : said));
    erg__buffer_free(&cause);
    return status == ERG_GONE ? ERG_FAILED : status;
}

/* One transaction, from opening the file to closing it. SQLite's log needs memory that all its
 * users share, which machines on a network file system do not; taking turns leaves it one user. */
typedef struct {
    erg_file lock;
    erg_db *db;
} turn;

static bool take_turn(turn *own, const char *path, erg_buffer *why)
{
    erg_buffer name = {0};
    erg__put_format(&name, "%s-lock", path);
    int64_t until_ns = erg__os_monotonic_ns() + PATIENCE_S * ERG_NS_PER_S;
    erg_status status;
    while ((status = claim(&own->lock, erg__buffer_text(&name), why)) == ERG_DENIED &&
           erg__os_monotonic_ns() < until_ns)
        uv_sleep(5);
    if (status == ERG_DENIED)
        erg__put_format(why, "another job has kept %s locked for %d s", name.data, PATIENCE_S);
    erg__buffer_free(&name);
    own->db = status == ERG_OK ? erg__db_write(&format, path, ERG_READERS_AS_THEY_ARE, why) : NULL;
    if (!own->db) {
        erg__os_file_close(&own->lock);
        return false;
    }
    erg__db_limit(own->db, MOST_STEPS);
    erg__db_script(own->db, "BEGIN IMMEDIATE");
    return true;
}

static bool end_turn(turn *own, bool keep, erg_buffer *why)
{
    if (keep)
        erg__db_script(own->db, "COMMIT");
    bool fine = erg__db_fine(own->db, why);
    erg__db_close(own->db);
    erg__os_file_close(&own->lock);
    return fine;
}

static sqlite3_stmt *with_setting(erg_db *db, const char *sql, int64_t job,
                                  const erg_setting_rule *rule, erg_setting setting)
{
    return rule->takes == ERG_TAKES_TEXT
               ? erg__db_query(db, sql, "iss", job, rule->name, setting.text)
               : erg__db_query(db, sql, "isd", job, rule->name, setting.number);
}

/* Stores it, unless it is there. */
static bool agrees(erg_db *db, int64_t job, const erg_setting_rule *rule, erg_setting setting,
                   erg_buffer *why)
{
    erg__db_run(db, with_setting(db, "INSERT OR IGNORE INTO settings VALUES (?, ?, ?)", job, rule,
                                 setting));
    sqlite3_stmt *other = with_setting(
        db, "SELECT quote(value) FROM settings WHERE job = ? AND name = ? AND value IS NOT ?", job,
        rule, setting);
    if (!erg__db_next(db, other))
        return true;
    erg__put_format(why, "'%s' was ", rule->name);
    erg__put_visible(why, erg__db_text(db, other, 0), false);
    erg__put(why, " when this job first ran. Costs under other settings cannot be compared, so "
                  "give the job a new name");
    db->api->reset(other);
    return false;
}

erg_status erg__batch_file_join(erg_batch_file *file, const char *path, const char *job,
                                const erg_setting_rule *rules, const erg_setting *settings,
                                size_t count, erg_buffer *why)
{
    turn own = {0};
    if (!take_turn(&own, path, why))
        return ERG_FAILED;
    erg_db *db = own.db;
    /* In full, as the program may change its folder. */
    erg__put(&file->path, db->api->db_filename(db->handle, "main"));
    if (file->path.failed)
        erg__db_out_of_memory(db);
    erg__db_run(db, erg__db_query(db, "INSERT OR IGNORE INTO jobs (name) VALUES (?)", "s", job));
    file->job =
        erg__db_integer(db, erg__db_query(db, "SELECT id FROM jobs WHERE name = ?", "s", job), 0);
    bool same = true;
    for (size_t i = 0; same && i < count; i++)
        same = agrees(db, file->job, &rules[i], settings[i], why);
    return !end_turn(&own, same, why) ? ERG_FAILED : same ? ERG_OK : ERG_INVALID;
}

/* A position in `words`, or -1. */
static int word_in(erg_db *db, sqlite3_stmt *row, int column, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (strcmp(erg__db_text(db, row, column), words[i]) == 0)
            return i;
    return -1;
}

static erg_trial read_trial(erg_db *db, sqlite3_stmt *row)
{
    int stage = word_in(db, row, 2, stages), outcome = word_in(db, row, 3, outcomes);
    erg_trial trial = {.number = db->api->column_int64(row, 0),
                       .size = db->api->column_int64(row, 1),
                       .stage = stage < 0 ? ERG_PRUNING : (erg_trial_stage)stage,
                       .outcome = outcome < 0 ? ERG_TRIAL_LOST : (erg_trial_outcome)outcome,
                       .energy_j = db->api->column_double(row, 4),
                       .elapsed_s = db->api->column_double(row, 5)};
    bool costs = outcome == ERG_TRIAL_REACHED || outcome == ERG_TRIAL_STOPPED;
    if (stage < 0 || outcome < 0 || trial.number == INT64_MAX ||
        (costs && !erg__trial_is_measured(&trial)))
        erg__db_damaged(db, "trial %lld makes no sense", (long long)trial.number);
    return trial;
}

static void read_trials(erg_db *db, int64_t job, erg_trials *past)
{
    sqlite3_stmt *rows = erg__db_query(db,
                                       "SELECT number, batch_size, stage, outcome, energy_j, "
                                       "elapsed_s FROM trials WHERE job = ? ORDER BY number",
                                       "i", job);
    for (past->count = 0; erg__db_next(db, rows);) {
        if (ERG_RESERVE(past->trials, past->capacity, past->count + 1))
            past->trials[past->count++] = read_trial(db, rows);
        else
            erg__db_out_of_memory(db);
    }
}

static const char *name_sign(erg_batch_file *file, int64_t number)
{
    erg__buffer_clear(&file->sign_path);
    erg__put_format(&file->sign_path, "%s-running-%lld-%lld", file->path.data, (long long)file->job,
                    (long long)number);
    return erg__buffer_text(&file->sign_path);
}

static void drop_sign(erg_batch_file *file)
{
    erg__os_file_close(&file->sign);
    erg__os_file_remove(erg__buffer_text(&file->sign_path));
}

static void write_outcome(erg_db *db, int64_t job, const erg_trial *trial)
{
    bool costs = trial->outcome != ERG_TRIAL_LOST;
    erg__db_run(db, erg__db_query(db,
                                  "UPDATE trials SET outcome = ?, epochs = nullif(?, 0), energy_j "
                                  "= nullif(?, 0), elapsed_s = nullif(?, 0) WHERE job = ? AND "
                                  "number = ?",
                                  "siddii", outcomes[trial->outcome], trial->epochs,
                                  costs ? trial->energy_j : 0, costs ? trial->elapsed_s : 0, job,
                                  trial->number));
}

static void bury_the_killed(erg_batch_file *file, erg_db *db, erg_trials *past)
{
    erg_buffer ignored = {0};
    for (size_t i = 0; i < past->count && !db->failure; i++) {
        erg_trial *trial = &past->trials[i];
        if (trial->outcome != ERG_TRIAL_RUNNING ||
            claim(&file->sign, name_sign(file, trial->number), &ignored) != ERG_OK)
            continue;
        drop_sign(file);
        trial->outcome = ERG_TRIAL_LOST;
        write_outcome(db, file->job, trial);
    }
    erg__buffer_free(&ignored);
}

static erg_status add_trial(erg_batch_file *file, erg_db *db, const erg_trial *trial,
                            erg_buffer *why)
{
    /* One of that name can only be left from a file that has been deleted. */
    erg__os_file_remove(name_sign(file, trial->number));
    erg_status status = claim(&file->sign, erg__buffer_text(&file->sign_path), why);
    if (status == ERG_DENIED)
        erg__put_format(why, "another job has locked %s", file->sign_path.data);
    if (status != ERG_OK)
        return ERG_FAILED;
    erg__db_run(db,
                erg__db_query(db, "INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?, NULL, NULL, NULL)",
                              "iiissd", file->job, trial->number, trial->size, stages[trial->stage],
                              outcomes[trial->outcome], erg__seconds(erg__os_wall_ns())));
    return ERG_OK;
}

erg_status erg__batch_file_begin(erg_batch_file *file, const erg_batch_plan *plan, erg_trials *past,
                                 erg_trial *next, erg_buffer *why)
{
    turn own = {0};
    if (!take_turn(&own, file->path.data, why))
        return ERG_FAILED;
    read_trials(own.db, file->job, past);
    bury_the_killed(file, own.db, past);
    erg_status status = ERG_NONE;
    if (!own.db->failure && erg__next_trial(plan, past, next))
        status = add_trial(file, own.db, next, why);
    if (end_turn(&own, true, why))
        return status;
    if (file->sign.open)
        drop_sign(file);
    return ERG_FAILED;
}

bool erg__batch_file_end(erg_batch_file *file, const erg_trial *trial, erg_buffer *why)
{
    turn own = {0};
    if (!take_turn(&own, file->path.data, why))
        return false;
    write_outcome(own.db, file->job, trial);
    if (!own.db->failure && own.db->api->changes(own.db->handle) == 0)
        erg__db_damaged(own.db, "trial %lld is no longer in it", (long long)trial->number);
    bool fine = end_turn(&own, true, why);
    if (fine)
        drop_sign(file);
    return fine;
}

void erg__batch_file_free(erg_batch_file *file)
{
    erg__os_file_close(&file->sign);
    erg__buffer_free(&file->path);
    erg__buffer_free(&file->sign_path);
}
