"""Adding to a file that other processes add to as well."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes.wintypes import DWORD, HANDLE

    class _Overlapped(ctypes.Structure):
        _fields_ = (("internal", HANDLE * 2), ("offset", ctypes.c_uint64), ("event", HANDLE))

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.LockFileEx.argtypes = (HANDLE, DWORD, DWORD, DWORD, DWORD, ctypes.c_void_p)
    _kernel.UnlockFileEx.argtypes = (HANDLE, DWORD, DWORD, DWORD, ctypes.c_void_p)
    _EXCLUSIVE = 2
    _LOCKED_BYTE = 2**62  # past any data, as a lock here keeps readers out too

    @contextlib.contextmanager
    def _turn(descriptor: int) -> Iterator[None]:
        """O_APPEND is a seek and then a write here, so two writers could take the same place.
        Where there are no locks, as on a pipe, the write goes ahead."""
        handle, place = msvcrt.get_osfhandle(descriptor), _Overlapped(offset=_LOCKED_BYTE)
        try:
            _kernel.LockFileEx(handle, _EXCLUSIVE, 0, 1, 0, ctypes.byref(place))
            yield
        finally:
            _kernel.UnlockFileEx(handle, 0, 1, 0, ctypes.byref(place))
else:
    _turn = contextlib.nullcontext


def opener(path: str, flags: int) -> int:
    """For `open`, of a file that is then given to `append`."""
    return os.open(path, flags | os.O_APPEND, 0o666)


def append(descriptor: int, text: bytes) -> None:
    with _turn(descriptor):
        while text:
            text = text[os.write(descriptor, text) :]


def append_within(descriptor: int, text: bytes) -> range:
    """Appends to a regular file, and returns offsets among which the text lies. They may hold
    others' text too: forked processes share one position, so it does not tell where ours ended."""
    start = os.lseek(descriptor, 0, os.SEEK_END)
    append(descriptor, text)
    return range(start, os.lseek(descriptor, 0, os.SEEK_END))
