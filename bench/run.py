"""Measures ergtop beside nvitop, nvtop and the floor on the stand-in driver; prints Markdown.

docs/performance.md gives the method. Run it with `make bench ARGS=...`.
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
    "start_wall_ms": "Start-up wall, ms",
    "start_cpu_ms": "Start-up CPU, ms",
}
# Ours, the peer, the figure, and the highest ratio allowed.
TARGETS = [
    ("`ergtop -1`", "`nvitop -1`", "wall_ms", 0.5),
    ("`ergtop --json`", "`nvitop -1`", "wall_ms", 0.5),
    ("`ergtop -1`", "floor", "cpu_ms", 2.0),
    ("`ergtop --json`", "floor", "cpu_ms", 2.0),
    ("ergtop", "nvtop", "cpu_ms_per_s", 1.0),
    ("ergtop", "nvtop", "peak_mib", 1.0),
]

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


def measure(processes: int, options: argparse.Namespace) -> Medians:
    print(f"Measuring with {processes} processes", file=sys.stderr)
    with staged(processes, options.delay_us) as scene:
        for name in ONE_SHOTS:
            run_one_shot(scene, name)  # fills the file caches
        shots = interleave(list(ONE_SHOTS), options.repeats, lambda name: run_one_shot(scene, name))
        return shots | interleave(
            list(SCREENS),
            options.live_repeats,
            lambda name: run_screen(scene, name, options.settle_s, options.duration_s),
        )


def print_table(title: str, headings: list[str], rows: list[list[str]]) -> None:
    if rows:
        print(f"\n### {title}\n")
        for row in [headings, ["---", *["--:"] * (len(headings) - 1)], *rows]:
            print(f"| {' | '.join(row)} |")


def rounded(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def print_figures(title: str, names: list[str], results: dict[int, Medians]) -> None:
    found = [
        (name, count, medians[name])
        for count, medians in results.items()
        for name in names
        if name in medians
    ]
    keys = [key for key in HEADINGS if found and key in found[0][2]]
    rows = [[name, str(count), *(rounded(one[key]) for key in keys)] for name, count, one in found]
    print_table(title, ["Program", "Processes", *(HEADINGS[key] for key in keys)], rows)


def print_targets(results: dict[int, Medians]) -> None:
    rows = []
    for ours, peer, key, limit in TARGETS:
        ratios = [one[ours][key] / one[peer][key] for one in results.values() if ours in one]
        cells = [f"{ratio:.2f}" + ("" if ratio <= limit else " **missed**") for ratio in ratios]
        if cells:
            rows.append([f"{ours} / {peer}: {HEADINGS[key].split(',')[0]}", f"{limit:g}", *cells])
    print_table("Targets", ["Ratio", "At most", *(f"{count} processes" for count in results)], rows)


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
        f"{GPUS} stand-in GPUs, with {options.delay_us} µs added to each driver call. Medians of "
        f"{options.repeats} one-shots, and of {options.live_repeats} screens watched for "
        f"{options.duration_s:g} s."
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="fewer and shorter runs")
    add("--delay-us", type=int, default=0, help="time added to each driver call")
    add("--processes", type=int, nargs="+", default=[64, 640], help="how many use the GPUs")
    add("--repeats", type=int, default=21, help="runs of each one-shot")
    add("--live-repeats", type=int, default=3, help="runs of each screen; 0 for none")
    add("--settle-s", type=float, default=4.5, help="time left for a screen to start")
    add("--duration-s", type=float, default=20, help="time for which it is then watched")
    if parser.parse_args().quick:
        parser.set_defaults(repeats=5, live_repeats=1, settle_s=2.5, duration_s=4)
    options = parser.parse_args()
    if min(options.processes) < LEAST_ON_SCREEN or options.repeats < 1 or options.duration_s < 3:
        parser.error(f"it takes {LEAST_ON_SCREEN} processes, 1 repeat and 3 s at least")
    if min(options.delay_us, options.live_repeats, options.settle_s) < 0:
        parser.error("times and counts cannot be negative")
    return options


def main() -> None:
    options = parse_options()
    try:
        results = {count: measure(count, options) for count in options.processes}
    except BenchError as error:
        sys.exit(f"bench: {error}")
    print_setting(options)
    print_targets(results)
    print_figures("One-shot", list(ONE_SHOTS), results)
    print_figures("Live screen", list(SCREENS), results)


if __name__ == "__main__":
    main()
