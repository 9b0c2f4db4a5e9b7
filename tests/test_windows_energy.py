"""CPU energy in ergtop.exe under Wine: on its own, and as the child of a Linux build in WSL."""

import contextlib
import socket

import pytest
from harness import cards
from harness.cpus import as_wsl, cpu_findings, cpu_notices, draws
from harness.frames import why
from harness.meters import INTEL, PcmServer, add_counters, add_meters
from harness.program import Program, strict_json, wait_for
from harness.standin import Machine
from harness.wine import *  # noqa: F403

ACCESS_DENIED, NOT_READY = 5, 21


def test_a_meter_of_version_2(ergtop, machine):
    add_meters(machine, INTEL, {"RAPL_Package1_PKG": 80, "RAPL_Package1_DRAM": 0})
    stream = ergtop.follow()
    frame = draws(stream, (45, 3), (80, None))
    assert [(row["package"], row["source"]) for row in frame["cpus"]] == [(0, "emi"), (1, "emi")]
    assert why(frame["cpus"][1], "dram_power_w") == "unsupported" and not cpu_notices(frame)
    assert not frame["cpus"][0]["whole_host"]

    machine.simulate("meters_refuse", NOT_READY)
    frame = stream.until(lambda frame: frame["cpus"][0]["missing"].get("power_w") == "failed")
    assert "energy meter fails" in cpu_notices(frame)
    machine.simulate("meters_refuse")
    draws(stream, (45, 3), (80, None))


def test_meters_of_version_1_with_a_repeated_die_and_packages_beyond_64_cpus(ergtop, machine):
    names = ("Package0_Core0_CORE", "Package0_PKG", "Package0_PKG", "Package1_PKG")
    devices = ({f"RAPL_{n}": w} for n, w in zip(names, (9, 68, 68, 91), strict=True))
    add_meters(machine, *devices, version=1)
    draws(ergtop.follow(), (68, None), (91, None))

    machine.simulate("package", (0, -1, 1, 2**32 - 1), (1, -(2**32), 2, -1))
    for number, package in ((31, 0), (32, 1)):
        machine.simulate("runs_on", (1, number))
        found = cpu_findings(ergtop)
        assert found["here"] == f"ok: This ran on package {package}"
    assert found["apart"].endswith(": rapl_package0_core0_core, rapl_package0_pkg")


def test_a_meter_that_moves_in_steps(ergtop, machine):
    add_meters(machine, INTEL, step_ms=350)
    stream = ergtop.follow()
    draws(stream, (45, 3))
    assert all(stream.next()["cpus"][0]["power_w"] != 0 for _ in range(5))


def test_the_performance_counters_where_the_meters_are_denied(ergtop, machine):
    add_meters(machine, INTEL)
    machine.simulate("meters_refuse", ACCESS_DENIED)
    frame = ergtop.follow().until(lambda frame: "denied: " in cpu_notices(frame))
    assert frame["cpus"] == [] and "administrator" in cpu_notices(frame)

    add_counters(machine, {name.lower(): watts for name, watts in INTEL.items()} | {"_Total": 81})
    assert draws(ergtop.follow(), (45, 3))["cpus"][0]["source"] == "pdh"


def test_without_a_meter_the_cure_is_named(ergtop):
    frame = ergtop.follow().until(lambda frame: "unsupported: " in cpu_notices(frame))
    assert frame["cpus"] == [] and "--pcm" in cpu_notices(frame)


def test_pcm_sensor_server(ergtop):
    with PcmServer((120, 14), (95, 0)) as server:
        stream = ergtop.follow("--pcm", server.address)
        assert draws(stream, (120, 14), (95, None))["cpus"][0]["source"] == "pcm"
        server.status = 302
        stream.until(lambda frame: "HTTP status 302" in cpu_notices(frame))
        frame = stream.until(lambda frame: frame["cpus"][0]["power_w"] is None)
        assert why(frame["cpus"][0], "power_w") == "failed"
        stream.stop()
        assert set(server.paths) == {"/persecond"}


def test_a_pcm_sensor_server_that_never_answers_holds_up_nothing(ergtop):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        frame = ergtop.frame(env={"ERGTOP_PCM": f"127.0.0.1:{mute.getsockname()[1]}"})
    assert frame["cpus"] == [] and "answer" in cpu_notices(frame)


def test_select_asks_no_pcm_sensor_server(ergtop, machine):
    machine.add(cards.h100(util_percent=90))
    with PcmServer((120, 14)) as server:
        ergtop.run("select", "-G", 1, "--wait", 1, env={"ERGTOP_PCM": server.address}, status=4)
        assert server.paths == []


@pytest.fixture
def in_wsl(ergtop, standin, tmp_path):
    """Returns the Linux program, once the Windows machine has been set up."""
    with contextlib.ExitStack() as cleanup:

        def start():
            windows = {k: v for k, v in ergtop.env().items() if k.startswith("WIN")}
            settings = " ".join(f"{name}='{value}'" for name, value in windows.items())
            (tmp_path / "ergtop.exe").write_text(f'#!/bin/sh\n{settings} exec {ergtop.path} "$@"\n')
            (tmp_path / "ergtop.exe").chmod(0o755)
            (tmp_path / "machine").mkdir()
            linux = Program(Machine(tmp_path / "machine", standin), tmp_path / "linux")
            as_wsl(linux, tmp_path)
            return cleanup.enter_context(contextlib.closing(linux))

        yield start


def test_wsl_reads_the_meters_of_windows(machine, in_wsl):
    add_meters(machine, INTEL)
    linux = in_wsl()
    stream = linux.follow()
    [row] = draws(stream, (45, 3))["cpus"]
    assert (row["source"], row["whole_host"]) == ("emi", True)

    machine.simulate("meters_refuse", NOT_READY)
    stream.until(lambda frame: "energy meter fails" in cpu_notices(frame))
    machine.simulate("meters_refuse")
    found = cpu_findings(linux)
    assert "whole Windows host" in found["counters"] and "rapl_package0_pp0" in found["apart"]
    assert found["here"] == "ok: This ran on package 0"


def test_a_single_frame_has_watts_too(ergtop, machine, in_wsl):
    add_meters(machine, INTEL)
    for program in (ergtop, in_wsl()):
        wait_for(
            lambda p=program: (
                [row["power_w"] for row in p.frame()["cpus"]] == [pytest.approx(45, rel=0.1)]
            )
        )


def test_wsl_passes_the_address_of_pcm_on(in_wsl):
    with PcmServer((120, 14)) as server:
        stream = in_wsl().follow("--pcm", server.address)
        [row] = draws(stream, (120, 14))["cpus"]
        stream.stop()
    assert (row["source"], row["whole_host"]) == ("pcm", True)


def test_a_window_in_wsl_has_the_energy_of_its_own_time(machine, in_wsl):
    add_meters(machine, INTEL)
    linux = in_wsl()

    def measure():
        """A busy machine can start the child too late for the meter."""
        report = strict_json(linux.run("run", "--json", "--", "sleep", 0.3).stderr)
        return report["cpus"] and report

    report = wait_for(measure)
    [row] = report["cpus"]
    assert row["energy_j"] == pytest.approx(45 * report["elapsed_s"], rel=0.1)
    assert row["dram_energy_j"] == pytest.approx(row["energy_j"] * 3 / 45, rel=0.01)
