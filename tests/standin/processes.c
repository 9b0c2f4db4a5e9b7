/* Process lists, their utilization samples and their names. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "call.h"
#include "os.h"

enum { DEFAULT_SAMPLE_PERIOD_US = 10000 };

/* Every record that a driver has written is a prefix of this one. */
typedef nvmlProcessDetail_v1_t list_entry;

typedef union {
    list_entry listed;
    nvmlProcessUtilizationSample_t sample;
} entry;

typedef struct query {
    /* Fills `into` and returns true if the process belongs in the answer. */
    bool (*describe)(const call *c, const struct query *q, const setting *process, entry *into);
    size_t entry_bytes;
    char type;
    uint64_t sampled_at_us, after_us;
} query;

/* Returns how many entries there are, and writes them unless `out` is NULL. */
static unsigned walk(call *c, const query *q, char *out)
{
    unsigned count = 0;
    for (size_t i = c->scenario->processes[c->gpu].first; i < c->scenario->processes[c->gpu].end;
         i++) {
        const setting *process = scenario_record(c->scenario, KIND_PROCESS, i);
        entry found;
        if (process[PROCESS_GPU].number != (uint64_t)c->gpu || !q->describe(c, q, process, &found))
            continue;
        for (uint64_t left = number_or(process[PROCESS_COPIES], 1); left > 0; left--) {
            if (out)
                put_bytes(c, out + count * q->entry_bytes, &found, q->entry_bytes);
            count++;
            found.listed.pid++; /* a sample begins with its PID too */
        }
    }
    return count;
}

static void answer(call *c, const query *q, unsigned *count, void *out, nvmlReturn_t when_empty)
{
    if (!count)
        call_fail(c, NVML_ERROR_INVALID_ARGUMENT);
    if (!count || c->status != NVML_SUCCESS)
        return;
    unsigned room = out ? *count : 0, total = walk(c, q, NULL);
    if (total > room) {
        /* Under the `grow` fault, that many start only once the caller has been told the size. */
        *count = total > c->grow && total - c->grow > room ? total - c->grow : total;
        call_fail(c, NVML_ERROR_INSUFFICIENT_SIZE);
        return;
    }
    walk(c, q, out);
    *count = c->overcount && room ? room + c->overcount : total;
    if (total == 0)
        call_fail(c, when_empty);
}

static bool describe_listed(const call *c, const query *q, const setting *process, entry *into)
{
    setting gpu_instance = process[PROCESS_GPU_INSTANCE],
            compute_instance = process[PROCESS_COMPUTE_INSTANCE];
    if (!strchr(process[PROCESS_TYPE].given ? process[PROCESS_TYPE].text : "C", q->type))
        return false;
    if (c->instance != WHOLE_GPU &&
        (!gpu_instance.given || instance_number(gpu_instance, compute_instance) != c->instance))
        return false;
    uint64_t pid = process[PROCESS_PID].number;
    bool has_memory =
        process[PROCESS_MEMORY_BYTES].given && !c->device[DEVICE_WITHHOLDS_MEMORY].number;
    uint64_t bytes = call_drift(c, process[PROCESS_MEMORY_BYTES].number, pid);
    into->listed = (list_entry){
        .pid = (unsigned)pid,
        .usedGpuMemory = has_memory ? call_figure(c, bytes) : UINT64_MAX,
        .gpuInstanceId = (unsigned)number_or(gpu_instance, UINT_MAX),
        .computeInstanceId = gpu_instance.given ? (unsigned)compute_instance.number : UINT_MAX,
    };
    return true;
}

/* The type of the last list, which is what filled the driver's cache of names. */
static char last_listed;

static nvmlReturn_t list(const char *function, nvmlDevice_t device, char type, int version,
                         unsigned *count, void *out)
{
    call c = call_begin_on(function, device);
    size_t entry_bytes[] = {sizeof(nvmlProcessInfo_v1_t), sizeof(nvmlProcessInfo_v2_t),
                            sizeof(nvmlProcessInfo_t)};
    if (c.system[SYSTEM_V3_RECORD_BYTES].number == sizeof(list_entry))
        entry_bytes[2] = sizeof(list_entry);
    query q = {.describe = describe_listed, .entry_bytes = entry_bytes[version - 1], .type = type};
    answer(&c, &q, count, out, NVML_SUCCESS);
    last_listed = type;
    return call_end(&c);
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define LIST_GETTER(function, type, version, record) \
    nvmlReturn_t function(nvmlDevice_t device, unsigned *infoCount, record *infos) \
    { \
        return list(__func__, device, type, version, infoCount, infos); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

LIST_GETTER(nvmlDeviceGetComputeRunningProcesses, 'C', 1, nvmlProcessInfo_v1_t)
LIST_GETTER(nvmlDeviceGetComputeRunningProcesses_v2, 'C', 2, nvmlProcessInfo_v2_t)
LIST_GETTER(nvmlDeviceGetComputeRunningProcesses_v3, 'C', 3, nvmlProcessInfo_t)
LIST_GETTER(nvmlDeviceGetGraphicsRunningProcesses, 'G', 1, nvmlProcessInfo_v1_t)
LIST_GETTER(nvmlDeviceGetGraphicsRunningProcesses_v2, 'G', 2, nvmlProcessInfo_v2_t)
LIST_GETTER(nvmlDeviceGetGraphicsRunningProcesses_v3, 'G', 3, nvmlProcessInfo_t)
LIST_GETTER(nvmlDeviceGetMPSComputeRunningProcesses, 'M', 1, nvmlProcessInfo_v1_t)
LIST_GETTER(nvmlDeviceGetMPSComputeRunningProcesses_v2, 'M', 2, nvmlProcessInfo_v2_t)
LIST_GETTER(nvmlDeviceGetMPSComputeRunningProcesses_v3, 'M', 3, nvmlProcessInfo_t)

static bool describe_sample(const call *c, const query *q, const setting *process, entry *into)
{
    uint64_t pid = process[PROCESS_PID].number, any_use = 0;
    unsigned percents[4];
    for (int i = 0; i < 4; i++) {
        uint64_t percent = process[PROCESS_SM_PERCENT + i].number;
        any_use |= percent;
        percents[i] = (unsigned)call_figure(c, call_drift(c, percent, pid));
    }
    /* A sample with an age is the driver's mistake, so the caller's cut-off does not stop it. */
    uint64_t age_us = process[PROCESS_SAMPLE_AGE_US].number;
    into->sample = (nvmlProcessUtilizationSample_t){
        .pid = (unsigned)number_or(process[PROCESS_SAMPLE_PID], pid),
        .timeStamp = q->sampled_at_us - age_us,
        .smUtil = percents[0],
        .memUtil = percents[1],
        .encUtil = percents[2],
        .decUtil = percents[3],
    };
    return any_use && (age_us || q->sampled_at_us > q->after_us);
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
                                             nvmlProcessUtilizationSample_t *utilization,
                                             unsigned *processSamplesCount,
                                             unsigned long long lastSeenTimeStamp)
{
    call c = call_begin_on(__func__, device);
    if (c.instance != WHOLE_GPU || c.device[DEVICE_MIG_MODE].number)
        call_fail(&c, NVML_ERROR_NOT_SUPPORTED);
    uint64_t period_us = number_or(c.system[SYSTEM_SAMPLE_PERIOD_US], DEFAULT_SAMPLE_PERIOD_US);
    uint64_t unix_us = os_unix_us();
    query q = {
        .describe = describe_sample,
        .entry_bytes = sizeof *utilization,
        .sampled_at_us = period_us ? unix_us - unix_us % period_us : unix_us,
        .after_us = lastSeenTimeStamp,
    };
    answer(&c, &q, processSamplesCount, utilization, NVML_ERROR_NOT_FOUND);
    return call_end(&c);
}

/* As the Linux driver does: the first argument of whatever has that PID in the caller's /proc. */
static setting read_local_name(unsigned pid, char *name, size_t size)
{
    snprintf(name, size, "/proc/%u/cmdline", pid);
    FILE *file = fopen(name, "rb");
    if (!file)
        return (setting){.error = NVML_ERROR_NOT_FOUND};
    name[fread(name, 1, size - 1, file)] = '\0';
    fclose(file);
    return (setting){.text = name, .given = 1};
}

static bool is_under_wsl(void)
{
    FILE *device = fopen("/dev/dxg", "rb");
    return device && fclose(device) == 0;
}

nvmlReturn_t nvmlSystemGetProcessName(unsigned pid, char *name, unsigned length)
{
    call c = call_begin(__func__);
    char local[4096], cropped[sizeof local + 2];
    setting found = {.given = 0};
    for (size_t i = 0; i < c.scenario->counts[KIND_PROCESS]; i++) {
        const setting *process = scenario_record(c.scenario, KIND_PROCESS, i);
        bool just_listed =
            strchr(process[PROCESS_TYPE].given ? process[PROCESS_TYPE].text : "C", last_listed);
        if (process[PROCESS_PID].number == pid && (just_listed || !(found.given || found.error)))
            found = process[PROCESS_DRIVER_NAME];
    }
    if (!found.given && !found.error)
        found = read_local_name(pid, local, sizeof local);
    /* Unlike other strings, this one is cut to fit, and under WSL spoilt by any locale but "C". */
    if (found.given && length > 0) {
        snprintf(cropped, sizeof cropped, "%.4095s%s", found.text,
                 MB_CUR_MAX > 1 && is_under_wsl() ? "\xe0\xa4" : "");
        cropped[length < sizeof cropped ? length - 1 : sizeof cropped - 1] = '\0';
        found.text = cropped;
    }
    put_text(&c, name, length, found);
    return call_end(&c);
}
