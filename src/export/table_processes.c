/* The page's processes. */
#include "core/rows.h"
#include "export/energy_text.h"
#include "export/table_parts.h"

typedef struct {
    int metric, rank;
    bool only_if_used;
} erg_process_part;

static const erg_process_part parts[] = {
    {ERG_PROCESS_GPU, 0, false},          {ERG_PROCESS_PID, 0, false},
    {ERG_PROCESS_USER, 3, false},         {ERG_PROCESS_TYPE, 8, false},
    {ERG_PROCESS_GPU_MEMORY, 2, false},   {ERG_PROCESS_SM, 4, false},
    {ERG_PROCESS_MEMORY_UTIL, 11, false}, {ERG_PROCESS_ENCODER, 10, true},
    {ERG_PROCESS_DECODER, 10, true},      {ERG_PROCESS_POWER, 5, true},
    {ERG_PROCESS_CPU, 5, false},          {ERG_PROCESS_RSS, 9, false},
    {ERG_PROCESS_ELAPSED, 7, false},      {ERG_PROCESS_JOB, 6, true},
    {ERG_PROCESS_COMMAND, 0, false},
};

void erg__page_process_fields(erg_fields *fields)
{
    for (size_t i = 0; i < ERG_LENGTH(parts); i++)
        erg__fields_add(fields, ERG_PROCESSES, parts[i].metric);
    erg__fields_add(fields, ERG_PROCESSES, ERG_PROCESS_INSTANCE);
    erg__fields_add(fields, ERG_PROCESSES, ERG_PROCESS_NAME);
    erg__fields_add(fields, ERG_GPUS, ERG_GPU_IDLE_POWER);
}

static bool is_used(const erg_frame *frame, int id)
{
    for (size_t row = 0; row < erg__rows(frame, ERG_PROCESSES); row++) {
        erg_value value = erg__row(frame, ERG_PROCESSES, row)[id];
        if (erg__known(value) &&
            (id == ERG_PROCESS_JOB || id == ERG_PROCESS_POWER || value.integer > 0))
            return true;
    }
    return false;
}

static erg_ink put_cell(erg_sheet *sheet, const erg_frame *frame, const erg_value *process, int id)
{
    if (id == ERG_PROCESS_COMMAND) {
        erg__put_process(&sheet->text, &sheet->scratch, frame, process, SIZE_MAX, sheet->look);
        return erg__known(process[ERG_PROCESS_NAME]) ? ERG_INK_PLAIN : ERG_INK_FAINT;
    }
    if (id == ERG_PROCESS_GPU) {
        erg__page_place(sheet, process[ERG_PROCESS_GPU], process[ERG_PROCESS_INSTANCE]);
        return ERG_INK_BOLD;
    }
    return erg__page_value(sheet, ERG_PROCESSES, process, id);
}

/* Returns the number of columns, and their metrics in `ids`. Added fields precede the command. */
static size_t add_columns(erg_sheet *sheet, const erg_frame *frame, const erg_fields *extra,
                          int *ids)
{
    erg__sheet_clear(sheet);
    for (size_t part = 0; part < ERG_LENGTH(parts); part++) {
        int id = parts[part].metric;
        for (size_t i = 0; id == ERG_PROCESS_COMMAND && i < extra->count[ERG_PROCESSES]; i++) {
            ids[sheet->column_count] = extra->order[ERG_PROCESSES][i];
            erg__page_add_extra(sheet, ERG_PROCESSES, ids[sheet->column_count]);
        }
        if (parts[part].only_if_used && !is_used(frame, id))
            continue;
        erg_sheet_column column = erg__page_column(ERG_PROCESSES, id);
        column.rank = parts[part].rank;
        if (id == ERG_PROCESS_USER)
            column.shortest = 10;
        if (id == ERG_PROCESS_JOB)
            column.shortest = 14;
        if (id == ERG_PROCESS_COMMAND)
            column.shortest = sheet->width < 70 ? 12 : sheet->width / 4;
        ids[sheet->column_count] = id;
        erg__sheet_add_column(sheet, column);
    }
    return sheet->column_count;
}

static void put_power_caveat(erg_sheet *sheet, const erg_frame *frame)
{
    erg__buffer_clear(&sheet->scratch);
    erg__put(&sheet->text, "~POWER is an estimate");
    if (erg__put_gpus_without_idle(&sheet->scratch, frame) > 0)
        erg__put_format(&sheet->text, ", and includes idle draw on GPU %s.",
                        erg__buffer_text(&sheet->scratch));
    else
        erg__put(&sheet->text, " of the draw above idle.");
    erg__sheet_phrase(sheet, 0, ERG_INK_FAINT);
    erg__sheet_end_line(sheet);
}

void erg__page_processes(erg_sheet *sheet, const erg_frame *frame, const erg_fields *extra)
{
    int ids[ERG_SHEET_COLUMNS];
    erg__sheet_paragraph(sheet);
    size_t count = add_columns(sheet, frame, extra, ids);
    for (size_t row = 0; row < erg__rows(frame, ERG_PROCESSES); row++)
        for (size_t i = 0; i < count; i++)
            erg__sheet_cell(sheet,
                            put_cell(sheet, frame, erg__row(frame, ERG_PROCESSES, row), ids[i]));
    erg__sheet_print_fitted(sheet);
    for (size_t i = 0; i < count; i++) {
        if (ids[i] == ERG_PROCESS_POWER && sheet->columns[i].shown) {
            put_power_caveat(sheet, frame);
            break;
        }
    }
}

/* Returns how many GPUs it named. */
static size_t put_unknown_lists(erg_sheet *sheet, const erg_frame *frame)
{
    size_t unknown = 0;
    for (size_t row = 0; row < erg__rows(frame, ERG_GPUS); row++) {
        const erg_value *gpu = erg__row(frame, ERG_GPUS, row);
        if (erg__known(gpu[ERG_GPU_PROCESS_COUNT]))
            continue;
        erg__put_format(&sheet->text, "%s GPU %d (%s)",
                        unknown++ > 0 ? "," : "The process list is unknown or incomplete on",
                        (int)gpu[ERG_GPU_INDEX].integer,
                        erg_status_name(gpu[ERG_GPU_PROCESS_COUNT].status));
    }
    erg__put_repeat(&sheet->text, '.', unknown > 0);
    erg__sheet_phrase(sheet, 0, ERG_INK_WARNING);
    erg__sheet_end_line(sheet);
    return unknown;
}

/* Rows that the driver listed and the frame lacks. */
static int64_t count_filtered(const erg_frame *frame)
{
    int64_t filtered = 0;
    for (size_t row = 0; row < erg__rows(frame, ERG_GPUS); row++) {
        const erg_value *gpu = erg__row(frame, ERG_GPUS, row);
        if (!erg__known(gpu[ERG_GPU_PROCESS_COUNT]))
            continue;
        erg_rows shown = erg__processes_on(frame, gpu[ERG_GPU_INDEX].integer);
        int64_t left = gpu[ERG_GPU_PROCESS_COUNT].integer - (int64_t)(shown.end - shown.first);
        filtered += left > 0 ? left : 0;
    }
    return filtered;
}

void erg__page_process_summary(erg_sheet *sheet, const erg_frame *frame)
{
    bool empty = erg__rows(frame, ERG_PROCESSES) == 0;
    if (erg__rows(frame, ERG_GPUS) == 0)
        return;
    if (empty)
        erg__sheet_paragraph(sheet);
    size_t unknown = put_unknown_lists(sheet, frame);
    int64_t filtered = count_filtered(frame);
    if (filtered > 0)
        erg__put_format(&sheet->text, "%lld process%s left out by the filter.", (long long)filtered,
                        filtered > 1 ? "es are" : " is");
    else if (empty && unknown == 0)
        erg__put(&sheet->text, "No processes are listed by the driver.");
    erg__sheet_phrase(sheet, 0, ERG_INK_FAINT);
    erg__sheet_end_line(sheet);
}
