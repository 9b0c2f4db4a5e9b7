"""The host: nvitop's own functions, and those of psutil's about CPU, memory and processes."""

from __future__ import annotations

import collections
import contextlib
import functools
import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..._native import GONE, OK
from ._na import NA, NaType
from ._system_process import Process, watched_over
from ._watch import (
    AccessDenied,
    HiddenProcess,
    NoSuchProcess,
    PsutilError,
    TimeoutExpired,
    Watch,
    ZombieProcess,
    items,
)

__all__ = [
    "AIX", "BSD", "FREEBSD", "LINUX", "MACOS", "NETBSD", "OPENBSD", "OSX", "POSIX", "STATUS_DEAD",
    "STATUS_DISK_SLEEP", "STATUS_IDLE", "STATUS_LOCKED", "STATUS_PARKED", "STATUS_RUNNING",
    "STATUS_SLEEPING", "STATUS_STOPPED", "STATUS_TRACING_STOP", "STATUS_WAITING", "STATUS_WAKING",
    "STATUS_ZOMBIE", "SUNOS", "WINDOWS", "WINDOWS_SUBSYSTEM_FOR_LINUX", "WSL", "AccessDenied",
    "HiddenProcess", "NoSuchProcess", "Process", "PsutilError", "TimeoutExpired", "ZombieProcess",
    "boot_time", "cpu_count", "cpu_percent", "getloadavg", "getuser", "hostname", "load_average",
    "memory_percent", "pid_exists", "pids", "ppid_map", "process_iter", "reverse_ppid_map",
    "swap_memory", "swap_percent", "uptime", "virtual_memory",
]  # fmt: skip

WINDOWS = sys.platform == "win32"
LINUX = POSIX = not WINDOWS
AIX = BSD = FREEBSD = MACOS = NETBSD = OPENBSD = OSX = SUNOS = False
_distro = os.environ.get("WSL_DISTRO_NAME") if LINUX else None
WSL = WINDOWS_SUBSYSTEM_FOR_LINUX = "WSL" if _distro == "" else _distro

STATUS_RUNNING, STATUS_SLEEPING, STATUS_DISK_SLEEP = "running", "sleeping", "disk-sleep"
STATUS_STOPPED, STATUS_TRACING_STOP, STATUS_ZOMBIE = "stopped", "tracing-stop", "zombie"
STATUS_DEAD, STATUS_IDLE, STATUS_PARKED = "dead", "idle", "parked"
STATUS_LOCKED, STATUS_WAITING, STATUS_WAKING = "locked", "waiting", "waking"


class svmem(NamedTuple):
    total: int | NaType
    available: int | NaType
    percent: float | NaType
    used: int | NaType
    free: int | NaType
    active: int | NaType
    inactive: int | NaType
    buffers: int | NaType
    cached: int | NaType
    shared: int | NaType
    slab: int | NaType


class sswap(NamedTuple):
    total: int | NaType
    used: int | NaType
    free: int | NaType
    percent: float | NaType
    sin: int | NaType
    sout: int | NaType


@functools.cache
def _watch() -> Watch:
    return Watch("host")


def _real(key: str) -> float | NaType:
    status, value = _watch().number(key)
    return value if status == OK else NA


def _whole(key: str) -> int | NaType:
    value = _real(key)
    return value if isinstance(value, NaType) else int(value)


def _rest(whole: int | NaType, part: int | NaType) -> int | NaType:
    return NA if isinstance(whole, NaType) or isinstance(part, NaType) else whole - part


def _share(part: int | NaType, whole: int | NaType) -> float | NaType:
    if isinstance(whole, NaType) or isinstance(part, NaType):
        return NA
    return round(100 * part / whole, 1) if whole else 0.0


def cpu_percent(interval: float | None = None, percpu: bool = False) -> float | NaType:
    """The busy share of all CPUs together, over the same time as `Process.cpu_percent`."""
    if percpu:
        raise NotImplementedError("ergtop does not read the CPUs one by one: psutil does")
    status, percent = watched_over(_watch(), interval, "host").number("cpu_percent")
    return round(percent, 1) if status == OK else NA


def cpu_count(logical: bool = True) -> int | None:
    """The logical CPUs online. The number of cores is not known, and so None."""
    return int(_whole("cpu_count")) or None if logical else None


def virtual_memory() -> svmem:
    """In bytes. What is used is the total less what is available."""
    total, available = _whole("memory_total_bytes"), _whole("memory_available_bytes")
    used = _rest(total, available)
    parts = [_whole(f"memory_{name}_bytes") for name in svmem._fields[4:]]
    found = svmem(total, available, _share(used, total), used, *parts)
    return found._replace(free=available) if WINDOWS else found


def swap_memory() -> sswap:
    """In bytes."""
    total, used, read, written = (
        _whole(f"swap_{name}_bytes") for name in ("total", "used", "in", "out")
    )
    return sswap(total, used, _rest(total, used), _share(used, total), read, written)


def memory_percent() -> float | NaType:
    """The used share of memory."""
    return _share(_whole("memory_used_bytes"), _whole("memory_total_bytes"))


def swap_percent() -> float | NaType:
    """The used share of swap; 0 where there is none."""
    return _share(_whole("swap_used_bytes"), _whole("swap_total_bytes"))


def load_average() -> tuple[float, float, float] | None:
    """Over 1, 5 and 15 minutes. Windows has none."""
    short, middle, long = (_real(f"load_{minutes}m") for minutes in (1, 5, 15))
    return None if short is NA else (float(short), float(middle), float(long))


getloadavg = load_average


def uptime() -> float:
    """Seconds since boot."""
    return float(_real("uptime_s"))


def boot_time() -> float:
    """In whole seconds since 1970."""
    return (time.time() - uptime()) // 1


def getuser() -> str:
    """The name that the user of this process logged in with."""
    import getpass

    try:
        return getpass.getuser()
    except (ImportError, KeyError, OSError):
        return Process().username()


def hostname() -> str:
    """This machine's name."""
    import platform

    return platform.node()


def _census() -> list[tuple[int, int, str]]:
    rows = map(str.split, items(_watch().text("processes")[1]))
    return sorted((int(pid), int(ppid), known_id) for known_id, pid, ppid in rows)


def ppid_map() -> dict[int, int]:
    """Each living process's PID, and its parent's."""
    return {pid: ppid for pid, ppid, _ in _census()}


def reverse_ppid_map() -> dict[int, list[int]]:
    """Each parent's PID, and its children's."""
    children = collections.defaultdict(list)
    for pid, ppid in ppid_map().items():
        children[ppid].append(pid)
    return children


def pids() -> list[int]:
    """Of every living process, in order."""
    return [*ppid_map()]


def pid_exists(pid: int) -> bool:
    """Whether some process has that PID."""
    return pid > 0 and Watch(str(pid)).status != GONE


def process_iter(attrs: Iterable[str] | None = None, ad_value: object = None) -> Iterator[Process]:
    """Every living process. With `attrs`, each has the result of `as_dict` as `info`."""
    names = None if attrs is None else [*attrs]
    # All are opened first, so that together they wait only once for a first CPU rate.
    for process in [Process._known_as(pid, known_id) for pid, _, known_id in _census()]:
        with contextlib.suppress(NoSuchProcess):
            if names is not None:
                vars(process)["info"] = process.as_dict(names, ad_value)
            yield process
