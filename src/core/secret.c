/* Guessing which variables hold secrets. A wrong yes costs a key press, so it leans that way. */
#include "core/inspect.h"

#include <string.h>

enum { LONGEST_NAME = 127, SHORTEST_RANDOM = 24 };

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

static bool has_any(const char *text, const char *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strstr(text, parts[i]))
            return true;
    return false;
}

/* Words stand between underscores here, so that KEY does not catch KEYBOARD, nor PASS BYPASS. */
static bool is_secret_name(const char *name, size_t length)
{
    static const char *const parts[] = {
        "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "TOKEN_",  "KEY_",
        "_KEYS_", "_PASS_",   "_PW_",   "_AUTH_",     "COOKIE",     "_DSN_",   "WEBHOOK",
        "_PAT_",  "_JWT_",    "_SAS_",  "BEARER",     "AUTHORIZ",   "_CREDS_", "CONNECTION_STRING"};
    char spaced[LONGEST_NAME + 3] = "_";
    size_t used = 1;
    for (; used <= length && used <= LONGEST_NAME; used++) {
        const char *letter = strchr(LOWER, name[used - 1]);
        spaced[used] = (char)(letter ? *letter - 'a' + 'A' : name[used - 1]);
        if (!strchr(UPPER DIGITS, spaced[used]))
            spaced[used] = '_';
    }
    spaced[used] = '_';
    /* PWD alone is the working folder. */
    return has_any(spaced, parts, ERG_LENGTH(parts)) || strstr(spaced + 1, "_PWD_");
}

/* scheme://user:password@host, or a token in place of both. */
static bool has_login(const char *value)
{
    for (const char *at = value; (at = strstr(at, "://")); at += 3)
        if (at[3 + strcspn(at + 3, "@/ ")] == '@')
            return true;
    return false;
}

/* A long run of letters of both cases and digits is no word, path or UUID. */
static bool has_random_run(const char *value)
{
    while (*value) {
        size_t length = strspn(value, LOWER UPPER DIGITS);
        if (length >= SHORTEST_RANDOM && strcspn(value, LOWER) < length &&
            strcspn(value, UPPER) < length && strcspn(value, DIGITS) < length)
            return true;
        value += length ? length : 1;
    }
    return false;
}

/* Such as "--api-key=..." or "Password=...;" inside a value. */
static bool has_secret_setting(const char *value)
{
    for (const char *at = value; *at;) {
        size_t length = strspn(at, LOWER UPPER DIGITS "_-");
        const char *after = at + length + (at[length] == '"');
        if (length > 0 && (*after == '=' || (*after == ':' && after > at + length)) &&
            is_secret_name(at, length))
            return true;
        at += length ? length : 1;
    }
    return false;
}

bool erg__looks_secret(const char *variable)
{
    static const char *const marks[] = {"-----BEGIN", "Bearer "};
    static const char *const prefixes[] = {"sk-", "hf_", "ghp_", "glpat-", "xox", "AKIA", "eyJ"};
    const char *equals = strchr(variable, '=');
    if (!equals || !equals[1])
        return false;
    const char *value = equals + 1;
    for (size_t i = 0; i < ERG_LENGTH(prefixes); i++)
        if (strncmp(value, prefixes[i], strlen(prefixes[i])) == 0 && strlen(value) >= 16)
            return true;
    return is_secret_name(variable, (size_t)(equals - variable)) ||
           has_any(value, marks, ERG_LENGTH(marks)) || has_login(value) || has_random_run(value) ||
           has_secret_setting(value);
}
