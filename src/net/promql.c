#include "net/promql.h"

#include "core/json_scan.h"
#include "core/text.h"
#include "core/words.h"
#include "net/json_load.h"

#define TAG "ergtop_tag"
#define EXPORTED "exported_"

/* The largest figure that is believed. Sums of such still fit 64 bits when they are printed. */
#define LARGEST 1e15

enum { LONGEST_QUOTE = 240 };

void erg__prom_put(erg_prom *prom, const char *pattern, int64_t length_s)
{
    for (const char *at = pattern; *at; at++) {
        if (*at != '$')
            erg__put_char(&prom->query, *at);
        else if (*++at == 'M')
            erg__put(&prom->query, erg__buffer_text(&prom->matchers));
        else
            erg__put_format(&prom->query, "%llds", (long long)length_s);
    }
}

void erg__prom_put_tagged(erg_prom *prom, const char *tag, const char *pattern, int64_t length_s)
{
    erg__put(&prom->query, prom->query.length > 0 ? " or label_replace(" : "label_replace(");
    erg__prom_put(prom, pattern, length_s);
    erg__put_format(&prom->query, ",\"" TAG "\",\"%s\",\"\",\"\")", tag);
}

const char *erg__prom_target_label(const erg_prom_series *series, const char *name)
{
    const char *value = json_string_value(json_object_get(series->labels, name));
    return value ? value : "";
}

const char *erg__prom_label(const erg_prom_series *series, const char *name)
{
    char renamed[48] = EXPORTED;
    erg__copy_text(renamed + strlen(EXPORTED), sizeof renamed - strlen(EXPORTED), name);
    const char *value = erg__prom_target_label(series, renamed);
    return *value ? value : erg__prom_target_label(series, name);
}

static bool is_ours(const char *label)
{
    static const char ours[] =
        "__name__ gpu uuid " TAG " user since state activity device part reason job_id command "
        "container_name host platform name vendor pci_bus_id serial driver_version cuda_version "
        "compute_capability driver_model power_includes energy_method package source whole_host "
        "id pid mig local type pod_name pod_namespace slurm_job";
    erg_slice name = erg__slice(label);
    erg__slice_skip(&name, EXPORTED);
    return erg__word_is(name.text, name.length, ours);
}

/* Prometheus gives labels in the order of their names, and jansson keeps it. */
void erg__prom_target_key(const erg_prom_series *series, erg_buffer *key)
{
    erg__buffer_clear(key);
    erg__put_char(key, '{');
    for (void *at = json_object_iter(series->labels); at;
         at = json_object_iter_next(series->labels, at)) {
        const char *name = json_object_iter_key(at);
        const char *value = json_string_value(json_object_iter_value(at));
        if (!value || is_ours(name))
            continue;
        erg__put_bytes(key, name, strlen(name) + 1);
        erg__put_bytes(key, value, strlen(value) + 1);
    }
}

bool erg__prom_point(const erg_prom_series *series, size_t index, int64_t *at_s)
{
    double time_s = json_number_value(json_array_get(json_array_get(series->points, index), 0));
    *at_s = time_s > 0 && time_s < 4e9 ? (int64_t)time_s : 0;
    return *at_s > 0;
}

static erg_value number_in(const char *text)
{
    json_t *number = json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
    double real = json_is_real(number) ? json_real_value(number) : -1;
    json_decref(number);
    return real >= 0 && real <= LARGEST ? erg__real(real) : erg__missing(ERG_FAILED);
}

/* The value that begins at that place of the answer, or NULL. */
static json_t *parse_at(const erg_prom *prom, const char *at, json_error_t *error)
{
    return at ? erg__json_load(at, prom->body.length - (size_t)(at - prom->body.data),
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, error)
              : NULL;
}

static void put_quote(erg_buffer *out, const erg_prom *prom, const char *at)
{
    json_t *text = parse_at(prom, at, NULL);
    char start[LONGEST_QUOTE];
    erg__copy_text(start, sizeof start,
                   json_is_string(text) ? json_string_value(text) : "it gives no reason");
    erg__put_valid(out, start);
    erg__put(out, json_string_length(text) >= sizeof start ? "..." : "");
    json_decref(text);
}

static erg_status malformed(erg_buffer *why)
{
    erg__put(why, "its answer is not that of a Prometheus query");
    return ERG_FAILED;
}

static erg_status take_series(const json_t *item, bool is_range, erg_prom_taker *take,
                              void *context, erg_buffer *why)
{
    erg_prom_series series = {.labels = json_object_get(item, "metric"),
                              .points = json_object_get(item, "values")};
    const char *number = json_string_value(json_array_get(json_object_get(item, "value"), 1));
    if (!json_is_object(series.labels) || (is_range ? !json_is_array(series.points) : !number))
        return malformed(why);
    series.name = erg__prom_target_label(&series, TAG);
    if (!*series.name)
        series.name = erg__prom_target_label(&series, "__name__");
    if (number)
        series.value = number_in(number);
    if (take(context, &series))
        return ERG_OK;
    erg__put(why, "out of memory");
    return ERG_FAILED;
}

static erg_status take_all(erg_prom *prom, const char *answer, bool is_range, erg_prom_taker *take,
                           void *context, erg_buffer *why)
{
    const char *result = erg__json_member(erg__json_member(answer, "data"), "result");
    if (!result || *result != '[' ||
        !erg__slice_is(erg__json_plain(erg__json_member(answer, "status")), "success"))
        return malformed(why);
    const char *warning = erg__json_first(erg__json_member(answer, "warnings"));
    if (warning && prom->warning.length == 0)
        put_quote(&prom->warning, prom, warning);

    erg_status status = ERG_OK;
    for (const char *at = erg__json_first(result); at && status == ERG_OK;
         at = erg__json_next(at)) {
        json_error_t error;
        json_t *item = parse_at(prom, at, &error);
        status = item ? take_series(item, is_range, take, context, why) : malformed(why);
        if (!item) {
            erg__put(why, ": ");
            erg__put_valid(why, error.text);
        }
        json_decref(item);
    }
    return status;
}

static erg_status explain(const erg_prom *prom, int code, const char *answer, erg_buffer *why)
{
    const char *error = erg__json_member(answer, "error");
    bool introduced = prom->token.length > 0 || *prom->address.credentials;
    if (code == 401 || code == 403) {
        erg__put(why, introduced ? "it refuses our password or token"
                                 : "it wants a password in the URL, or --token-file");
    } else if (error) {
        erg__put(why, "it refuses the query: ");
        put_quote(why, prom, error);
    } else if (code == 404 || code == 405) {
        erg__put(why, "it has no /api/v1/query; is that Prometheus, and is its path right?");
    } else {
        erg__put_format(why, "it answers with HTTP status %d", code);
    }
    /* Too many samples, or too long at it. */
    return error && (code == 422 || code == 503) ? ERG_TOO_SOON : ERG_FAILED;
}

static void put_form(erg_prom *prom, erg_prom_times times)
{
    erg_buffer *form = &prom->form;
    erg__buffer_clear(form);
    erg__put(form, "query=");
    erg__put_url_value(form, erg__buffer_text(&prom->query));
    if (times.step_s > 0)
        erg__put_format(form, "&start=%lld&end=%lld&step=%lld", (long long)times.from_s,
                        (long long)times.to_s, (long long)times.step_s);
    else if (times.to_s > 0)
        erg__put_format(form, "&time=%lld", (long long)times.to_s);
    form->failed = form->failed || prom->query.failed || prom->matchers.failed;
    erg__buffer_clear(&prom->query);
}

static erg_status ask(erg_prom *prom, erg_prom_times times, erg_prom_taker *take, void *context,
                      erg_buffer *why)
{
    put_form(prom, times);
    const erg_http_request request = {
        .address = &prom->address,
        .route = times.step_s > 0 ? "/api/v1/query_range" : "/api/v1/query",
        .accept = "application/json",
        .token = prom->token.length > 0 ? prom->token.data : NULL,
        .form = erg__buffer_text(&prom->form),
        .may_use_proxy = true,
        .silence_ms = prom->timeout_ms,
        .limit_ms = prom->timeout_ms,
    };
    if (prom->form.failed)
        return erg__http_explain(ERG_HTTP_NO_MEMORY, &request, why);
    int code = 0;
    erg_status status =
        erg__os_http_fetch(&prom->http, &request, ERG_PROM_MOST_BYTES, &code, &prom->body, why);
    if (status != ERG_OK)
        return prom->body.length > ERG_PROM_MOST_BYTES - ERG_MIB ? ERG_TOO_SOON : status;
    const char *answer = erg__json_whole(erg__buffer_text(&prom->body));
    return code == 200 ? take_all(prom, answer, times.step_s > 0, take, context, why)
                       : explain(prom, code, answer, why);
}

erg_status erg__prom_ask(erg_prom *prom, erg_prom_times times, erg_prom_taker *take, void *context,
                         erg_buffer *why)
{
    erg_buffer cause = {0};
    erg_status status = ask(prom, times, take, context, &cause);
    if (status != ERG_OK) {
        erg__put(why, "cannot query ");
        erg__put_address(why, &prom->address);
        erg__put_format(why, ": %s", erg__buffer_text(&cause));
    }
    erg__buffer_free(&cause);
    return status;
}

void erg__prom_free(erg_prom *prom)
{
    erg__os_http_close(prom->http);
    erg_buffer *texts[] = {&prom->token,   &prom->matchers, &prom->query,
                           &prom->warning, &prom->form,     &prom->body};
    for (size_t i = 0; i < ERG_LENGTH(texts); i++)
        erg__buffer_free(texts[i]);
    *prom = (erg_prom){0};
}
