"""What PowerMonitor and TemperatureMonitor share: a meter that samples on the library's threads."""

from __future__ import annotations

import math

from ... import _native
from .._sensors import History, Sensors
from ..device.gpu import get_gpus

MOST_SAMPLES = 1_000_000  # 24 MB, for one figure of one GPU


def chosen_gpus(gpu_indices: list[int] | None) -> list[int]:
    if gpu_indices is not None and not gpu_indices:
        raise ValueError("`gpu_indices` is empty; None stands for all GPUs")
    gpus = get_gpus()
    for index in gpu_indices or []:
        gpus._one(index)
    return list(dict.fromkeys(gpu_indices or range(len(gpus))))


class Recorder:
    def __init__(
        self, gpus: list[int], keys: list[str], period_s: float, most: int | None, energy: bool
    ) -> None:
        self._keys, self._stopped = keys, False
        self._sensors = Sensors(
            gpus,
            [],
            record=",".join(keys),
            interval=0.001 if 0 <= period_s < 0.001 else float(period_s),
            history=MOST_SAMPLES if most is None else most,
            polling="on" if energy else "off",
        )
        self._start()

    def _start(self) -> None:
        self._history = History(self._sensors.handle())
        # So that there is a first sample of each.
        for row in range(len(self._sensors.gpus)):
            for key in self._keys:
                self._sensors.read(b"gpus", row, key.encode())

    def history(self) -> History:
        """A forked child records for itself, from its first question on."""
        if self._history.meter.inherited and not self._stopped:
            self._start()
        return self._history

    def stop(self) -> None:
        if not (self._stopped or self._history.meter.inherited or self._history.meter.closed):
            # Closing waits for a window's last step, which the history then has too.
            last = self._sensors.window().begin()
            self._sensors.close()
            del last
        self._stopped = True

    def values(self, key: str, time: float | None) -> dict[int, float] | None:
        history, at = self.history(), math.inf if time is None else time
        gpus = enumerate(self._sensors.gpus)
        found = {index: history.value(row, key.encode(), at) for row, index in gpus}
        if any(one.status != _native.OK for one in found.values()):
            return None
        return {index: one.value for index, one in found.items()}

    def timelines(
        self, key: str, gpu_index: int | None, start: float | None, end: float | None
    ) -> dict[int, list[tuple[float, float]]]:
        span = (-math.inf if start is None else start, math.inf if end is None else end)
        return {
            index: self.history().samples(row, key.encode(), *span)
            for row, index in enumerate(self._sensors.gpus)
            if gpu_index in (None, index)
        }
