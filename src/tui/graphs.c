/* Bars and graphs. */
#include "tui/widgets.h"

enum { BRAILLE = 0x2800, TOP_DOT = 0x01, THIRD_DOT = 0x04, DOTS_HIGH = 4 };
enum { SPARK_SLOTS = 300, GUIDED_ROWS = 9 };

erg_style erg__gauge_style(const erg_view *view, const erg_gauge *gauge)
{
    double percent = erg__gauge_percent(gauge);
    if (percent < 0)
        return erg__known(gauge->now) ? 0 : erg__reason_style(view, gauge->now.status);
    if (gauge->unit == ERG_UNIT_WATTS)
        return view->theme.shades[ERG_HUE_POWER][ERG_SHADES - 2];
    bool bytes = gauge->unit == ERG_UNIT_BYTES;
    return erg__load_style(view, percent,
                           bytes ? view->look.memory_thresholds : view->look.util_thresholds);
}

void erg__add_gauge(erg_view *view, const erg_gauge *gauge, bool unit)
{
    erg_style style = erg__known(gauge->now) ? 0 : erg__reason_style(view, gauge->now.status);
    erg__put_gauge(erg__span(&view->line, style, 0), gauge, unit);
}

/* From 0 to `steps`, for a share from 0 to 1. */
static int scaled(double share, int steps)
{
    return share < 1 ? (int)(share * steps + 0.499) : steps;
}

void erg__draw_bar(erg_view *view, erg_area row, const erg_gauge *gauge)
{
    const erg_theme *theme = &view->theme;
    double percent = erg__gauge_percent(gauge);
    if (percent < 0)
        return;
    int filled = erg__max(scaled(percent / 100, row.width), percent >= 1);
    erg_style style = erg__gauge_style(view, gauge);
    for (int x = 0; x < row.width; x++) {
        if (theme->spectrum[0])
            style = theme->spectrum[(2 * x + 1) * ERG_SPECTRUM / (2 * row.width)];
        erg__draw_char(row, x, 0, x < filled ? style : theme->track,
                       x < filled ? theme->glyphs.bar : theme->glyphs.track);
    }
}

/* A narrow graph begins with a slot to a cell, and takes in more as the history grows. */
static int slots_per_cell(const erg_view *view, int width)
{
    static const int steps[] = {1, 2, 3, 5, 10, 15, 30};
    size_t i = 0;
    while (i + 1 < ERG_LENGTH(steps) && view->history.slots > (int64_t)steps[i + 1] * width &&
           steps[i + 1] * width <= SPARK_SLOTS)
        i++;
    return steps[i];
}

static void draw_spark(erg_view *view, erg_area row, const erg_gauge *gauge)
{
    int step = slots_per_cell(view, row.width);
    for (int x = 0; x < row.width; x++) {
        float level = erg__history_level(&view->history, gauge->series, row.width - 1 - x, step);
        if (level >= 0)
            erg__draw_char(row, x, 0, view->theme.shades[gauge->hue][ERG_SHADES / 2 - 1],
                           view->theme.glyphs.spark[scaled(level, ERG_SPARK_LEVELS - 1)]);
    }
}

/* From 1 up, or 0 in a gap. */
static int dots_at(const erg_view *view, const erg_gauge *gauge, int back, int height)
{
    float level = erg__history_level(&view->history, gauge->series, back, 1);
    return level < 0 ? 0 : 1 + scaled(level, height * DOTS_HIGH - 1);
}

static int32_t dotted(const erg_view *view, int left, int right)
{
    static const int left_dots[] = {0, 0x40, 0x44, 0x46, 0x47};
    static const int right_dots[] = {0, 0x80, 0xa0, 0xb0, 0xb8};
    left = erg__clamp(left, 0, DOTS_HIGH);
    right = erg__clamp(right, 0, DOTS_HIGH);
    return view->look.ascii ? " _.:|"[right] : BRAILLE + left_dots[left] + right_dots[right];
}

/* Braille has two columns of dots in a cell. */
static int columns_per_cell(const erg_view *view)
{
    return view->look.ascii ? 1 : 2;
}

static void draw_dots(erg_view *view, erg_area area, const erg_gauge *gauge)
{
    const erg_style *shades = view->theme.shades[gauge->hue];
    int across = columns_per_cell(view);
    for (int x = 0; x < area.width; x++) {
        int back = (area.width - 1 - x) * across;
        int right = dots_at(view, gauge, back, area.height);
        int left = dots_at(view, gauge, back + across - 1, area.height);
        for (int up = 0; left > 0 || right > 0; up++, left -= DOTS_HIGH, right -= DOTS_HIGH)
            erg__draw_char(area, x, area.height - 1 - up,
                           shades[(2 * up + 1) * ERG_SHADES / (2 * area.height)],
                           dotted(view, left, right));
    }
}

/* Marks half the height of a tall graph, where the graph leaves it bare. */
static void draw_guide(erg_view *view, erg_area area, const erg_gauge *gauge)
{
    if (area.height >= GUIDED_ROWS && !view->look.ascii && erg__gauge_percent(gauge) >= 0)
        erg__fill(erg__row_of(area, area.height / 2), view->theme.track,
                  BRAILLE + (area.height % 2 ? THIRD_DOT : TOP_DOT));
}

void erg__draw_graph(erg_view *view, erg_area area, const erg_gauge *gauge)
{
    draw_guide(view, area, gauge);
    if (area.height == 1)
        draw_spark(view, area, gauge);
    else if (area.height > 1)
        draw_dots(view, area, gauge);
}

void erg__put_graph_span(erg_buffer *out, const erg_view *view, int width, int height)
{
    int slots = width * (height == 1 ? slots_per_cell(view, width) : columns_per_cell(view));
    int64_t seconds = (slots * view->history.interval_ns + ERG_NS_PER_S / 2) / ERG_NS_PER_S;
    if (seconds == 0 || seconds % 60 != 0 || seconds >= 3600) {
        erg__put_duration(out, (double)seconds);
        return;
    }
    erg__put_integer(out, seconds / 60);
    erg__put_char(out, 'm');
}
