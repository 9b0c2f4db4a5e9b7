/* The reading routes of Zeus's daemon, answered from the newest frame. */
#include "core/arithmetic.h"
#include "core/parse.h"
#include "export/format.h"
#include "export/json_text.h"
#include "net/routes.h"
#include "os/os.h"

/* Within this, a figure that is too soon is worth waiting for. */
#define STARTING_S 3

typedef struct {
    char key[20]; /* empty where a device has a bare number */
    int id;
    double scale;
} erg_figure;

/* A CPU's second figure is that of its memory. */
typedef struct {
    erg_table_id table;
    erg_figure figures[2];
    bool is_power;
} erg_reading;

/* clang-format off */
static const erg_reading
    gpu_energy = {ERG_GPUS, {{"energy_mj", ERG_GPU_ENERGY_COUNTER, 1e3}}, false},
    gpu_power  = {ERG_GPUS, {{"", ERG_GPU_POWER, 1e3}}, true},
    gpu_events = {ERG_GPUS, {{"power_mw", ERG_GPU_POWER, 1e3}}, true},
    gpu_limit  = {ERG_GPUS, {{"power_limit_mw", ERG_GPU_POWER_LIMIT_SET, 1e3}}, false},
    gpu_range  = {ERG_GPUS, {{"min_power_limit_mw", ERG_GPU_POWER_LIMIT_MIN, 1e3}, {"max_power_limit_mw", ERG_GPU_POWER_LIMIT_MAX, 1e3}}, false},
    gpu_mode   = {ERG_GPUS, {{"enabled", ERG_GPU_PERSISTENCE, 1}}, false},
    cpu_energy = {ERG_CPUS, {{"cpu_energy_uj", ERG_CPU_ENERGY, 1e6}, {"dram_energy_uj", ERG_CPU_DRAM_ENERGY, 1e6}}, false},
    cpu_power  = {ERG_CPUS, {{"cpu_mw", ERG_CPU_POWER, 1e3}, {"dram_mw", ERG_CPU_DRAM_POWER, 1e3}}, true};
/* clang-format on */

static const char *device_word(const erg_reading *reading)
{
    return reading->table == ERG_GPUS ? "gpu" : "cpu";
}

/* The index of a GPU and the number of a package each come first in their row. */
static int64_t id_of(const erg_value *row)
{
    return row[0].integer;
}

static bool read_ids(const erg_route *route, const erg_parameters *parameters, erg_query *query,
                     erg_buffer *why)
{
    const erg_reading *reading = route->detail;
    const char *name = reading->table == ERG_GPUS ? "gpu_ids" : "cpu_ids";
    const char *list = parameters->get(parameters, name);
    query->with_cpu = query->with_dram = true;
    query->has_ids = list != NULL;
    for (uint64_t id; list && erg__scan_unsigned(&list, &id) && id < ERG_MAX_GPUS; list++) {
        query->ids[id] = true;
        if (!*list)
            return true;
        if (*list != ',')
            break;
    }
    if (list)
        erg__put_format(why, "%s takes numbers below %d, with commas between", name, ERG_MAX_GPUS);
    return !list;
}

static bool read_switch(const erg_parameters *parameters, const char *name, bool *on,
                        erg_buffer *why)
{
    const char *word = parameters->get(parameters, name);
    *on = word && strcmp(word, "true") == 0;
    if (*on || (word && strcmp(word, "false") == 0))
        return true;
    erg__put_format(why, "%s must be given, as true or false", name);
    return false;
}

static bool read_domains(const erg_route *route, const erg_parameters *parameters, erg_query *query,
                         erg_buffer *why)
{
    return read_ids(route, parameters, query, why) &&
           read_switch(parameters, "cpu", &query->with_cpu, why) &&
           read_switch(parameters, "dram", &query->with_dram, why);
}

static bool is_chosen(const erg_query *query, const erg_value *row)
{
    return !query->has_ids || ((uint64_t)id_of(row) < ERG_MAX_GPUS && query->ids[id_of(row)]);
}

static bool has_device(const erg_frame *frame, erg_table_id table, int id)
{
    for (size_t i = 0; i < erg__rows(frame, table); i++)
        if (id_of(erg__row(frame, table, i)) == id)
            return true;
    return false;
}

static erg_http_status check_ids(erg_buffer *out, const erg_frame *frame,
                                 const erg_reading *reading, const erg_query *query)
{
    for (int id = 0; id < ERG_MAX_GPUS; id++) {
        if (!query->ids[id] || has_device(frame, reading->table, id))
            continue;
        erg__put_format(out, "{\"errors\":{\"%d\":\"there is no %s %d\"}}\n", id,
                        device_word(reading), id);
        return ERG_HTTP_BAD_REQUEST;
    }
    return ERG_HTTP_OK;
}

/* Why the device cannot be in the reply, or ok. Many CPUs have no figure for their memory. */
static erg_status obstacle(const erg_reading *reading, const erg_query *query, const erg_value *row)
{
    erg_status first = query->with_cpu ? row[reading->figures[0].id].status : ERG_OK;
    if (first != ERG_OK || !*reading->figures[1].key)
        return first;
    erg_status second = row[reading->figures[1].id].status;
    bool optional = reading->table == ERG_CPUS && second != ERG_TOO_SOON;
    return optional ? ERG_OK : second;
}

/* A client adds up what it gets, so one device that is missing fails the whole reply. */
static erg_http_status check_figures(erg_buffer *out, const erg_frame *frame,
                                     const erg_reading *reading, const erg_query *query)
{
    erg_http_status worst = ERG_HTTP_OK;
    for (size_t i = 0; i < erg__rows(frame, reading->table); i++) {
        const erg_value *row = erg__row(frame, reading->table, i);
        erg_status status = is_chosen(query, row) ? obstacle(reading, query, row) : ERG_OK;
        if (status == ERG_OK)
            continue;
        if (status == ERG_TOO_SOON &&
            erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_ELAPSED].real < STARTING_S)
            return ERG_HTTP_LATER;
        erg__put_format(out, "%s\"%d\":\"%s is missing: %s\"",
                        worst == ERG_HTTP_OK ? "{\"errors\":{" : ",", (int)id_of(row),
                        erg__metric(reading->table, reading->figures[0].id)->key,
                        erg_status_name(status));
        erg_http_status own = status == ERG_UNSUPPORTED ? ERG_HTTP_BAD_REQUEST
                              : status == ERG_DENIED    ? ERG_HTTP_FORBIDDEN
                                                        : ERG_HTTP_FAILED;
        worst = own > worst ? own : worst;
    }
    erg__put(out, worst == ERG_HTTP_OK ? "" : "}}\n");
    return worst;
}

static void put_figure(erg_buffer *out, erg_table_id table, const erg_figure *figure,
                       erg_value value)
{
    const erg_metric *metric = erg__metric(table, figure->id);
    if (!erg__known(value))
        erg__put(out, "null");
    else if (metric->type == ERG_TYPE_BOOL)
        erg__put_exact(out, metric, value);
    else
        erg__put_integer(out, erg__rounded(erg__as_real(metric, value) * figure->scale));
}

static void put_members(erg_buffer *out, const erg_reading *reading, const erg_query *query,
                        const erg_value *row)
{
    for (size_t i = 0; i < ERG_LENGTH(reading->figures) && *reading->figures[i].key; i++) {
        const erg_figure *figure = &reading->figures[i];
        bool asked = i == 0 ? query->with_cpu : query->with_dram;
        erg__put_format(out, "%s\"%s\":", i > 0 ? "," : "", figure->key);
        put_figure(out, reading->table, figure, asked ? row[figure->id] : erg__missing(ERG_NONE));
    }
}

static void put_time(erg_buffer *out, int64_t wall_ns)
{
    erg__put(out, "\"timestamp_ms\":");
    erg__put_integer(out, wall_ns / ERG_NS_PER_MS);
}

static void put_frame_time(erg_buffer *out, const erg_frame *frame)
{
    put_time(out, erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_TIME].integer);
}

static void put_devices(erg_buffer *out, const erg_frame *frame, const erg_reading *reading,
                        const erg_query *query)
{
    const erg_figure *first = reading->figures;
    erg__put_char(out, '{');
    for (size_t i = 0, listed = 0; i < erg__rows(frame, reading->table); i++) {
        const erg_value *row = erg__row(frame, reading->table, i);
        if (!is_chosen(query, row))
            continue;
        erg__put_format(out, "%s\"%d\":", listed++ > 0 ? "," : "", (int)id_of(row));
        if (!*first->key) {
            put_figure(out, reading->table, first, row[first->id]);
            continue;
        }
        erg__put_char(out, '{');
        put_members(out, reading, query, row);
        /* Ours alone: a counter is as old as its frame. */
        if (!reading->is_power) {
            erg__put_char(out, ',');
            put_frame_time(out, frame);
        }
        erg__put_char(out, '}');
    }
    erg__put_char(out, '}');
}

static erg_http_status render_reading(erg_buffer *out, const erg_scene *scene,
                                      const erg_route *route, const erg_query *query)
{
    const erg_reading *reading = route->detail;
    erg_http_status status = check_ids(out, scene->frame, reading, query);
    if (status == ERG_HTTP_OK)
        status = check_figures(out, scene->frame, reading, query);
    if (status != ERG_HTTP_OK)
        return status;
    if (reading->is_power) {
        erg__put_char(out, '{');
        put_frame_time(out, scene->frame);
        erg__put(out, ",\"power_mw\":");
    }
    put_devices(out, scene->frame, reading, query);
    erg__put(out, reading->is_power ? "}\n" : "\n");
    return ERG_HTTP_OK;
}

/* One event for each device whose power is known. */
static erg_http_status render_events(erg_buffer *out, const erg_scene *scene,
                                     const erg_route *route, const erg_query *query)
{
    const erg_reading *reading = route->detail;
    erg_http_status status = check_ids(out, scene->frame, reading, query);
    for (size_t i = 0; status == ERG_HTTP_OK && i < erg__rows(scene->frame, reading->table); i++) {
        const erg_value *row = erg__row(scene->frame, reading->table, i);
        if (!is_chosen(query, row) || obstacle(reading, query, row) != ERG_OK)
            continue;
        erg__put(out, "data: {");
        put_frame_time(out, scene->frame);
        erg__put_format(out, ",\"%s_id\":%d,", device_word(reading), (int)id_of(row));
        put_members(out, reading, query, row);
        erg__put(out, "}\n\n");
    }
    return status;
}

static void put_text(erg_buffer *out, const char *key, erg_value value)
{
    erg__json_add_text(out, key, erg__known(value) ? value.text : NULL);
}

static bool is_available(erg_value value)
{
    return erg__known(value) || value.status == ERG_TOO_SOON;
}

#define GROUPS "[\"gpu-read\",\"cpu-read\"]"

static erg_http_status render_discovery(erg_buffer *out, const erg_scene *scene,
                                        const erg_route *route, const erg_query *query)
{
    (void)route, (void)query;
    const erg_frame *frame = scene->frame;
    erg__put(out, "{\"gpus\":[");
    for (size_t i = 0; i < erg__rows(frame, ERG_GPUS); i++) {
        const erg_value *gpu = erg__row(frame, ERG_GPUS, i);
        erg__put_format(out, "%s{\"id\":%d", i > 0 ? "," : "", (int)id_of(gpu));
        put_text(out, "name", gpu[ERG_GPU_NAME]);
        put_text(out, "pci_address", gpu[ERG_GPU_BUS_ID]);
        erg__json_add_bool(out, "cumulative_energy_available",
                           is_available(gpu[ERG_GPU_ENERGY_COUNTER]));
        erg__put_char(out, '}');
    }
    erg__put(out, "],\"cpus\":[");
    for (size_t i = 0; i < erg__rows(frame, ERG_CPUS); i++) {
        const erg_value *cpu = erg__row(frame, ERG_CPUS, i);
        erg__put_format(out, "%s{\"id\":%d", i > 0 ? "," : "", (int)id_of(cpu));
        erg__json_add_bool(out, "dram_available", is_available(cpu[ERG_CPU_DRAM_ENERGY]));
        erg__put_char(out, '}');
    }
    erg__put(out, "],\"enabled_api_groups\":");
    erg__put(out, scene->options->control ? "[\"gpu-control\",\"gpu-read\",\"cpu-read\"]" : GROUPS);
    erg__json_add_bool(out, "auth_required", scene->options->token != NULL);
    erg__json_add_bool(out, "simulated", erg__is_simulated(frame));
    erg__put(out, "}\n");
    return ERG_HTTP_OK;
}

static erg_http_status render_time(erg_buffer *out, const erg_scene *scene, const erg_route *route,
                                   const erg_query *query)
{
    (void)scene, (void)route, (void)query;
    erg__put_char(out, '{');
    put_time(out, erg__os_wall_ns());
    erg__put(out, "}\n");
    return ERG_HTTP_OK;
}

/* There is one token, which names nobody and does not expire. */
static erg_http_status render_bearer(erg_buffer *out, const erg_scene *scene,
                                     const erg_route *route, const erg_query *query)
{
    (void)route, (void)query;
    if (!scene->options->token)
        return erg__put_error(out, ERG_HTTP_NOT_FOUND, "this server asks for no token");
    erg__put(out, "{\"sub\":\"ergtop\",\"scopes\":" GROUPS ",\"exp\":null}\n");
    return ERG_HTTP_OK;
}

enum { PUBLIC = ERG_ROUTE_PUBLIC, FRAMELESS = ERG_ROUTE_FRAMELESS, STREAM = ERG_ROUTE_STREAM };

/* clang-format off */
const erg_route erg__zeusd_routes[] = {
    {"GET", "/discover",                        PUBLIC,             render_discovery, NULL,         NULL, NULL},
    {"GET", "/time",                            PUBLIC | FRAMELESS, render_time,      NULL,         NULL, NULL},
    {"GET", "/auth/whoami",                     FRAMELESS,          render_bearer,    NULL,         NULL, NULL},
    {"GET", "/gpu/get_cumulative_energy",       0,                  render_reading,   read_ids,     NULL, &gpu_energy},
    {"GET", "/gpu/get_power",                   0,                  render_reading,   read_ids,     NULL, &gpu_power},
    {"GET", "/gpu/stream_power",                STREAM,             render_events,    read_ids,     NULL, &gpu_events},
    {"GET", "/gpu/get_power_limit",             0,                  render_reading,   read_ids,     NULL, &gpu_limit},
    {"GET", "/gpu/get_power_limit_constraints", 0,                  render_reading,   read_ids,     NULL, &gpu_range},
    {"GET", "/gpu/get_persistence_mode",        0,                  render_reading,   read_ids,     NULL, &gpu_mode},
    {"GET", "/cpu/get_cumulative_energy",       0,                  render_reading,   read_domains, NULL, &cpu_energy},
    {"GET", "/cpu/get_power",                   0,                  render_reading,   read_ids,     NULL, &cpu_power},
    {"GET", "/cpu/stream_power",                STREAM,             render_events,    read_ids,     NULL, &cpu_power},
    {0},
};
/* clang-format on */

void erg__zeusd_fields(erg_fields *fields)
{
    for (const erg_route *route = erg__zeusd_routes; route->path; route++) {
        const erg_reading *reading = route->detail;
        for (size_t i = 0; reading && i < ERG_LENGTH(reading->figures); i++)
            erg__fields_add(fields, reading->table, reading->figures[i].id);
    }
}
