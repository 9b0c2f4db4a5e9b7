/* The formats of Windows's energy meters, and of its list of packages. All of it is pure. */
#ifndef ERG_SOURCES_CPU_METERS_H
#define ERG_SOURCES_CPU_METERS_H

#include "sources/cpu/sensor.h"

/* Meters may move as seldom as once a second. */
#define ERG_METER_STEP_NS (1500 * ERG_NS_PER_MS)

enum { ERG_EMI_MAX_CHANNELS = 64, ERG_EMI_NAME_BYTES = 48 };

/* EMI_CHANNEL_MEASUREMENT_DATA */
typedef struct {
    uint64_t energy_pwh, time_100ns;
} erg_emi_measurement;

/* The names of a device's channels, from EMI_METADATA_V1 or _V2. One that does not count in
 * picowatt-hours gets an empty name. Returns their number, or 0 if the record is not sound. */
size_t erg__emi_names(unsigned version, const void *metadata, size_t size,
                      char names[ERG_EMI_MAX_CHANNELS][ERG_EMI_NAME_BYTES]);

/* What is known of one device's clock. Zeroed is nothing. */
typedef struct {
    int64_t offset_ns, at_ns;
} erg_emi_clock;

/* When, on our clock, the device took a measurement that we got at `now_ns`. */
int64_t erg__emi_time_ns(erg_emi_clock *clock, uint64_t time_100ns, int64_t now_ns);

erg_counter erg__meter_counter(uint64_t energy_pwh, int64_t at_ns);

/* Claims the channel of this name and gives it the reading. A new one is told what it covers.
 * NULL for one that is not worth listing. */
erg_cpu_channel *erg__meter_claim(erg_cpu_channels *channels, const char *name, erg_counter uj);

/* The place, among the records that GetLogicalProcessorInformationEx gives for packages, of the
 * one that holds this CPU: 64 times its group, plus its number there. */
erg_value erg__windows_package_of(const void *records, size_t size, unsigned cpu);

#endif
