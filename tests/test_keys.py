"""Every key of src/tui/keys.c, and every screen, through tmux.

An action's check is run once for each of its keys, and leaves the screen as it found it.
"""

import re
import signal
from pathlib import Path

import pytest
from harness import cards
from harness.program import PATIENCE_S, ROOT
from harness.standin import GIB
from harness.tmux import key_table

KEYS = key_table()

# The demo's lines, by their PIDs.
JOB, RANK_0, RANK_1, FIFTH, LAST = (
    f"▸[^\n]* {pid} " for pid in (41200, 41207, 41208, 30412, 35871)
)
MAIN, FOLDED = "─ Processes", "► 2×"


def after(setup, start, result):
    """The check of a key that leads from one pattern to another."""

    def check(screen, key):
        screen.press(*setup.split())
        screen.shows(start)
        screen.brings(key, result)

    return check


def opens(title, setup="Home"):
    def check(screen, key):
        after(setup, MAIN, title)(screen, key)
        screen.brings(key, MAIN)

    return check


def asks(screen, key):
    after("End", LAST, "refused: it is simulated")(screen, key)
    screen.ends("Esc", "Nothing was sent")


def clicks(screen, _):
    screen.click("30412")
    screen.shows(FIFTH)
    screen.click("GPU-MEM")
    screen.shows("GPU-MEM▼")
    screen.click("GPU-MEM")
    screen.shows("GPU-MEM▲")
    screen.press("o", "n")
    screen.shows(r"GPU▲.*\n.* 41200 [\s\S]* 33150 .*\n.* 35871 ")  # all rows have moved
    screen.click("41200")
    screen.click("2× torchrun")
    screen.shows(FOLDED)
    screen.click("ergtop")
    screen.lacks("▸")


def tags(screen, key):
    after("Home", JOB, r"●[^\n]* 41208 [\s\S]*▸[^\n]* 52113 ")(screen, key)
    screen.ends("Esc", "1 tagged")


def sorts(screen, key):
    columns = "PID▲ USER▲ GPU-MEM▼ SM▼ MBW▼ CPU▼ RSS▼ TIME▼ ~W▼ ~ENERGY▼ GPU▲".split()  # noqa: SIM905
    for letter, heading in zip("pugsbcmtwen", columns, strict=True):
        after(key, "a capital inverts", heading)(screen, letter)
    after(key, "a capital inverts", "GPU▼")(screen, "N")


def filters(screen, key):
    after("Home", JOB, "Filter:")(screen, key)
    screen.type("PROBEq")
    screen.brings("BSpace", r"filter: PROBE \(1 of")
    assert "eval.py" not in screen.ends("Enter", "Filter:")

    screen.brings("Esc", "eval.py")


def groups(screen, key):
    screen.brings(key, r"Processes by user[\s\S]* vision [^\n]*▾ 2 processes")
    screen.brings(key, "ungrouped")
    screen.brings(key, "2× torchrun")


def reveals(screen, key):
    after("Home e", r"HUB_TOKEN=\*{8}", r"HUB_TOKEN=\w")(screen, key)
    screen.brings(key, r"HUB_TOKEN=\*{8}")
    screen.brings("q", MAIN)


def refreshes(screen, key):
    with Path(screen.run("display", "-p", "#{pane_tty}").strip()).open("w") as terminal:
        terminal.write("\x1b7\x1b[2;30Hscribble\x1b8")
    screen.ends(key, "scribble")


def goes_back(screen, key):
    after("Home t e", "─ Environment", "─ Process tree")(screen, key)
    screen.brings(key, MAIN)


UNSHIFTED, SHIFTED, AT_END = "├ python -u", "…-u train", "local-rank=0"
CARDS, TABLE, TOTALS = "─ GPU 0 ", "─ GPUs ", "─ All GPUs"

ON_THE_DEMO = {
    "up": after("Home Down Down", RANK_1, RANK_0),
    "down": after("Home", JOB, RANK_0),
    "fast_up": after("Home Ctrl-Wheel-Down", FIFTH, JOB),
    "fast_down": after("Home", JOB, FIFTH),
    "page_up": after("End", LAST, JOB),
    "page_down": after("Home", JOB, LAST),
    "first": after("End", LAST, JOB),
    "last": after("Home", JOB, LAST),
    "left": after("End ^ Right", SHIFTED, UNSHIFTED),
    "right": after("End ^", UNSHIFTED, SHIFTED),
    "leftmost": after("End $", "…[^\n]*finetune-7b.yaml", UNSHIFTED),
    "rightmost": after("End ^", UNSHIFTED, AT_END),
    "click": clicks,
    "tag": tags,
    "clear": after("End", LAST, "↑↓ select"),
    "terminate": asks,
    "kill": asks,
    "interrupt": asks,
    "sort": sorts,
    "sort_previous": after("o u", "USER▲", "PID▲"),
    "sort_next": after("o p", "PID▲", "USER▲"),
    "invert": after("o p", "PID▲", "PID▼"),
    "filter": filters,
    "group": groups,
    "fold": after("Home Down", RANK_0, FOLDED),
    "fold_all": after("+", "▾ 2×", FOLDED),
    "unfold_all": after("-", FOLDED, "▾ 2×"),
    "graphs": opens(r"Job of 2 processes[\s\S]*GPU memory 119GiB[\s\S]*peak"),
    "tree": opens(r"slurmstepd: \[4812.0\][^\n]*\n[^\n]*└ torchrun"),
    "environment": opens("NCCL_DEBUG=WARN"),
    "reveal": reveals,
    "details": opens("Details of GPU 6", "End"),
    "energy": opens(r"= ~IDLE[\s\S]*CPU 1[\s\S]*SLURM JOB"),
    "events": opens(r"\d{4}-\d\d-\d\d [\d:]+  GPU 2 was already SLOW"),
    "notices": opens("nothing to report"),
    "auto": after("f", CARDS, TABLE),
    "full": after("c", TABLE, CARDS),
    "compact": after("f", CARDS, TABLE),
    "help": opens(r"─ Help[\s\S]*Shift-Tab"),
    "refresh": refreshes,
    "back": goes_back,
}


def chooses(button):
    def check(screen, key, child):
        screen.brings(key, re.escape(f"[{button}]"))
        cancels(screen, "Esc", child)

    return check


def cancels(screen, key, child):
    screen.ends(key, r"1 process\?")
    assert child.poll() is None


def sends(number):
    def check(screen, key, child):
        screen.press(key)
        assert child.wait(PATIENCE_S) == -number

    return check


# Each with the key that opens the dialog.
IN_THE_DIALOG = {
    "confirm": ("T", sends(signal.SIGTERM)),
    "previous_choice": ("K", chooses("Terminate")),
    "next_choice": ("K", chooses("Interrupt")),
    "send_terminate": ("K", sends(signal.SIGTERM)),
    "send_kill": ("I", sends(signal.SIGKILL)),
    "send_interrupt": ("K", sends(signal.SIGINT)),
    "cancel": ("K", cancels),
}


def test_every_action_has_a_check():
    assert KEYS.keys() == ON_THE_DEMO.keys() | IN_THE_DIALOG.keys()


def test_every_key_is_in_the_manual():
    """All the keys of an action stand in one row of a table."""
    rows = re.findall(r"^\|(.*?) \| ", (ROOT / "docs/screen.md").read_text(), re.M)
    named = [set(re.findall("`(.+?)`", row)) for row in rows]
    assert [
        action for action, keys in KEYS.items() if not any({*keys} <= row for row in named)
    ] == []


@pytest.mark.parametrize("part", range(2))
def test_keys_of_the_screens(tmux, part):
    screen = tmux("--demo", size=(120, 50))
    for action, check in list(ON_THE_DEMO.items())[part::2]:
        for key in KEYS[action]:
            print(action, key)
            screen.shows(MAIN, "41207")
            check(screen, key)
            # These may change nothing, so the help shows that they have been read.
            screen.type("on+a^h")
            screen.ends("h", "─ Help")
            screen.shows("GPU▲", UNSHIFTED, TOTALS, "q quit")


def test_keys_of_the_dialog(tmux, machine, children):
    gpu = machine.add(cards.h100(True))
    screen = tmux()
    child = None
    for action, (opener, check) in IN_THE_DIALOG.items():
        for key in KEYS[action]:
            print(action, key)
            if not child or child.returncode is not None:
                child = children.sleeping("python", "victim.py")
                with machine.at_once():
                    for earlier in gpu.processes:
                        earlier.remove()
                    gpu.add_process(child, memory_bytes=3 * GIB)
                screen.shows(f" 0 +{child.pid} ")
                screen.brings("Home", f"▸ +0 +{child.pid} ")
            ask = screen.ask if action.startswith(("confirm", "send")) else screen.brings
            ask(opener, rf"1 process\? Frees 3.0GiB[\s\S]* {child.pid} [^\n]*victim.py")
            check(screen, key, child)


@pytest.mark.parametrize("keys", [["q"], ["Ctrl-C"], ["End", "Ctrl-C", "Ctrl-C"]])
def test_it_follows_the_window_and_gives_back_the_mouse(tmux, keys):
    screen = tmux("--demo", size=(100, 30))
    modes = "#{alternate_on} #{cursor_flag} #{wrap_flag} #{mouse_any_flag} #{mouse_sgr_flag}"
    screen.shows("SIMULATED", "train.py")
    assert screen.run("display", "-p", modes) == "1 0 0 1 1\n"
    screen.run("resize-window", "-x", 200, "-y", 60)
    screen.shows(TOTALS, "⣿|⢸")
    for key, pattern in zip(keys[:-1], (LAST, "Nothing was sent"), strict=False):
        screen.brings(key, pattern)
    screen.brings(keys[-1], "before\nstatus 0")
    assert screen.run("display", "-p", modes) == "0 1 1 0 0\n"
