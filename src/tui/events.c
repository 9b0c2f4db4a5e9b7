#include "tui/events.h"

#include "core/text.h"
#include "tui/widgets.h"

#include <stdlib.h>

typedef struct erg_stay {
    erg_value peak_bytes;
    bool seen_coming; /* otherwise its peak and its energy are lower bounds */
} stay;

void erg__events_add(erg_events *events, const erg_frame *frame, erg_tone tone)
{
    size_t at = (size_t)(events->total % ERG_MOST_EVENTS);
    if (ERG_RESERVE(events->ring, events->capacity, at + 1)) {
        erg_happening *event = &events->ring[at];
        const char *text = erg__buffer_text(&events->text);
        size_t length = erg__min((int)strlen(text), sizeof event->text - 1);
        while ((text[length] & 0xc0) == 0x80) /* not within a character */
            length--;
        *event = (erg_happening){erg__row(frame, ERG_FRAME, 0)[ERG_FRAME_TIME], tone, ""};
        memcpy(event->text, text, length);
        events->total++;
    }
    erg__buffer_clear(&events->text);
}

static const erg_value *gpu_numbered(const erg_frame *frame, erg_value index)
{
    for (size_t row = 0; frame && row < erg__rows(frame, ERG_GPUS); row++)
        if (erg__same_number(erg__row(frame, ERG_GPUS, row)[ERG_GPU_INDEX], index))
            return erg__row(frame, ERG_GPUS, row);
    return NULL;
}

/* ---- GPUs ---- */

static bool is(const erg_value *gpu, int id, const char *word)
{
    return gpu && erg__is_word(gpu[id], word);
}

static bool became(const erg_value *before, const erg_value *now, int id, const char *word)
{
    return is(now, id, word) && !is(before, id, word);
}

static void compare_gpu(erg_events *events, const erg_value *before, const erg_value *now,
                        const erg_frame *frame, const erg_look *look)
{
    const char *words = NULL;
    erg_tone tone = ERG_TONE_BAD;
    bool slowed = became(before, now, ERG_GPU_ACTIVITY, "slow");
    if (became(before, now, ERG_GPU_STATE, "lost")) {
        words = "is lost: it has fallen off the bus";
    } else if (became(before, now, ERG_GPU_STATE, "stalled")) {
        words = "has stalled: its driver does not answer";
    } else if (slowed) {
        words = before ? "became " : "was already ";
    } else if (is(now, ERG_GPU_STATE, "ok")) {
        tone = ERG_TONE_GOOD;
        if (is(before, ERG_GPU_STATE, "lost") || is(before, ERG_GPU_STATE, "stalled"))
            words = "answers again";
        else if (is(before, ERG_GPU_ACTIVITY, "slow") && erg__known(now[ERG_GPU_ACTIVITY]) &&
                 !is(now, ERG_GPU_ACTIVITY, "slow"))
            words = "is no longer slowed";
    }
    if (!words)
        return;
    erg__put_format(&events->text, "GPU %d %s", (int)now[ERG_GPU_INDEX].integer, words);
    if (slowed)
        erg__put_verdict(&events->text, frame, now, look);
    erg__events_add(events, frame, tone);
}

static void compare_xid(erg_events *events, const erg_frame *before, const erg_value *xid,
                        const erg_frame *frame, const erg_look *look)
{
    for (size_t row = 0; before && row < erg__rows(before, ERG_XIDS); row++) {
        const erg_value *old = erg__row(before, ERG_XIDS, row);
        if (erg__same_number(old[ERG_XID_GPU], xid[ERG_XID_GPU]) &&
            erg__same_number(old[ERG_XID_CODE], xid[ERG_XID_CODE]) &&
            old[ERG_XID_COUNT].integer >= xid[ERG_XID_COUNT].integer)
            return;
    }
    erg__put_format(&events->text, "GPU %d reported Xid %d", (int)xid[ERG_XID_GPU].integer,
                    (int)xid[ERG_XID_CODE].integer);
    if (erg__known(xid[ERG_XID_MEANING])) {
        erg__put(&events->text, ": ");
        erg__put_visible(&events->text, xid[ERG_XID_MEANING].text, look->ascii);
    }
    erg__events_add(events, frame, ERG_TONE_BAD);
}

/* ---- Processes ---- */

static void put_figure(erg_buffer *text, const char *label, int id, erg_value value, bool partial,
                       const erg_look *look)
{
    if (!erg__known(value))
        return;
    erg__put(text, label);
    erg__put(text, !partial ? "" : look->ascii ? ">=" : "≥");
    erg__put_repeat(text, '~', id == ERG_PROCESS_ENERGY);
    erg__put_human(text, erg__metric(ERG_PROCESSES, id), value, look);
}

/* A list that cannot be read says nothing of who has left. */
static void add_leaving(erg_events *events, const erg_value *process, stay past,
                        const erg_frame *frame, const erg_look *look)
{
    const erg_value *gpu = gpu_numbered(frame, process[ERG_PROCESS_GPU]);
    if (!gpu || !erg__known(gpu[ERG_GPU_PROCESS_COUNT]))
        return;
    erg_buffer *text = &events->text;
    erg__put_integer(text, process[ERG_PROCESS_PID].integer);
    erg__put_repeat(text, '*', !erg__is_true(process[ERG_PROCESS_LOCAL]));
    put_figure(text, " ", ERG_PROCESS_USER, process[ERG_PROCESS_USER], false, look);
    put_figure(text, " left GPU ", ERG_PROCESS_GPU, process[ERG_PROCESS_GPU], false, look);
    put_figure(text, ", aged ", ERG_PROCESS_ELAPSED, process[ERG_PROCESS_ELAPSED], false, look);
    put_figure(text, ", peak ", ERG_PROCESS_GPU_MEMORY, past.peak_bytes, !past.seen_coming, look);
    put_figure(text, ", ", ERG_PROCESS_ENERGY, process[ERG_PROCESS_ENERGY],
               !past.seen_coming || erg__is_true(process[ERG_PROCESS_ENERGY_PARTIAL]), look);
    erg__put(text, ": ");
    erg__put_process(text, &events->scratch, frame, process, sizeof events->ring->text, look);
    erg__events_add(events, frame, ERG_TONE_PLAIN);
}

static int compare_places(const erg_value *a, const erg_value *b)
{
    int id = a[ERG_PROCESS_GPU].integer != b[ERG_PROCESS_GPU].integer ? ERG_PROCESS_GPU
                                                                      : ERG_PROCESS_PID;
    return (a[id].integer > b[id].integer) - (a[id].integer < b[id].integer);
}

static bool place_precedes(const void *frame, int a, int b)
{
    return compare_places(erg__row(frame, ERG_PROCESSES, (size_t)a),
                          erg__row(frame, ERG_PROCESSES, (size_t)b)) < 0;
}

/* Of two rows in one place. An id changes when the process comes to be verified, or ceases to. */
static bool is_same_process(const erg_value *a, const erg_value *b)
{
    return strcmp(erg__id_of(a), erg__id_of(b)) == 0 ||
           erg__is_true(a[ERG_PROCESS_LOCAL]) != erg__is_true(b[ERG_PROCESS_LOCAL]);
}

static bool begin_stays(struct erg_stays *stays, const erg_frame *before, const erg_frame *now)
{
    size_t count = erg__rows(now, ERG_PROCESSES);
    if (!erg__indices_reset(&stays->rows, count) || !ERG_RESERVE(stays->of, stays->capacity, count))
        return false;
    const erg_value *gpu = NULL;
    for (size_t row = 0; row < count; row++) {
        const erg_value *process = erg__row(now, ERG_PROCESSES, row);
        if (!gpu || !erg__same_number(gpu[ERG_GPU_INDEX], process[ERG_PROCESS_GPU]))
            gpu = gpu_numbered(before, process[ERG_PROCESS_GPU]);
        stays->of[row] =
            (stay){process[ERG_PROCESS_GPU_MEMORY], gpu && erg__known(gpu[ERG_GPU_PROCESS_COUNT])};
        stays->rows.at[stays->rows.count++] = (int)row;
    }
    erg__indices_sort(&stays->rows, 0, stays->rows.count, place_precedes, now);
    return true;
}

static void carry_on(stay *present, stay past)
{
    present->seen_coming = past.seen_coming;
    if (erg__known(past.peak_bytes) &&
        (!erg__known(present->peak_bytes) || past.peak_bytes.integer > present->peak_bytes.integer))
        present->peak_bytes = past.peak_bytes;
}

static bool compare_processes(erg_events *events, const erg_frame *before, const erg_frame *now,
                              const erg_look *look)
{
    struct erg_stays past = events->stays, *present = &events->stays;
    *present = events->earlier;
    events->earlier = past;
    if (!begin_stays(present, before, now))
        return false;
    for (int i = 0, from = 0; i < past.rows.count; i++) {
        const erg_value *process = erg__row(before, ERG_PROCESSES, (size_t)past.rows.at[i]);
        bool stays = false;
        for (int at = from; at < present->rows.count; at++) {
            const erg_value *other = erg__row(now, ERG_PROCESSES, (size_t)present->rows.at[at]);
            int sign = compare_places(other, process);
            if (sign > 0)
                break;
            from += sign < 0;
            if (sign == 0 && is_same_process(other, process)) {
                carry_on(&present->of[present->rows.at[at]], past.of[past.rows.at[i]]);
                stays = true;
            }
        }
        if (!stays)
            add_leaving(events, process, past.of[past.rows.at[i]], now, look);
    }
    return true;
}

bool erg__events_find(erg_events *events, const erg_frame *before, const erg_frame *now,
                      const erg_look *look)
{
    bool room = compare_processes(events, before, now, look);
    for (size_t row = 0; row < erg__rows(now, ERG_XIDS); row++)
        compare_xid(events, before, erg__row(now, ERG_XIDS, row), now, look);
    for (size_t row = 0; row < erg__rows(now, ERG_GPUS); row++) {
        const erg_value *gpu = erg__row(now, ERG_GPUS, row);
        compare_gpu(events, gpu_numbered(before, gpu[ERG_GPU_INDEX]), gpu, now, look);
    }
    return room;
}

void erg__events_free(erg_events *events)
{
    free(events->ring);
    free(events->stays.of);
    free(events->earlier.of);
    erg__indices_free(&events->stays.rows);
    erg__indices_free(&events->earlier.rows);
    erg__buffer_free(&events->text);
    erg__buffer_free(&events->scratch);
    *events = (erg_events){0};
}
