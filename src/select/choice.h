/* Choosing GPUs: a pure function of a frame and the criteria. */
#ifndef ERG_SELECT_CHOICE_H
#define ERG_SELECT_CHOICE_H

#include "core/runtime.h"

typedef enum {
    ERG_FREE_MEMORY, /* these two are lower limits, in bytes */
    ERG_TOTAL_MEMORY,
    ERG_UTILIZATION, /* and these upper ones, in percent */
    ERG_MEMORY_UTILIZATION,
    ERG_LIMIT_COUNT
} erg_limit;

/* Zeroed takes nothing: set `max_count`. All text is borrowed. */
typedef struct {
    size_t min_count, max_count;
    erg_value limits[ERG_LIMIT_COUNT]; /* integers; one that is not known does not apply */
    int64_t tolerance_percent;         /* of a size; in points for a utilization */

    char *const *free_users; /* whose memory counts as free */
    size_t free_user_count;

    bool inherit;                          /* only what CUDA would see, and in its order */
    const char *cuda_devices, *cuda_order; /* as for erg__visible */
    erg_runtime_lists lists;               /* with the vendor: a choice has only one's GPUs */

    bool unsorted, needs_uuid;
} erg_criteria;

typedef enum {
    ERG_QUALIFIES,
    ERG_OTHER_VENDOR,
    ERG_NOT_FOR_RUNTIME,
    ERG_NOT_INHERITED,
    ERG_OUT_OF_ORDER, /* lost, stalled, denied, or asleep with no index to go by */
    ERG_NO_INSTANCES, /* it is, or may be, divided, and no MIG device is known */
    ERG_NO_UUID,
    ERG_PROHIBITED,
    ERG_EXCLUSIVELY_USED,
    ERG_BEYOND_LIMIT, /* or the figure is not known */
    ERG_RESERVED,     /* these two are set by reservation.h */
    ERG_UNRESERVABLE,
} erg_obstacle;

/* A whole GPU or a MIG device. */
typedef struct {
    const erg_value *gpu, *instance; /* rows of the frame; the second is NULL for a whole GPU */
    erg_value uuid, used_bytes, figures[ERG_LIMIT_COUNT];
    size_t listed;   /* its place by index */
    size_t position; /* and its place unsorted, which an inherited list changes */
    int tolerated;   /* how many limits it meets only by the tolerance */
    erg_obstacle obstacle;
    erg_limit limit; /* the one that it is beyond */
    char fault[432]; /* why it cannot be reserved */
    bool chosen;
} erg_candidate;

/* Zeroed is empty. It points into the frame. */
typedef struct {
    erg_candidate *candidates; /* best first */
    size_t count, capacity;
    size_t chosen_count; /* which may be below `min_count` */
    erg_vendor vendor;
} erg_choice;

/* Adds the fields that the choice reads. */
void erg__choice_fields(const erg_criteria *criteria, erg_fields *fields);

/* Replaces the choice. The frame must hold all of the machine's GPUs. False: out of memory. */
bool erg__choose(const erg_frame *frame, const erg_criteria *criteria, erg_choice *choice);

/* Marks the chosen afresh, after candidates were given an obstacle. */
void erg__choose_again(const erg_criteria *criteria, erg_choice *choice);

/* Whether there would be too few even if every job ended and every GPU recovered. */
bool erg__choice_is_hopeless(const erg_frame *frame, const erg_criteria *criteria,
                             const erg_choice *choice);

void erg__choice_free(erg_choice *choice);

/* The chosen, as their vendor's variable takes them. A NULL separator is a zero. UUIDs are used
 * where they are asked for and known; the safest spelling has them where indices could mislead. */
typedef enum { ERG_AS_INDICES, ERG_AS_UUIDS, ERG_AS_SAFEST } erg_spelling;
void erg__put_chosen(erg_buffer *out, const erg_choice *choice, erg_spelling spelling,
                     const char *separator);

/* "GPU 3", or "MIG device 6:1". */
void erg__put_candidate(erg_buffer *out, const erg_candidate *candidate);

/* The end of a sentence that began with its name: why it was passed over, or that it qualifies. */
void erg__put_obstacle(erg_buffer *out, const erg_criteria *criteria,
                       const erg_candidate *candidate);

/* "4GiB", "1.5g" or "500": K, M, G, T and P are powers of 1000, or with an i of 1024. */
bool erg__parse_size(const char *text, int64_t *bytes);

#endif
