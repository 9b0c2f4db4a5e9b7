/* The least that a one-shot monitor can cost: the device fields, and four /proc files for each
 * process. It reads them once, and parses and formats nothing. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include <nvml.h>

enum { MAX_PROCESSES = 4096 };

typedef nvmlReturn_t list_function(nvmlDevice_t, unsigned *, nvmlProcessInfo_t *);

static long listed, bytes_read;

static void read_device(nvmlDevice_t device)
{
    char text[NVML_DEVICE_NAME_V2_BUFFER_SIZE];
    unsigned number, pending;
    nvmlDeviceGetName(device, text, sizeof text);
    nvmlDeviceGetUUID(device, text, sizeof text);
    nvmlDeviceGetPciInfo(device, &(nvmlPciInfo_t){0});
    nvmlDeviceGetMemoryInfo_v2(device, &(nvmlMemory_v2_t){.version = nvmlMemory_v2});
    nvmlDeviceGetUtilizationRates(device, &(nvmlUtilization_t){0});
    nvmlDeviceGetFanSpeed(device, &number);
    nvmlDeviceGetTemperatureV(device, &(nvmlTemperature_t){.version = nvmlTemperature_v1});
    nvmlDeviceGetPowerUsage(device, &number);
    nvmlDeviceGetPowerManagementLimit(device, &number);
    nvmlDeviceGetPerformanceState(device, &(nvmlPstates_t){0});
    nvmlDeviceGetMigMode(device, &number, &pending);
    nvmlDeviceGetPersistenceMode(device, &(nvmlEnableState_t){0});
    nvmlDeviceGetDisplayActive(device, &(nvmlEnableState_t){0});
    nvmlDeviceGetComputeMode(device, &(nvmlComputeMode_t){0});
    nvmlDeviceGetClockInfo(device, NVML_CLOCK_SM, &number);
    nvmlDeviceGetClockInfo(device, NVML_CLOCK_MEM, &number);
    nvmlDeviceGetTotalEccErrors(device, NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC,
                                &(unsigned long long){0});
}

static void read_process(unsigned pid)
{
    static const char *const files[] = {"stat", "statm", "cmdline", "status"};
    char text[4096];
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        snprintf(text, sizeof text, "/proc/%u/%s", pid, files[i]);
        int fd = open(text, O_RDONLY);
        if (fd >= 0) {
            bytes_read += read(fd, text, sizeof text);
            close(fd);
        }
    }
}

static void read_list(nvmlDevice_t device, list_function *list)
{
    static nvmlProcessInfo_t processes[MAX_PROCESSES];
    unsigned count = MAX_PROCESSES;
    if (list(device, &count, processes) != NVML_SUCCESS)
        return;
    listed += count;
    for (unsigned i = 0; i < count; i++)
        read_process(processes[i].pid);
}

int main(void)
{
    static nvmlProcessUtilizationSample_t samples[MAX_PROCESSES];
    char version[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE];
    unsigned gpus;
    if (nvmlInit() != NVML_SUCCESS || nvmlDeviceGetCount(&gpus) != NVML_SUCCESS)
        return 1;
    nvmlSystemGetDriverVersion(version, sizeof version);
    for (unsigned i = 0; i < gpus; i++) {
        nvmlDevice_t device;
        if (nvmlDeviceGetHandleByIndex(i, &device) != NVML_SUCCESS)
            continue;
        read_device(device);
        nvmlDeviceGetProcessUtilization(device, samples, &(unsigned){MAX_PROCESSES}, 0);
        read_list(device, nvmlDeviceGetComputeRunningProcesses);
        read_list(device, nvmlDeviceGetGraphicsRunningProcesses);
    }
    printf("%u GPUs, %ld processes, %ld bytes read\n", gpus, listed, bytes_read);
    return nvmlShutdown() != NVML_SUCCESS;
}
