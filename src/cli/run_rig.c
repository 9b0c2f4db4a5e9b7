/* Starting and stopping the instruments. Whatever is wrong with them, the command still runs. */
#include "cli/command.h"
#include "cli/run.h"
#include "core/text.h"
#include "energy/meter.h"
#include "energy/result.h"
#include "os/os.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const erg__part_tables[ERG_PART_KINDS] = {"gpus", "cpus", "dram"};

erg_value erg__result_value(const erg_result *result, const char *table, size_t row,
                            const char *key)
{
    erg_value number = erg__result_cell(result, table, row, key, false);
    return number.status == ERG_INVALID ? erg__result_cell(result, table, row, key, true) : number;
}

void erg__rig_note(erg_rig *rig, erg_status status, const char *format, ...)
{
    erg_notice notice = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notice.message, sizeof notice.message, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < rig->notice_count; i++)
        if (strcmp(rig->notices[i].message, notice.message) == 0)
            return;
    if (ERG_RESERVE(rig->notices, rig->notice_capacity, rig->notice_count + 1))
        rig->notices[rig->notice_count++] = notice;
}

bool erg__rig_advance(erg_rig *rig)
{
    const erg_frame *frame;
    if (rig->feed->next(rig->feed, rig->frame->sequence, 0, &frame) != ERG_OK)
        return false;
    erg_frame_release(rig->frame);
    rig->frame = frame;
    return true;
}

static erg_feed *open_monitor(const erg_rig *rig, erg_buffer *why)
{
    static const int gpu_metrics[] = {ERG_GPU_POWER, ERG_GPU_IDLE_POWER, ERG_GPU_PROCESS_COUNT};
    static const int process_metrics[] = {ERG_PROCESS_POWER, ERG_PROCESS_GPU_MEMORY,
                                          ERG_PROCESS_SM};
    erg_monitor_options options = *rig->options;
    options.fields = (erg_fields){0};
    options.in_a_hurry = true;
    for (int kind = 0; kind < ERG_RATE_KINDS; kind++)
        options.rates[kind] = NULL;
    for (size_t i = 0; i < ERG_LENGTH(gpu_metrics); i++)
        erg__fields_add(&options.fields, ERG_GPUS, gpu_metrics[i]);
    for (size_t i = 0; i < ERG_LENGTH(process_metrics); i++)
        erg__fields_add(&options.fields, ERG_PROCESSES, process_metrics[i]);
    for (size_t gpu = 0; gpu < ERG_MAX_GPUS && rig->only->count > 0; gpu++)
        options.skip_gpu[gpu] = !erg__numbers_have(rig->only, gpu);
    return erg__monitor_open(&options, why);
}

typedef struct {
    erg_meter_options options;
    erg_meter *meter;
    erg_buffer why;
} opening;

static void open_meter(void *argument)
{
    opening *self = argument;
    self->meter = erg__meter_open(&self->options, &self->why);
}

static void choose_devices(erg_rig *rig, opening *meter)
{
    erg_meter_options *options = &meter->options;
    erg__meter_options(options, (const char *const[]){rig->options->demo ? "demo" : NULL, NULL},
                       &meter->why);
    options->sysfs = rig->options->sysfs;
    options->pcm = rig->options->pcm;
    rig->coverage = options->lists.hinted ? ERG_COVERS_VISIBLE : ERG_COVERS_ALL;
    if (rig->only->count > 0)
        rig->coverage = ERG_COVERS_CHOSEN;
    options->by_frame = rig->coverage != ERG_COVERS_VISIBLE;
    options->gpus.all = rig->coverage != ERG_COVERS_CHOSEN;
    for (int gpu = 0; gpu < ERG_MAX_GPUS; gpu++)
        if (erg__numbers_have(rig->only, (uint64_t)gpu))
            options->gpus.numbers[options->gpus.count++] = gpu;
}

static erg_status trouble_of(const erg_frame *frame)
{
    for (size_t i = 0; i < erg__rows(frame, ERG_NOTICES); i++)
        if (strcmp(erg__row(frame, ERG_NOTICES, i)[ERG_NOTICE_STATUS].text,
                   erg_status_name(ERG_STALLED)) == 0)
            return ERG_STALLED;
    return ERG_FAILED;
}

/* Side by side, so that a driver that hangs is waited for only once. */
static void open_both(erg_rig *rig)
{
    opening meter = {0};
    choose_devices(rig, &meter);
    uv_thread_t thread;
    bool apart = erg__os_thread_start(&thread, open_meter, &meter);
    rig->frame = erg__first_frame(rig->feed, rig->options->sample_ns);
    if (apart)
        uv_thread_join(&thread);
    else
        open_meter(&meter);
    if (!meter.meter && rig->frame) {
        rig->gpu_trouble = trouble_of(rig->frame);
        erg__rig_note(rig, rig->gpu_trouble, "No GPU is measured. %s",
                      erg__buffer_text(&meter.why));
        meter.options.gpus = (erg_choice){0};
        open_meter(&meter);
    }
    rig->meter = meter.meter;
    erg__buffer_free(&meter.why);
}

static bool add_part(erg_rig *rig, erg_part_kind kind, size_t row)
{
    const char *table = erg__part_tables[kind];
    bool gpu = kind == ERG_PART_GPU;
    erg_part part = {
        .kind = kind,
        .number = (int)erg__result_value(rig->roster, table, row, gpu ? "index" : "package").real,
        .row = row,
        .uuid = erg__result_value(rig->roster, table, row, "uuid"),
        .name = erg__result_value(rig->roster, table, row, gpu ? "name" : "source"),
        .includes = erg__result_value(rig->roster, table, row, "power_includes"),
        .shared =
            erg__result_value(rig->roster, table, row, gpu ? "whole_card" : "whole_host").real != 0,
    };
    /* Two MIG devices of one card have one sensor. */
    for (size_t i = 0; i < rig->part_count; i++)
        if (rig->parts[i].kind == kind && rig->parts[i].number == part.number)
            return true;
    if (!ERG_RESERVE(rig->parts, rig->part_capacity, rig->part_count + 1))
        return false;
    rig->parts[rig->part_count++] = part;
    return true;
}

/* Only a result tells which devices a meter has. */
static bool find_parts(erg_rig *rig)
{
    erg_window *window;
    if (erg_window_begin(rig->meter, &window) != ERG_OK)
        return false;
    bool fine = erg_window_result(window, 0, &rig->roster) == ERG_OK;
    erg_window_release(window);
    for (size_t row = 0; fine && row < erg_result_rows(rig->roster, "gpus"); row++)
        fine = add_part(rig, ERG_PART_GPU, row);
    for (size_t row = 0; fine && row < erg_result_rows(rig->roster, "cpus"); row++)
        fine = add_part(rig, ERG_PART_CPU, row) && add_part(rig, ERG_PART_DRAM, row);
    return fine;
}

static void take_notices(erg_rig *rig)
{
    const erg_roster *roster = rig->roster->roster;
    rig->cpu_trouble = ERG_UNSUPPORTED;
    if (rig->machine_gpus == 0 && !rig->gpu_trouble)
        erg__rig_note(rig, ERG_UNSUPPORTED, "No GPU was found.");
    for (const erg_notice *notice = roster->notices;
         notice < roster->notices + roster->notice_count; notice++) {
        erg__rig_note(rig, notice->status, "%s", notice->message);
        if (notice->status == ERG_DENIED)
            rig->cpu_trouble = ERG_DENIED;
    }
}

int erg__rig_open(erg_rig *rig)
{
    erg_buffer why = {0};
    int status = ERG_EXIT_OWN_FAILURE;
    if ((rig->feed = open_monitor(rig, &why)))
        open_both(rig);
    if (!rig->frame || !rig->meter || !find_parts(rig)) {
        erg__say("cannot measure: out of memory, or at the limit on threads");
    } else if (!erg__filter_check(&(erg_filter){.gpus = *rig->only}, rig->frame, &why)) {
        erg__say("--only: %s", erg__buffer_text(&why));
        status = ERG_EXIT_USAGE;
    } else {
        rig->machine_gpus = erg__rows(rig->frame, ERG_GPUS);
        take_notices(rig);
        status = ERG_EXIT_OK;
    }
    erg__buffer_free(&why);
    return status;
}

void erg__rig_close(erg_rig *rig, int status)
{
    for (size_t i = 0; i < rig->run_count; i++)
        free(rig->runs[i].parts);
    free(rig->runs);
    free(rig->parts);
    free(rig->notices);
    erg_result_release(rig->roster);
    erg_frame_release(rig->frame);
    if (rig->feed)
        erg__close_feed(rig->feed, status);
    if (!erg__meter_close(rig->meter))
        _Exit(status);
}
