"""The real Zeus, which `make peers` installs. The folder `absent` stands in for three libraries."""

import os

import pytest

from harness.program import ROOT

PEERS = ROOT / "build/peers"


def zeus_path():
    """The PYTHONPATH under which `import zeus` works. Three of its modules ask services on the
    internet, and no test may import them: monitor.carbon, monitor.price and utils.lat_lon."""
    if not (PEERS / "zeus").is_dir():
        pytest.fail(f"Zeus is not in {PEERS}: run `make peers`")
    return os.pathsep.join([str(PEERS), str(ROOT / "tests/harness/absent")])
