/* A Jetson's power rails. Their monitors are chips on the board, so reading wakes no GPU. */
#ifndef ERG_SOURCES_JETSON_RAILS_H
#define ERG_SOURCES_JETSON_RAILS_H

#include "core/sample.h"
#include "sources/drm/sysfile.h"

typedef struct {
    char name[32];
    enum { ERG_MV_TIMES_MA, ERG_MILLIWATTS, ERG_MICROWATTS } unit;
    erg_sysfile files[2];
} erg_rail_sensor;

/* Zeroed has none. */
typedef struct {
    erg_rail_sensor sensors[ERG_MAX_RAILS]; /* by name */
    size_t count;
    erg_rail_sensor *of_gpu; /* the narrowest that feeds the GPU, or NULL */
    char includes[24];       /* what else that feeds, as in `power_includes` */
} erg_rails;

void erg__rails_find(const char *sysfs, erg_rails *rails);
void erg__rails_free(erg_rails *rails);

erg_value erg__rails_gpu_watts(erg_rails *rails);

/* Sets the GPU's power, and with `all` its table of rails. */
void erg__rails_read(erg_rails *rails, bool all, erg_gpu_sample *into);

#endif
