#include "energy/gauge.h"

#include <string.h>

/* A gauge is a sensor, a metric of the frame, or the one where a source lacks the other. */
static const struct {
    const char *key;
    unsigned sensor;
    const char *metric;
} gauges[] = {
    {"energy_counter_j", ERG_SENSE_COUNTER, NULL},
    {"instant_power_w", ERG_SENSE_POWER, NULL},
    {"average_power_w", ERG_SENSE_AVERAGE_POWER, "power_w"},
    {"memory_power_w", ERG_SENSE_MEMORY_POWER, NULL},
    {"power_w", 0, "power_w"},
    {"temperature_c", 0, "temperature_c"},
    {"power_limit_w", 0, "power_limit_w"},
    {"power_limit_set_w", 0, "power_limit_set_w"},
    {"power_limit_min_w", 0, "power_limit_min_w"},
    {"power_limit_max_w", 0, "power_limit_max_w"},
    {"persistence_mode", 0, "persistence_mode"},
    {"memory_used_bytes", 0, "memory_used_bytes"},
    {"memory_free_bytes", 0, "memory_free_bytes"},
    {"memory_reserved_bytes", 0, "memory_reserved_bytes"},
    {"util_percent", 0, "util_percent"},
    {"memory_util_percent", 0, "memory_util_percent"},
    {"encoder_percent", 0, "encoder_percent"},
    {"decoder_percent", 0, "decoder_percent"},
    {"fan_percent", 0, "fan_percent"},
    {"graphics_clock_mhz", 0, "graphics_clock_mhz"},
    {"sm_clock_mhz", 0, "sm_clock_mhz"},
    {"memory_clock_mhz", 0, "memory_clock_mhz"},
    {"video_clock_mhz", 0, "video_clock_mhz"},
};
_Static_assert(ERG_LENGTH(gauges) == ERG_GAUGE_COUNT, "the count is the table's");
_Static_assert(ERG_GAUGE_COUNT <= 32, "a set of them is an unsigned");

int erg__gauge_named(const char *key)
{
    for (int gauge = 0; key && gauge < ERG_GAUGE_COUNT; gauge++)
        if (strcmp(gauges[gauge].key, key) == 0)
            return gauge;
    return -1;
}

/* Nothing that is switched on draws no power. Cards without a memory sensor report that. */
static erg_value unless_zero(erg_value watts, erg_status reason)
{
    return erg__known(watts) && watts.real <= 0 ? erg__missing(reason) : watts;
}

static erg_value sensed(const erg_sensors *sensors, unsigned sensor)
{
    switch (sensor) {
    case ERG_SENSE_COUNTER:
        return (erg_value){sensors->counter, .real = (double)sensors->count_uj / 1e6};
    case ERG_SENSE_POWER:
        return unless_zero(sensors->power_w, ERG_FAILED);
    case ERG_SENSE_AVERAGE_POWER:
        return unless_zero(sensors->average_w, ERG_FAILED);
    default:
        return unless_zero(sensors->memory_w, ERG_UNSUPPORTED);
    }
}

static erg_value read_metric(erg_gpus *gpus, size_t index, const char *key)
{
    int id = erg__metric_named(ERG_GPUS, key);
    erg_value value = id < 0 ? erg__missing(ERG_UNREAD) : erg__gpus_read_one(gpus, index, id);
    return erg__known(value) ? erg__real(erg__as_real(erg__metric(ERG_GPUS, id), value)) : value;
}

erg_value erg__gauge_read(erg_gpus *gpus, size_t index, int gauge)
{
    erg_sensors sensors = {0};
    erg_value value = {0};
    if (gauges[gauge].sensor) {
        erg__gpus_sense(gpus, index, gauges[gauge].sensor, &sensors);
        value = sensed(&sensors, gauges[gauge].sensor);
    }
    if (value.status == ERG_UNREAD && gauges[gauge].metric)
        value = read_metric(gpus, index, gauges[gauge].metric);
    if (strcmp(gauges[gauge].key, "power_w") == 0)
        value = unless_zero(value, ERG_FAILED);
    if (erg__known(value) || erg__is_reason(value.status))
        return value;
    /* A source that cannot reach its GPU says why in the counter's status. */
    return erg__missing(erg__is_reason(sensors.counter) ? sensors.counter : ERG_UNSUPPORTED);
}
