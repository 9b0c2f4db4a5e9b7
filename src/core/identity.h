/* A process's `id`. That of a local process leads back to its PID and its birth, so that whoever
 * acts on it can check that it is still the same. To everybody else it is opaque. */
#ifndef ERG_CORE_IDENTITY_H
#define ERG_CORE_IDENTITY_H

#include "core/buffer.h"

typedef struct {
    uint32_t pid;
    bool local;
    int64_t birth; /* of a local process, as in erg_process; else whatever tells it from others */
} erg_identity;

void erg__put_id(erg_buffer *out, erg_identity identity, uint64_t boot_id);

/* False for what is no id. One from another boot gives a birth that no process has. */
bool erg__parse_id(const char *id, uint64_t boot_id, erg_identity *identity);

#endif
