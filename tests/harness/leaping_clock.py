"""Runs programs through time as fast as they can work. See tests/standin/leaping_clock.c."""

import contextlib
import os
import signal
import socket
import struct
import tempfile
from pathlib import Path

from harness.program import PATIENCE_S

NS_PER_S = 10**9


class Passenger:
    """A program on the clock. `heap_bytes` is what it had allocated when the clock last stood."""

    def __init__(self, connection):
        self.connection = connection
        connection.settimeout(PATIENCE_S)
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        self.pid = struct.unpack("3i", peer)[0]
        self.heap_bytes = None


class LeapingClock:
    """It stands at `monotonic_s` and `wall_s` until `run`. Start all programs before that."""

    def __init__(self, built, monotonic_s, wall_s):
        self._now_ns = monotonic_s * NS_PER_S
        self._passengers = []
        # Not in a test's folder, whose path may be too long for a socket.
        self._folder = tempfile.TemporaryDirectory()
        path = Path(self._folder.name, "clock")
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX)
        self._listener.settimeout(PATIENCE_S)
        self._variables = [
            f"LD_PRELOAD={built / 'libleaping_clock.so'}",
            f"LEAPING_CLOCK_SOCKET={path}",
            f"LEAPING_CLOCK_BEGINS={self._now_ns} {wall_s * NS_PER_S}",
            # A freed block in a thread's cache would count as allocated.
            "GLIBC_TUNABLES=glibc.malloc.tcache_count=0",
        ]

    def prefix(self, core):
        """The command that starts a program on this clock. Its threads mostly take turns, which is
        quickest on one core, and if none cuts in on the one that woke it."""
        cores = sorted(os.sched_getaffinity(0))
        pinned = ["taskset", "-c", str(cores[min(core, len(cores) - 1)])]
        return [*pinned, "chrt", "--batch", "0", "env", *self._variables]

    def monotonic_ns(self):
        return self._now_ns

    def welcome(self):
        """The program that was just started under `prefix`."""
        self._passengers.append(Passenger(self._listener.accept()[0]))
        return self._passengers[-1]

    def run(self, seconds):
        """Returns when every program has done all that is due in that time."""
        self._now_ns += round(seconds * NS_PER_S)
        for passenger in self._passengers:
            passenger.connection.sendall(struct.pack("q", self._now_ns))
        for passenger in self._passengers:
            report = passenger.connection.recv(8)
            assert report, f"process {passenger.pid} has ended"
            (passenger.heap_bytes,) = struct.unpack("Q", report)

    def end_programs(self):
        """Asks them to, and lets their time run without a limit."""
        while self._passengers:
            passenger = self._passengers.pop()
            with contextlib.suppress(ProcessLookupError), passenger.connection:
                os.kill(passenger.pid, signal.SIGTERM)

    def close(self):
        self.end_programs()
        self._listener.close()
        self._folder.cleanup()
