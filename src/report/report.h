/* Who used what in a period. The report asks a source for sums, and knows nothing of where they
 * are kept; the writers read only the report. */
#ifndef ERG_REPORT_REPORT_H
#define ERG_REPORT_REPORT_H

#include "core/rates.h"
#include "report/usage.h"

/* Zeroed is "nothing known". */
typedef struct {
    erg_value amounts[ERG_USE_AMOUNTS];
    erg_value charges[ERG_RATE_KINDS]; /* money and grams */
} erg_sums;

void erg__add_sums(erg_sums *sums, const erg_sums *more);

/* Of GPUs, packages and memory together, as far as it is known. */
erg_value erg__energy_j(const erg_value amounts[ERG_USE_AMOUNTS]);

/* ---- What a source gives ---- */

/* Why a stretch began, and so what the time before it lacks. */
typedef enum {
    ERG_BREAK_NONE,      /* it goes on from another */
    ERG_BREAK_START,     /* nothing was recording */
    ERG_BREAK_CLOCK,     /* the wall clock stepped, or the machine slept */
    ERG_BREAK_LATE,      /* no frames came; the energy of that time is booked at its end */
    ERG_BREAK_UNSCRAPED, /* servers ran, but Prometheus has nothing of them; likewise */
    ERG_BREAK_COUNT
} erg_break;

extern const char *const erg__break_names[ERG_BREAK_COUNT];

/* Time that was watched without a break, under the same conditions. Stretches may overlap. */
typedef struct {
    int64_t from_ms, to_ms;
    erg_break after;
    int devices; /* GPUs and CPU packages */
    bool simulated, has_rate[ERG_RATE_KINDS];
    char currency[16], host[72];
} erg_stretch;

/* How a device's energy was measured; zero where an account does not say. */
enum {
    ERG_METHOD_INTEGRATED = 1,   /* from power readings */
    ERG_METHOD_WHOLE_HOST = 2,   /* a package under WSL */
    ERG_METHOD_WITH_CPU = 4,     /* a GPU whose figure includes the CPU's */
    ERG_METHOD_IN_PACKAGES = 8,  /* likewise, and counted as part of the packages' */
    ERG_METHOD_WITH_OTHERS = 16, /* a GPU whose sensor has other parts of a chip behind it */
};

typedef struct {
    erg_part part;
    erg_device_kind kind;
    int device;
    erg_value key;           /* a process's, as erg__use_key gives it for the report's `by` */
    const char *name, *uuid; /* the device's, or NULL */
    unsigned methods;

    /* A cluster's counters tell whose a use was, or where, but not both. So it is booked twice. */
    bool lacks_key, lacks_device;
    const char *host; /* of a cluster's device: the key of an erg_report_host */
} erg_account_facts;

/* Sets the kind and the device from a name such as "gpu3". */
bool erg__read_device_name(const char *name, erg_account_facts *facts);

/* A node of a cluster. erg__key_of gives its name. */
typedef struct {
    double recorded_s;
} erg_report_host;

/* More than this many are given as a number. */
enum { ERG_NAMED_HOSTS = 4 };

typedef struct erg_report erg_report;
typedef struct erg_report_source erg_report_source;

/* A source's own state follows this in memory. Each returns false with a sentence in `why`. */
struct erg_report_source {
    int grain_s; /* it is asked only for multiples of this, which divides a quarter of an hour */

    /* Calls erg__report_add_stretch for all that it has; it may leave out what is not asked for. */
    bool (*list)(erg_report_source *source, erg_report *report, erg_buffer *why);

    /* Calls erg__report_book for what was used from one Unix time up to another. */
    bool (*read)(erg_report_source *source, erg_report *report, int64_t from_s, int64_t to_s,
                 erg_buffer *why);

    /* NULL, or for a source that reads a long period more cheaply than its parts: the same, but it
     * calls erg__report_charge. Where given rates change, only this is asked for each part. */
    bool (*read_energy)(erg_report_source *source, erg_report *report, int64_t from_s, int64_t to_s,
                        erg_buffer *why);
};

/* ---- The report ---- */

typedef struct {
    erg_value key; /* none, hidden, or a text of the report's */
    erg_sums sums;
    double *bins_j; /* its energy in each of the report's bins */
} erg_report_row;

typedef struct {
    erg_device_kind kind;
    int number;
    const char *host;          /* in a cluster */
    const erg_report_row *row; /* in a report by GPU */
    char name[96], uuid[96];
    bool was_replaced; /* it has had several uuids */
    unsigned methods;
    erg_sums parts[ERG_PART_COUNT];
} erg_report_device;

typedef struct {
    int64_t from_s, to_s;
    erg_sums parts[ERG_PART_COUNT];
} erg_report_bin;

typedef struct {
    int64_t from_ms, to_ms;
    erg_break cause;
} erg_gap;

typedef struct {
    const char *source;
    char message[400];
} erg_report_notice;

typedef struct {
    erg_by by;
    bool has_since, has_until; /* without either, the period is all that the source has */
    int64_t since_s, until_s, now_ms;
    erg_zone zone;
    bool wants_bins;

    /* Borrowed, or NULL. They replace the source's own, or as fallbacks stand in where it lacks
     * some. */
    const erg_rates *rates[ERG_RATE_KINDS];
    bool is_fallback[ERG_RATE_KINDS];
} erg_report_query;

typedef struct {
    erg_status status;      /* ok; none without any rate; unsupported where some energy had none */
    const erg_rates *given; /* NULL for those recorded */
    int64_t lacking_ns;     /* a moment without a rate; 0 if it is the currencies that differ */
} erg_pricing;

/* Set `query`, and zero the rest. */
struct erg_report {
    erg_report_query query;
    int64_t since_ms, until_ms; /* as they were rounded, or found */
    int64_t first_ms, last_ms;  /* of all that the source listed */
    double recorded_s, repeated_s, with_fewer_devices_s;
    double carried_in_s, carried_out_s; /* of hold-ups whose energy is booked across an end */
    bool simulated;
    bool is_cluster; /* its source adds the hosts, and its stretches name none */
    erg_keys hosts;  /* see erg__key_of */
    erg_pricing pricing[ERG_RATE_KINDS];
    char currency[16];

    erg_sums parts[ERG_PART_COUNT];
    erg_report_row **rows;       /* by energy, the most first; GPUs by index */
    erg_report_device **devices; /* GPUs, packages, memory, each by number */
    erg_report_bin *bins;
    const char *bin_name; /* "hour", "15 minutes" */
    erg_gap *gaps;
    erg_report_notice *notices;
    size_t row_count, device_count, bin_count, gap_count, notice_count;

    /* The rest is this folder's. */
    erg_stretch *stretches;
    size_t stretch_count, stretch_capacity, bin_capacity, gap_capacity, notice_capacity;
    erg_keys row_keys, device_keys;
    erg_buffer scratch;
    size_t bin;                      /* that is being read */
    erg_value rates[ERG_RATE_KINDS]; /* given, for what is being read */
    int64_t lacking_ns[ERG_RATE_KINDS];
    bool charges_later; /* at the given rates */
    bool failed;
};

/* False with a sentence in `why`. Free the report either way. */
bool erg__report_make(erg_report *report, erg_report_source *source, erg_buffer *why);
void erg__report_free(erg_report *report);

/* ---- For sources ---- */

void erg__report_add_stretch(erg_report *report, const erg_stretch *stretch);

/* NULL if memory has run out. */
erg_report_host *erg__report_add_host(erg_report *report, const char *name);
void erg__report_add_notice(erg_report *report, const char *source, const char *message);

/* Where an account's sums go. It lasts as long as the report, so a source may keep it. */
typedef struct {
    erg_part part;
    erg_report_row *row; /* NULL but for processes */
    erg_report_device *device;
} erg_report_account;

erg_report_account erg__report_account(erg_report *report, const erg_account_facts *facts);

/* The charges are those recorded, if any. */
void erg__report_book(erg_report *report, erg_report_account account, const erg_sums *sums);
void erg__report_charge(erg_report *report, erg_report_account account, erg_value energy_j);

#endif
