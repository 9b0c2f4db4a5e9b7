/* Starting and stopping, the driver's own facts, and finding devices. */
#include <string.h>

#include "call.h"

nvmlReturn_t nvmlInit(void)
{
    return call_change_users(__func__, 1);
}

nvmlReturn_t nvmlInit_v2(void)
{
    return call_change_users(__func__, 1);
}

nvmlReturn_t nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    return call_change_users(__func__, 1);
}

nvmlReturn_t nvmlShutdown(void)
{
    return call_change_users(__func__, -1);
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    static const char *const messages[] = {
        [NVML_SUCCESS] = "Success",
        [NVML_ERROR_UNINITIALIZED] = "Uninitialized",
        [NVML_ERROR_INVALID_ARGUMENT] = "Invalid Argument",
        [NVML_ERROR_NOT_SUPPORTED] = "Not Supported",
        [NVML_ERROR_NO_PERMISSION] = "Insufficient Permissions",
        [NVML_ERROR_NOT_FOUND] = "Not Found",
        [NVML_ERROR_INSUFFICIENT_SIZE] = "Insufficient Size",
        [NVML_ERROR_DRIVER_NOT_LOADED] = "Driver Not Loaded",
        [NVML_ERROR_TIMEOUT] = "Timeout",
        [NVML_ERROR_FUNCTION_NOT_FOUND] = "Function Not Found",
        [NVML_ERROR_GPU_IS_LOST] = "GPU is lost",
        [NVML_ERROR_RESET_REQUIRED] = "GPU requires reset",
        [NVML_ERROR_OPERATING_SYSTEM] = "GPU access blocked by the operating system",
        [NVML_ERROR_LIB_RM_VERSION_MISMATCH] = "Driver/library version mismatch",
    };
    bool is_known = (size_t)result < sizeof messages / sizeof *messages && messages[result];
    return is_known ? messages[result] : "Unknown Error";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length)
{
    call c = call_begin(__func__);
    put_text(&c, version, length, c.system[SYSTEM_DRIVER_VERSION]);
    return call_end(&c);
}

static nvmlReturn_t get_cuda_version(const char *function, int *version)
{
    call c = call_begin(function);
    put_u32(&c, version, call_require(&c, c.system[SYSTEM_CUDA_VERSION]));
    return call_end(&c);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int *cudaDriverVersion)
{
    return get_cuda_version(__func__, cudaDriverVersion);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *cudaDriverVersion)
{
    return get_cuda_version(__func__, cudaDriverVersion);
}

static nvmlReturn_t get_count(const char *function, unsigned *count)
{
    call c = call_begin(function);
    put_u32(&c, count, c.scenario->counts[KIND_GPU] + c.overcount);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetCount(unsigned *deviceCount)
{
    return get_count(__func__, deviceCount);
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *deviceCount)
{
    return get_count(__func__, deviceCount);
}

static nvmlReturn_t get_by_index(const char *function, unsigned index, nvmlDevice_t *device)
{
    call c = call_begin_on_index(function, index);
    put_handle(&c, device, c.gpu, WHOLE_GPU);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex(unsigned index, nvmlDevice_t *device)
{
    return get_by_index(__func__, index, device);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    return get_by_index(__func__, index, device);
}

static void put_mig_handle(call *c, nvmlDevice_t *out, const setting *mig)
{
    put_handle(c, out, (int)mig[DEVICE_PARENT].number,
               instance_number(mig[DEVICE_GPU_INSTANCE], mig[DEVICE_COMPUTE_INSTANCE]));
}

static nvmlReturn_t get_by_text(const char *function, int key, const char *text, nvmlDevice_t *out)
{
    call c = call_begin(function);
    for (kind of = KIND_GPU; text && of <= KIND_MIG; of++) {
        for (size_t i = 0; i < c.scenario->counts[of]; i++) {
            const setting *device = scenario_record(c.scenario, of, i);
            if (!device[key].given || strcmp(device[key].text, text) != 0)
                continue;
            if (of == KIND_MIG)
                put_mig_handle(&c, out, device);
            else
                put_handle(&c, out, (int)i, WHOLE_GPU);
            return call_end(&c);
        }
    }
    call_fail(&c, text ? NVML_ERROR_NOT_FOUND : NVML_ERROR_INVALID_ARGUMENT);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device)
{
    return get_by_text(__func__, DEVICE_UUID, uuid, device);
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *pciBusId, nvmlDevice_t *device)
{
    return get_by_text(__func__, DEVICE_BUS_ID, pciBusId, device);
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *index)
{
    call c = call_begin_on(__func__, device);
    uint64_t slot = c.device[DEVICE_SLOT].number;
    put_u32(&c, index, c.instance == WHOLE_GPU ? (uint64_t)c.gpu : slot);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index,
                                                 nvmlDevice_t *migDevice)
{
    call c = call_begin_on(__func__, device);
    bool is_on = call_number(&c, DEVICE_MIG_MODE) != 0;
    if (index >= c.device[DEVICE_MAX_MIG_DEVICES].number)
        call_fail(&c, NVML_ERROR_INVALID_ARGUMENT);
    for (size_t i = 0; is_on && i < c.scenario->counts[KIND_MIG]; i++) {
        const setting *mig = scenario_record(c.scenario, KIND_MIG, i);
        if (mig[DEVICE_PARENT].number == (uint64_t)c.gpu && mig[DEVICE_SLOT].number == index) {
            put_mig_handle(&c, migDevice, mig);
            return call_end(&c);
        }
    }
    call_fail(&c, NVML_ERROR_NOT_FOUND);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceIsMigDeviceHandle(nvmlDevice_t device, unsigned *isMigDevice)
{
    call c = call_begin_on(__func__, device);
    put_u32(&c, isMigDevice, c.instance != WHOLE_GPU);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetDeviceHandleFromMigDeviceHandle(nvmlDevice_t migDevice,
                                                          nvmlDevice_t *device)
{
    call c = call_begin_on(__func__, migDevice);
    if (c.instance == WHOLE_GPU)
        call_fail(&c, NVML_ERROR_INVALID_ARGUMENT);
    put_handle(&c, device, c.gpu, WHOLE_GPU);
    return call_end(&c);
}

/* Clients tell drivers apart by whether these two exist; neither has anything to report. */
nvmlReturn_t nvmlDeviceGetConfComputeMemSizeInfo(nvmlDevice_t device,
                                                 nvmlConfComputeMemSizeInfo_t *memInfo)
{
    (void)memInfo;
    call c = call_begin_on(__func__, device);
    call_fail(&c, NVML_ERROR_NOT_SUPPORTED);
    return call_end(&c);
}

nvmlReturn_t nvmlDeviceGetRunningProcessDetailList(nvmlDevice_t device,
                                                   nvmlProcessDetailList_t *plist)
{
    (void)plist;
    call c = call_begin_on(__func__, device);
    call_fail(&c, NVML_ERROR_NOT_SUPPORTED);
    return call_end(&c);
}
