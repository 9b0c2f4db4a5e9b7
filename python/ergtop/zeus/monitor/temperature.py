"""The GPUs' temperature over time."""

from __future__ import annotations

from dataclasses import dataclass

from ._recorder import Recorder, chosen_gpus

_KEY = "temperature_c"


@dataclass
class TemperatureSample:
    """A GPU's degrees Celsius at a Unix time."""

    timestamp: float
    gpu_index: int
    temperature_c: int


class TemperatureMonitor:
    """Samples whole degrees Celsius every `update_period` seconds until it is stopped.

    It keeps the samples that differ from the one before: the newest `max_samples_per_gpu`, or a
    million. Times are Unix's.
    """

    def __init__(
        self,
        gpu_indices: list[int] | None = None,
        update_period: float = 1.0,
        max_samples_per_gpu: int | None = None,
    ) -> None:
        self.gpu_indices, self.update_period = chosen_gpus(gpu_indices), update_period
        self._recorder = Recorder(
            self.gpu_indices, [_KEY], update_period, max_samples_per_gpu, energy=False
        )

    def stop(self) -> None:
        """What has been recorded stays readable."""
        self._recorder.stop()

    def get_temperature(self, time: float | None = None) -> dict[int, int] | None:
        """Each GPU's at that time, or now. None if one of them had no reading then."""
        found = self._recorder.values(_KEY, time)
        return None if found is None else {index: round(found[index]) for index in found}

    def get_temperature_timeline(
        self,
        gpu_index: int | None = None,
        start_time: float | None = None,
        end_time: float | None = None,
    ) -> dict[int, list[tuple[float, int]]]:
        """Each GPU's samples as (time, degrees)."""
        found = self._recorder.timelines(_KEY, gpu_index, start_time, end_time)
        return {index: [(at, round(degrees)) for at, degrees in found[index]] for index in found}
