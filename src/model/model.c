/* One step of the model: the frame's own row, the host, and the order of the rest. */
#include "core/lateness.h"
#include "model/parts.h"

#include <stdlib.h>
#include <string.h>

/* The wall clock is slewed all the time, and two clocks are never read at one instant. */
#define SMALLEST_STEP_NS (ERG_NS_PER_S / 2)

bool erg__too_close(erg_counter before, erg_counter after, int64_t window_ns)
{
    return before.status == ERG_OK && after.status == ERG_OK &&
           after.at_ns - before.at_ns < window_ns;
}

erg_value erg__growth(erg_counter before, erg_counter after)
{
    if (after.status != ERG_OK)
        return erg__missing(after.status);
    if (before.status != ERG_OK || after.count < before.count ||
        after.count - before.count > INT64_MAX)
        return erg__missing(ERG_TOO_SOON);
    return erg__integer((int64_t)(after.count - before.count));
}

static erg_value host_cpu_percent(erg_model *model, const erg_host_sample *host)
{
    if (erg__too_close(model->host_busy, host->cpu_busy, host->cpu_window_ns))
        return model->host_percent;

    /* Linux's count of idle time can slip back a little on a host that is not idle at all. */
    if (model->host_idle.count > host->cpu_idle.count)
        model->host_idle.count = host->cpu_idle.count;
    erg_value busy = erg__growth(model->host_busy, host->cpu_busy);
    erg_value idle = erg__growth(model->host_idle, host->cpu_idle);
    model->host_busy = host->cpu_busy;
    model->host_idle = host->cpu_idle;
    if (!erg__known(busy) || !erg__known(idle))
        return erg__known(busy) ? idle : busy;
    if (busy.integer == 0 && idle.integer == 0)
        return erg__missing(ERG_TOO_SOON);
    return erg__real(100.0 * (double)busy.integer / ((double)busy.integer + (double)idle.integer));
}

void erg__complete_host(erg_value *row, erg_instant at)
{
    row[ERG_HOST_MEMORY_USED] =
        erg__less(row[ERG_HOST_MEMORY_TOTAL], row[ERG_HOST_MEMORY_AVAILABLE]);
    row[ERG_HOST_MEMORY_PERCENT] =
        erg__percent(row[ERG_HOST_MEMORY_USED], row[ERG_HOST_MEMORY_TOTAL]);
    row[ERG_HOST_SWAP_PERCENT] = erg__percent(row[ERG_HOST_SWAP_USED], row[ERG_HOST_SWAP_TOTAL]);
    row[ERG_HOST_UPTIME] = erg__real(erg__seconds(at.boot_ns));
}

static const erg_value *add_host(const erg_sample *sample, erg_value cpu_percent, erg_frame *frame)
{
    erg_value *row = erg__frame_copy_row(frame, ERG_HOST, sample->host->values);
    row[ERG_HOST_CPU] = cpu_percent;
    erg__complete_host(row, sample->at);
    return row;
}

static void add_frame_row(erg_model *model, const erg_sample *sample, erg_frame *frame)
{
    /* Held still until the clock steps, so that start times do not quiver from frame to frame. */
    int64_t boot_wall_ns = sample->at.wall_ns - sample->at.boot_ns;
    if (!model->started || llabs(boot_wall_ns - model->boot_wall_ns) > SMALLEST_STEP_NS)
        model->boot_wall_ns = boot_wall_ns;
    if (!model->started)
        model->first_frame_ns = sample->at.monotonic_ns;
    model->started = true;

    frame->at_ns = sample->at.monotonic_ns;
    erg_value *row = erg__frame_add_row(frame, ERG_FRAME);
    row[ERG_FRAME_TIME] = erg__integer(sample->at.wall_ns);
    row[ERG_FRAME_SIMULATED] = erg__integer(sample->simulated);
    row[ERG_FRAME_ELAPSED] = erg__real(erg__seconds(frame->at_ns - model->first_frame_ns));
}

static void add_source_notices(const erg_sample *sample, erg_frame *frame)
{
    for (size_t i = 0; i < sample->source_count; i++) {
        const erg_source_sample *source = &sample->sources[i];
        frame->driver_broken = frame->driver_broken || source->broken;
        /* On a machine with other GPUs, that a vendor's driver is absent is no news. */
        bool is_absent = source->notice->status == ERG_UNSUPPORTED && sample->gpu_count > 0;
        if (source->notice->status != ERG_UNREAD && !is_absent)
            erg__frame_add_notice(frame, source->name, source->notice->status, -1, "%s",
                                  source->notice->message);
    }
    if (sample->gpu_count == 0 && !frame->driver_broken)
        erg__frame_add_notice(frame, "monitor", ERG_UNSUPPORTED, -1,
                              "No GPU was found. `ergtop --demo` shows a simulated machine.");
}

static bool remember_gpus(erg_model *model, size_t count)
{
    if (count <= model->gpu_count)
        return true;
    if (!ERG_RESERVE(model->gpus, model->gpu_capacity, count))
        return false;
    memset(model->gpus + model->gpu_count, 0, (count - model->gpu_count) * sizeof *model->gpus);
    model->gpu_count = count;
    return true;
}

bool erg__model_step(erg_model *model, const erg_sample *sample, erg_frame *frame)
{
    int64_t now_ns = sample->at.monotonic_ns;
    if (frame && model->sampled_ns > 0 && erg__is_late(frame, now_ns - model->sampled_ns))
        erg__model_pause(model);
    model->sampled_ns = now_ns;
    if (!remember_gpus(model, sample->gpu_count) || !erg__model_follow_processes(model, sample))
        return false;
    model->host_percent = host_cpu_percent(model, sample->host);
    if (!frame) {
        for (size_t i = 0; i < sample->gpu_count; i++)
            model->gpus[i].links = sample->gpus[i]->links;
        return erg__attribute(&model->attribution, sample, NULL);
    }

    add_frame_row(model, sample, frame);
    const erg_value *host = add_host(sample, model->host_percent, frame);
    add_source_notices(sample, frame);
    erg__frame_expect_rows(frame, ERG_GPUS, sample->gpu_count);
    erg__frame_expect_rows(frame, ERG_PROCESSES, sample->process_count);
    for (size_t i = 0; i < sample->gpu_count && erg__frame_whole(frame); i++) {
        erg__model_gpu(model, sample, i, host, frame);
        if (erg__frame_whole(frame))
            erg__model_processes(model, sample, i, frame);
    }
    erg__model_tree(model, sample, frame);
    erg__explain_unlisted(model, sample, frame);
    erg__explain_hidden(sample, frame);
    return erg__frame_whole(frame) && erg__attribute(&model->attribution, sample, frame) &&
           erg__cost_step(&model->cost, frame) && erg__frame_whole(frame);
}

void erg__model_pause(erg_model *model)
{
    for (size_t i = 0; i < model->gpu_count; i++)
        model->gpus[i].activity = (erg_activity_memory){0};
    erg__attribution_pause(&model->attribution);
}

void erg__model_free(erg_model *model)
{
    free(model->gpus);
    free(model->processes);
    free(model->spare_processes);
    erg__cost_free(&model->cost);
    erg__attribution_free(&model->attribution);
    erg__buffer_free(&model->scratch);
    *model = (erg_model){0};
}
