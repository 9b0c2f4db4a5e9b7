#include "sources/pci.h"

#include "core/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    erg_pci_address *addresses;
    size_t count, capacity;
} listing;

bool erg__pci_address(const char *text, erg_pci_address *address)
{
    static const struct {
        size_t most_digits;
        char end;
    } parts[] = {{8, ':'}, {2, ':'}, {2, '.'}, {1, '\0'}};
    unsigned numbers[ERG_LENGTH(parts)];
    for (size_t i = 0; i < ERG_LENGTH(parts); i++) {
        size_t digits = strspn(text, "0123456789abcdefABCDEF");
        if (digits == 0 || digits > parts[i].most_digits || text[digits] != parts[i].end)
            return false;
        numbers[i] = (unsigned)strtoul(text, NULL, 16);
        text += digits + 1;
    }
    snprintf(address->text, sizeof address->text, "%04x:%02x:%02x.%x", numbers[0],
             numbers[1] & 0xff, numbers[2] & 0xff, numbers[3] & 0xf);
    return true;
}

static void collect(const char *name, void *context)
{
    listing *found = context;
    erg_pci_address address;
    if (erg__pci_address(name, &address) &&
        ERG_RESERVE(found->addresses, found->capacity, found->count + 1))
        found->addresses[found->count++] = address;
}

static int by_address(const void *left, const void *right)
{
    const erg_pci_address *a = left, *b = right;
    int longer = (int)strlen(a->text) - (int)strlen(b->text);
    return longer ? longer : strcmp(a->text, b->text);
}

size_t erg__pci_devices(const char *sysfs, const char *driver, erg_pci_address **addresses)
{
    listing found = {0};
    erg_buffer path = {0};
    erg__put_format(&path, "%s/bus/pci/drivers/%s", sysfs, driver);
    if (!path.failed)
        erg__os_list(erg__buffer_text(&path), collect, &found);
    erg__buffer_free(&path);
    if (found.count > 1)
        qsort(found.addresses, found.count, sizeof *found.addresses, by_address);
    *addresses = found.addresses;
    return found.count;
}

void erg__pci_watch_sleep(const char *sysfs, const erg_pci_address *address, erg_file *status)
{
    erg_buffer path = {0};
    erg__put_format(&path, "%s/bus/pci/devices/%s/power/runtime_status", sysfs, address->text);
    erg__os_file_close(status);
    if (!path.failed)
        erg__os_file_open(status, erg__buffer_text(&path));
    erg__buffer_free(&path);
}

bool erg__pci_is_asleep(const erg_file *status)
{
    char text[16];
    /* "suspended", or "suspending". */
    return status->open && erg__os_file_read(status, text, sizeof text, NULL) == ERG_OK &&
           strncmp(text, "suspend", strlen("suspend")) == 0;
}
