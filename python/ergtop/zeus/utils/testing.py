"""Running a program again on the measurements in its log, with no GPU."""

from __future__ import annotations

import os

from ..monitor.energy import Measurement, MeasurementState, ZeusMonitor
from ._table import read_table


class ReplayZeusMonitor(ZeusMonitor):
    """Answers each `end_window` with the next row of a log, Zeus's or ours.

    `gpu_indices` names the columns, by default as the header does. With `match_window_name`, a row
    of another window is an error. Errors about windows are RuntimeError.
    """

    def __init__(
        self,
        gpu_indices: list[int] | None = None,
        approx_instant_energy: bool = False,
        log_file: str | os.PathLike[str] | None = None,
        ignore_sync_execution: bool = False,
        match_window_name: bool = True,
    ) -> None:
        if log_file is None:
            raise ValueError("There is nothing to replay without a `log_file`")
        header, rows = read_table(log_file)
        if header[:3] != ["start_time", "window_name", "elapsed_time"]:
            raise ValueError(f"{log_file} is not the log of a ZeusMonitor")
        logged = [int(name[len("gpu") : -len("_energy")]) for name in header[3:] if name]
        self.gpu_indices, self.cpu_indices = logged if gpu_indices is None else gpu_indices, []
        self.approx_instant_energy, self.sync_with = approx_instant_energy, "torch"
        self.ignore_sync_execution = ignore_sync_execution
        self.match_window_name = match_window_name
        self.measurement_states, self.log_file = {}, None
        self._rows = iter(rows)

    @property
    def ongoing_windows(self) -> list[str]:
        return list(self.measurement_states)

    def begin_window(self, key: str, sync_execution: bool = True, restart: bool = False) -> None:
        if key in self.measurement_states and not restart:
            raise RuntimeError(f"The window '{key}' is open already")
        self.measurement_states[key] = MeasurementState(0.0, {})
        self._synchronize(sync_execution and not self.ignore_sync_execution)

    def end_window(
        self, key: str, sync_execution: bool = True, cancel: bool = False
    ) -> Measurement:
        if self.measurement_states.pop(key, None) is None:
            raise RuntimeError(f"The window '{key}' is not open")
        self._synchronize(sync_execution and not self.ignore_sync_execution)
        if cancel:
            return Measurement(0.0, dict.fromkeys(self.gpu_indices, 0.0))
        if (row := next(self._rows, None)) is None:
            raise RuntimeError(f"The log has no row left for '{key}'")
        figures = [cell for cell in row[2:] if cell]
        if len(figures) != 1 + len(self.gpu_indices):
            raise RuntimeError(f"This row is not one of {len(self.gpu_indices)} GPUs: {row}")
        if self.match_window_name and row[1] != str(key):
            raise RuntimeError(f"The log's next window is '{row[1]}', not '{key}'")
        seconds, *joules = map(float, figures)
        return Measurement(seconds, {index: joules[i] for i, index in enumerate(self.gpu_indices)})
