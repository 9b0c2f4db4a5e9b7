/* The processes on a GPU: three lists, in records of three sizes, made into one. */
#include "core/text.h"
#include "sources/nvml/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_RECORDS = 128, MAX_RECORDS = 1 << 17, MAX_TRIES = 8 };

_Static_assert(sizeof(nv_process) == sizeof(nv_process_use), "both share the scratch memory");

erg_status erg__nvml_ask_list(nv_device *device, nv_call *call, unsigned *count)
{
    size_t needed = FIRST_RECORDS;
    for (int try = 0; try < MAX_TRIES && needed / 2 <= MAX_RECORDS; try++) {
        if (!erg__reserve(&device->scratch, &device->scratch_records, needed, sizeof(nv_process))) {
            device->last_code = NV_MEMORY;
            return ERG_FAILED;
        }
        *count = (unsigned)device->scratch_records;
        bool records_first = call->function == NV_CALL_PROCESS_USE;
        call->p = records_first ? device->scratch : (void *)count;
        call->q = records_first ? (void *)count : device->scratch;
        erg_status status = erg__nvml_ask(device, call);
        if (status == ERG_OK && (*count > device->scratch_records || *count > MAX_RECORDS))
            return ERG_FAILED;
        if (status == ERG_OK || device->last_code != NV_INSUFFICIENT_SIZE)
            return status;
        /* With room to spare, as the list may grow again before the next call. */
        needed = 2 * (*count > device->scratch_records ? *count : device->scratch_records);
    }
    return ERG_FAILED;
}

static size_t record_bytes(const nv_library *library, nv_function newest, nv_function answered)
{
    const size_t by_age[] = {library->v3_process_bytes, offsetof(nv_process, protected_bytes),
                             offsetof(nv_process, gpu_instance)};
    return by_age[answered - newest];
}

/* Only under WSL is the name the driver's own; elsewhere it comes from whichever of our processes
 * has that number. It is kept by PID and set by the last list, so it is asked right after each. */
static erg_claim claim_of(nv_device *device, uint32_t pid)
{
    erg_claim claim = {.pid = pid, .space = device->habits.pid_space};
    char path[512] = "";
    nv_call call = {NV_CALL_PROCESS_NAME, .u = pid, .p = path, .v = sizeof path};
    if (claim.space != ERG_PIDS_MIXED ||
        erg__nvml_call(&device->driver->library, &call) != NV_SUCCESS ||
        !memchr(path, '\0', sizeof path))
        return claim;
    const char *slash = strrchr(path, '/');
    /* To the last byte, as its length says whether it was cut. */
    snprintf(claim.name, sizeof claim.name, "%.*s", (int)sizeof claim.name - 1,
             slash ? slash + 1 : path);
    return claim;
}

static erg_status add_list(nv_device *device, int list, void *handle, int instance,
                           erg_gpu_sample *into)
{
    static const nv_function newest[] = {NV_CALL_COMPUTE_V3, NV_CALL_GRAPHICS_V3, NV_CALL_MPS_V3};
    static const unsigned kinds[] = {ERG_KIND_COMPUTE, ERG_KIND_GRAPHICS, ERG_KIND_MPS};
    nv_call call = {newest[list], .h = handle};
    unsigned count;
    erg_status status = erg__nvml_ask_list(device, &call, &count);
    if (status != ERG_OK)
        return status;
    if (!ERG_RESERVE(into->clients, into->client_capacity, into->client_count + count))
        return ERG_FAILED;

    size_t stride = record_bytes(&device->driver->library, newest[list], call.function);
    erg_value total = into->values[ERG_GPU_MEMORY_TOTAL];
    uint64_t largest = erg__known(total) ? (uint64_t)total.integer : UINT64_C(1) << 50;
    for (size_t i = 0; i < count; i++) {
        nv_process record;
        memcpy(&record, (char *)device->scratch + i * stride, offsetof(nv_process, gpu_instance));
        if (record.pid > INT32_MAX) {
            status = ERG_FAILED;
            continue;
        }
        into->clients[into->client_count++] = (erg_client){
            .claim = claim_of(device, record.pid),
            .kinds = kinds[list],
            .instance = instance,
            .memory_bytes = erg__nvml_checked(ERG_OK, record.memory_bytes, UINT64_MAX, largest),
        };
    }
    return status;
}

/* Whether a list that the driver does not offer could hold anybody. */
static bool could_hold_anybody(int list, const nv_device *device, const erg_gpu_sample *sample)
{
    erg_value model = sample->values[ERG_GPU_DRIVER_MODEL];
    bool compute_only = device->mig_on || (erg__known(model) && strcmp(model.text, "wddm") != 0);
    return list == NV_LIST_COMPUTE || (list == NV_LIST_GRAPHICS && !compute_only);
}

erg_status erg__nvml_list_clients(nv_device *device, void *handle, int instance,
                                  erg_gpu_sample *into)
{
    erg_status whole = ERG_OK;
    for (int list = 0; list < NV_LIST_COUNT; list++) {
        /* One MIG device's refusal says nothing about the next, so only whole GPUs back off. */
        nv_attempt own = {0}, *attempt = handle ? &own : &device->attempts[list];
        if (erg__nvml_due(device, attempt))
            erg__nvml_record(device, attempt, add_list(device, list, handle, instance, into));
        /* There is no MPS under WSL, whatever its driver answers. */
        if (list == NV_LIST_MPS && device->habits.pid_space == ERG_PIDS_MIXED &&
            attempt->status == ERG_FAILED)
            attempt->status = ERG_UNSUPPORTED;
        bool harmless =
            attempt->status == ERG_UNSUPPORTED && !could_hold_anybody(list, device, into);
        if (whole == ERG_OK && !harmless)
            whole = attempt->status;
    }
    return whole;
}

static int64_t memory_or_least(const erg_client *client)
{
    return erg__known(client->memory_bytes) ? client->memory_bytes.integer : -1;
}

static int by_identity(const void *left, const void *right)
{
    const erg_client *a = left, *b = right;
    int by_claim = erg__claim_order(&a->claim, &b->claim);
    if (by_claim)
        return by_claim;
    if (a->instance != b->instance)
        return a->instance - b->instance;
    if (memory_or_least(a) != memory_or_least(b))
        return memory_or_least(a) > memory_or_least(b) ? -1 : 1;
    return (int)a->kinds - (int)b->kinds;
}

void erg__nvml_merge_clients(erg_gpu_sample *sample)
{
    erg_client *clients = sample->clients;
    if (sample->client_count > 1)
        qsort(clients, sample->client_count, sizeof *clients, by_identity);

    /* Each list gives the process's whole memory, so the largest figure stands, not the sum. */
    size_t kept = 0, group = 0;
    for (size_t i = 0; i < sample->client_count; i++) {
        if (kept > 0 && (erg__claim_order(&clients[group].claim, &clients[i].claim) != 0 ||
                         clients[group].instance != clients[i].instance))
            group = kept;
        /* Where a number does not name one process, twice in one list means two processes. */
        bool may_repeat = clients[i].claim.space == ERG_PIDS_MIXED || clients[i].claim.pid == 0;
        size_t same = group;
        while (same < kept && may_repeat && (clients[same].kinds & clients[i].kinds))
            same++;
        if (same < kept) {
            clients[same].kinds |= clients[i].kinds;
        } else {
            clients[kept] = clients[i];
            clients[kept].claim.twin = (uint16_t)(kept - group);
            kept++;
        }
    }
    sample->client_count = kept;
}
