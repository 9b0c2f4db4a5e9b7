"""Running one program on a stand-in machine: to its end, or for a while on a terminal."""

import contextlib
import os
import pty
import select
import subprocess
import termios
import time
from dataclasses import dataclass
from pathlib import Path

import psutil  # type: ignore[import-untyped]
import pyte
from harness.standin import Machine

COLUMNS, ROWS = 200, 60
PATIENCE_S = 60
# Every program makes this call once for each GPU in each refresh.
REFRESH_CALL = "GetUtilizationRates"

Figures = dict[str, float]


class BenchError(Exception):
    pass


@dataclass
class Scene:
    machine: Machine
    env: dict[str, str]
    pids: set[str]
    folder: Path


def one_shot(scene: Scene, measure: Path, command: list[str]) -> tuple[Figures, str]:
    """Returns the figures and the output, which goes to a file so that no reader competes."""
    report, output = scene.folder / "report", scene.folder / "output"
    calls = scene.machine.calls()
    with output.open("wb") as file:
        result = subprocess.run(
            [str(measure), str(report), *command],
            env=scene.env,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=subprocess.PIPE,
            timeout=PATIENCE_S,
        )
    if result.returncode != 0:
        raise BenchError(f"{command[0]}: status {result.returncode}: {result.stderr.decode()}")
    wall_s, cpu_s, peak_kib = map(float, report.read_text().split())
    figures = {
        "wall_ms": wall_s * 1000,
        "cpu_ms": cpu_s * 1000,
        "peak_mib": peak_kib / 1024,
        "calls": scene.machine.calls() - calls,
    }
    return figures, output.read_text()


def own_cpu_s(pid: int) -> float:
    """All threads, to the nanosecond. This is the id that clock_getcpuclockid(3) returns."""
    return time.clock_gettime(~pid << 3 | 2)


def family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def family_cpu_s(pid: int) -> float:
    total_s = 0.0
    for member in family(pid):
        times = member.cpu_times()
        total_s += own_cpu_s(member.pid) + times.children_user + times.children_system
    return total_s


def family_peak_mib(pid: int) -> float:
    """Unlike ru_maxrss, VmHWM starts afresh at exec."""
    statuses = (Path(f"/proc/{member.pid}/status").read_text() for member in family(pid))
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


@dataclass
class Chunk:
    wall_s: float
    cpu_s: float
    data: bytes


class Screen:
    """A program on a terminal. What it draws is only kept: emulating it would take CPU time."""

    def __init__(self, command: list[str], env: dict[str, str]) -> None:
        self.chunks: list[Chunk] = []
        self._name = command[0]
        self._terminal, its_end = pty.openpty()
        termios.tcsetwinsize(its_end, (ROWS, COLUMNS))
        self.process = subprocess.Popen(command, env=env, preexec_fn=lambda: os.login_tty(its_end))
        self._started = time.monotonic()
        os.close(its_end)

    def watch(self, duration_s: float) -> None:
        deadline = time.monotonic() + duration_s
        while (left_s := deadline - time.monotonic()) > 0:
            if not select.select([self._terminal], [], [], left_s)[0]:
                break
            try:
                data = os.read(self._terminal, 1 << 16)
            except OSError:
                last = b"".join(chunk.data for chunk in self.chunks)[-500:]
                raise BenchError(f"{self._name} ended early: {last!r}") from None
            wall_s = time.monotonic() - self._started
            self.chunks.append(Chunk(wall_s, own_cpu_s(self.process.pid), data))

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._terminal)


def replay(chunks: list[Chunk]) -> list[str]:
    """The text on the terminal after each chunk."""
    screen = pyte.Screen(COLUMNS, ROWS)
    stream = pyte.ByteStream(screen)
    pictures = []
    for chunk in chunks:
        stream.feed(chunk.data)
        pictures.append("\n".join(screen.display))
    return pictures


def live(
    scene: Scene, command: list[str], settle_s: float, duration_s: float
) -> tuple[Figures, list[Chunk], list[Chunk]]:
    """Returns the steady state's figures, and what was drawn before it and during it."""
    with contextlib.closing(Screen(command, scene.env)) as screen:
        pid = screen.process.pid

        def totals() -> Figures:
            return {
                "cpu_ms_per_s": family_cpu_s(pid) * 1000,
                "calls_per_s": scene.machine.calls(),
                "refreshes_per_s": scene.machine.calls(REFRESH_CALL, gpu=0),
                "output_kib_per_s": sum(len(chunk.data) for chunk in screen.chunks) / 1024,
            }

        screen.watch(settle_s)
        settled = len(screen.chunks)
        first, started = totals(), time.monotonic()
        screen.watch(duration_s)
        last, elapsed_s = totals(), time.monotonic() - started
        figures = {key: (last[key] - first[key]) / elapsed_s for key in first}
        figures["peak_mib"] = family_peak_mib(pid)
    return figures, screen.chunks[:settled], screen.chunks[settled:]
