"""Any process, and a process on a GPU."""

from __future__ import annotations

import abc
import contextlib
import datetime
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar
from weakref import WeakValueDictionary

from ... import _native, _rows
from . import _frames, host
from ._figures import percent_of
from ._foreign import ForeignWatch
from .utils import NA, UINT_MAX, NaType, Snapshot, bytes2human, timedelta2human

if TYPE_CHECKING:
    from .device import Device

__all__ = ["GpuProcess", "HostProcess", "command_join"]

Value = TypeVar("Value")
Kin = TypeVar("Kin", bound="HostProcess")

# What a shell acts on between double quotes, and what escapes it there.
_ACTIVE, _ESCAPE = ("^%", "^") if host.WINDOWS else ("\\$", "\\")


def add_quotes(s: str) -> str:
    """An argument as it would be typed. It is for showing, not for handing to a shell."""
    inert = not any(char in s for char in _ACTIVE + "\n")
    if inert and s and " " not in s:
        return s
    if host.POSIX and (not inert or '"' in s) and "'" not in s and "\n" not in s:
        return f"'{s}'"
    escaped = "".join(_ESCAPE + char if char in _ACTIVE + '"' else char for char in s)
    return '"' + escaped.replace("\n", "\\n") + '"'


def command_join(cmdline: list[str]) -> str:
    """The arguments as one line. A lone one is a title, unless it is the path of a file."""
    is_a_file = len(cmdline) == 1 and os.path.isabs(cmdline[0]) and os.path.isfile(cmdline[0])
    return " ".join(map(add_quotes if len(cmdline) > 1 or is_a_file else str, cmdline))


class HostProcess(host.Process, abc.ABC):
    """Any process, with or without a GPU; by default this one. While it lives, asking for its PID
    gives the same object. A PID that no process has raises only when it is read."""

    INSTANCE_LOCK: ClassVar[threading.RLock] = threading.RLock()
    INSTANCES: ClassVar[WeakValueDictionary[int, Any]] = WeakValueDictionary()

    def __new__(cls, pid: int | None = None) -> Any:
        found = super().__new__(cls)
        found._pin(pid)
        return found._shared()

    def __init__(self, pid: int | None = None) -> None:
        """`__new__` has done it all."""

    def _shared(self: Kin) -> Kin:
        with self.INSTANCE_LOCK:
            earlier = self.INSTANCES.get(self._pid)
            if isinstance(earlier, type(self)) and earlier == self:
                return earlier
            if self._watch.status == _native.OK:
                self.INSTANCES[self._pid] = self
        return self

    @classmethod
    def _known_as(cls: type[Kin], pid: int, known_id: str) -> Kin:
        earlier = cls.INSTANCES.get(pid)
        if isinstance(earlier, cls) and earlier._id == known_id:
            return earlier
        found = object.__new__(cls)
        found._pin(pid, known_id)
        if "-x" in known_id:  # how the library spells the id of one that is not local
            found._watch = ForeignWatch(known_id)
            return found
        return found._shared()

    def cmdline(self) -> list[str]:
        """Its arguments, without the empty ones that a new title leaves behind."""
        arguments = super().cmdline()
        while len(arguments) > 1 and not arguments[-1]:
            arguments.pop()
        return arguments

    def command(self) -> str:
        """Its arguments as one line."""
        return command_join(self.cmdline())

    def running_time(self) -> datetime.timedelta:
        """Its age."""
        return datetime.timedelta(seconds=self._number("elapsed_s"))

    def running_time_human(self) -> str:
        """Its age, as "26:03:07"."""
        return timedelta2human(self.running_time())

    def running_time_in_seconds(self) -> float:
        """Its age."""
        return self.running_time().total_seconds()

    elapsed_time = running_time
    elapsed_time_human = running_time_human
    elapsed_time_in_seconds = running_time_in_seconds

    def rss_memory(self) -> int:
        """Its resident memory, in bytes."""
        return int(self._number("rss_bytes"))

    def as_snapshot(self, attrs: Iterable[str] | None = None, ad_value: object = None) -> Snapshot:
        """What `as_dict` gives; without `attrs`, its command and age too."""
        more = ("command", "running_time", "running_time_human") if attrs is None else ()
        figures = self.as_dict(attrs, ad_value)
        return Snapshot(self, **figures, **{name: self._or_else(name, ad_value) for name in more})


class _Mode(threading.local):
    failsafe = False


_mode = _Mode()

# By GPU and MIG device, who was last there. Kept, so that their CPU rates go on between calls.
_last_seen: dict[object, list[HostProcess]] = {}


def _of_host(
    read: Callable[[HostProcess], Value], ended: Any = NA, denied: Any = NA
) -> Callable[[GpuProcess], Value | NaType]:
    """A method of the host's process. Under `failsafe`, an error becomes `ended` or `denied`."""

    def method(self: GpuProcess) -> Any:
        try:
            return read(self.host)
        except host.PsutilError as error:
            if not _mode.failsafe:
                raise
            fallback = denied if isinstance(error, host.AccessDenied) else ended
            return [*fallback] if isinstance(fallback, list) else fallback

    method.__doc__ = read.__doc__
    return method


def _as_kept(name: str, doc: str) -> Callable[[GpuProcess], Any]:
    def method(self: GpuProcess) -> Any:
        return self._kept.get(name, NA)

    method.__doc__ = doc
    return method


def _arguments(process: HostProcess) -> list[str]:
    """Its arguments."""
    return process.cmdline() or ["Zombie Process"]


def _or_na(value: Value | None) -> Value | NaType:
    return NA if value is None else value


def _restore(kind: type[GpuProcess], process: HostProcess, device: Device) -> GpuProcess:
    return kind._of(process, device)


_USES = ("sm", "memory", "encoder", "decoder")
_OF_HOST = (  # noqa: SIM905
    "is_running status username name cmdline command cpu_percent memory_percent host_memory "
    "host_memory_human running_time running_time_human running_time_in_seconds"
).split()
_OF_GPU = (  # noqa: SIM905
    "gpu_instance_id compute_instance_id gpu_memory gpu_memory_human gpu_memory_percent "
    "gpu_sm_utilization gpu_memory_utilization gpu_encoder_utilization gpu_decoder_utilization"
).split()


@HostProcess.register
class GpuProcess:
    """A process on one device. Its GPU figures are those of the last `device.processes()` or
    `update_gpu_status()`. Every method of `HostProcess` works on it too.

    One that the driver lists from outside our PID namespace has its GPU figures and whatever else
    is known. For the rest, and for signals, it raises `host.HiddenProcess`."""

    INSTANCE_LOCK: ClassVar[threading.RLock] = threading.RLock()
    INSTANCES: ClassVar[WeakValueDictionary[tuple[int, Device], Any]] = WeakValueDictionary()

    _host: HostProcess
    _device: Device
    _kept: dict[str, Any]

    def __new__(
        cls,
        pid: int | None,
        device: Device,
        *,
        gpu_memory: int | NaType | None = None,
        gpu_instance_id: int | NaType | None = None,
        compute_instance_id: int | NaType | None = None,
        type: str | NaType | None = None,
    ) -> Any:
        row = None
        if pid is not None and pid != os.getpid():
            frame = _frames.frame_with(_frames.PROCESSES, device._gpu)
            row = _frames.processes_on(frame, device._gpu, device._instance).get(pid)
        process = HostProcess(pid) if row is None else HostProcess._known_as(row.pid, row.id)
        return cls._of(process, device)

    @classmethod
    def _of(cls, process: HostProcess, device: Device) -> GpuProcess:
        with cls.INSTANCE_LOCK:
            found = cls.INSTANCES.get((process.pid, device))
            if not isinstance(found, cls) or found.host != process:
                found = cls.INSTANCES[process.pid, device] = object.__new__(cls)
                found._host, found._device, found._kept = process, device, {}
            return found

    def __init__(
        self,
        pid: int | None,
        device: Device,
        *,
        gpu_memory: int | NaType | None = None,
        gpu_instance_id: int | NaType | None = None,
        compute_instance_id: int | NaType | None = None,
        type: str | NaType | None = None,
    ) -> None:
        if gpu_memory is not None:
            self.set_gpu_memory(gpu_memory)
        if type is not None:
            self.type = type
        names, ids = (
            ("gpu_instance_id", "compute_instance_id"),
            [gpu_instance_id, compute_instance_id],
        )
        if None in ids:
            ids = device._read(*names) if device.is_mig_device() else []
        self._kept.update((name, NA if n == UINT_MAX else n) for name, n in zip(names, ids))

    @classmethod
    def _all_on(cls, device: Device, frame: _rows.Frame) -> dict[int, GpuProcess]:
        if device._row_in(frame) is None:
            return {}
        found = {}
        for pid, row in _frames.processes_on(frame, device._gpu, device._instance).items():
            process = found[pid] = cls._of(HostProcess._known_as(pid, row.id), device)
            part = None if row.instance is None else _frames.row_of(frame, row.gpu, row.instance)
            cls.__init__(
                process,
                pid=pid,
                device=device,
                gpu_memory=_or_na(row.gpu_memory_bytes),
                gpu_instance_id=_or_na(part and part.gpu_instance_id),
                compute_instance_id=_or_na(part and part.compute_instance_id),
            )
            uses = row.sm_percent, row.memory_util_percent, row.encoder_percent, row.decoder_percent
            process.set_gpu_utilization(*map(_or_na, uses))
            process.type = row.type or NA
        _last_seen[device.index] = [process.host for process in found.values()]
        return found

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]:
        return _restore, (self.__class__, self._host, self._device), self._kept

    def __setstate__(self, kept: dict[str, Any]) -> None:
        self._kept = {**kept, **self._kept}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._host, name)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GpuProcess):
            return NotImplemented
        return (self._host, self._device.index) == (other._host, other._device.index)

    def __hash__(self) -> int:
        return hash((self._host, self._device.index))

    def __repr__(self) -> str:
        shown = f"pid={self.pid}, gpu_memory={self.gpu_memory_human()}, type={self.type}"
        return f"{self.__class__.__name__}({shown}, device={self._device}, host={self._host})"

    @property
    def pid(self) -> int:
        """For one from outside our namespace, this is not its number here."""
        return self._host.pid

    @property
    def host(self) -> HostProcess:
        return self._host

    @property
    def device(self) -> Device:
        return self._device

    gpu_instance_id = _as_kept("gpu_instance_id", "Of its MIG device, or `NA`.")
    compute_instance_id = _as_kept("compute_instance_id", "Of its MIG device, or `NA`.")
    gpu_memory = _as_kept("gpu_memory", "Its memory on the device, in bytes.")
    gpu_memory_percent = _as_kept("gpu_memory_percent", "That as a share of the device's.")
    gpu_sm_utilization = _as_kept("sm", "Its use of the multiprocessors, in percent.")
    gpu_memory_utilization = _as_kept("memory", "Its use of the memory interface, in percent.")
    gpu_encoder_utilization = _as_kept("encoder", "Its use of the video encoder, in percent.")
    gpu_decoder_utilization = _as_kept("decoder", "Its use of the video decoder, in percent.")

    is_running = _of_host(HostProcess.is_running, False, False)
    status = _of_host(HostProcess.status, "terminated")
    create_time = _of_host(HostProcess.create_time)
    running_time = elapsed_time = _of_host(HostProcess.running_time)
    running_time_human = elapsed_time_human = _of_host(HostProcess.running_time_human)
    running_time_in_seconds = _of_host(HostProcess.running_time_in_seconds)
    elapsed_time_in_seconds = running_time_in_seconds
    username = _of_host(HostProcess.username)
    name = _of_host(HostProcess.name)
    cpu_percent = _of_host(HostProcess.cpu_percent)
    memory_percent = host_memory_percent = _of_host(HostProcess.memory_percent)
    host_memory = rss_memory = _of_host(HostProcess.rss_memory)
    cmdline = _of_host(_arguments, ["No Such Process"], ["No Permissions"])

    def command(self) -> str:
        """Its arguments as one line."""
        return command_join([*self.cmdline()])

    def gpu_memory_human(self) -> str:
        """Its memory on the device, as text."""
        return bytes2human(self.gpu_memory())

    def host_memory_human(self) -> str:
        """Its resident memory, as text."""
        return bytes2human(self.host_memory())

    def set_gpu_memory(self, value: int | NaType) -> None:
        """Replaces the figure that is kept."""
        share = percent_of(value, self._device.memory_total())
        self._kept.update(gpu_memory=value, gpu_memory_percent=share)

    def set_gpu_utilization(
        self,
        gpu_sm_utilization: int | NaType | None = None,
        gpu_memory_utilization: int | NaType | None = None,
        gpu_encoder_utilization: int | NaType | None = None,
        gpu_decoder_utilization: int | NaType | None = None,
    ) -> None:
        """Replaces those of the kept figures that are given."""
        given = [gpu_sm_utilization, gpu_memory_utilization]
        given += [gpu_encoder_utilization, gpu_decoder_utilization]
        self._kept.update({use: value for use, value in zip(_USES, given) if value is not None})

    def update_gpu_status(self) -> int | NaType:
        """Renews its GPU figures, which are `NA` once it has left, and gives its memory."""
        self._update_from(self._device.processes())
        memory: int | NaType = self.gpu_memory()
        return memory

    def _update_from(self, listed: dict[int, GpuProcess]) -> None:
        now = listed.get(self.pid)
        kept = now._kept if now is not None and now == self else {}
        self._kept.update(
            {n: kept.get(n, NA) for n in ("gpu_memory", "gpu_memory_percent", *_USES)}
        )

    def host_snapshot(self) -> Snapshot:
        """Its figures that have nothing to do with the GPU."""
        return Snapshot(self._host, **{name: getattr(self, name)() for name in _OF_HOST})

    def as_snapshot(
        self, *, host_process_snapshot_cache: dict[Any, Snapshot] | None = None
    ) -> Snapshot:
        """All its figures. Through a shared dict, a process on several GPUs is read once."""
        cache = {} if host_process_snapshot_cache is None else host_process_snapshot_cache
        shared = cache.get(self.pid)
        if shared is None or shared.real != self._host:
            shared = cache[self.pid] = self.host_snapshot()
        figures = {name: shared[name] for name in _OF_HOST}
        figures.update(device=self._device, type=self.type)
        figures.update((name, getattr(self, name)()) for name in _OF_GPU)
        return Snapshot(self, pid=self.pid, host=shared, **figures)

    @classmethod
    def take_snapshots(
        cls, gpu_processes: Iterable[GpuProcess], *, failsafe: bool = False
    ) -> list[Snapshot]:
        """A snapshot of each."""
        cache: dict[Any, Snapshot] = {}
        with cls.failsafe() if failsafe else contextlib.nullcontext():
            return [each.as_snapshot(host_process_snapshot_cache=cache) for each in gpu_processes]

    @classmethod
    @contextlib.contextmanager
    def failsafe(cls) -> Iterator[None]:
        """Within it, this thread gets `NA` and the like from a process that has ended or may not be
        read, instead of an error."""
        before, _mode.failsafe = _mode.failsafe, True
        try:
            yield
        finally:
            _mode.failsafe = before

    # Last, as it hides the built-in of that name from the annotations above.
    @property
    def type(self) -> str:
        """C (compute), G (graphics), C+G or `NA`."""
        return str(self._kept["type"]) if self._kept.get("type") else NA

    @type.setter
    def type(self, value: str) -> None:
        self._kept["type"] = "+".join(kind for kind in "CG" if kind in value)


def _renew_locks() -> None:
    HostProcess.INSTANCE_LOCK, GpuProcess.INSTANCE_LOCK = threading.RLock(), threading.RLock()


_native.after_fork(_renew_locks)
