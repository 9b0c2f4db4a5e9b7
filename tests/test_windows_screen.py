"""The live screen in Wine's console, which a pseudo-terminal shows and types into."""

import time

import pyte
import pytest
from harness import cards
from harness.terminal import CTRL_C, DOWN, ESCAPE, MODERN, Terminal
from harness.wine import *  # noqa: F403


@pytest.fixture
def terminal(machine, children):
    gpu = machine.add(cards.h100(loaded=True))
    gpu.add_process(children.sleeping("python", "train.py"), sm_percent=96)
    opened = Terminal(100, 30)
    yield opened
    opened.close()


def start(terminal, ergtop, *args):
    return terminal.start([ergtop.path, *args], ergtop.env(MODERN))


def test_it_draws_takes_keys_and_quits(terminal, machine, ergtop):
    start(terminal, ergtop, "--interval", 0.1).shows("LIVE", "H100", "python train.py", "q quit")
    assert "\x1b" not in terminal.text and "[0" not in terminal.text
    machine.gpus[0].temperature_c = 87
    terminal.shows("87C")
    terminal.press("h")
    terminal.shows("Shift-Tab")
    terminal.press(ESCAPE)
    terminal.shows("python train.py")
    terminal.press(DOWN)
    y = next(y for y, line in enumerate(terminal.lines) if "train.py" in line)
    terminal.until(lambda: terminal.screen.buffer[y][50].bg != "default", "the selection")
    terminal.press("q")
    assert terminal.ends() == 0
    terminal.until(lambda: "LIVE" not in terminal.text, "the earlier screen")
    terminal.until(lambda: terminal.settings()[0] == terminal.found[0], "the earlier modes")


def test_a_process_is_killed_but_cannot_be_interrupted(terminal, ergtop):
    start(terminal, ergtop, "--interval", 0.1).shows("python train.py")
    terminal.press(DOWN)
    terminal.shows("T/K/I")
    for key, question, outcome in (
        (CTRL_C, "Interrupt 1 process?", "Nothing was sent"),
        ("K", "Kill 1 process?", "Kill was sent to 1 process"),
    ):
        terminal.press(key)
        terminal.shows(question)
        time.sleep(0.3)  # the silence that a confirmation needs
        terminal.press("y")
        terminal.shows(outcome)
        terminal.press("q")
        terminal.until(lambda: "refused" not in terminal.text)
    assert terminal.ends() == 0


def test_a_table_has_no_sequences_where_they_would_be_printed(terminal, machine, ergtop):
    machine.gpus[0].name = "Tésla"
    assert start(terminal, ergtop, "-1").ends() == 0
    terminal.shows("Tésla", "█", "python train.py")
    assert "[0" not in terminal.text and "^[" not in terminal.text


class Modern:
    """A simulated console that acts on escape sequences. Keys still come through Wine's."""

    def __init__(self, machine):
        self._machine = machine
        machine.simulate("console_vt", 1)
        self.resize(100, 30)

    def resize(self, columns, rows):
        self._size = columns, rows
        self._machine.simulate("console_size", self._size)

    @property
    def screen(self):
        screen = pyte.Screen(*self._size)
        pyte.Stream(screen).feed(self._machine.recorded("vt").decode("utf-16-le", "ignore"))
        return screen

    @property
    def restored(self):
        screen = self.screen
        return screen.mode == pyte.Screen(1, 1).mode and not screen.cursor.hidden


@pytest.fixture
def modern(terminal, machine, ergtop):
    console = Modern(machine)
    start(terminal, ergtop)
    terminal.until(lambda: any("train.py" in line for line in console.screen.display))
    assert not console.restored
    return console


@pytest.mark.parametrize("key", ["q", CTRL_C])
def test_escape_sequences_are_used_where_they_work_and_undone(terminal, modern, key):
    assert "╭─ GPU 0" in "".join(modern.screen.display) and "LIVE" not in terminal.text
    terminal.press(key)
    assert (terminal.ends(), modern.restored) == (0, True)


def test_the_screen_follows_the_window(terminal, modern):
    modern.resize(140, 45)
    terminal.until(lambda: "q quit" in modern.screen.display[44], "the new last row")
    terminal.press("q")
    assert terminal.ends() == 0


def test_a_crash_restores_the_console_and_is_still_a_crash(terminal, machine, modern):
    machine.simulate("crash", 1)
    assert (terminal.ends(), modern.restored) == (0xC0000005 & 0xFF, True)


def test_it_leaves_when_its_window_is_closed(terminal, machine, modern):
    machine.simulate("console_closes", 1)
    assert (terminal.ends(), modern.restored) == (129, True)
