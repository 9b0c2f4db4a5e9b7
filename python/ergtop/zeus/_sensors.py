"""The calls into the library that this layer needs beyond `ergtop.Meter`."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p

from .. import _native
from .._native import OK, function
from .._readings import Reading, Sensors, reading

__all__ = ["History", "Reading", "Sensors", "reading"]

_OUT, _REAL = POINTER(c_void_p), POINTER(c_double)
_SERIES = (c_void_p, c_size_t, c_char_p)
_get_history = function("erg_meter_past", c_int, c_void_p, _OUT)
_release_history = function("erg_past_release", None, c_void_p)
_value = function("erg_past_value", c_int, *_SERIES, c_double, _REAL)
_energy = function("erg_past_energy", c_int, c_void_p, c_size_t, c_double, c_double, _REAL, _REAL)
_samples = function(
    "erg_past_samples", c_int, *_SERIES, c_double, c_double, _REAL, c_size_t, POINTER(c_size_t)
)


class History:
    """What a meter has recorded. It stays readable once that is closed."""

    def __init__(self, meter: _native.Handle) -> None:
        self.meter, self._pointer = meter, c_void_p()
        with meter as pointer:
            _get_history(pointer, self._pointer)

    def __del__(self, release: Callable[[c_void_p], None] = _release_history) -> None:
        release(self._pointer)

    def value(self, row: int, key: bytes, time: float) -> Reading:
        return reading(_value, self._pointer, row, key, time)

    def energy(self, row: int, start: float, end: float) -> Reading:
        return reading(lambda joules: _energy(self._pointer, row, start, end, joules, None))

    def samples(self, row: int, key: bytes, start: float, end: float) -> list[tuple[float, float]]:
        count, capacity = c_size_t(), 0
        while True:
            pairs = (c_double * (2 * capacity))()
            status = _samples(self._pointer, row, key, start, end, pairs, capacity, count)
            if status != OK:
                raise _native.failure(status, _native.new_why())
            if count.value <= capacity:
                return [(pairs[at], pairs[at + 1]) for at in range(0, 2 * count.value, 2)]
            capacity = count.value + 64  # more may come meanwhile
