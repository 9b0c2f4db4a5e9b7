/* Where an HTTP server is, as people type it. */
#ifndef ERG_CORE_ADDRESS_H
#define ERG_CORE_ADDRESS_H

#include "core/buffer.h"

typedef struct {
    bool secure;
    char host[256]; /* an IPv6 address is without its brackets */
    uint16_t port;
    bool has_port;         /* otherwise it is the default */
    char path[512];        /* "", or what a server's routes follow, such as "/prometheus" */
    char credentials[512]; /* "", or "user:password", decoded */
} erg_address;

/* [http[s]://][USER:PASSWORD@]HOST[:PORT][/PATH]. With neither scheme nor port it is `bare_port`.
 */
bool erg__parse_address(const char *text, uint16_t bare_port, erg_address *address);

/* As a URL, which never holds the credentials. */
void erg__put_address(erg_buffer *out, const erg_address *address);

bool erg__address_is_loopback(const erg_address *address);

/* Appends the text as one value of a query or a form. */
void erg__put_url_value(erg_buffer *out, const char *text);

#endif
