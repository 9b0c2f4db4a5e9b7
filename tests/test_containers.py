"""In real PID namespaces: a driver's PID is never taken for a stranger with the same number."""

import os
import pwd

import pytest
from harness import cards
from harness.frames import rows_by_pid, said, why
from harness.namespaces import POWERLESS, needs
from harness.standin import GIB, MIB, Error

DEVICE = "/dev/nvidia0"
OWN_FIGURES = ("name", "command", "user", "cpu_percent", "rss_bytes", "start_time")

HOST_PIDS = "535.104.12"
HOST_SAMPLES = "535.113.01"
TRANSLATES = "570.86.15"


@pytest.fixture
def container(host, ergtop):
    """ergtop runs in it, with a GPU device open, as a real NVML has."""
    host.create(DEVICE)
    inner = host.nest()
    inner.create(DEVICE)
    ergtop.prefix = [*inner.prefix, "sh", "-c", f'exec "$@" 9<{DEVICE}', "sh"]
    return inner


@pytest.fixture
def gpu(machine):
    return machine.add(cards.h100(util_percent=90))


def is_hidden(row, namespace):
    reasons = {why(row, key) for key in OWN_FIGURES}
    return (reasons, row["local"], row["pid_namespace"]) == ({"hidden"}, False, namespace)


def test_an_old_drivers_pid_is_never_matched_by_number(machine, host, container, gpu, ergtop):
    machine.driver_version = HOST_PIDS
    host.start(700, "python", "outside.py", holding=[DEVICE])
    container.start(700, "python", "innocent.py", holding=[DEVICE])
    gpu.add_process(700, memory_bytes=GIB, sm_percent=90)
    frame = ergtop.frame()
    [row] = frame["processes"]
    assert is_hidden(row, "host")
    assert (row["pid"], row["gpu_memory_bytes"], row["sm_percent"]) == (700, GIB, 90)
    assert "--pid=host" in said(frame)
    assert "innocent" not in ergtop.run("-1").stdout


def test_the_hosts_proc_tells_ours_from_the_neighbours(machine, host, container, gpu, ergtop):
    machine.driver_version = HOST_PIDS
    next_door = host.nest()
    next_door.create(DEVICE)
    ours = container.start(40, "python", "ours.py", holding=[DEVICE])
    neighbour = next_door.start(40, "python", "neighbour.py", holding=[DEVICE])
    host.start(700, "python", "outside.py", holding=[DEVICE], spins=True)
    container.start(700, "python", "innocent.py", holding=[DEVICE])
    for pid, percent in ((ours, 10), (neighbour, 20), (700, 30)):
        gpu.add_process(pid, sm_percent=percent)

    frame = ergtop.frame(env={"ERGTOP_HOST_PROC": container.outer_proc})
    keys = ("command", "pid", "local", "pid_namespace", "sm_percent")
    assert [[row[key] for key in keys] for row in frame["processes"]] == [
        ["python ours.py", 40, True, "ours", 10],
        ["python neighbour.py", neighbour, False, "host", 20],
        ["python outside.py", 700, False, "host", 30],
    ]
    inside, _, outside = frame["processes"]
    assert (inside["user"], outside["user"]) == (pwd.getpwuid(0).pw_name, "0")
    assert outside["cpu_percent"] > 0 and outside["rss_bytes"] > 0
    assert "hidden" not in [notice["status"] for notice in frame["notices"]]


def test_our_own_proc_does_not_pass_for_the_hosts(machine, container, gpu, ergtop):
    machine.driver_version = HOST_PIDS
    container.start(700, "python", "innocent.py", holding=[DEVICE])
    gpu.add_process(700)
    frame = ergtop.frame("--host-proc", "/proc")
    assert is_hidden(frame["processes"][0], "host")
    assert "is not the host's /proc" in said(frame)


def test_samples_under_host_pids_are_not_joined_by_number(machine, host, container, gpu, ergtop):
    machine.driver_version = HOST_SAMPLES
    on_host = container.start(700, "python", "ours.py", holding=[DEVICE])
    host.start(700, "python", "outside.py", holding=[DEVICE])
    gpu.add_process(700, sm_percent=15, sample_pid=on_host)
    gpu.add_process(700, type="", sm_percent=75)

    frame = ergtop.frame()
    [row] = frame["processes"]
    assert (row["command"], row["local"], why(row, "sm_percent")) == (
        "python ours.py",
        True,
        "hidden",
    )
    assert "--host-proc" in said(frame, 0)
    [row] = ergtop.frame("--host-proc", container.outer_proc)["processes"]
    assert row["sm_percent"] == 15


def test_a_new_driver_is_believed_unless_two_samples_collide(machine, container, gpu, ergtop):
    machine.driver_version = TRANSLATES
    for pid in (700, 800):
        container.start(pid, "python", f"{pid}.py", holding=[DEVICE])
        gpu.add_process(pid, sm_percent=15)
    gpu.add_process(800, type="", sm_percent=60)
    alone, colliding = ergtop.frame()["processes"]
    assert (alone["command"], alone["local"], alone["sm_percent"]) == ("python 700.py", True, 15)
    assert (colliding["local"], why(colliding, "sm_percent")) == (True, "hidden")


@pytest.mark.parametrize("version", [HOST_PIDS, TRANSLATES])
def test_a_version_that_is_told_late_decides_from_then_on(machine, container, gpu, ergtop, version):
    machine.driver_version = version
    container.start(700, "python", "ours.py", holding=[DEVICE])
    gpu.add_process(700, sm_percent=15)
    machine.fail(Error.UNKNOWN, "SystemGetDriverVersion")
    stream = ergtop.follow("--fields", "pid,local,command,sm_percent")  # so not the version
    frame = stream.next()
    assert not frame["processes"][0]["local"]
    assert "nvmlSystemGetDriverVersion failed" in said(frame, 0)

    machine.heal()
    [row] = stream.until(lambda frame: "DriverVersion" not in said(frame, 0))["processes"]
    expected = (True, "python ours.py") if version == TRANSLATES else (False, None)
    assert (row["local"], row["command"], row["sm_percent"]) == (*expected, 15)


def test_a_process_without_the_device_is_not_the_one_meant(container, gpu, ergtop):
    container.start(700, "bash")
    gpu.add_process(700)
    frame = ergtop.frame()
    assert is_hidden(frame["processes"][0], "other")
    assert "--pid=host" in said(frame)

    # That proves nothing where we may not look, or have no such device ourselves.
    for prefix in (ergtop.prefix + POWERLESS, container.prefix):
        ergtop.prefix = prefix
        assert ergtop.frame()["processes"][0]["command"] == "bash"


def test_memory_held_outside_is_shown_with_the_cure(machine, container, gpu, ergtop):
    container.start(700, "python", holding=[DEVICE])
    gpu.memory_used_bytes = 70 * GIB
    gpu.add_process(700, memory_bytes=10 * GIB)
    machine.add(cards.h100(memory_used_bytes=5 * MIB))
    divided = machine.add(cards.h100_mig(memory_used_bytes=None))
    divided.instances[1].memory_used_bytes = 8 * GIB
    frame = ergtop.frame()
    assert frame["gpus"][0]["memory_unlisted_bytes"] == 60 * GIB
    assert "(60.0 GiB on GPU 0, 8.0 GiB on GPU 2)" in said(frame)
    assert "--pid=host" in ergtop.run("-1").stdout

    gpu.processes[0].remove()
    gpu.util_percent = 0
    assert [gpu["activity"] for gpu in ergtop.frame()["gpus"]][:2] == ["held", "free"]


@pytest.mark.parametrize(("level", "reason"), [(1, "denied"), (2, "hidden")])
def test_under_hidepid_the_row_stays(container, gpu, ergtop, level, reason):
    container.start(700, "python", "secret.py", holding=[DEVICE])
    gpu.add_process(700, memory_bytes=GIB)
    gpu.add_process(900)
    container.hide_pids(level)
    ergtop.prefix += POWERLESS
    frame = ergtop.frame()
    living, ended = frame["processes"]
    assert {why(living, key) for key in OWN_FIGURES} == {reason}
    assert (living["gpu_memory_bytes"], living["local"]) == (GIB, False)
    assert why(ended, "command") == "gone"
    assert "hidepid" in said(frame)


def test_a_proc_of_another_namespace_is_not_read(host, container, gpu, ergtop):
    host.start(700, "python", "outside.py", holding=[DEVICE])
    container.start(700, "python", "ours.py", holding=[DEVICE])
    container.bind(container.outer_proc, "/proc")
    gpu.add_process(700)
    # The leak checker finds its own threads through /proc.
    frame = ergtop.frame(env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert is_hidden(frame["processes"][0], "ours")
    assert "--mount-proc" in said(frame)


@pytest.mark.parametrize("uses_gpu", [True, False])
def test_a_reused_pid_inherits_nothing(container, gpu, ergtop, uses_gpu):
    container.start(700, "python", "first.py", holding=[DEVICE], spins=True)
    gpu.add_process(700)
    stream = ergtop.follow()
    first = rows_by_pid(stream.until(lambda _: len(stream.frames) == 3))[700]
    container.end(700)
    container.start(700, "second", holding=[DEVICE] if uses_gpu else [])

    def is_settled(frame):
        row = rows_by_pid(frame)[700]
        return row["id"] != first["id"] and row["missing"].get("cpu_percent") != "too_soon"

    row = rows_by_pid(stream.until(is_settled))[700]
    if uses_gpu:
        assert (row["command"], row["cpu_percent"] < 20) == ("second", True)
        assert row["start_time"] > first["start_time"]
    else:
        assert is_hidden(row, "other")
    seen = {(row["id"], row["name"]) for frame in stream.frames for row in frame["processes"]}
    assert seen == {(first["id"], "python"), (row["id"], row["name"])}


def test_a_process_of_an_inner_container_is_ours_to_see(host, container, gpu, ergtop):
    pid = container.start(40, "python", "inner.py", holding=[DEVICE])
    gpu.add_process(pid)
    ergtop.prefix = host.prefix
    [row] = ergtop.frame()["processes"]
    assert (row["pid"], row["local"], row["command"]) == (pid, True, "python inner.py")


def test_a_sample_that_cannot_be_traced_is_no_proof_of_idleness(machine, container, gpu, ergtop):
    machine.driver_version = HOST_SAMPLES
    container.start(700, "python", holding=[DEVICE])
    gpu.add_process(700, sm_percent=90, sample_pid=31000)
    [row] = ergtop.frame("--host-proc", container.outer_proc)["processes"]
    assert why(row, "sm_percent") == "hidden"


def test_a_gpu_without_memory_of_its_own_is_not_called_free(container, gpu, ergtop):
    gpu.set(memory_total_bytes=None, util_percent=0)
    frame = ergtop.frame()
    assert why(frame["gpus"][0], "activity") == "hidden"
    assert "--pid=host" in said(frame)


def test_an_images_users_do_not_name_the_hosts(host, gpu, ergtop, tmp_path):
    needs(os.geteuid() == 0 and not host.has_one_user, "root, to run a process as another user")
    (tmp_path / "passwd").write_text("root:x:0:0::/:\nimage:x:1000:1000::/:\n")
    host.start(700, "python", uid=1000)
    gpu.add_process(700)
    image = f'mount --bind {tmp_path}/passwd /etc/passwd; exec "$@"'
    ergtop.prefix = [*host.prefix, "unshare", "-m", "sh", "-c", image, "sh"]
    [row] = ergtop.frame(env={"KUBERNETES_SERVICE_HOST": "127.0.0.1"})["processes"]
    assert (row["user"], row["local"]) == ("1000", True)
