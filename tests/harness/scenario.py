"""The parts of a stand-in machine. Setting an attribute changes what running clients see.

A value is a number or text in NVML's own unit, None (the driver answers NOT_SUPPORTED) or an Error.
"""

import enum
import os
import re
from dataclasses import dataclass, fields, make_dataclass
from pathlib import Path
from urllib.parse import quote

MIB = 1 << 20
GIB = 1 << 30
ALL_ONES = -1


class Error(enum.Enum):
    UNINITIALIZED = 1
    INVALID_ARGUMENT = 2
    NOT_SUPPORTED = 3
    NO_PERMISSION = 4
    ALREADY_INITIALIZED = 5
    NOT_FOUND = 6
    INSUFFICIENT_SIZE = 7
    INSUFFICIENT_POWER = 8
    DRIVER_NOT_LOADED = 9
    TIMEOUT = 10
    IRQ_ISSUE = 11
    LIBRARY_NOT_FOUND = 12
    FUNCTION_NOT_FOUND = 13
    CORRUPTED_INFOROM = 14
    GPU_IS_LOST = 15
    RESET_REQUIRED = 16
    OPERATING_SYSTEM = 17
    LIB_RM_VERSION_MISMATCH = 18
    IN_USE = 19
    MEMORY = 20
    NO_DATA = 21
    VGPU_ECC_NOT_SUPPORTED = 22
    INSUFFICIENT_RESOURCES = 23
    FREQ_NOT_SUPPORTED = 24
    ARGUMENT_VERSION_MISMATCH = 25
    DEPRECATED = 26
    NOT_READY = 27
    GPU_NOT_FOUND = 28
    INVALID_STATE = 29
    RESET_TYPE_NOT_SUPPORTED = 30
    UNKNOWN = 999
    UNLISTED = 4242  # as from a driver newer than the header


class Throttle(enum.IntFlag):
    IDLE = 0x1
    APPLICATION_CLOCKS = 0x2
    POWER_CAP = 0x4
    HARDWARE_SLOWDOWN = 0x8
    SYNC_BOOST = 0x10
    SOFTWARE_THERMAL = 0x20
    HARDWARE_THERMAL = 0x40
    POWER_BRAKE = 0x80
    DISPLAY_CLOCKS = 0x100


Number = int | Error | None
Text = str | bytes | Error | None


def line(kind, values):
    """One line of a scenario file."""

    def encode(value):
        if isinstance(value, Error):
            return f"!{value.value}"
        return quote(os.fsencode(value), "/:+$") if isinstance(value, str | bytes) else int(value)

    pairs = (f"{key}={encode(value)}" for key, value in values.items() if value is not None)
    return " ".join([kind, *pairs]) + "\n"


class Part:
    """Refuses misspelt attributes, and tells its owner of each change."""

    _owner = None

    def __setattr__(self, name, value):
        if not name.startswith("_") and not hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} has no setting {name!r}")
        super().__setattr__(name, value)
        if not name.startswith("_"):
            self._changed(name)

    def _changed(self, *names):
        if self._owner is not None:
            self._owner._changed()

    def _adopt(self, part, siblings):
        part._owner = self
        siblings.append(part)
        self._changed()
        return part

    def set(self, **values):
        """Changes several settings in one step, and returns the part."""
        owner, self._owner = self._owner, None
        try:
            for name, value in values.items():
                setattr(self, name, value)
        finally:
            self._owner = owner
        self._changed()
        return self

    def remove(self):
        """Takes this process, MIG device, GPU or fault off the machine."""
        owner, self._owner = self._owner, None
        owner._drop(self)
        owner._changed()

    def settings(self):
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(eq=False)
class Process(Part):
    """One entry in a GPU's lists, and its utilization sample unless every percentage is 0."""

    pid: int = 0
    type: str = "C"  # the lists that hold it: C, G and M (MPS), as in "C+G"; "" for none
    memory_bytes: int | None = 512 * MIB  # None arrives as all ones
    sm_percent: int | None = None
    memory_util_percent: int | None = None
    encoder_percent: int | None = None
    decoder_percent: int | None = None
    gpu_instance: int | None = None
    compute_instance: int | None = None
    sample_pid: int | None = None
    sample_age_us: int | None = None  # negative: from the future
    driver_name: Text = None  # by default, argv[0] of the local process with that PID
    copies: int | None = None  # it is listed this often, with PIDs that count up from `pid`


@dataclass(eq=False)
class Fault(Part):
    function: str | None = None
    gpu: int | None = None
    parent_only: bool | None = None
    error: int | None = None
    hang: bool | None = None
    holds_lock: bool | None = None
    delay_us: int | None = None
    all_ones: bool | None = None
    unterminated: bool | None = None
    overcount: int | None = None
    grow: int | None = None


@dataclass(eq=False)
class Device(Part):
    name: Text = None
    uuid: Text = None
    memory_total_bytes: Number = None
    memory_reserved_bytes: int = 0
    memory_used_bytes: Number = None  # without the reserved part
    bar1_total_bytes: Number = None
    bar1_used_bytes: Number = None


@dataclass(eq=False)
class Mig(Device):
    slot: int = 0  # its index for nvmlDeviceGetMigDeviceHandleByIndex
    gpu_instance: int = 0
    compute_instance: int = 0
    multiprocessors: int = 16
    slices: int = 1

    def add_process(self, process, **values):
        ids = {"gpu_instance": self.gpu_instance, "compute_instance": self.compute_instance}
        return self._owner.add_process(process, **ids, **values)

    def _identify(self, gpu_index):
        ids = f"{gpu_index:04x}{self.slot:04x}-{self.gpu_instance:02x}{self.compute_instance:02x}"
        self.uuid = self.uuid or f"MIG-{ids}-5c4d-9e5f-6a7b8c9d0e1f"


# Each counter and the rate that it grows at, per second.
RATES = {
    "energy_mj": "power_mw",
    "nvlink_tx_kib": "nvlink_tx_kib_s",
    "nvlink_rx_kib": "nvlink_rx_kib_s",
}


# The settings that the stand-in's own table gives a GPU, and their values on cards.distinct().
PLAIN_FIGURES = {
    key.lower(): int(value)
    for key, value in re.findall(
        r"FIGURE\((\w+),.* (\d+)\)", (Path(__file__).parents[1] / "standin/scenario.h").read_text()
    )
}
PlainFigures = make_dataclass(
    "PlainFigures", [(key, Number, None) for key in PLAIN_FIGURES], bases=(Device,), eq=False
)


@dataclass(eq=False)
class Gpu(PlainFigures):
    serial: Text = None
    bus_id: Text = None
    pci_device_id: int = 0
    pci_subsystem_id: int = 0
    compute_major: Number = None
    compute_minor: Number = None
    util_percent: Number = None
    memory_util_percent: Number = None
    encoder_percent: Number = None
    decoder_percent: Number = None
    temperature_c: Number = None
    shutdown_c: Number = None
    slowdown_c: Number = None
    throttle_reasons: Number = None
    graphics_clock_mhz: Number = None
    sm_clock_mhz: Number = None
    memory_clock_mhz: Number = None
    video_clock_mhz: Number = None
    max_graphics_clock_mhz: Number = None
    max_sm_clock_mhz: Number = None
    max_memory_clock_mhz: Number = None
    max_video_clock_mhz: Number = None
    power_mw: Number = None
    instant_power_mw: Number = None  # None: the same as power_mw
    memory_power_mw: Number = None
    power_limit_mw: Number = None
    enforced_limit_mw: Number = None
    min_limit_mw: Number = None
    max_limit_mw: Number = None
    energy_mj: Number = None  # where the counter starts; setting it again resets the counter
    energy_step_us: int = 100_000
    power_trace: Text = None  # the path of a Trace, for the counter and instant power to follow
    pcie_tx_kib_s: Number = None
    pcie_rx_kib_s: Number = None
    nvlink_count: Number = None
    nvlink_tx_kib_s: Number = None  # summed over the links
    nvlink_rx_kib_s: Number = None
    nvlink_tx_kib: int = 0  # like energy_mj
    nvlink_rx_kib: int = 0
    ecc_corrected: Number = None
    ecc_uncorrected: Number = None
    lifetime_ecc_corrected: Number = None
    lifetime_ecc_uncorrected: Number = None
    driver_model: Number = None
    withholds_memory: bool = False  # of processes, as under WDDM and WSL
    mig_mode: Number = None
    max_mig_devices: Number = 0

    def __post_init__(self):
        self._processes = []
        self._instances = []
        self._published = {}

    @property
    def index(self):
        return self._owner.gpus.index(self)

    @property
    def processes(self):
        return tuple(self._processes)

    @property
    def instances(self):
        return tuple(self._instances)

    def add_process(self, process, **values):
        """Lists a PID, or anything with a `pid`, on this GPU."""
        return self._adopt(Process(getattr(process, "pid", process), **values), self._processes)

    def add_instance(self, mig):
        """Adds a MIG device, which clients see while `mig_mode` is 1."""
        if self._owner is not None:
            mig._identify(self.index)
        return self._adopt(mig, self._instances)

    def _drop(self, part):
        (self._instances if isinstance(part, Mig) else self._processes).remove(part)

    def _changed(self, *names):
        for name in RATES.keys() & names:
            getattr(self, "_published", {}).pop(name, None)
        super()._changed()

    def _counter_at(self, name, time_us):
        """What clients read at that time, going by the last published line. As in counters.c."""
        old = self._published
        rate = old[RATES[name]] if isinstance(old[RATES[name]], int) else 0
        return old[name] + rate * (time_us - old["counters_at_us"]) // 1_000_000

    def _carry_counters(self, values, now_us):
        old = self._published
        for name in RATES:
            if isinstance(old.get(name), int):
                values[name] = self._counter_at(name, now_us)
        if isinstance(old.get("energy_mj"), int):
            stepped_at_us = now_us - now_us % (self.energy_step_us or 1)
            values["energy_before_mj"] = (
                self._counter_at("energy_mj", stepped_at_us)
                if stepped_at_us >= old["counters_at_us"]
                else old.get("energy_before_mj", old["energy_mj"])
            )
        values["counters_at_us"] = now_us
        self._published = dict(values)

    def _lines(self, index, now_us):
        values = self.settings()
        self._carry_counters(values, now_us)
        yield line("gpu", values)
        for mig in self._instances:
            yield line("mig", {"parent": index, **mig.settings()})
        for process in self._processes:
            yield line("process", {"gpu": index, **process.settings()})
