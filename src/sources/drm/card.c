/* Finding the cards, and what their readers share. */
#include "sources/drm/card.h"

#include "core/parse.h"
#include "core/slice.h"
#include "sources/cpu/sysfs.h"

#include <stdio.h>
#include <stdlib.h>

static const erg_card_driver *const drivers[] = {&erg__amdgpu_driver, &erg__i915_driver,
                                                 &erg__xe_driver};

typedef struct {
    erg_card *cards;
    size_t count, capacity;
} listing;

static void read_uevent(const char *folder, erg_card *card, bool *names_driver)
{
    char path[4096], text[512], value[32];
    snprintf(path, sizeof path, "%s/device/uevent", folder);
    erg__os_read_path(path, text, sizeof text, NULL);
    for (erg_slice rest = erg__slice(text); memchr(rest.text, '\n', rest.length);) {
        erg_slice line = erg__slice_next(&rest, '\n');
        if (erg__slice_skip(&line, "DRIVER=")) {
            *names_driver = true;
            for (size_t i = 0; i < ERG_LENGTH(drivers); i++)
                card->driver = erg__slice_is(line, drivers[i]->name) ? drivers[i] : card->driver;
        } else if (erg__slice_skip(&line, "PCI_SLOT_NAME=")) {
            if (erg__slice_copy(line, ERG_HEX_DIGITS ":.", value, sizeof value))
                erg__pci_address(value, &card->address);
        } else if (erg__slice_skip(&line, "PCI_ID=") && line.length == strlen("1002:67DF")) {
            card->vendor_id = (unsigned)strtoul(line.text, NULL, 16) & 0xffff;
            card->device_id = (unsigned)strtoul(line.text + 5, NULL, 16) & 0xffff;
        }
    }
}

static void take_marker(const char *path, const char *name, void *context)
{
    erg_card *card = context;
    (void)path;
    for (size_t i = 0; i < ERG_LENGTH(drivers); i++)
        if (strcmp(name, drivers[i]->marker) == 0)
            card->driver = drivers[i];
}

static void take_render_node(const char *path, const char *name, void *context)
{
    uint64_t minor;
    (void)path;
    if (erg__parse_unsigned(name + strlen("renderD"), &minor))
        erg__card_add_render_minor(context, minor);
}

static void take_card(const char *path, const char *name, void *context)
{
    listing *found = context;
    uint64_t number;
    if (!erg__parse_unsigned(name + strlen("card"), &number) || number > INT32_MAX)
        return; /* a connector, such as card0-DP-1 */
    erg_card card = {.number = (unsigned)number, .power_includes = ""};
    bool names_driver = false;
    read_uevent(path, &card, &names_driver);
    if (!names_driver) {
        erg__sysfs_each(path, ".", "", take_marker, &card);
        erg__sysfs_each(path, "device", "", take_marker, &card);
    }
    if (!card.driver || !ERG_RESERVE(found->cards, found->capacity, found->count + 1) ||
        !(card.state = calloc(1, card.driver->state_size)))
        return;
    erg__put(&card.folder, path);
    erg__sysfile_name(&card.sleep, "%s/device/power/runtime_status", path);
    erg__sysfs_each(path, "device/drm", "renderD", take_render_node, &card);
    found->cards[found->count++] = card;
}

static int by_vendor_and_address(const void *left, const void *right)
{
    const erg_card *a = left, *b = right;
    const int orders[] = {strcmp(a->driver->vendor, b->driver->vendor),
                          (int)strlen(a->address.text) - (int)strlen(b->address.text),
                          strcmp(a->address.text, b->address.text)};
    for (size_t i = 0; i < ERG_LENGTH(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return (a->number > b->number) - (a->number < b->number);
}

size_t erg__cards_find(const char *sysfs, erg_card **cards)
{
    listing found = {0};
    erg__sysfs_each(sysfs, "class/drm", "card", take_card, &found);
    if (found.count > 1)
        qsort(found.cards, found.count, sizeof *found.cards, by_vendor_and_address);
    *cards = found.cards;
    return found.count;
}

void erg__cards_free(erg_card *cards, size_t count)
{
    for (erg_card *card = cards; count > 0; card++, count--) {
        card->driver->close(card);
        free(card->state);
        erg__sysfiles_free(&card->sleep, 1);
        erg__buffer_free(&card->folder);
        erg__buffer_free(&card->hwmon);
    }
    free(cards);
}

bool erg__card_has_render_minor(const erg_card *card, uint64_t minor)
{
    for (size_t i = 0; i < card->render_count; i++)
        if (card->render_minors[i] == minor)
            return true;
    return false;
}

void erg__card_add_render_minor(erg_card *card, uint64_t minor)
{
    if (minor >= ERG_FIRST_RENDER_MINOR && minor <= INT32_MAX &&
        card->render_count < ERG_LENGTH(card->render_minors) &&
        !erg__card_has_render_minor(card, minor))
        card->render_minors[card->render_count++] = (unsigned)minor;
}

bool erg__runtime_can_open(const erg_card *cards, size_t count, uint64_t minor)
{
    bool has_any = false;
    for (const erg_card *card = cards; card < cards + count; card++)
        has_any = has_any || (card->render_count > 0 && erg__os_has_node(card->render_minors[0]));
    return !has_any || minor < ERG_FIRST_RENDER_MINOR || erg__os_has_node((unsigned)minor);
}

static void ignore(const char *name, void *context)
{
    (void)name, (void)context;
}

erg_status erg__card_state(erg_card *card)
{
    char text[16];
    size_t length;
    if (erg__sysfile_read(&card->sleep, text, sizeof text, &length) == ERG_OK)
        /* "suspended", or "suspending". */
        return strncmp(text, "suspend", strlen("suspend")) == 0 ? ERG_ASLEEP : ERG_OK;
    bool is_gone = erg__os_list(erg__buffer_text(&card->folder), ignore, NULL) == ERG_UNSUPPORTED;
    return is_gone ? ERG_LOST : ERG_OK;
}

void erg__card_name_hwmon(const erg_card *card, erg_sysfile *file, const char *name)
{
    if (card->hwmon.length > 0)
        erg__sysfile_name(file, "%s/%s", card->hwmon.data, name);
}

int erg__card_name_labelled(const erg_card *card, erg_sysfile *file, const char *kind,
                            const char *label, const char *item)
{
    enum { MOST_CHANNELS = 5 };
    for (int channel = 1; card->hwmon.length > 0 && channel <= MOST_CHANNELS; channel++) {
        char line[32];
        erg__sysfs_line(line, sizeof line, "%s/%s%d_label", card->hwmon.data, kind, channel);
        if (strcmp(line, label) == 0) {
            erg__sysfile_name(file, "%s/%s%d_%s", card->hwmon.data, kind, channel, item);
            return channel;
        }
    }
    return 0;
}

erg_value erg__pcie_generation_of(erg_value tenths)
{
    static const int64_t speeds[] = {25, 50, 80, 160, 320, 640};
    for (size_t i = 0; erg__known(tenths) && i < ERG_LENGTH(speeds); i++)
        if (tenths.integer == speeds[i])
            return erg__integer((int64_t)i + 1);
    return erg__known(tenths) ? erg__missing(ERG_UNSUPPORTED) : tenths;
}

erg_value erg__pcie_generation(const char *speed)
{
    double rate;
    if (!erg__scan_decimal(&speed, &rate) || rate > 1000)
        return erg__missing(ERG_UNSUPPORTED);
    return erg__pcie_generation_of(erg__integer((int64_t)(rate * 10 + 0.5)));
}

void erg__card_read_link(erg_sysfile *speed, erg_sysfile *width, erg_value *values)
{
    char text[32];
    size_t length;
    erg_status status = erg__sysfile_read(speed, text, sizeof text, &length);
    erg_value lanes = erg__sysfile_number(width, 0, 255);
    values[ERG_GPU_PCIE_GENERATION] =
        status == ERG_OK ? erg__pcie_generation(text) : erg__missing(status);
    bool is_unknown = erg__known(lanes) && (lanes.integer == 0 || lanes.integer > 32);
    values[ERG_GPU_PCIE_WIDTH] = is_unknown ? erg__missing(ERG_UNSUPPORTED) : lanes;
}

erg_value erg__busier(erg_value a, erg_value b)
{
    if (a.status == ERG_UNSUPPORTED || b.status == ERG_UNSUPPORTED)
        return erg__either(a, b);
    return !erg__known(a) || (erg__known(b) && a.integer >= b.integer) ? a : b;
}
