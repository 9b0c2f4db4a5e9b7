"""Finding the best power limit while a training loop runs."""

from __future__ import annotations

import warnings
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p

from . import _native, _ranks
from ._errors import OptionError
from ._meter import _choice
from ._native import FAILED, OK, function
from ._sync import synchronize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from os import PathLike

    # Given an event's values, it returns what is to take the place of the first ones, if anything.
    Handler = Callable[[list[float]], Sequence[float] | None]

_REALS, _WHY = POINTER(c_double), (c_char_p, c_size_t)
_Hook = CFUNCTYPE(c_int, c_void_p, c_char_p, _REALS, c_size_t)
_OUT = POINTER(c_void_p)
_open = function("erg_optimizer_open", c_int, POINTER(c_char_p), _Hook, c_void_p, _OUT, *_WHY)
_step = function("erg_optimizer_step", c_int, c_void_p, *_WHY)
_pause = function("erg_optimizer_pause", c_int, c_void_p, *_WHY)
_state = function("erg_optimizer_state", c_char_p, c_void_p, _REALS, POINTER(c_int64))
_measurement = function("erg_optimizer_measurement", c_int, c_void_p, c_size_t, _REALS)
_close = function("erg_optimizer_close", c_int, c_void_p, *_WHY)
_choose = function("erg_choose_limit", c_int, c_char_p, _REALS, c_size_t, c_size_t, _REALS, *_WHY)


def choose_limit(goal: str, measurements: Sequence[Sequence[float]], gpus: int = 1) -> float:
    """Each measurement is a limit, joules and seconds."""
    flat = [figure for measurement in measurements for figure in measurement]
    limit_w, why = c_double(), _native.new_why()
    figures = (c_double * len(flat))(*flat)
    status = _choose(_native.encode(goal), figures, len(measurements), gpus, limit_w, why, len(why))
    if status != OK:
        raise _native.failure(status, why)
    return limit_w.value


def _restore(pointer: int) -> None:
    why = _native.new_why()
    if _close(pointer, why, len(why)) != OK:
        warnings.warn(why.value.decode(errors="replace"), RuntimeWarning, stacklevel=4)


def _hook(handlers: Mapping[str, Handler], raised: list[BaseException]) -> object:
    """An exception cannot pass through the library, so it is kept to be raised afterwards."""

    def call(_: object, event: bytes, values: list[float], count: int) -> int:
        try:
            if raised and not isinstance(raised[0], Exception):
                return FAILED  # Ctrl-C does not wait for the other ranks
            handler = handlers.get(event.decode())
            changed = handler(values[:count]) if handler else None
            for place, value in zip(range(count), () if changed is None else changed):
                values[place] = value
        except BaseException as error:
            raised.append(error)
            return FAILED
        return OK

    return _Hook(call)


class Search:
    """The library's optimizer with any of its options. What it has found outlives closing it."""

    def __init__(self, options: Mapping[str, object], handlers: Mapping[str, Handler]) -> None:
        self._raised: list[BaseException] = []
        self._hook, self._why = _hook(handlers, self._raised), _native.new_why(4096)
        self._stepped = False
        self.measurements: list[tuple[float, float, float]] = []
        spelled = _native.text_array(_native.spell_options(options))
        made = c_void_p()
        status = _open(spelled, self._hook, None, made, self._why, len(self._why))
        self._raise_kept()
        if not (pointer := made.value):
            raise _native.failure(status, self._why)
        self.handle = _native.Handle(pointer, _restore, "optimizer")
        self.state = ""
        self._refresh(pointer)

    def _raise_kept(self) -> None:
        if self._raised:
            error, self._raised[:] = self._raised[0], []
            raise error

    def _refresh(self, pointer: int) -> None:
        limit_w, steps_left, figures = c_double(), c_int64(), (c_double * 3)()
        self.state = _state(pointer, limit_w, steps_left).decode()
        self.limit_w, self.steps_left = limit_w.value, steps_left.value
        if _measurement(pointer, len(self.measurements), figures) == OK or not self._stepped:
            self.measurements = []
            while _measurement(pointer, len(self.measurements), figures) == OK:
                self.measurements.append((figures[0], figures[1], figures[2]))

    def _call(self, call: Callable[..., int]) -> None:
        with self.handle as pointer:
            status = call(pointer, self._why, len(self._why))
            self._refresh(pointer)
        self._raise_kept()
        if words := self._why.value.decode(errors="replace"):
            lead = "The search for a power limit has been given up: " if status == FAILED else ""
            warnings.warn(lead + words, RuntimeWarning, stacklevel=4)

    def step(self) -> None:
        if not self._stepped or self.state not in ("done", "failed"):
            self._call(_step)
            self._stepped = True

    def pause(self) -> None:
        if self.state not in ("done", "failed"):
            self._call(_pause)


class PowerLimitOptimizer:
    """Tries power limits over a loop's first steps, and keeps the best until it is closed.

    Call `step()` as each step begins, and `pause()` before other work, such as an evaluation.
    `gpus` are CUDA's indices. Under torch.distributed, each rank names its own GPUs and makes the
    same calls; `combine(values, "sum" | "max")` does the same for other frameworks. The limits
    that were found are put back however the process ends. docs/optimizers.md has the arguments.
    """

    def __init__(
        self,
        gpus: Iterable[int] | None = None,
        goal: str = "cost:0.5",
        *,
        exhaustive: bool = False,
        min_limit_w: float | None = None,
        max_limit_w: float | None = None,
        step_w: float = 25,
        wait_steps: int = 1,
        warmup_steps: int = 10,
        profile_steps: int = 40,
        min_seconds: float = 2,
        profile: str | PathLike[str] | None = None,
        sync: bool = True,
        combine: Callable[[list[float], str], Sequence[float]] | None = None,
    ) -> None:
        chosen = _choice("gpus", gpus)
        if chosen == "none":
            raise OptionError("'gpus' names no GPU")
        reduce = combine or _ranks.combine
        handlers: dict[str, Handler] = {
            "sum": lambda values: reduce(values, "sum"),
            "max": lambda values: reduce(values, "max"),
        }
        if sync:
            handlers["sync"] = lambda devices: synchronize([int(each) for each in devices])
        limits = dict(min_limit=min_limit_w, max_limit=max_limit_w, step=step_w)
        steps = dict(wait_steps=wait_steps, warmup_steps=warmup_steps, profile_steps=profile_steps)
        manner = dict(exhaustive=bool(exhaustive), min_seconds=min_seconds, profile=profile)
        self._search = Search({"gpus": chosen, "goal": goal, **limits, **steps, **manner}, handlers)

    def step(self) -> None:
        """Never waits for a sensor. If it has to give up, it warns and restores the limits."""
        self._search.step()

    def pause(self) -> None:
        """Drops the measurement that is under way. The next step begins it anew."""
        self._search.pause()

    @property
    def state(self) -> str:
        """One of waiting, warming, measuring, settling, done and failed."""
        return self._search.state

    @property
    def power_limit_w(self) -> float | None:
        """The choice, once there is one."""
        return self._search.limit_w if self.state == "done" else None

    @property
    def measurements(self) -> list[dict[str, float]]:
        """Each has power_limit_w, and energy_j and elapsed_s for `profile_steps` steps."""
        keys = ("power_limit_w", "energy_j", "elapsed_s")
        return [dict(zip(keys, each)) for each in self._search.measurements]

    def close(self) -> None:
        """Puts back the limits that it found."""
        self._search.handle.close()

    def __enter__(self) -> PowerLimitOptimizer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"PowerLimitOptimizer(state={self.state!r}, power_limit_w={self.power_limit_w})"
