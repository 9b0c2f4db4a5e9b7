"""How fast a recording grows, and what a month of it costs to report on and to seek in.

The machine is tests/unit/busy_machine.c: 8 GPUs and 64 processes whose every figure moves in every
frame, in Slurm jobs that last six hours on average. Its frames go through the real model and the
real recorder. Files are in the page cache when they are read.
"""

import argparse
import contextlib
import json
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
START_S, DAY_S, INTERVAL_S = 1772323200, 86400, 10
GPUS, PROCESSES = 8, 64
MOST_BYTES, MOST_RATIO = 5000, 10


def make(path: Path, days: int) -> int:
    """Returns the number of frames."""
    frames = days * DAY_S // INTERVAL_S
    numbers = map(str, (START_S, frames, GPUS, PROCESSES))
    subprocess.run([str(BUILD / "bench/bench/make_history"), str(path), *numbers], check=True)
    return frames


def ergtop(*arguments: object) -> str:
    command = [str(BUILD / "ergtop"), *map(str, arguments), "--no-config"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def stamp(unix_s: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(unix_s))


def check(day: Path, month: Path, days: int, middle_s: int) -> None:
    """A quick answer counts only if it is about the whole period, or the right frame."""
    ratio = json.loads(ergtop("report", month, "--json"))["energy_j"]
    ratio /= json.loads(ergtop("report", day, "--json"))["energy_j"]
    frame = json.loads(ergtop("replay", month, "--at", stamp(middle_s), "--json"))
    sought = frame["time"][:16] == stamp(middle_s)[:16] and len(frame["processes"]) == PROCESSES
    if abs(ratio / days - 1) > 0.01 or not sought:
        sys.exit(f"wrong answers: {ratio:.2f} days' energy, and the frame of {frame['time']}")


def time_all(commands: dict[str, list[object]], repeats: int) -> dict[str, float]:
    """Medians in ms. The commands take turns, so that a busy moment costs them alike."""
    times_ms: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(repeats):
        for name, arguments in commands.items():
            started = time.perf_counter()
            ergtop(*arguments)
            times_ms[name].append((time.perf_counter() - started) * 1000)
    return {name: statistics.median(each) for name, each in times_ms.items()}


def print_parts(path: Path, frames: int) -> None:
    with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        query = "SELECT name, pgsize FROM dbstat WHERE aggregate = 1 ORDER BY 2 DESC LIMIT 8"
        with contextlib.suppress(sqlite3.OperationalError):  # an SQLite without dbstat
            parts = [f"{name} {size / frames:.0f}" for name, size in db.execute(query)]
            print(f"\nBytes a frame, largest first: {', '.join(parts)}")


def print_spot_prices(day: Path, month: Path, days: int) -> None:
    """Prices that are given to the report make it read finer totals."""
    prices = month.with_name("prices.csv")
    for name, step_s in (("hour", 3600), ("quarter of an hour", 900)):
        starts = range(START_S, START_S + (days + 1) * DAY_S, step_s)
        prices.write_text("".join(f"{stamp(at)},0.{10 + at // step_s % 7}\n" for at in starts))
        commands: dict[str, list[object]] = {
            path.name: ["report", path, "--price", prices] for path in (day, month)
        }
        day_ms, month_ms = time_all(commands, 5).values()
        verdict = "met" if month_ms / day_ms <= MOST_RATIO else "MISSED"
        print(
            f"| {days} days, given a price for each {name} | {month_ms:.1f} ms"
            f" | {month_ms / day_ms:.1f}, at the same prices | {MOST_RATIO}: {verdict} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two days, and fewer runs")
    parser.add_argument("--days", type=int, default=30, help="in the long recording")
    parser.add_argument("--repeats", type=int, default=21)
    if parser.parse_args().quick:
        parser.set_defaults(days=2, repeats=5)
    options = parser.parse_args()
    days, middle_s = options.days, START_S + options.days * DAY_S * 2 // 3 + 35
    part = ["--since", stamp(START_S + 11820), "--until", stamp(START_S + days * DAY_S - 8040)]

    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        day, month = Path(folder, "day.db"), Path(folder, "month.db")
        make(day, 1)
        frames = make(month, days)
        check(day, month, days, middle_s)
        commands: dict[str, list[object]] = {
            "A day's report": ["report", day],
            f"A report of {days} days": ["report", month],
            "The same, from and to odd minutes": ["report", month, *part],
            "The same, by job": ["report", month, "--by", "job"],
            "A seek, and that frame as JSON": ["replay", month, "--json", "--at", stamp(middle_s)],
        }
        medians_ms = time_all(commands, options.repeats)
        size = month.stat().st_size / frames

        print("| Measure | Figure | Against a day's report | Target |\n|---|---|---|---|")
        verdict = "met" if size <= MOST_BYTES else "MISSED"
        print(f"| Growth | {size:.0f} bytes a frame | | {MOST_BYTES}: {verdict} |")
        for position, (name, ms) in enumerate(medians_ms.items()):
            ratio = ms / medians_ms["A day's report"]
            target = f"{MOST_RATIO}: {'met' if ratio <= MOST_RATIO else 'MISSED'}"
            print(f"| {name} | {ms:.1f} ms | {ratio:.1f} | {target if position else ''} |")
        print_spot_prices(day, month, days)
        print_parts(month, frames)


if __name__ == "__main__":
    main()
