/* Appends one monitor's frames to a recording, as one session. One thread uses it. */
#ifndef ERG_STORE_RECORDER_H
#define ERG_STORE_RECORDER_H

#include "core/frame.h"
#include "store/retention.h"

#define ERG_RECORDER_INTERVAL_NS (10 * ERG_NS_PER_S)

/* Zeroed gives the defaults. */
typedef struct {
    int64_t interval_ns; /* between the frames that are kept */
    bool simulated;
    erg_retention limits;
    erg_readers readers;
} erg_recorder_options;

typedef struct erg_recorder erg_recorder;

/* NULL, with the cause in `why`. */
erg_recorder *erg__recorder_open(const char *path, const erg_recorder_options *options,
                                 erg_buffer *why);

/* Give it every frame, unfiltered and with the default fields: all count in the totals, and one in
 * each interval is kept. It may wait for the disk. A sentence in `why` is for the user, whatever
 * the status. ERG_FAILED: the file is as it was, and the totals will be written with a later frame.
 */
erg_status erg__recorder_add(erg_recorder *self, const erg_frame *frame, erg_buffer *why);

/* Keeps the last frame that it was given too. False, with the cause in `why`, if it cannot. */
bool erg__recorder_close(erg_recorder *self, erg_buffer *why);

/* Those in force. */
const erg_retention *erg__recorder_limits(const erg_recorder *self);

/* While a transaction of the caller's is open on the file, the recorder begins and ends none. */
erg_db *erg__recorder_db(const erg_recorder *self);

#endif
