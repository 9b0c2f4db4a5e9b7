#include "core/visible.h"

#include "core/parse.h"

#include <stdio.h>
#include <string.h>

/* From this driver on, a program sees one compute instance of each GPU instance, and whole GPUs
 * beside them. Before it, one MIG device hides everything else. */
enum { FIRST_DRIVER_WITH_MANY_MIG = 570 };

typedef struct {
    const erg_frame *frame;
    const erg_value *gpus[ERG_MAX_GPUS]; /* NVIDIA's, in bus order */
    size_t gpu_count;
} erg_cuda_machine;

typedef struct {
    const char *text;
    size_t length;
} erg_entry;

/* What an entry names: how many devices it fits, and one of them. */
typedef struct {
    size_t count;
    const erg_value *gpu, *instance;
} erg_match;

void erg__visible_fields(erg_fields *fields)
{
    static const int of_gpus[] = {ERG_GPU_INDEX, ERG_GPU_UUID,           ERG_GPU_VENDOR,
                                  ERG_GPU_NAME,  ERG_GPU_DRIVER_VERSION, ERG_GPU_MIG_MODE};
    static const int of_instances[] = {ERG_INSTANCE_GPU, ERG_INSTANCE_INDEX, ERG_INSTANCE_UUID,
                                       ERG_INSTANCE_GI, ERG_INSTANCE_CI};
    for (size_t i = 0; i < ERG_LENGTH(of_gpus); i++)
        erg__fields_add(fields, ERG_GPUS, of_gpus[i]);
    for (size_t i = 0; i < ERG_LENGTH(of_instances); i++)
        erg__fields_add(fields, ERG_INSTANCES, of_instances[i]);
}

static void list_gpus(const erg_frame *frame, erg_cuda_machine *machine)
{
    machine->frame = frame;
    machine->gpu_count = 0;
    for (size_t i = 0; i < erg__rows(frame, ERG_GPUS) && i < ERG_MAX_GPUS; i++) {
        const erg_value *gpu = erg__row(frame, ERG_GPUS, i);
        if (!erg__known(gpu[ERG_GPU_VENDOR]) || strcmp(gpu[ERG_GPU_VENDOR].text, "nvidia") == 0)
            machine->gpus[machine->gpu_count++] = gpu;
    }
}

static bool is_number(erg_value value, uint64_t number)
{
    return erg__known(value) && (uint64_t)value.integer == number;
}

static bool begins(erg_entry entry, const char *prefix)
{
    return entry.length >= strlen(prefix) && memcmp(entry.text, prefix, strlen(prefix)) == 0;
}

static bool abbreviates(erg_entry entry, erg_value uuid)
{
    return erg__known(uuid) && strncmp(uuid.text, entry.text, entry.length) == 0;
}

/* The GPU's next MIG device from row *at on, or NULL. */
static const erg_value *next_instance(const erg_frame *frame, const erg_value *gpu, size_t *at)
{
    while (*at < erg__rows(frame, ERG_INSTANCES)) {
        const erg_value *instance = erg__row(frame, ERG_INSTANCES, (*at)++);
        if (instance[ERG_INSTANCE_GPU].integer == gpu[ERG_GPU_INDEX].integer)
            return instance;
    }
    return NULL;
}

/* Whatever follows the digits is ignored. */
static erg_match match_index(const erg_cuda_machine *machine, erg_entry entry)
{
    const char *digits = entry.text + begins(entry, "+");
    uint64_t index;
    if (!erg__scan_unsigned(&digits, &index) || index >= machine->gpu_count)
        return (erg_match){0};
    return (erg_match){1, machine->gpus[index], NULL};
}

static erg_match match_gpu_uuid(const erg_cuda_machine *machine, erg_entry entry)
{
    erg_match match = {0};
    for (size_t i = 0; i < machine->gpu_count; i++)
        if (abbreviates(entry, machine->gpus[i][ERG_GPU_UUID]))
            match = (erg_match){match.count + 1, machine->gpus[i], NULL};
    return match;
}

static erg_match match_mig_uuid(const erg_cuda_machine *machine, erg_entry entry)
{
    erg_match match = {0};
    for (size_t i = 0; i < machine->gpu_count; i++) {
        const erg_value *instance;
        for (size_t at = 0; (instance = next_instance(machine->frame, machine->gpus[i], &at));)
            if (abbreviates(entry, instance[ERG_INSTANCE_UUID]))
                match = (erg_match){match.count + 1, machine->gpus[i], instance};
    }
    return match;
}

/* MIG-GPU-UUID/gi/ci, the spelling of drivers before 470. */
static erg_match match_mig_path(const erg_cuda_machine *machine, erg_entry entry)
{
    const char *uuid = entry.text + strlen("MIG-"), *at = memchr(entry.text, '/', entry.length);
    if (!at)
        return (erg_match){0};
    erg_match match = match_gpu_uuid(machine, (erg_entry){uuid, (size_t)(at++ - uuid)});
    uint64_t gi, ci;
    if (match.count != 1 || !erg__scan_unsigned(&at, &gi) || *at++ != '/' ||
        !erg__scan_unsigned(&at, &ci))
        return (erg_match){0};
    for (size_t row = 0; (match.instance = next_instance(machine->frame, match.gpu, &row));)
        if (is_number(match.instance[ERG_INSTANCE_GI], gi) &&
            is_number(match.instance[ERG_INSTANCE_CI], ci))
            return match;
    return (erg_match){0};
}

static bool is_name(erg_entry entry)
{
    return begins(entry, "GPU-") || begins(entry, "MIG-");
}

static erg_match match_entry(const erg_cuda_machine *machine, erg_entry entry)
{
    if (begins(entry, "MIG-GPU-"))
        return match_mig_path(machine, entry);
    if (begins(entry, "MIG-"))
        return match_mig_uuid(machine, entry);
    return is_name(entry) ? match_gpu_uuid(machine, entry) : match_index(machine, entry);
}

static bool is_divided(const erg_value *gpu)
{
    return is_number(gpu[ERG_GPU_MIG_MODE], 1);
}

/* Whether the GPU could have a MIG device whose UUID we do not know. */
static bool hides_instances(const erg_frame *frame, const erg_value *gpu)
{
    erg_status mode = gpu[ERG_GPU_MIG_MODE].status;
    size_t at = 0, found = 0;
    for (const erg_value *instance; (instance = next_instance(frame, gpu, &at)); found++)
        if (!erg__known(instance[ERG_INSTANCE_UUID]))
            return true;
    if (erg__is_reason(mode))
        return mode != ERG_UNSUPPORTED;
    return is_divided(gpu) && found == 0 && !erg__known(gpu[ERG_GPU_PROCESS_COUNT]);
}

/* Marks the GPUs that a name without a match could belong to, and says whether there are any. */
static bool suspect(const erg_cuda_machine *machine, erg_entry entry, erg_visible *visible)
{
    bool any = false;
    for (size_t i = 0; i < machine->gpu_count && is_name(entry); i++) {
        const erg_value *gpu = machine->gpus[i];
        if (begins(entry, "MIG-") ? hides_instances(machine->frame, gpu)
                                  : !erg__known(gpu[ERG_GPU_UUID]))
            any = visible->unidentified[gpu[ERG_GPU_INDEX].integer % ERG_MAX_GPUS] = true;
    }
    return any;
}

static erg_entry trim(const char *text, size_t length)
{
    static const char blanks[] = " \t\r\n";
    for (; length > 0 && strchr(blanks, *text); length--)
        text++;
    while (length > 0 && strchr(blanks, text[length - 1]))
        length--;
    return (erg_entry){text, length};
}

static size_t end_list(erg_visible *visible, erg_list_end end, erg_entry entry, size_t count)
{
    visible->end = end;
    visible->entry = entry.text;
    visible->entry_length = entry.length;
    return count;
}

/* Fills `named` with what the entries name, and returns their number. */
static size_t read_list(const erg_cuda_machine *machine, const char *list, erg_match *named,
                        erg_visible *visible)
{
    size_t count = 0;
    bool by_name = is_name(trim(list, strcspn(list, ",")));
    while (*list && count < ERG_MAX_GPUS) {
        size_t length = strcspn(list, ",");
        erg_entry entry = trim(list, length);
        list += length + (list[length] == ',');
        if (is_name(entry) != by_name)
            return end_list(visible, ERG_LIST_INVALID, entry, count);
        erg_match match = match_entry(machine, entry);
        if (match.count == 0 && suspect(machine, entry, visible)) {
            visible->incomplete = true;
            continue;
        }
        if (match.count != 1)
            return end_list(visible, ERG_LIST_INVALID, entry, count);
        for (size_t i = 0; i < count; i++)
            if (named[i].gpu == match.gpu && named[i].instance == match.instance)
                return end_list(visible, ERG_LIST_DUPLICATE, entry, 0);
        named[count++] = match;
    }
    return count;
}

static bool share_gpu_instance(erg_match a, erg_match b)
{
    return a.gpu == b.gpu && a.instance && b.instance && erg__known(a.instance[ERG_INSTANCE_GI]) &&
           is_number(b.instance[ERG_INSTANCE_GI], (uint64_t)a.instance[ERG_INSTANCE_GI].integer);
}

static size_t add_device(erg_match *devices, size_t count, erg_match device)
{
    for (size_t i = 0; i < count; i++)
        if (share_gpu_instance(devices[i], device))
            return count;
    if (count < ERG_MAX_GPUS)
        devices[count++] = device;
    return count;
}

/* A divided GPU stands for its MIG devices, and for nothing if it has none. */
static size_t expand(const erg_frame *frame, const erg_match *named, size_t named_count,
                     erg_match *devices)
{
    size_t count = 0;
    for (size_t i = 0; i < named_count; i++) {
        erg_match device = named[i];
        if (device.instance || !is_divided(device.gpu) || hides_instances(frame, device.gpu)) {
            count = add_device(devices, count, device);
            continue;
        }
        for (size_t at = 0; (device.instance = next_instance(frame, device.gpu, &at));)
            count = add_device(devices, count, device);
    }
    return count;
}

static bool hides_the_rest(erg_match device)
{
    erg_value version = device.gpu[ERG_GPU_DRIVER_VERSION];
    uint64_t major;
    return device.instance && erg__known(version) && erg__scan_unsigned(&version.text, &major) &&
           major < FIRST_DRIVER_WITH_MANY_MIG;
}

static bool models_differ(const erg_cuda_machine *machine)
{
    const char *seen = NULL;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        erg_value name = machine->gpus[i][ERG_GPU_NAME];
        if (!erg__known(name))
            continue;
        if (seen && strcmp(seen, name.text) != 0)
            return true;
        seen = name.text;
    }
    return false;
}

static erg_cuda_device as_device(erg_match match)
{
    return (erg_cuda_device){
        .gpu = (int)match.gpu[ERG_GPU_INDEX].integer,
        .instance = match.instance ? (int)match.instance[ERG_INSTANCE_INDEX].integer : -1,
    };
}

void erg__visible(const erg_frame *frame, const char *list, const char *order, erg_visible *visible)
{
    erg_cuda_machine machine;
    erg_match named[ERG_MAX_GPUS], devices[ERG_MAX_GPUS];
    list_gpus(frame, &machine);
    *visible = (erg_visible){0};

    size_t count = list ? read_list(&machine, list, named, visible) : machine.gpu_count;
    for (size_t i = 0; !list && i < count; i++)
        named[i] = (erg_match){1, machine.gpus[i], NULL};
    visible->order_guessed = count > 0 && !(list && is_name(trim(list, strlen(list)))) &&
                             !(order && strcmp(order, "PCI_BUS_ID") == 0) &&
                             models_differ(&machine);

    count = expand(frame, named, count, devices);
    for (size_t i = 0; i < count; i++) {
        if (hides_the_rest(devices[i])) {
            visible->devices[0] = as_device(devices[i]);
            visible->count = 1;
            return;
        }
        visible->devices[visible->count++] = as_device(devices[i]);
    }
}

bool erg__visible_explain(const erg_visible *visible, char *into, size_t size)
{
    int length = visible->entry_length < 80 ? (int)visible->entry_length : 80;
    if (visible->end == ERG_LIST_TOO_LONG)
        snprintf(into, size, "%s has over %d bytes, so no GPU is taken as visible.",
                 visible->variable, ERG_LONGEST_DEVICE_LIST);
    else if (visible->runtime && visible->end == ERG_LIST_INVALID)
        snprintf(into, size,
                 "%s stops reading its list of devices at '%.*s': it names no single one.",
                 visible->runtime, length, visible->entry);
    else if (visible->runtime && visible->count == 0)
        snprintf(into, size, "%s leaves no GPU visible.",
                 visible->variable ? visible->variable : visible->runtime);
    else if (visible->end == ERG_LIST_INVALID)
        snprintf(into, size,
                 "CUDA stops reading CUDA_VISIBLE_DEVICES at '%.*s': it names no single "
                 "device, or mixes indices with UUIDs.",
                 length, visible->entry);
    else if (visible->end == ERG_LIST_DUPLICATE)
        snprintf(into, size, "CUDA_VISIBLE_DEVICES names '%.*s' twice, so CUDA sees no GPU.",
                 length, visible->entry);
    else if (visible->count == 0 && !visible->incomplete)
        snprintf(into, size, "CUDA_VISIBLE_DEVICES leaves no GPU visible.");
    else
        return false;
    return true;
}

const char erg__visible_order_warning[] =
    "These GPUs are of different models, so CUDA may number them otherwise. Set "
    "CUDA_DEVICE_ORDER=PCI_BUS_ID, or name them by UUID.";
