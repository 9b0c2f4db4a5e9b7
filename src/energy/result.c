#include "energy/result.h"

#include "core/arithmetic.h"

#include <stdlib.h>
#include <string.h>

static const char *const labels[ERG_SENSOR_KINDS] = {"gpu", "cpu", "dram"};
static const char *const methods[] = {"counter", "integrated", "extrapolated"};

erg_result *erg__result_new(erg_roster *roster)
{
    erg_result *result = calloc(1, sizeof *result + roster->sensor_count * sizeof(erg_tally));
    if (result)
        result->roster = erg__roster_retain(roster);
    return result;
}

void erg_result_release(const erg_result *result)
{
    erg_result *self = (erg_result *)result;
    if (!self)
        return;
    erg__roster_release(self->roster);
    erg__buffer_free(&self->includes);
    erg__buffer_free(&self->excludes);
    free(self);
}

static void list(erg_buffer *into, const erg_sensor *sensor)
{
    erg__put(into, into->length ? ";" : "");
    erg__put(into, labels[sensor->kind]);
    erg__put_integer(into, sensor->number);
}

static bool has_a_package(const erg_result *result)
{
    for (size_t i = 0; i < result->roster->sensor_count; i++)
        if (result->roster->sensors[i].kind == ERG_SENSOR_CPU &&
            result->tallies[i].gap == ERG_UNREAD)
            return true;
    return false;
}

/* Devices tend to err together, as they share a load, so their doubts are simply added. */
bool erg__result_add_up(erg_result *result)
{
    erg_tally *total = &result->total;
    erg_status reason = ERG_UNSUPPORTED;
    double peaks_w = 0;
    for (size_t i = 0; i < result->roster->sensor_count; i++) {
        const erg_sensor *sensor = &result->roster->sensors[i];
        const erg_tally *tally = &result->tallies[i];
        /* Most packages have no sensor for their memory, and no total lacks it. */
        if (sensor->kind == ERG_SENSOR_DRAM && tally->gap == ERG_UNSUPPORTED)
            continue;
        if (sensor->is_in_packages && has_a_package(result))
            continue;
        list(tally->gap == ERG_UNREAD ? &result->includes : &result->excludes, sensor);
        if (tally->gap != ERG_UNREAD) {
            reason = tally->gap;
            continue;
        }
        total->joules += tally->joules;
        total->doubt_j += tally->doubt_j;
        total->last_w += tally->last_w;
        total->method = tally->method > total->method ? tally->method : total->method;
        peaks_w += tally->peak_w;
    }
    total->gap = result->includes.length ? ERG_UNREAD : reason;
    total->peak_w = erg__smaller(total->peak_w, peaks_w);
    if (result->elapsed_ns > 0)
        total->peak_w =
            erg__larger(total->peak_w, total->joules / erg__seconds(result->elapsed_ns));
    return !result->includes.failed && !result->excludes.failed;
}

/* ---- Cells ---- */

typedef struct {
    const char *key;
    bool text;
    erg_value value;
} cell;

static erg_value pick(const cell *cells, size_t count, const char *key, bool text)
{
    for (size_t i = 0; i < count; i++)
        if (cells[i].text == text && strcmp(cells[i].key, key) == 0)
            return cells[i].value;
    return erg__missing(ERG_INVALID);
}

static erg_value of_tally(const erg_result *self, const erg_tally *tally, const char *key,
                          bool text)
{
    bool timed = self->elapsed_ns > 0;
    erg_value too_soon = erg__missing(ERG_TOO_SOON);
    const cell cells[] = {
        {"energy_j", false, erg__real(tally->joules)},
        {"uncertainty_j", false, erg__real(tally->doubt_j)},
        {"method", true, erg__text(methods[tally->method])},
        {"mean_power_w", false,
         timed ? erg__real(tally->joules / erg__seconds(self->elapsed_ns)) : too_soon},
        {"peak_power_w", false, timed ? erg__real(tally->peak_w) : too_soon},
        {"last_power_w", false, timed ? erg__real(tally->last_w) : too_soon},
    };
    erg_value value = pick(cells, ERG_LENGTH(cells), key, text);
    return value.status == ERG_INVALID || tally->gap == ERG_UNREAD ? value
                                                                   : erg__missing(tally->gap);
}

static erg_value of_total(const erg_result *self, const char *key, bool text)
{
    const cell cells[] = {
        {"elapsed_s", false, erg__real(erg__seconds(self->elapsed_ns))},
        {"start_time", false, erg__real(erg__seconds(self->start_wall_ns))},
        {"includes", true, erg__text(erg__buffer_text(&self->includes))},
        {"excludes", true, erg__text(erg__buffer_text(&self->excludes))},
        {"partial", false, erg__real(self->excludes.length > 0)},
        {"final", false, erg__real(self->final)},
        {"simulated", false, erg__real(self->roster->simulated)},
    };
    erg_value value = of_tally(self, &self->total, key, text);
    return value.status == ERG_INVALID ? pick(cells, ERG_LENGTH(cells), key, text) : value;
}

static erg_value of_device(const erg_result *self, erg_roster_row row, const char *key, bool text)
{
    erg_value value = of_tally(self, &self->tallies[row.sensor], key, text);
    if (value.status != ERG_INVALID)
        return value;
    const erg_sensor *sensor = &self->roster->sensors[row.sensor];
    int64_t period_ns = self->tallies[row.sensor].period_ns;
    const cell of_gpus[] = {
        {"index", false, erg__real(sensor->number)},
        {"cuda_index", false,
         row.cuda_index < 0 ? erg__missing(ERG_NONE) : erg__real(row.cuda_index)},
        {"uuid", true, {sensor->uuid_status, .text = sensor->uuid}},
        {"name", true, {sensor->name_status, .text = sensor->name}},
        {"period_s", false,
         period_ns ? erg__real(erg__seconds(period_ns)) : erg__missing(ERG_NONE)},
        {"power_includes", true, erg__text(sensor->includes)},
        {"whole_card", false, erg__real(sensor->shared)},
    };
    const cell of_packages[] = {
        {"package", false, erg__real(sensor->number)},
        {"source", true, erg__text(sensor->name)},
        {"whole_host", false, erg__real(sensor->shared)},
    };
    return sensor->kind == ERG_SENSOR_GPU ? pick(of_gpus, ERG_LENGTH(of_gpus), key, text)
                                          : pick(of_packages, ERG_LENGTH(of_packages), key, text);
}

static erg_value of_notice(const erg_notice *notice, const char *key, bool text)
{
    const cell cells[] = {
        {"status", true, erg__text(erg_status_name(notice->status))},
        {"message", true, erg__text(notice->message)},
    };
    return pick(cells, ERG_LENGTH(cells), key, text);
}

size_t erg_result_rows(const erg_result *result, const char *table)
{
    if (!result || !table)
        return 0;
    int kind = erg__sensor_kind_named(table);
    if (kind >= 0)
        return result->roster->tables[kind].count;
    return strcmp(table, "notices") == 0 ? result->roster->notice_count
                                         : strcmp(table, "total") == 0;
}

erg_value erg__result_cell(const erg_result *result, const char *table, size_t row, const char *key,
                           bool text)
{
    if (!key || row >= erg_result_rows(result, table))
        return erg__missing(ERG_INVALID);
    int kind = erg__sensor_kind_named(table);
    if (kind >= 0)
        return of_device(result, result->roster->tables[kind].rows[row], key, text);
    return strcmp(table, "total") == 0 ? of_total(result, key, text)
                                       : of_notice(&result->roster->notices[row], key, text);
}
