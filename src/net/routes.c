#include "net/routes.h"

#include "export/format.h"
#include "export/json.h"
#include "export/prometheus.h"
#include "os/os.h"

/* Beyond two intervals: as long as the slowest GPU may take. */
#define STALE_NS (20 * ERG_NS_PER_S)

bool erg__scene_is_stale(const erg_scene *scene)
{
    return scene->frame && erg__os_monotonic_ns() - scene->frame_taken_ns >
                               2 * scene->frame->interval_ns + STALE_NS;
}

erg_http_status erg__put_error(erg_buffer *out, erg_http_status status, const char *message)
{
    erg__buffer_clear(out);
    erg__put(out, "{\"error\":");
    erg__put_json_text(out, message);
    erg__put(out, "}\n");
    return status;
}

void erg__server_fields(erg_server_options *options)
{
    erg__fields_add_defaults(&options->fields);
    erg__prometheus_fields(&options->fields);
    erg__zeusd_fields(&options->fields);
    if (options->nvitop_metrics)
        erg__prometheus_nvitop_fields(&options->fields);
}

static erg_http_status render_health(erg_buffer *out, const erg_scene *scene,
                                     const erg_route *route, const erg_query *query)
{
    (void)route, (void)query;
    if (!scene->frame)
        return erg__put_error(out, ERG_HTTP_UNAVAILABLE, "the GPU driver is still starting");
    if (erg__scene_is_stale(scene))
        return erg__put_error(out, ERG_HTTP_UNAVAILABLE, "frames have stopped coming");
    erg__put(out, "ok\n");
    return ERG_HTTP_OK;
}

static erg_http_status render_metrics(erg_buffer *out, const erg_scene *scene,
                                      const erg_route *route, const erg_query *query)
{
    (void)route, (void)query;
    const erg_server_options *options = scene->options;
    erg_exposition *page = scene->exposition;
    page->out = out;
    if (options->ergtop_metrics) {
        erg__put_prometheus(page, scene->frame, &options->fields);
        erg__put_counters(page, &scene->counters);
    } else if (erg__is_simulated(scene->frame)) {
        erg__family(page, "gauge", erg__metric(ERG_FRAME, ERG_FRAME_SIMULATED)->help, NULL,
                    ERG_PARTS("ergtop_simulated"));
        erg__series(page, ERG_NO_ROW, 1, 0);
    }
    if (options->nvitop_metrics)
        erg__put_prometheus_nvitop(page, scene->frame, &scene->io, options->hostname);
    return ERG_HTTP_OK;
}

static bool read_fields(const erg_route *route, const erg_parameters *parameters, erg_query *query,
                        erg_buffer *why)
{
    (void)route;
    const char *list = parameters->get(parameters, "fields");
    /* A '+' in a URL arrives as a blank. */
    if (!list || *list == ' ')
        erg__fields_add_defaults(&query->fields);
    if (list && !erg__fields_parse(&query->fields, list, -1, why))
        return false;
    erg__json_fields(&query->fields);
    return true;
}

static erg_http_status render_frame(erg_buffer *out, const erg_scene *scene, const erg_route *route,
                                    const erg_query *query)
{
    (void)route;
    erg__put_json(out, scene->frame, &query->fields);
    return ERG_HTTP_OK;
}

/* The frame, with one more key for what a remote screen needs to know. */
static erg_http_status render_event(erg_buffer *out, const erg_scene *scene, const erg_route *route,
                                    const erg_query *query)
{
    const erg_frame *frame = scene->frame;
    erg__put(out, "id: ");
    erg__put_integer(out, (int64_t)frame->sequence);
    erg__put(out, "\ndata: ");
    render_frame(out, scene, route, query);
    out->length -= out->failed ? 0 : strlen("}\n");
    erg__put(out, ",\"server\":{\"version\":\"" ERG_VERSION "\",\"start_time\":\"");
    erg__put_utc(out, scene->started_wall_ns);
    erg__put(out, "\",\"sequence\":");
    erg__put_integer(out, (int64_t)frame->sequence);
    erg__put(out, ",\"interval_s\":");
    erg__put_real(out, erg__seconds(frame->interval_ns), 3);
    erg__put(out, ",\"age_s\":");
    erg__put_real(out, erg__seconds(erg__os_monotonic_ns() - scene->frame_taken_ns), 3);
    erg__put_format(out, ",\"arguments\":%s,\"driver_broken\":%s}}\n\n",
                    scene->options->with_arguments ? "true" : "false",
                    frame->driver_broken ? "true" : "false");
    return ERG_HTTP_OK;
}

#define PLAIN "text/plain; charset=utf-8"
#define EXPOSITION "text/plain; version=0.0.4; charset=utf-8"

/* clang-format off */
static const erg_route own_routes[] = {
    {"GET", "/healthz",       ERG_ROUTE_PUBLIC | ERG_ROUTE_FRAMELESS, render_health,  .content_type = PLAIN},
    {"GET", "/metrics",       0,                                      render_metrics, .content_type = EXPOSITION},
    {"GET", "/api/v1/frame",  0,                                      render_frame,   .read = read_fields},
    {"GET", "/api/v1/stream", ERG_ROUTE_STREAM,                       render_event,   .read = read_fields},
    {0},
};
/* clang-format on */

static erg_http_status render_file(erg_buffer *out, const erg_scene *scene, const erg_route *route,
                                   const erg_query *query)
{
    (void)scene, (void)query;
    const erg_web_file *file = route->detail;
    erg__put_bytes(out, (const char *)file->bytes, file->size);
    return ERG_HTTP_OK;
}

static const char *content_type_of(const char *name)
{
    static const char types[][2][32] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    for (size_t i = 0; i < ERG_LENGTH(types); i++) {
        erg_slice rest = erg__slice(name);
        if (erg__slice_trim(&rest, types[i][0]))
            return types[i][1];
    }
    return "application/octet-stream";
}

/* The page's files hold no figures, and have to load before the page can present a token. */
static bool find_file(const char *path, erg_route *route)
{
    path = strcmp(path, "/") == 0 ? "/index.html" : path;
    for (const erg_web_file *file = erg__web_files; file->name; file++) {
        if (strcmp(file->name, path) != 0)
            continue;
        *route = (erg_route){"GET",       file->name, ERG_ROUTE_PUBLIC | ERG_ROUTE_FRAMELESS,
                             render_file, NULL,       content_type_of(file->name),
                             file};
        return true;
    }
    return false;
}

erg_http_status erg__find_route(const char *method, const char *path, erg_route *route)
{
    const erg_route *const tables[] = {own_routes, erg__zeusd_routes};
    method = strcmp(method, "HEAD") == 0 ? "GET" : method;
    for (size_t i = 0; i < ERG_LENGTH(tables); i++) {
        for (const erg_route *each = tables[i]; each->path; each++) {
            if (strcmp(each->path, path) == 0 && strcmp(each->method, method) == 0) {
                *route = *each;
                return ERG_HTTP_OK;
            }
        }
    }
    if (strcmp(method, "GET") != 0)
        return ERG_HTTP_WRONG_METHOD;
    return find_file(path, route) ? ERG_HTTP_OK : ERG_HTTP_NOT_FOUND;
}
