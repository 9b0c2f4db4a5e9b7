/* One process's DRM descriptors, and the system's lists of GPU names. */
#include "os/linux/drm.h"

#include "core/parse.h"
#include "core/slice.h"
#include "os/linux/linux.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { DRM_MAJOR = 226, TARGET_BYTES = 64 };

/* The name says which node it is, unless a container was given the device under another. */
static bool find_minor(int folder, const char *link, const char *target, unsigned *minor_number)
{
    erg_slice name = erg__slice(target);
    if (!erg__slice_skip(&name, ERG_DRI_FOLDER "/"))
        return false;
    struct stat node;
    if (fstatat(folder, link, &node, 0) == 0 && S_ISCHR(node.st_mode) &&
        major(node.st_rdev) == DRM_MAJOR) {
        *minor_number = minor(node.st_rdev);
        return true;
    }
    uint64_t number;
    if (!(erg__slice_skip(&name, "card") || erg__slice_skip(&name, "renderD")) ||
        !erg__scan_unsigned(&name.text, &number) || number > INT32_MAX)
        return false;
    *minor_number = (unsigned)number;
    return true;
}

/* A descriptor is mostly shared by inheritance, and then the eldest has opened it. But those who
 * open a card on behalf of a display server keep a copy. */
static int64_t seniority_of(uint32_t pid)
{
    static const char *const brokers[] = {"systemd", "systemd-logind", "elogind", "elogind-daemon",
                                          "seatd"};
    erg_proc_stat stat;
    if (erg__proc_read_stat(ERG_OWN_PROC, pid, 1, &stat) != ERG_OK)
        return INT64_MAX;
    for (size_t i = 0; i < ERG_LENGTH(brokers); i++)
        if (strcmp(stat.name, brokers[i]) == 0)
            return INT64_MAX;
    return stat.start_boot_ns;
}

/* Kernel threads and what has ended are closed to us too, but have no memory and no files. */
static erg_status explain_refusal(uint32_t pid, int error)
{
    if (erg__linux_status(error) != ERG_DENIED)
        return error == ENOENT || error == ESRCH ? ERG_GONE : ERG_FAILED;
    char statm[128];
    erg_status status = erg__proc_read(ERG_OWN_PROC, pid, "statm", statm, sizeof statm, NULL);
    if (status == ERG_OK)
        status = erg__proc_parse_rss(statm, 1).status;
    return status == ERG_GONE ? ERG_GONE : ERG_DENIED;
}

static erg_status add_links(erg_holdings *holdings, uint32_t pid, DIR *folder, bool *holds_kfd)
{
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char target[TARGET_BYTES] = "";
        uint64_t descriptor;
        unsigned number;
        if (!erg__parse_unsigned(entry->d_name, &descriptor))
            continue;
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) < 0 &&
            erg__linux_status(errno) == ERG_DENIED)
            return explain_refusal(pid, errno);
        *holds_kfd = *holds_kfd || strcmp(target, ERG_KFD_DEVICE) == 0;
        if (!find_minor(dirfd(folder), entry->d_name, target, &number))
            continue;
        if (!ERG_RESERVE(holdings->items, holdings->capacity, holdings->count + 1))
            return ERG_FAILED;
        holdings->items[holdings->count++] = (erg_holding){pid, (int)descriptor, .minor = number};
    }
    return ERG_OK;
}

erg_status erg__linux_add_holdings(erg_holdings *holdings, uint32_t pid)
{
    DIR *folder = opendir(erg__proc_path(ERG_OWN_PROC, pid, "fd").text);
    if (!folder)
        return explain_refusal(pid, errno);
    size_t first = holdings->count;
    bool holds_kfd = false;
    erg_status status = add_links(holdings, pid, folder, &holds_kfd);
    closedir(folder);
    int64_t seniority = holdings->count > first ? seniority_of(pid) : 0;
    for (size_t i = first; i < holdings->count; i++) {
        holdings->items[i].seniority = seniority;
        holdings->items[i].holds_kfd = holds_kfd;
    }
    return status;
}

erg_status erg__os_holding_read(const erg_holding *holding, char *text, size_t size)
{
    /* The number may by now be that of another GPU's node, which reading could wake. */
    char file[32], target[TARGET_BYTES] = "";
    snprintf(file, sizeof file, "fd/%d", holding->descriptor);
    erg_proc_path link = erg__proc_path(ERG_OWN_PROC, holding->pid, file);
    unsigned number;
    if (readlink(link.text, target, sizeof target - 1) < 0 ||
        !find_minor(AT_FDCWD, link.text, target, &number) || number != holding->minor)
        return ERG_GONE;
    snprintf(file, sizeof file, "fdinfo/%d", holding->descriptor);
    erg_status status =
        erg__os_read_path(erg__proc_path(ERG_OWN_PROC, holding->pid, file).text, text, size, NULL);
    return status == ERG_UNSUPPORTED ? ERG_GONE : status;
}

bool erg__os_has_node(unsigned minor_number)
{
    DIR *folder = opendir(ERG_DRI_FOLDER);
    bool found = false;
    for (const struct dirent *entry; folder && !found && (entry = readdir(folder));) {
        char path[TARGET_BYTES];
        unsigned number;
        snprintf(path, sizeof path, ERG_DRI_FOLDER "/%.32s", entry->d_name);
        found = find_minor(AT_FDCWD, path, path, &number) && number == minor_number;
    }
    if (folder)
        closedir(folder);
    return found;
}

void erg__os_read_ids(erg_id_list list, bool (*visit)(const char *line, void *context),
                      void *context)
{
    static const char *const paths[][2] = {
        [ERG_PCI_IDS] = {"/usr/share/hwdata/pci.ids", "/usr/share/misc/pci.ids"},
        [ERG_AMDGPU_IDS] = {"/opt/amdgpu/share/libdrm/amdgpu.ids", "/usr/share/libdrm/amdgpu.ids"},
    };
    FILE *file = fopen(paths[list][0], "re");
    if (!file && !(file = fopen(paths[list][1], "re")))
        return;
    for (char line[512]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\r\n")] = '\0';
        if (!visit(line, context))
            break;
    }
    fclose(file);
}
