"""The sole right to set some GPUs' power limits, which are put back however this process ends."""

from __future__ import annotations

import ctypes
import threading
import warnings
from collections.abc import Iterable
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import NamedTuple

from . import _native

_WHY = (c_char_p, c_size_t)
_open = _native.function("erg_hold_open", c_int, POINTER(c_char_p), POINTER(c_void_p), *_WHY)
_rows = _native.function("erg_hold_rows", c_size_t, c_void_p)
_number = _native.function(
    "erg_hold_number", c_int, c_void_p, c_size_t, c_char_p, POINTER(c_double)
)
_set = _native.function("erg_hold_set", c_int, c_void_p, c_double, *_WHY)
_close = _native.function("erg_hold_close", c_int, c_void_p, *_WHY)


class Row(NamedTuple):
    gpu: int  # the frame's index
    found_w: float
    limit_w: float
    min_w: float
    max_w: float


def _let_go(pointer: int) -> None:
    why = _native.new_why()
    if _close(pointer, why, len(why)) != _native.OK:
        warnings.warn(why.value.decode(errors="replace"), RuntimeWarning, stacklevel=2)


def _figure(pointer: int, row: int, key: str) -> float:
    value = c_double()
    _number(pointer, row, key.encode(), ctypes.byref(value))
    return value.value


class Hold:
    """`gpus` count as CUDA does, and None is all. The other options are a meter's."""

    def __init__(self, gpus: Iterable[int] | None = None, **options: object) -> None:
        options["gpus"] = None if gpus is None else ",".join(map(str, gpus)) or "none"
        pointer, why = c_void_p(), _native.new_why()
        texts = _native.text_array(_native.spell_options(options))
        status = _open(texts, ctypes.byref(pointer), why, len(why))
        if not pointer.value:
            raise _native.failure(status, why)
        self._handle = _native.Handle(pointer.value, _let_go, "hold")
        self._lock = threading.Lock()

    @property
    def is_open(self) -> bool:
        return not (self._handle.closed or self._handle.inherited)

    @property
    def rows(self) -> list[Row]:
        with self._handle as pointer, self._lock:
            return [
                Row(
                    int(_figure(pointer, row, "index")),
                    *(_figure(pointer, row, key) for key in Row._fields[1:]),
                )
                for row in range(_rows(pointer))
            ]

    def set(self, limit_w: float) -> None:
        why = _native.new_why()
        with self._handle as pointer, self._lock:
            status = _set(pointer, limit_w, why, len(why))
        if status != _native.OK:
            raise _native.failure(status, why)

    def close(self) -> None:
        """Puts the limits back, and warns of one that has to be left to the guard."""
        self._handle.close()
