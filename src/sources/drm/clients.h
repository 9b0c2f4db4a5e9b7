/* A card's processes: its DRM clients, joined to those in the driver's list for compute. */
#ifndef ERG_SOURCES_DRM_CLIENTS_H
#define ERG_SOURCES_DRM_CLIENTS_H

#include "core/index.h"
#include "sources/drm/card.h"

/* What the cards share. */
typedef struct {
    const erg_system *system;
    erg_card *cards;
    size_t count;
    uv_mutex_t lock; /* for the search; no driver is entered under it */
    erg_holders *holders;
} erg_drm;

/* One opening of the card, however many descriptors and processes have it. */
typedef struct {
    erg_holding holder; /* the one that it is counted for */
    bool is_seen;       /* in this round */
    erg_status status;  /* of reading it */
    erg_fdinfo info;
    erg_engine_time from[ERG_ENGINE_COUNT]; /* where the rates start, and when */
    int64_t from_ns;
    erg_value percent[ERG_ENGINE_COUNT];
} erg_drm_client;

struct erg_card_clients {
    erg_drm_client *items; /* by PID, once a round is over */
    size_t count, capacity;
    erg_index places;  /* of the items, during a round */
    erg_index holders; /* the PID for each pasid, while the list for compute is added */
    erg_holding *holdings;
    size_t holding_capacity;
    erg_compute_users users;
};

/* clients.c. Replaces the sample's clients, and sets the card's figures about them. */
void erg__card_read_clients(erg_drm *drm, erg_card *card, erg_gpu_sample *into);
void erg__card_free_clients(erg_card *card);

/* Follows the reading of the card's own figures. Says whether unlisted work is likely. */
void erg__card_weigh_clients(const erg_card *card, erg_gpu_sample *into);

/* compute.c. Adds the driver's list to the sample's clients, which stay in order. */
erg_status erg__card_add_compute(const erg_drm *drm, erg_card *card, erg_gpu_sample *into);

#endif
