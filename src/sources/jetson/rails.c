#include "sources/jetson/rails.h"

#include "core/text.h"
#include "sources/cpu/sysfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An INA3221's further channels are its shunts' voltages and their sum. */
enum { CHANNELS = 3 };

static erg_rail_sensor *add_rail(erg_rails *self, const char *name)
{
    if (!name[0] || strcmp(name, "NC") == 0 || self->count == ERG_MAX_RAILS)
        return NULL;
    erg_rail_sensor *sensor = &self->sensors[self->count++];
    erg__copy_text(sensor->name, sizeof sensor->name, name);
    return sensor;
}

static void take_ina3221(const char *folder, const char *name, void *context)
{
    (void)name;
    for (int channel = 1; channel <= CHANNELS; channel++) {
        char label[32];
        erg__sysfs_line(label, sizeof label, "%s/in%d_label", folder, channel);
        erg_rail_sensor *sensor = add_rail(context, label);
        if (!sensor)
            continue;
        erg__sysfile_name(&sensor->files[0], "%s/in%d_input", folder, channel);
        erg__sysfile_name(&sensor->files[1], "%s/curr%d_input", folder, channel);
    }
}

/* The same chip, under the driver of JetPack 4. */
static void take_ina3221x(const char *folder, const char *name, void *context)
{
    (void)name;
    for (int channel = 0; channel < CHANNELS; channel++) {
        char label[32];
        erg__sysfs_line(label, sizeof label, "%s/rail_name_%d", folder, channel);
        erg_rail_sensor *sensor = add_rail(context, label);
        if (!sensor)
            continue;
        sensor->unit = ERG_MILLIWATTS;
        erg__sysfile_name(&sensor->files[0], "%s/in_power%d_input", folder, channel);
    }
}

/* Thor has one, on its input. */
static void take_ina238(const char *folder, const char *name, void *context)
{
    (void)name;
    char label[32];
    erg__sysfs_line(label, sizeof label, "%s/label", folder);
    erg_rail_sensor *sensor = add_rail(context, label[0] ? label : "VIN");
    if (!sensor)
        return;
    sensor->unit = ERG_MICROWATTS;
    erg__sysfile_name(&sensor->files[0], "%s/power1_input", folder);
}

static const struct chip {
    const char *driver, *subfolder, *prefix;
    erg_sysfs_visitor *take;
} chips[] = {
    {"bus/i2c/drivers/ina3221", "hwmon", "hwmon", take_ina3221},
    {"bus/i2c/drivers/ina3221x", ".", "iio", take_ina3221x},
    {"bus/i2c/drivers/ina238", "hwmon", "hwmon", take_ina238},
};

typedef struct {
    erg_rails *rails;
    const struct chip *chip;
} search;

static void take_chip(const char *folder, const char *name, void *context)
{
    const search *self = context;
    if (strchr(name, '-')) /* a bus and an address, as in 1-0040 */
        erg__sysfs_each(folder, self->chip->subfolder, self->chip->prefix, self->chip->take,
                        self->rails);
}

static bool is_input(const char *name)
{
    return strcmp(name, "VDD_IN") == 0 || strcmp(name, "POM_5V_IN") == 0 ||
           strcmp(name, "VIN") == 0;
}

/* A rail is named for what it feeds: VDD_GPU, VDD_GPU_SOC, VDD_CPU_GPU_CV. Gives false for one that
 * does not feed the GPU. */
static bool find_sharers(const char *name, char *into, size_t size)
{
    static const char *const parts[][2] = {{"CPU", "cpu"}, {"SOC", "soc"}, {"CV", "cv"}};
    erg__copy_text(into, size, is_input(name) ? "cpu;soc;module" : "");
    for (size_t i = 0; i < ERG_LENGTH(parts); i++) {
        size_t length = strlen(into);
        if (strstr(name, parts[i][0]))
            snprintf(into + length, size - length, "%s%s", length ? ";" : "", parts[i][1]);
    }
    return is_input(name) || strstr(name, "GPU");
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const erg_rail_sensor *)left)->name, ((const erg_rail_sensor *)right)->name);
}

void erg__rails_find(const char *sysfs, erg_rails *rails)
{
    for (size_t i = 0; i < ERG_LENGTH(chips); i++)
        erg__sysfs_each(sysfs, chips[i].driver, "", take_chip, &(search){rails, &chips[i]});
    qsort(rails->sensors, rails->count, sizeof *rails->sensors, by_name);
    for (size_t i = 0; i < rails->count; i++) {
        char sharers[sizeof rails->includes];
        if (!find_sharers(rails->sensors[i].name, sharers, sizeof sharers) ||
            (rails->of_gpu && strlen(sharers) >= strlen(rails->includes)))
            continue;
        rails->of_gpu = &rails->sensors[i];
        erg__copy_text(rails->includes, sizeof rails->includes, sharers);
    }
}

void erg__rails_free(erg_rails *rails)
{
    for (size_t i = 0; i < rails->count; i++)
        erg__sysfiles_free(rails->sensors[i].files, ERG_LENGTH(rails->sensors[i].files));
}

static erg_value read_watts(erg_rail_sensor *sensor)
{
    if (sensor->unit == ERG_MICROWATTS)
        return erg__sysfile_watts(&sensor->files[0]);
    erg_value first = erg__sysfile_number(&sensor->files[0], 0, 1000000);
    if (!erg__known(first))
        return first;
    if (sensor->unit == ERG_MILLIWATTS)
        return erg__real((double)first.integer / 1e3);
    erg_value milliamps = erg__sysfile_number(&sensor->files[1], 0, 100000);
    return erg__known(milliamps) ? erg__real((double)(first.integer * milliamps.integer) / 1e6)
                                 : milliamps;
}

erg_value erg__rails_gpu_watts(erg_rails *rails)
{
    return rails->of_gpu ? read_watts(rails->of_gpu) : erg__missing(ERG_UNSUPPORTED);
}

void erg__rails_read(erg_rails *rails, bool all, erg_gpu_sample *into)
{
    erg_value gpu_w = erg__rails_gpu_watts(rails);
    if (rails->of_gpu)
        into->values[ERG_GPU_POWER] = gpu_w;
    into->rail_count = all ? rails->count : 0;
    for (size_t i = 0; i < into->rail_count; i++) {
        erg_rail_sensor *sensor = &rails->sensors[i];
        char sharers[sizeof rails->includes];
        bool feeds_gpu = sensor == rails->of_gpu;
        into->rails[i] =
            (erg_rail){sensor->name, feeds_gpu ? gpu_w : read_watts(sensor), feeds_gpu,
                       find_sharers(sensor->name, sharers, sizeof sharers) && sharers[0]};
    }
}
