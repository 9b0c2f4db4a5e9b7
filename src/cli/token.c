#include "cli/token.h"

#include "os/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TOKEN = 4096 };

static const char variable[] = "ERGTOP_TOKEN";

/* Returns 0, or the cause as errno has it. */
static int read_file(const char *path, erg_buffer *text)
{
    FILE *file = erg__os_fopen(path, "rb");
    if (!file)
        return errno;
    char bytes[2 * LONGEST_TOKEN];
    size_t length = fread(bytes, 1, sizeof bytes, file);
    int error = ferror(file) ? errno : 0;
    fclose(file);
    erg__put_bytes(text, bytes, length);
    return error;
}

/* Returns what is wrong with it, or NULL. */
static const char *take(const erg_buffer *text, erg_buffer *token)
{
    static const char blanks[] = " \t\r\n", byte_order_mark[] = "\xef\xbb\xbf";
    const char *start = erg__buffer_text(text), *limit = start + text->length;
    if (strncmp(start, byte_order_mark, strlen(byte_order_mark)) == 0)
        start += strlen(byte_order_mark);
    start += strspn(start, blanks);
    const char *end = start;
    while (*end > ' ' && *end <= '~')
        end++;
    if (end + strspn(end, blanks) != limit || end - start > LONGEST_TOKEN)
        return "must be one word of ASCII, of at most 4096 characters";
    erg__put_bytes(token, start, (size_t)(end - start));
    return text->failed || token->failed ? "does not fit in memory"
           : end == start                ? "is empty"
                                         : NULL;
}

bool erg__read_token(const erg_given *flag, erg_buffer *token, erg_buffer *why)
{
    /* One that is set but empty is a secret that failed to arrive, not a wish for none. */
    const char *value = flag->is_off ? NULL : getenv(variable);
    if (!flag->name && !value)
        return true;
    erg_buffer text = {0};
    int error = flag->name ? read_file(flag->values[0], &text) : 0;
    if (!flag->name)
        erg__put(&text, value);
    const char *mistake = error ? "cannot be read: " : take(&text, token);
    erg__buffer_free(&text);
    if (!mistake)
        return true;
    erg__put(why, "the token in ");
    if (flag->name)
        erg__put_quoted(why, flag->values[0]);
    else
        erg__put(why, variable);
    erg__put_format(why, " %s%s", mistake, error ? strerror(error) : "");
    return false;
}
