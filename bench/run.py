"""Measures ergtop beside nvitop, nvtop and the floor on the stand-in driver; prints Markdown.

docs/performance.md gives the method. Run it with `make bench-monitor ARGS=...`.
"""

import argparse
import contextlib
import importlib.metadata
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import measuring
from harness import cards
from harness.processes import Children
from harness.program import scrubbed_environment
from harness.standin import MIB, Machine
from measuring import BenchError, Figures, Scene

ROOT = Path(__file__).resolve().parents[1]
BUILT = ROOT / "build/bench"
ERGTOP = str(ROOT / "build/ergtop")
NVITOP = str(Path(sys.executable).with_name("nvitop"))
NVTOP = str(BUILT / "bench/nvtop")

GPUS = 8
FEW_PROCESSES = 64
# Compact layouts leave out a GPU's name, so each is told by its power limit.
LIMITS_W = range(701, 701 + GPUS)
# A screen of 60 rows has room for few processes beside 8 GPUs.
LEAST_ON_SCREEN = 3

ONE_SHOTS = {
    "`ergtop -1`": [ERGTOP, "-1"],
    "`ergtop --json`": [ERGTOP, "--json"],
    "`ergtop -1 --sample 0`": [ERGTOP, "-1", "--sample", "0"],
    "`nvitop -1`": [NVITOP, "-1"],
    "floor": [str(BUILT / "bench/floor")],
}
SCREENS = {
    "ergtop": [ERGTOP, "--interval", "1"],
    "nvtop": [NVTOP, "--delay", "10"],
    "nvitop": [NVITOP, "--monitor", "--interval", "1"],
}
HEADINGS = {
    "wall_ms": "Wall, ms",
    "cpu_ms": "CPU, ms",
    "cpu_ms_per_s": "CPU, ms/s",
    "peak_mib": "Peak memory, MiB",
    "calls": "Driver calls",
    "calls_per_s": "Driver calls/s",
    "refreshes_per_s": "Refreshes/s",
    "output_kib_per_s": "Output, KiB/s",
    "start_wall_ms": "First frame, ms",
    "start_cpu_ms": "Start-up CPU, ms",
}
# Ours, the peer, the figure, and the highest ratio allowed.
ONE_SHOT_TARGETS = [
    ("`ergtop -1`", "floor", "cpu_ms", 1.5),
    ("`ergtop --json`", "floor", "cpu_ms", 2.0),
    ("`ergtop -1`", "`nvitop -1`", "wall_ms", 0.5),
    ("`ergtop --json`", "`nvitop -1`", "wall_ms", 0.5),
    ("`ergtop -1 --sample 0`", "`nvitop -1`", "wall_ms", 0.1),
]
SCREEN_TARGETS = [
    ("ergtop", "nvtop", "cpu_ms_per_s", 0.5),
    ("ergtop", "nvtop", "peak_mib", 1.0),
    ("ergtop", "nvtop", "start_wall_ms", 1.0),
    ("ergtop", "nvtop", "calls_per_s", 1.0),
    ("ergtop", "nvitop", "calls_per_s", 1.0),
]


class Setting(NamedTuple):
    processes: int
    delay_us: int

    def __str__(self) -> str:
        return f"{self.processes} processes" + (f", {self.delay_us} µs" if self.delay_us else "")


Medians = dict[str, Figures]


@contextlib.contextmanager
def staged(processes: int, delay_us: int) -> Iterator[Scene]:
    with (
        tempfile.TemporaryDirectory() as name,
        contextlib.closing(Children(Path(name) / "programs", BUILT / "standin")) as children,
    ):
        folder = Path(name)
        machine = Machine(folder / "machine", BUILT / "standin", drift=True, frozen=True)
        gpus = [machine.add(cards.h100(True, power_limit_mw=watts * 1000)) for watts in LIMITS_W]
        for rank in range(processes):
            child = children.sleeping("python", "train.py", "--model", "large", f"--rank={rank}")
            gpus[rank % GPUS].add_process(
                child,
                memory_bytes=(128 + rank % 100) * MIB,
                sm_percent=1 + rank % 37,
                memory_util_percent=1 + rank % 11,
            )
        if delay_us:
            machine.fault(delay_us=delay_us)
        plain = {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "HOME": name}
        plain |= {"XDG_CONFIG_HOME": name, "COLUMNS": str(measuring.COLUMNS)}
        env = scrubbed_environment() | machine.env() | plain
        # Without its cached bytecode, nvitop would be compiled again in every run.
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        pids = {str(process.pid) for gpu in gpus for process in gpu.processes}
        yield Scene(machine, env, pids, folder)


def shows(scene: Scene, text: str, least_processes: int) -> bool:
    """Whether the text has every GPU, and enough processes with their command lines."""
    rows = re.findall(r"^.*?train\.py", text.replace("}", "\n"), re.MULTILINE)
    pids = scene.pids & set(re.findall(r"\d+", " ".join(rows)))
    has_gpus = all(re.search(rf'{watts} ?W|"power_limit_w": ?{watts}', text) for watts in LIMITS_W)
    return has_gpus and min(len(pids), len(rows)) >= least_processes


def run_one_shot(scene: Scene, name: str) -> Figures:
    figures, output = measuring.one_shot(scene, BUILT / "bench/measure", ONE_SHOTS[name])
    if name == "floor":
        is_complete = bool(re.match(rf"{GPUS} GPUs, {len(scene.pids)} processes, [1-9]", output))
    else:
        is_complete = shows(scene, output, len(scene.pids))
    if not is_complete:
        raise BenchError(f"{name} did not show every GPU and process:\n{output[:4000]}")
    return figures


def run_screen(scene: Scene, name: str, settle_s: float, duration_s: float) -> Figures:
    figures, early, steady = measuring.live(scene, SCREENS[name], settle_s, duration_s)
    pictures = measuring.replay(early + steady) or [""]
    complete = [shows(scene, picture, LEAST_ON_SCREEN) for picture in pictures]
    if not any(complete[: len(early)]) or not any(complete[len(early) :]):
        raise BenchError(f"{name} did not show the GPUs and processes in time:\n{pictures[-1]}")
    if len(set(pictures[len(early) :])) < 2 or not figures["refreshes_per_s"]:
        raise BenchError(f"{name} stopped refreshing its screen")
    first = early[complete.index(True)]
    return figures | {"start_wall_ms": first.wall_s * 1000, "start_cpu_ms": first.cpu_s * 1000}


def interleave(names: list[str], repeats: int, run: Callable[[str], Figures]) -> Medians:
    """Each round starts with another program, so that none always follows the same one."""
    runs: dict[str, list[Figures]] = {name: [] for name in names}
    for repeat in range(repeats):
        for place in range(len(names)):
            name = names[(repeat + place) % len(names)]
            runs[name].append(run(name))
    return {
        name: {key: statistics.median(one[key] for one in found) for key in found[0]}
        for name, found in runs.items()
        if found
    }


def measure(setting: Setting, options: argparse.Namespace) -> Medians:
    print(f"Measuring with {setting}", file=sys.stderr)
    with staged(*setting) as scene:

        def watch(name: str) -> Figures:
            return run_screen(scene, name, options.settle_s, options.duration_s)

        for name in ONE_SHOTS:
            run_one_shot(scene, name)  # fills the file caches
        shots = interleave(list(ONE_SHOTS), options.repeats, lambda name: run_one_shot(scene, name))
        # Of nvitop's figures only the calls have a target, and those hardly vary.
        once = min(options.live_repeats, 1)
        repeats = once if setting.delay_us else options.live_repeats
        rivals = interleave(["ergtop", "nvtop"], repeats, watch)
        return shots | rivals | interleave(["nvitop"], once, watch)


def print_table(title: str, headings: list[str], rows: list[list[str]]) -> None:
    if rows:
        print(f"\n### {title}\n")
        for row in [headings, ["---", *["--:"] * (len(headings) - 1)], *rows]:
            print(f"| {' | '.join(row)} |")


def rounded(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def print_figures(title: str, names: list[str], results: dict[Setting, Medians]) -> None:
    found = [
        ([name, *map(str, setting)], medians[name])
        for setting, medians in results.items()
        for name in names
        if name in medians
    ]
    keys = [key for key in HEADINGS if found and key in found[0][1]]
    rows = [[*labels, *(rounded(one[key]) for key in keys)] for labels, one in found]
    headings = ["Program", "Processes", "Delay, µs", *(HEADINGS[key] for key in keys)]
    print_table(title, headings, rows)


def print_targets(
    title: str, targets: list[tuple[str, str, str, float]], results: dict[Setting, Medians]
) -> None:
    rows = []
    for ours, peer, key, limit in targets:
        cells = []
        for setting, one in results.items():
            if ours not in one:
                continue
            ratio = one[ours][key] / one[peer][key]
            # Among many processes, the floor itself takes nearly a tenth of nvitop's time.
            applies = "--sample" not in ours or setting.processes <= FEW_PROCESSES
            missed = " **missed**" if ratio > limit else ""
            cells.append(f"{ratio:.2f}{missed}" if applies else f"({ratio:.2f})")
        if cells:
            rows.append([f"{ours} / {peer}: {HEADINGS[key].split(',')[0]}", f"{limit:g}", *cells])
    print_table(title, ["Ratio", "At most", *map(str, results)], rows)


def print_setting(options: argparse.Namespace) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    ergtop, nvtop = (
        subprocess.check_output([program, "--version"], text=True).split()[-1]
        for program in (ERGTOP, NVTOP)
    )
    print(
        f"ergtop {ergtop}, nvtop {nvtop} and nvitop {importlib.metadata.version('nvitop')} "
        f"(Python {platform.python_version()}), on {len(os.sched_getaffinity(0))} CPUs of "
        f"{model[1] if model else platform.machine()}, Linux {platform.release().split('-')[0]}.\n"
        f"{GPUS} stand-in GPUs. Medians of {options.repeats} one-shots, and of "
        f"{options.live_repeats} screens watched for {options.duration_s:g} s (one of nvitop, and "
        "one of each with a delay)."
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="fewer and shorter runs")
    add("--delay-us", type=int, nargs="+", default=[0, 200], help="times added to each driver call")
    add(
        "--processes",
        type=int,
        nargs="+",
        default=[FEW_PROCESSES, 640],
        help="how many use the GPUs",
    )
    add("--repeats", type=int, default=21, help="runs of each one-shot")
    add("--live-repeats", type=int, default=3, help="runs of each screen; 0 for none")
    add("--settle-s", type=float, default=2.5, help="time left for a screen to start")
    # Long enough to hold the round in which ergtop reads all command lines again.
    add("--duration-s", type=float, default=30, help="time for which it is then watched")
    if parser.parse_args().quick:
        parser.set_defaults(repeats=5, live_repeats=1, duration_s=4)
    options = parser.parse_args()
    if min(options.processes) < LEAST_ON_SCREEN or options.repeats < 1 or options.duration_s < 3:
        parser.error(f"it takes {LEAST_ON_SCREEN} processes, 1 repeat and 3 s at least")
    if min(*options.delay_us, options.live_repeats, options.settle_s) < 0:
        parser.error("times and counts cannot be negative")
    return options


def main() -> None:
    options = parse_options()
    settings = [Setting(count, us) for us in options.delay_us for count in options.processes]
    try:
        results = {setting: measure(setting, options) for setting in settings}
    except BenchError as error:
        sys.exit(f"bench: {error}")
    print_setting(options)
    undelayed = {setting: one for setting, one in results.items() if not setting.delay_us}
    print_targets("One-shot targets", ONE_SHOT_TARGETS, undelayed)
    print_targets("Live screen targets", SCREEN_TARGETS, results)
    print_figures("One-shot", list(ONE_SHOTS), results)
    print_figures("Live screen", list(SCREENS), results)


if __name__ == "__main__":
    main()
