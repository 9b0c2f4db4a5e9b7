/* WinHTTP, loaded by the first request so that no other run pays for it. */
#include "os/energy.h"
#include "os/windows/port.h"

#include <stdio.h>
#include <stdlib.h>
#include <winhttp.h>

enum { TIMEOUT_MS = 3000, MAX_BODY_BYTES = 1 << 25 };

/* clang-format off */
#define FUNCTIONS(F)                                                                              \
    F(WinHttpOpen) F(WinHttpSetTimeouts) F(WinHttpConnect) F(WinHttpOpenRequest)                  \
    F(WinHttpSetOption) F(WinHttpSendRequest) F(WinHttpReceiveResponse) F(WinHttpQueryHeaders)    \
    F(WinHttpReadData) F(WinHttpCloseHandle)
/* clang-format on */
#define AS_MEMBER(name) __typeof__(name) *(name);
#define AS_BINDING(name) &&uv_dlsym(&self->library, #name, (void *)&self->name) == 0

struct erg_http {
    uv_lib_t library; /* never unloaded: it has threads of its own */
    FUNCTIONS(AS_MEMBER)
    HINTERNET session, connection;
};

static bool connect_to(erg_http *self, const char *host, uint16_t port)
{
    char why[8];
    if (!self->library.handle &&
        erg__os_library_open("winhttp.dll", &self->library, why, sizeof why) != ERG_OK) {
        SetLastError(ERROR_MOD_NOT_FOUND);
        return false;
    }
    if (!self->session && self->library.handle FUNCTIONS(AS_BINDING))
        self->session = self->WinHttpOpen(L"ergtop", WINHTTP_ACCESS_TYPE_NO_PROXY, NULL, NULL, 0);
    wchar_t *wide = erg__windows_widen(host);
    if (wide && self->session &&
        self->WinHttpSetTimeouts(self->session, TIMEOUT_MS, TIMEOUT_MS, TIMEOUT_MS, TIMEOUT_MS))
        self->connection = self->WinHttpConnect(self->session, wide, port, 0);
    free(wide);
    return self->connection;
}

static HINTERNET open_request(const erg_http *self, const char *path, const char *accept)
{
    wchar_t *wide_path = erg__windows_widen(path), *wide_accept = erg__windows_widen(accept);
    HINTERNET request = NULL;
    if (wide_path && wide_accept)
        request = self->WinHttpOpenRequest(self->connection, L"GET", wide_path, NULL, NULL,
                                           (const wchar_t *[]){wide_accept, NULL}, 0);
    free(wide_path);
    free(wide_accept);
    return request;
}

static bool send_request(const erg_http *self, HINTERNET request, DWORD *code)
{
    DWORD off =
        WINHTTP_DISABLE_REDIRECTS | WINHTTP_DISABLE_AUTHENTICATION | WINHTTP_DISABLE_COOKIES;
    return self->WinHttpSetOption(request, WINHTTP_OPTION_DISABLE_FEATURE, &off, sizeof off) &&
           self->WinHttpSendRequest(request, NULL, 0, NULL, 0, 0, 0) &&
           self->WinHttpReceiveResponse(request, NULL) &&
           self->WinHttpQueryHeaders(request, WINHTTP_QUERY_STATUS_CODE | WINHTTP_QUERY_FLAG_NUMBER,
                                     NULL, code, &(DWORD){sizeof *code}, NULL);
}

static bool receive_body(const erg_http *self, HINTERNET request, erg_buffer *body)
{
    int64_t until_ns = erg__os_monotonic_ns() + TIMEOUT_MS * ERG_NS_PER_MS;
    char bytes[1 << 14];
    for (DWORD got; self->WinHttpReadData(request, bytes, sizeof bytes, &got);) {
        if (got == 0)
            return true;
        erg__put_bytes(body, bytes, got);
        bool late = erg__os_monotonic_ns() > until_ns;
        if (late || body->failed || body->length > MAX_BODY_BYTES) {
            SetLastError(late ? ERROR_WINHTTP_TIMEOUT : ERROR_OUTOFMEMORY);
            break;
        }
    }
    return false;
}

static erg_status explain(DWORD error, char *why, size_t why_size)
{
    if (error == ERROR_WINHTTP_CANNOT_CONNECT)
        snprintf(why, why_size, "nothing listens there");
    else if (error == ERROR_WINHTTP_NAME_NOT_RESOLVED)
        snprintf(why, why_size, "there is no such host");
    else if (error == ERROR_WINHTTP_TIMEOUT)
        snprintf(why, why_size, "it does not answer");
    else
        snprintf(why, why_size, "WinHTTP gives error %lu", error);
    return error == ERROR_WINHTTP_TIMEOUT ? ERG_STALLED : ERG_FAILED;
}

erg_status erg__os_http_get(erg_http **http, const char *host, uint16_t port, const char *path,
                            const char *accept, erg_buffer *body, char *why, size_t why_size)
{
    erg__buffer_clear(body);
    erg_http *self = *http = *http ? *http : calloc(1, sizeof **http);
    if (!self)
        return explain(ERROR_OUTOFMEMORY, why, why_size);
    HINTERNET request =
        self->connection || connect_to(self, host, port) ? open_request(self, path, accept) : NULL;
    DWORD code = 0;
    bool fine = request && send_request(self, request, &code) &&
                (code != HTTP_STATUS_OK || receive_body(self, request, body));
    DWORD error = GetLastError();
    if (request)
        self->WinHttpCloseHandle(request);
    if (!fine)
        return explain(error, why, why_size);
    if (code != HTTP_STATUS_OK)
        snprintf(why, why_size, "it answers with HTTP status %lu", code);
    return code == HTTP_STATUS_OK ? ERG_OK : ERG_FAILED;
}

void erg__os_http_close(erg_http *http)
{
    if (http && http->connection)
        http->WinHttpCloseHandle(http->connection);
    if (http && http->session)
        http->WinHttpCloseHandle(http->session);
    free(http);
}
