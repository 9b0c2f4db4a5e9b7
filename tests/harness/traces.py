"""Power over time, for the stand-in's counter to follow, and so the true energy of any window."""

import csv
import itertools
import struct


class Trace:
    """`watts` has a figure for each millisecond. It has been repeating since the clock began."""

    def __init__(self, path, watts):
        self.path = str(path)
        self._sums_uj = [0, *itertools.accumulate(round(one * 1000) for one in watts)]
        self._length = len(self._sums_uj) - 1
        path.write_bytes(struct.pack(f"={self._length + 2}Q", self._length, *self._sums_uj))

    def _until_fj(self, time_ns):
        milliseconds, rest_ns = divmod(time_ns, 1_000_000)
        rounds, at = divmod(milliseconds, self._length)
        whole_uj = rounds * self._sums_uj[-1] + self._sums_uj[at]
        return whole_uj * 10**9 + (self._sums_uj[at + 1] - self._sums_uj[at]) * rest_ns * 1000

    def joules(self, from_ns, to_ns):
        """Between two readings of time.monotonic_ns()."""
        return (self._until_fj(to_ns) - self._until_fj(from_ns)) / 1e15


def recorded(path):
    """The watts of an external meter's file, which has a row for each millisecond."""
    with open(path, newline="") as file:
        return [float(row["watts"]) for row in csv.DictReader(file)]
