/* The public functions on monitors. */
#include "monitor/monitor.h"

#include "core/text.h"

#include <string.h>

const char *erg_version(void)
{
    return ERG_VERSION;
}

static bool apply(erg_monitor_options *options, const char *option, erg_buffer *why)
{
    const char *equals = strchr(option, '=');
    char name[64];
    size_t length = equals ? (size_t)(equals - option) : strlen(option);
    erg__copy_text(name, length < sizeof name ? length + 1 : sizeof name, option);

    erg__buffer_clear(why);
    erg__put_char(why, '\'');
    erg__put_visible(why, name, false);
    erg__put(why, "' ");
    return erg__monitor_option(options, name, equals ? equals + 1 : NULL, why);
}

erg_monitor *erg_monitor_open(const char *const *options, char *why, size_t why_size)
{
    erg_monitor_options chosen;
    erg__monitor_options_init(&chosen);
    erg_buffer message = {0};
    bool sound = true;
    for (; sound && options && *options; options++)
        sound = apply(&chosen, *options, &message);

    erg_feed *feed = NULL;
    if (sound) {
        erg__buffer_clear(&message);
        feed = erg__monitor_open(&chosen, &message);
    }
    if (why)
        erg__copy_text(why, why_size, erg__buffer_text(&message));
    erg__buffer_free(&message);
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

void erg_monitor_close(erg_monitor *monitor)
{
    erg_feed *feed = (erg_feed *)monitor;
    if (feed)
        feed->close(feed);
}
