"""The energy meter in the shared library, on the stand-in driver."""

import os
import re
import subprocess
import sys

import psutil
import pytest
from harness import cards
from harness.namespaces import needs
from harness.powercap import Powercap
from harness.program import BUILD, ROOT, wait_for
from harness.python import LIBRARY
from harness.standin import Error
from harness.traces import Trace
from test_check_gpu import smi_on
from test_cpu_energy import wait_until_read
from test_gpu_states import set_power

SETUP = """
import os, time
from ergtop import Error, Meter, _meter, _native

def attempt(**options):
    try:
        return Meter(**options)
    except Error as error:
        return str(error)

def complaint(option):
    why = _native.new_why()
    return _meter._open(_native.text_array([option]), why, len(why)) or why.value.decode()

def begin():
    return meter.window().begin()

def finish(window):
    return window.end().result().to_dict()

def measure(seconds=0.01):
    times = [time.monotonic_ns()]
    window = begin()
    times.append(time.monotonic_ns())
    time.sleep(seconds)
    times.append(time.monotonic_ns())
    window.end()
    times.append(time.monotonic_ns())
    return finish(window) | dict(times=times)
"""


class Client:
    """A Python process with at most one meter."""

    def __init__(self, peer, sysfs):
        self.ask, self.run, self.pid, self.sysfs = peer, peer.run, peer.process.pid, sysfs
        self.run("meter = None")

    def attempt(self, visible=None, **options):
        """Returns why the meter did not open, or None."""
        self.run("os.environ.pop('CUDA_VISIBLE_DEVICES', None)")
        if visible is not None:
            self.run(f"os.environ['CUDA_VISIBLE_DEVICES'] = {visible!r}")
        options["sysfs"] = str(self.sysfs)
        self.run(f"meter and meter.close(); made = attempt(**{options!r})")
        self.run("meter = None if isinstance(made, str) else made")
        return self.ask("None if meter else made")

    def open(self, **options):
        assert self.attempt(**options) is None
        return self

    def estimate(self):
        return self.ask("begin().estimate()")


@pytest.fixture
def client(python, tmp_path):
    (tmp_path / "sys").mkdir()
    return Client(python.session(SETUP), tmp_path / "sys")


@pytest.fixture
def three(machine):
    return [machine.add(cards.h100(power_mw=watts * 1000)) for watts in (100, 200, 400)]


def column(result, key, table="gpus"):
    return [row[key] for row in result[table]]


def reasons(result, table="gpus"):
    return [row["missing"].get("energy_j") for row in result[table]]


def assert_steady(result, row, watts):
    assert abs(row["energy_j"] - watts * result["elapsed_s"]) <= row["uncertainty_j"]


def test_a_window_right_after_opening(client, three, machine):
    result = client.open().ask("measure(0.03)")
    for row, watts in zip([*result["gpus"], result], (100, 200, 400, 700), strict=True):
        assert_steady(result, row, watts)
        assert row["method"] == "counter"
    assert column(result, "uuid") == [gpu.uuid for gpu in three]
    assert (result["includes"], result["partial"], result["final"]) == (
        ["gpu0", "gpu1", "gpu2"],
        0,
        1,
    )
    assert not result["simulated"]
    assert machine.calls("GetUtilizationRates") == 0

    def is_sharp():
        later = client.ask("measure(0.25)")
        return later["uncertainty_j"] < later["energy_j"] * 0.03 and later

    sharp = wait_for(is_sharp)
    assert sharp["mean_power_w"] == pytest.approx(700, rel=0.03)
    assert sharp["gpus"][0]["period_s"] == pytest.approx(0.1, rel=0.03)


def test_the_counter_follows_a_trace_and_the_peak_is_seen(client, machine, tmp_path):
    trace = Trace(tmp_path / "trace", [100] * 370 + [500] * 370)
    machine.add(cards.h100(power_trace=trace.path))
    machine.add(cards.h100(power_trace=trace.path, energy_mj=None))
    client.open()

    def saw_the_peak():
        result = client.ask("measure(0.74)")
        earliest, begun, ending, latest = result["times"]
        row = result["gpus"][0]
        slack_j = row["uncertainty_j"] + 10  # which a jump just before an edge can exceed
        assert trace.joules(begun, ending) <= row["energy_j"] + slack_j
        assert trace.joules(earliest, latest) >= row["energy_j"] - slack_j
        peaks_w, means_w = column(result, "peak_power_w"), column(result, "mean_power_w")
        assert max(peaks_w) < 510
        return min(peaks_w) > 475 and all(270 < watts < 330 for watts in means_w)

    wait_for(saw_the_peak)


def test_without_a_counter_flat_power_is_integrated(client, machine):
    machine.add(cards.h100(energy_mj=None, power_mw=90_000, instant_power_mw=250_000))
    machine.add(cards.h100(energy_mj=None, power_mw=90_000, instant_power_mw=Error.NOT_SUPPORTED))
    machine.add(cards.h100(energy_mj=None, power_mw=None))
    machine.add(cards.h100(energy_step_us=10**15, power_mw=150_000))  # it stands still
    result = client.open().ask("measure()")
    assert column(result, "mean_power_w") == pytest.approx([250, 90, None, 150])
    assert column(result, "method") == ["integrated", "integrated", None, "integrated"]
    assert reasons(result)[2] == "unsupported"
    assert (result["method"], result["excludes"], result["partial"]) == ("integrated", ["gpu2"], 1)


def test_a_reset_counter_is_bridged(client, three):
    client.open(gpus=[0]).run("measure(); window = begin()")
    three[0].energy_mj = 5
    client.run("measure()")
    result = client.ask("finish(window)")
    assert result["method"] == "integrated"
    assert_steady(result, result, 100)


def test_a_gpu_lost_before_or_inside_a_window(client, three, machine):
    machine.lose(three[0])
    client.open().run("measure(); window = begin()")
    machine.lose(three[2])
    client.run("measure()")
    result = client.ask("finish(window)")
    assert reasons(result) == ["lost", None, "lost"]
    assert column(result, "energy_j") == [None, result["energy_j"], None]
    assert_steady(result, result, 200)
    assert (result["includes"], result["excludes"], result["partial"]) == (
        ["gpu1"],
        ["gpu0", "gpu2"],
        1,
    )

    machine.lose(three[1])
    result = client.ask("measure()")
    assert (result["energy_j"], result["missing"]["energy_j"]) == (None, "lost")
    machine.heal()
    wait_for(lambda: not client.ask("measure()")["partial"])


def test_a_gpu_that_hangs_from_the_start_joins_when_it_answers(client, three, machine):
    machine.hang(gpu=three[1])
    result = client.open().ask("measure()")
    assert reasons(result) == [None, "stalled", None]
    assert_steady(result, result, 500)
    client.run("window = begin()")
    machine.heal()
    wait_for(lambda: not client.ask("measure()")["partial"])
    assert reasons(client.ask("finish(window)")) == [None, "stalled", None]


def test_windows_and_estimates_need_no_driver(client, three, machine):
    client.open().run("measure()")
    machine.hang()
    result = client.ask("begin().end().estimate()")
    assert result["method"] == "extrapolated"
    assert not result["final"]
    assert_steady(result, result, 700)


def test_a_sleeping_gpu_is_left_asleep(client, three, machine):
    for gpu, status in zip(three, ["active", "suspended", "active"], strict=True):
        set_power(client.sysfs, gpu, status)
    assert reasons(client.open().ask("measure()")) == [None, "asleep", None]
    assert machine.calls(gpu=three[1]) == 0
    set_power(client.sysfs, three[1], "active")
    wait_for(lambda: not client.ask("measure()")["partial"])


def test_a_driver_that_will_not_start_is_an_error_with_its_cause(client, three, machine):
    machine.fail(Error.LIB_RM_VERSION_MISMATCH, "nvmlInit")
    assert "does not match the running kernel module" in client.attempt()
    calls = machine.calls()
    result = client.open(gpus=[]).ask("measure()")
    assert (result["energy_j"], result["missing"]["energy_j"]) == (None, "unsupported")
    assert "no RAPL" in result["notices"][0]["message"]
    assert machine.calls() == calls


def test_indices_are_those_of_cuda(client, three):
    def chosen(**options):
        result = client.open(**options).estimate()
        client.run("meter.close()")
        return list(zip(column(result, "cuda_index"), column(result, "index"), strict=True))

    assert chosen(visible="2,0") == [(0, 2), (1, 0)]
    assert chosen(gpus=[1], visible=f"{three[2].uuid},{three[1].uuid[:12]}") == [(1, 1)]
    assert chosen(numbering="frame", visible="2") == [(None, 0), (None, 1), (0, 2)]
    assert chosen(numbering="frame", gpus=[2, 1], visible="") == [(None, 2), (None, 1)]
    assert chosen(visible="1,7,0") == [(0, 1)]

    result = client.open(visible=three[2].uuid).ask("measure()")
    assert_steady(result, result, 400)
    result = client.open(cpus=[], visible="").estimate()
    assert (result["gpus"], result["energy_j"]) == ([], None)
    assert column(result, "message", "notices") == ["CUDA_VISIBLE_DEVICES leaves no GPU visible."]
    assert client.attempt(gpus=[1], visible="2") == (
        "there is no GPU 1: CUDA sees 1, as CUDA_VISIBLE_DEVICES is '2'"
    )


def test_a_name_that_may_be_a_lost_gpus_is_not_passed_over(client, three, machine):
    machine.lose(three[0])
    visible = f"{three[0].uuid},{three[2].uuid}"
    assert "indices are unknown" in client.attempt(gpus=[0], visible=visible)
    result = client.open(visible=visible).ask("measure()")
    assert (result["includes"], result["excludes"]) == (["gpu2"], ["gpu0"])


def test_mig_devices_share_their_cards_energy(client, machine):
    machine.add(cards.h100())
    card = machine.add(cards.h100_mig(power_mw=300_000))
    visible = ",".join(instance.uuid for instance in card.instances[:2])
    result = client.open(visible=visible).ask("measure()")
    assert column(result, "uuid") == [card.uuid] * len(result["gpus"])
    assert column(result, "whole_card") == [1, 1]
    assert_steady(result, result, 300)


def test_cpu_packages(client, three):
    rapl = Powercap(client.sysfs)
    zones = [rapl.zone("0", "package-0"), rapl.zone("0:0", "dram"), rapl.zone("1", "package-1")]
    with rapl.running():
        for zone, watts in zip(zones, (120, 15, 60), strict=True):
            zone.watts = watts
        client.open(gpus=[1])

        def is_right():
            result = client.ask("measure(0.2)")
            watts = column(result, "mean_power_w", "cpus") + column(result, "mean_power_w", "dram")
            return watts[:3] == pytest.approx([120, 60, 15], rel=0.2) and result

        result = wait_for(is_right)
        assert not result["partial"]
        assert result["includes"] == ["gpu1", "cpu0", "dram0", "cpu1"]
        assert reasons(result, "dram") == [None, "unsupported"]
        assert column(client.open(cpus=[1]).estimate(), "package", "cpus") == [1]
    assert client.attempt(cpus=[5]).startswith("cannot read the energy of CPU package 5")


def test_a_window_holds_several_wraps_of_a_cpus_counter(client):
    zone = Powercap(client.sysfs).zone("0", "package-0", range_uj=10 * 10**6)
    os.utime(zone.file, (0, 0))
    needs(zone.file.read_text() and zone.file.stat().st_atime > 0, "access times on files")
    client.open(gpus=[])

    def spend(joules):
        zone.add(joules)
        for _ in range(2):  # so that the first reading has been taken in
            wait_until_read(zone)

    def is_whole():
        spend(0.001)
        client.run("window = begin()")
        for joules in (0.001, 7, 7, 7, 7, 0.001):
            spend(joules)
        client.run("window.end()")
        spend(0.001)
        return client.ask("window.result().energy_j") == pytest.approx(28, abs=0.1)

    wait_for(is_whole)  # a pause of the machine can put a step outside the window


def test_wrong_options_are_explained(client):
    for option, words in {
        "gpu=0": "'gpu' is not an option; the nearest is 'gpus'",
        "gpus": "'gpus' needs a value",
        "gpus=0,0": "each once, not '0,0'",
        "gpus=1,": "not '1,'",
        "cpus=-1": "not '-1'",
        "gpus=99999999999999999999": "below 256",
        "numbering=\x1b": "takes cuda or frame, not '\\x1b'",
        "demo=1": "'demo' takes no value",
        "sysfs=/nonexistent": "a folder that can be read",
    }.items():
        assert words in client.ask(f"complaint({option!r})")


def test_no_process_is_spawned_and_a_forked_child_opens_its_own(client, three):
    client.open(gpus=[0]).run("measure()")
    assert psutil.Process(client.pid).children() == []
    client.run("""
if (pid := os.fork()) == 0:
    refused = _meter._begin(meter._handle._pointer, _meter.c_void_p()) == _native.FAILED
    os._exit(0 if refused and measure()["energy_j"] > 0 else 1)
""")
    assert client.ask("os.waitpid(pid, 0)[1]") == 0
    assert client.ask("measure()")["method"] == "counter"


def test_the_example(ergtop, three):
    output = subprocess.check_output([BUILD / "examples/joules", "gpus=1"], env=ergtop.env())
    ergtop.check_sanitizers("")
    labels = re.findall(rb"^(\w+(?: \d)?) +[\d.]+ J \+- [\d.]+ +[\d.]+ W  counter$", output, re.M)
    assert labels == [b"step"] * 5 + [b"loop", b"gpus 1"]


def test_the_example_marks_a_partial_total(ergtop, three, machine):
    machine.lose(three[1])
    output = subprocess.check_output([BUILD / "examples/joules"], env=ergtop.env(), text=True)
    assert re.findall(r"^(\w+) .* PARTIAL$", output, re.M) == ["step"] * 5 + ["loop"]


def test_the_check_for_real_gpus(python, ergtop, machine, tmp_path):
    machine.add(cards.h100())
    machine.add(cards.h100(energy_mj=None))
    (tmp_path / "smi").write_text(f"#!/bin/sh\n{smi_on(machine)}\n")
    (tmp_path / "smi").chmod(0o755)
    options = ["--ergtop", ergtop.path, "--nvidia-smi", tmp_path / "smi", "--library", LIBRARY]
    report = subprocess.check_output(
        [sys.executable, "-S", ROOT / "scripts/check_gpu.py", *options, "--meter-s=0.5"],
        env=python.env({"PYTHONPATH": None, "ERGTOP_LIBRARY": None}),
        text=True,
    )
    assert re.search(r"^\| 0 \| agrees \| [\d.]+ ± [\d.]+ \| [\d.]+ \| counter \|", report, re.M)
    assert "| 1 | no counter (NVML error 3) |" in report
