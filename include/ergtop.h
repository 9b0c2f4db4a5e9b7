/* ergtop: who is using this machine's GPUs. MIT licence.
 *
 * A monitor samples on its own threads and publishes frames. A frame is a set of tables ("host",
 * "gpus", "processes", ...) that never changes, so any number of threads may read it. Tables and
 * keys are those of the JSON output; docs/metrics.md lists them.
 *
 * The library never prints, exits, catches a signal or changes the locale. After fork(), frames
 * stay readable in the child, inherited monitors answer ERG_FAILED, and new ones may be opened. */
#ifndef ERGTOP_H
#define ERGTOP_H

#include <stddef.h>
#include <stdint.h>

#ifndef ERG_API
#define ERG_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Whether there is a value, and if not, why. Later versions may add to the end. */
typedef enum {
    ERG_UNREAD = 0,      /* not asked for: see the "fields" option */
    ERG_OK = 1,          /* there is a value */
    ERG_NONE = 2,        /* there is known to be none, as with the MIG instance on a whole GPU */
    ERG_UNSUPPORTED = 3, /* this hardware, driver or system does not offer it */
    ERG_DENIED = 4,      /* it needs a permission that we lack */
    ERG_HIDDEN = 5,      /* it belongs to a process that cannot be seen from here */
    ERG_GONE = 6,        /* the process has ended */
    ERG_TOO_SOON = 7,    /* it needs more time, or a second sample */
    ERG_STALLED = 8,     /* the call that reads it has not returned */
    ERG_LOST = 9,        /* the GPU has fallen off the bus */
    ERG_ASLEEP = 10,     /* the GPU is suspended, and asking would wake it */
    ERG_FAILED = 11,     /* an error, or an impossible reading */
    ERG_INVALID = 12     /* the caller's mistake: no such table, row or key, or another type */
} erg_status;

typedef struct erg_monitor erg_monitor;
typedef struct erg_frame erg_frame;

/* Both return static text. A status's name is the word used in JSON, such as "too_soon". */
ERG_API const char *erg_version(void);
ERG_API const char *erg_status_name(erg_status status);

/* Starts a monitor, without waiting for any driver. `options` is NULL, or strings ending in NULL:
 *
 *     "interval=S"     seconds between frames, at least 0.1 (default 1)
 *     "sample=S"       seconds between the two samples behind the first frame; 0 takes one
 *     "fields=K,..."   what to read, as for --fields (default: all that is cheap to read)
 *     "sysfs=DIR"      replaces /sys (default: $ERGTOP_SYSFS)
 *     "host-proc=DIR"  the host's /proc, as mounted in a container (default: $ERGTOP_HOST_PROC)
 *     "idle-power=W"   each GPU's idle draw in watts (default: the lowest seen at rest)
 *     "demo"           a simulated machine
 *
 * On failure it returns NULL and explains in `why`, which may be NULL. A machine with no GPU or a
 * broken driver is no failure: its frames say so in their "notices" table. */
ERG_API erg_monitor *erg_monitor_open(const char *const *options, char *why, size_t why_size);

/* Gives the newest frame whose sequence number is above `after` (0 for any), waiting up to
 * `timeout_ms` for one, or without limit if that is negative. Any thread may call it, and calling
 * it changes no figure. Release the frame when done. Without a frame, *frame is NULL and the
 * result is ERG_TOO_SOON, or ERG_FAILED in a forked child. */
ERG_API erg_status erg_monitor_next(erg_monitor *monitor, uint64_t after, int timeout_ms,
                                    const erg_frame **frame);

/* Returns promptly even if the driver hangs. Frames outlive it. No other call on this monitor may
 * be under way. Accepts NULL. */
ERG_API void erg_monitor_close(erg_monitor *monitor);

/* Accepts NULL. */
ERG_API void erg_frame_release(const erg_frame *frame);

/* A monitor's frames count up from 1. */
ERG_API uint64_t erg_frame_sequence(const erg_frame *frame);

/* 0 for a table that does not exist. */
ERG_API size_t erg_frame_rows(const erg_frame *frame, const char *table);

/* Each writes *value only when it returns ERG_OK.
 *   number:  any numeric key; booleans are 0 or 1, times are seconds since 1970
 *   integer: whole-numbered keys, exactly; booleans are 0 or 1, times are nanoseconds since 1970
 *   text:    valid UTF-8 that lives as long as the frame; lists are joined with ';'. It may hold
 *            control characters that another user chose: escape it before showing it. */
ERG_API erg_status erg_frame_number(const erg_frame *frame, const char *table, size_t row,
                                    const char *key, double *value);
ERG_API erg_status erg_frame_integer(const erg_frame *frame, const char *table, size_t row,
                                     const char *key, int64_t *value);
ERG_API erg_status erg_frame_text(const erg_frame *frame, const char *table, size_t row,
                                  const char *key, const char **value);

/* The tables and their keys, by position: static text, or NULL past the end. Positions may differ
 * between versions; names do not. */
ERG_API const char *erg_table_name(size_t position);
ERG_API const char *erg_table_key(const char *table, size_t position);

#ifdef __cplusplus
}
#endif

#endif
