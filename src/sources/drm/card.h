/* A GPU under /sys/class/drm, and what its kernel driver's reader owes the source. */
#ifndef ERG_SOURCES_DRM_CARD_H
#define ERG_SOURCES_DRM_CARD_H

#include "os/drm.h"
#include "sources/drm/fdinfo.h"
#include "sources/drm/sysfile.h"
#include "sources/source.h"

enum { ERG_MAX_PARTITIONS = 8, ERG_FIRST_RENDER_MINOR = 128 };

/* A rate over less is mostly the error of the two readings. */
#define ERG_SHORTEST_RATE_NS (20 * ERG_NS_PER_MS)

typedef struct erg_card erg_card;

/* A process in a list that the driver keeps apart from its descriptors, under the host's PID. */
typedef struct {
    uint32_t host_pid;
    uint64_t pasid; /* or 0 */
    erg_value bytes, use_percent;
} erg_compute_user;

typedef struct {
    erg_compute_user *items;
    size_t count, capacity;
} erg_compute_users;

typedef struct {
    const char *name, *vendor, *brand;
    const char *marker;      /* a name in the card's or its device's folder that only it has */
    size_t state_size;       /* of the card's `state`, which starts zeroed */
    bool omits_idle_engines; /* from fdinfo */

    /* Of all its vendor's cards, in order. It reads nothing that could wake one. */
    void (*number)(erg_card *card, const erg_card *cards, size_t count, const char *sysfs);

    /* The rest are called only while the card is awake, and this one first, after each sleep too.
     * It names the files. */
    void (*survey)(erg_card *card);

    /* Follows the reading of the clients. */
    void (*read)(erg_card *card, const erg_request *request, erg_gpu_sample *into);
    void (*sense)(erg_card *card, unsigned wanted, erg_sensors *into);

    /* May be NULL. `into` is empty. */
    erg_status (*list_compute)(erg_card *card, const char *sysfs, erg_compute_users *into);

    /* May be NULL. It needs only `hwmon`, and wakes the card. */
    erg_status (*set_limit)(erg_card *card, int64_t limit_mw);

    void (*close)(erg_card *card);
} erg_card_driver;

extern const erg_card_driver erg__amdgpu_driver, erg__i915_driver, erg__xe_driver;

struct erg_card {
    const erg_card_driver *driver;
    void *state;

    erg_buffer folder;       /* .../class/drm/cardN */
    erg_pci_address address; /* empty if it is not known */
    unsigned number, vendor_id, device_id;
    unsigned render_minors[1 + ERG_MAX_PARTITIONS];
    size_t render_count;
    char name[96], bus_id[24], version[32], runtime_indices[4 * ERG_MAX_PARTITIONS];
    bool is_integrated;
    bool has_host_memory; /* and none of its own */
    const char *power_includes;
    erg_value memory_bytes; /* its size, where that can be had while it sleeps */

    erg_sysfile sleep;
    bool is_surveyed;
    bool has_slept;   /* since the last reading, so that no rate spans the two */
    erg_buffer hwmon; /* the folder, or empty */

    struct erg_card_clients *clients;
    erg_value engine_percent[ERG_ENGINE_COUNT]; /* of the listed clients together */
    erg_status list_status;                     /* ok if nobody at all can be missing from them */
    erg_status compute_status;                  /* of `list_compute` */
};

/* card.c. The cards that have a reader: AMD's and then Intel's, each in order of address. */
size_t erg__cards_find(const char *sysfs, erg_card **cards);
void erg__cards_free(erg_card *cards, size_t count);

void erg__card_add_render_minor(erg_card *card, uint64_t minor);
bool erg__card_has_render_minor(const erg_card *card, uint64_t minor);

/* A container sees all of a vendor's cards in sysfs, but may be given the render nodes of only
 * some. With none of them it is only watching, and all count. */
bool erg__runtime_can_open(const erg_card *cards, size_t count, uint64_t minor);

/* Ok, asleep or lost. It wakes nothing. */
erg_status erg__card_state(erg_card *card);

/* Names the file in the card's hwmon folder whose channel has that label, such as temp2_input for
 * ("temp", "junction", "input"), and returns the channel; or 0. */
int erg__card_name_labelled(const erg_card *card, erg_sysfile *file, const char *kind,
                            const char *label, const char *item);
void erg__card_name_hwmon(const erg_card *card, erg_sysfile *file, const char *name);

/* From "16.0 GT/s PCIe" and the like; or from tenths of GT/s. */
erg_value erg__pcie_generation(const char *speed);
erg_value erg__pcie_generation_of(erg_value tenths);
void erg__card_read_link(erg_sysfile *speed, erg_sysfile *width, erg_value *values);

/* The larger of two engines' percentages, unless one that there is has no figure. */
erg_value erg__busier(erg_value a, erg_value b);

static inline bool erg__is_wanted(const erg_request *request, int id)
{
    return request->fields->has[ERG_GPUS][id];
}

/* names.c. Fills in the name, which the kernel seldom knows. */
void erg__card_find_name(erg_card *card);

#endif
