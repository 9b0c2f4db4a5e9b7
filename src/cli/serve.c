/* `ergtop serve`: one monitor, whose frames this thread hands to the server. */
#include "cli/serve.h"

#include "cli/command.h"
#include "os/stop.h"

#include <string.h>

/* How soon a request to stop is noticed. */
enum { STEP_MS = 200 };

static void announce(const erg_serve *serve, const erg_listener *listener)
{
    if (!listener->is_loopback && !serve->server.token)
        erg__say("warning: anyone who can reach this address can see who runs what here; set a "
                 "token with --token-file or ERGTOP_TOKEN");
    erg__say("serving %son http://%s/", serve->monitor.demo ? "simulated data " : "",
             listener->address);
}

/* A full disk is no reason to stop serving, nor to fill the log. */
static void record(erg_recorder *recorder, const erg_frame *frame, erg_buffer *said)
{
    erg_buffer why = {0};
    erg__recorder_add(recorder, frame, &why);
    if (why.length > 0 && strcmp(why.data, erg__buffer_text(said)) != 0) {
        erg__say("%s", why.data);
        erg__buffer_clear(said);
        erg__put(said, why.data);
    }
    erg__buffer_free(&why);
}

static int pass_frames(erg_feed *feed, erg_server *server, erg_control *control,
                       erg_recorder *recorder, erg_buffer *said)
{
    for (uint64_t sequence = 0; !erg__os_stop_asked();) {
        const erg_frame *frame = NULL;
        erg_status status = feed->next(feed, sequence, STEP_MS, &frame);
        if (frame && sequence == 0)
            erg__say_notices(frame);
        sequence = frame ? frame->sequence : sequence;
        bool fine = erg__server_step(server, frame) && erg__control_step(control, frame);
        if (frame && recorder)
            record(recorder, frame, said);
        erg_frame_release(frame);
        if (!fine || (status != ERG_OK && status != ERG_TOO_SOON)) {
            erg__say("cannot go on: %s", fine ? erg_status_name(status) : "out of memory");
            return ERG_EXIT_FAILURE;
        }
    }
    return ERG_EXIT_OK;
}

static int finish_recording(erg_recorder *recorder, int status, erg_buffer *why)
{
    erg__buffer_clear(why);
    if (!recorder || erg__recorder_close(recorder, why))
        return status;
    erg__say("%s", erg__buffer_text(why));
    return ERG_EXIT_FAILURE;
}

static int serve_on(const erg_serve *serve, const erg_listener *listener, erg_buffer *why)
{
    const char *path = serve->record_path;
    erg_recorder *recorder = path ? erg__recorder_open(path, &serve->recording, why) : NULL;
    erg_feed *feed = recorder || !path ? erg__monitor_open(&serve->monitor, why) : NULL;
    erg_server *server = feed ? erg__server_open(&serve->server, listener, feed, why) : NULL;
    int status = ERG_EXIT_FAILURE;
    erg_control *control;
    if (server && erg__control_open(serve, feed, &control, why)) {
        if (recorder)
            erg__say_recording(recorder, path);
        erg__control_announce(control);
        announce(serve, listener);
        status = pass_frames(feed, server, control, recorder, why);
        erg__control_close(control);
    } else {
        erg__say("%s", erg__buffer_text(why));
    }
    if (server)
        erg__server_close(server);
    status = finish_recording(recorder, status, why);
    if (feed)
        erg__close_feed(feed, status);
    else
        erg__os_socket_close(listener->socket);
    return status;
}

/* Or clients could take the descriptors with which figures are read. */
static void fit_connections(erg_server_options *options)
{
    unsigned most = erg__os_most_sockets();
    if (options->max_connections <= most)
        return;
    options->max_connections = most;
    erg__say("warning: the limit on open files leaves room for only %u connections; raise it with "
             "`ulimit -n`",
             most);
}

static int start(erg_serve *serve, erg_buffer *why)
{
    erg_listener listener;
    fit_connections(&serve->server);
    erg__os_catch_stop();
    if (erg__os_listen(&listener, serve->address.host, serve->address.port, why))
        return serve_on(serve, &listener, why);
    erg__say(strchr(serve->address.host, ':') ? "cannot listen on [%s]:%u: %s"
                                              : "cannot listen on %s:%u: %s",
             serve->address.host, serve->address.port, erg__buffer_text(why));
    return ERG_EXIT_FAILURE;
}

static int run(char **arguments)
{
    erg_serve serve = {0};
    const erg_flag_group groups[] = {
        erg__server_group(&serve.server_flags),       erg__metrics_group(&serve.metrics_flags),
        erg__serve_record_group(&serve.record_flags), erg__recording_group(&serve.file_flags),
        erg__control_group(&serve.control_flags),     erg__sampling_group(&serve.sampling_flags)};
    int status;
    if (!erg__command_parse(&erg__serve_command, groups, ERG_LENGTH(groups), arguments, NULL,
                            &status))
        return status;

    erg_buffer why = {0};
    status = erg__serve_read(&serve, &why) && erg__control_read(&serve, &why)
                 ? start(&serve, &why)
                 : erg__wrong_usage(&erg__serve_command, &why);
    erg__monitor_options_free(&serve.monitor);
    erg__buffer_free(&serve.token);
    erg__buffer_free(&why);
    return status;
}

const erg_command erg__serve_command = {
    .word = "serve",
    .summary = "metrics for Prometheus, JSON and a web page",
    .usage = "Usage: ergtop serve [FLAG...]\n"
             "\n"
             "Serves this machine's figures over HTTP until it is stopped: a page at /,\n"
             "/metrics for Prometheus, /api/v1/frame and /api/v1/stream in JSON, and the\n"
             "reading routes of zeusd. No request over TCP can change anything.\n",
    .run = run,
};
