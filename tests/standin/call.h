/* What every exported function does around its own work: lock, count, reload, apply faults.
 *
 * The first error sticks to the call, and later reads and writes do nothing, so a function is a
 * plain sequence from call_begin_* to call_end. */
#ifndef STANDIN_CALL_H
#define STANDIN_CALL_H

#include <stdbool.h>

#include "api.h"
#include "scenario.h"

enum { NO_GPU = -1, WHOLE_GPU = -1 };

typedef struct {
    nvmlReturn_t status;
    const scenario *scenario;
    const setting *system;
    const setting *device; /* the GPU or MIG device; blank if the call has none */
    int gpu;               /* its index, or NO_GPU */
    int instance;          /* instance_number() of a MIG device, or WHOLE_GPU */
    uint64_t now_us;
    bool all_ones, unterminated;
    unsigned overcount, grow;
} call;

call call_begin(const char *function);
call call_begin_on(const char *function, nvmlDevice_t handle);
call call_begin_on_index(const char *function, unsigned gpu);
nvmlReturn_t call_end(call *c);

/* The whole of nvmlInit (+1) or nvmlShutdown (-1). */
nvmlReturn_t call_change_users(const char *function, int change);

/* Sleeps without the lock. Records fetched before it are void after it. */
void call_pause(call *c, uint64_t duration_us);

/* Whether the scenario can change while the client makes no call. */
bool call_is_watched(const call *c);

/* A power limit that some client has set. It counts once `at_us` is not 0. */
typedef struct {
    _Atomic uint64_t at_us;
    uint32_t gpu, limit_mw;
} limit_change;

const limit_change *call_limit_changes(size_t *count);
void call_change_limit(call *c, unsigned limit_mw);

/* limits.c: what is left of a draw under the limit set, and the energy that this has spared. */
uint64_t limited_mw(const call *c, uint64_t demand_mw);
uint64_t spared_mj(const call *c, uint64_t until_us);

void call_fail(call *c, nvmlReturn_t status);

/* A setting that was left out fails the call with NOT_SUPPORTED. */
uint64_t call_require(call *c, setting value);
uint64_t call_number(call *c, int device_key);

/* With the scenario's `drift`, up to a quarter less, by an amount that changes every second. */
uint64_t call_drift(const call *c, uint64_t value, uint64_t salt);

/* The value as the caller gets it, which differs under the all-ones fault. */
uint64_t call_figure(const call *c, uint64_t value);

void put_bytes(call *c, void *out, const void *bytes, size_t size);
void put_u32(call *c, void *out, uint64_t value);
void put_u64(call *c, void *out, uint64_t value);
void put_text(call *c, char *out, unsigned size, setting text);
void put_handle(call *c, nvmlDevice_t *out, int gpu, int instance);

nvmlDevice_t handle_of(int gpu, int instance);
int instance_number(setting gpu_instance, setting compute_instance);

#endif
