/* The figures of an Intel card, under i915 or xe. The two differ in little but their files' names.
 * Neither tells its power, use or memory: the first two are worked out here. */
#include "sources/drm/card.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The counter moves about once a millisecond. */
#define POWER_WINDOW_NS (40 * ERG_NS_PER_MS)
#define STILL_NS (3 * ERG_NS_PER_S)

/* The card stays awake for a moment after its work. */
enum { AWAKE_SLACK_PERCENT = 5 };

static const struct {
    const char *name;
    int64_t bit;
} reasons[] = {
    {"pl1", ERG_THROTTLE_POWER_CAP},      {"pl2", ERG_THROTTLE_POWER_CAP},
    {"pl4", ERG_THROTTLE_POWER_CAP},      {"thermal", ERG_THROTTLE_SW_THERMAL},
    {"ratl", ERG_THROTTLE_SW_THERMAL},    {"vr_thermalert", ERG_THROTTLE_HW_THERMAL},
    {"prochot", ERG_THROTTLE_HW_THERMAL}, {"vr_tdc", ERG_THROTTLE_BOARD_LIMIT},
};

/* clang-format off */
enum {
    CLOCK, TOP_CLOCK, CLOCK_LIMIT, IDLE_TIME, THROTTLED,
    LINK_SPEED, LINK_WIDTH, ENERGY, SUSTAINED_LIMIT, BURST_LIMIT, DIE_HEAT, MEMORY_HEAT, FAN_SPEED,
    FIRST_REASON, FILE_COUNT = FIRST_REASON + ERG_LENGTH(reasons)
};

/* In the card's folder: the files up to THROTTLED, and then how those of the reasons begin. */
static const char *const i915_names[] = {
    "gt_act_freq_mhz", "gt_RP0_freq_mhz", "gt_max_freq_mhz", "gt/gt0/rc6_residency_ms",
    "gt/gt0/throttle_reason_status", "gt/gt0/throttle_reason_",
};
#define XE_GT "device/tile0/gt0/"
static const char *const xe_names[] = {
    XE_GT "freq0/act_freq", XE_GT "freq0/rp0_freq", XE_GT "freq0/max_freq",
    XE_GT "gtidle/idle_residency_ms", XE_GT "freq0/throttle/status", XE_GT "freq0/throttle/reason_",
};
/* clang-format on */

typedef struct {
    erg_sysfile files[FILE_COUNT];
    erg_value top_mhz, power_w;
    erg_counter from_uj, from_idle_ms; /* where the two rates start */
} intel_state;

/* Its virtual functions too. */
static bool is_in_the_cpu(const erg_card *card)
{
    return strncmp(card->address.text, "0000:00:02.", strlen("0000:00:02.")) == 0;
}

/* Level Zero counts the cards before the CPU's own graphics, unless it is told to go by the bus. */
static bool comes_before(const erg_card *a, const erg_card *b)
{
    const char *by_bus = getenv("ZE_ENABLE_PCI_ID_DEVICE_ORDER");
    if (is_in_the_cpu(a) == is_in_the_cpu(b) || (by_bus && strtol(by_bus, NULL, 10) != 0))
        return a < b;
    return is_in_the_cpu(b);
}

static void number(erg_card *card, const erg_card *cards, size_t count, const char *sysfs)
{
    (void)sysfs;
    card->is_integrated = card->has_host_memory = is_in_the_cpu(card);
    card->power_includes = card->is_integrated ? "cpu" : "";
    int index = 0;
    for (const erg_card *other = cards; other < cards + count; other++)
        index += comes_before(other, card) &&
                 erg__runtime_can_open(cards, count, other->render_minors[0]);
    if (erg__runtime_can_open(cards, count, card->render_minors[0]))
        snprintf(card->runtime_indices, sizeof card->runtime_indices, "%d", index);
}

/* xe has a channel for the whole card and one for the chip on it, which are never added. */
static void name_hwmon(const erg_card *card, erg_sysfile *files)
{
    int channel = erg__card_name_labelled(card, &files[ENERGY], "energy", "card", "input");
    if (!channel)
        channel = erg__card_name_labelled(card, &files[ENERGY], "energy", "pkg", "input");
    if (!channel)
        erg__card_name_hwmon(card, &files[ENERGY], "energy1_input");
    erg__card_name_hwmon(card, &files[SUSTAINED_LIMIT], channel == 2 ? "power2_max" : "power1_max");
    erg__card_name_hwmon(card, &files[BURST_LIMIT], channel == 2 ? "power2_cap" : "power1_cap");
    if (!erg__card_name_labelled(card, &files[DIE_HEAT], "temp", "pkg", "input"))
        erg__card_name_hwmon(card, &files[DIE_HEAT], "temp1_input");
    erg__card_name_labelled(card, &files[MEMORY_HEAT], "temp", "vram", "input");
    erg__card_name_hwmon(card, &files[FAN_SPEED], "fan1_input");
}

static void survey(erg_card *card)
{
    erg_sysfile *files = ((intel_state *)card->state)->files;
    const char *const *names = card->driver == &erg__xe_driver ? xe_names : i915_names;
    const char *folder = erg__buffer_text(&card->folder);
    erg__sysfiles_free(files, FILE_COUNT);
    for (size_t i = 0; i <= THROTTLED; i++)
        erg__sysfile_name(&files[i], "%s/%s", folder, names[i]);
    for (size_t i = 0; i < ERG_LENGTH(reasons); i++)
        erg__sysfile_name(&files[FIRST_REASON + i], "%s/%s%s", folder, names[THROTTLED + 1],
                          reasons[i].name);
    name_hwmon(card, files);
    if (card->is_integrated)
        return;
    /* The chip always claims one lane of the first generation. The slot's link ends at the switch
     * in front of it, two devices up. */
    erg__sysfile_name(&files[LINK_SPEED], "%s/device/../../current_link_speed", folder);
    erg__sysfile_name(&files[LINK_WIDTH], "%s/device/../../current_link_width", folder);
}

static erg_counter read_counter(erg_sysfile *file)
{
    erg_value count = erg__sysfile_number(file, 0, INT64_MAX);
    return (erg_counter){count.status, (uint64_t)count.integer, erg__os_monotonic_ns()};
}

static void follow_power(intel_state *self, erg_counter now)
{
    erg_counter from = self->from_uj;
    int64_t passed_ns = now.at_ns - from.at_ns;
    if (now.status != ERG_OK || from.status != ERG_OK || now.count < from.count) {
        self->power_w = erg__missing(now.status == ERG_OK ? ERG_TOO_SOON : now.status);
        self->from_uj = now;
    } else if (now.count == from.count) {
        /* A card that is awake draws something. */
        if (passed_ns > STILL_NS)
            self->power_w = erg__missing(ERG_FAILED);
    } else if (passed_ns >= POWER_WINDOW_NS) {
        double watts = (double)(now.count - from.count) * 1e3 / (double)passed_ns;
        self->power_w = watts < 4000 ? erg__real(watts) : erg__missing(ERG_FAILED);
        self->from_uj = now;
    }
}

static erg_value read_awake_percent(intel_state *self)
{
    erg_counter from = self->from_idle_ms, now = read_counter(&self->files[IDLE_TIME]);
    self->from_idle_ms = now;
    if (now.status != ERG_OK || from.status != ERG_OK || now.count < from.count ||
        now.at_ns - from.at_ns < ERG_SHORTEST_RATE_NS)
        return erg__missing(ERG_TOO_SOON);
    return erg__real(100 -
                     (double)(now.count - from.count) * 1e8 / (double)(now.at_ns - from.at_ns));
}

/* The sum over its clients. Where some may be unseen, that holds only if the card was not awake for
 * longer than those that we see can explain. */
static void read_use(const erg_card *card, intel_state *self, erg_value *values)
{
    const erg_value *engines = card->engine_percent;
    values[ERG_GPU_UTIL] = erg__busier(engines[ERG_ENGINE_GRAPHICS], engines[ERG_ENGINE_COMPUTE]);
    values[ERG_GPU_DECODER] = engines[ERG_ENGINE_DECODER];
    if (card->list_status == ERG_OK)
        return;
    erg_value awake = read_awake_percent(self), *util = &values[ERG_GPU_UTIL];
    values[ERG_GPU_DECODER] = erg__missing(card->list_status);
    if (erg__known(*util) &&
        (erg__known(awake) ? awake.real : 100) > (double)(util->integer + AWAKE_SLACK_PERCENT))
        *util = erg__missing(card->list_status);
}

static erg_value read_throttle(erg_sysfile *files)
{
    erg_value throttled = erg__sysfile_number(&files[THROTTLED], 0, 1);
    if (!erg__known(throttled) || !throttled.integer)
        return throttled;
    int64_t bits = 0;
    for (size_t i = 0; i < ERG_LENGTH(reasons); i++) {
        erg_value is_set = erg__sysfile_number(&files[FIRST_REASON + i], 0, 1);
        bits |= erg__known(is_set) && is_set.integer ? reasons[i].bit : 0;
    }
    return erg__integer(bits ? bits : ERG_THROTTLE_OTHER);
}

/* A limit of 0 is switched off. */
static erg_value read_limit(erg_sysfile *file)
{
    erg_value watts = erg__sysfile_watts(file);
    return erg__known(watts) && watts.real == 0 ? erg__missing(ERG_UNSUPPORTED) : watts;
}

static void read_wanted(intel_state *self, const erg_request *request, erg_value *values)
{
    erg_sysfile *files = self->files;
    if (erg__is_wanted(request, ERG_GPU_SM_CLOCK) ||
        erg__is_wanted(request, ERG_GPU_GRAPHICS_CLOCK))
        values[ERG_GPU_SM_CLOCK] = values[ERG_GPU_GRAPHICS_CLOCK] =
            erg__sysfile_number(&files[CLOCK], 0, 50000);
    if (!erg__known(self->top_mhz))
        self->top_mhz = erg__either(erg__sysfile_number(&files[TOP_CLOCK], 1, 50000),
                                    erg__sysfile_number(&files[CLOCK_LIMIT], 1, 50000));
    values[ERG_GPU_MAX_SM_CLOCK] = values[ERG_GPU_MAX_GRAPHICS_CLOCK] = self->top_mhz;
    if (erg__is_wanted(request, ERG_GPU_TEMPERATURE))
        values[ERG_GPU_TEMPERATURE] = erg__sysfile_celsius(&files[DIE_HEAT]);
    if (erg__is_wanted(request, ERG_GPU_MEMORY_TEMPERATURE))
        values[ERG_GPU_MEMORY_TEMPERATURE] = erg__sysfile_celsius(&files[MEMORY_HEAT]);
    if (erg__is_wanted(request, ERG_GPU_FAN_SPEED))
        values[ERG_GPU_FAN_SPEED] = erg__sysfile_number(&files[FAN_SPEED], 0, 50000);
    if (erg__is_wanted(request, ERG_GPU_PCIE_GENERATION) ||
        erg__is_wanted(request, ERG_GPU_PCIE_WIDTH))
        erg__card_read_link(&files[LINK_SPEED], &files[LINK_WIDTH], values);
}

static void read_card(erg_card *card, const erg_request *request, erg_gpu_sample *into)
{
    intel_state *self = card->state;
    erg_value *values = into->values;
    if (card->has_slept)
        self->from_uj = self->from_idle_ms = (erg_counter){0};
    into->energy_uj = read_counter(&self->files[ENERGY]);
    follow_power(self, into->energy_uj);
    read_use(card, self, values);
    if (request->priming)
        return;
    values[ERG_GPU_POWER] = self->power_w;
    values[ERG_GPU_ENERGY_COUNTER] = into->energy_uj.status == ERG_OK
                                         ? erg__real((double)into->energy_uj.count / 1e6)
                                         : erg__missing(into->energy_uj.status);
    erg_value limit_w = read_limit(&self->files[SUSTAINED_LIMIT]);
    values[ERG_GPU_POWER_LIMIT] = values[ERG_GPU_POWER_LIMIT_SET] =
        limit_w.status == ERG_UNSUPPORTED ? read_limit(&self->files[BURST_LIMIT]) : limit_w;
    into->throttle_bits = read_throttle(self->files);
    read_wanted(self, request, values);
}

static void sense(erg_card *card, unsigned wanted, erg_sensors *into)
{
    if (wanted & ERG_SENSE_POWER)
        into->power_w = erg__missing(ERG_UNSUPPORTED);
    if (wanted & ERG_SENSE_COUNTER) {
        erg_counter energy_uj = read_counter(&((intel_state *)card->state)->files[ENERGY]);
        into->counter = energy_uj.status;
        into->count_uj = energy_uj.count;
    }
}

static void close_card(erg_card *card)
{
    erg__sysfiles_free(((intel_state *)card->state)->files, FILE_COUNT);
}

#define INTEL_DRIVER(driver_name, marker_name) \
    { \
        .name = (driver_name), .vendor = "intel", .brand = "Intel", .marker = (marker_name), \
        .state_size = sizeof(intel_state), .number = number, .survey = survey, .read = read_card, \
        .sense = sense, .close = close_card \
    }

const erg_card_driver erg__i915_driver = INTEL_DRIVER("i915", "gt_cur_freq_mhz");
const erg_card_driver erg__xe_driver = INTEL_DRIVER("xe", "tile0");
