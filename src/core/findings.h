/* What `ergtop doctor` has found, as a list of sentences. People paste it into bug reports, so none
 * may hold a name, a command line, a variable's value or a path that the user chose. */
#ifndef ERG_CORE_FINDINGS_H
#define ERG_CORE_FINDINGS_H

#include "core/buffer.h"

typedef enum {
    ERG_LEVEL_OK,
    ERG_LEVEL_NOTE,    /* something is absent or untried, and nothing is wrong */
    ERG_LEVEL_WARNING, /* figures are missing that could be had */
    ERG_LEVEL_FAILURE, /* a driver is installed but will not start */
} erg_level;

typedef struct {
    const char *source, *check; /* static, or as lasting as the list */
    int gpu;                    /* an index, or -1 */
    erg_level level;
    erg_buffer message;
} erg_finding;

/* Zeroed is empty. */
typedef struct {
    const char *source; /* these two go to the findings that are added */
    int gpu;
    erg_finding *items;
    size_t count, capacity;
    erg_finding spare; /* stands in when memory has run out */
} erg_findings;

/* The message says what is so, why, and the cure. It returns that, for more to be put in it before
 * the next is added. */
erg_buffer *erg__find(erg_findings *findings, const char *check, erg_level level,
                      const char *format, ...) ERG_PRINTF(4, 5);

bool erg__findings_whole(const erg_findings *findings);
void erg__findings_free(erg_findings *findings);

/* Each appends its text, with ".../" in place of every folder that is not the system's. */
void erg__put_public_path(erg_buffer *out, const char *path);
void erg__put_public_text(erg_buffer *out, const char *text);

#endif
