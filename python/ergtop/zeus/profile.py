"""The energy of one call of a short function, from many calls in one window.

A trial lets the GPUs cool down, warms them up with a few calls, and then measures for a while. The
sweeps repeat trials to find how long both have to be for steady figures. In a distributed job each
rank makes the same call; energy is then summed over the ranks, and time is the slowest's.
"""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

from .monitor.energy import ZeusMonitor, _final
from .utils.framework import all_reduce, get_rank, get_world_size, sync_execution

logger = logging.getLogger(__name__)

_SECONDS_TO_TRY = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0]
_LENGTH, _REST = "measurement_duration", "cooldown_duration"
_WINDOW = "__zeus_profile_run_trial"


@dataclass
class TrialResult:
    """Joules, seconds, and the GPUs' mean degrees Celsius before the warm-up and at the end."""

    energy_per_iter: float
    time_per_iter: float
    total_energy: float
    total_time: float
    iterations: int
    temperature_before: float
    temperature_after: float


@dataclass
class SweepResult:
    """The trials of one setting. It is valid if their joules a call deviate by less than asked."""

    measurement_duration: float
    cooldown_duration: float
    trials: list[TrialResult]
    energy_mean: float
    energy_std: float
    avg_temperature_before: float
    avg_temperature_after: float
    avg_total_time: float
    avg_total_energy: float
    is_valid: bool

    def __str__(self) -> str:
        return (
            f"{self.measurement_duration:g} s after {self.cooldown_duration:g} s of rest: "
            f"{self.energy_mean:.4f} J a call, deviation {self.energy_std:.4f} J, "
            f"{self.avg_temperature_before:.1f} to {self.avg_temperature_after:.1f} C "
            f"[{'VALID' if self.is_valid else 'INVALID'}]"
        )


@dataclass
class SweepReport:
    """An entry for each value of the swept duration. Both durations come with their names."""

    sweep_param: tuple[str, list[float]]
    fixed_param: tuple[str, float]
    entries: list[SweepResult]

    def __str__(self) -> str:
        return "\n  ".join([f"By {self.sweep_param[0]}:", *map(str, self.entries)])


class _Bench:
    def __init__(
        self,
        function: Callable[[], object],
        monitor: ZeusMonitor,
        warmup_calls: int,
        calibration_calls: int,
        call_s: float | None = None,
    ) -> None:
        if not monitor.gpu_indices:
            raise ValueError("The monitor measures no GPU")
        self._function, self._monitor, self._warmup_calls = function, monitor, warmup_calls
        self.call_s = self._calibrate(calibration_calls) if call_s is None else call_s
        if not self.call_s > 0:
            raise ValueError(f"A call cannot take {self.call_s} s")

    def _repeat(self, calls: int) -> None:
        for _ in range(calls):
            self._function()

    def _clock_after(self, calls: int) -> float:
        self._repeat(calls)
        sync_execution(self._monitor.gpu_indices, self._monitor.sync_with)
        return time.perf_counter()

    def _calibrate(self, calls: int) -> float:
        if calls < 1:
            raise ValueError("`num_calibration_iterations` must be at least 1")
        began = self._clock_after(self._warmup_calls)
        return all_reduce([(self._clock_after(calls) - began) / calls], "max")[0]

    def _temperature(self) -> float:
        return fmean(map(self._monitor.gpus.get_gpu_temperature, self._monitor.gpu_indices))

    def trial(self, measure_s: float, rest_s: float, warms_up: bool = True) -> TrialResult:
        calls = max(int(measure_s / self.call_s), 1)
        time.sleep(max(rest_s, 0))
        cold = self._temperature()
        self._repeat(self._warmup_calls if warms_up else 0)
        self._monitor.begin_window(_WINDOW, restart=True)
        self._repeat(calls)
        measured = self._monitor.end_window(_WINDOW)
        hot = self._temperature()
        joules, cold, hot = all_reduce([_final(measured).total_energy, cold, hot], "sum")
        seconds, ranks = all_reduce([measured.time], "max")[0], get_world_size()
        return TrialResult(
            joules / calls, seconds / calls, joules, seconds, calls, cold / ranks, hot / ranks
        )

    def _entry(self, measure_s: float, rest_s: float, count: int, threshold: float) -> SweepResult:
        if count < 1:
            raise ValueError("`num_trials` must be at least 1")
        trials = [self.trial(measure_s, rest_s) for _ in range(count)]

        def mean(field: str) -> float:
            return fmean(getattr(trial, field) for trial in trials)

        joules = mean("energy_per_iter")
        squares = sum((trial.energy_per_iter - joules) ** 2 for trial in trials)
        deviation = math.sqrt(squares / max(count - 1, 1))
        fields = ("temperature_before", "temperature_after", "total_time", "total_energy")
        cold, hot, seconds, total = map(mean, fields)
        valid = deviation < threshold
        entry = SweepResult(
            measure_s, rest_s, trials, joules, deviation, cold, hot, seconds, total, valid
        )
        if get_rank() == 0:
            logger.info("%s", entry)
        return entry

    def warm_up(self, trials: int, measure_s: float) -> None:
        for _ in range(trials):
            self.trial(measure_s, 0, warms_up=False)

    def by_length(self, values: list[float], rest_s: float, count: int, most: float) -> SweepReport:
        entries = [self._entry(value, rest_s, count, most) for value in values]
        return SweepReport((_LENGTH, list(values)), (_REST, rest_s), entries)

    def by_rest(self, values: list[float], length_s: float, count: int, most: float) -> SweepReport:
        entries = [self._entry(length_s, value, count, most) for value in values]
        return SweepReport((_REST, list(values)), (_LENGTH, length_s), entries)


def measure(
    target_function: Callable[[], object],
    zeus_monitor: ZeusMonitor,
    measurement_duration: float,
    cooldown_duration: float,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
) -> TrialResult:
    """One trial, of as many calls as fit into `measurement_duration` seconds."""
    bench = _Bench(target_function, zeus_monitor, num_warmup_iterations, num_calibration_iterations)
    return bench.trial(measurement_duration, cooldown_duration)


def profile_measurement_duration(
    target_function: Callable[[], object],
    zeus_monitor: ZeusMonitor,
    measurement_duration_search_range: list[float] | None = None,
    cooldown_duration: float = 10.0,
    num_trials: int = 10,
    num_warmup_trials: int = 2,
    trial_stddev_threshold: float = 0.01,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
    iteration_duration: float | None = None,
) -> SweepReport:
    """Tries each length of window, by default 1 to 10 s. The threshold is in joules a call.
    `iteration_duration`, the seconds of one call, saves timing it."""
    calls = (num_warmup_iterations, num_calibration_iterations)
    bench = _Bench(target_function, zeus_monitor, *calls, iteration_duration)
    lengths = measurement_duration_search_range or _SECONDS_TO_TRY
    bench.warm_up(num_warmup_trials, max(lengths))
    return bench.by_length(lengths, cooldown_duration, num_trials, trial_stddev_threshold)


def profile_cooldown_duration(
    target_function: Callable[[], object],
    zeus_monitor: ZeusMonitor,
    cooldown_duration_search_range: list[float] | None = None,
    measurement_duration: float = 10.0,
    num_trials: int = 10,
    num_warmup_trials: int = 2,
    trial_stddev_threshold: float = 0.01,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
    iteration_duration: float | None = None,
) -> SweepReport:
    """Likewise, each length of rest before a trial."""
    calls = (num_warmup_iterations, num_calibration_iterations)
    bench = _Bench(target_function, zeus_monitor, *calls, iteration_duration)
    rests = cooldown_duration_search_range or _SECONDS_TO_TRY
    bench.warm_up(num_warmup_trials, measurement_duration)
    return bench.by_rest(rests, measurement_duration, num_trials, trial_stddev_threshold)


def profile_parameters(
    target_function: Callable[[], object],
    zeus_monitor: ZeusMonitor,
    measurement_duration_search_range: list[float] | None = None,
    cooldown_duration_search_range: list[float] | None = None,
    num_trials: int = 10,
    num_warmup_trials: int = 2,
    trial_stddev_threshold: float = 0.01,
    num_warmup_iterations: int = 10,
    num_calibration_iterations: int = 100,
) -> tuple[SweepReport, SweepReport]:
    """Both sweeps, each with the other duration at its longest. By default, nearly an hour."""
    lengths = measurement_duration_search_range or _SECONDS_TO_TRY
    rests = cooldown_duration_search_range or _SECONDS_TO_TRY
    bench = _Bench(target_function, zeus_monitor, num_warmup_iterations, num_calibration_iterations)
    bench.warm_up(num_warmup_trials, max(lengths))
    return (
        bench.by_length(lengths, max(rests), num_trials, trial_stddev_threshold),
        bench.by_rest(rests, max(lengths), num_trials, trial_stddev_threshold),
    )
