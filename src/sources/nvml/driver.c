#include "sources/nvml/driver.h"

#include "core/feed.h"
#include "core/parse.h"

#include <string.h>

static const char *cure_for(int code)
{
    switch (code) {
    case NV_DRIVER_NOT_LOADED:
        return "Its kernel module is not running. Load it (`sudo modprobe nvidia`), or reinstall "
               "the driver if the kernel was updated; a container needs `--gpus all`.";
    case NV_LIBRARY_MISMATCH:
        return "The library does not match the running kernel module, as after a driver update. "
               "Reboot, or reload the module.";
    case NV_NO_PERMISSION:
    case NV_OPERATING_SYSTEM:
        return "Ask for access to the GPU devices; on many systems that is the `video` group.";
    default:
        return "See whether `nvidia-smi` works, and what the kernel log says.";
    }
}

static const char *cure_on_windows(int code)
{
    if (erg__nvml_status(code) == ERG_DENIED)
        return "Run ergtop as an administrator.";
    return "Restart Windows if the driver was just updated. Otherwise see what Device Manager says "
           "of the GPU, or reinstall the driver.";
}

static erg_status explain(const erg_system *system, const nv_call *call, int code,
                          erg_notice *notice)
{
    erg_status status = erg__nvml_status(code) == ERG_DENIED ? ERG_DENIED : ERG_FAILED;
    erg__notice_set(notice, status, "The NVIDIA driver will not start (%s: %s). %s",
                    erg__nvml_symbol(call->function), erg__nvml_error(code),
                    system->platform == ERG_WINDOWS ? cure_on_windows(code) : cure_for(code));
    return status;
}

static void read_versions(nv_driver *driver)
{
    nv_device system = {.driver = driver};
    driver->version = erg__nvml_ask_version(&system, NV_CALL_DRIVER_VERSION, driver->version_text);
    driver->cuda_version =
        erg__nvml_ask_version(&system, NV_CALL_CUDA_VERSION, driver->cuda_version_text);
}

/* docs/platforms.md has the table. An unreadable version counts as the oldest. */
nv_habits erg__nvml_habits(const char *version, const erg_system *system)
{
    uint64_t major = 0, minor = 0;
    if (erg__scan_unsigned(&version, &major) && *version++ == '.')
        erg__scan_unsigned(&version, &minor);
    nv_habits habits = {.major = major < 10000 ? (unsigned)major : 0, .pid_space = ERG_PIDS_OURS};

    bool translates = habits.major > 535 || (habits.major == 535 && minor >= 113);
    if (system->platform == ERG_WSL) {
        habits.pid_space = ERG_PIDS_MIXED;
    } else if (system->in_pid_namespace && !translates) {
        habits.pid_space = ERG_PIDS_HOST;
    } else if (system->in_pid_namespace) {
        habits.foreign_samples = habits.major < 570;
        habits.mixed_samples = !habits.foreign_samples;
    }
    return habits;
}

erg_status erg__nvml_start(nv_driver *driver, const erg_system *system, size_t *gpu_count,
                           erg_notice *notice)
{
    nv_call call = {.function = NV_CALL_INIT};
    int code = erg__nvml_call(&driver->library, &call);
    if (code != NV_SUCCESS)
        return explain(system, &call, code, notice);

    uint32_t count = UINT32_MAX;
    call = (nv_call){NV_CALL_COUNT, .p = &count};
    code = erg__nvml_call(&driver->library, &call);
    if (code != NV_SUCCESS || count > ERG_MAX_GPUS) {
        erg__nvml_stop(driver);
        if (code != NV_SUCCESS)
            return explain(system, &call, code, notice);
        erg__notice_set(notice, ERG_FAILED,
                        "The NVIDIA driver reports %u GPUs, and ergtop takes at most %d.",
                        (unsigned)count, ERG_MAX_GPUS);
        return ERG_FAILED;
    }
    *gpu_count = count;
    read_versions(driver);
    driver->machine = system->machine;
    driver->owes_version =
        !erg__known(driver->version) && erg__nvml_habits("", system).pid_space == ERG_PIDS_HOST;
    return ERG_OK;
}

void erg__nvml_stop(const nv_driver *driver)
{
    erg__nvml_call(&driver->library, &(nv_call){.function = NV_CALL_SHUTDOWN});
}
