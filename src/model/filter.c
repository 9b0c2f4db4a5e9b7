#include "model/filter.h"

#include "core/inspect.h"
#include "core/visible.h"

#include <stdlib.h>
#include <string.h>

static const char source[] = "filter";

bool erg__numbers_add(erg_numbers *numbers, uint64_t number)
{
    if (!ERG_RESERVE(numbers->items, numbers->capacity, numbers->count + 1))
        return false;
    if (!erg__index_put(&numbers->places, number, numbers->count))
        return false;
    numbers->items[numbers->count++] = number;
    return true;
}

bool erg__numbers_have(const erg_numbers *numbers, uint64_t number)
{
    return erg__index_find(&numbers->places, number) != ERG_NO_PLACE;
}

void erg__numbers_free(erg_numbers *numbers)
{
    free(numbers->items);
    erg__index_free(&numbers->places);
    *numbers = (erg_numbers){0};
}

void erg__filter_free(erg_filter *filter)
{
    erg__numbers_free(&filter->gpus);
    erg__numbers_free(&filter->pids);
    erg__buffer_free(&filter->users);
    *filter = (erg_filter){0};
}

static bool tests_type(const erg_filter *filter)
{
    return filter->compute || filter->only_compute || filter->graphics || filter->only_graphics;
}

static bool follows_cuda(const erg_filter *filter)
{
    return filter->only_visible && filter->gpus.count == 0;
}

void erg__filter_fields(const erg_filter *filter, erg_fields *fields)
{
    if (follows_cuda(filter))
        erg__runtime_fields(fields);
    if (tests_type(filter))
        erg__fields_add(fields, ERG_PROCESSES, ERG_PROCESS_TYPE);
    if (filter->users.length > 0)
        erg__fields_add(fields, ERG_PROCESSES, ERG_PROCESS_USER);
    if (filter->pids.count > 0)
        erg__fields_add(fields, ERG_PROCESSES, ERG_PROCESS_PID);
}

/* ---- GPUs ---- */

static bool all_gpus_are_listed(const erg_frame *frame)
{
    for (size_t i = 0; i < erg__rows(frame, ERG_NOTICES); i++) {
        const erg_value *notice = erg__row(frame, ERG_NOTICES, i);
        if (!erg__known(notice[ERG_NOTICE_GPU]) && erg__known(notice[ERG_NOTICE_STATUS]) &&
            strcmp(notice[ERG_NOTICE_STATUS].text, erg_status_name(ERG_STALLED)) == 0)
            return erg__rows(frame, ERG_GPUS) > 0;
    }
    return !frame->driver_broken;
}

bool erg__filter_check(const erg_filter *filter, const erg_frame *frame, erg_buffer *why)
{
    size_t count = erg__rows(frame, ERG_GPUS), wrong = 0;
    for (size_t i = 0; i < filter->gpus.count && all_gpus_are_listed(frame); i++) {
        if (filter->gpus.items[i] < count)
            continue;
        erg__put(why, wrong++ > 0 ? " or " : "there is no GPU ");
        erg__put_format(why, "%llu", (unsigned long long)filter->gpus.items[i]);
    }
    if (wrong > 0 && count > 1)
        erg__put_format(why, "; this machine has 0 %s %zu", count > 2 ? "to" : "and", count - 1);
    else if (wrong > 0)
        erg__put(why, count == 1 ? "; this machine has only GPU 0" : "; no GPU was found");
    return wrong == 0;
}

static void explain_list(const erg_filter *filter, const erg_visible *visible, erg_frame *into)
{
    char sentence[256];
    if (erg__visible_explain(visible, sentence, sizeof sentence))
        erg__frame_add_notice(into, source, ERG_HIDDEN, -1, "%s", sentence);
    if (visible->order_guessed && filter->cuda_devices)
        erg__frame_add_notice(into, source, ERG_UNSUPPORTED, -1, "%s", erg__visible_order_warning);
}

static void choose_visible(const erg_filter *filter, const erg_frame *from, bool *kept,
                           erg_frame *into)
{
    erg_visible visible;
    erg__runtime_visible(from, filter->cuda_devices, filter->cuda_order, &filter->lists, &visible);
    for (size_t i = 0; i < visible.count; i++)
        kept[visible.devices[i].gpu % ERG_MAX_GPUS] = true;
    if (erg__rows(from, ERG_GPUS) > 0)
        explain_list(filter, &visible, into);
    for (int gpu = 0; gpu < ERG_MAX_GPUS; gpu++) {
        if (!visible.unidentified[gpu] || kept[gpu])
            continue;
        kept[gpu] = true;
        erg__frame_add_notice(into, source, ERG_HIDDEN, gpu,
                              "GPU %d cannot be identified, and is shown because it may be one "
                              "that CUDA_VISIBLE_DEVICES names.",
                              gpu);
    }
}

static void choose_gpus(const erg_filter *filter, const erg_frame *from, bool *kept,
                        erg_frame *into)
{
    if (follows_cuda(filter)) {
        choose_visible(filter, from, kept, into);
        return;
    }
    for (size_t gpu = 0; gpu < ERG_MAX_GPUS; gpu++)
        kept[gpu] = filter->gpus.count == 0 || erg__numbers_have(&filter->gpus, gpu);
    erg_buffer why = {0};
    if (!erg__filter_check(filter, from, &why))
        erg__frame_add_notice(into, source, ERG_FAILED, -1, "In the filter, %s.",
                              erg__buffer_text(&why));
    erg__buffer_free(&why);
}

/* ---- Processes ---- */

static bool type_fits(const erg_filter *filter, const char *type)
{
    bool computes = strpbrk(type, "CM") != NULL, draws = strchr(type, 'G') != NULL;
    return !(filter->compute && !computes) && !(filter->only_compute && draws) &&
           !(filter->graphics && !draws) && !(filter->only_graphics && computes);
}

static bool user_fits(const erg_filter *filter, const char *user)
{
    const erg_buffer *users = &filter->users;
    for (size_t at = 0; at < users->length; at += strlen(users->data + at) + 1)
        if (strcmp(users->data + at, user) == 0)
            return true;
    return false;
}

/* Rows that passed every test but one that could not be made. */
typedef struct {
    size_t count;
    erg_status reason;
    const char *lacking;
} erg_untested;

static bool process_passes(const erg_filter *filter, const erg_value *process,
                           erg_untested *untested)
{
    erg_value type = process[ERG_PROCESS_TYPE], user = process[ERG_PROCESS_USER];
    bool by_type = tests_type(filter), by_user = filter->users.length > 0;
    if ((filter->pids.count > 0 &&
         !erg__numbers_have(&filter->pids, (uint64_t)process[ERG_PROCESS_PID].integer)) ||
        (by_type && erg__known(type) && !type_fits(filter, type.text)) ||
        (by_user && erg__known(user) && !user_fits(filter, user.text)))
        return false;

    bool lacks_user = by_user && !erg__known(user);
    if (!lacks_user && (!by_type || erg__known(type)))
        return true;
    erg_status reason = lacks_user ? user.status : type.status;
    if (reason != ERG_GONE)
        *untested = (erg_untested){untested->count + 1, reason, lacks_user ? "user" : "type"};
    return false;
}

/* ---- Frames ---- */

static bool on_kept_gpu(const erg_value *row, int gpu_id, const bool *kept)
{
    return gpu_id < 0 || !erg__known(row[gpu_id]) || kept[row[gpu_id].integer % ERG_MAX_GPUS];
}

static void copy_table(const erg_filter *filter, const erg_frame *from, erg_table_id table,
                       const bool *kept, erg_frame *into)
{
    int gpu_id = table == ERG_GPUS ? ERG_GPU_INDEX : erg__metric_named(table, "gpu");
    erg_untested untested = {0};
    for (size_t i = 0; i < erg__rows(from, table); i++) {
        const erg_value *row = erg__row(from, table, i);
        if (on_kept_gpu(row, gpu_id, kept) &&
            (table != ERG_PROCESSES || process_passes(filter, row, &untested)))
            erg__frame_copy_row(into, table, row);
    }
    if (untested.count > 0)
        erg__frame_add_notice(into, source, untested.reason, -1,
                              "The filter leaves out %zu process%s whose %s is unknown.",
                              untested.count, untested.count > 1 ? "es" : "", untested.lacking);
}

/* Fills an empty frame with what passes. */
static void apply(const erg_filter *filter, const erg_frame *from, erg_frame *into)
{
    into->sequence = from->sequence;
    into->at_ns = from->at_ns;
    into->interval_ns = from->interval_ns;
    into->driver_broken = from->driver_broken;

    bool kept[ERG_MAX_GPUS] = {false};
    choose_gpus(filter, from, kept, into);
    for (int table = 0; table < ERG_TABLE_COUNT; table++)
        copy_table(filter, from, table, kept, into);
}

/* ---- The feed ---- */

typedef struct {
    erg_feed feed;
    erg_feed *inner;
    const erg_filter *filter;
    erg_frame_pool pool;
    atomic_flag pool_busy;
} erg_filtered_feed;

/* Any thread may ask for a frame, but a pool serves one at a time: the others go without. */
static erg_frame *take_frame(erg_filtered_feed *self)
{
    if (atomic_flag_test_and_set(&self->pool_busy)) {
        erg_frame_pool spare = {0};
        erg_frame *frame = erg__frame_take(&spare);
        erg__frame_pool_free(&spare);
        return frame;
    }
    erg_frame *frame = erg__frame_take(&self->pool);
    atomic_flag_clear(&self->pool_busy);
    return frame;
}

static erg_status next(erg_feed *feed, uint64_t after, int timeout_ms, const erg_frame **frame)
{
    erg_filtered_feed *self = (erg_filtered_feed *)feed;
    const erg_frame *whole;
    *frame = NULL;
    erg_status status = self->inner->next(self->inner, after, timeout_ms, &whole);
    if (status != ERG_OK)
        return status;

    erg_frame *filtered = take_frame(self);
    if (filtered)
        apply(self->filter, whole, filtered);
    erg_frame_release(whole);
    if (!filtered || !erg__frame_whole(filtered)) {
        erg_frame_release(filtered);
        return ERG_FAILED;
    }
    *frame = filtered;
    return ERG_OK;
}

static void want(erg_feed *feed, const erg_fields *fields)
{
    erg_filtered_feed *self = (erg_filtered_feed *)feed;
    erg_fields needed = *fields;
    erg__filter_fields(self->filter, &needed);
    self->inner->want(self->inner, &needed);
}

static void notify(erg_feed *feed, void (*wake)(void *context), void *context)
{
    erg_feed *inner = ((erg_filtered_feed *)feed)->inner;
    inner->notify(inner, wake, context);
}

static erg_status pass_signal(erg_feed *feed, const char *id, erg_signal signal, erg_buffer *why)
{
    return erg__feed_signal(((erg_filtered_feed *)feed)->inner, id, signal, why);
}

static erg_status pass_environment(erg_feed *feed, const char *id, int timeout_ms,
                                   erg_buffer *variables, erg_buffer *why)
{
    return erg__feed_environment(((erg_filtered_feed *)feed)->inner, id, timeout_ms, variables,
                                 why);
}

static bool close_feed(erg_feed *feed)
{
    erg_filtered_feed *self = (erg_filtered_feed *)feed;
    bool clean = self->inner->close(self->inner);
    erg__frame_pool_free(&self->pool);
    free(self);
    return clean;
}

erg_feed *erg__filter_open(erg_feed *inner, const erg_filter *filter)
{
    if (filter->gpus.count == 0 && !filter->only_visible && !tests_type(filter) &&
        filter->users.length == 0 && filter->pids.count == 0)
        return inner;
    erg_filtered_feed *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->feed = (erg_feed){.next = next,
                            .want = want,
                            .notify = notify,
                            .close = close_feed,
                            .signal = pass_signal,
                            .environment = pass_environment};
    self->inner = inner;
    self->filter = filter;
    atomic_flag_clear(&self->pool_busy);
    return &self->feed;
}
