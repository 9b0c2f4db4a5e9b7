"""The real Zeus, which `make peers` installs. The folder `absent` stands in for three libraries."""

import os
import re

import pytest

from harness.program import ROOT, wait_for

PEERS = ROOT / "build/peers"


def zeus_path():
    """The PYTHONPATH under which `import zeus` works. Three of its modules ask services on the
    internet, and no test may import them: monitor.carbon, monitor.price and utils.lat_lon."""
    if not (PEERS / "zeus").is_dir():
        pytest.fail(f"Zeus is not in {PEERS}: run `make peers`")
    return os.pathsep.join([str(PEERS), str(ROOT / "tests/harness/absent")])


EXAMPLE = ROOT / "examples/cpu_energy.py"


def assert_example_reads(python, package, watts, env=None):
    """Runs the shipped example, and again if a busy machine has made the counter lag."""

    def is_right():
        done = python.run(EXAMPLE, env=env, status=None)
        if re.search("(has not|does not) answer", done.stderr):  # WSL's ergtop.exe was late
            return False
        found = re.fullmatch(rf"CPU package {package}: (\S+) J in (\S+) s\n", done.stdout)
        assert found and done.returncode == 0, done
        return float(found[1]) == pytest.approx(watts * float(found[2]), rel=0.1)

    wait_for(is_right, "the package's joules")
