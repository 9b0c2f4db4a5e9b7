"""Single readings of a meter's devices, which the layers for nvitop and Zeus are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Literal, NamedTuple

from . import _native
from ._meter import Meter

_read = _native.function(
    "erg_meter_read", c_int, c_void_p, c_char_p, c_size_t, c_char_p, POINTER(c_double)
)


class Reading(NamedTuple):
    status: int
    value: float  # NaN unless the status is OK


def reading(call: Callable[..., int], *arguments: object) -> Reading:
    """Makes a call whose last argument takes a number."""
    number = c_double(float("nan"))
    return Reading(call(*arguments, number), number.value)


class Sensors(Meter):
    """A meter with any of the library's options."""

    def __init__(
        self,
        gpus: Iterable[int] | None,
        cpus: Iterable[int] | None,
        numbering: Literal["cuda", "frame"] = "cuda",
        **options: object,
    ) -> None:
        self._further = options
        super().__init__(gpus, cpus, sync=False, numbering=numbering)

    def handle(self) -> _native.Handle:
        """This process's own."""
        return self._own()

    def read(self, table: bytes, row: int, key: bytes) -> Reading:
        with self._own() as meter:
            return reading(_read, meter, table, row, key)

    def why_none(self, kind: str) -> str:
        return " ".join(str(notice.message) for notice in self.notices) or f"There is no {kind}."
