/* A meter, as its two files share it. */
#ifndef ERG_ENERGY_METER_PARTS_H
#define ERG_ENERGY_METER_PARTS_H

#include "energy/gauge.h"
#include "energy/past.h"
#include "sources/cpu.h"

/* A GPU's thread. */
typedef struct {
    erg_meter *meter;
    size_t sensor;
    int64_t record_ns; /* its own: when the recorded gauges are next due */

    /* Under the crew's lock. */
    bool started;
    unsigned asked; /* gauges that somebody waits for */
    struct {
        int64_t began_ns;
        erg_value value;
    } answers[ERG_GAUGE_COUNT];
} erg_follower;

struct erg_meter {
    uint64_t generation;
    erg_buffer sysfs, pcm;
    erg_system system;
    bool polls;
    erg_past_options recording;
    erg_roster *roster;
    erg_ledger *ledger;
    erg_past *past; /* NULL unless something is recorded */

    /* The opener's, and then the keeper's. */
    erg_gpus gpus;
    erg_follower *followers; /* by sensor: the GPUs come first */
    erg_cpu_energy *cpu_energy;

    uv_mutex_t cpu_lock; /* for these three; nobody holds the crew's with it */
    erg_cpu_sample cpus;
    int64_t cpus_read_ns;
    bool cpus_uncounted; /* some energy was, and erg_meter_read has not said so yet */

    uv_thread_t keeper;
    uv_sem_t ready; /* the keeper starts first, so that a failed opening has someone to clean up */
    erg_crew crew;  /* its lock is also for what follows */
    bool finished, abandoned;
};

/* readings.c. Neither is called with the crew's lock. */

/* Reads the gauges that were asked for or are due, and returns when the next are. */
int64_t erg__meter_read_gauges(erg_follower *self);

/* Brings `cpus` and the ledger up to date. */
void erg__meter_read_cpus(erg_meter *self);

#endif
