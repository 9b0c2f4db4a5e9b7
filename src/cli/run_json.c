/* The report of `ergtop run` as one line of JSON. */
#include "cli/run.h"
#include "export/json_text.h"

#include <string.h>

/* An object under construction, with the reasons for its nulls. */
typedef struct {
    erg_buffer *out;
    erg_buffer missing;
} object;

static object begin(erg_buffer *out)
{
    erg__json_add_item(out, "{");
    return (object){.out = out};
}

static void end(object *self)
{
    erg__put(self->out, ",\"missing\":{");
    erg__put(self->out, erg__buffer_text(&self->missing));
    erg__put(self->out, "}}");
    self->out->failed = self->out->failed || self->missing.failed;
    erg__buffer_free(&self->missing);
}

static void note_reason(object *self, const char *key, erg_value value)
{
    if (erg__lacks(value))
        erg__json_add_text(&self->missing, key, erg_status_name(value.status));
}

static void put_number(object *self, const char *key, erg_value value, int decimals)
{
    erg__json_add_number(self->out, key, value, decimals);
    note_reason(self, key, value);
}

static void put_text(object *self, const char *key, erg_value value)
{
    erg__json_add_text(self->out, key, erg__known(value) ? value.text : NULL);
    note_reason(self, key, value);
}

static void put_figures(object *self, const erg_figures *figures, bool with_memory)
{
    static const struct {
        const char *key;
        int decimals;
    } members[ERG_FIGURE_COUNT] = {
        [ERG_FIGURE_ENERGY] = {"energy_j", 3},
        [ERG_FIGURE_UNCERTAINTY] = {"uncertainty_j", 3},
        [ERG_FIGURE_MEAN_POWER] = {"mean_power_w", 3},
        [ERG_FIGURE_COST] = {"cost", 9},
        [ERG_FIGURE_CO2E] = {"co2e_g", 9},
        [ERG_FIGURE_SHARE] = {"command_energy_j", 3},
        [ERG_FIGURE_PEAK_POWER] = {"peak_power_w", 3},
        [ERG_FIGURE_PEAK_MEMORY] = {"peak_gpu_memory_bytes", 0},
    };
    for (int figure = 0; figure < ERG_FIGURE_COUNT; figure++)
        if (with_memory || figure != ERG_FIGURE_PEAK_MEMORY)
            put_number(self, members[figure].key, figures->of[figure], members[figure].decimals);
    erg_value energy_j = figures->of[ERG_FIGURE_ENERGY];
    put_text(self, "method",
             erg__known(energy_j) ? erg__text(erg__methods[figures->method]) : energy_j);
}

static void put_words(erg_buffer *out, const char *key, const char *words)
{
    erg__json_add_key(out, key);
    erg__put_char(out, '[');
    for (const char *at = words; *at; at += *at == ';') {
        int length = (int)strcspn(at, ";");
        erg__put_format(out, "\"%.*s\"%s", length, at, at[length] ? "," : "");
        at += length;
    }
    erg__put_char(out, ']');
}

static void put_part(erg_buffer *out, const erg_part *part, const erg_figures *figures)
{
    object self = begin(out);
    bool gpu = part->kind == ERG_PART_GPU;
    put_number(&self, gpu ? "index" : "package", erg__real(part->number), 0);
    if (gpu)
        put_text(&self, "uuid", part->uuid);
    put_text(&self, gpu ? "name" : "source", part->name);
    erg__json_add_bool(out, gpu ? "whole_card" : "whole_host", part->shared);
    if (gpu)
        put_words(out, "power_includes", erg__known(part->includes) ? part->includes.text : "");
    put_figures(&self, figures, gpu);
    if (!gpu) {
        put_number(&self, "dram_energy_j", figures[1].of[ERG_FIGURE_ENERGY], 3);
        put_number(&self, "dram_uncertainty_j", figures[1].of[ERG_FIGURE_UNCERTAINTY], 3);
    }
    end(&self);
}

/* Returns whether there are any. */
static bool put_list(erg_buffer *out, const erg_rig *rig, const erg_run *run, bool included)
{
    erg_buffer list = {0};
    erg__put_parts(&list, rig, run, included);
    put_words(out, included ? "includes" : "excludes", erg__buffer_text(&list));
    bool any = list.length > 0;
    out->failed = out->failed || list.failed;
    erg__buffer_free(&list);
    return any;
}

static void put_run(object *self, const erg_rig *rig, const erg_run *run)
{
    erg_buffer *out = self->out;
    erg__json_add_time(out, "start_time", run->start_wall_ns);
    put_number(self, "exit_code", erg__real((uint32_t)run->ending.status), 0);
    put_number(self, "signal",
               run->ending.signal ? erg__real(run->ending.signal) : erg__missing(ERG_NONE), 0);
    put_number(self, "elapsed_s", erg__real(run->elapsed_s), 6);
    put_number(self, "cpu_time_s", run->ending.cpu_time_s, 3);
    put_figures(self, &run->total, true);
    put_list(out, rig, run, true);
    erg__json_add_bool(out, "partial", put_list(out, rig, run, false) || rig->gpu_trouble);
    for (erg_part_kind kind = ERG_PART_GPU; kind <= ERG_PART_CPU; kind++) {
        erg__put_format(out, ",\"%s\":[", erg__part_tables[kind]);
        for (size_t i = 0; i < rig->part_count; i++)
            if (rig->parts[i].kind == kind)
                put_part(out, &rig->parts[i], &run->parts[i]);
        erg__put_char(out, ']');
    }
}

static void put_repeats(object *self, const erg_rig *rig, const erg_run *summary, size_t asked)
{
    put_number(self, "runs_asked", erg__real((double)asked), 0);
    put_number(self, "runs_counted", erg__real((double)erg__runs_counted(rig)), 0);
    put_number(self, "elapsed_stdev_s", summary->elapsed_spread_s, 6);
    put_number(self, "energy_stdev_j", summary->energy_spread_j, 3);
    erg__put(self->out, ",\"runs\":[");
    for (size_t i = 0; i < rig->run_count; i++) {
        object run = begin(self->out);
        put_run(&run, rig, &rig->runs[i]);
        end(&run);
    }
    erg__put_char(self->out, ']');
}

static void put_notices(erg_buffer *out, const erg_rig *rig)
{
    erg__put(out, ",\"notices\":[");
    for (size_t i = 0; i < rig->notice_count; i++) {
        object notice = begin(out);
        put_text(&notice, "status", erg__text(erg_status_name(rig->notices[i].status)));
        put_text(&notice, "message", erg__text(rig->notices[i].message));
        erg__put_char(out, '}');
    }
    erg__put_char(out, ']');
}

void erg__put_runs_json(erg_buffer *out, const erg_rig *rig, const erg_run *summary, size_t asked)
{
    static const char *const coverages[] = {"all", "visible", "only"};
    const erg_rates *price = rig->options->rates[ERG_PRICE];
    object self = begin(out);
    erg__put(out, "\"schema\":1,\"command\":[");
    for (char *const *argument = rig->command; *argument; argument++) {
        erg__put_json_text(out, *argument);
        erg__put_char(out, argument[1] ? ',' : ']');
    }
    erg__json_add_bool(out, "simulated", rig->options->demo);
    put_text(&self, "gpu_choice", erg__text(coverages[rig->coverage]));
    put_text(&self, "currency",
             price && price->currency[0] ? erg__text(price->currency) : erg__missing(ERG_NONE));
    put_run(&self, rig, summary);
    if (asked > 0)
        put_repeats(&self, rig, summary, asked);
    put_notices(out, rig);
    end(&self);
    erg__put_char(out, '\n');
}
