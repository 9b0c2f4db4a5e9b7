/* The live feed: samples this machine, or the demo, on its own threads. */
#ifndef ERG_MONITOR_MONITOR_H
#define ERG_MONITOR_MONITOR_H

#include "core/feed.h"
#include "core/rates.h"
#include "sources/source.h"

typedef struct {
    int64_t interval_ns, sample_ns;
    erg_fields fields;
    bool demo;
    erg_value idle_power_w;           /* of each GPU; where it is not known, it is learnt */
    erg_rates *rates[ERG_RATE_KINDS]; /* owned, or NULL; a monitor takes its own references */
    const char *sysfs, *host_proc; /* borrowed until the monitor is open; the second may be NULL */
    const char *pcm;               /* likewise: the address of a pcm-sensor-server, or NULL */

    /* The first frame does not wait for what only a slow helper can tell. For screens. */
    bool in_a_hurry;

    /* For screens. Among many processes each one's host memory may be a few seconds old, and of a
     * GPU at work only the fields are read that tell more. */
    bool frugal;

    /* Samples are taken only for erg__monitor_sample, and rates span at most the interval. */
    bool on_demand;

    /* These are never asked anything. Their rows hold only an index, for a filter to remove. */
    bool skip_gpu[ERG_MAX_GPUS];
} erg_monitor_options;

/* The defaults, and over them what the environment says. */
void erg__monitor_options_init(erg_monitor_options *options);
void erg__monitor_options_free(erg_monitor_options *options);

/* Sets one of the options that erg_monitor_open documents; `value` is NULL for a switch. On a
 * mistake it returns false, and `why` continues a sentence that began with the option's name. */
bool erg__monitor_option(erg_monitor_options *options, const char *name, const char *value,
                         erg_buffer *why);

/* Returns at once, or NULL with the cause in `why`. The first frame comes when the drivers have
 * started, which can take seconds, or when their time for it is up. */
erg_feed *erg__monitor_open(const erg_monitor_options *options, erg_buffer *why);

/* The same on a given machine, which the feed then owns, and given sources, ending in NULL. */
erg_feed *erg__monitor_open_on(erg_machine *machine, const erg_source *const *sources,
                               const erg_monitor_options *options, erg_buffer *why);

/* As erg_monitor_sample, on a feed from either of the above. */
erg_status erg__monitor_sample(erg_feed *feed, int64_t max_age_ns, const erg_fields *fields,
                               int timeout_ms, const erg_frame **frame);

/* erg__cpu_current_package on this machine, with the options of the environment. */
erg_value erg__current_cpu_package(const char **why);

#endif
