#include "sources/amdgpu/kfd.h"

#include "core/parse.h"
#include "core/slice.h"
#include "sources/cpu/sysfs.h"

#include <stdio.h>
#include <stdlib.h>

#define KFD "class/kfd/kfd"
#define LARGEST_BYTES (UINT64_C(1) << 50)

enum { MOST_NODES = 512 };

/* ---- Nodes ---- */

static uint64_t property(const char *properties, const char *key)
{
    for (erg_slice rest = erg__slice(properties); memchr(rest.text, '\n', rest.length);) {
        erg_slice line = erg__slice_next(&rest, '\n');
        uint64_t number;
        if (erg__slice_is(erg__slice_next(&line, ' '), key) &&
            erg__scan_unsigned(&line.text, &number))
            return number;
    }
    return 0;
}

/* A partition has a render node of its own, and its number in place of the PCI function. */
static bool is_of_card(const char *properties, const erg_card *card)
{
    uint64_t location = property(properties, "location_id");
    char address[32];
    int length = snprintf(address, sizeof address, "%04x:%02x:%02x.",
                          (unsigned)property(properties, "domain"),
                          (unsigned)(location >> 8 & 0xff), (unsigned)(location >> 3 & 0x1f));
    return erg__card_has_render_minor(card, property(properties, "drm_render_minor")) ||
           strncmp(card->address.text, address, (size_t)length) == 0;
}

static void add_node(erg_card *card, uint64_t id, const char *properties, erg_kfd_nodes *into)
{
    uint64_t per_unit = property(properties, "simd_per_cu");
    into->ids[into->count++] = id;
    into->compute_units += per_unit ? property(properties, "simd_count") / per_unit % 65536 : 0;
    erg__card_add_render_minor(card, property(properties, "drm_render_minor"));
}

static void add_index(erg_card *card, size_t index)
{
    size_t length = strlen(card->runtime_indices);
    snprintf(card->runtime_indices + length, sizeof card->runtime_indices - length, "%s%zu",
             length ? ";" : "", index);
}

static void count_node(const char *path, const char *name, void *context)
{
    uint64_t *end = context, number;
    (void)path;
    if (erg__parse_unsigned(name, &number) && number < MOST_NODES && number >= *end)
        *end = number + 1;
}

/* The kernel refuses us the nodes that our cgroup may not use, and ROCm does not count those, nor
 * those without a render node here. A CPU's node has the id 0. */
bool erg__kfd_find(const char *sysfs, erg_card *card, const erg_card *cards, size_t count,
                   erg_kfd_nodes *into)
{
    uint64_t end = 0;
    size_t index = 0;
    erg__sysfs_each(sysfs, KFD "/topology/nodes", "", count_node, &end);
    for (unsigned node = 0; node < end; node++) {
        char text[4096], path[4096];
        uint64_t id;
        erg__sysfs_line(text, sizeof text, "%s/" KFD "/topology/nodes/%u/gpu_id", sysfs, node);
        if (!erg__parse_unsigned(text, &id) || id == 0)
            continue;
        snprintf(path, sizeof path, "%s/" KFD "/topology/nodes/%u/properties", sysfs, node);
        erg__os_read_path(path, text, sizeof text, NULL);
        bool counts = erg__runtime_can_open(cards, count, property(text, "drm_render_minor"));
        if (into->count < ERG_MAX_PARTITIONS && is_of_card(text, card)) {
            add_node(card, id, text, into);
            if (counts)
                add_index(card, index);
        }
        index += counts;
    }
    return index > 0;
}

/* ---- Processes ---- */

typedef struct {
    const erg_kfd_nodes *nodes;
    erg_compute_users *users;
    bool failed;
} listing;

/* Over the card's nodes. A process has no file for a node that it may not use. */
static erg_value sum_of(const erg_kfd_nodes *nodes, const char *folder, const char *prefix,
                        const char *suffix)
{
    erg_value sum = erg__missing(ERG_UNSUPPORTED);
    for (size_t i = 0; i < nodes->count; i++) {
        char line[32];
        uint64_t number;
        erg_status status = erg__sysfs_line(line, sizeof line, "%s/%s%llu%s", folder, prefix,
                                            (unsigned long long)nodes->ids[i], suffix);
        if (status == ERG_UNSUPPORTED)
            continue;
        if (status != ERG_OK || !erg__parse_unsigned(line, &number) || number > LARGEST_BYTES)
            return erg__missing(status == ERG_OK ? ERG_FAILED : status);
        sum = erg__integer(sum.integer + (int64_t)number);
    }
    return sum;
}

/* Only Vega and the Instinct chips tell how many compute units have a process's waves. */
static erg_value occupancy_of(const erg_kfd_nodes *nodes, const char *folder)
{
    erg_value units = nodes->compute_units ? sum_of(nodes, folder, "stats_", "/cu_occupancy")
                                           : erg__missing(ERG_UNSUPPORTED);
    if (erg__known(units) && (uint64_t)units.integer > nodes->compute_units)
        return erg__missing(ERG_FAILED);
    return erg__known(units)
               ? erg__divided(erg__integer(units.integer * 100), (int64_t)nodes->compute_units)
               : units;
}

static void take_process(const char *folder, const char *name, void *context)
{
    listing *self = context;
    uint64_t pid;
    if (!erg__parse_unsigned(name, &pid) || pid > INT32_MAX)
        return;
    erg_compute_user user = {(uint32_t)pid, .bytes = sum_of(self->nodes, folder, "vram_", "")};
    if (user.bytes.status == ERG_UNSUPPORTED)
        return;
    user.use_percent = occupancy_of(self->nodes, folder);
    if (erg__known(user.bytes) && user.bytes.integer == 0 &&
        !(erg__known(user.use_percent) && user.use_percent.integer > 0))
        return;
    char line[32];
    erg__sysfs_line(line, sizeof line, "%s/pasid", folder);
    if (!erg__parse_unsigned(line, &user.pasid))
        user.pasid = 0;
    erg_compute_users *users = self->users;
    if (ERG_RESERVE(users->items, users->capacity, users->count + 1))
        users->items[users->count++] = user;
    else
        self->failed = true;
}

erg_status erg__kfd_list(const char *sysfs, const erg_kfd_nodes *nodes, erg_compute_users *into)
{
    listing self = {nodes, into, false};
    if (nodes->count == 0)
        return ERG_UNSUPPORTED;
    erg_status status = erg__sysfs_each(sysfs, KFD "/proc", "", take_process, &self);
    return self.failed ? ERG_FAILED : status;
}
