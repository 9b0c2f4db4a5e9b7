/* What the files of the model share. */
#ifndef ERG_MODEL_PARTS_H
#define ERG_MODEL_PARTS_H

#include "model/model.h"

typedef struct {
    const char *word; /* the last verdict, or NULL */
    int64_t since_ns;
    int64_t idle_since_ns; /* while `idle` */
    uint64_t tenants;
    bool has_looked, idle, gets_grace;
} erg_activity_memory;

struct erg_gpu_memory {
    erg_activity_memory activity;
    erg_link_counters links;
};

struct erg_process_memory {
    uint64_t claim_hash; /* with the PID, it stands for the whole claim */
    uint32_t claim_pid;
    bool found;
    int64_t start_boot_ns; /* once found */
    int64_t born_ns;    /* for its id: its start, or where it is not ours, when we first saw it */
    erg_counter cpu_ns; /* where the next rate starts */
    erg_value cpu_percent;
};

/* Whether less than `window_ns` lies between two readings. A rate over that would be noise, so the
 * last one stands, and a later sample gets the longer window. */
bool erg__too_close(erg_counter before, erg_counter after, int64_t window_ns);

/* How much a counter has grown, or why that is not known. */
erg_value erg__growth(erg_counter before, erg_counter after);

/* gpu.c. `host` is the frame's row. */
void erg__model_gpu(erg_model *model, const erg_sample *sample, size_t index, const erg_value *host,
                    erg_frame *frame);

/* activity.c. Fills in the verdict from the rest of the row. */
void erg__judge_activity(erg_activity_memory *memory, const erg_sample *sample,
                         const erg_gpu_sample *gpu, erg_value *row);

/* Whether so much memory is beyond what a driver keeps for itself. */
bool erg__is_more_than_overhead(const erg_sample *sample, const erg_gpu_sample *gpu, int64_t bytes);

/* unseen.c. Notices on the memory and the processes that we cannot see into. */
void erg__explain_unlisted(erg_model *model, const erg_sample *sample, erg_frame *frame);
void erg__explain_hidden(const erg_sample *sample, erg_frame *frame);

/* process.c. The first runs once for each sample, before the second does for each GPU. */
bool erg__model_follow_processes(erg_model *model, const erg_sample *sample);
void erg__model_processes(erg_model *model, const erg_sample *sample, size_t index,
                          erg_frame *frame);

/* Both take one of the sample's own processes. The first fills in what is not about a GPU. */
void erg__put_process_row(erg_model *model, const erg_sample *sample,
                          const erg_process_sample *process, erg_value *row, erg_frame *frame);
erg_value erg__process_id(erg_model *model, const erg_sample *sample,
                          const erg_process_sample *process, erg_frame *frame);

/* tree.c */
void erg__model_tree(erg_model *model, const erg_sample *sample, erg_frame *frame);

#endif
