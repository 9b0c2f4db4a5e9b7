"""The terminal is left as it was found, however the screen ends. All in real pseudo-terminals."""

import os
import resource
import shlex
import signal
import time
from pathlib import Path

import pytest
from harness import cards
from harness.terminal import CTRL_BACKSLASH, CTRL_C, CTRL_Z, DOWN, MODERN, Terminal


@pytest.fixture
def terminal(ergtop, machine):
    machine.add(cards.h100(loaded=True))
    opened = Terminal(80, 24)
    yield opened
    opened.close()


def start(terminal, ergtop, *before, env=None, **options):
    terminal.start([*before, ergtop.path], ergtop.env(MODERN | (env or {})), **options)
    terminal.shows("LIVE", "q quit")
    assert terminal.taken and not terminal.restored
    return terminal.process


@pytest.mark.parametrize(("key", "status"), [("q", 0), (CTRL_C, 0), (CTRL_BACKSLASH, 131)])
def test_keys_that_end_it(terminal, ergtop, key, status):
    start(terminal, ergtop)
    terminal.press(key)
    assert terminal.ends() == status
    assert terminal.restored


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_signals_that_end_it(terminal, ergtop, number):
    start(terminal, ergtop).send_signal(number)
    assert terminal.ends() == 128 + number
    assert terminal.restored


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT])
def test_a_crash_restores_it_and_is_still_a_crash(terminal, ergtop, number):
    process = start(terminal, ergtop, env={"ASAN_OPTIONS": "handle_segv=0"})
    resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
    process.send_signal(number)
    assert terminal.ends() == -number
    assert terminal.restored


def test_a_signal_that_was_ignored_stays_so(terminal, ergtop):
    start(terminal, ergtop, "env", "--ignore-signal=HUP").send_signal(signal.SIGHUP)
    terminal.press("q")
    assert terminal.ends() == 0


@pytest.mark.parametrize("controlling", [True, False], ids=["with SIGHUP", "without"])
def test_it_exits_when_its_terminal_closes(terminal, ergtop, controlling):
    start(terminal, ergtop, controlling=controlling)
    terminal.hang_up()
    assert terminal.ends() == 128 + signal.SIGHUP


def test_sigterm_works_while_the_terminal_takes_no_output(terminal, ergtop):
    process = start(terminal, ergtop)
    terminal.stop_output()
    terminal.press("r")
    late_s = time.monotonic() + 2  # if it is stuck in a frame already, it reads no key
    terminal.until(lambda: terminal.unread_input == 0 or time.monotonic() > late_s)
    process.terminate()
    assert terminal.ends() == 128 + signal.SIGTERM
    assert terminal.settings()[0] == terminal.found[0]


def test_junk_and_pastes_press_nothing(terminal, ergtop):
    start(terminal, ergtop)
    terminal.press(b"\x1b[200~quit\nq\x1b[201~\xff\xc3\x00\x13\x1b[<0;1;1M\x1b]11;q\x07h")
    terminal.shows("Help")
    assert terminal.process.poll() is None


def await_rest(terminal):
    status = Path(f"/proc/{terminal.process.pid}/status")

    def rests():
        before = status.read_text()
        time.sleep(0.2)
        return "(sleeping)" in before and switches(status.read_text()) == switches(before)

    def switches(text):
        return [line for line in text.splitlines() if "ctxt_switches" in line]

    terminal.until(rests, "the screen's thread to rest")


def test_it_sleeps_between_frames(terminal, ergtop):
    terminal.start([ergtop.path, "--interval", 3600], ergtop.env(MODERN))
    terminal.shows("LIVE", "q quit")
    await_rest(terminal)


def test_ctrl_c_is_for_a_selection_that_is_still_being_drawn(terminal, machine, children, ergtop):
    machine.gpus[0].add_process(children.sleeping())
    terminal.start([ergtop.path, "--interval", 3600], ergtop.env(MODERN))
    terminal.shows("LIVE", "q quit")
    await_rest(terminal)
    terminal.stop_output()
    terminal.press(DOWN)
    await_rest(terminal)
    terminal.press(CTRL_C)
    await_rest(terminal)
    terminal.resume_output()
    terminal.shows("Interrupt 1 process?")


class Job:
    """ergtop as a job of dash, which unlike bash never mends the terminal after a job."""

    def __init__(self, terminal, ergtop, folder, ending=""):
        self._terminal, note = terminal, folder / "pid"
        terminal.start(["dash", "-i"], ergtop.env(MODERN | {"PS1": "ready> ", "ENV": None}))
        terminal.shows("ready>")
        script = f"echo $$ > {note}; exec {ergtop.path} --interval 0.1"
        terminal.press(f"sh -c {shlex.quote(script)} {ending}\n")
        self.pid = int(terminal.until(lambda: note.exists() and note.read_text()))

    @property
    def state(self):
        return Path(f"/proc/{self.pid}/stat").read_text().rpartition(") ")[2][0]

    def has_screen(self):
        self._terminal.until(lambda: self._terminal.taken and "q quit" in self._terminal.text)

    def suspend(self):
        self._terminal.press(CTRL_Z)
        self._terminal.until(lambda: self.state == "T" and self._terminal.restored)
        self._terminal.screen.erase_in_display(2)

    def runs_unseen(self, machine):
        """It goes on sampling, and the shell has the terminal to itself."""
        calls, seen = machine.calls("GetUtilizationRates"), len(self._terminal.output)
        self._terminal.until(lambda: machine.calls("GetUtilizationRates") > calls + 2)
        self._terminal.press("echo $((6 * 7))up\n")
        self._terminal.shows("42up")
        assert self._terminal.restored and b"\x1b" not in self._terminal.output[seen:]

    def quit(self):
        self._terminal.press("q")
        self._terminal.until(lambda: not os.path.exists(f"/proc/{self.pid}"))
        self._terminal.until(lambda: self._terminal.restored)


def test_suspending_and_coming_back(terminal, ergtop, machine, tmp_path):
    job = Job(terminal, ergtop, tmp_path)
    job.has_screen()
    job.suspend()
    terminal.resize(110, 30)
    terminal.press("fg\n")
    job.has_screen()
    terminal.until(lambda: terminal.lines[1].endswith("╮") and "q quit" in terminal.lines[29])

    job.suspend()
    terminal.press("bg\n")
    job.runs_unseen(machine)
    terminal.press("fg\n")
    job.has_screen()
    job.quit()


def test_starting_in_the_background(terminal, ergtop, machine, tmp_path):
    job = Job(terminal, ergtop, tmp_path, ending="&")
    job.runs_unseen(machine)
    terminal.press("fg\n")
    job.has_screen()
    job.quit()


def test_after_sigstop_it_takes_the_terminal_again(terminal, ergtop):
    process = start(terminal, ergtop)
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    terminal.take_output()
    terminal.screen.reset()
    process.send_signal(signal.SIGCONT)
    terminal.until(lambda: terminal.taken and "q quit" in terminal.text)
    terminal.press("q")
    assert terminal.ends() == 0
    assert terminal.restored
