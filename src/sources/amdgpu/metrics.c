#include "sources/amdgpu/metrics.h"

enum { HEADER_BYTES = 4 };

/* How wide each figure is, in bytes, and the most that it can be. */
static const struct {
    size_t width;
    uint64_t most;
} shapes[ERG_AMD_FIGURE_COUNT] = {
    [ERG_AMD_EDGE_C] = {2, 200},
    [ERG_AMD_HOTSPOT_C] = {2, 200},
    [ERG_AMD_MEMORY_C] = {2, 200},
    [ERG_AMD_GRAPHICS_PERCENT] = {2, 100},
    [ERG_AMD_MEMORY_PERCENT] = {2, 100},
    [ERG_AMD_VIDEO_PERCENT] = {2, 100},
    [ERG_AMD_POWER_W] = {2, 4000},
    [ERG_AMD_VIDEO_MHZ] = {2, 50000},
    [ERG_AMD_LINK_LANES] = {2, 32},
    [ERG_AMD_LINK_SPEED] = {2, 1280},
    [ERG_AMD_ENERGY] = {8, UINT64_C(1) << 56},
    [ERG_AMD_CHIP_THROTTLE] = {4, UINT32_MAX},
    [ERG_AMD_THROTTLE] = {8, INT64_MAX},
    [ERG_AMD_HELD_BY_PROCHOT] = {4, UINT32_MAX},
    [ERG_AMD_HELD_BY_POWER] = {4, UINT32_MAX},
    [ERG_AMD_HELD_BY_FAST_POWER] = {4, UINT32_MAX},
    [ERG_AMD_HELD_BY_SLOW_POWER] = {4, UINT32_MAX},
    [ERG_AMD_HELD_BY_DIE_HEAT] = {4, UINT32_MAX},
    [ERG_AMD_HELD_BY_SOC_HEAT] = {4, UINT32_MAX},
    [ERG_AMD_HELD_BY_MEMORY_HEAT] = {4, UINT32_MAX},
};

/* Offsets in the kernel's struct gpu_metrics_vF_R (kgd_pp_interface.h), in the order of
 * erg_amd_figure; 0 where there is none. Of
 * an APU's only the throttling is taken: the units of the rest differ between chips. */
static const struct {
    unsigned format, first_revision, last_revision;
    uint16_t offsets[ERG_AMD_FIGURE_COUNT];
} layouts[] = {
    /* clang-format off */
    /*        temperatures  use         W   vclk link      J   throttle  held by */
    {1, 1, 2, {4, 6, 8,     16, 18, 20, 22, 60,  74,  76,  24, 68}},
    {1, 3, 3, {4, 6, 8,     16, 18, 20, 22, 60,  74,  76,  24, 68,  112}},
    {1, 4, 4, {0, 4, 6,     12, 14, 0,  10, 0,   48,  50,  24, 40}},
    {1, 5, 5, {0, 4, 6,     12, 14, 0,  10, 0,   112, 114, 88, 104}},
    {1, 6, 6, {0, 4, 6,     12, 14, 0,  10, 0,   60,  62,  16, 0,   0,   36,  40,  0,   0,   44,  48,  52}},
    {1, 7, 8, {0, 4, 6,     12, 14, 0,  10, 0,   68,  70,  24, 0,   0,   44,  48,  0,   0,   52,  56,  60}},
    {2, 1, 1, {0, 0, 0,     0,  0,  0,  0,  0,   0,   0,   0,  108}},
    {2, 2, 4, {0, 0, 0,     0,  0,  0,  0,  0,   0,   0,   0,  108, 120}},
    {3, 0, 0, {0, 0, 0,     0,  0,  0,  0,  0,   0,   0,   0,  0,   0,   228, 232, 236, 240, 248, 252}},
    /* clang-format on */
};

static erg_value figure_at(const unsigned char *bytes, size_t length, size_t offset, int figure)
{
    size_t width = shapes[figure].width;
    if (offset == 0)
        return erg__missing(ERG_UNSUPPORTED);
    if (offset + width > length)
        return erg__missing(ERG_FAILED);
    uint64_t number = 0, all_ones = 0;
    for (size_t i = width; i-- > 0;) {
        number = number << 8 | bytes[offset + i];
        all_ones = all_ones << 8 | 0xff;
    }
    if (number == all_ones)
        return erg__missing(ERG_UNSUPPORTED);
    return number <= shapes[figure].most ? erg__integer((int64_t)number) : erg__missing(ERG_FAILED);
}

void erg__amd_metrics_parse(erg_status status, const unsigned char *bytes, size_t length,
                            erg_amd_metrics *into)
{
    *into = (erg_amd_metrics){0};
    if (status == ERG_OK && length < HEADER_BYTES)
        status = ERG_FAILED;
    for (int figure = 0; figure < ERG_AMD_FIGURE_COUNT; figure++)
        into->of[figure] = erg__missing(status == ERG_OK ? ERG_UNSUPPORTED : status);
    if (status != ERG_OK)
        return;
    size_t declared = bytes[0] | (size_t)bytes[1] << 8;
    into->format = bytes[2];
    into->revision = bytes[3];
    for (size_t i = 0; i < ERG_LENGTH(layouts); i++) {
        if (layouts[i].format != into->format || into->revision < layouts[i].first_revision ||
            into->revision > layouts[i].last_revision)
            continue;
        into->is_known = true;
        for (int figure = 0; figure < ERG_AMD_FIGURE_COUNT; figure++)
            into->of[figure] = figure_at(bytes, declared < length ? declared : length,
                                         layouts[i].offsets[figure], figure);
    }
}

/* The kernel's SMU_THROTTLER bits (amdgpu_smu.h). */
static int64_t from_common_bits(int64_t theirs, bool hotspot_is_hot)
{
    enum { HOTSPOT_BIT = 36 };
    static const struct {
        int first, last;
        int64_t ours;
    } ranges[] = {
        {0, 15, ERG_THROTTLE_POWER_CAP},   {16, 31, ERG_THROTTLE_BOARD_LIMIT},
        {32, 43, ERG_THROTTLE_SW_THERMAL}, {44, 47, ERG_THROTTLE_HW_THERMAL},
        {48, 56, ERG_THROTTLE_OTHER},      {57, 57, ERG_THROTTLE_RELIABILITY},
        {58, 62, ERG_THROTTLE_OTHER},
    };
    int64_t ours = 0;
    for (size_t i = 0; i < ERG_LENGTH(ranges); i++)
        for (int bit = ranges[i].first; bit <= ranges[i].last; bit++)
            if ((theirs >> bit & 1) && (bit != HOTSPOT_BIT || hotspot_is_hot))
                ours |= ranges[i].ours;
    return ours;
}

static erg_value from_counts(const erg_amd_metrics *before, const erg_amd_metrics *now)
{
    erg_value bits = erg__missing(ERG_UNSUPPORTED);
    for (int figure = ERG_AMD_HELD_BY_PROCHOT; figure < ERG_AMD_FIGURE_COUNT; figure++) {
        erg_value count = now->of[figure], earlier = before->of[figure];
        if (count.status == ERG_UNSUPPORTED)
            continue;
        if (!erg__known(count) || !erg__known(earlier))
            return erg__known(count) ? erg__missing(ERG_TOO_SOON) : count;
        int64_t bit = figure == ERG_AMD_HELD_BY_PROCHOT   ? ERG_THROTTLE_HW_THERMAL
                      : figure < ERG_AMD_HELD_BY_DIE_HEAT ? ERG_THROTTLE_POWER_CAP
                                                          : ERG_THROTTLE_SW_THERMAL;
        bits = erg__integer(bits.integer | (count.integer > earlier.integer ? bit : 0));
    }
    return bits;
}

erg_value erg__amd_throttle(const erg_amd_metrics *before, const erg_amd_metrics *now,
                            bool hotspot_is_hot)
{
    erg_value common = now->of[ERG_AMD_THROTTLE], own = now->of[ERG_AMD_CHIP_THROTTLE];
    if (erg__known(common))
        return erg__integer(from_common_bits(common.integer, hotspot_is_hot));
    if (common.status != ERG_UNSUPPORTED)
        return common;
    if (erg__known(own))
        return erg__integer(own.integer ? ERG_THROTTLE_OTHER : 0);
    return own.status == ERG_UNSUPPORTED ? from_counts(before, now) : own;
}
