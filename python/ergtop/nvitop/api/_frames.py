"""Which frame answers a question: a new one, a recent one, or one that a thread holds on to."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..._monitor import snapshot
from ..._rows import Frame, Gpu
from . import _single, libnvml

# A bus's rate takes nearly this long to measure, so a loop over GPUs and directions shares one
# sample. Memory and processes change with the caller's own acts, and are never shared.
RECENT_S = 0.05


def _in(table: str, keys: str) -> frozenset[str]:
    return frozenset(f"{table}.{key}" for key in keys.split())


_PCIE = _in("gpus", "pcie_tx_bytes_per_s pcie_rx_bytes_per_s")
LINKS = _in("gpus", "nvlink_links_tx_bytes_per_s nvlink_links_rx_bytes_per_s")
PROCESSES = frozenset({"processes"})
ROSTER = _in("gpus", "name pci_bus_id mig_mode memory_total_bytes") | _in(
    "instances", "name memory_total_bytes gpu_instance_id compute_instance_id"
)
_SELDOM = _in("gpus", "power_limit_set_w mig_slot_count") | _in(
    "instances", "memory_reserved_bytes bar1_free_bytes"
)
CHEAP = _SELDOM | {"gpus", "instances"}
FOR_SNAPSHOTS = CHEAP | _PCIE

_ALWAYS = _in("gpus", "index uuid vendor state") | _in("instances", "index uuid") | {"notices"}
_ONLY_BY_NAME = _PCIE | LINKS | _SELDOM


class _Hold(NamedTuple):
    frame: Frame
    fields: frozenset[str]
    gpu: int | None  # None: it answers for all

    def answers(self, fields: frozenset[str], gpu: int | None) -> bool:
        return self.gpu in (None, gpu) and all(
            field in self.fields
            or field in _ALWAYS
            or (field.partition(".")[0] in self.fields and field not in _ONLY_BY_NAME)
            for field in fields
        )


class _Holds(threading.local):
    stack: tuple[_Hold, ...] = ()


_holds = _Holds()
_recent: dict[frozenset[str], tuple[float, Frame]] = {}


def spelled(fields: frozenset[str]) -> str:
    return ",".join(fields | _ALWAYS)


def held(fields: frozenset[str], gpu: int | None) -> Frame | None:
    return next((hold.frame for hold in _holds.stack if hold.answers(fields, gpu)), None)


def _shared(fields: frozenset[str]) -> Frame:
    found = _recent.get(fields)
    if found is None or time.monotonic() - found[0] > RECENT_S:
        frame = snapshot(spelled(fields))
        found = _recent[fields] = time.monotonic(), frame
    return found[1]


def frame_with(fields: frozenset[str], gpu: int | None = None, *, recent: bool = False) -> Frame:
    """With a `gpu`, the rows of the others may hold only their index."""
    if (frame := held(fields, gpu)) is not None:
        return frame
    group = next((group for group in (_PCIE, LINKS) if fields <= group), None)
    if group or recent:
        return _shared(group or fields)
    # A lone GPU needs no monitor of its own.
    if gpu is None or len(roster().gpus) == 1:
        return snapshot(spelled(fields))
    return _single.monitor(gpu).snapshot(spelled(fields))


_first_rosters: list[Frame] = []


def roster() -> Frame:
    """For what never changes once the driver has started: the whole GPUs, and who they are."""
    if _first_rosters:
        return _first_rosters[0]
    frame = frame_with(ROSTER)
    states = {gpu.state for gpu in frame.gpus if gpu.vendor in ("nvidia", None)}
    if states == {"ok"}:
        _first_rosters.append(frame)
    return frame


@contextlib.contextmanager
def holding(fields: frozenset[str], gpu: int | None = None) -> Iterator[Frame]:
    """Within it, one frame answers this thread's questions about those fields."""
    hold = _Hold(frame_with(fields, gpu), fields, gpu)
    _holds.stack += (hold,)
    try:
        yield hold.frame
    finally:
        _holds.stack = tuple(other for other in _holds.stack if other is not hold)


# What the library's notice says, and the error that NVML had given.
_CAUSES = {
    "driver not loaded": libnvml.NVMLError_DriverNotLoaded,
    "version mismatch": libnvml.NVMLError_LibRmVersionMismatch,
    "no permission": libnvml.NVMLError_NoPermission,
    "operating system": libnvml.NVMLError_OperatingSystem,
    "management library": libnvml.NVMLError_LibraryNotFound,
}


def nvidia_gpus(frame: Frame) -> list[Gpu]:
    """Raises NVML's error where there are none because its driver is absent or will not start."""
    gpus = [gpu for gpu in frame.gpus if gpu.vendor in ("nvidia", None)]
    for notice in () if gpus else frame.notices:
        if notice.source != "nvml":
            continue
        message = notice.message or ""
        for words, error in _CAUSES.items():
            if words in message:
                raise error(message)
        if notice.status == "stalled":
            raise libnvml.NVMLError_Timeout(message)
        if notice.status != "unsupported":
            raise libnvml.NVMLError_Unknown(message)
    return gpus


def row_of(frame: Frame, gpu: int, instance: int | None) -> Any:
    """Of a GPU or one of its MIG devices; None if there is none."""
    row = next((row for row in frame.gpus if row.index == gpu), None)
    if row is None or instance is None:
        return row
    return next((part for part in row.instances if part.index == instance), None)


class _Directory(NamedTuple):
    frame: Frame
    by_gpu: dict[int, list[Any]]
    by_id: dict[str, Any]


_last_directory: _Directory | None = None


def _directory(frame: Frame) -> _Directory:
    """Kept for the last frame, as a snapshot asks about each of its devices and processes."""
    global _last_directory
    found = _last_directory
    if found is None or found.frame is not frame:
        found = _Directory(frame, {}, {})
        rows: list[Any] = frame.processes
        for row in rows:
            found.by_gpu.setdefault(row.gpu, []).append(row)
            found.by_id.setdefault(row.id, row)
        _last_directory = found
    return found


def process_known_as(frame: Frame, known_id: str) -> Any:
    """Its first row, or None."""
    return _directory(frame).by_id.get(known_id)


def processes_on(frame: Frame, gpu: int, instance: int | None) -> dict[int, Any]:
    """Their rows, by PID. Under WSL two can have the same, and then ours is the one given."""
    rows = [r for r in _directory(frame).by_gpu.get(gpu, ()) if instance in (None, r.instance)]
    return {row.pid: row for row in rows} | {row.pid: row for row in rows if row.local}
