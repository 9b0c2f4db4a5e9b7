/* Which processes have a GPU's DRM node open, and what the kernel says of each such descriptor.
 * Only Linux has these. */
#ifndef ERG_OS_DRM_H
#define ERG_OS_DRM_H

#include "os/os.h"

typedef struct {
    uint32_t pid; /* in our own namespace */
    int descriptor;
    unsigned minor;    /* of the node: N in cardN or renderDN */
    bool holds_kfd;    /* its process has ROCm's compute device open too */
    int64_t seniority; /* of those that share a descriptor, the least is taken to be its user */
} erg_holding;

/* One thread at a time uses it. NULL if memory has run out. */
typedef struct erg_holders erg_holders;
erg_holders *erg__os_holders_open(void);

/* Accepts NULL. */
void erg__os_holders_close(erg_holders *holders);

/* The descriptors last until the next call on `holders`. Not ok: there may be more, of processes
 * that we may not inspect (denied) or cannot see (hidden). No driver is entered. */
erg_status erg__os_holders_find(erg_holders *holders, const erg_holding **found, size_t *count);

/* Looks at that process again, as after one of its descriptors has gone. */
void erg__os_holders_recheck(erg_holders *holders, uint32_t pid);

/* Reads its fdinfo, which enters the driver. Gone if the descriptor is no longer that node's. Safe
 * on any thread. */
erg_status erg__os_holding_read(const erg_holding *holding, char *text, size_t size);

/* Whether this container, or the host, has the DRM node with that minor. It is not opened. */
bool erg__os_has_node(unsigned minor_number);

/* Visits the lines of the system's list of PCI devices (pci.ids), or of libdrm's list of AMD's
 * products (amdgpu.ids), until that returns false. */
typedef enum { ERG_PCI_IDS, ERG_AMDGPU_IDS } erg_id_list;
void erg__os_read_ids(erg_id_list list, bool (*visit)(const char *line, void *context),
                      void *context);

#endif
