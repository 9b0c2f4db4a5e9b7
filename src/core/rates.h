/* What a kilowatt-hour costs or emits, over time. No rate is ever assumed: where the user gave
 * none, there is none. Rates never change once made, so any thread may read them. */
#ifndef ERG_CORE_RATES_H
#define ERG_CORE_RATES_H

#include "core/times.h"

#include <stdatomic.h>

#define ERG_J_PER_KWH 3.6e6

typedef enum { ERG_PRICE, ERG_CARBON, ERG_RATE_KINDS } erg_rate_kind;

typedef struct {
    int64_t from_s, to_s; /* Unix times, or in a daily tariff seconds since midnight */
    double rate;          /* whole units of a currency, or grams, per kWh */
} erg_rate_span;

typedef struct {
    atomic_uint references;
    erg_rate_kind kind;
    char currency[16]; /* as the user named it, or empty */
    bool daily;
    erg_zone zone; /* of a daily tariff, and for messages */
    size_t count;
    erg_rate_span spans[]; /* in order, without overlap */
} erg_rates;

/* Whether the text is meant as one rate, such as "0.30" or "28 ct/kWh", and not as a file. */
bool erg__is_one_rate(const char *text);

/* The second reads a CSV file's bytes, which a zero must follow. On a mistake they return NULL, and
 * append the cause and the cure to `why`, from "line N: " on where one line is at fault. */
erg_rates *erg__rates_of_number(erg_rate_kind kind, const char *text, erg_buffer *why);
erg_rates *erg__rates_of_file(erg_rate_kind kind, const char *bytes, size_t length,
                              erg_local_offset local, erg_buffer *why);

/* Both accept NULL. */
erg_rates *erg__rates_retain(erg_rates *rates);
void erg__rates_release(erg_rates *rates);

/* The mean rate between two times on the wall clock; if they are equal, the rate in force. Where
 * any moment has none it is unsupported, and *lacking_ns is the first such. */
erg_value erg__rates_mean(const erg_rates *rates, int64_t from_ns, int64_t to_ns,
                          int64_t *lacking_ns);

/* The first Unix time after `from_s` at which the rate changes, ends or begins; at most `to_s`. */
int64_t erg__rates_change_s(const erg_rates *rates, int64_t from_s, int64_t to_s);

/* "the file gives no price for 2026-03-01 14:00 UTC: its rows end at ..." */
void erg__put_lacking_rate(erg_buffer *out, const erg_rates *rates, int64_t lacking_ns);

#endif
