"""`ergtop run`: what it reports."""

import contextlib
import os
import re
import signal
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from harness import cards
from harness.powercap import Powercap
from harness.program import PATIENCE_S, strict_json, wait_for
from harness.standin import GIB, Error
from harness.terminal import MODERN, Terminal
from test_containers import HOST_PIDS, container  # noqa: F401
from test_cpu_energy import bridge  # noqa: F401
from test_surface import check

# Prints its PID, and ends at the next line of input.
WAITS = ["sh", "-c", "echo $$; read line"]


class Run:
    """A running `ergtop run --json`, whose command is told when to go on."""

    def __init__(self, ergtop, machine, command, flags, env):
        self._machine = machine
        self.process = subprocess.Popen(
            [
                *ergtop.prefix,
                ergtop.path,
                "run",
                "--json",
                "--interval=0.1",
                *map(str, flags),
                "--",
                *command,
            ],
            env=ergtop.env(env),
            start_new_session=True,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        self._watchdog = threading.Timer(PATIENCE_S, self._kill)  # so that no read waits for good
        self._watchdog.start()

    def read(self):
        return self.process.stdout.readline().strip()

    def go_on(self):
        print(file=self.process.stdin, flush=True)

    def await_frames(self, count=4):
        def looks():
            return self._machine.calls("ComputeRunningProcesses", 0)

        until = looks() + count
        wait_for(lambda: looks() >= until, "frames")

    def report(self, status=0):
        _, errors = self.process.communicate("\n", timeout=PATIENCE_S)
        assert self.process.returncode == status, errors
        return strict_json(errors.splitlines()[-1])

    def close(self):
        self._watchdog.cancel()
        with self.process:
            self._kill()

    def _kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)


@pytest.fixture
def start(ergtop, machine):
    with contextlib.ExitStack() as runs:
        yield lambda command, *flags, env=None: runs.enter_context(
            contextlib.closing(Run(ergtop, machine, command, flags, env))
        )


def report_of(ergtop, *args, **options):
    return strict_json(ergtop.run("run", "--json", *args, **options).stderr.splitlines()[-1])


def notices(report):
    return "\n".join(notice["message"] for notice in report["notices"])


# ---- Figures ----


def test_energy_power_and_cost_of_each_device(ergtop, machine, start, tmp_path):
    machine.add(cards.h100(power_mw=500_000))
    machine.add(cards.h100(power_mw=100_000))
    rapl = Powercap(tmp_path)
    rapl.zone("0", "package-0", watts=120)
    rapl.zone("0:0", "dram", watts=15)
    with rapl.running():
        run = start(WAITS, "--sysfs", tmp_path, "--price", "0.3 EUR", "--carbon", 400)
        run.read()
        run.await_frames(8)
        report = run.report()

    [cpu] = report["cpus"]
    for gpu, watts in zip(report["gpus"], (500, 100), strict=True):
        true_j = watts * report["elapsed_s"]
        assert gpu["energy_j"] == pytest.approx(true_j, abs=gpu["uncertainty_j"] + 0.1 * true_j)
        assert (
            gpu["peak_power_w"]
            >= gpu["mean_power_w"]
            == pytest.approx(gpu["energy_j"] / report["elapsed_s"], rel=1e-3)
        )
        assert (gpu["command_energy_j"], gpu["peak_gpu_memory_bytes"]) == (0, 0)
    assert cpu["energy_j"] > 4 * cpu["dram_energy_j"] > 0
    assert 0 <= cpu["command_energy_j"] <= cpu["energy_j"]
    assert report["includes"] == ["gpu0", "gpu1", "cpu0", "dram0"] and not report["partial"]
    parts_j = [gpu["energy_j"] for gpu in report["gpus"]] + [cpu["energy_j"], cpu["dram_energy_j"]]
    assert report["energy_j"] == pytest.approx(sum(parts_j), abs=0.01)
    assert report["cost"] == pytest.approx(report["energy_j"] / 3.6e6 * 0.3, rel=1e-3)
    assert report["co2e_g"] == pytest.approx(report["energy_j"] / 3.6e6 * 400, rel=1e-3)


def test_the_share_is_that_of_all_descendants_and_of_nobody_else(machine, children, start):
    gpus = [machine.add(cards.h100(loaded=True, power_mw=500_000)) for _ in range(2)]
    gpus[0].add_process(children.sleeping(), sm_percent=50, memory_bytes=8 * GIB)
    # A child, and an orphan in a session of its own that ends early.
    script = "(setsid sleep 60 & echo $!); sleep 60 & echo $!; read line; kill $!"
    run = start(["sh", "-c", script], "--idle-power", 100)
    orphan, child = int(run.read()), int(run.read())
    try:
        with machine.at_once():
            gpus[0].add_process(child, sm_percent=50, memory_bytes=GIB)
            early = gpus[1].add_process(orphan, sm_percent=90, memory_bytes=2 * GIB)
            gpus[1].add_process(children.sleeping(), sm_percent=0, memory_bytes=GIB)
        run.await_frames(10)
        early.remove()
    finally:
        os.kill(orphan, signal.SIGKILL)
    run.await_frames(10)
    report = run.report()

    shared, left = (gpu["command_energy_j"] / gpu["energy_j"] for gpu in report["gpus"])
    assert 0.25 < shared <= 0.401 and 0.15 < left < 0.65  # half of 80%; all of it for half the time
    assert report["command_energy_j"] == pytest.approx(
        sum(gpu["command_energy_j"] for gpu in report["gpus"]), abs=0.01
    )
    assert [gpu["peak_gpu_memory_bytes"] for gpu in report["gpus"]] == [GIB, 2 * GIB]
    assert report["peak_gpu_memory_bytes"] == 3 * GIB


def test_a_share_that_cannot_be_known_is_not_zero(machine, children, start):
    gpus = [machine.add(cards.h100(loaded=True, memory_used_bytes=0)) for _ in range(3)]
    gpus[0].add_process(children.sleeping())
    machine.fail(Error.NOT_SUPPORTED, "ProcessUtilization")
    machine.fail(Error.NO_PERMISSION, "RunningProcesses", gpus[1])
    run = start(WAITS)
    pid = int(run.read())
    gpus[0].add_process(pid, memory_bytes=GIB)
    gpus[2].add_process(pid, memory_bytes=GIB)
    run.await_frames()
    report = run.report()
    reasons = [gpu["missing"].get("command_energy_j") for gpu in report["gpus"]]
    assert reasons == ["unsupported", "denied", None] and report["gpus"][2]["command_energy_j"] > 0
    assert report["command_energy_j"] is None and report["energy_j"] > 0
    assert "share of GPU 0 is unknown" in notices(report)


def test_in_a_container_an_unmatched_newcomer_may_be_the_command(machine, container, start):  # noqa: F811
    machine.driver_version = HOST_PIDS
    gpus = [machine.add(cards.h100(loaded=True)) for _ in range(2)]
    gpus[1].add_process(701, sm_percent=90)
    run = start(WAITS)
    run.read()
    gpus[0].add_process(700, sm_percent=90)
    run.await_frames()
    newcomer, resident = run.report()["gpus"]
    assert (newcomer["missing"]["command_energy_j"], resident["command_energy_j"]) == ("hidden", 0)


def test_a_short_unseen_use_in_a_long_run_is_not_zero(machine, container, start):  # noqa: F811
    machine.driver_version = HOST_PIDS
    gpu, _ = (machine.add(cards.h100(loaded=True)) for _ in range(2))
    run = start(WAITS, "--idle-power", 100)
    run.read()
    unmatched = gpu.add_process(700, sm_percent=90)
    run.await_frames(2)
    unmatched.remove()
    run.await_frames(80)
    keys = ("command_energy_j", "peak_gpu_memory_bytes")
    used, unused = run.report()["gpus"]
    assert [used["missing"].get(key) for key in keys] == ["hidden", "hidden"]
    assert [unused[key] for key in keys] == [0, 0]


@pytest.mark.parametrize("run_in_stretches, reason", [(22, None), (3, "denied")])
def test_only_a_small_unseen_part_of_steady_work_is_passed_over(
    machine, start, run_in_stretches, reason
):
    gpu = machine.add(cards.h100(loaded=True, power_mw=500_000))
    run = start(WAITS, "--idle-power", 100)
    gpu.add_process(int(run.read()), sm_percent=90, memory_bytes=GIB)
    run.await_frames()
    began_s = time.monotonic()
    machine.fail(Error.NO_PERMISSION, "RunningProcesses")
    run.await_frames(2)
    machine.heal()
    run.await_frames(1)
    # By the clock, as a busy machine makes the stretch longer.
    time.sleep((time.monotonic() - began_s) * (run_in_stretches - 1))
    [found] = run.report()["gpus"]
    keys = ("command_energy_j", "peak_gpu_memory_bytes")
    assert [found.get("missing", {}).get(key) for key in keys] == [reason, reason]
    if not reason:
        assert found["command_energy_j"] / found["energy_j"] == pytest.approx(0.8, abs=0.1)
        assert found["peak_gpu_memory_bytes"] == GIB


def test_under_wsl_the_cpus_energy_is_the_hosts_and_has_no_share(ergtop, bridge):  # noqa: F811
    bridge.rapl.zone("0", "package-0", watts=50)
    bridge.install()
    with bridge.rapl.running():
        text = ergtop.run("run", "sleep", 0.5).stderr
    assert re.search(r"^CPU 0 .*J .* whole Windows host$", text, re.M) and "~COMMAND" not in text
    assert "the command's share of it is unknown" in text


def test_a_command_too_short_to_be_seen_has_energy_but_no_share(ergtop, machine):
    machine.add(cards.h100(loaded=True))
    report = report_of(ergtop, "--interval", 60, "--", "true")
    assert report["energy_j"] > 0
    assert report["missing"] == dict.fromkeys(
        ["command_energy_j", "peak_gpu_memory_bytes"], "too_soon"
    )


def test_cpu_time_counts_orphans_and_those_left_running(start):
    spin = f"{sys.executable} -ISc 'import time\n"
    spin += "while time.process_time() < 0.15: pass\nprint(flush=True)"
    script = (
        f"exec 3<&0; ({spin}' &); ({spin}; import sys; sys.stdin.read()' <&3 &); read line < $0"
    )
    read_end, write_end = os.pipe()
    with open(read_end), open(write_end, "w", buffering=1) as gate:
        run = start(["sh", "-c", script, f"/proc/{os.getpid()}/fd/{read_end}"])
        run.read(), run.read()
        print(file=gate)
        report = strict_json(run.process.stderr.readline())
    assert report["cpu_time_s"] >= 0.27 and "left processes running" in notices(report)


def test_the_gpus_are_cudas_unless_they_are_named(ergtop, machine, start):
    gpus = [machine.add(cards.h100()) for _ in range(3)]
    visible = {"CUDA_VISIBLE_DEVICES": "2,0"}
    run = start(WAITS, env=visible)
    gpus[1].add_process(int(run.read()))
    run.await_frames()
    report = run.report()
    assert (report["gpu_choice"], report["includes"]) == ("visible", ["gpu2", "gpu0"])
    assert "also used GPU 1" in notices(report)

    text = ergtop.run("run", "--only", 1, "--", "true", env=visible).stderr
    assert re.findall(r"^GPU \d", text, re.M) == ["GPU 1"] and "1 of 3 GPUs, as --only" in text
    assert ergtop.run("run", "--only", 7, "--", "echo", "ran", status=2).stdout == ""


def test_energy_is_priced_at_the_rate_of_its_time(machine, start, tmp_path):
    gpu = machine.add(cards.h100(power_mw=1000))
    os.mkfifo(tmp_path / "prices")
    run = start(WAITS, "--price", tmp_path / "prices", "--carbon", tmp_path / "old")
    with open(tmp_path / "prices", "w") as prices:
        change = int(time.time()) + 2
        (tmp_path / "old").write_text(f"{change - 100},{change},1\n")
        prices.write(f"{change - 100},1000\n{change},1\n")
    run.read()
    wait_for(lambda: time.time() > change, "the cheap hour")
    run.await_frames(2)
    gpu.power_mw = 700_000
    run.await_frames(6)
    report = run.report()
    assert 0.99 < report["cost"] / report["energy_j"] * 3.6e6 < 30
    assert report["missing"]["co2e_g"] == "unsupported" and "no carbon intensity" in notices(report)


# ---- Sensors in trouble ----


@pytest.mark.parametrize(
    ("spoil", "reason", "words"),
    [
        (lambda machine: machine.remove_library(), "unsupported", "library was not found"),
        (lambda machine: machine.fail(Error.LIB_RM_VERSION_MISMATCH, "Init"), "failed", "reboot"),
        (lambda machine: machine.hang("Init"), "stalled", "No GPU is measured"),
        (lambda machine: machine.hang("TotalEnergy", holds_lock=True), "stalled", "did not answer"),
    ],
    ids=["absent", "broken", "hangs at its start", "hangs later"],
)
def test_without_a_sensor_the_command_still_runs(ergtop, machine, spoil, reason, words):
    machine.add(cards.h100())
    spoil(machine)
    result = ergtop.run(
        "run", "--json", "--price", 1, "--", "sh", "-c", "echo ran; exit 7", status=7
    )
    report = strict_json(result.stderr.splitlines()[-1])
    assert result.stdout == "ran\n" and report["includes"] == []
    assert report["missing"]["energy_j"] == report["missing"]["cost"] == reason
    assert words.lower() in notices(report).lower()


def test_with_a_broken_driver_the_cpus_energy_is_a_partial_total(ergtop, machine, tmp_path):
    machine.fail(Error.LIB_RM_VERSION_MISMATCH, "Init")
    rapl = Powercap(tmp_path)
    rapl.zone("0", "package-0", watts=100)
    with rapl.running():
        text = ergtop.run("run", "--sysfs", tmp_path, "--", "sleep", 0.2).stderr
    assert "PARTIAL total for CPU 0, without the GPUs: " in text and "DRAM" not in text


def test_a_gpu_lost_in_one_run_is_left_out_of_the_mean(machine, start):
    gpus = [machine.add(cards.h100()) for _ in range(2)]
    run = start(WAITS, "--repeat", 2)
    run.read()
    run.go_on()
    run.read()
    machine.lose(gpus[1])
    run.await_frames()
    report = run.report()
    assert [each["partial"] for each in report["runs"]] == [False, True]
    assert (report["includes"], report["excludes"]) == (["gpu0"], ["gpu1"])
    assert report["energy_j"] == report["gpus"][0]["energy_j"] > 0
    assert report["gpus"][1]["missing"]["energy_j"] == "lost"


# ---- Repeating, and the report's file ----


def test_repeating_stops_at_the_first_failure(ergtop, machine, tmp_path):
    machine.add(cards.h100())
    script = 'echo >> "$0"; [ $(wc -l < "$0") -lt 4 ] || exit 9'
    result = ergtop.run(
        "run", "--json", "--repeat", 6, "--", "sh", "-c", script, tmp_path / "n", status=9
    )
    report = strict_json(result.stderr)
    assert [each["exit_code"] for each in report["runs"]] == [0, 0, 0, 9]
    assert (report["exit_code"], report["runs_counted"]) == (9, 3)
    joules = [each["energy_j"] for each in report["runs"][:3]]
    assert report["energy_j"] == pytest.approx(statistics.mean(joules), abs=0.002)
    assert report["energy_stdev_j"] == pytest.approx(statistics.stdev(joules), abs=0.002)


def test_the_progress_bar_keeps_to_lines_of_its_own(ergtop, machine):
    machine.add(cards.h100())
    with contextlib.closing(Terminal(80, 40)) as terminal:
        argv = [ergtop.path, "run", "--repeat", 2, "--", "sh", "-c", "printf 'one\\ntwo'"]
        assert terminal.start(argv, ergtop.env(MODERN)).ends() == 0
        lines = [line.rstrip() for line in terminal.lines]
    assert lines[:2] == lines[3:5] == ["one", "two"]
    assert re.match(r"ergtop: \[█{10}·{10}\] 1/2 .* left$", lines[2]) and "] 2/2" in lines[5]
    assert terminal.line("the mean of 2 runs") and terminal.line("Standard deviation")


def test_the_report_can_go_to_a_file(ergtop, tmp_path):
    path = tmp_path / "report"
    path.write_text("old\n" * 1000)
    result = ergtop.run(
        "run", "--json", "--output", path, "--", "sh", "-c", "echo out; echo err >&2"
    )
    assert (result.stdout, result.stderr) == ("out\n", "err\n")
    assert strict_json(path.read_text())["command"][0] == "sh"

    result = ergtop.run("run", "--output", tmp_path / "no/such", "--", "echo", "ran", status=125)
    assert result.stdout == "" and "cannot write to" in result.stderr
    result = ergtop.run("run", "--output", "/dev/full", "--", "true", status=125)
    assert "No space left" in result.stderr and "true took" in result.stderr


def test_flags_and_keys_are_promised(ergtop):
    flags = re.findall(r"(?:^  |, )(-[\w-]+)( [A-Z]+)?", ergtop.run("run", "--help").stdout, re.M)
    report = report_of(ergtop, "--demo", "--repeat", 1, "--", "true")
    rows = {"": report} | {f"{key}.": report[key][0] for key in ("gpus", "cpus", "runs", "notices")}
    keys = [prefix + key for prefix, row in rows.items() for key in row]
    check("run.txt", [*(name + " X" * bool(value) for name, value in flags), *keys])
    manual = (Path(__file__).parents[1] / "docs/run.md").read_text()
    assert [key for key in keys if f"`{key.rpartition('.')[2]}`" not in manual] == []
