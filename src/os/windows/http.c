/* WinHTTP. */
#include "os/http.h"
#include "os/library.h"
#include "os/windows/port.h"

#include <stdlib.h>
#include <string.h>
#include <winhttp.h>

/* clang-format off */
#define FUNCTIONS(F)                                                                              \
    F(WinHttpOpen) F(WinHttpSetTimeouts) F(WinHttpConnect) F(WinHttpOpenRequest)                  \
    F(WinHttpSetOption) F(WinHttpSendRequest) F(WinHttpReceiveResponse) F(WinHttpQueryHeaders)    \
    F(WinHttpQueryDataAvailable) F(WinHttpReadData) F(WinHttpCloseHandle)
/* clang-format on */
#define AS_MEMBER(name) ERG_POINTER_TO(name, name)
#define AS_NAME(name) #name,

typedef struct {
    FUNCTIONS(AS_MEMBER)
} functions;

struct erg_http {
    const functions *api;
    HINTERNET session, connection;
};

/* Errors of our own, beside WinHTTP's. */
#define ENDED_BY_TAKER ERROR_CANCELLED
#define TOO_SLOW ERROR_TIMEOUT
#define CUT_SHORT ERROR_HANDLE_EOF

static erg_status start(erg_http **http, const erg_http_request *request, erg_buffer *why)
{
    static const char *const files[] = {"winhttp.dll", NULL};
    static const char *const names[] = {FUNCTIONS(AS_NAME)};
    static erg_library library = {.title = "WinHTTP",
                                  .cure = "it is part of Windows",
                                  .files = files,
                                  .names = names,
                                  .count = ERG_LENGTH(names)};
    const functions *api = erg__library_functions(&library, why);
    if (!api)
        return ERG_UNSUPPORTED;
    *http = calloc(1, sizeof **http);
    if (!*http)
        return erg__http_explain(ERG_HTTP_NO_MEMORY, request, why);
    (*http)->api = api;
    return ERG_OK;
}

static bool connect_to(erg_http *self, const erg_http_request *request)
{
    bool direct = !request->may_use_proxy || erg__address_is_loopback(request->address);
    if (!self->session)
        self->session = self->api->WinHttpOpen(
            NULL, direct ? WINHTTP_ACCESS_TYPE_NO_PROXY : WINHTTP_ACCESS_TYPE_DEFAULT_PROXY, NULL,
            NULL, 0);
    wchar_t *host = erg__windows_widen(request->address->host);
    if (host && self->session)
        self->connection =
            self->api->WinHttpConnect(self->session, host, request->address->port, 0);
    free(host);
    return self->connection;
}

static HINTERNET open_request(const erg_http *self, const erg_http_request *request)
{
    erg_buffer path = {0};
    erg__put(&path, request->address->path);
    erg__put(&path, request->route);
    wchar_t *wide = path.failed ? NULL : erg__windows_widen(erg__buffer_text(&path));
    HINTERNET handle = NULL;
    if (wide)
        handle = self->api->WinHttpOpenRequest(self->connection, request->form ? L"POST" : L"GET",
                                               wide, NULL, NULL, NULL,
                                               request->address->secure ? WINHTTP_FLAG_SECURE : 0);
    free(wide);
    erg__buffer_free(&path);
    return handle;
}

static wchar_t *header_block(const erg_http_request *request)
{
    erg_buffer lines = {0}, block = {0};
    erg__http_put_headers(&lines, request);
    for (size_t at = 0; !lines.failed && at < lines.length; at += strlen(lines.data + at) + 1) {
        erg__put(&block, lines.data + at);
        erg__put(&block, "\r\n");
    }
    wchar_t *wide = lines.failed || block.failed ? NULL : erg__windows_widen(block.data);
    erg__buffer_free(&lines);
    erg__buffer_free(&block);
    return wide;
}

static bool header_number(const erg_http *self, HINTERNET handle, DWORD which, DWORD *number)
{
    return self->api->WinHttpQueryHeaders(handle, which | WINHTTP_QUERY_FLAG_NUMBER, NULL, number,
                                          &(DWORD){sizeof *number}, NULL);
}

static DWORD send_request(const erg_http *self, HINTERNET handle, const erg_http_request *request,
                          DWORD *code)
{
    const functions *api = self->api;
    DWORD off =
        WINHTTP_DISABLE_REDIRECTS | WINHTTP_DISABLE_AUTHENTICATION | WINHTTP_DISABLE_COOKIES;
    DWORD length = request->form ? (DWORD)strlen(request->form) : 0;
    int ms = request->silence_ms;
    wchar_t *headers = header_block(request);
    bool fine =
        headers && api->WinHttpSetTimeouts(handle, ms, ms, ms, ms) &&
        api->WinHttpSetOption(handle, WINHTTP_OPTION_RECEIVE_RESPONSE_TIMEOUT, &ms, sizeof ms) &&
        api->WinHttpSetOption(handle, WINHTTP_OPTION_DISABLE_FEATURE, &off, sizeof off) &&
        api->WinHttpSendRequest(handle, headers, (DWORD)-1, (void *)request->form, length, length,
                                0) &&
        api->WinHttpReceiveResponse(handle, NULL) &&
        header_number(self, handle, WINHTTP_QUERY_STATUS_CODE, code);
    DWORD error = fine ? ERROR_SUCCESS : headers ? GetLastError() : ERROR_OUTOFMEMORY;
    free(headers);
    return error;
}

static DWORD receive_body(const erg_http *self, HINTERNET handle, const erg_http_request *request,
                          int code, int64_t began_ns)
{
    char bytes[1 << 14];
    uint64_t total = 0;
    /* A read waits until it has all that was asked for, which would hold back a stream. */
    for (DWORD ready, got; self->api->WinHttpQueryDataAvailable(handle, &ready); total += got) {
        DWORD promised;
        if (ready == 0)
            return header_number(self, handle, WINHTTP_QUERY_CONTENT_LENGTH, &promised) &&
                           total < promised
                       ? CUT_SHORT
                       : ERROR_SUCCESS;
        if (!self->api->WinHttpReadData(handle, bytes, min(ready, sizeof bytes), &got))
            break;
        if (got == 0)
            return CUT_SHORT;
        if (!request->take(request->context, code, bytes, got))
            return ENDED_BY_TAKER;
        if (request->limit_ms > 0 &&
            erg__os_monotonic_ns() - began_ns > request->limit_ms * ERG_NS_PER_MS)
            return TOO_SLOW;
    }
    return GetLastError();
}

static erg_status explain(DWORD error, const erg_http_request *request, erg_buffer *why)
{
    static const struct {
        DWORD error;
        erg_http_failure failure;
    } known[] = {
        {ERROR_WINHTTP_CANNOT_CONNECT, ERG_HTTP_REFUSED},
        {ERROR_WINHTTP_NAME_NOT_RESOLVED, ERG_HTTP_NO_HOST},
        {ERROR_WINHTTP_TIMEOUT, ERG_HTTP_SILENT},
        {WSAETIMEDOUT, ERG_HTTP_SILENT}, /* Wine passes on the socket's own codes */
        {WSAECONNRESET, ERG_HTTP_CUT},
        {TOO_SLOW, ERG_HTTP_SLOW},
        {CUT_SHORT, ERG_HTTP_CUT},
        {ERROR_WINHTTP_CONNECTION_ERROR, ERG_HTTP_CUT},
        {ERROR_WINHTTP_INVALID_SERVER_RESPONSE, ERG_HTTP_GARBLED},
        {ERROR_OUTOFMEMORY, ERG_HTTP_NO_MEMORY},
    };
    for (size_t i = 0; i < ERG_LENGTH(known); i++)
        if (known[i].error == error)
            return erg__http_explain(known[i].failure, request, why);
    if (error == ERROR_WINHTTP_SECURE_FAILURE)
        erg__put(why, "its certificate is not trusted");
    else
        erg__put_format(why, "WinHTTP gives error %lu", error);
    return ERG_FAILED;
}

erg_status erg__os_http_ask(erg_http **http, const erg_http_request *request, int *code,
                            erg_buffer *why)
{
    *code = 0;
    erg_status status = *http ? ERG_OK : start(http, request, why);
    erg_http *self = *http;
    if (!self)
        return status;
    int64_t began_ns = erg__os_monotonic_ns();
    HINTERNET handle =
        self->connection || connect_to(self, request) ? open_request(self, request) : NULL;
    if (!handle)
        return explain(GetLastError(), request, why);

    DWORD number = 0, error = send_request(self, handle, request, &number);
    *code = (int)number;
    if (error == ERROR_SUCCESS)
        error = receive_body(self, handle, request, *code, began_ns);
    self->api->WinHttpCloseHandle(handle);
    if (error == ENDED_BY_TAKER)
        return ERG_GONE;
    return error == ERROR_SUCCESS ? ERG_OK : explain(error, request, why);
}

void erg__os_http_close(erg_http *http)
{
    if (http && http->connection)
        http->api->WinHttpCloseHandle(http->connection);
    if (http && http->session)
        http->api->WinHttpCloseHandle(http->session);
    free(http);
}
