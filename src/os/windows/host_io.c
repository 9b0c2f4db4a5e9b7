#include "os/host_io.h"

#include "os/windows/port.h"

#include <iphlpapi.h>
#include <stdio.h>
#include <winioctl.h>

enum { MAX_DISKS = 32, NAME_BYTES = 800 };

static void read_memory(erg_host_io *io)
{
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    if (GlobalMemoryStatusEx(&memory))
        erg__host_io_add(io, ERG_IO_MEMORY, "",
                         (uint64_t[4]){[ERG_IO_UNUSED] = memory.ullAvailPhys});
}

/* Each filter driver on an adapter has a row too, with the same traffic. */
static void read_interfaces(erg_host_io *io)
{
    MIB_IF_TABLE2 *table = NULL;
    if (GetIfTable2(&table) != NO_ERROR)
        return;
    const MIB_IF_ROW2 *rows = table->Table;
    for (const MIB_IF_ROW2 *row = rows; row < rows + table->NumEntries; row++) {
        if (row->InterfaceAndOperStatusFlags.FilterInterface)
            continue;
        char name[NAME_BYTES];
        erg__windows_copy_wide(name, sizeof name, row->Alias, wcslen(row->Alias));
        erg__host_io_add(
            io, ERG_IO_INTERFACE, name,
            (uint64_t[4]){[ERG_IO_SENT] = row->OutOctets,
                          [ERG_IO_RECEIVED] = row->InOctets,
                          [ERG_IO_PACKETS_SENT] = row->OutUcastPkts + row->OutNUcastPkts,
                          [ERG_IO_PACKETS_RECEIVED] = row->InUcastPkts + row->InNUcastPkts});
    }
    FreeMibTable(table);
}

static void read_disk(erg_host_io *io, int number)
{
    static const char devices[] = "\\\\.\\";
    char path[32];
    snprintf(path, sizeof path, "%sPhysicalDrive%d", devices, number);
    HANDLE disk =
        CreateFileA(path, 0, FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    if (disk == INVALID_HANDLE_VALUE)
        return;
    DISK_PERFORMANCE counters;
    if (DeviceIoControl(disk, IOCTL_DISK_PERFORMANCE, NULL, 0, &counters, sizeof counters,
                        &(DWORD){0}, NULL))
        erg__host_io_add(io, ERG_IO_DISK, path + strlen(devices),
                         (uint64_t[4]){[ERG_IO_READ] = counters.BytesRead.QuadPart,
                                       [ERG_IO_WRITTEN] = counters.BytesWritten.QuadPart});
    CloseHandle(disk);
}

static void read_drive(erg_host_io *io, char letter)
{
    const char root[] = {letter, ':', '\\', '\0'};
    ULARGE_INTEGER size, unused;
    if (GetDriveTypeA(root) == DRIVE_FIXED && GetDiskFreeSpaceExA(root, NULL, &size, &unused) &&
        unused.QuadPart <= size.QuadPart)
        erg__host_io_add(io, ERG_IO_MOUNT, root,
                         (uint64_t[4]){[ERG_IO_SIZE] = size.QuadPart,
                                       [ERG_IO_USED] = size.QuadPart - unused.QuadPart,
                                       [ERG_IO_AVAILABLE] = unused.QuadPart});
}

void erg__os_read_host_io(erg_host_io *io)
{
    erg__host_io_clear(io);
    read_memory(io);
    read_interfaces(io);
    for (int number = 0; number < MAX_DISKS; number++)
        read_disk(io, number);
    DWORD drives = GetLogicalDrives();
    for (int i = 0; i <= 'Z' - 'A'; i++)
        if (drives >> i & 1)
            read_drive(io, (char)('A' + i));
}
