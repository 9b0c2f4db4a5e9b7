"""The names that Zeus has for Linux's CPU energy. Here they work on every system."""

from __future__ import annotations

from typing import Literal

from ..exception import ZeusBaseCPUError
from . import get_cpus, get_current_cpu_index
from .common import ZeusCPUInitError, ZeusCPUNoPermissionError, ZeusCPUNotFoundError


class ZeusRAPLNotSupportedError(ZeusBaseCPUError):
    """It is not known which package is meant."""


class ZeusRAPLFileInitError(ZeusBaseCPUError):
    """Never raised here."""


class ZeusRAPLPermissionError(ZeusBaseCPUError):
    """Never raised here."""


def rapl_is_available() -> bool:
    """Whether there are counters of CPU energy, even if this process may not read them."""
    try:
        get_cpus()
    except (ZeusCPUInitError, ZeusCPUNoPermissionError) as error:
        return isinstance(error, ZeusCPUNoPermissionError)
    return True


def get_current_rapl_zone_id(pid: int | Literal["current"] = "current") -> int:
    """What follows `get_current_cpu_index` after Zeus 0.16. A package's dies are one index here."""
    try:
        return get_current_cpu_index(pid)
    except ZeusCPUNotFoundError as error:
        raise ZeusRAPLNotSupportedError(str(error)) from error
