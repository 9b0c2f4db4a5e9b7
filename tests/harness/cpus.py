"""What the tests of CPU energy share, on either system."""

import os
import subprocess

import pytest

from harness.namespaces import needs
from harness.program import strict_json

SOURCES = ("rapl", "perf", "emi", "pdh", "pcm", "windows")


def cpu_notices(frame):
    notices = (each for each in frame["notices"] if each["source"] in SOURCES)
    return "\n".join(f"{each['status']}: {each['message']}" for each in notices)


def cpu_findings(ergtop, *flags):
    """The doctor's last finding of each kind."""
    found = strict_json(ergtop.run("doctor", "--json", *flags).stdout)["findings"]
    return {f["check"]: f"{f['level']}: {f['message']}" for f in found if f["source"] == "rapl"}


def draws(stream, *expected):
    """Waits for a frame with these pairs of watts: each package's, and its memory's."""
    wanted = [
        tuple(watts and pytest.approx(watts, rel=0.03) for watts in pair) for pair in expected
    ]
    return stream.until(
        lambda frame: [(row["power_w"], row["dram_power_w"]) for row in frame["cpus"]] == wanted
    )


def as_wsl(ergtop, folder):
    """Gives the program a kernel that calls itself WSL's, and `folder` at the head of its PATH."""
    (folder / "osrelease").write_text("5.15.167.4-microsoft-standard-WSL2\n")
    script = 'mount --bind "$0/osrelease" /proc/sys/kernel/osrelease && '
    script += 'PATH="$0:/usr/bin:/bin" exec "$@"'
    unshare = ["unshare", "-m" if os.geteuid() == 0 else "-Urm"]
    ergtop.prefix = [*unshare, "sh", "-c", script, str(folder)]
    probe = subprocess.run([*ergtop.prefix, "true"], capture_output=True)
    needs(probe.returncode == 0, "mount namespaces")
