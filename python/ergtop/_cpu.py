from __future__ import annotations

from ctypes import POINTER, c_char_p, c_int, c_size_t

from . import _native

_current = _native.function("erg_current_cpu_package", c_int, POINTER(c_int), c_char_p, c_size_t)


def current_cpu_index() -> int:
    """The CPU package that this thread runs on now, as `Meter(cpus=...)` numbers it.

    Raises UnavailableError where nothing tells, as under WSL on a machine with several packages.
    """
    package, why = c_int(), _native.new_why()
    if (status := _current(package, why, len(why))) != _native.OK:
        raise _native.failure(status, why)
    return package.value
