"""64 GPUs and 10,000 processes come out whole. `make bench-scale` shows what they cost."""

import contextlib
import re
import resource

import pytest
from harness import cards
from harness.program import strict_json, wait_for
from harness.recordings import query
from harness.standin import MIB
from harness.terminal import Terminal

GPUS, PROCESSES = 64, 10_000
NOBODYS_PID = 1 << 22  # and beyond: Linux gives no such number


@pytest.fixture
def crowd(machine, children):
    """Each GPU has one real process, and the rest have ended. Returns each one's GPU and memory."""
    gpus = [machine.add(cards.h100(True, temperature_c=20 + index)) for index in range(GPUS)]
    listed = {}
    for rank in range(PROCESSES):
        real = rank < GPUS and children.sleeping("python", f"rank{rank}.py")
        pid = real.pid if real else NOBODYS_PID + rank
        gpus[rank % GPUS].add_process(pid, memory_bytes=MIB + rank * 1024, sm_percent=1)
        listed[pid] = (rank % GPUS, MIB + rank * 1024)
    return listed


def test_the_table_and_json_have_them_all(ergtop, crowd):
    frame = ergtop.frame("--fields", "gpus.temperature_c,pid,processes.gpu,gpu_memory_bytes")
    assert [gpu["temperature_c"] for gpu in frame["gpus"]] == list(range(20, 20 + GPUS))
    found = {one["pid"]: (one["gpu"], one["gpu_memory_bytes"]) for one in frame["processes"]}
    assert found == crowd

    wanted = [pid for pid, (gpu, _) in crowd.items() if gpu in (0, 63)][2:]
    table = ergtop.run("-1", "--only", "0,63", "--pid", ",".join(map(str, wanted)), "1").stdout
    assert sorted(map(int, re.findall(r"^ +(?:0|63) +(\d{7})\b", table, re.M))) == wanted
    assert "2 processes are left out by the filter" in table


def test_they_are_served_and_recorded(ergtop, crowd, serve, tmp_path):
    server = serve("--record", tmp_path / "gpus.db", "--interval", 3600)
    frame = strict_json(ergtop.run("--connect", server.url, "--json").stdout)
    assert {one["pid"] for one in frame["processes"]} == crowd.keys()
    page = server.get("/metrics").body
    assert page.count(b"\nergtop_process_gpu_memory_bytes{") == PROCESSES
    assert page.count(b"\nergtop_gpu_temperature_celsius{") == GPUS
    wait_for(lambda: query(tmp_path / "gpus.db", "SELECT 1 FROM timeline"), "a recorded frame")
    rows = query(tmp_path / "gpus.db", "SELECT pid, gpu, gpu_memory_bytes FROM processes")
    assert {pid: (gpu, memory) for pid, gpu, memory in rows} == crowd


def test_the_screen_reaches_the_last(ergtop, crowd):
    with contextlib.closing(Terminal(200, 60)) as terminal:
        terminal.start(
            [ergtop.path, "--interval", "3600"], ergtop.env({"TERM": "xterm", "LC_ALL": "C.UTF-8"})
        )
        lines = PROCESSES - GPUS + 1  # the real ones are one job
        terminal.shows(f"of {lines}", f"{GPUS}×")
        terminal.press("\x1b[F")
        terminal.shows(f"{lines} of {lines}")


def test_more_processes_than_descriptors(ergtop, machine, children):
    gpu = machine.add(cards.h100(True))
    for _ in range(100):
        gpu.add_process(children.sleeping(), memory_bytes=MIB)
    result = ergtop.run(
        *("--json", "--count", 5, "--interval", 0.1),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48)),
    )
    processes = strict_json(result.stdout.splitlines()[-1])["processes"]
    assert [bool(one["rss_bytes"] and one["command"]) for one in processes] == [True] * 100
