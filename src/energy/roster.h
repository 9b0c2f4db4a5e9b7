/* The devices that a meter measures. Once it is open they never change, and its results share them.
 */
#ifndef ERG_ENERGY_ROSTER_H
#define ERG_ENERGY_ROSTER_H

#include "core/sample.h"
#include "energy/options.h"

typedef enum { ERG_SENSOR_GPU, ERG_SENSOR_CPU, ERG_SENSOR_DRAM, ERG_SENSOR_KINDS } erg_sensor_kind;

typedef struct {
    erg_sensor_kind kind;
    int number; /* the frame's index, or the package */
    bool
        shared; /* it covers more than we were given: a divided card, or a virtual machine's host */
    char includes[24];   /* a GPU's `power_includes` */
    bool is_in_packages; /* it includes the CPU, and the packages are measured too */
    erg_status uuid_status, name_status;
    char uuid[96], name[96]; /* a package's name is that of its source */
} erg_sensor;

/* Two MIG devices of one card are two rows with one sensor. */
typedef struct {
    size_t sensor;
    int cuda_index; /* or -1 */
} erg_roster_row;

typedef struct {
    atomic_uint references;
    bool simulated;
    bool order_guessed;   /* CUDA may mean other GPUs by its numbers */
    const char *variable; /* static: the one that chose the GPUs, or NULL */
    erg_sensor *sensors;
    size_t sensor_count, sensor_capacity;
    struct {
        erg_roster_row *rows;
        size_t count, capacity;
    } tables[ERG_SENSOR_KINDS];
    erg_notice notices[8];
    size_t notice_count;
} erg_roster;

/* With one reference, or NULL if memory has run out. */
erg_roster *erg__roster_new(void);
erg_roster *erg__roster_retain(erg_roster *roster);
void erg__roster_release(erg_roster *roster);

/* By the name of its table, or -1. */
int erg__sensor_kind_named(const char *table);

/* Of a package or its memory. */
erg_counter erg__sensor_counter(const erg_sensor *sensor, const erg_cpu_sample *cpus);

/* Keeps a copy of a notice that says something, while there is room. */
void erg__roster_note(erg_roster *roster, const erg_notice *notice);

/* Each adds what the options choose, or returns false and explains in `why`. */
bool erg__roster_add_gpus(erg_roster *roster, const erg_meter_options *options,
                          const erg_gpu_sample *const *gpus, size_t count, erg_buffer *why);
bool erg__roster_add_cpus(erg_roster *roster, const erg_choice *choice, const erg_cpu_sample *cpus,
                          erg_buffer *why);

#endif
