/* The little of NVML's binary interface that we use. A test holds it against NVIDIA's header. */
#ifndef ERG_SOURCES_NVML_ABI_H
#define ERG_SOURCES_NVML_ABI_H

#include <stdint.h>

enum {
    NV_SUCCESS = 0,
    NV_INVALID_ARGUMENT = 2,
    NV_NOT_SUPPORTED = 3,
    NV_NO_PERMISSION = 4,
    NV_NOT_FOUND = 6,
    NV_INSUFFICIENT_SIZE = 7,
    NV_DRIVER_NOT_LOADED = 9,
    NV_TIMEOUT = 10,
    NV_FUNCTION_NOT_FOUND = 13,
    NV_GPU_IS_LOST = 15,
    NV_OPERATING_SYSTEM = 17,
    NV_LIBRARY_MISMATCH = 18,
    NV_MEMORY = 20,
    NV_ARGUMENT_VERSION_MISMATCH = 25,
    NV_DEPRECATED = 26,
    NV_UNKNOWN = 999,
};

enum { NV_CLOCK_GRAPHICS, NV_CLOCK_SM, NV_CLOCK_MEMORY, NV_CLOCK_VIDEO };
enum { NV_ECC_CORRECTED, NV_ECC_UNCORRECTED };
enum { NV_PCIE_TX, NV_PCIE_RX };
enum { NV_PSTATE_UNKNOWN = 32, NV_EVENT_XID = 0x8 };
enum { NV_FIELD_LINK_COUNT = 91, NV_FIELD_LINK_TX_KIB = 138, NV_FIELD_LINK_RX_KIB = 139 };
enum { NV_FIELD_POWER_AVERAGE_MW = 185, NV_FIELD_POWER_INSTANT_MW = 186 };
enum { NV_SCOPE_GPU = 0, NV_SCOPE_MEMORY = 2 };
enum { NV_TYPE_UINT = 1, NV_TYPE_ULONG = 2, NV_TYPE_ULONG_LONG = 3 };

enum {
    NV_THROTTLE_IDLE = 0x1,
    NV_THROTTLE_APPLICATION_CLOCKS = 0x2,
    NV_THROTTLE_POWER_CAP = 0x4,
    NV_THROTTLE_HW_SLOWDOWN = 0x8,
    NV_THROTTLE_SYNC_BOOST = 0x10,
    NV_THROTTLE_SW_THERMAL = 0x20,
    NV_THROTTLE_HW_THERMAL = 0x40,
    NV_THROTTLE_HW_POWER_BRAKE = 0x80,
    NV_THROTTLE_DISPLAY_CLOCKS = 0x100,
    NV_THROTTLE_BOARD_LIMIT = 0x200,
    NV_THROTTLE_RELIABILITY = 0x400,
};

#define NV_VERSION(type, number) ((uint32_t)sizeof(type) | (uint32_t)(number) << 24)

/* Before _v3 it ended ahead of `bus_id`. */
typedef struct {
    char short_bus_id[16];
    uint32_t domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
} nv_pci;

/* BAR1 too. */
typedef struct {
    uint64_t total, free, used;
} nv_memory;

typedef struct {
    uint32_t version;
    uint64_t total, reserved, free, used;
} nv_memory_v2;

typedef struct {
    uint32_t gpu, memory;
} nv_utilization;

typedef struct {
    uint32_t version, sensor;
    int32_t celsius;
} nv_temperature;

/* Drivers write the first 16, 24 or all 32 bytes of this for each process. */
typedef struct {
    uint32_t pid;
    uint64_t memory_bytes;
    uint32_t gpu_instance, compute_instance;
    uint64_t protected_bytes;
} nv_process;

typedef struct {
    uint32_t pid;
    uint64_t at_us;
    uint32_t percent[4]; /* multiprocessors, memory, encoder, decoder */
} nv_process_use;

typedef struct {
    uint32_t id, scope;
    int64_t at_us, latency_us;
    uint32_t type, result;
    union {
        uint32_t as_uint;
        unsigned long as_ulong;
        uint64_t as_ulong_long;
    };
} nv_field;

typedef struct {
    void *device;
    uint64_t type, data;
    uint32_t gpu_instance, compute_instance;
} nv_event;

typedef struct {
    uint32_t multiprocessors, engines_and_slices[7];
    uint64_t memory_mib;
} nv_attributes;

#endif
