"""The library's watches, and psutil's errors for what they refuse."""

from __future__ import annotations

import os
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_void_p, create_string_buffer

from ... import _native
from ..._native import OK, function
from ._kindred import KindredError

_open = function("erg_watch_open", c_int, c_char_p, POINTER(c_void_p))
_close = function("erg_watch_close", None, c_void_p)
_number = function("erg_watch_number", c_int, c_void_p, c_char_p, POINTER(c_double))
_text = function("erg_watch_text", c_int, c_void_p, c_char_p, c_char_p, c_size_t, POINTER(c_size_t))
_signal = function("erg_watch_signal", c_int, c_void_p, c_char_p)


class Error(KindredError):
    """The base of the errors about a process."""

    _peer, _cause = "psutil", "it cannot be read"

    def __init__(
        self, pid: int | None = None, name: str | None = None, msg: str | None = None
    ) -> None:
        super().__init__(pid, name, msg)
        self.pid, self.name, self.msg = pid, name, msg or self._cause

    def __str__(self) -> str:
        return f"process {self.pid}{f' ({self.name})' if self.name else ''}: {self.msg}"


PsutilError = Error


class NoSuchProcess(Error):
    """It has ended. Another may have its PID now."""

    _cause = "it has ended, or never was"


class ZombieProcess(NoSuchProcess):
    """It has ended, and its parent has yet to wait for it."""

    _cause = "it has ended, and is a zombie"

    def __init__(
        self,
        pid: int,
        name: str | None = None,
        ppid: int | None = None,
        msg: str | None = None,
    ) -> None:
        super().__init__(pid, name, msg)
        self.args, self.ppid = (pid, name, ppid, msg), ppid


class AccessDenied(Error):
    """We lack a permission, or this system does not offer it."""

    _cause = "permission denied"


class HiddenProcess(NoSuchProcess, AccessDenied):
    """It cannot be seen from here. Programs expect either error for that, so it is both."""

    _cause = "it is outside this PID namespace, or /proc hides it"


class TimeoutExpired(Error):
    """It was still running after `seconds`."""

    def __init__(self, seconds: float, pid: int | None = None, name: str | None = None) -> None:
        super().__init__(pid, name, f"it still runs after {seconds} s")
        self.args, self.seconds = (seconds, pid, name), seconds


def refusal(status: int, pid: int, what: str) -> Exception:
    if status == _native.GONE:
        return NoSuchProcess(pid)
    if status == _native.HIDDEN:
        return HiddenProcess(pid)
    if status == _native.INVALID:
        return ValueError(f"there is no {what}")
    return AccessDenied(pid, msg=f"{what}: {_native.status_name(status)}")


class Watch:
    """Each call gives a status first. One that could not be opened gives that reason for all."""

    def __init__(self, subject: str) -> None:
        self._pointer = c_void_p()
        self.status: int = _open(subject.encode(), self._pointer)

    # No call can be under way then. The default keeps the function alive while Python exits.
    def __del__(self, close: Callable[[c_void_p], object] = _close) -> None:
        if self._pointer:
            close(self._pointer)

    def number(self, key: str) -> tuple[int, float]:
        value = c_double()
        status = _number(self._pointer, key.encode(), value) if self._pointer else self.status
        return status, value.value

    def text(self, key: str) -> tuple[int, str]:
        size, length = 4096, c_size_t()
        while self._pointer:
            room = create_string_buffer(size)
            status = _text(self._pointer, key.encode(), room, size, length)
            if status != OK or length.value < size:
                return status, os.fsdecode(room.raw[: length.value]) if status == OK else ""
            size = 2 * length.value
        return self.status, ""

    def signal(self, signal: str) -> int:
        return int(_signal(self._pointer, signal.encode())) if self._pointer else self.status


def items(text: str) -> list[str]:
    """Of a list from `Watch.text`."""
    return text.split("\0")[:-1]
