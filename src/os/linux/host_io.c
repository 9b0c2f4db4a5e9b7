#include "os/host_io.h"

#include "os/linux/host_text.h"
#include "os/os.h"

#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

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
    read_lines(io, "/proc/meminfo", erg__proc_take_memory);
    read_lines(io, "/proc/net/dev", erg__proc_take_interface);
    read_lines(io, "/proc/diskstats", erg__proc_take_disk);
    read_mounts(io);
}
