"""The energy meter beside the counter itself, on each GPU: part of check_gpu.py's report.

Arguments: the library, and the window's seconds. Exit status as for check_gpu.py.
"""

from __future__ import annotations

import ctypes
import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))

import ergtop

STILL_S = 2
HEADINGS = (
    "GPU | Result | Meter, J | Counter, J | Method | Period found, ms | Steps seen, ms | Call, µs"
)


class NoCounterError(Exception):
    pass


class Step(NamedTuple):
    after_s: float
    by_s: float
    joules: float


class Counter:
    """Polls as fast as is polite, without any of ergtop's code."""

    def __init__(self, nvml: ctypes.CDLL, index: int) -> None:
        self.calls_s: list[float] = []
        self._nvml, self._handle = nvml, ctypes.c_void_p()
        if code := nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(self._handle)):
            raise NoCounterError(f"no handle (NVML error {code})")

    def _read(self) -> Step:
        count, before_s = ctypes.c_ulonglong(), time.monotonic()
        code = self._nvml.nvmlDeviceGetTotalEnergyConsumption(self._handle, ctypes.byref(count))
        if code:
            raise NoCounterError(f"no counter (NVML error {code})")
        self.calls_s.append(time.monotonic() - before_s)
        return Step(before_s, time.monotonic(), count.value / 1000)

    def next_step(self) -> Step:
        first = last = self._read()
        while (now := self._read()).joules == first.joules:
            if now.by_s - first.by_s > STILL_S:
                raise NoCounterError("the counter stands still")
            last = now
            time.sleep(0.0005)
        return Step(last.after_s, now.by_s, now.joules)


def compare(meter: ergtop.Meter, nvml: ctypes.CDLL, index: int, seconds: float) -> list[str]:
    """The window runs from one step to another, where subtracting two readings is exact."""
    try:
        counter = Counter(nvml, index)
        steps = [counter.next_step()]
        window, begun_s = meter.window().begin(), time.monotonic()
        while steps[-1].by_s - begun_s < seconds:
            steps.append(counter.next_step())
        window.end()
        ended_s = time.monotonic()
    except NoCounterError as error:
        return [str(index), str(error), *[""] * 6]
    ours, theirs_j = window.gpus[index], steps[-1].joules - steps[0].joules
    if ours.energy_j is None or ours.uncertainty_j is None or ours.peak_power_w is None:
        return [str(index), "**differs**", f"({ours.missing['energy_j']})", *[""] * 5]
    late_s = (begun_s - steps[0].after_s) + (ended_s - steps[-1].after_s)
    slack_j = ours.uncertainty_j + late_s * ours.peak_power_w
    gaps_ms = [(steps[i].by_s - steps[i - 1].by_s) * 1000 for i in range(1, len(steps))]
    return [
        str(index),
        "agrees" if abs(ours.energy_j - theirs_j) <= slack_j else "**differs**",
        f"{ours.energy_j:.2f} ± {ours.uncertainty_j:.2f}",
        f"{theirs_j:.2f}",
        str(ours.method),
        f"{ours.period_s * 1000:.2f}" if ours.period_s else "none",
        f"{statistics.median(gaps_ms):.1f} ({min(gaps_ms):.1f} to {max(gaps_ms):.1f})",
        f"{statistics.median(counter.calls_s) * 1e6:.0f}",
    ]


def main(library: str, seconds: float) -> int:
    os.environ["ERGTOP_LIBRARY"] = library
    try:
        meter = ergtop.Meter(cpus=[], numbering="frame")
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
        nvml.nvmlInit_v2()
    except (OSError, ergtop.Error) as error:
        print(f"cannot check the meter: {error}", file=sys.stderr)
        return 2
    gpus = range(len(meter.gpus))
    with ThreadPoolExecutor(len(gpus) + 1) as pool:
        rows = list(pool.map(lambda index: compare(meter, nvml, index, seconds), gpus))
    meter.close()
    print(f"| {HEADINGS} |\n{'|---' * 8}|", *(f"| {' | '.join(row)} |" for row in rows), sep="\n")
    return int(any("**differs**" in row for row in rows))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], float(sys.argv[2])))
