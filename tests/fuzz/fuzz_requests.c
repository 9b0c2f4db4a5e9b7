/* What a client sends to `ergtop serve`. libmicrohttpd cuts a request up; here its first line is
 * the path, and each other a parameter or a header as NAME=VALUE. */
#include "core/text.h"
#include "fuzz.h"
#include "net/guard.h"
#include "net/server_parts.h"
#include "spelled_frame.h"

#include <stdio.h>

#define TOKEN "s3cret"

static char *lines[16];

static const char *value_of(const char *name)
{
    for (size_t i = 1; i < ERG_LENGTH(lines) && lines[i]; i++) {
        erg_slice line = erg__slice(lines[i]);
        if (erg__slice_skip(&line, name) && erg__slice_skip(&line, "="))
            return line.text;
    }
    return NULL;
}

static const char *take_request(char *text)
{
    for (size_t i = 0; i < ERG_LENGTH(lines); i++)
        lines[i] = next_piece(&text, '\n');
    return lines[0];
}

static const char *get_parameter(const erg_parameters *self, const char *name)
{
    (void)self;
    return value_of(name);
}

static void check_guards(const erg_server_options *options)
{
    const char *host = value_of("Host"), *bearer = value_of("Authorization");
    if (host && erg__host_is_ours(options, host))
        CHECK(strcasestr(host, "localhost") || strcasestr(host, options->host) ||
              strstr(host, "127.") || strstr(host, "1]") || strstr(host, "::"));
    if (erg__bears_token(TOKEN, bearer)) {
        const char *at = strstr(bearer, TOKEN);
        CHECK(at && strchr(" \t", at[strlen(TOKEN)]) && strncasecmp(bearer, "bearer", 6) == 0);
    }
}

static bool run_request(char *text, size_t length)
{
    (void)length;
    static erg_frame *frame;
    if (!frame)
        frame = SPELL_FRAME("gpus|index=0|name=H100|state=ok|power_w=70.5|energy_counter_j=9",
                            "gpus|index=1|state=lost|power_w=!lost", "cpus|package=0|energy_j=12");
    const erg_server_options options = {.host = "node7", .token = TOKEN};
    const erg_scene scene = {&options, frame, .frame_taken_ns = erg__os_monotonic_ns(),
                             .exposition = &(erg_exposition){0}};
    erg_route route;
    erg_query query = {0};
    erg_buffer out = {0};
    const char *path = take_request(text);
    check_guards(&options);
    if (erg__find_route("GET", path, &route) != ERG_HTTP_OK)
        return false;
    if (route.read && !route.read(&route, &(erg_parameters){get_parameter}, &query, &out)) {
        erg_buffer reply = {0};
        erg__put_error(&reply, ERG_HTTP_BAD_REQUEST, erg__buffer_text(&out));
        check_json(&reply);
        return check_outcome(false, &out);
    }
    erg_http_status status = route.render(&out, &scene, &route, &query);
    CHECK(erg__is_valid(erg__buffer_text(&out)));
    if (status != ERG_HTTP_OK || (!route.content_type && !(route.traits & ERG_ROUTE_STREAM)))
        check_json(&out);
    erg__buffer_free(&out);
    return status == ERG_HTTP_OK;
}

/* ---- The routes that change a GPU ---- */

static erg_buffer reply;
static unsigned reply_code;

static const char *look_up(struct MHD_Connection *connection, enum MHD_ValueKind kind,
                           const char *name)
{
    (void)connection, (void)kind;
    return value_of(name);
}

static struct MHD_Response *keep_body(size_t length, void *bytes, enum MHD_ResponseMemoryMode mode)
{
    (void)mode;
    erg__put_bytes(&reply, bytes, length);
    return (struct MHD_Response *)&reply;
}

static enum MHD_Result add_header(struct MHD_Response *response, const char *name,
                                  const char *value)
{
    (void)response, (void)name, (void)value;
    return MHD_YES;
}

static enum MHD_Result keep_code(struct MHD_Connection *connection, unsigned code,
                                 struct MHD_Response *response)
{
    (void)connection, (void)response;
    reply_code = code;
    return MHD_YES;
}

static void forget(struct MHD_Response *response)
{
    (void)response;
}

/* Only a GPU that was named is touched, and only with the limit that was given. */
static erg_status control(void *controller, const erg_control_request *request, erg_buffer *why)
{
    (void)controller;
    char number[32];
    snprintf(number, sizeof number, "%d", request->gpu);
    CHECK(strstr(value_of("gpu_ids"), number));
    snprintf(number, sizeof number, "%lld", (long long)request->limit_mw);
    CHECK(request->verb != ERG_CONTROL_SET || strstr(value_of("power_limit_mw"), number));
    CHECK(request->limit_mw >= 0 && request->limit_mw <= INT32_MAX);
    erg__put(why, "there is no \"such\" GPU");
    return request->gpu < 2 ? ERG_OK : ERG_INVALID;
}

static bool run_control(char *text, size_t length)
{
    (void)length;
    static const erg_httpd httpd = {.lookup_connection_value = look_up,
                                    .create_response_from_buffer = keep_body,
                                    .add_response_header = add_header,
                                    .queue_response = keep_code,
                                    .destroy_response = forget};
    static erg_server server = {.options.control = control, .httpd = &httpd};
    const char *path = take_request(text);
    if (!erg__is_for_control(path))
        return false;
    CHECK(erg__control_answer(&(erg_client){.server = &server, .socket = -1}, "POST", path));
    CHECK((reply_code == ERG_HTTP_OK) == !strstr(reply.data, "error"));
    check_json(&reply);
    return reply_code == ERG_HTTP_OK;
}

const fuzz_target request_targets[] = {
    {"request", run_request,
     SEEDS(SEED("/api/v1/frame\nfields= gpus.power_w,processes,name\nHost=LocalHost.:5050"),
           SEED("/api/v1/stream\nfields=all\nHost=[::1]:80\nAuthorization=Bearer  " TOKEN),
           SEED("/gpu/get_power\ngpu_ids=0,0\nHost=127.0.0.1"),
           SEED("/gpu/stream_power\ngpu_ids=0,1\nHost=node7"),
           SEED("/cpu/get_cumulative_energy\ncpu_ids=0\ncpu=true\ndram=false"), SEED("/discover")),
     .brief_runs = 2000},
    {"control", run_control,
     SEEDS(SEED("/gpu/set_power_limit\ngpu_ids=0,1\npower_limit_mw=250000"),
           SEED("/gpu/hold_power_limit\ngpu_ids=1"),
           SEED("/gpu/set_persistence_mode\nenabled=true")),
     .brief_runs = 4000},
    {0},
};
