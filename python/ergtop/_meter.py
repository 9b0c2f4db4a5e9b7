"""The energy that GPUs and CPU packages use between two moments."""

from __future__ import annotations

from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p

from . import _native, _result
from ._errors import OptionError, UnavailableError
from ._native import OK, declare_brief, function
from ._result import Figures, Result
from ._sync import synchronize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from os import PathLike
    from typing import Any, Literal, TypeVar

    from ._rows import Notice

    Function = TypeVar("Function", bound=Callable[..., Any])

_OUT = POINTER(c_void_p)
_open = function("erg_meter_open", c_void_p, POINTER(c_char_p), c_char_p, c_size_t)
_close = function("erg_meter_close", None, c_void_p)
_get_result = function("erg_window_result", c_int, c_void_p, c_int, _OUT)
_release_result = function("erg_result_release", None, c_void_p)

# These three are most of a window's cost, so nothing stands between us and them.
_begin = declare_brief("erg_window_begin", c_int, c_void_p, _OUT)
_end = declare_brief("erg_window_end", None, c_void_p)
_release_window = declare_brief("erg_window_release", None, c_void_p)

# A result is final within a second even where a sensor has stopped, or two behind a slow server.
_PATIENCE_S = 5


def _choice(name: str, indices: Iterable[int] | None) -> str:
    if indices is None:
        return "all"
    try:
        return ",".join(str(index.__index__()) for index in indices) or "none"
    except (TypeError, AttributeError):
        raise OptionError(f"'{name}' takes a list of indices or None, not {indices!r}") from None


class Meter(_native.Resource):
    """Follows the energy sensors of some GPUs and CPU packages: None is all, and [] none.

    GPU indices are CUDA's, so they follow CUDA_VISIBLE_DEVICES; with `numbering="frame"`, and in
    what `select()` gave, they are those of `snapshot()`. With `sync`, a window's edges wait for the
    work that torch, JAX or CuPy has queued. Afterwards, `gpus` and `cpus` list what is measured.
    """

    gpus: list[int]
    cpus: list[int]
    notices: list[Notice]

    def __init__(
        self,
        gpus: Iterable[int] | None = None,
        cpus: Iterable[int] | None = None,
        *,
        sync: bool = True,
        numbering: Literal["cuda", "frame"] = "cuda",
        vendor: Literal["nvidia", "amd", "intel"] | None = None,
        sysfs: str | PathLike[str] | None = None,
        pcm: str | None = None,
        demo: bool = False,
    ) -> None:
        numbering = getattr(gpus, "_numbering", numbering)
        self._sync, self._as_cuda_counts = sync, numbering == "cuda"
        devices = dict(gpus=_choice("gpus", gpus), cpus=_choice("cpus", cpus), numbering=numbering)
        super().__init__({**devices, "vendor": vendor, "sysfs": sysfs, "pcm": pcm, "demo": demo})

    def _open(self) -> _native.Handle:
        def open_meter() -> _native.Handle:
            why = _native.new_why()
            if pointer := _open(_native.text_array(self._options), why, len(why)):
                return _native.Handle(pointer, _close, "meter")
            raise _native.open_failure(why)

        handle: _native.Handle = _native.interruptibly(open_meter)
        # A child process may see other devices than its parent did.
        first = _Span(handle).result(0, None, self._as_cuda_counts)
        self.gpus, self.cpus = list(first.gpu_energy_j), list(first.cpu_energy_j)
        self.notices, self._about_gpus = first.notices, first.gpus
        self._synced = [
            gpu.index if gpu.cuda_index is None else gpu.cuda_index
            for gpu in first.gpus
            if (gpu.cuda_index is not None or self._as_cuda_counts) and not first.simulated
        ]
        return handle

    def __enter__(self) -> Meter:
        return self

    def __repr__(self) -> str:
        return f"Meter(gpus={self.gpus}, cpus={self.cpus})"

    def window(
        self,
        name: str | None = None,
        *,
        sync: bool | None = None,
        on_end: Callable[[Window], object] | None = None,
    ) -> Window:
        """A window that has not begun: use it in `with`, as a decorator, or call `begin()`.

        `sync` overrules the meter's, and `on_end` is given the window each time that it has ended.
        """
        if callable(name):
            raise OptionError("a decorator needs parentheses: @meter.window()")
        return Window(self, name, self._sync if sync is None else sync, on_end)


class _Span:
    """One stretch of time in the library. It keeps its meter open for as long as it needs it."""

    __slots__ = ("ended", "final", "interrupted", "meter", "pointer")

    def __init__(self, meter: _native.Handle) -> None:
        self.meter, self.pointer = meter, c_void_p()
        self.ended = self.interrupted = False
        self.final: Result | None = None
        pointer = meter.__enter__()  # cheaper than `with`
        try:
            if _begin(pointer, self.pointer) != OK:
                raise MemoryError
        finally:
            meter.__exit__()

    def __del__(self, release: Callable[[c_void_p], None] = _release_window) -> None:
        release(self.pointer)

    def result(self, timeout_s: float, name: str | None, as_cuda_counts: bool) -> Result:
        if self.final:
            return self.final
        if self.meter.inherited:
            raise UnavailableError("this window was begun by the process that forked this one")
        result = c_void_p()
        try:
            for slice_ms in _native.slices_ms(timeout_s if self.ended else 0):
                earlier, result = result, c_void_p()
                _release_result(earlier)
                if _get_result(self.pointer, slice_ms, result) != OK:
                    raise MemoryError
                if _result.is_final(result):
                    self.final = _result.read(result, name, as_cuda_counts)
                    return self.final
            return _result.read(result, name, as_cuda_counts)
        finally:
            _release_result(result)


class Window(Figures):
    """A stretch of time on a meter. Windows may nest and overlap, on any thread.

    Its attributes are those of `result()`, so reading one may wait for the counter's next step,
    about 0.1 s. `elapsed_s` and `estimate()` never wait. It pickles as its result.
    """

    def __init__(
        self, meter: Meter, name: str | None, sync: bool, on_end: Callable[[Window], object] | None
    ) -> None:
        self.name = name
        self._meter, self._sync, self._on_end = meter, sync, on_end
        self._span: _Span | None = None

    def begin(self) -> Window:
        """Begins it, or begins it anew if it has ended."""
        if self._span and not self._span.ended and not self._span.meter.inherited:
            raise OptionError(f"{self!r} is open already; each of two at once needs a window()")
        handle = self._meter._own()
        if self._sync:
            synchronize(self._meter._synced)
        self._span = _Span(handle)
        return self

    def end(self) -> Window:
        """Ending it again changes nothing."""
        span = self._span or self._begun()
        if span.ended or span.meter.inherited:
            return self
        try:
            if self._sync and not span.interrupted:
                synchronize(self._meter._synced)
        finally:
            _end(span.pointer)
            span.ended = True
        if self._on_end:
            self._on_end(self)
        return self

    def result(self, timeout: float = _PATIENCE_S) -> Result:
        """Waits up to `timeout` seconds for the figures of an ended window to become final, and
        extrapolates what is not known by then. An open window is estimated up to now."""
        return self._begun().result(timeout, self.name, self._meter._as_cuda_counts)

    def estimate(self) -> Result:
        """The figures as far as they are known, at once."""
        return self.result(0)

    def _begun(self) -> _Span:
        if self._span is None:
            raise OptionError(f"{self!r} has no figures: use it in `with`, or call begin()")
        return self._span

    def __enter__(self) -> Window:
        return self.begin()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # Ctrl-C should not wait for the GPU.
        if kind and issubclass(kind, KeyboardInterrupt):
            self._begun().interrupted = True
        self.end()

    def __call__(self, function: Function) -> Function:
        """Measures each call in a window of its own. This one then reads as the last that ended."""
        from ._decorate import decorate

        if self.name is None:
            self.name = getattr(function, "__qualname__", None)

        def keep(window: Window) -> None:
            self._span = window._span
            if self._on_end:
                self._on_end(window)

        return decorate(function, lambda: Window(self._meter, self.name, self._sync, keep))

    def __reduce__(self) -> tuple[Callable[..., Result], tuple[object]]:
        return Result._of, (vars(self.result()),)

    def __repr__(self) -> str:
        span = self._span
        if span and (span.final or (span.ended and not span.meter.inherited)):
            return "Window" + repr(self.estimate()).removeprefix("Result")
        return f"Window(name={self.name!r}, {'open' if span else 'not begun'})"


def _figure(name: str) -> property:
    read = Window.estimate if name in ("elapsed_s", "start_time") else Window.result
    return property(lambda window: getattr(read(window), name))


# A `__getattr__` would do as well, but it slows down the reading of every other attribute.
for _name in {name for kind in Figures.__mro__[:-1] for name in kind.__annotations__} - {"name"}:
    setattr(Window, _name, _figure(_name))
