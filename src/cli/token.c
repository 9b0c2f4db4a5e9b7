#include "cli/token.h"

#include "core/cells.h"
#include "os/stream.h"

#include <stdlib.h>
#include <string.h>

/* Half of what a request may have. A JWT with many groups in it has about 8,000. */
enum { LONGEST_TOKEN = 16384, LARGEST_FILE_BYTES = 4 * LONGEST_TOKEN };

static const char variable[] = "ERGTOP_TOKEN";

static bool take(const erg_buffer *bytes, erg_buffer *token, erg_buffer *mistake)
{
    static const char blanks[] = " \t\n";
    erg_buffer text = {0};
    bool is_text = erg__put_decoded(&text, erg__buffer_text(bytes), bytes->length);
    const char *start = erg__buffer_text(&text);
    start += strspn(start, blanks);
    const char *end = start;
    while (*end > ' ' && *end <= '~')
        end++;
    erg__put_bytes(token, start, (size_t)(end - start));
    if (bytes->failed || text.failed || token->failed)
        erg__put(mistake, "does not fit in memory");
    else if (!is_text || end[strspn(end, blanks)] || end - start > LONGEST_TOKEN)
        erg__put_format(mistake, "must be one word of ASCII, of at most %d characters",
                        LONGEST_TOKEN);
    else if (end == start)
        erg__put(mistake, "is empty");
    erg__buffer_free(&text);
    return mistake->length == 0 && !mistake->failed;
}

bool erg__read_token(const erg_given *flag, erg_buffer *token, erg_buffer *why)
{
    /* One that is set but empty is a secret that failed to arrive, not a wish for none. */
    const char *value = flag->is_off ? NULL : getenv(variable);
    if (!flag->name && !value)
        return true;
    erg_buffer bytes = {0}, mistake = {0};
    if (!flag->name)
        erg__put(&bytes, value);
    bool is_read = !flag->name || erg__os_read_input(flag->values[0], LARGEST_FILE_BYTES, &bytes,
                                                     &mistake) == ERG_OK;
    bool fine = is_read && take(&bytes, token, &mistake);
    if (!fine) {
        erg__put(why, "the token in ");
        if (flag->name)
            erg__put_quoted(why, flag->values[0]);
        else
            erg__put(why, variable);
        erg__put_format(why, is_read ? " %s" : " cannot be read: %s", erg__buffer_text(&mistake));
    }
    erg__buffer_free(&bytes);
    erg__buffer_free(&mistake);
    return fine;
}
