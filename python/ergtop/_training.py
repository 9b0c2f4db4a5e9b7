"""What the frameworks' callbacks share: a training run's figures, over all of its ranks.

Nothing here waits for a GPU or a counter. The steps' windows adjoin, so work that is still queued
at one edge counts in the next.
"""

from __future__ import annotations

import platform
import sys
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ._meter import Meter, Window
from ._monitor import Monitor
from ._result import CpuEnergy, GpuEnergy, Result

_MEMORY_FIELDS = "gpus.index,gpus.memory_used_bytes,host.memory_used_bytes"


class _Use(NamedTuple):
    """One device's energy over some windows."""

    joules: float
    doubt_j: float
    seconds: float


# By the kind of device and a name that all ranks agree on. None could not be read.
_Uses = dict[tuple[str, str], "_Use | None"]


class _Share(NamedTuple):
    """What one rank knows."""

    recent: _Uses
    total: _Uses
    memory: dict[str, int]


def _machine_id() -> str:
    """Containers on one machine have different names, and the same CPUs."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    return platform.node()


def _from_every_rank(share: _Share) -> list[_Share]:
    distributed = sys.modules.get("torch.distributed")
    if not (distributed and distributed.is_available() and distributed.is_initialized()):
        return [share]
    shares = [share] * distributed.get_world_size()
    distributed.all_gather_object(shares, share)
    return shares


def _each_device_once(of_ranks: Iterable[_Uses]) -> list[tuple[str, _Use]]:
    """Nothing if a device is missing, as the sum would then be too low."""
    merged: _Uses = {}
    for uses in of_ranks:
        for device, use in uses.items():
            merged[device] = merged.get(device) or use
    known = [(kind, use) for (kind, _), use in merged.items() if use]
    return known if len(known) == len(merged) else []


def gpus_holding(model: Any, *devices: Any) -> list[int]:  # noqa: ANN401
    """CUDA's indices of these torch devices, and of those that hold a part of the model."""
    places = {*devices, *(parameter.device for parameter in model.parameters())}
    return sorted({place.index or 0 for place in places if place.type in ("cuda", "xpu")})


class TrainingRun:
    """Under torch.distributed, every rank must ask for the figures at the same points."""

    def __init__(self, gpus: Iterable[int], cpus: Iterable[int] | None, prefix: str) -> None:
        self._prefix, self._machine = prefix, _machine_id()
        self._meter = Meter(gpus, cpus, sync=False)
        self._monitor = Monitor(fields=_MEMORY_FIELDS, sample=0)
        self._monitor.snapshot(max_age=float("inf"))  # from now on, one is always at hand
        self._whole = self._meter.window().begin()
        self._indices = {gpu.index for gpu in self._whole.estimate().gpus}
        self._epoch = self._whole
        self._epoch_memory: dict[str, int] = {}
        self._stretch: Window | None = None
        self._stretches: list[Window] = []
        self._steps = 0
        self._has_warned = False

    def close(self) -> None:
        self._meter.close()
        self._monitor.close()

    def begin_epoch(self) -> None:
        self._epoch, self._epoch_memory = self._meter.window().begin(), {}

    def resume(self) -> None:
        """From here until a pause, energy belongs to the steps."""
        if self._stretch is None:
            self._stretch = self._meter.window().begin()

    def pause(self) -> None:
        if self._stretch is not None:
            self._stretches.append(self._stretch.end())
            self._stretch = None

    def count_step(self) -> None:
        self._steps += 1

    def step_figures(self) -> dict[str, float]:
        """The mean of the steps since the last call."""
        if self._stretch is not None:
            self.pause()
            self.resume()
        steps, self._steps = self._steps, 0
        stretches, self._stretches = self._stretches, []
        return self._figures("step", stretches, steps, self._memory()) if steps else {}

    def end_epoch(self) -> dict[str, float]:
        self.pause()
        self._memory()
        return self._figures("epoch", [self._epoch.end()], 1, self._epoch_memory)

    def _memory(self) -> dict[str, int]:
        frame = self._monitor.snapshot(max_age=float("inf"))
        of_gpus = [gpu.memory_used_bytes for gpu in frame.gpus if gpu.index in self._indices]
        found = {
            "gpu_memory_bytes": max((used for used in of_gpus if used is not None), default=None),
            "host_memory_bytes": frame.host.memory_used_bytes,
        }
        memory = {key: used for key, used in found.items() if used is not None}
        for key, used in memory.items():
            self._epoch_memory[key] = max(used, self._epoch_memory.get(key, 0))
        return memory

    def _devices(self, result: Result) -> dict[tuple[str, str], GpuEnergy | CpuEnergy]:
        """Those that belong in its total."""
        devices: dict[tuple[str, str], GpuEnergy | CpuEnergy] = {}
        for gpu in result.gpus:
            if f"gpu{gpu.index}" in result.includes or gpu.energy_j is None:
                devices["gpu", gpu.uuid or f"{self._machine} {gpu.index}"] = gpu
        for label, rows in (("cpu", result.cpus), ("dram", result.dram)):
            for row in rows:
                if (name := f"{label}{row.package}") in result.includes + result.excludes:
                    devices["cpu", f"{self._machine} {name}"] = row
        return devices

    def _uses(self, windows: list[Window]) -> _Uses:
        uses: _Uses = {}
        for result in (window.estimate() for window in windows):
            for device, row in self._devices(result).items():
                before = uses.get(device, _Use(0, 0, 0))
                if before is None or row.energy_j is None or row.uncertainty_j is None:
                    uses[device] = None
                    continue
                more = (row.energy_j, row.uncertainty_j, result.elapsed_s)
                uses[device] = _Use(*(a + b for a, b in zip(before, more)))
        return uses

    def _figures(
        self, span: str, windows: list[Window], count: int, memory: dict[str, int]
    ) -> dict[str, float]:
        shares = _from_every_rank(_Share(self._uses(windows), self._uses([self._whole]), memory))
        figures: dict[str, float] = {}
        if recent := [use for _, use in _each_device_once(share.recent for share in shares)]:
            figures[f"{span}_energy_j"] = sum(use.joules for use in recent) / count
            figures[f"{span}_uncertainty_j"] = sum(use.doubt_j for use in recent) / count
            figures[f"{span}_power_w"] = sum(use.joules / use.seconds for use in recent)
        else:
            self._warn()
        for kind, use in _each_device_once(share.total for share in shares):
            for key in ("total_energy_j", f"total_{kind}_energy_j"):
                figures[key] = figures.get(key, 0) + use.joules
        for share in shares:
            for key, used in share.memory.items():
                figures[f"{span}_{key}"] = max(used, figures.get(f"{span}_{key}", 0))
        return {self._prefix + key: value for key, value in figures.items()}

    def _warn(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            causes = " ".join(notice.message for notice in self._meter.notices)
            has_sensors = self._meter.gpus or self._meter.cpus
            cause = "A device cannot be read: `ergtop doctor` says why." if has_sensors else causes
            warnings.warn(f"ergtop logs no energy. {cause}", RuntimeWarning, stacklevel=2)
