/* The full-screen terminal: cells out, events in. Nothing here implies escape sequences, so a port
 * may as well use a console's own calls. A process has at most one terminal open. */
#ifndef ERG_OS_TERMINAL_H
#define ERG_OS_TERMINAL_H

#include "core/buffer.h"

/* A foreground, a background and attributes, joined with '|'. Colours are xterm's palette; 0 is
 * the terminal's own plain text. */
typedef uint32_t erg_style;

#define ERG_FG(color) ((erg_style)(color) + 1)
#define ERG_BG(color) (ERG_FG(color) << ERG_BG_SHIFT)

enum {
    ERG_BG_SHIFT = 9,
    ERG_FG_MASK = 0x1ff,
    ERG_BG_MASK = ERG_FG_MASK << ERG_BG_SHIFT,
    ERG_BOLD = 1 << 18,
    ERG_DIM = 1 << 19,
    ERG_UNDERLINE = 1 << 20,
    ERG_REVERSE = 1 << 21,
    ERG_SHOWS_ON_BLANK = ERG_BG_MASK | ERG_UNDERLINE | ERG_REVERSE,
};

/* The cell to the right of a wide character has this code, and the same style. */
enum { ERG_CELL_TAIL = 0 };

typedef struct {
    int32_t code;
    int32_t marks[2]; /* combining characters, or 0 */
    erg_style style;
} erg_cell;

/* A character (controls included: Tab is '\t', Ctrl-A is 1) or one of these. 0 is no key. */
typedef int32_t erg_key;

#define ERG_KEY_CTRL(letter) ((letter) - 'A' + 1)
#define ERG_KEY_F(number) (ERG_KEY_F1 - 1 + (number))

enum {
    ERG_KEY_ENTER = '\r',
    ERG_KEY_ESCAPE = 0x1b,
    ERG_KEY_BACKSPACE = 0x7f,
    ERG_KEY_UP = 0x110000,
    ERG_KEY_DOWN,
    ERG_KEY_RIGHT,
    ERG_KEY_LEFT,
    ERG_KEY_HOME,
    ERG_KEY_END,
    ERG_KEY_PAGE_UP,
    ERG_KEY_PAGE_DOWN,
    ERG_KEY_INSERT,
    ERG_KEY_DELETE,
    ERG_KEY_BACK_TAB,
    ERG_KEY_CLICK, /* of the left or right button */
    ERG_KEY_WHEEL_UP,
    ERG_KEY_WHEEL_DOWN,
    ERG_KEY_WHEEL_LEFT, /* or up, with Shift */
    ERG_KEY_WHEEL_RIGHT,
    ERG_KEY_WHEEL_FAST_UP, /* with Ctrl */
    ERG_KEY_WHEEL_FAST_DOWN,
    ERG_KEY_F1,
    ERG_KEY_ALT = 1 << 24, /* joined to a character */
};

/* `back` is up or to the left. */
static inline erg_key erg__wheel_key(bool back, bool sideways, bool fast)
{
    return (sideways ? ERG_KEY_WHEEL_LEFT
            : fast   ? ERG_KEY_WHEEL_FAST_UP
                     : ERG_KEY_WHEEL_UP) +
           !back;
}

typedef enum {
    ERG_EVENT_TIMEOUT,
    ERG_EVENT_KEY,
    ERG_EVENT_WOKEN,   /* by erg__terminal_wake */
    ERG_EVENT_RESIZED, /* ask for the size, and show everything again */
    ERG_EVENT_RESUMED, /* likewise: we were suspended, and have the terminal back */
    ERG_EVENT_ENDED,   /* by Ctrl-C, a signal or a closed terminal */
} erg_event_kind;

typedef struct {
    erg_event_kind kind;
    erg_key key;
    int x, y;        /* the cell of a click, from 0 */
    int exit_status; /* 0 for Ctrl-C, otherwise 128 and the signal's number */
} erg_event;

typedef struct {
    int columns, rows; /* at least 1 */
    int colors;        /* 16 or 256 */
    bool small_font;   /* it lacks the blocks and dots that graphs are made of */
} erg_terminal_traits;

typedef struct erg_terminal erg_terminal;

/* Takes over the terminal on standard output, or returns NULL with the cause in `why`. It is given
 * back on close, while we are suspended or in the background, and if we crash. */
erg_terminal *erg__terminal_open(erg_buffer *why);
void erg__terminal_close(erg_terminal *terminal);

erg_terminal_traits erg__terminal_traits(const erg_terminal *terminal);

/* Shows the cells, row after row, sending only what changed. False if memory has run out. */
bool erg__terminal_show(erg_terminal *terminal, const erg_cell *cells, int columns, int rows);

/* Makes the next show send everything, as after another program has written over it. */
void erg__terminal_forget(erg_terminal *terminal);

/* Sleeps until something happens, or for `timeout_ms` unless that is negative. */
erg_event erg__terminal_wait(erg_terminal *terminal, int timeout_ms);

/* While `as_key` is set, a typed Ctrl-C comes as a key. One that is typed before the last was
 * taken still ends us, as output may be held up for good. */
void erg__terminal_pass_ctrl_c(erg_terminal *terminal, bool as_key);

/* Any thread may call it while the terminal is open. It never blocks. */
void erg__terminal_wake(erg_terminal *terminal);

#endif
