"""`ergtop report`. tests/unit/test_report.c has the sums under restarts and a stepping clock."""

import contextlib
import csv
import io
import itertools
import re
import time
import unicodedata
from datetime import UTC, datetime, timedelta

import pytest
from harness import cards, recordings
from harness.program import ROOT, strict_json, wait_for
from harness.recordings import START_S, Recorder, copy_history, make_history, query
from harness.standin import GIB
from harness.totals import HOSTILE, History
from test_docs import flags_in_help
from test_surface import check

KEYS = ("user", "job", "container", "gpu", "command")
NOON, ONE, TWO = (f"2026-03-01T{hour}:00Z" for hour in (12, 13, 14))
BERLIN = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}


@pytest.fixture
def history(ergtop, tmp_path):
    return History(copy_history(ergtop, tmp_path / "gpus.db", (START_S, 1)))


@pytest.fixture
def hour(history):
    """GPU 0 draws 660 W from noon until one, of which two users have 400 and 200."""
    history.watch(NOON, ONE)
    history.gpu(NOON, ONE)
    history.use(
        NOON, ONE, user="speech", job="slurm:7", gpu_mj=400 * 60_000, gpu_ms=45_000, held_ms=0
    )
    history.use(NOON, ONE, hidden="user", gpu_mj=200 * 60_000, gpu_ms=15_000, held_ms=6000)
    return history


def report(ergtop, source, *args, **options):
    path = getattr(source, "path", source)
    return strict_json(ergtop.run("report", path, "--json", *args, **options).stdout)


def sum_of_parts(found):
    rows_j = sum(row["energy_j"] or 0 for row in found["rows"])
    return rows_j + found["idle_energy_j"] + found["unattributed_energy_j"]


def counted_by_the_driver_j(path):
    """The growth of each GPU's own counter in each session, as its frames have it."""
    rows = query(
        path,
        """SELECT run, "index", energy_counter_j, energy_j, frames.elapsed_s FROM gpus
        JOIN frames USING (frame) JOIN (SELECT frame, session AS run FROM timeline) USING (frame)
        WHERE energy_counter_j IS NOT NULL ORDER BY 1, 2, frame""",
    )
    total_j = 0
    for _, group in itertools.groupby(rows, lambda row: row[:2]):
        (*_, start_j, first_j, elapsed_s), *_, (*_, end_j, last_j, _) = group
        # On a busy machine the recorder can miss the frame that the monitor counts from.
        total_j += last_j if elapsed_s > 0 and first_j is None else end_j - start_j
    return total_j


def record_until(recorder, condition):
    """Until the newest frame of the last GPU is so."""
    newest = f'SELECT {condition} FROM gpus ORDER BY frame DESC, "index" DESC LIMIT 1'
    wait_for(lambda: query(recorder.add(1).path, newest)[0][0], condition)


def test_it_adds_up_to_the_drivers_own_counters_across_a_restart(
    ergtop, machine, children, tmp_path
):
    path = tmp_path / "gpus.db"
    busy, shaky = machine.add(cards.h100(loaded=True)), machine.add(cards.h100())
    busy.add_process(children.sleeping("python", "long.py"), memory_bytes=GIB, sm_percent=60)
    for _ in range(2):
        short = busy.add_process(children.sleeping("python", "short.py"), sm_percent=30)
        with contextlib.closing(Recorder(ergtop, path, "--idle-power", 60)) as recorder:
            record_until(recorder, "energy_j > 0")
            recorder.add(3)
            short.remove()
            fault = machine.lose(shaky)
            record_until(recorder, "state = 'lost'")
            fault.remove()
            record_until(recorder, "energy_j > 0")
            assert recorder.stop() == 0

    counted_j = counted_by_the_driver_j(path)
    for by in KEYS:
        found = report(ergtop, path, "--by", by)
        assert sum_of_parts(found) == pytest.approx(counted_j, rel=1e-3)
        assert found["energy_j"] == pytest.approx(counted_j, rel=1e-3)
    assert {row["key"] for row in found["rows"] if row["energy_j"]} >= {
        "python long.py",
        "python short.py",
    }
    assert found["idle_energy_j"] > 0
    assert "not_recording" in [gap["cause"] for gap in found["gaps"]]
    assert found["includes"] == ["gpu0", "gpu1"] and not found["simulated"]
    assert found["gpus"][1]["unread_s"] > 0 and found["gpus"][0]["uuid"] == busy.uuid
    assert query(path, "SELECT sum(energy_j) FROM usage")[0][0] == pytest.approx(found["energy_j"])


def test_the_figures_of_an_hour(ergtop, hour):
    found = report(ergtop, hour, "--price", "30 ct", "--carbon", 400)
    speech, hidden = found["rows"]
    assert (speech["key"], speech["energy_j"], speech["gpu_hours"]) == ("speech", 1440000, 0.75)
    assert (speech["cost"], speech["co2e_g"], speech["held_gpu_hours"]) == (0.12, 160, 0)
    assert (hidden["key"], hidden["missing"]["key"], hidden["held_gpu_hours"]) == (
        None,
        "hidden",
        0.1,
    )
    assert (found["energy_j"], found["cost"], found["gpu_hours"]) == (660 * 3600, 0.198, 1)
    assert found["cpu_energy_j"] is None and "cpu_energy_j" in found["missing"]

    found = report(ergtop, hour, "--by", "job")
    assert [row["key"] for row in found["rows"]] == ["slurm:7", None]
    assert "key" not in found["rows"][1]["missing"]
    assert found["cost"] is None and "cost" not in found["missing"]


def test_the_table_and_csv_say_the_same(ergtop, hour):
    lines = ergtop.run(
        "report", hour.path, "--price", "0.3 EUR", env={"TZ": "UTC"}
    ).stdout.splitlines()
    assert (
        lines[0] == "node7  2026-03-01 12:00 to 2026-03-01 13:00 UTC  1h00m recorded, without a gap"
    )
    cells = [re.sub(r"[█▏▎▍▌▋▊▉·|]|\.\.+|\B\.\B", "", line).split() for line in lines[2:8]]
    assert cells[0][:2] == ["USER", "~ENERGY"]
    assert cells[1] == ["speech", "400.0Wh", "61%", "0.750", "0", "0.120", "EUR"]
    assert [row[0] for row in cells[2:]] == ["(hidden)", "(idle)", "(unattributed)", "total"]
    assert "GPU 0 gave. It leaves out the CPUs" in lines[9] and "0.30 EUR per kWh" in lines[10]

    result = ergtop.run("report", hour.path, "--csv", "--until", TWO)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [row["part"] for row in rows] == ["process", "process", "idle", "unattributed"]
    assert sum(float(row["energy_j"]) for row in rows) == 660 * 3600
    assert rows[0]["cpu_energy_j"] == "" and "Gap of 1h00m" in result.stderr


@pytest.mark.parametrize(("day", "hours"), [("2026-03-29", 23), ("2025-10-26", 25)])
def test_a_local_day_on_which_the_clocks_change(ergtop, history, day, hours):
    midnight = datetime.fromisoformat(f"{day}T00:00Z")
    around = [(midnight + timedelta(days=days)).isoformat() for days in (-1, 2)]
    history.watch(*around)
    history.gpu(*around, gpu_ms=60_000)
    found = report(ergtop, history, "--period", day, env=BERLIN)
    assert (found["energy_j"], found["vacant_gpu_hours"]) == (60 * 3600 * hours, hours)
    assert report(ergtop, history, "--period", f"{day} UTC", env=BERLIN)["recorded_s"] == 86400
    page = ergtop.run("report", history.path, "--period", day, "--html", env=BERLIN).stdout
    assert page.count("(idle): 12.5 Wh") == 4 * hours


def test_times_ago_reach_up_to_now(ergtop, history):
    now = datetime.fromtimestamp(time.time() // 60 * 60, UTC)
    since, until = ((now - timedelta(hours=hours)).isoformat() for hours in (3, 2))
    history.watch(since, until)
    history.gpu(since, until)
    found = report(ergtop, history, "--since", "1 week ago")
    assert found["energy_j"] == 60 * 3600 and len(found["gaps"]) == 2
    assert found["gaps"][1]["length_s"] >= 7200


def test_a_period_without_a_record_is_unknown_and_says_where_the_record_is(ergtop, hour):
    found = report(ergtop, hour, "--period", "2026-02-01 UTC")
    assert (found["energy_j"], found["gpu_hours"], found["rows"]) == (None, None, [])
    assert [gap["length_s"] for gap in found["gaps"]] == [86400]
    for flags in ([], ["--html"], ["--csv"]):
        result = ergtop.run("report", hour.path, "--until", "2020", *flags, env={"TZ": "UTC"})
        assert "runs from 2026-03-01 12:00 to 2026-03-01 13:00 UTC" in result.stdout + result.stderr


def test_energy_that_could_not_be_shared_is_unknown_or_marked(ergtop, hour):
    hour.use(NOON, ONE, user="mig", gpu_ms=1000, unread_ms=60_000)
    hour.use(NOON, ONE, user="speech", gpu_ms=1000, unread_ms=60_000)
    hour.use(NOON, ONE, "unattributed", "gpu1", unread_ms=60_000)
    hour.use(NOON, ONE, "unattributed", "gpu2", gpu_mj=1, method="integrated")
    found = report(ergtop, hour, "--price", 1)
    speech, _, mig = found["rows"]
    assert speech["energy_partial"] and (mig["energy_j"], mig["cost"]) == (None, None)
    assert found["includes"] == ["gpu0", "gpu2"] and found["gpus"][1]["energy_j"] is None
    text = ergtop.run("report", hour.path).stdout
    assert "*400.0Wh" in text and re.search(r"^mig +n/a", text, re.M)
    assert (
        "GPU 1: The energy could not be read" in text and "GPU 2: The energy is estimated" in text
    )


def test_by_gpu_one_that_nobody_used_has_zero_and_a_lost_one_nothing(ergtop, hour):
    hour.gpu(NOON, ONE, index=10, gpu_ms=60_000)
    hour.use(NOON, ONE, "unseen", "gpu2", gpu_ms=60_000)
    hour.use(NOON, ONE, "unattributed", "cpu0", cpu_mj=1000)
    found = report(ergtop, hour, "--by", "gpu")
    rows = [(row["key"], row["energy_j"], row["gpu_hours"]) for row in found["rows"]]
    assert rows == [("0", 600 * 3600, 1), ("2", None, None), ("10", 0, 0)]
    assert [gpu["energy_j"] for gpu in found["gpus"]] == [660 * 3600, None, 60 * 3600]
    assert (found["vacant_gpu_hours"], found["unseen_gpu_hours"]) == (1, 1)


def test_a_period_that_is_not_over_and_a_card_that_was_changed_are_said(ergtop, hour):
    def notices(*args):
        return " ".join(each["message"] for each in report(ergtop, hour, *args)["notices"])

    assert notices("--until", "now") == ""
    assert "The period is not over" in notices("--until", "2100")
    for uuid in ("GPU-old", "GPU-new"):
        hour.use(NOON, ONE, "unattributed", uuid=uuid, gpu_mj=1)
    assert notices().startswith("GPU 0: More than one card")


def test_which_rates_apply(ergtop, history, tmp_path):
    history.watch(NOON, ONE, has_price=1, currency="EUR")
    history.gpu(NOON, ONE)
    history.use(NOON, ONE, user="a", gpu_mj=940 * 60_000, cost_nano=10**7)
    (tmp_path / "config").write_text("price = 5\n")
    config = ("--config", tmp_path / "config")
    (tmp_path / "spot.csv").write_text(f"{NOON},1\n2026-03-01T12:30Z,3\n")

    def cost(*args):
        found = report(ergtop, history, *args)
        return found["cost"], found["price_source"], found["currency"]

    assert cost() == cost(*config) == (0.6, "recorded", "EUR")
    assert cost("--price", tmp_path / "spot.csv") == (2, "given", None)
    history.watch(ONE, TWO, has_price=1, currency="USD")
    history.gpu(ONE, TWO)
    assert cost() == (None, "recorded", None) and cost(*config) == (5.3, "given", None)
    assert "several currencies" in ergtop.run("report", history.path).stdout
    assert cost("--price", tmp_path / "spot.csv")[0] is None


def test_simulated_figures_are_marked_in_every_format(ergtop, tmp_path):
    path = make_history(ergtop, tmp_path / "demo.db")
    assert report(ergtop, path)["simulated"] is True
    assert ergtop.run("report", path).stdout.startswith("SIMULATED")
    assert "<mark>SIMULATED</mark>" in ergtop.run("report", path, "--html").stdout
    rows = csv.DictReader(io.StringIO(ergtop.run("report", path, "--csv").stdout))
    assert {row["simulated"] for row in rows} == {"true"}


def is_harmless(text):
    return not any(unicodedata.category(c) in ("Cc", "Cf") for c in text)


@pytest.mark.parametrize("by", ["user", "command"])
def test_hostile_names_stay_text(ergtop, history, by):
    history.add_hostile(NOON, ONE)
    assert tuple(row["key"] for row in report(ergtop, history, "--by", by)["rows"]) == HOSTILE

    text = ergtop.run("report", history.path, "--by", by, "--csv").stdout
    rows = list(csv.reader(io.StringIO(text, newline="")))
    assert len(rows) == len(HOSTILE) + 3 and len({len(row) for row in rows}) == 1
    for cell in (cell for row in rows for cell in row):
        assert is_harmless(cell) and not cell.lstrip().startswith(tuple("=+-@＝")), cell
    assert rows[1][4] == "'" + HOSTILE[0]

    lines = ergtop.run("report", history.path, "--by", by).stdout.split("\n\n")
    assert len(lines[1].split("\n")) == len(HOSTILE) + 4
    assert is_harmless("".join(lines).replace("\n", ""))

    page = ergtop.run("report", history.path, "--by", by, "--html").stdout
    assert not re.search("<(script|img|b id|!--)", page) and is_harmless(page.replace("\n", ""))


def test_a_hostile_command_line_arrives_as_text(ergtop, machine, children, tmp_path):
    child = children.sleeping(b"=1+1\r\n\x1b[2J\xff<script>")
    machine.add(cards.h100()).add_process(child, sm_percent=5)
    with contextlib.closing(Recorder(ergtop, tmp_path / "gpus.db")) as recorder:
        recorder.add(1)
        wait_for(lambda: query(recorder.path, "SELECT 1 FROM usage WHERE command LIKE '=%'"))
    text = ergtop.run("report", recorder.path, "--by", "command", "--csv").stdout
    assert r",'=1+1\r\n\x1b[2J\xff<script>," in text


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--by", "pod"], "user, job, container, gpu or command"),
        (["--since", "soon"], "--since 'soon' is not a time"),
        (["--since", "today", "--until", "2020"], "must end after it begins"),
        (["--since", "2026-03", "--until", "2026-03"], "use --period"),
        (["--period", "14:00"], "a day, a week"),
        (["--period", "today", "--until", "now"], "--until"),
        (["--json", "--html"], "--html"),
        (["--price", "no.csv"], "no.csv"),
    ],
)
def test_wrong_usage(ergtop, args, words):
    result = ergtop.run("report", "gpus.db", *args, status=2)
    assert words in result.stderr and not result.stdout


def test_without_a_file(ergtop, tmp_path):
    assert "name a recording" in ergtop.run("report", status=2).stderr
    assert "absent.db" in ergtop.run("report", tmp_path / "absent.db", status=1).stderr


def test_quarters_give_what_minutes_do_in_a_file_that_had_none(ergtop, tmp_path):
    """Format version 1 lacks the table, and gains it from the next recorder."""
    path = make_history(
        ergtop, tmp_path / "gpus.db", START_S + 420, frames=250, gpus=1, processes=1
    )
    prices = tmp_path / "prices.csv"
    prices.write_text("".join(f"2026-03-01T00:{15 * n:02}Z,0.{n + 1}\n" for n in range(4)))
    asked = ("--until", "2026-03-01T00:50Z", "--price", prices)
    quarters = query(path, "SELECT * FROM quarters")
    by_quarters = report(ergtop, path, *asked)

    recordings.edit(path, "DROP TABLE quarters; PRAGMA user_version = 1")
    assert report(ergtop, path, *asked) == by_quarters and by_quarters["cost"] > 0
    make_history(ergtop, path, START_S + 86400, frames=1)
    assert query(path, "SELECT * FROM quarters") == quarters

    recordings.edit(path, f"DELETE FROM minutes WHERE start - {START_S} BETWEEN 900 AND 2699")
    assert report(ergtop, path, *asked)["cost"] == by_quarters["cost"]


@pytest.mark.parametrize(
    "edit",
    [
        "DELETE FROM accounts WHERE id = 3",
        "UPDATE accounts SET device = 'gpu99999999999'",
        "UPDATE stretches SET to_ms = 9e18",
        "DROP TABLE hours",
    ],
)
def test_edited_totals_are_refused_by_name(ergtop, hour, edit):
    hour.sql(edit)
    result = ergtop.run("report", hour.path, "--until", ONE, status=1)
    assert "gpus.db: it is damaged or was edited" in result.stderr and not result.stdout


def json_keys(value, prefix=""):
    for key, item in value.items():
        yield prefix + key
        for inner in item if isinstance(item, list) else [item]:
            if isinstance(inner, dict) and key != "missing":
                yield from json_keys(inner, f"{prefix}{key}.")


def test_flags_keys_and_tables_are_promised_and_described(ergtop, hour):
    hour.use(NOON, ONE, "unseen", gpu_ms=1000)
    flags = flags_in_help(ergtop, "report")
    keys = set(json_keys(report(ergtop, hour, "--until", TWO)))
    header = ergtop.run("report", hour.path, "--csv").stdout.splitlines()[0].split(",")
    tables = ("accounts", "stretches", "minutes", "quarters", "hours", "days", "usage")
    columns = [
        (table, row[1]) for table in tables for row in hour.sql(f"PRAGMA table_info({table})")
    ]
    check(
        "report.txt",
        [
            *(name + " X" * bool(values) for name, values in flags.items()),
            *(f"json {key}" for key in keys),
            *(f"csv {key}" for key in header),
            *(f"sql {table}.{column}" for table, column in columns),
        ],
    )
    page = (ROOT / "docs/report.md").read_text()
    own = flags.keys() - flags_in_help(ergtop).keys()
    names = {*own, *header, *(key.split(".")[-1] for key in keys), *(name for _, name in columns)}
    assert sorted(name for name in names if not re.search(rf"`{name}[` ]", page)) == []
