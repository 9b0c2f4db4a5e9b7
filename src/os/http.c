#include "os/http.h"

#include <string.h>

static void put_base64(erg_buffer *out, const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t length = strlen(text);
    for (size_t at = 0; at < length; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < length ? (unsigned char)text[at + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            erg__put_bytes(out, at + i <= length ? &digits[bits >> (18 - 6 * i) & 63] : "=", 1);
    }
}

void erg__http_put_headers(erg_buffer *out, const erg_http_request *request)
{
    erg__put_format(out, "User-Agent: ergtop/%s", ERG_VERSION);
    erg__put_char(out, '\0');
    erg__put_format(out, "Accept: %s", request->accept);
    erg__put_char(out, '\0');
    if (request->form) {
        erg__put(out, "Content-Type: application/x-www-form-urlencoded");
        erg__put_char(out, '\0');
    }
    if (request->token) {
        erg__put(out, "Authorization: Bearer ");
        erg__put_bytes(out, request->token, strcspn(request->token, "\r\n"));
        erg__put_char(out, '\0');
    } else if (*request->address->credentials) {
        erg__put(out, "Authorization: Basic ");
        put_base64(out, request->address->credentials);
        erg__put_char(out, '\0');
    }
}

erg_status erg__http_explain(erg_http_failure failure, const erg_http_request *request,
                             erg_buffer *why)
{
    static const char *const phrases[] = {
        [ERG_HTTP_REFUSED] = "nothing listens there",
        [ERG_HTTP_NO_HOST] = "there is no such host",
        [ERG_HTTP_SILENT] = "it has not answered for %d s",
        [ERG_HTTP_SLOW] = "it has not finished its answer in %d s",
        [ERG_HTTP_CUT] = "it closed the connection before its answer was whole",
        [ERG_HTTP_GARBLED] = "its answer is not HTTP",
        [ERG_HTTP_NO_MEMORY] = "out of memory",
    };
    int waited_ms = failure == ERG_HTTP_SLOW ? request->limit_ms : request->silence_ms;
    erg__put_format(why, phrases[failure], (waited_ms + 999) / 1000);
    return failure == ERG_HTTP_SILENT || failure == ERG_HTTP_SLOW ? ERG_STALLED : ERG_FAILED;
}

typedef struct {
    erg_buffer *body;
    size_t most_bytes;
} gathering;

static bool gather(void *context, int code, const char *bytes, size_t length)
{
    (void)code;
    gathering *self = context;
    if (length > self->most_bytes - self->body->length)
        return false;
    erg__put_bytes(self->body, bytes, length);
    return !self->body->failed;
}

erg_status erg__os_http_fetch(erg_http **http, const erg_http_request *request, size_t most_bytes,
                              int *code, erg_buffer *body, erg_buffer *why)
{
    erg_http_request whole = *request;
    whole.take = gather;
    whole.context = &(gathering){body, most_bytes};
    erg__buffer_clear(body);
    erg_status status = erg__os_http_ask(http, &whole, code, why);
    if (status != ERG_GONE)
        return status;
    if (body->failed)
        return erg__http_explain(ERG_HTTP_NO_MEMORY, request, why);
    erg__put_format(why, "its answer is larger than %zu MiB", most_bytes >> 20);
    return ERG_FAILED;
}
