#include "net/guard.h"

#include "core/slice.h"
#include "core/text.h"
#include "core/words.h"

enum { NAME_BYTES = 256 };

static bool is_named(const char *folded, const char *name)
{
    char other[NAME_BYTES];
    return erg__fold(other, sizeof other, name) && strcmp(folded, other) == 0;
}

/* Folding is for what people type, and passes over what cannot be seen. */
static bool is_ascii(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

/* Any port will do: it is another at the near end of an ssh tunnel. */
bool erg__host_is_ours(const erg_server_options *options, const char *header)
{
    char text[NAME_BYTES], *name = text;
    if (!header)
        return true;
    if (!is_ascii(header) || !erg__fold(text, sizeof text, header))
        return false;
    char *colon = strrchr(text, ':');
    if (colon && !colon[1 + strspn(colon + 1, ERG_DIGITS)])
        *colon = '\0';
    size_t length = strlen(text);
    if (length > 0 && text[length - 1] == (*text == '[' ? ']' : '.')) {
        text[length - 1] = '\0';
        name += *text == '[';
    }
    bool ours = strcmp(name, "localhost") == 0 || erg__os_is_loopback(name) ||
                is_named(name, options->host);
    for (size_t i = 0; i < options->allowed_host_count; i++)
        ours = ours || is_named(name, options->allowed_hosts[i]);
    return ours;
}

bool erg__bears_token(const char *token, const char *header)
{
    char scheme[sizeof "bearer "];
    erg__copy_text(scheme, sizeof scheme, header ? header : "");
    if (!header || strlen(scheme) < sizeof scheme - 1 || !is_named("bearer", scheme))
        return false;
    const char *given = header + strlen(scheme);
    given += strspn(given, " ");
    size_t length = strlen(token), given_length = strcspn(given, " \t");
    volatile size_t difference = length ^ given_length;
    for (size_t i = 0; i < given_length; i++)
        difference |= (unsigned char)(given[i] ^ token[i % length]);
    return difference == 0 && !given[given_length + strspn(given + given_length, " \t")];
}
