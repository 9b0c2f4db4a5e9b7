"""`ergtop report` on the Windows build. test_windows_same.py runs its C tests there."""

import contextlib
import csv
import io

from harness.program import strict_json
from harness.recordings import Recorder
from harness.totals import HOSTILE, History
from harness.wine import *  # noqa: F403
from harness.wine import windows_path


def test_every_format_from_a_file_that_windows_made(ergtop, tmp_path):
    path = tmp_path / "gpüs.db"
    name = windows_path(path)
    with contextlib.closing(Recorder(ergtop, path, "--demo", name=name)) as recorder:
        recorder.says("recording to")
    ergtop.run("--version")  # by its end, Wine has closed what the killed recorder had open
    History(path).add_hostile("2026-03-01T12:00Z", "2026-03-01T13:00Z")

    def report(*flags):
        return ergtop.run("report", name, "--period", "March 2026", "--price", 2, *flags).stdout

    found = strict_json(report("--json"))
    assert tuple(row["key"] for row in found["rows"]) == HOSTILE
    rows = list(csv.DictReader(io.StringIO(report("--csv"), newline="")))
    assert sum(float(row["energy_j"]) for row in rows) == found["energy_j"] == 93_036_000
    assert "Gap of " in report() and "kWh per day" in report("--html")
