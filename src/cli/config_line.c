/* The format of the config file. What is accepted here stays accepted. */
#include "cli/config.h"

#include <string.h>

#define BLANKS " \t"

static char *skip_blanks(char *text)
{
    return text + strspn(text, BLANKS);
}

static void trim_end(char *text)
{
    for (size_t length = strlen(text); length > 0 && strchr(BLANKS, text[length - 1]);)
        text[--length] = '\0';
}

/* No-break spaces come with text that is pasted from a page. */
static void make_blanks_plain(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        bool no_break = strncmp(from, "\xC2\xA0", 2) == 0;
        *to++ = (char)(no_break ? ' ' : *from);
        from += no_break;
    }
    *to = '\0';
}

static bool is_over(const char *text)
{
    return *text == '\0' || *text == '#' || *text == ';';
}

static void cut_comment(char *text)
{
    for (char *at = text; *at; at++) {
        if (is_over(at) && (at == text || strchr(BLANKS, at[-1]))) {
            *at = '\0';
            break;
        }
    }
    trim_end(text);
}

/* Nothing escapes anything, so that a Windows path can be pasted. */
static void read_value(char *text, erg_config_line *line)
{
    static const char *const quotes[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201C", "\u201D"}, {"\u2018", "\u2019"}};
    for (size_t i = 0; i < ERG_LENGTH(quotes); i++) {
        if (strncmp(text, quotes[i][0], strlen(quotes[i][0])) != 0)
            continue;
        line->value = text + strlen(quotes[i][0]);
        char *end = strstr(line->value, quotes[i][1]);
        if (!end)
            line->mistake = "its quote is not closed";
        else if (!is_over(skip_blanks(end + strlen(quotes[i][1]))))
            line->mistake = "only a comment may follow the closing quote";
        else
            *end = '\0';
        return;
    }
    cut_comment(text);
    line->value = text;
}

void erg__config_fold(char *word)
{
    for (char *at = word; *at; at++)
        *at = (char)(*at == '_' ? '-' : *at >= 'A' && *at <= 'Z' ? *at | 0x20 : *at);
}

static void read_setting(char *text, erg_config_line *line)
{
    line->key = text + strspn(text, "-");
    char *end = line->key + strcspn(line->key, BLANKS "=:"), *rest = skip_blanks(end);
    bool has_sign = *rest == '=' || *rest == ':';
    if (has_sign || !is_over(rest))
        read_value(skip_blanks(rest + has_sign), line);
    *end = '\0';
    erg__config_fold(line->key);
    if (!*line->key)
        line->mistake = "a setting is written as key = value";
}

/* Some tools for such files insist on a heading. */
static bool is_heading(char *text)
{
    cut_comment(text);
    erg__config_fold(text);
    return strcmp(text, "[ergtop]") == 0;
}

bool erg__config_next(char **text, erg_config_line *line)
{
    while (**text) {
        char *start = *text, *end = start + strcspn(start, "\n");
        *text = end + (*end == '\n');
        *end = '\0';
        *line = (erg_config_line){.number = line->number + 1};
        make_blanks_plain(start);
        start = skip_blanks(start);
        if (is_over(start) || (*start == '[' && is_heading(start)))
            continue;
        if (*start == '[')
            line->mistake = "there are no sections but [ergtop]";
        else
            read_setting(start, line);
        return true;
    }
    return false;
}
