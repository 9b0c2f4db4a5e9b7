#include "cli/group_prometheus.h"

#include "cli/token.h"
#include "core/parse.h"
#include "core/times.h"

enum { PROMETHEUS, MATCH, TOKEN_FILE, TIMEOUT, FLAG_COUNT };

/* clang-format off */
static const erg_flag table[FLAG_COUNT] = {
    [PROMETHEUS] = {{"--prometheus"}, ERG_TAKES_ONE, "URL", .help = "the Prometheus that scrapes `ergtop serve`"},
    [MATCH]      = {{"--match"}, ERG_TAKES_ONE, "LABELS", .help = "only targets with these labels, such as rack=a or\n'job=\"gpus\",instance=~\"node[1-4]:.*\"'"},
    [TOKEN_FILE] = {{"--token-file"}, ERG_TAKES_ONE, "FILE", .help = "Prometheus's bearer token is in FILE"},
    [TIMEOUT]    = {{"--timeout"}, ERG_TAKES_ONE, "S", .help = "give up on a query after this many seconds"},
};
/* clang-format on */

erg_flag_group erg__prometheus_group(erg_group_flags *flags)
{
    return (erg_flag_group){"Prometheus", table, FLAG_COUNT, flags->given};
}

bool erg__read_wait_ms(const erg_given *flag, int *ms, erg_buffer *why)
{
    double seconds;
    if (!flag->name || flag->place)
        return true;
    if (!erg__parse_decimal(flag->values[0], &seconds) || seconds < 0.1 || seconds > ERG_DAY_S)
        return erg__flag_refuse(flag, "seconds from 0.1 to 86400", flag->values[0], why);
    *ms = (int)(seconds * 1000);
    return true;
}

/* It is not quoted, as nobody can tell which part of a wrong one is the password. */
static bool read_address(const char *text, erg_address *address, erg_buffer *why)
{
    if (erg__parse_address(text, ERG_PROM_PORT, address))
        return true;
    erg__put(why, "--prometheus must be like http[s]://[USER:PASSWORD@]HOST[:PORT][/PATH], "
                  "with %2F for a / in the password and %25 for a %");
    return false;
}

static bool read_match(const erg_given *flag, erg_prom *prom, erg_buffer *why)
{
    if (!flag->name)
        return true;
    erg__put(why, "--match ");
    if (!erg__prom_match(prom, flag->values[0], why))
        return false;
    erg__buffer_clear(why);
    return true;
}

bool erg__prometheus_read(const erg_group_flags *flags, int timeout_s, erg_prom *prom,
                          erg_buffer *why)
{
    const erg_given *given = flags->given;
    for (int id = MATCH; id < FLAG_COUNT && !given[PROMETHEUS].name; id++) {
        if (given[id].name) {
            erg__put_format(why, "%s is for --prometheus", given[id].name);
            return false;
        }
    }
    prom->timeout_ms = timeout_s * 1000;

    /* $ERGTOP_TOKEN is the nodes' secret, and not for Prometheus to see. */
    return !given[PROMETHEUS].name ||
           (read_address(given[PROMETHEUS].values[0], &prom->address, why) &&
            read_match(&given[MATCH], prom, why) &&
            erg__read_wait_ms(&given[TIMEOUT], &prom->timeout_ms, why) &&
            (!given[TOKEN_FILE].name || erg__read_token(&given[TOKEN_FILE], &prom->token, why)));
}
