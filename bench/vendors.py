"""What finding DRM clients costs among many unrelated processes, and how soon a new one shows.

Two monitors run side by side, each in a PID namespace with one made-up AMD card and one client. The
second namespace also has the unrelated processes. Each of those has eight descriptors, and one in
twenty wakes every second.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.namespaces import Namespace
from harness.program import Stream, scrubbed_environment
from harness.sysfs_gpus import Sysfs, User, make_nodes
from measuring import family, own_cpu_s
from run import ERGTOP, print_table

SETTLE_S, QUICK_S = 4, 10
DURATION_S = 60  # so that it takes in the listing of all processes, which comes once a minute
MOST_RATIO, MOST_DELAY_S = 2, 5
CROWD = """
import os, select, sys
spare = [os.open("/dev/null", os.O_RDONLY) for _ in range(5)]
for number in range(int(sys.argv[1])):
    if os.fork() == 0:
        while not select.select([0], [], [], None if number % 20 else 1)[0]:
            pass
        os._exit(0)
print(flush=True)
sys.stdin.read()
"""


class Scene:
    def __init__(self, folder: Path, unrelated: int, cleanup: contextlib.ExitStack) -> None:
        self._folder, self._cleanup, self._clients = folder, cleanup, 0
        self._namespace = cleanup.enter_context(contextlib.closing(Namespace(folder / "ns", None)))
        self._card = Sysfs(folder / "sys").radeon()
        make_nodes(self._namespace, self._card)
        crowd = subprocess.Popen(
            [*self._namespace.prefix, sys.executable, "-ISc", CROWD, str(unrelated)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        cleanup.enter_context(crowd)
        if not (crowd.stdout and crowd.stdout.readline()):
            sys.exit(f"bench: cannot start {unrelated} processes")
        self.open_gpu(self.start_process("first"))
        self.old = self.start_process("old")

    def start_process(self, name: str) -> User:
        process = User(self._namespace, self._folder / name)
        self._cleanup.callback(process.close)
        return process

    def open_gpu(self, process: User) -> None:
        self._clients += 1
        process.open(self._card.node, self._card.fdinfo(self._clients, resident_vram="64 MiB"))

    def watch(self) -> None:
        errors = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        flags = ["--json", "--follow", "--interval", "1", "--sysfs", str(self._folder / "sys")]
        self._monitor = subprocess.Popen(
            [*self._namespace.prefix, str(ERGTOP), *flags],
            env=scrubbed_environment(),
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
        )
        self._stream = Stream(self._monitor, errors)
        self._cleanup.callback(self._stream.stop)
        self._await_clients()

    def cpu_s(self) -> float:
        return sum(own_cpu_s(member.pid) for member in family(self._monitor.pid))

    def delay_s(self, process: User) -> float:
        began = time.monotonic()
        self.open_gpu(process)
        self._await_clients()
        return time.monotonic() - began

    def _await_clients(self) -> None:
        self._stream.until(lambda frame: len(frame["processes"]) == self._clients)


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="too short to cover a full listing")
    parser.add_argument("--processes", type=int, default=2000, help="how many are unrelated")
    options, _ = parser.parse_known_args()
    counts, duration_s = (0, options.processes), QUICK_S if options.quick else DURATION_S
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        scenes = [Scene(folder / str(i), count, cleanup) for i, count in enumerate(counts)]
        for scene in scenes:
            scene.watch()
        time.sleep(SETTLE_S)
        before = [scene.cpu_s() for scene in scenes]
        time.sleep(duration_s)
        costs = [(s.cpu_s() - b) * 1000 / duration_s for s, b in zip(scenes, before, strict=True)]
        delays = [(s.delay_s(s.old), s.delay_s(s.start_process("new"))) for s in scenes]

    print_table(
        f"`ergtop --json --follow` on one made-up AMD card, a frame a second for {duration_s} s",
        ["Unrelated processes", "CPU a second", "An old process shows after", "A new one after"],
        [
            [str(count), f"{cost:.2f} ms", f"{old_s:.1f} s", f"{new_s:.1f} s"]
            for count, cost, (old_s, new_s) in zip(counts, costs, delays, strict=True)
        ],
    )
    ratio, longest_s = costs[1] / costs[0], max(max(pair) for pair in delays)
    print(f"\nCost: {ratio:.2f} times; at most {MOST_RATIO}: {verdict(ratio <= MOST_RATIO)}")
    print(f"Delay: {longest_s:.1f} s; at most {MOST_DELAY_S}: {verdict(longest_s <= MOST_DELAY_S)}")


if __name__ == "__main__":
    main()
