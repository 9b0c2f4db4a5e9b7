"""Adding to a file that other processes add to as well."""

from __future__ import annotations

import os
import sys


def _write(descriptor: int, text: bytes) -> None:
    while text:
        text = text[os.write(descriptor, text) :]


if sys.platform == "win32":
    import ctypes
    import msvcrt
    import time
    from ctypes.wintypes import DWORD, HANDLE

    class _Overlapped(ctypes.Structure):
        _fields_ = (("internal", HANDLE * 2), ("offset", ctypes.c_uint64), ("event", HANDLE))

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.LockFileEx.argtypes = (HANDLE, DWORD, DWORD, DWORD, DWORD, ctypes.c_void_p)
    _kernel.UnlockFileEx.argtypes = (HANDLE, DWORD, DWORD, DWORD, ctypes.c_void_p)
    _EXCLUSIVE_OR_FAIL, _ERROR_LOCK_VIOLATION = 3, 33
    _LOCKED_BYTE = 2**62  # past any data, as a lock here keeps readers out too
    _LONGEST_WAIT_S, _PAUSE_S = 3, 0.001

    def _await_turn(handle: int, place: object) -> None:
        """Gives up where there are no locks, as on a pipe, and on a holder that stands still: it
        may be in a signal handler that waits for us."""
        deadline = time.monotonic() + _LONGEST_WAIT_S
        while (
            not _kernel.LockFileEx(handle, _EXCLUSIVE_OR_FAIL, 0, 1, 0, place)
            and ctypes.get_last_error() == _ERROR_LOCK_VIOLATION
            and time.monotonic() < deadline
        ):
            time.sleep(_PAUSE_S)

    def append(descriptor: int, text: bytes) -> None:
        """O_APPEND is a seek and then a write here, so two writers could take the same place."""
        handle = msvcrt.get_osfhandle(descriptor)
        place = ctypes.byref(_Overlapped(offset=_LOCKED_BYTE))
        # Locks do not nest, and a signal handler can come here while its own thread has this one.
        is_nested = _kernel.UnlockFileEx(handle, 0, 1, 0, place)
        try:
            _await_turn(handle, place)
            _write(descriptor, text)
        finally:
            if not is_nested:
                _kernel.UnlockFileEx(handle, 0, 1, 0, place)
else:
    append = _write


def opener(path: str, flags: int) -> int:
    """For `open`, of a file that is then given to `append`."""
    return os.open(path, flags | os.O_APPEND, 0o666)


def append_within(descriptor: int, text: bytes) -> range:
    """Appends to a regular file, and returns offsets among which the text lies. They may hold
    others' text too: forked processes share one position, so it does not tell where ours ended."""
    start = os.lseek(descriptor, 0, os.SEEK_END)
    append(descriptor, text)
    return range(start, os.lseek(descriptor, 0, os.SEEK_END))
