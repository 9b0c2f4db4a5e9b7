/* Where the energy went: each device's measured total in its three parts, and who used it. */
#include "core/overlap.h"
#include "export/energy_text.h"
#include "tui/columns.h"
#include "tui/panels.h"

enum { NAME, POWER, IDLE_POWER, MEASURED, IDLE, PROCESSES, REST, BAR, NOTE, COLUMN_COUNT };
enum { PARTS = 3, TOTAL_CPU = IDLE, TOTAL_COUNT = IDLE_POWER };

/* A scrolled page: rows outside the area are counted and not drawn. */
typedef struct {
    erg_view *view;
    erg_area area;
    int y;
    erg_column columns[COLUMN_COUNT];
} page;

/* The metric in each column from POWER to REST. */
static const int gpu_metrics[] = {ERG_GPU_POWER,          ERG_GPU_IDLE_POWER,
                                  ERG_GPU_ENERGY,         ERG_GPU_IDLE_ENERGY,
                                  ERG_GPU_PROCESS_ENERGY, ERG_GPU_UNATTRIBUTED_ENERGY};
static const int cpu_metrics[] = {ERG_CPU_POWER,          ERG_CPU_IDLE_POWER,
                                  ERG_CPU_ENERGY,         ERG_CPU_IDLE_ENERGY,
                                  ERG_CPU_PROCESS_ENERGY, ERG_CPU_UNATTRIBUTED_ENERGY};

/* Asking for the CPUs also brings the notice of why they cannot be read. */
static void add_fields(erg_fields *fields)
{
    for (int id = 0; id < ERG_CPUS_WIDTH; id++)
        erg__fields_add(fields, ERG_CPUS, id);
}

static erg_area cell_of(const page *p, int column)
{
    return erg__column_of(erg__row_of(p->area, p->y), &p->columns[column]);
}

static void end_cell(page *p, int column)
{
    bool words = column == NAME || column >= BAR;
    erg__line_draw(&p->view->line, cell_of(p, column), words ? ERG_LEFT : ERG_RIGHT);
}

static void draw_headings(page *p, const char *const headings[COLUMN_COUNT])
{
    for (int column = 0; column < COLUMN_COUNT; column++) {
        if (headings[column])
            erg__span_text(&p->view->line, p->view->theme.heading, 0, headings[column]);
        end_cell(p, column);
    }
    p->y++;
}

static erg_style part_style(const erg_view *view, int part)
{
    static const erg_hue hues[PARTS] = {ERG_HUE_HOST, ERG_HUE_POWER, ERG_HUE_MEMORY};
    return view->theme.shades[hues[part]][ERG_SHADES - 2];
}

/* Each part has a character of its own where there is no colour. */
static void draw_parts(page *p, const erg_value *parts_j, double most_j)
{
    erg_area bar = cell_of(p, BAR);
    const erg_view *view = p->view;
    double sum_j = 0;
    for (int part = 0, x = 0; part < PARTS && most_j > 0 && erg__known(parts_j[part]); part++) {
        sum_j += parts_j[part].real;
        int32_t code = view->look.color ? view->theme.glyphs.bar : "-#?"[part];
        for (; x < bar.width && x + 0.5 < bar.width * sum_j / most_j; x++)
            erg__draw_char(bar, x, 0, part_style(view, part), code);
    }
}

/* The name is already in the line. `figures` are those from POWER to REST. */
static void draw_figures(page *p, const erg_value *figures, double most_j)
{
    erg_view *view = p->view;
    end_cell(p, NAME);
    for (int column = POWER; column <= REST; column++) {
        erg_value figure = figures[column - POWER];
        erg_style style = column >= IDLE       ? part_style(view, column - IDLE)
                          : column == MEASURED ? view->theme.title
                                               : 0;
        erg__put_human(
            erg__span(&view->line,
                      erg__known(figure) ? style : erg__reason_style(view, figure.status), 0),
            erg__metric(ERG_GPUS, gpu_metrics[column - POWER]), figure, &view->look);
        end_cell(p, column);
    }
    draw_parts(p, figures + IDLE - POWER, most_j);
}

static void draw_device(page *p, const erg_value *row, const int *metrics, double most_j)
{
    erg_value figures[ERG_LENGTH(gpu_metrics)];
    for (size_t i = 0; i < ERG_LENGTH(figures); i++)
        figures[i] = row[metrics[i]];
    draw_figures(p, figures, most_j);
}

static void end_row(page *p, const char *note)
{
    erg__span_text(&p->view->line, p->view->theme.tones[ERG_TONE_WARNING], 0, note);
    end_cell(p, NOTE);
    p->y++;
}

static double greatest(const erg_view *view, erg_table_id table, int id, double most)
{
    for (int row = 0; row < erg__count(view, table); row++) {
        erg_value value = erg__at(view, table, row)[id];
        most = erg__known(value) && value.real > most ? value.real : most;
    }
    return most;
}

static void add_name(erg_view *view, const char *kind, erg_value number)
{
    erg__put_format(erg__span(&view->line, view->theme.title, 0), "%s %d", kind,
                    (int)number.integer);
}

/* A sum of the energies lacks the same GPUs in each part, so it still adds up. */
static void draw_all_gpus(page *p)
{
    erg_view *view = p->view;
    int parts, least = erg__count(view, ERG_GPUS);
    erg_value figures[ERG_LENGTH(gpu_metrics)];
    for (int column = POWER; column <= REST; column++) {
        erg_value *figure = &figures[column - POWER];
        *figure = erg__gpu_sum(view->frame, gpu_metrics[column - POWER], &parts);
        if (column == IDLE_POWER && parts > 0 && parts < erg__count(view, ERG_GPUS))
            *figure = erg__missing(ERG_TOO_SOON);
        else if (parts > 0)
            least = erg__min(least, parts);
    }
    erg_buffer *name = erg__span(&view->line, view->theme.accent, 0);
    if (least < erg__count(view, ERG_GPUS))
        erg__put_format(name, "%d of %d", least, erg__count(view, ERG_GPUS));
    else
        erg__put(name, "All GPUs");
    draw_figures(p, figures, 0);
    end_row(p, "");
}

static void draw_cpu(page *p, const erg_value *cpu, double most_j)
{
    const char *note = erg__is_true(cpu[ERG_CPU_WHOLE_HOST]) ? "all of Windows" : "";
    add_name(p->view, "CPU", cpu[ERG_CPU_PACKAGE]);
    draw_device(p, cpu, cpu_metrics, most_j);
    end_row(p, note);
    if (!erg__known(cpu[ERG_CPU_DRAM_ENERGY]))
        return;
    const erg_value none = erg__missing(ERG_NONE), dram_j = cpu[ERG_CPU_DRAM_ENERGY];
    add_name(p->view, "DRAM", cpu[ERG_CPU_PACKAGE]);
    draw_figures(p, (const erg_value[]){cpu[ERG_CPU_DRAM_POWER], none, dram_j, none, none, dram_j},
                 0);
    end_row(p, note);
}

static void draw_devices(page *p)
{
    erg_view *view = p->view;
    double most_j =
        greatest(view, ERG_CPUS, ERG_CPU_ENERGY, greatest(view, ERG_GPUS, ERG_GPU_ENERGY, 0));
    draw_headings(p, (const char *const[COLUMN_COUNT]){"DEVICE", "POWER", "AT REST", "MEASURED",
                                                       "= ~IDLE", "+ ~PROCS", "+ ~OTHER"});
    for (int row = 0; row < erg__count(view, ERG_GPUS); row++) {
        const erg_value *gpu = erg__at(view, ERG_GPUS, row);
        add_name(view, "GPU", gpu[ERG_GPU_INDEX]);
        draw_device(p, gpu, gpu_metrics, most_j);
        end_row(p, erg__is_integrated(gpu) ? "integrated" : "");
    }
    if (erg__count(view, ERG_GPUS) > 1)
        draw_all_gpus(p);
    for (int row = 0; row < erg__count(view, ERG_CPUS); row++)
        draw_cpu(p, erg__at(view, ERG_CPUS, row), most_j);
}

static void draw_total(page *p, const erg_value *total, double most_j)
{
    erg_view *view = p->view;
    erg_value key = total[ERG_TOTAL_KEY], gpu_j = total[ERG_TOTAL_GPU_ENERGY];
    if (key.status == ERG_GONE)
        erg__span_text(&view->line, view->theme.faint, 0, "(earlier)");
    else
        erg__add_value(view, 0, 0, ERG_TOTALS, total, ERG_TOTAL_KEY);
    end_cell(p, NAME);
    erg__add_value(view, 0, 0, ERG_TOTALS, total, ERG_TOTAL_GPU_POWER);
    end_cell(p, POWER);
    erg__add_value(view, 0, 0, ERG_TOTALS, total, ERG_TOTAL_PROCESSES);
    end_cell(p, TOTAL_COUNT);
    erg__add_sum(view, view->theme.title, ERG_TOTALS, total, ERG_TOTAL_GPU_ENERGY,
                 erg__is_true(total[ERG_TOTAL_PARTIAL]));
    end_cell(p, MEASURED);
    erg__add_value(view, 0, 0, ERG_TOTALS, total, ERG_TOTAL_CPU_ENERGY);
    end_cell(p, TOTAL_CPU);
    draw_parts(p, (const erg_value[]){erg__real(0), gpu_j, erg__missing(ERG_NONE)}, most_j);
    p->y++;
}

static void draw_totals(page *p, const char *by, const char *heading)
{
    erg_view *view = p->view;
    double most_j = greatest(view, ERG_TOTALS, ERG_TOTAL_GPU_ENERGY, 0);
    for (int row = 0, drawn = 0; row < erg__count(view, ERG_TOTALS); row++) {
        const erg_value *total = erg__at(view, ERG_TOTALS, row);
        if (!erg__is_word(total[ERG_TOTAL_BY], by))
            continue;
        if (drawn++ == 0) {
            p->y++;
            draw_headings(
                p, (const char *const[COLUMN_COUNT]){heading, "~POWER", "PROCS", "~GPU", "~CPU"});
        }
        draw_total(p, total, most_j);
    }
}

static void draw_remark(page *p, erg_style style)
{
    p->y += erg__draw_wrapped(p->view, p->area, p->y, style, erg__buffer_text(&p->view->text));
    erg__buffer_clear(&p->view->text);
}

static bool has_word(const erg_view *view, erg_table_id table, int id, const char *word)
{
    for (int row = 0; row < erg__count(view, table); row++)
        if (erg__is_word(erg__at(view, table, row)[id], word))
            return true;
    return false;
}

static void draw_remarks(page *p)
{
    erg_view *view = p->view;
    erg_style warning = view->theme.tones[ERG_TONE_WARNING];
    erg__buffer_clear(&view->text);
    erg__put(&view->text, "The shares include idle draw on GPU ");
    if (erg__put_gpus_without_idle(&view->text, view->frame) > 0) {
        erg__put(&view->text, ", not yet seen at rest; --idle-power gives it.");
        draw_remark(p, warning);
    }
    erg__buffer_clear(&view->text);
    for (int row = 0; row < erg__count(view, ERG_GPUS); row++) {
        const erg_value *gpu = erg__at(view, ERG_GPUS, row);
        if (!erg__shares_power(gpu))
            continue;
        erg__put_sharing(&view->text, gpu);
        erg__put(&view->text, erg__is_in_packages(view->frame, gpu)
                                  ? ", and is part of the CPU's row too: do not add the two."
                                  : ".");
        draw_remark(p, warning);
    }
    if (has_word(view, ERG_GPUS, ERG_GPU_ENERGY_METHOD, "integrated"))
        erg__put(&view->text, "Where it says integrated, there is no counter, and energy is made "
                              "from one power reading a frame.");
    draw_remark(p, warning);
    if (erg__count(view, ERG_CPUS) > 0 &&
        erg__is_true(erg__at(view, ERG_CPUS, 0)[ERG_CPU_WHOLE_HOST]))
        erg__put(&view->text, "The CPU's figures are those of all of Windows.");
    draw_remark(p, warning);
    for (int row = 0; row < erg__count(view, ERG_NOTICES); row++) {
        erg__put_notice(&view->text, erg__at(view, ERG_NOTICES, row), &view->look);
        draw_remark(p, warning);
    }
}

/* Returns the rows that it takes. */
static int draw_page(erg_view *view, erg_area area, int top)
{
    bool noted = has_word(view, ERG_GPUS, ERG_GPU_ENERGY_METHOD, "integrated") ||
                 erg__is_word(erg__at(view, ERG_HOST, 0)[ERG_HOST_PLATFORM], "wsl");
    page p = {view,
              area,
              -top,
              {[NAME] = {.width = 9, .growth = 11},
               [POWER] = {.width = 7, .rank = 2},
               [IDLE_POWER] = {.width = 7, .rank = 4},
               [MEASURED] = {.width = 8},
               [IDLE] = {.width = 7, .rank = 1},
               [PROCESSES] = {.width = 8, .rank = 1},
               [REST] = {.width = 8, .rank = 1},
               [BAR] = {.width = 6, .rank = 5, .growth = 60},
               [NOTE] = {.width = noted ? 14 : 0, .rank = 3}}};
    erg__fit_columns(p.columns, COLUMN_COUNT, area.width, area.width >= 90 ? 2 : 1);
    draw_devices(&p);
    draw_remarks(&p);
    draw_totals(&p, "user", "USER");
    draw_totals(&p, "job", "SLURM JOB");
    draw_totals(&p, "container", "CONTAINER");
    draw_totals(&p, "pod", "POD");
    return p.y + top;
}

static void draw(erg_view *view, erg_area body)
{
    erg_box box = erg__draw_box(view, body);
    erg__span_text(&view->line, view->theme.title, 0, "Energy");
    erg__add_fact(view, 1, "over", ERG_FRAME, erg__at(view, ERG_FRAME, 0), ERG_FRAME_ELAPSED);
    erg__draw_label(view, &box.top, ERG_LEFT);
    erg__draw_page(view, &box, draw_page);
    erg__span_text(&view->line, view->theme.faint, 1, "~ estimated");
    erg__span_text(&view->line, view->theme.faint, 2, "  OTHER is unattributed");
    erg__draw_label(view, &box.bottom, ERG_LEFT);
}

const erg_screen erg__energy_screen = {.place = ERG_ON_PAGE,
                                       .add_fields = add_fields,
                                       .draw = draw,
                                       .add_hints = erg__add_page_hints,
                                       .needs_frame = true};
