"""What was known of a window at one moment. docs/meter.md explains each figure."""

from __future__ import annotations

from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p

from ._native import NONE, OK, function, status_name
from ._record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ._rows import Notice

_CELL = (c_void_p, c_char_p, c_size_t, c_char_p)
_rows = function("erg_result_rows", c_size_t, c_void_p, c_char_p)
_number = function("erg_result_number", c_int, *_CELL, POINTER(c_double))
_text = function("erg_result_text", c_int, *_CELL, POINTER(c_char_p))


class _Energy:
    energy_j: float | None
    uncertainty_j: float | None
    method: str | None
    mean_power_w: float | None
    peak_power_w: float | None
    last_power_w: float | None


class _OfGpu(_Energy):
    index: int
    cuda_index: int | None
    uuid: str | None
    name: str | None
    whole_card: bool
    power_includes: list[str]
    period_s: float | None


class _OfCpu(_Energy):
    package: int
    source: str
    whole_host: bool


class _Total(_Energy):
    elapsed_s: float
    start_time: float
    includes: list[str]
    excludes: list[str]
    partial: bool
    final: bool
    simulated: bool


class _OfNotice:
    status: str
    message: str


class GpuEnergy(_OfGpu, Record):
    """One GPU's part of a result."""

    _headline = ("index", "name", "energy_j", "uncertainty_j", "method")


class CpuEnergy(_OfCpu, Record):
    """One CPU package's part of a result, or its memory's."""

    _headline = ("package", "energy_j", "uncertainty_j", "method")


class Figures(_Total):
    """The attributes that a result and its window share."""

    name: str | None
    gpu_energy_j: dict[int, float | None]
    cpu_energy_j: dict[int, float | None]
    dram_energy_j: dict[int, float | None]
    gpus: list[GpuEnergy]
    cpus: list[CpuEnergy]
    dram: list[CpuEnergy]
    notices: list[Notice]
    missing: dict[str, str]


class Result(Figures, Record):
    """`energy_j` is the sum of what `includes` lists; `partial` says that a device could not be
    read. `gpu_energy_j` is keyed as the meter's `gpus`, and the other two by package."""

    _headline = ("name", "energy_j", "uncertainty_j", "elapsed_s", "method", "includes", "partial")


def _words(text: bytes) -> list[str]:
    return text.decode().split(";") if text else []


# By a key's annotation: whether the library has it as text, and what makes the Python value.
_READERS: dict[str, tuple[bool, Callable[[Any], object]]] = {
    "float": (False, float),
    "int": (False, int),
    "bool": (False, bool),
    "str": (True, bytes.decode),
    "list[str]": (True, _words),
}


class _Table:
    """Reads the keys that a class above annotates."""

    def __init__(self, name: bytes, keys: type) -> None:
        self._name = name
        self._keys = [
            (key, key.encode(), *_READERS[annotation.split()[0]])
            for kind in reversed(keys.__mro__[:-1])
            for key, annotation in kind.__annotations__.items()
        ]

    def read(self, result: c_void_p) -> list[dict[str, Any]]:
        return [self._row(result, row) for row in range(_rows(result, self._name))]

    def _row(self, result: c_void_p, row: int) -> dict[str, Any]:
        values: dict[str, Any] = {}
        missing, number, text = {}, c_double(), c_char_p()
        for key, spelled, is_text, make in self._keys:
            cell = text if is_text else number
            status = (_text if is_text else _number)(result, self._name, row, spelled, cell)
            values[key] = make(cell.value) if status == OK else None
            if status not in (OK, NONE):
                missing[key] = status_name(status)
        return {**values, "missing": missing}


_TOTAL, _GPUS = _Table(b"total", _Total), _Table(b"gpus", _OfGpu)
_CPUS, _DRAM = _Table(b"cpus", _OfCpu), _Table(b"dram", _OfCpu)
_NOTICES = _Table(b"notices", _OfNotice)


def is_final(result: c_void_p) -> bool:
    final = c_double()
    _number(result, b"total", 0, b"final", final)
    return bool(final.value)


def read(result: c_void_p, name: str | None, as_cuda_counts: bool) -> Result:
    from ._rows import Notice

    def number_of(gpu: GpuEnergy) -> int:
        return gpu.cuda_index if as_cuda_counts and gpu.cuda_index is not None else gpu.index

    gpus = GpuEnergy._of_each(_GPUS.read(result))
    cpus, dram = (CpuEnergy._of_each(table.read(result)) for table in (_CPUS, _DRAM))
    notices = [{"source": "meter", "gpu": None, **row} for row in _NOTICES.read(result)]
    return Result._of(
        {
            "name": name,
            **_TOTAL.read(result)[0],
            "gpu_energy_j": {number_of(gpu): gpu.energy_j for gpu in gpus},
            "cpu_energy_j": {cpu.package: cpu.energy_j for cpu in cpus},
            "dram_energy_j": {cpu.package: cpu.energy_j for cpu in dram},
            "gpus": gpus,
            "cpus": cpus,
            "dram": dram,
            "notices": Notice._of_each(notices),
        }
    )
