"""The optimizers' choices, replayed on the traces of Zeus's paper. Nothing here is timed.

Power limits: the default search against the best of all limits, on the curve of every batch size.
Batch sizes: what a number of trainings to the target cost, failed runs included, against Zeus's own
code. A run lasts as long as a recorded one of its size, at that size's best limit. For each seed,
both sides meet the same recorded runs in the same order.
"""

from __future__ import annotations

import argparse
import contextlib
import random
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from ergtop._batch import Trials
from ergtop._optimizer import Search
from zeus_traces import GPUS, WORKLOADS, Point, Trace, best, cost_j, load

MAX_EPOCHS = 100


class Job(Protocol):
    def begin(self) -> int: ...
    def is_over(self, epoch: int, energy_j: float, elapsed_s: float, reached: bool) -> bool: ...


class OurJob:
    def __init__(
        self, sizes: list[int], default: int, power_w: float, max_epochs: int, seed: int
    ) -> None:
        options = {"sizes": ",".join(map(str, sizes)), "default_size": default, "target": 0.5}
        self._trials = Trials(options | dict(full_power=power_w, max_epochs=max_epochs, seed=seed))

    def begin(self) -> int:
        return self._trials.begin()[0]

    def is_over(self, epoch: int, energy_j: float, elapsed_s: float, reached: bool) -> bool:
        return self._trials.report(energy_j, elapsed_s, reached)[0]


def search(points: list[Point], goal: str) -> tuple[Point, int]:
    """The default search's choice on a curve with no holes, and how many limits it tried."""
    by_limit = {point.limit_w: point for point in points}
    options = dict(goal=goal, min_limit=min(by_limit), max_limit=max(by_limit), min_seconds=0)
    steps = dict(warmup_steps=0, profile_steps=1, own_meter=True, own_limits=True)
    loop = Search(options | steps, {"end": lambda values: by_limit[values[0]]})
    while loop.state not in ("done", "failed"):
        loop.step()
    return by_limit[loop.limit_w], len(loop.measurements)


def whole_curves(traces: dict[str, Trace]) -> list[list[Point]]:
    curves = [points for trace in traces.values() for points in trace.epoch.values()]
    return [c for c in curves if c[0].limit_w - c[-1].limit_w == 25 * (len(c) - 1) and len(c) > 2]


def compare_limits(traces: dict[str, Trace]) -> bool:
    curves, met = whole_curves(traces), True
    print(f"Power limit: the default search against trying all, on {len(curves)} curves\n")
    print(
        "| Goal | Mean excess | Worst | Within 1% | Limits tried | Of |\n|---|---|---|---|---|---|"
    )
    for goal, eta in (("cost:0.5", 0.5), ("energy", 1.0), ("time", 0.0)):
        excess, tried = [], []
        for points in curves:
            chosen, count = search(points, goal)
            costs = [cost_j(each, points[0].limit_w, eta) for each in (chosen, best(goal, points))]
            excess.append(costs[0] / costs[1] - 1)
            tried.append(count)
        mean, close = statistics.mean(excess), sum(each <= 0.01 for each in excess)
        ours, every = statistics.mean(tried), statistics.mean(map(len, curves))
        print(f"| {goal} | {mean:.2%} | {max(excess):.2%} | {close} | {ours:.1f} | {every:.1f} |")
        met &= mean <= 0.01 and ours < every
    return met


def replay(trace: Trace, make: Callable[..., Job], seed: int, trainings: int) -> float:
    sizes = [size for size in trace.epoch if size in trace.runs]
    epoch = {size: best("cost:0.5", trace.epoch[size]) for size in sizes}
    chance = {size: random.Random(f"{seed} {size}") for size in sizes}
    job, total_j = make(sizes, trace.default_size, trace.highest_w, MAX_EPOCHS, seed), 0.0
    while trainings:
        size = job.begin()
        needs, (_, joules, seconds), done = chance[size].choice(trace.runs[size]), epoch[size], 1
        while not job.is_over(done, done * joules, done * seconds, done == needs):
            done += 1
        total_j += done * cost_j(epoch[size], trace.highest_w)
        trainings -= done == needs
    return total_j


def invented(seed: int) -> Trace:
    """A valley of any place and steepness, with runs that differ by 3% to 30% and some failures."""
    chance, sizes = random.Random(seed), [8 << power for power in range(10)]
    floor, slope, spread = (chance.uniform(*span) for span in ((1, 8), (0.01, 0.2), (0.03, 0.3)))
    epoch, runs = {}, {}
    for place, size in enumerate(sizes):
        seconds = 1 + slope * (place - floor) ** 2
        epoch[size] = [Point(250, 200 * seconds, seconds)]
        fails = max(0, place - floor - 2) / 3
        lengths = (round(20 * chance.lognormvariate(0, spread)) for _ in range(30))
        runs[size] = [None if chance.random() < fails else length for length in lengths]
    return Trace(sizes[max(0, round(floor) - chance.randrange(3))], epoch, runs)


def both_costs(by_seed: list[Trace], trainings: int) -> list[tuple[float, float]]:
    """Ours and Zeus's, without the seeds on which Zeus's gives up."""
    from tune_peer import GaveUp, ZeusJob

    pairs = []
    for seed, trace in enumerate(by_seed):
        ours = replay(trace, OurJob, seed, trainings)
        with contextlib.suppress(GaveUp):
            pairs.append((ours, replay(trace, ZeusJob, seed, trainings)))
    return pairs


def compare_batches(traces: dict[str, Trace], seeds: int, trainings: int) -> bool:
    print(f"\nBatch size: the cost of {trainings} trainings, as a share of that with Zeus\n")
    print("| Workload | Ours / Zeus's | Standard error | Seeds no worse |\n|---|---|---|---|")

    def row(name: str, by_seed: list[Trace]) -> float:
        pairs = both_costs(by_seed, trainings)
        ratio = sum(ours for ours, _ in pairs) / sum(theirs for _, theirs in pairs)
        each = [ours / theirs for ours, theirs in pairs]
        error, wins = statistics.stdev(each) / len(each) ** 0.5, sum(one <= 1 for one in each)
        rest = f" (Zeus's gave up on {seeds - len(each)} more)" * (len(each) < seeds)
        print(f"| {name} | {ratio:.4f} | {error:.4f} | {wins} of {len(each)}{rest} |")
        return ratio

    ratios = [row(name, [trace] * seeds) for name, trace in traces.items()]
    print(f"| Geometric mean | {statistics.geometric_mean(ratios):.4f} | | |")
    row("Invented, one for each seed", [invented(seed) for seed in range(seeds)])
    return max(ratios) <= 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--quick", action="store_true", help="fewer seeds")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--trainings", type=int, default=60)
    if parser.parse_args().quick:
        parser.set_defaults(seeds=4)
    given = parser.parse_args()
    traces = {f"{gpu} {name}": load(given.folder, gpu, name) for gpu in GPUS for name in WORKLOADS}
    met = {
        "within 1% with fewer limits": compare_limits(traces),
        "no worse than Zeus on each": compare_batches(traces, given.seeds, given.trainings),
    }
    for target, is_met in met.items():
        print(f"\n{'Met' if is_met else 'MISSED'}: {target}", end="")
    print()


if __name__ == "__main__":
    main()
