"""A small nvidia-smi on pynvml: `-q`, and `--query-gpu=FIELDS --format=csv,noheader`.

tests/test_cards.py holds its wording to the real one's.
"""

import sys

import pynvml as nv

MIB = 1 << 20
NO_INSTANCE = 0xFFFFFFFF


def mib(size_bytes):
    return f"{-(-size_bytes // MIB)} MiB"


def memory(device):
    return nv.nvmlDeviceGetMemoryInfo(device, nv.nvmlMemory_v2)


def shown(form, function, *arguments):
    """A field: one call, and a format, a list of words or a function for its result."""
    if isinstance(form, str | list):
        form = form.format if isinstance(form, str) else form.__getitem__
    return lambda device: form(function(device, *arguments))


def watts(power_mw):
    return f"{power_mw / 1000:.2f} W"


SWITCH = ["Disabled", "Enabled"]
COMPUTE_MODES = ["Default", "Exclusive_Thread", "Prohibited", "Exclusive_Process"]
CLOCKS = ["graphics", "sm", "memory", "video"]

FIELDS = {
    "index": shown("{}", nv.nvmlDeviceGetIndex),
    "driver_version": lambda _: nv.nvmlSystemGetDriverVersion(),
    "name": nv.nvmlDeviceGetName,
    "serial": nv.nvmlDeviceGetSerial,
    "uuid": nv.nvmlDeviceGetUUID,
    "pci.bus_id": shown("{.busId}", nv.nvmlDeviceGetPciInfo),
    "pci.device_id": shown("0x{.pciDeviceId:08X}", nv.nvmlDeviceGetPciInfo),
    "pci.sub_device_id": shown("0x{.pciSubSystemId:08X}", nv.nvmlDeviceGetPciInfo),
    "pcie.link.gen.current": shown("{}", nv.nvmlDeviceGetCurrPcieLinkGeneration),
    "pcie.link.gen.max": shown("{}", nv.nvmlDeviceGetMaxPcieLinkGeneration),
    "pcie.link.width.current": shown("{}", nv.nvmlDeviceGetCurrPcieLinkWidth),
    "pcie.link.width.max": shown("{}", nv.nvmlDeviceGetMaxPcieLinkWidth),
    "display_attached": shown(["No", "Yes"], nv.nvmlDeviceGetDisplayMode),
    "display_active": shown(SWITCH, nv.nvmlDeviceGetDisplayActive),
    "persistence_mode": shown(SWITCH, nv.nvmlDeviceGetPersistenceMode),
    "driver_model.current": shown(["WDDM", "TCC", "MCDM"], nv.nvmlDeviceGetCurrentDriverModel),
    "fan.speed": shown("{} %", nv.nvmlDeviceGetFanSpeed),
    "pstate": shown("P{}", nv.nvmlDeviceGetPerformanceState),
    "clocks_event_reasons.active": shown("0x{:016X}", nv.nvmlDeviceGetCurrentClocksEventReasons),
    "memory.total": lambda device: mib(memory(device).total),
    "memory.reserved": lambda device: mib(memory(device).reserved),
    "memory.used": lambda device: mib(memory(device).used),
    "memory.free": lambda device: mib(memory(device).free),
    "compute_mode": shown(COMPUTE_MODES, nv.nvmlDeviceGetComputeMode),
    "compute_cap": shown("{0[0]}.{0[1]}", nv.nvmlDeviceGetCudaComputeCapability),
    "utilization.gpu": shown("{.gpu} %", nv.nvmlDeviceGetUtilizationRates),
    "utilization.memory": shown("{.memory} %", nv.nvmlDeviceGetUtilizationRates),
    "utilization.encoder": shown("{[0]} %", nv.nvmlDeviceGetEncoderUtilization),
    "utilization.decoder": shown("{[0]} %", nv.nvmlDeviceGetDecoderUtilization),
    "temperature.gpu": shown("{}", nv.nvmlDeviceGetTemperatureV, nv.NVML_TEMPERATURE_GPU),
    "power.draw": shown(watts, nv.nvmlDeviceGetPowerUsage),
    "power.draw.instant": shown(
        lambda fields: watts(fields[0].value.uiVal),
        nv.nvmlDeviceGetFieldValues,
        [nv.NVML_FI_DEV_POWER_INSTANT],
    ),
    "power.limit": shown(watts, nv.nvmlDeviceGetPowerManagementLimit),
    "enforced.power.limit": shown(watts, nv.nvmlDeviceGetEnforcedPowerLimit),
    "mig.mode.current": shown(lambda modes: SWITCH[modes[0]], nv.nvmlDeviceGetMigMode),
    **{
        f"ecc.errors.{kind}.{span}.total": shown("{}", nv.nvmlDeviceGetTotalEccErrors, i, j)
        for i, kind in enumerate(["corrected", "uncorrected"])
        for j, span in enumerate(["volatile", "aggregate"])
    },
    **{
        f"clocks.current.{name}": shown("{} MHz", nv.nvmlDeviceGetClockInfo, clock)
        for clock, name in enumerate(CLOCKS)
    },
    **{
        f"clocks.max.{name}": shown("{} MHz", nv.nvmlDeviceGetMaxClockInfo, clock)
        for clock, name in enumerate(CLOCKS[:3])
    },
}


def attempt(read, otherwise, *arguments):
    try:
        return read(*arguments)
    except (nv.NVMLError_NotSupported, nv.NVMLError_NotFound):
        return otherwise


def gpus():
    return map(nv.nvmlDeviceGetHandleByIndex, range(nv.nvmlDeviceGetCount()))


def query(names):
    return [", ".join(attempt(FIELDS[name], "[N/A]", gpu) for name in names) for gpu in gpus()]


def sizes(title, info, **attributes):
    return title, [(name, mib(getattr(info, key))) for name, key in attributes.items()]


def frame_buffer(title, device):
    return sizes(
        title, memory(device), Total="total", Reserved="reserved", Used="used", Free="free"
    )


def bar1(title, device):
    info = nv.nvmlDeviceGetBAR1MemoryInfo(device)
    return sizes(title, info, Total="bar1Total", Used="bar1Used", Free="bar1Free")


def instances(gpu):
    for slot in range(nv.nvmlDeviceGetMaxMigDeviceCount(gpu)):
        if mig := attempt(nv.nvmlDeviceGetMigDeviceHandleByIndex, None, gpu, slot):
            count = nv.nvmlDeviceGetAttributes(mig).multiprocessorCount
            lines = [
                ("Index", slot),
                ("GPU Instance ID", nv.nvmlDeviceGetGpuInstanceId(mig)),
                ("Compute Instance ID", nv.nvmlDeviceGetComputeInstanceId(mig)),
                ("Device Attributes", [("Shared", [("Multiprocessor count", count)])]),
                frame_buffer("Shared FB Memory Usage", mig),
                bar1("Shared BAR1 Memory", mig),
            ]
            yield "MIG Device", lines


def processes(gpu):
    found = {}
    for letter, listing in [
        ("C", nv.nvmlDeviceGetComputeRunningProcesses),
        ("G", nv.nvmlDeviceGetGraphicsRunningProcesses),
    ]:
        for process in listing(gpu):
            found.setdefault(process.pid, (process, []))[1].append(letter)
    for process, letters in map(found.get, sorted(found)):
        ids = (process.gpuInstanceId, process.computeInstanceId)
        ids = ["N/A" if number == NO_INSTANCE else number for number in ids]
        size = process.usedGpuMemory
        withheld = "Not available in WDDM driver model"
        details = [
            ("Type", "+".join(letters)),
            ("Name", attempt(nv.nvmlSystemGetProcessName, "", process.pid)),
            ("Used GPU Memory", withheld if size is None else mib(size)),
        ]
        yield from [("GPU instance ID", ids[0]), ("Compute instance ID", ids[1])]
        yield "Process ID", process.pid, details


def describe(gpu):
    def reading(form, function, which):
        return attempt(shown(form, function, which), "N/A", gpu)

    throughput = [
        (f"{way} Throughput", reading("{} KB/s", nv.nvmlDeviceGetPcieThroughput, counter))
        for counter, way in enumerate(["Tx", "Rx"])
    ]
    video = reading("{} MHz", nv.nvmlDeviceGetMaxClockInfo, nv.NVML_CLOCK_VIDEO)
    return [
        *instances(gpu),
        ("PCI", throughput),
        attempt(frame_buffer, ("FB Memory Usage", []), "FB Memory Usage", gpu),
        bar1("BAR1 Memory Usage", gpu),
        ("Max Clocks", [("Video", video)]),
        ("Processes", list(processes(gpu))),
    ]


def indented(lines, depth=0):
    """Each line is a name, then a value or a list of the lines under it, or both."""
    for name, *rest in lines:
        label = "    " * depth + name
        yield label if isinstance(rest[0], list) else f"{label:<55}: {rest[0]}"
        if isinstance(rest[-1], list):
            yield from indented(rest[-1], depth + 1)


def report():
    cuda = nv.nvmlSystemGetCudaDriverVersion()
    top = [("CUDA Version", f"{cuda // 1000}.{cuda % 1000 // 10}")]
    return indented(top + [(f"GPU {FIELDS['pci.bus_id'](gpu)}", describe(gpu)) for gpu in gpus()])


def main(option):
    try:
        nv.nvmlInit()
    except nv.NVMLError as error:
        return 9, [f"Failed to initialize NVML: {error}"]
    if nv.nvmlDeviceGetCount() == 0:
        return 6, ["No devices were found"]
    if option == "-q":
        return 0, report()
    names = option.removeprefix("--query-gpu=").split(",")
    if unknown := [name for name in names if name not in FIELDS]:
        return 2, [f'Field "{unknown[0]}" is not a valid field to query.']
    return 0, query(names)


if __name__ == "__main__":
    status, output = main(sys.argv[1])
    print(*output, sep="\n")
    sys.exit(status)
