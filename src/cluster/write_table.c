#include "cluster/lists.h"

enum { LISTED_ROWS = 10 };

static void put_count(erg_sheet *sheet, size_t count, const char *word, bool is_noun, erg_ink ink)
{
    erg__put_format(&sheet->text, "%zu %s%s", count, word, is_noun && count != 1 ? "s" : "");
    erg__sheet_phrase(sheet, 2, ink);
}

static void put_totals(erg_sheet *sheet, const erg_cluster *cluster)
{
    const erg_tally *total = &cluster->total;
    if (cluster->simulated_nodes > 0) {
        erg__put(&sheet->text, "SIMULATED");
        erg__sheet_phrase(sheet, 0, ERG_INK_MARK);
    }
    put_count(sheet, cluster->lists[ERG_LIST_NODES].count, "node", true, ERG_INK_BOLD);
    put_count(sheet, (size_t)total->parts, "GPU", true, ERG_INK_BOLD);
    if (erg__known(total->figures[ERG_TALLY_POWER_W]))
        erg__put_shown(&sheet->text, total, ERG_SHOW_POWER, sheet->look);
    erg__sheet_phrase(sheet, 2, ERG_INK_PLAIN);
    erg__put_date(&sheet->text, cluster->wall_ns, sheet->look);
    erg__put_char(&sheet->text, ' ');
    erg__put_clock(&sheet->text, cluster->wall_ns, sheet->look);
    erg__sheet_phrase(sheet, 2, ERG_INK_FAINT);
    erg__sheet_end_line(sheet);

    for (erg_standing each = 0; each < ERG_STANDINGS; each++) {
        if (total->parts == 0 || (total->standings[each] == 0 && each > ERG_STANDING_HELD))
            continue;
        erg__put_format(&sheet->text, "%s ", erg__standing_mark(each, sheet->look));
        put_count(sheet, (size_t)total->standings[each], erg__standing_names[each], false,
                  erg__standing_ink(each));
    }
    erg__sheet_end_line(sheet);
    erg__put_left_out(&sheet->text, cluster, sheet->look);
    erg__sheet_phrase(sheet, 0, ERG_INK_WARNING);
    erg__sheet_end_line(sheet);
}

static void put_list(erg_sheet *sheet, const erg_cluster *cluster, erg_list_id id, size_t most)
{
    const erg_tallies *list = &cluster->lists[id];
    const erg_list_column *columns = erg__lists[id].columns;
    size_t count = list->count < most ? list->count : most;
    if (count == 0)
        return;
    erg__sheet_paragraph(sheet);
    erg__put(&sheet->text, erg__lists[id].title);
    if (count < list->count)
        erg__put_format(&sheet->text, ", %zu of %zu", count, list->count);
    erg__sheet_phrase(sheet, 0, ERG_INK_BOLD);
    erg__sheet_end_line(sheet);

    for (const erg_list_column *each = columns; each->heading; each++)
        erg__sheet_add_column(sheet, (erg_sheet_column){each->heading, each->rank,
                                                        .shortest = (size_t)each->shortest,
                                                        .left = erg__shown_is_text(each->shown)});
    for (size_t row = 0; row < count; row++)
        for (const erg_list_column *each = columns; each->heading; each++)
            erg__sheet_cell(
                sheet, erg__put_shown(&sheet->text, list->rows[row], each->shown, sheet->look));
    erg__sheet_print_fitted(sheet);
    erg__sheet_clear(sheet);
}

void erg__put_cluster_table(erg_sheet *sheet, const erg_cluster *cluster)
{
    put_totals(sheet, cluster);
    put_list(sheet, cluster, ERG_LIST_NODES, SIZE_MAX);
    put_list(sheet, cluster, ERG_LIST_MODELS, SIZE_MAX);
    put_list(sheet, cluster, ERG_LIST_HELD, LISTED_ROWS);
    put_list(sheet, cluster, ERG_LIST_USERS, LISTED_ROWS);
}
