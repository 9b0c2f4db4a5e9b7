"""CPU energy on Linux from trees of files, and under WSL from children that misbehave."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness.cpus import as_wsl, cpu_findings, cpu_notices, draws
from harness.frames import why
from harness.namespaces import POWERLESS, needs
from harness.powercap import RANGE_UJ, WITHOUT_PRIVILEGE, Powercap
from harness.program import BUILD, PATIENCE_S, ROOT, wait_for


@pytest.fixture
def rapl(ergtop):
    return Powercap(Path(ergtop.env()["ERGTOP_SYSFS"]))


def start_counting(stream, zones):
    """Nudges the zones until every package has an energy, and returns that frame."""

    def is_counting(frame):
        for zone in zones:
            zone.add(0.001)
        return frame["cpus"] and all(row["energy_j"] is not None for row in frame["cpus"])

    return stream.until(is_counting)


def assert_grows_by(stream, start, *expected):
    """`expected` has (package joules, DRAM joules) for each row."""

    def grown(frame):
        return [
            (now["energy_j"] - then["energy_j"], now["dram_energy_j"])
            for then, now in zip(start["cpus"], frame["cpus"], strict=True)
        ]

    def has_arrived(frame):
        pairs = zip(grown(frame), expected, strict=True)
        return all(a >= c - 0.5 and (b or 0) >= (d or 0) - 0.5 for (a, b), (c, d) in pairs)

    stream.until(has_arrived)
    assert grown(stream.next()) == [pytest.approx(pair, abs=0.5) for pair in expected]


def spend(ergtop, amounts, *expected):
    stream = ergtop.follow()
    start = start_counting(stream, amounts)
    for zone, joules in amounts.items():
        zone.add(joules)
    assert_grows_by(stream, start, *expected)
    return start


def test_only_packages_and_their_dram_count(ergtop, rapl):
    amounts = {
        rapl.zone("0", "package-0", driver="intel-rapl-mmio"): 100,
        rapl.zone("0:0", "dram", driver="intel-rapl-mmio"): 11,
        rapl.zone("1", "psys"): 5000,
        rapl.zone("0", "package-3"): 300,
        rapl.zone("0:0", "core"): 200,
        rapl.zone("0:1", "uncore"): 50,
        rapl.zone("10", "package-0"): 100,
        rapl.zone("10:2", "dram"): 11,
    }
    frame = spend(ergtop, amounts, (100, 11), (300, None))
    assert [row["package"] for row in frame["cpus"]] == [0, 3]
    assert why(frame["cpus"][1], "dram_energy_j") == "unsupported"
    assert {(row["source"], row["whole_host"]) for row in frame["cpus"]} == {("rapl", False)}

    found = cpu_findings(ergtop)
    for name in ("psys (intel-rapl:1)", "core", "uncore", "package-0 (intel-rapl-mmio:0)"):
        assert name in found["apart"] and name not in found["counters"]


@pytest.mark.parametrize(
    ("vendor", "second_start_uj", "joules"),
    [("intel", 5 * 10**9, 140), ("amd", 10**9, 70), (None, 5 * 10**9, 70), (None, 10**9, 140)],
)
def test_dies_are_summed_only_where_each_has_a_counter(ergtop, vendor, second_start_uj, joules):
    rapl = Powercap(Path(ergtop.env()["ERGTOP_SYSFS"]), vendor)
    amounts = {
        rapl.zone("0", "package-0-die-0", start_uj=5 * 10**9): 70,
        rapl.zone("1", "package-0-die-1", start_uj=second_start_uj): 70,
    }
    spend(ergtop, amounts, (joules, None))


def test_a_reading_just_after_a_wrap(ergtop, rapl):
    spend(ergtop, {rapl.zone("0", "package-0", start_uj=RANGE_UJ - 2 * 10**6): 5}, (5, None))


def wait_until_read(zone):
    os.utime(zone.file, (0, 0))
    wait_for(lambda: zone.file.stat().st_atime > 0, "the count to be read")


def test_several_wraps_between_two_frames(ergtop, rapl):
    zone = rapl.zone("0", "package-0", range_uj=10 * 10**6)
    os.utime(zone.file, (0, 0))
    needs(zone.file.read_text() and zone.file.stat().st_atime > 0, "access times on files")
    stream = ergtop.follow("--sample", 0, interval=1.5)
    stream.next()
    for _ in range(6):
        zone.add(7)
        wait_until_read(zone)
    frame = stream.until(lambda frame: (frame["cpus"][0]["energy_j"] or 0) > 41.9)
    assert frame["cpus"][0]["energy_j"] == pytest.approx(42) and len(stream.frames) < 5


def test_root_only_files_are_denied_with_the_cure_which_works_at_once(ergtop, rapl):
    zones = [rapl.zone("0", "package-0"), rapl.zone("0:0", "dram")]
    for zone in zones:
        zone.chmod(0)
    ergtop.prefix = WITHOUT_PRIVILEGE
    stream = ergtop.follow()
    frame = stream.next()
    assert {why(frame["cpus"][0], key) for key in ("power_w", "energy_j", "dram_energy_j")} == {
        "denied"
    }
    assert "denied: " in cpu_notices(frame) and "chmod a+r" in cpu_notices(frame)
    assert cpu_findings(ergtop)["notice"].startswith("warning: CPU energy is denied")
    for zone in zones:
        zone.chmod(0o444)
    assert cpu_notices(start_counting(stream, zones)) == ""


def test_a_counter_that_never_moves_is_not_zero_watts(ergtop, rapl):
    rapl.zone("0", "package-0")
    frame = ergtop.frame()
    assert {why(frame["cpus"][0], key) for key in ("power_w", "energy_j")} == {"unsupported"}
    assert "does not move" in cpu_notices(frame)


def test_a_counter_that_vanishes_is_lost(ergtop, rapl):
    zone = rapl.zone("0", "package-0")
    stream = ergtop.follow()
    start_counting(stream, [zone])
    zone.file.unlink()
    frame = stream.until(lambda frame: "gives no count" in cpu_notices(frame))
    assert why(frame["cpus"][0], "power_w") == "lost"


def test_a_container_that_masks_the_files_is_told_the_cure(ergtop, rapl):
    rapl.zone("0", "package-0")
    shutil.rmtree(rapl.root / "devices/virtual/powercap")
    frame = ergtop.frame()
    assert frame["cpus"] == [] and "hidden: " in cpu_notices(frame)
    assert "-v /sys:/host/sys" in cpu_notices(frame)


def test_without_working_counters_no_thread_starts(ergtop, rapl):
    def threads():
        stream = ergtop.follow()
        stream.next()
        return len(os.listdir(f"/proc/{stream.process.pid}/task"))

    without = threads()
    rapl.zone("0", "package-0")
    assert threads() == without + 1


def add_perf_events(rapl):
    """The kernel's software clock plays the events: 1e-7 J a nanosecond is 100 W."""
    pmu = rapl.root / "bus/event_source/devices/power"
    cpu = min(os.sched_getaffinity(0))
    rapl.place(cpu, 5)
    (pmu / "events").mkdir(parents=True)
    for name, text in {
        "type": "1",
        "cpumask": f"{cpu}-{cpu},{cpu}",
        "events/energy-pkg": "event=0x00",
        "events/energy-pkg.scale": "1.0000000000000000000000e-7",
        "events/energy-ram": "event=0x00",
        "events/energy-ram.scale": "2.3283064365386962890625e-10",
    }.items():
        (pmu / name).write_text(f"{text}\n")


def may_use_perf():
    """Whether we have CAP_SYS_ADMIN, and not merely in a user namespace."""
    powers = int(Path("/proc/self/status").read_text().split("CapEff:")[1].split()[0], 16)
    return powers >> 21 & 1 and Path("/proc/self/uid_map").read_text().split()[2] == str(2**32 - 1)


@pytest.mark.parametrize(("vendor", "dies"), [("intel", 2), ("amd", 1)])
def test_perf_events_where_there_is_no_powercap(ergtop, vendor, dies):
    needs(may_use_perf(), "root, for system-wide perf events")
    add_perf_events(Powercap(Path(ergtop.env()["ERGTOP_SYSFS"]), vendor))
    [row] = draws(ergtop.follow(), (100 * dies, 0.2328 * dies))["cpus"]
    assert (row["package"], row["source"]) == (5, "perf")
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 0:
        ergtop.prefix = POWERLESS
        assert "cap_perfmon" in cpu_notices(ergtop.frame())


def test_the_demo_has_two_packages_with_memory(ergtop):
    rows = ergtop.frame("--demo")["cpus"]
    assert [(row["package"], row["source"]) for row in rows] == [(0, "demo"), (1, "demo")]
    assert all(120 < row["power_w"] < 260 and 15 < row["dram_power_w"] < 35 for row in rows)


def test_pcm_is_refused_where_it_cannot_work(ergtop):
    assert "--pcm takes HOST or HOST:PORT" in ergtop.run("--pcm", "a b", status=2).stderr
    assert "ERGTOP_PCM takes" in cpu_notices(ergtop.frame(env={"ERGTOP_PCM": "a b"}))
    assert "only on Windows" in cpu_notices(ergtop.frame("--pcm", "127.0.0.1:1"))


CURRENT = """
import ctypes, os, sys
library, package, why = ctypes.CDLL(sys.argv[1]), ctypes.c_int(-7), ctypes.create_string_buffer(200)
library.erg_status_name.restype = ctypes.c_char_p
for cpu in sys.argv[2:]:
    os.sched_setaffinity(0, [int(cpu)])
    status = library.erg_current_cpu_package(ctypes.byref(package), why, ctypes.c_size_t(200))
    print(library.erg_status_name(status).decode(), package.value, why.value.decode())
"""


def current_packages(ergtop, *cpus, library=ROOT / "build/libergtop.so"):
    argv = [*ergtop.prefix, sys.executable, "-c", CURRENT, library, *map(str, cpus)]
    output = subprocess.check_output(argv, env=ergtop.env(), text=True, timeout=PATIENCE_S)
    return [line.strip() for line in output.splitlines()]


def test_the_callers_package(ergtop, rapl):
    cpus = sorted(os.sched_getaffinity(0))[:4]
    rapl.place(cpus[0], -1)
    assert current_packages(ergtop, cpus[0])[0].startswith("unsupported -7 the system does not")
    for cpu in cpus:
        rapl.place(cpu, cpu + 3)
    assert current_packages(ergtop, *cpus) == [f"ok {cpu + 3}" for cpu in cpus]


class Bridge:
    """WSL, where a script on PATH is ergtop.exe. By default it is this build, reading a tree."""

    def __init__(self, folder):
        self.folder, self.path = folder, folder / "ergtop.exe"
        self.rapl = Powercap(folder / "host")
        self.real = f'ERGTOP_SYSFS={self.rapl.root} exec {BUILD / "ergtop"} "$@"'

    def install(self, script=None):
        draft = self.folder / "draft"
        draft.write_text(f'#!/bin/sh\necho $$ "$@" >>{self.folder}/started\n{script or self.real}')
        draft.chmod(0o755)
        draft.replace(self.path)

    @property
    def starts(self):
        return (self.folder / "started").read_text().splitlines()


@pytest.fixture
def bridge(ergtop, tmp_path):
    as_wsl(ergtop, tmp_path)
    return Bridge(tmp_path)


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def test_wsl_has_one_child_and_counts_on_across_its_restart(ergtop, bridge):
    zone = bridge.rapl.zone("0", "package-0")
    bridge.install()
    stream = ergtop.follow()
    start = start_counting(stream, [zone])
    assert start["cpus"][0]["whole_host"] and len(bridge.starts) == 1

    bridge.install(f"while [ ! -e {bridge.folder}/go ]; do sleep 0.02; done\n{bridge.real}")
    os.kill(int(bridge.starts[0].split()[0]), signal.SIGKILL)
    frame = stream.until(lambda frame: frame["cpus"][0]["missing"].get("power_w") == "failed")
    assert "has ended" in cpu_notices(frame)
    zone.add(40)
    (bridge.folder / "go").touch()
    stream.until(lambda frame: "has ended" not in cpu_notices(frame))
    assert_grows_by(stream, start, (40, None))
    counts = [
        row["energy_j"] for frame in stream.frames for row in frame["cpus"] if row["energy_j"]
    ]
    assert counts == sorted(counts)

    stream.stop(signal.SIGKILL)
    wait_for(lambda: not is_running(bridge.starts[-1].split()[0]), "the child to follow")


GREET = "echo ergtop-bridge 1; read request; "


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (None, "Put it beside this program or on PATH"),
        ("exit 2", "ended without a word"),
        ("echo ergtop-bridge 2; read request", "another version"),
        ("exec yes", "makes no sense"),
        ("exec cat /dev/zero", "makes no sense"),
        (GREET + "exec yes 'fan 3'", "makes no sense"),
        (GREET + "echo begin 1; echo channel package 0 ok lots; read request", "makes no sense"),
        (GREET + "echo begin 1", "has ended"),
        ("exec sleep 600", "has not answered yet"),
    ],
)
def test_a_bad_child_costs_only_its_figures(ergtop, bridge, script, said):
    if script:
        bridge.install(script)
    frame = ergtop.follow().until(lambda frame: said in cpu_notices(frame))
    assert frame["cpus"] == [] and frame["host"]["cpu_percent"] is not None


def test_a_child_that_cannot_be_run_and_one_that_hangs_at_the_end(ergtop, bridge):
    bridge.path.write_bytes(b"MZ\0\0")
    stream = ergtop.follow()
    stream.until(lambda frame: "chmod +x" in cpu_notices(frame))
    stream.stop()
    bridge.install("exec sleep 600")
    ergtop.frame()
    wait_for(lambda: not is_running(bridge.starts[0].split()[0]), "the child to be ended")


def test_the_child_is_found_beside_the_program_first_and_gets_the_address(ergtop, bridge):
    bridge.install("exit 1")
    beside = Bridge(bridge.folder / "beside")
    beside.install("exit 1")
    ergtop.path = shutil.copy(ergtop.path, beside.folder)
    ergtop.follow("--pcm", "127.0.0.1:1").until(lambda frame: "a word" in cpu_notices(frame))
    assert beside.starts[0].endswith(" wsl-bridge --pcm 127.0.0.1:1")
    assert not (bridge.folder / "started").exists()


def test_the_callers_package_under_wsl(ergtop, rapl, bridge):
    cpu = min(os.sched_getaffinity(0))
    rapl.place(cpu, 9)
    beside = Bridge(bridge.folder / "beside")
    library = shutil.copy(ROOT / "build/libergtop.so", beside.folder)
    assert current_packages(ergtop, cpu, library=library) == ["ok 9"]

    beside.rapl.zone("0", "package-2")
    beside.install()
    assert current_packages(ergtop, cpu, cpu, library=library) == ["ok 2", "ok 2"]
    assert len(beside.starts) == 1

    beside.rapl.zone("1", "package-3")
    assert current_packages(ergtop, cpu, library=library)[0].startswith("hidden -7 the Windows")
