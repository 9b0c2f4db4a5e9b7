"""`ergtop record` and `ergtop replay` under Wine. Only the Windows build opens a file in use."""

import contextlib
import gzip
import signal

from harness import cards
from harness.program import strict_json, wait_for
from harness.recordings import Recorder, contents, edit, replayed
from harness.wine import *  # noqa: F403
from harness.wine import windows_path
from test_replay import FIXTURES, within


def test_a_killed_recorder_leaves_a_file_that_the_next_appends_to(ergtop, machine, tmp_path):
    machine.add(cards.h100(temperature_c=81))
    name, kept = windows_path(tmp_path / "été #1.db"), []
    for _ in range(2):
        with contextlib.closing(Recorder(ergtop, None, name=name)) as recorder:
            recorder.says("recording to")

            def has_grown(least=len(kept) + 2):  # noqa: B008
                return ergtop.run("replay", name, "--json", status=None).stdout.count("\n") >= least

            wait_for(has_grown, "frames")
            assert "another recorder" in ergtop.run("record", name.lower(), status=1).stderr
            recorder.stop(signal.SIGKILL)
        frames = replayed(ergtop, name)
        assert frames[: len(kept)] == kept and len(frames) >= len(kept) + 2
        kept = frames
    assert {frame["gpus"][0]["temperature_c"] for frame in kept} == {81}


def test_a_recording_made_on_linux(ergtop, tmp_path):
    (tmp_path / "a.db").write_bytes(gzip.decompress((FIXTURES / "version-1.db.gz").read_bytes()))
    lines = gzip.decompress((FIXTURES / "version-1.jsonl.gz").read_bytes()).splitlines()
    assert within(list(map(strict_json, lines)), replayed(ergtop, windows_path(tmp_path / "a.db")))


def test_what_is_refused_is_untouched(ergtop, tmp_path):
    edit(tmp_path / "other.db", "PRAGMA journal_mode = WAL; CREATE TABLE t (a)")
    before = contents(tmp_path)
    for arguments, words in (
        (["other.db"], "of another kind"),
        (["."], "it is a folder"),
        (["new.db", "--readable-by", "group"], "no group on Windows"),
    ):
        assert words in ergtop.run("record", *arguments, status=1, cwd=tmp_path).stderr
    assert contents(tmp_path) == before
