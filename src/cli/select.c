/* `ergtop select`: choosing GPUs, waiting for them, and saying why there are too few. */
#include "cli/select.h"

#include "cli/command.h"
#include "core/text.h"
#include "export/format.h"
#include "os/os.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_TOO_FEW = 4 };

int erg__select_fail(const erg_selector *self, const char *why)
{
    if (why)
        erg__say("%s", why);
    return self->asked.command ? ERG_EXIT_OWN_FAILURE : ERG_EXIT_FAILURE;
}

/* ---- Explaining ---- */

static void say_notices(const erg_frame *frame)
{
    for (size_t i = 0; i < erg__rows(frame, ERG_NOTICES); i++) {
        const erg_value *notice = erg__row(frame, ERG_NOTICES, i);
        bool about_processes = strcmp(notice[ERG_NOTICE_STATUS].text, "hidden") == 0;
        if (!erg__known(notice[ERG_NOTICE_GPU]) && !about_processes)
            erg__say("%s", notice[ERG_NOTICE_MESSAGE].text);
    }
}

static void say_candidate(erg_selector *self, const erg_candidate *candidate, const char *indent)
{
    erg__buffer_clear(&self->text);
    erg__put_candidate(&self->text, candidate);
    erg__put_char(&self->text, ' ');
    erg__put_obstacle(&self->text, &self->asked.criteria, candidate);
    erg__say("%s%s", indent, erg__buffer_text(&self->text));
}

/* By index, as people know their GPUs. */
static void say_reasons(erg_selector *self, const char *opening)
{
    const erg_choice *choice = &self->choice;
    size_t needed = self->asked.criteria.min_count;
    if (needed > 0)
        erg__say("%s: %zu needed, %zu to be had", opening, needed, choice->chosen_count);
    else
        erg__say("no GPU qualifies");
    for (size_t listed = 0; listed < choice->count; listed++)
        for (size_t i = 0; i < choice->count; i++)
            if (choice->candidates[i].listed == listed)
                say_candidate(self, &choice->candidates[i], "  ");
    say_notices(self->frame);
}

static void say_list_fault(const erg_selector *self)
{
    const erg_criteria *criteria = &self->asked.criteria;
    erg_visible visible;
    char sentence[256];
    erg__runtime_visible(self->frame, criteria->cuda_devices, criteria->cuda_order,
                         &criteria->lists, &visible);
    if (criteria->inherit && self->choice.count > 0 &&
        erg__visible_explain(&visible, sentence, sizeof sentence))
        erg__say("%s", sentence);
}

static void say_doubts(erg_selector *self)
{
    const erg_criteria *criteria = &self->asked.criteria;
    if (self->choice.chosen_count == 0 && criteria->max_count > 0)
        say_reasons(self, "");
    for (size_t i = 0; i < self->choice.count && self->choice.chosen_count > 0; i++) {
        const erg_candidate *candidate = &self->choice.candidates[i];
        if (candidate->fault[0])
            say_candidate(self, candidate, "");
    }
    erg_visible visible;
    bool reads_indices = criteria->inherit && criteria->cuda_devices;
    erg__visible(self->frame, self->asked.as_uuids ? criteria->cuda_devices : NULL,
                 criteria->cuda_order, &visible);
    if (self->choice.vendor == ERG_NVIDIA && visible.order_guessed &&
        (reads_indices || !self->asked.as_uuids))
        erg__say("%s", erg__visible_order_warning);
}

/* ---- Choosing ---- */

/* Returns an exit status; "too few" has not been explained yet. */
static int try_frame(erg_selector *self)
{
    const erg_selection *asked = &self->asked;
    if (self->frame->driver_broken) {
        say_notices(self->frame);
        return erg__select_fail(self, NULL);
    }
    if (!erg__choose(self->frame, &asked->criteria, &self->choice))
        return erg__select_fail(self, "out of memory");
    erg__buffer_clear(&self->text);
    bool reserves = asked->command || asked->reserve_ns > 0;
    if (!erg__heed_reservations(&asked->criteria, &self->choice,
                                reserves ? &self->reservation : NULL, &self->text))
        return erg__select_fail(self, erg__buffer_text(&self->text));
    self->reserved_until_ns = erg__os_monotonic_ns() + asked->reserve_ns;
    return self->choice.chosen_count < asked->criteria.min_count ? EXIT_TOO_FEW : ERG_EXIT_OK;
}

/* False if the time is up. */
static bool await_frame(erg_selector *self, erg_feed *feed, int64_t since_ns)
{
    const erg_frame *frame = NULL;
    erg_status status = ERG_TOO_SOON;
    while (status == ERG_TOO_SOON) {
        int64_t waited_ns = erg__os_monotonic_ns() - since_ns;
        int64_t left_ms = (self->asked.patience_ns - waited_ns) / ERG_NS_PER_MS;
        if (left_ms <= 0)
            return false;
        status = feed->next(feed, self->frame->sequence,
                            (int)(left_ms < INT_MAX ? left_ms : INT_MAX), &frame);
    }
    if (frame) {
        erg_frame_release(self->frame);
        self->frame = frame;
    }
    return frame != NULL;
}

/* Intel's use is a rate, which the first look cannot have. */
static bool lacks_a_rate(const erg_choice *choice)
{
    for (const erg_candidate *one = choice->candidates;
         one && one < choice->candidates + choice->count; one++)
        if (one->obstacle == ERG_BEYOND_LIMIT && !erg__known(one->figures[one->limit]) &&
            erg__vendor_of(one->gpu) == ERG_INTEL && one->limit == ERG_UTILIZATION)
            return true;
    return false;
}

static int choose(erg_selector *self, erg_feed *feed)
{
    int64_t since_ns = erg__os_monotonic_ns();
    if (!(self->frame = erg__first_frame(feed, 0)))
        return erg__select_fail(self, NULL);
    if (erg__is_simulated(self->frame))
        erg__say("these GPUs are simulated");
    int status = try_frame(self);
    if (lacks_a_rate(&self->choice) && self->reservation.count == 0 &&
        await_frame(self, feed, since_ns))
        status = try_frame(self);
    say_list_fault(self);

    const char *ending = "too few GPUs";
    for (bool first = true; status == EXIT_TOO_FEW && self->asked.waits; first = false) {
        if (erg__choice_is_hopeless(self->frame, &self->asked.criteria, &self->choice)) {
            ending = "too few GPUs, and waiting would not help";
            break;
        }
        if (first)
            say_reasons(self, "waiting for GPUs");
        if (!await_frame(self, feed, since_ns)) {
            ending = "still too few GPUs";
            break;
        }
        status = try_frame(self);
    }
    if (status == EXIT_TOO_FEW)
        say_reasons(self, ending);
    else if (status == ERG_EXIT_OK)
        say_doubts(self);
    return status;
}

/* ---- The command ---- */

/* The driver is let go first: neither a long job nor a reservation should keep it open. */
static int start(erg_selector *self, bool *stuck)
{
    if (self->asked.command && !(self->runner = erg__os_runner_open()))
        return erg__select_fail(self, "out of memory");
    erg_feed *feed = erg__monitor_open(&self->asked.monitor, &self->text);
    if (!feed)
        return erg__select_fail(self, erg__buffer_text(&self->text));
    int status = choose(self, feed);
    *stuck = !feed->close(feed);
    if (status != ERG_EXIT_OK)
        return status;
    return erg__select_hand_over(self);
}

static int run(char **arguments)
{
    erg_selector self = {0};
    bool stuck = false;
    int status;
    if (erg__selection_read(&self.asked, arguments, &status))
        status = start(&self, &stuck);
    erg__reservation_end(&self.reservation);
    if (self.ended_by_signal)
        erg__os_end_if_interrupted(status);
    if (stuck)
        _Exit(status);
    erg__os_runner_close(self.runner);
    erg__choice_free(&self.choice);
    erg_frame_release(self.frame);
    erg__buffer_free(&self.text);
    erg__selection_free(&self.asked);
    return status;
}

const erg_command erg__select_command = {
    .word = "select",
    .operands = "[-- COMMAND]",
    .summary = "choose free GPUs, or run a command on them",
    .usage = "Usage: ergtop select [FLAG...] [-- COMMAND...]\n"
             "\n"
             "Chooses GPUs, the emptiest first, and prints them for CUDA_VISIBLE_DEVICES\n"
             "(or for AMD's ROCR_VISIBLE_DEVICES, or Intel's ZE_AFFINITY_MASK).\n"
             "With a command, it runs that on them, and other selections pass them over\n"
             "until it ends. If there are too few, it says why and exits with status 4.\n"
             "\n"
             "  ergtop select -n 2 -f 20GiB --wait -- python train.py\n",
    .run = run,
};
