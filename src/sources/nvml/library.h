/* Loading NVML, and calling whichever version of a function this driver has. */
#ifndef ERG_SOURCES_NVML_LIBRARY_H
#define ERG_SOURCES_NVML_LIBRARY_H

#include "core/sample.h"
#include "os/os.h"
#include "sources/nvml/abi.h"

/* clang-format off */

/* FUNCTION(id, symbol after "nvml", parameters, what to try where it is absent).
 * Parameters: H handle, U and V numbers, W a wide number, P and Q pointers. */
#define NV_FUNCTIONS(FUNCTION) \
    FUNCTION(INIT,             "Init_v2",                                   NOTHING, INIT_V1) \
    FUNCTION(INIT_V1,          "Init",                                      NOTHING, NONE) \
    FUNCTION(SHUTDOWN,         "Shutdown",                                  NOTHING, NONE) \
    FUNCTION(DRIVER_VERSION,   "SystemGetDriverVersion",                    PU,      NONE) \
    FUNCTION(CUDA_VERSION,     "SystemGetCudaDriverVersion_v2",             P,       CUDA_VERSION_V1) \
    FUNCTION(CUDA_VERSION_V1,  "SystemGetCudaDriverVersion",                P,       NONE) \
    FUNCTION(PROCESS_NAME,     "SystemGetProcessName",                      UPV,     NONE) \
    FUNCTION(COUNT,            "DeviceGetCount_v2",                         P,       COUNT_V1) \
    FUNCTION(COUNT_V1,         "DeviceGetCount",                            P,       NONE) \
    FUNCTION(HANDLE,           "DeviceGetHandleByIndex_v2",                 UP,      HANDLE_V1) \
    FUNCTION(HANDLE_V1,        "DeviceGetHandleByIndex",                    UP,      NONE) \
    FUNCTION(NAME,             "DeviceGetName",                             HPU,     NONE) \
    FUNCTION(UUID,             "DeviceGetUUID",                             HPU,     NONE) \
    FUNCTION(SERIAL,           "DeviceGetSerial",                           HPU,     NONE) \
    FUNCTION(PCI,              "DeviceGetPciInfo_v3",                       HP,      PCI_V2) \
    FUNCTION(PCI_V2,           "DeviceGetPciInfo_v2",                       HP,      PCI_V1) \
    FUNCTION(PCI_V1,           "DeviceGetPciInfo",                          HP,      NONE) \
    FUNCTION(CAPABILITY,       "DeviceGetCudaComputeCapability",            HPQ,     NONE) \
    FUNCTION(DRIVER_MODEL,     "DeviceGetDriverModel_v2",                   HPQ,     DRIVER_MODEL_V1) \
    FUNCTION(DRIVER_MODEL_V1,  "DeviceGetDriverModel",                      HPQ,     NONE) \
    FUNCTION(UTILIZATION,      "DeviceGetUtilizationRates",                 HP,      NONE) \
    FUNCTION(ENCODER,          "DeviceGetEncoderUtilization",               HPQ,     NONE) \
    FUNCTION(DECODER,          "DeviceGetDecoderUtilization",               HPQ,     NONE) \
    FUNCTION(MEMORY_V2,        "DeviceGetMemoryInfo_v2",                    HP,      NONE) \
    FUNCTION(MEMORY_V1,        "DeviceGetMemoryInfo",                       HP,      NONE) \
    FUNCTION(BAR1,             "DeviceGetBAR1MemoryInfo",                   HP,      NONE) \
    FUNCTION(TEMPERATURE_V,    "DeviceGetTemperatureV",                     HP,      NONE) \
    FUNCTION(TEMPERATURE,      "DeviceGetTemperature",                      HUP,     NONE) \
    FUNCTION(FAN,              "DeviceGetFanSpeed",                         HP,      NONE) \
    FUNCTION(PSTATE,           "DeviceGetPerformanceState",                 HP,      NONE) \
    FUNCTION(CLOCK,            "DeviceGetClockInfo",                        HUP,     NONE) \
    FUNCTION(MAX_CLOCK,        "DeviceGetMaxClockInfo",                     HUP,     NONE) \
    FUNCTION(THROTTLE,         "DeviceGetCurrentClocksEventReasons",        HP,      THROTTLE_V1) \
    FUNCTION(THROTTLE_V1,      "DeviceGetCurrentClocksThrottleReasons",     HP,      NONE) \
    FUNCTION(POWER,            "DeviceGetPowerUsage",                       HP,      NONE) \
    FUNCTION(ENFORCED_LIMIT,   "DeviceGetEnforcedPowerLimit",               HP,      NONE) \
    FUNCTION(MANAGED_LIMIT,    "DeviceGetPowerManagementLimit",             HP,      NONE) \
    FUNCTION(LIMIT_RANGE,      "DeviceGetPowerManagementLimitConstraints",  HPQ,     NONE) \
    FUNCTION(SET_LIMIT,        "DeviceSetPowerManagementLimit",             HU,      NONE) \
    FUNCTION(ENERGY,           "DeviceGetTotalEnergyConsumption",           HP,      NONE) \
    FUNCTION(PCIE_GENERATION,  "DeviceGetCurrPcieLinkGeneration",           HP,      NONE) \
    FUNCTION(PCIE_WIDTH,       "DeviceGetCurrPcieLinkWidth",                HP,      NONE) \
    FUNCTION(PCIE_THROUGHPUT,  "DeviceGetPcieThroughput",                   HUP,     NONE) \
    FUNCTION(FIELDS,           "DeviceGetFieldValues",                      HUP,     NONE) \
    FUNCTION(ECC_ERRORS,       "DeviceGetTotalEccErrors",                   HUVP,    NONE) \
    FUNCTION(COMPUTE_MODE,     "DeviceGetComputeMode",                      HP,      NONE) \
    FUNCTION(PERSISTENCE,      "DeviceGetPersistenceMode",                  HP,      NONE) \
    FUNCTION(DISPLAY_ACTIVE,   "DeviceGetDisplayActive",                    HP,      NONE) \
    FUNCTION(DISPLAY_MODE,     "DeviceGetDisplayMode",                      HP,      NONE) \
    FUNCTION(MIG_MODE,         "DeviceGetMigMode",                          HPQ,     NONE) \
    FUNCTION(MIG_SLOTS,        "DeviceGetMaxMigDeviceCount",                HP,      NONE) \
    FUNCTION(MIG_HANDLE,       "DeviceGetMigDeviceHandleByIndex",           HUP,     NONE) \
    FUNCTION(GPU_INSTANCE,     "DeviceGetGpuInstanceId",                    HP,      NONE) \
    FUNCTION(COMPUTE_INSTANCE, "DeviceGetComputeInstanceId",                HP,      NONE) \
    FUNCTION(ATTRIBUTES,       "DeviceGetAttributes_v2",                    HP,      NONE) \
    FUNCTION(COMPUTE_V3,       "DeviceGetComputeRunningProcesses_v3",       HPQ,     COMPUTE_V2) \
    FUNCTION(COMPUTE_V2,       "DeviceGetComputeRunningProcesses_v2",       HPQ,     COMPUTE_V1) \
    FUNCTION(COMPUTE_V1,       "DeviceGetComputeRunningProcesses",          HPQ,     NONE) \
    FUNCTION(GRAPHICS_V3,      "DeviceGetGraphicsRunningProcesses_v3",      HPQ,     GRAPHICS_V2) \
    FUNCTION(GRAPHICS_V2,      "DeviceGetGraphicsRunningProcesses_v2",      HPQ,     GRAPHICS_V1) \
    FUNCTION(GRAPHICS_V1,      "DeviceGetGraphicsRunningProcesses",         HPQ,     NONE) \
    FUNCTION(MPS_V3,           "DeviceGetMPSComputeRunningProcesses_v3",    HPQ,     MPS_V2) \
    FUNCTION(MPS_V2,           "DeviceGetMPSComputeRunningProcesses_v2",    HPQ,     MPS_V1) \
    FUNCTION(MPS_V1,           "DeviceGetMPSComputeRunningProcesses",       HPQ,     NONE) \
    FUNCTION(PROCESS_USE,      "DeviceGetProcessUtilization",               HPQW,    NONE) \
    FUNCTION(EVENTS_CREATE,    "EventSetCreate",                            P,       NONE) \
    FUNCTION(EVENTS_REGISTER,  "DeviceRegisterEvents",                      HWP,     NONE) \
    FUNCTION(EVENTS_WAIT,      "EventSetWait_v2",                           HPU,     EVENTS_WAIT_V1) \
    FUNCTION(EVENTS_WAIT_V1,   "EventSetWait",                              HPU,     NONE) \
    FUNCTION(EVENTS_FREE,      "EventSetFree",                              H,       NONE)

/* clang-format on */

#define NV_AS_FUNCTION_ID(id, ...) NV_CALL_##id,
typedef enum { NV_CALL_NONE, NV_FUNCTIONS(NV_AS_FUNCTION_ID) NV_CALL_LIMIT } nv_function;

typedef struct {
    void (*functions[NV_CALL_LIMIT])(void);
    size_t v3_process_bytes;
} nv_library;

/* A function takes those of these that its parameters name. */
typedef struct {
    nv_function function; /* afterwards, the version that answered */
    void *h;
    unsigned u, v;
    uint64_t w;
    void *p, *q;
} nv_call;

/* The library is never unloaded, as a thread may be stuck in it. Unsupported means that none is
 * installed; then, as on failure, `notice` explains. */
erg_status erg__nvml_load(nv_library *library, erg_notice *notice);

typedef void (*nv_any_function)(void);

/* NULL if the library has no such function. */
nv_any_function erg__nvml_find(const uv_lib_t *handle, const char *symbol);

/* Returns NVML's code. */
int erg__nvml_call(const nv_library *library, nv_call *call);

erg_status erg__nvml_status(int code);

/* Both give static text. */
const char *erg__nvml_symbol(nv_function function);
const char *erg__nvml_error(int code);

#endif
