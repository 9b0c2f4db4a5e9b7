"""The C library: finding it, declaring its functions, and owning its handles.

What is imported here is paid for by every user, so `typing` and `threading` are not.
"""

from __future__ import annotations

import _thread
import atexit
import ctypes
import os
import sys
from ctypes import c_char_p, c_int

from ._errors import Error, OptionError, UnavailableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any

UNREAD, OK, NONE, UNSUPPORTED, DENIED, HIDDEN, GONE, TOO_SOON = range(8)
STALLED, LOST, ASLEEP, FAILED, INVALID = range(8, 13)

# Python sees Ctrl-C only between calls into C, so no call waits for longer than this.
SLICE_MS = 100

_FILE_NAMES = ("ergtop.dll",) if sys.platform == "win32" else ("libergtop.so.1", "libergtop.so")
_library: ctypes.CDLL | None = None


def _library_path() -> str:
    if given := os.environ.get("ERGTOP_LIBRARY"):
        return os.path.abspath(given)
    folder = os.path.dirname(os.path.abspath(__file__))
    paths = [os.path.join(folder, name) for name in _FILE_NAMES]
    return next(filter(os.path.exists, paths), paths[0])


def library() -> ctypes.CDLL:
    global _library
    if _library is None:
        path = _library_path()
        try:
            _library = ctypes.CDLL(path)
        except OSError as error:
            raise UnavailableError(
                f"cannot load {path} ({error}); install ergtop with pip, or let ERGTOP_LIBRARY "
                "name the library of a build"
            ) from None
    return _library


def declare(name: str, returns: type | None, *takes: type) -> Callable[..., Any]:
    """A function of ergtop.h. This loads the library."""
    declared = library()[name]
    declared.restype, declared.argtypes = returns, takes
    return declared


def declare_brief(name: str, returns: type | None, *takes: type) -> Callable[..., Any]:
    """One that never waits, and so keeps the GIL, which a busy thread would hold for 5 ms."""
    return ctypes.PYFUNCTYPE(returns, *takes)((name, library()))


def function(name: str, returns: type | None, *takes: type) -> Callable[..., Any]:
    """As `declare`, but the library is loaded only when one is called."""
    found: Any = None

    def call(*arguments: object) -> object:
        nonlocal found
        if found is None:
            found = declare(name, returns, *takes)
        return found(*arguments)

    return call


_version = function("erg_version", c_char_p)
_status_name = function("erg_status_name", c_char_p, c_int)


def version() -> str:
    return str(_version().decode())


def status_name(status: int) -> str:
    return str(_status_name(status).decode())


def new_why(size: int = 1024) -> ctypes.Array[ctypes.c_char]:
    """Room for an explanation: pass `why, len(why)`."""
    return ctypes.create_string_buffer(size)


def failure(status: int, why: ctypes.Array[ctypes.c_char]) -> Error:
    name = status_name(status)
    kind = OptionError if status == INVALID else UnavailableError
    return kind(why.value.decode(errors="replace") or name, name)


def encode(text: str) -> bytes:
    if "\0" in text:
        raise OptionError(f"{text!r} holds a zero character")
    return os.fsencode(text)


def _spell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.9f}".rstrip("0").rstrip(".")
    return os.fsdecode(value) if isinstance(value, (bytes, os.PathLike)) else str(value)


def spell_options(options: Mapping[str, object]) -> list[str]:
    """Keywords as the library's options. None and False are left out, and True is a switch."""
    return [
        name.replace("_", "-") + ("" if value is True else f"={_spell(value)}")
        for name, value in options.items()
        if value is not None and value is not False
    ]


def text_array(texts: list[str]) -> ctypes.Array[c_char_p]:
    """Ends in NULL."""
    return (c_char_p * (len(texts) + 1))(*map(encode, texts))


def slices_ms(timeout_s: float | None) -> Iterator[int]:
    """The timeouts of successive calls that together wait for `timeout_s`, or without limit."""
    from time import monotonic

    if timeout_s is not None and not timeout_s >= 0:
        raise OptionError(f"a timeout is seconds from 0 up, or None; not {timeout_s!r}")
    until_s = float("inf") if timeout_s is None else monotonic() + timeout_s
    while (left_ms := (until_s - monotonic()) * 1000) > SLICE_MS:
        yield SLICE_MS
    yield int(left_ms) + 1 if left_ms > 0 else 0


class Handle:
    """Owns a pointer. `with handle as pointer` keeps it alive, so that one thread may close it
    while another is in a call: the last to leave then frees it."""

    def __init__(self, pointer: int, free: Callable[[int], object], what: str) -> None:
        self._pointer, self._free, self._what = pointer, free, what
        # Appending and popping are atomic, so there is no lock for a signal or a fork to catch.
        self._users: list[None] = []
        self._unfreed = [pointer]
        self.closed = self.inherited = False
        _open_handles[id(self)] = _Reference(self)

    def __enter__(self) -> int:
        if self.inherited:
            raise UnavailableError(f"this {self._what} belongs to the process that forked this one")
        self._users.append(None)
        if self.closed:
            self.__exit__()
            raise UnavailableError(f"this {self._what} is closed", "gone")
        return self._pointer

    def __exit__(self, kind: object = None, error: object = None, trace: object = None) -> None:
        self._users.pop()
        if self.closed:
            self.close()

    def close(self) -> None:
        self.closed = True
        if self.inherited or self._users:
            return
        try:
            pointer = self._unfreed.pop()
        except IndexError:
            return
        _open_handles.pop(id(self), None)
        self._free(pointer)

    __del__ = close


if TYPE_CHECKING:
    from weakref import ref as _Reference
else:
    from _weakref import ref as _Reference

_open_handles: dict[int, _Reference[Handle]] = {}


def _handles() -> list[Handle]:
    return [handle for found in _open_handles.copy().values() if (handle := found())]


def _disown_all() -> None:
    for handle in _handles():
        handle.inherited = True
    _open_handles.clear()


def _close_all() -> None:
    """No thread of ours should be in a driver while that runs its exit handlers."""
    for handle in _handles():
        handle.close()


def after_fork(call: Callable[[], object]) -> None:
    """Has `call` made in each forked child."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=call)


after_fork(_disown_all)
atexit.register(_close_all)


class Resource:
    """A handle that a forked or spawned process opens anew for itself, when it first uses it."""

    _handle: Handle | None = None
    _closed = False
    _further: Mapping[str, object] = {}  # options that only a subclass of ours offers

    def __init__(self, options: Mapping[str, object]) -> None:
        self._options = spell_options({**options, **self._further})
        self._own()

    def _open(self) -> Handle:
        raise NotImplementedError

    def _own(self) -> Handle:
        if self._closed:
            raise UnavailableError(f"this {type(self).__name__.lower()} is closed", "gone")
        handle = self._handle
        # One that was closed at exit may still be wanted by a later exit handler.
        if handle is None or handle.inherited or handle.closed:
            # Threads that race here each open one. What is still used of a loser keeps it alive.
            handle = self._handle = self._open()
            if self._closed:
                handle.close()
        return handle

    def close(self) -> None:
        """Returns promptly even if the driver hangs. What was read from it stays valid."""
        self._closed = True
        if handle := self._handle:
            handle.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_handle": None}


def interruptibly(call: Callable[[], Any]) -> Any:  # noqa: ANN401
    """Makes a call that may take seconds on another thread, so that Ctrl-C need not wait."""
    done, outcome, errors = _thread.allocate_lock(), [], []

    def run() -> None:
        try:
            outcome.append(call())
        except BaseException as error:
            errors.append(error)
        done.release()

    done.acquire()
    try:
        _thread.start_new_thread(run, ())
    except RuntimeError:  # no thread is to be had, as at exit
        return call()
    while not done.acquire(timeout=SLICE_MS / 1000):
        continue
    if errors:
        raise errors.pop()
    return outcome.pop()


def open_failure(why: ctypes.Array[ctypes.c_char]) -> Error:
    """The library begins a complaint about an option with its name, in quotes."""
    return failure(INVALID if why.value.startswith(b"'") else FAILED, why)
