"""Runs the meter and Zeus side by side on the stand-in, for energy.py. JSON in, JSON out."""

import importlib
import json
import random
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

from ergtop import Meter

BATCHES, BATCH = 41, 500


def zeus_monitor(gpus: int, **options: bool) -> Any:  # noqa: ANN401
    # By default it warns of each window that reads zero.
    warnings.simplefilter("ignore")
    monitors = importlib.import_module("zeus.monitor.energy")
    return monitors.ZeusMonitor(gpu_indices=list(range(gpus)), cpu_indices=[], **options)


def timed(call: Callable[..., Any], *arguments: object) -> tuple[Any, list[int]]:
    before_ns = time.monotonic_ns()
    outcome = call(*arguments)
    return outcome, [before_ns, time.monotonic_ns()]


def accuracy(gpus: int, lengths_ms: list[int], windows: int, seconds: float) -> Any:  # noqa: ANN401
    """Overlapping windows at seeded random moments. Both tools take each, one after the other."""
    # This is Zeus's own cure for short windows. It changes only those that would read zero.
    zeus, meter = zeus_monitor(gpus, approx_instant_energy=True), Meter(cpus=[], sync=False)
    chance, edges = random.Random(4), []
    for length_ms in lengths_ms:
        for number in range(windows):
            at_s, key = chance.uniform(0, seconds), f"{length_ms} {number}"
            edges += [(at_s, key, length_ms), (at_s + length_ms / 1000, key, length_ms)]

    records: dict[str, dict[str, Any]] = {}
    handles = {}
    started_s = time.monotonic()
    for at_s, key, length_ms in sorted(edges):
        time.sleep(max(0, started_s + at_s - time.monotonic()))
        if key not in records:
            handles[key], ours = timed(meter.window().begin)
            theirs = timed(zeus.begin_window, key, False)[1]
            records[key] = {"length_ms": length_ms, "our_times": ours, "their_times": theirs}
            continue
        records[key]["our_times"] += timed(handles[key].end)[1]
        measurement, theirs = timed(zeus.end_window, key, False)
        records[key]["their_times"] += theirs
        records[key]["theirs"] = [measurement.gpu_energy[gpu] for gpu in range(gpus)]
    for key, record in records.items():
        record["ours"] = [[row.energy_j, row.uncertainty_j] for row in handles[key].gpus]
    return list(records.values())


def cost(gpus: int) -> dict[str, float]:
    """Microseconds to open and close a window, from Python, in batches that take turns."""
    zeus = zeus_monitor(gpus)
    meter = Meter(range(gpus), cpus=[], sync=False)

    def ours() -> None:
        for _ in range(BATCH):
            meter.window("step").begin().end()

    def theirs() -> None:
        for _ in range(BATCH):
            zeus.begin_window("step", False)
            zeus.end_window("step", False)

    taken_us: dict[str, list[float]] = {"ours": [], "theirs": []}
    for _ in range(BATCHES):
        for batch in (ours, theirs):
            before_ns, after_ns = timed(batch)[1]
            taken_us[batch.__name__].append((after_ns - before_ns) / BATCH / 1000)
    return {name: statistics.median(found) for name, found in taken_us.items()}


def idle() -> None:
    """Keeps a window open, with no other client of the driver, and answers each line with the CPU
    time used so far."""
    with Meter(cpus=[]) as meter, meter.window():
        for _ in sys.stdin:
            print(time.process_time(), flush=True)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
