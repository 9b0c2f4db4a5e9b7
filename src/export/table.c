#include "export/cost.h"
#include "export/energy_text.h"
#include "export/table_parts.h"

void erg__page_fields(const erg_page *page, erg_fields *fields)
{
    for (int table = 0; table < ERG_TABLE_COUNT; table++) {
        bool whole =
            table == ERG_FRAME || table == ERG_NOTICES || (table == ERG_HOST && page->usual[table]);
        for (int id = 0; id < (int)erg__tables[table].width; id++)
            if (whole || page->fields.has[table][id])
                erg__fields_add(fields, table, id);
    }
    erg__fields_add(fields, ERG_HOST, ERG_HOST_NAME);
    if (page->usual[ERG_GPUS])
        erg__page_gpu_fields(fields);
    if (page->usual[ERG_PROCESSES])
        erg__page_process_fields(fields);
    if (fields->count[ERG_PROCESSES] > 0)
        erg__fields_add(fields, ERG_GPUS, ERG_GPU_PROCESS_COUNT);
}

erg_ink erg__page_value(erg_sheet *sheet, erg_table_id table, const erg_value *row, int id)
{
    erg__put_human(&sheet->text, erg__metric(table, id), row[id], sheet->look);
    return erg__known(row[id]) ? ERG_INK_PLAIN : ERG_INK_FAINT;
}

void erg__page_place(erg_sheet *sheet, erg_value gpu, erg_value instance)
{
    erg__put_integer(&sheet->text, gpu.integer);
    if (erg__known(instance)) {
        erg__put_char(&sheet->text, ':');
        erg__put_integer(&sheet->text, instance.integer);
    }
}

erg_sheet_column erg__page_column(erg_table_id table, int id)
{
    const erg_metric *metric = erg__metric(table, id);
    bool command = table == ERG_PROCESSES && id == ERG_PROCESS_COMMAND;
    return (erg_sheet_column){
        .heading = metric->heading, .left = erg__holds_text(metric), .shortest = command ? 24 : 0};
}

enum { EXTRA_RANK = 1 };

void erg__page_add_extra(erg_sheet *sheet, erg_table_id table, int id)
{
    erg_sheet_column column = erg__page_column(table, id);
    column.rank = EXTRA_RANK;
    erg__sheet_add_column(sheet, column);
}

erg_ink erg__load_ink(double percent, const int thresholds[2])
{
    static const erg_ink inks[] = {ERG_INK_GOOD, ERG_INK_WARNING, ERG_INK_BAD};
    return inks[erg__load(percent, thresholds)];
}

static void put_title(erg_sheet *sheet, const erg_frame *frame)
{
    erg__put(&sheet->text, "ergtop");
    erg__sheet_phrase(sheet, 0, ERG_INK_BOLD);
    if (erg__is_simulated(frame)) {
        erg__put(&sheet->text, "SIMULATED");
        erg__sheet_phrase(sheet, 2, ERG_INK_MARK);
    }
    erg__page_value(sheet, ERG_HOST, erg__row(frame, ERG_HOST, 0), ERG_HOST_NAME);
    erg__sheet_phrase(sheet, 2, ERG_INK_BOLD);
    erg__page_value(sheet, ERG_FRAME, erg__row(frame, ERG_FRAME, 0), ERG_FRAME_TIME);
    erg__sheet_phrase(sheet, 2, ERG_INK_PLAIN);
}

/* A label and its values, which end in -1. If the first is missing, its reason serves for all. */
static void put_host_phrase(erg_sheet *sheet, const erg_value *host, const char *label,
                            const char *between, const int *ids)
{
    erg__put(&sheet->text, label);
    erg__put_char(&sheet->text, ' ');
    erg_ink ink = erg__page_value(sheet, ERG_HOST, host, ids[0]);
    for (size_t i = 1; erg__known(host[ids[0]]) && ids[i] >= 0; i++) {
        erg__put(&sheet->text, between);
        erg__page_value(sheet, ERG_HOST, host, ids[i]);
    }
    erg__sheet_phrase(sheet, 2, ink);
}

static void put_host(erg_sheet *sheet, const erg_frame *frame, const erg_fields *extra)
{
    const erg_value *host = erg__row(frame, ERG_HOST, 0);
    put_host_phrase(sheet, host, "up", "", (const int[]){ERG_HOST_UPTIME, -1});
    erg__sheet_end_line(sheet);
    put_host_phrase(sheet, host, "CPU", " of ",
                    (const int[]){ERG_HOST_CPU, ERG_HOST_CPU_COUNT, -1});
    if (erg__put_cpu_power(&sheet->text, frame))
        erg__sheet_phrase(sheet, 2, ERG_INK_PLAIN);
    put_host_phrase(sheet, host, "RAM", "/",
                    (const int[]){ERG_HOST_MEMORY_USED, ERG_HOST_MEMORY_TOTAL, -1});
    if (host[ERG_HOST_SWAP_PERCENT].status != ERG_NONE)
        put_host_phrase(sheet, host, "swap", "/",
                        (const int[]){ERG_HOST_SWAP_USED, ERG_HOST_SWAP_TOTAL, -1});
    put_host_phrase(sheet, host, "load", " ",
                    (const int[]){ERG_HOST_LOAD_1, ERG_HOST_LOAD_5, ERG_HOST_LOAD_15, -1});
    for (size_t i = 0; i < extra->count[ERG_HOST]; i++) {
        int id = extra->order[ERG_HOST][i];
        put_host_phrase(sheet, host, erg__metric(ERG_HOST, id)->key, "", (const int[]){id, -1});
    }
}

static void put_cost(erg_sheet *sheet, const erg_value *row, int rate, int amount)
{
    if (row[amount].status == ERG_NONE || row[amount].status == ERG_UNREAD)
        return;
    erg__put_cost(&sheet->text, row, amount, sheet->look);
    if (erg__known(row[rate])) {
        erg_value currency = row[ERG_FRAME_CURRENCY];
        erg__put(&sheet->text, " at ");
        if (rate == ERG_FRAME_PRICE)
            erg__put_money(&sheet->text, row[rate].real, erg__known(currency) ? currency.text : "",
                           sheet->look);
        else
            erg__put_mass(&sheet->text, row[rate].real);
        erg__put(&sheet->text, "/kWh");
    }
    erg__sheet_phrase(sheet, 2, ERG_INK_PLAIN);
}

static void put_costs(erg_sheet *sheet, const erg_frame *frame)
{
    const erg_value *row = erg__row(frame, ERG_FRAME, 0);
    if (!erg__known(row[ERG_FRAME_COST_INCLUDES]))
        return;
    erg__sheet_end_line(sheet);
    put_cost(sheet, row, ERG_FRAME_PRICE, ERG_FRAME_COST);
    put_cost(sheet, row, ERG_FRAME_CARBON, ERG_FRAME_CO2E);
    if (!erg__known(row[ERG_FRAME_COST]) && !erg__known(row[ERG_FRAME_CO2E]))
        return;
    erg__put(&sheet->text, "for ");
    erg__put_devices(&sheet->text, row[ERG_FRAME_COST_INCLUDES].text);
    erg__put(&sheet->text, " in ");
    erg__page_value(sheet, ERG_FRAME, row, ERG_FRAME_ELAPSED);
    erg__sheet_phrase(sheet, 2, ERG_INK_FAINT);
}

static void put_chosen(erg_sheet *sheet, const erg_frame *frame, erg_table_id table,
                       const erg_fields *fields)
{
    erg__sheet_paragraph(sheet);
    erg__sheet_clear(sheet);
    for (size_t i = 0; i < fields->count[table]; i++)
        erg__sheet_add_column(sheet, erg__page_column(table, fields->order[table][i]));
    for (size_t row = 0; row < erg__rows(frame, table); row++)
        for (size_t i = 0; i < fields->count[table]; i++)
            erg__sheet_cell(sheet, erg__page_value(sheet, table, erg__row(frame, table, row),
                                                   fields->order[table][i]));
    /* A nested row is known by its GPU and one key more. The only row needs no key. */
    erg_shape shape = erg__tables[table].shape;
    erg__sheet_print_all(sheet, shape == ERG_SHAPE_NESTED ? 2 : shape == ERG_SHAPE_LIST);
}

static void put_notices(erg_sheet *sheet, const erg_frame *frame)
{
    for (size_t i = 0; i < erg__rows(frame, ERG_NOTICES); i++) {
        if (i == 0)
            erg__sheet_paragraph(sheet);
        erg__put(&sheet->text, "! ");
        erg__put_notice(&sheet->text, erg__row(frame, ERG_NOTICES, i), sheet->look);
        erg__sheet_phrase(sheet, 0, ERG_INK_WARNING);
        erg__sheet_end_line(sheet);
    }
}

/* Added fields that found no room beside the usual ones follow them, under the row's key. */
static void put_usual(erg_sheet *sheet, const erg_frame *frame, erg_table_id table,
                      const erg_fields *extra)
{
    (table == ERG_GPUS ? erg__page_gpus : erg__page_processes)(sheet, frame, extra);
    bool left_out = false;
    for (size_t i = 0; i < sheet->column_count; i++)
        left_out = left_out || (sheet->columns[i].rank == EXTRA_RANK && !sheet->columns[i].shown);
    if (!left_out)
        return;
    erg_fields keyed = {0};
    erg__fields_add(&keyed, table, table == ERG_GPUS ? ERG_GPU_INDEX : ERG_PROCESS_PID);
    for (size_t i = 0; i < extra->count[table]; i++)
        erg__fields_add(&keyed, table, extra->order[table][i]);
    put_chosen(sheet, frame, table, &keyed);
}

static void put_table(erg_sheet *sheet, const erg_frame *frame, erg_table_id table,
                      const erg_page *page)
{
    bool any = erg__rows(frame, table) > 0, chosen = page->fields.count[table] > 0;
    if (page->usual[table] && table == ERG_HOST)
        put_host(sheet, frame, &page->fields);
    else if (page->usual[table] && any)
        put_usual(sheet, frame, table, &page->fields);
    else if (chosen && any && table != ERG_NOTICES)
        put_chosen(sheet, frame, table, &page->fields);
    if (table == ERG_PROCESSES && (chosen || page->usual[table]))
        erg__page_process_summary(sheet, frame);
}

void erg__put_page(erg_sheet *sheet, const erg_frame *frame, const erg_page *page)
{
    erg__sheet_clear(sheet);
    put_title(sheet, frame);
    /* The frame's own table comes last, so that the host can continue the title. */
    for (int table = 1; table <= ERG_TABLE_COUNT; table++) {
        put_table(sheet, frame, table % ERG_TABLE_COUNT, page);
        if (table == ERG_HOST)
            put_costs(sheet, frame);
    }
    put_notices(sheet, frame);
    erg__sheet_end_line(sheet);
}
