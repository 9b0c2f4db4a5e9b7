/* What becomes of the chosen GPUs: they are printed, or a command runs on them. */
#include "cli/command.h"
#include "cli/select.h"
#include "os/console.h"
#include "os/os.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static void put_chosen(erg_selector *self, const char *separator)
{
    erg_spelling spelling = self->asked.command    ? ERG_AS_SAFEST
                            : self->asked.as_uuids ? ERG_AS_UUIDS
                                                   : ERG_AS_INDICES;
    erg__put_chosen(&self->text, &self->choice, spelling, separator);
}

/* HIP picks again among the GPUs that ROCm shows it, by variables whose numbers no longer hold. */
static bool clear_hips_lists(const erg_selector *self)
{
    bool has_nvidia = false;
    for (size_t i = 0; i < self->choice.count; i++)
        has_nvidia = has_nvidia || erg__vendor_of(self->choice.candidates[i].gpu) == ERG_NVIDIA;
    uv_os_unsetenv("GPU_DEVICE_ORDINAL");
    uv_os_unsetenv("HIP_VISIBLE_DEVICES");
    if (!has_nvidia || !getenv("CUDA_VISIBLE_DEVICES")) {
        uv_os_unsetenv("CUDA_VISIBLE_DEVICES");
        return true;
    }
    /* CUDA's must stay as it is, and HIP's own outranks it. */
    erg_buffer all = {0};
    erg__put_char(&all, '0');
    int count = 0;
    for (const char *at = erg__buffer_text(&self->text); (at = strchr(at, ',')); at++)
        erg__put_format(&all, ",%d", ++count);
    bool is_set = !all.failed && uv_os_setenv("HIP_VISIBLE_DEVICES", all.data) == 0;
    erg__buffer_free(&all);
    return is_set;
}

static bool leave_reserved(erg_selector *self)
{
    erg_reservation *reservation = &self->reservation;
    int64_t left_ns = self->reserved_until_ns - erg__os_monotonic_ns();
    if (left_ns <= 0 || reservation->count == 0)
        return true;
    if (!erg__os_locks_keep(reservation->locks, reservation->count, left_ns)) {
        erg__say("cannot start a process to keep the reservation");
        return false;
    }
    reservation->count = 0;
    return true;
}

static int print(erg_selector *self)
{
    erg_buffer *text = &self->text;
    if (!leave_reserved(self))
        return ERG_EXIT_FAILURE;
    /* Inside $(...) the user would not otherwise learn what they got. */
    if (!erg__os_is_terminal(ERG_STDOUT)) {
        erg__buffer_clear(text);
        erg__put_format(text, "%s=\"", erg__vendor_variable(self->choice.vendor));
        put_chosen(self, ",");
        erg__put(text, "\"\n");
        erg__os_write(ERG_STDERR, text->data, text->length);
    }
    erg__buffer_clear(text);
    put_chosen(self, self->asked.separator);
    if (self->asked.separator || self->choice.chosen_count > 0)
        erg__put_char(text, self->asked.separator ? '\n' : '\0');
    return erg__write_output(text) == ERG_FAILED ? ERG_EXIT_FAILURE : ERG_EXIT_OK;
}

static void say_chosen(erg_selector *self)
{
    erg__buffer_clear(&self->text);
    for (size_t i = 0; i < self->choice.count; i++) {
        if (self->choice.candidates[i].chosen) {
            erg__put(&self->text, self->text.length > 0 ? ", " : "");
            erg__put_candidate(&self->text, &self->choice.candidates[i]);
        }
    }
    erg__say("running on %s", self->text.length > 0 ? self->text.data : "no GPU");
}

/* The command holds the locks too, in case we are killed. When it ends, we end them for whatever it
 * has left running. */
static int run_command(erg_selector *self)
{
    erg_buffer *text = &self->text;
    say_chosen(self);
    erg__buffer_clear(text);
    put_chosen(self, ",");
    /* Windows has no empty variables, and without one CUDA would take every GPU. */
    const char *variable = erg__vendor_variable(self->choice.vendor);
    if (text->failed || uv_os_setenv(variable, text->length ? text->data : "-1") != 0 ||
        (self->choice.vendor == ERG_AMD && !clear_hips_lists(self))) {
        erg__say("cannot set %s", variable);
        return erg__select_fail(self, NULL);
    }
    for (size_t i = 0; i < self->reservation.count; i++)
        erg__os_runner_bequeath(self->runner, self->reservation.locks[i]);

    erg__buffer_clear(text);
    int status = erg__os_runner_start(self->runner, self->asked.command, text);
    if (status != 0) {
        erg__say("cannot run '%s': %s", self->asked.command[0], erg__buffer_text(text));
        return status;
    }
    while (!erg__os_runner_wait(self->runner, INT_MAX))
        continue;
    erg_ending ending = erg__os_runner_finish(self->runner);
    self->ended_by_signal = ending.signal != 0;
    erg__os_runner_close(self->runner);
    self->runner = NULL;
    leave_reserved(self);
    return ending.status;
}

int erg__select_hand_over(erg_selector *self)
{
    return self->asked.command ? run_command(self) : print(self);
}
