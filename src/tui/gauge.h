/* A figure out of a whole, which is what a bar or a graph shows. The host, each GPU and all GPUs
 * together have three each. */
#ifndef ERG_TUI_GAUGE_H
#define ERG_TUI_GAUGE_H

#include "tui/theme.h"

enum { ERG_GAUGE_WORK, ERG_GAUGE_MEMORY, ERG_GAUGE_THIRD /* power, or swap */, ERG_GAUGES };

/* Whose gauges they are. The selected process has six. A GPU is ERG_OF_GPU plus its index. */
enum { ERG_OF_HOST, ERG_OF_ALL_GPUS, ERG_OF_SUBJECT, ERG_OF_GPU = ERG_OF_SUBJECT + 2 };

typedef struct {
    const char *label;
    erg_unit unit;
    erg_hue hue;
    erg_value now, whole; /* reals */
    int parts;            /* the GPUs that a total includes; otherwise 1 */
    int series;           /* its place in the history, or -1 */
} erg_gauge;

typedef struct {
    erg_gauge of[ERG_GAUGES];
} erg_gauges;

erg_gauges erg__host_gauges(const erg_frame *frame);
erg_gauges erg__gpu_gauges(const erg_value *gpu);
erg_gauges erg__total_gauges(const erg_frame *frame);
erg_gauge erg__instance_gauge(const erg_value *instance);

/* The sum of a GPU metric where it is known, as a real, or the first reason if it nowhere is. */
erg_value erg__gpu_sum(const erg_frame *frame, int metric, int *parts);

/* Percent of the whole, or a negative number if either is unknown. */
double erg__gauge_percent(const erg_gauge *gauge);

/* "96%", "59.6/79.6GiB", "640/700W", or the reason. Without `unit`, the last two are always in GiB
 * and watts, for a heading to say so. */
void erg__put_gauge(erg_buffer *out, const erg_gauge *gauge, bool unit);

#endif
