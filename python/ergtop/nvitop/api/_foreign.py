"""A process that the driver lists, but that is not the one with its PID here."""

from __future__ import annotations

import datetime
import shlex
from ctypes import c_void_p
from typing import Any

from ..._native import GONE, HIDDEN, OK
from . import _frames
from ._watch import Watch


def _arguments(row: Any) -> list[str]:
    try:
        return shlex.split(row.command) if row.command else [row.name] if row.name else []
    except ValueError:  # it was cut short between quotes
        return [row.command]


class ForeignWatch(Watch):
    """Answers from the process's row of a frame, and never looks at the PID."""

    def __init__(self, known_id: str) -> None:
        self._pointer, self.status, self._id = c_void_p(), HIDDEN, known_id

    def _row(self) -> Any:
        frame = _frames.frame_with(_frames.PROCESSES, recent=True)
        row = _frames.process_known_as(frame, self._id)
        return None if row is None or row.missing.get("ppid") == "gone" else row

    def number(self, key: str) -> tuple[int, float]:
        if (row := self._row()) is None:
            return GONE, 0
        # Its parent's PID, like its own, would name a stranger here.
        value = None if key == "ppid" else getattr(row, key, None)
        if key == "start_time" and value:
            value = datetime.datetime.fromisoformat(value.replace("Z", "+00:00")).timestamp()
        return (HIDDEN, 0) if value is None else (OK, value)

    def text(self, key: str) -> tuple[int, str]:
        if (row := self._row()) is None:
            return GONE, ""
        if key == "arguments":
            value = "".join(f"{argument}\0" for argument in _arguments(row))
        else:
            value = getattr(row, key) if key in ("name", "user") else ""
        return (OK, value) if value else (HIDDEN, "")

    def signal(self, signal: str) -> int:
        return GONE if self._row() is None else HIDDEN
