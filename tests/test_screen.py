"""The live screen as a user sees it: the real program in a pseudo-terminal, on the stand-in."""

import contextlib
import re
import signal
import time

import pytest
from harness import cards
from harness.standin import GIB, MIB
from harness.terminal import DOWN, END, ESCAPE, HOME, MODERN, Terminal


@pytest.fixture
def watch(ergtop):
    """Starts the screen. It must still quit at the end, and leave the terminal as it was."""
    with contextlib.ExitStack() as cleanup:
        opened = []

        def start(*args, size=(100, 30), env=None):
            terminal = cleanup.enter_context(contextlib.closing(Terminal(*size)))
            opened.append(terminal)
            argv = [ergtop.path, "--interval", 0.1, *args]
            return terminal.start(argv, ergtop.env(MODERN | (env or {})))

        yield start
        for terminal in opened:
            terminal.until(lambda terminal=terminal: terminal.taken)
            terminal.press("q")
            assert terminal.ends() == 0
            assert terminal.restored


def test_eight_gpus_and_their_processes_at_80x24(watch, machine, children):
    for index in range(8):
        gpu = machine.add(cards.h100(True, power_mw=500_000, temperature_c=60 + index))
        if index < 7:
            gpu.add_process(children.sleeping("python", f"job{index}.py"), memory_bytes=19800 * MIB)
    machine.gpus[7].memory_used_bytes = 0
    screen = watch(size=(80, 24))
    screen.shows("▾ 7×", "job0.py")  # they have one launcher, this test
    screen.press("gg")
    screen.shows("8 × H100", "4.00kW", "LIVE", "CPU", *(f"job{index}.py" for index in range(7)))
    screen.until(lambda: re.search(r" 7 +100% .* 0.0/79.6 .* 500/700 .* 67C", screen.text))
    machine.gpus[7].util_percent = 37
    screen.until(lambda: "37%" in screen.line("67C"))
    assert "SIMULATED" not in screen.text


def test_the_demo_is_marked(watch):
    watch("--demo").shows("SIMULATED", "SLOW: too hot", "MIG 3g.40gb", "train.py")


def test_without_a_gpu(watch, machine):
    machine.remove_library()
    watch(size=(80, 24)).shows("libnvidia-ml.so.1", "--demo", "CPU", "RAM", "load")


def test_a_hostile_command_is_made_visible_and_columns_stay_aligned(watch, machine, children):
    gpu = machine.add(cards.h100(True))
    for title in ("a\nb\x1b[2Jc\x9b", "日本語" * 40, "e\u0301 \u202e!", b"bad\xff"):
        gpu.add_process(children.sleeping(title))
    screen = watch()
    screen.shows(r"a\nb\x1b[2Jc\u009b", "日本語日本語", "é \\u202e!", r"bad\xff", "q quit")
    screen.until(lambda: all(line[-1] in "│╮╯" for line in screen.lines[1:-1]))
    assert screen.line("日本語").rstrip(" │").endswith("…")


@pytest.mark.parametrize(
    "env",
    [{"TERM": None, "LC_ALL": "C"}, {"TERM": "no-such-terminal", "LC_ALL": None, "LANG": "C"}],
    ids=["unset", "unknown"],
)
def test_any_terminal_name_and_an_ascii_locale(watch, env):
    screen = watch("--demo", env=env | {"LC_CTYPE": None})
    screen.shows("8 x H100", "train.py", "q quit")
    assert screen.output.isascii()
    assert b"38;5;" not in screen.output and re.search(rb"[\[;]3\dm", screen.output)


def test_no_color(watch):
    screen = watch("--demo", env={"NO_COLOR": "1"})
    screen.shows("train.py", "q quit")
    styles = b";".join(re.findall(rb"\x1b\[([\d;]+)m", screen.output))
    assert set(styles.split(b";")) <= {b"0", b"1", b"2", b"7"}


def test_64_gpus_through_resizes_from_1x1(watch, machine):
    for _ in range(64):
        machine.add(cards.h100())
    screen = watch("--interval", 1, size=(1, 1))
    screen.until(lambda: screen.text.strip())
    for columns, rows in [(200, 60), (3, 70), (41, 17), (250, 2), (80, 24)]:
        screen.resize(columns, rows)
        screen.screen.erase_in_display(2)
        if columns >= 40 and rows >= 16:
            screen.until(lambda: screen.lines[-2].endswith("╯") and "quit" in screen.lines[-1])
        else:
            screen.until(lambda: screen.text.strip())
    screen.press("]]]]]]")
    screen.shows("64 of 64")
    screen.resize(1, 1)


def test_sorting_and_scrolling(watch, machine, children):
    gpu = machine.add(cards.h100(True))
    for number in range(30):
        command = f"job{number:02}", "x" * 200, f"end{number:02}"
        gpu.add_process(children.sleeping(*command), memory_bytes=(number * 7 % 30 + 1) * GIB)
    screen = watch()

    def first_row():
        lines = screen.lines
        return next((lines[y + 1] for y, line in enumerate(lines) if "COMMAND" in line), "")

    screen.press("ggog")
    screen.until(lambda: "30.0GiB" in first_row() and "job17" in first_row())
    screen.press(END)
    screen.until(lambda: "job00" in screen.line("▸") and "-30 of 30" in screen.text)
    screen.press("/")
    screen.until(lambda: "▸" in first_row() and "job00" in first_row())
    screen.press(HOME + DOWN + "$")
    screen.until(lambda: "end13" in screen.line("▸"))
    screen.press(ESCAPE)
    screen.until(lambda: "▸" not in screen.text)


def test_slow_fields_are_read_only_while_the_details_are_open(watch, machine):
    machine.add(cards.h100(True, pcie_rx_kib_s=777))
    screen = watch(size=(160, 40))

    def slow_calls_in_three_frames():
        slow, frames = machine.calls("PcieThroughput"), machine.calls("GetUtilizationRates")
        screen.until(lambda: machine.calls("GetUtilizationRates") >= frames + 3)
        return machine.calls("PcieThroughput") - slow

    assert slow_calls_in_three_frames() == machine.calls("PcieThroughput") == 0
    screen.press("d")
    screen.until(lambda: re.search("pcie rx +777KiB/s", screen.text))
    screen.press("q")
    screen.until(lambda: slow_calls_in_three_frames() == 0)


def test_the_video_engines_are_read_only_where_they_tell_something(watch, machine, children):
    gpu = machine.add(cards.h100(True, util_percent=90, encoder_percent=41, decoder_percent=0))
    gpu.add_process(children.sleeping(), memory_bytes=GIB)
    screen = watch(size=(160, 40))
    screen.until(lambda: machine.calls("GetUtilizationRates") >= 3)
    assert machine.calls("EncoderUtilization") == machine.calls("DecoderUtilization") == 0
    screen.press("d")
    screen.until(lambda: re.search("encoder +41%", screen.text))
    screen.press("q")
    screen.shows("90%")

    calls = machine.calls("EncoderUtilization")
    gpu.util_percent = 1
    screen.until(lambda: machine.calls("EncoderUtilization") >= calls + 5)


def test_a_lost_and_a_hung_gpu_cost_only_their_rows(watch, machine):
    gpus = [machine.add(cards.h100(True, util_percent=use)) for use in (11, 22, 33)]
    screen = watch("-m", "compact", size=(120, 30))
    screen.shows("11%", "22%", "33%")
    with machine.at_once():
        machine.lose(gpus[0])
        machine.hang(gpu=gpus[1])
        gpus[2].power_mw = 345_000
    screen.shows("LOST", "STALLED", "345W (1 of 3 GPUs)", "Processes unknown on GPU 0,1", "LIVE")
    screen.until(lambda: "%" not in screen.line("LOST") + screen.line("STALLED"))
    screen.until(lambda: "No process" not in screen.text and "33%" in screen.line("345/700"))


def test_figures_are_marked_stale_when_readings_stop_arriving(watch, machine):
    machine.add(cards.h100(True))
    screen = watch("--interval", 1)
    screen.shows("LIVE", "100%")
    # The monitor gives up on a hung GPU before a frame is stale, so this one is aged first.
    screen.process.send_signal(signal.SIGSTOP)
    machine.hang()
    time.sleep(2.8)
    screen.process.send_signal(signal.SIGCONT)
    screen.until(lambda: b" STALE " in screen.output)
    machine.heal()
    screen.until(lambda: "LIVE" in screen.lines[0] and "STALE" not in screen.text)


def test_keys_work_with_every_call_hung(watch, machine):
    machine.add(cards.h100(True))
    screen = watch()
    screen.shows("LIVE")
    machine.hang(holds_lock=True)
    screen.shows("STALLED", "power stalled")
    screen.press("h")
    screen.shows("Help")
    screen.press(" ")


def test_keys_work_while_the_driver_is_starting(watch, machine):
    machine.add(cards.h100())
    machine.hang("nvmlInit")
    screen = watch()
    screen.shows("The GPU driver is starting")
    screen.press("h")
    screen.shows("Help")
    screen.press(" ")
