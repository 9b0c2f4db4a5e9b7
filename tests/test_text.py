"""Other people's text in each format, and terminals of every kind."""

import contextlib
import csv
import fcntl
import io
import os
import struct
import termios
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pyte
import pytest
from harness import cards
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

HOSTILE = [
    b"two\nlines\r\t\x1b[2J\x1b]0;title\x07\x7f",
    "日本語 e\u0301 \u202egnp.exe \u009b2J \u2028 😀".encode(),
    b"\xff\xfe \xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe6\x97",
    b'"quoted", \\back\\ %s%n',
    b"=HYPERLINK(1)",
    b" @SUM(1);-2",
]
UTF8 = {"LC_ALL": "C.UTF-8"}
titles = st.lists(
    st.one_of(st.sampled_from(HOSTILE), st.text().map(str.encode), st.binary()), min_size=1
).map(lambda parts: b"x" + b"".join(parts).replace(b"\0", b""))


def is_harmless(text):
    return not any(unicodedata.category(c) in ("Cc", "Cf", "Zl", "Zp") for c in text)


@pytest.fixture
def hostile(machine, children):
    """Processes whose whole command line is one of HOSTILE, on a GPU with a hostile name."""
    gpu = machine.add(cards.h100(loaded=True, name=b"=bad\x1b[31m\xff,\n"))
    return {gpu.add_process(children.sleeping(title)).pid: title for title in HOSTILE}


def on_terminal(ergtop, columns, *args, env=UTF8):
    """What the program writes to a terminal of that width."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def read_all():
        data = b""
        with contextlib.suppress(OSError):  # the other end has closed
            while chunk := os.read(ours, 65536):
                data += chunk
        os.close(ours)
        return data.decode()

    with ThreadPoolExecutor() as pool:
        written = pool.submit(read_all)
        try:
            ergtop.run(*args, "--sample=0", stdout=theirs, env={"TERM": "xterm"} | env)
        finally:
            os.close(theirs)
        return written.result()


@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(st.lists(titles, min_size=8, max_size=8))
def test_any_command_line_survives_json_and_csv(ergtop, machine, children, batch):
    gpu = machine.gpus[0] if machine.gpus else machine.add(cards.h100())
    with machine.at_once():
        for process in gpu.processes:
            process.remove()
        expected = {
            gpu.add_process(children.sleeping(title)).pid: title.decode(errors="backslashreplace")
            for title in batch
        }
    assert {
        row["pid"]: row["command"] for row in ergtop.frame("--sample=0")["processes"]
    } == expected
    text = ergtop.run("--csv", "--table=processes", "--fields=pid,command", "--sample=0").stdout
    rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))[1:]
    assert {int(pid) for _, pid, _, _ in rows} == expected.keys()
    assert is_harmless(text.replace("\r\n", ""))


def test_json_is_exact_and_safe_on_a_terminal(ergtop, hostile):
    assert is_harmless(ergtop.run("--json").stdout.removesuffix("\n"))
    frame = ergtop.frame()
    assert frame["gpus"][0]["name"] == "=bad\x1b[31m\\xff,\n"
    for row in frame["processes"]:
        assert row["command"] == hostile.pop(row["pid"]).decode(errors="backslashreplace")
    assert not hostile


@pytest.mark.parametrize("table", ["gpus", "processes"])
def test_csv_starts_no_formula(ergtop, hostile, table):
    lines = ergtop.run("--csv", "--table", table).stdout.removesuffix("\r\n").split("\r\n")
    header, *rows = csv.reader(lines, strict=True)
    assert len(rows) == (1 if table == "gpus" else len(hostile))
    assert all(map(is_harmless, lines)) and {len(row) for row in rows} == {len(header)}
    cells = [cell for row in rows for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert any(cell.startswith("'=") for cell in cells)


def test_columns_after_hostile_text_stay_aligned(ergtop, hostile):
    text = on_terminal(ergtop, 200, "-1", "--fields", "pid,command,type")
    screen = pyte.Screen(200, 24)
    pyte.Stream(screen).feed(text)
    rows = ["".join(screen.buffer[y][x].data[:1] or "_" for x in range(200)) for y in range(2, 9)]
    assert [row.rindex(" C ") for row in rows[1:]] == [rows[0].index(" TYPE")] * len(hostile)
    assert r"two\nlines\r\t\x1b[2J" in text and "日本語" in text and screen.title == ""


@pytest.mark.parametrize("columns", [20, 80, 132])
def test_the_table_fits_the_terminal(ergtop, hostile, columns):
    text = on_terminal(ergtop, columns, "-1")
    screen = pyte.Screen(columns, 100)
    pyte.Stream(screen).feed(text)
    assert screen.cursor.y == text.count("\n"), "a line wrapped"
    assert all(str(pid) in text for pid in hostile) and "\x1b[1m" in text


@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_a_terminal_can_do_without_colour(ergtop, hostile, env):
    assert is_harmless(on_terminal(ergtop, 80, "-1", env=UTF8 | env).replace("\r\n", ""))


@pytest.mark.parametrize(
    ("flags", "env"),
    [([], {"LC_ALL": None, "LC_CTYPE": None, "LANG": "C", "TERM": None}), (["--ascii"], UTF8)],
)
def test_the_table_keeps_to_ascii_where_it_must(ergtop, hostile, flags, env):
    text = on_terminal(ergtop, 120, "-1", *flags, env=env)
    assert text.isascii() and r"\u65e5" in text and "|" in text
