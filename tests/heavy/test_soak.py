"""The screen, `record` and `serve` for 100,000 frames each, while processes come and go.

The optimized program runs three times over on one machine, at a frame a second by a leaping clock.
In those 28 hours every history fills, accounts expire and retention drops frames and totals.
What each holds at the end is compared with what it held once all that had settled.
"""

import collections
import contextlib
import datetime
import os
import socket
import sqlite3
import struct
import subprocess
import threading
from pathlib import Path

import pytest
from harness import cards
from harness.leaping_clock import LeapingClock
from harness.node import Node
from harness.powercap import Powercap
from harness.program import PATIENCE_S, ROOT
from harness.serving import Server
from harness.standin import Throttle
from harness.terminal import DOWN, ESCAPE, HOME, MODERN, Terminal

FRAMES = 100_000
STEP_S = 20  # between two changes of the machine
CYCLE = 100  # steps, after which the same things happen again
STEPS = FRAMES // STEP_S + CYCLE  # one more, for the frames that a stalled GPU costs
KEPT_FRAMES = 2 * 3600

# Halfway, the milliseconds since boot outgrow 32 bits. Midnight comes twice.
BOOTED_S_AGO = 2**32 // 1000 - FRAMES // 2
BEGINS = datetime.datetime(2031, 3, 1, 23, tzinfo=datetime.UTC)

# The least of each figure in these steps is compared, as caches fill and are emptied meanwhile. The
# slowest of them, which has 4096 places for processes that have ended, takes about 850 steps.
SETTLED, LAST = range(1000, 2000), range(STEPS - 1000, STEPS)


def allowance(name, figure, settled):
    """For at least 40,000 frames and 2,000 real processes, which lie between those steps."""
    if name == "recording":
        return settled // 4 + 8192  # its numbers get longer; what is never dropped would treble
    if figure == "heap bytes":
        return (48 if name == "record" else 16) << 10  # the recorder's two caches empty apart
    return {"anonymous bytes": 256 << 10, "mappings": 2, "descriptors": 0, "threads": 0}[figure]


def holdings(pid):
    folder = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    return {
        "anonymous bytes": sum(int(status[key].split()[0]) for key in ("RssAnon", "VmSwap")) << 10,
        "descriptors": len(os.listdir(folder / "fd")),
        "threads": int(status["Threads"]),
        "mappings": (folder / "maps").read_text().count("\n"),
    }


class Workload:
    """In each step two processes begin and two end. PIDs come again, but no command does, and half
    bring a new job, container, pod or user."""

    def __init__(self, machine, host, folder):
        self._machine, self._host = machine, host
        self._gpus = [machine.add(cards.h100(loaded=True)) for _ in range(2)]
        self._node = Node(host, self._gpus[0], folder)
        self._package = Powercap(folder / "sys").zone("0", "package-0")
        self._running = collections.deque()
        self._has_users = not host.has_one_user
        self._fault = None
        machine.drift = True
        host.start(500, "python", "for_ever.py")
        self._gpus[0].add_process(500, sm_percent=5)
        self._unseen = self._gpus[1].add_process(100_000)  # ends before anybody can look at it

    def step(self, step):
        self._package.add(joules=120 * STEP_S)
        with self._machine.at_once():
            self._start_one(step)
            if len(self._running) > 2:
                self._end_one()
            self._unseen.pid += 1
            self._cause_trouble(step)

    def _start_one(self, step):
        jobs = (
            f"/system.slice/slurmstepd.scope/job_{10_000 + step}/step_0/user/task_0",
            f"/system.slice/docker-{step:012x}{'c' * 52}.scope",
            f"/kubepods/pod{step:08x}-91be-4f63-a8d5-2e7b30c9f416/{step:012x}{'d' * 52}",
        )
        job = jobs[step % 8] if step % 8 < len(jobs) else "/"
        uid = 10_000 + step if step % 8 == 7 else 1234
        command = (f"train{step:05}", f"--seed={step:05}", *["--more"] * (step % 10))
        pid = 1000 + 100 * (step % CYCLE)
        self._host.start(pid, *command, name="python", uid=uid * self._has_users)
        self._node.place(pid, cgroup=f"0::{job}\n")
        self._running.append((pid, [gpu.add_process(pid, sm_percent=40) for gpu in self._gpus]))

    def _end_one(self):
        pid, rows = self._running.popleft()
        self._host.end(pid)
        for row in rows:
            row.remove()

    def _cause_trouble(self, step):
        gpu = self._gpus[1]
        match step % CYCLE:
            case 10:
                self._fault = self._machine.lose(gpu)
                # The stand-in keeps them all, and its memory counts as the program's.
                if step < SETTLED.start // 2:
                    self._machine.raise_xid(gpu, 79)
            case 40:
                self._fault = self._machine.fault("GetMemoryInfo", gpu, delay_us=30_000_000)
            case 13 | 41:
                self._fault.remove()
            case 60 | 63:
                gpu.throttle_reasons ^= Throttle.HARDWARE_THERMAL


class Viewer:
    """Goes through all the screens, at several sizes. `unseen` holds what has never shown."""

    # Keys, and words that they bring.
    VISITS = (
        (HOME + "\r", "peak"),
        (HOME + DOWN + "\r", "peak"),
        ("t", "Process tree"),
        ("E", "answers again"),
        (HOME + DOWN + "e", "Environment"),
        ("d", "Details of GPU"),
        ("w", "IDLE"),
        ("n", "Xid 79"),
        ("h", "Shift-Tab"),
        (HOME + " T", "Terminate"),
        ("\\train\r", "filter: train"),
        ("g", "by user"),
        ("gc", "ungrouped"),
        ("gf", "GPU 1 "),
        ("aoe", "left GPU"),
        ("on", "docker:"),
    )
    SIZES = ((80, 24), (130, 36), (60, 16), (80, 24))

    def __init__(self, terminal):
        self._terminal = terminal
        self.unseen = {words.encode() for _, words in self.VISITS}
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for data in self._terminal.raw_output():
            self.unseen = {words for words in self.unseen if words not in data}

    def step(self, step):
        visit, phase = divmod(step % CYCLE, 5)
        if phase == 0 and visit < len(self.VISITS):
            self._terminal.press(self.VISITS[visit][0])
        elif phase == 1:
            self._terminal.resize(*self.SIZES[(visit + step // CYCLE) % len(self.SIZES)])
        elif phase > 2:
            self._terminal.press(ESCAPE)


class Visitors:
    """Scrapers, and clients that stream, stall, trickle, err and vanish."""

    # The step in which one comes, for how many it stays, whether it reads, and what it sends.
    COMERS = (
        (5, 2, True, "GET /api/v1/stream HTTP/1.1\r\nHost: localhost\r\n\r\n"),
        (9, 5, True, "GET /gpu/stream_power HTTP/1.1\r\nHost: localhost\r\n\r\n"),
        (20, 1, True, "GET /api/v1/frame?fields=tree HTTP/1.1\r\nHost: localhost\r\n\r\n"),
        (25, 0, False, "GET /api/v1/frame?fields=tree HTTP/1.1\r\nHost: localhost\r\n\r\n"),
        (30, 4, False, "GET /api/v1/stream HTTP/1.1\r\nHost: localhost\r\n\r\n"),
        (39, 5, True, "GET /api/v1/stream?fields=gpus.index HTTP/1.1\r\nHost: localhost\r\n\r\n"),
        (50, 0, False, "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"),
        (55, 3, False, "GET /metrics HTTP/1.1\r\nHo"),
        (60, 0, False, ""),
        (65, 1, True, "GET /api/v1/frame?fields=nonsense HTTP/1.1\r\nHost: localhost\r\n\r\n"),
        (70, 1, True, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"),
        (75, 1, True, "no request at all\r\n\r\n"),
    )

    def __init__(self, server):
        self._server, self._present = server, []
        self.events = 0

    def step(self, step):
        if step % 10 == 3:
            assert self._server.get("/metrics").status == 200
        for comes, stays, reads, request in self.COMERS:
            if step % CYCLE == comes:
                client = self._server.connect()
                client.sendall(request.encode())
                client.setblocking(False)
                self._present.append((client, reads, step + stays))
        for client, reads, leaves in self._present:
            with contextlib.suppress(BlockingIOError, ConnectionResetError):
                while reads and (data := client.recv(1 << 20)):
                    self.events += data.count(b"\ndata: ")
            if step == leaves:
                if step // CYCLE % 2:  # with a reset, as when it is killed
                    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("2i", 1, 0))
                client.close()
        self._present = [each for each in self._present if each[2] > step]


def rows(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as recording:
        return recording.execute(sql).fetchall()


def ask(path, sql):
    return rows(path, sql)[0][0]


def table_sizes(path):
    """But for the totals, which are dropped by whole days."""
    sql = """SELECT name, pgsize FROM dbstat('main', 1) AS kept WHERE name NOT LIKE 'accounts%'
        AND 'account' NOT IN (SELECT name FROM pragma_table_info(kept.name))"""
    return {f"bytes in {name}": size for name, size in rows(path, sql)}


@pytest.fixture
def clock(standin, monkeypatch):
    with contextlib.closing(LeapingClock(standin, BOOTED_S_AGO, int(BEGINS.timestamp()))) as clock:
        # The stand-in's counters and events go by it too.
        monkeypatch.setattr("harness.standin.time", clock)
        yield clock


class Ledger:
    """What was held at each step, by program and figure."""

    def __init__(self, passengers, recording):
        self._passengers, self._recording = passengers, recording
        self._held = collections.defaultdict(dict)

    def step(self, step):
        for name, passenger in self._passengers.items():
            self._held[name, "heap bytes"][step] = passenger.heap_bytes
        # At the end of a cycle no client is there, and nothing is amiss.
        if step % CYCLE < CYCLE - 1 or not (step in SETTLED or step in LAST):
            return
        now = {name: holdings(passenger.pid) for name, passenger in self._passengers.items()}
        for name, figures in (now | {"recording": table_sizes(self._recording)}).items():
            for figure, amount in figures.items():
                self._held[name, figure][step] = amount

    def excesses(self):
        found = {}
        for (name, figure), amounts in self._held.items():
            settled, last = (
                min(amounts[step] for step in steps if step in amounts) for steps in (SETTLED, LAST)
            )
            print(f"{name}: {settled} {figure}, and at the end {last - settled:+}")
            if last - settled > allowance(name, figure, settled):
                found[name, figure] = last - settled
        return found


def check_recording(path):
    """It has seen all that happened, and dropped what is too old."""
    assert ask(path, "SELECT count(*) FROM timeline") == pytest.approx(KEPT_FRAMES, rel=0.01)
    assert ask(path, "SELECT min(start) FROM days") == BEGINS.timestamp() + 3600
    assert ask(path, "SELECT count(DISTINCT command) FROM accounts") >= STEPS - 3600 // STEP_S
    for state in ("ok", "lost", "stalled"):
        assert ask(path, f"SELECT count(*) FROM gpus WHERE state = '{state}'") > 0


def check_server(server):
    """It has folded old totals together, and let an hour's accounts stand."""
    assert {"key": "gone"}.items() <= server.frame()["totals"][-1]["missing"].items()
    jobs = server.metrics().all("ergtop_job_gpu_seconds_total")
    assert len(jobs) == pytest.approx(3600 / STEP_S * 3 / 8, abs=8)


def test_nothing_grows(machine, host, ergtop, clock, tmp_path):
    recording = tmp_path / "gpus.db"
    workload = Workload(machine, host, tmp_path)
    env = ergtop.env(MODERN | {"ERGTOP_SYSFS": tmp_path / "sys", "TZ": "UTC"})
    flags = ["--interval", "1", "--price", "0.3"]
    retention = ["--keep", f"{KEPT_FRAMES}s", "--keep-totals", "1d"]

    def program(core, *args):
        return [*host.prefix, *clock.prefix(core), ROOT / "build/ergtop", *args]

    with contextlib.ExitStack() as started:
        # It has the most to do, so where there are two cores the others share one.
        recorder = subprocess.Popen(program(0, "record", recording, *flags, *retention), env=env)
        started.callback(recorder.wait, PATIENCE_S)
        passengers = {"record": clock.welcome()}

        terminal = started.enter_context(contextlib.closing(Terminal()))
        viewer = Viewer(terminal.start(program(1, *flags), env))
        passengers["screen"] = clock.welcome()

        server = Server(program(2, "serve"), env, *flags)
        started.callback(server.close)
        started.callback(server.process.wait, PATIENCE_S)
        visitors = Visitors(server)
        passengers["serve"] = clock.welcome()
        started.callback(clock.end_programs)

        ledger = Ledger(passengers, recording)
        for step in range(STEPS):
            clock.run(STEP_S)
            for each in (ledger, workload, viewer, visitors):
                each.step(step)

        frames = {
            "record": ask(recording, "SELECT max(frame) FROM timeline"),
            "serve": server.events().next()["server"]["sequence"],
        }
        # The driver is asked once a frame, but for a retry at each stall. Time stands while the
        # screen works, so it has drawn every frame that it sampled.
        frames["screen"] = machine.calls("GetUtilizationRates", gpu=0) - sum(frames.values())
        print("frames:", frames)
        assert not ledger.excesses()
        assert FRAMES < min(frames.values()) <= max(frames.values()) < min(frames.values()) * 1.01
        assert not viewer.unseen
        assert visitors.events > STEPS
        check_recording(recording)
        check_server(server)
    assert (recorder.returncode, server.process.returncode) == (0, 0)
