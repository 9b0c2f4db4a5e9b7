#include "core/address.h"

#include "core/parse.h"
#include "core/slice.h"

#include <stdio.h>

#define ALPHANUMERIC ERG_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define UNRESERVED ALPHANUMERIC "-._~"

static int hex_value(char digit)
{
    static const char digits[] = ERG_HEX_DIGITS "ABCDEF";
    const char *found = digit ? strchr(digits, digit) : NULL;
    return !found ? -1 : (int)(found - digits) - (found - digits >= 16 ? 6 : 0);
}

static bool decode(erg_slice from, char *into, size_t size)
{
    size_t length = 0;
    for (size_t i = 0; i < from.length; i++) {
        int byte = (unsigned char)from.text[i];
        if (byte == '%') {
            int high = i + 2 < from.length ? hex_value(from.text[i + 1]) : -1;
            int low = high >= 0 ? hex_value(from.text[i + 2]) : -1;
            byte = low >= 0 ? high * 16 + low : 0;
            i += 2;
        }
        if (byte == 0 || length + 1 >= size)
            return false;
        into[length++] = (char)byte;
    }
    into[length] = '\0';
    return length > 0;
}

static bool read_host(erg_slice *rest, erg_address *address)
{
    const char *characters = ALPHANUMERIC ".-_";
    bool bracketed = erg__slice_skip(rest, "[");
    const char *end = memchr(rest->text, bracketed ? ']' : ':', rest->length);
    if (bracketed && !end)
        return false;
    erg_slice host = {rest->text, end ? (size_t)(end - rest->text) : rest->length};
    rest->text += host.length + bracketed;
    rest->length -= host.length + bracketed;
    return erg__slice_copy(host, bracketed ? ERG_HEX_DIGITS "ABCDEF:." : characters, address->host,
                           sizeof address->host) &&
           address->host[0] != '-';
}

static bool read_port(erg_slice rest, erg_address *address)
{
    char digits[8];
    uint64_t port = 0;
    address->has_port = erg__slice_skip(&rest, ":");
    if (!address->has_port)
        return rest.length == 0;
    bool fine = erg__slice_copy(rest, ERG_DIGITS, digits, sizeof digits) &&
                erg__parse_unsigned(digits, &port) && port > 0 && port <= UINT16_MAX;
    address->port = (uint16_t)port;
    return fine;
}

bool erg__parse_address(const char *text, uint16_t bare_port, erg_address *address)
{
    erg_slice rest = erg__slice(text);
    *address = (erg_address){.secure = erg__slice_skip(&rest, "https://")};
    address->port = address->secure ? 443 : erg__slice_skip(&rest, "http://") ? 80 : bare_port;

    erg_slice server = {rest.text, strcspn(rest.text, "/")};
    erg_slice path = erg__slice(rest.text + server.length);
    erg__slice_trim(&path, "/");
    /* No '@': it would be the end of a password that has a '/', and be sent to another host. */
    if (path.length > 0 &&
        !erg__slice_copy(path, UNRESERVED "/%:+,=", address->path, sizeof address->path))
        return false;
    if (memchr(server.text, '@', server.length)) {
        erg_slice credentials = server;
        server = erg__slice_last(&credentials, '@');
        if (!decode(credentials, address->credentials, sizeof address->credentials))
            return false;
    }
    return read_host(&server, address) && read_port(server, address);
}

void erg__put_address(erg_buffer *out, const erg_address *address)
{
    erg__put(out, address->secure ? "https://" : "http://");
    erg__put_format(out, strchr(address->host, ':') ? "[%s]" : "%s", address->host);
    if (address->port != (address->secure ? 443 : 80))
        erg__put_format(out, ":%u", address->port);
    erg__put(out, address->path);
}

bool erg__address_is_loopback(const erg_address *address)
{
    erg_slice host = erg__slice(address->host);
    return erg__slice_is(host, "localhost") || erg__slice_is(host, "::1") ||
           (erg__slice_skip(&host, "127.") && erg__slice_is_of(host, ERG_DIGITS "."));
}

void erg__put_url_value(erg_buffer *out, const char *text)
{
    for (; *text; text++) {
        if (strchr(UNRESERVED, *text))
            erg__put_char(out, *text);
        else
            erg__put_format(out, "%%%02X", (unsigned char)*text);
    }
}
