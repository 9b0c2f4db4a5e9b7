"""The library's batch-size optimizer, with any of its options."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p

from . import _native
from ._native import NONE, OK, TOO_SOON, function

_WHOLE, _WHY = POINTER(c_int64), (c_char_p, c_size_t)
_open = function("erg_batch_open", c_void_p, POINTER(c_char_p), *_WHY)
_begin = function("erg_batch_begin", c_int, c_void_p, _WHOLE, _WHOLE, *_WHY)
_report = function("erg_batch_report", c_int, c_void_p, c_double, c_double, c_double, *_WHY)
_close = function("erg_batch_close", None, c_void_p)


class Trials:
    """Closing it, also at exit, marks a trial that is still running as lost."""

    def __init__(self, options: Mapping[str, object]) -> None:
        # A prior's precision is far smaller than the decimals that other options need.
        exact = {k: repr(float(v)) if isinstance(v, float) else v for k, v in options.items()}
        self._why = why = _native.new_why(4096)
        if not (pointer := _open(_native.text_array(_native.spell_options(exact)), why, len(why))):
            raise _native.open_failure(why)
        self.handle = _native.Handle(pointer, _close, "optimizer")

    def begin(self) -> tuple[int, int]:
        """The batch size and the trial's number."""
        size, number = c_int64(), c_int64()
        with self.handle as pointer:
            status = _begin(pointer, size, number, self._why, len(self._why))
        if status != OK:
            raise _native.failure(status, self._why)
        return size.value, number.value

    def report(self, energy_j: float, elapsed_s: float, metric: float) -> tuple[bool, str]:
        """Takes an epoch's totals so far. Says whether the trial is over, and why if it failed."""
        with self.handle as pointer:
            status = _report(pointer, energy_j, elapsed_s, metric, self._why, len(self._why))
        if status not in (OK, NONE, TOO_SOON):
            raise _native.failure(status, self._why)
        words = self._why.value.decode(errors="replace")
        if status == OK and words:
            warnings.warn(words, RuntimeWarning, stacklevel=3)
        return status != TOO_SOON, words if status == NONE else ""
