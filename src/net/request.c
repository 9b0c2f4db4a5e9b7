/* One request, from its headers to the end of its reply. */
#include "export/format.h"
#include "net/guard.h"
#include "net/server_parts.h"

enum { STREAM_BLOCK_BYTES = 16 << 10 };

/* A page may use its own files and routes, and no text can become markup or code. */
static const char policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

static const char *header(const erg_client *client, const char *name)
{
    return client->server->httpd->lookup_connection_value(client->connection, MHD_HEADER_KIND,
                                                          name);
}

static const char *parameter(const erg_parameters *parameters, const char *name)
{
    const erg_client *client = (const erg_client *)parameters;
    return client->server->httpd->lookup_connection_value(client->connection, MHD_GET_ARGUMENT_KIND,
                                                          name);
}

static void keep_reply(erg_request *request, erg_reply *reply)
{
    erg__reply_release(request->reply);
    request->reply = reply;
    request->sent = 0;
}

void erg__request_end(erg_client *client)
{
    keep_reply(&client->request, NULL);
    client->request = (erg_request){0};
    client->since_ns = erg__os_monotonic_ns();
}

static void suspend(erg_client *client)
{
    client->server->httpd->suspend_connection(client->connection);
    client->is_suspended = true;
}

static enum MHD_Result queue(erg_client *client, struct MHD_Response *response,
                             erg_http_status status, const char *content_type)
{
    const erg_httpd *httpd = client->server->httpd;
    const erg_frame *frame = client->server->scene.frame;
    const char *const headers[][2] = {
        {"Content-Type", content_type},
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy", policy},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Ergtop-Simulated", frame && erg__is_simulated(frame) ? "true" : NULL},
        {"X-Accel-Buffering", client->request.is_stream ? "no" : NULL}, /* for nginx */
        {"WWW-Authenticate", status == ERG_HTTP_UNAUTHORIZED ? "Bearer" : NULL},
        {"Allow", status == ERG_HTTP_WRONG_METHOD ? "GET, HEAD" : NULL},
    };
    if (!response)
        return MHD_NO;
    bool fine = true;
    for (size_t i = 0; i < ERG_LENGTH(headers) && fine; i++)
        fine = !headers[i][1] || httpd->add_response_header(response, headers[i][0], headers[i][1]);
    fine = fine && httpd->queue_response(client->connection, status, response);
    httpd->destroy_response(response);
    return fine ? MHD_YES : MHD_NO;
}

static enum MHD_Result send_reply(erg_client *client, erg_reply *reply)
{
    keep_reply(&client->request, reply);
    if (!reply)
        return MHD_NO;
    const char *type = reply->status == ERG_HTTP_OK ? client->request.route.content_type : NULL;
    return queue(client,
                 client->server->httpd->create_response_from_buffer(
                     reply->body.length, reply->body.data, MHD_RESPMEM_PERSISTENT),
                 reply->status, type ? type : "application/json");
}

static enum MHD_Result refuse(erg_client *client, erg_http_status status, const char *message)
{
    return send_reply(client, erg__refusal(status, message));
}

/* ---- Streams ---- */

/* Whether there is a frame for it. Asking keeps its slow fields coming. */
static bool has_frame(erg_client *client)
{
    const erg_frame *frame = client->server->scene.frame;
    uint64_t first = erg__server_require(client->server, &client->request.query.fields);
    return frame && frame->sequence >= first && frame->sequence >= client->request.sequence;
}

static erg_reply *current_reply(erg_client *client)
{
    erg_server *server = client->server;
    erg_request *request = &client->request;
    if (server->scene.frame)
        request->sequence = server->scene.frame->sequence + 1;
    /* A stream's first event says how old its frame has grown since the others got it. */
    unsigned traits = request->route.traits;
    if (traits & ERG_ROUTE_FRAMELESS || (traits & ERG_ROUTE_STREAM && !request->is_stream))
        return erg__own_reply(&server->scene, &request->route, &request->query);
    return erg__shared_reply(&server->replies, &server->scene, &request->route, &request->query);
}

static size_t left_to_send(const erg_request *request)
{
    const erg_reply *reply = request->reply;
    return reply && reply->status == ERG_HTTP_OK ? reply->body.length - request->sent : 0;
}

/* A client that falls behind goes on with the newest frame, and nothing piles up for it. */
static ssize_t fill(erg_client *client, char *into, size_t room)
{
    static const char heartbeat[] = ":\n\n";
    erg_request *request = &client->request;
    if (left_to_send(request) == 0)
        keep_reply(request, NULL);
    if (!request->reply && has_frame(client) && !erg__scene_is_stale(&client->server->scene))
        keep_reply(request, current_reply(client));

    int64_t now_ns = erg__os_monotonic_ns();
    size_t length = left_to_send(request) < room ? left_to_send(request) : room;
    if (request->reply && length > 0) {
        memcpy(into, request->reply->body.data + request->sent, length);
        request->sent += length;
    } else if (now_ns - request->spoke_ns >= ERG_HEARTBEAT_NS && room >= strlen(heartbeat)) {
        length = strlen(heartbeat);
        memcpy(into, heartbeat, length);
    } else {
        suspend(client);
        return 0;
    }
    request->spoke_ns = now_ns;
    return (ssize_t)length;
}

static ssize_t on_room(void *context, uint64_t position, char *into, size_t room)
{
    (void)position;
    erg_client *client = context;
    uv_mutex_lock(&client->server->lock);
    ssize_t length =
        client->server->closing ? MHD_CONTENT_READER_END_OF_STREAM : fill(client, into, room);
    uv_mutex_unlock(&client->server->lock);
    return length;
}

static enum MHD_Result start_stream(erg_client *client, erg_reply *first)
{
    keep_reply(&client->request, first);
    client->request.is_stream = true;
    return queue(client,
                 client->server->httpd->create_response_from_callback(
                     MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, on_room, client, NULL),
                 ERG_HTTP_OK, "text/event-stream");
}

/* Those who wait for frames may take half of the connections, which leaves the rest for scrapes. */
static bool has_room_to_wait(const erg_server *server)
{
    size_t count = 0;
    for (const erg_client *client = server->clients; client; client = client->next)
        count += client->request.is_stream || client->is_suspended;
    return count < server->options.max_connections / 2;
}

/* ---- Admission ---- */

static bool has_body(const erg_client *client)
{
    const char *length = header(client, "Content-Length");
    return header(client, "Transfer-Encoding") || (length && strcmp(length, "0") != 0);
}

static erg_http_status because(erg_buffer *why, erg_http_status status, const char *message)
{
    erg__put(why, message);
    return status;
}

static erg_http_status admit(erg_client *client, const char *method, const char *path,
                             erg_buffer *why)
{
    const erg_server_options *options = &client->server->options;
    erg_route *route = &client->request.route;
    if (client->server->checks_host && !erg__host_is_ours(options, header(client, "Host")))
        return because(why, ERG_HTTP_FORBIDDEN,
                       "this server does not go by that host name; ask for localhost, or start it "
                       "with --allow-host NAME");
    erg_http_status found = erg__find_route(method, path, route);
    if (found != ERG_HTTP_OK)
        return because(why, found,
                       found == ERG_HTTP_NOT_FOUND
                           ? "there is no such path; try /, /metrics or /api/v1/frame"
                           : "this server only reads: it takes GET and HEAD");
    if (options->token && !(route->traits & ERG_ROUTE_PUBLIC) &&
        !erg__bears_token(options->token, header(client, "Authorization")))
        return because(
            why, ERG_HTTP_UNAUTHORIZED,
            "this needs the server's token, in the header 'Authorization: Bearer TOKEN'");
    if (has_body(client))
        return because(why, ERG_HTTP_TOO_LARGE, "a request may have no body");
    client->parameters.get = parameter;
    if (route->read && !route->read(route, &client->parameters, &client->request.query, why))
        return ERG_HTTP_BAD_REQUEST;
    return ERG_HTTP_OK;
}

static enum MHD_Result answer(erg_client *client)
{
    const erg_server *server = client->server;
    unsigned traits = client->request.route.traits;
    if (!(traits & ERG_ROUTE_FRAMELESS) && erg__scene_is_stale(&server->scene))
        return refuse(client, ERG_HTTP_UNAVAILABLE, "frames have stopped coming");
    bool may_wait = has_room_to_wait(server);
    if ((may_wait || !(traits & ERG_ROUTE_STREAM)) &&
        (traits & ERG_ROUTE_FRAMELESS || has_frame(client))) {
        erg_reply *reply = current_reply(client);
        if (reply && reply->status == ERG_HTTP_OK && traits & ERG_ROUTE_STREAM)
            return start_stream(client, reply);
        if (!reply || reply->status != ERG_HTTP_LATER)
            return send_reply(client, reply);
        erg__reply_release(reply);
    }
    if (!may_wait)
        return refuse(client, ERG_HTTP_UNAVAILABLE,
                      "there are too many streams; --max-connections allows more");
    /* Slow fields can take two intervals to come, and only an open stream can show that it lives.
     */
    if (traits & ERG_ROUTE_STREAM && server->scene.frame)
        return start_stream(client, NULL);
    suspend(client);
    return MHD_YES;
}

enum MHD_Result erg__request_answer(erg_client *client, const char *method, const char *path,
                                    bool is_whole)
{
    /* An answer before the request is whole closes the connection, with its body unread. */
    if (!is_whole && !has_body(client))
        return MHD_YES;
    if (client->request.is_admitted)
        return answer(client);
    erg_buffer why = {0};
    erg_http_status status = admit(client, method, path, &why);
    client->request.is_admitted = status == ERG_HTTP_OK;
    enum MHD_Result result =
        status == ERG_HTTP_OK ? answer(client) : refuse(client, status, erg__buffer_text(&why));
    erg__buffer_free(&why);
    return result;
}
