/* Asking Windows: its performance counters (PDH), and where an adapter sits (D3DKMT). Like NVML's,
 * these libraries are loaded when needed, and we declare the little that we use of them. */
#ifndef ERG_SOURCES_NVML_WDDM_QUERY_H
#define ERG_SOURCES_NVML_WDDM_QUERY_H

#include "sources/nvml/wddm_usage.h"

/* D3DKMT_ADAPTERADDRESS. It has no PCI domain. */
typedef struct {
    uint32_t bus, device, function;
} wddm_address;

enum { WDDM_MAX_ADAPTERS = 64 };

typedef struct {
    erg_status status;
    const char *call; /* the one that failed, and its code */
    uint32_t code;
    wddm_usages usages;
    struct {
        uint64_t luid;
        wddm_address address;
    } adapters[WDDM_MAX_ADAPTERS];
    size_t adapter_count;
} wddm_answer;

typedef struct wddm_query wddm_query;

/* Enters no library. NULL if memory has run out. */
wddm_query *erg__wddm_query_new(void);
void erg__wddm_query_free(wddm_query *self);

/* May block, and the first call may take seconds. */
void erg__wddm_query_run(wddm_query *self, wddm_answer *into);

/* The adapter at NVML's bus id. False if there is none, or if several could be meant. */
bool erg__wddm_find_adapter(const wddm_answer *answer, const char *bus_id, uint64_t *luid);

#endif
