/* Changes that know a little of text: most faults lie at the edges of numbers and of fields. */
#include "fuzz.h"
#include "testing.h"

/* clang-format off */
static const char *const numbers[] = {
    "0", "-0", "1", "-1", "00", "0.0", "0.5", "24", "31", "60", "64", "100", "101", "255", "256",
    "1969", "2262", "9999", "65535", "65536", "2147483647", "2147483648", "-2147483649",
    "4294967295", "4294967296", "999999999999999", "-999999999999999", "1125899906842624",
    "2305843009213693952", "4611686018427387904", "9223372036854775807", "9223372036854775808",
    "-9223372036854775808", "18446744073709551615", "18446744073709551616", "1e-9", "1e-99",
    "1e-320", "1e9", "9e14", "1e18", "1e99", "1e308", "1e999", "NaN", "inf", "null", "0x10", "",
};

static const char *const marks[] = {
    " ", "\t", "\n", "\r", "\r\n", ",", ";", ":", ".", "-", "+", "_", "/", "\\", "=", "%", "%s", "#",
    "@", "\"", "'", "(", ")", "[", "]", "{", "}", "<", "&", "\x1b", "\x1b[", "\x7f", "\xff", "\xc3",
    "\xed\xa0\x80", "\xef\xbb\xbf", "\xff\xfe", "\\u0000", "\\u001b", "\xc2\x9b", "\u00a0", "\u0301",
    "\u2013", "\xe2\x80\x8f", "\u20ac", "\u4e2d", "\U0001f600",
};
/* clang-format on */

static size_t below(uint64_t *seed, size_t limit)
{
    return limit > 0 ? random_below(seed, (uint32_t)limit) : 0;
}

/* Short more often than long. */
static erg_slice piece_of(erg_slice whole, uint64_t *seed)
{
    size_t at = below(seed, whole.length + 1);
    size_t length = 1 + below(seed, (size_t)1 << below(seed, 9));
    return (erg_slice){whole.text + at, length < whole.length - at ? length : whole.length - at};
}

static erg_slice line_around(erg_slice whole, const char *at)
{
    const char *start = at, *end = at, *limit = whole.text + whole.length;
    while (start > whole.text && start[-1] != '\n')
        start--;
    while (end < limit && *end++ != '\n')
        continue;
    return (erg_slice){start, (size_t)(end - start)};
}

/* Each number is as likely as any other. */
static erg_slice some_number(erg_slice whole, uint64_t *seed)
{
    erg_slice chosen = {whole.text, 0};
    for (size_t at = 0, count = 0; at < whole.length; at++) {
        size_t length = strspn(whole.text + at, ERG_DIGITS);
        if (length > 0 && below(seed, ++count) == 0)
            chosen = (erg_slice){whole.text + at, length};
        at += length;
    }
    return chosen;
}

static void replace(erg_buffer *input, erg_slice old, erg_slice new, size_t times)
{
    const char *start = erg__buffer_text(input);
    size_t before = (size_t)(old.text - start), after = input->length - before - old.length;
    if (before + new.length * times + after > LONGEST_INPUT)
        return;
    erg_buffer out = {0};
    erg__put_bytes(&out, start, before);
    while (times-- > 0)
        erg__put_bytes(&out, new.text, new.length);
    erg__put_bytes(&out, old.text + old.length, after);
    erg__buffer_free(input);
    *input = out;
}

void mutate(erg_buffer *input, erg_slice other, uint64_t *seed)
{
    enum { BYTE, FILL, DROP, CUT, MARK, REPEAT, BORROW, DROP_LINE, BORROW_LINE, NUMBER };
    erg_slice whole = {erg__buffer_text(input), input->length}, piece = piece_of(whole, seed);
    erg_slice place = {piece.text, 0}, line = line_around(whole, piece.text);
    erg_slice borrowed = piece_of(other, seed);
    char byte = (char)below(seed, 256);
    switch (below(seed, NUMBER + 5)) {
    case BYTE:
        replace(input, (erg_slice){piece.text, piece.length > 0}, (erg_slice){&byte, 1}, 1);
        break;
    case FILL:
        replace(input, piece, (erg_slice){byte % 2 ? "\xff" : "\0", 1}, piece.length);
        break;
    case DROP:
        replace(input, piece, place, 0);
        break;
    case CUT:
        place.length = whole.length - (size_t)(piece.text - whole.text);
        replace(input, place, place, 0);
        break;
    case MARK:
        replace(input, place, erg__slice(marks[below(seed, ERG_LENGTH(marks))]), 1);
        break;
    case REPEAT:
        replace(input, piece, piece, 2 + below(seed, (size_t)1 << below(seed, 10)));
        break;
    case BORROW:
        replace(input, byte % 2 ? piece : place, borrowed, 1);
        break;
    case DROP_LINE:
        replace(input, line, place, 0);
        break;
    case BORROW_LINE:
        replace(input, (erg_slice){line.text, 0}, line_around(other, borrowed.text), 1);
        break;
    default:
        piece = some_number(whole, seed);
        replace(input, piece, erg__slice(numbers[below(seed, ERG_LENGTH(numbers))]), 1);
    }
}
