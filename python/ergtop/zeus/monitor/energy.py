"""Time and energy between two calls."""

from __future__ import annotations

import os
import time
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import IO, TYPE_CHECKING, Literal

from ... import Error, _native
from .._sensors import Reading, Sensors
from ..device.cpu import CPUs, EmptyCPUs, ZeusCPUInitError, ZeusCPUNoPermissionError, get_cpus
from ..device.gpu import EmptyGPUs, GPUs, ZeusGPUInitError, get_gpus
from ..device.soc.common import EmptySoC, SoC, SoCMeasurement
from ..utils.framework import sync_execution as _synchronize
from ._log import Log
from ._window import Window

if TYPE_CHECKING:
    from .power import PowerMonitor

# For the first step of a GPU's counter, a package's and its memory's. Those may come from a server.
_FIRST_STEP_PATIENCE_S = (1.1, 5.0, 5.0)


@dataclass
class Measurement:
    """Seconds, and joules by GPU index or CPU package. What could not be read is NaN."""

    time: float
    gpu_energy: dict[int, float]
    cpu_energy: dict[int, float] | None = None
    dram_energy: dict[int, float] | None = None
    soc_energy: SoCMeasurement | None = None

    @cached_property
    def total_energy(self) -> float:
        """Of the GPUs alone. A card counts once, however many of its MIG devices are measured."""
        return sum(self.gpu_energy.values())


@dataclass
class MeasurementState(Measurement):
    """An open window, which began at the Unix time `time`. It holds no counter readings."""

    _window: Window | None = None


def _known(label: str, readings: dict[int, Reading], stacklevel: int = 4) -> dict[int, float]:
    for index, (status, _) in readings.items():
        if status != _native.OK:
            reason = _native.status_name(status)
            message = f"The energy of {label} {index} is unknown ({reason}), and given as NaN."
            warnings.warn(message, RuntimeWarning, stacklevel=stacklevel)
    return {index: value for index, (_, value) in readings.items()}


class _Unread(Measurement):
    """Becomes a plain Measurement when anything but its time is first looked at. By then the
    counter's next step has often come, and nothing has to be extrapolated."""

    def __init__(self, seconds: float, window: Window, **fixed: float) -> None:
        _fields(self).update(fixed, time=seconds, _window=window)

    def __getattribute__(self, name: str) -> object:
        if name != "time":
            _fill(self)
        return object.__getattribute__(self, name)


def _fields(measurement: Measurement) -> dict[str, object]:
    fields: dict[str, object] = object.__getattribute__(measurement, "__dict__")
    return fields


def _fill(measurement: Measurement) -> None:
    fields = _fields(measurement)
    if not isinstance(window := fields.get("_window"), Window):
        return
    gpus, cpus, dram = window.joules()
    dram = {index: one for index, one in dram.items() if one.status != _native.UNSUPPORTED}
    fields.setdefault("gpu_energy", _known("GPU", gpus))
    if len(cards := dict(zip(window.cards, gpus.values()))) < len(gpus):
        fields.setdefault("total_energy", sum(card.value for card in cards.values()))
    fields.setdefault("cpu_energy", _known("CPU", cpus) or None)
    fields.setdefault("dram_energy", _known("the DRAM of CPU", dram) or None)
    fields.setdefault("soc_energy", None)
    fields.pop("_window", None)
    object.__setattr__(measurement, "__class__", Measurement)


def _final(measurement: Measurement) -> Measurement:
    """For a caller who can wait for the counter's next step."""
    if isinstance(window := _fields(measurement).get("_window"), Window):
        window.wait()
    return measurement


def _each_once(indices: list[int] | None) -> list[int] | None:
    return None if indices is None else list(dict.fromkeys(indices))


class ZeusMonitor:
    """Measures named windows, which may nest and overlap, on some GPUs and CPU packages.

    None stands for all devices and [] for none. GPU indices are CUDA's. `approx_instant_energy` is
    accepted and not needed, as no window reads zero for being short. `log_file` gets a CSV row for
    each window.
    """

    power_monitor: PowerMonitor | None = None  # the meter itself integrates where it has to
    soc: SoC = EmptySoC()
    soc_is_present = False

    def __init__(
        self,
        gpu_indices: list[int] | None = None,
        cpu_indices: list[int] | None = None,
        approx_instant_energy: bool = False,
        log_file: str | os.PathLike[str] | None = None,
        sync_execution_with: Literal["torch", "jax", "cupy"] = "torch",
    ) -> None:
        self.approx_instant_energy, self.sync_with = approx_instant_energy, sync_execution_with
        self.measurement_states: dict[str, MeasurementState] = {}
        self._fixed: dict[str, float] = {}
        self._sensors = self._open(_each_once(gpu_indices), _each_once(cpu_indices))
        self.gpu_indices, self.cpu_indices = list(self._sensors.gpus), list(self._sensors.cpus)
        self._warn_of_whole_cards()
        self._await_first_steps()
        self._log = None if log_file is None else Log(os.fspath(log_file), self.gpu_indices)
        self.log_file: IO[str] | None = self._log.file if self._log else None

    def _open(self, gpus: list[int] | None, cpus: list[int] | None) -> Sensors:
        try:
            return Sensors(gpus, cpus)
        except Error as error:
            self._explain(gpus or [], cpus or [])
            if gpus is not None or self.gpus:
                raise
            message = f"No GPU is measured, and total_energy will be NaN. {error}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
        self._fixed["total_energy"] = float("nan")
        return Sensors([], cpus)

    @staticmethod
    def _explain(gpus: list[int], cpus: list[int]) -> None:
        """Raises what Zeus does for a device that is not to be had."""
        try:
            for index in gpus:
                get_gpus()._one(index)
            for index in cpus:
                get_cpus()._one(index)
        except ZeusCPUNoPermissionError as error:
            raise RuntimeError(f"{error} Or pass cpu_indices=[].") from error
        except (ZeusGPUInitError, ZeusCPUInitError) as error:
            raise ValueError(str(error)) from error

    def _warn_of_whole_cards(self) -> None:
        """A Measurement has no place to say it."""
        rows = zip(self.gpu_indices, self._sensors._about_gpus)
        if parts := ", ".join(str(index) for index, gpu in rows if gpu.whole_card):
            message = f"A MIG device has no sensor: the energy of GPU {parts} is the whole card's."
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def _await_first_steps(self) -> None:
        """A counter that has not moved yet gives nothing to extrapolate from."""
        began = time.monotonic()
        for table, patience_s in enumerate(_FIRST_STEP_PATIENCE_S):
            while time.monotonic() < began + patience_s and any(
                one.status == _native.TOO_SOON
                for one in Window(self._sensors).estimate()[table].values()
            ):
                time.sleep(0.005)
        self._ready_in = os.getpid()

    @cached_property
    def gpus(self) -> GPUs:
        try:
            return get_gpus()
        except ZeusGPUInitError:
            return EmptyGPUs()

    @cached_property
    def cpus(self) -> CPUs:
        try:
            return get_cpus()
        except (ZeusCPUInitError, ZeusCPUNoPermissionError):
            return EmptyCPUs()

    def __getstate__(self) -> dict[str, object]:
        """A copy for another process measures the same devices, and adds to the same log."""
        state = {name: value for name, value in vars(self).items() if name not in ("gpus", "cpus")}
        return state | {"measurement_states": {}, "log_file": None, "_ready_in": None}

    def _drop_inherited_windows(self) -> None:
        for key, state in self.measurement_states.copy().items():
            if state._window and state._window.inherited:
                self.measurement_states.pop(key, None)

    def _synchronize(self, wanted: bool) -> None:
        if wanted and self.gpu_indices:
            _synchronize(self.gpu_indices, self.sync_with)

    def begin_window(self, key: str, sync_execution: bool = True, restart: bool = False) -> None:
        """With `sync_execution`, it first waits for the work queued on the GPUs. A key that is
        open already is a ValueError, unless `restart` drops that window."""
        if self._ready_in != os.getpid():
            self._drop_inherited_windows()
            self._await_first_steps()
        if restart:
            self.measurement_states.pop(key, None)
        state = None
        if key not in self.measurement_states:
            self._synchronize(sync_execution)
            window = Window(self._sensors)
            state = MeasurementState(time.time(), {}, _window=window)
        if state is None or self.measurement_states.setdefault(key, state) is not state:
            raise ValueError(f"Measurement window '{key}' already exists")

    def end_window(
        self, key: str, sync_execution: bool = True, cancel: bool = False
    ) -> Measurement:
        """Never waits for a sensor. Energy that is read before the counter's next step, up to
        0.1 s later, is extrapolated over that last stretch and keeps that value. A cancelled
        window is not logged, and its figures are zeros that mean nothing."""
        state = self.measurement_states.pop(key, None)
        if state is None or state._window is None:
            raise ValueError(f"Measurement window '{key}' does not exist")
        self._synchronize(sync_execution)
        if cancel:
            gpus, cpus = (dict.fromkeys(each, 0.0) for each in (self.gpu_indices, self.cpu_indices))
            return Measurement(0.0, gpus, cpus)
        if state._window.inherited:
            raise RuntimeError(f"Measurement window '{key}' was begun before this process forked")
        seconds = state._window.end(self._sensors)
        if self._log:
            self._log.add(state.time, str(key), seconds, state._window)
        return _Unread(seconds, state._window, **self._fixed)

    def reset_windows(self) -> None:
        """Drops all open windows."""
        self.measurement_states.clear()
