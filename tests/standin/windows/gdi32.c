/* The three functions of gdi32.dll that say where an adapter sits. mingw has no header for them. */
#include "settings.h"

#include <windows.h>

#include <winternl.h>

enum { ADAPTER_ADDRESS = 6 };

#define INVALID ((NTSTATUS)0xC000000D)

typedef struct {
    LUID luid;
    UINT handle;
} opening;

typedef struct {
    UINT handle, type;
    UINT *address;
    UINT size;
} question;

NTSTATUS D3DKMTOpenAdapterFromLuid(opening *adapter);
NTSTATUS D3DKMTQueryAdapterInfo(const question *asked);
NTSTATUS D3DKMTCloseAdapter(const UINT *handle);

NTSTATUS D3DKMTOpenAdapterFromLuid(opening *adapter)
{
    setting line;
    if (adapter->luid.HighPart != 0 || !setting_for("adapter", adapter->luid.LowPart, &line))
        return INVALID;
    count_call("open_adapter");
    adapter->handle = ~adapter->luid.LowPart;
    return 0;
}

NTSTATUS D3DKMTQueryAdapterInfo(const question *asked)
{
    setting line;
    if (asked->type != ADAPTER_ADDRESS || asked->size != 3 * sizeof(UINT) ||
        !setting_for("adapter", (UINT)~asked->handle, &line))
        return INVALID;
    for (size_t i = 0; i < 3; i++)
        asked->address[i] = (UINT)line.numbers[i + 1];
    return 0;
}

NTSTATUS D3DKMTCloseAdapter(const UINT *handle)
{
    setting line;
    if (!setting_for("adapter", (UINT) ~*handle, &line))
        return INVALID;
    count_call("close_adapter");
    return 0;
}
