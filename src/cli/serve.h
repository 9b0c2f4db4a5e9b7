/* What the files of `ergtop serve` share. */
#ifndef ERG_CLI_SERVE_H
#define ERG_CLI_SERVE_H

#include "cli/record.h"
#include "core/address.h"
#include "net/server.h"

typedef struct {
    erg_group_flags server_flags, metrics_flags, record_flags, file_flags, sampling_flags;
    erg_group_flags control_flags;

    erg_address address;
    erg_buffer token;
    erg_server_options server;
    erg_monitor_options monitor;

    const char *record_path; /* or NULL */
    erg_recorder_options recording;
} erg_serve;

erg_flag_group erg__server_group(erg_group_flags *flags);
erg_flag_group erg__metrics_group(erg_group_flags *flags);
erg_flag_group erg__serve_record_group(erg_group_flags *flags);

/* Fills in the rest from the flags. */
bool erg__serve_read(erg_serve *serve, erg_buffer *why);

/* serve_control.c. Without its flags *control is NULL, which the rest accept. Closing puts every
 * limit back. */
typedef struct erg_control erg_control;
erg_flag_group erg__control_group(erg_group_flags *given);
bool erg__control_read(const erg_serve *serve, erg_buffer *why);
bool erg__control_open(const erg_serve *serve, erg_feed *feed, erg_control **control,
                       erg_buffer *why);
void erg__control_announce(const erg_control *control);
bool erg__control_step(erg_control *control, const erg_frame *frame);
void erg__control_close(erg_control *control);

#endif
