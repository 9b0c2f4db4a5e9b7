/* A card's name: the board's own, or else what the system's lists call its PCI id. */
#include "core/slice.h"
#include "core/text.h"
#include "sources/cpu/sysfs.h"
#include "sources/drm/card.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    erg_card *card;
    char vendor[8], device[16]; /* how the lines that we look for begin */
    bool is_under_vendor;
} search;

/* "67DF,\tE7,\tRadeon RX 580 Series" */
static bool take_product(const char *line, void *context)
{
    search *self = context;
    erg_slice rest = erg__slice(line);
    if (erg__slice_skip(&rest, self->device))
        snprintf(self->card->name, sizeof self->card->name, "%s%s",
                 strncmp(rest.text, "AMD ", 4) == 0 ? "" : "AMD ", rest.text);
    return !self->card->name[0];
}

/* "8086  Intel Corporation", and below it "\t56a5  DG2 [Arc A380]": the chip, and its products. */
static bool take_device(const char *line, void *context)
{
    search *self = context;
    erg_slice rest = erg__slice(line);
    if (line[0] && line[0] != '\t' && line[0] != '#') {
        if (self->is_under_vendor)
            return false;
        self->is_under_vendor = erg__slice_skip(&rest, self->vendor);
    } else if (self->is_under_vendor && erg__slice_skip(&rest, self->device)) {
        if (erg__slice_trim(&rest, "]"))
            rest = erg__slice_last(&rest, '[');
        erg__slice_skip(&rest, "Intel ");
        snprintf(self->card->name, sizeof self->card->name, "%s %.*s", self->card->driver->brand,
                 (int)rest.length, rest.text);
    }
    return !self->card->name[0];
}

void erg__card_find_name(erg_card *card)
{
    const char *folder = erg__buffer_text(&card->folder);
    char revision[16];
    search self = {.card = card};
    if (erg__card_state(card) == ERG_OK)
        erg__sysfs_line(card->name, sizeof card->name, "%s/device/product_name", folder);
    if (!card->name[0] && card->driver == &erg__amdgpu_driver &&
        erg__sysfs_line(revision, sizeof revision, "%s/device/revision", folder) == ERG_OK &&
        strlen(revision) == strlen("0xe7")) {
        snprintf(self.device, sizeof self.device, "%04X,\t%02X,\t", card->device_id & 0xffff,
                 (unsigned)strtoul(revision, NULL, 16) & 0xff);
        erg__os_read_ids(ERG_AMDGPU_IDS, take_product, &self);
    }
    if (!card->name[0] && card->vendor_id) {
        snprintf(self.vendor, sizeof self.vendor, "%04x  ", card->vendor_id & 0xffff);
        snprintf(self.device, sizeof self.device, "\t%04x  ", card->device_id & 0xffff);
        erg__os_read_ids(ERG_PCI_IDS, take_device, &self);
    }
    if (!card->name[0])
        snprintf(card->name, sizeof card->name, card->vendor_id ? "%s GPU %04x:%04x" : "%s GPU",
                 card->driver->brand, card->vendor_id, card->device_id);
}
