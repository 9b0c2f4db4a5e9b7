#include "core/runtime.h"

#include "core/overlap.h"
#include "core/parse.h"
#include "core/slice.h"
#include "core/text.h"

#include <stdlib.h>

static const struct {
    const char *name, *variable;
} vendors[] = {
    [ERG_NVIDIA] = {"nvidia", "CUDA_VISIBLE_DEVICES"},
    [ERG_AMD] = {"amd", "ROCR_VISIBLE_DEVICES"},
    [ERG_INTEL] = {"intel", "ZE_AFFINITY_MASK"},
};

/* Rows of the frame, in a runtime's order. A card with partitions comes once for each. */
typedef struct {
    const erg_value *gpus[ERG_MAX_GPUS];
    size_t count;
} devices;

static bool set_list(erg_device_list *list, const char *variable, const char *text)
{
    list->variable = text ? variable : NULL;
    list->is_too_long = text && strlen(text) > ERG_LONGEST_DEVICE_LIST;
    erg__copy_text(list->text, sizeof list->text, text ? text : "");
    return text != NULL;
}

static bool read_list(erg_device_list *list, const char *variable)
{
    return set_list(list, variable, getenv(variable));
}

void erg__runtime_lists_read(erg_runtime_lists *lists)
{
    const char *cuda = vendors[ERG_NVIDIA].variable;
    bool for_amd = read_list(&lists->hip, "HIP_VISIBLE_DEVICES");
    if (!for_amd)
        read_list(&lists->hip, cuda); /* as HIP does */
    for_amd = read_list(&lists->rocr, vendors[ERG_AMD].variable) || for_amd;
    bool for_intel = read_list(&lists->ze, vendors[ERG_INTEL].variable);
    lists->hinted = getenv(cuda) ? ERG_NVIDIA
                    : for_amd    ? ERG_AMD
                    : for_intel  ? ERG_INTEL
                                 : ERG_MAIN_VENDOR;
}

void erg__runtime_lists_replace(erg_runtime_lists *lists, const char *list)
{
    set_list(&lists->rocr, vendors[ERG_AMD].variable, list);
    set_list(&lists->ze, vendors[ERG_INTEL].variable, list);
    set_list(&lists->hip, NULL, NULL);
}

erg_vendor erg__vendor_named(const char *name)
{
    for (erg_vendor vendor = ERG_NVIDIA; vendor <= ERG_INTEL; vendor++)
        if (strcmp(name, vendors[vendor].name) == 0)
            return vendor;
    return ERG_MAIN_VENDOR;
}

erg_vendor erg__vendor_of(const erg_value *gpu)
{
    return erg__known(gpu[ERG_GPU_VENDOR]) ? erg__vendor_named(gpu[ERG_GPU_VENDOR].text)
                                           : ERG_NVIDIA;
}

const char *erg__vendor_variable(erg_vendor vendor)
{
    return vendors[vendor ? vendor : ERG_NVIDIA].variable;
}

void erg__runtime_fields(erg_fields *fields)
{
    erg__visible_fields(fields);
    erg__fields_add(fields, ERG_GPUS, ERG_GPU_RUNTIME_INDICES);
    erg__fields_add(fields, ERG_GPUS, ERG_GPU_POWER_INCLUDES);
    erg__fields_add(fields, ERG_GPUS, ERG_GPU_MEMORY_UNIFIED);
}

erg_vendor erg__main_vendor(const erg_frame *frame, const erg_runtime_lists *lists)
{
    erg_vendor best = ERG_NVIDIA;
    int best_rank = 0;
    for (size_t i = 0; i < erg__rows(frame, ERG_GPUS); i++) {
        const erg_value *gpu = erg__row(frame, ERG_GPUS, i);
        erg_vendor vendor = erg__vendor_of(gpu);
        erg_value unified = gpu[ERG_GPU_MEMORY_UNIFIED];
        bool is_card = !erg__includes_cpu(gpu) && !(erg__known(unified) && unified.integer);
        int rank = vendor == lists->hinted ? 4 : vendor == ERG_NVIDIA ? 3 : 1 + is_card;
        if (vendor && rank > best_rank) {
            best = vendor;
            best_rank = rank;
        }
    }
    return lists->vendor ? lists->vendor : best;
}

static void list_devices(const erg_frame *frame, erg_vendor vendor, devices *into)
{
    *into = (devices){0};
    for (size_t i = 0; i < erg__rows(frame, ERG_GPUS); i++) {
        const erg_value *gpu = erg__row(frame, ERG_GPUS, i);
        if (erg__vendor_of(gpu) != vendor || !erg__known(gpu[ERG_GPU_RUNTIME_INDICES]))
            continue;
        const char *at = gpu[ERG_GPU_RUNTIME_INDICES].text;
        for (uint64_t index; erg__scan_unsigned(&at, &index) && index < ERG_MAX_GPUS;
             at += *at == ';') {
            into->gpus[index] = gpu;
            into->count = index >= into->count ? (size_t)index + 1 : into->count;
        }
    }
}

/* The place of the one device that an index or the start of a UUID names; else their number. Level
 * Zero's "1.0" is a part of device 1. */
static size_t place_of(const devices *among, erg_slice entry)
{
    size_t place = among->count;
    uint64_t index;
    if (!erg__slice_skip(&(erg_slice){entry.text, entry.length}, "GPU-"))
        return entry.length > 0 && erg__scan_unsigned(&entry.text, &index) && index < place
                   ? (size_t)index
                   : place;
    for (size_t i = 0; i < among->count; i++) {
        const erg_value *gpu = among->gpus[i];
        bool fits =
            gpu && erg__known(gpu[ERG_GPU_UUID]) && strlen(gpu[ERG_GPU_UUID].text) >= entry.length;
        for (size_t at = 0; fits && at < entry.length; at++)
            fits = (gpu[ERG_GPU_UUID].text[at] | 0x20) == (entry.text[at] | 0x20);
        if (fits && place < among->count && among->gpus[place] != gpu)
            return among->count;
        place = fits && place == among->count ? i : place;
    }
    return place;
}

/* ROCm takes them in the list's order, and stops at an entry that names none. */
static void pick(devices *from, const erg_device_list *list, bool is_mask, erg_visible *visible)
{
    if (!list->variable || (is_mask && !list->text[0]) || visible->end == ERG_LIST_TOO_LONG)
        return;
    visible->variable = list->variable;
    if (list->is_too_long) {
        visible->end = ERG_LIST_TOO_LONG;
        from->count = 0;
        return;
    }
    devices picked = {0};
    bool taken[ERG_MAX_GPUS] = {0};
    for (erg_slice rest = erg__slice(list->text); rest.length > 0;) {
        erg_slice entry = erg__slice_next(&rest, ',');
        while (erg__slice_skip(&entry, " ") || erg__slice_trim(&entry, " "))
            continue;
        size_t place = place_of(from, entry);
        if (place == from->count && !is_mask) {
            visible->end = ERG_LIST_INVALID;
            visible->entry = entry.text;
            visible->entry_length = entry.length;
            break;
        }
        if (place < from->count && !taken[place]) {
            taken[place] = true;
            picked.gpus[picked.count++] = from->gpus[place];
        }
    }
    for (size_t place = 0, at = 0; is_mask && place < from->count; place++)
        if (taken[place])
            picked.gpus[at++] = from->gpus[place];
    *from = picked;
}

void erg__runtime_visible(const erg_frame *frame, const char *cuda_devices, const char *cuda_order,
                          const erg_runtime_lists *lists, erg_visible *visible)
{
    erg_vendor vendor = erg__main_vendor(frame, lists);
    if (vendor == ERG_NVIDIA) {
        erg__visible(frame, cuda_devices, cuda_order, visible);
        return;
    }
    devices seen;
    list_devices(frame, vendor, &seen);
    *visible = (erg_visible){.runtime = vendor == ERG_AMD ? "ROCm" : "Level Zero"};
    pick(&seen, vendor == ERG_AMD ? &lists->rocr : &lists->ze, vendor == ERG_INTEL, visible);
    if (vendor == ERG_AMD)
        pick(&seen, &lists->hip, false, visible);
    /* After a device that is in no frame, the numbers would be wrong. */
    for (size_t i = 0; i < seen.count && seen.gpus[i]; i++)
        visible->devices[visible->count++] =
            (erg_cuda_device){(int)seen.gpus[i][ERG_GPU_INDEX].integer, -1};
}
