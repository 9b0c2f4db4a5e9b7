/* An amdgpu card's figures. Each comes from its plain file where there is one, and else from
 * gpu_metrics. */
#include "core/parse.h"
#include "core/slice.h"
#include "os/guard.h"
#include "sources/amdgpu/counter.h"
#include "sources/amdgpu/kfd.h"
#include "sources/amdgpu/metrics.h"
#include "sources/cpu/sysfs.h"

#include <stdio.h>

#define LARGEST_BYTES (INT64_C(1) << 50)

/* How near its limit the hotspot must be to be slowing the card; and that limit if none is given.
 */
enum { HOT_MARGIN_C = 5, LOWEST_CRITICAL_C = 100 };

/* clang-format off */
enum {
    BUSY, MEMORY_BUSY, VIDEO_BUSY, VRAM_USED, VRAM_TOTAL, GTT_USED, GTT_TOTAL, CORE_LEVELS,
    MEMORY_LEVELS, LINK_LEVELS, LINK_SPEED, LINK_WIDTH, METRICS,
    MEAN_POWER, POWER, POWER_CAP, LEAST_CAP, MOST_CAP, CORE_CLOCK, MEMORY_CLOCK, FAN_SPEED,
    FAN_DUTY, EDGE, HOTSPOT, MEMORY_HEAT, HOTSPOT_LIMIT, FILE_COUNT
};

/* In the device's folder, and from MEAN_POWER on in hwmon's. The rest go by their labels. */
static const char *const names[] = {
    "gpu_busy_percent", "mem_busy_percent", "vcn_busy_percent", "mem_info_vram_used",
    "mem_info_vram_total", "mem_info_gtt_used", "mem_info_gtt_total", "pp_dpm_sclk",
    "pp_dpm_mclk", "pp_dpm_pcie", "current_link_speed", "current_link_width", "gpu_metrics",
    "power1_average", "power1_input", "power1_cap", "power1_cap_min", "power1_cap_max",
    "freq1_input", "freq2_input", "fan1_input", "pwm1", "temp1_input",
};
/* clang-format on */

_Static_assert(ERG_LENGTH(names) == HOTSPOT, "a name for each file before the labelled ones");

typedef struct {
    erg_sysfile files[FILE_COUNT];
    erg_kfd_nodes nodes;
    erg_amd_metrics metrics;
    erg_amd_counter counter;
    erg_value top_core_mhz, top_memory_mhz;
    bool is_second_die;
    char uuid[24], serial[40];
} amd_state;

/* ---- Constants ---- */

static void mark_as_apu(erg_card *card)
{
    card->is_integrated = true;
    card->power_includes = "cpu";
}

/* So that it is known while they sleep. Others are told by their files. */
static bool is_apu(unsigned device_id)
{
    static const unsigned ids[] = {0x1114, 0x13c0, 0x1435, 0x1506, 0x150e, 0x1586, 0x15bf,
                                   0x15c8, 0x15d8, 0x15dd, 0x15e7, 0x1636, 0x1638, 0x163f,
                                   0x164c, 0x164e, 0x1681, 0x1900, 0x1901, 0x74a0};
    for (size_t i = 0; i < ERG_LENGTH(ids); i++)
        if (ids[i] == device_id)
            return true;
    return false;
}

static void number(erg_card *card, const erg_card *cards, size_t count, const char *sysfs)
{
    amd_state *self = card->state;
    erg_sysfile *size = &self->files[VRAM_TOTAL];
    erg__sysfile_name(size, "%s/device/%s", erg__buffer_text(&card->folder), names[VRAM_TOTAL]);
    card->memory_bytes = erg__sysfile_number(size, 1, LARGEST_BYTES);
    if (!erg__kfd_find(sysfs, card, cards, count, &self->nodes))
        snprintf(card->runtime_indices, sizeof card->runtime_indices, "%d", (int)(card - cards));
    if (is_apu(card->device_id))
        mark_as_apu(card);
}

static void read_metrics(amd_state *self, erg_amd_metrics *into)
{
    char bytes[4097];
    size_t length;
    erg_status status = erg__sysfile_read(&self->files[METRICS], bytes, sizeof bytes, &length);
    erg__amd_metrics_parse(status, (const unsigned char *)bytes, length, into);
}

/* Lines such as "1: 1100Mhz *", the lowest first. A star marks the present level. */
static erg_status read_level(erg_sysfile *file, bool highest, char *text, size_t size,
                             const char **level)
{
    size_t length;
    erg_status status = erg__sysfile_read(file, text, size, &length);
    *level = NULL;
    for (erg_slice rest = erg__slice(text); memchr(rest.text, '\n', rest.length);) {
        erg_slice line = erg__slice_next(&rest, '\n');
        erg__slice_next(&line, ':');
        if (line.length > 0 && (highest || memchr(line.text, '*', line.length)))
            *level = line.text;
    }
    if (status == ERG_OK && text[length - 1] != '\n')
        return ERG_FAILED;
    return status == ERG_OK && !*level ? ERG_UNSUPPORTED : status;
}

static erg_value level_mhz(erg_sysfile *file, bool highest)
{
    char text[1024];
    const char *level;
    uint64_t mhz;
    erg_status status = read_level(file, highest, text, sizeof text, &level);
    if (status != ERG_OK)
        return erg__missing(status);
    return erg__scan_unsigned(&level, &mhz) && *level == 'M' && mhz <= 50000
               ? erg__integer((int64_t)mhz)
               : erg__missing(ERG_FAILED);
}

static void read_identity(const erg_card *card, amd_state *self)
{
    const char *folder = erg__buffer_text(&card->folder);
    char id[20];
    erg__sysfs_line(id, sizeof id, "%s/device/unique_id", folder);
    if (!self->uuid[0] && strlen(id) == 16 && erg__slice_is_of(erg__slice(id), ERG_HEX_DIGITS) &&
        !erg__slice_is_of(erg__slice(id), "0"))
        snprintf(self->uuid, sizeof self->uuid, "GPU-%s", id); /* as ROCm spells it */
    if (!self->serial[0])
        erg__sysfs_line(self->serial, sizeof self->serial, "%s/device/serial_number", folder);
}

/* An MI250 is two GPUs. The first tells the power of both, and the second none, or 0. */
static void tell_dies_apart(erg_card *card, amd_state *self)
{
    if (card->device_id != 0x7408 && card->device_id != 0x740c)
        return;
    erg_value watts = erg__either(erg__sysfile_watts(&self->files[MEAN_POWER]),
                                  erg__sysfile_watts(&self->files[POWER]));
    self->is_second_die = erg__known(watts) ? watts.real == 0 : watts.status == ERG_UNSUPPORTED;
    card->power_includes = self->is_second_die ? "" : "other_die";
    if (self->is_second_die) {
        erg__sysfiles_free(&self->files[MEAN_POWER], 1);
        erg__sysfiles_free(&self->files[POWER], 1);
    }
}

static void survey(erg_card *card)
{
    amd_state *self = card->state;
    erg_sysfile *files = self->files, rail = {0};
    erg__sysfiles_free(files, FILE_COUNT);
    for (size_t i = 0; i < MEAN_POWER; i++)
        erg__sysfile_name(&files[i], "%s/device/%s", erg__buffer_text(&card->folder), names[i]);
    for (size_t i = MEAN_POWER; i < ERG_LENGTH(names); i++)
        erg__card_name_hwmon(card, &files[i], names[i]);
    erg__card_name_labelled(card, &files[HOTSPOT], "temp", "junction", "input");
    erg__card_name_labelled(card, &files[HOTSPOT_LIMIT], "temp", "junction", "crit");
    erg__card_name_labelled(card, &files[MEMORY_HEAT], "temp", "mem", "input");

    erg_amd_metrics metrics;
    read_metrics(self, &metrics);
    /* Only an APU has a northbridge. */
    if (erg__card_name_labelled(card, &rail, "in", "vddnb", "input") || metrics.format == 2 ||
        metrics.format == 3)
        mark_as_apu(card);
    erg__sysfiles_free(&rail, 1);
    read_identity(card, self);
    tell_dies_apart(card, self);
    erg__amd_counter_interrupt(&self->counter);
}

static void put_constants(amd_state *self, const erg_request *request, erg_value *values)
{
    if (self->uuid[0])
        values[ERG_GPU_UUID] = erg__text(self->uuid);
    if (self->serial[0])
        values[ERG_GPU_SERIAL] = erg__text(self->serial);
    if (!erg__known(self->top_core_mhz) && (erg__is_wanted(request, ERG_GPU_MAX_SM_CLOCK) ||
                                            erg__is_wanted(request, ERG_GPU_MAX_GRAPHICS_CLOCK)))
        self->top_core_mhz = level_mhz(&self->files[CORE_LEVELS], true);
    if (!erg__known(self->top_memory_mhz) && erg__is_wanted(request, ERG_GPU_MAX_MEMORY_CLOCK))
        self->top_memory_mhz = level_mhz(&self->files[MEMORY_LEVELS], true);
    values[ERG_GPU_MAX_SM_CLOCK] = values[ERG_GPU_MAX_GRAPHICS_CLOCK] = self->top_core_mhz;
    values[ERG_GPU_MAX_MEMORY_CLOCK] = self->top_memory_mhz;
    if (erg__is_wanted(request, ERG_GPU_POWER_LIMIT_MIN))
        values[ERG_GPU_POWER_LIMIT_MIN] = erg__sysfile_watts(&self->files[LEAST_CAP]);
    if (erg__is_wanted(request, ERG_GPU_POWER_LIMIT_MAX))
        values[ERG_GPU_POWER_LIMIT_MAX] = erg__sysfile_watts(&self->files[MOST_CAP]);
}

/* ---- Figures ---- */

/* gpu_metrics has 0 for a sensor that the card lacks. */
static erg_value sensor_of(const erg_amd_metrics *metrics, int figure)
{
    erg_value value = metrics->of[figure];
    return erg__known(value) && value.integer == 0 ? erg__missing(ERG_UNSUPPORTED) : value;
}

static erg_value read_power(amd_state *self, int first, int second, const erg_amd_metrics *metrics)
{
    erg_value watts = erg__sysfile_watts(&self->files[first]),
              whole = sensor_of(metrics, ERG_AMD_POWER_W);
    if (!erg__known(watts))
        watts = erg__either(watts, erg__sysfile_watts(&self->files[second]));
    return erg__either(watts, erg__known(whole) ? erg__real((double)whole.integer) : whole);
}

static void read_energy(amd_state *self, erg_gpu_sample *into)
{
    erg_value *values = into->values, limit_w = erg__sysfile_watts(&self->files[POWER_CAP]);
    values[ERG_GPU_POWER] = read_power(self, MEAN_POWER, POWER, &self->metrics);
    if (!erg__known(limit_w) || limit_w.real > 0)
        values[ERG_GPU_POWER_LIMIT] = values[ERG_GPU_POWER_LIMIT_SET] = limit_w;
    into->energy_uj = erg__amd_counter_take(&self->counter, self->metrics.of[ERG_AMD_ENERGY],
                                            values[ERG_GPU_POWER], erg__os_monotonic_ns());
    values[ERG_GPU_ENERGY_COUNTER] =
        into->energy_uj.status != ERG_OK        ? erg__missing(into->energy_uj.status)
        : self->counter.verdict != ERG_BELIEVED ? erg__missing(ERG_TOO_SOON)
                                                : erg__real((double)into->energy_uj.count / 1e6);
}

static void read_use(const erg_card *card, const erg_request *request, erg_value *values)
{
    static const struct {
        int id, file, figure;
    } uses[] = {{ERG_GPU_UTIL, BUSY, ERG_AMD_GRAPHICS_PERCENT},
                {ERG_GPU_MEMORY_UTIL, MEMORY_BUSY, ERG_AMD_MEMORY_PERCENT},
                {ERG_GPU_DECODER, VIDEO_BUSY, ERG_AMD_VIDEO_PERCENT}};
    amd_state *self = card->state;
    erg_sysfile *files = self->files;
    for (size_t i = 0; i < ERG_LENGTH(uses); i++)
        values[uses[i].id] = erg__either(erg__sysfile_number(&files[uses[i].file], 0, 100),
                                         self->metrics.of[uses[i].figure]);
    erg_value total = erg__sysfile_number(&files[VRAM_TOTAL], 1, LARGEST_BYTES);
    values[ERG_GPU_MEMORY_TOTAL] = total;
    values[ERG_GPU_MEMORY_USED] = erg__sysfile_number(&files[VRAM_USED], 0, LARGEST_BYTES);
    values[ERG_GPU_MEMORY_FREE] = erg__less(total, values[ERG_GPU_MEMORY_USED]);
    if (card->is_integrated || erg__is_wanted(request, ERG_GPU_GTT_USED))
        values[ERG_GPU_GTT_USED] = erg__sysfile_number(&files[GTT_USED], 0, LARGEST_BYTES);
    if (erg__is_wanted(request, ERG_GPU_GTT_TOTAL))
        values[ERG_GPU_GTT_TOTAL] = erg__sysfile_number(&files[GTT_TOTAL], 0, LARGEST_BYTES);
}

static erg_value read_celsius(amd_state *self, int file, int figure)
{
    return erg__either(erg__sysfile_celsius(&self->files[file]), sensor_of(&self->metrics, figure));
}

static void read_cooling(amd_state *self, const erg_request *request, erg_value *values)
{
    if (erg__is_wanted(request, ERG_GPU_TEMPERATURE)) {
        values[ERG_GPU_TEMPERATURE] = read_celsius(self, EDGE, ERG_AMD_EDGE_C);
        /* From MI300 on there is no sensor at the edge. */
        if (values[ERG_GPU_TEMPERATURE].status == ERG_UNSUPPORTED)
            values[ERG_GPU_TEMPERATURE] = read_celsius(self, HOTSPOT, ERG_AMD_HOTSPOT_C);
    }
    if (erg__is_wanted(request, ERG_GPU_HOTSPOT_TEMPERATURE))
        values[ERG_GPU_HOTSPOT_TEMPERATURE] = read_celsius(self, HOTSPOT, ERG_AMD_HOTSPOT_C);
    if (erg__is_wanted(request, ERG_GPU_MEMORY_TEMPERATURE))
        values[ERG_GPU_MEMORY_TEMPERATURE] = read_celsius(self, MEMORY_HEAT, ERG_AMD_MEMORY_C);
    if (erg__is_wanted(request, ERG_GPU_FAN_SPEED))
        values[ERG_GPU_FAN_SPEED] = erg__sysfile_number(&self->files[FAN_SPEED], 0, 50000);
    if (erg__is_wanted(request, ERG_GPU_FAN)) {
        erg_value duty = erg__sysfile_number(&self->files[FAN_DUTY], 0, 255);
        duty.integer *= 100;
        values[ERG_GPU_FAN] = erg__divided(duty, 255);
    }
}

static erg_value read_clock(amd_state *self, int file, int levels)
{
    erg_value mhz = erg__sysfile_mhz(&self->files[file]);
    return erg__known(mhz) ? mhz : erg__either(mhz, level_mhz(&self->files[levels], false));
}

static void read_clocks(amd_state *self, const erg_request *request, erg_value *values)
{
    if (erg__is_wanted(request, ERG_GPU_SM_CLOCK) ||
        erg__is_wanted(request, ERG_GPU_GRAPHICS_CLOCK))
        values[ERG_GPU_SM_CLOCK] = values[ERG_GPU_GRAPHICS_CLOCK] =
            read_clock(self, CORE_CLOCK, CORE_LEVELS);
    if (erg__is_wanted(request, ERG_GPU_MEMORY_CLOCK))
        values[ERG_GPU_MEMORY_CLOCK] = read_clock(self, MEMORY_CLOCK, MEMORY_LEVELS);
    values[ERG_GPU_VIDEO_CLOCK] = self->metrics.of[ERG_AMD_VIDEO_MHZ];
}

/* Newer cards have a switch inside, and their PCI files tell of the link behind that. So the
 * driver's word comes first. A level reads "1: 8.0GT/s, x16 *". */
static void read_link(amd_state *self, erg_value *values)
{
    erg_value *generation = &values[ERG_GPU_PCIE_GENERATION], *lanes = &values[ERG_GPU_PCIE_WIDTH];
    *generation = erg__pcie_generation_of(self->metrics.of[ERG_AMD_LINK_SPEED]);
    *lanes = self->metrics.of[ERG_AMD_LINK_LANES];
    if (erg__known(*generation) && erg__known(*lanes) && lanes->integer > 0)
        return;
    char text[1024];
    const char *level, *width;
    uint64_t count;
    if (read_level(&self->files[LINK_LEVELS], false, text, sizeof text, &level) == ERG_OK &&
        erg__known(*generation = erg__pcie_generation(level)) && (width = strchr(level, 'x')) &&
        erg__scan_unsigned(&(const char *){width + 1}, &count) && count <= 32)
        *lanes = erg__integer((int64_t)count);
    else
        erg__card_read_link(&self->files[LINK_SPEED], &self->files[LINK_WIDTH], values);
}

static bool is_hotspot_hot(amd_state *self)
{
    erg_value now_c = self->metrics.of[ERG_AMD_HOTSPOT_C];
    if (!erg__known(now_c) || now_c.integer < LOWEST_CRITICAL_C - 4 * HOT_MARGIN_C)
        return !erg__known(now_c);
    erg_value limit_c = erg__sysfile_celsius(&self->files[HOTSPOT_LIMIT]);
    return now_c.integer + HOT_MARGIN_C >=
           (erg__known(limit_c) ? limit_c.integer : LOWEST_CRITICAL_C);
}

static void read_card(erg_card *card, const erg_request *request, erg_gpu_sample *into)
{
    amd_state *self = card->state;
    erg_amd_metrics before = self->metrics;
    read_metrics(self, &self->metrics);
    put_constants(self, request, into->values);
    into->used_includes_reserved = true;
    if (request->priming)
        return;
    into->throttle_bits = erg__amd_throttle(&before, &self->metrics, is_hotspot_hot(self));
    read_use(card, request, into->values);
    read_energy(self, into);
    read_cooling(self, request, into->values);
    read_clocks(self, request, into->values);
    if (!card->is_integrated && (erg__is_wanted(request, ERG_GPU_PCIE_GENERATION) ||
                                 erg__is_wanted(request, ERG_GPU_PCIE_WIDTH)))
        read_link(self, into->values);
    if (self->is_second_die)
        erg__notice_set(&into->notice, ERG_UNSUPPORTED,
                        "Its power and energy are in those of the card's other die.");
    else if (self->metrics.format && !self->metrics.is_known)
        erg__notice_set(&into->notice, ERG_UNSUPPORTED,
                        "Its gpu_metrics has revision %u.%u, which this ergtop cannot read. So it "
                        "has no throttle reasons, and its energy is integrated from power.",
                        self->metrics.format, self->metrics.revision);
}

static void sense(erg_card *card, unsigned wanted, erg_sensors *into)
{
    amd_state *self = card->state;
    erg_amd_metrics metrics = {.of[ERG_AMD_POWER_W] = erg__missing(ERG_UNSUPPORTED)};
    erg_value power_w = {0};
    if (wanted & ERG_SENSE_COUNTER)
        read_metrics(self, &metrics);
    if ((wanted & ERG_SENSE_POWER) || self->counter.verdict != ERG_BELIEVED)
        power_w = read_power(self, POWER, MEAN_POWER, &metrics);
    if (wanted & ERG_SENSE_POWER)
        into->power_w = power_w;
    if (wanted & ERG_SENSE_COUNTER) {
        erg_counter energy_uj = erg__amd_counter_take(&self->counter, metrics.of[ERG_AMD_ENERGY],
                                                      power_w, erg__os_monotonic_ns());
        into->counter = energy_uj.status;
        into->count_uj = energy_uj.count;
    }
}

static erg_status list_compute(erg_card *card, const char *sysfs, erg_compute_users *into)
{
    return erg__kfd_list(sysfs, &((amd_state *)card->state)->nodes, into);
}

static erg_status set_limit(erg_card *card, int64_t limit_mw)
{
    erg_buffer path = {0};
    char microwatts[32];
    erg__put_format(&path, "%s/%s", erg__buffer_text(&card->hwmon), names[POWER_CAP]);
    snprintf(microwatts, sizeof microwatts, "%u000\n", (unsigned)limit_mw);
    erg_status status = path.failed ? ERG_FAILED : erg__os_write_setting(path.data, microwatts);
    erg__buffer_free(&path);
    return status;
}

static void close_card(erg_card *card)
{
    erg__sysfiles_free(((amd_state *)card->state)->files, FILE_COUNT);
}

const erg_card_driver erg__amdgpu_driver = {.name = "amdgpu",
                                            .vendor = "amd",
                                            .brand = "AMD",
                                            .marker = "pp_dpm_sclk",
                                            .state_size = sizeof(amd_state),
                                            .omits_idle_engines = true,
                                            .number = number,
                                            .survey = survey,
                                            .read = read_card,
                                            .sense = sense,
                                            .set_limit = set_limit,
                                            .list_compute = list_compute,
                                            .close = close_card};
