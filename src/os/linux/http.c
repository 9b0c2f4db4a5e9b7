/* libcurl. The few numbers of its interface that we need have been fixed since version 7.19, so
 * building needs none of its files. */
#include "os/http.h"
#include "os/library.h"
#include "os/os.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPTION_NO_PROGRESS = 43,
    OPTION_NO_SIGNAL = 99,
    OPTION_TIMEOUT_MS = 155,
    OPTION_CONNECT_TIMEOUT_MS = 156,
    OPTION_WRITE_DATA = 10001,
    OPTION_URL = 10002,
    OPTION_PROXY = 10004,
    OPTION_ERROR_BUFFER = 10010,
    OPTION_POST_FIELDS = 10015,
    OPTION_HEADERS = 10023,
    OPTION_PROGRESS_DATA = 10057,
    OPTION_CA_FILE = 10065,
    OPTION_ACCEPT_ENCODING = 10102,
    OPTION_WRITE_FUNCTION = 20011,
    OPTION_PROGRESS_FUNCTION = 20056,
    INFO_RESPONSE_CODE = 0x200000 + 2,
    INFO_OS_ERRNO = 0x200000 + 25,
    GLOBAL_ALL = 3,
    ERROR_BYTES = 256
};

enum {
    DONE = 0,
    UNSUPPORTED_PROTOCOL = 1,
    NO_HOST = 6,
    NO_CONNECTION = 7,
    WEIRD_REPLY = 8,
    PARTIAL_BODY = 18,
    NO_MEMORY = 27,
    TIMED_OUT = 28,
    ABORTED_BY_CALLBACK = 42,
    GOT_NOTHING = 52
};

/* In the order of `names` below. */
typedef struct {
    int (*global_init)(long flags);
    void *(*init)(void);
    void (*reset)(void *handle);
    int (*set)(void *handle, int option, ...);
    int (*perform)(void *handle);
    int (*get)(void *handle, int info, ...);
    const char *(*describe)(int error);
    void (*cleanup)(void *handle);
    void *(*list_append)(void *list, const char *line);
    void (*list_free)(void *list);
} functions;

struct erg_http {
    const functions *curl;
    void *handle;

    /* Of the request under way. */
    const erg_http_request *request;
    int64_t began_ns, heard_ns;
    bool ended_by_taker;
    char words[ERROR_BYTES];
};

static erg_status start(erg_http **http, const erg_http_request *request, erg_buffer *why)
{
    static const char *const files[] = {"libcurl.so.4", "libcurl-gnutls.so.4", NULL};
    static const char *const names[] = {
        "curl_global_init",  "curl_easy_init",     "curl_easy_reset",    "curl_easy_setopt",
        "curl_easy_perform", "curl_easy_getinfo",  "curl_easy_strerror", "curl_easy_cleanup",
        "curl_slist_append", "curl_slist_free_all"};
    _Static_assert(ERG_LENGTH(names) * sizeof(void *) == sizeof(functions), "a name for each");
    static erg_library library = {.title = "libcurl",
                                  .cure = "install libcurl4 or libcurl",
                                  .files = files,
                                  .names = names,
                                  .count = ERG_LENGTH(names)};
    const functions *curl = erg__library_functions(&library, why);
    if (!curl)
        return ERG_UNSUPPORTED;
    erg_http *self = calloc(1, sizeof *self);
    if (self && curl->global_init(GLOBAL_ALL) == DONE)
        *self = (erg_http){.curl = curl, .handle = curl->init()};
    if (!self || !self->handle) {
        free(self);
        return erg__http_explain(ERG_HTTP_NO_MEMORY, request, why);
    }
    *http = self;
    return ERG_OK;
}

static int number_of(const erg_http *self, int info)
{
    long number = 0;
    self->curl->get(self->handle, info, &number);
    return (int)number;
}

static size_t pass_on(const char *bytes, size_t size, size_t count, void *context)
{
    erg_http *self = context;
    self->ended_by_taker = !self->request->take(
        self->request->context, number_of(self, INFO_RESPONSE_CODE), bytes, size * count);
    self->heard_ns = erg__os_monotonic_ns();
    return self->ended_by_taker ? 0 : size * count;
}

/* Called about once a second while nothing comes. */
static int is_silent(void *context, double expected, double received, double to_send, double sent)
{
    (void)expected, (void)received, (void)to_send, (void)sent;
    const erg_http *self = context;
    return erg__os_monotonic_ns() - self->heard_ns > self->request->silence_ms * ERG_NS_PER_MS;
}

static void configure(erg_http *self, const char *url, void *headers)
{
    const erg_http_request *request = self->request;
    int (*set)(void *, int, ...) = self->curl->set;
    void *handle = self->handle;
    self->curl->reset(handle);
    set(handle, OPTION_URL, url);
    set(handle, OPTION_HEADERS, headers);
    set(handle, OPTION_ACCEPT_ENCODING, request->limit_ms > 0 ? "" : NULL); /* not for a stream */
    set(handle, OPTION_NO_SIGNAL, 1L);
    set(handle, OPTION_ERROR_BUFFER, self->words);
    set(handle, OPTION_CONNECT_TIMEOUT_MS, (long)request->silence_ms);
    set(handle, OPTION_TIMEOUT_MS, (long)request->limit_ms);
    set(handle, OPTION_WRITE_FUNCTION, pass_on);
    set(handle, OPTION_WRITE_DATA, self);
    set(handle, OPTION_PROGRESS_FUNCTION, is_silent);
    set(handle, OPTION_PROGRESS_DATA, self);
    set(handle, OPTION_NO_PROGRESS, 0L);
    if (request->form)
        set(handle, OPTION_POST_FIELDS, request->form);
    if (!request->may_use_proxy || erg__address_is_loopback(request->address))
        set(handle, OPTION_PROXY, "");
    const char *authorities = getenv("SSL_CERT_FILE");
    if (authorities && *authorities)
        set(handle, OPTION_CA_FILE, authorities);
}

static erg_status explain(const erg_http *self, int error, erg_buffer *why)
{
    const erg_http_request *request = self->request;
    bool at_limit = request->limit_ms > 0 && erg__os_monotonic_ns() - self->began_ns >=
                                                 (request->limit_ms - 10) * ERG_NS_PER_MS;
    int cause = error == NO_CONNECTION ? number_of(self, INFO_OS_ERRNO) : 0;
    if (cause == ECONNREFUSED)
        return erg__http_explain(ERG_HTTP_REFUSED, request, why);
    if (error == NO_HOST)
        return erg__http_explain(ERG_HTTP_NO_HOST, request, why);
    if (error == TIMED_OUT && at_limit && self->heard_ns > self->began_ns)
        return erg__http_explain(ERG_HTTP_SLOW, request, why);
    if (error == TIMED_OUT || error == ABORTED_BY_CALLBACK)
        return erg__http_explain(ERG_HTTP_SILENT, request, why);
    if (error == PARTIAL_BODY || error == GOT_NOTHING)
        return erg__http_explain(ERG_HTTP_CUT, request, why);
    if (error == WEIRD_REPLY || (error == UNSUPPORTED_PROTOCOL && strstr(self->words, "HTTP/")))
        return erg__http_explain(ERG_HTTP_GARBLED, request, why);
    if (error == NO_MEMORY)
        return erg__http_explain(ERG_HTTP_NO_MEMORY, request, why);
    erg__put(why, cause          ? strerror(cause)
                  : *self->words ? self->words
                                 : self->curl->describe(error));
    return ERG_FAILED;
}

static int perform(erg_http *self)
{
    erg_buffer url = {0}, lines = {0};
    erg__put_address(&url, self->request->address);
    erg__put(&url, self->request->route);
    erg__http_put_headers(&lines, self->request);
    erg__put_bytes(&lines, "Expect:", sizeof "Expect:"); /* or a long form waits for leave to go */

    void *headers = NULL;
    bool fine = !url.failed && !lines.failed;
    for (size_t at = 0; fine && at < lines.length; at += strlen(lines.data + at) + 1) {
        void *longer = self->curl->list_append(headers, lines.data + at);
        fine = longer != NULL;
        headers = fine ? longer : headers;
    }
    if (fine)
        configure(self, url.data, headers);
    int error = fine ? self->curl->perform(self->handle) : NO_MEMORY;
    self->curl->list_free(headers);
    erg__buffer_free(&url);
    erg__buffer_free(&lines);
    return error;
}

erg_status erg__os_http_ask(erg_http **http, const erg_http_request *request, int *code,
                            erg_buffer *why)
{
    *code = 0;
    erg_status status = *http ? ERG_OK : start(http, request, why);
    erg_http *self = *http;
    if (!self)
        return status;
    self->request = request;
    self->began_ns = self->heard_ns = erg__os_monotonic_ns();
    self->ended_by_taker = false;
    self->words[0] = '\0';

    int error = perform(self);
    *code = number_of(self, INFO_RESPONSE_CODE);
    if (self->ended_by_taker)
        return ERG_GONE;
    return error == DONE ? ERG_OK : explain(self, error, why);
}

void erg__os_http_close(erg_http *http)
{
    if (http)
        http->curl->cleanup(http->handle);
    free(http);
}
