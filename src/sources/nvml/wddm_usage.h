/* From the instances of Windows's GPU performance counters to each process's figures. */
#ifndef ERG_SOURCES_NVML_WDDM_USAGE_H
#define ERG_SOURCES_NVML_WDDM_USAGE_H

#include "core/trail.h"

enum { WDDM_MEMORY = -1 };

/* One process's memory on an adapter, or its time on one of the adapter's engines. */
typedef struct {
    uint64_t adapter; /* its LUID */
    uint32_t pid;
    int engine;    /* or WDDM_MEMORY */
    int use;       /* the ERG_USE_ that the engine counts for */
    int64_t count; /* bytes, or running time in 100 ns */
} wddm_instance;

/* Reads "pid_8_luid_0x00000000_0x0000D3EC_phys_0", with or without "_eng_5_engtype_Copy". False for
 * anything else, and for the further cards of a linked adapter, whose addresses we do not know. */
bool erg__wddm_parse(const char *name, wddm_instance *into);

typedef struct {
    uint64_t adapter;
    uint32_t pid;
    /* Unread where the counters have no instance. A use is that of the busiest engine for it. */
    erg_value memory_bytes, use_percent[ERG_USE_COUNT];
} wddm_usage;

typedef struct {
    wddm_usage *items; /* by adapter, then PID */
    size_t count, capacity;
} wddm_usages;

/* What earlier readings left. Zeroed is empty. */
typedef struct {
    struct wddm_engine *engines, *spare;
    size_t count, capacity, spare_capacity;
} wddm_history;

/* Takes one reading, which it sorts. False if memory has run out. */
bool erg__wddm_digest(wddm_history *history, wddm_instance *instances, size_t count, int64_t at_ns,
                      wddm_usages *into);
void erg__wddm_history_free(wddm_history *history);

/* Gives the GPU's clients the adapter's figures. Where there is none, the driver's stays. */
void erg__wddm_share_out(const wddm_usages *usages, uint64_t adapter, erg_gpu_sample *gpu);

/* The driver lists every program with a window as both compute and graphics. */
void erg__wddm_mark_desktop(erg_gpu_sample *gpu);

#endif
