#include "tui/history.h"

#include <stdlib.h>

static const float gap = -1;

static void advance(erg_history *history, int64_t slots)
{
    for (int64_t slot = 0; slot < slots && slot < ERG_HISTORY_SLOTS; slot++)
        for (size_t i = 0; i < history->count; i++)
            history->series[i].samples[(history->slots + slot) % ERG_HISTORY_SLOTS] = gap;
    history->slots += slots;
}

void erg__history_forget(erg_history *history, int first_series, int count)
{
    for (int i = first_series; i < first_series + count && (size_t)i < history->count; i++) {
        erg_series *series = &history->series[i];
        series->whole = 0;
        series->peak = gap;
        for (int slot = 0; slot < ERG_HISTORY_SLOTS; slot++)
            series->samples[slot] = gap;
    }
}

static bool make_room(erg_history *history, size_t count)
{
    if (!ERG_RESERVE(history->series, history->capacity, count))
        return false;
    while (history->count < count)
        erg__history_forget(history, (int)history->count++, 1);
    return true;
}

bool erg__history_record(erg_history *history, const erg_gauge *gauge)
{
    if (gauge->series < 0 || !erg__known(gauge->now))
        return true;
    if (!make_room(history, (size_t)gauge->series + 1))
        return false;
    /* A total is kept as a mean, so that losing a GPU does not look like a fall in use. */
    erg_series *series = &history->series[gauge->series];
    float sample = (float)(gauge->now.real / gauge->parts);
    series->samples[(history->slots - 1) % ERG_HISTORY_SLOTS] = sample;
    if (sample > series->peak)
        series->peak = sample;
    if (erg__known(gauge->whole))
        series->whole = (float)(gauge->whole.real / gauge->parts);
    return true;
}

float erg__history_peak(const erg_history *history, int series)
{
    return (size_t)series < history->count ? history->series[series].peak : gap;
}

static bool record(erg_history *history, erg_gauges gauges)
{
    for (int i = 0; i < ERG_GAUGES; i++)
        if (!erg__history_record(history, &gauges.of[i]))
            return false;
    return true;
}

bool erg__history_add(erg_history *history, const erg_frame *frame)
{
    /* A frame may be most of an interval late before the slot it missed counts as a gap. */
    int64_t passed = 1;
    if (history->interval_ns > 0)
        passed = (frame->at_ns - history->at_ns + history->interval_ns / 4) / history->interval_ns;
    advance(history, passed > 1 ? passed : 1);
    history->at_ns = frame->at_ns;
    history->interval_ns = frame->interval_ns;

    bool whole = record(history, erg__host_gauges(frame));
    whole = whole && record(history, erg__total_gauges(frame));
    for (size_t row = 0; whole && row < erg__rows(frame, ERG_GPUS); row++)
        whole = record(history, erg__gpu_gauges(erg__row(frame, ERG_GPUS, row)));
    return whole;
}

void erg__history_skip(erg_history *history, int64_t now_ns)
{
    int64_t missed =
        history->interval_ns > 0 ? (now_ns - history->at_ns) / history->interval_ns : 0;
    if (missed <= 0)
        return;
    advance(history, missed);
    history->at_ns += missed * history->interval_ns;
}

void erg__history_free(erg_history *history)
{
    free(history->series);
    *history = (erg_history){0};
}

float erg__history_level(const erg_history *history, int series, int back, int step)
{
    if (series < 0 || (size_t)series >= history->count)
        return gap;
    const erg_series *past = &history->series[series];
    int64_t newest = history->slots - 1, first = (newest / step - back) * step;
    if (first < 0 || newest - first >= ERG_HISTORY_SLOTS)
        return gap;

    float sum = 0, known = 0;
    for (int64_t slot = first; slot < first + step && slot <= newest; slot++) {
        float sample = past->samples[slot % ERG_HISTORY_SLOTS];
        if (sample >= 0) {
            sum += sample;
            known++;
        }
    }
    if (known == 0)
        return gap;
    float top = known * (past->whole > 0 ? past->whole : past->peak);
    if (sum <= 0)
        return 0;
    return sum < top ? sum / top : 1;
}
