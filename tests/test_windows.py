"""The Windows build, its libraries, and the host and processes as Windows tells of them."""

import datetime
import getpass
import itertools
import json
import shutil
import signal
import subprocess
import time

import pytest
from harness import cards
from harness.frames import rows_by_pid, said, why
from harness.program import PATIENCE_S, strict_json
from harness.standin import GIB, Error
from harness.wine import *  # noqa: F403
from harness.wine import BUILD, NVSMI, STANDIN, Image, windows_path
from test_output import blocked, start  # noqa: F401
from test_surface import pinned

# ---- What is built ----

OF_WINDOWS = "advapi32 dbghelp iphlpapi kernel32 msvcrt ntdll ole32 shell32 user32 userenv ws2_32"


@pytest.mark.parametrize("name", ["ergtop.exe", "ergtop.dll"])
def test_nothing_else_needs_installing(name):
    imported = {dll.lower().removesuffix(".dll") for dll in Image(BUILD / name).imports()}
    assert {"kernel32"} <= imported <= set(OF_WINDOWS.split())


def test_the_dll_exports_the_public_names_and_no_others():
    assert Image(BUILD / "ergtop.dll").exports().keys() == pinned("c-symbols.txt")
    assert (BUILD / "ergtop.lib").read_bytes().startswith(b"!<arch>")


def test_the_example_program_runs_on_the_dll(machine, children, ergtop):
    child = children.sleeping("python", "train.py")
    machine.add(cards.h100(True)).add_process(child)
    output = subprocess.check_output(["wine", BUILD / "who.exe"], env=ergtop.env(), text=True)
    gpu, process, *notices = output.splitlines()
    assert all("CPU energy" in notice for notice in notices)
    assert gpu == "GPU 0, NVIDIA H100 80GB HBM3: 632 W"
    assert process.split()[0] == str(child.pid) and process.endswith("python train.py")


# ---- Finding the driver ----


def test_the_driver_is_taken_from_no_other_folder(machine, ergtop, tmp_path):
    machine.add(cards.h100())
    (tmp_path / NVSMI).mkdir(parents=True)
    for folder in (tmp_path, tmp_path / NVSMI, ergtop.path.parent):
        shutil.copy(STANDIN / "nvml.dll", folder)
    for programs in (".", "", None):
        env = {"ProgramW6432": programs, "WINEPATH": windows_path(tmp_path)}
        frame = ergtop.frame("--sample", 0, env=env, cwd=tmp_path)
        assert (frame["gpus"], frame["host"]["platform"]) == ([], "windows")
        assert r"looked for C:\windows\system32\nvml.dll." in said(frame)
    assert machine.calls() == 0


def test_system32_comes_first_and_a_damaged_library_there_is_a_failure(machine, ergtop):
    machine.add(cards.h100())
    machine.simulate()
    (machine.system32 / "nvml.dll").write_bytes(b"half a download")
    frame = ergtop.frame("--sample", 0, status=1)
    assert "does not load" in said(frame) and r"system32\nvml.dll" in said(frame)
    shutil.copy(STANDIN / "nvml.dll", machine.system32)
    assert len(ergtop.frame("--sample", 0, env={"ProgramW6432": None})["gpus"]) == 1


@pytest.mark.parametrize(
    ("error", "cure"),
    [(Error.DRIVER_NOT_LOADED, "Device Manager"), (Error.NO_PERMISSION, "as an administrator")],
)
def test_a_driver_that_will_not_start_gets_a_cure_for_windows(machine, ergtop, error, cure):
    machine.add(cards.h100())
    machine.fail(error, "nvmlInit")
    assert cure in ergtop.run("-1", "--sample", 0, status=1).stderr


def test_variables_paths_and_arguments_are_unicode(machine, ergtop, tmp_path):
    machine.add(cards.h100())
    programs = tmp_path / "Программы 程序 🚀"
    (programs / NVSMI).mkdir(parents=True)
    shutil.copy(STANDIN / "nvml.dll", programs / NVSMI)
    assert ergtop.frame("--sample", 0, env={"ProgramW6432": windows_path(programs)})["gpus"]
    assert "'功率🚀'" in ergtop.run("--fields", "功率🚀", status=2).stderr


# ---- The host ----


def test_the_host(machine, ergtop):
    host = ergtop.frame()["host"]
    assert 0 < host["memory_used_bytes"] < host["memory_total_bytes"]
    assert host["name"] and host["uptime_s"] > 0 and 0 <= host["cpu_percent"] <= 100
    assert why(host, "load_1m") == "unsupported"

    machine.simulate("page_file", (1000, 100), (3000, 900))
    host = ergtop.frame("--sample", 0)["host"]
    assert (host["swap_total_bytes"], host["swap_percent"]) == (4000 * 4096, 25)


def test_every_processor_group_counts(machine, ergtop):
    machine.simulate("group", (64, 0), (64, 0), (32, 1000))
    host = ergtop.frame()["host"]
    assert (host["cpu_count"], host["cpu_percent"]) == (160, pytest.approx(20, abs=2))


def test_the_doctor_knows_windows_and_names_no_private_folder(machine, ergtop):
    machine.add(cards.h100())
    machine.simulate("group", (48, 0), (48, 0))
    report = ergtop.run("doctor").stdout
    assert "Windows 10.0" in report and "96 logical CPUs in 2 groups" in report
    assert "nvml.dll" in report and machine.folder.name not in report


# ---- Processes ----


def unix_s(stamp):
    return datetime.datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp()


def test_a_process_is_described(machine, children, ergtop):
    before = time.time()
    child = children.sleeping("python", "训练.py", "🚀\x1b[2J", name="pythön.exe")
    machine.add(cards.h100()).add_process(child)
    [row] = ergtop.frame()["processes"]
    assert (row["local"], row["name"], row["user"]) == (True, "pythön.exe", getpass.getuser())
    assert row["command"] == "python '训练.py' '🚀\x1b[2J'"
    assert {why(row, key) for key in ("container", "pod", "slurm_job")} == {None}
    assert row["rss_bytes"] > 0 and row["cpu_percent"] < 20
    assert before - 0.1 < unix_s(row["start_time"]) < time.time()
    [again] = ergtop.frame("--sample", 0, "--user", env={"USERNAME": "somebody-else"})["processes"]
    assert again["id"] == row["id"]


def test_the_system_is_asked_for_the_command_line_first(machine, children, ergtop):
    child = children.sleeping()
    machine.add(cards.h100()).add_process(child)
    machine.simulate("command", (child.pid, r'"C:\Program Files\x.exe" /a'))
    assert ergtop.frame()["processes"][0]["command"] == r'"C:\Program Files\x.exe" /a'


def test_a_long_command_line_is_cut_between_characters(machine, children, ergtop):
    machine.add(cards.h100()).add_process(children.sleeping("é", "€" * 20000))
    command = ergtop.frame("--sample", 0)["processes"][0]["command"]
    assert 16380 < len(command[:-3].encode()) <= 16384 and command.endswith("€...")


def test_a_protected_process_keeps_its_row(machine, children, ergtop):
    child = children.protected("csrss.exe")
    machine.add(cards.h100()).add_process(child, memory_bytes=GIB)
    [row] = ergtop.frame()["processes"]
    assert (row["local"], row["name"], row["gpu_memory_bytes"]) == (True, "csrss.exe", GIB)
    assert {key for key, reason in row["missing"].items() if reason == "denied"} == {
        "command",
        "user",
    }
    assert None not in (row["ppid"], row["cpu_percent"], row["rss_bytes"], row["elapsed_s"])
    assert "csrss.exe" in ergtop.run("-1").stdout


def test_a_reused_pid_is_another_process(machine, children, ergtop):
    first, second = children.sleeping("first"), children.sleeping("second", name="other.exe")
    machine.add(cards.h100()).add_process(first)
    machine.simulate()
    stream = ergtop.follow()
    [before] = stream.next()["processes"]
    machine.simulate("takes_over", (first.pid, 4), (second.pid, first.pid))
    [after] = stream.until(lambda frame: frame["processes"][0]["id"] != before["id"])["processes"]
    assert (after["pid"], after["name"]) == (first.pid, "other.exe")
    assert after["cpu_percent"] is None and why(after, "cpu_percent") == "too_soon"
    # Opening the number still finds the first, as when it passes on between two calls.
    assert why(after, "command") == "gone"


@pytest.mark.parametrize("step_s", [3600, -3600])
def test_a_step_of_the_clock_changes_no_identity_or_age(machine, children, ergtop, step_s):
    began = time.monotonic()
    gpu = machine.add(cards.h100())
    plain, protected = children.sleeping(), children.protected("dwm.exe")
    gpu.add_process(plain)
    gpu.add_process(protected)
    machine.simulate()
    stream = ergtop.follow()
    first = stream.next()
    machine.simulate("clock_step_s", step_s)
    stepped = stream.until(lambda frame: abs(unix_s(frame["time"]) - unix_s(first["time"])) > 1800)
    afresh = ergtop.frame("--sample", 0)
    for pid, row in rows_by_pid(first).items():
        assert rows_by_pid(stepped)[pid]["id"] == rows_by_pid(afresh)[pid]["id"] == row["id"]
        assert row["elapsed_s"] < rows_by_pid(stepped)[pid]["elapsed_s"] < time.monotonic() - began
    assert 0.2 < rows_by_pid(afresh)[plain.pid]["elapsed_s"] < time.monotonic() - began


def test_cpu_use_is_steady_in_spite_of_the_tick(machine, children, ergtop):
    """Between two of these frames, the light one has no tick at all two times out of three."""
    gpu = machine.add(cards.h100())
    loads = {gpu.add_process(children.sleeping()).pid: load for load in (1000, 50, 0)}
    machine.simulate("load", *loads.items())
    result = ergtop.run("--json", "--interval", 0.1, "--count", 30)
    frames = [json.loads(line) for line in result.stdout.splitlines()]
    busy, light, idle = ([rows_by_pid(f)[pid]["cpu_percent"] for f in frames] for pid in loads)
    assert None not in busy + light and set(idle) == {0}
    assert min(light[2:]) > 0 and light[15:] == pytest.approx([5] * 15, abs=1.5)
    assert sorted(abs(percent - 100) for percent in busy[10:])[10] < 2
    assert busy[10:] == pytest.approx([100] * 20, abs=15)


def test_one_snapshot_serves_a_sample(machine, children, ergtop):
    processes = [children.sleeping(), children.sleeping()]
    for gpu, child in itertools.product([machine.add(cards.h100()) for _ in range(2)], processes):
        gpu.add_process(child)
    machine.simulate()
    ergtop.frame("--interval", 60, "--fields", "processes")
    assert len(machine.recorded("snapshot")) == 2


def test_a_window_of_a_few_ticks_gives_no_figure(machine, children, ergtop):
    machine.add(cards.h100()).add_process(children.sleeping())
    # A loaded machine may stretch any one gap beyond the shortest window.
    frames = (ergtop.frame("--sample", 0.02) for _ in range(10))
    assert any(f["processes"][0]["missing"].get("cpu_percent") == "too_soon" for f in frames)


def test_ctrl_c_lets_the_frame_finish(blocked):  # noqa: F811
    blocked.send_signal(signal.SIGINT)
    lines = blocked.communicate(timeout=PATIENCE_S)[0].splitlines(keepends=True)
    assert lines[-1].endswith(b"\n") and strict_json(lines[-1])["processes"]
