#include "tui/theme.h"

/* clang-format off */

static const erg_glyphs unicode = {
    .across = U'─', .down = U'│', .corners = {U'╭', U'╮', U'╰', U'╯'}, .tees = {U'├', U'┤'},
    .bar = U'■', .track = U'·', .spark = {U'▁', U'▂', U'▃', U'▄', U'▅', U'▆', U'▇'},
    .cut = U'…', .cursor = U'▸', .rising = U'▲', .falling = U'▼',
    .times = "×", .branch = "├", .last_branch = "└", .up_down = "↑↓", .left_right = "←→",
    .at_least = "≥", .rail = "│", .open = "▾", .folded = "►", .tag = U'●',
};

static const erg_glyphs ascii = {
    .across = '-', .down = '|', .corners = {'+', '+', '+', '+'}, .tees = {'+', '+'},
    .bar = '#', .track = '.', .spark = {'_', '.', ':', '-', '=', '*', '#'},
    .cut = '>', .cursor = '>', .rising = '^', .falling = 'v',
    .times = "x", .branch = "|", .last_branch = "`", .up_down = "Up/Down", .left_right = "Left/Right",
    .at_least = ">=", .rail = "|", .open = "-", .folded = "+", .tag = '+',
};

#define SHADES(a, b, c, d, e) {ERG_FG(a), ERG_FG(b), ERG_FG(c), ERG_FG(d), ERG_FG(e)}
#define FLAT(color) SHADES(color, color, color, color, color)

enum { RED = 1, GREEN, YELLOW, BLUE, MAGENTA, CYAN };

static const erg_theme plain = {
    .faint = ERG_DIM, .border = ERG_DIM, .track = ERG_DIM, .title = ERG_BOLD, .heading = ERG_BOLD,
    .accent = ERG_BOLD, .key = ERG_BOLD, .cursor = ERG_REVERSE,
    .tones = {0, 0, 0, ERG_BOLD},
};

static const erg_theme basic = {
    .faint = ERG_DIM, .border = ERG_DIM, .track = ERG_DIM, .title = ERG_BOLD,
    .heading = ERG_FG(CYAN), .accent = ERG_FG(CYAN) | ERG_BOLD, .key = ERG_FG(CYAN) | ERG_BOLD,
    .cursor = ERG_FG(CYAN) | ERG_REVERSE,
    .tones = {0, ERG_FG(GREEN), ERG_FG(YELLOW), ERG_FG(RED)},
    .shades = {FLAT(GREEN), FLAT(MAGENTA), FLAT(YELLOW), FLAT(CYAN)},
};

/* Middle tones, so that it is still legible on a light terminal whose user never said so. */
static const erg_theme dark = {
    .faint = ERG_FG(245), .border = ERG_FG(240), .track = ERG_FG(238), .title = ERG_BOLD,
    .heading = ERG_FG(74), .accent = ERG_FG(39) | ERG_BOLD, .key = ERG_FG(39) | ERG_BOLD,
    .cursor = ERG_FG(74) | ERG_REVERSE,
    .tones = {0, ERG_FG(77), ERG_FG(178), ERG_FG(203)},
    .shades = {SHADES(29, 35, 41, 77, 113), SHADES(61, 98, 134, 170, 176),
               SHADES(130, 166, 172, 208, 214), SHADES(25, 31, 32, 38, 44)},
};

static const erg_theme light = {
    .faint = ERG_FG(242), .border = ERG_FG(248), .track = ERG_FG(252), .title = ERG_BOLD,
    .heading = ERG_FG(25), .accent = ERG_FG(26) | ERG_BOLD, .key = ERG_FG(26) | ERG_BOLD,
    .cursor = ERG_FG(25) | ERG_REVERSE,
    .tones = {0, ERG_FG(28), ERG_FG(130), ERG_FG(160)},
    .shades = {SHADES(71, 35, 34, 28, 22), SHADES(140, 134, 98, 92, 55),
               SHADES(214, 208, 172, 166, 130), SHADES(74, 38, 32, 26, 25)},
};

static const uint8_t spectra[2][ERG_SPECTRUM] = {
    {41, 77, 113, 149, 185, 221, 215, 209, 203},
    {28, 34, 70, 106, 142, 136, 172, 166, 160},
};

/* clang-format on */

static erg_theme rich(const erg_look *look)
{
    erg_theme theme = look->light ? light : dark;
    for (int i = 0; look->colorful && i < ERG_SPECTRUM; i++)
        theme.spectrum[i] = ERG_FG(spectra[look->light][i]);
    return theme;
}

erg_theme erg__theme(const erg_look *look, int colors)
{
    erg_theme theme = look->color ? basic : plain;
    if (look->color && colors >= 256)
        theme = rich(look);
    else if (look->color && look->light)
        theme.heading = theme.accent = theme.key = ERG_FG(BLUE) | ERG_BOLD;
    theme.tagged = theme.tones[ERG_TONE_WARNING] | ERG_BOLD;
    theme.glyphs = look->ascii ? ascii : unicode;
    return theme;
}
