/* AMD's and Intel's GPUs as one source, since one search finds the processes of both. */
#include "core/feed.h"
#include "sources/cpu/sysfs.h"
#include "sources/drm/clients.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATIENCE_NS (5 * ERG_NS_PER_S)

static void *open_source(const erg_system *system, int64_t *patience_ns)
{
    erg_card *cards = NULL;
    size_t count = system->platform == ERG_WINDOWS ? 0 : erg__cards_find(system->sysfs, &cards);
    *patience_ns = count > 0 ? PATIENCE_NS : ERG_NOTHING_THERE;
    erg_drm *self = count > 0 ? calloc(1, sizeof *self) : NULL;
    if (!self || uv_mutex_init(&self->lock) != 0) {
        erg__cards_free(cards, count);
        free(self);
        return NULL;
    }
    self->system = system;
    self->cards = cards;
    self->count = count;
    self->holders = erg__os_holders_open();
    return self;
}

/* As nvidia-smi spells one, so that a column of them agrees. */
static void spell_bus_id(erg_card *card)
{
    const char *address = card->address.text;
    size_t padding = address[0] ? 8 - strcspn(address, ":") : 0;
    snprintf(card->bus_id, sizeof card->bus_id, "%.*s%s", (int)padding, "0000", address);
    for (char *at = card->bus_id; *at; at++)
        if (*at >= 'a')
            *at = "ABCDEF"[*at - 'a'];
}

static erg_status start_source(void *state, erg_discovery *found)
{
    erg_drm *self = state;
    for (size_t first = 0, end = 0; first < self->count; first = end) {
        const char *vendor = self->cards[first].driver->vendor;
        while (end < self->count && strcmp(self->cards[end].driver->vendor, vendor) == 0)
            end++;
        for (erg_card *card = self->cards + first; card < self->cards + end; card++) {
            card->driver->number(card, self->cards + first, end - first, self->system->sysfs);
            erg__card_find_name(card);
            spell_bus_id(card);
            /* Only a module that was built apart from the kernel has a version. */
            erg__sysfs_line(card->version, sizeof card->version, "%s/module/%s/version",
                            self->system->sysfs, card->driver->name);
        }
    }
    found->gpu_count = self->count;
    return ERG_OK;
}

static void take_hwmon(const char *path, const char *name, void *context)
{
    erg_card *card = context;
    (void)name;
    /* Of i915's, the card's own is made before those of its tiles. */
    size_t length = strlen(path);
    if (card->hwmon.length > 0 &&
        (length > card->hwmon.length ||
         (length == card->hwmon.length && strcmp(path, card->hwmon.data) > 0)))
        return;
    erg__buffer_clear(&card->hwmon);
    erg__put(&card->hwmon, path);
}

static void find_hwmon(erg_card *card)
{
    erg__buffer_clear(&card->hwmon);
    erg__sysfs_each(erg__buffer_text(&card->folder), "device/hwmon", "hwmon", take_hwmon, card);
}

static erg_status reach(erg_card *card)
{
    erg_status state = erg__card_state(card);
    if (state == ERG_OK && !card->is_surveyed) {
        find_hwmon(card);
        card->driver->survey(card);
    }
    card->is_surveyed = state == ERG_OK;
    return state;
}

static erg_value text_if_any(const char *text)
{
    return text[0] ? erg__text(text) : erg__missing(ERG_UNSUPPORTED);
}

static void put_identity(const erg_card *card, erg_value *values)
{
    values[ERG_GPU_NAME] = erg__text(card->name);
    values[ERG_GPU_VENDOR] = erg__text(card->driver->vendor);
    values[ERG_GPU_BUS_ID] = text_if_any(card->bus_id);
    values[ERG_GPU_DRIVER_VERSION] = text_if_any(card->version);
    values[ERG_GPU_RUNTIME_INDICES] = erg__text(card->runtime_indices);
    values[ERG_GPU_POWER_INCLUDES] = erg__text(card->power_includes);
}

static void read_gpu(void *state, size_t index, const erg_request *request, erg_gpu_sample *into)
{
    erg_drm *self = state;
    erg_card *card = &self->cards[index];
    card->has_slept = into->state != ERG_OK;
    into->state = reach(card);
    into->notice.status = ERG_UNREAD;
    if (into->state == ERG_OK)
        erg__gpu_sample_clear(into);
    put_identity(card, into->values);
    if (into->state == ERG_ASLEEP)
        into->values[ERG_GPU_MEMORY_TOTAL] = card->memory_bytes;
    if (into->state == ERG_LOST)
        erg__notice_set(&into->notice, ERG_LOST,
                        "It has left the bus, or its driver was unloaded. See the system log.");
    if (into->state != ERG_OK)
        return;
    into->values[ERG_GPU_MEMORY_UNIFIED] = erg__integer(card->has_host_memory);
    /* The meter asks only who the GPUs are, and is spared the search. */
    const uint8_t *counts = request->fields->count;
    if (!request->alone && (!request->priming || counts[ERG_GPUS] + counts[ERG_PROCESSES] > 0))
        erg__card_read_clients(self, card, into);
    card->driver->read(card, request, into);
    erg__card_weigh_clients(card, into);
}

static void sense_gpu(void *state, size_t index, unsigned wanted, erg_sensors *into)
{
    erg_card *card = &((erg_drm *)state)->cards[index];
    erg_status status = reach(card);
    if (status == ERG_OK)
        card->driver->sense(card, wanted, into);
    else
        into->counter = into->power_w.status = status;
}

static erg_status set_limit(void *state, size_t index, int64_t limit_mw)
{
    erg_card *card = &((erg_drm *)state)->cards[index];
    if (!card->driver->set_limit)
        return ERG_UNSUPPORTED;
    if (reach(card) == ERG_LOST)
        return ERG_LOST;
    find_hwmon(card);
    return card->hwmon.length > 0 ? card->driver->set_limit(card, limit_mw) : ERG_UNSUPPORTED;
}

static void close_source(void *state)
{
    erg_drm *self = state;
    for (size_t i = 0; i < self->count; i++)
        erg__card_free_clients(&self->cards[i]);
    erg__cards_free(self->cards, self->count);
    erg__os_holders_close(self->holders);
    uv_mutex_destroy(&self->lock);
    free(self);
}

const erg_source erg__drm_source = {.name = "drm",
                                    .open = open_source,
                                    .start = start_source,
                                    .read = read_gpu,
                                    .close = close_source,
                                    .sense = sense_gpu,
                                    .set_limit = set_limit};
