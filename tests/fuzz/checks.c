#include "core/text.h"
#include "fuzz.h"
#include "report/writers.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

void fail_check(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

bool is_integer_within(erg_value value, int64_t least, int64_t most)
{
    return !erg__known(value) || (value.integer >= least && value.integer <= most);
}

bool is_real_within(erg_value value, double least, double most)
{
    return !erg__known(value) || (value.real >= least && value.real <= most);
}

bool is_terminated(const char *text, size_t size)
{
    return memchr(text, '\0', size) != NULL;
}

bool is_printable(const char *text)
{
    for (int32_t code; *text;) {
        text += erg__decode(text, &code);
        if (code != '\n' && erg__is_invisible(code))
            return false;
    }
    return true;
}

bool check_outcome(bool accepted, erg_buffer *why)
{
    CHECK(accepted || why->length > 0);
    erg__buffer_free(why);
    return accepted;
}

void check_printable(erg_buffer *text)
{
    CHECK(strlen(erg__buffer_text(text)) == text->length);
    CHECK(is_printable(erg__buffer_text(text)));
    erg__buffer_free(text);
}

/* That also rules out NaN and infinity, which JSON cannot spell. */
void check_json(erg_buffer *text)
{
    json_t *root = json_loads(erg__buffer_text(text), JSON_DECODE_INT_AS_REAL, NULL);
    CHECK(root);
    json_decref(root);
    check_printable(text);
}

void check_report(const erg_report *report)
{
    erg_buffer out = {0};
    erg__put_report_json(&out, report);
    check_json(&out);
    erg_sheet sheet = {.out = &out, .look = &(erg_look){0}, .width = 100};
    erg__put_report_table(&sheet, report);
    erg__sheet_free(&sheet);
    check_printable(&out);
    erg__put_report_csv(&out, report);
    CHECK(!strchr(erg__buffer_text(&out), '\x1b'));
    erg__buffer_clear(&out);
    if (report->query.wants_bins)
        erg__put_report_html(&out, report);
    CHECK(!strstr(erg__buffer_text(&out), "<node"));
    check_printable(&out);
}

char *next_piece(char **rest, char separator)
{
    return strsep(rest, (char[]){separator, '\0'});
}
