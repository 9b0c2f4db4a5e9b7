/* zeusd's routes that change a GPU. Only a server with `control` among its options comes here. */
#include "core/parse.h"
#include "export/json_text.h"
#include "net/server_parts.h"
#include "os/local_socket.h"

#include <string.h>

enum { HTTP_CONFLICT = 409, MOST_MW = 20000000 };

static const struct {
    const char *path;
    erg_control_verb verb;
} verbs[] = {{"/gpu/set_power_limit", ERG_CONTROL_SET},
             {"/gpu/hold_power_limit", ERG_CONTROL_HOLD},
             {"/gpu/release_power_limit", ERG_CONTROL_RELEASE}};

static const char *parameter(const erg_client *client, const char *name)
{
    const char *text = client->server->httpd->lookup_connection_value(client->connection,
                                                                      MHD_GET_ARGUMENT_KIND, name);
    return text ? text : "";
}

static bool read_ids(const char *list, bool *ids)
{
    for (uint64_t id; erg__scan_unsigned(&list, &id) && id < ERG_MAX_GPUS; list++) {
        ids[id] = true;
        if (*list != ',')
            return *list == '\0';
    }
    return false;
}

static unsigned code_of(erg_status status)
{
    return status == ERG_INVALID || status == ERG_UNSUPPORTED ? ERG_HTTP_BAD_REQUEST
           : status == ERG_DENIED                             ? ERG_HTTP_FORBIDDEN
           : status == ERG_TOO_SOON                           ? HTTP_CONFLICT
                                                              : ERG_HTTP_FAILED;
}

static unsigned control(const erg_client *client, erg_control_verb verb, erg_buffer *out)
{
    const erg_server_options *options = &client->server->options;
    bool ids[ERG_MAX_GPUS] = {0};
    uint64_t limit_mw = 0;
    if (!read_ids(parameter(client, "gpu_ids"), ids))
        return erg__put_error(out, ERG_HTTP_BAD_REQUEST,
                              "gpu_ids must be given, as numbers with commas between");
    if (verb == ERG_CONTROL_SET &&
        (!erg__parse_unsigned(parameter(client, "power_limit_mw"), &limit_mw) ||
         limit_mw > MOST_MW))
        return erg__put_error(out, ERG_HTTP_BAD_REQUEST,
                              "power_limit_mw must be given, as whole milliwatts");
    unsigned worst = ERG_HTTP_OK;
    erg_control_request request = {verb, erg__os_socket_peer(client->socket), 0, (int64_t)limit_mw};
    for (; request.gpu < ERG_MAX_GPUS; request.gpu++) {
        erg_buffer why = {0};
        erg_status status =
            ids[request.gpu] ? options->control(options->controller, &request, &why) : ERG_OK;
        if (status != ERG_OK) {
            erg__put_format(out, "%s\"%d\":", out->length ? "," : "{\"errors\":{", request.gpu);
            erg__put_json_text(out, erg__buffer_text(&why));
            worst = code_of(status) > worst ? code_of(status) : worst;
        }
        erg__buffer_free(&why);
    }
    erg__put(out, worst == ERG_HTTP_OK ? "{}\n" : "}}\n");
    return worst;
}

static unsigned route(const erg_client *client, const char *path, erg_buffer *out)
{
    for (size_t i = 0; i < ERG_LENGTH(verbs); i++)
        if (strcmp(path, verbs[i].path) == 0)
            return control(client, verbs[i].verb, out);
    bool is_persistence = strcmp(path, "/gpu/set_persistence_mode") == 0;
    /* Zeus asks for it so that its limits last, and the server's own use of the driver does that.
     */
    if (is_persistence && strcmp(parameter(client, "enabled"), "true") == 0) {
        erg__put(out, "{}\n");
        return ERG_HTTP_OK;
    }
    if (is_persistence || strstr(path, "_locked_clocks"))
        return erg__put_error(out, ERG_HTTP_BAD_REQUEST,
                              "this server changes only power limits, which it can put back");
    return erg__put_error(out, ERG_HTTP_NOT_FOUND, "there is no such path");
}

bool erg__is_for_control(const char *path)
{
    for (const erg_route *each = erg__zeusd_routes; each->path; each++)
        if (strcmp(each->path, path) == 0)
            return false;
    return true;
}

enum MHD_Result erg__control_answer(const erg_client *client, const char *method, const char *path)
{
    const erg_httpd *httpd = client->server->httpd;
    erg_buffer body = {0};
    unsigned code = strcmp(method, "POST") == 0
                        ? route(client, path, &body)
                        : erg__put_error(&body, ERG_HTTP_NOT_FOUND,
                                         "this socket has zeusd's routes, and sets with POST");
    struct MHD_Response *response =
        body.failed
            ? NULL
            : httpd->create_response_from_buffer(body.length, body.data, MHD_RESPMEM_MUST_COPY);
    erg__buffer_free(&body);
    if (!response)
        return MHD_NO;
    bool fine = httpd->add_response_header(response, "Content-Type", "application/json") &&
                httpd->queue_response(client->connection, code, response);
    httpd->destroy_response(response);
    return fine ? MHD_YES : MHD_NO;
}
