/* The two functions of cfgmgr32.dll that list energy meters. Compiled against Windows's
 * declarations. */
#include "settings.h"

#define _CFGMGR32_
#include <windows.h>

#include <cfgmgr32.h>
#include <string.h>

enum { MAX_METERS = 16, MAX_UNITS = MAX_METERS * sizeof((setting){0}).text + 1 };

static ULONG list(const GUID *kind, wchar_t paths[MAX_UNITS])
{
    GUID wanted = {0x45bd8344, 0x7ed6, 0x49cf, {0xa4, 0x40, 0xc2, 0x76, 0xc9, 0x33, 0xb0, 0x53}};
    setting meters[MAX_METERS];
    size_t count = IsEqualGUID(kind, &wanted) ? settings_of("meter", meters, MAX_METERS) : 0;
    int units = 0;
    for (size_t i = 0; i < count; i++)
        units +=
            MultiByteToWideChar(CP_UTF8, 0, meters[i].text, -1, paths + units, sizeof meters->text);
    paths[units] = 0;
    return (ULONG)units + 1;
}

CONFIGRET WINAPI CM_Get_Device_Interface_List_SizeW(PULONG pulLen, LPGUID InterfaceClassGuid,
                                                    DEVINSTID_W pDeviceID, ULONG ulFlags)
{
    (void)pDeviceID, (void)ulFlags;
    wchar_t paths[MAX_UNITS];
    *pulLen = list(InterfaceClassGuid, paths);
    return CR_SUCCESS;
}

CONFIGRET WINAPI CM_Get_Device_Interface_ListW(LPGUID InterfaceClassGuid, DEVINSTID_W pDeviceID,
                                               PWCHAR Buffer, ULONG BufferLen, ULONG ulFlags)
{
    (void)pDeviceID, (void)ulFlags;
    wchar_t paths[MAX_UNITS];
    ULONG units = list(InterfaceClassGuid, paths);
    if (units > BufferLen)
        return CR_BUFFER_SMALL;
    memcpy(Buffer, paths, units * sizeof *paths);
    return CR_SUCCESS;
}
