#include "tune/proxy.h"

#include "core/parse.h"
#include "core/text.h"
#include "os/local_socket.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The server may have to start the driver, and wait for other clients' calls. */
enum { PATIENCE_S = 60 };

const char *erg__proxy_path(void)
{
    const char *ours = getenv("ERGTOP_CONTROL_SOCKET"), *zeusds = getenv("ZEUSD_SOCK_PATH");
    return ours && *ours ? ours : zeusds && *zeusds ? zeusds : NULL;
}

static erg_status status_of(uint64_t code)
{
    return code == 200   ? ERG_OK
           : code == 400 ? ERG_UNSUPPORTED
           : code == 403 ? ERG_DENIED
           : code == 409 ? ERG_TOO_SOON
                         : ERG_FAILED;
}

static void put_complaint(erg_buffer *why, const char *path, uint64_t code, json_t *body)
{
    json_t *errors = json_object_get(body, "errors");
    const char *message = json_string_value(
        errors ? json_object_iter_value(json_object_iter(errors)) : json_object_get(body, "error"));
    erg__put_format(why, "the server at %s ", path);
    if (code == 404 || !message) {
        erg__put(why, "is not `ergtop serve --control-socket`, so it would put no limit back");
    } else {
        erg__put(why, "says: ");
        erg__put_visible(why, message, false);
    }
}

/* *body is NULL unless the reply is JSON. */
static erg_status exchange(const char *path, const char *line, json_t **body, erg_buffer *why)
{
    char request[256];
    erg_buffer reply = {0}, cause = {0};
    erg_status status = ERG_DENIED;
    snprintf(request, sizeof request, "%s HTTP/1.0\r\nContent-Length: 0\r\n\r\n", line);
    *body = NULL;
    if (erg__os_ask_locally(path, request, PATIENCE_S, &reply, &cause)) {
        const char *text = erg__buffer_text(&reply), *json = strstr(text, "\r\n\r\n");
        uint64_t code = 0;
        text += strcspn(text, " ");
        erg__scan_unsigned(&text, &code);
        *body = json ? json_loads(json, 0, NULL) : NULL;
        if ((status = status_of(code)) != ERG_OK)
            put_complaint(why, path, code, *body);
    } else {
        erg__put_format(why,
                        "cannot reach the server at %s: %s. It has to be running, and you have to "
                        "be in its --control-group",
                        path, erg__buffer_text(&cause));
    }
    erg__buffer_free(&reply);
    erg__buffer_free(&cause);
    return status;
}

erg_status erg__proxy_find(const char *path, const erg_dial *dial, int *id, erg_buffer *why)
{
    json_t *body;
    erg_status status = exchange(path, "GET /discover", &body, why);
    const json_t *gpus = json_object_get(body, "gpus");
    *id = -1;
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        const char *address = json_string_value(json_object_get(gpu, "pci_address"));
        char key[ERG_KEY_BYTES];
        erg__spell_key(key, address ? address : "");
        const json_t *given = json_object_get(gpu, "id");
        json_int_t number = json_is_integer(given) ? json_integer_value(given) : -1;
        if (strcmp(key, dial->key) == 0 && number >= 0 && number < ERG_MAX_GPUS)
            *id = (int)number;
    }
    json_decref(body);
    if (status != ERG_OK || *id >= 0)
        return status;
    erg__put_format(why, "the server at %s does not list GPU %d", path, dial->index);
    return ERG_UNSUPPORTED;
}

erg_status erg__proxy_ask(const char *path, const char *verb, int id, int64_t limit_mw,
                          erg_buffer *why)
{
    char line[128];
    int length = snprintf(line, sizeof line, "POST /gpu/%s_power_limit?gpu_ids=%d", verb, id);
    if (limit_mw > 0)
        snprintf(line + length, sizeof line - (size_t)length, "&power_limit_mw=%d", (int)limit_mw);
    json_t *body;
    erg_status status = exchange(path, line, &body, why);
    json_decref(body);
    return status;
}
