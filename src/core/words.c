#include "core/words.h"

#include "core/text.h"

#include <string.h>
#include <utf8proc.h>

static utf8proc_category_t category(int32_t codepoint)
{
    return codepoint < 0 ? UTF8PROC_CATEGORY_CN : utf8proc_category(codepoint);
}

static int32_t plain(int32_t codepoint)
{
    enum { MINUS = 0x2212, APOSTROPHE = 0x2019, SUBSCRIPT_TWO = 0x2082, WIDE_EXCLAMATION = 0xff01 };
    if (codepoint < 0)
        return '?';
    if (category(codepoint) == UTF8PROC_CATEGORY_ZS || (codepoint >= '\t' && codepoint <= '\r'))
        return ' ';
    if (category(codepoint) == UTF8PROC_CATEGORY_PD || codepoint == MINUS)
        return '-';
    if (codepoint == APOSTROPHE || codepoint == SUBSCRIPT_TWO)
        return codepoint == APOSTROPHE ? '\'' : '2';
    if (codepoint >= WIDE_EXCLAMATION && codepoint <= WIDE_EXCLAMATION + '~' - '!')
        codepoint += '!' - WIDE_EXCLAMATION;
    return utf8proc_tolower(codepoint);
}

bool erg__fold(char *into, size_t size, const char *text)
{
    size_t length = 0;
    while (*text && length + 4 < size) {
        int32_t codepoint;
        text += erg__decode(text, &codepoint);
        codepoint = plain(codepoint);
        bool spare_blank = codepoint == ' ' && (length == 0 || into[length - 1] == ' ');
        if (!spare_blank && category(codepoint) != UTF8PROC_CATEGORY_CF)
            length += (size_t)utf8proc_encode_char(codepoint, (utf8proc_uint8_t *)into + length);
    }
    into[length - (length > 0 && into[length - 1] == ' ')] = '\0';
    return *text == '\0';
}

size_t erg__word_length(const char *text)
{
    size_t length = 0;
    while (text[length]) {
        int32_t codepoint;
        size_t bytes = erg__decode(text + length, &codepoint);
        utf8proc_category_t kind = category(codepoint);
        if (kind < UTF8PROC_CATEGORY_LU || kind > UTF8PROC_CATEGORY_MN)
            break;
        length += bytes;
    }
    return length;
}

static bool matches(const char *word, size_t length, const char *pattern, size_t size)
{
    bool open_start = pattern[0] == '*', open_end = pattern[size - 1] == '*';
    size -= (size_t)open_start + open_end;
    for (size_t at = 0; at + size <= length && (open_start || at == 0); at++)
        if (memcmp(word + at, pattern + open_start, size) == 0 && (open_end || at + size == length))
            return true;
    return false;
}

bool erg__word_is(const char *word, size_t length, const char *list)
{
    for (const char *end = list; *list && *list != ' '; list = end += *end == ' ') {
        while (*end && *end != ' ')
            end++;
        if ((*list == '*' || (length > 0 && *list == *word)) &&
            matches(word, length, list, (size_t)(end - list)))
            return true;
    }
    return false;
}

const char *erg__find_word(const char *text, const char *list)
{
    while (*text) {
        int32_t codepoint;
        size_t length = erg__word_length(text);
        if (length > 0 && erg__word_is(text, length, list))
            return text;
        text += length > 0 ? length : erg__decode(text, &codepoint);
    }
    return NULL;
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool erg__contains(const char *text, const char *wanted)
{
    for (; *text; text++) {
        size_t same = 0;
        while (wanted[same] && lower(text[same]) == lower(wanted[same]))
            same++;
        if (!wanted[same])
            return true;
    }
    return false;
}

int erg__compare_names(const char *a, const char *b)
{
    const char *left = a, *right = b;
    while (*left && *right) {
        size_t digits = strspn(left, "0123456789"), others = strspn(right, "0123456789");
        if (digits > 0 && others > 0 && digits != others)
            return digits < others ? -1 : 1;
        size_t length = digits > 0 && others > 0 ? digits : 1;
        int order = length > 1 ? memcmp(left, right, length) : lower(*left) - lower(*right);
        if (order != 0)
            return order;
        left += length;
        right += length;
    }
    return *left || *right ? (*left != '\0') - (*right != '\0') : strcmp(a, b);
}
