#include "energy/pending.h"

#include "core/arithmetic.h"

#include <stdlib.h>

/* Regrouping visits every window, so it waits until crediting has cost some times as much. */
enum { FEWEST_TO_GROUP = 64, CREDITS_PER_VISIT = 4 };

erg_window *erg__window_new(size_t sensor_count)
{
    return calloc(1, sizeof(erg_window) + sensor_count * sizeof(erg_tally));
}

static void link_to(erg_window **list, erg_window *window)
{
    window->link = list;
    window->next = *list;
    if (window->next)
        window->next->link = &window->next;
    *list = window;
}

static void unlink_window(erg_window *window)
{
    if (window->next)
        window->next->link = window->link;
    *window->link = window->next;
    window->link = NULL;
}

void erg__pending_add(erg_pending *pending, erg_window *window)
{
    link_to(&pending->apart, window);
    pending->count++;
}

void erg__pending_remove(erg_pending *pending, erg_window *window)
{
    unlink_window(window);
    pending->count--;
}

void erg__pending_set_apart(erg_pending *pending, erg_window *window)
{
    if (!window->is_together)
        return;
    for (size_t i = 0; i < pending->sensor_count; i++)
        erg__tally_extend(&window->tallies[i], &pending->common->tallies[i]);
    window->power_w = pending->common->power_w;
    window->peak_w = erg__larger(window->peak_w, pending->common->peak_w);
    window->is_together = false;
    unlink_window(window);
    link_to(&pending->apart, window);
}

void erg__pending_set_all_apart(erg_pending *pending)
{
    for (erg_window *window = pending->together, *next; window; window = next) {
        next = window->next;
        erg__pending_set_apart(pending, window);
    }
}

static void credit(erg_window *window, size_t sensor, bool in_total, const erg_span *span)
{
    erg_tally *tally = &window->tallies[sensor];
    double earlier_w = tally->last_w;
    erg__tally_add(tally, window->time, span);
    if (in_total)
        window->power_w += tally->last_w - earlier_w;
    window->peak_w = erg__larger(window->peak_w, window->power_w);
}

void erg__pending_credit(erg_pending *pending, size_t sensor, bool in_total, const erg_span *span)
{
    /* What a gap means for a window depends on what that has had before. */
    if (span->status != ERG_OK || span->from_ns <= pending->common->time.after_ns)
        erg__pending_set_all_apart(pending);
    if (pending->together)
        credit(pending->common, sensor, in_total, span);
    for (erg_window *window = pending->apart; window; window = window->next) {
        credit(window, sensor, in_total, span);
        pending->credits++;
    }
}

static void begin_common(erg_pending *pending, const erg_window *first)
{
    erg_window *common = pending->common;
    common->time = first->time;
    common->power_w = first->power_w;
    common->peak_w = 0;
    for (size_t i = 0; i < pending->sensor_count; i++)
        common->tallies[i] = (erg_tally){.last_w = first->tallies[i].last_w};
}

/* One that began while a sensor was silent lacks that power, and so has other peaks. */
static bool has_common_powers(const erg_pending *pending, const erg_window *window)
{
    for (size_t i = 0; i < pending->sensor_count; i++)
        if (window->tallies[i].last_w != pending->common->tallies[i].last_w)
            return false;
    return true;
}

void erg__pending_regroup(erg_pending *pending, int64_t horizon_ns)
{
    if (pending->count < FEWEST_TO_GROUP || pending->credits < CREDITS_PER_VISIT * pending->count)
        return;
    pending->credits = 0;
    erg__pending_set_all_apart(pending);
    for (erg_window *window = pending->apart, *next; window; window = next) {
        next = window->next;
        if (window->time.by_ns != ERG_OPEN_END || window->time.after_ns >= horizon_ns)
            continue;
        if (!pending->together)
            begin_common(pending, window);
        if (!has_common_powers(pending, window))
            continue;
        erg_bracket *common = &pending->common->time;
        common->after_ns = erg__later(common->after_ns, window->time.after_ns);
        window->is_together = true;
        unlink_window(window);
        link_to(&pending->together, window);
    }
}
