/* What was used between two frames of one monitor, and by whom. It is a list of uses, of which
 * none overlaps another, so any grouping of them adds up:
 *
 *     the devices' energy = processes + idle + unattributed
 *     GPUs × seconds      = processes + idle (vacant) + unattributed + unseen
 *
 * docs/report.md has the definitions. No clock is read, and no frame is kept. */
#ifndef ERG_REPORT_USAGE_H
#define ERG_REPORT_USAGE_H

#include "core/frame.h"
#include "report/keys.h"

typedef enum { ERG_BY_USER, ERG_BY_JOB, ERG_BY_CONTAINER, ERG_BY_COMMAND, ERG_BY_GPU } erg_by;
enum { ERG_BY_COUNT = ERG_BY_GPU + 1 };

typedef enum {
    ERG_PART_PROCESS,
    ERG_PART_IDLE,         /* a device's idle draw, and the time that a GPU was vacant */
    ERG_PART_UNATTRIBUTED, /* the rest of its energy, and time taken by nobody who is listed */
    ERG_PART_UNSEEN,       /* time in which it is not known whether a GPU was taken */
    ERG_PART_COUNT
} erg_part;

typedef enum { ERG_DEVICE_GPU, ERG_DEVICE_CPU, ERG_DEVICE_DRAM, ERG_DEVICE_KINDS } erg_device_kind;

/* "user"..., "process"..., and "gpu", "cpu", "dram". */
extern const char *const erg__by_names[ERG_BY_COUNT];
extern const char *const erg__part_names[ERG_PART_COUNT];
extern const char *const erg__device_names[ERG_DEVICE_KINDS];

typedef enum {
    ERG_GPU_J = ERG_DEVICE_GPU,
    ERG_CPU_J = ERG_DEVICE_CPU,
    ERG_DRAM_J = ERG_DEVICE_DRAM,
    ERG_GPU_S,    /* a shared GPU's are split by memory, and a MIG device has its share of that */
    ERG_HELD_S,   /* the part of those in which the GPU was `held` */
    ERG_UNREAD_S, /* time for which this use's energy could not be told */
    ERG_USE_AMOUNTS
} erg_amount;

typedef struct {
    erg_part part;
    erg_device_kind kind;                      /* a process's is its GPU */
    int device;                                /* the GPU's index or the package's number */
    const erg_value *device_row, *process_row; /* in the frame; the second is NULL for the rest */

    /* Reals, never negative. One that is not known, or does not apply, has another status. */
    erg_value amounts[ERG_USE_AMOUNTS];

    /* Its GPU is an APU's, whose energy is part of the CPU packages'. So the GPU has no idle or
     * unattributed energy, and its processes' comes out of the packages'. */
    bool is_in_packages;
} erg_use;

/* Zeroed has seen nothing. */
typedef struct {
    /* Of the last step. The uses point into its frame. First come the process rows, in their
     * order; a process on several GPUs has its CPU energy in equal parts among them. */
    erg_use *uses;
    size_t count;
    int64_t length_ns; /* on the monotonic clock; 0, with no uses, for a monitor's first frame */
    bool is_late;      /* frames are missing: the energy counts, but the GPUs' time is all unseen */

    /* The rest is usage.c's. */
    size_t capacity;
    erg_keys devices, processes;
    erg_buffer key;
    uint64_t steps;
    double elapsed_s;
    bool failed;
} erg_usage;

/* Takes a monitor's unfiltered frames in order; some may be skipped. Counting begins at the first
 * that it is given, and afresh when `elapsed_s` falls. While a device cannot be read its energy is
 * not known, and the step in which it returns has all that its counter gained meanwhile.
 * False if memory has run out. */
bool erg__usage_step(erg_usage *usage, const erg_frame *frame);
void erg__usage_free(erg_usage *usage);

/* Whose a process's use is, as a text that may lie in `scratch`: none for a process in no job or
 * container, and hidden where it is not known. */
erg_value erg__use_key(const erg_use *use, erg_by by, erg_buffer *scratch);

/* Adds what is known. The sum is known once any of its terms was. */
static inline void erg__add_amount(erg_value *sum, erg_value amount, double factor)
{
    if (erg__known(amount))
        *sum = erg__real((erg__known(*sum) ? sum->real : 0) + amount.real * factor);
}

#endif
