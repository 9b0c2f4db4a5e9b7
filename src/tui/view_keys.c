/* Where keys go, and what all screens do with them. */
#include "tui/panels.h"
#include "tui/playback.h"

bool erg__view_has_open(const erg_view *view, const erg_screen *screen)
{
    for (size_t i = 0; i < view->depth; i++)
        if (view->behind[i].screen == screen)
            return true;
    return view->screen == screen;
}

erg_process_list *erg__view_list(erg_view *view)
{
    return erg__view_has_open(view, &erg__tree_screen) ? &view->tree_list : &view->processes;
}

void erg__view_back(erg_view *view)
{
    if (view->depth == 0)
        return;
    view->screen = view->behind[--view->depth].screen;
    view->scroll = view->behind[view->depth].scroll;
}

/* The key that opens a screen also closes it. One page gives way to another. */
static void toggle(erg_view *view, const erg_screen *screen)
{
    bool closing = view->screen == screen;
    if (closing || (view->screen->place == ERG_ON_PAGE && screen != &erg__help_screen))
        erg__view_back(view);
    if (closing || view->depth == ERG_LENGTH(view->behind))
        return;
    view->behind[view->depth].screen = view->screen;
    view->behind[view->depth++].scroll = view->scroll;
    view->screen = screen;
    view->scroll = (erg_scroll){0};
    if (screen->opened)
        screen->opened(view);
}

static const erg_screen *screen_of(erg_action action)
{
    static const erg_screen *const screens[] = {
        [ERG_DO_GRAPHS] = &erg__graphs_screen,           [ERG_DO_TREE] = &erg__tree_screen,
        [ERG_DO_ENVIRONMENT] = &erg__environment_screen, [ERG_DO_DETAILS] = &erg__details_screen,
        [ERG_DO_ENERGY] = &erg__energy_screen,           [ERG_DO_EVENTS] = &erg__events_screen,
        [ERG_DO_NOTICES] = &erg__notices_screen,         [ERG_DO_HELP] = &erg__help_screen,
    };
    return action < ERG_LENGTH(screens) ? screens[action] : NULL;
}

static void act(erg_view *view, erg_action action, erg_key key)
{
    erg__scroll_by(&view->scroll, erg__action_step(action, view->scroll.page));
    if (screen_of(action)) {
        toggle(view, screen_of(action));
    } else if (action == ERG_DO_BACK || action == ERG_DO_CLEAR) {
        view->quit = action == ERG_DO_BACK && view->depth == 0;
        erg__view_back(view);
    } else if (action == ERG_DO_REFRESH) {
        view->repaint = true;
        view->most_processes = view->grouping.unfolded_lines;
    } else if (action == ERG_DO_TERMINATE) {
        erg__signalling_open(view, erg__view_list(view), ERG_CHOICE_TERMINATE, key);
    } else if (action == ERG_DO_KILL) {
        erg__signalling_open(view, erg__view_list(view), ERG_CHOICE_KILL, key);
    } else if (action == ERG_DO_INTERRUPT) {
        erg__signalling_open(view, erg__view_list(view), ERG_CHOICE_INTERRUPT, key);
    }
}

bool erg__view_takes_ctrl_c(erg_view *view)
{
    const erg_process_list *list = erg__view_list(view);
    return !view->readonly && view->signalling.stage == ERG_DIALOG_CLOSED &&
           (list->selected || list->tags.count > 0) &&
           erg__action_of(ERG_KEY_CTRL('C'), view->screen->place) == ERG_DO_INTERRUPT;
}

/* Whether it is part of a text, or is all that the screen waits for. */
static bool is_taken(erg_view *view, erg_key key)
{
    return (view->player && erg__playback_type(view, key)) ||
           (view->screen->take_key && view->screen->take_key(view, key));
}

void erg__view_key(erg_view *view, erg_key key, int64_t now_ns)
{
    const erg_screen *screen = view->screen;
    view->now_ns = now_ns;
    erg__buffer_clear(&view->message);
    if (key == ERG_KEY_CTRL('C') && !erg__view_takes_ctrl_c(view)) {
        view->quit = true;
    } else if (view->signalling.stage != ERG_DIALOG_CLOSED) {
        erg__signalling_key(view, key);
    } else if (!is_taken(view, key) && !(view->player && erg__playback_key(view, key))) {
        erg_action action = erg__action_of(key, screen->place);
        if (!screen->act || !screen->act(view, action))
            act(view, action, key);
    }
}

void erg__view_quiet(erg_view *view, int64_t now_ns)
{
    if (now_ns >= erg__signalling_due_ns(&view->signalling))
        erg__signalling_send(view);
}
