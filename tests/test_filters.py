"""nvitop's filters, on the stand-in."""

import contextlib
import os
import pwd
import re

import pytest
from harness import cards
from harness.peer import Peer
from harness.standin import Error

ME = pwd.getpwuid(os.geteuid()).pw_name
NO_SUCH_PID = 5_000_000  # above the kernel's limit

# Runs nvitop's own command line, and gives what it printed.
NVITOP = """
import contextlib, io, sys, nvitop, nvitop.cli
def printed(*args):
    sys.argv[1:] = ["-1", *args]
    with contextlib.redirect_stdout(io.StringIO()) as text:
        nvitop.cli.main()
    return text.getvalue()
"""


@pytest.fixture
def pids(machine, children):
    """Three GPUs. The first two have a process of each type."""
    gpus = [machine.add(cards.h100()) for _ in range(3)]
    return {
        f"{kind}{gpu.index}": gpu.add_process(children.sleeping("job"), type=kind).pid
        for gpu in gpus[:2]
        for kind in ("C", "G", "C+G")
    }


def chosen(ergtop, *args, **options):
    frame = ergtop.frame("--sample", 0, *args, **options)
    return [gpu["index"] for gpu in frame["gpus"]], {row["pid"] for row in frame["processes"]}


def test_the_same_processes_as_in_nvitop(ergtop, machine, pids):
    lines = {
        "-c": "C0 C+G0 C1 C+G1",
        "-C": "C0 C1",
        "-g -o 1": "G1 C+G1",
        "-G": "G0 G1",
        "-c -g": "C+G0 C+G1",
        f"-p {pids['C0']} {pids['G1']} 1": "C0 G1",
        f"-u nobody-at-all {ME} -C": "C0 C1",
        "-u nobody-at-all": "",
        "-o 2": "",
    }
    with contextlib.closing(Peer(machine, NVITOP)) as nvitop:
        for line, names in lines.items():
            theirs = re.findall(r"^\S +\d +(\d+) [CGX] ", nvitop(f"printed(*{line.split()})"), re.M)
            expected = {pids[name] for name in names.split()}
            assert chosen(ergtop, *line.split())[1] == expected == set(map(int, theirs)), line


@pytest.mark.parametrize(("user", "mine"), [(None, True), (ME, True), ("somebody-else", False)])
def test_user_without_a_name_is_the_caller(ergtop, pids, user, mine):
    found = chosen(ergtop, "-u", env={"USER": user, "LOGNAME": None})[1]
    assert found == (set(pids.values()) if mine else set())


def test_a_process_without_a_known_user_is_not_passed_off_as_mine(ergtop, machine, children):
    gpu = machine.add(cards.h100())
    mine = gpu.add_process(children.sleeping())
    gpu.add_process(NO_SUCH_PID)
    frame = ergtop.frame("-u", ME)
    assert [row["pid"] for row in frame["processes"]] == [mine.pid]
    assert frame["gpus"][0]["process_count"] == 2
    assert "1 process is left out by the filter" in ergtop.run("-1", "-u", ME).stdout


def test_other_gpus_are_asked_nothing(ergtop, machine, pids):
    machine.hang(gpu=0)
    assert chosen(ergtop, "--only", 1) == ([1], {pids["C1"], pids["G1"], pids["C+G1"]})
    assert machine.calls(gpu=0) == machine.calls(gpu=2) == 0 < machine.calls(gpu=1)


def test_a_gpu_that_does_not_exist_is_an_error(ergtop, pids):
    result = ergtop.run("--json", "-o", 1, 3, 1000, status=2)
    assert result.stderr == "ergtop: --only: there is no GPU 3 or 1000; this machine has 0 to 2\n"
    assert result.stdout == ""


def test_the_same_visible_gpus_as_in_nvitop(ergtop, machine):
    uuids = [machine.add(cards.h100()).uuid for _ in range(3)]
    lists = {
        None: [0, 1, 2],
        "": [],
        "2,0": [0, 2],
        "0,2,-1,1": [0, 2],
        "1,1": [],
        f"{uuids[2]},{uuids[1]}": [1, 2],
        f"{uuids[2]},0": [2],
    }
    # nvitop first asks CUDA in a child process, which is slow, and here finds none.
    setup = """
import subprocess, nvitop
def no_cuda(*args, **options): raise subprocess.SubprocessError
subprocess.check_output = no_cuda
"""
    with contextlib.closing(Peer(machine, setup)) as nvitop:
        for value, expected in lists.items():
            theirs = nvitop(f"nvitop.parse_cuda_visible_devices({value!r})")
            ours = chosen(ergtop, "-ov", env={"CUDA_VISIBLE_DEVICES": value})[0]
            assert ours == expected == sorted(theirs), value


def test_visible_by_prefix_or_mig_name_even_if_not_shown(ergtop, machine):
    whole, divided = machine.add(cards.h100()), machine.add(cards.h100_mig())
    for value, expected in ((whole.uuid[:12], [0]), (divided.instances[2].uuid, [1])):
        env = {"CUDA_VISIBLE_DEVICES": value}
        assert chosen(ergtop, "-ov", "--fields", "gpus.index,pid", env=env)[0] == expected


def test_a_lost_gpu_without_a_uuid_is_not_hidden(ergtop, machine):
    machine.add(cards.h100())
    lost = machine.add(cards.h100())
    machine.fail(Error.GPU_IS_LOST, gpu=lost)
    frame = ergtop.frame("-ov", env={"CUDA_VISIBLE_DEVICES": lost.uuid})
    assert [(gpu["index"], gpu["state"]) for gpu in frame["gpus"]] == [(1, "lost")]
    assert any("cannot be identified" in notice["message"] for notice in frame["notices"])
