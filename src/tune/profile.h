/* Measurements in a file: Zeus's {"measurements": [{"power_limit", "energy", "time"}]}, or those of
 * `ergtop tune --json`, whose keys are "power_limit_w", "energy_j" and "elapsed_s". */
#ifndef ERG_TUNE_PROFILE_H
#define ERG_TUNE_PROFILE_H

#include "tune/search.h"

typedef struct {
    erg_measurement measured[ERG_MOST_LIMITS]; /* in the file's order, each limit once */
    size_t count;                              /* at least 1 */
    size_t gpus; /* "gpu_count", or the length of "gpus"; 0 if it does not say, as Zeus's do not */
    /* What a report of `ergtop tune` says of its own figures. */
    bool is_partial, has_notices;
    char goal[32]; /* that its search was for, or empty */
} erg_profile;

/* `bytes` may be UTF-8 or UTF-16, and a zero follows them. `why` gets the place and the fault. */
bool erg__profile_parse(erg_profile *profile, const char *bytes, size_t length, erg_buffer *why);

/* `why` gets a sentence that names the file. ERG_GONE: there is none. ERG_INVALID: it is malformed.
 */
erg_status erg__profile_read(erg_profile *profile, const char *path, erg_buffer *why);

/* In Zeus's form, whole or not at all. A file that is there already stays as it is. */
bool erg__profile_write(const erg_profile *profile, const char *path, erg_buffer *why);

/* The fewest GPUs that could have drawn its power, for a profile that does not say. */
size_t erg__profile_least_gpus(const erg_profile *profile);

#endif
