"""One power limit for all of a job's GPUs, found while it trains."""

from __future__ import annotations

import logging
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..._optimizer import Search, choose_limit
from ..callback import Callback
from ..monitor import ZeusMonitor
from ..utils import framework
from ._model import Model

if TYPE_CHECKING:
    from ..._optimizer import Handler
    from ._huggingface import HFGlobalPowerLimitOptimizer as HFGlobalPowerLimitOptimizer

logger = logging.getLogger(__name__)


@dataclass
class PowerLimitMeasurement(Model):
    """Watts for each GPU, and the joules of all GPUs and the seconds that some steps took."""

    power_limit: int
    energy: float
    time: float

    def __post_init__(self) -> None:
        if not all(0 < figure < math.inf for figure in (self.power_limit, self.energy, self.time)):
            raise ValueError(f"Every figure has to be above 0: {self}")


def _whole(watts: float) -> int:
    """A limit that is no whole number stays as it is, since rounding could leave the range."""
    return int(watts) if watts == int(watts) else watts  # type: ignore[return-value]


def _measurements(figures: Iterable[Sequence[float]]) -> list[PowerLimitMeasurement]:
    return [PowerLimitMeasurement(_whole(watts), joules, time) for watts, joules, time in figures]


class OptimumSelector(ABC):
    """Subclass it to choose by a rule of your own."""

    @abstractmethod
    def select(self, measurements: list[PowerLimitMeasurement]) -> int:
        """The limit to train with, in watts."""


class _Goal(OptimumSelector):
    """One that the library knows, so that a search can aim at it."""

    world_size = 1

    @abstractmethod
    def _goal(self) -> str: ...

    def select(self, measurements: list[PowerLimitMeasurement]) -> int:
        figures = [(each.power_limit, each.energy, each.time) for each in measurements]
        return _whole(choose_limit(self._goal(), figures, self.world_size))


class Energy(_Goal):
    """The limit with the least energy."""

    def _goal(self) -> str:
        return "energy"


class Time(_Goal):
    """The limit with the least time, which through noise need not be the highest."""

    def _goal(self) -> str:
        return "time"


class ZeusCost(_Goal):
    """The least of eta_knob * energy + (1 - eta_knob) * world_size * highest limit * time."""

    def __init__(self, eta_knob: float, world_size: int = 1) -> None:
        if not 0 <= eta_knob <= 1:
            raise ValueError(f"eta_knob takes a number from 0 to 1, not {eta_knob}")
        if world_size < 1:
            raise ValueError(f"world_size takes a number of GPUs from 1 up, not {world_size}")
        self.eta_knob, self.world_size = eta_knob, world_size

    def _goal(self) -> str:
        return f"cost:{float(self.eta_knob)!r}"


class MaxSlowdownConstraint(_Goal):
    """The lowest limit that takes at most `factor` times as long as the highest."""

    def __init__(self, factor: float) -> None:
        if not factor >= 1:
            raise ValueError(f"factor takes a number from 1 up, not {factor}")
        self.factor = factor

    def _goal(self) -> str:
        return f"slowdown:{float(min(self.factor, 1e6))!r}"


@dataclass
class Ready(Model):
    """That many steps from now, it will warm up at this limit, in milliwatts."""

    next_power_limit: int
    steps: int


@dataclass
class Warmup(Model):
    """That many steps from now, it will begin to measure at this limit, in milliwatts."""

    current_power_limit: int
    steps: int


@dataclass
class Profiling(Model):
    """It measures at this limit, in milliwatts, for that many more steps."""

    current_power_limit: int
    steps: int


@dataclass
class Done(Model):
    """It keeps this limit, in milliwatts: if it has had to give up, the one that it found."""

    optimal_power_limit: int


# A limit holds until the process ends, whether or not the program keeps its optimizer.
_holders: list[GlobalPowerLimitOptimizer] = []


class GlobalPowerLimitOptimizer(Callback):
    """Tries limits on the monitor's GPUs, `pl_step` watts apart, and keeps the selector's choice.

    It goes down from the limit that it finds, which may be all that the power supply bears.
    After `wait_steps`, each limit gets `warmup_steps` and is then measured for `profile_steps`. If
    there is a file at `profile_path` it chooses from that at once, and otherwise it writes one.
    The default selector is ZeusCost(0.5) for the GPUs of all ranks. With `exhaustive=False` and a
    built-in selector, it tries fewer limits.

    The limits that it found are put back by `close()`, or however the process ends.
    """

    def __init__(
        self,
        monitor: ZeusMonitor,
        optimum_selector: OptimumSelector | None = None,
        wait_steps: int = 1,
        warmup_steps: int = 10,
        profile_steps: int = 40,
        pl_step: int = 25,
        profile_path: str | os.PathLike[str] | None = None,
        *,
        exhaustive: bool = True,
    ) -> None:
        indices = list(monitor.gpu_indices)
        if not indices:
            raise ValueError("The monitor has no GPU whose power limit could be chosen.")
        if not pl_step > 0:
            raise ValueError(f"pl_step takes watts above 0, not {pl_step}")
        self.monitor, self.pl_step = monitor, round(pl_step * 1000)
        self.warmup_steps, self.profile_steps = warmup_steps, profile_steps
        self.profile_path = None if profile_path is None else Path(profile_path)
        self._default = ZeusCost(0.5, len(indices))
        self.optimum_selector = optimum_selector or self._default

        ranges = {monitor.gpus.get_power_management_limit_constraints(i) for i in indices}
        if len(ranges) > 1:
            raise ValueError(f"The GPUs' ranges of limits differ: {sorted(ranges)} mW")
        lowest, _ = ranges.pop()
        for other in [each for each in _holders if {*each.monitor.gpu_indices} & {*indices}]:
            other.close()
        self._found = min(map(monitor.gpus.get_power_management_limit, indices))
        self._window: str | None = None
        options = {
            "gpus": ",".join(map(str, indices)),
            "step": pl_step,
            "wait_steps": wait_steps,
            "warmup_steps": warmup_steps,
            "profile_steps": profile_steps,
            "min_seconds": 0,
            "profile": self.profile_path and self.profile_path.absolute(),
            "own_meter": True,
        }
        self._search = Search(options | self._aim(exhaustive), self._handlers())
        if self._search.state == "waiting":  # it may have undone what a killed tuner left
            self._found = round(self._search.limit_w * 1000)
        self.power_limits = list(range(self._found, max(lowest, 1) - 1, -self.pl_step))
        _holders.append(self)

    def _aim(self, exhaustive: bool) -> dict[str, object]:
        selector = self.optimum_selector
        if not isinstance(selector, _Goal) or type(selector).select is not _Goal.select:
            return {"exhaustive": True}
        count = None if selector is self._default else selector.world_size
        return {"exhaustive": bool(exhaustive), "goal": selector._goal(), "gpu_count": count}

    def _handlers(self) -> dict[str, Handler]:
        return {
            "begin": self._begin,
            "end": self._end,
            "cancel": lambda _: self._cancel(),
            "sum": lambda values: framework.all_reduce(values, "sum"),
            "max": lambda values: framework.all_reduce(values, "max"),
            "choose": self._choose,
        }

    def _begin(self, values: list[float]) -> None:
        name = f"__GlobalPowerLimitOptimizer_{int(values[0])}"
        self.monitor.begin_window(name)
        self._window = name

    def _end(self, values: list[float]) -> list[float]:
        name, self._window = str(self._window), None
        measured = self.monitor.end_window(name)
        energy = measured.total_energy
        logger.info("At %g W: %g J in %g s on this rank.", values[0], energy, measured.time)
        return [values[0], energy, measured.time]

    def _cancel(self) -> None:
        name, self._window = self._window, None
        if name:
            self.monitor.end_window(name, cancel=True)

    def _choose(self, values: list[float]) -> list[float]:
        limit_w, *figures = values
        # For the default, the library has counted the GPUs of all ranks.
        if self.optimum_selector is not self._default:
            triples = (figures[at : at + 3] for at in range(0, len(figures), 3))
            limit_w = self.optimum_selector.select(_measurements(triples))
        logger.info("The best power limit is %g W.", limit_w)
        return [limit_w]

    @property
    def measurements(self) -> list[PowerLimitMeasurement]:
        return _measurements(self._search.measurements)

    @property
    def state(self) -> Ready | Warmup | Profiling | Done:
        search = self._search
        limit, steps = round(search.limit_w * 1000), search.steps_left + 1
        if search.state == "waiting":
            return Ready(limit, steps)
        if search.state in ("done", "failed"):
            return Done(limit if search.state == "done" else self._found)
        return (Warmup if search.state == "warming" else Profiling)(limit, steps)

    @property
    def current_power_limit(self) -> int:
        """In milliwatts."""
        state = self.state
        if self._search.handle.closed:
            return self._found
        if isinstance(state, Ready):
            return self.power_limits[0]
        return state.optimal_power_limit if isinstance(state, Done) else state.current_power_limit

    def on_step_begin(self) -> None:
        """Moves the search on."""
        self._search.step()

    def on_epoch_end(self) -> None:
        """Drops the measurement under way, and sets the highest limit until the next step."""
        self._search.pause()

    def close(self) -> None:
        """Puts back the limits that it found, and lets others tune these GPUs."""
        if self in _holders:
            _holders.remove(self)
        self._search.handle.close()
        if not self._search.handle.inherited:
            self._cancel()


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Importing transformers takes seconds, so only those who ask for this class wait."""
        if name != "HFGlobalPowerLimitOptimizer":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._huggingface import HFGlobalPowerLimitOptimizer

        return HFGlobalPowerLimitOptimizer
