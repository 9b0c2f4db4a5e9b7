"""Printed frames: formats, streams, exit statuses, and readers that leave or lag."""

import array
import csv
import fcntl
import io
import os
import re
import signal
import subprocess
import termios

import pytest
from harness import cards
from harness.program import PATIENCE_S, strict_json, wait_for
from harness.standin import MIB, Error


def read_csv(text):
    assert text.endswith("\r\n") and text.count("\n") == text.count("\r\n")
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


@pytest.fixture
def trainer(machine, children):
    child = children.sleeping("python", "train.py", "--name", "a b")
    gpu = machine.add(cards.h100(loaded=True, memory_used_bytes=1000 * MIB))
    gpu.add_process(child, sm_percent=96, memory_bytes=900 * MIB)
    return child


@pytest.fixture
def start(ergtop):
    """Starts the program with both outputs in pipes, and ends it with the test."""
    started = []

    def start(*args):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
        started.append(subprocess.Popen([ergtop.path, *args], env=ergtop.env(), **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def test_the_three_formats_agree(ergtop, trainer):
    gpu, process = (ergtop.frame()[table][0] for table in ("gpus", "processes"))
    assert (gpu["power_w"], gpu["missing"]["fan_percent"]) == (631.95, "unsupported")
    assert process["command"] == "python train.py --name 'a b'"

    [row] = read_csv(ergtop.run("--csv").stdout)
    assert list(row) == ["time", *(key for key in gpu if key not in ("instances", "xids"))]
    assert (row["power_w"], row["fan_percent"], row["mig_mode"]) == ("631.95", "", "false")
    assert dict(item.split("=") for item in row["missing"].split(";")) == gpu["missing"]
    [row] = read_csv(ergtop.run("--csv", "--table", "processes").stdout)
    assert (row["pid"], row["command"]) == (str(trainer.pid), process["command"])

    table = ergtop.run("-1").stdout
    for part in ("H100 80GB HBM3", "100%", "1.0/79.6GiB", "632/700W", "59C", "P0", "17:00.0"):
        assert part in table
    [line] = [line for line in table.splitlines() if line.endswith(process["command"])]
    assert line.split()[:6] == ["0", str(trainer.pid), process["user"], "C", "900MiB", "96%"]
    assert "SIMULATED" not in table


def test_one_shot_output_has_rates(ergtop, machine, children):
    """A loaded machine may give the spinner no time in one short gap, so it has a few tries."""
    machine.add(cards.h100()).add_process(children.spinning(), sm_percent=50)
    wait_for(lambda: (ergtop.frame()["host"]["cpu_percent"] or 0) > 0)
    wait_for(lambda: (ergtop.frame()["processes"][0]["cpu_percent"] or 0) > 5)
    wait_for(lambda: int(ergtop.run("-1", "--fields", "pid,cpu_percent").stdout.split()[-1][:-1]))
    [process] = ergtop.frame("--sample", 0)["processes"]
    assert process["missing"]["cpu_percent"] == "too_soon"


def test_fields_select_and_order(ergtop, trainer):
    frame = ergtop.frame("--fields", "power_w,index,pid")
    assert list(frame) == ["schema", "time", "simulated", "gpus", "processes", "notices"]
    assert list(frame["gpus"][0]) == ["power_w", "index", "missing"]
    assert list(ergtop.frame("--table", "host")) == [
        "schema",
        "time",
        "simulated",
        "host",
        "notices",
    ]
    header = ergtop.run("--csv", "--fields", "time,name,index").stdout.splitlines()[0]
    assert header == "time,name,index,missing"
    lines = ergtop.run("-1", "--fields", "index,name,temperature_c").stdout.splitlines()
    assert lines[2:] == ["GPU  NAME                   TEMP", "  0  NVIDIA H100 80GB HBM3   59C"]


def test_only_what_is_shown_is_read(ergtop, machine, trainer):
    ergtop.run("--csv", "--fields", "index,power_w")
    assert machine.calls("GetTemperature") == machine.calls("Clock") - machine.calls("Reasons") == 0
    ergtop.run("-1")
    assert machine.calls("GetTemperature") > 0 == machine.calls("BAR1")
    assert "pcie_tx_bytes_per_s" not in ergtop.frame()["gpus"][0]
    assert machine.calls("PcieThroughput") == 0

    [gpu] = ergtop.frame("--fields", "+pcie_tx_bytes_per_s")["gpus"]
    assert (gpu["pcie_tx_bytes_per_s"], gpu["temperature_c"]) == (3092 * 1024, 59)
    table = ergtop.run("-1", "--fields", "+pcie_tx_bytes_per_s").stdout
    assert "3MiB/s" in table and "632/700W" in table


def test_the_demo_is_marked_in_every_format(ergtop):
    assert ergtop.frame("--demo", "--fields", "index")["simulated"] is True
    assert {row["simulated"] for row in read_csv(ergtop.run("--demo", "--csv").stdout)} == {"true"}
    assert "SIMULATED" in ergtop.run("--demo", "-1", "--fields", "index").stdout


def test_count_gives_that_many_frames(ergtop, trainer):
    stream = ("--count", 3, "--interval", 0.1)
    times = [
        strict_json(line)["time"] for line in ergtop.run("--json", *stream).stdout.splitlines()
    ]
    assert len(times) == 3 and times == sorted(set(times))
    assert [row["index"] for row in read_csv(ergtop.run("--csv", *stream).stdout)] == ["0"] * 3
    assert ergtop.run(*stream).stdout.count("STATE") == 3


def test_no_gpu_is_no_failure(ergtop):
    result = ergtop.run("-1")
    assert "RAM" in result.stdout and "--demo" in result.stdout and result.stderr == ""
    result = ergtop.run("--csv", "--count", 2, "--interval", 0.1)
    assert read_csv(result.stdout) == [] and result.stderr.count("--demo") == 1


def test_a_notice_is_not_said_again_for_each_new_figure_in_it(machine, ergtop, tmp_path):
    first, second = (machine.add(cards.h100(loaded=True)) for _ in range(2))
    second.memory_used_bytes = 0
    command = [ergtop.path, "--csv", "--fields", "memory_used_bytes", "--follow", "--interval=0.1"]
    with (tmp_path / "errors").open("w") as errors:
        stream = subprocess.Popen(command, env=ergtop.env(), stdout=subprocess.PIPE, stderr=errors)

    def hold(gpu, mib):
        """Waits for a second frame with it, as a frame's notices are said after it."""
        with machine.at_once():
            first.memory_used_bytes = second.memory_used_bytes = 0
            gpu.memory_used_bytes = mib * MIB
        for _ in range(2):
            wait_for(lambda: str(mib * MIB).encode() in stream.stdout.readline(), "that figure")

    with stream:
        try:
            for gpu, mib in ((first, 19818), (first, 9000), (first, 30000), (second, 4096)):
                hold(gpu, mib)
        finally:
            stream.terminate()
    said = re.findall(r"Memory \((.*?)\) is held", (tmp_path / "errors").read_text())
    assert said == ["19.4 GiB on GPU 0", "4.0 GiB on GPU 1"]


@pytest.mark.parametrize("flag", ["-1", "--json", "--csv"])
def test_a_broken_driver_fails_with_its_cause(ergtop, machine, flag):
    machine.add(cards.h100())
    machine.fail(Error.LIB_RM_VERSION_MISMATCH, "nvmlInit")
    result = ergtop.run(flag, "--only", 0, status=1)
    assert result.stdout and "kernel module" in result.stderr


def test_an_unknown_process_list_never_passes_for_empty(ergtop, machine, trainer):
    machine.fail(Error.NO_PERMISSION, "RunningProcesses")
    table = ergtop.run("-1").stdout
    assert "unknown or incomplete on GPU 0 (denied)" in table and "No processes" not in table
    assert "GPU 0" in ergtop.run("--csv", "--table", "processes").stderr
    [notice] = ergtop.frame("--fields", "pid")["notices"]
    assert (notice["gpu"], notice["status"]) == (0, "denied")


def test_a_slow_start_is_explained(machine, start):
    machine.add(cards.h100())
    machine.hang("nvmlInit")
    process = start("--json", "--sample", "0")
    assert b"still starting" in process.stderr.readline()
    machine.heal()
    assert strict_json(process.communicate(timeout=PATIENCE_S)[0])["schema"] == 1


def test_a_closed_pipe_ends_the_stream_quietly(start):
    process = start("--demo", "--json", "--follow", "--interval", "0.1")
    process.stdout.read(1)
    process.stdout.close()
    assert (process.wait(PATIENCE_S), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize("flag", ["--json", "--help"])
def test_a_full_disk_is_a_failure(ergtop, flag):
    with open("/dev/full", "wb") as full:
        result = ergtop.run("--demo", flag, stdout=full, status=1)
    assert result.stderr == "ergtop: cannot write the output: No space left on device\n"


@pytest.fixture
def blocked(machine, children, start):
    """A stream that is in the middle of a frame too large for its pipe."""
    child = children.sleeping("python", "x" * 15000)
    for _ in range(8):
        machine.add(cards.h100()).add_process(child)
    process = start("--json", "--follow", "--interval", "0.1")
    room, unread = fcntl.fcntl(process.stdout, fcntl.F_GETPIPE_SZ), array.array("i", [0])
    wait_for(lambda: fcntl.ioctl(process.stdout, termios.FIONREAD, unread) == 0 < unread[0] >= room)
    return process


def test_frames_that_a_slow_reader_misses_are_counted(machine, blocked):
    calls = machine.calls("GetMemoryInfo", gpu=0)
    wait_for(lambda: machine.calls("GetMemoryInfo", gpu=0) > calls + 3)
    lines = io.BufferedReader(blocked.stdout)
    assert all(strict_json(lines.readline())["processes"] for _ in range(2))
    assert blocked.stderr.readline().startswith(b"ergtop: skipped ")


def test_a_signal_lets_the_frame_finish(blocked):
    blocked.terminate()
    lines = blocked.communicate(timeout=PATIENCE_S)[0].splitlines(keepends=True)
    assert blocked.returncode == -signal.SIGTERM
    assert lines[-1].endswith(b"\n") and strict_json(lines[-1])["processes"]


def test_a_signal_ends_a_stream_that_nobody_reads(blocked):
    os.kill(blocked.pid, signal.SIGTERM)
    assert blocked.wait(PATIENCE_S) == -signal.SIGTERM
