/* Measuring runs of a command. The meter gives each device's energy, and a monitor beside it says
 * how much of that was the command's. */
#ifndef ERG_CLI_RUN_H
#define ERG_CLI_RUN_H

#include "export/format.h"
#include "model/filter.h"
#include "monitor/monitor.h"
#include "os/command.h"

typedef enum { ERG_PART_GPU, ERG_PART_CPU, ERG_PART_DRAM, ERG_PART_KINDS } erg_part_kind;

/* All real. Over several devices, those up to the share add up. */
typedef enum {
    ERG_FIGURE_ENERGY,
    ERG_FIGURE_UNCERTAINTY,
    ERG_FIGURE_MEAN_POWER,
    ERG_FIGURE_COST,
    ERG_FIGURE_CO2E,
    ERG_FIGURE_SHARE,
    ERG_FIGURE_PEAK_POWER,
    ERG_FIGURE_PEAK_MEMORY,
    ERG_FIGURE_COUNT
} erg_figure;

typedef struct {
    erg_value of[ERG_FIGURE_COUNT];
    int method; /* a place in erg__methods */
} erg_figures;

/* From best to worst. */
extern const char *const erg__methods[3];

/* A device that is measured. A package's memory follows the package. */
typedef struct {
    erg_part_kind kind;
    int number;           /* the frame's index, or the package */
    size_t row;           /* in the meter's table */
    erg_value uuid, name; /* a package's name is that of its source */
    bool shared;          /* a card divided by MIG, or the Windows host around WSL */
    erg_value includes;   /* a GPU's `power_includes` */
    bool idle_unknown;    /* so that the command's share includes idle draw */
} erg_part;

typedef struct {
    erg_ending ending;
    int64_t start_wall_ns;
    double elapsed_s;
    erg_figures total, *parts;
    erg_value elapsed_spread_s, energy_spread_j; /* in a summary of several */
} erg_run;

typedef enum { ERG_COVERS_ALL, ERG_COVERS_VISIBLE, ERG_COVERS_CHOSEN } erg_coverage;

/* Set the first three, which are borrowed, and zero the rest. */
typedef struct {
    char *const *command;
    const erg_monitor_options *options;
    const erg_numbers *only; /* the GPUs; if there are none, those that CUDA would see */

    erg_feed *feed;
    const erg_frame *frame; /* the newest */
    erg_meter *meter;
    const erg_result *roster; /* holds the parts' texts */
    erg_part *parts;
    size_t part_count, part_capacity;
    erg_coverage coverage;
    size_t machine_gpus;
    erg_status gpu_trouble; /* why no GPU is measured although a driver is there; or unread */
    erg_status cpu_trouble; /* why there are no packages */

    erg_run *runs;
    size_t run_count, run_capacity;
    erg_notice *notices;
    size_t notice_count, notice_capacity;
} erg_rig;

/* ---- run_rig.c ---- */

/* Returns 0, or an exit status once it has said why. Having no sensor is no failure. */
int erg__rig_open(erg_rig *rig);

/* If a thread is stuck in a driver, the program ends here with `status`. */
void erg__rig_close(erg_rig *rig, int status);

/* Keeps each message once. */
void erg__rig_note(erg_rig *rig, erg_status status, const char *format, ...) ERG_PRINTF(3, 4);

/* Moves `frame` on, if there is a newer one. */
bool erg__rig_advance(erg_rig *rig);

extern const char *const erg__part_tables[ERG_PART_KINDS];
erg_value erg__result_value(const erg_result *result, const char *table, size_t row,
                            const char *key);

/* ---- run_measure.c ---- */

/* Runs the command once, and adds that to `runs`. Returns 0, or if it could not be run an exit
 * status, having said why. */
int erg__rig_measure(erg_rig *rig, erg_runner *runner);

/* ---- run_summary.c ---- */

/* Fills in the totals that are sums. A device without a figure for its energy is left out. */
void erg__run_add_up(const erg_rig *rig, erg_run *run);

/* Whether it is a GPU whose energy a package of this run has too. The total then leaves it out. */
bool erg__part_is_in_packages(const erg_rig *rig, const erg_run *run, size_t part);

/* How many runs a summary is of: a failed one counts only if it is alone. */
size_t erg__runs_counted(const erg_rig *rig);

/* Means, but the highest of the peaks, and the last run's ending. The caller frees `parts`. */
bool erg__runs_summarize(const erg_rig *rig, erg_run *summary);

/* Appends the devices that are in the total, or those missing from it, as "gpu0;cpu0;dram0". */
void erg__put_parts(erg_buffer *out, const erg_rig *rig, const erg_run *run, bool included);

/* Most packages have no sensor for their memory, and no total lacks it. */
static inline bool erg__part_is_absent(const erg_part *part, const erg_figures *figures)
{
    return part->kind == ERG_PART_DRAM && figures->of[ERG_FIGURE_ENERGY].status == ERG_UNSUPPORTED;
}

/* ---- run_notices.c: adds what a reader of the summary must know ---- */

void erg__explain_runs(erg_rig *rig, const erg_run *summary);

/* ---- run_json.c and run_text.c. `asked` is the number of --repeat, or 0. ---- */

void erg__put_runs_json(erg_buffer *out, const erg_rig *rig, const erg_run *summary, size_t asked);
void erg__put_runs_text(erg_buffer *out, const erg_rig *rig, const erg_run *summary, size_t asked,
                        const erg_look *look, size_t width);

void erg__put_joules(erg_buffer *out, double joules);
void erg__put_seconds(erg_buffer *out, double seconds);

#endif
