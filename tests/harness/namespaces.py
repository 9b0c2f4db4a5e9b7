"""Real PID namespaces, nested as containers and WSL nest them, with processes at chosen PIDs."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

AGENT = Path(__file__).with_name("namespace_agent.py")

# Takes away root's powers, so that other processes of root are as closed as another user's.
POWERLESS = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def needs(is_there, what):
    """Skips a test that this machine cannot run. In CI, that is a failure."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")


def _works(*argv):
    return bool(shutil.which(argv[0])) and not subprocess.run(argv, capture_output=True).returncode


class Namespace:
    """It has its own /proc and /dev. `outer_proc` is where it sees the /proc around it."""

    def __init__(self, folder, occupant, outer=None):
        self._folder, self._occupant, self._inner = folder, occupant, []
        self.outer_proc = folder / "proc"
        if outer:
            self._top_proc, self.has_one_user = outer._top_proc, outer.has_one_user
            prefix = [*outer.prefix, "unshare"]
        else:
            probe = ("-pmf", "--mount-proc", "true")
            self._top_proc, self.has_one_user = self.outer_proc, not _works("unshare", *probe)
            needs(
                not self.has_one_user or _works("unshare", "-Ur", *probe),
                "PID and mount namespaces",
            )
            prefix = ["unshare", "-Ur"] if self.has_one_user else ["unshare"]
        self._agent = subprocess.Popen(
            [*prefix, "-pmf", sys.executable, "-IS", AGENT, folder, self._top_proc],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        entering = ["-U", "--preserve-credentials"] if self.has_one_user else []
        self.prefix = ["nsenter", "-t", str(self._ask("top_pid")), *entering, "-p", "-m"]

    def nest(self):
        self._inner.append(Namespace(self._folder / f"in{len(self._inner)}", self._occupant, self))
        return self._inner[-1]

    def start(self, pid, *argv, name=None, holding=(), spins=False, uid=0):
        """A process with this PID here, and these files open. Returns its PID one level out."""
        program = self._folder / (name or argv[0])
        if not program.exists():
            shutil.copy(self._occupant, program)
        return self._ask("start", pid, str(program), argv, holding, spins, uid)

    def end(self, pid):
        self._ask("end", pid)

    def create(self, path):
        """An empty file, which may stand for a device."""
        self._ask("create", path)

    def bind(self, source, target):
        self._ask("bind", str(source), str(target))

    def hide_pids(self, level):
        # The members of a group are exempt, and by default that is root's.
        self._ask("mount_proc", f"hidepid={level}" + ("" if self.has_one_user else ",gid=54321"))

    def close(self):
        for inner in self._inner:
            inner.close()
        # Every process in a namespace ends with its first.
        self._agent.communicate()

    def _ask(self, *request):
        print(json.dumps(request), file=self._agent.stdin, flush=True)
        return json.loads(self._agent.stdout.readline())
