#include "net/httpd.h"

#include "core/value.h"

const erg_httpd *erg__httpd(erg_buffer *why)
{
#ifdef ERG_LINKS_MICROHTTPD
#define ADDRESS(name) MHD_##name,
    static const erg_httpd linked = {ERG_HTTPD_FUNCTIONS(ADDRESS)};
    (void)why;
    return &linked;
#else
#define NAME(name) "MHD_" #name,
    static const char *const files[] = {"libmicrohttpd.so.12", NULL};
    static const char *const names[] = {ERG_HTTPD_FUNCTIONS(NAME)};
    static erg_library library = {.title = "libmicrohttpd",
                                  .cure = "install libmicrohttpd12 or libmicrohttpd",
                                  .files = files,
                                  .names = names,
                                  .count = ERG_LENGTH(names)};
    return erg__library_functions(&library, why);
#endif
}
