"""The meter's C API through ctypes, for the check on a real GPU, the tests and the benchmark."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

OK, NONE, INVALID = 1, 2, 12
ENERGY = "energy_j uncertainty_j method mean_power_w peak_power_w last_power_w "
KEYS = {
    "total": ENERGY + "elapsed_s start_time includes excludes partial final simulated",
    "gpus": ENERGY + "index cuda_index uuid name whole_card period_s",
    "cpus": ENERGY + "package source whole_host",
    "dram": ENERGY + "package source whole_host",
    "notices": "status message",
}
CELL = [c_void_p, c_char_p, c_size_t, c_char_p]
SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "erg_status_name": (c_char_p, [c_int]),
    "erg_meter_open": (c_void_p, [POINTER(c_char_p), c_char_p, c_size_t]),
    "erg_meter_close": (None, [c_void_p]),
    "erg_window_begin": (c_int, [c_void_p, POINTER(c_void_p)]),
    "erg_window_end": (c_int, [c_void_p]),
    "erg_window_result": (c_int, [c_void_p, c_int, POINTER(c_void_p)]),
    "erg_window_release": (None, [c_void_p]),
    "erg_result_release": (None, [c_void_p]),
    "erg_result_rows": (c_size_t, [c_void_p, c_char_p]),
    "erg_result_number": (c_int, [*CELL, POINTER(c_double)]),
    "erg_result_text": (c_int, [*CELL, POINTER(c_char_p)]),
}


class MeterError(Exception):
    pass


class Meter:
    def __init__(self, library: str, *options: str) -> None:
        self._c = ctypes.CDLL(library)
        for name, (returns, takes) in SIGNATURES.items():
            function = getattr(self._c, name)
            function.restype, function.argtypes = returns, takes
        why = ctypes.create_string_buffer(1024)
        given = (c_char_p * (len(options) + 1))(*(option.encode() for option in options))
        self._meter = c_void_p(self._c.erg_meter_open(given, why, len(why)))
        if not self._meter:
            raise MeterError(why.value.decode(errors="replace"))

    def close(self) -> None:
        self._c.erg_meter_close(self._meter)
        self._meter = c_void_p()

    def begin(self) -> c_void_p:
        window = c_void_p()
        if (status := self._c.erg_window_begin(self._meter, window)) != OK:
            raise MeterError(self._name(status))
        return window

    def end(self, window: c_void_p) -> None:
        if (status := self._c.erg_window_end(window)) != OK:
            raise MeterError(self._name(status))

    def release(self, window: c_void_p) -> None:
        self._c.erg_window_release(window)

    def result(self, window: c_void_p, timeout_ms: int = -1) -> dict[str, Any]:
        """The total's keys, and a list of rows for each other table. A missing value is None, and
        its row's "missing" has the reason."""
        result = c_void_p()
        if (status := self._c.erg_window_result(window, timeout_ms, byref(result))) != OK:
            raise MeterError(self._name(status))
        tables = {
            table: [
                self._row(result, table, row)
                for row in range(self._c.erg_result_rows(result, table.encode()))
            ]
            for table in KEYS
        }
        self._c.erg_result_release(result)
        return {**tables.pop("total")[0], **tables}

    def _row(self, result: c_void_p, table: str, row: int) -> dict[str, Any]:
        values: dict[str, Any] = {"missing": {}}
        for key in KEYS[table].split():
            cell, number, text = (result, table.encode(), row, key.encode()), c_double(), c_char_p()
            status = self._c.erg_result_number(*cell, byref(number))
            if status == INVALID:
                status = self._c.erg_result_text(*cell, byref(text))
            found = number.value if text.value is None else text.value.decode()
            values[key] = found if status == OK else None
            if status not in (OK, NONE):
                values["missing"][key] = self._name(status)
        return values

    def _name(self, status: int) -> str:
        return str(self._c.erg_status_name(status).decode())
