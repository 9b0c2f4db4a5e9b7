"""`ergtop tune`: its choice, its report, and the limits that it leaves."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys

import pytest
from harness import cards
from harness.limits import guards, journals, kill_guard, wait_for_guards
from harness.program import PATIENCE_S, ROOT, strict_json, wait_for
from harness.terminal import MODERN, Terminal
from test_docs import flags_in_help
from test_hold import gpu, killed_with_its_guard  # noqa: F401
from test_surface import check

# ruff: noqa: F811

NAP = ("--", "sleep", "0.05")
TWO = ("--limits", 500, 200)
ZEUS = {
    "measurements": [
        {"power_limit": w, "energy": j, "time": s}
        for w, j, s in [(300, 2900, 10), (250, 2500, 10.4), (200, 2300, 11.6), (150, 2400, 16)]
    ]
}


@pytest.fixture
def profile(tmp_path):
    (tmp_path / "zeus.json").write_text(json.dumps(ZEUS))
    return tmp_path / "zeus.json"


def counting(tmp_path, run, then):
    """A command that does something else in one of its runs, which count from 1."""
    tally = tmp_path / "runs"
    return "--", "sh", "-c", f"echo >>{tally}; [ $(wc -l <{tally}) != {run} ] || {{ {then}; }}"


def test_it_measures_each_limit_and_its_json_is_a_profile(ergtop, machine, gpu, tmp_path):
    path = tmp_path / "tuned.json"
    work = (sys.executable, "-S", ROOT / "tests/harness/workload.py", 0.3)
    ergtop.run("tune", *TWO, "--goal", "slowdown:1000", "--json", "--output", path, "--", *work)
    report = strict_json(path.read_text())
    high, low = report["measurements"]
    assert (report["power_limit_w"], high["runs"], low["runs"]) == (200, 3, 3)
    assert low["elapsed_s"] > 0.3 * 1.69  # it saw the limit
    # A counter's step at each edge may hold some of the limit before or after.
    assert 150 < low["energy_j"] / low["elapsed_s"] < high["energy_j"] / high["elapsed_s"] < 600
    assert report["energy_saved_percent"] == pytest.approx(
        100 - 100 * low["energy_j"] / high["energy_j"], abs=0.01
    )
    assert machine.limits_set(gpu) == [500, 200, 500, 200, 500, 200, 500]
    assert journals(ergtop) == []

    again = strict_json(
        ergtop.run("tune", "--goal", "slowdown:1000", "--json", "--profile", path).stdout
    )
    assert (again["power_limit_w"], again["within_noise"]) == (200, None)
    flags = flags_in_help(ergtop, "tune").items()
    check(
        "tune.txt",
        [
            *(f"{name} {re.sub('[A-Z]+', 'X', values)}".strip() for name, values in flags),
            *report,
            *(f"measurements.{key}" for key in low),
        ],
    )


def test_a_terminal_gets_a_progress_bar(ergtop, machine, gpu):
    with contextlib.closing(Terminal(100, 60)) as terminal:
        argv = [ergtop.path, "tune", *TWO, "--goal", "slowdown:1000", *NAP]
        assert terminal.start(argv, ergtop.env(MODERN)).ends() == 0
        bars = [line.rstrip() for line in terminal.lines if line.startswith("ergtop: [")]
    assert re.fullmatch(r"ergtop: \[██·{18}\] 1/7  500 W  \S+s  \S+J  .* left", bars[0])
    assert re.fullmatch(r"ergtop: \[█{20}\] 7/7  200 W  \S+s  \S+J", bars[-1])


def test_it_goes_down_from_the_limit_found_and_keeps_one_only_if_asked(ergtop, machine, gpu):
    done = ergtop.run("tune", "--step", 150, "--goal", "slowdown:1000", "--apply", *NAP)
    assert set(machine.limits_set(gpu)) == {500, 350, 200}
    assert "Best for slowdown:1000: 200 W" in done.stderr and "under 5 s" in done.stderr
    wait_for_guards(ergtop)
    assert machine.limit_w(gpu) == 200 and journals(ergtop) == []


def test_a_difference_within_the_noise_is_called_so(ergtop, gpu, tmp_path):
    """One run of three is longer, which can never be significant; the limit itself does nothing."""
    gpu.power_mw = 100_000
    command = counting(tmp_path, 2, "sleep 1")
    done = ergtop.run("tune", *TWO, "--goal", "slowdown:1000", *command)
    assert "within the noise" in " ".join(done.stderr.split())


def test_a_failing_command_ends_it(ergtop, machine, gpu, tmp_path):
    done = ergtop.run("tune", *TWO, "--apply", "--json", *counting(tmp_path, 3, "exit 7"), status=7)
    report = strict_json(done.stderr.splitlines()[-1])
    assert (report["complete"], report["applied"], report["exit_code"]) == (False, False, 7)
    assert [one["power_limit_w"] for one in report["measurements"]] == [500]
    assert machine.limits_set(gpu) == [500, 200, 500]
    ergtop.run("tune", "--limits", 300, "--", tmp_path / "none", status=127)
    assert machine.limit_w(gpu) == 500


@pytest.mark.parametrize(
    ("run", "ending"),
    [(1, "KILL"), (2, "KILL"), (3, "KILL"), (5, "KILL"), (3, "INT"), (3, "TERM")],
)
def test_a_signal_at_each_stage(ergtop, machine, gpu, tmp_path, run, ending):
    """The stages are the warm-up, the baseline, the search and the confirmation."""
    waits = tmp_path / "waits"
    command = counting(tmp_path, run, f"touch {waits}; exec sleep 600")
    argv = [ergtop.path, "tune", "--limits", "450", "200", "--goal", "slowdown:1000", *command]
    with subprocess.Popen(argv, env=ergtop.env(), start_new_session=True) as process:
        try:
            wait_for(waits.exists)
            assert machine.limit_w(gpu) == (450 if run < 3 else 200)
        finally:
            os.killpg(process.pid, signal.Signals["SIG" + ending])
        assert process.wait(PATIENCE_S) != 0
    assert ending == "KILL" or machine.limit_w(gpu) == 500
    wait_for_guards(ergtop)
    assert machine.limit_w(gpu) == 500 and journals(ergtop) == []


def test_it_restores_without_its_guard(ergtop, machine, gpu, tmp_path):
    go = tmp_path / "go"
    command = "--", "sh", "-c", f"until [ -e {go} ]; do sleep 0.02; done"
    with subprocess.Popen([ergtop.path, "tune", "--limits", "300", *command], env=ergtop.env()):
        try:
            wait_for(lambda: machine.limit_w(gpu) == 300)
            assert "killed" not in ergtop.run("doctor").stdout
            assert "being tuned by another" in ergtop.run("tune", *NAP, status=125).stderr
            kill_guard(guards(ergtop)[0])
        finally:
            go.touch()
    assert machine.limit_w(gpu) == 500


@pytest.mark.parametrize("next_tune", [("--restore",), ("--limits", 400, *NAP)])
def test_after_a_killed_guard(python, ergtop, machine, gpu, next_tune):
    killed_with_its_guard(python, ergtop, machine, gpu)
    assert "at 300 W instead of 500 W" in ergtop.run("doctor", "--json").stdout
    assert "put the power limit of GPU 0 back to 500 W" in ergtop.run("tune", *next_tune).stderr
    assert machine.limit_w(gpu) == 500
    assert "killed" not in ergtop.run("doctor").stdout


def test_it_warns_of_others_on_its_gpus_only(ergtop, machine, gpu, children):
    other = machine.add(cards.h100())
    stranger = children.sleeping("python", "train.py")
    other.add_process(stranger)
    quiet = ergtop.run("tune", "--limits", 300, *NAP, env={"CUDA_VISIBLE_DEVICES": "0"})
    assert "Another process" not in quiet.stderr and machine.limits_set(other) == []
    loud = ergtop.run("tune", "--only", 1, "--limits", 300, *NAP)
    assert f"warning: Another process (PID {stranger.pid}) uses GPU 1" in loud.stderr


@pytest.mark.parametrize(
    ("flags", "env", "words"),
    [
        ((), {"NVML_STANDIN_UNPRIVILEGED": 1}, "needs root.*ERGTOP_CONTROL_SOCKET"),
        (("--limits", 100), {}, "The range is 200 W to 700 W"),
        (("--step", 400), {}, "no step below"),
        (("--only", 5), {}, "there is no GPU 5"),
        (("--demo",), {}, "demo"),
        ((), {"CUDA_VISIBLE_DEVICES": ""}, "no GPU to tune"),
        (("--output", "/proc/none/x"), {}, "cannot write"),
    ],
)
def test_what_cannot_work_is_said_before_any_run(ergtop, machine, gpu, flags, env, words):
    done = ergtop.run("tune", *flags, "--", "echo", "ran", env=env, status=125)
    assert re.search(words, done.stderr) and done.stdout == ""
    assert set(machine.limits_set(gpu)) <= {500}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "name a command"),
        (("--profile", "x", *NAP), "runs no command"),
        (("--goal", "cheap", *NAP), "--goal takes"),
        (("--profile", "x", "--step", 5), "--step"),
        (("--limits", "many", *NAP), "watts"),
        (("--price", 0.3, *NAP), "--price"),
    ],
)
def test_wrong_usage(ergtop, arguments, words):
    assert words in ergtop.run("tune", *arguments, status=2).stderr


@pytest.mark.parametrize(
    ("goal", "limit_w"), [("energy", 200), ("time", 300), ("cost:0.5", 250), ("slowdown:1.05", 250)]
)
def test_a_profile_of_zeuss(ergtop, profile, goal, limit_w):
    report = strict_json(ergtop.run("tune", "--goal", goal, "--profile", profile, "--json").stdout)
    assert (report["power_limit_w"], report["goal"], report["gpu_count"]) == (limit_w, goal, 1)


def test_a_profiles_table_plot_and_limit(ergtop, machine, gpu, profile):
    page = ergtop.run("tune", "--profile", profile, env={"LC_ALL": "C"}).stdout
    assert re.search(r"250 W .* \+4\.0% .* -13\.8% +240 W  \* best", page) and "*250W" in page
    assert page.isascii() and max(map(len, page.splitlines())) <= 80
    assert machine.limits_set(gpu) == []
    ergtop.run("tune", "--profile", profile, "--apply")
    wait_for_guards(ergtop)
    assert machine.limit_w(gpu) == 250
    profile.write_text('{"measurements": [{"power_limit": 300}]}')
    assert profile.name in ergtop.run("tune", "--profile", profile, status=1).stderr


def test_a_profiles_doubts_are_passed_on(ergtop, machine, gpu, profile):
    def chosen(**more):
        profile.write_text(json.dumps(ZEUS | {"gpu_count": 1} | more))
        report = strict_json(ergtop.run("tune", "--profile", profile, "--json").stdout)
        return report["complete"], " ".join(one["message"] for one in report["notices"])

    assert chosen(goal="cost:0.5", complete=True, notices=[]) == (True, "")
    assert "another goal" in chosen(goal="energy")[1]
    assert "of its own" in chosen(notices=[{"message": "Another process"}])[1]
    assert chosen(complete=False) == (False, "")
    assert "stopped early" in ergtop.run("tune", "--profile", profile, "--apply", status=1).stderr
    assert machine.limits_set(gpu) == []


def test_a_profile_does_not_raise_an_administrators_limit(ergtop, machine, gpu, profile):
    machine.set_limit(gpu, 225)
    done = ergtop.run("tune", "--profile", profile, "--apply", status=1)
    assert "250 W, is above the present limit" in done.stderr
    assert set(machine.limits_set(gpu)) == {225}


def test_a_price_among_the_settings_is_no_obstacle(ergtop, profile, tmp_path):
    (tmp_path / "config").write_text("price = 0.3\n")
    assert (
        "250 W" in ergtop.run("tune", "--config", tmp_path / "config", "--profile", profile).stdout
    )
