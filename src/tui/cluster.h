/* The full screen of `ergtop cluster`. */
#ifndef ERG_TUI_CLUSTER_H
#define ERG_TUI_CLUSTER_H

#include "cluster/cluster.h"
#include "export/format.h"

/* As erg__tui_run. If the feed's first attempt fails, so does this. */
int erg__cluster_screen_run(erg_cluster_feed *feed, const erg_look *look, erg_buffer *why);

#endif
