/* What users set: flags, the config file, and the options of the C API. */
#include "api/select_options.h"
#include "cli/config.h"
#include "cli/select.h"
#include "cli/serve.h"
#include "cli/token.h"
#include "cli/viewing.h"
#include "core/cells.h"
#include "core/text.h"
#include "fuzz.h"

#include <stdlib.h>

static void check_monitor(const erg_monitor_options *options)
{
    CHECK(options->interval_ns >= ERG_NS_PER_S / 10 && options->sample_ns >= 0);
    CHECK(is_real_within(options->idle_power_w, 0, 1e4));
}

/* The flags of the plain command, after those that a file gives if there is one. */
static bool check_viewing(char **words, const char *config)
{
    erg_group_flags sampling = {0};
    erg_viewing viewing = {0};
    erg_monitor_options options = {0};
    const erg_flag_group groups[] = {
        erg__screen_group(viewing.screen_flags.given), erg__sampling_group(&sampling),
        erg__look_group(&viewing.look_flags), erg__output_group(&viewing.output_flags),
        erg__filter_group(&viewing.filter_flags)};
    erg_buffer why = {0};
    char **rest;
    bool fine = erg__flags_parse(groups, ERG_LENGTH(groups), words, NULL, &rest, &why) &&
                (!config || erg__config_apply(config, groups, ERG_LENGTH(groups), &why)) &&
                erg__sampling_read(&sampling, &options, &why) && erg__viewing_read(&viewing, &why);
    if (fine) {
        const int *levels = viewing.screen.look.util_thresholds;
        check_monitor(&options);
        CHECK(viewing.output.count > 0 && levels[0] <= levels[1] && levels[1] <= 100);
    }
    erg__filter_free(&viewing.filter);
    erg__monitor_options_free(&options);
    return check_outcome(fine, &why);
}

static bool check_serve(char **words)
{
    erg_serve serve = {0};
    const erg_flag_group groups[] = {
        erg__server_group(&serve.server_flags), erg__metrics_group(&serve.metrics_flags),
        erg__serve_record_group(&serve.record_flags), erg__recording_group(&serve.file_flags)};
    erg_buffer why = {0};
    char **rest;
    bool fine = erg__flags_parse(groups, ERG_LENGTH(groups), words, NULL, &rest, &why) &&
                erg__serve_read(&serve, &why);
    CHECK(!fine || (*serve.address.host && serve.server.max_connections > 1));
    for (int i = 0; fine && i < ERG_RETENTION_COUNT; i++)
        CHECK(serve.recording.limits.of[i] >= 0);
    erg__buffer_free(&serve.token);
    erg__monitor_options_free(&serve.monitor);
    return check_outcome(fine, &why);
}

static bool check_select(char **words)
{
    erg_selection selection = {0};
    bool fine = erg__selection_read(&selection, words, &(int){0});
    CHECK(!fine || selection.criteria.min_count <= selection.criteria.max_count);
    CHECK(!fine || (selection.patience_ns > 0 && selection.reserve_ns >= 0));
    erg__selection_free(&selection);
    return check_said(fine);
}

static bool run_flags(char *text, size_t length)
{
    char *words[MOST_WORDS];
    split_words(text, length, words);
    erg_slice command = erg__slice(words[0]);
    return erg__slice_is(command, "serve")    ? check_serve(words + 1)
           : erg__slice_is(command, "select") ? check_select(words + 1)
                                              : check_viewing(words, NULL);
}

static bool run_config(char *bytes, size_t length)
{
    keep_paths_here(bytes, length);
    write_file("config", bytes, length);
    return check_viewing((char *[]){NULL}, "config");
}

/* nvitop's variables never stop the program; one that makes no sense is remarked on. */
static bool run_variables(char *text, size_t length)
{
    (void)length;
    static const char *const names[] = {"NVITOP_MONITOR_MODE", "NVITOP_GPU_UTILIZATION_THRESHOLDS"};
    erg_buffer variables[ERG_LENGTH(names)] = {0};
    for (size_t i = 0; i < ERG_LENGTH(names); i++) {
        erg__put_format(&variables[i], "%s=%s", names[i], text);
        putenv(variables[i].data); /* setenv would keep every value */
    }
    CHECK(check_viewing((char *[]){NULL}, NULL));
    bool has_layout = erg__mode_has("compact");
    for (size_t i = 0; i < ERG_LENGTH(names); i++) {
        unsetenv(names[i]);
        erg__buffer_free(&variables[i]);
    }
    return check_said(true) && has_layout;
}

static bool run_token(char *bytes, size_t length)
{
    erg_buffer token = {0}, why = {0};
    write_file("token", bytes, length);
    char path[] = "token";
    erg_given flag = {"--token-file", (char *[]){path}, .count = 1};
    bool fine = erg__read_token(&flag, &token, &why);
    /* It goes into a header. */
    CHECK(!fine || (token.length > 0 && !strpbrk(token.data, " \r\n")));
    erg_buffer text = {0};
    CHECK(!fine || (erg__put_decoded(&text, bytes, length) && strstr(text.data, token.data)));
    erg__buffer_free(&text);
    check_printable(&token);
    return check_outcome(fine, &why);
}

static bool run_select_options(char *text, size_t length)
{
    char *words[MOST_WORDS];
    split_words(text, length, words);
    erg_select_options *options = calloc(1, sizeof *options);
    erg_buffer why = {0};
    CHECK(options);
    bool fine = erg__select_options(options, (const char *const *)words, &why);
    if (fine)
        check_monitor(&options->monitor);
    CHECK(!fine || options->criteria.min_count <= options->criteria.max_count);
    for (size_t i = 0; fine && i < options->among_count; i++)
        CHECK(options->among[i].gpu >= 0 && options->among[i].instance >= -1);
    erg__select_options_free(options);
    free(options);
    return check_outcome(fine, &why);
}

const fuzz_target setting_targets[] = {
    {"flags", run_flags,
     SEEDS(SEED("-1cU\n--only\n0\n2\n--pid=4812\n-u\nana\n--interval\n0.5\n--no-light"),
           SEED("--csv\n--table\ngpus\n--fields\nname,power_w\n--count\n3\n--price\n0.30 EUR"),
           SEED("--monitor\nfull\n--gpu-util-th\n10\n75\n--idle-power=60\n--pcm\nnode7:9738"),
           SEED("serve\n--listen\n[::1]:0\n--record\na.db\n--keep\n90d\n--max-size=500MB\n"
                "--expire\n60\n--metrics\nboth\n--fields\n+pcie_tx_bytes_per_s"),
           SEED("select\n-n2\n-f\n20GiB\n--tol\n10\n--wait\n1.5\n--reserve=30\n--\npython")),
     .brief_runs = 1500},
    {"config", run_config,
     SEEDS(SEED("[ergtop]\n# mine\ninterval = 2 ; s\nMonitor: Compact\ngpu_util_thresh = [10, 75]\n"
                "--light\nascii = off\nprice = \u201c0.30 EUR\u201d\nsysfs = '.'\n"),
           SEED("\xef\xbb\xbf"
                "idle-power\u00a0= 60\r\n\r\ncarbon 380\r\n"),
           SEED("\xff\xfel\0i\0g\0h\0t\0\n\0")),
     .brief_runs = 1000},
    {"variables", run_variables, SEEDS(SEED("10, 75,compact"), SEED("Light, compact ,readonly")),
     .brief_runs = 1000},
    {"token", run_token, SEEDS(SEED("\xef\xbb\xbf s3cret\r\n")), .brief_runs = 500},
    {"select_options", run_select_options,
     SEEDS(SEED("min-count=1\nmax-count=2\nmin-free-memory=20GiB\namong=0,2,3:1\nvendor=amd\n"
                "inherit=0,1\naccount-as-free=ana\ninterval=0.5\nreserve")),
     .brief_runs = 2000},
    {0},
};
