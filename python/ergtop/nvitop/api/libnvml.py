"""NVML's errors. Its functions are not here: only the C library talks to the driver."""

from __future__ import annotations

from typing import ClassVar

from ._kindred import KindredError
from .utils import NA, UINT_MAX, ULONGLONG_MAX

__all__ = ["NA", "UINT_MAX", "ULONGLONG_MAX", "NVMLError", "nvmlCheckReturn"]


class NVMLError(KindredError):
    """`value` is NVML's code, and `NVMLError(code)` makes the subclass for it."""

    value, _peer = 999, "pynvml"
    _kinds: ClassVar[dict[int, type[NVMLError]]] = {}

    def __new__(cls, value: int | str = "") -> NVMLError:
        kind = cls._kinds.get(value, cls) if isinstance(value, int) else cls
        made: NVMLError = super().__new__(kind)
        return made

    def __init__(self, value: int | str = "") -> None:
        """Takes the code, or the cause in words."""
        super().__init__(value)
        if isinstance(value, int):
            self.value = value

    def __str__(self) -> str:
        cause = self.args[0]
        return cause if cause and isinstance(cause, str) else f"NVML's error {self.value}"


def _kind(name: str, code: int) -> type[NVMLError]:
    members = {"value": code, "__module__": __name__}
    kind = NVMLError._kinds[code] = type(f"NVMLError_{name}", (NVMLError,), members)
    __all__.append(kind.__name__)
    return kind


NVMLError_Uninitialized = _kind("Uninitialized", 1)
NVMLError_InvalidArgument = _kind("InvalidArgument", 2)
NVMLError_NotSupported = _kind("NotSupported", 3)
NVMLError_NoPermission = _kind("NoPermission", 4)
NVMLError_NotFound = _kind("NotFound", 6)
NVMLError_DriverNotLoaded = _kind("DriverNotLoaded", 9)
NVMLError_Timeout = _kind("Timeout", 10)
NVMLError_LibraryNotFound = _kind("LibraryNotFound", 12)
NVMLError_FunctionNotFound = _kind("FunctionNotFound", 13)
NVMLError_GpuIsLost = _kind("GpuIsLost", 15)
NVMLError_OperatingSystem = _kind("OperatingSystem", 17)
NVMLError_LibRmVersionMismatch = _kind("LibRmVersionMismatch", 18)
NVMLError_Unknown = _kind("Unknown", 999)


def nvmlCheckReturn(retval: object, types: type | tuple[type, ...] | None = None, /) -> bool:
    """Whether it is a figure rather than `NA`, and of one of `types` if any are given."""
    return retval != NA and isinstance(retval, object if types is None else types)
