#include "export/json_text.h"
#include "report/writers.h"

#include <string.h>

/* The figures of one object, gathered so that their reasons can follow them. */
typedef struct {
    struct {
        const char *key;
        erg_value value;
        int decimals;
    } items[ERG_FIGURE_COUNT + 8];
    size_t count;
} figures;

static void add(figures *self, const char *key, erg_value value, erg_figure like)
{
    self->items[self->count].key = key;
    self->items[self->count].value = value;
    self->items[self->count++].decimals = erg__figure_keys[like].decimals;
}

static void add_line(figures *self, const erg_report_line *line)
{
    for (erg_figure figure = 0; figure < ERG_FIGURE_COUNT; figure++)
        add(self, erg__figure_keys[figure].key, line->figures[figure], figure);
}

/* Where the whole is known, a part that has nothing has zero. */
static erg_value part_of(erg_value whole, erg_value part, double factor)
{
    return erg__known(whole) ? erg__real(erg__known(part) ? part.real * factor : 0) : whole;
}

static void add_split(figures *self, const erg_sums *parts, const erg_report_line *total)
{
    static const char *const keys[] = {"process_energy_j", "idle_energy_j",
                                       "unattributed_energy_j"};
    for (erg_part part = ERG_PART_PROCESS; part < ERG_PART_UNSEEN; part++)
        add(self, keys[part],
            part_of(total->figures[ERG_FIGURE_ENERGY], erg__energy_j(parts[part].amounts), 1),
            ERG_FIGURE_ENERGY);
    erg_value unseen_s = parts[ERG_PART_UNSEEN].amounts[ERG_GPU_S];
    erg_value hours = total->figures[ERG_FIGURE_GPU_HOURS];
    add(self, "vacant_gpu_hours",
        part_of(hours, parts[ERG_PART_IDLE].amounts[ERG_GPU_S], 1.0 / ERG_HOUR_S),
        ERG_FIGURE_GPU_HOURS);
    add(self, "unseen_gpu_hours",
        part_of(erg__known(unseen_s) ? unseen_s : hours, unseen_s, 1.0 / ERG_HOUR_S),
        ERG_FIGURE_GPU_HOURS);
}

static void put_figures(erg_buffer *out, const figures *self, erg_status key_status)
{
    for (size_t i = 0; i < self->count; i++)
        erg__json_add_number(out, self->items[i].key, self->items[i].value,
                             self->items[i].decimals);
    erg__json_add_item(out, "\"missing\":{");
    if (erg__is_reason(key_status))
        erg__json_add_text(out, "key", erg_status_name(key_status));
    for (size_t i = 0; i < self->count; i++)
        if (erg__lacks(self->items[i].value))
            erg__json_add_text(out, self->items[i].key,
                               erg_status_name(self->items[i].value.status));
    erg__put_char(out, '}');
}

static void put_line(erg_buffer *out, const erg_report *report, size_t index)
{
    erg_report_line line = erg__line_at(report, index);
    figures all = {0};
    add_line(&all, &line);
    erg__json_add_item(out, "{");
    if (line.part == ERG_PART_PROCESS) {
        erg__json_add_text(out, "key", erg__known(line.key) ? line.key.text : NULL);
        erg__json_add_bool(out, "energy_partial", line.is_partial);
    }
    put_figures(out, &all, line.key.status);
    erg__put_char(out, '}');
}

/* A GPU's own energy: that which its processes had on the CPUs is not in it. */
static void put_gpu(erg_buffer *out, const erg_report *report, const erg_report_device *device)
{
    erg_sums parts[ERG_PART_COUNT];
    memcpy(parts, device->parts, sizeof parts);
    parts[ERG_PART_PROCESS].amounts[ERG_CPU_J] = erg__missing(ERG_NONE);
    erg_report_line total = erg__line_of(report, parts, ERG_PART_COUNT);
    if (!erg__is_included(device))
        total.figures[ERG_FIGURE_ENERGY] = erg__missing(ERG_UNSUPPORTED);
    figures all = {0};
    static const erg_figure own[] = {ERG_FIGURE_ENERGY, ERG_FIGURE_GPU_HOURS,
                                     ERG_FIGURE_HELD_HOURS};
    for (size_t i = 0; i < ERG_LENGTH(own); i++)
        add(&all, erg__figure_keys[own[i]].key, total.figures[own[i]], own[i]);
    add_split(&all, parts, &total);

    erg__json_add_item(out, "{\"index\":");
    erg__put_integer(out, device->number);
    if (device->host)
        erg__json_add_text(out, "host", device->host);
    erg__json_add_text(out, "uuid", *device->uuid && !device->was_replaced ? device->uuid : NULL);
    erg__json_add_text(out, "name", *device->name && !device->was_replaced ? device->name : NULL);
    erg__json_add_text(out, "energy_method",
                       !erg__is_included(device)                 ? NULL
                       : device->methods & ERG_METHOD_INTEGRATED ? "integrated"
                                                                 : "counter");
    erg__json_add_number(out, "unread_s",
                         erg__real(device->parts[ERG_PART_UNATTRIBUTED].amounts[ERG_UNREAD_S].real),
                         3);
    put_figures(out, &all, ERG_OK);
    erg__put_char(out, '}');
}

static void put_included(erg_buffer *out, const erg_report_device *device)
{
    erg_buffer name = {0};
    if (device->host)
        erg__put_format(&name, "%s:", device->host);
    erg__put_format(&name, "%s%d", erg__device_names[device->kind], device->number);
    erg__json_add_item(out, "");
    erg__put_json_text(out, erg__buffer_text(&name));
    out->failed = out->failed || name.failed;
    erg__buffer_free(&name);
}

static void put_head(erg_buffer *out, const erg_report *report)
{
    static const char *const keys[] = {"price_source", "carbon_source"};
    erg__put(out, "{\"schema\":1");
    erg__json_add_text(out, "by", erg__by_names[report->query.by]);
    erg__json_add_time(out, "since", report->since_ms * ERG_NS_PER_MS);
    erg__json_add_time(out, "until", report->until_ms * ERG_NS_PER_MS);
    erg__json_add_number(out, "recorded_s", erg__real(report->recorded_s), 3);
    erg__json_add_number(out, "repeated_s", erg__real(report->repeated_s), 3);
    erg__json_add_bool(out, "simulated", report->simulated);
    erg__json_add_item(out, "\"hosts\":[");
    for (size_t i = 0; i < report->hosts.count; i++) {
        erg__json_add_item(out, "");
        erg__put_json_text(out, erg__key_of(erg__keyed_at(&report->hosts, i)));
    }
    erg__put(out, "],\"includes\":[");
    for (size_t i = 0; i < report->device_count; i++) {
        const erg_report_device *device = report->devices[i];
        if (!erg__is_included(device))
            continue;
        put_included(out, device);
    }
    erg__put_char(out, ']');
    erg__json_add_text(out, "currency", *report->currency ? report->currency : NULL);
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
        erg__json_add_text(out, keys[kind],
                           report->pricing[kind].given                ? "given"
                           : report->pricing[kind].status != ERG_NONE ? "recorded"
                                                                      : NULL);
}

static void put_nodes(erg_buffer *out, const erg_report *report)
{
    erg__json_add_item(out, "\"nodes\":[");
    for (size_t i = 0; i < report->hosts.count; i++) {
        const erg_report_host *host = erg__keyed_at(&report->hosts, i);
        erg__json_add_item(out, "{");
        erg__json_add_text(out, "name", erg__key_of(host));
        erg__json_add_number(out, "recorded_s", erg__real(host->recorded_s), 3);
        erg__put_char(out, '}');
    }
    erg__put_char(out, ']');
}

static void put_caveats(erg_buffer *out, const erg_report *report)
{
    erg__json_add_item(out, "\"gaps\":[");
    for (const erg_gap *gap = report->gaps; gap && gap < report->gaps + report->gap_count; gap++) {
        erg__json_add_item(out, "{");
        erg__json_add_time(out, "since", gap->from_ms * ERG_NS_PER_MS);
        erg__json_add_time(out, "until", gap->to_ms * ERG_NS_PER_MS);
        erg__json_add_number(out, "length_s", erg__real((double)(gap->to_ms - gap->from_ms) / 1000),
                             3);
        erg__json_add_text(out, "cause", erg__break_names[gap->cause]);
        erg__put_char(out, '}');
    }
    erg__put(out, "],\"notices\":[");
    for (size_t i = 0; i < report->notice_count; i++) {
        erg__json_add_item(out, "{");
        erg__json_add_text(out, "source", report->notices[i].source);
        erg__json_add_text(out, "message", report->notices[i].message);
        erg__put_char(out, '}');
    }
    erg__put_char(out, ']');
}

void erg__put_report_json(erg_buffer *out, const erg_report *report)
{
    erg_report_line total = erg__line_of(report, report->parts, ERG_PART_COUNT);
    figures all = {0};
    add_line(&all, &total);
    add_split(&all, report->parts, &total);
    put_head(out, report);
    put_figures(out, &all, ERG_OK);
    erg__put(out, ",\"estimated\":[\"rows\",\"idle\",\"unattributed\",\"process_energy_j\","
                  "\"idle_energy_j\",\"unattributed_energy_j\"],\"rows\":[");
    for (size_t i = 0; i < report->row_count; i++)
        put_line(out, report, i);
    erg__put(out, "],\"idle\":");
    put_line(out, report, report->row_count);
    erg__json_add_key(out, "unattributed");
    put_line(out, report, report->row_count + 1);
    erg__json_add_item(out, "\"gpus\":[");
    for (size_t i = 0; i < report->device_count && report->devices[i]->kind == ERG_DEVICE_GPU; i++)
        put_gpu(out, report, report->devices[i]);
    erg__put_char(out, ']');
    if (report->is_cluster)
        put_nodes(out, report);
    put_caveats(out, report);
    erg__put(out, "}\n");
}
