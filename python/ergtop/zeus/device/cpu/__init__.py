"""CPU packages, on Linux, on Windows and under WSL."""

from __future__ import annotations

import os
import sys
from typing import Literal

from .... import Error, current_cpu_index
from ._metered import MeteredCPUs
from .common import (
    CPUs,
    EmptyCPUs,
    ZeusCPUInitError,
    ZeusCPUNoPermissionError,
    ZeusCPUNotFoundError,
)

__all__ = [
    "CPUs",
    "EmptyCPUs",
    "ZeusCPUInitError",
    "ZeusCPUNoPermissionError",
    "get_cpus",
    "get_current_cpu_index",
]

_found: list[CPUs] = []


def get_cpus() -> CPUs:
    """The same object each time. If no package can be read, it raises ZeusCPUNoPermissionError or
    ZeusCPUInitError, with the cause and the cure."""
    if not _found:
        _found.append(MeteredCPUs())
    return _found[0]


def _package_of(pid: int) -> int:
    if sys.platform == "win32":
        if len(packages := get_cpus().cpus) == 1:
            return packages[0].cpu_index
        raise ZeusCPUNotFoundError("Windows does not tell on which package another process runs.")
    with open(f"/proc/{pid}/stat", "rb") as stat:
        # The name before it may hold spaces and parentheses.
        cpu = int(stat.read().rpartition(b")")[2].split()[36])
    if "microsoft" in _text("/proc/sys/kernel/osrelease").lower():
        return current_cpu_index()  # known only where the host has a single package
    sysfs = os.environ.get("ERGTOP_SYSFS") or "/sys"
    return int(_text(f"{sysfs}/devices/system/cpu/cpu{cpu}/topology/physical_package_id"))


def _text(path: str) -> str:
    with open(path, encoding="ascii", errors="replace") as file:
        return file.read()


def get_current_cpu_index(pid: int | Literal["current"] = "current") -> int:
    """The package that this thread runs on now, or that process last ran on, for `cpu_indices`.

    Raises ZeusCPUNotFoundError where nothing tells, as under WSL on a host with several packages.
    """
    try:
        return current_cpu_index() if pid in ("current", os.getpid()) else _package_of(int(pid))
    except Error as error:
        raise ZeusCPUNotFoundError(f"The CPU package is unknown: {error}.") from error
