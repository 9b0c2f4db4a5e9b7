/* The page's GPUs: a line on what they share, a row for each, and a footnote with the rest. */
#include "core/overlap.h"
#include "export/table_parts.h"

#include "core/text.h"

#include <string.h>

typedef enum {
    PLACE,
    NAME,
    UTIL,
    UTIL_BAR,
    MEMORY,
    MEMORY_BAR,
    POWER,
    TEMPERATURE,
    FAN,
    PSTATE,
    CLOCK,
    BUS,
    STATE,
    PERSISTENCE,
    COMPUTE_MODE,
    DISPLAY,
    MIG_MODE,
    ECC,
    PART_COUNT
} erg_gpu_part;

/* A part with a label goes into the footnote when it has no column, or no room for it. */
static const struct {
    int metric;
    const char *label;
    erg_sheet_column column;
} parts[PART_COUNT] = {
    [PLACE] = {ERG_GPU_INDEX, NULL, {.heading = "GPU"}},
    [NAME] = {ERG_GPU_NAME, "name", {.heading = "NAME", .rank = 5, .left = true}},
    [UTIL] = {ERG_GPU_UTIL, "util", {.heading = "UTIL"}},
    [UTIL_BAR] = {ERG_GPU_UTIL, NULL, {.heading = "", .rank = 6, .tight = true}},
    [MEMORY] = {ERG_GPU_MEMORY_USED, "memory", {.heading = "MEMORY", .rank = 2}},
    [MEMORY_BAR] = {ERG_GPU_MEMORY_PERCENT, NULL, {.heading = "", .rank = 6, .tight = true}},
    [POWER] = {ERG_GPU_POWER, "power", {.heading = "POWER", .rank = 3}},
    [TEMPERATURE] = {ERG_GPU_TEMPERATURE, "temp", {.heading = "TEMP", .rank = 4}},
    [FAN] = {ERG_GPU_FAN, "fan", {.heading = "FAN", .rank = 7}},
    [PSTATE] = {ERG_GPU_PSTATE, "perf", {.heading = "PERF", .rank = 9}},
    [CLOCK] = {ERG_GPU_SM_CLOCK, NULL, {.heading = "CLOCK", .rank = 8}},
    [BUS] = {ERG_GPU_BUS_ID, "bus", {.heading = "BUS-ID", .rank = 10}},
    [STATE] = {ERG_GPU_STATE,
               NULL,
               {.heading = "STATE", .shortest = 14, .whole_rank = 6, .left = true}},
    [PERSISTENCE] = {ERG_GPU_PERSISTENCE, "persistence", {0}},
    [COMPUTE_MODE] = {ERG_GPU_COMPUTE_MODE, "compute mode", {0}},
    [DISPLAY] = {ERG_GPU_DISPLAY_ACTIVE, "display", {0}},
    [MIG_MODE] = {ERG_GPU_MIG_MODE, "MIG", {0}},
    [ECC] = {ERG_GPU_ECC_UNCORRECTED, "ECC errors", {0}},
};

void erg__page_gpu_fields(erg_fields *fields)
{
    static const int others[] = {
        ERG_GPU_DRIVER_VERSION, ERG_GPU_CUDA_VERSION, ERG_GPU_MEMORY_TOTAL,
        ERG_GPU_MEMORY_UNIFIED, ERG_GPU_POWER_LIMIT,  ERG_GPU_ACTIVITY,
        ERG_GPU_THROTTLE,       ERG_GPU_MAX_SM_CLOCK, ERG_GPU_ACTIVITY_TIME,
        ERG_GPU_PROCESS_COUNT,  ERG_GPU_XID_COUNT,    ERG_GPU_POWER_INCLUDES};
    for (size_t i = 0; i < PART_COUNT; i++)
        erg__fields_add(fields, ERG_GPUS, parts[i].metric);
    for (size_t i = 0; i < ERG_LENGTH(others); i++)
        erg__fields_add(fields, ERG_GPUS, others[i]);
    for (int id = 0; id < ERG_INSTANCES_WIDTH; id++)
        if (erg__metric(ERG_INSTANCES, id)->cadence == ERG_READ_ALWAYS)
            erg__fields_add(fields, ERG_INSTANCES, id);
    for (int id = 0; id < ERG_XIDS_WIDTH; id++)
        erg__fields_add(fields, ERG_XIDS, id);
}

static const erg_value *gpu_at(const erg_frame *frame, size_t row)
{
    return erg__row(frame, ERG_GPUS, row);
}

static bool same_value(const erg_frame *frame, int id, size_t a, size_t b)
{
    erg_value first = gpu_at(frame, a)[id], second = gpu_at(frame, b)[id];
    return first.status == second.status &&
           (!erg__known(first) || erg__compare(erg__metric(ERG_GPUS, id), first, second) == 0);
}

static size_t count_alike(const erg_frame *frame, int id, size_t row)
{
    size_t count = 0;
    for (size_t other = 0; other < erg__rows(frame, ERG_GPUS); other++)
        count += same_value(frame, id, row, other);
    return count;
}

/* The first GPU's row that has the value, or NULL. */
static const erg_value *first_knowing(const erg_frame *frame, int id)
{
    for (size_t row = 0; row < erg__rows(frame, ERG_GPUS); row++)
        if (erg__known(gpu_at(frame, row)[id]))
            return gpu_at(frame, row);
    return NULL;
}

static bool one_model(const erg_frame *frame)
{
    return first_knowing(frame, ERG_GPU_NAME) &&
           count_alike(frame, ERG_GPU_NAME, 0) == erg__rows(frame, ERG_GPUS);
}

static const char *past(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* ---- Cells ---- */

static void put_memory(erg_buffer *text, erg_value used, erg_value total)
{
    erg__put_decimal(text, (double)used.integer / (double)ERG_GIB, 1);
    if (erg__known(total)) {
        erg__put_char(text, '/');
        erg__put_decimal(text, (double)total.integer / (double)ERG_GIB, 1);
    }
    erg__put(text, "GiB");
}

static void put_draw(erg_buffer *text, erg_value power, erg_value limit)
{
    erg__put_decimal(text, power.real, 0);
    if (erg__known(limit)) {
        erg__put_char(text, '/');
        erg__put_decimal(text, limit.real, 0);
    }
    erg__put_char(text, 'W');
}

static erg_ink put_state(erg_sheet *sheet, const erg_frame *frame, const erg_value *gpu)
{
    static const erg_ink inks[] = {[ERG_TONE_PLAIN] = ERG_INK_PLAIN,
                                   [ERG_TONE_GOOD] = ERG_INK_GOOD,
                                   [ERG_TONE_WARNING] = ERG_INK_WARNING,
                                   [ERG_TONE_BAD] = ERG_INK_BAD};
    return inks[erg__put_verdict(&sheet->text, frame, gpu, sheet->look)];
}

static erg_ink put_part(erg_sheet *sheet, const erg_value *gpu, erg_gpu_part part)
{
    erg_value value = gpu[parts[part].metric];
    if (!erg__known(value))
        return erg__page_value(sheet, ERG_GPUS, gpu, parts[part].metric);
    if (part == NAME)
        erg__put_visible(&sheet->text, erg__short_gpu_name(value.text), sheet->look->ascii);
    else if (part == BUS)
        erg__put_visible(&sheet->text, past(value.text, "00000000:"), sheet->look->ascii);
    else if (part == MEMORY)
        put_memory(&sheet->text, value, gpu[ERG_GPU_MEMORY_TOTAL]);
    else if (part == POWER)
        put_draw(&sheet->text, value, gpu[ERG_GPU_POWER_LIMIT]);
    else if (erg__metric(ERG_GPUS, parts[part].metric)->type == ERG_TYPE_BOOL)
        erg__put(&sheet->text, value.integer ? "on" : "off");
    else
        erg__page_value(sheet, ERG_GPUS, gpu, parts[part].metric);
    if (part == UTIL)
        return erg__load_ink((double)value.integer, sheet->look->util_thresholds);
    return part == PLACE ? ERG_INK_BOLD : ERG_INK_PLAIN;
}

static void add_bar(erg_sheet *sheet, erg_value percent, bool real, const int thresholds[2])
{
    if (!erg__known(percent)) {
        erg__sheet_cell(sheet, ERG_INK_PLAIN);
        return;
    }
    double share = real ? percent.real : (double)percent.integer;
    size_t width = sheet->width < 90 ? 5 : sheet->width < 130 || sheet->width == SIZE_MAX ? 10 : 16;
    erg__sheet_bar(sheet, share, width, erg__load_ink(share, thresholds));
}

static void add_gpu_cell(erg_sheet *sheet, const erg_frame *frame, const erg_value *gpu,
                         erg_gpu_part part)
{
    if (part == UTIL_BAR)
        add_bar(sheet, gpu[ERG_GPU_UTIL], false, sheet->look->util_thresholds);
    else if (part == MEMORY_BAR)
        add_bar(sheet, gpu[ERG_GPU_MEMORY_PERCENT], true, sheet->look->memory_thresholds);
    else if (part == STATE)
        erg__sheet_cell(sheet, put_state(sheet, frame, gpu));
    else
        erg__sheet_cell(sheet, put_part(sheet, gpu, part));
}

static void put_profile(erg_sheet *sheet, const erg_value *instance)
{
    erg_value name = instance[ERG_INSTANCE_NAME];
    const char *profile = erg__known(name) ? strstr(name.text, "MIG ") : NULL;
    erg__put_visible(&sheet->text, profile ? profile + strlen("MIG ") : "MIG", sheet->look->ascii);
    erg__put(&sheet->text, " GI ");
    erg__page_value(sheet, ERG_INSTANCES, instance, ERG_INSTANCE_GI);
    erg__put(&sheet->text, " CI ");
    erg__page_value(sheet, ERG_INSTANCES, instance, ERG_INSTANCE_CI);
}

static void add_instance_cell(erg_sheet *sheet, const erg_value *instance, erg_gpu_part part)
{
    erg_value used = instance[ERG_INSTANCE_MEMORY_USED];
    if (part == MEMORY_BAR) {
        add_bar(sheet, instance[ERG_INSTANCE_MEMORY_PERCENT], true, sheet->look->memory_thresholds);
        return;
    }
    if (part == PLACE)
        erg__page_place(sheet, instance[ERG_INSTANCE_GPU], instance[ERG_INSTANCE_INDEX]);
    else if (part == MEMORY && erg__known(used))
        put_memory(&sheet->text, used, instance[ERG_INSTANCE_MEMORY_TOTAL]);
    else if (part == MEMORY)
        erg__put(&sheet->text, erg__reason_word(used.status));
    else if (part == STATE)
        put_profile(sheet, instance);
    erg__sheet_cell(sheet, part == STATE ? ERG_INK_FAINT : ERG_INK_PLAIN);
}

/* ---- Rows ---- */

/* Which of the sheet's columns each part has, or -1. Added fields stand before the state. */
typedef struct {
    int column[PART_COUNT];
    const erg_fields *extra;
} erg_gpu_layout;

static void add_columns(erg_sheet *sheet, const erg_frame *frame, erg_gpu_layout *layout)
{
    erg__sheet_clear(sheet);
    for (int part = 0; part < PART_COUNT; part++) {
        for (size_t i = 0; part == STATE && i < layout->extra->count[ERG_GPUS]; i++)
            erg__page_add_extra(sheet, ERG_GPUS, layout->extra->order[ERG_GPUS][i]);
        bool empty = parts[part].column.rank > 5 && !first_knowing(frame, parts[part].metric);
        bool wanted = parts[part].column.heading && !empty && !(part == NAME && one_model(frame));
        layout->column[part] = wanted ? (int)sheet->column_count : -1;
        if (wanted)
            erg__sheet_add_column(sheet, parts[part].column);
    }
}

/* The row of a MIG device if there is one, else of the GPU. */
static void add_row(erg_sheet *sheet, const erg_frame *frame, const erg_gpu_layout *layout,
                    const erg_value *gpu, const erg_value *instance)
{
    for (int part = 0; part < PART_COUNT; part++) {
        for (size_t i = 0; part == STATE && i < layout->extra->count[ERG_GPUS]; i++) {
            int id = layout->extra->order[ERG_GPUS][i];
            erg__sheet_cell(sheet,
                            instance ? ERG_INK_PLAIN : erg__page_value(sheet, ERG_GPUS, gpu, id));
        }
        if (layout->column[part] >= 0 && instance)
            add_instance_cell(sheet, instance, part);
        else if (layout->column[part] >= 0)
            add_gpu_cell(sheet, frame, gpu, part);
    }
}

/* ---- Around the rows ---- */

static void put_total_power(erg_sheet *sheet, const erg_frame *frame)
{
    size_t count = erg__rows(frame, ERG_GPUS), known = 0;
    double watts = 0;
    for (size_t row = 0; row < count; row++) {
        erg_value power = gpu_at(frame, row)[ERG_GPU_POWER];
        known += erg__known(power);
        watts += erg__known(power) ? power.real : 0;
    }
    if (known < 2)
        return;
    erg__put_power(&sheet->text, watts);
    if (known < count)
        erg__put_format(&sheet->text, " for %zu of them", known);
    erg__sheet_phrase(sheet, 2, ERG_INK_PLAIN);
}

static void put_shared(erg_sheet *sheet, const erg_frame *frame, const char *label, int id)
{
    const erg_value *gpu = first_knowing(frame, id);
    if (!gpu)
        return;
    erg__put(&sheet->text, label);
    erg__sheet_phrase(sheet, 2, erg__page_value(sheet, ERG_GPUS, gpu, id));
}

static void put_summary(erg_sheet *sheet, const erg_frame *frame)
{
    size_t count = erg__rows(frame, ERG_GPUS);
    erg__sheet_end_line(sheet);
    erg__put_integer(&sheet->text, (int64_t)count);
    erg__put(&sheet->text, one_model(frame) ? " x " : count > 1 ? " GPUs" : " GPU");
    if (one_model(frame))
        erg__page_value(sheet, ERG_GPUS, gpu_at(frame, 0), ERG_GPU_NAME);
    erg__sheet_phrase(sheet, 0, ERG_INK_PLAIN);
    put_total_power(sheet, frame);
    put_shared(sheet, frame, "driver ", ERG_GPU_DRIVER_VERSION);
    put_shared(sheet, frame, "CUDA ", ERG_GPU_CUDA_VERSION);
}

/* " (0-2,5)": the GPUs from `first` on that have its value. */
static void put_alike(erg_buffer *text, const erg_frame *frame, int id, size_t first)
{
    size_t count = erg__rows(frame, ERG_GPUS);
    for (size_t row = first; row < count; row++) {
        if (!same_value(frame, id, first, row))
            continue;
        int64_t from = gpu_at(frame, row)[ERG_GPU_INDEX].integer, to = from;
        erg__put(text, row == first ? " (" : ",");
        for (; row + 1 < count && same_value(frame, id, first, row + 1) &&
               gpu_at(frame, row + 1)[ERG_GPU_INDEX].integer == to + 1;
             row++)
            to++;
        erg__put_integer(text, from);
        if (to > from) {
            erg__put_char(text, to > from + 1 ? '-' : ',');
            erg__put_integer(text, to);
        }
    }
    erg__put_char(text, ')');
}

/* "persistence on", or "persistence on (0-2), off (3)". */
static void put_footnote(erg_sheet *sheet, const erg_frame *frame, int id, erg_gpu_part part)
{
    size_t count = erg__rows(frame, ERG_GPUS), values = 0;
    bool alarming = false, in_order = part == BUS; /* each has its own, so they need no indices */
    for (size_t row = 0; row < count; row++)
        in_order = in_order && erg__known(gpu_at(frame, row)[id]);
    for (size_t row = 0; row < count; row++) {
        const erg_value *gpu = gpu_at(frame, row);
        size_t first = 0;
        while (!same_value(frame, id, first, row))
            first++;
        if (first < row || !erg__known(gpu[id]))
            continue;
        erg__put(&sheet->text, values++ == 0 ? parts[part].label : in_order ? "" : ",");
        erg__put_char(&sheet->text, ' ');
        put_part(sheet, gpu, part);
        if (!in_order && count_alike(frame, id, row) < count)
            put_alike(&sheet->text, frame, id, row);
        alarming = alarming || (part == ECC && gpu[id].integer > 0);
    }
    if (values > 0)
        erg__sheet_phrase(sheet, 3, alarming ? ERG_INK_BAD : ERG_INK_FAINT);
}

static void put_footnotes(erg_sheet *sheet, const erg_frame *frame, const erg_gpu_layout *layout)
{
    for (int part = 0; part < PART_COUNT; part++) {
        int column = layout->column[part];
        if (parts[part].label && (column < 0 ? part != NAME : !sheet->columns[column].shown))
            put_footnote(sheet, frame, parts[part].metric, part);
    }
    for (size_t row = 0; row < erg__rows(frame, ERG_GPUS); row++) {
        const erg_value *gpu = gpu_at(frame, row);
        if (erg__shares_power(gpu)) {
            erg__put_sharing(&sheet->text, gpu);
            erg__sheet_phrase(sheet, 3, ERG_INK_PLAIN);
        }
        if (!erg__known(gpu[ERG_GPU_MEMORY_UNIFIED]) || !gpu[ERG_GPU_MEMORY_UNIFIED].integer)
            continue;
        erg__put_format(&sheet->text, "GPU %d has unified memory: the figures are the host's",
                        (int)gpu[ERG_GPU_INDEX].integer);
        erg__sheet_phrase(sheet, 3, ERG_INK_PLAIN);
    }
    erg__sheet_end_line(sheet);
}

static void put_xid(erg_sheet *sheet, const erg_value *xid)
{
    erg__put_format(&sheet->text, "GPU %d reported Xid %lld", (int)xid[ERG_XID_GPU].integer,
                    (long long)xid[ERG_XID_CODE].integer);
    if (xid[ERG_XID_COUNT].integer > 1)
        erg__put_format(&sheet->text, " (%lld times)", (long long)xid[ERG_XID_COUNT].integer);
    if (erg__known(xid[ERG_XID_MEANING])) {
        erg__put(&sheet->text, ": ");
        erg__page_value(sheet, ERG_XIDS, xid, ERG_XID_MEANING);
    }
    erg__sheet_phrase(sheet, 0, ERG_INK_BAD);
    erg__sheet_end_line(sheet);
}

void erg__page_gpus(erg_sheet *sheet, const erg_frame *frame, const erg_fields *extra)
{
    put_summary(sheet, frame);
    erg__sheet_paragraph(sheet);

    erg_gpu_layout layout = {.extra = extra};
    add_columns(sheet, frame, &layout);
    for (size_t row = 0; row < erg__rows(frame, ERG_GPUS); row++) {
        const erg_value *gpu = gpu_at(frame, row);
        add_row(sheet, frame, &layout, gpu, NULL);
        for (size_t i = 0; i < erg__rows(frame, ERG_INSTANCES); i++) {
            const erg_value *instance = erg__row(frame, ERG_INSTANCES, i);
            if (instance[ERG_INSTANCE_GPU].integer == gpu[ERG_GPU_INDEX].integer)
                add_row(sheet, frame, &layout, gpu, instance);
        }
    }
    erg__sheet_print_fitted(sheet);

    put_footnotes(sheet, frame, &layout);
    for (size_t row = 0; row < erg__rows(frame, ERG_XIDS); row++)
        put_xid(sheet, erg__row(frame, ERG_XIDS, row));
}
