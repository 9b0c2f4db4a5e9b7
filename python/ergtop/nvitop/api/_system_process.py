"""A process as psutil presents one, read through a watch."""

from __future__ import annotations

import contextlib
import operator
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from ..._native import GONE, HIDDEN, NONE, OK, UNSUPPORTED
from ._na import NA, NaType
from ._watch import (
    AccessDenied,
    NoSuchProcess,
    PsutilError,
    TimeoutExpired,
    Watch,
    ZombieProcess,
    items,
    refusal,
)

Row = TypeVar("Row")
Kin = TypeVar("Kin", bound="Process")
_SHORT_NAME_LENGTH = 15


class pcputimes(NamedTuple):
    user: float
    system: float
    children_user: float | NaType
    children_system: float | NaType
    iowait: float | NaType


class pmem(NamedTuple):
    rss: int
    vms: int
    shared: int | NaType
    text: int | NaType
    lib: int | NaType
    data: int | NaType
    dirty: int | NaType


class pfullmem(NamedTuple):
    rss: int
    vms: int
    shared: int | NaType
    text: int | NaType
    lib: int | NaType
    data: int | NaType
    dirty: int | NaType
    uss: int | NaType
    pss: int | NaType
    swap: int | NaType


class pio(NamedTuple):
    read_count: int
    write_count: int
    read_bytes: int | NaType
    write_bytes: int | NaType
    read_chars: int
    write_chars: int


class pids(NamedTuple):
    real: int | NaType
    effective: int | NaType
    saved: int | NaType


class pctxsw(NamedTuple):
    voluntary: int | NaType
    involuntary: int | NaType


class pthread(NamedTuple):
    id: int
    user_time: float
    system_time: float


def _figures(kind: Callable[..., Row], keys: str, doc: str) -> Callable[[Process], Row]:
    """A method that gives these keys of the watch. A dash stands for what no system measures."""

    def method(self: Process) -> Row:
        return kind(*(NA if key == "-" else self._figure(key) for key in keys.split()))

    method.__doc__ = doc
    return method


def _count(key: str, doc: str) -> Callable[[Process], int]:
    def method(self: Process) -> int:
        return int(self._number(key))

    method.__doc__ = doc
    return method


def _sender(signal: str, doc: str) -> Callable[[Process], None]:
    def method(self: Process) -> None:
        self._send(signal)

    method.__doc__ = doc
    return method


def watched_over(watch: Watch, interval: float | None, subject: str) -> Watch:
    """The watch whose CPU rate covers `interval`, after waiting that long."""
    if interval is not None and interval < 0:
        raise ValueError(f"`interval` is seconds from 0 up, not {interval!r}")
    if interval:
        watch = Watch(subject)
        time.sleep(interval)
    return watch


_MEMORY = "rss_bytes virtual_bytes shared_bytes code_bytes - data_bytes -"
_TIMES = "user_time_s system_time_s children_user_time_s children_system_time_s io_wait_time_s"
# Windows counts all input and output, and psutil calls that its bytes.
_STORED = "read_bytes written_bytes" if os.name == "nt" else "disk_read_bytes disk_written_bytes"
_AS_DICT = (
    "pid ppid name exe cmdline cwd environ status username create_time cpu_percent cpu_times "
    "memory_info memory_full_info memory_percent io_counters num_threads threads "
    + ("num_handles" if os.name == "nt" else "num_fds nice uids gids cpu_num cpu_affinity")
    + ("" if os.name == "nt" else " num_ctx_switches")
).split()


class Process:
    """One process: its PID and its start. Once it has ended, methods raise `NoSuchProcess`, whoever
    has the PID then. Any number of threads may share one."""

    _pid: int
    _id: str  # the library's; empty if there never was such a process
    _watch: Watch
    _exit_code: int | None = None

    def __init__(self, pid: int | None = None) -> None:
        self._pin(pid)
        if self._watch.status != OK:
            raise refusal(self._watch.status, self._pid, "such process")

    def _pin(self, pid: int | None, known_id: str | None = None) -> None:
        self._pid = os.getpid() if pid is None else operator.index(pid)
        if self._pid < 0:
            raise ValueError(f"a PID is not negative, as {pid} is")
        self._watch = Watch(str(self._pid) if known_id is None else known_id or "0")
        self._id = known_id or self._watch.text("id")[1]

    @classmethod
    def _known_as(cls: type[Kin], pid: int, known_id: str) -> Kin:
        """The process with that id, and never another with its PID."""
        found = object.__new__(cls)
        found._pin(pid, known_id)
        return found

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return self._known_as, (self._pid, self._id)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Process):
            return NotImplemented
        return (self._pid, self._id) == (other._pid, other._id)

    def __hash__(self) -> int:
        return hash((self._pid, self._id))

    def __repr__(self) -> str:
        shown = ""
        try:
            shown += f", name={self.name()!r}"
            shown += f", status={self.status()!r}"
            shown += time.strftime(", started='%H:%M:%S'", time.localtime(self.create_time()))
        except AccessDenied:
            pass
        except NoSuchProcess:
            shown = ", status='terminated'"
        return f"{type(self).__name__}(pid={self._pid}{shown})"

    def _is_zombie(self) -> bool:
        return self._watch.text("state") == (OK, "zombie")

    def _refusal(self, status: int, what: str) -> Exception:
        return ZombieProcess(self._pid) if self._is_zombie() else refusal(status, self._pid, what)

    def _number(self, key: str) -> float:
        status, value = self._watch.number(key)
        if status != OK:
            raise self._refusal(status, key)
        return value

    def _figure(self, key: str) -> float | NaType:
        status, value = self._watch.number(key)
        if status not in (OK, UNSUPPORTED):
            raise self._refusal(status, key)
        return NA if status != OK else value if key.endswith("_s") else int(value)

    def _text(self, key: str) -> str:
        status, text = self._watch.text(key)
        if status != OK and (status != NONE or self._is_zombie()):
            raise self._refusal(status, key)
        return text

    def _send(self, signal: str) -> None:
        status = self._watch.signal(signal)
        if status != OK and not self._is_zombie():
            raise refusal(status, self._pid, f"signal {signal}")

    @property
    def pid(self) -> int:
        return self._pid

    ppid = _count("ppid", "The PID of its parent.")
    num_threads = _count("thread_count", "How many threads it has.")
    num_fds = num_handles = _count("handle_count", "How many descriptors or handles it has open.")
    cpu_num = _count("last_cpu", "The CPU that it last ran on.")
    cpu_times = _figures(pcputimes, _TIMES, "Seconds of CPU time used.")
    memory_info = _figures(pmem, _MEMORY, "Its memory, in bytes.")
    memory_full_info = _figures(
        pfullmem, f"{_MEMORY} uss_bytes pss_bytes swapped_bytes", "The same and more, slowly."
    )
    io_counters = _figures(
        pio, f"read_count write_count {_STORED} read_bytes written_bytes", "Its input and output."
    )
    uids = _figures(pids, "real_uid effective_uid saved_uid", "Its user ids.")
    gids = _figures(pids, "real_gid effective_gid saved_gid", "Its group ids.")
    num_ctx_switches = _figures(
        pctxsw, "voluntary_switch_count forced_switch_count", "How often it left a CPU."
    )
    terminate = _sender("terminate", "Sends SIGTERM. On Windows it is the same as `kill`.")
    kill = _sender("kill", "Ends it at once.")
    suspend = _sender("suspend", "Stops it until `resume`.")
    resume = _sender("resume", "Lets it go on after `suspend`.")

    def send_signal(self, sig: int) -> None:
        """Windows has only SIGTERM."""
        self._send(str(operator.index(sig)))

    def is_running(self) -> bool:
        """True of a zombie too."""
        # Of one that /proc hides, only the PID is known.
        is_hidden = not self._id and self._watch.status != GONE
        return (Watch(str(self._pid)) if is_hidden else self._watch).number("ppid")[0] != GONE

    def status(self) -> str:
        """One of the `STATUS_` words of `host`."""
        return self._text("state")

    def name(self) -> str:
        """Where Linux has cut it short, it is completed from the command line."""
        name = self._text("name")
        if os.name != "nt" and len(os.fsencode(name)) >= _SHORT_NAME_LENGTH:
            with contextlib.suppress(AccessDenied, ZombieProcess):
                whole = os.path.basename((self.cmdline() or [""])[0])
                return whole if whole.startswith(name) else name
        return name

    def cmdline(self) -> list[str]:
        """A lone argument on Linux is a title that it gave itself, and is split at its spaces."""
        arguments = items(self._text("arguments"))
        return arguments[0].split(" ") if len(arguments) == 1 and os.name != "nt" else arguments

    def exe(self) -> str:
        """The path of its program."""
        path = self._text("executable")
        return path if os.path.exists(path) else path.removesuffix(" (deleted)")

    def cwd(self) -> str:
        """Its working directory."""
        return self._text("directory")

    def environ(self) -> dict[str, str]:
        """On Linux, the variables that it started with."""
        parts = (variable.partition("=") for variable in items(self._text("environment")))
        spell = str.upper if os.name == "nt" else str
        return {spell(name): value for name, equals, value in parts if name and equals}

    def username(self) -> str:
        """Its effective user, without a domain; the number where that has no name."""
        return self._text("user")

    def create_time(self) -> float:
        """When it started, in seconds since 1970."""
        return self._number("start_time")

    def threads(self) -> list[pthread]:
        """Each one's id and seconds of CPU time."""
        rows = (map(int, item.split()) for item in items(self._text("threads")))
        return [pthread(thread, user / 1e9, system / 1e9) for thread, user, system in rows]

    def cpu_percent(self, interval: float | None = None) -> float:
        """100 is one whole CPU. Without an `interval` to wait and measure for, it covers about the
        last second, or the time since anyone last asked if that is longer."""
        watch = watched_over(self._watch, interval, self._id or "0")
        status, percent = watch.number("cpu_percent")
        if status != OK:
            raise self._refusal(status, "cpu_percent")
        return round(percent, 1)

    def memory_percent(self, memtype: str = "rss") -> float:
        """A field of `memory_full_info`, as a share of the host's memory."""
        if memtype == "rss":
            return self._number("rss_percent")
        if memtype not in pfullmem._fields:
            raise ValueError(f"`memtype` is one of {', '.join(pfullmem._fields)}; not {memtype!r}")
        sizes = self.memory_info() if memtype in pmem._fields else self.memory_full_info()
        return 100 * float(getattr(sizes, memtype)) / Watch("host").number("memory_total_bytes")[1]

    def _by_number(self, call: Callable[[], Row]) -> Row:
        """For what the system does only by PID: the process is checked before and after."""
        self._number("ppid")
        try:
            result = call()
        except (PermissionError, AttributeError) as error:
            raise AccessDenied(self._pid, msg=str(error)) from None
        except ProcessLookupError:
            raise NoSuchProcess(self._pid) from None
        self._number("ppid")
        return result

    def nice(self, value: int | None = None) -> int | None:
        """Gives its niceness, or sets it. Not on Windows."""
        if value is None:
            return int(self._number("nice"))
        self._by_number(lambda: os.setpriority(os.PRIO_PROCESS, self._pid, value))
        return None

    def cpu_affinity(self, cpus: Iterable[int] | None = None) -> list[int] | None:
        """Gives the CPUs that it may run on, or sets them; an empty list is all. Not on Windows."""
        if cpus is None:
            return sorted(self._by_number(lambda: os.sched_getaffinity(self._pid)))
        self._by_number(lambda: os.sched_setaffinity(self._pid, [*cpus] or range(1024)))
        return None

    def parent(self: Kin) -> Kin | None:
        """None at the top, and where the parent has ended or cannot be seen."""
        status, found = self._watch.text("parent_id")
        if status == OK:
            return self._known_as(int(found.partition("-")[0]), found)
        if status in (NONE, HIDDEN):
            self._number("ppid")  # raises if it is this one that is hidden
            return None
        raise self._refusal(status, "parent")

    def parents(self: Kin) -> list[Kin]:
        """Its ancestors, the nearest first."""
        found, above = [], self.parent()
        with contextlib.suppress(PsutilError):
            while above is not None:
                found.append(above)
                above = above.parent()
        return found

    def children(self: Kin, recursive: bool = False) -> list[Kin]:
        """Those that live; with `recursive`, theirs too."""
        rows = map(str.split, items(self._text("descendants" if recursive else "children")))
        return [self._known_as(int(pid), known_id) for known_id, pid, _ in rows]

    def _has_ended(self) -> bool:
        if sys.platform != "win32" and self._is_zombie():
            with contextlib.suppress(ChildProcessError):
                self._exit_code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return not self.is_running()

    def wait(self, timeout: float | None = None) -> int | None:
        """Waits for its end. On Linux, gives the exit code of a child of ours."""
        if timeout is not None and not timeout >= 0:
            raise ValueError(f"`timeout` is seconds from 0 up, not {timeout!r}")
        began_s = time.monotonic()
        while not self._has_ended():
            waited_s = time.monotonic() - began_s
            if timeout is not None and waited_s >= timeout:
                raise TimeoutExpired(timeout, self._pid)
            time.sleep(min(0.001 + waited_s / 4, 0.05))
        return self._exit_code

    @contextlib.contextmanager
    def oneshot(self) -> Iterator[None]:
        """Does nothing: each figure is read when it is asked for."""
        yield

    def _or_else(self, name: str, ad_value: object) -> Any:
        try:
            return self._pid if name == "pid" else getattr(self, name)()
        except (AccessDenied, ZombieProcess):
            return ad_value

    def as_dict(
        self, attrs: Iterable[str] | None = None, ad_value: object = None
    ) -> dict[str, Any]:
        """The results of the methods named, or of all. What is denied is `ad_value`."""
        if isinstance(attrs, str):
            raise TypeError("`attrs` is a list of names, not one name")
        names = [*(attrs or _AS_DICT)]
        if unknown := [name for name in names if name not in _AS_DICT]:
            raise ValueError(f"there is no {unknown[0]!r}; there are {', '.join(_AS_DICT)}")
        return {name: self._or_else(name, ad_value) for name in names}
