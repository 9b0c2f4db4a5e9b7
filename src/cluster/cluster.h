/* Many machines at one moment. A GPU, a node, a model, a user and the whole are each a tally of
 * GPUs, so that one table shows any of them. */
#ifndef ERG_CLUSTER_CLUSTER_H
#define ERG_CLUSTER_CLUSTER_H

#include "report/keys.h"

typedef enum {
    ERG_STANDING_FREE,
    ERG_STANDING_BUSY,
    ERG_STANDING_HELD,
    ERG_STANDING_SLOW,
    ERG_STANDING_FAULTY,  /* lost, stalled or failed */
    ERG_STANDING_UNKNOWN, /* asleep, denied, or without a verdict */
    ERG_STANDINGS
} erg_standing;

typedef enum {
    ERG_NODE_UP,
    ERG_NODE_DOWN,
    ERG_NODE_STALE,
    ERG_NODE_DRIVER_BROKEN,
    ERG_NODE_STATES
} erg_node_state;

extern const char *const erg__standing_names[ERG_STANDINGS];
extern const char *const erg__node_state_names[ERG_NODE_STATES];

typedef enum {
    ERG_TALLY_UTIL, /* a ratio; the sum of them, in a tally of several */
    ERG_TALLY_USED_BYTES,
    ERG_TALLY_TOTAL_BYTES,
    ERG_TALLY_POWER_W,
    ERG_TALLY_HELD_S, /* of a GPU alone */
    ERG_TALLY_FIGURES
} erg_tally_figure;

/* One user's processes on one GPU. */
typedef struct erg_tenant {
    struct erg_tenant *next;
    const char *user; /* "" if it is hidden */
    erg_value used_bytes, power_w;
} erg_tenant;

typedef struct erg_tally {
    const char *name;         /* a GPU has its node's */
    const char *model, *user; /* for people: several are joined by commas; NULL for none */
    double gpus, standings[ERG_STANDINGS]; /* a user's may be parts of GPUs */
    erg_value figures[ERG_TALLY_FIGURES];
    int parts, known_parts[ERG_TALLY_FIGURES]; /* GPUs, and those of them that are in a figure */
    int nodes, most_free;                      /* the second is on one node */
    bool simulated;

    /* Of a node. Only one that is up, or has a broken driver, has GPUs. */
    const char *host, *instance, *job;
    erg_node_state state;
    struct erg_tally *first_gpu;

    /* Of a GPU. The texts are NULL where they are not known. */
    struct erg_tally *node, *next_gpu;
    int index;
    const char *uuid, *gpu_state, *activity;
    erg_standing standing;
    bool has_host_memory;
    erg_tenant *tenants;

    /* cluster.c's: the nodes whose GPU and whose memory were added last, and the first's free GPUs.
     */
    const struct erg_tally *last_node, *last_host_memory;
    int last_free;
} erg_tally;

typedef enum {
    ERG_LIST_NODES,
    ERG_LIST_FREE,
    ERG_LIST_HELD,
    ERG_LIST_USERS,
    ERG_LIST_GPUS,
    ERG_LIST_MODELS,
    ERG_LISTS
} erg_list_id;

typedef struct {
    const erg_tally **rows;
    size_t count, capacity;
} erg_tallies;

/* Zeroed is empty. It does not change once it is settled. */
typedef struct {
    int64_t wall_ns;
    double age_s;        /* of the oldest scrape that counts */
    const char *warning; /* Prometheus's, or NULL */
    erg_tallies lists[ERG_LISTS];
    erg_tally total;
    int node_states[ERG_NODE_STATES], simulated_nodes;
    int repeats;        /* targets that show a server, or GPUs, which another shows too */
    int repeated_uuids; /* they count, though a node of another name has a GPU with their UUID */

    /* What the tallies and their texts lie in. */
    erg_keys nodes, gpus, tenants, users, models, texts;
    bool failed; /* memory has run out */
} erg_cluster;

/* A copy of the text that lasts as long as the cluster; NULL for "". */
const char *erg__cluster_keep(erg_cluster *cluster, const char *text);
void erg__cluster_list(erg_cluster *cluster, erg_list_id list, const erg_tally *row);

/* From the list of nodes, their GPUs and those's tenants, makes all the rest. */
void erg__cluster_settle(erg_cluster *cluster);

/* It must come from malloc. Accepts NULL. */
void erg__cluster_free(erg_cluster *cluster);

/* The mean, from 0 to 100. */
erg_value erg__tally_util_percent(const erg_tally *tally);

/* Whether the figure is known, but not of all its GPUs. */
static inline bool erg__tally_is_partial(const erg_tally *tally, erg_tally_figure figure)
{
    return erg__known(tally->figures[figure]) && tally->known_parts[figure] < tally->parts;
}

/* Whatever keeps a cluster fresh. None of these waits for the network. */
typedef struct erg_cluster_feed erg_cluster_feed;
struct erg_cluster_feed {
    const char *name;
    int64_t interval_ns;

    /* The cluster that has come since the last call, which is then the caller's, or NULL.
     * `trouble` becomes why the last attempt failed, or empty. */
    erg_cluster *(*take)(erg_cluster_feed *feed, erg_buffer *trouble);
    void (*hurry)(erg_cluster_feed *feed);

    /* `wake`, which may be NULL, is called on another thread after each attempt. */
    void (*notify)(erg_cluster_feed *feed, void (*wake)(void *), void *context);

    /* False if a thread still waits for an answer; then the program must end at once. */
    bool (*close)(erg_cluster_feed *feed);
};

#endif
