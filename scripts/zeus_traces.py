"""Reproduces the savings in Zeus's paper (NSDI 2023) from its traces, with ergtop's choices.

    make zeus-savings TRACES=FOLDER

The folder holds summary_train.csv and summary_power_{v100,a40}.csv from github.com/ml-energy/zeus
(Apache-2.0), recorded by Jie You, Jae-Won Chung and Mosharaf Chowdhury. A workload's baseline is
its default batch size at the highest limit.
"""

from __future__ import annotations

import argparse
import csv
import functools
import math
import statistics
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from ergtop._optimizer import choose_limit

GPUS = ("v100", "a40")
# The paper's target metric and default batch size, and the optimizer where a trace has several.
WORKLOADS = {
    "librispeech": (40, 192, None),
    "squad": (84, 32, None),
    "sentiment140": (0.84, 128, None),
    "imagenet": (0.65, 256, None),
    "cifar100": (0.6, 1024, "adadelta"),
    "movielens-1m": (0.41, 1024, None),
}


class Point(NamedTuple):
    limit_w: float
    energy_j: float
    elapsed_s: float


class Trace(NamedTuple):
    """By batch size: an epoch at each limit from the highest down, and the epochs that each
    recorded run took to reach the target, or None."""

    default_size: int
    epoch: dict[int, list[Point]]
    runs: dict[int, list[int | None]]

    @property
    def highest_w(self) -> float:
        return self.epoch[self.default_size][0].limit_w

    def training(self, size: int) -> list[Point]:
        """A mean run to the target at each limit; nothing if no run has reached it."""
        if not (reached := [run for run in self.runs.get(size, []) if run]):
            return []
        epochs = statistics.mean(reached)
        return [Point(w, joules * epochs, s * epochs) for w, joules, s in self.epoch[size]]


@functools.cache
def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def load(folder: Path, gpu: str, workload: str) -> Trace:
    target, default_size, optimizer = WORKLOADS[workload]

    def rows(name: str) -> list[dict[str, str]]:
        own = [row for row in _rows(folder / name) if row["dataset"] == workload]
        return [row for row in own if optimizer in (None, row["optimizer"])]

    epoch, runs = defaultdict(list), defaultdict(list)
    for row in rows(f"summary_power_{gpu}.csv"):
        seconds = float(row["time_per_epoch"])
        point = Point(float(row["power_limit"]), seconds * float(row["average_power"]), seconds)
        epoch[int(row["batch_size"])].append(point)
    for row in rows("summary_train.csv"):
        if float(row["target_metric"]) == target:
            epochs = float(row["target_epoch"] or "nan")
            runs[int(row["batch_size"])].append(None if math.isnan(epochs) else int(epochs))
    falling = {size: sorted(points, reverse=True) for size, points in sorted(epoch.items())}
    return Trace(default_size, falling, dict(runs))


def best(goal: str, points: list[Point]) -> Point:
    limit_w = choose_limit(goal, points)
    return next(point for point in points if point.limit_w == limit_w)


def cost_j(point: Point, highest_w: float, eta: float = 0.5) -> float:
    return eta * point.energy_j + (1 - eta) * highest_w * point.elapsed_s


def joint_best(trace: Trace, eta: float) -> tuple[int, Point]:
    """The batch size and limit with the least cost."""
    found = {
        size: best(f"cost:{eta}", run) for size in trace.epoch if (run := trace.training(size))
    }
    return min(found.items(), key=lambda pair: cost_j(pair[1], trace.highest_w, eta))


def savings(trace: Trace) -> dict[str, float]:
    """Percentages are of the baseline's energy, or for `_time` of its time."""
    usual = trace.training(trace.default_size)
    base = usual[0]
    runs = filter(None, map(trace.training, trace.epoch))
    unlimited = [run[0] for run in runs if run[0].limit_w == trace.highest_w]

    def saved(point: Point) -> float:
        return 100 * (1 - point.energy_j / base.energy_j)

    found = {"base_j": base.energy_j, "base_s": base.elapsed_s}
    found |= {"bs_only": max(map(saved, unlimited)), "pl_only": saved(best("energy", usual))}
    for name, eta in (("co", 1.0), ("cost", 0.5)):
        size, point = joint_best(trace, eta)
        found |= {f"{name}_bs": size, f"{name}_w": point.limit_w, f"{name}_saved": saved(point)}
        found[f"{name}_time"] = 100 * (point.elapsed_s / base.elapsed_s - 1)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gpu", choices=GPUS, default="v100")
    arguments = parser.parse_args()
    try:
        traces = {name: load(arguments.folder, arguments.gpu, name) for name in WORKLOADS}
    except OSError as error:
        parser.error(f"cannot read {error.filename}: {error.strerror}")
    print(f"Energy saved on the {arguments.gpu.upper()} by choosing\n")
    print(f"{'':14}{'size':>8}{'limit':>8}{'both':>8}{'at size':>10}{'and limit':>11}{'time':>9}")
    line = "{bs_only:7.1f}%{pl_only:7.1f}%{co_saved:7.1f}%{co_bs:10}{co_w:9.0f} W{co_time:+8.1f}%"
    for name, trace in traces.items():
        print(f"{name:14}" + line.format(**savings(trace)))


if __name__ == "__main__":
    main()
