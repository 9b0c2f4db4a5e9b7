"""Measures the Python package beside Zeus and nvitop on the stand-in driver; prints Markdown.

Run it with `make bench-python ARGS=...`.
"""

import argparse
import importlib.metadata
import json
import platform
import sys

import measuring
from measuring import BenchError, Figures, Scene
from run import BUILT, GPUS, ROOT, Medians, interleave, print_table, rounded, staged

PROCESSES = 64

# Each is a whole program, of which the import and the first window are timed. Zeus gives its
# figure at once, even if that is 0 J; ours is an estimate at once, or waits until it is final.
FIRST_WINDOW = """
import time, warnings
warnings.simplefilter("ignore")
began_s = time.perf_counter()
{}
print(time.perf_counter() - began_s, len(joules))
"""
OUR_WINDOW = """
import ergtop
meter = ergtop.Meter()
with meter.window("first") as window:
    pass
joules = [found for found in window.{}().gpu_energy_j.values() if found]
"""
ESTIMATE, FINAL, ZEUS = "ergtop, `estimate()`", "ergtop, final figure", "Zeus"
WINDOWS = {
    ESTIMATE: OUR_WINDOW.format("estimate"),
    FINAL: OUR_WINDOW.format("result"),
    ZEUS: """
from zeus.monitor import ZeusMonitor
monitor = ZeusMonitor()
monitor.begin_window("first", sync_execution=False)
joules = monitor.end_window("first", sync_execution=False).gpu_energy
""",
}

# Calls come a little apart, so that neither program gains from what the last has just read.
SNAPSHOTS_OF = """
import json, statistics, time
{}
def timed():
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    gpus, processes = take()
    figures = time.perf_counter() - wall_s, time.process_time() - cpu_s
    assert len(gpus) == {gpus} and sum("train.py" in p.command for p in processes) == {processes}
    time.sleep({pause_s})
    return figures
first_s, *_ = timed()
later = [timed() for _ in range({calls})]
print(json.dumps([first_s, *map(statistics.median, zip(*later))]))
"""
OUR_SNAPSHOT = """
from ergtop import snapshot
def take():
    frame = snapshot({})
    return frame.gpus, frame.processes
"""
DEFAULT, ALL, NVITOP = "`snapshot()`", "`snapshot()` with PCIe and NVLink", "`take_snapshots()`"
SNAPSHOTS = {
    DEFAULT: OUR_SNAPSHOT.format(""),
    ALL: OUR_SNAPSHOT.format("'default,gpus.all'"),
    NVITOP: "from nvitop import take_snapshots as take",
}

HEADINGS = {
    "window_ms": "Import and window, ms",
    "first_ms": "First call, ms",
    "call_ms": "Later calls, ms",
    "call_cpu_ms": "Their CPU, ms",
    "cpu_ms": "Process's CPU, ms",
    "peak_mib": "Peak memory, MiB",
}
# Ours, the peer, the figure, and the highest ratio allowed.
TARGETS = [
    *((ours, ZEUS, "window_ms", 0.1) for ours in (ESTIMATE, FINAL)),
    (FINAL, ZEUS, "peak_mib", 0.2),
    *((ours, NVITOP, key, 0.2) for key in ("call_ms", "call_cpu_ms") for ours in (DEFAULT, ALL)),
]


def run_python(scene: Scene, code: str) -> tuple[Figures, str]:
    return measuring.one_shot(scene, BUILT / "bench/measure", [sys.executable, "-c", code])


def first_window(scene: Scene, name: str) -> Figures:
    figures, output = run_python(scene, FIRST_WINDOW.format(WINDOWS[name]))
    seconds, gpus = output.split()[-2:]
    if int(gpus) != GPUS:
        raise BenchError(f"{name} gave a figure for {gpus} GPUs, not {GPUS}")
    return figures | {"window_ms": float(seconds) * 1000}


def snapshots(scene: Scene, name: str, calls: int) -> Figures:
    sizes = {"gpus": GPUS, "processes": PROCESSES, "calls": calls, "pause_s": 0.1}
    refreshes = scene.machine.calls(measuring.REFRESH_CALL, gpu=0)
    _, output = run_python(scene, SNAPSHOTS_OF.format(SNAPSHOTS[name], **sizes))
    if scene.machine.calls(measuring.REFRESH_CALL, gpu=0) - refreshes <= calls:
        raise BenchError(f"{name} did not ask the driver in every call")
    milliseconds = (seconds * 1000 for seconds in json.loads(output))
    return dict(zip(("first_ms", "call_ms", "call_cpu_ms"), milliseconds, strict=True))


def print_figures(title: str, medians: Medians) -> None:
    keys = [key for key in HEADINGS if key in next(iter(medians.values()))]
    rows = [[name, *(rounded(one[key]) for key in keys)] for name, one in medians.items()]
    print_table(title, ["Program", *(HEADINGS[key] for key in keys)], rows)


def print_targets(medians: Medians) -> None:
    rows = []
    for ours, peer, key, limit in TARGETS:
        ratio = medians[ours][key] / medians[peer][key]
        verdict = f"{ratio:.3f}" + ("" if ratio <= limit else " **missed**")
        rows.append([f"{ours} / {peer}: {HEADINGS[key].split(',')[0]}", f"{limit:g}", verdict])
    print_table("Targets of the Python package", ["Ratio", "At most", "Found"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer runs")
    parser.add_argument("--delay-us", type=int, default=0, help="time added to each driver call")
    options = parser.parse_known_args()[0]  # `make bench` gives each part the same
    starts, rounds, calls = (3, 1, 5) if options.quick else (15, 3, 15)
    with staged(PROCESSES, options.delay_us) as scene:
        scene.env["ERGTOP_LIBRARY"] = str(ROOT / "build/libergtop.so")
        for name in WINDOWS:
            first_window(scene, name)  # fills the caches of files and bytecode
        windows = interleave(list(WINDOWS), starts, lambda name: first_window(scene, name))
        frames = interleave(list(SNAPSHOTS), rounds, lambda name: snapshots(scene, name, calls))
    zeus, nvitop = map(importlib.metadata.version, ("zeus", "nvitop"))
    print(
        f"Zeus {zeus} without torch, and nvitop {nvitop}, in Python {platform.python_version()}. "
        f"{GPUS} stand-in GPUs and {PROCESSES} processes, with {options.delay_us} µs added to each "
        f"driver call. Medians of {starts} starts, and of {rounds} runs of {calls} calls."
    )
    print_targets(windows | frames)
    print_figures("Import and first window", windows)
    print_figures("Snapshots", frames)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench: {error}")
