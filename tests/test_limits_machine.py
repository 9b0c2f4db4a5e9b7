"""The rows of docs/limits.md that take a large machine to reach, under the caps of test_limits."""

import contextlib
import subprocess
import sys
import time

import pytest
from harness import cards
from harness.frames import rows_by_pid, said, why
from harness.node import Node
from harness.program import strict_json
from harness.standin import GIB, MIB
from harness.sysfs_gpus import Sysfs
from harness.terminal import MODERN, Terminal
from test_gpu_states import set_power
from test_jobs import DOCKER, A, docker_config, gpu, job_of  # noqa: F401
from test_limits import ergtop, limit, limits, nested  # noqa: F401
from test_optimizer_batch import SETUP as BATCH_SETUP
from test_run import notices, start  # noqa: F401
from test_scale import NOBODYS_PID
from test_wsl import XWAYLAND, Wsl, is_bare_xwayland

# ruff: noqa: F811


@pytest.fixture
def node(host, gpu, ergtop, tmp_path):
    ergtop.prefix = [*host.prefix, *ergtop.prefix]
    return Node(host, gpu, tmp_path)


# ---- GPUs ----

GPUS = limit("GPUs")


def add_cards(machine, count):
    """Each draws as many watts as its index, and 100 more."""
    with machine.at_once():
        for index in range(len(machine.gpus), count):
            names = {"uuid": f"GPU-{index:08x}", "bus_id": f"{index:08X}:17:00.0"}
            machine.add(cards.h100(power_mw=1000 * (100 + index), **names))


def test_nvidias_gpus(ergtop, machine):
    add_cards(machine, GPUS)
    # On a busy machine, some miss the first frame.
    stream = ergtop.follow("--fields", "gpus.power_w")
    frame = stream.until(lambda frame: all(row["power_w"] for row in frame["gpus"]))
    assert [row["power_w"] for row in frame["gpus"]] == list(range(100, 100 + GPUS))
    stream.stop()

    add_cards(machine, GPUS + 1)
    frame = ergtop.frame(status=1)
    assert frame["gpus"] == []
    assert f"reports {GPUS + 1} GPUs, and ergtop takes at most {GPUS}" in said(frame)


def test_gpus_that_all_sleep(ergtop, machine, tmp_path):
    """The driver is not asked how many there are."""
    for count, status in ((GPUS, 0), (GPUS + 1, 1)):
        add_cards(machine, count)
        for card in machine.gpus:
            set_power(tmp_path, card, "suspended")
        frame = ergtop.frame("--sysfs", tmp_path, status=status)
        assert len(frame["gpus"]) == GPUS
        assert (f"at most {GPUS}" in said(frame)) == (count > GPUS)
    assert machine.calls() == 0


def test_the_gpus_of_all_vendors_count_together(ergtop, machine):
    add_cards(machine, GPUS - 1)
    sysfs = Sysfs(ergtop.env()["ERGTOP_SYSFS"])
    sysfs.radeon()
    assert len(ergtop.frame()["gpus"]) == GPUS
    sysfs.radeon("0000:04:00.0")
    frame = ergtop.frame(status=1)
    assert len(frame["gpus"]) == GPUS and f"at most {GPUS}" in said(frame)


# ---- Processes ----

GPU_PROCESSES = limit("Processes on one GPU")


def test_the_processes_on_one_gpu(ergtop, machine, gpu):
    def counted(frame):
        return frame["gpus"][0]["process_count"]

    def refused(frame):
        crowded, other = frame["gpus"]
        assert (why(crowded, "process_count"), other["process_count"]) == ("failed", 1)
        assert crowded["temperature_c"] == other["temperature_c"] is not None

    crowd = gpu.add_process(NOBODYS_PID, memory_bytes=1024, copies=GPU_PROCESSES)
    machine.add(cards.h100()).add_process(NOBODYS_PID - 1, memory_bytes=MIB)
    fields = ("--fields", "gpus.process_count,gpus.temperature_c")
    stream = ergtop.follow(*fields)
    assert counted(stream.until(counted)) == GPU_PROCESSES

    # The same for one that has made room for a long list, and for one that has not.
    crowd.copies += 1
    refused(stream.until(lambda frame: "failed" in frame["gpus"][0]["missing"].values()))
    stream.stop()
    refused(ergtop.frame(*fields))


CGROUP_BYTES = limit("A process's cgroup file")
CONTAINER_BYTES, CONTAINER_DEPTH = limits("A container's files")


def job_alone(ergtop, node, *path, **files):
    """While one container is looked up, others would make do with their ids."""
    node.run_in(*path, **files)
    stream = ergtop.follow()
    [row] = stream.until(lambda frame: "stalled" not in str(frame["processes"]))["processes"]
    stream.stop()
    node.gpu.processes[0].remove()
    return job_of(row)["job"]


def test_a_cgroup_file(ergtop, node):
    def job(size):
        last = f"\n0::/docker/{A}\n"
        return job_alone(ergtop, node, cgroup="1:name=x:/".ljust(size - len(last), "x") + last)

    assert (job(CGROUP_BYTES - 1), job(CGROUP_BYTES)) == (f"docker:{A[:12]}", "!failed")


def test_a_containers_files(ergtop, node):
    def job(size=0, depth=2):
        text = f'{{"more": {nested(depth - 1)}, {docker_config("lab")[1:]}'
        node.write(DOCKER, text.rjust(size))
        return job_alone(ergtop, node, f"/docker/{A}")

    name_then_id = ("docker:lab", f"docker:{A[:12]}")
    assert (job(size=CONTAINER_BYTES), job(size=CONTAINER_BYTES + 1)) == name_then_id
    assert (job(depth=CONTAINER_DEPTH), job(depth=CONTAINER_DEPTH + 1)) == name_then_id


# ---- Depth ----

INDENT = limit("Depth of the process tree")
RUN_DEPTH = limit("Depth of a process below `ergtop run`")


# Prints its parent's PID and its own, and waits for a line.
DEEPEST = "sh -c 'echo $PPID $$; read line'; exit"


@pytest.fixture
def far_down(standin):
    """A command that runs the script after it as deep as it may, so that its child is too deep."""
    return [standin / "chain", str(RUN_DEPTH - 2), "sh", "-c"]


def test_the_trees_indentation(ergtop, host, gpu, tmp_path):
    """In a namespace, the chain's first has no ancestors."""
    levels = INDENT + 9
    argv = [*host.prefix, f"--wd={tmp_path}", "sh", "chain", "1"]
    (tmp_path / "chain").write_text(
        f"[ $1 = {levels} ] && {{ {DEEPEST}; }}; sh $0 $(($1 + 1)); exit"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, **pipes) as shells, contextlib.closing(Terminal(220, 60)) as screen:
        gpu.add_process(int(shells.stdout.readline().split()[0]))
        screen.start([*host.prefix, *ergtop.prefix, ergtop.path], ergtop.env(MODERN)).shows("quit")
        screen.press("t")
        commands = [f"sh chain {level} " for level in range(1, levels + 1)]
        screen.shows("Process tree", *commands)
        columns = [screen.line(command).index(command) for command in commands]
        screen.press("qq")
    assert [column - columns[0] for column in columns] == [
        2 * min(n, INDENT) for n in range(levels)
    ]


def test_the_share_of_a_process_far_below_run(ergtop, machine, start, far_down):
    gpus = [machine.add(cards.h100(loaded=True)) for _ in range(2)]
    began_s = time.monotonic()
    run = start([*far_down, DEEPEST])
    for card, pid in zip(gpus, run.read().split(), strict=True):
        card.add_process(int(pid), sm_percent=90, memory_bytes=GIB)
    # A share may be unknown for a small part of a run, and a frame is judged after it is read.
    until_s = time.monotonic() + (time.monotonic() - began_s) / 2
    run.await_frames(40)
    while time.monotonic() < until_s:
        run.await_frames(2)
    report = run.report()
    within, past = report["gpus"]
    assert within["command_energy_j"] > 0 and within["peak_gpu_memory_bytes"] == GIB
    assert why(past, "command_energy_j") == why(report, "command_energy_j") == "failed"
    assert "share of GPU 1 is unknown" in notices(report)


@pytest.mark.parametrize("wraps", [False, True])
def test_the_cpu_time_of_a_process_left_far_below_run(ergtop, host, gpu, start, far_down, wraps):
    """One whose PID is below its parent's has to be traced all the way up."""
    ergtop.prefix = [*host.prefix, *ergtop.prefix]
    next_pid = "echo {} >/proc/sys/kernel/ns_last_pid".format
    spin = "import time\nwhile time.process_time() < 0.3: pass\nprint(flush=True); open(0).read()"
    deep = f"{next_pid(500 if wraps else 9000)}; {sys.executable} -ISc '{spin}'; exit"
    script = f'{next_pid(1000)}; exec 3<&0; ("$@" <&3 &) | read line'
    report = strict_json(
        start(["sh", "-c", script, "-", *far_down, deep]).process.stderr.readline()
    )
    assert "left processes running" in notices(report)
    assert why(report, "cpu_time_s") == "failed" if wraps else report["cpu_time_s"] >= 0.27


# ---- WSL ----

SYSTEM_PROCESSES = limit("Processes of WSL's system distro")
HELPER_LINE_BYTES = limit("A line from a helper under WSL")


@pytest.fixture
def wsl(host, machine, ergtop, tmp_path):
    made = Wsl(host, tmp_path)
    variables = (f"{name}={value}" for name, value in made.env.items())
    ergtop.prefix = [*made.distro.prefix, *ergtop.prefix, *variables]
    machine.driver_version = "526.98"
    card = machine.add(cards.rtx_2080_super_wddm())

    def add_xwayland(pid):
        made.system.start(pid, *XWAYLAND, name="Xwayland")
        card.add_process(pid, type="G", driver_name="/Xwayland")

    made.add_xwayland = add_xwayland
    return made


def described(frame):
    return [row["pid"] for row in frame["processes"] if row["user"] == "wslg"]


def test_the_processes_of_the_system_distro(ergtop, wsl):
    """The last has the lowest PID, as those above the others go to the helper's programs."""
    last, *first = range(9000, 9000 + SYSTEM_PROCESSES + 1)
    for pid in first:
        wsl.add_xwayland(pid)
    wsl.install_wsl_exe()
    stream = ergtop.follow()
    frame = stream.until(lambda frame: described(frame) == first)
    assert f"at most {SYSTEM_PROCESSES}" not in said(frame)

    wsl.add_xwayland(last)
    frame = stream.until(lambda frame: last in rows_by_pid(frame) and described(frame) == first)
    assert is_bare_xwayland(rows_by_pid(frame)[last])
    assert f"at most {SYSTEM_PROCESSES}" in said(frame)


@pytest.mark.parametrize("excess", [0, 1])
def test_a_line_from_wsl_exe(ergtop, wsl, tmp_path, excess):
    """Its first start brings the long line, with another close behind that must not count."""
    line = tmp_path / "line"
    line.write_text("x" * (HELPER_LINE_BYTES + excess) + "\nmore\n")
    wsl.add_xwayland(9000)
    wsl.install_wsl_exe(f"[ $(wc -l <{tmp_path}/started) = 1 ] && cat {line}")
    ergtop.follow().until(described)
    assert len(wsl.starts) == 1 + excess


# ---- Optimizers ----

POWER_LIMITS, BATCH_SIZES = limits("An optimizer's choices")


def test_the_power_limits_to_try(ergtop, machine):
    """The command fails at once, which ends the search."""

    def tune(*flags):
        return ergtop.run("tune", *flags, "--", "sh", "-c", "echo ran; exit 7", status=None)

    machine.add(cards.h100(min_limit_mw=200_000, max_limit_mw=1_300_000, power_limit_mw=1_224_000))
    listed = range(200, 200 + POWER_LIMITS + 1)
    for fine, too_many in (
        (["--limits", *listed[:-1]], ["--limits", *listed]),
        (["--step", 1.0005], ["--step", 1]),
    ):
        assert "ran" in tune(*fine).stdout
        result = tune(*too_many)
        assert result.stdout == "" and f" {POWER_LIMITS} limits" in result.stderr


def test_the_batch_sizes_to_try(python, gpu, tmp_path):
    def first_size(count):
        sizes = f"batch_sizes=[*range(1, {count} + 1)] * 2, default_batch_size={count}"
        return session(f"attempt(lambda: client('{tmp_path}/{count}', {sizes}).get_batch_size())")

    session = python.session(BATCH_SETUP)
    assert first_size(BATCH_SIZES) == BATCH_SIZES
    assert f"ValueError: batch_sizes takes up to {BATCH_SIZES} " in first_size(BATCH_SIZES + 1)
