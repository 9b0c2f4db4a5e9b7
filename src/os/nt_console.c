#include "os/nt_console.h"

enum { BLUE = 1, GREEN = 2, RED = 4, BRIGHT = 8 };
enum { LEADING_HALF = 0x100, TRAILING_HALF = 0x200, UNDERSCORE = 0x8000 };

/* We ask for 16 colours on such a console, which has red and blue the other way round. */
static unsigned color_of(erg_style color, unsigned plain)
{
    if (color == 0 || color > 16)
        return plain & 15;
    unsigned index = color - 1;
    return (index & (GREEN | BRIGHT)) | (index & 1 ? RED : 0) | (index & 4 ? BLUE : 0);
}

static unsigned attributes_of(erg_style style, unsigned plain)
{
    unsigned front = color_of(style & ERG_FG_MASK, plain);
    unsigned back = color_of((style & ERG_BG_MASK) >> ERG_BG_SHIFT, plain >> 4);
    unsigned weighted = front;
    if (style & ERG_DIM)
        weighted = style & ERG_FG_MASK ? front & ~(unsigned)BRIGHT : BRIGHT;
    else if ((style & ERG_BOLD) && front != 0)
        weighted = front | BRIGHT;
    front = weighted != back ? weighted : front;
    return (style & ERG_REVERSE ? back | front << 4 : front | back << 4) |
           (style & ERG_UNDERLINE ? UNDERSCORE : 0);
}

void erg__nt_cells(const erg_cell *cells, int columns, uint16_t plain, erg_nt_cell *into)
{
    for (int x = 0; x < columns; x++) {
        bool tail = cells[x].code == ERG_CELL_TAIL;
        int32_t code = tail && x > 0 ? cells[x - 1].code : cells[x].code;
        unsigned attributes = attributes_of(cells[x].style, plain);
        if (code > 0xffff || code == ERG_CELL_TAIL) /* a cell has room for one UTF-16 unit */
            code = tail ? ' ' : '?';
        else if (tail)
            attributes |= TRAILING_HALF;
        else if (x + 1 < columns && cells[x + 1].code == ERG_CELL_TAIL)
            attributes |= LEADING_HALF;
        into[x] = (erg_nt_cell){(uint16_t)code, (uint16_t)attributes};
    }
}

enum { ALT = 0x3, CONTROL = 0xc, SHIFT = 0x10 };
enum {
    KEY_BACK = 0x08,
    KEY_TAB = 0x09,
    KEY_ALT = 0x12,
    KEY_ESCAPE = 0x1b,
    KEY_PAGE_UP = 0x21,
    KEY_F1 = 0x70
};

static erg_key key_without_character(unsigned virtual_key)
{
    /* In the order of their codes. The gap has Select, Print, Execute and Print Screen. */
    static const erg_key moving[] = {
        ERG_KEY_PAGE_UP, ERG_KEY_PAGE_DOWN, ERG_KEY_END,  ERG_KEY_HOME,          ERG_KEY_LEFT,
        ERG_KEY_UP,      ERG_KEY_RIGHT,     ERG_KEY_DOWN, [12] = ERG_KEY_INSERT, ERG_KEY_DELETE,
    };
    if (virtual_key == KEY_ESCAPE)
        return ERG_KEY_ESCAPE;
    if (virtual_key - KEY_PAGE_UP < ERG_LENGTH(moving))
        return moving[virtual_key - KEY_PAGE_UP];
    return virtual_key - KEY_F1 < 12 ? ERG_KEY_F1 + (erg_key)(virtual_key - KEY_F1) : 0;
}

erg_key erg__nt_key(erg_nt_key record, uint16_t *half)
{
    /* A character that is typed by its number comes when Alt is let go. */
    if (!record.down && (record.virtual_key != KEY_ALT || !record.unit))
        return 0;
    uint16_t first = *half;
    *half = (record.unit & 0xfc00) == 0xd800 ? record.unit : 0;
    if ((record.unit & 0xf800) == 0xd800)
        return first && !*half ? 0x10000 + ((first & 0x3ff) << 10 | (record.unit & 0x3ff)) : 0;
    if (record.virtual_key == KEY_TAB && (record.modifiers & SHIFT))
        return ERG_KEY_BACK_TAB;
    if (record.unit == KEY_BACK)
        return ERG_KEY_BACKSPACE;
    if (record.unit == 0)
        return key_without_character(record.virtual_key);
    /* AltGr, which many layouts need for plain characters, arrives as Ctrl and Alt. */
    bool alt = (record.modifiers & ALT) && !(record.modifiers & CONTROL);
    return (record.unit == '\n' ? ERG_KEY_ENTER : record.unit) | (alt ? ERG_KEY_ALT : 0);
}

erg_key erg__nt_mouse_key(erg_nt_mouse record, uint32_t *held)
{
    enum { LEFT_AND_RIGHT = 0x3, MOVED = 0x1, WHEELED = 0x4, TILTED = 0x8 };
    bool negative = record.buttons >> 31; /* the high half is how far the wheel went */
    if (record.flags & TILTED)
        return erg__wheel_key(negative, true, false);
    if (record.flags & WHEELED)
        return erg__wheel_key(!negative, record.modifiers & SHIFT, record.modifiers & CONTROL);
    uint32_t pressed = record.buttons & ~*held & LEFT_AND_RIGHT;
    *held = record.buttons;
    return pressed && !(record.flags & MOVED) ? ERG_KEY_CLICK : 0;
}
