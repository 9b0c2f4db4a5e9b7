"""ZeusMonitor's CSV file.

A row is written when its window ends, with the figures known then, so that no crash loses it and
nobody waits for it. A thread writes the final figures over those, which have the same width.
"""

from __future__ import annotations

import collections
import contextlib
import os
import stat
import sys
import threading
from collections.abc import Callable
from typing import NamedTuple

from ._append import append, append_within, opener
from ._window import Joules, Window

_WIDTH = 20  # enough to give back the very same float from 0.1 J up


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"' if any(c in name for c in ',"\r\n') else name


def _is_importing_for_spawn() -> bool:
    """A spawned worker runs the top level of its parent's script again."""
    module = sys.modules.get("multiprocessing.process")
    return bool(module and getattr(module.current_process(), "_inheriting", False))


class _Draft(NamedTuple):
    within: range
    text: bytes
    window: Window
    spell: Callable[[Joules], bytes]


class Log:
    def __init__(self, path: str, gpu_indices: list[int], anew: bool = True) -> None:
        self._path, self._gpu_indices = os.path.abspath(path), gpu_indices
        anew = anew and not (_is_importing_for_spawn() and os.path.exists(path))
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        mode = "w" if anew else "a"
        self.file = open(path, mode, encoding="utf-8", opener=opener)  # noqa: SIM115
        self._is_regular = stat.S_ISREG(os.fstat(self.file.fileno()).st_mode)
        self._start_afresh()
        if anew:
            columns = ",".join(f"gpu{index}_energy" for index in gpu_indices)
            self.file.write(f"start_time,window_name,elapsed_time,{columns}\n")
            self.file.flush()

    def _start_afresh(self) -> None:
        self._lock = threading.RLock()
        self._drafts: collections.deque[_Draft] = collections.deque()
        self._revising = False
        self._pid = os.getpid()

    def __reduce__(self) -> tuple[type[Log], tuple[str, list[int], bool]]:
        return Log, (self._path, self._gpu_indices, False)

    def __del__(self) -> None:
        if hasattr(self, "file"):
            self.file.close()

    def add(self, start_time: float, name: str, elapsed_s: float, window: Window) -> None:
        def spell(joules: Joules) -> bytes:
            cells = [f"{joules.gpus[i].value:.{_WIDTH}f}"[:_WIDTH] for i in self._gpu_indices]
            # What a `nan` is shorter by goes behind the time, where zeros change nothing.
            zeros = "0" * sum(_WIDTH - len(cell) for cell in cells)
            row = f"{start_time}{zeros},{_quoted(name)},{elapsed_s},{','.join(cells)}{os.linesep}"
            return row.encode(errors="backslashreplace")

        text = spell(window.estimate())
        if self._pid != os.getpid():
            self._start_afresh()
        with self._lock:
            self.file.flush()
            if not (self._is_regular and self._gpu_indices):
                append(self.file.fileno(), text)
                return
            within = append_within(self.file.fileno(), text)
            self._drafts.append(_Draft(within, text, window, spell))
            if self._revising:
                return
            self._revising = True
        try:
            # No daemon, so the program ends only once the last row is final.
            threading.Thread(target=self._revise_all, name="ergtop log", daemon=False).start()
        except RuntimeError:  # the program is ending already
            self._revise_all()

    def _revise_all(self) -> None:
        while True:
            with self._lock:
                self._revising = bool(self._drafts)
                if not self._revising:
                    return
                draft = self._drafts.popleft()
            draft.window.wait()
            self._revise(draft, draft.spell(draft.window.joules()))

    def _revise(self, draft: _Draft, text: bytes) -> None:
        """Leaves alone a file that has been moved or changed since."""
        with contextlib.suppress(OSError), open(self._path, "r+b", buffering=0) as file:
            file.seek(draft.within.start)
            if (found := file.read(len(draft.within)).find(draft.text)) >= 0:
                file.seek(draft.within.start + found)
                file.write(text)
