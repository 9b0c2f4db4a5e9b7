#include "core/parse.h"

#include <string.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

bool erg__scan_unsigned(const char **text, uint64_t *number)
{
    const char *at = skip_blanks(*text);
    if (!is_digit(*at))
        return false;
    uint64_t value = 0;
    for (; is_digit(*at); at++) {
        unsigned digit = (unsigned)(*at - '0');
        if (value > (UINT64_MAX - digit) / 10)
            return false;
        value = value * 10 + digit;
    }
    *text = at;
    *number = value;
    return true;
}

/* Moves past "e-3" and returns -3; returns 0 if no exponent stands there. */
static int scan_exponent(const char **text)
{
    const char *at = *text;
    if (*at != 'e' && *at != 'E')
        return 0;
    bool negative = *++at == '-';
    if (*at == '-' || *at == '+')
        at++;
    uint64_t size;
    if (!is_digit(*at) || !erg__scan_unsigned(&at, &size) || size > 99)
        return 0;
    *text = at;
    return negative ? -(int)size : (int)size;
}

bool erg__scan_decimal(const char **text, double *number)
{
    const char *at = skip_blanks(*text);
    double value = 0;
    int digits = 0, exponent = 0;
    for (; is_digit(*at) && digits < 100; at++, digits++)
        value = value * 10 + (*at - '0');
    if (*at == '.')
        for (at++; is_digit(*at) && digits < 100; at++, digits++, exponent--)
            value = value * 10 + (*at - '0');
    if (digits == 0 || digits == 100)
        return false;
    exponent += scan_exponent(&at);

    double scale = 1;
    for (int i = exponent < 0 ? -exponent : exponent; i > 0; i--)
        scale *= 10;
    *number = exponent < 0 ? value / scale : value * scale;
    *text = at;
    return true;
}

bool erg__parse_unsigned(const char *text, uint64_t *number)
{
    return erg__scan_unsigned(&text, number) && *skip_blanks(text) == '\0';
}

bool erg__parse_decimal(const char *text, double *number)
{
    return erg__scan_decimal(&text, number) && *skip_blanks(text) == '\0';
}

enum { MAX_WORD = 48 };

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = smaller(strlen(a), MAX_WORD), columns = smaller(strlen(b), MAX_WORD);
    unsigned char cost[MAX_WORD + 1][MAX_WORD + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0) {
                least = smaller(cost[i - 1][j], cost[i][j - 1]) + 1;
                least = smaller(least, (size_t)cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = smaller(least, (size_t)cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)least;
        }
    }
    return cost[rows][columns];
}

void erg__nearest_offer(erg_nearest *nearest, const char *candidate)
{
    size_t length = strlen(nearest->word);
    size_t distance = edit_distance(nearest->word, candidate);
    /* "power" means "power_w", however much is left off. */
    if (length >= 3 && distance > 1 && strncmp(nearest->word, candidate, length) == 0)
        distance = 1;
    bool tie = nearest->best && distance == nearest->distance;
    if (nearest->best && distance >= nearest->distance &&
        !(tie && strlen(candidate) < strlen(nearest->best)))
        return;
    nearest->best = candidate;
    nearest->distance = distance;
    nearest->close = distance <= 1 + length / 4;
}
