/* The public functions on meters that only translate. The others stand with their types. */
#include "energy/meter.h"

#include "core/option.h"
#include "energy/result.h"

erg_meter *erg_meter_open(const char *const *options, char *why, size_t why_size)
{
    erg_meter_options chosen;
    erg_buffer message = {0};
    erg_meter *meter =
        erg__meter_options(&chosen, options, &message) ? erg__meter_open(&chosen, &message) : NULL;
    erg__hand_over(&message, why, why_size);
    return meter;
}

void erg_meter_close(erg_meter *meter)
{
    erg__meter_close(meter);
}

erg_status erg_result_number(const erg_result *result, const char *table, size_t row,
                             const char *key, double *value)
{
    erg_value found = erg__result_cell(result, table, row, key, false);
    if (value && erg__known(found))
        *value = found.real;
    return value ? found.status : ERG_INVALID;
}

erg_status erg_result_text(const erg_result *result, const char *table, size_t row, const char *key,
                           const char **value)
{
    erg_value found = erg__result_cell(result, table, row, key, true);
    if (value && erg__known(found))
        *value = found.text;
    return value ? found.status : ERG_INVALID;
}
