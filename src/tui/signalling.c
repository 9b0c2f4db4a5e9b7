#include "core/inspect.h"
#include "core/text.h"
#include "tui/panels.h"

#include <limits.h>
#include <stdlib.h>

/* Longer than the gaps between the repeats of a held key, or within a paste. */
static const int64_t quiet_before_ns = 200 * ERG_NS_PER_MS, quiet_after_ns = 120 * ERG_NS_PER_MS;

enum { MOST_FRAMES_WAITED = 3, COMMAND_BYTES = 1024 };

const char *const erg__choice_names[ERG_CHOICE_COUNT] = {"Terminate", "Kill", "Interrupt",
                                                         "Cancel"};

/* ---- Making the list ---- */

/* A job is its processes on the GPUs, their launchers, and all that these have started. */
static bool choose_group(erg_view *view, const erg_group *group)
{
    erg_signalling *dialog = &view->signalling;
    bool room = true, is_job = view->grouping.by == ERG_BY_JOB;
    for (int i = 0; room && i < group->count; i++) {
        const erg_value *member = erg__member(&view->grouping, group, i);
        erg_value launcher = member[ERG_PROCESS_LAUNCHER_ID];
        bool whole = is_job && erg__is_true(member[ERG_PROCESS_LOCAL]);
        room = erg__ids_set(whole ? &dialog->with_descendants : &dialog->alone, erg__id_of(member),
                            true);
        if (room && whole && erg__known(launcher))
            room = erg__ids_set(&dialog->with_descendants, launcher.text, true);
    }
    return room;
}

static bool choose(erg_view *view, const erg_process_list *list)
{
    erg_signalling *dialog = &view->signalling;
    bool room = list->tags.count > 0 || erg__ids_set(&dialog->alone, list->id, true);
    for (size_t i = 0; room && i < list->tags.count; i++)
        room = erg__ids_set(&dialog->alone, list->tags.at[i], true);
    for (int i = 0; room && i < view->grouping.group_count; i++)
        if (erg__ids_have(&dialog->alone, view->grouping.groups[i].id))
            room = choose_group(view, &view->grouping.groups[i]);
    return room;
}

static size_t begin_text(erg_signalling *dialog)
{
    erg__put_char(&dialog->texts, '\0');
    return dialog->texts.length;
}

static void try_signal(erg_view *view, erg_target *target, erg_signal signal)
{
    erg_signalling *dialog = &view->signalling;
    erg__buffer_clear(&view->raw);
    if (view->readonly)
        erg__put(&view->raw, "ergtop is in read-only mode");
    else if (erg__feed_signal(view->feed, target->id, signal, &view->raw) == ERG_OK)
        return;
    target->refused = true;
    target->why = begin_text(dialog);
    erg__put_visible(&dialog->texts, erg__buffer_text(&view->raw), view->look.ascii);
    dialog->refused++;
}

static bool add_target(erg_view *view, const erg_list_line *line)
{
    erg_signalling *dialog = &view->signalling;
    if (!ERG_RESERVE(dialog->targets, dialog->capacity, (size_t)dialog->count + 1))
        return false;
    const erg_value *process = line->values;
    erg_target *target = &dialog->targets[dialog->count++];
    *target = (erg_target){
        .pid = process[ERG_PROCESS_PID],
        .memory_bytes = process[ERG_PROCESS_GPU_MEMORY],
        .memory_partial = erg__is_partial(line, ERG_PROCESS_GPU_MEMORY),
        .local = erg__is_true(process[ERG_PROCESS_LOCAL]),
    };
    erg__copy_text(target->id, sizeof target->id, erg__id_of(process));
    target->user = begin_text(dialog);
    erg__put_human(&dialog->texts, erg__metric(ERG_PROCESSES, ERG_PROCESS_USER),
                   process[ERG_PROCESS_USER], &view->look);
    target->command = begin_text(dialog);
    erg__put_process(&dialog->texts, &view->raw, view->frame, process, COMMAND_BYTES, &view->look);
    try_signal(view, target, ERG_SIGNAL_NOTHING);
    return !dialog->texts.failed;
}

/* Parents come first, so that a launcher cannot start its ranks again. */
static bool list_targets(erg_view *view)
{
    erg_signalling *dialog = &view->signalling;
    const erg_process_list *tree = &view->tree_list;
    bool room = erg__tree_apply(&view->tree, view->frame, &view->tree_list);
    for (int i = 0, whole_below = INT_MAX; room && i < tree->count; i++) {
        const erg_list_line *line = &tree->lines[i];
        const char *id = erg__id_of(line->values);
        if (line->depth <= whole_below)
            whole_below = erg__ids_have(&dialog->with_descendants, id) ? line->depth : INT_MAX;
        if (whole_below < INT_MAX || erg__ids_have(&dialog->alone, id))
            room = add_target(view, line);
    }
    return room;
}

static void gather(erg_view *view)
{
    erg_signalling *dialog = &view->signalling;
    dialog->lacks_descendants =
        dialog->with_descendants.count > 0 && erg__count(view, ERG_TREE) == 0;
    if (dialog->lacks_descendants && dialog->frames_waited < MOST_FRAMES_WAITED)
        return;
    if (!list_targets(view)) {
        view->failed = true;
        dialog->count = 0;
    }
    dialog->stage = dialog->refused < dialog->count ? ERG_DIALOG_ASKING : ERG_DIALOG_REPORTING;
    if (dialog->count == 0) {
        dialog->stage = ERG_DIALOG_CLOSED;
        erg__put(&view->message, "They have left; nothing was sent.");
    }
}

void erg__signalling_open(erg_view *view, const erg_process_list *list, erg_choice choice,
                          erg_key opener)
{
    erg_signalling *dialog = &view->signalling;
    if (!list->selected && list->tags.count == 0) {
        erg__put(&view->message, "Select or tag a process first.");
        return;
    }
    erg__signalling_free(dialog);
    *dialog = (erg_signalling){.stage = ERG_DIALOG_GATHERING, .choice = choice, .opener = opener};
    if (choose(view, list))
        gather(view);
    else
        view->failed = true;
}

void erg__signalling_accept(erg_view *view)
{
    if (view->signalling.stage != ERG_DIALOG_GATHERING)
        return;
    view->signalling.frames_waited++;
    gather(view);
}

/* ---- Confirming ---- */

static erg_choice button_at(const erg_view *view)
{
    erg_choice choice = 0;
    while (choice < ERG_CHOICE_COUNT &&
           !erg__holds(view->signalling.buttons[choice], view->pointer_x, view->pointer_y))
        choice++;
    return choice;
}

/* The button that the action presses, or ERG_CHOICE_COUNT. */
static erg_choice pressed_by(const erg_view *view, erg_action action)
{
    switch (action) {
    case ERG_DO_CONFIRM:
        return view->signalling.choice;
    case ERG_DO_SEND_TERMINATE:
        return ERG_CHOICE_TERMINATE;
    case ERG_DO_SEND_KILL:
        return ERG_CHOICE_KILL;
    case ERG_DO_SEND_INTERRUPT:
        return ERG_CHOICE_INTERRUPT;
    case ERG_DO_CLICK:
        return button_at(view);
    default:
        return ERG_CHOICE_COUNT;
    }
}

void erg__signalling_key(erg_view *view, erg_key key)
{
    erg_signalling *dialog = &view->signalling;
    erg_action action = erg__action_of(key, ERG_ON_DIALOG);
    bool calm = dialog->in_sight && view->now_ns - dialog->quiet_since_ns >= quiet_before_ns;
    dialog->quiet_since_ns = view->now_ns;
    dialog->too_hasty = dialog->confirming;
    dialog->confirming = false;
    erg__scroll_by(&dialog->scroll, erg__action_step(action, dialog->scroll.page));

    erg_choice pressed =
        dialog->stage == ERG_DIALOG_ASKING ? pressed_by(view, action) : ERG_CHOICE_COUNT;
    if (action == ERG_DO_CANCEL || pressed == ERG_CHOICE_CANCEL ||
        (action == ERG_DO_CONFIRM && dialog->stage == ERG_DIALOG_REPORTING)) {
        dialog->stage = ERG_DIALOG_CLOSED;
    } else if (dialog->stage != ERG_DIALOG_ASKING) {
        return;
    } else if (action == ERG_DO_PREVIOUS_CHOICE || action == ERG_DO_NEXT_CHOICE) {
        unsigned step = action == ERG_DO_NEXT_CHOICE ? 1 : ERG_CHOICE_COUNT - 1;
        dialog->choice = (dialog->choice + step) % ERG_CHOICE_COUNT;
    } else if (pressed != ERG_CHOICE_COUNT && key != dialog->opener) {
        /* A held key's first repeat comes after a silence, so the opener never counts. */
        dialog->choice = pressed;
        dialog->confirming = calm;
        dialog->too_hasty = !calm;
    }
}

int64_t erg__signalling_due_ns(const erg_signalling *dialog)
{
    return dialog->confirming ? dialog->quiet_since_ns + quiet_after_ns : INT64_MAX;
}

void erg__signalling_send(erg_view *view)
{
    static const erg_signal signals[] = {ERG_SIGNAL_TERMINATE, ERG_SIGNAL_KILL,
                                         ERG_SIGNAL_INTERRUPT};
    erg_signalling *dialog = &view->signalling;
    for (int i = 0; i < dialog->count; i++)
        if (!dialog->targets[i].refused)
            try_signal(view, &dialog->targets[i], signals[dialog->choice]);
    dialog->confirming = false;
    dialog->sent = true;
    dialog->stage = dialog->refused > 0 ? ERG_DIALOG_REPORTING : ERG_DIALOG_CLOSED;
    view->failed = view->failed || dialog->texts.failed;
    view->processes.tags.count = view->tree_list.tags.count = 0;

    int sent = dialog->count - dialog->refused;
    if (sent == 0)
        return;
    erg__put_format(&view->message, "%s was sent to %d process%s.",
                    erg__choice_names[dialog->choice], sent, sent > 1 ? "es" : "");
    erg__put(&view->events.text, erg__buffer_text(&view->message));
    erg__events_add(&view->events, view->frame, ERG_TONE_WARNING);
}

void erg__signalling_free(erg_signalling *dialog)
{
    erg__ids_free(&dialog->alone);
    erg__ids_free(&dialog->with_descendants);
    erg__buffer_free(&dialog->texts);
    free(dialog->targets);
    *dialog = (erg_signalling){0};
}
