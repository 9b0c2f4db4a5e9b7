"""`ergtop select` with a command or --reserve: real locks, and processes that race for them."""

# ruff: noqa: F811

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import cards
from harness.namespaces import needs
from harness.program import PATIENCE_S, wait_for
from test_select import chosen, four, refused, selecting  # noqa: F401

pytestmark = pytest.mark.usefixtures("four")

# Tells its GPUs, and lasts as long as its input.
JOB = ("--", "sh", "-c", 'echo "$CUDA_VISIBLE_DEVICES"; exec cat')


def lock_file(ergtop, device):
    return Path(ergtop.env()["ERGTOP_LOCK_DIR"], f"ergtop-{device.uuid}.lock")


def holders(path):
    """The processes that have the file open."""
    found = set()
    for link in Path("/proc").glob("[0-9]*/fd"):
        try:
            if any(os.readlink(each) == str(path) for each in link.iterdir()):
                found.add(int(link.parent.name))
        except OSError:
            continue
    return found


def test_a_command_has_its_gpus_until_it_ends(ergtop, machine, selecting):
    gpus = machine.gpus
    assert chosen(ergtop, "-n", 2) == "2,0"
    assert list(lock_file(ergtop, gpus[0]).parent.iterdir()) == []
    job = selecting("-n", 2, *JOB)
    assert job.line() == f"{gpus[2].uuid},{gpus[0].uuid}"
    assert job.stderr == "ergtop: running on GPU 2, GPU 0\n"
    assert chosen(ergtop) == "3,1"
    assert "GPU 0 is reserved" in refused(ergtop, "-n", 3, *JOB)
    assert job.finish() == 0
    assert chosen(ergtop) == "2,0,3,1"
    assert lock_file(ergtop, gpus[2]).exists()


@pytest.mark.parametrize(
    ("command", "status"),
    [(["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill $$"], 143), (["/"], 126), (["no-such"], 127)],
)
def test_the_status_is_the_commands(ergtop, command, status):
    ergtop.run("select", "--", *command, status=status, env={"PATH": "/usr/bin:/bin"})


def test_a_command_ended_by_ctrl_c_ends_us_likewise(ergtop):
    """A shell goes on with its loop after a child that merely exits with 130."""
    script = "import os, signal as s; s.signal(2, s.SIG_DFL); os.kill(os.getpid(), 2)"
    ergtop.run("select", "--", sys.executable, "-ISc", script, status=-signal.SIGINT)
    ergtop.run("select", "--", sys.executable, "-ISc", "raise SystemExit(130)", status=130)


def test_a_command_on_no_gpu_sees_none(ergtop):
    assert chosen(ergtop, "-c", 0, "-t", "1TiB", *JOB) == "-1"


def test_what_a_command_leaves_running_holds_nothing(ergtop, selecting):
    job = selecting("-n", 1, "--", "sh", "-c", "exec 9<&0; setsid cat <&9 &")
    assert job.process.wait(PATIENCE_S) == 0
    assert chosen(ergtop) == "2,0,3,1"
    job.process.stdin.write("still here\n")
    job.process.stdin.flush()
    assert job.line() == "still here"


def test_a_command_that_outlives_us_keeps_its_gpus(ergtop, selecting):
    job = selecting("-n", 1, *JOB)
    job.line()
    job.process.kill()
    job.process.wait()
    assert chosen(ergtop) == "0,3,1"
    job.finish()
    wait_for(lambda: chosen(ergtop) == "2,0,3,1")


@pytest.mark.parametrize("command", [[], ["--", "true"]])
def test_a_reservation_keeps_no_pipe_open_and_dies_with_its_keeper(ergtop, machine, command):
    reading, writing = os.pipe()
    chosen(ergtop, "-n", 1, "--reserve", 2 * PATIENCE_S, *command, pass_fds=[writing])
    (keeper,) = holders(lock_file(ergtop, machine.gpus[2]))
    try:
        os.close(writing)
        assert os.read(reading, 1) == b""
        assert chosen(ergtop) == "0,3,1"
    finally:
        os.close(reading)
        os.kill(keeper, signal.SIGKILL)
    wait_for(lambda: chosen(ergtop) == "2,0,3,1")


def test_a_reservation_runs_out(ergtop):
    assert chosen(ergtop, "--reserve", 0.3) == "2,0,3,1"
    assert chosen(ergtop, "-n", 4, "--wait", "--interval", 0.1) == "2,0,3,1"


def test_simultaneous_selections_get_different_gpus(ergtop, machine, selecting):
    for _ in range(4):
        machine.add(cards.h100())
    machine.hang("GetMemoryInfo", machine.gpus[0])  # the starting gate
    jobs = [selecting("-n", 2, *JOB) for _ in range(4)]
    lookers = [selecting() for _ in range(2)]
    wait_for(lambda: machine.calls("GetMemoryInfo", 0) >= 6 or any(job.stderr for job in jobs))
    machine.heal()
    taken = [uuid for job in jobs for uuid in job.line().split(",") if uuid]
    # On a machine so slow that the gate counts as a stall, GPU 0 is lost to some.
    stalled = any("stalled" in job.stderr for job in jobs)
    assert len(set(taken)) == len(taken) and (len(taken) == 8 or stalled)
    assert [looker.finish() for looker in lookers] == [0, 0]


def test_waiters_for_several_gpus_take_turns(selecting, tmp_path):
    first = selecting(*JOB)
    first.line()
    alone = ["--", "sh", "-c", 'mkdir "$0" && sleep 0.05 && rmdir "$0"', tmp_path / "running"]
    waiters = [selecting("-n", 3, "--wait", "--interval", 0.1, *alone) for _ in range(3)]
    for waiter in waiters:
        waiter.says("waiting for GPUs")
    assert [each.finish() for each in (first, *waiters)] == [0] * 4


def test_a_waiter_holds_nothing(ergtop, selecting):
    selecting("-n", 1, *JOB).line()
    selecting("-n", 4, "--wait", "--interval", 0.1, *JOB).says("waiting for GPUs")
    assert chosen(ergtop, "-n", 3, "--", "true") == ""


def test_one_stopped_in_its_turn_only_delays_the_others(ergtop):
    folder = os.open(ergtop.env()["ERGTOP_LOCK_DIR"], os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert chosen(ergtop, "-n", 1, *JOB).startswith("GPU-")
    os.close(folder)


def test_a_mig_device_and_its_gpu(ergtop, machine, selecting):
    gpu = machine.add(cards.h100_mig())
    jobs = [selecting("-i", 4, *JOB) for _ in range(2)]
    assert {job.line() for job in jobs} == {mig.uuid for mig in gpu.instances[:2]}
    gpu.mig_mode = 0
    assert "GPU 4 is reserved" in refused(ergtop, "-i", 4, "-n", 1)
    assert [job.finish() for job in jobs] == [0, 0]
    assert selecting("-i", 4, *JOB).line() == gpu.uuid
    gpu.mig_mode = 1
    assert "MIG device 4:3 is reserved" in refused(ergtop, "-i", 4, "-n", 1)


def test_what_is_planted_costs_only_that_gpu(ergtop, machine, tmp_path):
    gpus = machine.gpus
    lock_file(ergtop, gpus[2]).symlink_to(tmp_path / "victim")
    os.mkfifo(lock_file(ergtop, gpus[0]))
    lock_file(ergtop, gpus[3]).mkdir()
    result = ergtop.run("select", *JOB)
    assert result.stdout == f"{gpus[1].uuid}\n" and not (tmp_path / "victim").exists()
    for index, cause in [(2, "a link"), (0, "not a plain file"), (3, "not a plain file")]:
        path = lock_file(ergtop, gpus[index])
        assert f"GPU {index} cannot be reserved: {path}: it is {cause}" in result.stderr
    result = ergtop.run("select")
    assert result.stdout == "2,0,3,1\n" and result.stderr.count("cannot be reserved") == 3


def test_without_a_folder_only_printing_works(ergtop, tmp_path):
    env = {"ERGTOP_LOCK_DIR": tmp_path / "absent"}
    assert ergtop.run("select", env=env).stderr == 'CUDA_VISIBLE_DEVICES="2,0,3,1"\n'
    assert "Set ERGTOP_LOCK_DIR" in refused(ergtop, "--reserve", 1, status=1, env=env)
    assert "No such file" in refused(ergtop, "-i", 1, "-G", 0, "--wait", *JOB, status=125, env=env)


def test_two_users_with_a_strict_umask(ergtop):
    """On the demo, as the stand-in's files are closed to them. Then others use their files."""
    needs(os.geteuid() == 0, "root, to be two users")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        command = [shutil.copy(ergtop.path, folder), "select", "--demo", "-n", "2", *JOB]
        env = {"ERGTOP_LOCK_DIR": folder, "ASAN_OPTIONS": "detect_leaks=0", "PATH": os.defpath}
        options = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder, umask=0o077)

        def start(user):
            return subprocess.Popen(command, user=user, group=user, env=env, text=True, **options)

        for users in [(60001, 60002), (60003, 60004)]:
            with start(users[0]) as first, start(users[1]) as second:
                lists = [job.stdout.readline().strip() for job in (first, second)]
            assert (first.returncode, second.returncode) == (0, 0)
            assert len(set(",".join(lists).split(","))) == 4
        files = [path.stat() for path in Path(folder).glob("*.lock")]
        assert {file.st_mode & 0o777 for file in files} == {0o444}
        assert {file.st_uid for file in files} <= {60001, 60002}
