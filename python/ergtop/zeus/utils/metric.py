"""The cost that Zeus's optimizers lower, and sums over the power logs of its early versions."""

from __future__ import annotations

import os
import re
from datetime import datetime

from ._table import read_table


def zeus_cost(energy: float, time: float, eta_knob: float, max_power: float) -> float:
    """Joules and seconds in one figure: with `eta_knob` 1 only energy counts, and with 0 only
    time, which is valued at `max_power` watts."""
    return eta_knob * energy + (1 - eta_knob) * max_power * time


def _moment(text: str) -> datetime:
    """Before Python 3.11, a fraction must have three digits or six."""
    padded = re.sub(r"\.(\d+)", lambda found: f".{found[1]:0<6.6}", text.strip())
    return datetime.fromisoformat(padded.replace("/", "-"))


def _samples(
    logfile: str | os.PathLike[str], start: float | None, end: float | None
) -> list[tuple[float, float]]:
    """As (seconds, watts). The last line is left out, as its writer may have been cut short."""
    header, rows = read_table(logfile)
    if not {"time", "power"} <= set(header):
        raise ValueError(f"{logfile} lacks the column Time or Power")
    time, power = header.index("time"), header.index("power")
    if short := [row for row in rows[:-1] if len(row) <= max(time, power)]:
        raise ValueError(f"{logfile} has a row without a time or a power: {short[0]}")
    moments = [_moment(row[time]) for row in rows[:-1]]
    seconds = [(moment - moments[0]).total_seconds() for moment in moments]
    length = seconds[-1] if seconds else 0.0
    first = 0.0 if start is None else start + length * (start < 0)
    last = length if end is None else end + length * (end < 0)
    found = [(at, float(rows[i][power]) / 1000) for i, at in enumerate(seconds)]
    found = [sample for sample in found if first <= sample[0] <= last]
    if len(found) < 2 or found[0][0] == found[-1][0]:
        raise ValueError(f"{logfile} has fewer than two samples in that time")
    return found


def _joules(samples: list[tuple[float, float]]) -> float:
    pairs = (samples[at : at + 2] for at in range(len(samples) - 1))
    return sum((t1 - t0) * (w0 + w1) / 2 for (t0, w0), (t1, w1) in pairs)


def energy(
    logfile: str | os.PathLike[str], start: float | None = None, end: float | None = None
) -> float:
    """The joules in a CSV file of `Time` and `Power` (mW). `start` and `end` are seconds from its
    first sample, or if negative, from its last."""
    return _joules(_samples(logfile, start, end))


def avg_power(
    logfile: str | os.PathLike[str], start: float | None = None, end: float | None = None
) -> float:
    """The mean watts over what `energy` sums."""
    samples = _samples(logfile, start, end)
    return _joules(samples) / (samples[-1][0] - samples[0][0])
