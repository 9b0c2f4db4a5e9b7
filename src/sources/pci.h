/* What sysfs says about PCI devices. Reading it wakes none of them. */
#ifndef ERG_SOURCES_PCI_H
#define ERG_SOURCES_PCI_H

#include "os/os.h"

/* As sysfs spells it: "0000:17:00.0". */
typedef struct {
    char text[20];
} erg_pci_address;

/* Takes a domain of any length, and either case. False for what is no address. */
bool erg__pci_address(const char *text, erg_pci_address *address);

/* The devices that a kernel driver is bound to, in order of address. The caller frees them. */
size_t erg__pci_devices(const char *sysfs, const char *driver, erg_pci_address **addresses);

/* `status` stays closed where the system has no power management for the device. */
void erg__pci_watch_sleep(const char *sysfs, const erg_pci_address *address, erg_file *status);
bool erg__pci_is_asleep(const erg_file *status);

#endif
