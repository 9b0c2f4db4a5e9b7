/* Which of a frame's devices CUDA would give a program, worked out without starting CUDA. */
#ifndef ERG_CORE_VISIBLE_H
#define ERG_CORE_VISIBLE_H

#include "core/feed.h"

typedef struct {
    int gpu;      /* the frame's index */
    int instance; /* MIG device index, or -1 for the whole GPU */
} erg_cuda_device;

typedef enum {
    ERG_LIST_WHOLE,     /* every entry was read */
    ERG_LIST_INVALID,   /* an entry names no device, or several: the list ends before it */
    ERG_LIST_DUPLICATE, /* a device is named twice, so there are none */
    ERG_LIST_TOO_LONG,  /* another runtime's list could not be kept, so none is taken as visible */
} erg_list_end;

enum { ERG_LONGEST_DEVICE_LIST = 4096 };

typedef struct {
    erg_cuda_device devices[ERG_MAX_GPUS]; /* in CUDA's order */
    size_t count;

    /* NULL for CUDA. Of another runtime, the last of its variables that applied, if any did. */
    const char *runtime, *variable;

    erg_list_end end;
    const char *entry; /* the one at fault, within the caller's text */
    size_t entry_length;

    /* An entry matched nothing, but could be one of the GPUs in `unidentified`, whose UUID or MIG
     * devices are unknown. It is passed over, so later devices may be numbered too low. */
    bool incomplete;
    bool unidentified[ERG_MAX_GPUS]; /* by the frame's index */

    /* Models differ, and CUDA counts the fastest first by a rule that it does not publish. Indices
     * were taken in bus order. */
    bool order_guessed;
} erg_visible;

/* Adds the fields that erg__visible reads. */
void erg__visible_fields(erg_fields *fields);

/* `list` and `order` are CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER, or NULL where unset. The
 * frame must hold all of the machine's GPUs. */
void erg__visible(const erg_frame *frame, const char *list, const char *order,
                  erg_visible *visible);

/* Writes a sentence, and returns true, if the list was cut short or leaves no GPU. */
bool erg__visible_explain(const erg_visible *visible, char *into, size_t size);

/* What to say where the order was guessed. */
extern const char erg__visible_order_warning[];

#endif
