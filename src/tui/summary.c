#include "tui/summary.h"

#include "export/energy_text.h"

typedef enum { AGREED, SUM, MEAN, HOST_SUM, GREATEST, LEAST } rule;

static const rule rules[ERG_PROCESSES_WIDTH] = {
    [ERG_PROCESS_GPU_MEMORY] = SUM,   [ERG_PROCESS_POWER] = SUM,
    [ERG_PROCESS_ENERGY] = SUM,       [ERG_PROCESS_GPU_MEMORY_PERCENT] = MEAN,
    [ERG_PROCESS_SM] = MEAN,          [ERG_PROCESS_MEMORY_UTIL] = MEAN,
    [ERG_PROCESS_ENCODER] = MEAN,     [ERG_PROCESS_DECODER] = MEAN,
    [ERG_PROCESS_CPU] = HOST_SUM,     [ERG_PROCESS_CPU_TIME] = HOST_SUM,
    [ERG_PROCESS_RSS] = HOST_SUM,     [ERG_PROCESS_ELAPSED] = GREATEST,
    [ERG_PROCESS_START_TIME] = LEAST, [ERG_PROCESS_GPU] = LEAST,
    [ERG_PROCESS_LOCAL] = LEAST,
};

/* Of two known values. */
static erg_value combined(int id, erg_value a, erg_value b)
{
    const erg_metric *metric = erg__metric(ERG_PROCESSES, id);
    if (rules[id] == AGREED)
        return erg__compare(metric, a, b) == 0 ? a : erg__missing(ERG_NONE);
    if (rules[id] == GREATEST || rules[id] == LEAST)
        return (erg__compare(metric, a, b) > 0) == (rules[id] == GREATEST) ? a : b;
    if (metric->type == ERG_TYPE_REAL)
        return erg__real(a.real + b.real);
    bool too_great = b.integer > 0 && a.integer > INT64_MAX - b.integer;
    return erg__integer(too_great ? INT64_MAX : a.integer + b.integer);
}

static void add_value(erg_summary *summary, int id, erg_value part)
{
    erg_value *whole = &summary->values[id];
    /* Most of a row is texts that its siblings share, or that already differ. */
    bool same = whole->status == part.status && whole->integer == part.integer;
    if (rules[id] == AGREED && (same || whole->status == ERG_NONE))
        return;
    if (erg__known(*whole) && erg__known(part)) {
        *whole = combined(id, *whole, part);
    } else if (rules[id] == AGREED) {
        *whole = whole->status == part.status ? part : erg__missing(ERG_NONE);
    } else {
        summary->partial[id] = rules[id] != LEAST;
        *whole = erg__known(part) ? part : *whole;
    }
}

void erg__summary_add(erg_summary *summary, const erg_value *process, bool again)
{
    for (int id = 0; id < ERG_PROCESSES_WIDTH; id++) {
        if (summary->processes == 0)
            summary->values[id] = process[id];
        else if (!again || rules[id] != HOST_SUM)
            add_value(summary, id, process[id]);
    }
    summary->processes += !again;
    summary->on_mig = summary->on_mig || erg__known(process[ERG_PROCESS_INSTANCE]);
    erg_value partial = process[ERG_PROCESS_ENERGY_PARTIAL];
    if (erg__known(partial) && partial.integer)
        summary->partial[ERG_PROCESS_ENERGY] = true;

    int64_t gpu = process[ERG_PROCESS_GPU].integer;
    if (gpu >= 0 && gpu < ERG_MAX_GPUS && !erg__summary_has_gpu(summary, gpu)) {
        summary->gpus[gpu / 8] |= (uint8_t)(1 << (gpu % 8));
        summary->gpu_count++;
    }
}

void erg__summary_end(erg_summary *summary)
{
    /* Shares of different MIG devices have no common whole. */
    if (summary->on_mig && !erg__known(summary->values[ERG_PROCESS_INSTANCE]))
        summary->values[ERG_PROCESS_GPU_MEMORY_PERCENT] = erg__missing(ERG_NONE);
    for (int id = 0; id < ERG_PROCESSES_WIDTH && summary->gpu_count > 1; id++) {
        erg_value *value = &summary->values[id];
        if (rules[id] != MEAN || !erg__known(*value))
            continue;
        if (erg__metric(ERG_PROCESSES, id)->type == ERG_TYPE_REAL)
            value->real /= summary->gpu_count;
        else
            value->integer /= summary->gpu_count;
    }
}

void erg__put_summary_gpus(erg_buffer *out, const erg_summary *summary)
{
    erg_runs runs = {0};
    for (int gpu = 0; runs.count < summary->gpu_count; gpu++)
        if (erg__summary_has_gpu(summary, gpu))
            erg__runs_add(&runs, out, gpu);
    erg__runs_end(&runs, out);
}
