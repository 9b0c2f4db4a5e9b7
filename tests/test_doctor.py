"""`ergtop doctor`: each trouble comes with its cause and its cure, and no secret comes at all."""

import os
import shutil
import subprocess
import sys

import pytest
from harness import cards
from harness.namespaces import POWERLESS
from harness.program import strict_json
from harness.standin import GIB, LIBRARY, Error

CONTAINER = "c0ffee" * 10 + "c0de"


def findings(ergtop, *flags, **options):
    """All but those on CPU energy, which has tests of its own."""
    report = strict_json(ergtop.run("doctor", "--json", *flags, **options).stdout)
    return [each for each in report["findings"] if each["source"] != "rapl"]


def one(found, check, gpu=None):
    [finding] = [each for each in found if (each["check"], each["gpu"]) == (check, gpu)]
    return f"{finding['level']}: {finding['message']}"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_a_healthy_machine(machine, children, ergtop):
    machine.add(cards.h100()).add_process(children.sleeping(), memory_bytes=GIB, sm_percent=5)
    machine.add(cards.h100()).add_process(children.sleeping(), memory_bytes=GIB, sm_percent=5)
    found = findings(ergtop)
    assert f"ok: Started, version {machine.driver_version}" in one(found, "driver")
    assert one(found, "library") == f"ok: Loaded .../{LIBRARY}"
    assert one(found, "gpu", 0).startswith("ok: NVIDIA H100")
    assert "fan_percent" in one(found, "unsupported", 0)
    assert one(found, "gpu", 1).endswith("figures as above")
    assert one(found, "memory") == "ok: Known for 2 of 2"
    assert {each["level"] for each in found} == {"ok", "note"}

    text = ergtop.run("doctor", env={"LC_ALL": "C"}).stdout
    assert text.endswith("No problem was found.\n") and "LC_ALL=C.UTF-8" in text
    assert text.isascii() and max(map(len, text.splitlines())) <= 80
    assert all(line.count("`") % 2 == 0 for line in text.splitlines())


def test_it_agrees_with_the_frame_on_a_troubled_machine(machine, children, ergtop):
    gpu = machine.add(cards.h100())
    gpu.add_process(children.sleeping(), memory_bytes=None)
    machine.fail(Error.NO_PERMISSION, "GetPerformanceState", gpu)
    machine.fail(Error.UNKNOWN, "GetPowerUsage", gpu)
    machine.lose(machine.add(cards.h100()))
    found, frame = findings(ergtop), ergtop.frame()
    assert one(found, "denied", 0).startswith("warning: performance_state. Root (`sudo")
    assert one(found, "failed", 0).startswith("warning: power_w")
    assert one(found, "gpu", 1).endswith(": lost")
    assert one(found, "memory") == "note: Known for 0 of 1; 1 unsupported"
    notices = [(each["gpu"], each["message"]) for each in found if each["check"] == "notice"]
    assert set(notices) == {
        (each["gpu"], each["message"]) for each in frame["notices"] if each["source"] != "rapl"
    }


def test_no_gpu_is_no_failure(machine, ergtop):
    machine.remove_library()
    found = findings(ergtop)
    assert {each["level"] for each in found} == {"ok", "note"}
    assert one(found, "library") == "note: Not loaded."
    assert ergtop.run("doctor").stdout.endswith("There is no GPU to watch.\n")


def test_a_module_without_its_library_is_a_warning(machine, ergtop, tmp_path):
    machine.remove_library()
    write(tmp_path / "module/nvidia/version", "580.65.06\n")
    found = findings(ergtop, "--sysfs", tmp_path)
    assert one(found, "library").startswith("warning: Not loaded")


def test_a_driver_that_will_not_start(machine, host, ergtop, tmp_path):
    machine.fail(Error.DRIVER_NOT_LOADED, "nvmlInit")
    ergtop.prefix = [*host.prefix, *POWERLESS]
    for address, lines in {
        "0000:01:00.0": "DRIVER=nouveau\nPCI_CLASS=30000\nPCI_ID=10DE:2684\n",
        "0000:01:00.1": "DRIVER=snd_hda_intel\nPCI_CLASS=40300\nPCI_ID=10DE:22BA\n",
        "0000:02:00.0": "DRIVER=i915\nPCI_CLASS=30000\nPCI_ID=8086:A780\n",
    }.items():
        write(tmp_path / "bus/pci/devices" / address / "uevent", lines)

    def examine():
        return findings(ergtop, "--sysfs", tmp_path, status=1)

    found = examine()
    assert one(found, "cards").startswith("warning: 1 on the PCI bus, 0 with NVIDIA's driver, 1 ")
    assert "warning: Not loaded. `sudo modprobe nvidia`" in one(found, "module")
    assert one(found, "notice").startswith("failure: The NVIDIA driver will not start")

    write(tmp_path / "module/nvidia/version", "580.65.06\n")
    write(tmp_path / "module/nvidia/taint", "OE\n")
    found = examine()
    assert one(found, "module") == "ok: Version 580.65.06, open"
    assert "warning: There is no /dev/nvidiactl" in one(found, "devices")
    host.create("/dev/nvidiactl")
    host.create("/dev/nvidia0")
    assert one(examine(), "devices") == "ok: /dev/nvidiactl may be used; 1 of /dev/nvidiaN"
    subprocess.run([*host.prefix, "chmod", "0", "/dev/nvidiactl"], check=True)
    assert "Join the group" in one(examine(), "devices")


@pytest.mark.parametrize(("function", "status"), [("nvmlInit", 1), ("GetPowerUsage", 0)])
def test_it_ends_although_the_driver_hangs(machine, ergtop, function, status):
    machine.add(cards.h100())
    machine.hang(function, holds_lock=True)
    found = findings(ergtop, status=status)
    [worst] = [each for each in found if each["check"] == "notice"]
    assert worst["level"] == ("failure" if status else "warning")


def test_how_pids_are_matched_in_a_container(machine, host, ergtop):
    machine.add(cards.h100(loaded=True))
    container = host.nest()
    ergtop.prefix = container.prefix
    found = findings(ergtop)
    assert "leaves out processes outside this container; `--pid=host`" in one(found, "matching")
    assert "held by processes outside this container" in one(found, "notice", 0)

    machine.driver_version = "535.104.12"
    found = findings(ergtop, "--host-proc", "/proc")
    assert one(found, "matching").startswith("warning: This driver gives the host's PIDs")
    assert one(found, "host-proc").startswith("warning: ")
    found = findings(ergtop, "--host-proc", container.outer_proc)
    assert one(found, "matching").startswith("ok: ") and one(found, "host-proc").startswith("ok: ")


def test_hidepid(host, ergtop):
    ergtop.prefix = [*host.prefix, *POWERLESS]
    assert one(findings(ergtop), "proc").startswith("ok: ")
    host.hide_pids(2)
    assert one(findings(ergtop), "proc").startswith("warning: Mounted with `hidepid`")


def test_wsl(machine, host, ergtop, tmp_path):
    host.bind(write(tmp_path / "release", "5.15-microsoft-WSL2\n"), "/proc/sys/kernel/osrelease")
    machine.add(cards.h100()).add_process(23, memory_bytes=None, driver_name="/Xwayland")
    ergtop.prefix = host.prefix
    found = findings(ergtop)
    assert one(found, "system").endswith("under WSL")
    assert "There is no /dev/dxg" in one(found, "devices")
    assert one(found, "listed") == "ok: 1 elsewhere"
    assert "`wsl.exe` was not found" in one(found, "notice")


def test_the_demo_is_marked_and_says_nothing_of_this_machine(ergtop):
    assert ergtop.run("doctor", "--demo").stdout.startswith("SIMULATED")
    found = findings(ergtop, "--demo")
    assert one(found, "pod") == "ok: 1 of the listed processes"
    assert not {"kernel", "module", "proc"} & {each["check"] for each in found}


def test_wrong_usage(ergtop):
    assert "did you mean 'doctor'" in ergtop.run("docter", status=2).stderr
    assert "ergtop doctor --help" in ergtop.run("doctor", "--interval", 1, status=2).stderr


@pytest.mark.parametrize("library", ["sound", "damaged"])
def test_it_holds_no_secrets(machine, host, ergtop, standin, tmp_path, library):
    home = tmp_path / "home/secret user"
    (home / "secret-lib").mkdir(parents=True)
    shutil.copy(standin / LIBRARY, home / "secret-lib")
    if library == "damaged":
        write(home / "secret-lib" / LIBRARY, "")
    (home / "secret-proc").symlink_to("/proc")
    write(home / "var/log/containers" / f"secret-pod_secret-ns_secret-app-{CONTAINER}.log", "")
    host.bind(home / "var/log", "/var/log")
    host.bind(write(home / "passwd", f"secret-user:x:0:0::{home}:\n"), "/etc/passwd")
    gpu = machine.add(cards.h100(serial="secret-serial"))
    host.start(700, "secret-program", "--token=secret")
    host.bind(write(home / "cgroup", f"0::/crio-{CONTAINER}.scope\n"), "/proc/700/cgroup")
    gpu.add_process(700)

    naming = "import os, socket, sys; socket.sethostname('secret-host'); os.execv(sys.argv[1], sys.argv[1:])"  # noqa: E501
    ergtop.prefix = [*host.prefix, "unshare", "-u", sys.executable, "-IS", "-c", naming]
    env = dict.fromkeys(["USER", "LOGNAME", "TERM", "LANG", "WSL_DISTRO_NAME", "KEY"], "secret")
    env |= {"HOME": home, "LD_LIBRARY_PATH": home / "secret-lib"}
    flags = ("--sysfs", home, "--host-proc", home / "secret-proc")
    options = {"env": env, "status": int(library == "damaged")}

    # They are all there to be leaked.
    frame = ergtop.run("--json", *flags, **options).stdout
    planted = ["host", "user", "pod", "program", "serial"] if library == "sound" else ["lib"]
    assert all(f"secret-{what}" in frame for what in planted)
    for output in (("doctor",), ("doctor", "--json")):
        result = ergtop.run(*output, *flags, **options)
        for secret in ("secret", "user/", CONTAINER[:12], gpu.uuid[4:12], os.fspath(tmp_path)):
            assert secret not in result.stdout + result.stderr
        assert f".../{LIBRARY}" in result.stdout
