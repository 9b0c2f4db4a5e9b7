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
 *     "price=R"        the price of a kWh, or a CSV file of times and prices, for "cost"
 *     "carbon=R"       grams of CO2e per kWh, or such a file, for "co2e_g"
 *     "pcm=HOST:PORT"  on Windows and WSL, a pcm-sensor-server to read (default: $ERGTOP_PCM)
 *     "only=I,..."     asks no other GPU; their rows hold only an index
 *     "demo"           a simulated machine
 *     "on-demand"      sample only for erg_monitor_sample; "interval" is then the longest pause
 *                      that rates and shares of energy may span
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

/* As erg_monitor_next, but gives a frame whose sampling began at most `max_age_s` before this call,
 * and that holds `fields` (as for the option; may be NULL) as well as the monitor's own. A monitor
 * on demand takes a sample if it has no such frame, one for all callers who are waiting; any other
 * keeps its schedule. ERG_INVALID is explained in `why`, which may be NULL. */
ERG_API erg_status erg_monitor_sample(erg_monitor *monitor, double max_age_s, const char *fields,
                                      int timeout_ms, const erg_frame **frame, char *why,
                                      size_t why_size);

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

/* The frame as the line that `ergtop --json --fields FIELDS` prints; NULL means the default fields.
 * Release the text when done. Unless it returns ERG_OK, *text is NULL. */
ERG_API erg_status erg_frame_json(const erg_frame *frame, const char *fields, const char **text);

/* Accepts NULL. */
ERG_API void erg_text_release(const char *text);

/* How many devices CUDA would give a program, worked out without starting CUDA. `list` and `order`
 * are the values of CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER, or NULL where unset. For each of
 * the first `capacity` in CUDA's order, it writes the frame's index of the GPU, and the index of
 * the MIG device or -1. The frame must hold the default fields of "gpus" and "instances".
 *
 * `why` (which may be NULL) is left empty, or says that the list was cut short or the order
 * guessed. The result is ERG_HIDDEN if a GPU that the list may name cannot be identified. The
 * others are still written, but their places may be too low. */
ERG_API erg_status erg_frame_cuda_devices(const erg_frame *frame, const char *list,
                                          const char *order, int *gpus, int *instances,
                                          size_t capacity, size_t *count, char *why,
                                          size_t why_size);

/* The tables and their keys, by position: static text, or NULL past the end. Positions may differ
 * between versions; names do not. */
ERG_API const char *erg_table_name(size_t position);
ERG_API const char *erg_table_key(const char *table, size_t position);

/* ---- Choosing GPUs, as docs/select.md describes. One thread at a time may use a handle. ---- */
typedef struct erg_select erg_select;

/* Starts looking, without waiting for any driver. `options` is NULL, or strings ending in NULL:
 *
 *     "count=N", "min-count=N", "max-count=N", "min-free-memory=SIZE", "min-total-memory=SIZE",
 *     "max-gpu-utilization=P", "max-memory-utilization=P", "tolerance=P", "inherit[=LIST]",
 *     "vendor=NAME", "no-sort", "interval=S", "sysfs=DIR", "host-proc=DIR", "demo"   as the flags
 *     "account-as-free[=USER]"   as the flag; give it once for each user
 *     "among=I,I:M,..."          only these GPUs and MIG devices, by a frame's indices
 *     "wait"                     look again while there are too few
 *     "reserve"                  reserve the chosen until this is closed, or the process ends
 *     "ignore-reservations"      choose even what others have reserved
 *
 * On failure it returns NULL and explains in `why`, which may be NULL. */
ERG_API erg_select *erg_select_open(const char *const *options, char *why, size_t why_size);

/* Waits up to `timeout_ms` for the outcome, or without limit if that is negative:
 *
 *     ERG_OK         there are enough
 *     ERG_NONE       there are too few, and with "wait", waiting would not help
 *     ERG_TOO_SOON   there is no outcome yet: call again. `why` is empty before the first look.
 *     ERG_FAILED     the driver will not start, nothing can be reserved, or this is a forked child
 *
 * `why` (which may be NULL) has the cause; for too few, a line for each device. */
ERG_API erg_status erg_select_wait(erg_select *select, int timeout_ms, char *why, size_t why_size);

/* Those chosen at the last look, even if too few, the best at position 0; ERG_NONE past the end.
 * *instance is -1 for a whole GPU. *uuid is NULL if unknown, and lasts until the next wait. */
ERG_API erg_status erg_select_device(const erg_select *select, size_t position, int *gpu,
                                     int *instance, const char **uuid);

/* The environment variable that gives a program those, and its value, which lasts until the next
 * call: CUDA_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES or ZE_AFFINITY_MASK, as their vendor is. */
ERG_API erg_status erg_select_variable(erg_select *select, const char **name, const char **value);

/* Ends the reservation, unless called in a forked child. Accepts NULL. */
ERG_API void erg_select_close(erg_select *select);

/* ---- The energy meter. docs/meter.md has the method and every key. ----
 *
 * A meter follows the energy sensors of some GPUs and CPU packages on its own threads. A window is
 * a stretch of time on it; windows may nest and overlap. A result is what was known of a window at
 * one moment, and never changes. Any thread may make any of these calls, but none may be using a
 * handle while it is closed or released.
 *
 * After fork(), results stay readable in the child, inherited meters and windows answer ERG_FAILED,
 * and new meters may be opened. */
typedef struct erg_meter erg_meter;
typedef struct erg_window erg_window;
typedef struct erg_result erg_result;

/* Starts the drivers and takes a first reading, which can take seconds where a driver is slow to
 * start. `options` is NULL, or strings ending in NULL:
 *
 *     "gpus=all|none|I,..."   which GPUs (default: all)
 *     "numbering=cuda|frame"  cuda, the default: "all" and the indices are CUDA's, and so follow
 *                             CUDA_VISIBLE_DEVICES. frame: they are a frame's, and do not.
 *     "vendor=NAME"           nvidia, amd or intel: whose runtime and variable stand for CUDA's
 *     "cpus=all|none|P,..."   which CPU packages, with their DRAM (default: all that can be read)
 *     "sysfs=DIR"             replaces /sys (default: $ERGTOP_SYSFS)
 *     "pcm=HOST:PORT"         as for a monitor
 *     "demo"                  a simulated machine
 *     "polling=on|off"        off: it follows no sensor, so windows list the devices but have no
 *                             energy. For a meter that only takes readings or records them.
 *     "record=K,..."          keeps a past, of these keys of erg_meter_read and of energy
 *     "interval=S"            seconds between the recorded samples (default 0.1)
 *     "history=N"             the most samples kept of one key of one GPU (default 100000)
 *
 * It returns NULL, and explains in `why` (which may be NULL), for a wrong option, a GPU driver that
 * is installed but will not start, a named GPU that is not there, or a named package that cannot
 * be read. Having no sensor at all is no failure: results then say why they have no figure. */
ERG_API erg_meter *erg_meter_open(const char *const *options, char *why, size_t why_size);

/* Ends the windows that are still open, and gives them a moment to become final. Returns promptly
 * even if the driver hangs. Windows and results outlive it. Accepts NULL. */
ERG_API void erg_meter_close(erg_meter *meter);

/* Both only note the time, and call no driver. Unless the first returns ERG_OK, *window is NULL.
 * Ending a window again is ERG_INVALID, and changes nothing. */
ERG_API erg_status erg_window_begin(erg_meter *meter, erg_window **window);
ERG_API erg_status erg_window_end(erg_window *window);

/* The energy of an ended window is final once each counter has stepped past its end, which takes
 * up to about 0.1 s, twice that just after opening, or a second where a sensor has stopped. This
 * waits for that up to `timeout_ms`, or up to 5 s if that is negative. What is not yet
 * known then is extrapolated, so 0 gives an estimate at once. An open window is estimated up to
 * now, without waiting. Release the result when done. Unless it returns ERG_OK, *result is NULL. */
ERG_API erg_status erg_window_result(erg_window *window, int timeout_ms, const erg_result **result);

/* Both accept NULL. A window need not have ended. */
ERG_API void erg_window_release(erg_window *window);
ERG_API void erg_result_release(const erg_result *result);

/* A result is read like a frame. Its tables are "total" (one row), "gpus", "cpus", "dram" (a row
 * for each row of "cpus") and "notices"; a meter's results all have the same rows of devices.
 *
 *   total, gpus, cpus, dram   energy_j, uncertainty_j, method, mean_power_w, peak_power_w,
 *                             last_power_w
 *   total                     elapsed_s, start_time, includes, excludes, partial, final, simulated
 *   gpus                      index (the frame's), cuda_index, uuid, name, whole_card, period_s,
 *                             power_includes
 *   cpus, dram                package, source, whole_host
 *   notices                   status, message
 *
 * A sensor that could not be read gives its reason, never 0 J; the total then leaves it out and is
 * partial. Booleans are 0 or 1, times are seconds since 1970, and lists are joined with ';'. Text
 * lives as long as the result. */
ERG_API size_t erg_result_rows(const erg_result *result, const char *table);
ERG_API erg_status erg_result_number(const erg_result *result, const char *table, size_t row,
                                     const char *key, double *value);
ERG_API erg_status erg_result_text(const erg_result *result, const char *table, size_t row,
                                   const char *key, const char **value);

/* Takes a fresh reading of one device, whose table and row are as in a result.
 *
 *   gpus         energy_counter_j (since the driver was loaded), instant_power_w, average_power_w,
 *                memory_power_w, and the sensors, limits, clocks and sizes in docs/meter.md
 *   cpus, dram   energy_counter_j (since the meter opened, with wraps unfolded)
 *
 * It gives a GPU's driver 2 s, and then returns ERG_STALLED. It never waits for a CPU's sensor. */
ERG_API erg_status erg_meter_read(erg_meter *meter, const char *table, size_t row, const char *key,
                                  double *value);

/* What a meter with the "record" option remembers, in bounded memory; others answer ERG_INVALID.
 * It grows while the meter is open, and outlives it. Release it when done; that accepts NULL.
 * Rows are those of "gpus". Times are seconds since 1970, and may be infinite. After fork(), an
 * inherited past answers ERG_FAILED. */
typedef struct erg_past erg_past;
ERG_API erg_status erg_meter_past(erg_meter *meter, erg_past **past);
ERG_API void erg_past_release(erg_past *past);

/* The samples of a recorded key in a span of time, ends included: the first, and then each that
 * differs from the one before. It writes the earliest `capacity` of them to `pairs`, as a time and
 * a value each, and sets *count to how many there are. */
ERG_API erg_status erg_past_samples(erg_past *past, size_t row, const char *key, double from,
                                    double to, double *pairs, size_t capacity, size_t *count);

/* The sample that held at that time, or why the sensor then had none. The first and the last stand
 * for all time before and after. ERG_GONE: it may have made room for newer ones. */
ERG_API erg_status erg_past_value(erg_past *past, size_t row, const char *key, double time,
                                  double *value);

/* The energy between two times, as a window would have had it, without waiting. Only the time in
 * which the meter was open counts, and if there is none the result is ERG_NONE. *estimated_j, which
 * may be NULL, is the part that was extrapolated, or shared out from a span of over a second. */
ERG_API erg_status erg_past_energy(erg_past *past, size_t row, double from, double to,
                                   double *joules, double *estimated_j);

/* The CPU package that the calling thread runs on now, as "package" in the "cpus" table numbers
 * it. Any thread may call it. Unless it returns ERG_OK, it leaves *package alone and explains in
 * `why`, which may be NULL. Under WSL the first call asks Windows, and the result is ERG_HIDDEN if
 * that has several packages: nothing tells on which of them a virtual CPU runs. */
ERG_API erg_status erg_current_cpu_package(int *package, char *why, size_t why_size);

/* ---- Changing power limits, as docs/tune.md describes. One thread at a time may use a hold. ----
 *
 * A hold is the sole right to set some GPUs' limits. Those that it found are put back when it is
 * closed, or by a guard process when this one ends in any other way. In a forked child it answers
 * ERG_FAILED, and closing it changes nothing. Each `why` may be NULL. */
typedef struct erg_hold erg_hold;

/* Changes no limit, except that it puts back one which a killed holder left. `options` are a
 * meter's, of which "gpus", "numbering", "vendor" and "sysfs" count. Unless it returns ERG_OK,
 * *hold is NULL and `why` has the cause and the cure:
 *
 *     ERG_DENIED        we may not set limits, and no server does it for us
 *     ERG_UNSUPPORTED   there is no GPU, or one whose limit cannot be set
 *     ERG_TOO_SOON      somebody else holds one of them
 *     ERG_INVALID       a wrong option, or no such GPU */
ERG_API erg_status erg_hold_open(const char *const *options, erg_hold **hold, char *why,
                                 size_t why_size);

/* There is a row for each card, in the order chosen. Its keys are "index" (the frame's), "found_w",
 * "limit_w" (as last set), "min_w" and "max_w". No driver is called. */
ERG_API size_t erg_hold_rows(const erg_hold *hold);
ERG_API erg_status erg_hold_number(const erg_hold *hold, size_t row, const char *key,
                                   double *value);

/* Sets the limit of each of its GPUs, and gives the driver 10 s for each step. ERG_INVALID: it is
 * outside the range of one, and none was changed. If somebody else has changed a limit meanwhile,
 * the result is ERG_FAILED, and theirs counts as the one found. */
ERG_API erg_status erg_hold_set(erg_hold *hold, double limit_w, char *why, size_t why_size);

/* The limits that are set now become those found, so they stay. ERG_DENIED through a server. */
ERG_API erg_status erg_hold_keep(erg_hold *hold, char *why, size_t why_size);

/* Puts the limits back. Whatever it returns, the hold is gone; what failed is left to the guard.
 * Accepts NULL. */
ERG_API erg_status erg_hold_close(erg_hold *hold, char *why, size_t why_size);

/* ---- Watching any process, or the host. docs/library.md has every key. ----
 *
 * A watch reads at the moment of asking, on the caller's thread, and needs no GPU. It stays with
 * its process: once that has ended and been waited for, every call answers ERG_GONE, whoever has
 * the PID then. Any thread may make any of these calls, and a forked child may go on with a watch
 * that it inherited, but none may be using one while it is closed. */
typedef struct erg_watch erg_watch;

/* `subject` is "host", a PID in decimal, or an `id` from a frame or a watch. The `id` of a process
 * that is not local gives ERG_HIDDEN. Unless it returns ERG_OK, *watch is NULL. */
ERG_API erg_status erg_watch_open(const char *subject, erg_watch **watch);

/* Accepts NULL. */
ERG_API void erg_watch_close(erg_watch *watch);

/* Writes *value only when it returns ERG_OK. "cpu_percent" covers about the last second, or the
 * time since anyone last asked if that is longer, so readers do not disturb each other. Within
 * 0.1 s of opening (0.25 s on Windows) it waits out that time. */
ERG_API erg_status erg_watch_number(erg_watch *watch, const char *key, double *value);

/* On ERG_OK, writes what fits into `text`, terminated, and the whole length into *length, which may
 * be NULL. Each item of a list ends in a zero. The bytes are another user's choice, and on Linux
 * need not be UTF-8. This can block for as long as the process's memory or a directory server does.
 */
ERG_API erg_status erg_watch_text(erg_watch *watch, const char *key, char *text, size_t size,
                                  size_t *length);

/* `signal` is "interrupt", "terminate", "kill", "suspend", "resume", a signal's number in decimal,
 * or "nothing", to find out whether one would be refused. It never reaches another process. */
ERG_API erg_status erg_watch_signal(erg_watch *watch, const char *signal);

/* ---- Optimizers, as docs/optimizers.md describes. One thread at a time may use a handle, and in
 * a forked child it answers ERG_FAILED. Each `why` may be NULL. ---- */

/* The best limit for a goal: "energy", "time", "cost:ETA" or "slowdown:FACTOR". `figures` has three
 * numbers for each of `count` measurements: each GPU's limit in watts, the joules of all `gpus`,
 * and seconds. A tie goes to the first. */
ERG_API erg_status erg_choose_limit(const char *goal, const double *figures, size_t count,
                                    size_t gpus, double *limit_w, char *why, size_t why_size);

/* A search for the best power limit, spread over the steps of a loop. */
typedef struct erg_optimizer erg_optimizer;

/* Called from within the optimizer's functions, none of which it may call. It returns ERG_OK, also
 * for an event that it does not know; anything else ends the search. The events, and their values:
 *
 *     "sync"         the GPUs, as CUDA counts them: wait for the work queued there
 *     "sum", "max"   replace each by that over all ranks, which get these events in the same order
 *     "choose"       the goal's choice, which it may replace, and then figures as above
 *     "set"          with "own-limits": the limit to set
 *     "begin", "cancel"   with "own-meter": the limit of a measurement that begins, or is dropped
 *     "end"          likewise, and then two to fill in: its joules and seconds, NaN if unknown */
typedef erg_status (*erg_optimizer_hook)(void *context, const char *event, double *values,
                                         size_t count);

/* Takes hold of the GPUs' limits and sets the first. `hook` may be NULL. `options` is NULL, or
 * strings ending in NULL:
 *
 *     "gpus=all|I,..."    as CUDA counts them (default: all)
 *     "goal=GOAL"         as above (default cost:0.5)
 *     "gpu-count=N"       the GPUs that a cost is reckoned for (default: those of all ranks)
 *     "min-limit=W", "max-limit=W"   default: the lowest possible, and the limit that it found
 *     "step=W"            between limits (default 25)
 *     "exhaustive"        try every limit, from the highest down
 *     "wait-steps=N"      before the first trial (default 1)
 *     "warmup-steps=N", "profile-steps=N"   unmeasured and measured, in each trial (10 and 40)
 *     "min-seconds=S"     measure more steps if those take less than this (default 2)
 *     "profile=FILE"      choose from this at once if it exists, and otherwise write it
 *     "own-meter"         the hook measures
 *     "own-limits"        the hook sets limits, and the caller restores them; needs both bounds
 *
 * Unless it returns ERG_OK, *optimizer is NULL and the limits are as they were. The reasons are a
 * hold's; a profile that is malformed or does not fit is ERG_INVALID. */
ERG_API erg_status erg_optimizer_open(const char *const *options, erg_optimizer_hook hook,
                                      void *context, erg_optimizer **optimizer, char *why,
                                      size_t why_size);

/* Call the first as each step begins, and the second before other work, which would spoil the
 * measurement that is under way. Neither waits for a sensor.
 *
 *     ERG_TOO_SOON   it is still searching
 *     ERG_OK         the best limit is set
 *     ERG_FAILED     it has given up, on all ranks, and has put back the limits that it found
 *
 * `why` has the cause of that, or a warning, or nothing. */
ERG_API erg_status erg_optimizer_step(erg_optimizer *optimizer, char *why, size_t why_size);
ERG_API erg_status erg_optimizer_pause(erg_optimizer *optimizer, char *why, size_t why_size);

/* Static text: "waiting", "warming", "measuring", "settling", "done" or "failed". It also gives the
 * limit that is next, on trial or chosen, and the steps left in that state; either may be NULL. */
ERG_API const char *erg_optimizer_state(const erg_optimizer *optimizer, double *limit_w,
                                        int64_t *steps_left);

/* Writes three figures as above, for "profile-steps" steps on all ranks. ERG_NONE past the end. */
ERG_API erg_status erg_optimizer_measurement(const erg_optimizer *optimizer, size_t position,
                                             double *figures);

/* Puts back the limits that it found, as erg_hold_close does. It calls no hook. Accepts NULL. */
ERG_API erg_status erg_optimizer_close(erg_optimizer *optimizer, char *why, size_t why_size);

/* The choice of a batch size for a job that is trained again and again. */
typedef struct erg_batch erg_batch;

/* `options` is strings ending in NULL. The first four are needed:
 *
 *     "sizes=N,...", "default-size=N"
 *     "target=X"          the metric that ends a run
 *     "full-power=W"      the sum of the GPUs' highest limits, which prices a second
 *     "state=FILE", "job=NAME"   where the runs share their trials (default: in this handle alone)
 *     "hardware=TEXT"     names the GPUs, so that costs on others are not mixed in
 *     "lower-is-better", "max-epochs=N", "eta=X", "stop-ratio=X", "pruning-rounds=N",
 *     "explorations=N", "window=N", "prior-mean=J", "prior-precision=X", "seed=N"
 *
 * It returns NULL for a wrong option, an unusable file, or a job that has other settings there. */
ERG_API erg_batch *erg_batch_open(const char *const *options, char *why, size_t why_size);

/* Begins a trial, and gives its size and number; either may be NULL. ERG_NONE: every size has
 * failed. A trial that has not ended by the next one, by closing or with the process is lost. */
ERG_API erg_status erg_batch_begin(erg_batch *batch, int64_t *size, int64_t *trial, char *why,
                                   size_t why_size);

/* After each epoch, with the trial's joules and seconds so far. If they are NaN, it is judged by
 * its metric alone, counts as lost, and `why` says so at its end.
 *
 *     ERG_TOO_SOON   go on
 *     ERG_OK         the target is reached, and the trial over
 *     ERG_NONE       stop: it has had its epochs, or has cost too much
 *     ERG_FAILED     the outcome could not be stored; the call may be repeated */
ERG_API erg_status erg_batch_report(erg_batch *batch, double energy_j, double elapsed_s,
                                    double metric, char *why, size_t why_size);

/* Accepts NULL. */
ERG_API void erg_batch_close(erg_batch *batch);

#ifdef __cplusplus
}
#endif

#endif
