"""What `make release` left in dist/, and virtual environments to install it in."""

import functools
import subprocess
import sys
import venv

import pytest

from harness.program import ROOT, scrubbed_environment, strict_json

DIST = ROOT / "dist"
BUILD_PATIENCE_S = 1200

WINDOW = """
import json, time, ergtop
with ergtop.Meter(gpus=[0]) as meter, meter.window("step") as step:
    time.sleep(0.5)
figures = step.gpu_energy_j[0], step.uncertainty_j, step.elapsed_s
print(json.dumps([ergtop.__file__, *figures]))
"""


def run(*argv, env=None, **options):
    """Through pipes, without which Python does not start under Wine."""
    result = subprocess.run(
        argv,
        env=env or scrubbed_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=BUILD_PATIENCE_S,
        **options,
    )
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


@functools.cache
def version():
    return run(ROOT / "build/ergtop", "--version").split()[1]


def released(ending):
    found = list(DIST.glob(f"ergtop-{version()}{ending}"))
    if len(found) != 1:
        pytest.fail(f"dist/ should have one ergtop-{version()}{ending}: run `make release`")
    return found[0]


def unpacked(platform, folder):
    run("tar", "-xf", released(f"-{platform}.tar.gz"), "-C", folder)
    return folder / f"ergtop-{version()}-{platform}"


def fresh_environment(folder, *install, env=None):
    """Returns its bin folder. pip may take the build backend, and nothing else, from a folder."""
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "install"]
    offline = ["--no-index", "--no-cache-dir", "--find-links", ROOT / "build/dist-tools/wheels"]
    run(*pip, *offline, *install, cwd=folder, env=scrubbed_environment() | (env or {}))
    return folder / "bin"


def check_window(output, watts):
    """Of WINDOW's output. Returns the path of the package that ran."""
    package, energy_j, uncertainty_j, elapsed_s = strict_json(output)
    assert energy_j == pytest.approx(watts * elapsed_s, abs=uncertainty_j + 0.1 * energy_j)
    assert energy_j > 0
    return package
