/* The HTTP client: libcurl or WinHTTP, loaded by the first request so that no other run pays for
 * it. It follows no redirection and keeps no cookie, so credentials reach one server only. */
#ifndef ERG_OS_HTTP_H
#define ERG_OS_HTTP_H

#include "core/address.h"

/* Keeps a connection to one address between requests. NULL at first; one thread uses it. */
typedef struct erg_http erg_http;

typedef struct {
    const erg_address *address;
    const char *route; /* follows the address's path, with its query */
    const char *accept;
    const char *token;  /* a bearer token, or NULL; it beats the address's credentials */
    const char *form;   /* NULL for a GET; else what to POST, encoded */
    bool may_use_proxy; /* the system's, and never for a loopback address */

    int silence_ms; /* gives up when nothing has come for this long */
    int limit_ms;   /* or when the whole has taken this long; 0 for no limit */

    /* Gets the body as it comes, whatever the status code. False ends the request. */
    bool (*take)(void *context, int code, const char *bytes, size_t length);
    void *context;
} erg_http_request;

/* Ok: a whole answer came, with *code, which need not be 200. Gone: `take` ended it. Otherwise a
 * phrase such as "nothing listens there" is appended to `why`; stalled is for the time limits, and
 * unsupported for a system without the library. */
erg_status erg__os_http_ask(erg_http **http, const erg_http_request *request, int *code,
                            erg_buffer *why);

/* The same, but the body replaces `body`, and fails beyond `most_bytes`. `take` is not used. */
erg_status erg__os_http_fetch(erg_http **http, const erg_http_request *request, size_t most_bytes,
                              int *code, erg_buffer *body, erg_buffer *why);

/* Accepts NULL. */
void erg__os_http_close(erg_http *http);

/* ---- For the ports ---- */

/* Its header lines, each ended by a zero. */
void erg__http_put_headers(erg_buffer *out, const erg_http_request *request);

typedef enum {
    ERG_HTTP_REFUSED,
    ERG_HTTP_NO_HOST,
    ERG_HTTP_SILENT,
    ERG_HTTP_SLOW,
    ERG_HTTP_CUT,
    ERG_HTTP_GARBLED,
    ERG_HTTP_NO_MEMORY
} erg_http_failure;

/* Appends the phrase that both ports have for it, and returns its status. */
erg_status erg__http_explain(erg_http_failure failure, const erg_http_request *request,
                             erg_buffer *why);

#endif
