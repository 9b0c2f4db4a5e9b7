/* A scenario file, parsed. README.md describes the format; a key is its name here in lower case. */
#ifndef STANDIN_SCENARIO_H
#define STANDIN_SCENARIO_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_GPUS = 260, MAX_GPU_INSTANCES = 32, MAX_COMPUTE_INSTANCES = 8 };

/* clang-format off */
#define SYSTEM_KEYS(TEXT, NUMBER) \
    TEXT(DRIVER_VERSION) NUMBER(CUDA_VERSION) NUMBER(V3_RECORD_BYTES) NUMBER(SAMPLE_PERIOD_US) \
    NUMBER(DRIFT) NUMBER(FROZEN)

#define DEVICE_KEYS(TEXT, NUMBER) \
    TEXT(NAME) TEXT(UUID) TEXT(SERIAL) TEXT(BUS_ID) NUMBER(PCI_DEVICE_ID) NUMBER(PCI_SUBSYSTEM_ID) \
    NUMBER(COMPUTE_MAJOR) NUMBER(COMPUTE_MINOR) \
    NUMBER(MEMORY_TOTAL_BYTES) NUMBER(MEMORY_RESERVED_BYTES) NUMBER(MEMORY_USED_BYTES) \
    NUMBER(BAR1_TOTAL_BYTES) NUMBER(BAR1_USED_BYTES) \
    NUMBER(UTIL_PERCENT) NUMBER(MEMORY_UTIL_PERCENT) NUMBER(ENCODER_PERCENT) \
    NUMBER(DECODER_PERCENT) NUMBER(TEMPERATURE_C) NUMBER(SHUTDOWN_C) NUMBER(SLOWDOWN_C) \
    NUMBER(THROTTLE_REASONS) NUMBER(GRAPHICS_CLOCK_MHZ) NUMBER(SM_CLOCK_MHZ) \
    NUMBER(MEMORY_CLOCK_MHZ) NUMBER(VIDEO_CLOCK_MHZ) NUMBER(MAX_GRAPHICS_CLOCK_MHZ) \
    NUMBER(MAX_SM_CLOCK_MHZ) NUMBER(MAX_MEMORY_CLOCK_MHZ) NUMBER(MAX_VIDEO_CLOCK_MHZ) \
    NUMBER(POWER_MW) NUMBER(INSTANT_POWER_MW) NUMBER(POWER_LIMIT_MW) NUMBER(ENFORCED_LIMIT_MW) \
    NUMBER(ENERGY_MJ) NUMBER(ENERGY_STEP_US) NUMBER(ENERGY_BEFORE_MJ) NUMBER(COUNTERS_AT_US) \
    NUMBER(MIN_LIMIT_MW) NUMBER(MAX_LIMIT_MW) NUMBER(MEMORY_POWER_MW) TEXT(POWER_TRACE) \
    NUMBER(PCIE_TX_KIB_S) NUMBER(PCIE_RX_KIB_S) NUMBER(NVLINK_COUNT) \
    NUMBER(NVLINK_TX_KIB_S) NUMBER(NVLINK_RX_KIB_S) NUMBER(NVLINK_TX_KIB) NUMBER(NVLINK_RX_KIB) \
    NUMBER(ECC_CORRECTED) NUMBER(ECC_UNCORRECTED) NUMBER(LIFETIME_ECC_CORRECTED) \
    NUMBER(LIFETIME_ECC_UNCORRECTED) NUMBER(DRIVER_MODEL) NUMBER(WITHHOLDS_MEMORY) \
    NUMBER(MIG_MODE) NUMBER(MAX_MIG_DEVICES) NUMBER(PARENT) NUMBER(SLOT) NUMBER(GPU_INSTANCE) \
    NUMBER(COMPUTE_INSTANCE) NUMBER(MULTIPROCESSORS) NUMBER(SLICES)

/* A number that one function returns as it stands. A row is all that it takes: the key, the
 * function and the harness's setting follow from it. The last column is for cards.distinct(). */
#define PLAIN_FIGURES(FIGURE) \
    FIGURE(ARCHITECTURE,        nvmlDeviceGetArchitecture,           nvmlDeviceArchitecture_t, 7) \
    FIGURE(FAN_PERCENT,         nvmlDeviceGetFanSpeed,               unsigned,                 55) \
    FIGURE(PSTATE,              nvmlDeviceGetPerformanceState,       nvmlPstates_t,            5) \
    FIGURE(PCIE_GENERATION,     nvmlDeviceGetCurrPcieLinkGeneration, unsigned,                 3) \
    FIGURE(PCIE_WIDTH,          nvmlDeviceGetCurrPcieLinkWidth,      unsigned,                 8) \
    FIGURE(MAX_PCIE_GENERATION, nvmlDeviceGetMaxPcieLinkGeneration,  unsigned,                 4) \
    FIGURE(MAX_PCIE_WIDTH,      nvmlDeviceGetMaxPcieLinkWidth,       unsigned,                 16) \
    FIGURE(COMPUTE_MODE,        nvmlDeviceGetComputeMode,            nvmlComputeMode_t,        3) \
    FIGURE(PERSISTENCE_MODE,    nvmlDeviceGetPersistenceMode,        nvmlEnableState_t,        1) \
    FIGURE(DISPLAY_ACTIVE,      nvmlDeviceGetDisplayActive,          nvmlEnableState_t,        0) \
    FIGURE(DISPLAY_MODE,        nvmlDeviceGetDisplayMode,            nvmlEnableState_t,        1)

#define PROCESS_KEYS(TEXT, NUMBER) \
    NUMBER(GPU) NUMBER(PID) TEXT(TYPE) NUMBER(MEMORY_BYTES) NUMBER(SM_PERCENT) \
    NUMBER(MEMORY_UTIL_PERCENT) NUMBER(ENCODER_PERCENT) NUMBER(DECODER_PERCENT) \
    NUMBER(GPU_INSTANCE) NUMBER(COMPUTE_INSTANCE) NUMBER(SAMPLE_PID) NUMBER(SAMPLE_AGE_US) \
    TEXT(DRIVER_NAME) NUMBER(COPIES)

#define XID_KEYS(TEXT, NUMBER) NUMBER(GPU) NUMBER(CODE) NUMBER(AT_US)

#define FAULT_KEYS(TEXT, NUMBER) \
    TEXT(FUNCTION) NUMBER(GPU) NUMBER(PARENT_ONLY) NUMBER(ERROR) NUMBER(HANG) NUMBER(HOLDS_LOCK) \
    NUMBER(DELAY_US) NUMBER(ALL_ONES) NUMBER(UNTERMINATED) NUMBER(OVERCOUNT) NUMBER(GROW)

#define AS_SYSTEM(key) SYSTEM_##key,
#define AS_DEVICE(key) DEVICE_##key,
#define AS_FIGURE(key, ...) DEVICE_##key,
#define AS_PROCESS(key) PROCESS_##key,
#define AS_XID(key) XID_##key,
#define AS_FAULT(key) FAULT_##key,
/* clang-format on */

enum { SYSTEM_KEYS(AS_SYSTEM, AS_SYSTEM) SYSTEM_KEY_COUNT };
enum { DEVICE_KEYS(AS_DEVICE, AS_DEVICE) PLAIN_FIGURES(AS_FIGURE) DEVICE_KEY_COUNT };
enum { PROCESS_KEYS(AS_PROCESS, AS_PROCESS) PROCESS_KEY_COUNT };
enum { XID_KEYS(AS_XID, AS_XID) XID_KEY_COUNT };
enum { FAULT_KEYS(AS_FAULT, AS_FAULT) FAULT_KEY_COUNT };

typedef enum { KIND_SYSTEM, KIND_GPU, KIND_MIG, KIND_PROCESS, KIND_XID, KIND_FAULT, KINDS } kind;

/* Zeroed, it is a key that the line left out. A record is an array of these, one for each key. */
typedef struct {
    union {
        uint64_t number;
        const char *text;
    };
    uint32_t given;
    uint32_t error;
} setting;

typedef struct {
    char *text;
    setting *records[KINDS];
    size_t counts[KINDS];
    struct {
        size_t first, end;
    } processes[MAX_GPUS]; /* a GPU's records lie between these, so a call need not walk all */
    uint64_t loaded_at_us;
} scenario;

/* Replaces what `into` held. A bad file is a bad test, so it ends the process with the reason. */
void scenario_load(scenario *into, const char *path);

/* Past the last record, one with no key given. */
const setting *scenario_record(const scenario *from, kind of, size_t index);

static inline uint64_t number_or(setting value, uint64_t otherwise)
{
    return value.given ? value.number : otherwise;
}

_Noreturn void scenario_reject(const char *problem, const char *subject);

#endif
