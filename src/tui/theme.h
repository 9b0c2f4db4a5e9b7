/* What each role looks like on this terminal. Screens name no colour and no drawing character. */
#ifndef ERG_TUI_THEME_H
#define ERG_TUI_THEME_H

#include "export/format.h"
#include "os/terminal.h"

typedef enum { ERG_HUE_WORK, ERG_HUE_MEMORY, ERG_HUE_POWER, ERG_HUE_HOST, ERG_HUE_COUNT } erg_hue;

enum { ERG_SHADES = 5, ERG_SPECTRUM = 9, ERG_SPARK_LEVELS = 7 };

typedef struct {
    int32_t across, down, corners[4], tees[2]; /* corners in reading order; left and right tee */
    int32_t bar, track, spark[ERG_SPARK_LEVELS];
    int32_t cut, cursor, tag, rising, falling;
    const char *times, *branch, *last_branch, *rail, *open, *folded, *up_down, *left_right,
        *at_least;
} erg_glyphs;

typedef struct {
    erg_style faint, border, track, title, heading, accent, key, tagged;
    erg_style tones[ERG_TONE_BAD + 1];
    erg_style cursor; /* for the whole row; with ERG_REVERSE it replaces the row's colours */
    erg_style shades[ERG_HUE_COUNT][ERG_SHADES]; /* from a graph's foot to its top */
    erg_style spectrum[ERG_SPECTRUM];            /* along a bar; zeros unless it is wanted */
    erg_glyphs glyphs;
} erg_theme;

erg_theme erg__theme(const erg_look *look, int colors);

#endif
