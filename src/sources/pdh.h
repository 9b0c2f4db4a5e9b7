/* Windows's performance counters. The library is loaded when needed, and we declare the little
 * that we use of it. Any call may block, and the first may take seconds. */
#ifndef ERG_SOURCES_PDH_H
#define ERG_SOURCES_PDH_H

#include "os/os.h"

enum { ERG_PDH_MAX_COUNTERS = 2 };

/* PDH_RAW_COUNTER_ITEM_W */
typedef struct {
    const uint16_t *name;
    uint32_t status, time[2];
    int64_t first, second;
    uint32_t multiple;
} erg_pdh_item;

/* Zeroed is closed. */
typedef struct {
    const char *call; /* the one that failed, and its code */
    uint32_t code;

    uv_lib_t library; /* never unloaded */
    uint32_t (*open)(const void *source, uintptr_t user, void **query);
    uint32_t (*add)(void *query, const uint16_t *path, uintptr_t user, void **counter);
    uint32_t (*collect)(void *query);
    uint32_t (*get)(void *counter, uint32_t *bytes, uint32_t *count, erg_pdh_item *items);
    uint32_t (*close)(void *query);
    void *query, *counters[ERG_PDH_MAX_COUNTERS];
    char *raw;
    size_t raw_capacity;
} erg_pdh;

/* Each character of `instance` that is not ASCII has become '?'. */
typedef void erg_pdh_visit(const char *instance, int64_t count, void *context);

/* Visits the raw value of each instance of these counters, having set *at_ns to their time. The
 * paths are in English, and the same in every call. A failure leaves it closed. */
erg_status erg__pdh_read(erg_pdh *self, const uint16_t *const *paths, size_t path_count,
                         int64_t *at_ns, erg_pdh_visit *visit, void *context);

void erg__pdh_close(erg_pdh *self);

#endif
