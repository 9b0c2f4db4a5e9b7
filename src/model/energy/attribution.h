/* Who used the energy. This is a model, and docs/energy.md says what it assumes. It runs last, on
 * a frame that has everything else, and fills in all that concerns energy. */
#ifndef ERG_MODEL_ENERGY_ATTRIBUTION_H
#define ERG_MODEL_ENERGY_ATTRIBUTION_H

#include "core/frame.h"
#include "core/index.h"
#include "model/energy/ledger.h"

/* What a process has used on one GPU or MIG device, or on the CPUs. */
typedef struct {
    uint64_t key;
    int64_t seen_ns, alone_ns;
    uint64_t uj;
    bool has_share, is_partial; /* it was given a share at some time; at some time it was not */
} erg_account;

typedef struct {
    int by;         /* a place in the table of totals.c */
    char *key;      /* what tells it from others: a name or an id */
    char name[256]; /* what it is shown as */
    erg_status key_status;
    int64_t seen_ns;
    uint64_t gpu_uj, cpu_uj;
    erg_status gpu_status, cpu_status; /* ok once anything was booked */
    bool is_partial;

    /* Of the present frame. */
    int64_t processes;
    erg_value power_w;
} erg_total;

typedef struct {
    erg_ledger ledger, dram;
    erg_counter rate_from_uj[2]; /* the package's, and its memory's */
    erg_value power_w[2];
} erg_package_memory;

/* Zeroed has seen nothing. */
typedef struct {
    erg_value given_idle_w; /* of each GPU, where the user says so */

    erg_ledger *gpus;
    size_t gpu_count, gpu_capacity;
    erg_package_memory packages[ERG_MAX_PACKAGES];

    erg_account *accounts;
    size_t account_count, account_capacity;
    erg_index account_places; /* by key */
    erg_total *totals;        /* in order */
    size_t total_count, total_capacity;

    /* For each process row of the present frame. */
    struct erg_booking {
        uint64_t gpu_uj, cpu_uj;
        erg_status gpu_status, cpu_status;
        bool lacks;    /* some of its GPU energy since the last frame */
        bool is_first; /* of its process's rows */
    } * bookings;
    size_t booking_capacity;
    uint64_t given_with_gpus_uj; /* in the present frame, by GPUs whose energy includes the CPU's */
    bool failed;
} erg_attribution;

/* `frame` is NULL for the sample before the first. False if memory has run out. */
bool erg__attribute(erg_attribution *self, const erg_sample *sample, erg_frame *frame);
void erg__attribution_pause(erg_attribution *self);
void erg__attribution_free(erg_attribution *self);

/* ---- Between the files of this folder ---- */

/* accounts.c. `device` tells a process's accounts apart. It lasts until the next is asked for. */
erg_account *erg__account(erg_attribution *self, const erg_value *process, int64_t device,
                          int64_t now_ns, bool *first_this_frame);
void erg__accounts_tidy(erg_attribution *self, size_t process_rows);

/* gpus.c, cpus.c and totals.c, in this order. */
void erg__attribute_gpus(erg_attribution *self, const erg_sample *sample, erg_frame *frame);
void erg__attribute_cpus(erg_attribution *self, const erg_sample *sample, erg_frame *frame);
void erg__add_totals(erg_attribution *self, erg_frame *frame);
void erg__totals_free(erg_attribution *self);

#endif
