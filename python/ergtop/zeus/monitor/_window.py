"""A window whose figures are fetched when somebody first wants them, and then never change."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import NamedTuple

from ..._native import FAILED, OK, function
from .._sensors import Reading, Sensors, reading

_OUT = POINTER(c_void_p)
_begin = function("erg_window_begin", c_int, c_void_p, _OUT)
_end = function("erg_window_end", c_int, c_void_p)
_release = function("erg_window_release", None, c_void_p)
_get_result = function("erg_window_result", c_int, c_void_p, c_int, _OUT)
_release_result = function("erg_result_release", None, c_void_p)
_number = function(
    "erg_result_number", c_int, c_void_p, c_char_p, c_size_t, c_char_p, POINTER(c_double)
)


class Joules(NamedTuple):
    """By the meter's index of a GPU, or by package."""

    gpus: dict[int, Reading]
    cpus: dict[int, Reading]
    dram: dict[int, Reading]


def _read_cpus(sensors: Sensors) -> None:
    """RAPL can be read at any moment, so a reading at each edge leaves nothing to estimate."""
    if sensors.cpus and not sensors.handle().closed:
        sensors.read(b"cpus", 0, b"energy_counter_j")


class Window:
    """It begins when it is made. It does not keep its meter open: closing that makes it final."""

    def __init__(self, sensors: Sensors) -> None:
        self._pointer = c_void_p()
        self._gpus, self._cpus, self._pid = sensors.gpus, sensors.cpus, os.getpid()
        self.cards = [gpu.index for gpu in sensors._about_gpus]
        self._kept: dict[str, Joules] = {}
        _read_cpus(sensors)
        with sensors.handle() as meter:
            if _begin(meter, self._pointer) != OK:
                raise MemoryError

    def __del__(self, release: Callable[[c_void_p], None] = _release) -> None:
        release(self._pointer)

    @property
    def inherited(self) -> bool:
        return self._pid != os.getpid()

    def end(self, sensors: Sensors) -> float:
        """Returns its length in seconds."""
        _end(self._pointer)
        _read_cpus(sensors)
        _unread[id(self)] = self
        return self._fetch(0, [(b"total", 0, b"elapsed_s")])[0].value

    def _fetch(self, timeout_ms: int, cells: list[tuple[bytes, int, bytes]]) -> list[Reading]:
        result = c_void_p()
        if _get_result(self._pointer, timeout_ms, result) != OK:
            return [Reading(FAILED, float("nan"))] * len(cells)
        try:
            return [reading(_number, result, *cell) for cell in cells]
        finally:
            _release_result(result)

    def estimate(self) -> Joules:
        """What is known now, without keeping it."""
        tables = {b"gpus": self._gpus, b"cpus": self._cpus, b"dram": self._cpus}
        cells = [(name, row, b"energy_j") for name in tables for row in range(len(tables[name]))]
        found = iter(self._fetch(0, cells))
        return Joules(*({index: next(found) for index in indices} for indices in tables.values()))

    def wait(self) -> None:
        """Until its figures are final, or have been read."""
        if "read" not in self._kept:
            self._fetch(-1, [])

    def joules(self) -> Joules:
        if "read" not in self._kept:
            # Of two threads that get here, both return what the first has stored.
            known = self._kept.get("at fork") if self.inherited else None
            self._kept.setdefault("read", known or self.estimate())
            _unread.pop(id(self), None)
        return self._kept["read"]

    def prepare_for_fork(self) -> None:
        """A child cannot ask its parent's meter, so it takes along what is known by now."""
        if self.inherited:
            return
        if self._fetch(0, [(b"total", 0, b"final")])[0].value == 1:
            self.joules()
        else:
            self._kept["at fork"] = self.estimate()


_unread: weakref.WeakValueDictionary[int, Window] = weakref.WeakValueDictionary()


def _prepare_for_fork() -> None:
    for reference in _unread.valuerefs():
        if window := reference():
            window.prepare_for_fork()


if sys.platform != "win32":
    os.register_at_fork(before=_prepare_for_fork)
