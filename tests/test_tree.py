"""Launchers, and the tree of processes around a GPU's users."""

import os
import shutil
import signal
import subprocess

import pytest
from harness import cards
from harness.frames import rows_by_pid


@pytest.fixture
def launch(tmp_path):
    """Starts a shell script under a given name, and returns its PID and those that it prints."""
    started = []

    def launch(name, script, count, shown=None):
        shutil.copy("/bin/sh", tmp_path / name)
        argv = [shown or name, "-c", f"{script}; wait"]
        options = {"stdout": subprocess.PIPE, "start_new_session": True}
        started.append(subprocess.Popen(argv, executable=tmp_path / name, **options))
        return [started[-1].pid, *(int(started[-1].stdout.readline()) for _ in range(count))]

    yield launch
    for process in started:
        with process:
            os.killpg(process.pid, signal.SIGKILL)


THREE = "for i in 1 2 3; do sleep 600 & echo $!; done"


@pytest.mark.parametrize("sample_s", [0, 0.05])
def test_ranks_name_their_launcher_but_not_their_shell(machine, ergtop, launch, sample_s):
    gpu = machine.add(cards.h100())
    launcher, *ranks = launch("torchrun", THREE, 3)
    _, *typed = launch("bash", THREE, 3)
    _, only_child, _, _ = launch("wrapper", THREE, 3)
    for pid in (*ranks[:2], *typed, only_child):
        gpu.add_process(pid)
    rows = rows_by_pid(ergtop.frame("--sample", sample_s))
    assert {pid for pid, row in rows.items() if row["launcher_pid"]} == set(ranks[:2])
    assert rows[ranks[0]]["launcher_pid"] == launcher
    assert "torchrun -c" in rows[ranks[1]]["launcher_command"]


def test_a_launcher_on_a_gpu_is_part_of_its_own_job(machine, ergtop, launch):
    gpu = machine.add(cards.h100())
    parent, worker, _, _ = launch("server", THREE, 3)
    gpu.add_process(parent)
    gpu.add_process(worker)
    rows = rows_by_pid(ergtop.frame())
    assert rows[parent]["launcher_id"] == rows[worker]["launcher_id"] == rows[parent]["id"]


@pytest.mark.parametrize(
    ("name", "words", "is_launcher"),
    [
        ("python", "-m jupyterlab", False),
        ("python", "-m notebook --port 8888", False),
        ("python", "/opt/bin/marimo edit", False),
        ("python", "-m ipykernel_launcher", False),
        ("pueued", "-d", False),
        ("python", "/home/jupyter/bin/torchrun notebook_export.py", True),
    ],
)
def test_a_notebook_or_a_queue_is_no_launcher(machine, ergtop, launch, name, words, is_launcher):
    gpu = machine.add(cards.h100())
    parent, *started = launch(name, THREE, 3, f"{name} {words}")
    for pid in started:
        gpu.add_process(pid)
    found = {row["launcher_pid"] for row in ergtop.frame()["processes"]}
    assert found == {parent if is_launcher else None}


def test_a_desktop_is_no_job(machine, ergtop, launch):
    gpu = machine.add(cards.h100())
    _, *windows = launch("xfce4-session", THREE, 3)
    compositor, *trainers = launch("sway", THREE, 3)
    for pid in (*windows, compositor):
        gpu.add_process(pid, type="G")
    for pid in trainers:
        gpu.add_process(pid)
    assert [row["launcher_pid"] for row in ergtop.frame()["processes"]] == [None] * 7


def test_the_tree_has_the_job_and_its_ancestors_and_no_stranger(machine, ergtop, launch):
    gpu = machine.add(cards.h100())
    launcher, *ranks, helper = launch("torchrun", THREE, 3)
    shell, typed, *siblings = launch("bash", THREE, 3)
    for pid in (*ranks, typed):
        gpu.add_process(pid)
    assert "tree" not in ergtop.frame()

    frame = ergtop.frame("--fields", "processes,tree")
    nodes = {node["pid"]: node for node in frame["tree"]}
    assert {launcher, *ranks, helper, shell, typed, os.getpid()} <= nodes.keys()
    assert not nodes.keys() & siblings
    assert nodes[helper]["parent_id"] == nodes[launcher]["id"]
    assert (nodes[helper]["cpu_percent"] < 50, nodes[helper]["rss_bytes"] > 0) == (True, True)
    row = rows_by_pid(frame)[ranks[0]]
    assert (row["id"], row["launcher_id"]) == (nodes[ranks[0]]["id"], nodes[launcher]["id"])
    assert rows_by_pid(frame)[typed]["launcher_id"] is None
