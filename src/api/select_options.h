/* What the options of erg_select_open ask for. */
#ifndef ERG_API_SELECT_OPTIONS_H
#define ERG_API_SELECT_OPTIONS_H

#include "core/visible.h"
#include "monitor/monitor.h"
#include "select/choice.h"

enum { ERG_MOST_FREE_USERS = 256 };

typedef struct {
    erg_criteria criteria;
    erg_monitor_options monitor;
    bool waits, reserves, ignores_reservations, has_among;
    erg_cuda_device among[ERG_MAX_GPUS];
    size_t among_count;

    /* What `criteria` points at. */
    char *free_users[ERG_MOST_FREE_USERS], *cuda_devices, *cuda_order;
} erg_select_options;

/* `options` is zeroed, and must not move afterwards. Free it whether or not this succeeds. */
bool erg__select_options(erg_select_options *options, const char *const *given, erg_buffer *why);
void erg__select_options_free(erg_select_options *options);

#endif
