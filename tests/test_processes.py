"""The processes behind a driver's PIDs."""

import datetime
import os
import resource
import subprocess
import sys
import time

import pytest
from harness import cards
from harness.frames import rows_by_pid, why
from harness.program import ROOT, strict_json, wait_for
from harness.standin import GIB

OF_THE_HOST = ("cpu_percent", "rss_bytes", "elapsed_s")


def test_a_process_is_described(machine, children, ergtop):
    before = time.time()
    child = children.sleeping("python", "train.py", "--tag", "first try", name="odd) R 1 (name")
    for _ in range(2):
        machine.add(cards.distinct()).add_process(child)
    first, second = ergtop.frame()["processes"]
    assert (first["id"], first["gpu"], second["gpu"]) == (second["id"], 0, 1)
    assert (first["local"], first["ppid"], first["name"]) == (True, os.getpid(), "odd) R 1 (name")
    assert first["command"] == "python train.py --tag 'first try'"
    assert first["cpu_percent"] < 20
    started = datetime.datetime.fromisoformat(first["start_time"].replace("Z", "+00:00"))
    assert before - 0.1 < started.timestamp() < time.time()
    assert ergtop.frame()["processes"][0]["id"] == first["id"]


def test_without_a_first_sample_rates_are_too_soon(machine, children, ergtop):
    machine.add(cards.distinct()).add_process(children.sleeping(), sm_percent=40)
    frame = ergtop.frame("--sample", 0)
    assert why(frame["host"], "cpu_percent") == "too_soon"
    assert why(frame["processes"][0], "cpu_percent") == "too_soon"
    assert frame["processes"][0]["sm_percent"] == 40


def test_a_process_that_ended_before_we_looked(machine, children, ergtop):
    gpu = machine.add(cards.h100())
    ended, living = children.sleeping(), children.sleeping()
    gpu.add_process(ended, memory_bytes=GIB)
    gpu.add_process(living)
    children.end(ended)
    rows = rows_by_pid(ergtop.frame())
    assert (rows[ended.pid]["local"], rows[ended.pid]["gpu_memory_bytes"]) == (False, GIB)
    assert {why(rows[ended.pid], key) for key in (*OF_THE_HOST, "command", "user")} == {"gone"}
    assert rows[living.pid]["command"] == "python train.py"


@pytest.mark.parametrize("reaped", [True, False])
def test_a_process_ends_between_listing_and_reading(machine, children, ergtop, reaped):
    gpu = machine.add(cards.h100())
    ending, living = children.sleeping("python", "last.py"), children.sleeping()
    gpu.add_process(ending)
    gpu.add_process(living)
    stream = ergtop.follow()
    before = rows_by_pid(stream.until(lambda _: len(stream.frames) == 3))
    (children.end if reaped else type(ending).kill)(ending)
    stream.until(lambda frame: rows_by_pid(frame)[ending.pid]["cpu_percent"] is None)
    after = rows_by_pid(stream.next())
    assert {why(after[ending.pid], key) for key in OF_THE_HOST} == {"gone"}
    assert (after[ending.pid]["id"], after[ending.pid]["command"]) == (
        before[ending.pid]["id"],
        "python last.py",
    )
    assert None not in [after[living.pid][key] for key in (*OF_THE_HOST, "command")]


def test_descriptors_are_given_back_and_kept_under_the_limit(machine, children, ergtop):
    gpu = machine.add(cards.h100())
    listed = [gpu.add_process(children.sleeping()) for _ in range(40)]
    with subprocess.Popen(
        [ergtop.path, "--json", "--follow", "--interval", "0.1"],
        env=ergtop.env(),
        stdout=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
    ) as process:
        frames = [strict_json(process.stdout.readline()) for _ in range(4)]
        assert [row["rss_bytes"] > 0 for row in frames[-1]["processes"]] == [True] * 40
        with machine.at_once():
            for entry in listed:
                entry.remove()
        wait_for(lambda: not strict_json(process.stdout.readline())["processes"])
        folder = f"/proc/{process.pid}/fd"
        targets = [os.path.realpath(f"{folder}/{name}") for name in os.listdir(folder)]
        process.kill()
    assert [target for target in targets if target.endswith("statm")] == []


def test_the_example_program_runs_on_the_shared_library(machine, children, ergtop):
    child = children.sleeping("python", "\x1b[2Jtrain.py")
    machine.add(cards.h100(True)).add_process(child, memory_bytes=20 * GIB)
    example = ergtop.path.parent / "examples/who"
    lines = subprocess.check_output([example], env=ergtop.env(), text=True).splitlines()
    assert lines[0] == "GPU 0, NVIDIA H100 80GB HBM3: 632 W"
    assert lines[1].split()[0] == str(child.pid)
    assert lines[1].endswith("python ?[2Jtrain.py")


def test_the_library_is_a_quiet_guest(machine, ergtop):
    """In a Python process, which has its own signals and forks."""
    machine.add(cards.h100())
    script = """
import ctypes, os, sys
def handled():
    return [line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn"))]
def gpus(monitor):
    frame = ctypes.c_void_p()
    status = library.erg_monitor_next(monitor, ctypes.c_uint64(0), 30000, ctypes.byref(frame))
    return status, library.erg_frame_rows(frame, b"gpus")
library = ctypes.CDLL(sys.argv[1])
library.erg_monitor_open.restype = ctypes.c_void_p
before = handled()
monitor = ctypes.c_void_p(library.erg_monitor_open(None, None, 0))
assert gpus(monitor) == (1, 1) and handled() == before
if os.fork() == 0:
    own = ctypes.c_void_p(library.erg_monitor_open((ctypes.c_char_p * 2)(b"demo"), None, 0))
    os._exit(0 if (gpus(monitor), gpus(own)) == ((11, 0), (1, 8)) else 1)
assert os.wait()[1] == 0
library.erg_monitor_close(monitor)
"""
    result = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", script, ROOT / "build/libergtop.so"],
        env=ergtop.env(),
        capture_output=True,
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")
    assert machine.calls("Shutdown") == 1


def test_a_slow_user_lookup_gives_nobody_a_number_for_a_name(machine, children, ergtop, standin):
    gpu = machine.add(cards.h100())
    for _ in range(4):
        gpu.add_process(children.sleeping())
    slow = {"LD_PRELOAD": standin / "libslow_users.so", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    stream = ergtop.follow(env=slow)
    stream.until(lambda frame: all(row["user"] for row in frame["processes"]))
    users = {row["user"] for frame in stream.frames for row in frame["processes"]}
    assert users - {None} == {f"remote{os.geteuid()}"}


def test_a_new_title_is_noticed(machine, ergtop):
    script = "read line; exec sleep 600"
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE) as child:
        try:
            machine.add(cards.h100()).add_process(child)
            stream = ergtop.follow()
            [before] = stream.next()["processes"]
            child.stdin.close()
            [after] = stream.until(lambda f: f["processes"][0]["name"] == "sleep")["processes"]
        finally:
            child.kill()
    assert (after["command"], after["id"]) == ("sleep 600", before["id"])
