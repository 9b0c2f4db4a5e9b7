"""What a system on a chip can be asked."""

from __future__ import annotations

import abc
from dataclasses import dataclass

from ..common import _with_old_names
from ..exception import ZeusBaseSoCError


class ZeusSoCInitError(ZeusBaseSoCError):
    """There is none to measure."""


@_with_old_names
@dataclass
class SoCMeasurement(abc.ABC):
    """A subclass has a field of millijoules for each part of its chip."""

    @abc.abstractmethod
    def __sub__(self, other: SoCMeasurement) -> SoCMeasurement: ...

    @abc.abstractmethod
    def zero_all_fields(self) -> None: ...


@_with_old_names
class SoC(abc.ABC):
    """A chip with windows of its own."""

    @abc.abstractmethod
    def get_available_metrics(self) -> set[str]:
        """The fields that its measurements have."""

    @abc.abstractmethod
    def get_total_energy_consumption(self) -> SoCMeasurement: ...

    @abc.abstractmethod
    def begin_window(self, key: str, restart: bool = False) -> None: ...

    @abc.abstractmethod
    def end_window(self, key: str) -> SoCMeasurement: ...


class EmptySoC(SoC):
    """Stands where there is none. Measuring with it is a ValueError."""

    _NONE = "No SoC is available."

    def get_available_metrics(self) -> set[str]:
        return set()

    def get_total_energy_consumption(self) -> SoCMeasurement:
        raise ValueError(self._NONE)

    def begin_window(self, key: str, restart: bool = False) -> None:
        raise ValueError(self._NONE)

    def end_window(self, key: str) -> SoCMeasurement:
        raise ValueError(self._NONE)
