/* For `ergtop doctor`: the parts of NVIDIA's driver, as the kernel reports them. No device is
 * opened, and no GPU woken. */
#include "core/slice.h"
#include "os/checkup.h"
#include "os/linux/linux.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY "/libnvidia-ml.so"

typedef struct {
    const char *sysfs;
    int count, driven, nouveau, passed_through;
} cards;

static void count_card(const char *address, void *context)
{
    cards *found = context;
    char path[PATH_MAX], text[1024];
    snprintf(path, sizeof path, "%s/bus/pci/devices/%s/uevent", found->sysfs, address);
    erg__os_read_path(path, text, sizeof text, NULL);
    /* Display controllers are of class 03. */
    if (!strstr(text, "PCI_ID=10DE:") || !strstr(text, "PCI_CLASS=30"))
        return;
    found->count++;
    found->driven += strstr(text, "DRIVER=nvidia\n") != NULL;
    found->nouveau += strstr(text, "DRIVER=nouveau\n") != NULL;
    found->passed_through += strstr(text, "DRIVER=vfio-pci\n") != NULL;
}

/* Returns whether any is there for this system to use. */
static bool check_cards(const erg_checkup *checkup)
{
    char path[PATH_MAX];
    cards found = {.sysfs = checkup->sysfs};
    snprintf(path, sizeof path, "%s/bus/pci/devices", checkup->sysfs);
    erg__os_list(path, count_card, &found);
    if (found.count == 0) {
        erg__find(checkup->findings, "cards", ERG_LEVEL_NOTE, "None is seen on the PCI bus.");
        return false;
    }
    int idle = found.count - found.driven - found.passed_through;
    erg_buffer *text =
        erg__find(checkup->findings, "cards", idle > 0 ? ERG_LEVEL_WARNING : ERG_LEVEL_OK,
                  "%d on the PCI bus, %d with NVIDIA's driver", found.count, found.driven);
    if (found.passed_through > 0)
        erg__put_format(text, ", %d set aside for virtual machines", found.passed_through);
    if (found.nouveau > 0)
        erg__put_format(text, ", %d with nouveau, which ergtop cannot read", found.nouveau);
    if (idle > 0)
        erg__put(text, ". Install the driver and reboot; `sudo dmesg | grep NVRM` says why it "
                       "passes over a card.");
    return found.count > found.passed_through;
}

/* Returns whether it is loaded. */
static bool check_module(const erg_checkup *checkup, bool needed)
{
    char path[PATH_MAX], version[64], taint[32];
    snprintf(path, sizeof path, "%s/module/nvidia/version", checkup->sysfs);
    if (erg__os_read_path(path, version, sizeof version, NULL) != ERG_OK) {
        erg__find(checkup->findings, "module", needed ? ERG_LEVEL_WARNING : ERG_LEVEL_NOTE,
                  "Not loaded.%s",
                  needed ? " `sudo modprobe nvidia` loads it, or says why it cannot." : "");
        return false;
    }
    snprintf(path, sizeof path, "%s/module/nvidia/taint", checkup->sysfs);
    erg_buffer *text = erg__find(checkup->findings, "module", ERG_LEVEL_OK, "Version %.*s",
                                 (int)strcspn(version, "\n"), version);
    if (erg__os_read_path(path, taint, sizeof taint, NULL) == ERG_OK)
        erg__put(text, strchr(taint, 'P') ? ", proprietary" : ", open");
    return true;
}

static void count_device(const char *name, void *count)
{
    erg_slice number = erg__slice(name);
    *(int *)count += erg__slice_skip(&number, "nvidia") && erg__slice_is_of(number, ERG_DIGITS);
}

static void check_device(erg_findings *findings, const char *path, const char *cure)
{
    int count = 0;
    erg__os_list("/dev", count_device, &count);
    if (access(path, R_OK | W_OK) == 0) {
        erg_buffer *text = erg__find(findings, "devices", ERG_LEVEL_OK, "%s may be used", path);
        if (count > 0)
            erg__put_format(text, "; %d of /dev/nvidiaN", count);
    } else if (errno == ENOENT) {
        erg__find(findings, "devices", ERG_LEVEL_WARNING, "There is no %s. %s", path, cure);
    } else {
        erg__find(findings, "devices", ERG_LEVEL_WARNING,
                  "%s may not be used. Join the group that `ls -l %s` shows.", path, path);
    }
}

/* The file behind the links, whose name has its version. The loader is not asked: a library that
 * hangs while it loads holds the loader's lock. */
static void check_library(erg_findings *findings, bool needed)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL, *path = NULL;
    size_t size = 0;
    while (maps && !path && getline(&line, &size, maps) > 0)
        path = strstr(line, LIBRARY) ? strchr(line, '/') : NULL;
    if (path) {
        path[strcspn(path, "\n")] = '\0';
        erg__put_public_path(erg__find(findings, "library", ERG_LEVEL_OK, "Loaded "), path);
    } else if (maps) {
        erg__find(findings, "library", needed ? ERG_LEVEL_WARNING : ERG_LEVEL_NOTE, "Not loaded%s",
                  needed ? ", though the kernel has its part of the driver." : ".");
    }
    free(line);
    if (maps)
        fclose(maps);
}

void erg__os_check_nvidia(const erg_checkup *checkup)
{
    bool wsl = checkup->machine->platform == ERG_WSL;
    bool loaded = !wsl && check_module(checkup, check_cards(checkup));
    if (wsl)
        check_device(checkup->findings, "/dev/dxg",
                     "It takes WSL 2 (`wsl --update`) and the GPU's driver for Windows; a "
                     "container needs `--gpus all`.");
    else if (loaded)
        check_device(checkup->findings, "/dev/nvidiactl",
                     "`sudo nvidia-smi` makes it; a container needs `--gpus all`.");
    check_library(checkup->findings, loaded);
}
