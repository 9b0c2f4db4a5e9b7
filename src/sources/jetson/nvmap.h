/* The processes of a Jetson up to Orin: those with memory from nvmap, which only root may list. */
#ifndef ERG_SOURCES_JETSON_NVMAP_H
#define ERG_SOURCES_JETSON_NVMAP_H

#include "sources/drm/sysfile.h"
#include "sources/source.h"

#define ERG_NVMAP_CLIENTS "kernel/debug/nvmap/iovmm/clients"

/* Replaces the sample's clients. */
void erg__nvmap_read(erg_sysfile *file, const erg_system *system, erg_gpu_sample *into);

#endif
