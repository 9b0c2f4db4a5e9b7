"""`ergtop run` and rate files on the Windows build."""

import contextlib

import pytest
from harness import cards
from harness.program import strict_json
from harness.standin import GIB
from harness.terminal import CTRL_C, Terminal
from harness.wine import *  # noqa: F403
from harness.wine import STANDIN, windows_path
from test_run import start  # noqa: F401

OCCUPANT = windows_path(STANDIN / "occupant.exe")


def test_streams_and_the_status_pass_through(ergtop, machine, tmp_path):
    machine.add(cards.h100(power_mw=300_000))
    output, prices = tmp_path / "bericht ä.json", tmp_path / "preise ä.csv"
    prices.write_text("Zeit;Preis (ct/kWh)\r\n00:00;30,5\r\n", encoding="utf-16")
    flags = ["--json", "--output", windows_path(output), "--price", windows_path(prices)]
    script = "set /p word=& call echo got %word%& echo err>&2& exit 300"
    result = ergtop.run(
        "run", *flags, "--", "cmd", "/c", script, input=b"it\r\n", stdin=None, status=300 % 256
    )
    assert (result.stdout.strip(), result.stderr.strip()) == ("got it", "err")
    report = strict_json(output.read_bytes())
    assert report["exit_code"] == 300 and report["includes"] == ["gpu0"]
    # So short a command ends before the meter has found the counter's rhythm, and it says so.
    error_j = abs(report["energy_j"] - 300 * report["elapsed_s"])
    assert report["energy_j"] > 0 and error_j <= report["gpus"][0]["uncertainty_j"]
    assert report["cost"] == pytest.approx(report["energy_j"] / 3.6e6 * 0.305, rel=1e-2)


def test_the_command_line_arrives_whole(ergtop, tmp_path):
    words = ["two words", 'a "quote"', "", "end\\", "--", "ä 日本"]
    inner = [windows_path(f"{ergtop.path}.exe"), "run", "--json", "--", "cmd", "/c", "rem", *words]
    flags = ["--output", windows_path(tmp_path / "a report"), "--price", "0.3 EUR"]
    assert strict_json(ergtop.run("run", *flags, "--", *inner).stderr)["command"][3:] == words


def test_scripts_are_found_and_what_cannot_run_is_told(ergtop, tmp_path):
    (tmp_path / "script.cmd").write_text("@exit /b %1\r\n")
    ergtop.run("run", windows_path(tmp_path / "script"), 4, status=4)
    assert "cmd /c" in ergtop.run("run", "no-such-program", status=127).stderr
    (tmp_path / "damaged.exe").write_text("MZ")
    ergtop.run("run", windows_path(tmp_path / "damaged.exe"), status=126)
    result = ergtop.run(
        "run",
        "--output",
        windows_path(tmp_path / "no/such"),
        "--",
        "cmd",
        "/c",
        "echo ran",
        status=125,
    )
    assert result.stdout == ""


def test_a_grandchild_has_a_share_and_a_stranger_has_none(machine, children, start):  # noqa: F811
    gpu = machine.add(cards.h100(loaded=True))
    stranger = children.sleeping()
    run = start(["cmd", "/c", OCCUPANT])
    with machine.at_once():
        gpu.add_process(int(run.read()), sm_percent=40, memory_bytes=GIB)
        gpu.add_process(stranger, sm_percent=40, memory_bytes=4 * GIB)
    run.await_frames(8)
    report = run.report()
    assert report["missing"] == {}, report["notices"]
    assert 0 < report["command_energy_j"] <= 0.501 * report["energy_j"]
    assert report["peak_gpu_memory_bytes"] == GIB


def test_after_ctrl_c_there_is_still_a_report(ergtop):
    with contextlib.closing(Terminal()) as terminal:
        terminal.start(
            [ergtop.path, "run", OCCUPANT],
            ergtop.env({"OCCUPANT_COMMAND": "x"}),
        )
        terminal.until(lambda: terminal.text.strip().isdigit(), "the command to start")
        terminal.press(CTRL_C)
        terminal.shows("took", "There is no figure")
