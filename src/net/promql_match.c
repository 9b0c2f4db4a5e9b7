/* The user's label matchers. They are written afresh, so that nothing else gets into a query. */
#include "core/slice.h"
#include "core/words.h"
#include "net/promql.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* A matcher on one of these would drop some of a node's series, and the rest would mislead. */
static const char not_of_targets[] = "__name__ user job_id container_name command device part "
                                     "since reason state activity uuid";

static const char *after_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* Each returns what follows, or NULL. */
static const char *copy_quoted(erg_buffer *out, const char *text)
{
    const char *end = text + 1;
    for (; *end != *text; end += *end == '\\' && end[1] ? 2 : 1)
        if (!*end)
            return NULL;
    erg__put_bytes(out, text, (size_t)(++end - text));
    return end;
}

static const char *copy_bare(erg_buffer *out, const char *text)
{
    erg__put_char(out, '"');
    for (; !strchr(",}\"' \t\n", *text); text++)
        erg__put_repeat(out, *text, *text == '\\' ? 2 : 1);
    erg__put_char(out, '"');
    return text;
}

static const char *copy_matcher(erg_buffer *out, const char *text)
{
    static const char *const operators[] = {"=~", "!~", "!=", "="};
    size_t length = strspn(text, LETTERS) > 0 ? strspn(text, LETTERS ERG_DIGITS) : 0;
    erg_slice rest = erg__slice(after_blanks(text + length));
    for (size_t i = 0; length > 0 && i < ERG_LENGTH(operators); i++) {
        if (!erg__slice_skip(&rest, operators[i]))
            continue;
        erg__put_format(out, ",%.*s%s", (int)length, text, operators[i]);
        const char *value = after_blanks(rest.text);
        return *value == '"' || *value == '\'' ? copy_quoted(out, value) : copy_bare(out, value);
    }
    return NULL;
}

bool erg__prom_match(erg_prom *prom, const char *text, erg_buffer *why)
{
    const char *at = after_blanks(text);
    bool braced = *at == '{';
    at += braced;
    do {
        at = after_blanks(at + (*at == ','));
        size_t length = strspn(at, LETTERS ERG_DIGITS);
        if (length > 0 && erg__word_is(at, length, not_of_targets)) {
            erg__put_format(why, "chooses nodes by their targets' labels, and %.*s is none",
                            (int)length, at);
            return false;
        }
        at = copy_matcher(&prom->matchers, at);
        at = at ? after_blanks(at) : NULL;
    } while (at && *at == ',');
    if (at && braced == (*at == '}') && !*after_blanks(at + braced))
        return true;
    erg__put(why, "must be label matchers, such as rack=a or 'instance=~\"node[1-4]:.*\"'");
    return false;
}
