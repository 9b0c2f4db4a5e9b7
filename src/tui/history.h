/* The recent past of every gauge, one slot for each interval. A slot with no reading is a gap. */
#ifndef ERG_TUI_HISTORY_H
#define ERG_TUI_HISTORY_H

#include "tui/gauge.h"

enum { ERG_HISTORY_SLOTS = 512 };

typedef struct {
    float samples[ERG_HISTORY_SLOTS]; /* negative in a gap */
    float whole, peak;                /* the last whole known, and the most ever seen, or a gap */
} erg_series;

/* Zeroed is empty. */
typedef struct {
    erg_series *series;
    size_t count, capacity;
    int64_t slots; /* how many have passed; the newest is slots - 1 */
    int64_t at_ns, interval_ns;
} erg_history;

/* False if memory has run out. */
bool erg__history_add(erg_history *history, const erg_frame *frame);

/* Adds a gauge of the frame that was added last. False if memory has run out. */
bool erg__history_record(erg_history *history, const erg_gauge *gauge);
void erg__history_forget(erg_history *history, int first_series, int count);

/* Negative before the first reading. */
float erg__history_peak(const erg_history *history, int series);

/* Lets the time in which no frame came pass as gaps. */
void erg__history_skip(erg_history *history, int64_t now_ns);
void erg__history_free(erg_history *history);

/* The mean of `step` slots, `back` steps before the newest, from 0 to 1; negative in a gap. Steps
 * begin at fixed slots, so a graph moves along without changing shape. */
float erg__history_level(const erg_history *history, int series, int back, int step);

#endif
