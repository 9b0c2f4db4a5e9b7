"""What a CPU package can be asked."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from dataclasses import dataclass

from ..common import _with_old_names
from ..exception import ZeusBaseCPUError


@dataclass
class CpuDramMeasurement:
    """Millijoules of a package, and of its memory where that has a sensor."""

    cpu_mj: float
    dram_mj: float | None = None

    def __sub__(self, other: CpuDramMeasurement) -> CpuDramMeasurement:
        """The memory's is known only if it is at both ends."""
        if self.dram_mj is None or other.dram_mj is None:
            return CpuDramMeasurement(self.cpu_mj - other.cpu_mj)
        return CpuDramMeasurement(self.cpu_mj - other.cpu_mj, self.dram_mj - other.dram_mj)

    def __truediv__(self, other: float) -> CpuDramMeasurement:
        dram_mj = None if self.dram_mj is None else self.dram_mj / other
        return CpuDramMeasurement(self.cpu_mj / other, dram_mj)


class ZeusCPUInitError(ZeusBaseCPUError):
    """This machine shows no CPU energy. The message has the cause."""


class ZeusCPUNoPermissionError(ZeusBaseCPUError):
    """The counters are there, but this process may not read them."""


class ZeusCPUNotFoundError(ZeusBaseCPUError):
    """The package gives no reading now, or it is not known which one is meant."""


@_with_old_names
class CPU(abc.ABC):
    """One package, or socket."""

    def __init__(self, cpu_index: int) -> None:
        self.cpu_index = cpu_index

    @abc.abstractmethod
    def get_total_energy_consumption(self) -> CpuDramMeasurement:
        """A count that only grows: subtract two. Wraps are unfolded."""

    @abc.abstractmethod
    def supports_get_dram_energy_consumption(self) -> bool:
        """Whether its memory has a counter that moves."""


@_with_old_names
class CPUs(abc.ABC):
    """All packages. Each method is that of `CPU`, with the package's number first."""

    @abc.abstractmethod
    def __init__(self) -> None: ...

    @property
    @abc.abstractmethod
    def cpus(self) -> Sequence[CPU]: ...

    def __len__(self) -> int:
        return len(self.cpus)

    def _one(self, index: int) -> CPU:
        if not self.cpus:
            raise ValueError("No CPUs available.")
        packages = {cpu.cpu_index: cpu for cpu in self.cpus}
        if index not in packages:
            raise IndexError(f"There is no CPU package {index}, only {list(packages)}.")
        return packages[index]

    def get_total_energy_consumption(self, index: int) -> CpuDramMeasurement:
        return self._one(index).get_total_energy_consumption()

    def supports_get_dram_energy_consumption(self, index: int) -> bool:
        return self._one(index).supports_get_dram_energy_consumption()


class EmptyCPUs(CPUs):
    """Stands where none can be read. Asking it of one is a ValueError."""

    def __init__(self) -> None:
        pass

    @property
    def cpus(self) -> Sequence[CPU]:
        return []
