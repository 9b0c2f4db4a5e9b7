/* Between usage.c, which follows the energy, and the files beside it. */
#ifndef ERG_REPORT_USAGE_PARTS_H
#define ERG_REPORT_USAGE_PARTS_H

#include "report/usage.h"

/* One GPU's uses in a step. */
typedef struct {
    erg_use *processes;
    size_t process_count;
    erg_use *idle, *unattributed, *unseen;
} erg_gpu_uses;

/* usage_overlap.c. The first is for each GPU that is in the packages, and the second for the end.
 */
void erg__leave_to_packages(const erg_gpu_uses *uses);
void erg__take_from_packages(erg_usage *usage);

/* usage_time.c */
void erg__share_gpu_time(const erg_gpu_uses *uses, const erg_frame *frame, double seconds);

#endif
