/* A job's trials in an SQLite file, which any number of jobs and processes share. The file is open
 * only during a call, and only to one caller at a time. Where a call fails, `why` has a sentence.
 */
#ifndef ERG_TUNE_BATCH_FILE_H
#define ERG_TUNE_BATCH_FILE_H

#include "os/file.h"
#include "tune/batch.h"
#include "tune/settings.h"

typedef struct {
    erg_buffer path;
    int64_t job;

    /* A file that is locked while our trial runs. The system ends that with the process, which is
     * how others tell a killed trial from a slow one, in whatever container they are. */
    erg_file sign;
    erg_buffer sign_path;
} erg_batch_file;

/* Makes the file and the job if need be. ERG_INVALID: the job is there with other settings. */
erg_status erg__batch_file_join(erg_batch_file *file, const char *path, const char *job,
                                const erg_setting_rule *rules, const erg_setting *settings,
                                size_t count, erg_buffer *why);

/* Reads the job's trials into `past`, and adds the next. ERG_NONE, with no words: there is none. */
erg_status erg__batch_file_begin(erg_batch_file *file, const erg_batch_plan *plan, erg_trials *past,
                                 erg_trial *next, erg_buffer *why);

/* Notes the outcome. If that fails it may be called again. */
bool erg__batch_file_end(erg_batch_file *file, const erg_trial *trial, erg_buffer *why);

void erg__batch_file_free(erg_batch_file *file);

#endif
