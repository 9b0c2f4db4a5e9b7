/* A frame as a page for people. Its layout is no promise to programs. */
#ifndef ERG_EXPORT_TABLE_H
#define ERG_EXPORT_TABLE_H

#include "core/fields.h"
#include "export/sheet.h"

/* The host, GPUs or processes, if `usual`, get their usual layout, and their fields are added to
 * that. Any other table gets exactly its fields as columns, and is left out if it has none. Notices
 * always appear. */
typedef struct {
    bool usual[ERG_TABLE_COUNT];
    erg_fields fields;
} erg_page;

/* Adds the fields that the page shows. */
void erg__page_fields(const erg_page *page, erg_fields *fields);

/* Appends the page to the sheet's `out`. */
void erg__put_page(erg_sheet *sheet, const erg_frame *frame, const erg_page *page);

#endif
