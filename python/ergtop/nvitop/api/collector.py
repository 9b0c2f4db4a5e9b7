"""Snapshots of many devices and processes, and statistics of them over time."""

from __future__ import annotations

import contextlib
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, NamedTuple

from ... import _native
from ..._errors import UnavailableError
from . import _frames, host
from ._statistics import Period
from .device import CudaDevice, Device
from .process import GpuProcess, HostProcess
from .utils import GiB, MiB, Snapshot

__all__ = ["ResourceMetricCollector", "collect_in_background", "take_snapshots"]

_EVERYTHING = _frames.FOR_SNAPSHOTS | _frames.PROCESSES


class SnapshotResult(NamedTuple):
    devices: list[Snapshot]
    gpu_processes: list[Snapshot]


def _with_parts(devices: Iterable[Device]) -> tuple[list[Device], list[Device]]:
    """Each followed by its MIG devices, and of all these the ones that are not divided."""
    every: list[Device] = []
    leaves: list[Device] = []
    for device in devices:
        parts = device.mig_devices()
        every += [device, *parts]
        leaves += parts or [device]
    return every, leaves


def _sole_gpu(devices: Iterable[Device] | None) -> int | None:
    """Where they are all on one GPU, the others need not be asked."""
    gpus = {device.physical_index for device in devices or ()}
    return gpus.pop() if len(gpus) == 1 else None


def _processes_on(devices: Iterable[Device]) -> list[GpuProcess]:
    return [process for device in devices for process in device.processes().values()]


def _snapshots(devices: Iterable[Device], processes: Iterable[GpuProcess]) -> SnapshotResult:
    of_devices = [device.as_snapshot() for device in devices]
    return SnapshotResult(of_devices, GpuProcess.take_snapshots(processes, failsafe=True))


def take_snapshots(
    devices: Device | Iterable[Device] | None = None,
    *,
    gpu_processes: bool | GpuProcess | Iterable[GpuProcess] | None = None,
) -> SnapshotResult:
    """Of these devices, or of all and their MIG devices, and of the processes on them, from one
    sample. `gpu_processes` may be False for none, or name some; `devices` are then theirs."""
    given = [devices] if isinstance(devices, Device) else None if devices is None else [*devices]
    with _frames.holding(_EVERYTHING, _sole_gpu(given)):
        if gpu_processes is None or gpu_processes is True:
            every, leaves = _with_parts(Device.all()) if given is None else (given, given)
            return _snapshots(every, _processes_on(leaves))
        named = (
            [gpu_processes] if isinstance(gpu_processes, GpuProcess) else list(gpu_processes or ())
        )
        theirs = [*dict.fromkeys(process.device for process in named)]
        listed = {device: device.processes() for device in theirs}
        for process in named:
            process._update_from(listed[process.device])
        return _snapshots(theirs or Device.all() if given is None else given, named)


def _seconds(interval: object) -> float:
    if not isinstance(interval, (int, float)) or not interval > 0:
        raise ValueError(f"`interval` is seconds above 0, not {interval!r}")
    return float(interval)


def _ticks(interval_s: float, stop: threading.Event) -> Iterator[None]:
    """The first comes at once. Those that were missed are not made up for."""
    due_s = time.monotonic()
    while not stop.wait(max(due_s - time.monotonic(), 0)):
        due_s = max(due_s + interval_s, time.monotonic() + interval_s / 2)
        yield


def collect_in_background(
    on_collect: Callable[[dict[str, float]], bool],
    collector: ResourceMetricCollector | None = None,
    interval: float | None = None,
    *,
    on_start: Callable[[ResourceMetricCollector], None] | None = None,
    on_stop: Callable[[ResourceMetricCollector], None] | None = None,
    tag: str = "metrics-daemon",
    start: bool = True,
) -> threading.Thread:
    """A daemon thread that hands `on_collect` the collector's metrics every `interval` seconds,
    until that returns false. The thread's attribute `collector` is the one in use."""
    source = ResourceMetricCollector() if collector is None else collector
    interval_s = _seconds(source.interval if interval is None else interval)

    def run() -> None:
        if on_start:
            on_start(source)
        with contextlib.ExitStack() as ending:
            if on_stop:
                ending.callback(on_stop, source)
            with source(tag), contextlib.suppress(KeyboardInterrupt):
                for _ in _ticks(interval_s, threading.Event()):
                    if not on_collect(source.collect()):
                        break

    thread = threading.Thread(target=run, name=tag, daemon=True)
    vars(thread)["collector"] = source
    if start:
        thread.start()
    return thread


def _host_metrics() -> dict[str, float]:
    memory = host.virtual_memory()
    found = {
        "cpu_percent (%)": host.cpu_percent(),
        "memory_percent (%)": memory.percent,
        "swap_percent (%)": host.swap_percent(),
        "memory_used (GiB)": float(memory.used) / GiB,
    }
    for minutes, load in zip((1, 5, 15), host.load_average() or ()):
        found[f"load_average (%) ({minutes} min)"] = load
    return {f"host/{name}": float(value) for name, value in found.items()}


def _label(device: Device) -> str:
    label = f"gpu:{device.index}"
    return f"cuda:{device.cuda_index} ({label})" if isinstance(device, CudaDevice) else label


def _sample_until(
    stop: threading.Event, collector: weakref.ref[ResourceMetricCollector], interval_s: float
) -> None:
    """It holds the collector only while it samples, so that one that was dropped ends."""
    for _ in _ticks(interval_s, stop):
        if (found := collector()) is None:
            return
        try:
            found._sample_if_older(interval_s / 4)
        except UnavailableError:  # the monitor was closed, as at exit
            return
        del found


_UNITS = {"MiB": MiB, "W": 1000.0, "%": 1.0, "C": 1.0}
_collectors: weakref.WeakSet[ResourceMetricCollector] = weakref.WeakSet()


def _metrics(**units: str) -> list[tuple[str, str, float]]:
    return [(name, f"{name} ({unit})", _UNITS[unit]) for name, unit in units.items()]


def _scoped(scope: str | None, **units: str) -> list[tuple[str, str | None, str, float]]:
    return [(name, scope, heading, scale) for name, heading, scale in _metrics(**units)]


class ResourceMetricCollector:
    """While a tag is active, samples the host, `devices` (by default all) and the GPU processes
    that are or descend from `root_pids` (by default this one) every `interval` seconds.

        with collector("train"):
            train()
            collector.collect()  # {"train/gpu:0/power_usage (W)/mean": 412.5, ...}

    Tags nest, and what an inner one collects counts for the outer ones too."""

    DEVICE_METRICS: ClassVar[list[tuple[str, str, float]]] = [
        *_metrics(memory_used="MiB", memory_free="MiB", memory_total="MiB", memory_percent="%"),
        *_metrics(gpu_utilization="%", memory_utilization="%", fan_speed="%", temperature="C"),
        *_metrics(power_usage="W", power_limit="W"),
    ]
    PROCESS_METRICS: ClassVar[list[tuple[str, str | None, str, float]]] = [
        *_scoped("host", cpu_percent="%", host_memory="MiB", host_memory_percent="%"),
        ("running_time_in_seconds", "host", "running_time (min)", 60.0),
        *_scoped(None, gpu_memory="MiB", gpu_memory_percent="%"),
        *_scoped(None, gpu_memory_utilization="%", gpu_sm_utilization="%"),
    ]

    def __init__(
        self,
        devices: Iterable[Device] | None = None,
        *,
        root_pids: Iterable[int] | None = None,
        interval: float = 1.0,
    ) -> None:
        self.interval = _seconds(interval)
        self.devices = Device.all() if devices is None else [*devices]
        self.all_devices, self.leaf_devices = _with_parts(self.devices)
        self.root_pids = {os.getpid()} if root_pids is None else {*root_pids}
        self._roots = {HostProcess(pid) for pid in self.root_pids}
        self._is_kin: dict[HostProcess, bool] = {}
        self._periods: list[Period] = []  # outermost first
        self._sampled_s = float("-inf")
        self._forget_threads()
        _collectors.add(self)

    def _forget_threads(self) -> None:
        self._lock = threading.RLock()
        self._stop: threading.Event | None = None

    def _keep_sampling(self) -> None:
        if self._stop is None:
            self._stop = threading.Event()
            arguments = self._stop, weakref.ref(self), self.interval
            name = "metrics-collector-daemon"
            threading.Thread(target=_sample_until, args=arguments, name=name, daemon=True).start()

    def _depth_of(self, tag: str | None) -> int:
        """Of that tag, or of the innermost."""
        tags = [period.tag for period in self._periods]
        if tag is not None and tag not in tags:
            raise RuntimeError(f"the collector has not been started with the tag {tag!r}")
        return max(len(tags) - 1, 0) if tag is None else tags.index(tag)

    def activate(self, tag: str) -> ResourceMetricCollector:
        """Begins to collect under `tag`, inside those that are active."""
        with self._lock:
            if any(period.tag == tag for period in self._periods):
                raise RuntimeError(f"the collector was already started with the tag {tag!r}")
            self._periods.append(Period(tag))
            self._sampled_s = float("-inf")
            self._keep_sampling()
        return self

    def deactivate(self, tag: str | None = None) -> ResourceMetricCollector:
        """Ends `tag` and those inside it, or the innermost."""
        with self._lock:
            del self._periods[self._depth_of(tag) :]
            if not self._periods and self._stop is not None:
                self._stop.set()
                self._stop = None
        return self

    def clear(self, tag: str | None = None) -> None:
        """Starts the statistics of `tag` and those inside it, or of the innermost, afresh."""
        with self._lock:
            for period in self._periods[self._depth_of(tag) :]:
                period.clear()
            self._sampled_s = float("-inf")

    @contextlib.contextmanager
    def context(self, tag: str) -> Iterator[ResourceMetricCollector]:
        """Collects under `tag` within it."""
        self.activate(tag)
        try:
            yield self
        finally:
            self.deactivate(tag)

    start, stop, reset, __call__ = activate, deactivate, clear, context

    def collect(self) -> dict[str, float]:
        """The mean, least, greatest and last of each metric under the innermost tag."""
        with self._lock:
            if not self._periods:
                raise RuntimeError("the collector has not been started")
            self._keep_sampling()
            self._sample_if_older(self.interval / 2)
            prefix = "/".join(period.tag for period in self._periods)
            return {f"{prefix}/{key}": value for key, value in self._periods[-1].summary().items()}

    def daemonize(
        self,
        on_collect: Callable[[dict[str, float]], bool],
        interval: float | None = None,
        *,
        on_start: Callable[[ResourceMetricCollector], None] | None = None,
        on_stop: Callable[[ResourceMetricCollector], None] | None = None,
        tag: str = "metrics-daemon",
        start: bool = True,
    ) -> threading.Thread:
        """`collect_in_background` with this collector."""
        options: dict[str, Any] = dict(on_start=on_start, on_stop=on_stop, tag=tag, start=start)
        return collect_in_background(on_collect, self, interval, **options)

    def _sample_if_older(self, age_s: float) -> None:
        if time.monotonic() - self._sampled_s > age_s:
            self.take_snapshots()

    def _descends_from_a_root(self, process: HostProcess) -> bool:
        # What was once found stands, as an orphan gets another parent.
        with contextlib.suppress(host.PsutilError):
            known = self._is_kin.get(process, True if process in self._roots else None)
            return not self._roots.isdisjoint(process.parents()) if known is None else known
        return False

    def take_snapshots(self) -> SnapshotResult:
        """Takes a sample now, and adds it under the active tags."""
        with _frames.holding(_EVERYTHING, _sole_gpu(self.all_devices)):
            at_s, wall_s = time.monotonic(), time.time()
            listed = _processes_on(self.leaf_devices) if self._roots else []
            kin = self._is_kin = {p.host: self._descends_from_a_root(p.host) for p in listed}
            metrics = _host_metrics()
            taken = _snapshots(self.all_devices, (each for each in listed if kin[each.host]))
        for device in taken.devices:
            for name, heading, scale in self.DEVICE_METRICS:
                metrics[f"{_label(device.real)}/{heading}"] = float(device[name]) / scale
        for process in taken.gpu_processes:
            for name, scope, heading, scale in self.PROCESS_METRICS:
                key = f"pid:{process.pid}/{scope or _label(process.device)}/{heading}"
                with GpuProcess.failsafe():
                    metrics[key] = float(process[name]) / scale
        with self._lock:
            # A sample from before a tag began, or was cleared, is not that tag's.
            periods = [period for period in self._periods if period.began_s <= at_s]
            for period in periods:
                period.add(metrics, at_s, wall_s)
            if periods == self._periods:
                self._sampled_s = time.monotonic()
        return taken


def _after_fork() -> None:
    for collector in _collectors:
        collector._forget_threads()


_native.after_fork(_after_fork)
