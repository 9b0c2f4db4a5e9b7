/* What the search for DRM clients is made of. */
#ifndef ERG_OS_LINUX_DRM_H
#define ERG_OS_LINUX_DRM_H

#include "os/drm.h"

#define ERG_DRI_FOLDER "/dev/dri"
#define ERG_KFD_DEVICE "/dev/kfd"

typedef struct {
    erg_holding *items;
    size_t count, capacity;
} erg_holdings;

/* Appends the process's descriptors of DRM nodes. Denied only if it could have some. */
erg_status erg__linux_add_holdings(erg_holdings *holdings, uint32_t pid);

/* Tells when somebody opens a DRM node, though not who. Zeroed is off. */
typedef struct {
    erg_file events;
    bool complete; /* no opening should pass unnoticed */
} erg_doorbell;

void erg__doorbell_start(erg_doorbell *bell);

/* A container has nodes of its own, and opening those rings no bell on ours. */
void erg__doorbell_extend(erg_doorbell *bell, uint32_t pid);

/* Whether it has rung since this was last asked. */
bool erg__doorbell_rang(const erg_doorbell *bell);

#endif
