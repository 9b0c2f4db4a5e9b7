/* Having `ergtop serve` set limits for us. It puts them back when this process ends. */
#ifndef ERG_TUNE_PROXY_H
#define ERG_TUNE_PROXY_H

#include "tune/dials.h"

/* The socket that the environment names, or NULL. */
const char *erg__proxy_path(void);

/* The server's number for a GPU, which in a container is not ours. */
erg_status erg__proxy_find(const char *path, const erg_dial *dial, int *id, erg_buffer *why);

/* `verb` is "hold", "set" or "release". Only the second takes a limit; for the others it is 0. */
erg_status erg__proxy_ask(const char *path, const char *verb, int id, int64_t limit_mw,
                          erg_buffer *why);

#endif
