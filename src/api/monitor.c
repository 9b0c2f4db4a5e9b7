/* The public functions on monitors. */
#include "monitor/monitor.h"

#include "core/arithmetic.h"
#include "core/option.h"

#define ANY_AGE_S 1e9

const char *erg_version(void)
{
    return ERG_VERSION;
}

erg_monitor *erg_monitor_open(const char *const *options, char *why, size_t why_size)
{
    erg_monitor_options chosen;
    erg__monitor_options_init(&chosen);
    erg_buffer message = {0};
    bool sound = true;
    for (; sound && options && *options; options++) {
        erg_option option = erg__option_split(*options);
        erg__option_blame(option.name, &message);
        sound = erg__monitor_option(&chosen, option.name, option.value, &message);
    }

    erg_feed *feed = NULL;
    if (sound) {
        erg__buffer_clear(&message);
        feed = erg__monitor_open(&chosen, &message);
    }
    erg__hand_over(&message, why, why_size);
    erg__monitor_options_free(&chosen);
    return (erg_monitor *)feed;
}

erg_status erg_monitor_next(erg_monitor *monitor, uint64_t after, int timeout_ms,
                            const erg_frame **frame)
{
    erg_feed *feed = (erg_feed *)monitor;
    if (frame)
        *frame = NULL;
    return feed && frame ? feed->next(feed, after, timeout_ms, frame) : ERG_INVALID;
}

erg_status erg_monitor_sample(erg_monitor *monitor, double max_age_s, const char *fields,
                              int timeout_ms, const erg_frame **frame, char *why, size_t why_size)
{
    erg_fields more = {0};
    erg_buffer message = {0};
    erg_status status = ERG_INVALID;
    if (frame)
        *frame = NULL;
    if (!monitor || !frame)
        erg__put(&message, "there is no monitor, or no place for the frame");
    else if (!(max_age_s >= 0))
        erg__put(&message, "a frame's age is seconds from 0 up");
    else if (!fields || erg__fields_parse(&more, fields, -1, &message))
        status = erg__monitor_sample((erg_feed *)monitor,
                                     (int64_t)(erg__smaller(max_age_s, ANY_AGE_S) * 1e9), &more,
                                     timeout_ms, frame);
    erg__hand_over(&message, why, why_size);
    return status;
}

void erg_monitor_close(erg_monitor *monitor)
{
    erg_feed *feed = (erg_feed *)monitor;
    if (feed)
        feed->close(feed);
}
