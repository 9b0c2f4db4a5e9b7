/* The report of `ergtop run`, for people. */
#include "cli/run.h"
#include "core/text.h"
#include "energy/result.h"
#include "export/cost.h"
#include "export/sheet.h"

#include <math.h>
#include <string.h>

enum { COMMAND_CELLS = 48 };

typedef struct {
    erg_sheet sheet;
    const erg_rig *rig;
    const erg_run *summary;
    bool shown[ERG_FIGURE_COUNT], shows_method;
} report;

void erg__put_joules(erg_buffer *out, double joules)
{
    static const char *const units[] = {"J", "kJ", "MJ", "GJ"};
    size_t unit = 0;
    for (; joules >= 99999.5 && unit + 1 < ERG_LENGTH(units); unit++)
        joules /= 1000;
    erg__put_decimal(out, joules,
                     joules == 0 || joules >= 99.95 ? 0
                     : joules >= 9.995              ? 1
                     : joules >= 0.1                ? 2
                                                    : 3);
    erg__put(out, units[unit]);
}

void erg__put_seconds(erg_buffer *out, double seconds)
{
    if (seconds >= 600) {
        erg__put_duration(out, seconds);
        return;
    }
    erg__put_decimal(out, seconds, seconds < 10 ? 3 : 2);
    erg__put_char(out, 's');
}

static void end_line(erg_sheet *sheet, erg_ink ink)
{
    erg__sheet_phrase(sheet, 0, ink);
    erg__sheet_end_line(sheet);
}

static const char *plus_minus(const erg_sheet *sheet)
{
    return sheet->look->ascii ? "+-" : "±";
}

static void put_command(erg_sheet *sheet, char *const *command)
{
    erg_buffer joined = {0}, quoted = {0};
    for (; *command; command++)
        erg__put_bytes(&joined, *command, strlen(*command) + 1);
    erg__put_command(&quoted, erg__buffer_text(&joined), joined.length);
    erg__buffer_clear(&joined);
    erg__put_visible(&joined, erg__buffer_text(&quoted), sheet->look->ascii);
    size_t fits = erg__text_fit(erg__buffer_text(&joined), COMMAND_CELLS);
    erg__put_bytes(&sheet->text, erg__buffer_text(&joined), fits);
    erg__put(&sheet->text, fits < joined.length ? "..." : "");
    erg__buffer_free(&joined);
    erg__buffer_free(&quoted);
}

static void put_ending(erg_buffer *text, const erg_ending *ending)
{
    if (ending->signal)
        erg__put_format(text, "ended by signal %d", ending->signal);
    else
        erg__put_format(text,
                        ending->status < 0 ? "ended with status 0x%X" : "ended with status %u",
                        (unsigned)ending->status);
}

static void put_title(report *self)
{
    erg_sheet *sheet = &self->sheet;
    const erg_run *summary = self->summary;
    erg__put(&sheet->text, "ergtop:");
    erg__sheet_phrase(sheet, 0, ERG_INK_BOLD);
    if (self->rig->options->demo) {
        erg__put(&sheet->text, "SIMULATED");
        erg__sheet_phrase(sheet, 1, ERG_INK_MARK);
    }
    put_command(sheet, self->rig->command);
    erg__sheet_phrase(sheet, 1, ERG_INK_PLAIN);
    erg__put(&sheet->text, "took ");
    erg__put_seconds(&sheet->text, summary->elapsed_s);
    if (erg__runs_counted(self->rig) > 1)
        erg__put_format(&sheet->text, ", the mean of %zu runs", erg__runs_counted(self->rig));
    erg__sheet_phrase(sheet, 1, ERG_INK_BOLD);
    if (summary->ending.status != 0 && self->rig->run_count == 1) {
        erg__put(&sheet->text, "and ");
        put_ending(&sheet->text, &summary->ending);
        erg__sheet_phrase(sheet, 1, ERG_INK_BAD);
    }
    erg__sheet_end_line(sheet);
}

/* ---- The table ---- */

static const struct {
    erg_figure figure;
    const char *heading;
    void (*put)(erg_buffer *out, double number);
} columns[] = {
    {ERG_FIGURE_ENERGY, "ENERGY", erg__put_joules},
    {ERG_FIGURE_UNCERTAINTY, "", erg__put_joules},
    {ERG_FIGURE_MEAN_POWER, "MEAN", erg__put_power},
    {ERG_FIGURE_PEAK_POWER, "PEAK", erg__put_power},
    {ERG_FIGURE_SHARE, "~COMMAND", erg__put_joules},
    {ERG_FIGURE_PEAK_MEMORY, "PEAK-MEM", erg__put_size},
};

static void put_cells(report *self, const erg_figures *figures, erg_ink ink)
{
    erg_sheet *sheet = &self->sheet;
    bool measured = erg__known(figures->of[ERG_FIGURE_ENERGY]);
    for (size_t i = 0; i < ERG_LENGTH(columns); i++) {
        erg_figure figure = columns[i].figure;
        erg_value value = figures->of[figure];
        if (!self->shown[figure])
            continue;
        if (erg__known(value) && figure == ERG_FIGURE_UNCERTAINTY)
            erg__put(&sheet->text, plus_minus(sheet));
        if (erg__known(value))
            columns[i].put(&sheet->text, value.real);
        else if (value.status != ERG_NONE && (measured || figure == ERG_FIGURE_ENERGY))
            erg__put(&sheet->text, figure == ERG_FIGURE_ENERGY && value.status != ERG_TOO_SOON
                                       ? erg__reason_word(value.status)
                                       : "unknown");
        erg__sheet_cell(sheet, erg__known(value) ? ink : ERG_INK_FAINT);
    }
    if (self->shows_method) {
        erg__put(&sheet->text,
                 measured && figures != &self->summary->total ? erg__methods[figures->method] : "");
        erg__sheet_cell(sheet, ERG_INK_PLAIN);
    }
}

static void put_part(report *self, const erg_part *part, const erg_figures *figures)
{
    static const char *const words[ERG_PART_KINDS] = {"GPU", "CPU", "DRAM"};
    erg_sheet *sheet = &self->sheet;
    erg__put_format(&sheet->text, "%s %d", words[part->kind], part->number);
    erg__sheet_cell(sheet, ERG_INK_PLAIN);
    put_cells(self, figures, ERG_INK_PLAIN);
    if (part->kind == ERG_PART_GPU && erg__known(part->name))
        erg__put_visible(&sheet->text, part->name.text, sheet->look->ascii);
    else if (part->kind != ERG_PART_GPU && part->shared)
        erg__put(&sheet->text, "whole Windows host");
    erg__sheet_cell(sheet, ERG_INK_FAINT);
}

/* Returns how many devices there are. Columns with nothing in them are left out. */
static size_t add_columns(report *self)
{
    size_t count = 0;
    for (size_t i = 0; i < self->rig->part_count; i++) {
        const erg_figures *figures = &self->summary->parts[i];
        count += !erg__part_is_absent(&self->rig->parts[i], figures);
        for (int figure = 0; figure < ERG_FIGURE_COUNT; figure++)
            self->shown[figure] = self->shown[figure] || erg__known(figures->of[figure]);
        self->shows_method = self->shows_method || figures->method > 0;
    }
    erg__sheet_clear(&self->sheet);
    erg__sheet_add_column(&self->sheet, (erg_sheet_column){.heading = "DEVICE", .left = true});
    for (size_t i = 0; i < ERG_LENGTH(columns); i++)
        if (self->shown[columns[i].figure])
            erg__sheet_add_column(&self->sheet, (erg_sheet_column){.heading = columns[i].heading,
                                                                   .left = !*columns[i].heading,
                                                                   .tight = !*columns[i].heading});
    if (self->shows_method)
        erg__sheet_add_column(&self->sheet, (erg_sheet_column){.heading = "METHOD", .left = true});
    erg__sheet_add_column(
        &self->sheet, (erg_sheet_column){.heading = "", .left = true, .rank = 1, .shortest = 10});
    return count;
}

static void put_table(report *self)
{
    erg_sheet *sheet = &self->sheet;
    size_t count = add_columns(self);
    erg__sheet_paragraph(sheet);
    for (size_t i = 0; i < self->rig->part_count; i++)
        if (!erg__part_is_absent(&self->rig->parts[i], &self->summary->parts[i]))
            put_part(self, &self->rig->parts[i], &self->summary->parts[i]);
    if (count > 1) {
        erg__put(&sheet->text, "total");
        erg__sheet_cell(sheet, ERG_INK_BOLD);
        put_cells(self, &self->summary->total, ERG_INK_BOLD);
        erg__sheet_cell(sheet, ERG_INK_PLAIN);
    }
    erg__sheet_print_fitted(sheet);
    erg__sheet_paragraph(sheet);
}

/* ---- Below it ---- */

/* Each as a phrase, so that no figure is parted from its name. */
static void put_amounts(report *self, erg_ink ink)
{
    erg_sheet *sheet = &self->sheet;
    const erg_value *total = self->summary->total.of;
    double kwh = total[ERG_FIGURE_ENERGY].real / ERG_J_PER_KWH;
    erg__put_significant(&sheet->text, kwh < 1 ? kwh * 1000 : kwh, 0);
    erg__put(&sheet->text, kwh < 1 ? "Wh" : "kWh");
    erg__sheet_phrase(sheet, 1, ink);
    if (erg__known(total[ERG_FIGURE_COST]) && kwh > 0) {
        erg__put(&sheet->text, "cost ");
        erg__put_money(&sheet->text, total[ERG_FIGURE_COST].real,
                       self->rig->options->rates[ERG_PRICE]->currency, sheet->look);
        /* The mean price shows a mistake in its unit at a glance. */
        erg__put(&sheet->text, " at ");
        erg__put_significant(&sheet->text, total[ERG_FIGURE_COST].real / kwh, 2);
        erg__put(&sheet->text, "/kWh");
        erg__sheet_phrase(sheet, 2, ink);
    }
    if (erg__known(total[ERG_FIGURE_CO2E])) {
        erg__put(&sheet->text, "CO2e ");
        erg__put_mass(&sheet->text, total[ERG_FIGURE_CO2E].real);
        erg__sheet_phrase(sheet, 2, ink);
    }
    erg__sheet_end_line(sheet);
}

static void put_total(report *self)
{
    erg_sheet *sheet = &self->sheet;
    erg_buffer included = {0}, excluded = {0};
    erg__put_parts(&included, self->rig, self->summary, true);
    erg__put_parts(&excluded, self->rig, self->summary, false);
    bool partial = excluded.length > 0 || self->rig->gpu_trouble;
    erg__put(&sheet->text, partial ? "PARTIAL total for " : "Total for ");
    erg__put_devices(&sheet->text, erg__buffer_text(&included));
    erg__put(&sheet->text, partial ? ", without " : "");
    erg__put(&sheet->text,
             self->rig->gpu_trouble ? excluded.length > 0 ? "the GPUs and " : "the GPUs" : "");
    erg__put_devices(&sheet->text, erg__buffer_text(&excluded));
    erg__put(&sheet->text, erg__runs_counted(self->rig) > 1 ? ", each run:" : ":");
    erg__sheet_phrase(sheet, 0, partial ? ERG_INK_WARNING : ERG_INK_BOLD);
    put_amounts(self, ERG_INK_BOLD);
    erg__buffer_free(&included);
    erg__buffer_free(&excluded);
}

static void put_spread(report *self)
{
    erg_buffer *text = &self->sheet.text;
    const erg_run *summary = self->summary;
    erg_value energy_j = summary->total.of[ERG_FIGURE_ENERGY];
    if (!erg__known(summary->elapsed_spread_s))
        return;
    erg__put(text, "Standard deviation between runs: ");
    erg__put_seconds(text, summary->elapsed_spread_s.real);
    if (erg__known(summary->energy_spread_j) && energy_j.real > 0) {
        erg__put(text, " and ");
        erg__put_joules(text, summary->energy_spread_j.real);
        erg__put(text, " (");
        erg__put_decimal(text, 100 * summary->energy_spread_j.real / energy_j.real, 1);
        erg__put(text, "%)");
    }
    end_line(&self->sheet, ERG_INK_PLAIN);
}

static void put_legend(report *self)
{
    erg_sheet *sheet = &self->sheet;
    const erg_rig *rig = self->rig;
    size_t gpus = 0;
    for (size_t i = 0; i < rig->part_count; i++)
        gpus += rig->parts[i].kind == ERG_PART_GPU;
    const char *chooser =
        rig->coverage == ERG_COVERS_CHOSEN ? "--only" : rig->roster->roster->variable;
    if (gpus > 0 && gpus < rig->machine_gpus && !chooser)
        erg__put_format(&sheet->text, "Measured %zu of %zu GPUs; --only picks others.", gpus,
                        rig->machine_gpus);
    else if (gpus > 0 && gpus < rig->machine_gpus)
        erg__put_format(&sheet->text, "Measured %zu of %zu GPUs, as %s says.", gpus,
                        rig->machine_gpus, chooser);
    else if (gpus > 1)
        erg__put_format(&sheet->text, "Measured all %zu GPUs; --only picks some.", gpus);
    if (sheet->text.length > 0)
        end_line(sheet, ERG_INK_FAINT);
    erg__put_format(
        &sheet->text,
        "ENERGY is a device's whole draw; %s leaves out its sensor's error of about 5%%.",
        plus_minus(sheet));
    end_line(sheet, ERG_INK_FAINT);
    if (self->shown[ERG_FIGURE_SHARE]) {
        erg__put(&sheet->text,
                 "~COMMAND is an estimate of the share of the command and its descendants.");
        end_line(sheet, ERG_INK_FAINT);
    }
}

static void put_stop(report *self, size_t asked)
{
    erg_buffer *text = &self->sheet.text;
    size_t count = self->rig->run_count;
    if (count > erg__runs_counted(self->rig)) {
        erg__put_format(text, "! Run %zu of %zu ", count, asked);
        put_ending(text, &self->summary->ending);
        erg__put(text, ", and is not counted.");
    } else if (count < asked) {
        erg__put_format(text, "! Stopped after %zu of %zu runs.", count, asked);
    } else {
        return;
    }
    end_line(&self->sheet, ERG_INK_BAD);
}

void erg__put_runs_text(erg_buffer *out, const erg_rig *rig, const erg_run *summary, size_t asked,
                        const erg_look *look, size_t width)
{
    report self = {
        .sheet = {.out = out, .look = look, .width = width}, .rig = rig, .summary = summary};
    bool measured = erg__known(summary->total.of[ERG_FIGURE_ENERGY]);
    put_title(&self);
    if (measured) {
        put_table(&self);
        put_total(&self);
    } else {
        erg__put(&self.sheet.text,
                 "There is no figure for its energy, as no sensor could be read.");
        end_line(&self.sheet, ERG_INK_WARNING);
    }
    put_spread(&self);
    if (measured)
        put_legend(&self);
    put_stop(&self, asked);
    for (size_t i = 0; i < rig->notice_count; i++) {
        erg__put(&self.sheet.text, "! ");
        erg__put_visible(&self.sheet.text, rig->notices[i].message, look->ascii);
        end_line(&self.sheet, ERG_INK_WARNING);
    }
    erg__sheet_free(&self.sheet);
}
