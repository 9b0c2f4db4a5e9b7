/* Guessing which variables hold secrets. A wrong yes costs a key press, so it leans that way. */
#include "core/inspect.h"

#include <string.h>

enum { LONGEST_NAME = 127, SHORTEST_RANDOM = 24, SHORTEST_TOKEN = 16 };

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

static bool is_in(const char *set, char c)
{
    return c && strchr(set, c);
}

/* Words stand between underscores here, so that KEY does not catch KEYBOARD. A digit ends a word,
 * as in KEY2, and a capital after a small letter begins one. */
static bool is_secret_name(const char *name, size_t length)
{
    static const char *const parts[] = {"SECRET",     "PASSWORD",
                                        "PASSWD",     "PASSPHRASE",
                                        "PASS_WORD",  "CREDENTIAL",
                                        "TOKEN_",     "KEY_",
                                        "KEYS_",      "PASS_",
                                        "_PW_",       "AUTH_",
                                        "COOKIE",     "_DSN_",
                                        "WEBHOOK",    "_PAT_",
                                        "_JWT_",      "_SAS_",
                                        "BEARER",     "AUTHORIZ",
                                        "_CREDS_",    "_SIG_",
                                        "_PSK_",      "_SALT_",
                                        "API_TOKENS", "CONNECTION_STRING"};
    char spaced[2 * LONGEST_NAME + 3] = "_";
    size_t used = 1;
    for (size_t i = 0; i < length && i < LONGEST_NAME; i++) {
        if (i > 0 && is_in(LOWER, name[i - 1]) && is_in(UPPER, name[i]))
            spaced[used++] = '_';
        char letter = (char)(is_in(LOWER, name[i]) ? name[i] - 'a' + 'A' : name[i]);
        spaced[used++] = (char)(is_in(UPPER, letter) ? letter : '_');
    }
    spaced[used] = '_';
    /* These two are working folders. */
    bool is_folder = strcmp(spaced, "_PWD_") == 0 || strcmp(spaced, "_OLDPWD_") == 0;
    return has_any(spaced, parts, ERG_LENGTH(parts)) || (strstr(spaced, "PWD_") && !is_folder);
}

/* user:password@host, with a scheme or without, or scheme://token@host. */
static bool has_login(const char *value)
{
    for (const char *at = value; (at = strchr(at, ':')); at++) {
        bool is_scheme = strncmp(at, "://", 3) == 0;
        const char *after = at + (is_scheme ? 3 : 1);
        /* A password may have a slash, but a list of paths has one first. */
        if (*after != '/' && after[strcspn(after, is_scheme ? "@/ " : "@: ")] == '@')
            return true;
    }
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

/* Such as "--api-key b", "Password=b;" or "{'token': 'b'}" inside a value. */
static bool has_secret_setting(const char *word, size_t length)
{
    char next = word[length + strspn(word + length, "\\\"' ")];
    bool is_flag = word[0] == '-' && word[length] == ' ';
    /* Not the end of one path in a list of them. */
    bool is_label = next == ':' && !(word[length] == ':' && word[length + 1] == '/');
    return (is_flag || is_label || next == '=') && is_secret_name(word, length);
}

static bool is_token(const char *word, size_t length)
{
    static const char *const prefixes[] = {"sk-",         "sk_",    "hf_",    "ghp_", "gho_",
                                           "github_pat_", "glpat-", "xox",    "AKIA", "ASIA",
                                           "AIza",        "nvapi-", "pypi-A", "eyJ"};
    for (size_t i = 0; length >= SHORTEST_TOKEN && i < ERG_LENGTH(prefixes); i++)
        if (strncmp(word, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static bool has_secret_word(const char *value)
{
    for (const char *at = value; *at;) {
        size_t length = strspn(at, LOWER UPPER DIGITS "_-");
        if (length > 0 && (is_token(at, length) || has_secret_setting(at, length)))
            return true;
        at += length ? length : 1;
    }
    return false;
}

bool erg__looks_secret(const char *variable)
{
    static const char *const marks[] = {"-----BEGIN", "Bearer "};
    const char *equals = strchr(variable, '=');
    if (!equals || !equals[1])
        return false;
    const char *value = equals + 1;
    return is_secret_name(variable, (size_t)(equals - variable)) ||
           has_any(value, marks, ERG_LENGTH(marks)) || has_login(value) || has_random_run(value) ||
           has_secret_word(value);
}
