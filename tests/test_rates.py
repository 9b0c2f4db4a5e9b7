"""--price and --carbon in frames. tests/unit/test_rates.c has the spellings of files."""

import contextlib
import datetime

import pytest
from harness import cards
from harness.frames import said
from harness.program import ROOT
from harness.terminal import MODERN, Terminal

SAMPLES = ROOT / "tests/rates"
KWH_J = 3.6e6


def test_without_rates_there_is_no_cost(ergtop):
    frame = ergtop.frame("--demo")
    keys = ["price_per_kwh", "cost", "currency", "carbon_g_per_kwh", "co2e_g", "cost_includes"]
    assert [frame[key] for key in keys] == [None] * 6 and frame["missing"] == {}
    assert "cost" not in ergtop.run("-1", "--demo").stdout


def test_the_cost_is_that_of_the_devices_named(ergtop, machine):
    machine.add(cards.h100(loaded=True))
    machine.add(cards.h100())
    machine.lose(machine.add(cards.h100()))
    stream = ergtop.follow("--price=-120 EUR/MWh", "--carbon", 380)
    first = stream.next()
    assert first["price_per_kwh"] == -0.12 and first["missing"]["cost"] == "too_soon"

    frame = stream.until(lambda frame: frame["cost"] is not None)
    kwh = sum(gpu["energy_j"] for gpu in frame["gpus"][:2]) / KWH_J
    assert frame["cost_includes"] == ["gpu0", "gpu1"] and frame["currency"] == "EUR"
    assert frame["cost"] == pytest.approx(-0.12 * kwh, rel=1e-3)
    assert frame["co2e_g"] == pytest.approx(380 * kwh, rel=1e-3)


def test_outside_the_files_rows_there_is_no_cost(ergtop, machine, tmp_path):
    machine.add(cards.h100())
    (tmp_path / "old.csv").write_text("2001-01-01T00:00Z,1\n2001-01-01T01:00Z,2\n")
    stream = ergtop.follow("--price", tmp_path / "old.csv", "--carbon", 1)
    frame = stream.until(lambda frame: frame["co2e_g"] is not None)
    assert frame["cost"] is None and frame["missing"]["cost"] == "unsupported"
    assert "its rates end at 2001-01-01 02:00 UTC" in said(frame)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_spreadsheets_file_in_local_time(ergtop, tmp_path, encoding):
    now = datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=9)))
    times = (now + datetime.timedelta(hours=hours) for hours in (-2, -1, 1))
    rows = (f"{at:%d.%m.%Y %H:%M};{n},5" for n, at in enumerate(times))
    path = tmp_path / "Preise für März.csv"
    path.write_bytes("\r\n".join(["Tarif", "Zeit;Preis (€/MWh)", *rows]).encode(encoding))
    frame = ergtop.frame("--price", path, env={"TZ": "JST-9"})
    assert (frame["price_per_kwh"], frame["currency"]) == (0.0015, "€")


def test_the_samples_are_read_even_from_a_pipe(ergtop):
    tariff = (SAMPLES / "tariff.csv").read_bytes()
    frame = ergtop.frame("--price", "/dev/stdin", input=tariff, stdin=None, env={"TZ": "UTC"})
    hour = int(frame["time"][11:13])
    assert frame["price_per_kwh"] == (
        0.31 if 7 <= hour < 17 else 0.425 if 17 <= hour < 23 else 0.19
    )
    for flag, name, end in [
        ("--price", "spot.csv", "2026-03-13 03:00 UTC"),
        ("--price", "months.csv", "2026-05-13 00:00 UTC"),
        ("--carbon", "grid.csv", "2026-03-13 02:00 UTC"),
    ]:
        assert f"end at {end}" in said(ergtop.frame(flag, SAMPLES / name, env={"TZ": "UTC"}))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"time,price\n03/04/2026 10:00,1\n", "rates.csv: line 2: '03/04/2026 10:00' could be"),
        (b"2026-10-25 02:00,1\n2026-10-25 02:00,2\n", "line 1: '2026-10-25 02:00' is in the hour"),
        (b"00:00,1\n12:00,\x1b[2J\n", r"line 2: '\x1b[2J' is no number"),
        (b"PK\x03\x04\x14\x00\x00\x00", "save the sheet as CSV"),
        (None, "No such file"),
    ],
)
def test_a_file_that_is_unclear_is_wrong_usage(ergtop, tmp_path, content, words):
    path = tmp_path / "rates.csv"
    if content:
        path.write_bytes(content)
    result = ergtop.run("--price", path, status=2, env={"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"})
    assert words in result.stderr and result.stdout == ""


def test_the_table_and_the_screen_say_what_is_included(ergtop):
    flags = ["--demo", "-o", 3, "--price", "0.30 EUR", "--carbon", 380]
    with contextlib.closing(Terminal(100, 30)) as terminal:
        terminal.start([ergtop.path, *flags], ergtop.env(MODERN))
        table = ergtop.run(*flags, "--count", 2, "--interval", 1.1).stdout
        terminal.shows(" EUR  CO2e 0.", "for GPU 3 + 2 CPUs + DRAM")
        terminal.press("q")
    first, second = (line for line in table.splitlines() if line.startswith("cost"))
    assert first == "cost ... at 0.300 EUR/kWh  CO2e ... at 380g/kWh"
    assert second.startswith("cost 0.000") and "for GPU 3 + 2 CPUs + DRAM in " in second
