#include "core/redact.h"
#include "export/format.h"
#include "net/server_parts.h"
#include "os/host_io.h"

#include <stdlib.h>

/* For which a slow field is still read after a client last asked, beyond two intervals. */
#define LINGER_NS (10 * ERG_NS_PER_S)

/* ---- Slow fields ---- */

static void tell_feed(erg_server *self)
{
    erg_fields fields = self->options.fields;
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        for (int id = 0; id < ERG_MAX_WIDTH; id++)
            if (self->extras[table][id].asked_ns)
                erg__fields_add(&fields, table, id);
    self->feed->want(self->feed, &fields);
}

/* The sample under way began without them. */
static uint64_t first_to_come(erg_server *self)
{
    const erg_frame *newest = NULL;
    self->feed->next(self->feed, 0, 0, &newest);
    uint64_t sequence = (newest ? newest->sequence : 0) + 2;
    erg_frame_release(newest);
    return sequence;
}

uint64_t erg__server_require(erg_server *server, const erg_fields *fields)
{
    uint64_t first = 1;
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        for (size_t i = 0; i < fields->count[table]; i++) {
            int id = fields->order[table][i];
            if (server->options.fields.has[table][id])
                continue;
            bool is_new = server->extras[table][id].asked_ns == 0;
            server->extras[table][id].asked_ns = erg__os_monotonic_ns();
            if (is_new) {
                tell_feed(server);
                server->extras[table][id].sequence = first_to_come(server);
            }
            if (first < server->extras[table][id].sequence)
                first = server->extras[table][id].sequence;
        }
    }
    return first;
}

static void drop_unasked(erg_server *self, int64_t before_ns)
{
    bool any = false;
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        for (int id = 0; id < ERG_MAX_WIDTH; id++) {
            int64_t *asked_ns = &self->extras[table][id].asked_ns;
            if (*asked_ns && *asked_ns < before_ns) {
                *asked_ns = 0;
                any = true;
            }
        }
    }
    if (any)
        tell_feed(self);
}

/* ---- Connections ---- */

static void resume(erg_client *client)
{
    if (client->is_suspended)
        client->server->httpd->resume_connection(client->connection);
    client->is_suspended = false;
}

static void hang_up(erg_client *client)
{
    if (!client->is_hung_up)
        erg__os_socket_hang_up(client->socket);
    client->is_hung_up = true;
}

/* A newcomer takes the place of whoever has sat longest, so idlers cannot lock others out. */
static void make_room(erg_server *self)
{
    size_t count = 0;
    erg_client *oldest = NULL;
    for (erg_client *client = self->clients; client; client = client->next) {
        count += !client->is_hung_up;
        if (!client->is_hung_up && !client->request.is_stream && !client->is_suspended &&
            (!oldest || client->since_ns <= oldest->since_ns))
            oldest = client;
    }
    if (!oldest || count <= self->options.max_connections)
        return;
    hang_up(oldest);
    /* On Windows the library does not notice that, and has to time it out. */
    self->httpd->set_connection_option(oldest->connection, MHD_CONNECTION_OPTION_TIMEOUT, 1U);
}

static erg_client *welcome(erg_server *self, struct MHD_Connection *connection)
{
    erg_client *client = calloc(1, sizeof *client);
    if (!client)
        return NULL;
    client->server = self;
    client->connection = connection;
    client->socket =
        (intptr_t)self->httpd->get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
            ->connect_fd;
    client->since_ns = erg__os_monotonic_ns();
    client->next = self->clients;
    self->clients = client;
    make_room(self);
    return client;
}

static void forget(erg_server *self, erg_client *client)
{
    erg_client **link = &self->clients;
    while (*link != client)
        link = &(*link)->next;
    *link = client->next;
    erg__request_end(client);
    free(client);
}

static void on_connection(void *server, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode code)
{
    erg_server *self = server;
    uv_mutex_lock(&self->lock);
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        *client = welcome(self, connection);
    else if (*client)
        forget(self, *client);
    uv_mutex_unlock(&self->lock);
}

/* NOLINTBEGIN(readability-non-const-parameter): the library sets the signature */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_size, void **state)
{
    (void)version, (void)body;
    erg_server *self = server;
    erg_client *client =
        self->httpd->get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
            ->socket_context;
    if (!client || *body_size > 0)
        return MHD_NO;
    bool is_whole = *state != NULL;
    *state = client;
    if (self->options.control && erg__is_for_control(path))
        return is_whole ? erg__control_answer(client, method, path) : MHD_YES;
    uv_mutex_lock(&self->lock);
    enum MHD_Result result =
        self->closing ? MHD_NO : erg__request_answer(client, method, path, is_whole);
    uv_mutex_unlock(&self->lock);
    return result;
}
/* NOLINTEND(readability-non-const-parameter) */

static void on_request_end(void *server, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode code)
{
    (void)connection, (void)code;
    erg_server *self = server;
    uv_mutex_lock(&self->lock);
    if (*state)
        erg__request_end(*state);
    uv_mutex_unlock(&self->lock);
}

/* The library counts idle time from the last byte, so a trickle would hold a place for ever. */
static void tend_clients(erg_server *self, bool has_news)
{
    int64_t now_ns = erg__os_monotonic_ns();
    bool rouses = has_news || now_ns - self->roused_ns > ERG_NS_PER_S;
    self->roused_ns = rouses ? now_ns : self->roused_ns;
    for (erg_client *client = self->clients; client; client = client->next) {
        if (rouses)
            resume(client);
        if (!client->request.is_admitted &&
            now_ns - client->since_ns > self->options.idle_s * ERG_NS_PER_S)
            hang_up(client);
    }
}

/* ---- The owner's side ---- */

static bool publish(erg_server *self, const erg_frame *frame, const erg_frame *shown)
{
    erg_scene *scene = &self->scene;
    erg_frame_release(scene->frame);
    erg_frame_release(self->original);
    self->original = erg__frame_retain(frame);
    scene->frame = shown;
    scene->frame_taken_ns = erg__os_monotonic_ns();
    erg_host_io earlier = scene->io;
    scene->io = self->next_io;
    self->next_io = earlier;
    drop_unasked(self, scene->frame_taken_ns - 2 * frame->interval_ns - LINGER_NS);
    return !self->options.ergtop_metrics || erg__counters_add(&scene->counters, shown);
}

bool erg__server_step(erg_server *server, const erg_frame *frame)
{
    const erg_frame *shown = NULL;
    if (frame)
        shown = server->options.with_arguments ? erg__frame_retain(frame)
                                               : erg__without_arguments(frame, &server->pool);
    if (shown && server->options.nvitop_metrics && !erg__is_simulated(frame))
        erg__os_read_host_io(&server->next_io);
    uv_mutex_lock(&server->lock);
    bool fine = shown ? publish(server, frame, shown) : !frame;
    tend_clients(server, shown != NULL);
    uv_mutex_unlock(&server->lock);
    return fine;
}

static void destroy(erg_server *self)
{
    erg__replies_free(&self->replies);
    erg__exposition_free(&self->exposition);
    erg__counters_free(&self->scene.counters);
    erg__host_io_free(&self->scene.io);
    erg__host_io_free(&self->next_io);
    erg_frame_release(self->scene.frame);
    erg_frame_release(self->original);
    erg__frame_pool_free(&self->pool);
    uv_mutex_destroy(&self->lock);
    free(self);
}

static bool start(erg_server *self, const erg_listener *listener)
{
    /* Those that were hung up on count until the library has noticed. */
    enum { LEAVING = 8 };
    self->daemon = self->httpd->start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, self,
        /* clang-format off */
        MHD_OPTION_LISTEN_SOCKET, (MHD_socket)listener->socket,
        MHD_OPTION_CONNECTION_LIMIT, self->options.max_connections + LEAVING,
        MHD_OPTION_CONNECTION_TIMEOUT, self->options.idle_s,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)ERG_MAX_REQUEST_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, self,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, self,
        MHD_OPTION_END); /* clang-format on */
    return self->daemon != NULL;
}

erg_server *erg__server_open(const erg_server_options *options, const erg_listener *listener,
                             erg_feed *feed, erg_buffer *why)
{
    const erg_httpd *httpd = erg__httpd(why);
    erg_server *self = httpd ? calloc(1, sizeof *self) : NULL;
    if (!self || uv_mutex_init(&self->lock) != 0) {
        erg__put(why, httpd ? "out of memory" : "");
        erg__os_socket_close(listener->socket);
        free(self);
        return NULL;
    }
    self->options = *options;
    self->httpd = httpd;
    self->feed = feed;
    self->checks_host = listener->is_loopback;
    self->scene = (erg_scene){.options = &self->options,
                              .started_wall_ns = erg__os_wall_ns(),
                              .counters = {.expiry_s = options->expiry_s},
                              .exposition = &self->exposition};
    if (start(self, listener))
        return self;
    erg__put(why, "libmicrohttpd would not start: out of memory, threads or descriptors");
    destroy(self);
    return NULL;
}

void erg__server_close(erg_server *server)
{
    /* The library must not be stopped while a connection is suspended. */
    uv_mutex_lock(&server->lock);
    server->closing = true;
    for (erg_client *client = server->clients; client; client = client->next)
        resume(client);
    uv_mutex_unlock(&server->lock);
    server->httpd->stop_daemon(server->daemon);
    destroy(server);
}
