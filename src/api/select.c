/* The public functions that choose GPUs, wait for them and reserve them. */
#include "api/select_options.h"
#include "core/option.h"
#include "core/text.h"
#include "os/fork.h"
#include "os/os.h"
#include "select/reservation.h"

#include <stdlib.h>

struct erg_select {
    uint64_t generation;
    erg_select_options asked;
    erg_feed *feed; /* until there is an outcome */
    const erg_frame *frame;
    erg_choice choice;
    erg_reservation reservation;
    erg_status outcome;
    erg_buffer explanation, value;
};

erg_select *erg_select_open(const char *const *options, char *why, size_t why_size)
{
    erg_select *self = calloc(1, sizeof *self);
    erg_buffer message = {0};
    if (!self) {
        erg__put(&message, "out of memory");
    } else {
        self->generation = erg__os_generation();
        self->outcome = ERG_TOO_SOON;
        if (erg__select_options(&self->asked, options, &message))
            self->feed = erg__monitor_open(&self->asked.monitor, &message);
    }
    erg__hand_over(&message, why, why_size);
    if (self && self->feed)
        return self;
    erg_select_close(self);
    return NULL;
}

static int gpu_of(const erg_candidate *candidate)
{
    return (int)candidate->gpu[ERG_GPU_INDEX].integer;
}

static int instance_of(const erg_candidate *candidate)
{
    return candidate->instance ? (int)candidate->instance[ERG_INSTANCE_INDEX].integer : -1;
}

static size_t place_among(const erg_select_options *asked, const erg_candidate *candidate)
{
    for (size_t i = 0; i < asked->among_count; i++)
        if (asked->among[i].gpu == gpu_of(candidate) &&
            (asked->among[i].instance < 0 || asked->among[i].instance == instance_of(candidate)))
            return i;
    return asked->among_count;
}

static int by_position(const void *left, const void *right)
{
    const erg_candidate *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

static void keep_to_list(const erg_select_options *asked, erg_choice *choice)
{
    for (size_t i = 0; i < choice->count; i++) {
        erg_candidate *candidate = &choice->candidates[i];
        size_t place = place_among(asked, candidate);
        candidate->position = place * choice->count + candidate->listed;
        if (place == asked->among_count)
            candidate->obstacle = ERG_NOT_INHERITED;
    }
    if (asked->criteria.unsorted && choice->count > 0)
        qsort(choice->candidates, choice->count, sizeof *choice->candidates, by_position);
    erg__choose_again(&asked->criteria, choice);
}

static void put_notices(erg_buffer *out, const erg_frame *frame)
{
    for (size_t i = 0; i < erg__rows(frame, ERG_NOTICES); i++) {
        const erg_value *notice = erg__row(frame, ERG_NOTICES, i);
        if (!erg__known(notice[ERG_NOTICE_GPU]))
            erg__put_format(out, "%s%s", out->length ? "\n" : "", notice[ERG_NOTICE_MESSAGE].text);
    }
}

static void explain(erg_select *self, bool hopeless)
{
    const erg_choice *choice = &self->choice;
    erg_buffer *out = &self->explanation;
    erg__put_format(out, "too few GPUs%s: %zu needed, %zu to be had",
                    hopeless ? ", and waiting would not help" : "", self->asked.criteria.min_count,
                    choice->chosen_count);
    for (size_t listed = 0; listed < choice->count; listed++) {
        const erg_candidate *candidate = choice->candidates;
        while (candidate->listed != listed)
            candidate++;
        erg__put(out, "\n  ");
        erg__put_candidate(out, candidate);
        erg__put_char(out, ' ');
        erg__put_obstacle(out, &self->asked.criteria, candidate);
    }
    if (choice->count == 0)
        put_notices(out, self->frame);
}

static erg_status judge(erg_select *self)
{
    const erg_select_options *asked = &self->asked;
    erg_buffer *why = &self->explanation;
    erg__buffer_clear(why);
    self->choice.count = 0;
    if (self->frame->driver_broken) {
        put_notices(why, self->frame);
        return ERG_FAILED;
    }
    if (!erg__choose(self->frame, &asked->criteria, &self->choice)) {
        erg__put(why, "out of memory");
        return ERG_FAILED;
    }
    if (asked->has_among)
        keep_to_list(asked, &self->choice);
    if (!asked->ignores_reservations &&
        !erg__heed_reservations(&asked->criteria, &self->choice,
                                asked->reserves ? &self->reservation : NULL, why))
        return ERG_FAILED;
    if (self->choice.chosen_count >= asked->criteria.min_count)
        return ERG_OK;
    bool hopeless =
        asked->waits && erg__choice_is_hopeless(self->frame, &asked->criteria, &self->choice);
    explain(self, hopeless);
    return asked->waits && !hopeless ? ERG_TOO_SOON : ERG_NONE;
}

static void look_until(erg_select *self, int timeout_ms)
{
    int64_t until_ns = erg__os_monotonic_ns() + timeout_ms * ERG_NS_PER_MS;
    while (self->outcome == ERG_TOO_SOON) {
        int64_t left_ms = (until_ns - erg__os_monotonic_ns()) / ERG_NS_PER_MS;
        int wait_ms = timeout_ms < 0 ? -1 : left_ms > 0 ? (int)left_ms : 0;
        const erg_frame *frame;
        if (self->feed->next(self->feed, erg_frame_sequence(self->frame), wait_ms, &frame) !=
            ERG_OK)
            return;
        erg_frame_release(self->frame);
        self->frame = frame;
        self->outcome = judge(self);
    }
    /* Neither a long job nor a reservation should keep the driver open. */
    erg_monitor_close((erg_monitor *)self->feed);
    self->feed = NULL;
}

erg_status erg_select_wait(erg_select *select, int timeout_ms, char *why, size_t why_size)
{
    bool usable = select && select->generation == erg__os_generation();
    if (usable)
        look_until(select, timeout_ms);
    if (why)
        erg__copy_text(why, why_size, usable ? erg__buffer_text(&select->explanation) : "");
    return usable ? select->outcome : select ? ERG_FAILED : ERG_INVALID;
}

erg_status erg_select_device(const erg_select *select, size_t position, int *gpu, int *instance,
                             const char **uuid)
{
    if (!select || !gpu || !instance || !uuid)
        return ERG_INVALID;
    for (size_t i = 0; select->outcome != ERG_FAILED && i < select->choice.count; i++) {
        const erg_candidate *candidate = &select->choice.candidates[i];
        if (!candidate->chosen || position-- > 0)
            continue;
        *gpu = gpu_of(candidate);
        *instance = instance_of(candidate);
        *uuid = erg__known(candidate->uuid) ? candidate->uuid.text : NULL;
        return ERG_OK;
    }
    return ERG_NONE;
}

erg_status erg_select_variable(erg_select *select, const char **name, const char **value)
{
    if (!select || !name || !value)
        return ERG_INVALID;
    erg__buffer_clear(&select->value);
    if (select->outcome != ERG_FAILED)
        erg__put_chosen(&select->value, &select->choice, ERG_AS_SAFEST, ",");
    *name = erg__vendor_variable(select->choice.vendor);
    *value = select->value.length > 0 ? select->value.data : "-1";
    return select->value.failed ? ERG_FAILED : ERG_OK;
}

void erg_select_close(erg_select *select)
{
    /* A forked child would end its parent's reservation. */
    if (!select || select->generation != erg__os_generation())
        return;
    erg_monitor_close((erg_monitor *)select->feed);
    erg__reservation_end(&select->reservation);
    erg__choice_free(&select->choice);
    erg_frame_release(select->frame);
    erg__select_options_free(&select->asked);
    erg__buffer_free(&select->explanation);
    erg__buffer_free(&select->value);
    free(select);
}
