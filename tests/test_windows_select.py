"""`ergtop select` and the config file under Wine."""

# ruff: noqa: F811

import shutil
import time
from pathlib import Path

from harness import cards
from harness.program import wait_for
from harness.wine import *  # noqa: F403
from harness.wine import STANDIN, windows_path
from test_config import (  # noqa: F401
    config,
    idle,
    test_a_flag_beats_the_file_and_can_undo_it,
    test_another_file_or_none,
    test_as_people_save_it,
)
from test_select import (  # noqa: F401
    chosen,
    four,
    refused,
    selecting,
    test_the_forms_of_a_selection,
    test_waiting_until_enough_qualify,
)

JOB = ("--", windows_path(STANDIN / "occupant.exe"))


def test_commands_get_different_gpus(ergtop, four, selecting):
    jobs = [selecting("-n", 2, *JOB) for _ in range(2)]
    assert all(job.line() for job in jobs)
    assert {job.stderr.partition(" on ")[2] for job in jobs} == {"GPU 2, GPU 0\n", "GPU 3, GPU 1\n"}
    assert "GPU 1 is reserved" in refused(ergtop, "-n", 1)
    assert [job.finish() for job in jobs] == [0, 0]
    told = ergtop.run("select", "-n", 1, "--", "cmd", "/c", "set CUDA_VISIBLE& exit 7", status=7)
    assert told.stdout.strip() == f"CUDA_VISIBLE_DEVICES={four[2].uuid}"


def test_a_reservation_outlasts_us_and_runs_out(ergtop, four, selecting):
    """Wine gives every process its parent's Unix standard error, so that must not be a pipe."""
    started_s = time.monotonic()
    first = selecting("-n", 1, "--reserve", 4)
    assert (first.process.stdout.read(), first.finish()) == ("2\n", 0)
    assert chosen(ergtop) == "0,3,1" or time.monotonic() - started_s > 4
    assert chosen(ergtop, "-n", 4, "--wait", "--interval", 0.2) == "2,0,3,1"
    assert time.monotonic() - started_s > 4


def test_mig_devices_share_their_gpu(ergtop, machine, selecting):
    gpu = machine.add(cards.h100_mig())
    assert all(job.line() for job in [selecting(*JOB) for _ in range(2)])
    gpu.mig_mode = 0
    assert "GPU 0 is reserved" in refused(ergtop, "-n", 1)


def test_folders_that_will_not_do(ergtop, four, tmp_path):
    Path(ergtop.env()["ERGTOP_LOCK_DIR"], f"ergtop-{four[2].uuid}.lock").mkdir()
    assert "GPU 2 cannot be reserved" in refused(ergtop, "-n", 4, *JOB)
    env = {"ERGTOP_LOCK_DIR": tmp_path / "absent"}
    assert "no such folder" in refused(ergtop, *JOB, status=125, env=env)


def test_the_usual_places(ergtop, four, tmp_path):
    """Wine sets these variables itself, so a shell changes them."""
    (tmp_path / "ergtop").mkdir()
    (tmp_path / "ergtop/config.ini").write_text("lihgt")
    program, folder = windows_path(f"{ergtop.path}.exe"), windows_path(tmp_path)
    env = {"ERGTOP_CONFIG": None, "ERGTOP_LOCK_DIR": None}

    def shell(line, status):
        return ergtop.run("run", "--", "cmd", "/c", line, env=env, status=status).stderr

    assert r"ergtop\config.ini:1: there is no" in shell(f"set APPDATA={folder}& {program} -1", 2)
    (tmp_path / "rates.csv").write_text("time,rate\n2000-01-01,0.25\n2200-01-01,0.25\n")
    (tmp_path / "ergtop/config.ini").write_text("price = ..\\rates.csv\ncarbon = ~\\rates.csv")
    shell(f"set APPDATA={folder}& set USERPROFILE={folder}& {program} -1", 0)
    shutil.rmtree(tmp_path / "ergtop")
    shell(f"set ProgramData={folder}& {program} select -n 1 -- cmd /c exit", 0)
    wait_for((tmp_path / f"ergtop/ergtop-{four[2].uuid}.lock").exists)
