/* What a DRM descriptor's fdinfo says, as in the kernel's drm-usage-stats.rst. */
#ifndef ERG_SOURCES_DRM_FDINFO_H
#define ERG_SOURCES_DRM_FDINFO_H

#include "sources/pci.h"

/* Intel's video engines both decode and encode, and count as decoders. */
typedef enum {
    ERG_ENGINE_GRAPHICS,
    ERG_ENGINE_COMPUTE,
    ERG_ENGINE_ENCODER,
    ERG_ENGINE_DECODER,
    ERG_ENGINE_COUNT
} erg_engine;

typedef struct {
    bool is_listed, in_cycles;
    uint64_t busy;         /* nanoseconds, or cycles */
    uint64_t total_cycles; /* the clock that those cycles run on */
    uint64_t capacity;     /* how many engines add to `busy` */
} erg_engine_time;

typedef struct {
    bool has_id;
    uint64_t id, pasid;
    erg_pci_address address;            /* empty if it is not given */
    erg_value device_bytes, host_bytes; /* resident in the card's memory, and in the host's */
    erg_engine_time engines[ERG_ENGINE_COUNT];
} erg_fdinfo;

/* A line that is cut short or makes no sense is passed over. */
void erg__fdinfo_parse(const char *text, erg_fdinfo *into);

#endif
