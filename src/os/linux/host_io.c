#include "os/host_io.h"

#include "core/parse.h"
#include "os/os.h"

#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

enum { SECTOR_BYTES = 512 }; /* in diskstats, whatever the disk's own */

static bool scan_numbers(const char **text, uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!erg__scan_unsigned(text, &numbers[i]))
            return false;
    return true;
}

static void read_memory(erg_host_io *io, char *line)
{
    static const char label[] = "MemFree:";
    const char *at = line + strlen(label);
    uint64_t kib;
    if (strncmp(line, label, strlen(label)) == 0 && erg__scan_unsigned(&at, &kib))
        erg__host_io_add(io, ERG_IO_MEMORY, "", (uint64_t[4]){[ERG_IO_UNUSED] = kib * 1024});
}

/* "  eth0: " and eight columns for each direction, of which the first are bytes and packets. */
static void read_interface(erg_host_io *io, char *line)
{
    char *colon = strrchr(line, ':');
    const char *at = colon ? colon + 1 : "";
    uint64_t columns[10];
    if (!colon || !scan_numbers(&at, columns, ERG_LENGTH(columns)))
        return;
    *colon = '\0';
    erg__host_io_add(io, ERG_IO_INTERFACE, line + strspn(line, " "),
                     (uint64_t[4]){[ERG_IO_RECEIVED] = columns[0],
                                   [ERG_IO_PACKETS_RECEIVED] = columns[1],
                                   [ERG_IO_SENT] = columns[8],
                                   [ERG_IO_PACKETS_SENT] = columns[9]});
}

/* The device's two numbers, its name, and four columns each for reads and writes. */
static void read_disk(erg_host_io *io, char *line)
{
    const char *at = line;
    uint64_t columns[7];
    if (!scan_numbers(&at, columns, 2))
        return;
    char *name = line + (at - line) + strspn(at, " "), *end = name + strcspn(name, " ");
    at = end;
    if (!scan_numbers(&at, columns, ERG_LENGTH(columns)))
        return;
    *end = '\0';
    erg__host_io_add(io, ERG_IO_DISK, name,
                     (uint64_t[4]){[ERG_IO_READ] = columns[2] * SECTOR_BYTES,
                                   [ERG_IO_WRITTEN] = columns[6] * SECTOR_BYTES});
}

static void read_lines(erg_host_io *io, const char *path, void (*read_line)(erg_host_io *, char *))
{
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    for (char line[512] = ""; fgets(line, sizeof line, file);)
        read_line(io, line);
    fclose(file);
}

/* /proc/filesystems has a bare tab before each kind that lives on a device. ZFS manages its own. */
static bool is_on_a_disk(const char *kinds, const char *kind)
{
    char line[80];
    snprintf(line, sizeof line, "\n\t%s\n", kind);
    return strstr(kinds, line) || strcmp(kind, "zfs") == 0;
}

static void read_mounts(erg_host_io *io)
{
    char kinds[4096] = "\n", text[8192];
    FILE *mounts = NULL;
    if (erg__os_read_path("/proc/filesystems", kinds + 1, sizeof kinds - 1, NULL) == ERG_OK)
        mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return;
    for (struct mntent mount; getmntent_r(mounts, &mount, text, sizeof text);) {
        struct statvfs size;
        if (strcmp(mount.mnt_fsname, "none") == 0 || !is_on_a_disk(kinds, mount.mnt_type) ||
            statvfs(mount.mnt_dir, &size) != 0)
            continue;
        uint64_t block = size.f_frsize;
        erg__host_io_add(io, ERG_IO_MOUNT, mount.mnt_dir,
                         (uint64_t[4]){[ERG_IO_SIZE] = size.f_blocks * block,
                                       [ERG_IO_USED] = (size.f_blocks - size.f_bfree) * block,
                                       [ERG_IO_AVAILABLE] = size.f_bavail * block});
    }
    endmntent(mounts);
}

void erg__os_read_host_io(erg_host_io *io)
{
    erg__host_io_clear(io);
    read_lines(io, "/proc/meminfo", read_memory);
    read_lines(io, "/proc/net/dev", read_interface);
    read_lines(io, "/proc/diskstats", read_disk);
    read_mounts(io);
}
