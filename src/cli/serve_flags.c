#include "cli/serve.h"
#include "cli/token.h"
#include "core/parse.h"
#include "core/slice.h"
#include "core/times.h"

#include <stdio.h>

#define DEFAULT_HOST "127.0.0.1"
enum { DEFAULT_PORT = 5050 };

enum { LISTEN, TOKEN_FILE, ALLOW_HOST, ARGUMENTS, MAX_CONNECTIONS, IDLE_TIMEOUT, SERVER_COUNT };

static const erg_flag server_flags[SERVER_COUNT] = {
    [LISTEN] = {{"--listen"},
                ERG_TAKES_ONE,
                "ADDRESS",
                .help = "HOST:PORT (default 127.0.0.1:5050); [::]:5050 is\n"
                        "every interface, and port 0 any free one"},
    [TOKEN_FILE] = ERG_TOKEN_FLAG,
    [ALLOW_HOST] = {{"--allow-host"},
                    ERG_TAKES_ONE_OR_MORE,
                    "NAME",
                    .help = "on loopback, answer under these host names too"},
    [ARGUMENTS] = {{"--arguments"}, .help = "serve whole command lines, not just programs' names"},
    [MAX_CONNECTIONS] = {{"--max-connections"},
                         ERG_TAKES_ONE,
                         "N",
                         .help = "at once, half of them streams (default 128)"},
    [IDLE_TIMEOUT] = {{"--idle-timeout"},
                      ERG_TAKES_ONE,
                      "S",
                      .help = "seconds after which a silent client is dropped\n(default 30)"},
};

enum { METRICS, FIELDS, EXPIRE, HOSTNAME, METRICS_COUNT };

static const erg_flag metrics_flags[METRICS_COUNT] = {
    [METRICS] = {{"--metrics"},
                 ERG_TAKES_ONE,
                 "ergtop|nvitop|both",
                 .help = "our own names (default), or nvitop-exporter's"},
    [FIELDS] = {{"--fields"},
                ERG_TAKES_ONE,
                "KEYS",
                .help = "read and export these slow keys too, such as\npcie_tx_bytes_per_s"},
    [EXPIRE] = {{"--expire"},
                ERG_TAKES_ONE,
                "S",
                .help = "seconds for which a user's or job's counters stay\n"
                        "after their last process (default 3600)"},
    [HOSTNAME] = {{"--hostname"},
                  ERG_TAKES_ONE,
                  "NAME",
                  .help = "the label `hostname` of nvitop-exporter's metrics"},
};

enum { RECORD, RECORD_INTERVAL, RECORD_COUNT };

static const erg_flag record_flags[RECORD_COUNT] = {
    [RECORD] = {{"--record"},
                ERG_TAKES_ONE,
                "FILE",
                .help = "record to FILE too, as `ergtop record`"},
    [RECORD_INTERVAL] = {{"--record-interval"},
                         ERG_TAKES_ONE,
                         "S",
                         .help = "seconds between recorded frames (default 10)"},
};

erg_flag_group erg__serve_record_group(erg_group_flags *flags)
{
    return (erg_flag_group){"Recording", record_flags, RECORD_COUNT, flags->given};
}

erg_flag_group erg__server_group(erg_group_flags *flags)
{
    return (erg_flag_group){"The server", server_flags, SERVER_COUNT, flags->given};
}

erg_flag_group erg__metrics_group(erg_group_flags *flags)
{
    return (erg_flag_group){"Metrics", metrics_flags, METRICS_COUNT, flags->given};
}

/* ":5050" is refused: to some programs it means every interface, and to others loopback. */
static bool parse_address(const char *text, erg_serve *serve)
{
    char whole[sizeof serve->address.host];
    const char *host = erg__slice_is_of(erg__slice(text), ERG_DIGITS) ? DEFAULT_HOST ":" : "";
    if (strpbrk(text, "/@") ||
        snprintf(whole, sizeof whole, "%s%s", host, text) >= (int)sizeof whole)
        return false;
    /* No client can ask for port 0. */
    erg_slice rest = erg__slice(whole);
    bool any_port = erg__slice_trim(&rest, ":0");
    whole[rest.length] = '\0';
    return erg__parse_address(whole, any_port ? 0 : DEFAULT_PORT, &serve->address) &&
           !(any_port && serve->address.has_port);
}

static bool read_address(const erg_given *flag, erg_serve *serve, erg_buffer *why)
{
    const char *text = flag->name ? flag->values[0] : DEFAULT_HOST;
    return parse_address(text, serve) ||
           erg__flag_refuse(flag, "HOST:PORT, such as 127.0.0.1:5050, 0.0.0.0:5050 or [::1]:5050",
                            text, why);
}

static bool read_count(const erg_given *flag, unsigned least, unsigned most, unsigned *count,
                       erg_buffer *why)
{
    uint64_t number = *count;
    char wanted[64];
    snprintf(wanted, sizeof wanted, "a whole number from %u to %u", least, most);
    if (flag->name &&
        (!erg__parse_unsigned(flag->values[0], &number) || number < least || number > most))
        return erg__flag_refuse(flag, wanted, flag->values[0], why);
    *count = (unsigned)number;
    return true;
}

static bool read_sets(const erg_given *given, erg_server_options *options, erg_buffer *why)
{
    const char *word = given[METRICS].name ? given[METRICS].values[0] : "ergtop";
    bool both = strcmp(word, "both") == 0;
    options->ergtop_metrics = both || strcmp(word, "ergtop") == 0;
    options->nvitop_metrics = both || strcmp(word, "nvitop") == 0;
    if (!options->ergtop_metrics && !options->nvitop_metrics)
        return erg__flag_refuse(&given[METRICS], "ergtop, nvitop or both", word, why);
    options->hostname = given[HOSTNAME].name ? given[HOSTNAME].values[0] : NULL;
    if (options->hostname && !options->nvitop_metrics) {
        erg__put(why, "--hostname needs --metrics nvitop or both");
        return false;
    }
    return true;
}

static bool read_fields(const erg_given *flag, erg_fields *fields, erg_buffer *why)
{
    erg__put(why, "--fields: ");
    if (flag->name && !erg__fields_parse(fields, flag->values[0], -1, why))
        return false;
    erg__buffer_clear(why);
    return true;
}

static bool read_recording(erg_serve *serve, erg_buffer *why)
{
    const erg_given *given = serve->record_flags.given, *interval = &given[RECORD_INTERVAL];
    const erg_given *stray = interval;
    for (size_t i = 0; i < ERG_GROUP_SIZE && !stray->name; i++)
        stray = &serve->file_flags.given[i];
    if (!given[RECORD].name && stray->name) {
        erg__put_format(why, "%s needs --record FILE", stray->name);
        return false;
    }
    double interval_s = 0;
    if (interval->name && (!erg__parse_decimal(interval->values[0], &interval_s) ||
                           interval_s < 0.1 || interval_s > ERG_DAY_S))
        return erg__flag_refuse(interval, "seconds from 0.1 to 86400", interval->values[0], why);
    if (!erg__recording_read(&serve->file_flags, &serve->recording, why))
        return false;
    serve->record_path = given[RECORD].name ? given[RECORD].values[0] : NULL;
    serve->recording.interval_ns = (int64_t)(interval_s * 1e9);
    serve->recording.simulated = serve->monitor.demo;
    return true;
}

bool erg__serve_read(erg_serve *serve, erg_buffer *why)
{
    const erg_given *given = serve->server_flags.given, *metrics = serve->metrics_flags.given;
    erg_server_options *options = &serve->server;
    *options = (erg_server_options){.host = serve->address.host,
                                    .allowed_hosts = given[ALLOW_HOST].values,
                                    .allowed_host_count = given[ALLOW_HOST].count,
                                    .max_connections = 128,
                                    .idle_s = 30,
                                    .with_arguments = given[ARGUMENTS].name != NULL,
                                    .expiry_s = 3600};
    if (!erg__sampling_read(&serve->sampling_flags, &serve->monitor, why) ||
        !read_recording(serve, why) || !read_address(&given[LISTEN], serve, why) ||
        !erg__read_token(&given[TOKEN_FILE], &serve->token, why) ||
        !read_count(&given[MAX_CONNECTIONS], 2, 1000, &options->max_connections, why) ||
        !read_count(&given[IDLE_TIMEOUT], 1, ERG_DAY_S, &options->idle_s, why) ||
        !read_count(&metrics[EXPIRE], 1, 366 * ERG_DAY_S, &options->expiry_s, why) ||
        !read_sets(metrics, options, why) || !read_fields(&metrics[FIELDS], &options->fields, why))
        return false;
    options->token = serve->token.length > 0 ? serve->token.data : NULL;
    erg__server_fields(options);
    serve->monitor.fields = options->fields;
    return true;
}
