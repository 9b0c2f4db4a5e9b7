/* Groups of flags that commands share. For each: a place for what was given, its group for the
 * parser, and a reader that returns false and explains in `why` if a value is wrong. */
#ifndef ERG_CLI_GROUPS_H
#define ERG_CLI_GROUPS_H

#include "cli/flags.h"
#include "export/table.h"
#include "model/filter.h"
#include "monitor/monitor.h"

enum { ERG_GROUP_SIZE = 12 };

/* Zeroed is "none given". */
typedef struct {
    erg_given given[ERG_GROUP_SIZE];
} erg_group_flags;

/* What to sample, and how often. */
erg_flag_group erg__sampling_group(erg_group_flags *flags);
erg_flag_group erg__machine_group(erg_group_flags *flags); /* the same, but for the timing */
erg_flag_group erg__source_group(erg_group_flags *flags);  /* nor idle power and rates */
erg_flag_group erg__gpus_group(erg_group_flags *flags);    /* the machine's, but for CPU energy */
bool erg__sampling_read(const erg_group_flags *flags, erg_monitor_options *options,
                        erg_buffer *why);

/* Which GPUs and processes. Free the filter even after a failure. */
erg_flag_group erg__filter_group(erg_group_flags *flags);
bool erg__filter_read(const erg_group_flags *flags, erg_filter *filter, erg_buffer *why);

/* Adds a flag's list of numbers. `wanted` says what they are, for a message. */
bool erg__read_numbers(const erg_given *flag, const char *wanted, erg_numbers *numbers,
                       erg_buffer *why);

/* Colours and characters, for standard output. `utc_offset_s` is left to the caller. */
erg_flag_group erg__look_group(erg_group_flags *flags);
erg_flag_group erg__text_look_group(erg_group_flags *flags); /* the same, but for the thresholds */
bool erg__look_read(const erg_group_flags *flags, erg_look *look, erg_buffer *why);

/* The screen's own flags, which viewing.c reads. */
erg_flag_group erg__screen_group(erg_given *given);

/* Whether input and output are a terminal, and unless the user insists, not a dumb one. */
bool erg__has_screen(bool insists);

/* Whether the word is among those in NVITOP_MONITOR_MODE. */
bool erg__mode_has(const char *word);

/* Printed output. */
typedef enum { ERG_FORMAT_PAGE, ERG_FORMAT_JSON, ERG_FORMAT_CSV } erg_format;

typedef struct {
    const erg_given *asked; /* a flag that asks for printed output, or NULL if none does */
    erg_format format;
    uint64_t count;     /* of frames */
    bool is_counted;    /* by a flag */
    erg_table_id table; /* for CSV */
    erg_page page;      /* its fields serve every format */
} erg_output;

erg_flag_group erg__output_group(erg_group_flags *flags);
bool erg__output_read(const erg_group_flags *flags, erg_output *output, erg_buffer *why);

/* Adds the fields that the output shows. */
void erg__output_fields(const erg_output *output, erg_fields *fields);

/* Prints `first`, which it releases, and the frames after it. Returns the exit status. */
int erg__print_frames(erg_feed *feed, const erg_frame *first, const erg_output *output,
                      erg_look look);

#endif
