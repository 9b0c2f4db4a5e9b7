/* The sensors of energy and power that the meter reads. */
#include "sources/nvml/device.h"

/* The interface is 64 bits wide, but says nothing of the register behind it. */
#define NARROW_COUNTER_UJ ((UINT64_C(1) << 32) * 1000)

#define INSTANT_POWER_PAUSE_NS ERG_NS_PER_S

static void read_counter(nv_device *device, erg_sensors *into)
{
    uint64_t figure = UINT64_MAX;
    erg_status status = erg__nvml_ask(device, &(nv_call){NV_CALL_ENERGY, .p = &figure});
    erg_value millijoules = erg__nvml_checked(status, figure, UINT64_MAX, INT64_MAX / 1000);
    into->counter = millijoules.status;
    into->count_uj = erg__known(millijoules) ? (uint64_t)millijoules.integer * 1000 : 0;
    into->wrap_uj = NARROW_COUNTER_UJ;
}

static erg_value read_field(nv_device *device, uint32_t id, uint32_t scope)
{
    nv_field field = {.id = id, .scope = scope};
    erg_status status = erg__nvml_ask(device, &(nv_call){NV_CALL_FIELDS, .u = 1, .p = &field});
    return status == ERG_OK ? erg__nvml_field_value(&field, NV_MAX_MILLIWATTS)
                            : erg__missing(status);
}

/* On most cards since Ampere the plain call gives the mean of a whole second. On older ones, which
 * may lack the field, it is instantaneous. */
static erg_value read_milliwatts(nv_device *device)
{
    if (device->now_ns >= device->instant_power_due_ns) {
        erg_value instant = read_field(device, NV_FIELD_POWER_INSTANT_MW, NV_SCOPE_GPU);
        if (erg__known(instant))
            return instant;
        device->instant_power_due_ns = device->now_ns + INSTANT_POWER_PAUSE_NS;
    }
    erg_value plain =
        erg__nvml_ask_number(device, (nv_call){.function = NV_CALL_POWER}, NV_MAX_MILLIWATTS);
    if (!erg__known(plain))
        device->instant_power_due_ns = 0;
    return plain;
}

static erg_value watts(erg_value milliwatts)
{
    return erg__known(milliwatts) ? erg__real((double)milliwatts.integer / 1000) : milliwatts;
}

void erg__nvml_sense(nv_device *device, unsigned wanted, erg_sensors *into)
{
    if (wanted & ERG_SENSE_COUNTER)
        read_counter(device, into);
    if (wanted & ERG_SENSE_POWER)
        into->power_w = watts(read_milliwatts(device));
    if (wanted & ERG_SENSE_AVERAGE_POWER)
        into->average_w = watts(read_field(device, NV_FIELD_POWER_AVERAGE_MW, NV_SCOPE_GPU));
    if (wanted & ERG_SENSE_MEMORY_POWER)
        into->memory_w = watts(read_field(device, NV_FIELD_POWER_AVERAGE_MW, NV_SCOPE_MEMORY));
}
