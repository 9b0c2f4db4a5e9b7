/* Escape sequences, in both directions, as every terminal since xterm has them. There is no
 * terminfo, which is so often missing over ssh. This is plain C, and makes no system call. */
#ifndef ERG_OS_LINUX_TERMINAL_VT_H
#define ERG_OS_LINUX_TERMINAL_VT_H

#include "os/painter.h"

/* The other screen, no cursor, no wrapping at the edge, pastes in brackets, the mouse's
 * buttons; and the reverse. */
#define ERG_VT_ENTER "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h\x1b[?1000h\x1b[?1006h"
/* A signal can cut a frame inside a sequence, which may then swallow the first reset. */
#define ERG_VT_LEAVE "\x1b[m\x1b[m\x1b[?1006l\x1b[?1000l\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l"

/* Zeroed is ready. */
typedef struct {
    int state;
    int number;   /* a sequence's first parameter, or a character's bits so far */
    int count;    /* parameters passed, bytes awaited, or bytes of a paste's end matched */
    bool foreign; /* the sequence is a report of some kind, and no key */
    int mouse[3]; /* a button, a column and a row, from 1; they outlast their sequence */
} erg_key_decoder;

/* Returns the key that this byte completes, or 0. Pastes and unknown sequences give none. */
erg_key erg__decode_key(erg_key_decoder *decoder, unsigned char byte);

/* How long to wait for the rest of what has begun, or -1 if nothing has. After that much silence,
 * call erg__decode_silence, which gives the Esc key if that was all. */
int erg__decode_patience_ms(const erg_key_decoder *decoder);
erg_key erg__decode_silence(erg_key_decoder *decoder);

#endif
