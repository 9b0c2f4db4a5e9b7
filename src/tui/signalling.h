/* The dialog before a signal. It copies its list of processes once, and signals those alone. */
#ifndef ERG_TUI_SIGNALLING_H
#define ERG_TUI_SIGNALLING_H

#include "tui/keys.h"
#include "tui/process_list.h"

typedef struct erg_view erg_view;

typedef enum {
    ERG_DIALOG_CLOSED,
    ERG_DIALOG_GATHERING, /* waiting for a frame with the rest of a job's processes */
    ERG_DIALOG_ASKING,
    ERG_DIALOG_REPORTING, /* on refusals */
} erg_dialog_stage;

typedef enum {
    ERG_CHOICE_TERMINATE,
    ERG_CHOICE_KILL,
    ERG_CHOICE_INTERRUPT,
    ERG_CHOICE_CANCEL,
    ERG_CHOICE_COUNT
} erg_choice;

extern const char *const erg__choice_names[ERG_CHOICE_COUNT];

typedef struct {
    char id[ERG_ID_SIZE];
    erg_value pid, memory_bytes;
    bool local, memory_partial, refused;
    size_t user, command, why; /* where each begins in the dialog's texts */
} erg_target;

/* Zeroed is closed. */
typedef struct {
    erg_dialog_stage stage;
    erg_choice choice;
    erg_key opener;
    erg_ids alone, with_descendants;
    int frames_waited;
    bool lacks_descendants, sent;

    erg_target *targets;
    size_t capacity;
    int count, refused;
    erg_buffer texts;

    /* A key confirms only with silence before and after it, and the list in sight. */
    bool in_sight, confirming, too_hasty;
    int64_t quiet_since_ns;

    erg_scroll scroll;
    erg_area buttons[ERG_CHOICE_COUNT];
} erg_signalling;

/* For the list's tagged processes, or else its selected one. */
void erg__signalling_open(erg_view *view, const erg_process_list *list, erg_choice choice,
                          erg_key opener);
void erg__signalling_accept(erg_view *view);
void erg__signalling_key(erg_view *view, erg_key key);

/* When a confirmation takes effect if no key follows it, or INT64_MAX. */
int64_t erg__signalling_due_ns(const erg_signalling *dialog);
void erg__signalling_send(erg_view *view);
void erg__signalling_free(erg_signalling *dialog);

/* signal_dialog.c */
void erg__draw_dialog(erg_view *view, erg_area body);
void erg__add_dialog_hints(erg_view *view);

#endif
