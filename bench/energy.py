"""Measures the energy meter beside Zeus on the stand-in driver; prints Markdown.

docs/performance.md gives the method. Run it with `make bench-energy ARGS=...`.
"""

import argparse
import importlib.metadata
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from harness import cards
from harness.program import SHARED, scrubbed_environment
from harness.standin import Machine
from harness.traces import Trace, recorded
from run import BUILT, ROOT, print_table, rounded

LIBRARY = str(ROOT / "build/libergtop.so")
RECORDINGS = SHARED / "data/power-meter"
LENGTHS_MS = [50, 100, 150, 250, 300, 550, 1000]
COMPARED_MS = [50, 150, 250, 550]
# If a call took longer, the client was interrupted, and the window's true edge is not known.
LONGEST_CALL_NS = 500_000
STEADY, SQUARE, STEPS = "Steady", "RTX 3090, square wave", ["A100, step", "RTX 3090, step"]


class Load(NamedTuple):
    """A GPU of the machine: a recording, or without one 300 W."""

    name: str
    recording: str | None = None
    step_us: int = 100_000


LOADS = [
    Load(STEADY),
    Load(STEPS[0], "a100_step", step_us=101_000),
    Load(STEPS[1], "rtx3090_step"),
    Load(SQUARE, "rtx3090_square"),
    Load("Steady, 20 ms counter", step_us=20_000),
]


class Errors(NamedTuple):
    """Percentages of the true energy, over the windows of one length on one load."""

    ours: float
    theirs: float
    ours_p95: float
    theirs_p95: float
    uncertainty: float
    covered: float
    windows: int


def client(machine: Machine, task: str, **arguments: object) -> subprocess.Popen[str]:
    script = Path(__file__).with_name("energy_client.py")
    plain = {key: value for key, value in scrubbed_environment().items() if "ZEUS" not in key}
    return subprocess.Popen(
        [sys.executable, script, task, json.dumps(arguments)],
        env=plain | machine.env() | {"ERGTOP_LIBRARY": LIBRARY},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def answer(process: subprocess.Popen[str]) -> Any:  # noqa: ANN401
    output = process.communicate()[0]
    if process.returncode != 0:
        sys.exit(f"bench: the client ended with status {process.returncode}")
    return json.loads(output)


def true_joules(trace: Trace, times_ns: list[int]) -> float:
    return float(trace.joules(sum(times_ns[:2]) // 2, sum(times_ns[2:]) // 2))


def is_well_timed(record: dict[str, Any]) -> bool:
    times = record["our_times"] + record["their_times"]
    return all(b - a <= LONGEST_CALL_NS for a, b in zip(times[::2], times[1::2], strict=True))


def errors_of(records: list[dict[str, Any]], gpu: int, trace: Trace) -> Errors:
    ours, theirs, stated = [], [], []
    for record in records:
        joules, doubt_j = record["ours"][gpu]
        if joules is None:
            sys.exit(f"bench: the meter gave no figure for GPU {gpu}")
        truth_j = true_joules(trace, record["our_times"])
        ours.append(abs(joules / truth_j - 1) * 100)
        stated.append(doubt_j / truth_j * 100)
        truth_j = true_joules(trace, record["their_times"])
        theirs.append(abs(record["theirs"][gpu] / truth_j - 1) * 100)
    return Errors(
        statistics.mean(ours),
        statistics.mean(theirs),
        statistics.quantiles(ours, n=20)[-1],
        statistics.quantiles(theirs, n=20)[-1],
        statistics.median(stated),
        statistics.mean(error <= doubt for error, doubt in zip(ours, stated, strict=True)) * 100,
        len(records),
    )


def measure_errors(
    folder: Path, loads: list[Load], seconds: float
) -> dict[tuple[str, int], Errors]:
    machine, traces = Machine(folder / "accuracy", BUILT / "standin"), []
    for number, load in enumerate(loads):
        watts = recorded(RECORDINGS / f"{load.recording}_meter.csv") if load.recording else [300]
        traces.append(Trace(folder / f"trace{number}", watts))
        machine.add(cards.h100(True, power_trace=traces[-1].path, energy_step_us=load.step_us))
    settings = {"lengths_ms": LENGTHS_MS, "windows": round(seconds * 20), "seconds": seconds}
    records = answer(client(machine, "accuracy", gpus=len(loads), **settings))
    records = [record for record in records if is_well_timed(record)]
    return {
        (load.name, length_ms): errors_of(
            [record for record in records if record["length_ms"] == length_ms], gpu, traces[gpu]
        )
        for gpu, load in enumerate(loads)
        for length_ms in LENGTHS_MS
    }


def measure_calls(folder: Path, seconds: float) -> tuple[dict[str, float], float]:
    """Driver calls a second for each kind of GPU, and ms of CPU time a second for each GPU."""
    machine = Machine(folder / "calls", BUILT / "standin")
    kinds = {
        "Counter, 100 ms": machine.add(cards.h100(True)),
        "Counter, 100 ms; calls take 3 ms": machine.add(cards.h100(True)),
        "Counter, 20 ms": machine.add(cards.h100(True, energy_step_us=20_000)),
        "Counter, 1 ms": machine.add(cards.h100(True, energy_step_us=1000)),
        "No counter": machine.add(cards.h100(True, energy_mj=None)),
    }
    machine.fault(gpu=1, delay_us=3000)
    marks = []
    with client(machine, "idle") as process:
        assert process.stdin and process.stdout
        for pause_s in (0, 2, seconds):
            time.sleep(pause_s)
            print(file=process.stdin, flush=True)
            cpu_s = float(process.stdout.readline())
            marks.append([time.monotonic(), cpu_s, *(machine.calls(gpu=g) for g in kinds.values())])
        answer(process)
    elapsed_s, cpu_s, *calls = (after - before for before, after in zip(*marks[1:], strict=True))
    rates = {name: count / elapsed_s for name, count in zip(kinds, calls, strict=True)}
    return rates, cpu_s * 1000 / elapsed_s / len(kinds)


def measure_cost(folder: Path) -> dict[int, dict[str, float]]:
    machine = Machine(folder / "cost", BUILT / "standin")
    for _ in range(8):
        machine.add(cards.h100(True))
    return {gpus: answer(client(machine, "cost", gpus=gpus)) for gpus in (1, 8)}


def target(what: str, limit: str, figure: float, is_met: bool) -> list[str]:
    return [what, limit, rounded(figure) + ("" if is_met else " **missed**")]


def accuracy_targets(errors: dict[tuple[str, int], Errors]) -> list[list[str]]:
    short = max(errors[STEADY, length].ours for length in LENGTHS_MS if length <= 300)
    long = errors[STEADY, 1000].ours
    rows = [
        target("Steady load, 50 to 300 ms: worst mean error, %", "at most 2", short, short <= 2),
        target("Steady load, 1 s: mean error, %", "at most 0.5", long, long <= 0.5),
    ]
    if (SQUARE, 250) not in errors:
        return rows
    ratio = max(
        errors[name, length].ours / errors[name, length].theirs
        for name in [*STEPS, SQUARE]
        for length in COMPARED_MS
    )
    covered = min(errors[name, length].covered for name in STEPS for length in LENGTHS_MS)
    stated = max(errors[name, 250].uncertainty for name in STEPS)
    return [
        *rows,
        target("Recordings, 50 to 550 ms: worst mean error / Zeus's", "under 1", ratio, ratio < 1),
        target("Step recordings: least share covered, %", "at least 90", covered, covered >= 90),
        target("Step recordings, 250 ms: median uncertainty, %", "under 3", stated, stated < 3),
    ]


def print_results(
    errors: dict[tuple[str, int], Errors], calls: dict[str, float], costs: dict[int, Any]
) -> None:
    most = max(calls.values())
    ratio = max(cost["ours"] / cost["theirs"] for cost in costs.values())
    rows = [
        *accuracy_targets(errors),
        target("Most driver calls a second for a GPU", "at most 40", most, most <= 40),
        target(
            "Opening and closing a window: worst time / Zeus's", "under 0.25", ratio, ratio < 0.25
        ),
    ]
    print_table("Energy targets", ["Figure", "Target", "Measured"], rows)
    headings = ["ergtop, mean", "Zeus, mean", "ergtop, p95", "Zeus, p95"]
    print_table(
        "Error of a window, %",
        ["Load", "Window, ms", *headings, "Stated uncertainty, median", "Windows covered"],
        [[name, str(length), *map(rounded, one[:-1])] for (name, length), one in errors.items()],
    )
    print_table(
        "Opening and closing a window",
        ["GPUs", "ergtop, µs", "Zeus, µs"],
        [[str(gpus), rounded(one["ours"]), rounded(one["theirs"])] for gpus, one in costs.items()],
    )
    rows = [[name, rounded(rate)] for name, rate in calls.items()]
    print_table("The meter's driver calls", ["GPU", "Calls/s"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one round of the recordings, not six")
    # `make bench` hands both benchmarks the same arguments.
    seconds = 14 if parser.parse_known_args()[0].quick else 84
    loads = [load for load in LOADS if not load.recording or RECORDINGS.is_dir()]
    print(f"Measuring energy for about {seconds * 1.2 + 15:.0f} s", file=sys.stderr)
    with tempfile.TemporaryDirectory() as name:
        errors = measure_errors(Path(name), loads, seconds)
        calls, cpu_ms = measure_calls(Path(name), seconds / 5)
        costs = measure_cost(Path(name))
    print(
        f"\nZeus {importlib.metadata.version('zeus')}; at least "
        f"{min(one.windows for one in errors.values())} of {seconds * 20} windows for each row. "
        f"The meter's threads used {rounded(cpu_ms)} ms of CPU time a second for each GPU."
    )
    if loads != LOADS:
        print("The recordings in data/power-meter are absent; ERGTOP_SHARED names their home.")
    print_results(errors, calls, costs)


if __name__ == "__main__":
    main()
