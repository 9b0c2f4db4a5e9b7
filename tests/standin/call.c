#include "call.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "os.h"

enum {
    POLL_US = 2000,
    TALLIES = 128,
    LIMIT_CHANGES = 4096,
    HANDLES_PER_GPU = 1 + MAX_GPU_INSTANCES * MAX_COMPUTE_INSTANCES,
};

/* The file shared with tests/harness/standin.py, which knows this layout. */
typedef struct {
    _Atomic uint32_t generation; /* odd while the scenario is being replaced */
    struct {
        _Atomic uint32_t hash;
        char function[60];
        _Atomic uint32_t calls[1 + MAX_GPUS]; /* first those on no GPU */
    } tallies[TALLIES];
    _Atomic uint32_t limit_count;
    limit_change limits[LIMIT_CHANGES];
} board;

/* A handle is an address in here. It names a MIG device by its ids, so repartitioning voids it. */
static char handles[MAX_GPUS * HANDLES_PER_GPU];

static scenario current;
static board *shared;
static uint32_t loaded_generation;
static int users, lock_holders;

nvmlDevice_t handle_of(int gpu, int instance)
{
    return (nvmlDevice_t)&handles[gpu * HANDLES_PER_GPU + instance + 1];
}

int instance_number(setting gpu_instance, setting compute_instance)
{
    return (int)(gpu_instance.number * MAX_COMPUTE_INSTANCES + compute_instance.number);
}

static void load(void)
{
    const char *path = getenv("NVML_STANDIN_SCENARIO");
    if (!path)
        scenario_reject("variable not set", "NVML_STANDIN_SCENARIO");
    scenario_load(&current, path);
}

static void start(void)
{
    const char *path = getenv("NVML_STANDIN_BOARD");
    if (path) {
        shared = os_map(path, sizeof *shared);
        if (!shared)
            scenario_reject("cannot map the board", path);
        loaded_generation = shared->generation;
    }
    load();
}

void standinReload(void)
{
    os_lock();
    if (current.text)
        load();
    os_unlock();
}

const limit_change *call_limit_changes(size_t *count)
{
    *count = shared ? shared->limit_count : 0;
    return shared ? shared->limits : NULL;
}

void call_change_limit(call *c, unsigned limit_mw)
{
    if (!shared)
        call_fail(c, NVML_ERROR_NO_PERMISSION);
    if (!shared || c->status != NVML_SUCCESS)
        return;
    uint32_t place = shared->limit_count++;
    if (place >= LIMIT_CHANGES)
        scenario_reject("too many changes", "of power limits");
    shared->limits[place].gpu = (uint32_t)c->gpu;
    shared->limits[place].limit_mw = limit_mw;
    shared->limits[place].at_us = os_monotonic_us();
}

bool call_is_watched(const call *c)
{
    return shared && !c->system[SYSTEM_FROZEN].number;
}

static const setting *find_device(const call *c)
{
    if (c->instance == WHOLE_GPU)
        return scenario_record(&current, KIND_GPU, (size_t)c->gpu);
    const setting *parent = scenario_record(&current, KIND_GPU, (size_t)c->gpu);
    for (size_t i = 0; parent[DEVICE_MIG_MODE].number && i < current.counts[KIND_MIG]; i++) {
        const setting *mig = scenario_record(&current, KIND_MIG, i);
        if (mig[DEVICE_PARENT].number == (uint64_t)c->gpu &&
            instance_number(mig[DEVICE_GPU_INSTANCE], mig[DEVICE_COMPUTE_INSTANCE]) == c->instance)
            return mig;
    }
    return NULL;
}

/* The clock is read before the generation, and the harness does the reverse. So no call applies an
 * old rate to a time after its change, which could make a counter fall back. */
static void refresh(call *c)
{
    c->now_us = os_monotonic_us();
    if (shared && shared->generation != loaded_generation) {
        for (int i = 0; i < 5000 && (loaded_generation = shared->generation) % 2; i++)
            os_sleep_us(POLL_US);
        load();
    }
    c->system = scenario_record(&current, KIND_SYSTEM, 0);
    c->device = find_device(c);
    if (!c->device || c->gpu >= (int)current.counts[KIND_GPU]) {
        c->device = scenario_record(&current, KIND_GPU, SIZE_MAX);
        call_fail(c, NVML_ERROR_INVALID_ARGUMENT);
    }
}

void call_pause(call *c, uint64_t duration_us)
{
    os_unlock();
    os_sleep_us(duration_us);
    os_lock();
    refresh(c);
}

/* Several clients may share the board, so a function claims its place without the lock's help. */
static void count(const char *function, int gpu)
{
    uint32_t hash = 2166136261U;
    for (const char *letter = function; *letter; letter++)
        hash = (hash ^ (unsigned char)*letter) * 16777619U;
    for (uint32_t i = hash % TALLIES;; i = (i + 1) % TALLIES) {
        uint32_t owner = 0;
        if (atomic_compare_exchange_strong(&shared->tallies[i].hash, &owner, hash))
            strncpy(shared->tallies[i].function, function, sizeof shared->tallies[i].function - 1);
        else if (owner != hash)
            continue;
        shared->tallies[i].calls[gpu + 1]++;
        return;
    }
}

/* A pattern is part of a name; a final $ ties it to the end. */
static bool matches(const char *function, const char *pattern)
{
    size_t length = strlen(pattern), whole = strlen(function);
    if (length == 0 || pattern[--length] != '$')
        return strstr(function, pattern) != NULL;
    return length <= whole && strncmp(function + whole - length, pattern, length) == 0;
}

static bool applies(const setting *fault, const call *c, const char *function)
{
    if (fault[FAULT_GPU].given && fault[FAULT_GPU].number != (uint64_t)c->gpu)
        return false;
    if (fault[FAULT_PARENT_ONLY].number &&
        (c->instance != WHOLE_GPU || !c->device[DEVICE_MIG_MODE].number))
        return false;
    return !fault[FAULT_FUNCTION].given || matches(function, fault[FAULT_FUNCTION].text);
}

/* Fills `effects` from the faults that apply; of two with the same key, the later wins. */
static void gather_faults(const call *c, const char *function, uint64_t *effects)
{
    memset(effects, 0, FAULT_KEY_COUNT * sizeof *effects);
    for (size_t i = 0; i < current.counts[KIND_FAULT]; i++) {
        const setting *fault = scenario_record(&current, KIND_FAULT, i);
        if (!applies(fault, c, function))
            continue;
        for (int key = FAULT_ERROR; key < FAULT_KEY_COUNT; key++)
            effects[key] = number_or(fault[key], effects[key]);
    }
}

static void apply_faults(call *c, const char *function)
{
    uint64_t effects[FAULT_KEY_COUNT];
    while (lock_holders > 0)
        call_pause(c, POLL_US);
    gather_faults(c, function, effects);

    int holds_lock = effects[FAULT_HOLDS_LOCK] != 0;
    lock_holders += holds_lock;
    if (effects[FAULT_DELAY_US])
        call_pause(c, effects[FAULT_DELAY_US]);
    while (effects[FAULT_HANG]) {
        call_pause(c, POLL_US);
        gather_faults(c, function, effects);
    }
    lock_holders -= holds_lock;

    call_fail(c, (nvmlReturn_t)effects[FAULT_ERROR]);
    c->all_ones = effects[FAULT_ALL_ONES] != 0;
    c->unterminated = effects[FAULT_UNTERMINATED] != 0;
    c->overcount = (unsigned)effects[FAULT_OVERCOUNT];
    c->grow = (unsigned)effects[FAULT_GROW];
}

static call enter(const char *function, int gpu, int instance, bool needs_init)
{
    call c = {.scenario = &current, .gpu = gpu, .instance = instance};
    os_lock();
    if (!current.text)
        start();
    else if (!shared && !needs_init && users == 0)
        load();
    if (needs_init && users == 0)
        call_fail(&c, NVML_ERROR_UNINITIALIZED);
    if (shared)
        count(function, gpu);
    refresh(&c);
    apply_faults(&c, function);
    return c;
}

call call_begin(const char *function)
{
    return enter(function, NO_GPU, WHOLE_GPU, true);
}

static call enter_with_bad_device(const char *function)
{
    call c = call_begin(function);
    call_fail(&c, NVML_ERROR_INVALID_ARGUMENT);
    return c;
}

call call_begin_on(const char *function, nvmlDevice_t handle)
{
    uintptr_t offset = (uintptr_t)handle - (uintptr_t)handles;
    if (offset >= sizeof handles)
        return enter_with_bad_device(function);
    return enter(function, (int)offset / HANDLES_PER_GPU, (int)offset % HANDLES_PER_GPU - 1, true);
}

call call_begin_on_index(const char *function, unsigned gpu)
{
    if (gpu >= MAX_GPUS)
        return enter_with_bad_device(function);
    return enter(function, (int)gpu, WHOLE_GPU, true);
}

nvmlReturn_t call_end(call *c)
{
    os_unlock();
    return c->status;
}

nvmlReturn_t call_change_users(const char *function, int change)
{
    call c = enter(function, NO_GPU, WHOLE_GPU, change < 0);
    if (c.status == NVML_SUCCESS)
        users += change;
    return call_end(&c);
}

void call_fail(call *c, nvmlReturn_t status)
{
    if (c->status == NVML_SUCCESS)
        c->status = status;
}

uint64_t call_require(call *c, setting value)
{
    if (!value.given)
        call_fail(c, value.error ? (nvmlReturn_t)value.error : NVML_ERROR_NOT_SUPPORTED);
    return value.number;
}

uint64_t call_number(call *c, int device_key)
{
    return call_require(c, c->device[device_key]);
}

uint64_t call_drift(const call *c, uint64_t value, uint64_t salt)
{
    if (!c->system[SYSTEM_DRIFT].number)
        return value;
    return value - value * ((c->now_us / 1000000 * 7 + salt * 3) % 16) / 64;
}

uint64_t call_figure(const call *c, uint64_t value)
{
    return c->all_ones ? UINT64_MAX : value;
}

void put_bytes(call *c, void *out, const void *bytes, size_t size)
{
    if (!out)
        call_fail(c, NVML_ERROR_INVALID_ARGUMENT);
    else if (c->status == NVML_SUCCESS)
        memcpy(out, bytes, size);
}

void put_u32(call *c, void *out, uint64_t value)
{
    put_bytes(c, out, &(uint32_t){(uint32_t)call_figure(c, value)}, sizeof(uint32_t));
}

void put_u64(call *c, void *out, uint64_t value)
{
    put_bytes(c, out, &(uint64_t){call_figure(c, value)}, sizeof(uint64_t));
}

void put_text(call *c, char *out, unsigned size, setting text)
{
    call_require(c, text);
    if (c->status != NVML_SUCCESS)
        return;
    size_t length = strlen(text.text);
    if (!c->unterminated) {
        if (length >= size)
            call_fail(c, NVML_ERROR_INSUFFICIENT_SIZE);
        put_bytes(c, out, text.text, length + 1);
        return;
    }
    for (size_t i = 0; i < size && c->status == NVML_SUCCESS; i++)
        put_bytes(c, out + i, i < length ? text.text + i : "x", 1);
}

void put_handle(call *c, nvmlDevice_t *out, int gpu, int instance)
{
    if (c->status == NVML_SUCCESS)
        put_bytes(c, out, &(nvmlDevice_t){handle_of(gpu, instance)}, sizeof(nvmlDevice_t));
}
