/* The flags of a recording, for every command that makes one. */
#ifndef ERG_CLI_RECORD_H
#define ERG_CLI_RECORD_H

#include "cli/groups.h"
#include "store/recorder.h"

/* The reader leaves the interval and `simulated` to the caller. */
erg_flag_group erg__recording_group(erg_group_flags *flags);
bool erg__recording_read(const erg_group_flags *flags, erg_recorder_options *options,
                         erg_buffer *why);

/* Says where it records, and what it keeps. */
void erg__say_recording(const erg_recorder *recorder, const char *path);

#endif
