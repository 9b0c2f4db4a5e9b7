"""A monitor on a clock that the test moves: the other end of tests/stepper/stepper.c."""

import functools
import json
import select
import subprocess

from harness.program import BUILD, PATIENCE_S
from harness.scenario import line
from harness.standin import Machine

# As in still_clock.h: the one wait that ends by itself.
SAMPLE_S = 0.123


class SettledMachine(Machine):
    """Its GPUs are written out once, so that their counters are the same in every run."""

    _written = None

    def __post_init__(self):
        super().__post_init__()
        self._functions = functools.cache(self._functions)

    def forget_xids(self):
        self._xids.clear()

    def _lines(self, now_us):
        if self._written is None:
            self._written = "".join(super()._lines(now_us))
        yield self._written
        yield from (line("xid", xid) for xid in self._xids)
        yield from (line("fault", fault.settings()) for fault in self._faults)


class Stepper:
    def __init__(self, env, *options):
        argv = [BUILD / "tests/stepper/stepper", "on-demand", f"sample={SAMPLE_S}", *options]
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._process = subprocess.Popen(argv, env=env, **pipes)

    def frame(self, at_s):
        """By GPU: the whole frame if it is the first for that time, else how it differs."""
        return {int(gpu): values for gpu, values in self._ask(f"frame {at_s * 1000:.0f}").items()}

    def step_wall_clock(self, seconds):
        self._ask(f"step {seconds}")

    def end_run(self):
        self._ask("close")

    def close(self):
        with self._process:
            try:
                self._process.communicate(timeout=PATIENCE_S)
            finally:
                self._process.kill()

    def _ask(self, command):
        self._process.stdin.write(f"{command}\n".encode())
        self._process.stdin.flush()
        assert select.select([self._process.stdout], [], [], PATIENCE_S)[0], "no frame came"
        answer = self._process.stdout.readline()
        assert answer, f"the stepper ended with status {self._process.wait()}"
        return json.loads(answer)
