/* Adds a session to a recording, as fast as it can: make_history FILE START_S FRAMES GPUS
 * PROCESSES. The frames are 10 s apart, and go through the recorder that `ergtop record` uses. */
#include "busy_machine.h"
#include "store/recorder.h"

#include <stdio.h>
#include <stdlib.h>

enum { INTERVAL_S = 10, MEAN_JOB_S = 6 * 3600, FRAMES_PER_TRANSACTION = 2000 };

static bool record(erg_recorder *recorder, busy_machine *machine, long frames, erg_buffer *why)
{
    erg_db *db = erg__recorder_db(recorder);
    erg_status status = ERG_OK;
    erg__db_script(db, "PRAGMA synchronous = OFF; BEGIN");
    for (long i = 1; i <= frames && status == ERG_OK; i++) {
        erg_frame *frame = busy_frame(machine);
        status = erg__recorder_add(recorder, frame, why);
        erg_frame_release(frame);
        if (i % FRAMES_PER_TRANSACTION == 0)
            erg__db_script(db, "COMMIT; BEGIN");
    }
    erg__db_script(db, "COMMIT");
    return status == ERG_OK;
}

int main(int count, char **arguments)
{
    long numbers[4] = {0};
    for (int i = 0; i < 4 && i + 2 < count; i++)
        numbers[i] = strtol(arguments[i + 2], NULL, 10);
    if (count != 6 || numbers[2] < 1 || numbers[2] > 8 || numbers[3] < 0 || numbers[3] > 64) {
        fputs("Usage: make_history FILE START_S FRAMES GPUS PROCESSES\n", stderr);
        return 2;
    }
    const erg_recorder_options options = {.simulated = true, .limits.of[ERG_KEEP_S] = ERG_NO_LIMIT};
    busy_machine *machine = busy_open(
        (busy_options){(int)numbers[2], (int)numbers[3], numbers[0], INTERVAL_S, MEAN_JOB_S});
    erg_buffer why = {0};
    erg_recorder *recorder = erg__recorder_open(arguments[1], &options, &why);
    bool fine = recorder && record(recorder, machine, numbers[1], &why);
    fine = erg__recorder_close(recorder, &why) && fine;
    if (!fine)
        fprintf(stderr, "%s\n", erg__buffer_text(&why));
    busy_close(machine);
    erg__buffer_free(&why);
    return !fine;
}
