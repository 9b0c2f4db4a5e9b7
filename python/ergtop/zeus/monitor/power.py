"""The GPUs' power over time."""

from __future__ import annotations

import time
from dataclasses import dataclass
from enum import Enum
from typing import Literal, Union

from ... import Meter, _native
from ..device.exception import ZeusBaseGPUError
from ..device.gpu import ZeusGPUNotSupportedError, get_gpus
from ._recorder import Recorder, chosen_gpus
from .energy import _known

# Half of the period at which most NVIDIA cards renew their readings.
_USUAL_PERIOD_S = 0.05


class PowerDomain(Enum):
    """The whole card now, the whole card over the last second, or its memory over that."""

    DEVICE_INSTANT = "device_instant"
    DEVICE_AVERAGE = "device_average"
    MEMORY_AVERAGE = "memory_average"


@dataclass
class PowerSample:
    """A GPU's milliwatts at a Unix time."""

    timestamp: float
    gpu_index: int
    power_mw: float


_Domain = Union[PowerDomain, Literal["device_instant", "device_average", "memory_average"]]

# The library's key, and the getter of a GPU.
_SOURCES = {
    PowerDomain.DEVICE_INSTANT: ("instant_power_w", "get_instant_power_usage"),
    PowerDomain.DEVICE_AVERAGE: ("average_power_w", "get_average_power_usage"),
    PowerDomain.MEMORY_AVERAGE: ("memory_power_w", "get_average_memory_power_usage"),
}


def infer_counter_update_period(gpu_indicies: list[int]) -> float:
    """Seconds between samples that miss no step of these GPUs' counters; 0.1 at most."""
    with Meter(gpu_indicies, [], sync=False) as meter:
        with meter.window() as window:
            time.sleep(0.2)
        periods = [gpu.period_s / 2 if gpu.period_s else _USUAL_PERIOD_S for gpu in window.gpus]
    return min([*periods, 0.1])


def _offers(index: int, domain: PowerDomain) -> bool:
    try:
        getattr(get_gpus(), _SOURCES[domain][1])(index)
    except ZeusBaseGPUError as error:
        return not isinstance(error, ZeusGPUNotSupportedError)
    return True


def _listed(domains: list[PowerDomain]) -> str:
    return ", ".join(domain.value for domain in domains) or "none"


class PowerMonitor:
    """Samples power every `update_period` seconds (0.05 for None) until it is stopped.

    It keeps the samples that differ from the one before: the newest `max_samples_per_gpu` of each
    domain, or a million. By default it takes each domain that all the GPUs offer. Times are Unix's.
    """

    def __init__(
        self,
        gpu_indices: list[int] | None = None,
        update_period: float | None = None,
        max_samples_per_gpu: int | None = None,
        power_domains: list[_Domain] | None = None,
    ) -> None:
        if power_domains is not None and not power_domains:
            raise ValueError("`power_domains` is empty; None stands for all that the GPUs offer")
        self.gpu_indices = chosen_gpus(gpu_indices)
        self.update_period = _USUAL_PERIOD_S if update_period is None else update_period
        offered = [one for one in PowerDomain if all(_offers(i, one) for i in self.gpu_indices)]
        wanted = offered if power_domains is None else [PowerDomain(one) for one in power_domains]
        if lacking := [one for one in wanted if one not in offered]:
            raise ValueError(f"These GPUs lack {_listed(lacking)}; they offer {_listed(offered)}")
        if not wanted:
            raise ZeusGPUNotSupportedError("There is no power reading that all these GPUs offer.")
        self.measurement_domains = [one for one in PowerDomain if one in wanted]
        keys = [_SOURCES[one][0] for one in self.measurement_domains]
        self._recorder = Recorder(
            self.gpu_indices, keys, self.update_period, max_samples_per_gpu, energy=True
        )

    def stop(self) -> None:
        """What has been recorded stays readable."""
        self._recorder.stop()

    def _key(self, domain: _Domain) -> str:
        domain = PowerDomain(domain)
        if domain not in self.measurement_domains:
            monitored = _listed(self.measurement_domains)
            raise ValueError(f"{domain.value} is not among the monitored domains: {monitored}")
        return _SOURCES[domain][0]

    def get_power(
        self, time: float | None = None, power_domain: _Domain = PowerDomain.DEVICE_INSTANT
    ) -> dict[int, float] | None:
        """Each GPU's watts at that time, or now. None if one of them had no reading then."""
        return self._recorder.values(self._key(power_domain), time)

    def get_power_timeline(
        self,
        power_domain: _Domain,
        gpu_index: int | None = None,
        start_time: float | None = None,
        end_time: float | None = None,
    ) -> dict[int, list[tuple[float, float]]]:
        """Each GPU's samples as (time, watts)."""
        return self._recorder.timelines(self._key(power_domain), gpu_index, start_time, end_time)

    def get_all_power_timelines(
        self,
        gpu_index: int | None = None,
        start_time: float | None = None,
        end_time: float | None = None,
    ) -> dict[str, dict[int, list[tuple[float, float]]]]:
        """The same, by the name of each monitored domain."""
        return {
            domain.value: self.get_power_timeline(domain, gpu_index, start_time, end_time)
            for domain in self.measurement_domains
        }

    def get_energy(self, start_time: float, end_time: float) -> dict[int, float] | None:
        """Each GPU's joules as a window would have had them, whatever the period of the samples.

        Only the time in which this monitor ran counts, and with none the result is None.
        """
        if self.measurement_domains == [PowerDomain.MEMORY_AVERAGE]:
            raise ValueError("Energy is the whole card's, and only its memory is monitored")
        history, gpus = self._recorder.history(), enumerate(self.gpu_indices)
        found = {index: history.energy(row, start_time, end_time) for row, index in gpus}
        if all(one.status == _native.NONE for one in found.values()):
            return None
        return _known("GPU", found, stacklevel=3)
