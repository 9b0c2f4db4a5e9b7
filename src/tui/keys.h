/* What each key does, on which screens. The help screen is drawn from the same table. */
#ifndef ERG_TUI_KEYS_H
#define ERG_TUI_KEYS_H

#include "os/terminal.h"

typedef enum {
    ERG_DO_NOTHING,
    ERG_DO_UP,
    ERG_DO_DOWN,
    ERG_DO_FAST_UP,
    ERG_DO_FAST_DOWN,
    ERG_DO_PAGE_UP,
    ERG_DO_PAGE_DOWN,
    ERG_DO_FIRST,
    ERG_DO_LAST,
    ERG_DO_LEFT,
    ERG_DO_RIGHT,
    ERG_DO_LEFTMOST,
    ERG_DO_RIGHTMOST,
    ERG_DO_CLICK,
    ERG_DO_CLEAR,
    ERG_DO_TAG,
    ERG_DO_TERMINATE,
    ERG_DO_KILL,
    ERG_DO_INTERRUPT,
    ERG_DO_SORT,
    ERG_DO_SORT_PREVIOUS,
    ERG_DO_SORT_NEXT,
    ERG_DO_INVERT,
    ERG_DO_FILTER,
    ERG_DO_GROUP,
    ERG_DO_FOLD,
    ERG_DO_FOLD_ALL,
    ERG_DO_UNFOLD_ALL,
    ERG_DO_AUTO,
    ERG_DO_FULL,
    ERG_DO_COMPACT,
    ERG_DO_GRAPHS,
    ERG_DO_TREE,
    ERG_DO_ENVIRONMENT,
    ERG_DO_REVEAL,
    ERG_DO_DETAILS,
    ERG_DO_ENERGY,
    ERG_DO_EVENTS,
    ERG_DO_NOTICES,
    ERG_DO_HELP,
    ERG_DO_REFRESH,
    ERG_DO_BACK,
    ERG_DO_CONFIRM,
    ERG_DO_SEND_TERMINATE,
    ERG_DO_SEND_KILL,
    ERG_DO_SEND_INTERRUPT,
    ERG_DO_PREVIOUS_CHOICE,
    ERG_DO_NEXT_CHOICE,
    ERG_DO_CANCEL,
    ERG_DO_PAUSE,
    ERG_DO_FRAME_BACK,
    ERG_DO_FRAME_ON,
    ERG_DO_MINUTES_BACK,
    ERG_DO_MINUTES_ON,
    ERG_DO_HOUR_BACK,
    ERG_DO_HOUR_ON,
    ERG_DO_DAY_BACK,
    ERG_DO_DAY_ON,
    ERG_DO_TENTH,
    ERG_DO_NEWEST,
    ERG_DO_GO_TO,
    ERG_DO_FASTER,
    ERG_DO_SLOWER,
} erg_action;

/* Where a key counts. */
enum {
    ERG_ON_MAIN = 1 << 0,
    ERG_ON_TREE = 1 << 1,
    ERG_ON_GRAPHS = 1 << 2,
    ERG_ON_ENVIRONMENT = 1 << 3,
    ERG_ON_PAGE = 1 << 4, /* any other screen */
    ERG_ON_DIALOG = 1 << 5,
};

/* A row with no keys is a heading. */
typedef struct {
    erg_action action;
    unsigned places;
    const char *keys; /* their names, with spaces between */
    const char *meaning;
} erg_binding;

extern const erg_binding erg__bindings[];
extern const size_t erg__binding_count;

erg_action erg__action_of(erg_key key, unsigned place);
bool erg__binds(const erg_binding *binding, erg_key key);

/* How far an action moves a cursor or a window whose page has this many rows; otherwise 0. */
int erg__action_step(erg_action action, int page);

/* The cells scrolled off to the left after it. It may be too many, until that is drawn. */
int erg__action_shift(erg_action action, int shift);

/* Types a character or a backspace into the text. False for any other key. */
bool erg__edit_text(char *text, size_t size, erg_key key);

#endif
