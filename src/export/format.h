/* Figures as people read them, shared by the table and the screens. */
#ifndef ERG_EXPORT_FORMAT_H
#define ERG_EXPORT_FORMAT_H

#include "core/frame.h"

/* How the user wants things drawn. */
typedef struct {
    bool color, ascii;
    bool colorful; /* gradients in bars, where the terminal has 256 colours */
    bool light;    /* the background is light */
    int utc_offset_s;
    int util_thresholds[2], memory_thresholds[2]; /* percent; where moderate and heavy begin */
} erg_look;

typedef enum { ERG_LOAD_LIGHT, ERG_LOAD_MODERATE, ERG_LOAD_HEAVY } erg_load;

erg_load erg__load(double percent, const int thresholds[2]);

/* At most seven cells: "n/a" for unsupported, "-" for none, "..." for too soon, else the word. */
const char *erg__reason_word(erg_status status);

void erg__put_size(erg_buffer *out, double bytes);       /* 512MiB, 59.6GiB */
void erg__put_duration(erg_buffer *out, double seconds); /* 45s, 14m05s, 12h04m, 2d03h */
void erg__put_power(erg_buffer *out, double watts);      /* 640W, 1.74kW */
void erg__put_energy(erg_buffer *out, double joules);    /* 0.25Wh, 640Wh, 7.9kWh */
void erg__put_mass(erg_buffer *out, double grams);       /* 0.0412g, 18.2g, 1.24kg */

/* To three significant digits, however small: 0.000412, 4.12, 412. */
void erg__put_significant(erg_buffer *out, double number, int least_decimals);

/* For programs: with one to `decimals` decimals. */
void erg__put_real(erg_buffer *out, double real, int decimals);

void erg__put_utc(erg_buffer *out, int64_t wall_ns); /* 2026-03-01T14:02:11.250Z */
void erg__put_date(erg_buffer *out, int64_t wall_ns, const erg_look *look);  /* 2026-03-01 */
void erg__put_clock(erg_buffer *out, int64_t wall_ns, const erg_look *look); /* 14:02:11 */

/* Any value with its unit, or the word for why it is missing. Text is made safe to show. */
void erg__put_human(erg_buffer *out, const erg_metric *metric, erg_value value,
                    const erg_look *look);

/* Thousandths are the finest that any source gives, but a joule costs far less. Recordings keep
 * this many, so another number for a metric that exists needs a new version of their format. */
static inline int erg__exact_decimals(const erg_metric *metric)
{
    return metric->unit == ERG_UNIT_MONEY || metric->unit == ERG_UNIT_GRAMS ? 9 : 3;
}

/* A known value that is not text, as programs read it: 42, 31.0, 0.125, true, a time in UTC. */
void erg__put_exact(erg_buffer *out, const erg_metric *metric, erg_value value);

/* Whether a field that was asked for needs a reason. One that was not read must not pass for
 * "none". */
static inline bool erg__lacks(erg_value value)
{
    return value.status != ERG_OK && value.status != ERG_NONE;
}

static inline bool erg__is_simulated(const erg_frame *frame)
{
    erg_value mark = erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_SIMULATED];
    return erg__known(mark) && mark.integer;
}

/* The end of a GPU's name that tells models apart: "H100", "RTX 4090". */
const char *erg__short_gpu_name(const char *name);

/* A notice's message, safe to show. */
void erg__put_notice(erg_buffer *out, const erg_value *notice, const erg_look *look);

/* A process's command as a list shows it, from at most `most_bytes` of it. Where it is unknown
 * the name stands in, and a process of another PID namespace says so before anything can be cut:
 * "Xwayland (outside this distro): /usr/bin/Xwayland :0". `scratch` is overwritten. */
void erg__put_process(erg_buffer *out, erg_buffer *scratch, const erg_frame *frame,
                      const erg_value *process, size_t most_bytes, const erg_look *look);

typedef enum { ERG_TONE_PLAIN, ERG_TONE_GOOD, ERG_TONE_WARNING, ERG_TONE_BAD } erg_tone;

/* A GPU's state in a few words that work without colour: "FREE", "busy", "HELD: idle 9h11m",
 * "SLOW: too hot, 690/1980 MHz", "LOST". The clocks appear if the frame has them. */
erg_tone erg__put_verdict(erg_buffer *out, const erg_frame *frame, const erg_value *gpu,
                          const erg_look *look);

#endif
