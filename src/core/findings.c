#include "core/findings.h"

#include "core/slice.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

erg_buffer *erg__find(erg_findings *findings, const char *check, erg_level level,
                      const char *format, ...)
{
    if (!ERG_RESERVE(findings->items, findings->capacity, findings->count + 1)) {
        findings->spare.message.failed = true;
        return &findings->spare.message;
    }
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    erg_finding *finding = &findings->items[findings->count++];
    *finding = (erg_finding){findings->source, check, findings->gpu, level, .message = {0}};
    erg__put(&finding->message, message);
    return &finding->message;
}

bool erg__findings_whole(const erg_findings *findings)
{
    bool whole = !findings->spare.message.failed;
    for (size_t i = 0; i < findings->count; i++)
        whole = whole && !findings->items[i].message.failed;
    return whole;
}

void erg__findings_free(erg_findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        erg__buffer_free(&findings->items[i].message);
    erg__buffer_free(&findings->spare.message);
    free(findings->items);
}

/* A home folder can be anywhere, so it is the others that are listed. */
static bool is_public(erg_slice path)
{
    static const char *const places[] = {
        "/proc",
        "/sys",
        "/dev",
        "/etc",
        "/lib",
        "/lib64",
        "/usr/lib",
        "/usr/lib64",
        "/usr/local/cuda",
        "/usr/local/nvidia",
        "/run/nvidia",
        "/run/opengl-driver",
        "/nix/store",
        "/.singularity.d",
        "C:\\Windows",
        "C:\\WINDOWS",
        "C:\\Program Files",
    };
    for (size_t i = 0; i < ERG_LENGTH(places); i++) {
        erg_slice rest = path;
        if (erg__slice_skip(&rest, places[i]) &&
            (rest.length == 0 || strchr("/\\ .,:)`", rest.text[0])))
            return true;
    }
    return false;
}

static void put_path(erg_buffer *out, erg_slice path)
{
    if (!is_public(path)) {
        erg__put(out, ".../");
        erg_slice name = erg__slice_last(&path, '/');
        path = erg__slice_last(&name, '\\');
    }
    erg__put_bytes(out, path.text, path.length);
}

void erg__put_public_path(erg_buffer *out, const char *path)
{
    put_path(out, erg__slice(path));
}

/* The loader writes "PATH: cause", and the path may be relative and have blanks in it. */
static size_t private_path_length(const char *text, bool after_bracket)
{
    const char *colon = strstr(text, ": ");
    size_t word = strcspn(text, " "), length = colon ? (size_t)(colon - text) : strlen(text);
    bool rooted = text[0] == '/' || (text[0] && text[1] == ':' && text[2] == '\\');
    if (is_public(erg__slice(text)))
        return 0;
    if (after_bracket && colon && length <= strcspn(text, ")") && memchr(text, '/', length))
        return length;
    return rooted && word > 1 ? length : 0;
}

void erg__put_public_text(erg_buffer *out, const char *text)
{
    for (char before = ' '; *text; before = text[-1]) {
        size_t length = strchr(" (`'", before) ? private_path_length(text, before == '(') : 0;
        if (length > 0)
            put_path(out, (erg_slice){text, length});
        else
            erg__put_char(out, *text);
        text += length > 0 ? length : 1;
    }
}
