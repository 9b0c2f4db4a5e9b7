"""pynvml or nvitop, running on a stand-in machine and answering Python expressions."""

import json
import select
import subprocess
import sys
from pathlib import Path

from harness.program import PATIENCE_S, scrubbed_environment
from harness.scenario import Error

PYNVML = "from pynvml import *"
STARTED = f"{PYNVML}; nvmlInit(); gpu = nvmlDeviceGetHandleByIndex"


class Peer:
    """A process of its own, because a process can load only one driver."""

    def __init__(self, machine, setup=STARTED, env=None):
        self.process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("peer_main.py")],
            env=env or scrubbed_environment() | machine.env(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.run(setup)

    def run(self, statements):
        outcome = self(f"exec({statements!r}, globals())")
        assert outcome is None, f"{statements}: {outcome}"

    def __call__(self, expression):
        """Structures come as dicts, nvitop's NA as None, and a failed NVML call as an Error."""
        self.ask(expression)
        return self.answer()

    def ask(self, expression):
        self.process.stdin.write(json.dumps(expression).encode() + b"\n")
        self.process.stdin.flush()

    def has_answered(self, within_s=0):
        return bool(select.select([self.process.stdout], [], [], within_s)[0])

    def answer(self):
        assert self.has_answered(PATIENCE_S), "the peer does not answer"
        line = self.process.stdout.readline()
        assert line, f"the peer ended with status {self.process.wait()}"
        reply = json.loads(line)
        return Error(reply["error"]) if "error" in reply else reply["value"]

    def close(self):
        with self.process:
            self.process.kill()
