"""A device's figures in nvitop's names and units, each from keys of the metric table."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from ..._monitor import Monitor
from . import _frames
from .utils import NA, KiB, NaType, bytes2human

Value = TypeVar("Value")


class MemoryInfo(NamedTuple):
    """In bytes."""

    total: int | NaType
    free: int | NaType
    used: int | NaType
    reserved: int | NaType = NA


class ClockInfos(NamedTuple):
    """In MHz."""

    graphics: int | NaType
    sm: int | NaType
    memory: int | NaType
    video: int | NaType


class ClockSpeedInfos(NamedTuple):
    current: ClockInfos
    max: ClockInfos


class UtilizationRates(NamedTuple):
    """In percent."""

    gpu: int | NaType
    memory: int | NaType
    encoder: int | NaType
    decoder: int | NaType


class ThroughputInfo(NamedTuple):
    """In KiB/s."""

    tx: int | NaType
    rx: int | NaType

    @property
    def transmit(self) -> int | NaType:
        return self.tx

    @property
    def receive(self) -> int | NaType:
        return self.rx


def _documented(method: Value, doc: str) -> Value:
    method.__doc__ = doc
    return method


def figure(key: str, convert: Callable[[Any], Value]) -> Callable[[Figures], Value | NaType]:
    def method(self: Figures) -> Value | NaType:
        [value] = self._read(key)
        return NA if value is NA else convert(value)

    return _documented(method, f"From ergtop's `{key}`, in nvitop's unit; or `NA`.")


def _several(kind: Callable[..., Value], keys: str) -> Callable[[Figures], Value]:
    return _documented(lambda self: kind(*self._read(*keys.split())), f"From ergtop's {keys}.")


def _human(size: Callable[[Figures], Any], scale: int = 1) -> Callable[[Figures], str]:
    return _documented(lambda self: _spelled(size(self), scale), "That figure as text, or `NA`.")


def _percent(kind: str) -> Callable[[Figures], float | NaType]:
    def method(self: Figures) -> float | NaType:
        return percent_of(*self._read(f"{kind}_used_bytes", f"{kind}_total_bytes"))

    return _documented(method, "The used share of the total, or `NA`.")


def _usage(kind: str) -> Callable[[Figures], str]:
    def method(self: Figures) -> str:
        return " / ".join(map(bytes2human, self._read(f"{kind}_used_bytes", f"{kind}_total_bytes")))

    return _documented(method, 'As "9001MiB / 23.99GiB".')


def percent_of(part: int | NaType, whole: int | NaType) -> float | NaType:
    known = isinstance(part, int) and isinstance(whole, int) and whole > 0
    return round(100 * int(part) / int(whole), 1) if known else NA


def _spelled(size: Any, scale: int) -> Any:
    """With a scale it is a rate; a list is one for each link."""
    if isinstance(size, list):
        return [_spelled(each, scale) for each in size]
    return NA if size is NA else bytes2human(size * scale) + "/s" * (scale > 1)


def thousandths(value: float) -> int:
    return round(value * 1000)


def _in_kib(rate: int | NaType | None) -> int | NaType:
    return round(rate / KiB) if isinstance(rate, int) else NA


def _switch(on: bool) -> str:
    return "Enabled" if on else "Disabled"


def _capability(text: str) -> tuple[int, int]:
    major, minor = map(int, text.split("."))
    return major, minor


def _over_links(combine: Callable[[list[Any]], Any], side: str = "", human: bool = False) -> Any:
    def method(self: Figures, interval: float | None = None) -> Any:
        links = self.nvlink_throughput(interval)
        both = ThroughputInfo(*(combine([link[way] for link in links]) for way in (0, 1)))
        found = getattr(both, side) if side else both
        return _spelled(found, KiB) if human else found

    return _documented(method, "From `nvlink_throughput`, in KiB/s or as text.")


def _total(rates: list[int | NaType]) -> int | NaType:
    known = [rate for rate in rates if isinstance(rate, int)]
    return sum(known) if known else NA


def _mean(rates: list[int | NaType]) -> int | NaType:
    known = [rate for rate in rates if isinstance(rate, int)]
    return round(sum(known) / len(known)) if known else NA


_CLOCKS = "{0}graphics_clock_mhz {0}sm_clock_mhz {0}memory_clock_mhz {0}video_clock_mhz"
_MEMORY = "memory_total_bytes memory_free_bytes memory_used_bytes memory_reserved_bytes"
_USE = "util_percent memory_util_percent encoder_percent decoder_percent"
_MODELS = {"wddm": "WDDM", "tcc": "WDM", "mcdm": "MCDM"}


class Figures:
    """The methods of `Device` that only read."""

    _gpu: int
    _instance: int | None

    def _read(self, *keys: str) -> list[Any]:
        """The values of these keys in the device's row of one frame, with `NA` for the unknown."""
        raise NotImplementedError

    name = figure("name", str)
    uuid = figure("uuid", str)
    bus_id = figure("pci_bus_id", str)
    serial = figure("serial", str)
    cuda_compute_capability = figure("compute_capability", _capability)

    memory_info = _several(MemoryInfo, _MEMORY)
    memory_total = figure("memory_total_bytes", int)
    memory_used = figure("memory_used_bytes", int)
    memory_free = figure("memory_free_bytes", int)
    memory_total_human = _human(memory_total)
    memory_used_human = _human(memory_used)
    memory_free_human = _human(memory_free)
    memory_percent = _percent("memory")
    memory_usage = _usage("memory")

    bar1_memory_info = _several(MemoryInfo, "bar1_total_bytes bar1_free_bytes bar1_used_bytes")
    bar1_memory_total = figure("bar1_total_bytes", int)
    bar1_memory_used = figure("bar1_used_bytes", int)
    bar1_memory_free = figure("bar1_free_bytes", int)
    bar1_memory_total_human = _human(bar1_memory_total)
    bar1_memory_used_human = _human(bar1_memory_used)
    bar1_memory_free_human = _human(bar1_memory_free)
    bar1_memory_percent = _percent("bar1")
    bar1_memory_usage = _usage("bar1")

    utilization_rates = _several(UtilizationRates, _USE)
    gpu_utilization = gpu_percent = figure("util_percent", int)
    memory_utilization = figure("memory_util_percent", int)
    encoder_utilization = figure("encoder_percent", int)
    decoder_utilization = figure("decoder_percent", int)

    clock_infos = clocks = _several(ClockInfos, _CLOCKS.format(""))
    max_clock_infos = max_clocks = _several(ClockInfos, _CLOCKS.format("max_"))
    graphics_clock = figure("graphics_clock_mhz", int)
    sm_clock = figure("sm_clock_mhz", int)
    memory_clock = figure("memory_clock_mhz", int)
    video_clock = figure("video_clock_mhz", int)
    max_graphics_clock = figure("max_graphics_clock_mhz", int)
    max_sm_clock = figure("max_sm_clock_mhz", int)
    max_memory_clock = figure("max_memory_clock_mhz", int)
    max_video_clock = figure("max_video_clock_mhz", int)

    fan_speed = figure("fan_percent", int)
    temperature = figure("temperature_c", int)
    power_usage = power_draw = figure("power_w", thousandths)
    power_limit = figure("power_limit_set_w", thousandths)

    pcie_tx_throughput = figure("pcie_tx_bytes_per_s", _in_kib)
    pcie_rx_throughput = figure("pcie_rx_bytes_per_s", _in_kib)
    pcie_tx_throughput_human = _human(pcie_tx_throughput, KiB)
    pcie_rx_throughput_human = _human(pcie_rx_throughput, KiB)

    nvlink_total_throughput = _over_links(_total)
    nvlink_mean_throughput = _over_links(_mean)
    nvlink_tx_throughput = _over_links(list, "tx")
    nvlink_rx_throughput = _over_links(list, "rx")
    nvlink_total_tx_throughput = _over_links(_total, "tx")
    nvlink_total_rx_throughput = _over_links(_total, "rx")
    nvlink_mean_tx_throughput = _over_links(_mean, "tx")
    nvlink_mean_rx_throughput = _over_links(_mean, "rx")
    nvlink_tx_throughput_human = _over_links(list, "tx", human=True)
    nvlink_rx_throughput_human = _over_links(list, "rx", human=True)
    nvlink_total_tx_throughput_human = _over_links(_total, "tx", human=True)
    nvlink_total_rx_throughput_human = _over_links(_total, "rx", human=True)
    nvlink_mean_tx_throughput_human = _over_links(_mean, "tx", human=True)
    nvlink_mean_rx_throughput_human = _over_links(_mean, "rx", human=True)

    display_active = figure("display_active", _switch)
    display_mode = figure("display_attached", _switch)
    persistence_mode = figure("persistence_mode", _switch)
    mig_mode = figure("mig_mode", _switch)
    current_driver_model = driver_model = figure("driver_model", lambda word: _MODELS.get(word, NA))
    performance_state = figure("performance_state", str)
    compute_mode = figure("compute_mode", lambda word: str(word).replace("_", " ").title())
    total_volatile_uncorrected_ecc_errors = figure("ecc_uncorrected_errors", int)

    # nvitop passes any other name on to NVML. These are the ones that ergtop reads.
    total_energy_consumption = figure("energy_counter_j", thousandths)
    power_management_limit = power_limit
    enforced_power_limit = figure("power_limit_w", thousandths)
    curr_pcie_link_generation = figure("pcie_generation", int)
    curr_pcie_link_width = figure("pcie_width", int)

    def clock_speed_infos(self) -> ClockSpeedInfos:
        """The clocks now, and at their highest."""
        return ClockSpeedInfos(self.clock_infos(), self.max_clock_infos())

    def power_status(self) -> str:
        """As "187W / 230W"."""
        both = self.power_usage(), self.power_limit()
        return " / ".join(f"{round(mw / 1000)}W" if isinstance(mw, int) else NA for mw in both)

    def pcie_throughput(self) -> ThroughputInfo:
        """Each over a sample of 20 ms."""
        return ThroughputInfo(
            *map(_in_kib, self._read("pcie_tx_bytes_per_s", "pcie_rx_bytes_per_s"))
        )

    def nvlink_link_count(self) -> int:
        """0 also where the driver does not say."""
        return int(self._read("nvlink_count")[0])

    def nvlink_throughput(self, interval: float | None = None) -> list[ThroughputInfo]:
        """Link by link, over the next `interval` seconds, or else over the last moments."""
        count = self.nvlink_link_count()
        if count == 0:
            return []
        if interval is not None and not interval >= 0:
            raise ValueError(f"`interval` is seconds from 0 up, not {interval!r}")
        if interval:
            # A monitor of its own, as another thread's sample would shorten the window.
            fields = _frames.spelled(_frames.LINKS)
            with Monitor(interval + 60, fields=fields, sample=0, on_demand=True) as monitor:
                monitor.snapshot()
                time.sleep(interval)
                frame = monitor.snapshot()
        else:
            frame = _frames.frame_with(_frames.LINKS, self._gpu)
        row = _frames.row_of(frame, self._gpu, None)
        sides = row.nvlink_links_tx_bytes_per_s, row.nvlink_links_rx_bytes_per_s
        sent, received = (map(_in_kib, side or [None] * count) for side in sides)
        return [*map(ThroughputInfo, sent, received)]
