/* Figures that come straight from a GPU's or MIG device's line of the scenario. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "call.h"

enum { CODEC_PERIOD_US = 167000, PCIE_WINDOW_US = 20000 };

static void put_setting(call *c, void *out, size_t size, int key)
{
    uint64_t value = call_number(c, key);
    if (key == DEVICE_TEMPERATURE_C)
        value = call_drift(c, value, (uint64_t)c->gpu);
    (size == sizeof(uint64_t) ? put_u64 : put_u32)(c, out, value);
}

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
#define NUMBER_GETTER(function, type, key) \
    nvmlReturn_t function(nvmlDevice_t device, type *out) \
    { \
        call c = call_begin_on(__func__, device); \
        put_setting(&c, out, sizeof *out, key); \
        return call_end(&c); \
    }

#define TEXT_GETTER(function, key) \
    nvmlReturn_t function(nvmlDevice_t device, char *out, unsigned length) \
    { \
        call c = call_begin_on(__func__, device); \
        put_text(&c, out, length, c.device[key]); \
        return call_end(&c); \
    }

#define PAIR_GETTER(function, type, first_key, second_key) \
    nvmlReturn_t function(nvmlDevice_t device, type *first, type *second) \
    { \
        call c = call_begin_on(__func__, device); \
        put_setting(&c, first, sizeof *first, first_key); \
        put_setting(&c, second, sizeof *second, second_key); \
        return call_end(&c); \
    }

/* The selector counts along `choices` keys that follow one another in scenario.h. */
#define CHOICE_GETTER(function, selector_type, first_key, choices, beyond) \
    nvmlReturn_t function(nvmlDevice_t device, selector_type selector, unsigned *out) \
    { \
        call c = call_begin_on(__func__, device); \
        if ((unsigned)selector < choices) \
            put_setting(&c, out, sizeof *out, first_key + (int)selector); \
        else \
            call_fail(&c, beyond); \
        return call_end(&c); \
    }

#define FIGURE_GETTER(key, function, type, distinct) NUMBER_GETTER(function, type, DEVICE_##key)

PLAIN_FIGURES(FIGURE_GETTER)
TEXT_GETTER(nvmlDeviceGetName, DEVICE_NAME)
TEXT_GETTER(nvmlDeviceGetUUID, DEVICE_UUID)
TEXT_GETTER(nvmlDeviceGetSerial, DEVICE_SERIAL)
NUMBER_GETTER(nvmlDeviceGetCurrentClocksEventReasons, unsigned long long, DEVICE_THROTTLE_REASONS)
NUMBER_GETTER(nvmlDeviceGetCurrentClocksThrottleReasons, unsigned long long,
              DEVICE_THROTTLE_REASONS)
NUMBER_GETTER(nvmlDeviceGetMaxMigDeviceCount, unsigned, DEVICE_MAX_MIG_DEVICES)
NUMBER_GETTER(nvmlDeviceGetGpuInstanceId, unsigned, DEVICE_GPU_INSTANCE)
NUMBER_GETTER(nvmlDeviceGetComputeInstanceId, unsigned, DEVICE_COMPUTE_INSTANCE)
PAIR_GETTER(nvmlDeviceGetCudaComputeCapability, int, DEVICE_COMPUTE_MAJOR, DEVICE_COMPUTE_MINOR)
PAIR_GETTER(nvmlDeviceGetPowerManagementLimitConstraints, unsigned, DEVICE_MIN_LIMIT_MW,
            DEVICE_MAX_LIMIT_MW)
PAIR_GETTER(nvmlDeviceGetMigMode, unsigned, DEVICE_MIG_MODE, DEVICE_MIG_MODE)
CHOICE_GETTER(nvmlDeviceGetClockInfo, nvmlClockType_t, DEVICE_GRAPHICS_CLOCK_MHZ, 4,
              NVML_ERROR_INVALID_ARGUMENT)
CHOICE_GETTER(nvmlDeviceGetMaxClockInfo, nvmlClockType_t, DEVICE_MAX_GRAPHICS_CLOCK_MHZ, 4,
              NVML_ERROR_INVALID_ARGUMENT)
CHOICE_GETTER(nvmlDeviceGetTemperature, nvmlTemperatureSensors_t, DEVICE_TEMPERATURE_C, 1,
              NVML_ERROR_INVALID_ARGUMENT)
CHOICE_GETTER(nvmlDeviceGetTemperatureThreshold, nvmlTemperatureThresholds_t, DEVICE_SHUTDOWN_C, 2,
              NVML_ERROR_NOT_SUPPORTED)
/* NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *temperature)
{
    call c = call_begin_on(__func__, device);
    if (temperature && temperature->version != nvmlTemperature_v1)
        call_fail(&c, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
    else if (!temperature || temperature->sensorType != NVML_TEMPERATURE_GPU)
        call_fail(&c, NVML_ERROR_INVALID_ARGUMENT);
    else
        put_setting(&c, &temperature->temperature, sizeof(int), DEVICE_TEMPERATURE_C);
    return call_end(&c);
}

/* Either pointer may be NULL. */
static nvmlReturn_t get_driver_model(const char *function, nvmlDevice_t device,
                                     nvmlDriverModel_t *current, nvmlDriverModel_t *pending)
{
    call c = call_begin_on(function, device);
    put_setting(&c, current ? current : pending, sizeof *current, DEVICE_DRIVER_MODEL);
    put_setting(&c, pending ? pending : current, sizeof *pending, DEVICE_DRIVER_MODEL);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetDriverModel(nvmlDevice_t device, nvmlDriverModel_t *current,
                                      nvmlDriverModel_t *pending)
{
    return get_driver_model(__func__, device, current, pending);
}

nvmlReturn_t nvmlDeviceGetDriverModel_v2(nvmlDevice_t device, nvmlDriverModel_t *current,
                                         nvmlDriverModel_t *pending)
{
    return get_driver_model(__func__, device, current, pending);
}

/* Before _v3 the structure ended ahead of the long bus id. */
static nvmlReturn_t get_pci(const char *function, nvmlDevice_t device, nvmlPciInfo_t *out,
                            size_t size)
{
    call c = call_begin_on(function, device);
    nvmlPciInfo_t pci = {.pciDeviceId = (unsigned)c.device[DEVICE_PCI_DEVICE_ID].number,
                         .pciSubSystemId = (unsigned)c.device[DEVICE_PCI_SUBSYSTEM_ID].number};
    put_text(&c, pci.busId, sizeof pci.busId, c.device[DEVICE_BUS_ID]);
    if (c.status != NVML_SUCCESS)
        return call_end(&c);

    const char *part = c.device[DEVICE_BUS_ID].text;
    unsigned *numbers[] = {&pci.domain, &pci.bus, &pci.device};
    for (int i = 0; i < 3; i++) {
        char *end;
        *numbers[i] = (unsigned)strtoul(part, &end, 16);
        part = *end ? end + 1 : end;
    }
    char legacy[sizeof pci.busId];
    snprintf(legacy, sizeof legacy, "%04X:%02X:%02X.0", pci.domain, pci.bus, pci.device);
    put_text(&c, pci.busIdLegacy, sizeof pci.busIdLegacy, (setting){.text = legacy, .given = 1});
    put_bytes(&c, out, &pci, size);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetPciInfo(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    return get_pci(__func__, device, pci, offsetof(nvmlPciInfo_t, busId));
}

nvmlReturn_t nvmlDeviceGetPciInfo_v2(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    return get_pci(__func__, device, pci, offsetof(nvmlPciInfo_t, busId));
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    return get_pci(__func__, device, pci, sizeof *pci);
}

static nvmlMemory_v2_t read_memory(call *c, int total_key, uint64_t reserved, int used_key)
{
    uint64_t total = call_number(c, total_key);
    uint64_t used = call_drift(c, call_number(c, used_key), (uint64_t)c->gpu);
    return (nvmlMemory_v2_t){
        .version = nvmlMemory_v2,
        .total = call_figure(c, total),
        .reserved = call_figure(c, reserved),
        .used = call_figure(c, used),
        .free = call_figure(c, total > reserved + used ? total - reserved - used : 0),
    };
}

static nvmlMemory_v2_t read_frame_buffer(call *c)
{
    uint64_t reserved = c->device[DEVICE_MEMORY_RESERVED_BYTES].number;
    return read_memory(c, DEVICE_MEMORY_TOTAL_BYTES, reserved, DEVICE_MEMORY_USED_BYTES);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    call c = call_begin_on(__func__, device);
    nvmlMemory_v2_t v2 = read_frame_buffer(&c);
    nvmlMemory_t v1 = {v2.total, v2.free, call_figure(&c, v2.used + v2.reserved)};
    put_bytes(&c, memory, &v1, sizeof v1);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    call c = call_begin_on(__func__, device);
    if (memory && memory->version != nvmlMemory_v2)
        call_fail(&c, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
    nvmlMemory_v2_t v2 = read_frame_buffer(&c);
    put_bytes(&c, memory, &v2, sizeof v2);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetBAR1MemoryInfo(nvmlDevice_t device, nvmlBAR1Memory_t *bar1Memory)
{
    call c = call_begin_on(__func__, device);
    nvmlMemory_v2_t v2 = read_memory(&c, DEVICE_BAR1_TOTAL_BYTES, 0, DEVICE_BAR1_USED_BYTES);
    put_bytes(&c, bar1Memory, &(nvmlBAR1Memory_t){v2.total, v2.free, v2.used}, sizeof *bar1Memory);
    return call_end(&c);
}

static unsigned read_use(call *c, int key)
{
    if (c->device[DEVICE_MIG_MODE].number)
        call_fail(c, NVML_ERROR_NOT_SUPPORTED);
    return (unsigned)call_figure(c, call_drift(c, call_number(c, key), (uint64_t)c->gpu));
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    call c = call_begin_on(__func__, device);
    nvmlUtilization_t use = {.gpu = read_use(&c, DEVICE_UTIL_PERCENT)};
    use.memory = read_use(&c, DEVICE_MEMORY_UTIL_PERCENT);
    put_bytes(&c, utilization, &use, sizeof use);
    return call_end(&c);
}

static nvmlReturn_t get_codec_use(const char *function, nvmlDevice_t device, int key,
                                  unsigned *percent, unsigned *period_us)
{
    call c = call_begin_on(function, device);
    put_u32(&c, percent, read_use(&c, key));
    put_u32(&c, period_us, CODEC_PERIOD_US);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned *utilization,
                                             unsigned *samplingPeriodUs)
{
    return get_codec_use(__func__, device, DEVICE_ENCODER_PERCENT, utilization, samplingPeriodUs);
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned *utilization,
                                             unsigned *samplingPeriodUs)
{
    return get_codec_use(__func__, device, DEVICE_DECODER_PERCENT, utilization, samplingPeriodUs);
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter,
                                         unsigned *value)
{
    call c = call_begin_on(__func__, device);
    if (counter >= NVML_PCIE_UTIL_COUNT)
        call_fail(&c, NVML_ERROR_INVALID_ARGUMENT);
    uint64_t kib_s = call_number(&c, counter == NVML_PCIE_UTIL_TX_BYTES ? DEVICE_PCIE_TX_KIB_S
                                                                        : DEVICE_PCIE_RX_KIB_S);
    if (c.status == NVML_SUCCESS)
        call_pause(&c, PCIE_WINDOW_US);
    put_u32(&c, value, kib_s);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t errorType,
                                         nvmlEccCounterType_t counterType,
                                         unsigned long long *eccCounts)
{
    static const int keys[2][2] = {
        [NVML_VOLATILE_ECC] = {DEVICE_ECC_CORRECTED, DEVICE_ECC_UNCORRECTED},
        [NVML_AGGREGATE_ECC] = {DEVICE_LIFETIME_ECC_CORRECTED, DEVICE_LIFETIME_ECC_UNCORRECTED},
    };
    call c = call_begin_on(__func__, device);
    if (errorType > NVML_MEMORY_ERROR_TYPE_UNCORRECTED || counterType > NVML_AGGREGATE_ECC)
        call_fail(&c, NVML_ERROR_INVALID_ARGUMENT);
    else
        put_setting(&c, eccCounts, sizeof *eccCounts, keys[counterType][errorType]);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t *attributes)
{
    call c = call_begin_on(__func__, device);
    unsigned slices = (unsigned)call_figure(&c, call_number(&c, DEVICE_SLICES));
    nvmlDeviceAttributes_t found = {
        .multiprocessorCount = (unsigned)call_figure(&c, c.device[DEVICE_MULTIPROCESSORS].number),
        .sharedCopyEngineCount = slices,
        .sharedDecoderCount = slices,
        .sharedJpegCount = slices,
        .gpuInstanceSliceCount = slices,
        .computeInstanceSliceCount = slices,
        .memorySizeMB = call_figure(&c, c.device[DEVICE_MEMORY_TOTAL_BYTES].number >> 20),
    };
    put_bytes(&c, attributes, &found, sizeof found);
    return call_end(&c);
}
