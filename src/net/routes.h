/* What each path answers. A reply is a pure function of the scene and the query, so that all who
 * ask the same of one frame share one. Nothing here knows the HTTP library. */
#ifndef ERG_NET_ROUTES_H
#define ERG_NET_ROUTES_H

#include "core/host_io.h"
#include "net/counters.h"
#include "net/server.h"

typedef enum {
    ERG_HTTP_LATER = 0, /* ask again with the next frame */
    ERG_HTTP_OK = 200,
    ERG_HTTP_BAD_REQUEST = 400,
    ERG_HTTP_UNAUTHORIZED = 401,
    ERG_HTTP_FORBIDDEN = 403,
    ERG_HTTP_NOT_FOUND = 404,
    ERG_HTTP_WRONG_METHOD = 405,
    ERG_HTTP_TOO_LARGE = 413,
    ERG_HTTP_FAILED = 500,
    ERG_HTTP_UNAVAILABLE = 503,
} erg_http_status;

typedef struct {
    const erg_server_options *options;
    const erg_frame *frame; /* as clients may see it; NULL before the first */
    int64_t started_wall_ns, frame_taken_ns;
    erg_counters counters;
    erg_host_io io;
    erg_exposition *exposition; /* scratch */
} erg_scene;

/* Whether frames have stopped coming, so that the last must not pass for the present. */
bool erg__scene_is_stale(const erg_scene *scene);

/* A request's parameters, made sense of. Zeroed is none; equal ones have equal bytes. */
typedef struct {
    erg_fields fields;
    bool has_ids, ids[ERG_MAX_GPUS];
    bool with_cpu, with_dram;
} erg_query;

/* `get` gives a parameter's text, or NULL. */
typedef struct erg_parameters {
    const char *(*get)(const struct erg_parameters *self, const char *name);
} erg_parameters;

enum {
    ERG_ROUTE_PUBLIC = 1,    /* needs no token */
    ERG_ROUTE_FRAMELESS = 2, /* is answered at once and afresh, with a frame or without */
    ERG_ROUTE_STREAM = 4,    /* gives events for each frame */
};

typedef struct erg_route erg_route;

struct erg_route {
    const char *method, *path;
    unsigned traits;

    /* Unless it returns ok, what it wrote is an error in JSON. */
    erg_http_status (*render)(erg_buffer *out, const erg_scene *scene, const erg_route *route,
                              const erg_query *query);

    /* May be NULL. On a mistake it returns false and explains in `why`. */
    bool (*read)(const erg_route *route, const erg_parameters *parameters, erg_query *query,
                 erg_buffer *why);

    const char *content_type; /* NULL for JSON or events */
    const void *detail;       /* for those two functions */
};

/* The route for a request, or the status that says why there is none. */
erg_http_status erg__find_route(const char *method, const char *path, erg_route *route);

/* Replaces `out` by the error, and returns `status`. */
erg_http_status erg__put_error(erg_buffer *out, erg_http_status status, const char *message);

/* The parts of the table, each ending in a route without a path. */
extern const erg_route erg__zeusd_routes[];
void erg__zeusd_fields(erg_fields *fields);

/* The files of web/, as the build embeds them, ending in one without a name. */
typedef struct {
    const char *name;
    const unsigned char *bytes;
    size_t size;
} erg_web_file;

extern const erg_web_file erg__web_files[];

#endif
