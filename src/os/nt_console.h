/* Cells and keys as a Windows console has them. Plain C, so that every system tests it. */
#ifndef ERG_OS_NT_CONSOLE_H
#define ERG_OS_NT_CONSOLE_H

#include "os/terminal.h"

/* CHAR_INFO */
typedef struct {
    uint16_t unit, attributes;
} erg_nt_cell;

/* One row, for a console without escape sequences. `plain` has the console's own colours. */
void erg__nt_cells(const erg_cell *cells, int columns, uint16_t plain, erg_nt_cell *into);

/* From KEY_EVENT_RECORD. */
typedef struct {
    bool down;
    uint16_t virtual_key, unit;
    uint32_t modifiers;
} erg_nt_key;

/* Returns the key that this record completes, or 0. `half` keeps the first of a surrogate pair. */
erg_key erg__nt_key(erg_nt_key record, uint16_t *half);

/* From MOUSE_EVENT_RECORD. */
typedef struct {
    uint32_t buttons, modifiers, flags;
} erg_nt_mouse;

/* Returns a click, a turn of the wheel, or 0. `held` keeps the buttons that were down. */
erg_key erg__nt_mouse_key(erg_nt_mouse record, uint32_t *held);

#endif
