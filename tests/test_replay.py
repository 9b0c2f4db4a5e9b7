"""`ergtop replay`: printed, on the screen, and on files that are not as they were written."""

import contextlib
import csv
import gzip
import io
import random
import re
import subprocess

import pytest
from harness.program import ROOT, Stream, strict_json
from harness.recordings import START_S, copy_history, edit, make_history, query, replayed
from harness.tmux import Tmux

UTC = {"TZ": "UTC"}
FIXTURES = ROOT / "tests/recordings"


@pytest.fixture
def short(ergtop, tmp_path):
    """Six frames from 00:00:00 on 1 March, and after a restart three from 01:00:00."""
    return copy_history(ergtop, tmp_path / "short.db", (START_S, 6), (START_S + 3600, 3))


def clocks(ergtop, path, *args):
    return [frame["time"][11:19] for frame in replayed(ergtop, path, *args, env=UTC)]


def test_choosing_frames_by_time(ergtop, short):
    every = clocks(ergtop, short)
    assert every == [f"00:00:{s}0" for s in range(6)] + [f"01:00:{s}0" for s in range(3)]
    assert clocks(ergtop, short, "--since", "2026-03-01 00:00:40") == every[4:]
    assert clocks(ergtop, short, "--until", "2026-03-01 01:00:40+01:00") == every[:4]
    assert clocks(ergtop, short, "--at", "2026-03-01 00:00:20") == ["00:00:20"]
    assert clocks(ergtop, short, "--at", "2026-03-01 00:00:59", "--count", 2) == every[5:7]
    assert clocks(ergtop, short, "--count", 99) == every
    assert clocks(ergtop, short, "-1") == every[:1]


def test_a_time_at_which_nothing_was_recorded_is_said(ergtop, short):
    def said(*args, status=0):
        return ergtop.run("replay", short, "--json", *args, env=UTC, status=status).stderr

    assert said("--at", "2026-03-01 00:00:55") == ""
    assert re.search(
        "at 2026-03-01 00:30.*before is of 2026-03-01 00:00:50", said("--at", "2026-03-01 00:30")
    )
    assert "the next frame is of 2026-03-01 00:00" in said("--at", "2026-02-01 9:00")
    make_history(ergtop, short, START_S + 86400 + 3600, frames=1)
    assert "the next frame is of 2026-03-02 01:00" in said("--at", "2026-03-02")
    assert re.search(
        "no frames of that time.* to 2026-03-02 01:00", said("--since", "2026-04", status=1)
    )


def test_frames_keep_their_order_when_the_clock_has_gone_back(ergtop, short):
    make_history(ergtop, short, START_S + 25, frames=2)
    since = ("--since", "2026-03-01 00:00:30", "--until", "2026-03-01 00:01")
    assert clocks(ergtop, short, *since) == ["00:00:30", "00:00:40", "00:00:50", "00:00:35"]


def test_csv_tables_fields_and_filters(ergtop, short):
    frames = replayed(ergtop, short)
    text = ergtop.run(
        "replay", "--csv", short, "--table", "processes", "--fields", "pid,gpu", "-o", 1
    )
    assert [row[:3] for row in csv.reader(io.StringIO(text.stdout))] == [["time", "pid", "gpu"]] + [
        [frame["time"], str(process["pid"]), "1"]
        for frame in frames
        for process in frame["processes"]
        if process["gpu"] == 1
    ]
    user = frames[0]["processes"][0]["user"]
    page = ergtop.run("replay", short, "-u", user, env=UTC).stdout
    assert user in page and "00:00:00" in page and "00:00:10" not in page
    assert user not in ergtop.run("replay", short, "-u", "nobody").stdout
    assert "no GPU 2" in ergtop.run("replay", short, "-o", 2, status=2).stderr


def test_following_a_file_that_grows(ergtop, short, tmp_path):
    with (tmp_path / "errors").open("w+") as errors:
        argv = [ergtop.path, "replay", short, "--json", "--follow"]
        process = subprocess.Popen(
            argv, env=ergtop.env(), stdout=subprocess.PIPE, stderr=errors, start_new_session=True
        )
        stream = Stream(process, errors)
        try:
            stream.until(lambda frame: "01:00:20" in frame["time"])
            make_history(ergtop, short, START_S + 7200, frames=1)
            assert "02:00:00" in stream.next()["time"]
        finally:
            stream.stop()


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "replay needs a file"),
        (["a", "--at", "teatime"], "--at 'teatime' is not a time"),
        (["a", "--since", "2026-03-02", "--until", "2026-03-01"], "must be later"),
        (["a", "--speed", "0"], "--speed takes"),
        (["a", "--speed", "2", "--csv"], "cannot be used with --csv"),
    ],
)
def test_wrong_usage(ergtop, arguments, words):
    assert words in ergtop.run("replay", *arguments, status=2).stderr


# ---- Files that are not as they were written ----

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"
EDITS = {
    "DROP TABLE timeline": "no such table",
    "DROP VIEW gpus": "no such table",
    "DELETE FROM sessions": "no session",
    "DELETE FROM metrics": "0 rows in the table frame",
    "DELETE FROM host_changes": "0 rows in the table host",
    "DELETE FROM processes_bases": "processes.missing",
    "DELETE FROM gpus_changes WHERE place % 65536 = 0": "gpus.position",
    "DELETE FROM gpus_changes": "processes.gpu",
    "UPDATE timeline SET time = 'noon'": "impossible time",
    "UPDATE timeline SET clock_ms = 9e18": "impossible time",
    "UPDATE sessions SET interval_s = 0": "impossible time",
    'UPDATE gpus_bases SET "index" = -1': "gpus.index",
    "UPDATE gpus_bases SET throttle_reasons = '\"],\"x'": "gpus.throttle_reasons",
    "UPDATE gpus_bases SET power_w = 9e999": "gpus.power_w",
    "UPDATE gpus_bases SET memory_total_bytes = 'much'": "gpus.memory_total_bytes",
    "UPDATE processes_bases SET id = NULL": "processes.id",
    "UPDATE processes_bases SET start_time = 5": "processes.start_time",
    "UPDATE processes_bases SET missing = '{'": "processes.missing",
}


def test_an_edited_file_gives_an_error_that_names_it(ergtop, short):
    whole = short.read_bytes()
    for script, words in EDITS.items():
        short.write_bytes(whole)
        edit(short, script)
        result = ergtop.run("replay", short, "--json", status=1)
        assert f"cannot read {short}: it is damaged or was edited" in result.stderr, script
        assert words in result.stderr, script


def test_a_view_that_never_ends(ergtop, short):
    view = query(short, "SELECT sql FROM sqlite_schema WHERE name = 'host'")[0][0]
    edit(short, f"DROP VIEW host; {view} WHERE ({ENDLESS})")
    assert "a query does not end" in ergtop.run("replay", short, status=1).stderr


def test_damaged_bytes_never_crash(ergtop, short):
    whole, chance, refused = short.read_bytes(), random.Random(5), 0
    used = [at for at, byte in enumerate(whole) if byte and at >= 100]
    for turn in range(16):
        damaged = bytearray(whole[: chance.randrange(len(whole))] if turn % 8 == 0 else whole)
        for at in chance.sample(used, 3 * (turn % 8)):
            damaged[at] = chance.randrange(256)
        short.write_bytes(damaged)
        result = ergtop.run("replay", short, "--json" if turn % 2 else "-1", status=None)
        assert result.returncode == 0 or (result.returncode == 1 and str(short) in result.stderr)
        assert turn % 2 == 0 or all(map(strict_json, result.stdout.splitlines()))
        refused += result.returncode
    assert refused > 0


def test_any_value_may_be_missing_or_odd(ergtop, short, screen):
    """What passes the check must be safe on every screen."""
    required = [
        "index",
        "gpu",
        "pid",
        "id",
        "package",
        "by",
        "simulated",
        "base",
        "frame",
        "clock_ms",
        "missing",
    ]
    script = []
    for table in ("frames", "host", "cpus", "gpus", "processes", "totals"):
        for name, kind in query(
            short, "SELECT name, type FROM pragma_table_info(?)", f"{table}_bases"
        ):
            if name not in required:
                odd = kind == "REAL" or (kind == "INTEGER" and re.search("_bytes|_percent", name))
                value = "iif(frame > 6, (base % 3 - 1) * 900000000000, NULL)" if odd else "NULL"
                script.append(f'UPDATE {table}_bases SET "{name}" = {value}')
    edit(short, ";".join(script))
    assert len(replayed(ergtop, short, "--fields", "all")) == 9
    ergtop.run("replay", short, "--count", 9)
    pane = screen(short, "--at", "2026-03-01 00:00:50")
    pane.shows("PAUSED")
    for move, time in (("j", "00:00:40"), ("G", "01:00:20")):
        pane.brings(move, time)
        pane.press("g", "g", "g", "f", "Down")
        for key, title in {"d": "explain a figure", "w": "╭.*Energy", "t": "Process tree"}.items():
            pane.brings(key, title)
            pane.ends(key, title)


# ---- Version 1, as it was first written ----


def within(old, new):
    """Later versions may add keys, and then say that they were not read."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


@pytest.mark.parametrize("version", [1, 2])
def test_a_recording_of_each_format_version(ergtop, tmp_path, version):
    """Two runs of `record --demo --price 0.30EUR --carbon 400`. Never make one again."""
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress((FIXTURES / f"version-{version}.db.gz").read_bytes()))
    lines = gzip.decompress((FIXTURES / f"version-{version}.jsonl.gz").read_bytes()).splitlines()
    frames = [strict_json(line) for line in lines]
    assert query(path, "PRAGMA user_version") == [(version,)]
    assert within(frames, replayed(ergtop, path))
    report = strict_json(ergtop.run("report", path, "--json", env=UTC).stdout)
    assert within(strict_json((FIXTURES / f"version-{version}.report.json").read_text()), report)

    ends = [
        frames[last - 1]
        for (last,) in query(path, "SELECT max(frame) FROM timeline GROUP BY session")
    ]
    counted_j = sum(gpu["energy_j"] for frame in ends for gpu in frame["gpus"])
    assert report["gpu_energy_j"] == pytest.approx(counted_j)
    assert report["cost"] == pytest.approx(sum(frame["cost"] for frame in ends), rel=1e-4)

    make_history(ergtop, path, START_S + 365 * 86400, frames=2)
    appended = replayed(ergtop, path)
    assert within(frames, appended[:-2]) and appended[-1]["gpus"][0]["power_w"] > 0


# ---- The screen ----


@pytest.fixture
def screen(ergtop, tmp_path_factory):
    with contextlib.ExitStack() as started:

        def start(*args):
            folder = tmp_path_factory.mktemp("tmux")
            pane = Tmux(folder, ergtop, *args, command=["replay"], env=UTC)
            return started.enter_context(contextlib.closing(pane))

        yield start


@pytest.fixture
def long(ergtop, tmp_path):
    """Ten minutes from 00:00 on 1 March, five from 02:00, and one on the next day."""
    sessions = (START_S, 60), (START_S + 7200, 30), (START_S + 86400 + 7200, 6)
    return copy_history(ergtop, tmp_path / "long.db", *sessions)


def test_every_key_that_moves(screen, long):
    pane = screen(long, "--at", "2026-03-01 00:01")
    pane.shows("PAUSED  00:01:00", "SIMULATED", "2026-03-01 00:01:00  10×", "1m00s of 1d02h")
    moves = [("l", "01 00:01:10"), ("j", "01 00:01:00"), ("L", "01 00:06:00"), ("J", "01 00:01:00")]
    moves += [("}", "01 02:00:00.*after a restart"), ("{", "01 00:09:50"), (")", "02 02:00:00")]
    moves += [("(", "01 02:00:00"), ("G", "02 02:00:50.*the end"), ("0", "01 00:00:00")]
    for key, place in [*moves, ("5", "02 02:00:00")]:
        pane.brings(key, f"2026-03-{place}")
    pane.brings("s", "30×")
    pane.brings("S", "10×")
    pane.click("■  ")
    pane.shows("2026-03-01 0")
    pane.brings("?", "a frame back")
    pane.press("x")


def test_a_typed_time(screen, long):
    pane = screen(long, "--at", "2026-03-01 00:01")
    pane.shows("PAUSED")
    answers = {
        "2:03": "2026-03-01 02:03:00",
        "1:00": "2026-03-01 02:00:00(?s:.*)Nothing was recorded at 2026-03-01 01:00:00",
        "2 March 2026 2:00:30": "2026-03-02 02:00:30",
        "quick": "'quick' is not a time",
    }
    for typed, answer in answers.items():
        pane.brings("@", "Go to:")
        pane.type(typed + "\r")
        pane.shows(answer)


def test_playing_on_into_what_is_recorded_later(ergtop, screen, short):
    pane = screen(short, "--speed", 1000)
    pane.shows("REPLAY  01:00:20", "the end", "started again after a gap of 59m10s")
    assert "left GPU" not in pane.text and "STALE" not in pane.text
    pane.brings("Space", "PAUSED")
    make_history(ergtop, short, START_S + 7200, frames=2)
    pane.brings("p", "02:00:10")


def test_the_screen_is_the_same_however_one_got_there(screen, long):
    # A screen is drawn from the top, so the last line shows that it is whole.
    first = screen(long, "--at", "2026-03-01 02:00:30").shows("PAUSED  02:00:30", r"\S.*\n\Z")
    expected = first.splitlines()[:-1]
    assert any("started again" in line for line in expected)
    for start, keys in (("2026-03-02 02:00:30", "("), ("2026-03-01 00:09:50", "llll")):
        pane = screen(long, "--at", start)
        pane.shows("PAUSED")
        pane.type(keys)
        pane.until(lambda text: text.splitlines()[:-1] == expected, "the same screen")


def test_a_process_has_its_past_in_its_graphs_and_gets_no_signal(screen, long):
    pane = screen(long, "--at", "2026-03-01 02:04:00")
    pane.shows("PAUSED")
    pane.press("Down")
    for key in "TKI":
        pane.brings(key, "no process can be signalled")
        pane.ends("r", "no process can be signalled")
    pane.brings("Enter", "Memory bandwidth")
    pane.shows(r"[⠁-⣿▁-█]{10}")
    pane.brings("j", "02:03:50")
    assert "gone" not in pane.text


def test_damage_ends_the_screen_with_its_cause(screen, short):
    edit(short, "DELETE FROM host_changes WHERE place / 65536 = 8")
    screen(short, "--speed", 1000).shows("frame 8 has\\s+0", "status 1")
