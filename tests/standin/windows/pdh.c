/* pdh.dll, with the GPU and energy counters that Wine's lacks. Compiled against Windows's
 * declarations. */
#include "settings.h"

#include <windows.h>

#include <pdh.h>
#include <pdhmsg.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INSTANCES = 1024, ENERGY = 2 };

typedef struct {
    const wchar_t *path;
    const char *kind;
    size_t count;
    setting instances[MAX_INSTANCES];
} counter;

static counter counters[] = {
    {.path = L"\\GPU Process Memory(*)\\Dedicated Usage", .kind = "memory"},
    {.path = L"\\GPU Engine(*)\\Running Time", .kind = "engine"},
    {.path = L"\\Energy Meter(*)\\Energy", .kind = "energy"},
};

PDH_FUNCTION PdhOpenQueryW(LPCWSTR szDataSource, DWORD_PTR dwUserData, PDH_HQUERY *phQuery)
{
    (void)szDataSource, (void)dwUserData;
    *phQuery = calloc(1, sizeof(bool)); /* whether it is for energy */
    return ERROR_SUCCESS;
}

PDH_FUNCTION PdhAddEnglishCounterW(PDH_HQUERY hQuery, LPCWSTR szFullCounterPath,
                                   DWORD_PTR dwUserData, PDH_HCOUNTER *phCounter)
{
    (void)dwUserData;
    if (number_of("counters_refuse"))
        return (PDH_STATUS)number_of("counters_refuse");
    for (size_t i = 0; i < ARRAYSIZE(counters); i++) {
        *phCounter = &counters[i];
        if (wcscmp(szFullCounterPath, counters[i].path) != 0)
            continue;
        if (i == ENERGY && !settings_of("energy", &(setting){0}, 1))
            return (PDH_STATUS)PDH_CSTATUS_NO_OBJECT;
        *(bool *)hQuery = i == ENERGY;
        return ERROR_SUCCESS;
    }
    return (PDH_STATUS)PDH_CSTATUS_NO_COUNTER;
}

static PDH_STATUS collect_energy(counter *energy)
{
    energy->count = settings_of(energy->kind, energy->instances, MAX_INSTANCES);
    for (setting *it = energy->instances; it < energy->instances + energy->count; it++)
        it->numbers[0] = drawn_pwh(it->numbers[0], running_at(1000));
    return energy->count > 0 ? ERROR_SUCCESS : (PDH_STATUS)PDH_NO_DATA;
}

PDH_FUNCTION PdhCollectQueryData(PDH_HQUERY hQuery)
{
    if (*(bool *)hQuery)
        return collect_energy(&counters[ENERGY]);
    count_call("collect");
    while (number_of("counters_hang"))
        Sleep(10);
    for (size_t i = 0; i < ENERGY; i++)
        counters[i].count = settings_of(counters[i].kind, counters[i].instances, MAX_INSTANCES);
    for (size_t i = 0; i < counters[1].count; i++)
        counters[1].instances[i].numbers[0] = running_at(counters[1].instances[i].numbers[0]);
    return counters[0].count + counters[1].count > 0 ? ERROR_SUCCESS : (PDH_STATUS)PDH_NO_DATA;
}

PDH_FUNCTION PdhGetRawCounterArrayW(PDH_HCOUNTER hCounter, LPDWORD lpdwBufferSize,
                                    LPDWORD lpdwItemCount, PPDH_RAW_COUNTER_ITEM_W ItemBuffer)
{
    const counter *self = hCounter;
    size_t needed = self->count * sizeof *ItemBuffer, size = *lpdwBufferSize;
    for (size_t i = 0; i < self->count; i++)
        needed += (strlen(self->instances[i].text) + 1) * sizeof(wchar_t);
    *lpdwItemCount = (DWORD)self->count;
    /* Windows promises the right size only to a caller that offers none. */
    *lpdwBufferSize = (DWORD)(size == 0 || size >= needed ? needed : size);
    if (self->count == 0 || size < needed)
        return (PDH_STATUS)(self->count == 0 ? PDH_NO_DATA : PDH_MORE_DATA);

    wchar_t *name = (wchar_t *)(ItemBuffer + self->count);
    for (size_t i = 0; i < self->count; i++) {
        const setting *instance = &self->instances[i];
        ItemBuffer[i] = (PDH_RAW_COUNTER_ITEM_W){
            name, {.CStatus = PDH_CSTATUS_VALID_DATA, .FirstValue = instance->numbers[0]}};
        name += MultiByteToWideChar(CP_UTF8, 0, instance->text, -1, name, sizeof instance->text);
    }
    return ERROR_SUCCESS;
}

PDH_FUNCTION PdhCloseQuery(PDH_HQUERY hQuery)
{
    free(hQuery);
    return ERROR_SUCCESS;
}
