#include "report/figures.h"

#include "core/text.h"
#include "export/cost.h"

#include <string.h>

const struct erg_figure_key erg__figure_keys[] = {
    {"energy_j", 3},  {"gpu_energy_j", 3},   {"cpu_energy_j", 3}, {"dram_energy_j", 3},
    {"gpu_hours", 7}, {"held_gpu_hours", 7}, {"cost", 9},         {"co2e_g", 6},
};

/* A process's first second on a GPU is often unshared, and should not mark its month. */
#define NOTABLE_SHARE 0.001

static erg_value shown(erg_value sum, double factor)
{
    return erg__known(sum) ? erg__real(sum.real * factor) : erg__missing(ERG_UNSUPPORTED);
}

static erg_report_line line_of_sums(const erg_report *report, erg_part part, const erg_sums *sums)
{
    erg_report_line line = {.part = part, .key = erg__missing(ERG_NONE)};
    erg_value *figures = line.figures;
    const erg_value *amounts = sums->amounts;
    figures[ERG_FIGURE_ENERGY] = shown(erg__energy_j(amounts), 1);
    for (int kind = 0; kind < ERG_DEVICE_KINDS; kind++)
        figures[ERG_FIGURE_GPU_ENERGY + kind] = shown(amounts[kind], 1);
    figures[ERG_FIGURE_GPU_HOURS] = shown(amounts[ERG_GPU_S], 1.0 / ERG_HOUR_S);
    bool took_none = erg__known(amounts[ERG_GPU_S]) && amounts[ERG_GPU_S].real == 0;
    figures[ERG_FIGURE_HELD_HOURS] =
        took_none ? erg__real(0) : shown(amounts[ERG_HELD_S], 1.0 / ERG_HOUR_S);
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++) {
        erg_status status = report->pricing[kind].status;
        figures[ERG_FIGURE_COST + kind] =
            status == ERG_OK ? shown(sums->charges[kind], 1) : erg__missing(status);
    }
    if (part == ERG_PART_PROCESS || part == ERG_PART_IDLE)
        figures[ERG_FIGURE_DRAM_ENERGY] = erg__missing(ERG_NONE);
    if (part == ERG_PART_IDLE)
        figures[ERG_FIGURE_GPU_HOURS] = figures[ERG_FIGURE_HELD_HOURS] = erg__missing(ERG_NONE);
    line.is_partial = part == ERG_PART_PROCESS && erg__known(figures[ERG_FIGURE_ENERGY]) &&
                      amounts[ERG_UNREAD_S].real > NOTABLE_SHARE * amounts[ERG_GPU_S].real;
    return line;
}

erg_report_line erg__line_of(const erg_report *report, const erg_sums parts[ERG_PART_COUNT],
                             erg_part part)
{
    erg_sums sums = {0};
    for (erg_part each = ERG_PART_PROCESS; each < ERG_PART_UNSEEN; each++) {
        erg_sums term = parts[each];
        if (each == ERG_PART_IDLE)
            term.amounts[ERG_GPU_S].real = 0;
        if (part == each || part == ERG_PART_COUNT)
            erg__add_sums(&sums, &term);
        else if (part == ERG_PART_UNATTRIBUTED) /* the time was seen, and none of it is here */
            erg__add_amount(&sums.amounts[ERG_GPU_S], term.amounts[ERG_GPU_S], 0);
    }
    return line_of_sums(report, part, &sums);
}

erg_report_line erg__line_at(const erg_report *report, size_t index)
{
    if (index >= report->row_count)
        return erg__line_of(report, report->parts,
                            index == report->row_count ? ERG_PART_IDLE : ERG_PART_UNATTRIBUTED);
    erg_report_line line = line_of_sums(report, ERG_PART_PROCESS, &report->rows[index]->sums);
    line.key = report->rows[index]->key;
    return line;
}

bool erg__is_included(const erg_report_device *device)
{
    return erg__known(device->parts[ERG_PART_UNATTRIBUTED].amounts[device->kind]);
}

void erg__put_line_name(erg_buffer *out, const erg_report *report, const erg_report_line *line,
                        bool ascii)
{
    if (line->part == ERG_PART_COUNT)
        erg__put(out, "total");
    else if (line->part != ERG_PART_PROCESS)
        erg__put_format(out, "(%s)", erg__part_names[line->part]);
    else if (line->key.status == ERG_NONE)
        erg__put_format(out, "(no %s)", erg__by_names[report->query.by]);
    else if (!erg__known(line->key))
        erg__put(out, "(hidden)");
    else
        erg__put_visible(out, line->key.text, ascii);
}

/* The largest gets four digits, of which the sensors vouch for two. */
erg_scale erg__scale_for(const erg_report *report, erg_figure figure, double largest)
{
    enum { MOST_DECIMALS = 7 };
    erg_scale scale = {1, 0, figure == ERG_FIGURE_COST ? report->currency : ""};
    largest = largest < 0 ? -largest : largest;
    if (figure <= ERG_FIGURE_DRAM_ENERGY)
        scale = largest < ERG_J_PER_KWH ? (erg_scale){ERG_HOUR_S, 0, "Wh"}
                                        : (erg_scale){ERG_J_PER_KWH, 0, "kWh"};
    else if (figure == ERG_FIGURE_CO2E)
        scale = largest < 1000 ? (erg_scale){1, 0, "g"} : (erg_scale){1000, 0, "kg"};
    double size = largest / scale.per_unit, full = largest < scale.per_unit ? 99.95 : 999.5;
    for (; size > 0 && size < full && scale.decimals < MOST_DECIMALS; scale.decimals++)
        size *= 10;
    scale.decimals += scale.decimals == 0;
    if (figure == ERG_FIGURE_COST && largest >= 1)
        scale.decimals = 2;
    return scale;
}

void erg__put_scaled(erg_buffer *out, erg_value value, erg_scale scale)
{
    if (!erg__known(value)) {
        erg__put(out, erg__reason_word(value.status));
        return;
    }
    double least = 1, number = value.real / scale.per_unit;
    for (int i = 0; i < scale.decimals; i++)
        least /= 10;
    bool vanishes = number > 0 && number < least / 2;
    erg__put_repeat(out, '<', vanishes);
    erg__put_decimal(out, vanishes ? least : number, number == 0 ? 0 : scale.decimals);
}

void erg__put_period(erg_buffer *out, const erg_zone *zone, int64_t from_ms, int64_t to_ms)
{
    int64_t from_s = erg__floor_div(from_ms, 1000), to_s = erg__floor_div(to_ms, 1000);
    erg__put_moment(out, zone, from_s);
    if (!out->failed && erg__zone_offset_s(zone, from_s) == erg__zone_offset_s(zone, to_s))
        out->length = (size_t)(strrchr(out->data, ' ') - out->data);
    erg__put(out, " to ");
    erg__put_moment(out, zone, to_s);
}

void erg__put_includes(erg_buffer *out, const erg_report *report)
{
    erg_buffer list = {0};
    bool has_cpu = false;
    for (size_t i = 0; i < report->device_count; i++) {
        const erg_report_device *device = report->devices[i];
        if (!erg__is_included(device))
            continue;
        erg__put_format(&list, "%s%s%d", list.length > 0 ? ";" : "",
                        erg__device_names[device->kind], device->number);
        has_cpu |= device->kind == ERG_DEVICE_CPU || (device->methods & ERG_METHOD_WITH_CPU);
    }
    if (list.length > 0) {
        erg__put(out, "The total is what the sensors of ");
        erg__put_devices(out, erg__buffer_text(&list));
        erg__put_format(out, " gave. It leaves out %sdisks, fans, power supplies and cooling.",
                        has_cpu ? "" : "the CPUs, ");
    }
    out->failed = out->failed || list.failed;
    erg__buffer_free(&list);
}

/* With all its digits, and at least so many decimals. */
static void put_rate(erg_buffer *out, double rate, int decimals)
{
    double size = (rate < 0 ? -rate : rate) * (decimals > 0 ? 100 : 1);
    for (; decimals < 9 && size < 1e9 && size + 1e-6 - (double)(int64_t)(size + 1e-6) > 2e-6;
         decimals++)
        size *= 10;
    erg__put_decimal(out, rate, decimals);
}

void erg__put_rates_used(erg_buffer *out, const erg_report *report)
{
    static const char *const words[][3] = {{"Cost is", "prices", "--price"},
                                           {"CO2e is", "intensities", "--carbon"}};
    const erg_pricing *price = &report->pricing[ERG_PRICE], *carbon = &report->pricing[ERG_CARBON];
    if (price->status == ERG_OK && carbon->status == ERG_OK && !price->given && !carbon->given) {
        erg__put(out, "Cost and CO2e are at the rates in force when recorded.");
        return;
    }
    size_t start = out->length;
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++) {
        const erg_rates *given = report->pricing[kind].given;
        if (report->pricing[kind].status != ERG_OK)
            continue;
        erg__put_format(out, "%s%s at ", out->length > start ? " " : "", words[kind][0]);
        if (given && given->count == 1) {
            put_rate(out, given->spans[0].rate, kind == ERG_PRICE ? 2 : 0);
            erg__put(out, kind == ERG_CARBON ? " g" : *given->currency ? " " : "");
            erg__put(out, kind == ERG_PRICE ? given->currency : "");
            erg__put(out, " per kWh.");
        } else {
            erg__put_format(out, "the %s %s%s.", words[kind][1],
                            given ? "of " : "in force when recorded", given ? words[kind][2] : "");
        }
    }
}

const char *erg__gap_words(erg_break cause)
{
    if (cause == ERG_BREAK_UNSCRAPED)
        return "no node was scraped; what their counters gained counts at the gap's end";
    return cause == ERG_BREAK_CLOCK ? "the clock jumped, or the machine slept"
           : cause == ERG_BREAK_LATE
               ? "the recorder was held up; the energy counts at the gap's end"
               : "nothing was recording";
}
