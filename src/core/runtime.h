/* Which of a frame's GPUs a program would be given, whoever made them. A program is built for one
 * vendor's runtime (CUDA, ROCm or Level Zero), and each reads its own variables. */
#ifndef ERG_CORE_RUNTIME_H
#define ERG_CORE_RUNTIME_H

#include "core/visible.h"

typedef enum { ERG_MAIN_VENDOR, ERG_NVIDIA, ERG_AMD, ERG_INTEL } erg_vendor;

typedef struct {
    const char *variable; /* static; NULL if it is not set */
    bool is_too_long;
    char text[ERG_LONGEST_DEVICE_LIST + 1];
} erg_device_list;

/* All but CUDA's own. Zeroed has none, and leaves the vendor to the machine. */
typedef struct {
    erg_vendor vendor;             /* the user's choice */
    erg_vendor hinted;             /* by which of the variables are set */
    erg_device_list rocr, hip, ze; /* HIP's picks among those that ROCR's leaves */
} erg_runtime_lists;

/* From the environment. The vendor stays. */
void erg__runtime_lists_read(erg_runtime_lists *lists);

/* Puts one list in place of them all. */
void erg__runtime_lists_replace(erg_runtime_lists *lists, const char *list);

/* A GPU that has not said is NVIDIA's, as only those take time to answer. */
erg_vendor erg__vendor_of(const erg_value *gpu);

/* "nvidia", "amd" or "intel"; else the main vendor. */
erg_vendor erg__vendor_named(const char *name);

/* The variable that chooses among its GPUs. */
const char *erg__vendor_variable(erg_vendor vendor);

/* Adds the fields that the next two read. */
void erg__runtime_fields(erg_fields *fields);

/* The one chosen; else the one whose variable is set, if it has a GPU here; else the first that has
 * a card of its own, NVIDIA before AMD before Intel; else the first GPU's. */
erg_vendor erg__main_vendor(const erg_frame *frame, const erg_runtime_lists *lists);

/* As erg__visible, for that vendor. */
void erg__runtime_visible(const erg_frame *frame, const char *cuda_devices, const char *cuda_order,
                          const erg_runtime_lists *lists, erg_visible *visible);

#endif
