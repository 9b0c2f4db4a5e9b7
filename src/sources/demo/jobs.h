/* The demo's story: who runs what on eight GPUs. Everything is a function of the monotonic clock,
 * so its GPUs and its host agree without sharing state. */
#ifndef ERG_SOURCES_DEMO_JOBS_H
#define ERG_SOURCES_DEMO_JOBS_H

#include "core/job.h"

enum { DEMO_GPUS = 8, DEMO_HOT_GPU = 2, DEMO_MIG_GPU = 6 };

typedef enum { DEMO_IDLE, DEMO_TRAINING, DEMO_STEADY, DEMO_SERVING, DEMO_TRIALS } demo_rhythm;

typedef struct {
    uint32_t pid, ppid;
    int gpu, instance; /* -1 for none */
    demo_rhythm rhythm;
    int sm_percent; /* at its height */
    int gpu_mib, rss_mib, cpu_percent;
    int age_minutes; /* when the demo starts */
    const char *user, *name, *command;
    const erg_job *owner; /* or NULL */
} demo_job;

extern const demo_job erg__demo_jobs[];
extern const size_t erg__demo_job_count;

/* A job's process at one moment. A series of trials is a new process every so often. */
typedef struct {
    bool running;
    uint32_t pid;
    int64_t trial_start_ns; /* of a trial; else 0 */
    double sm_percent;
    int64_t gpu_bytes;
} demo_state;

demo_state erg__demo_state(const demo_job *job, int64_t now_ns);

/* Wanders smoothly between -1 and 1, changing course about once in `period_s`. */
double erg__demo_wander(int64_t now_ns, double period_s, uint64_t salt);

#endif
