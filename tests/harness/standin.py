"""A machine with stand-in NVIDIA GPUs, which a test builds, changes and counts the calls of."""

import contextlib
import functools
import mmap
import os
import re
import struct
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness.scenario import (
    ALL_ONES,
    GIB,
    MIB,
    Error,
    Fault,
    Gpu,
    Mig,
    Number,
    Part,
    Text,
    Throttle,
    line,
)

__all__ = ["ALL_ONES", "DRIVERS", "GIB", "MIB", "Error", "Gpu", "Machine", "Mig", "Throttle"]

LIBRARY = "libnvidia-ml.so.1"

# The board of tests/standin/call.c: a generation number, then a tally for each function.
TALLY = struct.Struct("=I60s261I")
LIMITS_AT = 4 + 128 * TALLY.size  # there follow a count, and the power limits that were set
LIMIT = struct.Struct("=QII")
BOARD_BYTES = LIMITS_AT + 4 + 4096 * LIMIT.size

_ADDED_IN_535 = ("ClocksEventReasons", "ConfComputeMemSizeInfo")
_ADDED_LATER = ("RunningProcessDetailList", "GetTemperatureV", "GetDriverModel_v2")
_BEFORE_510 = (*_ADDED_IN_535, *_ADDED_LATER, "RunningProcesses_v3", "GetMemoryInfo_v2")
_BEFORE_450 = (
    *_BEFORE_510,
    *("RunningProcesses_v2", "MPSCompute", "Mig", "InstanceId", "GetAttributes"),
    *("GetArchitecture", "EventSetWait_v2"),
)

# Generations of the driver: version, CUDA version, bytes in a _v3 record, the symbols it lacks.
DRIVERS = {
    "16-byte": ("418.87.01", 10010, 24, _BEFORE_450),
    "24-byte": ("470.256.02", 11040, 24, _BEFORE_510),
    "32-byte": ("535.54.03", 12020, 32, _ADDED_LATER),
    "current": ("590.48.01", 13010, 24, ()),
}


def matches(function, pattern):
    """A pattern is part of a function's name; a final $ ties it to the end."""
    return function.endswith(pattern[:-1]) if pattern.endswith("$") else pattern in function


@functools.cache
def exported(library):
    return {
        name.decode() for name in re.findall(rb"(?<=\0)nvml[A-Z]\w+(?=\0)", library.read_bytes())
    }


@dataclass(eq=False)
class Machine(Part):
    """`folder` is private to this machine; `built` holds the compiled stand-in."""

    folder: Path = None
    built: Path = None
    driver_version: Text = DRIVERS["current"][0]
    cuda_version: Number = DRIVERS["current"][1]
    v3_record_bytes: int = 24
    sample_period_us: int = 10_000  # between two utilization samples of a process
    drift: bool = False  # figures change every second by themselves
    frozen: bool = False  # a promise of no more changes, so that a wait for events need not poll

    def __post_init__(self):
        self._gpus, self._faults, self._xids = [], [], []
        self._board = None
        self._batches = 0
        self._hidden = set()
        self._has_library = True

    @property
    def gpus(self):
        return tuple(self._gpus)

    def add(self, gpu):
        """Installs a card, giving it a UUID and a bus id unless it has them."""
        index = len(self._gpus)
        gpu.uuid = gpu.uuid or f"GPU-{0xA1B2C300 + index:08x}-1f2e-4d3c-8b4a-5e6f7a8b9c{index:02x}"
        gpu.bus_id = gpu.bus_id or f"00000000:{0x17 + index:02X}:00.0"
        for mig in gpu.instances:
            mig._identify(index)
        return self._adopt(gpu, self._gpus)

    def use_driver(self, generation):
        """Makes this one of DRIVERS, for clients that start afterwards."""
        version, cuda_version, record_bytes, absent = DRIVERS[generation]
        self.set(driver_version=version, cuda_version=cuda_version, v3_record_bytes=record_bytes)
        self._hidden = set()
        self.hide_symbols(*absent)

    def hide_symbols(self, *patterns):
        """Removes these functions from the library, for clients that start afterwards."""
        for pattern in patterns:
            self._hidden |= self._functions(pattern)

    def remove_library(self):
        """Clients that start afterwards find no NVML at all, not even this computer's own."""
        self._has_library = False

    def fault(self, function=None, gpu=None, **effects):
        """Applies Fault's effects to the matching calls, until the result's remove() or heal()."""
        if function is not None:
            self._functions(function)
        return self._adopt(Fault(function, getattr(gpu, "index", gpu), **effects), self._faults)

    def fail(self, error, function=None, gpu=None, parent_only=None):
        return self.fault(
            function, gpu, error=getattr(error, "value", error), parent_only=parent_only
        )

    def lose(self, gpu):
        return self.fail(Error.GPU_IS_LOST, gpu=gpu)

    def hang(self, function=None, gpu=None, holds_lock=None):
        """With `holds_lock`, every other call waits too once one has hung."""
        return self.fault(function, gpu, hang=True, holds_lock=holds_lock)

    def heal(self):
        self._faults.clear()
        self._changed()

    def raise_xid(self, gpu, code, queued=False):
        """Reaches the clients registered by now or, if `queued`, also those that register later."""
        at_us = None if queued else time.monotonic_ns() // 1000
        self._xids.append({"gpu": getattr(gpu, "index", gpu), "code": code, "at_us": at_us})
        self._changed()

    @contextlib.contextmanager
    def at_once(self):
        """Clients see all the changes made inside this block together."""
        self._batches += 1
        try:
            yield
        finally:
            self._batches -= 1
            self._changed()

    def env(self, watched=True):
        """The variables for a client. Unless `watched`, it sees no change and is not counted."""
        if not self._has_library:
            return {"LD_AUDIT": str(self.built / "no_library.so")}
        if self._board is None:
            self._open_board()
            self._changed()
        variables = {
            "LD_LIBRARY_PATH": str(self._install_library()),
            "NVML_STANDIN_SCENARIO": str(self.folder / "scenario"),
        }
        return variables | ({"NVML_STANDIN_BOARD": str(self.folder / "board")} if watched else {})

    def call_counts(self, gpu=None):
        """Calls begun so far by all watched clients, by function, on one GPU or in all."""
        index = getattr(gpu, "index", gpu)
        counts = Counter()
        for _, name, *calls in TALLY.iter_unpack(self._board[4:LIMITS_AT] if self._board else b""):
            counts[name.rstrip(b"\0").decode()] += sum(calls) if gpu is None else calls[index + 1]
        return +counts

    def calls(self, function="", gpu=None):
        counts = self.call_counts(gpu)
        return sum(counts[name] for name in self._functions(function))

    def limits_set(self, gpu):
        """Each power limit that was set on it so far, in watts."""
        changes = LIMIT.iter_unpack(self._board[LIMITS_AT + 4 :] if self._board else b"")
        return [mw / 1000 for at_us, index, mw in changes if at_us and index == gpu.index]

    def limit_w(self, gpu):
        return [gpu.power_limit_mw / 1000, *self.limits_set(gpu)][-1]

    def set_limit(self, gpu, limit_w):
        """As an administrator would, while no client sets one."""
        self.env()
        (count,) = struct.unpack_from("=I", self._board, LIMITS_AT)
        change = time.monotonic_ns() // 1000, gpu.index, round(limit_w * 1000)
        LIMIT.pack_into(self._board, LIMITS_AT + 4 + count * LIMIT.size, *change)
        struct.pack_into("=I", self._board, LIMITS_AT, count + 1)

    def _functions(self, pattern):
        found = {name for name in exported(self.built / LIBRARY) if matches(name, pattern)}
        if not found:
            raise ValueError(f"no function of the stand-in matches {pattern!r}")
        return found

    def _drop(self, part):
        (self._faults if isinstance(part, Fault) else self._gpus).remove(part)

    def _open_board(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with open(self.folder / "board", "w+b") as file:
            file.truncate(BOARD_BYTES)
            self._board = mmap.mmap(file.fileno(), BOARD_BYTES)

    def _install_library(self):
        """Returns a folder whose library lacks the hidden symbols: there they have other names."""
        if not self._hidden:
            return self.built
        folder = self.folder / f"library-{hash(frozenset(self._hidden)):x}"
        if not folder.exists():
            image = (self.built / LIBRARY).read_bytes()
            for name in map(str.encode, self._hidden):
                image = image.replace(name + b"\0", b"gone" + name[4:] + b"\0")
            folder.mkdir()
            (folder / LIBRARY).write_bytes(image)
            (folder / "libnvidia-ml.so").symlink_to(LIBRARY)
        return folder

    def _changed(self, *names):
        if getattr(self, "_board", None) is None or self._batches:
            return
        # Clients wait while the generation is odd. A memoryview stores it in one piece.
        generation = memoryview(self._board)[:4].cast("I")
        generation[0] += 1
        try:
            draft = self.folder / "scenario.new"
            draft.write_text("".join(self._lines(time.monotonic_ns() // 1000)))
            os.replace(draft, self.folder / "scenario")
        finally:
            generation[0] += 1

    def _lines(self, now_us):
        yield line("system", self.settings() | {"folder": None, "built": None})
        for index, gpu in enumerate(self._gpus):
            yield from gpu._lines(index, now_us)
        yield from (line("xid", xid) for xid in self._xids)
        yield from (line("fault", fault.settings()) for fault in self._faults)
