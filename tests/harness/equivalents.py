"""For each of ergtop's keys, the expressions that give the same figure in pynvml and in nvitop.

`h` is pynvml's handle, `d` nvitop's device and `p` its process. None: that peer has no such figure.
"""

SETUP = """
import shlex, nvitop
from pynvml import *
from nvitop import NA, host
nvmlInit()

def word(text):
    return text if text is NA else text.lower().replace(" ", "_")

def switch(text):
    return text if text is NA else text == "Enabled"

def each_link(rates_kib_s):
    return [rate * 1024 for rate in rates_kib_s] or NA

def memory(h):
    return nvmlDeviceGetMemoryInfo(h, nvmlMemory_v2)

def field(h, key):
    [found] = nvmlDeviceGetFieldValues(h, [key])
    if found.nvmlReturn:
        raise NVMLError(found.nvmlReturn)
    return found.value.uiVal

def mig_handle(h, index):
    return h if index is None else nvmlDeviceGetMigDeviceHandleByIndex(h, index)

def lists(h):
    return {
        "C": nvmlDeviceGetComputeRunningProcesses(h),
        "G": nvmlDeviceGetGraphicsRunningProcesses(h),
    }

def listed(h):
    return {entry.pid: entry for entries in lists(h).values() for entry in entries}

def use(h, pid, name):
    return sum(getattr(s, name) for s in nvmlDeviceGetProcessUtilization(h, 0) if s.pid == pid)

def throttles(h):
    bits = nvmlDeviceGetCurrentClocksEventReasons(h) & ~nvmlClocksEventReasonGpuIdle
    names = {
        nvmlClocksEventReasonSwPowerCap: "power_cap",
        nvmlClocksEventReasonSwThermalSlowdown: "sw_thermal",
        nvmlClocksEventReasonHwThermalSlowdown: "hw_thermal",
        nvmlClocksEventReasonHwPowerBrakeSlowdown: "hw_power_brake",
        nvmlClocksEventReasonHwSlowdown: "hw_slowdown",
        nvmlClocksEventReasonApplicationsClocksSetting: "application_clocks",
        nvmlClocksEventReasonDisplayClockSetting: "display_clocks",
        nvmlClocksEventReasonSyncBoost: "sync_boost",
    }
    return sorted(name for bit, name in names.items() if bits & bit)
"""

_COMPUTE_MODES = ["default", "exclusive_thread", "prohibited", "exclusive_process"]
_ECC = "nvmlDeviceGetTotalEccErrors(h, NVML_MEMORY_ERROR_TYPE_{}, NVML_VOLATILE_ECC)".format
_CLOCKS = {"sm": "SM", "graphics": "GRAPHICS", "memory": "MEM", "video": "VIDEO"}

_DEVICE = {
    "uuid": ("nvmlDeviceGetUUID(h)", "d.uuid()"),
    "name": ("nvmlDeviceGetName(h)", "d.name()"),
    "memory_used_bytes": ("memory(h).used", "d.memory_used()"),
    "memory_free_bytes": ("memory(h).free", "d.memory_free()"),
    "memory_total_bytes": ("memory(h).total", "d.memory_total()"),
    "memory_percent": ("100 * memory(h).used / memory(h).total", "d.memory_percent()"),
    "bar1_used_bytes": ("nvmlDeviceGetBAR1MemoryInfo(h).bar1Used", "d.bar1_memory_used()"),
    "memory_reserved_bytes": ("memory(h).reserved", "d.memory_info().reserved"),
    "bar1_free_bytes": ("nvmlDeviceGetBAR1MemoryInfo(h).bar1Free", "d.bar1_memory_free()"),
    "bar1_total_bytes": ("nvmlDeviceGetBAR1MemoryInfo(h).bar1Total", "d.bar1_memory_total()"),
}

GPUS = _DEVICE | {
    "index": ("nvmlDeviceGetIndex(h)", "d.index"),
    "pci_bus_id": ("nvmlDeviceGetPciInfo(h).busId", "d.bus_id()"),
    "serial": ("nvmlDeviceGetSerial(h)", "d.serial()"),
    "driver_version": ("nvmlSystemGetDriverVersion()", "d.driver_version()"),
    "cuda_version": (None, "d.cuda_driver_version()"),
    "compute_capability": (
        "'%d.%d' % nvmlDeviceGetCudaComputeCapability(h)",
        "'%d.%d' % d.cuda_compute_capability()",
    ),
    # nvml.h calls TCC "WDM", and so does nvitop. We use nvidia-smi's name.
    "driver_model": (
        "['wddm', 'tcc', 'mcdm'][nvmlDeviceGetCurrentDriverModel(h)]",
        "{'WDM': 'tcc'}.get(d.current_driver_model(), word(d.current_driver_model()))",
    ),
    "util_percent": ("nvmlDeviceGetUtilizationRates(h).gpu", "d.gpu_utilization()"),
    "memory_util_percent": ("nvmlDeviceGetUtilizationRates(h).memory", "d.memory_utilization()"),
    "encoder_percent": ("nvmlDeviceGetEncoderUtilization(h)[0]", "d.encoder_utilization()"),
    "decoder_percent": ("nvmlDeviceGetDecoderUtilization(h)[0]", "d.decoder_utilization()"),
    "bar1_percent": (None, "d.bar1_memory_percent()"),
    "temperature_c": ("nvmlDeviceGetTemperatureV(h, NVML_TEMPERATURE_GPU)", "d.temperature()"),
    "fan_percent": ("nvmlDeviceGetFanSpeed(h)", "d.fan_speed()"),
    "performance_state": ("f'P{nvmlDeviceGetPerformanceState(h)}'", "d.performance_state()"),
    **{
        f"{name}_clock_mhz": (f"nvmlDeviceGetClockInfo(h, NVML_CLOCK_{kind})", f"d.{name}_clock()")
        for name, kind in _CLOCKS.items()
    },
    **{
        f"max_{name}_clock_mhz": (
            f"nvmlDeviceGetMaxClockInfo(h, NVML_CLOCK_{kind})",
            f"d.max_{name}_clock()",
        )
        for name, kind in _CLOCKS.items()
    },
    "throttle_reasons": ("throttles(h)", None),
    "power_w": ("nvmlDeviceGetPowerUsage(h) / 1000", "d.power_usage() / 1000"),
    "power_limit_w": ("nvmlDeviceGetEnforcedPowerLimit(h) / 1000", "d.power_limit() / 1000"),
    "power_limit_set_w": ("nvmlDeviceGetPowerManagementLimit(h) / 1000", "d.power_limit() / 1000"),
    "power_limit_min_w": ("nvmlDeviceGetPowerManagementLimitConstraints(h)[0] / 1000", None),
    "power_limit_max_w": ("nvmlDeviceGetPowerManagementLimitConstraints(h)[1] / 1000", None),
    "energy_counter_j": ("nvmlDeviceGetTotalEnergyConsumption(h) / 1000", None),
    "pcie_generation": ("nvmlDeviceGetCurrPcieLinkGeneration(h)", None),
    "pcie_width": ("nvmlDeviceGetCurrPcieLinkWidth(h)", None),
    # nvml.h says KB/s. nvitop is right to read that as KiB/s: see test_cards.py.
    "pcie_tx_bytes_per_s": (
        "nvmlDeviceGetPcieThroughput(h, NVML_PCIE_UTIL_TX_BYTES) * 1024",
        "d.pcie_tx_throughput() * 1024",
    ),
    "pcie_rx_bytes_per_s": (
        "nvmlDeviceGetPcieThroughput(h, NVML_PCIE_UTIL_RX_BYTES) * 1024",
        "d.pcie_rx_throughput() * 1024",
    ),
    # Where the driver refuses, nvitop counts 0 links.
    "nvlink_count": ("field(h, NVML_FI_DEV_NVLINK_LINK_COUNT)", "d.nvlink_link_count() or NA"),
    "nvlink_tx_bytes_per_s": (None, "d.nvlink_total_tx_throughput(0.02) * 1024"),
    "nvlink_rx_bytes_per_s": (None, "d.nvlink_total_rx_throughput(0.02) * 1024"),
    "nvlink_links_tx_bytes_per_s": (None, "each_link(d.nvlink_tx_throughput(0.02))"),
    "nvlink_links_rx_bytes_per_s": (None, "each_link(d.nvlink_rx_throughput(0.02))"),
    "ecc_corrected_errors": (_ECC("CORRECTED"), None),
    "ecc_uncorrected_errors": (_ECC("UNCORRECTED"), "d.total_volatile_uncorrected_ecc_errors()"),
    "compute_mode": (f"{_COMPUTE_MODES}[nvmlDeviceGetComputeMode(h)]", "word(d.compute_mode())"),
    "persistence_mode": ("nvmlDeviceGetPersistenceMode(h) == 1", "switch(d.persistence_mode())"),
    "display_active": ("nvmlDeviceGetDisplayActive(h) == 1", "switch(d.display_active())"),
    "display_attached": ("nvmlDeviceGetDisplayMode(h) == 1", "switch(d.display_mode())"),
    "mig_mode": ("nvmlDeviceGetMigMode(h)[0] == 1", "switch(d.mig_mode())"),
    "mig_slot_count": ("nvmlDeviceGetMaxMigDeviceCount(h)", "d.max_mig_device_count()"),
    "process_count": ("len(listed(h))", "len(d.processes())"),
}

INSTANCES = _DEVICE | {
    "gpu": (
        "nvmlDeviceGetIndex(nvmlDeviceGetDeviceHandleFromMigDeviceHandle(h))",
        "d.physical_index",
    ),
    "index": (None, "d.mig_index"),
    "gpu_instance_id": ("nvmlDeviceGetGpuInstanceId(h)", "d.gpu_instance_id()"),
    "compute_instance_id": ("nvmlDeviceGetComputeInstanceId(h)", "d.compute_instance_id()"),
    "sm_count": ("nvmlDeviceGetAttributes(h).multiprocessorCount", None),
}

PROCESSES = {
    "gpu": (None, "d.physical_index"),
    "instance": (None, "d.mig_index if d.is_mig_device() else None"),
    "pid": ("listed(h)[p.pid].pid", "p.pid"),
    "ppid": (None, "p.ppid()"),
    "start_time": (None, "p.create_time()"),
    "elapsed_s": (None, "p.running_time_in_seconds()"),
    "type": (
        "'+'.join(kind for kind, all in lists(h).items() if p.pid in [e.pid for e in all])",
        "p.type",
    ),
    "name": (None, "p.name()"),
    # nvitop prefers double quotes, so the words are compared as a shell would read them.
    "command": (None, "shlex.split(p.command())"),
    "user": (None, "p.username()"),
    "gpu_memory_bytes": ("listed(h)[p.pid].usedGpuMemory", "p.gpu_memory()"),
    "gpu_memory_percent": (None, "p.gpu_memory_percent()"),
    "sm_percent": ("use(h, p.pid, 'smUtil')", "p.gpu_sm_utilization()"),
    "memory_util_percent": ("use(h, p.pid, 'memUtil')", "p.gpu_memory_utilization()"),
    "encoder_percent": ("use(h, p.pid, 'encUtil')", "p.gpu_encoder_utilization()"),
    "decoder_percent": ("use(h, p.pid, 'decUtil')", "p.gpu_decoder_utilization()"),
    "cpu_percent": (None, "p.cpu_percent()"),
    "cpu_time_s": (None, "sum(p.cpu_times()[:2])"),
    "rss_bytes": (None, "p.host_memory()"),
    "rss_percent": (None, "p.host_memory_percent()"),
}

HOST = {
    "name": (None, "host.hostname()"),
    "platform": (None, "'wsl' if host.WSL else 'windows' if host.WINDOWS else 'linux'"),
    "cpu_count": (None, "host.cpu_count()"),
    "memory_used_bytes": (None, "host.virtual_memory().used"),
    "memory_available_bytes": (None, "host.virtual_memory().available"),
    "memory_total_bytes": (None, "host.virtual_memory().total"),
    "memory_percent": (None, "host.memory_percent()"),
    "swap_used_bytes": (None, "host.swap_memory().used"),
    "swap_total_bytes": (None, "host.swap_memory().total"),
    # Without swap, nvitop says that 0% of it is used.
    "swap_percent": (None, "host.swap_percent() if host.swap_memory().total else None"),
    "load_1m": (None, "host.load_average()[0]"),
    "load_5m": (None, "host.load_average()[1]"),
    "load_15m": (None, "host.load_average()[2]"),
    "uptime_s": (None, "host.uptime()"),
}

TABLES = {"gpus": GPUS, "instances": INSTANCES, "processes": PROCESSES, "host": HOST}
