/* The HTTP server. Its owner hands it frames; one thread of its own answers every client, and
 * never waits for any of them. docs/serve.md has the routes. */
#ifndef ERG_NET_SERVER_H
#define ERG_NET_SERVER_H

#include "core/feed.h"
#include "os/listener.h"

enum { ERG_MAX_REQUEST_BYTES = 32 << 10 };

typedef enum { ERG_CONTROL_HOLD, ERG_CONTROL_SET, ERG_CONTROL_RELEASE } erg_control_verb;

typedef struct {
    erg_control_verb verb;
    uint32_t pid; /* the client's, or 0 if it cannot be seen */
    int gpu;
    int64_t limit_mw;
} erg_control_request;

/* Its texts are borrowed until the server is closed. */
typedef struct {
    const char *host;  /* as the user named the address */
    const char *token; /* or NULL */
    char *const *allowed_hosts;
    size_t allowed_host_count;
    unsigned max_connections, idle_s;

    bool with_arguments;
    bool ergtop_metrics, nvitop_metrics;
    const char *hostname; /* for nvitop's label, or NULL */
    unsigned expiry_s;
    erg_fields fields; /* that every frame holds */

    /* NULL except on a Unix socket. Such a server has only zeusd's routes, and its thread waits for
     * this. */
    erg_status (*control)(void *controller, const erg_control_request *request, erg_buffer *why);
    void *controller;
} erg_server_options;

typedef struct erg_server erg_server;

/* Adds what the routes need to `options->fields`. */
void erg__server_fields(erg_server_options *options);

/* Takes the listener, even when it fails: then it is NULL, with the cause in `why`. Of the feed
 * it calls `want` and `next`, from any thread. */
erg_server *erg__server_open(const erg_server_options *options, const erg_listener *listener,
                             erg_feed *feed, erg_buffer *why);

/* Give it every frame, and NULL a few times a second in between, for what goes by the clock.
 * False if memory has run out. */
bool erg__server_step(erg_server *server, const erg_frame *frame);

/* Ends every connection. */
void erg__server_close(erg_server *server);

#endif
