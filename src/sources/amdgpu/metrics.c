#include "sources/amdgpu/metrics.h"

enum { HEADER_BYTES = 4, TAG_BYTES = 8 };

/* How many bytes wide each figure is in the fixed layouts, and the most that it can be. */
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
    [ERG_AMD_HELD_BY_PROCHOT] = {4, INT64_MAX},
    [ERG_AMD_HELD_BY_POWER] = {4, INT64_MAX},
    [ERG_AMD_HELD_BY_FAST_POWER] = {4, UINT32_MAX},
    [ERG_AMD_HELD_BY_SLOW_POWER] = {4, UINT32_MAX},
    [ERG_AMD_HELD_BY_DIE_HEAT] = {4, INT64_MAX},
    [ERG_AMD_HELD_BY_SOC_HEAT] = {4, INT64_MAX},
    [ERG_AMD_HELD_BY_MEMORY_HEAT] = {4, INT64_MAX},
};

/* Offsets in the kernel's struct gpu_metrics_vF_R (kgd_pp_interface.h), in the order of
 * erg_amd_figure; 0 where there is none, or a narrower one. Of an APU's only the throttling is
 * taken: the units of the rest differ between chips. */
static const struct {
    unsigned format, first_revision, last_revision;
    uint16_t offsets[ERG_AMD_FIGURE_COUNT];
} layouts[] = {
    /* clang-format off */
    /*        temperatures  use         W   vclk link      J   throttle  held by */
    {1, 0, 0, {16, 18, 20,  28, 30, 32, 34, 60,  0,   0,   0,  68}},
    {1, 1, 2, {4, 6, 8,     16, 18, 20, 22, 60,  74,  76,  24, 68}},
    {1, 3, 3, {4, 6, 8,     16, 18, 20, 22, 60,  74,  76,  24, 68,  112}},
    {1, 4, 4, {0, 4, 6,     12, 14, 0,  10, 0,   48,  50,  24, 40}},
    {1, 5, 5, {0, 4, 6,     12, 14, 0,  10, 0,   112, 114, 88, 104}},
    {1, 6, 6, {0, 4, 6,     12, 14, 0,  10, 0,   60,  62,  16, 0,   0,   36,  40,  0,   0,   44,  48,  52}},
    {1, 7, 8, {0, 4, 6,     12, 14, 0,  10, 0,   68,  70,  24, 0,   0,   44,  48,  0,   0,   52,  56,  60}},
    {2, 0, 0, {0, 0, 0,     0,  0,  0,  0,  0,   0,   0,   0,  112}},
    {2, 1, 1, {0, 0, 0,     0,  0,  0,  0,  0,   0,   0,   0,  108}},
    {2, 2, 4, {0, 0, 0,     0,  0,  0,  0,  0,   0,   0,   0,  108, 120}},
    {3, 0, 0, {0, 0, 0,     0,  0,  0,  0,  0,   0,   0,   0,  0,   0,   228, 232, 236, 240, 248, 252}},
    /* clang-format on */
};

static uint64_t number_at(const unsigned char *bytes, size_t width)
{
    uint64_t number = 0;
    while (width-- > 0)
        number = number << 8 | bytes[width];
    return number;
}

static erg_value figure_at(const unsigned char *bytes, size_t length, size_t offset, size_t width,
                           int figure)
{
    if (offset == 0)
        return erg__missing(ERG_UNSUPPORTED);
    if (offset + width > length)
        return erg__missing(ERG_FAILED);
    uint64_t number = number_at(bytes + offset, width);
    if (number == UINT64_MAX >> (64 - 8 * width))
        return erg__missing(ERG_UNSUPPORTED);
    return number <= shapes[figure].most ? erg__integer((int64_t)number) : erg__missing(ERG_FAILED);
}

/* Revision 1.9 has a count, and then that many tags, each followed at once by its values. A tag's
 * fields are, from the top: unit, type (4 bits), id (10) and the number of values (10). */
static void parse_tagged(const unsigned char *bytes, size_t length, erg_amd_metrics *into)
{
    enum { NO_UNIT = 0, CELSIUS = 2, WATTS = 3, TENTHS_OF_GT = 7, PERCENT = 10, TYPES = 8 };
    static const struct {
        unsigned id, unit;
        int figure;
    } tags[] = {
        {0, CELSIUS, ERG_AMD_HOTSPOT_C},
        {1, CELSIUS, ERG_AMD_MEMORY_C},
        {3, WATTS, ERG_AMD_POWER_W},
        {4, PERCENT, ERG_AMD_GRAPHICS_PERCENT},
        {5, PERCENT, ERG_AMD_MEMORY_PERCENT},
        {7, NO_UNIT, ERG_AMD_ENERGY},
        {10, NO_UNIT, ERG_AMD_HELD_BY_PROCHOT},
        {11, NO_UNIT, ERG_AMD_HELD_BY_POWER},
        {12, NO_UNIT, ERG_AMD_HELD_BY_DIE_HEAT},
        {13, NO_UNIT, ERG_AMD_HELD_BY_SOC_HEAT},
        {14, NO_UNIT, ERG_AMD_HELD_BY_MEMORY_HEAT},
        {16, NO_UNIT, ERG_AMD_LINK_LANES},
        {17, TENTHS_OF_GT, ERG_AMD_LINK_SPEED},
    };
    size_t at = HEADER_BYTES + 4;
    uint64_t left = at <= length ? number_at(bytes + HEADER_BYTES, 4) : 1;
    for (; left > 0 && at + TAG_BYTES <= length; left--) {
        uint64_t tag = number_at(bytes + at, TAG_BYTES), type = tag >> 20 & 0xf;
        if (type >= TYPES)
            break;
        size_t width = (size_t)1 << type / 2, count = tag & 0x3ff;
        at += TAG_BYTES;
        for (size_t i = 0; count == 1 && i < ERG_LENGTH(tags); i++)
            if (tags[i].id == (tag >> 10 & 0x3ff) && tags[i].unit == (tag >> 24 & 0xff))
                into->of[tags[i].figure] = figure_at(bytes, length, at, width, tags[i].figure);
        at += width * count;
    }
    /* What was not met may be in the part that could not be read. */
    for (size_t i = 0; left > 0 && i < ERG_LENGTH(tags); i++)
        if (into->of[tags[i].figure].status == ERG_UNSUPPORTED)
            into->of[tags[i].figure] = erg__missing(ERG_FAILED);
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
    size_t declared = (size_t)number_at(bytes, 2);
    length = declared < length ? declared : length;
    into->format = bytes[2];
    into->revision = bytes[3];
    into->is_known = into->format == 1 && into->revision == 9;
    if (into->is_known)
        parse_tagged(bytes, length, into);
    for (size_t i = 0; i < ERG_LENGTH(layouts); i++) {
        if (layouts[i].format != into->format || into->revision < layouts[i].first_revision ||
            into->revision > layouts[i].last_revision)
            continue;
        into->is_known = true;
        for (int figure = 0; figure < ERG_AMD_FIGURE_COUNT; figure++)
            into->of[figure] =
                figure_at(bytes, length, layouts[i].offsets[figure], shapes[figure].width, figure);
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
