"""Frames: one now, or one after another."""

from __future__ import annotations

import _thread
import json
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p, string_at
from time import monotonic

from . import _native
from ._errors import OptionError, UnavailableError, WaitTimeoutError
from ._native import OK, TOO_SOON, function
from ._rows import NESTED_TABLES, TABLES, Frame, Host

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from os import PathLike
    from typing import Any

_OUT, _WHY = POINTER(c_void_p), (c_char_p, c_size_t)
_open = function("erg_monitor_open", c_void_p, POINTER(c_char_p), *_WHY)
_close = function("erg_monitor_close", None, c_void_p)
_next = function("erg_monitor_next", c_int, c_void_p, c_uint64, c_int, _OUT)
_sample = function("erg_monitor_sample", c_int, c_void_p, c_double, c_char_p, c_int, _OUT, *_WHY)
_sequence = function("erg_frame_sequence", c_uint64, c_void_p)
_json = function("erg_frame_json", c_int, c_void_p, c_char_p, _OUT)
_release_frame = function("erg_frame_release", None, c_void_p)
_release_text = function("erg_text_release", None, c_void_p)
_cuda_devices = function(
    "erg_frame_cuda_devices",
    c_int,
    *(c_void_p, c_char_p, c_char_p, POINTER(c_int), POINTER(c_int), c_size_t, POINTER(c_size_t)),
    *_WHY,
)

# The longest time between two calls of snapshot() that their rates and shares of energy span.
LONGEST_PAUSE_S = 5
_MOST_DEVICES = 256


def _joined(fields: str | Iterable[str] | None) -> str | None:
    return fields if fields is None or isinstance(fields, str) else ",".join(fields)


def _frame_of(values: dict[str, Any]) -> Frame:
    for gpu in values.get("gpus", ()):
        for table, kind in NESTED_TABLES.items():
            if table in gpu:
                gpu[table] = kind._of_each(gpu[table])
    for table, kind in TABLES.items():
        if table in values:
            values[table] = kind._of_each(values[table])
    if "host" in values:
        values["host"] = Host._of(values["host"])
    values.setdefault("missing", {})
    return Frame._of(values)


def _convert(frame: c_void_p, fields: str | None) -> Frame:
    text = c_void_p()
    try:
        if _json(frame, fields and _native.encode(fields), text) != OK:
            raise MemoryError
        return _frame_of(json.loads(string_at(text)))
    finally:
        _release_text(text)


class Monitor(_native.Resource):
    """Samples this machine on the library's threads. Iterating gives each new frame; a loop that
    falls behind gets the newest. Any number of threads may read, and none changes a figure.

    The arguments are the flags of the same names. With `on_demand`, a sample is taken only for
    `snapshot()`, and `interval` is the longest pause between two that rates may span.
    """

    def __init__(
        self,
        interval: float = 1.0,
        *,
        fields: str | Iterable[str] | None = None,
        sample: float | None = None,
        on_demand: bool = False,
        idle_power: float | None = None,
        price: float | str | PathLike[str] | None = None,
        carbon: float | str | PathLike[str] | None = None,
        sysfs: str | PathLike[str] | None = None,
        host_proc: str | PathLike[str] | None = None,
        pcm: str | None = None,
        demo: bool = False,
    ) -> None:
        self._fields, self._on_demand = _joined(fields), on_demand
        sampling = dict(interval=interval, fields=self._fields, sample=sample, on_demand=on_demand)
        energy = dict(idle_power=idle_power, price=price, carbon=carbon)
        machine = dict(sysfs=sysfs, host_proc=host_proc, pcm=pcm, demo=demo)
        super().__init__({**sampling, **energy, **machine})

    def _open(self) -> _native.Handle:
        why = _native.new_why()
        pointer = _open(_native.text_array(self._options), why, len(why))
        if not pointer:
            raise _native.open_failure(why)
        return _native.Handle(pointer, _close, "monitor")

    def __enter__(self) -> Monitor:
        return self

    def __iter__(self) -> Iterator[Frame]:
        """Ends when the monitor is closed, from whichever thread."""
        if self._on_demand:
            raise OptionError("a monitor on demand has no frames to wait for: call snapshot()")
        return self._frames()

    def _frames(self) -> Iterator[Frame]:
        seen, handle = 0, None
        while not self._closed:
            frame = c_void_p()
            try:
                earlier, handle = handle, self._own()
                seen = seen if handle is earlier else 0
                with handle as monitor:
                    status = _next(monitor, seen, _native.SLICE_MS, frame)
                if status == OK:
                    seen, found = _sequence(frame), _convert(frame, self._fields)
            except UnavailableError:
                if self._closed or (handle and handle.closed):
                    return
                raise
            finally:
                _release_frame(frame)
            if status == OK:
                yield found

    def snapshot(
        self,
        fields: str | Iterable[str] | None = None,
        *,
        max_age: float = 0.0,
        timeout: float | None = None,
    ) -> Frame:
        """A frame that was sampled at most `max_age` seconds before this call, with `fields`
        instead of the monitor's. Unless the monitor is on demand, it may have to wait for one."""
        fields, frame = self._fields if fields is None else _joined(fields), c_void_p()
        try:
            self._sample(fields, max_age, timeout, frame)
            return _convert(frame, fields)
        finally:
            _release_frame(frame)

    def cuda_devices(
        self, visible: str | None, order: str | None, *, max_age: float = 0.0
    ) -> list[tuple[int, int | None]]:
        """The GPU's index and the MIG device's, or None, for each device in CUDA's order. The
        arguments are the values of CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER; None is unset."""
        gpus, instances = (c_int * _MOST_DEVICES)(), (c_int * _MOST_DEVICES)()
        frame, count, why = c_void_p(), c_size_t(), _native.new_why()
        texts = [None if text is None else _native.encode(text) for text in (visible, order)]
        try:
            self._sample("gpus,instances", max_age, None, frame)
            status = _cuda_devices(frame, *texts, gpus, instances, len(gpus), count, why, len(why))
        finally:
            _release_frame(frame)
        if status != OK:
            raise _native.failure(status, why)
        return [(gpus[i], None if instances[i] < 0 else instances[i]) for i in range(count.value)]

    def _sample(
        self, fields: str | None, max_age_s: float, timeout_s: float | None, frame: c_void_p
    ) -> None:
        names = None if fields is None else _native.encode(fields)
        why, age_s, began_s = _native.new_why(), float(max_age_s), monotonic()
        for slice_ms in _native.slices_ms(timeout_s):
            with self._own() as monitor:
                status = _sample(monitor, age_s, names, slice_ms, frame, why, len(why))
            if status == OK:
                return
            if status != TOO_SOON:
                raise _native.failure(status, why)
            age_s = max_age_s + monotonic() - began_s
        raise WaitTimeoutError(f"no frame came within {timeout_s} s", "too_soon")


_shared: Monitor | None = None
_shared_lock = _thread.RLock()


def _renew_lock() -> None:
    global _shared_lock
    _shared_lock = _thread.RLock()


_native.after_fork(_renew_lock)


def shared_monitor() -> Monitor:
    """The one behind snapshot(). It reads only what a call names, and what its model needs."""
    global _shared
    with _shared_lock:
        if _shared is None:
            _shared = Monitor(LONGEST_PAUSE_S, fields="time", on_demand=True)
        _shared._own()
        return _shared


def snapshot(
    fields: str | Iterable[str] | None = None, *, max_age: float = 0.0, timeout: float | None = None
) -> Frame:
    """This machine now, or at most `max_age` seconds ago. `fields` is as for `--fields`.

    Rates cover the time since the last call. The first call, and one after a pause of over 5 s,
    takes two samples a moment apart. Energy counts from the first call.
    """
    fields = "default" if fields is None else fields
    return shared_monitor().snapshot(fields, max_age=max_age, timeout=timeout)
