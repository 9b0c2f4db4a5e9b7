#include "store/recorder.h"

#include "store/recording.h"
#include "store/totals.h"
#include "store/writer.h"

#include <stdlib.h>

/* However seldom frames are kept, a crash costs no more of the totals than this. */
#define LONGEST_UNSAVED_NS (10 * ERG_NS_PER_S)

/* A clock that leaps ahead is believed once it has stayed there for this long. */
#define DOUBT_NS (ERG_DAY_S * ERG_NS_PER_S)
#define SMALLEST_LEAP_NS (ERG_MINUTE_S * ERG_NS_PER_S)

struct erg_recorder {
    erg_db *db;
    erg_recorder_options options;
    erg_writer writer;
    erg_minutes minutes;
    int64_t session;
    int64_t first_ns, first_wall_ns, saved_ns, due_ns;
    int64_t believed_ns, believed_wall_ns; /* the two clocks, when the wall's was last believed */
    int64_t leapt_ns;                      /* since when it has been ahead of that, or 0 */
    const erg_frame *last;
    bool last_is_kept, is_locked_out, is_too_large;
};

static int64_t wall_ns_of(const erg_frame *frame)
{
    return erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_TIME].integer;
}

static bool is_of_one_kind(erg_db *db, const char *path, bool simulated, erg_buffer *why)
{
    const char *sql = "SELECT 1 FROM sessions WHERE simulated != ? LIMIT 1";
    if (!erg__db_integer(db, erg__db_query(db, sql, "i", (int64_t)simulated), 0))
        return true;
    erg__put_format(why,
                    "%s holds %s figures, and %s ones are never added to those; name another file",
                    path, simulated ? "real" : "simulated", simulated ? "simulated" : "real");
    return false;
}

erg_recorder *erg__recorder_open(const char *path, const erg_recorder_options *options,
                                 erg_buffer *why)
{
    erg_recorder *self = calloc(1, sizeof *self);
    if (!self) {
        erg__put(why, "out of memory");
        return NULL;
    }
    self->options = *options;
    if (options->interval_ns == 0)
        self->options.interval_ns = ERG_RECORDER_INTERVAL_NS;
    self->db = erg__db_write(&erg__recording_format, path, options->readers, why);
    if (self->db && is_of_one_kind(self->db, path, options->simulated, why)) {
        erg__db_script(self->db, "BEGIN IMMEDIATE");
        erg__retention_settle(&self->options.limits, self->db);
        erg__db_script(self->db, "COMMIT");
        self->db->api->busy_timeout(self->db->handle, 1000); /* the next sample tries again */
        if (erg__db_fine(self->db, why))
            return self;
    }
    erg__db_close(self->db);
    free(self);
    return NULL;
}

static int64_t add_session(const erg_recorder *self, const erg_frame *frame)
{
    const char *sql = "INSERT INTO sessions (started, host, simulated, interval_s, version)"
                      " VALUES (?, ?, ?, ?, ?) RETURNING id";
    erg_value host = erg__row(frame, ERG_HOST, 0)[ERG_HOST_NAME];
    erg_time_text started = erg__time_text(self->first_wall_ns);
    sqlite3_stmt *insert = erg__db_query(
        self->db, sql, "ssids", started.text, erg__known(host) ? host.text : NULL,
        (int64_t)self->options.simulated, erg__seconds(self->options.interval_ns), ERG_VERSION);
    return erg__db_integer(self->db, insert, 0);
}

/* The time that ages count from. A clock that leaps years ahead by mistake must not make everything
 * old, but one that began in 1970, or a machine that sleeps, must not keep everything young. */
static int64_t believed_now_ns(erg_recorder *self, const erg_frame *frame)
{
    int64_t passed_ns = frame->at_ns - self->believed_ns, wall_ns = wall_ns_of(frame);
    int64_t steady_ns = self->believed_wall_ns + passed_ns;
    if (wall_ns <= steady_ns + SMALLEST_LEAP_NS)
        self->leapt_ns = 0;
    else if (self->leapt_ns == 0)
        self->leapt_ns = frame->at_ns;
    if (self->leapt_ns != 0 && frame->at_ns - self->leapt_ns < DOUBT_NS)
        return steady_ns;
    self->leapt_ns = 0;
    self->believed_ns = frame->at_ns;
    self->believed_wall_ns = wall_ns;
    return wall_ns;
}

/* Returns whether the file is within its size. */
static bool add_frame(erg_recorder *self, int64_t session, const erg_frame *frame)
{
    const char *sql = "INSERT INTO timeline (session, time, clock_ms, driver_broken)"
                      " VALUES (?, ?, ?, ?)";
    erg_db *db = self->db;
    int64_t clock_ns = frame->at_ns - self->first_ns, wall_ns = wall_ns_of(frame);
    int64_t clock_ms = (clock_ns + ERG_NS_PER_MS / 2) / ERG_NS_PER_MS;
    erg_time_text time = erg__time_text(wall_ns);
    erg__db_run(db, erg__db_query(db, sql, "isii", session, time.text, clock_ms,
                                  (int64_t)frame->driver_broken));
    int64_t number = db->api->last_insert_rowid(db->handle);
    if (number < 1 || number > ERG_MOST_FRAMES)
        erg__db_damaged(db, "its frames are numbered wrongly");
    erg__writer_add(&self->writer, db, frame, number, clock_ms);
    return erg__retention_apply(&self->options.limits, db, believed_now_ns(self, frame), number);
}

static void end_session(erg_db *db, int64_t session, const erg_frame *frame)
{
    erg_time_text time = erg__time_text(wall_ns_of(frame));
    erg__db_run(db, erg__db_query(db, "UPDATE sessions SET ended = ? WHERE id = ?", "si", time.text,
                                  session));
}

static void mention_size(erg_recorder *self, bool fits, erg_buffer *why)
{
    if (!fits && !self->is_too_large)
        erg__put_format(why,
                        "%s is over its --max-size with the totals and one frame alone, so no "
                        "other frames are kept; raise that, or lower --keep-totals",
                        self->db->path.data);
    self->is_too_large = self->is_too_large || !fits;
}

/* One transaction. If it fails, the failure is still the file's. */
static bool save(erg_recorder *self, bool keeps_frame, bool is_last, erg_buffer *why)
{
    erg_db *db = self->db;
    bool is_ours = db->api->get_autocommit(db->handle);
    if (is_ours)
        erg__db_script(db, "BEGIN IMMEDIATE");
    int64_t session = self->session ? self->session : add_session(self, self->last);
    erg__minutes_write(&self->minutes, db);
    bool fits = !keeps_frame || add_frame(self, session, self->last);
    if (is_last)
        end_session(db, session, self->last);
    if (is_ours)
        erg__db_script(db, "COMMIT");
    if (db->failure) {
        erg__writer_free(&self->writer);
        return false;
    }
    erg__minutes_committed(&self->minutes);
    self->session = session;
    self->saved_ns = self->last->at_ns;
    self->last_is_kept = keeps_frame;
    mention_size(self, fits, why);
    return true;
}

/* Somebody's transaction on the file will end, so that is waited out. */
static erg_status explain(erg_recorder *self, erg_buffer *why)
{
    bool is_locked_out = self->db->failure == SQLITE_BUSY;
    if (!is_locked_out || !self->is_locked_out)
        erg__db_fine(self->db, why);
    if (is_locked_out && !self->is_locked_out)
        erg__put(why, "; until that ends, frames are lost and the totals wait");
    self->is_locked_out = is_locked_out;
    erg__db_recover(self->db);
    return is_locked_out ? ERG_OK : ERG_FAILED;
}

erg_status erg__recorder_add(erg_recorder *self, const erg_frame *frame, erg_buffer *why)
{
    if (!self->last) {
        self->first_ns = self->due_ns = self->believed_ns = frame->at_ns;
        self->first_wall_ns = self->believed_wall_ns = wall_ns_of(frame);
    }
    erg_frame_release(self->last);
    self->last = erg__frame_retain(frame);
    self->last_is_kept = false;
    if (!erg__minutes_observe(&self->minutes, frame)) {
        erg__db_out_of_memory(self->db);
        return explain(self, why);
    }

    /* The frame nearest to each moment is kept, whichever side of it that falls on. */
    int64_t near_ns = frame->at_ns + frame->interval_ns / 2, step_ns = self->options.interval_ns;
    bool keeps_frame = near_ns >= self->due_ns;
    if (!keeps_frame && near_ns < self->saved_ns + LONGEST_UNSAVED_NS)
        return ERG_OK;
    if (!save(self, keeps_frame, false, why))
        return explain(self, why);
    if (keeps_frame)
        self->due_ns =
            self->due_ns + step_ns > near_ns ? self->due_ns + step_ns : frame->at_ns + step_ns;
    self->is_locked_out = false;
    return ERG_OK;
}

bool erg__recorder_close(erg_recorder *self, erg_buffer *why)
{
    if (!self)
        return true;
    bool saved = !self->last || save(self, !self->last_is_kept, true, why);
    erg__db_fine(self->db, why);
    erg__db_close(self->db);
    erg__writer_free(&self->writer);
    erg__minutes_free(&self->minutes);
    erg_frame_release(self->last);
    free(self);
    return saved;
}

const erg_retention *erg__recorder_limits(const erg_recorder *self)
{
    return &self->options.limits;
}

erg_db *erg__recorder_db(const erg_recorder *self)
{
    return self->db;
}
