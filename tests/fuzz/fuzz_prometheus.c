/* Prometheus's answers, through to what `cluster` and `report` print. An input is the answer to
 * every query; after a form feed may come the one to those of a range. */
#include "cluster/lists.h"
#include "fuzz.h"
#include "net/cluster_read.h"

#define NOW_S INT64_C(1772373731)

static const char *instant, *range;

static erg_slice answer(const char *route, const char *form, int *code)
{
    (void)form;
    const char *body = range && strstr(route, "_range") ? range : instant;
    *code = strstr(body, "errorType") ? 422 : 200;
    return erg__slice(body);
}

static erg_prom prometheus_with(char *text)
{
    instant = next_piece(&text, '\f');
    range = text;
    answer_http_with(answer);
    return (erg_prom){.address = {.host = "localhost", .port = ERG_PROM_PORT}};
}

static bool run_cluster(char *text, size_t length)
{
    (void)length;
    erg_prom prom = prometheus_with(text);
    erg_buffer why = {0}, out = {0};
    erg_cluster *cluster = erg__cluster_read(&prom, &why);
    bool fine = cluster != NULL;
    if (fine) {
        erg__put_cluster_json(&out, cluster);
        check_json(&out);
        erg_sheet sheet = {.out = &out, .look = &(erg_look){0}, .width = 100};
        erg__put_cluster_table(&sheet, cluster);
        erg__sheet_free(&sheet);
        check_printable(&out);
        erg__cluster_free(cluster);
    }
    erg__prom_free(&prom);
    return check_outcome(fine, &why);
}

static bool run_report(char *text, size_t length)
{
    erg_prom prom = prometheus_with(text);
    erg_buffer why = {0};
    erg_report report = {.query = {.by = length % 2 ? ERG_BY_USER : ERG_BY_GPU,
                                   .has_since = true,
                                   .since_s = NOW_S - 600,
                                   .now_ms = NOW_S * 1000,
                                   .zone.kind = ERG_ZONE_FIXED,
                                   .wants_bins = length % 3 == 0}};
    bool made = check_outcome(erg__cluster_report(&prom, &report, &why), &why);
    if (made)
        check_report(&report);
    made = made && report.stretch_count > 0;
    erg__report_free(&report);
    erg__prom_free(&prom);
    return made;
}

/* Matchers go into a query, so nothing in them may close its braces. */
static bool run_matchers(char *text, size_t length)
{
    (void)length;
    erg_prom prom = {0}, again = {0};
    erg_buffer why = {0};
    bool fine = erg__prom_match(&prom, text, &why);
    char quote = 0;
    for (const char *at = prom.matchers.data; fine && *at; at++) {
        CHECK(quote || !strchr("{}()[]#`", *at));
        if (quote && *at == '\\')
            at++;
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = (char)(quote ? 0 : *at);
    }
    CHECK(!quote && (!fine || erg__prom_match(&again, prom.matchers.data, &why)));
    CHECK(!fine || strcmp(again.matchers.data, prom.matchers.data) == 0);
    erg__prom_free(&prom);
    erg__prom_free(&again);
    return check_outcome(fine, &why);
}

#define BEGIN "{\"status\":\"success\",\"warnings\":[\"partial\"],\"data\":{\"result\":[\n"
#define END "{\"metric\":{\"__name__\":\"up\"," TARGET "},\"value\":[1,\"1\"]}]}}"
#define TARGET "\"instance\":\"a:5050\",\"job\":\"ergtop\""
#define SERIES(name, labels, value) \
    "{\"metric\":{\"__name__\":\"" name "\"," labels TARGET "},\"value\":[1,\"" value "\"]},\n"
#define LABEL(name, value) "\"" name "\":\"" value "\","
#define GPU LABEL("gpu", "0")
#define SINCE LABEL("since", "1772373300.5")
#define PART(name) LABEL("device", "gpu0") LABEL("part", name) SINCE

/* clang-format off */
const fuzz_target prometheus_targets[] = {
    {"cluster", run_cluster, SEEDS(SEED(
        BEGIN
        SERIES("scrape_age", "", "4.5")
        SERIES("ergtop_host_info", LABEL("host", "node7"), "1")
        SERIES("ergtop_watched_seconds_total", SINCE, "400")
        SERIES("ergtop_gpu_info", GPU LABEL("name", "H100") LABEL("uuid", "GPU-a"), "1")
        SERIES("ergtop_gpu_state", GPU LABEL("state", "ok"), "1")
        SERIES("ergtop_gpu_activity", GPU LABEL("activity", "held"), "1")
        SERIES("gpu_held", GPU, "3600")
        SERIES("ergtop_gpu_utilization_ratio", GPU, "0.97")
        SERIES("ergtop_gpu_memory_used_bytes", GPU, "1024")
        SERIES("ergtop_gpu_memory_total_bytes", GPU, "8192")
        SERIES("ergtop_gpu_power_watts", GPU, "640.5")
        SERIES("tenant_memory", GPU LABEL("user", "ana"), "512")
        SERIES("tenant_power", GPU LABEL("user", "ana"), "600")
        END)),
     .brief_runs = 400},
    {"cluster_report", run_report, SEEDS(SEED(
        BEGIN
        SERIES("ergtop_host_info", LABEL("host", "<node7>"), "1")
        SERIES("ergtop_watched_seconds_total", SINCE, "400")
        SERIES("ergtop_gpu_info", GPU LABEL("name", "H100") LABEL("uuid", "GPU-a"), "1")
        SERIES("ergtop_device_energy_joules_total", PART("process"), "90000")
        SERIES("ergtop_device_energy_joules_total", PART("idle"), "20000")
        SERIES("ergtop_user_energy_joules_total", LABEL("user", "ana") SINCE, "90000")
        END "\f" BEGIN
        "{\"metric\":{},\"values\":[[1772373360,\"1\"],[1772373420,\"1\"],[1772373720,\"1\"]]}]}}")),
     .brief_runs = 200},
    {"matchers", run_matchers,
     SEEDS(SEED("rack=a"), SEED("{ job != 'a\\'b', instance=~\"node[1-4]:.*\" ,z!~x\\y}")),
     .brief_runs = 6000},
    {0},
};
/* clang-format on */
