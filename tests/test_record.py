"""`ergtop record`: what is in the file, who can use it, and what it survives."""

import contextlib
import datetime
import os
import random
import re
import resource
import shlex
import signal
import sqlite3
import subprocess
import time

import pytest
from harness import cards
from harness.namespaces import POWERLESS
from harness.program import PATIENCE_S, ROOT, wait_for
from harness.recordings import START_S, Recorder, contents, edit, make_history, query, replayed
from harness.standin import GIB, Error
from test_docs import flags_in_help, metric_tables
from test_surface import check


@pytest.fixture
def path(tmp_path):
    return tmp_path / "gpus.db"


@pytest.fixture
def record(ergtop, path):
    with contextlib.ExitStack() as started:
        yield lambda *args, **options: started.enter_context(
            contextlib.closing(Recorder(ergtop, path, *args, **options))
        )


def test_replay_gives_what_the_monitor_gives(ergtop, machine, children, record, path):
    gpu = machine.add(cards.distinct())
    gpu.add_process(children.sleeping("python", "=a'b\"\n\x1b[2J.py"), memory_bytes=GIB)
    gpu.pstate = Error.NO_PERMISSION
    machine.add(cards.h100_mig())
    machine.lose(machine.add(cards.h100()))
    recorder = record("--price", "0.30EUR", "--carbon", 400, "--fields", "tree")
    steady = (
        "price_per_kwh,currency,carbon_g_per_kwh,host.name,cpus.package,gpus.uuid,state,performance_state,"
        "temperature_c,fan_percent,gpus.memory_percent,power_limit_w,instances,processes.id,"
        "processes.command,processes.user,gpu_memory_bytes,gpu_memory_percent"
    )

    def same(ours):
        live = ergtop.frame("--price", "0.30EUR", "--carbon", 400, "--fields", steady)
        assert ours | {"time": None} == live | {"time": None}

    recorder.add(2)
    wait_for(lambda: replayed(ergtop, path)[-1]["processes"][0]["command"], "the command")
    same(replayed(ergtop, path, "--fields", steady)[-1])
    assert recorder.stop() == 0
    last = replayed(ergtop, path, "--fields", "all")[-1]
    assert last["gpus"][0]["missing"]["performance_state"] == "denied"
    assert last["gpus"][0]["missing"]["pcie_tx_bytes_per_s"] == "unread"
    assert last["gpus"][2]["missing"]["power_w"] == "lost"
    assert last["processes"][0]["id"] in [node["id"] for node in last["tree"]]
    assert list(contents(path.parent)) == [path.name]


def test_a_restart_appends_and_the_file_remembers_its_limits(ergtop, record, path):
    first = record("--demo", "--keep", "90d", "--max-size", "2GiB").add(2)
    assert first.stop(signal.SIGINT) == 0
    before = replayed(ergtop, path)
    second = record("--demo", "--keep-totals", "2y").add(2)
    assert "keeps frames for 90d within 2.0GiB, and totals for 730d" in second.stderr
    second.stop(signal.SIGKILL)
    after = replayed(ergtop, path)
    assert after[: len(before)] == before and len(after) >= len(before) + 2
    assert all(frame["simulated"] for frame in after)
    sessions = query(path, "SELECT started, ended, simulated, interval_s FROM sessions")
    assert sessions == [
        (before[0]["time"], before[-1]["time"], 1, 0.1),
        (after[len(before)]["time"], None, 1, 0.1),
    ]


def test_totals_outlive_the_frames(ergtop, record, path):
    make_history(ergtop, path, int(time.time()) - 3 * 86400, frames=30)
    report = ergtop.run("report", path, "--json", "--until", "2d").stdout
    record("--demo", "--keep", "1d").add(1).stop()
    assert query(path, "SELECT DISTINCT session FROM timeline") == [(2,)]
    energy = r'"energy_j": ?[1-9][\d.]+'
    kept = ergtop.run("report", path, "--json", "--until", "2d").stdout
    assert re.findall(energy, kept) == re.findall(energy, report) != []
    record("--demo", "--keep-totals", "1d").add(1).stop()
    dropped = ergtop.run("report", path, "--json", "--until", "2d", status=None).stdout
    assert not re.findall(energy, dropped)


@pytest.mark.parametrize("first, second", [(["--demo"], []), ([], ["--demo"])])
def test_simulated_and_real_figures_are_never_mixed(ergtop, record, path, first, second):
    record(*first).add(1).stop()
    frames = replayed(ergtop, path)
    assert "never added" in ergtop.run("record", path, *second, status=1).stderr
    assert replayed(ergtop, path) == frames


def test_killed_at_any_moment_it_loses_nothing_that_could_be_read(ergtop, record, path):
    chance, kept = random.Random(11), []
    for turn in range(8):
        recorder = record("--demo")
        seen = recorder.add(1).newest() if turn % 2 else 0
        time.sleep(chance.uniform(0, 0.2))
        recorder.stop(signal.SIGKILL)
        if not path.exists():
            continue
        result = ergtop.run("replay", path, "--json", status=None)
        frames = result.stdout.splitlines()
        assert result.returncode == 0 or (not seen and "holds no frames" in result.stderr)
        assert frames[: len(kept)] == kept and len(frames) >= seen
        kept = frames
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    assert len(kept) >= 4


def test_a_kill_costs_only_the_last_moments(ergtop, record, path):
    def lost_s():
        recorder = record("--demo").add(1)
        time.sleep(3)
        killed_s = time.time()
        recorder.stop(signal.SIGKILL)
        last = replayed(ergtop, path, "--fields", "gpus.index")[-1]["time"]
        return killed_s - datetime.datetime.fromisoformat(last.replace("Z", "+00:00")).timestamp()

    wait_for(lambda: abs(lost_s()) < 1, "a run that the machine did not hold up")


def test_killed_within_any_write_of_its_start(ergtop, record, path):
    """The moments at which files come and go are too short for chance to find."""
    for sign in ("gpus.db-new*", "gpus.db", "gpus.db-wal"):
        for name in contents(path.parent):
            (path.parent / name).unlink()
        recorder = record("--demo")
        deadline = time.monotonic() + PATIENCE_S
        while not any(path.parent.glob(sign)) and "recording to" not in recorder.stderr:
            assert time.monotonic() < deadline
        recorder.stop(signal.SIGKILL)
        result = ergtop.run("replay", path, status=None)
        assert result.returncode == 0 or re.search("holds no frames|No such file", result.stderr)
        assert record("--demo").add(1).stop() == 0


def test_the_log_of_a_deleted_file_is_not_taken_over(ergtop, record, path):
    record("--demo").add(3).stop(signal.SIGKILL)
    path.unlink()
    record().add(1).stop()
    assert {frame["simulated"] for frame in replayed(ergtop, path)} == {False}


def check_after_running_out(ergtop, recorder, path, cause):
    assert recorder.process.wait(PATIENCE_S) == 1
    assert re.search(f"cannot write to {path}: {cause}.*\n.*has stopped", recorder.stderr)
    return replayed(ergtop, path)


def test_at_a_limit_on_file_size(ergtop, record, path):
    recorder = record("--demo").add(3)
    seen = recorder.newest()
    resource.prlimit(recorder.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
    frames = check_after_running_out(ergtop, recorder, path, "the file has reached the limit")
    assert len(frames) >= seen
    assert record("--demo").add(1).stop() == 0
    assert replayed(ergtop, path)[: len(frames)] == frames


def test_on_a_full_disk(ergtop, host, record, path):
    def shell(command, **options):
        return subprocess.run([*host.prefix, "sh", "-c", command], **options)

    folder = shlex.quote(str(path.parent))
    shell(f"mount -t tmpfs -o size=4m none {folder}", check=True)
    ergtop.prefix = host.prefix
    recorder = record("--demo")
    recorder.says("recording to")
    seen = wait_for(lambda: ergtop.run("replay", path, "--csv", status=None).stdout, "a frame")
    shell(f"cat /dev/zero > {folder}/filler", stderr=subprocess.DEVNULL)
    # The log is used again from its start, so the end may come only with the next checkpoint.
    frames = check_after_running_out(ergtop, recorder, path, "the disk is full")
    assert ergtop.run("replay", path, "--csv").stdout.startswith(seen)

    assert "the disk is full" in ergtop.run("record", f"{path}2", status=1).stderr
    assert b"db2" not in shell(f"rm {folder}/filler; ls {folder}", capture_output=True).stdout
    record("--demo")
    wait_for(lambda: len(replayed(ergtop, path)) > len(frames), "more frames")


def test_a_second_recorder_is_refused_by_any_path(ergtop, record, path, tmp_path_factory):
    first = record("--demo").add(1)
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (elsewhere / "soft").symlink_to(path)
    os.link(path, elsewhere / "hard")
    for name in (path, "soft", "hard", os.path.relpath(path, elsewhere)):
        result = ergtop.run("record", name, "--demo", status=1, cwd=elsewhere)
        assert result.stderr == f"ergtop: another recorder is writing to {name}\n"
    assert sorted(os.listdir(elsewhere)) == ["hard", "soft"]
    assert first.add(1).stop() == 0


def test_somebodys_transaction_is_waited_out(record, path):
    recorder = record("--demo").add(1)
    with contextlib.closing(sqlite3.connect(path, PATIENCE_S)) as db:
        db.execute("BEGIN IMMEDIATE")
        recorder.says("another program has it locked")
    assert recorder.add(2).stop() == 0


def make_foreign(kind, ergtop, path):
    if kind in ("empty", "text"):
        path.write_text("time,power\n" * 40 * (kind == "text"))
    elif kind == "newer":
        edit(make_history(ergtop, path), "PRAGMA journal_mode = WAL; PRAGMA user_version = 3")
    else:
        edit(path, f"PRAGMA journal_mode = {kind}; PRAGMA user_version = 1; CREATE TABLE t (a)")


FOREIGN = {
    "empty": "is not an ergtop recording: it is empty",
    "text": "is not an ergtop recording: it is no SQLite database",
    "delete": "is not an ergtop recording: it is an SQLite database of another kind",
    "wal": "is not an ergtop recording: it is an SQLite database of another kind",
    "newer": "is a recording from a newer ergtop: it has format version 3",
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_what_is_not_ours_is_refused_and_untouched(ergtop, path, kind):
    make_foreign(kind, ergtop, path)
    path.chmod(0o664)
    before = contents(path.parent), path.stat().st_mtime_ns, path.stat().st_mode
    for command in (["record", "--demo", "--readable-by", "owner"], ["replay"], ["report"]):
        assert f"{path} {FOREIGN[kind]}" in ergtop.run(*command, path, status=1).stderr
        assert (contents(path.parent), path.stat().st_mtime_ns, path.stat().st_mode) == before


def test_what_is_no_file(ergtop, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    causes = {".": "it is a folder", "pipe": "not a plain file", "no/a.db": "No such file"}
    for name, cause in causes.items():
        for command in ("record", "replay"):
            assert cause in ergtop.run(command, name, status=1, cwd=tmp_path).stderr
    assert os.listdir(tmp_path) == ["pipe"]


@pytest.mark.parametrize("name", [":memory:", "file:a?mode=memory#%41", "-x é.db"])
def test_no_name_has_a_meaning_of_its_own(ergtop, tmp_path, name):
    recorder = Recorder(ergtop, tmp_path / name, "--", name, name="--demo", cwd=tmp_path)
    with contextlib.closing(recorder):
        assert recorder.add(1).stop() == 0
    assert os.listdir(tmp_path) == [name]
    assert "SIMULATED" in ergtop.run("replay", "--", name, cwd=tmp_path).stdout.upper()


def modes(folder):
    return {
        path.name.removeprefix("gpus.db"): path.stat().st_mode & 0o777 for path in folder.iterdir()
    }


def test_only_the_owner_may_read_unless_told(record, path):
    steps = [([], 0o600), (["--readable-by", "all"], 0o644), ([], 0o644)]
    steps += [(["--readable-by", "group"], 0o640), (["--readable-by", "owner"], 0o600)]
    for flags, mode in steps:
        recorder = record("--demo", *flags, umask=0o077 if flags else 0).add(1)
        assert modes(path.parent) == {"": mode, "-wal": mode, "-shm": mode}
        recorder.stop(signal.SIGKILL)


@pytest.mark.parametrize("state", ["running", "killed", "stopped", "copied"])
def test_a_reader_need_not_be_able_to_write(ergtop, record, path, state):
    recorder = record("--demo").add(2)
    seen = recorder.newest()
    if state != "running":
        recorder.stop(signal.SIGKILL if state == "killed" else signal.SIGTERM)
    if state == "copied":
        edit(path, "PRAGMA journal_mode = WAL")
    names = os.listdir(path.parent)
    for name in names:
        (path.parent / name).chmod(0o444)
    path.parent.chmod(0o555)
    ergtop.prefix = POWERLESS if os.geteuid() == 0 else []
    try:
        assert "Permission denied" in ergtop.run("record", path, "--demo", status=1).stderr
        assert len(replayed(ergtop, path)) >= seen
        assert os.listdir(path.parent) == names
    finally:
        path.parent.chmod(0o755)


def test_a_file_from_before_a_metric_and_one_from_after(ergtop, path):
    """The first lacks temperature_c, and has a metric that this version does not know."""
    make_history(ergtop, path, frames=5)
    view = query(path, "SELECT sql FROM sqlite_schema WHERE name = 'gpus'")[0][0]
    view = view.replace('"temperature_c"', '"glow_c"')
    edit(
        path,
        f"""DROP VIEW gpus;
        ALTER TABLE gpus_bases RENAME temperature_c TO glow_c;
        ALTER TABLE gpus_changes RENAME temperature_c TO glow_c;
        UPDATE metrics SET key = 'glow_c', formula = replace(formula, 'temperature_c', 'glow_c')
            WHERE key = 'temperature_c';
        {view}""",
    )
    glow = query(path, "SELECT glow_c, missing ->> 'glow_c' FROM gpus")

    def reasons():
        return [f["gpus"][0]["missing"].get("temperature_c") for f in replayed(ergtop, path)]

    assert reasons() == ["unread"] * 5
    make_history(ergtop, path, START_S + 60, frames=2)
    assert reasons() == ["unread"] * 5 + [None] * 2
    assert (
        query(path, "SELECT glow_c, missing ->> 'glow_c' FROM gpus")
        == glow + [(None, "unread")] * 4
    )


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "record needs a file"),
        (["a", "b"], "no flag takes the argument 'b'"),
        (["a", "--keep", "1m"], "'min' for minutes or 'mo' for months"),
        *(
            (["a", "--keep", age], "an age such as")
            for age in ("30", "2026", "0d", "today", "9:00")
        ),
        (["a", "--max-size", "500"], "a size from 1MB up"),
        (["a", "--readable-by", "me"], "owner, group or all"),
        (["a", "--interval", "0"], "--interval takes seconds"),
        (["a", "--fields", "heat"], "--fields: "),
    ],
)
def test_wrong_usage_makes_no_file(ergtop, tmp_path, arguments, words):
    assert words in ergtop.run("record", *arguments, status=2, cwd=tmp_path).stderr
    assert os.listdir(tmp_path) == []


def test_the_views_have_the_keys_of_json_and_the_pages_queries_run(ergtop, path):
    make_history(ergtop, path, int(time.time()) - 600, frames=40)
    frame = replayed(ergtop, path, "--fields", "all")[-1]
    for table in metric_tables():
        view = "frames" if table.name == "frame" else table.name
        columns = [name for (name,) in query(path, "SELECT name FROM pragma_table_info(?)", view)]
        keys = [metric.key for metric in table.metrics if (view, metric.key) != ("frames", "time")]
        assert columns == ["frame", "session", "time", "position", *keys, "missing"]
    rows = query(path, "SELECT command, rss_bytes, energy_j FROM processes WHERE frame = 40")
    assert rows == [(p["command"], p["rss_bytes"], p["energy_j"]) for p in frame["processes"]]

    examples = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/record.md").read_text(), re.S)
    assert len(examples) >= 3 and all(query(path, example) for example in examples)


def test_the_flags_and_tables_are_pinned_and_described(ergtop, path):
    shared = flags_in_help(ergtop).keys() - {"--interval", "--fields", "--json", "--csv"}
    found = [
        f"{command} {name} {re.sub('[A-Z]+', 'X', values)}".strip()
        for command in ("record", "replay")
        for name, values in flags_in_help(ergtop, command).items()
        if name not in shared
    ]
    page = (ROOT / "docs/record.md").read_text()
    assert [line for line in found if not re.search(f"`{line.split()[1]}[` ]", page)] == []
    make_history(ergtop, path, frames=1)
    for table in ("sessions", "timeline", "metrics", "settings"):
        for (column,) in query(path, "SELECT name FROM pragma_table_info(?)", table):
            found.append(f"{table}.{column}")
            assert f"`{column}`" in page
    found.append(f"application_id {query(path, 'PRAGMA application_id')[0][0]}")
    # Each version that was ever written is still read.
    found += [f"user_version {n + 1}" for n in range(query(path, "PRAGMA user_version")[0][0])]
    check("record.txt", found)
