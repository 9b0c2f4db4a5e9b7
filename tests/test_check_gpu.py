"""scripts/check_gpu.py, with a fake nvidia-smi and with recordings of the real one."""

import json
import re
import shlex
import subprocess
import sys

import pytest
from harness import cards, fake_smi
from harness.captures import Capture
from harness.program import ROOT
from harness.standin import GIB, MIB, Error, Machine


@pytest.fixture
def check(ergtop, tmp_path):
    """Runs the check. `smi` is the shell script that stands as nvidia-smi."""

    def run(smi, status):
        if smi is not None:
            (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{smi}\n")
            (tmp_path / "nvidia-smi").chmod(0o755)
        result = subprocess.run(
            # -S: without site-packages, as it may use only the standard library.
            [
                sys.executable,
                "-S",
                ROOT / "scripts/check_gpu.py",
                "--ergtop",
                ergtop.path,
                "--meter-s=0",
            ],
            env=ergtop.env({"PATH": tmp_path}),
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result.stderr if status == 2 else result.stdout

    return run


def smi_on(machine):
    exports = "".join(
        f"export {key}={shlex.quote(value)}\n" for key, value in machine.env().items()
    )
    return f'{exports}exec {shlex.join([sys.executable, fake_smi.__file__])} "$@"'


def fields(report, verdict):
    return set(re.findall(rf"^\| `?([\w. ]+)`? \| \**{verdict}\** \|", report, re.MULTILINE))


def test_agreement(machine, children, check):
    machine.add(cards.distinct()).add_process(children.sleeping(), type="C+G", memory_bytes=GIB)
    machine.add(cards.h100_mig(loaded=True)).instances[0].add_process(children.sleeping())
    machine.add(cards.rtx_2080_super_wddm(memory_total_bytes=None)).add_process(children.sleeping())
    report = check(smi_on(machine), status=0)

    assert "1 x NVIDIA Distinct 24GB, 1 x NVIDIA H100 80GB HBM3" in report
    assert f"Driver {machine.driver_version}" in report
    assert re.search(r"first frame took \d+ ms. Later ones took \d+\.\d ms of CPU", report)
    assert (
        "| `gpus.memory_used_bytes` | agrees | GPU 0 and 1 more | 9001 MiB | 9001 MiB |" in report
    )
    assert {"instances.sm_count", "processes.gpu_memory_bytes"} <= fields(report, "agrees")
    assert {"gpus.fan_percent", "processes.gpu_memory_bytes"} <= fields(report, "unsupported")
    assert "gpus.memory_total_bytes" in fields(report, "the host's memory")
    assert "gpus.pcie_width" in fields(report, "not on PCIe")
    assert not fields(report, "not in nvidia-smi")
    assert machine.gpus[0].uuid not in report
    assert machine.gpus[0].serial not in report


def test_disagreement(machine, children, standin, tmp_path, check):
    """nvidia-smi sees another machine than ergtop does."""
    ours = machine.add(cards.distinct(fan_percent=None))
    other = Machine(tmp_path / "other", standin)
    theirs = other.add(
        cards.distinct(
            memory_used_bytes=ours.memory_used_bytes + 311 * MIB,
            temperature_c=ours.temperature_c + 1,  # within what a moving figure may stray
            power_mw=ours.power_mw * 2,
            ecc_corrected=None,
            compute_mode=0,
        )
    )
    seen_by_both, only_ours, only_theirs = (children.sleeping() for _ in range(3))
    ours.add_process(seen_by_both, memory_bytes=GIB)
    theirs.add_process(seen_by_both, memory_bytes=2 * GIB)
    ours.add_process(only_ours)
    theirs.add_process(only_theirs)
    report = check(smi_on(other), status=1)

    assert fields(report, "differs") == {
        *("gpus.memory_used_bytes", "gpus.memory_free_bytes", "gpus.power_w", "gpus.compute_mode"),
        *("gpus.fan_percent", "gpus.ecc_corrected_errors"),
        *("processes.gpu_memory_bytes", "processes listed"),
    }
    assert re.search(r"processes listed \| \*\*differs\*\* \| GPU 0 PID \d+ and 1 more", report)
    assert "| `gpus.fan_percent` | **differs** | GPU 0 | (unsupported) | 55 |" in report


def test_a_figure_that_strays_once_is_read_again(machine, standin, tmp_path, check):
    machine.add(cards.distinct(power_mw=400_000))
    earlier = Machine(tmp_path / "earlier", standin)
    earlier.add(cards.distinct(power_mw=100_000))
    counter = shlex.quote(str(tmp_path / "readings"))
    # The first round's two readings miss the figure.
    smi = f"""
        read -r readings < {counter}
        [ "$1" = -q ] && echo "x$readings" > {counter}
        if [ ${{#readings}} -lt 2 ]; then {smi_on(earlier)}; fi
        {smi_on(machine)}"""
    (tmp_path / "readings").write_text("\n")
    assert "gpus.power_w" in fields(check(smi, status=0), "agrees")
    assert (tmp_path / "readings").read_text() == "xxx\n"


REPLAY = """
import json, sys
report, fields = json.load(open(sys.argv[1]))
names = sys.argv[2].removeprefix("--query-gpu=").split(",")
if names == ["-q"]:
    print(report)
elif unknown := [name for name in names if name not in fields]:
    sys.exit(f'Field "{unknown[0]}" is not a valid field to query.')
else:
    print(", ".join(fields[name] for name in names))
"""


@pytest.mark.parametrize("card", cards.REAL)
def test_the_real_output_is_understood(machine, outside_data, tmp_path, check, card):
    capture = Capture(outside_data("nvidia-smi"), card, loaded=True)
    gpu = capture.install(machine, card(loaded=True))
    (tmp_path / "capture").write_text(json.dumps([capture.report, capture.fields]))
    replay = shlex.join([sys.executable, "-S", "-c", REPLAY, str(tmp_path / "capture")])
    report = check(f'exec {replay} "$@"', status=0)

    assert not fields(report, "not in nvidia-smi")
    assert {"gpus.cuda_version", "gpus.bar1_used_bytes", "processes.type"} <= fields(
        report, "agrees"
    )
    assert re.search(rf"processes listed \| agrees .* and {len(gpu.processes) - 1} more", report)
    assert ("instances.bar1_total_bytes" in fields(report, "agrees")) == bool(gpu.instances)


def test_nothing_to_compare(machine, check):
    assert "nvidia-smi was not found" in check(None, status=2)
    assert "No devices were found" in check(smi_on(machine), status=2)
    machine.fail(Error.DRIVER_NOT_LOADED, "Init")
    assert "Driver Not Loaded" in check(smi_on(machine), status=2)
