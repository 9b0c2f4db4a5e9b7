"""WSL from real namespaces: the system distro with Xwayland, and a user's distro inside."""

import contextlib
import subprocess
import sys

import pytest
from harness import cards
from harness.frames import said, why
from harness.namespaces import POWERLESS
from harness.program import ROOT, wait_for
from harness.standin import GIB, Error
from harness.sysfs_gpus import Sysfs
from harness.terminal import MODERN, Terminal

DEVICE = "/dev/dxg"
OWN_FIGURES = ("command", "user", "cpu_percent", "rss_bytes", "start_time")
XWAYLAND = ("/usr/bin/Xwayland", ":0", "-rootless")

# Runs the command with the system distro's /proc and users, as the real one does.
WSL_EXE = """#!/bin/sh
echo "$WSL_UTF8 $WSLENV $*" >>{folder}/started
{prelude}
while [ "$1" != --exec ]; do shift; done; shift
printf 'wsl: a warning of its own\\r\\n'
exec unshare -m sh -c 'mount --bind {system_proc} /proc; mount --bind {folder}/passwd /etc/passwd
exec "$@"' sh "$@"
"""


class Wsl:
    def __init__(self, system, folder):
        self.system, self.distro, self._folder = system, system.nest(), folder
        self.distro.create(DEVICE)
        (folder / "passwd").write_text("wslg:x:0:0::/:/bin/sh\n")
        (folder / "started").touch()
        self.env = {"PATH": f"{folder}:/usr/sbin:/usr/bin:/sbin:/bin", "WSL_DISTRO_NAME": "Ubuntu"}

    def install_wsl_exe(self, prelude=""):
        text = WSL_EXE.format(
            folder=self._folder, prelude=prelude, system_proc=self.distro.outer_proc
        )
        (self._folder / "wsl.exe").write_text(text)
        (self._folder / "wsl.exe").chmod(0o755)

    @property
    def starts(self):
        return (self._folder / "started").read_text().splitlines()


@pytest.fixture
def wsl(host, ergtop, tmp_path):
    made = Wsl(host, tmp_path)
    ergtop.prefix = [*made.distro.prefix, "env", *(f"{k}={v}" for k, v in made.env.items())]
    return made


@pytest.fixture
def gpu(machine):
    """The machine of the report: one 8 GiB GeForce, and PID 23 with no memory figure."""
    machine.driver_version = "526.98"
    card = machine.add(cards.rtx_2080_super_wddm())
    card.add_process(23, type="G", driver_name="/Xwayland")
    return card


def is_bare_xwayland(row):
    reasons = {why(row, key) for key in OWN_FIGURES}
    return (row["name"], row["local"], row["pid_namespace"], reasons) == (
        "Xwayland",
        False,
        "other",
        {"hidden"},
    )


@pytest.mark.parametrize("stranger", [None, "bash", "Xwayland"])
def test_xwayland_is_named_and_never_the_local_23(wsl, gpu, ergtop, stranger):
    if stranger:
        wsl.distro.start(23, stranger, "--stranger", holding=[DEVICE] if stranger == "bash" else [])
    frame = ergtop.frame()
    [row] = frame["processes"]
    assert frame["host"]["platform"] == "wsl"
    assert is_bare_xwayland(row)
    assert (row["type"], why(row, "gpu_memory_bytes")) == ("G", "unsupported")
    assert "`wsl.exe` was not found" in said(frame)
    table = ergtop.run("-1").stdout
    assert "Xwayland (outside this distro)" in table
    assert "stranger" not in table


def test_wsl_exe_gives_its_user_and_cpu(wsl, gpu, ergtop):
    wsl.system.start(23, *XWAYLAND, "new\nline", name="Xwayland", spins=True)
    wsl.distro.start(23, "bash")
    wsl.install_wsl_exe()
    # On a busy machine, the shell can miss a one-shot's second.
    [row] = wait_for(lambda: [row for row in ergtop.frame()["processes"] if row["cpu_percent"]])
    assert (row["name"], row["user"], row["pid"]) == ("Xwayland", "wslg", 23)
    assert (row["local"], row["pid_namespace"]) == (False, "wsl_system")
    assert row["command"] == "/usr/bin/Xwayland :0 -rootless 'new\nline'"
    assert row["cpu_percent"] <= 120 and row["rss_bytes"] > 0
    assert wsl.starts[0] == "1 WSL_UTF8 --system -d Ubuntu --exec sh"

    def table_has_both():
        line = next(line for line in ergtop.run("-1").stdout.splitlines() if "Xwayland" in line)
        return "wslg" in line and "%" in line and "outside this distro" in line

    wait_for(table_has_both)


def test_another_program_at_that_number_there_is_not_taken(wsl, gpu, ergtop):
    wsl.system.start(23, "weston")
    wsl.system.start(30, *XWAYLAND, name="Xwayland")
    gpu.add_process(30, type="G", driver_name="/Xwayland")
    wsl.install_wsl_exe()
    frame = ergtop.follow().until(lambda frame: frame["processes"][1]["user"])
    assert is_bare_xwayland(frame["processes"][0])
    assert "wsl.exe" not in said(frame)


def test_rows_that_share_a_pid_stay_apart(wsl, gpu, ergtop):
    wsl.system.start(23, *XWAYLAND, name="Xwayland")
    wsl.distro.start(23, "python3", "train.py", name="python3.11", holding=[DEVICE])
    gpu.add_process(23, type="G", driver_name="/Xwayland")
    gpu.add_process(23, type="C", driver_name="/python3.11", sm_percent=50)
    wsl.install_wsl_exe()
    stream = ergtop.follow()
    rows = stream.until(lambda frame: frame["processes"][0]["user"])["processes"]
    assert [(row["name"], row["type"], row["pid_namespace"]) for row in rows] == [
        ("Xwayland", "G", "wsl_system"),
        ("Xwayland", "G", "other"),
        ("python3.11", "C", "ours"),
    ]
    assert (rows[2]["local"], rows[2]["command"]) == (True, "python3 train.py")
    assert {why(row, "sm_percent") for row in rows} == {"hidden"}
    assert len({row["id"] for frame in stream.frames for row in frame["processes"]}) == 3


def test_a_process_that_we_may_not_inspect_is_matched_by_its_short_name(wsl, gpu, ergtop):
    wsl.distro.start(23, "bash")
    wsl.distro.start(50, "a-long-named-server", holding=[DEVICE])
    gpu.add_process(50, driver_name="/a-long-named-server")
    ergtop.prefix += POWERLESS
    xwayland, server = ergtop.frame()["processes"]
    assert is_bare_xwayland(xwayland)
    assert (server["local"], server["command"]) == (True, "a-long-named-server")


def test_a_container_in_wsl_follows_the_same_rule(wsl, gpu, ergtop):
    container = wsl.distro.nest()
    container.create(DEVICE)
    in_distro = container.start(7, "python", "inner.py", holding=[DEVICE])
    gpu.add_process(7, driver_name="/python")
    ergtop.prefix = container.prefix
    inner, xwayland = ergtop.frame(env=wsl.env)["processes"]
    assert (inner["command"], is_bare_xwayland(xwayland)) == ("python inner.py", True)

    # From the distro it has another number, under which the driver means somebody else.
    gpu.processes[1].pid = in_distro
    ergtop.prefix = wsl.distro.prefix
    assert [row["local"] for row in ergtop.frame(env=wsl.env)["processes"]] == [False, False]


@pytest.mark.parametrize(
    "prelude", ["exit 1", "exec sleep 600", "exec yes junk", "exec cat /dev/zero"]
)
def test_the_row_stays_whatever_wsl_exe_does(wsl, gpu, ergtop, prelude):
    wsl.system.start(23, *XWAYLAND, name="Xwayland")
    wsl.install_wsl_exe(prelude)
    frame = ergtop.frame()
    assert is_bare_xwayland(frame["processes"][0])
    assert "has not answered" in said(frame)
    assert len(wsl.starts) == 1


def test_one_shell_serves_all_frames_and_is_replaced_when_it_dies(wsl, gpu, ergtop, tmp_path):
    wsl.system.start(23, *XWAYLAND, name="Xwayland", spins=True)
    wsl.install_wsl_exe(f"echo $$ >{tmp_path}/pid")
    stream = ergtop.follow()
    [before] = stream.until(lambda frame: frame["processes"][0]["cpu_percent"])["processes"]
    assert all(stream.next()["processes"][0]["cpu_percent"] for _ in range(5))
    assert len(wsl.starts) == 1

    kill = f"kill -9 {(tmp_path / 'pid').read_text()}"
    subprocess.run([*wsl.distro.prefix, "sh", "-c", kill], check=True)
    stream.until(lambda _: len(wsl.starts) == 2)
    stream.until(lambda frame: frame["processes"][0]["cpu_percent"])
    assert {row["id"] for frame in stream.frames for row in frame["processes"]} == {before["id"]}


def test_the_screen_shows_xwayland_while_wsl_exe_hangs(wsl, gpu, ergtop):
    wsl.install_wsl_exe("exec sleep 600")
    with contextlib.closing(Terminal(130, 30)) as terminal:
        terminal.start([*ergtop.prefix, ergtop.path], ergtop.env(MODERN))
        terminal.shows("Xwayland (outside this distro)")
        terminal.press("q")
        assert terminal.ends() == 0


def test_what_the_driver_refuses_under_wsl_costs_only_itself(wsl, machine, gpu, ergtop):
    """It refuses with "unknown error" there, as do other vendors' probes."""
    machine.fail(Error.UNKNOWN, "ProcessUtilization")
    machine.fail(Error.UNKNOWN, "Energy")
    gpu.memory_used_bytes = 6 * GIB
    frame = ergtop.frame()
    assert (frame["gpus"][0]["state"], frame["gpus"][0]["temperature_c"]) == ("ok", 40)
    assert why(frame["processes"][0], "sm_percent") == "failed"
    assert "6.0 GiB on GPU 0" in said(frame, 0)


def test_another_vendors_broken_card_costs_nvidias_nothing(wsl, gpu, ergtop):
    card = Sysfs(ergtop.env()["ERGTOP_SYSFS"]).radeon()
    for path in card.folder.rglob("*"):
        if path.is_file() and path.name != "uevent":
            path.write_bytes(b"\xff")
    frame = ergtop.frame()
    nvidia, amd = frame["gpus"]
    assert (frame["host"]["platform"], amd["util_percent"]) == ("wsl", None)
    assert (nvidia["state"], nvidia["temperature_c"]) == ("ok", 40)
    assert is_bare_xwayland(frame["processes"][0])


def test_names_are_read_in_the_c_locale_whatever_the_host_program_uses(wsl, gpu, ergtop):
    script = """
import ctypes, locale, sys
locale.setlocale(locale.LC_ALL, "C.UTF-8")
library, frame, name = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_char_p()
library.erg_monitor_open.restype = ctypes.c_void_p
monitor = ctypes.c_void_p(library.erg_monitor_open(None, None, 0))
library.erg_monitor_next(monitor, ctypes.c_uint64(0), -1, ctypes.byref(frame))
library.erg_frame_text(frame, b"processes", ctypes.c_size_t(0), b"name", ctypes.byref(name))
print(name.value, locale.setlocale(locale.LC_ALL))
"""
    argv = [*ergtop.prefix, sys.executable, "-c", script, ROOT / "build/libergtop.so"]
    assert subprocess.check_output(argv, env=ergtop.env()) == b"b'Xwayland' C.UTF-8\n"


def test_what_may_be_ours_is_not_said_to_be_outside(wsl, gpu, ergtop):
    wsl.distro.start(50, "python", holding=[DEVICE])
    wsl.distro.start(60, "python", holding=[DEVICE])
    gpu.add_process(50, driver_name="/python3.11")
    gpu.add_process(60, driver_name=Error.UNKNOWN)
    ergtop.prefix += POWERLESS
    frame = ergtop.frame()
    assert [why(row, "pid_namespace") for row in frame["processes"][1:]] == ["hidden"] * 2
    assert [row["local"] for row in frame["processes"]] == [False] * 3
    assert "as root" in said(frame)


def test_windows_own_desktop_does_not_hold_the_gpu(wsl, machine, gpu, ergtop):
    gpu.processes[0].remove()
    machine.fail(Error.UNKNOWN, "MPS")
    assert ergtop.frame()["gpus"][0]["activity"] == "free"
    gpu.memory_used_bytes = 6 * GIB
    assert why(ergtop.frame()["gpus"][0], "activity") == "hidden"
