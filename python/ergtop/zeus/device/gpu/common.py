"""What a GPU can be asked, in milliwatts, millijoules and degrees Celsius."""

from __future__ import annotations

import abc
from collections.abc import Sequence

from ..common import _with_old_names
from ..exception import ZeusBaseGPUError as ZeusBaseGPUError
from ._errors import *  # noqa: F403


@_with_old_names
class GPU(abc.ABC):
    """One GPU. `gpu_index` is its place on the machine, whatever CUDA is shown."""

    def __init__(self, gpu_index: int) -> None:
        self.gpu_index = gpu_index

    @abc.abstractmethod
    def get_name(self) -> str:
        """The product name."""

    @abc.abstractmethod
    def get_power_management_limit(self) -> int:
        """The power limit that has been set."""

    @abc.abstractmethod
    def get_power_management_limit_constraints(self) -> tuple[int, int]:
        """The lowest and the highest limit that can be set."""

    @abc.abstractmethod
    def get_persistence_mode(self) -> bool:
        """Whether the driver stays loaded without clients."""

    @abc.abstractmethod
    def get_instant_power_usage(self) -> int:
        """The draw over as short a time as the GPU offers."""

    @abc.abstractmethod
    def get_average_power_usage(self) -> int:
        """The draw over the last second."""

    @abc.abstractmethod
    def get_average_memory_power_usage(self) -> int:
        """The memory's draw over the last second."""

    @abc.abstractmethod
    def supports_get_total_energy_consumption(self) -> bool:
        """Whether the GPU has an energy counter."""

    @abc.abstractmethod
    def get_total_energy_consumption(self) -> int:
        """That counter: the energy since the driver was loaded."""

    @abc.abstractmethod
    def get_gpu_temperature(self) -> int:
        """The temperature of the die."""

    @abc.abstractmethod
    def set_power_management_limit(self, power_limit_mw: int, block: bool = True) -> None:
        """Sets the limit until it is reset, or this process ends. It always blocks."""

    @abc.abstractmethod
    def reset_power_management_limit(self, block: bool = True) -> None:
        """Puts back the limit that this process found."""


@_with_old_names
class GPUs(abc.ABC):
    """The GPUs that CUDA sees. Each method is that of `GPU`, with CUDA's index first."""

    @abc.abstractmethod
    def __init__(self, ensure_homogeneous: bool = False) -> None: ...

    @property
    @abc.abstractmethod
    def gpus(self) -> Sequence[GPU]: ...

    def __len__(self) -> int:
        return len(self.gpus)

    def _one(self, gpu_index: int) -> GPU:
        if not self.gpus:
            raise ValueError("No GPUs available.")
        if not 0 <= gpu_index < len(self):
            raise IndexError(f"There is no GPU {gpu_index}: CUDA sees {len(self)}.")
        return self.gpus[gpu_index]

    def get_name(self, gpu_index: int) -> str:
        return self._one(gpu_index).get_name()

    def get_power_management_limit(self, gpu_index: int) -> int:
        return self._one(gpu_index).get_power_management_limit()

    def get_power_management_limit_constraints(self, gpu_index: int) -> tuple[int, int]:
        return self._one(gpu_index).get_power_management_limit_constraints()

    def set_power_management_limit(
        self, gpu_index: int, power_limit_mw: int, block: bool = True
    ) -> None:
        self._one(gpu_index).set_power_management_limit(power_limit_mw, block)

    def reset_power_management_limit(self, gpu_index: int, block: bool = True) -> None:
        self._one(gpu_index).reset_power_management_limit(block)

    def get_persistence_mode(self, gpu_index: int) -> bool:
        return self._one(gpu_index).get_persistence_mode()

    def get_instant_power_usage(self, gpu_index: int) -> int:
        return self._one(gpu_index).get_instant_power_usage()

    def get_average_power_usage(self, gpu_index: int) -> int:
        return self._one(gpu_index).get_average_power_usage()

    def get_average_memory_power_usage(self, gpu_index: int) -> int:
        return self._one(gpu_index).get_average_memory_power_usage()

    def supports_get_total_energy_consumption(self, gpu_index: int) -> bool:
        return self._one(gpu_index).supports_get_total_energy_consumption()

    def get_total_energy_consumption(self, gpu_index: int) -> int:
        return self._one(gpu_index).get_total_energy_consumption()

    def get_gpu_temperature(self, gpu_index: int) -> int:
        return self._one(gpu_index).get_gpu_temperature()


class EmptyGPUs(GPUs):
    """Stands where there are none. Asking it of one is a ValueError."""

    def __init__(self, ensure_homogeneous: bool = False) -> None:
        pass

    @property
    def gpus(self) -> Sequence[GPU]:
        return []
