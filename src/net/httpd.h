/* libmicrohttpd's functions: from the system's library when first needed, or linked in by a pinned
 * build. */
#ifndef ERG_NET_HTTPD_H
#define ERG_NET_HTTPD_H

#include "os/library.h"

#include <microhttpd.h>

/* clang-format off */
#define ERG_HTTPD_FUNCTIONS(F) \
    F(start_daemon) F(stop_daemon) F(get_connection_info) F(lookup_connection_value) \
    F(create_response_from_buffer) F(create_response_from_callback) F(add_response_header) \
    F(queue_response) F(destroy_response) F(suspend_connection) F(resume_connection) \
    F(set_connection_option)
/* clang-format on */

#define ERG_HTTPD_MEMBER(name) ERG_POINTER_TO(MHD_##name, name)
typedef struct {
    ERG_HTTPD_FUNCTIONS(ERG_HTTPD_MEMBER)
} erg_httpd;

/* NULL, with the cause and cure in `why`, where the library cannot be had. */
const erg_httpd *erg__httpd(erg_buffer *why);

#endif
