/* What the files behind table.h share. */
#ifndef ERG_EXPORT_TABLE_PARTS_H
#define ERG_EXPORT_TABLE_PARTS_H

#include "export/table.h"

/* Puts a value into the pending text, and returns the ink that suits it. */
erg_ink erg__page_value(erg_sheet *sheet, erg_table_id table, const erg_value *row, int id);

/* Puts "3", or "3:1" for a MIG device. */
void erg__page_place(erg_sheet *sheet, erg_value gpu, erg_value instance);

erg_sheet_column erg__page_column(erg_table_id table, int id);

/* Adds the column of a field added to a usual layout. Such columns have rank 1 to themselves. */
void erg__page_add_extra(erg_sheet *sheet, erg_table_id table, int id);

erg_ink erg__load_ink(double percent, const int thresholds[2]);

void erg__page_gpu_fields(erg_fields *fields);
void erg__page_gpus(erg_sheet *sheet, const erg_frame *frame, const erg_fields *extra);

void erg__page_process_fields(erg_fields *fields);
void erg__page_processes(erg_sheet *sheet, const erg_frame *frame, const erg_fields *extra);

/* Says what the rows above leave out, or that there is truly nobody. */
void erg__page_process_summary(erg_sheet *sheet, const erg_frame *frame);

#endif
