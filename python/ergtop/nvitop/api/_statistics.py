"""A collector's running means and extremes."""

from __future__ import annotations

import math
import time

# A tag can last for months, while processes come and go.
MOST_DEPARTED = 1000


class Series:
    """One metric. Its mean is over time, with straight lines between the readings."""

    def __init__(self, began_s: float, at_s: float, value: float) -> None:
        self.began_s, self.at_s, self.area = began_s, at_s, value * (at_s - began_s)
        self.least = self.most = self.last = value
        self.goes_on = True  # false while the metric is missing, as after its process has left

    def add(self, at_s: float, value: float) -> None:
        if self.goes_on:
            self.area += (self.last + value) / 2 * (at_s - self.at_s)
        else:  # nothing is known of the gap, so the mean leaves it out
            self.began_s += at_s - self.at_s
        self.least, self.most = min(self.least, value), max(self.most, value)
        self.at_s, self.last, self.goes_on = at_s, value, True

    def summary(self, now_s: float) -> tuple[float, ...]:
        end_s = now_s if self.goes_on else self.at_s
        area, span_s = self.area + self.last * (end_s - self.at_s), end_s - self.began_s
        return area / span_s if span_s > 0 else self.last, self.least, self.most, self.last


def _process_of(key: str) -> str | None:
    return key.partition("/")[0] if key.startswith("pid:") else None


class Period:
    """What was collected under one tag."""

    def __init__(self, tag: str) -> None:
        self.tag = tag
        self.clear()

    def clear(self) -> None:
        self.began_s = self.last_s = time.monotonic()
        self.last_wall_s = time.time()
        self.series: dict[str, Series | None] = {}  # None until a value is known
        self.unread: set[str] = set()  # asked for in the last sample, in vain
        self._asked: set[str] = set()  # in the last sample
        self._keys: dict[str, set[str]] = {}  # of each process, the longest gone first

    def add(self, metrics: dict[str, float], at_s: float, wall_s: float) -> None:
        at_s = max(at_s, self.last_s)
        for key in [*metrics, *self._asked.difference(metrics)]:
            value, series = metrics.get(key, math.nan), self.series.setdefault(key, None)
            if series is None:
                self.series[key] = None if math.isnan(value) else Series(self.last_s, at_s, value)
            elif math.isnan(value):
                series.goes_on = False
            else:
                series.add(at_s, value)
        self.unread = {key for key, value in metrics.items() if math.isnan(value)}
        self.last_s, self.last_wall_s, self._asked = at_s, wall_s, {*metrics}
        self._drop_the_long_gone()

    def _drop_the_long_gone(self) -> None:
        present = set()
        for key in self._asked:
            if process := _process_of(key):
                present.add(process)
                self._keys[process] = self._keys.pop(process, set()) | {key}
        while len(self._keys) > len(present) + MOST_DEPARTED:
            for key in self._keys.pop(next(iter(self._keys))):
                del self.series[key]

    def summary(self) -> dict[str, float]:
        found, now_s = {}, time.monotonic()
        for key, series in self.series.items():
            mean, least, most, last = series.summary(now_s) if series else [math.nan] * 4
            if key.endswith("/running_time (min)"):
                found[key] = most
            else:
                found.update({f"{key}/mean": mean, f"{key}/min": least, f"{key}/max": most})
            found[f"{key}/last"] = math.nan if key in self.unread else last
        found["duration (s)"] = now_s - self.began_s
        return {**found, "timestamp": time.time(), "last_timestamp": self.last_wall_s}
