/* Keys from xterm and its heirs, screen, tmux, rxvt and the Linux console. */
#include "os/linux/terminal_vt.h"

#include <string.h>

enum {
    GROUND,
    CHARACTER,     /* inside a UTF-8 character */
    ESCAPE,        /* ESC */
    CONTROL,       /* ESC [ */
    SHIFTED,       /* ESC O */
    CONSOLE_KEY,   /* ESC [ [ */
    MOUSE,         /* ESC [ M, which three bytes of any kind follow */
    MOUSE_NUMBERS, /* ESC [ < */
    STRING,        /* a terminal's answer to some other program */
    STRING_END,
    PASTE,
};

enum { ESC = 0x1b, PASTE_BEGINS = 200 };

static erg_key enter(erg_key_decoder *decoder, int state, erg_key key)
{
    *decoder = (erg_key_decoder){.state = state};
    return key;
}

static erg_key key_of_number(int number)
{
    static const erg_key editing[] = {
        0,           ERG_KEY_HOME,    ERG_KEY_INSERT,    ERG_KEY_DELETE,
        ERG_KEY_END, ERG_KEY_PAGE_UP, ERG_KEY_PAGE_DOWN, ERG_KEY_HOME,
        ERG_KEY_END,
    };
    static const int function_numbers[] = {11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24};

    for (int i = 0; i < (int)ERG_LENGTH(function_numbers); i++)
        if (number == function_numbers[i])
            return ERG_KEY_F1 + i;
    return number < (int)ERG_LENGTH(editing) ? editing[number] : 0;
}

static erg_key key_of_letter(unsigned char letter)
{
    if (letter >= 'A' && letter <= 'D')
        return ERG_KEY_UP + letter - 'A';
    if (letter >= 'a' && letter <= 'd') /* rxvt, with Shift or Ctrl */
        return ERG_KEY_UP + letter - 'a';
    if (letter >= 'P' && letter <= 'S')
        return ERG_KEY_F1 + letter - 'P';
    switch (letter) {
    case 'H':
        return ERG_KEY_HOME;
    case 'F':
        return ERG_KEY_END;
    case 'Z':
        return ERG_KEY_BACK_TAB;
    case 'M':
        return ERG_KEY_ENTER;
    default:
        return 0;
    }
}

static erg_key end_mouse(erg_key_decoder *decoder, bool pressed)
{
    enum { BUTTON = 3, SIDEWAYS = 2, SHIFT = 4, CTRL = 16, MOTION = 32, WHEEL = 64, OTHERS = 128 };
    int code = decoder->mouse[0];
    decoder->state = GROUND;
    if (!pressed || code < 0 || code >= OTHERS || code & MOTION)
        return 0;
    if (code & WHEEL)
        return erg__wheel_key(code % 2 == 0, code & (SIDEWAYS | SHIFT), code & CTRL);
    return (code & BUTTON) % 2 == 0 ? ERG_KEY_CLICK : 0;
}

static erg_key in_mouse_bytes(erg_key_decoder *decoder, unsigned char byte)
{
    decoder->mouse[decoder->count++] = byte - ' ';
    return decoder->count < 3 ? 0 : end_mouse(decoder, true);
}

static erg_key in_mouse_numbers(erg_key_decoder *decoder, unsigned char byte)
{
    int *number = &decoder->mouse[decoder->count];
    if (byte < ' ' || byte > '~')
        return enter(decoder, byte == ESC ? ESCAPE : GROUND, 0);
    if (byte >= '@')
        return end_mouse(decoder, byte == 'M' && decoder->count == 2 && !decoder->foreign);
    if (byte == ';' && decoder->count < 2)
        decoder->count++;
    else if (byte >= '0' && byte <= '9' && *number < 10000)
        *number = *number * 10 + byte - '0';
    else
        decoder->foreign = true;
    return 0;
}

static erg_key end_sequence(erg_key_decoder *decoder, unsigned char last)
{
    bool bare = decoder->state == CONTROL && decoder->number == 0 && decoder->count == 0;
    if (decoder->foreign)
        return enter(decoder, GROUND, 0);
    if (bare && (last == '[' || last == 'M'))
        return enter(decoder, last == '[' ? CONSOLE_KEY : MOUSE, 0);
    if (last == '~' && decoder->number == PASTE_BEGINS)
        return enter(decoder, PASTE, 0);
    if (strchr("~$^@", last))
        return enter(decoder, GROUND, key_of_number(decoder->number));
    bool is_key = decoder->state == SHIFTED || decoder->number <= 1;
    return enter(decoder, GROUND, is_key ? key_of_letter(last) : 0);
}

static erg_key in_sequence(erg_key_decoder *decoder, unsigned char byte)
{
    if (byte < ' ' || byte > '~')
        return enter(decoder, byte == ESC ? ESCAPE : GROUND, 0);
    if (byte == '<' && decoder->state == CONTROL && decoder->number == 0 && !decoder->foreign)
        return enter(decoder, MOUSE_NUMBERS, 0);
    /* rxvt ends a shifted key with '$', which elsewhere stands inside a report. */
    if (byte >= '@' || (byte == '$' && !decoder->foreign && decoder->count == 0))
        return end_sequence(decoder, byte);

    if (byte == ';')
        decoder->count = 1;
    else if (byte < '0' || byte > '9')
        decoder->foreign = true;
    else if (decoder->count == 0 && decoder->number < 1000)
        decoder->number = decoder->number * 10 + byte - '0';
    return 0;
}

static erg_key on_ground(erg_key_decoder *decoder, unsigned char byte)
{
    if (byte == ESC)
        return enter(decoder, ESCAPE, 0);
    if (byte == '\n' || byte == '\b')
        return enter(decoder, GROUND, byte == '\n' ? ERG_KEY_ENTER : ERG_KEY_BACKSPACE);
    if (byte < 0xc2 || byte > 0xf4)
        return enter(decoder, GROUND, byte < 0x80 ? byte : 0);
    int count = 1 + (byte >= 0xe0) + (byte >= 0xf0);
    *decoder =
        (erg_key_decoder){.state = CHARACTER, .number = byte & (0x3f >> count), .count = count};
    return 0;
}

static erg_key in_character(erg_key_decoder *decoder, unsigned char byte)
{
    if ((byte & 0xc0) != 0x80)
        return on_ground(decoder, byte);
    int code = decoder->number = decoder->number << 6 | (byte & 0x3f);
    if (--decoder->count > 0)
        return 0;
    /* A long spelling of 'q' must not be 'q'. */
    bool valid = code >= 0xa0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    return enter(decoder, GROUND, valid ? code : 0);
}

static erg_key after_escape(erg_key_decoder *decoder, unsigned char byte)
{
    if (byte == ESC)
        return ERG_KEY_ESCAPE;
    if (byte == '[' || byte == 'O')
        return enter(decoder, byte == '[' ? CONTROL : SHIFTED, 0);
    if (byte == ']' || byte == 'P' || byte == '_')
        return enter(decoder, STRING, 0);
    return enter(decoder, GROUND, byte >= ' ' && byte <= '~' ? ERG_KEY_ALT | byte : 0);
}

static erg_key in_paste(erg_key_decoder *decoder, unsigned char byte)
{
    static const unsigned char end[] = "\x1b[201~";
    decoder->count = byte == end[decoder->count] ? decoder->count + 1 : byte == ESC;
    return end[decoder->count] ? 0 : enter(decoder, GROUND, 0);
}

erg_key erg__decode_key(erg_key_decoder *decoder, unsigned char byte)
{
    switch (decoder->state) {
    case CHARACTER:
        return in_character(decoder, byte);
    case ESCAPE:
        return after_escape(decoder, byte);
    case CONTROL:
    case SHIFTED:
        return in_sequence(decoder, byte);
    case CONSOLE_KEY:
        return enter(decoder, GROUND, byte >= 'A' && byte <= 'E' ? ERG_KEY_F1 + byte - 'A' : 0);
    case MOUSE:
        return in_mouse_bytes(decoder, byte);
    case MOUSE_NUMBERS:
        return in_mouse_numbers(decoder, byte);
    case STRING:
        return byte == ESC || byte == '\a' ? enter(decoder, byte == ESC ? STRING_END : GROUND, 0)
                                           : 0;
    case STRING_END:
        return byte == '\\' ? enter(decoder, GROUND, 0) : after_escape(decoder, byte);
    case PASTE:
        return in_paste(decoder, byte);
    default:
        return on_ground(decoder, byte);
    }
}

int erg__decode_patience_ms(const erg_key_decoder *decoder)
{
    if (decoder->state == GROUND)
        return -1;
    if (decoder->state == ESCAPE)
        return 40;
    /* The rest of a paste, taken for keys, could do anything: give a slow link longer. */
    return decoder->state == PASTE ? 2000 : 300;
}

erg_key erg__decode_silence(erg_key_decoder *decoder)
{
    return enter(decoder, GROUND, decoder->state == ESCAPE ? ERG_KEY_ESCAPE : 0);
}
