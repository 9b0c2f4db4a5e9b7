"""Signals from the screen to real processes, and what is refused. All were started here."""

import re
import signal
import subprocess
import sys
import time

import pytest
from harness import cards
from harness.program import PATIENCE_S
from harness.standin import GIB
from test_containers import DEVICE, container  # noqa: F401

# A launcher with two ranks, each with a helper. All print their PIDs, and end with their input.
LAUNCHER = """
import os, sys
role = "launcher"
for _ in range(2):
    if role == "launcher" and os.fork() == 0:
        role = "helper" if os.fork() == 0 else "rank"
os.write(1, f"{role} {os.getpid()}\\n".encode())
sys.stdin.read()
"""


@pytest.fixture
def gpu(machine):
    return machine.add(cards.h100(True))


@pytest.fixture
def victim(gpu, children):
    child = children.sleeping("python", "victim.py")
    gpu.add_process(child, memory_bytes=GIB)
    return child


def select_first(screen):
    screen.shows("COMMAND")
    screen.brings("Home", "▸")
    return screen


def test_a_whole_job_in_one_step(tmux, gpu, victim):
    argv = [sys.executable, "-ISc", LAUNCHER]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        members = [job.stdout.readline().split() for _ in range(5)]
        for role, pid in members:
            if role == "rank":
                gpu.add_process(int(pid), memory_bytes=10 * GIB)
        screen = tmux()
        screen.shows(rf" {job.pid} [^\n]*▾ 2×")
        screen.press("o", "g")
        screen.brings("Home", rf"▸[^\n]* {job.pid} ")
        text = screen.ask("K", r"Kill 5 processes\? Frees 20.0GiB[\s\S]*\[Kill\]")
        listed = re.findall(r"│ +(\d+)  \S+ +(?:-|\S+GiB)  ", text)
        assert sorted(listed) == sorted(pid for _, pid in members)
        screen.click("[Kill]")
        screen.shows("Kill was sent to 5 processes")
        assert job.stdout.read() == ""  # all five held it open
        assert job.wait(PATIENCE_S) == -signal.SIGKILL
    assert victim.poll() is None


def test_memory_on_a_gpu_that_is_not_shown_is_not_denied(tmux, machine, victim):
    machine.add(cards.h100(True)).add_process(victim, memory_bytes=GIB)
    screen = select_first(tmux("--only", 0))
    screen.ask("K", r"Frees at least 1.0GiB[\s\S]*that the flags hide")


def test_tagged_processes_and_their_leaving(tmux, gpu, children):
    trio = [children.sleeping("python", f"job{number}.py") for number in range(3)]
    for number, child in enumerate(trio):
        gpu.add_process(child, memory_bytes=(3 - number) * GIB)
    screen = tmux()
    screen.shows("job2.py")
    screen.type("ggog")
    screen.press("Home", "Space", "Down", "Space", "Up")
    screen.shows("2 tagged", "▸[^\n]*job1.py")
    screen.ask("T", r"Terminate 2 processes\? Frees 4.0GiB")
    screen.press("Enter")
    assert [trio[0].wait(PATIENCE_S), trio[2].wait(PATIENCE_S)] == [-signal.SIGTERM] * 2
    assert trio[1].poll() is None
    gpu.processes[0].remove()
    screen.shows(rf"{trio[0].pid}\S* .*left GPU 0.* peak ≥3.0GiB.*job0.py")


def test_pasted_and_held_keys_send_nothing(tmux, victim):
    screen = select_first(tmux())
    screen.type("Ky\r")
    screen.shows("Too quick")
    for send, text in ((screen.paste, "y"), (screen.type, "yyyy"), (screen.type, "K")):
        time.sleep(0.35)
        send(text)
    time.sleep(0.35)
    screen.ends("Esc", r"1 process\?")
    assert victim.poll() is None


@pytest.mark.parametrize(
    ("args", "env"), [(["--readonly"], {}), ([], {"NVITOP_MONITOR_MODE": "full,readonly"})]
)
def test_read_only(tmux, victim, args, env):
    screen = select_first(tmux(*args, env=env))
    screen.brings("K", r"Nothing was sent[\s\S]*refused: ergtop is in read-only mode")
    screen.ends("y", "Nothing was sent")
    assert victim.poll() is None


def command_of(container, pid):  # noqa: F811
    argv = [*container.prefix, "cat", f"/proc/{pid}/cmdline"]
    return subprocess.run(argv, capture_output=True, check=False).stdout


def test_a_pid_reused_while_the_dialog_is_open_is_refused(gpu, container, tmux):  # noqa: F811
    container.start(700, "python", "first.py", holding=[DEVICE])
    gpu.add_process(700, memory_bytes=GIB)
    screen = select_first(tmux())
    screen.ask("K", r"Kill 1 process\?[\s\S]*first.py")
    container.end(700)
    container.start(700, "python", "second.py", holding=[DEVICE])
    screen.brings("y", r"Nothing was sent[\s\S]*first.py.*\n.*its PID is another process's")
    assert b"second.py" in command_of(container, 700)


def test_a_pid_of_another_namespace_is_refused(machine, gpu, host, container, tmux):  # noqa: F811
    machine.driver_version = "535.104.12"  # gives the host's PIDs
    host.start(700, "python", "outside.py", holding=[DEVICE])
    container.start(700, "python", "innocent.py", holding=[DEVICE])
    gpu.add_process(700, memory_bytes=GIB)
    screen = select_first(tmux())
    screen.brings("K", r"Nothing was sent[\s\S]*700\*.*\n.*refused: it is not verified")
    screen.ends("y", "Nothing was sent")
    screen.brings("e", "Cannot read it: it is not verified")
    assert b"innocent.py" in command_of(container, 700)


def test_a_real_environment_is_masked(tmux, gpu, children):
    env = {"WANDB_API_KEY": "0123abcd", "NOTE": "a\nb\x1b[2J", "LONG": "x" * 300 + "end"}
    gpu.add_process(children.sleeping(env=env))
    screen = select_first(tmux())
    assert "0123abcd" not in screen.brings("e", r"NOTE=a\\nb\\x1b\[2J[\s\S]*1 masked")
    screen.brings("v", "WANDB_API_KEY=0123abcd")
    screen.brings("$", "xend")


def test_keys_answer_with_2000_processes(tmux, machine):
    """The next frame is an hour away, so no answer can have waited for one."""
    with machine.at_once():
        for index in range(8):
            gpu = machine.add(cards.h100(True))
            for number in range(250):
                gpu.add_process(5_000_000 + index * 250 + number, memory_bytes=number << 20)
    screen = tmux("--interval", 3600)
    screen.shows("of 2000")
    screen.brings("End", "2000 of 2000")
    screen.brings("/", "GPU▼")
    screen.brings("t", "Process tree")
    screen.brings("K", "1 refused")
    screen.ends("Esc", "1 refused")
