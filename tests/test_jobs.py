"""Whose job a process is: on real cgroups, and on made-up files mounted over the system's."""

import contextlib
import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest
from harness import cards
from harness.frames import rows_by_pid, why
from harness.namespaces import POWERLESS, needs
from harness.node import Node
from harness.program import wait_for

A, B, C = (letter * 12 + "0123456789abcdef" * 3 + "0123" for letter in "abc")
UID = "5d0c7a42-91be-4f63-a8d5-2e7b30c9f416"
SLUID = "sEKNKTV3WPV500"
KEYS = (
    *("job", "container", "container_id", "container_runtime"),
    *("pod", "pod_namespace", "pod_uid", "slurm_job", "slurm_step", "slurm_sluid"),
)
DOCKER = f"var/lib/docker/containers/{A}/config.v2.json"
PODMAN = "containers/storage/overlay-containers"
IN_POD = f"/kubepods.slice/kubepods-pod{UID.replace('-', '_')}.slice/cri-containerd-{{}}.scope"
IN_SLURM = f"/system.slice/slurmstepd.scope/{SLUID}/step_0"


def job_of(row):
    """The values, and after '!' the reasons. What is none is left out."""
    found = {key: f"!{row['missing'][key]}" if key in row["missing"] else row[key] for key in KEYS}
    return {key: value for key, value in found.items() if value}


def docker_config(name, container_id=A):
    return json.dumps({"ID": container_id, "Config": {"Env": ["KEY=hunter2"]}, "Name": f"/{name}"})


def mount_line(source, target):
    return f"601 500 8:1 {source} {target} rw - ext4 /dev/sda1 rw\n"


@pytest.fixture
def gpu(machine):
    return machine.add(cards.h100())


@pytest.fixture
def node(host, gpu, ergtop, tmp_path):
    ergtop.prefix = host.prefix
    return Node(host, gpu, tmp_path)


def jobs(ergtop, *flags):
    return {pid: job_of(row) for pid, row in rows_by_pid(ergtop.frame(*flags)).items()}


def test_each_runtimes_names(node, ergtop):
    node.write(DOCKER, docker_config("lab"))
    node.write(f"var/lib/{PODMAN}/containers.json", json.dumps([{"id": B, "names": ["rerank"]}]))
    node.write(
        f"home/.local/share/{PODMAN}/volatile-containers.json",
        json.dumps([{"id": B, "names": ["not-it"]}, {"id": C, "names": ["mine"]}]),
    )
    node.write(f"var/log/containers/chat-0_prod_server-{A[::-1]}.log")
    docker = node.run_in(f"/system.slice/docker-{A}.scope")
    podman = node.run_in(f"/machine.slice/libpod-{B}.scope/container")
    rootless = node.run_in(f"/user.slice/user-1234.slice/user@1234.service/libpod-{C}.scope")
    in_pod = node.run_in(IN_POD.format(A[::-1]))
    monitor = node.run_in(f"/../machine.slice/libpod-conmon-{B}.scope")

    found = jobs(ergtop)
    assert list(found[docker].values()) == ["docker:lab", "lab", A, "docker"]
    assert list(found[podman].values()) == ["podman:rerank", "rerank", B, "podman"]
    assert found[rootless]["job"] == "podman:mine"
    assert list(found[in_pod].values()) == [
        *("pod:chat-0.prod", "server", A[::-1], "containerd", "chat-0", "prod", UID)
    ]
    assert found[monitor] == {}
    table = ergtop.run("-1").stdout
    assert " JOB " in table and " docker:lab " in table and "hunter2" not in table


def test_without_a_job_there_is_no_column(node, ergtop):
    node.run_in("/../user.slice")
    assert "JOB" not in ergtop.run("-1").stdout


def test_dockers_store_may_have_moved(node, ergtop):
    node.write("etc/docker/daemon.json", json.dumps({"data-root": str(node.folder / "big")}))
    node.write(f"big/containers/{A}/config.v2.json", docker_config("lab"))
    pid = node.run_in(f"/my-parent/{A}")
    assert jobs(ergtop)[pid]["job"] == "docker:lab"


def test_a_pod_without_the_logs_of_its_containers(node, ergtop):
    def mounts(uid):
        return mount_line(f"/kubelet/pods/{uid}/containers/server/0f3c", "/dev/termination-log")

    node.write(f"var/log/pods/prod_chat-0_{UID}/server/0.log")
    own = node.run_in(IN_POD.format(A), mountinfo=mounts(UID))
    at_odds = node.run_in(IN_POD.format(B), mountinfo=mounts("0" * 32))
    next_door = node.run_in(f"/../crio-{C}.scope", mountinfo=mounts(UID))
    found = jobs(ergtop)
    assert {job["pod"] for job in found.values()} == {"chat-0"}
    names = [found[pid]["container"] for pid in (own, at_odds, next_door)]
    assert names == ["server", B[:12], "server"]


def test_what_may_not_be_read_leaves_ids(node, ergtop):
    node.write(DOCKER, docker_config("lab")).chmod(0)
    pods = node.write(f"var/log/pods/prod_chat-0_{UID}").parent
    docker, in_pod = node.run_in(f"/docker/{A}"), node.run_in(IN_POD.format(B))
    closed = node.run_in(f"/docker/{A}")
    (node.folder / f"proc/{closed}/cgroup").chmod(0)
    ergtop.prefix = [*node.host.prefix, *POWERLESS]
    pods.chmod(0)
    try:
        found = jobs(ergtop)
    finally:
        pods.chmod(0o755)
    assert found[docker]["container"] == A[:12]
    assert (found[in_pod]["pod"], found[in_pod]["pod_namespace"]) == (UID, "!denied")
    assert found[closed] == dict.fromkeys(KEYS, "!denied")


def test_a_bad_file_costs_only_the_name(node, ergtop):
    spoilers = [
        lambda path, whole: path.write_text(whole[:-1]),
        lambda path, whole: path.write_text(whole + " " * (9 << 20)),
        lambda path, whole: path.write_text(docker_config("another")),
        lambda path, whole: path.write_text(whole.replace("/lab", "/\x1b[2J")),
        lambda path, whole: os.mkfifo(path),
        lambda path, whole: path.symlink_to("/dev/zero"),
        lambda path, whole: path.mkdir(),
    ]
    expected = {}
    for number, spoil in enumerate(spoilers):
        container_id = f"{number}{A[1:]}"
        path = node.folder / DOCKER.replace(A, container_id)
        path.parent.mkdir(parents=True)
        spoil(path, docker_config("lab", container_id))
        expected[node.run_in(f"/docker/{container_id}")] = f"docker:{container_id[:12]}"
    expected[node.run_in("/long" * 4000 + f"/docker/{A}")] = "!failed"
    rows = rows_by_pid(ergtop.frame())
    assert {pid: job_of(row)["job"] for pid, row in rows.items()} == expected
    assert {row["command"] for row in rows.values()} == {"python train.py"}


def test_a_name_is_looked_up_once_for_all_of_a_containers_processes(node, ergtop):
    config = node.write(DOCKER, docker_config("lab"))
    node.run_in(f"/docker/{A}")
    stream = ergtop.follow()
    stream.next()
    config.unlink()
    node.run_in(f"/docker/{A}")
    frame = stream.until(lambda frame: len(frame["processes"]) == 2)
    assert [row["container"] for row in frame["processes"]] == ["lab", "lab"]


def test_a_user_cannot_rename_anothers_container(node, ergtop):
    node.write(f"home/.local/share/docker/containers/{A}/config.v2.json", docker_config("fake"))
    pretender = node.run_in(f"/user.slice/user-1234.slice/user@1234.service/docker-{A}.scope")
    real = node.run_in(f"/system.slice/docker-{A}.scope")
    found = jobs(ergtop)
    assert (found[pretender]["container"], found[real]["container"]) == ("fake", A[:12])


def test_through_the_hosts_proc(node, machine, ergtop):
    machine.driver_version = "535.104.12"
    node.write(DOCKER, docker_config("lab"))
    pid = node.run_in(f"/../docker-{A}.scope")
    container = node.host.nest()
    container.bind(node.folder / "var/log", "/var/lib")
    ergtop.prefix = container.prefix
    assert why(ergtop.frame()["processes"][0], "container") == "hidden"
    assert jobs(ergtop, "--host-proc", container.outer_proc)[pid]["job"] == "docker:lab"


@contextlib.contextmanager
def slurm_step(node, title, variables):
    """A task on the GPU, below a daemon with this title."""
    daemon = shutil.copy(shutil.which("bash"), node.folder / "slurmstepd")
    script = "env -i \"$@\" sh -c 'echo $PPID $$; read line'; exit"
    argv = ["bash", "-c", 'exec -a "$0" "$@"', title, daemon, "-c", script, "-", *variables]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*node.host.prefix, *argv], **pipes) as process:
        parent, task = map(int, process.stdout.readline().split())
        node.place(parent, cgroup=f"0::{IN_SLURM}/slurm\n")
        node.place(task, cgroup=f"0::{IN_SLURM}/user/task_0\n")
        node.gpu.add_process(task)
        yield task


@pytest.mark.parametrize(
    ("title", "variables", "number"),
    [
        ("slurmstepd: [4812.0]", ["SLURM_JOB_ID=666"], "4812"),
        ("slurmstepd", ["KEY=hunter2", "SLURM_JOB_ID=4812"], "4812"),
        ("slurmstepd", [], SLUID),
    ],
)
def test_the_number_behind_slurms_opaque_id(node, ergtop, title, variables, number):
    with slurm_step(node, title, variables) as task:
        job = jobs(ergtop)[task]
    assert (job["slurm_job"], job["slurm_step"], job["slurm_sluid"]) == (number, "0", SLUID)


def test_recorded_cgroups(outside_data, node, ergtop):
    pod = "2c48913c-b29f-11e7-9350-020968147796"
    expected = {
        "cgroups_pid_in_pod": ("9bca8d63d5fa", "!unsupported", pod),
        "systemd_cgroups_pid_in_pod": ("9bca8d63d5fa", "docker", pod),
        "cgroups_init_pid_in_pod": (
            *("34a2062fd26c", "!unsupported", "d488cae9-b2a0-11e7-9350-020968147796"),
        ),
        "cgroups_pid_in_crio_pod": ("09bc3d7ade83", "cri-o", "!hidden"),
        "cgroups_pid_not_in_pod": (None, None, None),
    }
    # The last line says that this is not our own cgroup, wherever the tests run.
    pids = {
        path.stem: node.run_in(cgroup=path.read_text() + "\n99:misc:/..\n", mountinfo="")
        for path in outside_data("cgroup").glob("*.txt")
    }
    found = jobs(ergtop)
    keys = ("container", "container_runtime", "pod")
    assert {name: tuple(map(found[pid].get, keys)) for name, pid in pids.items()} == expected


# ---- Real cgroups ----

PLACES = {
    700: "system.slice/slurmstepd.scope/job_42/step_0/user/task_0",
    701: f"system.slice/docker-{A}.scope",
    702: IN_POD.format(B)[1:],
    703: "user.slice/session-2.scope",
    704: f"system.slice/docker-{C}.scope",
}


def remove_cgroup(path):
    with contextlib.suppress(OSError):  # it is busy until its last process has quite left
        path.rmdir()
    return not path.exists()


@pytest.fixture
def cgroups(host, tmp_path):
    """A new cgroup of version 2, and a process for each place. All are gone afterwards."""
    mount = [*host.prefix, "mount", "-t", "cgroup2", "none", tmp_path]
    mounted = subprocess.run(mount, capture_output=True).returncode == 0
    root = Path(f"/proc/{host.prefix[2]}/root{tmp_path}")
    needs(mounted and os.access(root, os.W_OK), "the right to make cgroups")
    for pid in PLACES:
        host.start(pid, "python", "train.py")
    top = root / f"ergtop-test-{uuid.uuid4().hex}"
    top.mkdir()
    yield top
    for pid in PLACES:
        host.end(pid)
    for folder, _, _ in os.walk(top, topdown=False):
        wait_for(lambda path=Path(folder): remove_cgroup(path), f"{folder} to go")


def test_real_cgroups_seen_from_a_cgroup_namespace(host, cgroups, gpu, ergtop, tmp_path):
    def joining(path, pid):
        (cgroups / path).mkdir(parents=True, exist_ok=True)
        return ["sh", "-c", f'echo {pid} >"$0/cgroup.procs" && exec "$@"',
                tmp_path / cgroups.name / path]  # fmt: skip

    for pid, path in PLACES.items():
        subprocess.run([*host.prefix, *joining(path, pid), "true"], check=True)
        gpu.add_process(pid)

    # ergtop runs in the last of them, and its cgroup namespace cuts off that container's id.
    ergtop.prefix = [*host.prefix, *joining(PLACES[704], "$$"), "unshare", "-C"]
    hostname = tmp_path.parent / cgroups.name / "containers" / C / "hostname"
    hostname.parent.mkdir(parents=True)
    hostname.touch()
    host.bind(hostname, "/etc/hostname")
    found = jobs(ergtop)
    assert found[700] == {"job": "slurm:42", "slurm_job": "42", "slurm_step": "0"}
    assert (found[701]["job"], found[701]["container_id"]) == (f"docker:{A[:12]}", A)
    assert (found[702]["pod"], found[702]["container_id"]) == (UID, B)
    assert found[703] == {}
    assert found[704]["container_id"] == C
