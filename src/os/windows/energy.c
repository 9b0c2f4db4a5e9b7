#include "os/energy.h"

#include "os/windows/port.h"

#include <cfgmgr32.h>
#include <stddef.h>
#include <stdlib.h>

erg_platform erg__os_platform(void)
{
    return ERG_WINDOWS;
}

/* The monotonic clock runs on through sleep, and the meters count from boot. */
int64_t erg__os_slept_ns(void)
{
    return 0;
}

erg_status erg__os_current_cpu(unsigned *cpu)
{
    PROCESSOR_NUMBER number;
    GetCurrentProcessorNumberEx(&number);
    *cpu = 64U * number.Group + number.Number;
    return ERG_OK;
}

erg_status erg__os_package_records(erg_buffer *records)
{
    typedef SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX record;
    _Static_assert(offsetof(record, Size) == 4 && offsetof(record, Processor.GroupCount) == 30 &&
                       offsetof(record, Processor.GroupMask) == 32 && sizeof(GROUP_AFFINITY) == 16,
                   "as erg__windows_package_of reads them");
    DWORD size = 0;
    GetLogicalProcessorInformationEx(RelationProcessorPackage, NULL, &size);
    erg__put_repeat(records, '\0', size);
    if (size == 0 || records->failed ||
        !GetLogicalProcessorInformationEx(RelationProcessorPackage, (void *)records->data, &size))
        return ERG_FAILED;
    records->length = size;
    return ERG_OK;
}

/* The paths, each ended by a zero, and then another. The caller frees them. */
static wchar_t *list_meters(uv_lib_t *library)
{
    GUID meter = {0x45BD8344, 0x7ED6, 0x49CF, {0xA4, 0x40, 0xC2, 0x76, 0xC9, 0x33, 0xB0, 0x53}};
    __typeof__(CM_Get_Device_Interface_List_SizeW) *measure;
    __typeof__(CM_Get_Device_Interface_ListW) *list;
    if (uv_dlsym(library, "CM_Get_Device_Interface_List_SizeW", (void *)&measure) != 0 ||
        uv_dlsym(library, "CM_Get_Device_Interface_ListW", (void *)&list) != 0)
        return NULL;
    /* A device can arrive between the two calls. */
    for (int try = 0; try < 4; try++) {
        ULONG units = 0;
        if (measure(&units, &meter, NULL, CM_GET_DEVICE_INTERFACE_LIST_PRESENT) != CR_SUCCESS)
            break;
        wchar_t *paths = calloc((size_t)units + 2, sizeof *paths);
        if (paths &&
            list(&meter, NULL, paths, units, CM_GET_DEVICE_INTERFACE_LIST_PRESENT) == CR_SUCCESS)
            return paths;
        free(paths);
    }
    return NULL;
}

void erg__os_energy_meters(void (*visit)(const char *path, void *context), void *context)
{
    uv_lib_t library;
    char why[8];
    if (erg__os_library_open("cfgmgr32.dll", &library, why, sizeof why) != ERG_OK)
        return;
    wchar_t *paths = list_meters(&library);
    uv_dlclose(&library);
    for (const wchar_t *wide = paths; wide && *wide; wide += wcslen(wide) + 1) {
        char path[1024];
        erg__windows_copy_wide(path, sizeof path, wide, wcslen(wide));
        visit(path, context);
    }
    free(paths);
}

erg_status erg__os_device_ask(const erg_file *device, uint32_t code, void *answer, size_t size,
                              size_t *length)
{
    DWORD got = 0;
    bool fine =
        DeviceIoControl((HANDLE)device->handle, code, NULL, 0, answer, (DWORD)size, &got, NULL);
    *length = got;
    return fine ? ERG_OK : erg__windows_status(GetLastError());
}

/* ---- What only Linux has ---- */

erg_status erg__os_perf_open(erg_file *event, uint32_t type, uint64_t config, unsigned cpu)
{
    (void)type, (void)config, (void)cpu;
    *event = (erg_file){0};
    return ERG_UNSUPPORTED;
}

erg_status erg__os_perf_read(const erg_file *event, uint64_t *count)
{
    (void)event;
    *count = 0;
    return ERG_UNSUPPORTED;
}

erg_status erg__os_windows_child_start(const char *const *arguments, erg_windows_child **child)
{
    (void)arguments, (void)child;
    return ERG_UNSUPPORTED;
}

bool erg__os_windows_child_write(erg_windows_child *child, const char *text)
{
    (void)child, (void)text;
    return false;
}

erg_status erg__os_windows_child_read(erg_windows_child *child, int64_t until_ns,
                                      const atomic_bool *cancelled, char **line)
{
    (void)child, (void)until_ns, (void)cancelled, (void)line;
    return ERG_UNSUPPORTED;
}

void erg__os_windows_child_stop(erg_windows_child *child)
{
    (void)child;
}
