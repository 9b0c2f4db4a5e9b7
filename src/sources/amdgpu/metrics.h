/* The binary file gpu_metrics, whose layout differs from one revision to the next. */
#ifndef ERG_SOURCES_AMDGPU_METRICS_H
#define ERG_SOURCES_AMDGPU_METRICS_H

#include "core/sample.h"

typedef enum {
    ERG_AMD_EDGE_C,
    ERG_AMD_HOTSPOT_C,
    ERG_AMD_MEMORY_C,
    ERG_AMD_GRAPHICS_PERCENT,
    ERG_AMD_MEMORY_PERCENT,
    ERG_AMD_VIDEO_PERCENT,
    ERG_AMD_POWER_W,
    ERG_AMD_VIDEO_MHZ,
    ERG_AMD_LINK_LANES,
    ERG_AMD_LINK_SPEED,    /* in tenths of GT/s */
    ERG_AMD_ENERGY,        /* in 2^-16 J */
    ERG_AMD_CHIP_THROTTLE, /* bits whose meaning differs between chips */
    ERG_AMD_THROTTLE,      /* bits that mean the same on all */

    /* Instead of those, counts that grow while the clocks are held down. */
    ERG_AMD_HELD_BY_PROCHOT,
    ERG_AMD_HELD_BY_POWER,
    ERG_AMD_HELD_BY_FAST_POWER,
    ERG_AMD_HELD_BY_SLOW_POWER,
    ERG_AMD_HELD_BY_DIE_HEAT,
    ERG_AMD_HELD_BY_SOC_HEAT,
    ERG_AMD_HELD_BY_MEMORY_HEAT,
    ERG_AMD_FIGURE_COUNT
} erg_amd_figure;

typedef struct {
    unsigned format, revision; /* 0 without a header; from format 2 on, it is an APU's */
    bool is_known;
    erg_value of[ERG_AMD_FIGURE_COUNT]; /* integers */
} erg_amd_metrics;

/* `status` is that of reading the file. */
void erg__amd_metrics_parse(erg_status status, const unsigned char *bytes, size_t length,
                            erg_amd_metrics *into);

/* ERG_THROTTLE bits. `before` may be zeroed. Cards since RDNA 3 blame their hotspot even when it is
 * cold, so that counts only if it is hot. */
erg_value erg__amd_throttle(const erg_amd_metrics *before, const erg_amd_metrics *now,
                            bool hotspot_is_hot);

#endif
