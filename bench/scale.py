"""What ten times the processes, GPUs, windows or recorded frames cost; prints Markdown.

Processes are real and asleep, each with a command line of its own. Ten times the GPUs have ten
times the processes too. A command that stays is charged from its start to the end of its fifth
frame. Sizes take turns, and a ratio is the median of the rounds'. Every output must be complete.
"""

import argparse
import contextlib
import functools
import json
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import measuring
from harness import cards
from harness.processes import Children
from harness.program import scrubbed_environment
from harness.standin import MIB, Machine
from measuring import BenchError, Figures, Scene

ROOT = Path(__file__).resolve().parents[1]
BUILT = ROOT / "build/bench"
ERGTOP = str(ROOT / "build/ergtop")
MEASURE = BUILT / "bench/measure"

MOST_RATIO = 12
GPUS, PROCESSES_PER_GPU = 8, 8
FRAMES, INTERVAL = 5, "0.3"
START_S, RECORDED_INTERVAL_S = 1772323200, 10

# The figures of each round, by size.
Rounds = list[dict[int, Figures]]
Results = dict[str, Rounds]
Case = TypeVar("Case")


def require(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise BenchError(f"{what}: {found}, where {wanted} was expected")


def in_turns(run: Callable[[Case], Figures], cases: dict[int, Case], repeats: int) -> Rounds:
    """So that a busy minute costs all sizes alike."""
    return [{size: run(case) for size, case in cases.items()} for _ in range(repeats)]


def stage(folder: Path, gpu_count: int, pids: list[int]) -> Scene:
    folder = Path(tempfile.mkdtemp(dir=folder))
    machine = Machine(folder / "machine", BUILT / "standin", drift=True, frozen=True)
    gpus = [machine.add(cards.h100(True)) for _ in range(gpu_count)]
    for rank, pid in enumerate(pids):
        gpus[rank % gpu_count].add_process(
            pid, memory_bytes=(8 + rank % 20) * MIB, sm_percent=1 + rank % 7
        )
    plain = {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "COLUMNS": str(measuring.COLUMNS)}
    plain |= {"HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}
    return Scene(
        machine, scrubbed_environment() | machine.env() | plain, set(map(str, pids)), folder
    )


# ---- Processes and GPUs ----


def require_all(scene: Scene, what: str, gpus: int, processes: int) -> None:
    """`gpus` are those with a power, and `processes` those with their command lines."""
    require(
        f"{what}, GPUs and processes", (gpus, processes), (len(scene.machine.gpus), len(scene.pids))
    )


def run_table(scene: Scene) -> Figures:
    figures, text = measuring.one_shot(scene, MEASURE, [ERGTOP, "-1"])
    gpus = set(re.findall(r"^ *(\d+) .* \d+/700W ", text, re.MULTILINE))
    require_all(
        scene, "-1", len(gpus), len(set(re.findall(r"train\.py --rank=\d+$", text, re.MULTILINE)))
    )
    return figures


def run_json(scene: Scene) -> Figures:
    figures, text = measuring.one_shot(scene, MEASURE, [ERGTOP, "--json"])
    frame = json.loads(text)
    pids = {str(one["pid"]) for one in frame["processes"] if "train.py" in (one["command"] or "")}
    require_all(
        scene, "--json", sum(bool(gpu["power_w"]) for gpu in frame["gpus"]), len(pids & scene.pids)
    )
    return figures


def follow(scene: Scene, pid: int, pass_time: Callable[[float], None], earlier: int) -> Figures:
    """Until the frame after the last begins. `earlier` refreshes were other programs'."""
    deadline = time.monotonic() + measuring.PATIENCE_S
    while refreshes(scene) - earlier <= FRAMES:
        if time.monotonic() > deadline:
            raise BenchError(f"fewer than {FRAMES} frames came in {measuring.PATIENCE_S} s")
        pass_time(0.005)
    return {"cpu_ms": measuring.own_cpu_s(pid) * 1000, "peak_mib": measuring.family_peak_mib(pid)}


def refreshes(scene: Scene) -> int:
    return int(scene.machine.calls(measuring.REFRESH_CALL, gpu=0))


def run_screen(scene: Scene) -> Figures:
    earlier = refreshes(scene)
    command = [ERGTOP, "--interval", INTERVAL]
    with contextlib.closing(measuring.Screen(command, scene.env)) as screen:
        figures = follow(scene, screen.process.pid, screen.watch, earlier)
    # Few fit on the screen, but it counts them; and every GPU has some.
    picture = "".join(measuring.replay(screen.chunks)[-1:])
    if "train.py" not in picture or not re.search(
        rf"\b{len(scene.pids)}×|of {len(scene.pids)}\b", picture
    ):
        raise BenchError(f"the screen does not count {len(scene.pids)} processes:\n{picture}")
    return figures


@contextlib.contextmanager
def running(scene: Scene, *arguments: str) -> Iterator[subprocess.Popen[str]]:
    command = [ERGTOP, *arguments, "--interval", INTERVAL]
    with subprocess.Popen(command, env=scene.env, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()
    require(f"{arguments[0]}, status", process.returncode, 0)


def run_record(scene: Scene) -> Figures:
    path, earlier = Path(tempfile.mkdtemp(dir=scene.folder), "gpus.db"), refreshes(scene)
    with running(scene, "record", str(path)) as process:
        figures = follow(scene, process.pid, time.sleep, earlier)
    last = "WHERE frame = (SELECT max(frame) FROM timeline)"
    with contextlib.closing(sqlite3.connect(path)) as db:
        frames, gpus, processes = db.execute(
            f"SELECT (SELECT count(*) FROM timeline), (SELECT count(power_w) FROM gpus {last}),"
            f" (SELECT count(DISTINCT command) FROM processes {last})"
        ).fetchone()
    require("record, frames", min(frames, FRAMES), FRAMES)
    require_all(scene, "record", gpus, processes)
    return figures


def run_serve(scene: Scene) -> Figures:
    """Each frame is scraped once."""
    earlier, pages = refreshes(scene), list[str]()
    with running(scene, "serve", "--listen", "127.0.0.1:0", "--arguments") as process:
        lines = iter(process.stderr or ())
        url = next((line.split()[-1] for line in lines if "serving on" in line), None)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def scrape(pause_s: float) -> None:
            time.sleep(pause_s)
            if len(pages) + 1 < min(refreshes(scene) - earlier, FRAMES):
                with direct.open(f"{url}metrics", timeout=measuring.PATIENCE_S) as reply:
                    pages.append(reply.read().decode())

        require("serve, listening", url is not None, True)
        figures = follow(scene, process.pid, scrape, earlier)
    require("serve, scrapes", len(pages), FRAMES - 1)
    gpus = pages[-1].count("\nergtop_gpu_power_watts{")
    require_all(
        scene, "serve", gpus, len(re.findall(r"\nergtop_process_info\{.*train\.py", pages[-1]))
    )
    return figures


ONE_SHOTS = {"`-1`": run_table, "`--json`": run_json}
LASTING = {"the screen": run_screen, "`record`": run_record, "`serve`": run_serve}


def measure_machines(results: Results, folder: Path, options: argparse.Namespace) -> None:
    most = max([*options.processes, *(count * PROCESSES_PER_GPU for count in options.gpus), 0])
    with contextlib.closing(Children(folder / "programs", BUILT / "standin")) as children:
        pids = [children.sleeping("python", "train.py", f"--rank={n}").pid for n in range(most)]
        kinds = {
            "Processes": {n: stage(folder, GPUS, pids[:n]) for n in options.processes},
            "GPUs": {n: stage(folder, n, pids[: n * PROCESSES_PER_GPU]) for n in options.gpus},
        }
        for what, scenes in kinds.items():
            for name, run in (ONE_SHOTS | LASTING).items():
                repeats = options.repeats * (2 if name in ONE_SHOTS else 1)
                results[f"{what}: {name}"] = in_turns(run, scenes, repeats)


# ---- Windows ----


def run_windows(scene: Scene, manner: str, count: int) -> Figures:
    command = [str(BUILT / "bench/many_windows"), manner, str(count)]
    figures, text = measuring.one_shot(scene, MEASURE, command)
    require("the meter, GPUs and final results", text.strip(), f"{GPUS} {count}")
    return figures


def measure_windows(results: Results, folder: Path, options: argparse.Namespace) -> None:
    scene = stage(folder, GPUS, [])
    counts = {count: count for count in options.windows}
    for manner, name in (("open", "open at once"), ("sequence", "in sequence")):
        run = functools.partial(run_windows, scene, manner)
        results[f"Windows: {name}"] = in_turns(run, counts, 2 * options.repeats)


# ---- Recorded frames ----


def recording_of(scene: Scene, frames: int) -> str:
    return str(scene.folder / f"{frames}.db")


def run_replay(scene: Scene, frames: int) -> Figures:
    path = recording_of(scene, frames)
    figures, text = measuring.one_shot(scene, MEASURE, [ERGTOP, "replay", path, "--csv"])
    require("replay, rows of GPUs", len(text.splitlines()) - 1, frames * GPUS)
    return figures


def run_report(scene: Scene, frames: int) -> Figures:
    path = recording_of(scene, frames)
    figures, text = measuring.one_shot(scene, MEASURE, [ERGTOP, "report", path, "--json"])
    report = json.loads(text)
    hours = sum(report[key] for key in ("gpu_hours", "vacant_gpu_hours", "unseen_gpu_hours"))
    require("report, frames", round(hours * 3600 / GPUS / RECORDED_INTERVAL_S) + 1, frames)
    return figures


def measure_recordings(results: Results, folder: Path, options: argparse.Namespace) -> None:
    scene = stage(folder, 0, [])
    for frames in options.frames:
        numbers = map(str, (START_S, frames, GPUS, GPUS * PROCESSES_PER_GPU))
        subprocess.run(
            [str(BUILT / "bench/make_history"), recording_of(scene, frames), *numbers], check=True
        )
    counts = {count: count for count in options.frames}
    for name, run in (("replay", run_replay), ("report", run_report)):
        rounds = in_turns(functools.partial(run, scene), counts, options.repeats)
        results[f"Recorded frames: `{name}`"] = rounds


# ---- The table ----


def ratios(rounds: Rounds, key: str) -> str:
    medians = [
        statistics.median(one[size * 10][key] / one[size][key] for one in rounds)
        for size in rounds[0]
        if size * 10 in rounds[0]
    ]
    return ", ".join(f"{one:.1f}" + " **missed**" * (one > MOST_RATIO) for one in medians)


def print_row(name: str, rounds: Rounds) -> None:
    keys, sizes = ("cpu_ms", "peak_mib"), rounds[0].keys()
    cpu_ms, peak_mib = (statistics.median(one[max(sizes)][key] for one in rounds) for key in keys)
    cells = [name, ", ".join(map(str, sizes)), *(ratios(rounds, key) for key in keys)]
    print(f"| {' | '.join(cells)} | {cpu_ms:.0f} ms, {peak_mib:.1f} MiB |")


def print_results(results: Results) -> None:
    print(f"\n### Ten times as many: at most {MOST_RATIO} times the cost\n")
    print("| What | Sizes | CPU time, ratio | Peak memory, ratio | The largest |")
    print("|---|---|--:|--:|--:|")
    for name, rounds in results.items():
        if rounds[0]:
            print_row(name, rounds)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="smaller sizes, and fewer runs")
    parser.add_argument(
        "--repeats", type=int, default=3, help="rounds; twice as many of short runs"
    )
    sizes = {
        "processes": [100, 1000, 10_000],
        "gpus": [6, 60, 64],
        "windows": [1000, 10_000, 100_000],
        "frames": [300, 3000],
    }
    for name, usual in sizes.items():
        parser.add_argument(f"--{name}", type=int, nargs="*", default=usual, help="sizes, or none")
    if parser.parse_args().quick:
        parser.set_defaults(**{name: usual[:2] for name, usual in sizes.items()})
        parser.set_defaults(repeats=1, frames=[100, 1000])
    options = parser.parse_args()
    counts = [count for name in sizes for count in getattr(options, name)]
    if options.repeats < 1 or min(counts, default=2) < 2 or max(options.gpus, default=0) > 64:
        parser.error("it takes 1 repeat and sizes of 2 at least, and 64 GPUs at most")
    return options


def main() -> None:
    options, results = parse_options(), Results()
    try:
        with tempfile.TemporaryDirectory() as folder:
            for measure in (measure_machines, measure_windows, measure_recordings):
                print(f"Measuring {measure.__name__.removeprefix('measure_')}", file=sys.stderr)
                measure(results, Path(folder), options)
    except BenchError as error:
        sys.exit(f"bench: {error}")
    print_results(results)


if __name__ == "__main__":
    main()
