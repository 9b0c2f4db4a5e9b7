/* KFD is the kernel's side of ROCm. Its nodes are the GPUs, or their partitions, that ROCm counts.
 */
#ifndef ERG_SOURCES_AMDGPU_KFD_H
#define ERG_SOURCES_AMDGPU_KFD_H

#include "sources/drm/card.h"

/* A card's nodes. Zeroed has none. */
typedef struct {
    uint64_t ids[ERG_MAX_PARTITIONS];
    size_t count;
    uint64_t compute_units; /* of all together */
} erg_kfd_nodes;

/* Also gives the card its render nodes, and its indices in ROCR_VISIBLE_DEVICES. False if KFD shows
 * no GPU at all. `cards` are all of AMD's. */
bool erg__kfd_find(const char *sysfs, erg_card *card, const erg_card *cards, size_t count,
                   erg_kfd_nodes *into);

/* Appends the processes that have memory or work on these nodes. */
erg_status erg__kfd_list(const char *sysfs, const erg_kfd_nodes *nodes, erg_compute_users *into);

#endif
